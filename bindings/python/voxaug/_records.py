"""Saves what is needed to invert an image's transforms, so that another process can do it."""

import os
from typing import Any

from voxaug import _core
from voxaug._errors import Error, UnsupportedError
from voxaug._files import expanded
from voxaug._image import Image

_SOURCE = "inversion_record"
"""The entry of the metadata that names the file of a loaded record."""


def save_record(path: str | os.PathLike[str], image: Any) -> None:
    """Write the grid and the transform history of a MetaTensor or an Image to a JSON file.

    The voxels are not written. With the file, another process can invert a prediction; see
    `load_record`.
    """
    from voxaug.transforms._history import history_of

    if (history := history_of(image)) is None:
        raise Error(f"save_record: a {type(image).__name__} without a history has nothing to save")
    for record in history:
        if "step" not in record:
            raise UnsupportedError(
                f"save_record: {record.get('class')} ran outside voxaug, and only its own code can "
                "read its record; pickle the image's applied_operations"
            )
    _core.save_record(expanded(path), image, history)


def load_record(path: str | os.PathLike[str]) -> Image:
    """Read a file of `save_record`, and return an image that replaces the saved one in `Invertd`.

    Its voxels are zeros that take no memory. `Invertd` needs a chain with the same steps as the
    original one, such as one from the same pipeline file.
    """
    image: Image = _core.load_record(expanded(path))
    image.meta[_SOURCE] = expanded(path)
    return image


def is_loaded_record(image: Any) -> bool:
    return _SOURCE in getattr(image, "meta", ())


def require_used_up(inverted: Any, key: Any) -> None:
    """Raises if a loaded record has steps left after the inverse, which means a wrong chain."""
    from voxaug.transforms._history import history_of

    if is_loaded_record(inverted):
        for left in (history_of(inverted) or [])[-1:]:
            raise Error(
                f"{inverted.meta[_SOURCE]}: the saved record names a {left['class']} that this "
                f"chain does not apply to the key {key!r}"
            )
