"""MONAI's transforms, with the same names, arguments and results, in C++ and CUDA.

`NATIVE` names the classes that are implemented here. With MONAI installed, any other name is
MONAI's own, and works in the same chains.
"""

from types import ModuleType as _ModuleType
from typing import Any

from voxaug.transforms import (
    _attach,
    _boxes,
    _choice,
    _compose,
    _crop,
    _detection,
    _formula,
    _intensity,
    _invert,
    _io,
    _items,
    _label_crop,
    _lambda,
    _monai,
    _post,
    _save,
    _spatial,
    _utility,
)
from voxaug.transforms._classes import forms_of as _forms_of
from voxaug.transforms._classes import native_class as _native_class
from voxaug.transforms._docstrings import complete as _complete
from voxaug.transforms._schemas import SCHEMAS as _SCHEMAS

# Those modules have registered their behaviours, and some have whole classes to offer.
_written_in_python = {
    kind.__name__: kind
    for module in [*globals().values()]
    if isinstance(module, _ModuleType)
    for kind in vars(module).values()
    if isinstance(kind, type) and kind.__module__ == __name__
}
for _kind in _written_in_python.values():
    _complete(_kind)
_forms = {
    form: _native_class(form)
    for schema in _SCHEMAS.values()
    for form in _forms_of(schema)
    if form not in _written_in_python
} | _written_in_python
_aliases = {
    name[:-1] + ending: value
    for name, value in _forms.items()
    if issubclass(value, _monai.MapTransform)
    for ending in ("D", "Dict")
}
globals().update(_forms | _aliases)

NATIVE = frozenset([*_forms, *_aliases])


def _from_monai() -> dict[str, Any]:
    if not _monai.INSTALLED:
        return {}
    import monai.transforms

    return {
        name: value
        for name, value in vars(monai.transforms).items()
        if not name.startswith("_") and callable(value)
    }


def __getattr__(name: str) -> Any:
    if name == "__all__":
        return sorted({"NATIVE", *NATIVE, *_from_monai()})
    if _monai.INSTALLED and name.endswith(("Box", "Box90", "Boxd", "Box90d")):
        from monai.apps.detection.transforms import array, dictionary

        if kind := getattr(dictionary, name, None) or getattr(array, name, None):
            return kind
    try:
        return _from_monai()[name]
    except KeyError:
        hint = (
            "" if _monai.INSTALLED else "; with MONAI installed, its other transforms are here too"
        )
        raise AttributeError(f"voxaug.transforms has no {name!r}{hint}") from None


def __dir__() -> list[str]:
    return list(__getattr__("__all__"))
