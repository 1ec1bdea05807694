"""Relates our classes to their namesakes: MONAI's classes of the same names.

A user's subclass that overrides one of MONAI's internal methods is rebased: its base class is
replaced with the namesake, so that the override takes effect.
"""

import gc
import warnings
from abc import ABC, ABCMeta
from collections.abc import Callable
from functools import cache, wraps
from importlib import import_module
from inspect import isfunction, signature
from typing import Any

from voxaug._settings import is_installed
from voxaug.transforms import _monai, _reprs
from voxaug.transforms._edits import Edits
from voxaug.transforms._own_arguments import by_name, for_monai, own_arguments, shared_names

_HOMES = (
    "monai.transforms",
    "monai.apps.detection.transforms.dictionary",
    "monai.apps.detection.transforms.array",
)
_HONOURED = {"inverse", "set_random_state"}
"""The overrides that our classes call, apart from `__init__` and `__call__`."""
_FAMILIES = ("Pad", "Padd", "Crop", "Cropd", "RandCropd", "SpatialResample")
"""Bases of MONAI's by which a program may tell the steps of a chain apart."""


def is_ours(definition: Any) -> bool:
    return str(getattr(definition, "__module__", "")).startswith("voxaug.")


def is_monais(definition: Any) -> bool:
    return str(definition.__module__).startswith("monai.")


@cache
def from_monai(name: str) -> Any:
    """MONAI's transform of this name. None if MONAI lacks it, or is not installed."""
    homes = map(import_module, _HOMES if _monai.INSTALLED and not name.startswith("_") else ())
    return next((vars(home)[name] for home in homes if name in vars(home)), None)


def namesake_of(kind: type) -> Any:
    """MONAI's class for the first public class of ours among the bases of `kind`, or None."""
    return (public := _public_base(kind)) and from_monai(public.__name__)


def _public_base(kind: type) -> Any:
    return next((base for base in kind.__mro__ if base.__module__ == "voxaug.transforms"), None)


def needs_ours(step: Any) -> bool:
    """Whether it was kept native, or has an argument that MONAI's class cannot take."""
    kind = type(step)
    is_kept = "_order" in vars(kind)
    return is_kept or bool(own_arguments(_public_base(kind), namesake_of(kind), vars(step)))


class _StandInType(ABCMeta):
    def __init__(cls, *args: Any, **options: Any) -> None:
        super().__init__(*args, **options)
        if is_ours(cls) or "_order" in vars(cls):
            return
        users = _users_in(cls)
        if (namesake := namesake_of(cls)) is None:
            _warn_of_unused_overrides(cls)
        elif not issubclass(cls, namesake) and (method := _first_override(users, namesake)):
            # Only MONAI's code calls such a method, and has the attributes that it works with.
            for user in reversed(users):
                if any(map(is_ours, user.__bases__)):
                    _rebase(user, gc.get_objects() if user is not cls else [])
            cls._in_monai = f"it overrides {method}"
        if issubclass(cls, _monai.LazyTransform) and not issubclass(cls, _monai.Compose):
            _accept_lazy(cls)

    def mro(cls) -> list[type]:
        return [cls, *vars(cls)["_order"]] if "_order" in vars(cls) else super().mro()

    @property
    def _Native(cls) -> Any:
        """The class with our base back in the place of MONAI's. Pickles store this name."""
        return _with_our_base(cls) if hasattr(cls, "_replaces") else cls

    def __subclasscheck__(cls, other: type) -> bool:
        namesake = from_monai(cls.__name__) if cls.__module__ == "voxaug.transforms" else None
        if namesake and is_installed():
            return namesake in (namesake_of(other) or other).__mro__
        is_rebased = isinstance(other, _StandInType) and namesake in other.__mro__
        return is_rebased or type.__subclasscheck__(cls, other)

    def __setattr__(cls, name: str, value: Any) -> None:
        """A method that a program patches is set on MONAI's class, whose code is what calls it."""
        is_method = name != "__init__" and isfunction(getattr(from_monai(cls.__name__), name, None))
        if is_method and is_installed() and "_is_public" in vars(cls):
            setattr(from_monai(cls.__name__), name, value)
            name, value = "_patched", f"{cls.__name__}.{name}"
            Edits.count += 1
        super().__setattr__(name, value)

    def __instancecheck__(cls, step: Any) -> bool:
        return cls.__subclasscheck__(type(step))

    def __getattr__(cls, name: str) -> Any:
        """Takes missing class attributes, such as `backend`, from MONAI's class."""
        if not name.startswith("__") and hasattr(namesake_of(cls), name):
            return getattr(namesake_of(cls), name)
        raise AttributeError(f"type object {cls.__name__!r} has no attribute {name!r}")


class StandIn(_monai.Transform, metaclass=_StandInType):
    """The base of our transforms. A subclass that overrides MONAI's internals is rebased."""

    _patched: str | None = None
    """A method of the class that the program has replaced."""

    def __repr__(self) -> str:
        return _reprs.of_step(self)

    def _become_monais(self) -> None: ...

    def _calls_back(self) -> bool:
        """Whether it was given a function, which it calls on each input."""
        return False


class _Rebased:
    """Unpickles a step as native or as MONAI's, whichever it was.

    Release 0.1.0 rebased no class.
    """

    _replaces: Any

    def __reduce_ex__(self, protocol: Any) -> Any:
        # Some of MONAI's steps have the same attributes as ours. Pickles store this name.
        vars(self)["_is_rebased"] = True
        return super().__reduce_ex__(protocol)

    def __setstate__(self, state: Any) -> None:
        attributes, slots = state if isinstance(state, tuple) else (state, {})
        ours = self._replaces
        if _is_native_state(ours, attributes):
            _keep_native(self, "it was pickled as a native step", "make the step anew")
            restore = getattr(ours, "__setstate__", None)
        else:
            restore = getattr(super(_Rebased, type(self)), "__setstate__", None)
        if restore:
            restore(self, state)
        else:
            vars(self).update(attributes)
            for name, value in slots.items():
                setattr(self, name, value)


def _is_native_state(ours: Any, state: dict[str, Any]) -> bool:
    if "_is_rebased" in state:
        return False
    if issubclass(ours, _monai.Randomizable):
        return "_generators" in state
    # A program that works with MONAI may have pickles that were written without voxaug.
    return not is_installed() and state.keys() >= shared_names(ours, namesake_of(ours))


def _keep_native(step: Any, reason: str, advice: str) -> None:
    user = type(step)
    object.__setattr__(step, "__class__", user._Native)
    method = _first_override(_users_in(user), namesake_of(user._replaces), natively=True)
    is_called = method == "randomize" and step._calls_back()  # As in `RandLambda`.
    if method and not is_called:
        warnings.warn(
            f"{user.__name__}: its override of {method} cannot take effect, since {reason}; "
            f"{advice}",
            stacklevel=3,
        )


def _users_in(kind: type) -> list[type]:
    return [base for base in kind.__mro__[:-1] if not (is_ours(base) or is_monais(base))]


def _rebase(user: type, objects: list[Any]) -> None:
    """Gives `user` MONAI's base.

    Its instances among `objects` follow, unless they need our class.
    """
    steps = [step for step in objects if user in type(step).__mro__]
    staying = [step for step in steps if needs_ours(step)]
    for step in steps:
        if not needs_ours(step):
            step._become_monais()
    user.__bases__ = (_laid_out_as(user), *map(_in_place_of, user.__bases__))
    for step in staying:
        object.__setattr__(step, "__class__", type(step)._Native)


@cache
def _in_place_of(base: Any) -> Any:
    """A subclass of MONAI's class with our `__init__`, which checks the arguments first."""
    if not (is_ours(base) and (namesake := namesake_of(base))):
        return base
    members = {"__module__": __name__, "__init__": base.__init__, "_replaces": base}
    return type(base.__name__, (_Rebased, namesake), members)


@cache
def _with_our_base(kind: Any) -> Any:
    """A subclass in whose methods `super()` leads to our class, as before `_rebase`."""
    ours, order = kind._replaces, kind.__mro__
    at = next(k for k, base in enumerate(order) if "_replaces" in vars(base))
    mixins = [base for base in order[at:] if base not in (*order[at].__mro__, *ours.__mro__)]
    end = ours.__mro__.index(StandIn) + 1
    members = {
        "__module__": kind.__module__,
        "__qualname__": f"{kind.__qualname__}._Native",
        "_in_monai": getattr(ours, "_in_monai", None),
        "_order": ours.__mro__,
    }
    native = type(kind)(kind.__name__, (kind,), members)
    # The user's classes join only now, so that their `__init_subclass__` does not see this one.
    native._order = (*order[:at], *ours.__mro__[:end], *mixins, *ours.__mro__[end:])
    native.__bases__ = (kind,)
    return native


def _laid_out_as(kind: Any) -> type:
    """A first base with the memory layout of `kind`, which Python requires to change its bases."""
    while kind not in (ABC, object):
        kind = kind.__base__
    return type("Layout", (kind,), {})


def _first_override(users: list[type], namesake: type, *, natively: bool = False) -> str | None:
    """The name of the first method that the user overrides and that needs MONAI's class.

    In a program written for MONAI, `__call__` counts too, since it may use MONAI's internals.
    """

    def counts(name: str) -> bool:
        is_honoured = name in _HONOURED or name.startswith("__")
        if is_installed() and not natively and name in ("__call__", *_HONOURED):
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
    """Lets a subclass's `__call__` take `lazy`, which MONAI's chains pass to every lazy step."""
    call: Any = vars(kind).get("__call__")
    parameters = signature(call).parameters.values() if isfunction(call) else None
    if parameters and not any(p.name == "lazy" or p.kind is p.VAR_KEYWORD for p in parameters):

        @wraps(call)
        def eagerly(self: Any, *args: Any, lazy: bool | None = None, **kwargs: Any) -> Any:
            return call(self, *args, **kwargs)

        kind.__call__ = eagerly


def _choosing_base(kind: Any, namesake: Any) -> Callable[..., None]:
    """An `__init__` that keeps a step native if it has an argument that MONAI's class lacks."""
    ours = kind.__init__

    @wraps(ours)
    def __init__(self: Any, /, *args: Any, **kwargs: Any) -> None:
        user = type(self)
        if namesake not in user.__mro__:
            ours(self, *args, **kwargs)
        elif not (own := own_arguments(kind, namesake, by_name(kind, args, kwargs))):
            args, kwargs = for_monai(kind, namesake, args, kwargs)
            namesake.__init__(self, *args, **kwargs)
        elif not hasattr(user, "_replaces"):  # The program itself chose MONAI's class.
            namesake.__init__(self, *args, **kwargs)
        else:
            reason = f"MONAI's {kind.__name__} cannot take this {' and '.join(own)}"
            _keep_native(self, reason, "override __call__")
            ours(self, *args, **kwargs)

    return __init__


def serve_subclasses(kind: Any) -> None:
    """Makes `kind.method(self)` call MONAI's method if the class of `self` has been rebased."""
    namesake = namesake_of(kind)
    if namesake is None or namesake in kind.__mro__:
        return

    def either(ours: Callable[..., Any], theirs: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(ours)
        def method(self: Any, /, *args: Any, **kwargs: Any) -> Any:
            return (theirs if namesake in type(self).__mro__ else ours)(self, *args, **kwargs)

        return method

    kind.__init__ = _choosing_base(kind, namesake)
    for name in ("__call__", "randomize", "compute_bounding_box", *_HONOURED):
        is_served = name == "__call__" and hasattr(kind.__call__, "__wrapped__")
        ours, theirs = getattr(kind, name, None), getattr(namesake, name, None)
        if isfunction(ours) and is_ours(ours) and theirs and not is_served:
            setattr(kind, name, either(ours, theirs))
    for base in namesake.__mro__[1:]:
        if base.__name__ in _FAMILIES:
            base.register(kind)
    if hasattr(kind, "_signature"):
        kind._is_public = True
