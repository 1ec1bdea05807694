"""What Python adds to the transforms of points, and of boxes attached to an image."""

from typing import Any

from voxaug._attached import require_images_unmoved
from voxaug.transforms._classes import behaviour_of
from voxaug.transforms._native import Dictionary, Native


@behaviour_of("DetachCoordinatesd")
class _DetachCoordinatesd(Dictionary):
    def __call__(self, data: Any) -> Any:
        require_images_unmoved(data, type(self).__name__)
        return super().__call__(data)

    def _needs_python(self, sample: Any) -> bool:
        require_images_unmoved(sample, type(self).__name__)
        return False


@behaviour_of("ApplyTransformToPoints")
class _ApplyTransformToPoints(Native):
    _defaults = {"dtype": None}
