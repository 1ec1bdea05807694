"""Decides which values of a prepared case become a `_core.Volume`.

The cache in C++ can keep a Volume on the GPU, on the host or on disk, and read regions of it.
"""

import math
import sys
from collections.abc import Mapping
from typing import Any

import numpy as np

from voxaug import _core
from voxaug._attached import Attached
from voxaug._image import Image
from voxaug._volume import is_sliced
from voxaug.transforms import _monai

_LEAST_READ_BY_REGION = 1 << 16
"""From this many bytes on, even an array that is no image becomes a Volume."""
_HUGE_VOXELS = 1 << 28


def array_in(value: Any) -> Any:
    return value.array if isinstance(value, Image) else value


def memory_of(case: Mapping[Any, Any]) -> list[tuple[int, int]]:
    """The address and the size of each of its NumPy arrays and dense tensors."""
    torch, found = sys.modules.get("torch"), []
    for array in map(array_in, case.values()):
        if isinstance(array, np.ndarray):
            found.append((array.ctypes.data, array.nbytes))
        elif torch and torch.is_tensor(array) and array.layout == torch.strided:
            found.append((array.data_ptr(), array.nbytes))
    return found


def is_huge(value: Any) -> bool:
    """Whether it is read by region, and so large that reading all of it deserves a warning."""
    return is_sliced(array_in(value)) and math.prod(value.shape) >= _HUGE_VOXELS


def as_held(value: Any, *, slices_maps: bool) -> Any:
    """`value` as a Volume if the cache in C++ should hold it, or else unchanged."""
    if not _is_held(value):
        return value
    if _monai.tracking() is False and hasattr(value, "as_tensor") and value.ndim > 2:
        value = value.as_tensor()
    volume = _core.Volume(value, slices_maps)
    array = array_in(value)
    if not volume._is_external and (isinstance(array, np.memmap) or _is_small_view(array)):
        volume._detach()  # Or it would keep its file open, or all that it was cut from.
    return volume


def _is_held(value: Any) -> bool:
    """True for any array with channels and two or more spatial axes, and for other large ones."""
    if isinstance(value, _core.Volume) or is_sliced(value):
        return True
    if not hasattr(value, "__dlpack__") or isinstance(value, Attached):
        return False
    return len(value.shape) > 2 or (
        isinstance(value, np.ndarray | getattr(sys.modules.get("torch"), "Tensor", np.ndarray))
        and value.nbytes >= _LEAST_READ_BY_REGION
        and not getattr(value, "is_cuda", False)
        and any(kind in str(value.dtype) for kind in ("int", "float32", "float64"))
    )


def _is_small_view(array: Any) -> bool:
    if hasattr(array, "untyped_storage"):
        return bool(array.untyped_storage().nbytes() > 1.125 * array.nbytes)
    whole = getattr(getattr(array, "base", None), "nbytes", 0)
    return bool(whole and whole > 1.125 * array.nbytes)
