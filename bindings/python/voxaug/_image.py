"""An array with its geometry, independent of any framework."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

from voxaug._errors import Error, WrongTypeError
from voxaug._reprs import of_array, of_spacing
from voxaug._volume import is_sliced


class Wrapped:
    """The base of classes that wrap an array.

    DLPack consumers and `numpy.asarray` see the array.
    """

    __slots__ = ("array",)

    def __init__(self, array: Any) -> None:
        is_array = hasattr(array, "__dlpack__") or (isinstance(self, Image) and is_sliced(array))
        if not is_array or isinstance(array, type(self)):
            raise WrongTypeError(
                f"{type(self).__name__}: expected an array, got {type(array).__name__}"
            )
        self.array = array

    @property
    def shape(self) -> tuple[int, ...]:
        return tuple(self.array.shape)

    @property
    def dtype(self) -> Any:
        return self.array.dtype

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        array = self.array
        if hasattr(array, "is_cuda") or hasattr(array, "__cuda_array_interface__"):
            if copy is False and getattr(array, "is_cuda", True):
                raise Error(f"{type(self).__name__}: the array is on a GPU, so it has to be copied")
            array = array.cpu().numpy() if hasattr(array, "is_cuda") else array.get()
        return np.asarray(array, dtype) if copy is None else np.array(array, dtype, copy=copy)

    def __dlpack__(self, **options: Any) -> Any:
        return self.array.__dlpack__(**options)

    def __dlpack_device__(self) -> Any:
        return self.array.__dlpack_device__()


def as_4x4(affine: Any) -> NDArray[np.float64]:
    """Pads an affine to 4x4. A MetaTensor's is smaller if the image has fewer than three axes."""
    kept, whole = [*range(len(affine) - 1), 3], np.eye(4)
    whole[np.ix_(kept, kept)] = np.asarray(affine)
    return whole


class Image(Wrapped):
    """An array, and the affine that maps its voxel indices to RAS millimetres.

    A transform that is given an Image returns an Image. DLPack consumers and `numpy.asarray` see
    its array.

    Attributes:
        array: a NumPy, torch or CuPy array, or one that is read by slicing, such as an h5py
            dataset. It is not copied.
        affine: 4x4, the identity by default. A batch has one for each image: (N, 4, 4).
        meta: metadata, such as the name and the header of the file that it came from.
    """

    __slots__ = ("affine", "meta")
    __module__ = "voxaug"

    def __init__(
        self, array: Any, affine: ArrayLike | None = None, meta: dict[str, Any] | None = None
    ) -> None:
        super().__init__(array)
        self.affine: NDArray[np.float64] = (
            np.eye(4) if affine is None else np.array(np.asarray(affine), dtype=np.float64)
        )
        self.meta = {} if meta is None else meta
        if self.affine.shape[-2:] != (4, 4) or self.affine.ndim > 3:
            raise Error(f"Image: expected a 4x4 affine, got the shape {self.affine.shape}")

    def __repr__(self) -> str:
        return of_array(self.array, *of_spacing(self.affine), name="Image")
