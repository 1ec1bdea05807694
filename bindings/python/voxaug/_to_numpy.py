"""Converts the results of a chain to NumPy arrays, from any framework and device."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from voxaug._image import Wrapped, as_4x4


def to_numpy(value: Any) -> NDArray[Any]:
    tensor = value.array if isinstance(value, Wrapped) else value
    if not hasattr(tensor, "detach"):
        return np.asarray(tensor.get() if hasattr(tensor, "__cuda_array_interface__") else value)
    tensor = (tensor.as_tensor() if hasattr(tensor, "as_tensor") else tensor).detach().cpu()
    return np.asarray(tensor.float() if str(tensor.dtype) == "torch.bfloat16" else tensor)


def ras_affine(image: Any) -> NDArray[np.float64] | None:
    """The 4x4 affine into RAS. A bare array has none."""
    if not hasattr(image, "affine"):
        return None
    affine = as_4x4(to_numpy(image.affine))
    if getattr(image, "meta", {}).get("space") == "LPS":
        affine[:2] *= -1
    return affine
