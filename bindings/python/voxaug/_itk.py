"""Conversions to and from the images of ITK and SimpleITK, which are imported only when needed."""

import sys
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voxaug._errors import Error, WrongTypeError
from voxaug._image import Image

_Array = NDArray[Any]

# Takes the rows of an affine from RAS to LPS, and back.
_SIGNS = np.array([-1.0, -1.0, 1.0])

_SCALARS = ("UC", "SC", "US", "SS", "UI", "SI", "UL", "SL", "ULL", "SLL", "F", "D")


def from_itk(image: Any) -> Image:
    """Convert an `itk.Image`, `itk.VectorImage` or `SimpleITK.Image` to an Image in RAS.

    The result has the shape (C, X, Y[, Z]), with a pixel's components as the channels. It shares
    the memory of an ITK image's buffered region, and keeps that image alive. A filter's output is
    copied, because the filter's next update reuses the buffer. A SimpleITK image is copied too,
    because a write to it may move its buffer.
    """
    sitk = sys.modules.get("SimpleITK")
    if sitk is not None and isinstance(image, sitk.Image):
        rank = _checked_rank(image.GetDimension())
        buffer, start = sitk.GetArrayFromImage(image), np.zeros(rank)
        direction = np.reshape(image.GetDirection(), (rank, rank))
    elif hasattr(image, "GetBufferedRegion"):
        import itk

        rank = _checked_rank(image.GetImageDimension())
        if image.GetSource() is not None:
            image.GetSource().UpdateLargestPossibleRegion()
        if image.GetBufferPointer() is None:
            raise Error("from_itk: the image holds no voxels; call Allocate() first")
        # Without the memoryview, NumPy would drop the reference of ITK's array to its image.
        buffer = np.asarray(memoryview(itk.array_view_from_image(image, update=False)))
        if image.GetSource() is not None:
            buffer = buffer.copy()
        start = np.array(image.GetBufferedRegion().GetIndex())
        direction = itk.array_from_matrix(image.GetDirection())
    else:
        raise WrongTypeError(
            f"from_itk: expected an image of ITK or SimpleITK, got {type(image).__name__}"
        )
    steps = direction * np.array(image.GetSpacing())
    origin = np.array(image.GetOrigin()) + (steps * start).sum(axis=1)
    affine = np.eye(4)
    affine[:rank, :rank] = _SIGNS[:rank, None] * steps + 0.0
    affine[:rank, 3] = _SIGNS[:rank] * origin + 0.0
    voxels = buffer.T if buffer.ndim > rank else buffer.T[None]
    return Image(voxels, affine, {"original_channel_dim": 0})


def to_itk(image: Any) -> Any:
    """Copy an Image or a MetaTensor (C, X, Y[, Z]) into an `itk.Image` with the same geometry.

    Several channels give an `itk.VectorImage`.
    """
    import itk

    buffer, origin, spacing, direction = _parts("to_itk", image)
    rank = len(origin)
    template = itk.VectorImage if buffer.ndim > rank else itk.Image
    scalars = [getattr(itk, name) for name in _SCALARS]
    wrapped = {
        np.dtype(pixel.dtype).name: kind
        for (pixel, dimension), kind in template.items()
        if dimension == rank and any(pixel is scalar for scalar in scalars)
    }
    if buffer.dtype.name not in wrapped:
        raise WrongTypeError(
            f"to_itk: ITK's Python package has such images of {', '.join(sorted(wrapped))}, "
            f"but not of {buffer.dtype}; cast it first"
        )
    result = wrapped[buffer.dtype.name].New()
    result.SetRegions([int(size) for size in buffer.shape[:rank][::-1]])
    result.SetNumberOfComponentsPerPixel(int(image.shape[0]))
    result.Allocate()
    itk.array_view_from_image(result, update=False)[...] = buffer
    result.SetOrigin(origin.tolist())
    result.SetSpacing(spacing.tolist())
    result.SetDirection(itk.matrix_from_array(direction))
    return result


def to_simpleitk(image: Any) -> Any:
    """Copy an Image or a MetaTensor (C, X, Y[, Z]) into a `SimpleITK.Image` with the same geometry.

    Several channels give vector pixels.
    """
    import SimpleITK

    buffer, origin, spacing, direction = _parts("to_simpleitk", image)
    result = SimpleITK.GetImageFromArray(buffer, isVector=buffer.ndim > len(origin))
    result.SetOrigin(origin.tolist())
    result.SetSpacing(spacing.tolist())
    result.SetDirection(direction.ravel().tolist())
    return result


def _checked_rank(rank: int) -> int:
    if rank not in (2, 3):
        raise Error(f"from_itk: expected two or three dimensions, got {rank}")
    return rank


def _parts(name: str, image: Any) -> tuple[_Array, _Array, _Array, _Array]:
    """The voxels as ([Z,] Y, X[, C]), and the origin, spacing and direction in LPS."""
    if not hasattr(image, "affine") or not hasattr(image, "__dlpack__"):
        raise WrongTypeError(
            f"{name}: expected an Image or a MetaTensor, got {type(image).__name__}"
        )
    affine = np.array(image.affine.tolist(), np.float64)
    if len(image.shape) not in (3, 4) or affine.ndim != 2:
        raise Error(
            f"{name}: expected one image with channels and then two or three spatial axes, "
            f"got the shape {tuple(image.shape)} and an affine of shape {affine.shape}"
        )
    voxels = np.asarray(image if isinstance(image, Image) else Image(image.detach().as_tensor()))
    # Neither library has bool, float16 or another byte order.
    wider = {"bool": np.uint8, "float16": np.float32}
    voxels = voxels.astype(wider.get(voxels.dtype.name, voxels.dtype.name), copy=False)

    rank = voxels.ndim - 1
    signs = np.ones(rank) if image.meta.get("space") == "LPS" else _SIGNS[:rank]
    steps, origin = signs[:, None] * affine[:rank, :rank] + 0.0, signs * affine[:rank, -1] + 0.0
    if not (np.isfinite(affine).all() and np.linalg.det(steps) != 0):
        raise Error(
            f"{name}: ITK needs an affine that is finite and invertible, got {affine.tolist()}"
        )
    spacing = np.array([_spacing_of(column) for column in steps.T])
    return (voxels if len(voxels) > 1 else voxels[0]).T, origin, spacing, steps / spacing


def _spacing_of(column: _Array) -> float:
    """Its length, changed by up to 2e-11 so that direction times spacing gives it back exactly.

    The last bits of an affine decide the ties of a later resampling.
    """
    spacings = np.linalg.norm(column) * (1 + np.arange(256) ** 2 * np.finfo(float).eps)
    survives = (column[:, None] / spacings * spacings == column[:, None]).all(axis=0)
    return float(spacings[survives.argmax()])
