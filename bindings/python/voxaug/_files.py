"""Reading and writing image files."""

import os
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from voxaug import _core
from voxaug._errors import WrongTypeError
from voxaug._mistakes import checking_keywords

_Path = str | os.PathLike[str]
_WITHOUT_AFFINE = (".png", ".tif", ".tiff", ".npy")


@checking_keywords
def load(
    path: _Path | Sequence[_Path],
    *,
    series_name: str | int = "",
    npz_keys: str | Sequence[str] = (),
    unpack_mosaic: bool = False,
    resample_gaps: bool = False,
    spacing_from_description: bool = False,
) -> tuple[NDArray[Any], NDArray[np.float64]]:
    """Read an image file, and return its voxels, indexed x, y, z[, t], and its 4x4 RAS affine.

    The voxels keep their stored dtype, unless the file specifies a scaling. The components of
    colours and vectors are on the last axis. `voxaug info` lists the formats.

    Args:
        path: a file, or a DICOM series as a folder or a list of files.
        series_name: the UID, number or description of the series to read, if a folder has several.
        npz_keys: which arrays of a .npz file to read. Several are stacked along a first axis.
        unpack_mosaic: whether the tiles of a Siemens mosaic become slices.
        resample_gaps: whether unevenly spaced DICOM slices are interpolated onto an even grid.
            Otherwise they raise an error.
        spacing_from_description: whether a TIFF's spacing and axes are taken from its ImageJ or OME
            description.
    """
    return _core.load(
        [*map(expanded, path)] if isinstance(path, list | tuple) else expanded(path),
        str(series_name),
        [npz_keys] if isinstance(npz_keys, str) else [*npz_keys],
        unpack_mosaic,
        resample_gaps,
        spacing_from_description,
    )


def save(path: _Path, array: Any, affine: ArrayLike | None = None) -> None:
    """Write an array indexed x, y, z[, t], from any device, with its RAS affine.

    The file's extension selects the format: NIfTI, NRRD, MetaImage, PNG, TIFF or .npy. The last
    three need no affine. A write that fails leaves no partial file.
    """
    if affine is None and not os.fsdecode(path).lower().endswith(_WITHOUT_AFFINE):
        raise WrongTypeError(
            f"{path}: save needs an affine, except for {', '.join(_WITHOUT_AFFINE)}"
        )
    if _has_channel_axis(array):
        warnings.warn(
            "save: the image has its channel first, and the file takes that for x; write it with "
            "SaveImage, or save image[0]",
            stacklevel=2,
        )
    _core.save(
        expanded(path), array, np.asarray(np.eye(4) if affine is None else affine, np.float64)
    )


def expanded(path: Any) -> str:
    """Expands a leading ~. `Path.expanduser` would also normalise the rest, and may raise."""
    return os.path.expanduser(os.fsdecode(path))  # noqa: PTH111


def _has_channel_axis(array: Any) -> bool:
    """Whether a loaded image has gained an axis of length 1 in front."""
    loaded = (getattr(array, "meta", None) or {}).get("spatial_shape")
    if loaded is None:
        return False
    return bool(len(array.shape) == len(loaded) + 1 and array.shape[0] == 1 != loaded[0])
