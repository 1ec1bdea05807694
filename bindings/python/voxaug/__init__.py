"""Fast data augmentation for medical images.

The transforms are in `voxaug.transforms`. This module needs NumPy alone.
"""

from importlib import import_module as _import_module
from typing import TYPE_CHECKING as _TYPE_CHECKING
from typing import Any as _Any

from voxaug import ops
from voxaug._attached import Boxes, Points
from voxaug._config import from_config
from voxaug._core import VoxelIndex, __version__
from voxaug._drop_in import install
from voxaug._errors import Error
from voxaug._files import load, save
from voxaug._image import Image
from voxaug._itk import from_itk, to_itk, to_simpleitk
from voxaug._records import load_record, save_record
from voxaug._settings import set_exact_fields, set_num_threads
from voxaug._torch import register_with_torch
from voxaug._volume import Volume
from voxaug._volume import open as open  # Not in __all__, where it would hide Python's own.

if _TYPE_CHECKING:
    from voxaug._loader import Loader
    from voxaug._preview import Preview, preview
    from voxaug._segment import segment

__all__ = [
    "Boxes",
    "Error",
    "Image",
    "Loader",
    "Points",
    "Preview",
    "Volume",
    "VoxelIndex",
    "__version__",
    "from_config",
    "from_itk",
    "install",
    "load",
    "load_record",
    "ops",
    "preview",
    "save",
    "save_record",
    "segment",
    "set_exact_fields",
    "set_num_threads",
    "to_itk",
    "to_simpleitk",
]

register_with_torch()
del register_with_torch


def __getattr__(name: str) -> _Any:
    """Imports these names on first use, since most of them import MONAI, which takes seconds."""
    if name in ("data", "formula", "inferers", "nnunet", "phantom", "recipes", "transforms"):
        return _import_module(f"voxaug.{name}")
    if name == "Loader":
        return _import_module("voxaug._loader").Loader
    if name in ("Preview", "preview"):
        return getattr(_import_module("voxaug._preview"), name)
    if name == "segment":
        return _import_module("voxaug._segment").segment
    raise AttributeError(f"module 'voxaug' has no attribute {name!r}")
