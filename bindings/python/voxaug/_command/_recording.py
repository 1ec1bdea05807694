"""Turns a chain that code has made, of MONAI's classes or of ours, into a tree of steps.

MONAI's transforms do not keep their arguments, so these are noted as the constructors run.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from copy import copy
from functools import cache, wraps
from inspect import signature
from typing import Any, NamedTuple

import voxaug.transforms as T
from voxaug._command._pipeline import CHAINS, OwnStep, RecordedStep, Step
from voxaug._errors import Error
from voxaug.transforms import _monai

_NOTE = "_voxaug_note"
"""The attribute that holds a transform's `_Note`, so that copies of the transform have it too."""

_TAKE_ANYTHING = ("Identity", "Lambda", "RandLambda")
"""These array forms work on a whole sample too, as a function does."""


class _Note(NamedTuple):
    arguments: dict[str, Any]
    attributes: dict[str, Any]
    """The attributes that are named after a parameter, as the constructor left them."""


@contextmanager
def recording() -> Iterator[None]:
    """Within this context, each transform that is constructed keeps a note of its arguments."""
    originals = {kind: vars(kind)["__init__"] for kind in _known() if "__init__" in vars(kind)}
    for kind, original in originals.items():
        kind.__init__ = _noting(original)
    try:
        yield
    finally:
        for kind, original in originals.items():
            kind.__init__ = original


def as_pipeline(chain: Any, source: str) -> Step:
    """The tree for a Compose, or a list of steps, that was made while recording."""
    if isinstance(chain, tuple) and chain and all(map(is_chain, chain)):
        raise Error(f"{source}: expected one chain, got a tuple of {len(chain)}")
    if isinstance(chain, list | tuple):
        return RecordedStep(source, "Compose", {}, _as_steps(chain, f"{source}: "))
    if not is_chain(chain):
        raise Error(f"{source}: expected a Compose or a list of steps, got {type(chain).__name__}")
    root = _as_step(chain, source, f"{source}: ")
    if not root.is_chain:
        raise Error(f"{source}: {root.name} has its own __call__, so its steps cannot be followed")
    return root


def is_chain(value: Any) -> bool:
    return isinstance(value, _monai.Compose)


@cache
def _known() -> frozenset[Any]:
    """The classes that can be built again by their names."""
    kinds = [getattr(T, name) for name in T.NATIVE]
    if _monai.INSTALLED:
        from voxaug._command._twin import MONAI_CLASSES

        kinds += MONAI_CLASSES.values()
    return frozenset(kind for kind in kinds if kind.__name__ not in _TAKE_ANYTHING)


def _noting(initialise: Callable[..., None]) -> Callable[..., None]:
    @wraps(initialise)
    def noting(self: Any, *args: Any, **kwargs: Any) -> None:
        initialise(self, *args, **kwargs)
        _, *names = signature(initialise).parameters
        given = dict(zip(names, args, strict=False)) | kwargs
        # The constructors of its bases have returned already, so this note replaces theirs.
        vars(self)[_NOTE] = _Note(
            {name: copy(it) if isinstance(it, list | dict) else it for name, it in given.items()},
            {name: getattr(self, name) for name in names if hasattr(self, name)},
        )

    return noting


def _as_steps(transforms: Any, prefix: str) -> list[Step]:
    places = (f"{prefix}transforms[{index}]" for index in range(len(transforms)))
    return [_as_step(each, at, f"{at}.") for each, at in zip(transforms, places, strict=True)]


def _as_step(transform: Any, place: str, prefix: str) -> Step:
    if not callable(transform):
        raise Error(f"{place}: a step must be callable, got {type(transform).__name__}")
    kind = type(transform)
    base = next((each for each in kind.__mro__ if each in _known()), object)
    target = base.__name__
    if target in CHAINS and kind.__call__ is base.__call__:
        steps = _as_steps(transform.transforms, prefix)
        return RecordedStep(place, target, _settings(transform, target), steps)
    if kind is base and hasattr(transform, _NOTE):
        return RecordedStep(place, target, _arguments(transform))
    if kind.__name__.startswith("Load") and hasattr(transform, "keys"):
        target = "LoadImaged"
    return OwnStep(place, "" if target in CHAINS else target, _arguments(transform), own=transform)


def _arguments(transform: Any) -> dict[str, Any]:
    """The arguments that a transform was made with, updated by later assignments."""
    arguments, attributes = getattr(transform, _NOTE, _Note({}, {}))
    now = {name: getattr(transform, name) for name in attributes}
    assigned = {name: now[name] for name in now if _state(now[name]) != _state(attributes[name])}
    keys = getattr(transform, "keys", None)  # They may have come from an iterator.
    takes_keys = "keys" in arguments or type(transform) not in _known()
    return arguments | assigned | ({"keys": keys} if keys and takes_keys else {})


def _state(value: Any) -> Any:
    """Compares equal until `value` is replaced. Two different steps may have the same repr."""
    if isinstance(value, list | tuple):
        return [*map(_state, value)]
    return value if isinstance(value, _monai.Transform) else repr(value)


def _settings(chain: Any, target: str) -> dict[str, Any]:
    """The arguments of a chain, which keeps them as attributes and so needs no note."""
    names = signature(getattr(T, target)).parameters.keys() - {"transforms", "num_transforms"}
    settings = {name: getattr(chain, name) for name in names}
    if target == "SomeOf":
        settings["num_transforms"] = chain.min_num_transforms, chain.max_num_transforms
    return settings
