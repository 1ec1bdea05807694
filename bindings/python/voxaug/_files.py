"""Reading and writing image files."""

import os
import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from voxaug import _core


def load(
    path: str | os.PathLike[str], *, series_name: str | int = ""
) -> tuple[NDArray[Any], NDArray[np.float64]]:
    """Read an image: its voxels, indexed x, y, z[, t], and its 4x4 RAS affine.

    The formats are NIfTI, NRRD, MetaImage, DICOM, PNG and TIFF. The voxels keep their stored type,
    unless the file scales them. Colours and vectors are a last axis.

    Args:
        path: a file, or a folder of DICOM files.
        series_name: which series to read of a folder that has several: its UID, number or
            description.
    """
    return _core.load(os.fsdecode(path), str(series_name))


def save(path: str | os.PathLike[str], array: Any, affine: ArrayLike) -> None:
    """Write an array indexed x, y, z[, t], from any device, with its RAS affine.

    The name chooses among NIfTI, NRRD and MetaImage. The file is written whole or not at all.
    """
    if _has_channel_axis(array):
        warnings.warn(
            "save: the image has its channel first, and the file takes that for x; write it with "
            "SaveImage, or save image[0]",
            stacklevel=2,
        )
    _core.save(os.fsdecode(path), array, np.asarray(affine, dtype=np.float64))


def _has_channel_axis(array: Any) -> bool:
    """Whether a loaded image has gained an axis of length 1 in front."""
    loaded = (getattr(array, "meta", None) or {}).get("spatial_shape")
    if loaded is None:
        return False
    return bool(len(array.shape) == len(loaded) + 1 and array.shape[0] == 1 != loaded[0])
