"""The array forms that move boxes as an image of some size would move."""

from collections.abc import Sequence
from typing import Any

import numpy as np

import voxaug.transforms as T
from voxaug._errors import Error
from voxaug.transforms import _monai
from voxaug.transforms._boxes import image_of, step_for
from voxaug.transforms._namesakes import StandIn

_KEYS = "image", "boxes", "image"


class FlipBox(StandIn):
    """Flip boxes as `Flip` does an image.

    Args:
        spatial_axis: the axes that are reversed. None means all.
    """

    def __init__(self, spatial_axis: Sequence[int] | int | None = None) -> None:
        self.spatial_axis = spatial_axis

    def __call__(self, boxes: Any, spatial_size: Sequence[int] | int) -> Any:
        flip = step_for(self, T.FlipBoxd, *_KEYS, self.spatial_axis)
        return flip({"boxes": boxes, "image": image_of(spatial_size, boxes)})["boxes"]


class RotateBox90(StandIn, _monai.InvertibleTransform):
    """Rotate boxes as `Rotate90` does an image. As in MONAI, it cannot be inverted.

    Args:
        k: the number of rotations by 90 degrees.
        spatial_axes: the plane of the rotation.
        lazy: changes nothing, as in MONAI.
    """

    def __init__(
        self, k: int = 1, spatial_axes: tuple[int, int] = (0, 1), lazy: bool = False
    ) -> None:
        self.k = k
        self.spatial_axes = spatial_axes
        self.lazy = lazy

    def __call__(self, boxes: Any, spatial_size: Sequence[int] | int) -> Any:
        turn = step_for(self, T.RotateBox90d, *_KEYS, self.k, self.spatial_axes)
        return turn({"boxes": boxes, "image": image_of(spatial_size, boxes)})["boxes"]


class ZoomBox(StandIn):
    """Multiply the coordinates of boxes.

    Args:
        zoom: the factor, for all axes or for each.
        keep_size: whether the zoomed image is padded or cropped around its centre to its original
            size.
    """

    def __init__(self, zoom: Sequence[float] | float, keep_size: bool = False) -> None:
        self.zoom = zoom
        self.keep_size = keep_size

    def __call__(self, boxes: Any, src_spatial_size: Sequence[int] | int | None = None) -> Any:
        rank = np.shape(boxes)[-1] // 2
        if np.size(self.zoom) not in (1, rank):
            raise Error(f"ZoomBox: zoom needs one factor, or {rank}, got {self.zoom}")
        zoom, shift = np.broadcast_to(self.zoom, rank), np.zeros(rank)
        if self.keep_size:
            if src_spatial_size is None:
                raise Error("ZoomBox: keep_size needs src_spatial_size")
            size = np.broadcast_to(src_spatial_size, rank)
            zoomed = np.round(zoom * size)
            zoom, shift = zoomed / size, np.trunc((size - zoomed) / 2)
        affine = np.diag([*zoom, 1.0])
        affine[:rank, rank] = shift
        return step_for(self, T.AffineBox)(boxes, affine)
