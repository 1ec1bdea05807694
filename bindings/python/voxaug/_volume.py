"""Arrays that are read by region: our own, and those of h5py, zarr and the like."""

import operator
import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from voxaug import _core
from voxaug._errors import Error, WrongTypeError
from voxaug._reprs import of_array, of_spacing


class Volume(_core.Volume):
    """An image in a .nii, .npy or .b2nd file, of which only the regions that are used are read.

    It has the axes and values that `load` would give. Indexing it with integers, slices, `...` and
    None gives a NumPy array. A transform accepts it in place of the result of `LoadImage`.
    """

    __module__ = "voxaug"

    def __init__(self, path: str | os.PathLike[str]) -> None:
        self._path = Path(os.fsdecode(path)).expanduser().absolute()
        super().__init__(str(self._path))

    @property
    def dtype(self) -> np.dtype[Any]:
        return np.dtype(self._dtype_name)

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def affine(self) -> NDArray[np.float64]:
        """From voxel indices to RAS millimetres. The identity for .npy and .b2nd."""
        return np.asarray(self._like.affine)

    def __len__(self) -> int:
        return self.shape[0]

    def __getitem__(self, index: Any) -> Any:
        spans: list[range] = []
        within: list[Any] = []
        for part in _spelled_out(index, self.ndim):
            if part is None:
                within.append(None)
                continue
            picked = range(self.shape[len(spans)])[part]
            within.append(slice(None, None, picked.step) if isinstance(picked, range) else 0)
            ends = [*picked[:1], *picked[-1:]] if isinstance(picked, range) else [picked]
            spans.append(range(min(ends), max(ends) + 1) if ends else range(0))
        return self._read([span.start for span in spans], list(map(len, spans)))[tuple(within)]

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        if copy is False:
            raise Error("Volume: the voxels are in a file, so they have to be copied")
        return np.asarray(self[...], dtype)

    def __reduce__(self) -> tuple[Any, ...]:
        return Volume, (self._path,)

    def __deepcopy__(self, memo: Any) -> "Volume":
        return self

    def __repr__(self) -> str:
        return of_array(self, *of_spacing(self.affine), f"in {self._path}")


def open(path: str | os.PathLike[str]) -> Volume:
    """Open a .nii, .npy or .b2nd file of any size as a `Volume`. Only the header is read now."""
    return Volume(path)


def _spelled_out(index: Any, rank: int) -> list[Any]:
    """With an integer or a slice for every axis."""
    parts = list(index) if isinstance(index, tuple) else [index]
    for part in parts:
        is_integer = isinstance(part, int | np.integer) and not isinstance(part, bool)
        if not (is_integer or part is None or part is ... or isinstance(part, slice)):
            raise WrongTypeError(
                f"Volume: an index must be an integer or a slice, got {type(part).__name__}"
            )
    parts += [] if ... in parts else [...]
    spare = rank + 1 - sum(part is not None for part in parts)
    if spare < 0 or parts.count(...) > 1:
        raise IndexError(f"Volume: {index!r} does not fit {rank} axes")
    gap = parts.index(...)
    return [*parts[:gap], *[slice(None)] * spare, *parts[gap + 1 :]]


def is_array(value: Any) -> bool:
    """Whether a native step takes it as one, in memory or not."""
    return hasattr(value, "__dlpack__") or isinstance(value, _core.Volume) or is_sliced(value)


def is_sliced(value: Any) -> bool:
    """Whether it is an array of two or more axes that is not in memory, and that slicing reads."""
    if isinstance(value, np.memmap):
        return value.ndim > 1
    # An ITK image would lose its geometry, and a sparse matrix gives no array.
    return (
        all(hasattr(value, name) for name in ("shape", "dtype", "__getitem__"))
        and not any(hasattr(value, name) for name in ("__dlpack__", "GetSpacing", "nnz"))
        and not isinstance(value, type)
        and len(value.shape) > 1
    )


def region_reader(
    array: Any,
) -> tuple[list[int], str, Callable[[tuple[int, ...], NDArray[Any]], None]] | None:
    """For C++: the shape and dtype of a sliced array, and a function `read(start, target)`."""
    if not is_sliced(array):
        return None
    if hasattr(array, "translate_to"):  # The indices of a TensorStore need not start at 0.
        array = array.translate_to[0]
    shape = list(map(operator.index, array.shape))
    # nibabel's `dtype` is the stored one, and not that of the scaled values which slicing gives.
    dtype = np.asarray(array[tuple(slice(0, 0) for _ in shape)]).dtype

    def read(start: tuple[int, ...], target: NDArray[Any]) -> None:
        box = tuple(slice(at, at + length) for at, length in zip(start, target.shape, strict=True))
        voxels = np.asarray(array[box])
        if voxels.shape != target.shape:
            raise Error(f"slicing gave the shape {voxels.shape}")
        np.copyto(target, voxels, casting="safe")

    return shape, dtype.name, read
