"""MONAI's readers, as arguments of the native LoadImage."""

import warnings
from typing import Any

import numpy as np

from voxaug._errors import UnsupportedError
from voxaug._settings import is_installed

_NAMES = ("NibabelReader", "ITKReader", "NrrdReader", "PILReader", "PydicomReader", "NumpyReader")

_HONOURED: dict[str, Any] = {
    "channel_dim": None,
    "squeeze_non_spatial_dims": False,
    "series_name": "",
    "series_meta": False,
    "affine_lps_to_ras": True,
    "as_closest_canonical": False,
    "index_order": "F",
    "npz_keys": None,
    "pixel_type": None,
}
"""Settings of a reader that LoadImage has too, with their defaults."""

_ONLY_AS_DEFAULT = {
    "allow_pickle": False,
    "converter": None,
    "dtype": np.float32,
    "fallback_only": False,  # With it, ITK applies `pixel_type` only to a file of an unknown type.
    "fname_regex": "",
    "label_dict": None,
    "prune_metadata": True,
    "swap_ij": True,
    "to_gpu": False,
}

_OF_NO_EFFECT = {"mmap", "mmap_mode", "keep_file_open"}
"""Settings for how a reader's library accesses a file. They change no result."""


def pixel_dtype(pixel_type: Any) -> Any:
    """ITK's scalar types, such as `itk.F`, know their NumPy type."""
    if not type(pixel_type).__module__.startswith("itk") and "itk" not in str(pixel_type):
        return pixel_type
    if not isinstance(dtype := getattr(pixel_type, "dtype", None), np.dtype):
        raise UnsupportedError(f"LoadImage: pixel_type={pixel_type!r} is not supported")
    return dtype


def reader_arguments(reader: Any) -> dict[str, Any]:
    """The arguments that stand for `reader`: a name, a class or an instance, alone or in a list."""
    if isinstance(reader, list | tuple) and len(reader) == 1:
        reader = reader[0]
    if reader is None:
        return {"reader": None}
    arguments = {"reader": _name_of(reader)}
    return arguments if isinstance(reader, str | type) else arguments | _settings_of(reader)


def _name_of(reader: Any) -> str:
    kind = reader if isinstance(reader, type) else type(reader)
    path = reader if isinstance(reader, str) else f"{kind.__module__}.{kind.__name__}"
    module, _, name = path.rpartition(".")
    for known in _NAMES:
        if name.lower() == known.lower() and module.partition(".")[0] in ("", "monai"):
            return known
    raise UnsupportedError(f"reader={reader!r} is not supported, only {', '.join(_NAMES)}")


def _settings_of(reader: Any) -> dict[str, Any]:
    keywords = vars(reader).get("kwargs", {})
    passed_on = keywords.keys() - _OF_NO_EFFECT - {"pixel_type", "fallback_only"}
    if refused := [*_changed(reader, _ONLY_AS_DEFAULT), *passed_on]:
        raise UnsupportedError(f"{type(reader).__name__}'s {refused[0]} is not supported")
    # A program that was written for MONAI gets the same results, and so needs no warning.
    for name in () if is_installed() else filter(keywords.get, ("mmap_mode", "keep_file_open")):
        warnings.warn(
            f"LoadImage: {type(reader).__name__}'s {name} has no effect, since voxaug reads the "
            "file itself; voxaug.open reads only the regions that are needed",
            stacklevel=1,
        )
    # The usual order is x, y, z, whichever value of this setting a reader gives it for.
    return _changed(reader, _HONOURED | {"reverse_indexing": type(reader).__name__ == "PILReader"})


def _changed(reader: Any, usual: dict[str, Any]) -> dict[str, Any]:
    given = vars(reader).get("kwargs", {}) | vars(reader)
    return {name: given[name] for name in usual if name in given and given[name] != usual[name]}
