"""MONAI's readers, as arguments of the native LoadImage."""

from typing import Any

import numpy as np

from voxaug._errors import UnsupportedError

_NAMES = ("NibabelReader", "ITKReader", "NrrdReader", "PILReader", "PydicomReader")

_HONOURED: dict[str, Any] = {
    "channel_dim": None,
    "squeeze_non_spatial_dims": False,
    "series_name": "",
    "series_meta": False,
    "affine_lps_to_ras": True,
}
"""Settings of a reader that LoadImage has too, with their defaults."""

_ONLY_AS_DEFAULT = {
    "as_closest_canonical": False,
    "converter": None,
    "dtype": np.float32,
    "fname_regex": "",
    "index_order": "F",
    "label_dict": None,
    "prune_metadata": True,
    "swap_ij": True,
    "to_gpu": False,
}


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
    if refused := [*_changed(reader, _ONLY_AS_DEFAULT), *vars(reader).get("kwargs", ())]:
        raise UnsupportedError(f"{type(reader).__name__}'s {refused[0]} is not supported")
    # The usual order is x, y, z, whichever value of this setting a reader gives it for.
    return _changed(reader, _HONOURED | {"reverse_indexing": type(reader).__name__ == "PILReader"})


def _changed(reader: Any, usual: dict[str, Any]) -> dict[str, Any]:
    given = vars(reader)
    return {name: given[name] for name in usual if name in given and given[name] != usual[name]}
