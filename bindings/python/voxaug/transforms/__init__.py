"""MONAI's transforms, with the same names, arguments and results, in C++ and CUDA.

`NATIVE` names the classes that are implemented here. With MONAI installed, any other name is
MONAI's own, and works in the same chains.
"""

from typing import Any

from voxaug._mirror import mirror_submodules as _mirror_submodules
from voxaug._mistakes import checking_keywords as _checking_keywords
from voxaug.transforms import (
    _crop,
    _detection,
    _formula,
    _intensity,
    _io,
    _items,
    _label_crop,
    _masks,
    _meta_tensors,
    _mixing,
    _monai,
    _patches,
    _post,
    _save,
    _spatial,
    _utility,
)
from voxaug.transforms._box_moves import FlipBox, RotateBox90, ZoomBox
from voxaug.transforms._boxes import BoxToMask, ClipBoxToImage, MaskToBox, StandardizeEmptyBox
from voxaug.transforms._choice import OneOf, RandomOrder, SomeOf
from voxaug.transforms._classes import forms_of as _forms_of
from voxaug.transforms._classes import native_class as _native_class
from voxaug.transforms._compose import Compose
from voxaug.transforms._docstrings import complete as _complete
from voxaug.transforms._invert import Invert, Invertd
from voxaug.transforms._lambda import Lambda, Lambdad, RandLambda, RandLambdad
from voxaug.transforms._namesakes import from_monai as _monais
from voxaug.transforms._namesakes import is_ours as _is_ours
from voxaug.transforms._namesakes import serve_subclasses as _serve_subclasses
from voxaug.transforms._schemas import SCHEMAS as _SCHEMAS

# Those modules have registered their behaviours. The classes imported above are written in Python.
_forms = {
    name: kind for name, kind in globals().items() if isinstance(kind, type) and _is_ours(kind)
}
for _kind in _forms.values():
    _kind.__module__ = __name__  # Pickles store this, so it must outlast any refactoring.
    _complete(_kind)
    if "__init__" in vars(_kind):
        _kind.__init__ = _checking_keywords(_kind.__init__)
_forms |= {
    form: _native_class(form)
    for schema in _SCHEMAS.values()
    for form in _forms_of(schema)
    if form not in _forms
}
for _kind in _forms.values():
    _serve_subclasses(_kind)
_aliases = {
    name[:-1] + ending: value
    for name, value in _forms.items()
    if issubclass(value, _monai.MapTransform)
    for ending in ("D", "Dict")
}
globals().update(_forms | _aliases)

NATIVE = frozenset([*_forms, *_aliases])
_mirror_submodules(__name__)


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
    if (found := _monais(name)) is not None:
        return found
    hint = "" if _monai.INSTALLED else "; with MONAI installed, its other transforms are here too"
    raise AttributeError(f"voxaug.transforms has no {name!r}{hint}")


def __dir__() -> list[str]:
    return list(__getattr__("__all__"))
