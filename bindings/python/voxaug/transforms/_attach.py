"""Boxes and points that follow an image, and points between the world and its voxels."""

from typing import Any, ClassVar

from voxaug._attached import require_followed
from voxaug.transforms._invertible import Invertible
from voxaug.transforms._native import ARRAY_KEY, Dictionary

__all__ = [
    "ApplyTransformToPoints",
    "ApplyTransformToPointsd",
    "AttachBoxesd",
    "AttachPointsd",
    "DetachCoordinatesd",
]


class AttachBoxesd(Dictionary, Invertible):
    """Make `voxaug.Boxes` of arrays, so that every later step moves them with their image.

    Args:
        keys: (N, 4) or (N, 6) corners, in the order of the axes. Voxel i covers [i, i + 1).
        label_keys: what else has a row for each box. `Compose.batch` does not stack those.
        ellipsoid: whether a box stands for the ellipsoid that fills it, which keeps it tight
            under a rotation.

    Example:
        >>> Compose([AttachBoxesd("boxes"), RandRotated("image", 0.5), DetachCoordinatesd("boxes")])
    """

    _kind = "AttachBoxes"


class AttachPointsd(Dictionary, Invertible):
    """Make `voxaug.Points` of (..., N, 2) or (..., N, 3) arrays, as `AttachBoxesd` makes boxes.

    Voxel i is centred on i.
    """

    _kind = "AttachPoints"


class DetachCoordinatesd(Dictionary, Invertible):
    """Make plain arrays of `voxaug.Boxes` and `voxaug.Points`, which then stay where they are."""

    _kind = "DetachCoordinates"
    _watches_input = True

    def __call__(self, data: Any) -> Any:
        require_followed(data, type(self).__name__)
        return super().__call__(data)

    def _needs_python(self, sample: Any) -> bool:
        require_followed(sample, type(self).__name__)
        return False


class ApplyTransformToPoints(Invertible):
    """Take (C, N, 2) or (C, N, 3) points into the voxels of an image, or out of them.

    The affine of the result says where it is in the world, so a second call starts from there.

    Args:
        dtype: of the result. None keeps a floating type.
        affine: of the image. The dictionary form can take it from the images or matrices under
            `refer_keys`. Without any, that of the points is applied.
        invert_affine: True goes from the world to voxels.
        affine_lps_to_ras: whether the world of the points is LPS, and that of the affine RAS.
    """

    _array_order = "dtype affine invert_affine affine_lps_to_ras"
    _defaults: ClassVar = {"dtype": None}

    def __call__(self, data: Any, affine: Any = None) -> Any:
        return self._run({ARRAY_KEY: data}, affine=affine)[0][ARRAY_KEY]


class ApplyTransformToPointsd(Dictionary, ApplyTransformToPoints):
    _defaults: ClassVar = {}
