"""MONAI's classes of the same names as ours, and the subclasses that need them."""

import gc
import sys
import warnings
from abc import ABC, ABCMeta
from collections.abc import Callable
from functools import cache, wraps
from importlib import import_module
from inspect import isfunction, signature
from typing import Any

from voxaug._settings import is_installed
from voxaug.transforms import _monai
from voxaug.transforms._edits import Edits

_HOMES = (
    "monai.transforms",
    "monai.apps.detection.transforms.dictionary",
    "monai.apps.detection.transforms.array",
)
_HONOURED = {"inverse", "set_random_state"}
"""Overrides that our classes call, as they do `__init__` and `__call__`."""
_FAMILIES = ("Pad", "Padd", "Crop", "Cropd", "RandCropd", "SpatialResample")
"""Bases of MONAI's by which a program may tell the steps of a chain apart."""


def is_ours(definition: Any) -> bool:
    return str(getattr(definition, "__module__", "")).startswith("voxaug.")


def is_monais(definition: Any) -> bool:
    return str(definition.__module__).startswith("monai.")


@cache
def from_monai(name: str) -> Any:
    """None if MONAI lacks it, or is not installed."""
    homes = map(import_module, _HOMES if _monai.INSTALLED and not name.startswith("_") else ())
    return next((vars(home)[name] for home in homes if name in vars(home)), None)


def namesake_of(kind: type) -> Any:
    """That of the first public class of ours that `kind` is or derives from. It may be None."""
    public = (base for base in kind.__mro__ if base.__module__ == "voxaug.transforms")
    return next((from_monai(base.__name__) for base in public), None)


class _StandInType(ABCMeta):
    def __init__(cls, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        if is_ours(cls):
            return
        users = [base for base in cls.__mro__[:-1] if not (is_ours(base) or is_monais(base))]
        if (namesake := namesake_of(cls)) is None:
            _warn_of_unused_overrides(cls)
        elif not issubclass(cls, namesake) and (method := _first_override(users, namesake)):
            # Only MONAI's code calls such a method, and has the attributes that it works with.
            for user in reversed(users):
                if any(map(is_ours, user.__bases__)):
                    for step in gc.get_objects() if user is not cls else ():
                        if user in type(step).__mro__:
                            step._become_monais()
                    user.__bases__ = (_laid_out_as(user), *map(_in_place_of, user.__bases__))
            cls._in_monai = f"it overrides {method}"
        elif issubclass(cls, _monai.LazyTransform) and not issubclass(cls, _monai.Compose):
            _accept_lazy(cls)

    def __subclasscheck__(cls, other: type) -> bool:
        namesake = from_monai(cls.__name__) if cls.__module__ == "voxaug.transforms" else None
        if namesake and is_installed():
            return namesake in (namesake_of(other) or other).__mro__
        is_rebased = isinstance(other, _StandInType) and namesake in other.__mro__
        return is_rebased or type.__subclasscheck__(cls, other)

    def __setattr__(cls, name: str, value: Any) -> None:
        """A method that a program replaces is MONAI's, and so has to be called by MONAI."""
        is_method = name != "__init__" and isfunction(getattr(from_monai(cls.__name__), name, None))
        if is_method and is_installed() and "_is_public" in vars(cls):
            setattr(from_monai(cls.__name__), name, value)
            name, value = "_patched", f"{cls.__name__}.{name}"
            Edits.count += 1
        super().__setattr__(name, value)

    def __instancecheck__(cls, step: Any) -> bool:
        return cls.__subclasscheck__(type(step))

    def __getattr__(cls, name: str) -> Any:
        """Such as `backend`, or the static `compute_slices`."""
        if not name.startswith("__") and hasattr(namesake_of(cls), name):
            return getattr(namesake_of(cls), name)
        raise AttributeError(f"type object {cls.__name__!r} has no attribute {name!r}")


class StandIn(_monai.Transform, metaclass=_StandInType):
    """A subclass that overrides the inner workings of the namesake derives from that instead."""

    _patched: str | None = None
    """A method of the class that the program has replaced."""

    def _become_monais(self) -> None: ...

    def _calls_back(self) -> bool:
        """Whether it was given a function, which it calls on each input."""
        return False


def _in_place_of(base: type) -> type:
    return (is_ours(base) and namesake_of(base)) or base


def _laid_out_as(kind: Any) -> type:
    """Python lets a class change its bases only if the first one keeps its layout in memory."""
    while kind not in (ABC, object):
        kind = kind.__base__
    return type("Layout", (kind,), {})


def _first_override(users: list[type], namesake: type) -> str | None:
    """In a program written for MONAI, a `__call__` of its own may use those inner workings too."""

    def counts(name: str) -> bool:
        is_honoured = name in _HONOURED or name.startswith("__")
        if is_installed() and name in ("__call__", *_HONOURED):
            return True
        return not is_honoured and isfunction(getattr(namesake, name, None))

    return next((name for user in users for name in vars(user) if counts(name)), None)


def _warn_of_unused_overrides(kind: type) -> None:
    hooks = ("randomize", "compute_bounding_box", "compute_slices", "compute_pad_width")
    for name in vars(kind).keys() & hooks if is_ours(kind.__call__) else ():
        warnings.warn(
            f"{kind.__name__}: a call does not use {name}, since MONAI has no such class or is not "
            "installed; override __call__",
            stacklevel=3,
        )


def _accept_lazy(kind: Any) -> None:
    """MONAI's chains pass `lazy` to every step that can be lazy."""
    call: Any = vars(kind).get("__call__")
    parameters = signature(call).parameters.values() if isfunction(call) else None
    if parameters and not any(p.name == "lazy" or p.kind is p.VAR_KEYWORD for p in parameters):

        @wraps(call)
        def eagerly(self: Any, *args: Any, lazy: bool | None = None, **kwargs: Any) -> Any:
            return call(self, *args, **kwargs)

        kind.__call__ = eagerly


def serve_subclasses(kind: Any) -> None:
    """A subclass that now derives from the namesake may still call `kind.__init__(self)`."""
    namesake = namesake_of(kind)
    if namesake is None or namesake in kind.__mro__:
        return

    def either(ours: Callable[..., Any], theirs: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(ours)
        def method(self: Any, /, *args: Any, **kwargs: Any) -> Any:
            return (theirs if namesake in type(self).__mro__ else ours)(self, *args, **kwargs)

        return method

    for name in ("__init__", "__call__", "randomize", "compute_bounding_box", *_HONOURED):
        is_served = name == "__call__" and hasattr(kind.__call__, "__wrapped__")
        ours, theirs = getattr(kind, name, None), getattr(namesake, name, None)
        if isfunction(ours) and is_ours(ours) and theirs and not is_served:
            setattr(kind, name, either(ours, theirs))
    for base in namesake.__mro__:
        if base.__name__ in _FAMILIES:
            base.register(kind)
    if hasattr(kind, "_signature"):
        kind._is_public = True


def mirror_submodules(package: str) -> None:
    """Gives `package` the submodules of MONAI's namesake, with our classes in them."""
    ours, prefix = sys.modules[package], package.replace("voxaug", "monai", 1) + "."

    def mirror(name: str, module: Any) -> Any:
        def look_up(attribute: str) -> Any:
            if attribute == "__all__":
                return vars(module).get("__all__") or [n for n in vars(module) if n[0] != "_"]
            if attribute.startswith("__") or attribute not in vars(module):
                raise AttributeError(f"module {name!r} has no attribute {attribute!r}")
            return vars(ours).get(attribute, vars(module)[attribute])

        twin = type(sys)(name, module.__doc__)
        vars(twin)["__getattr__"] = look_up
        return twin

    for name in sorted(name for name in [*sys.modules] if name.startswith(prefix)):
        own = name.replace("monai", "voxaug", 1)
        parent, _, last = own.rpartition(".")
        sys.modules[own] = mirror(own, sys.modules[name])
        setattr(sys.modules[parent], last, sys.modules[own])
