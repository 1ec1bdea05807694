"""A picture of what a chain does to a sample, for Python and for the `preview` command."""

from voxaug._preview.drawing import preview
from voxaug._preview.result import Preview

__all__ = ["Preview", "preview"]
