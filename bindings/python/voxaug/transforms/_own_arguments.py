"""Tells the arguments that only our classes take from those that MONAI's take too."""

import re
from collections.abc import Mapping
from inspect import Parameter, signature
from typing import Any

import numpy as np

from voxaug._settings import is_installed
from voxaug.transforms._arguments import as_list

_NEVER_PASSED_ON = ("as_image", "on_demand")
"""Keywords that are ours alone. Our other extra keywords are what MONAI takes as `**kwargs`."""
_OWN_MODES = {
    ".": "label mirror normalized",
    "Affine|Elastic|Resample|Spacing": "nearest-exact",
    "Rotate": "nearest-exact 0 2 3 4 5",
    "Resize|Zoom": "2 3 4 5",
    "LowResolution": "linear 0 1 2 3 4 5",
}
"""Modes that only we have, by a pattern for the class's name. MONAI refuses them only in a call."""


def own_arguments(kind: type, namesake: type, given: Mapping[str, Any]) -> list[str]:
    """The names of the given arguments that ask for something that MONAI's class cannot do."""
    defaults = _own_defaults(kind, namesake)
    patterns = () if is_installed() else _OWN_MODES  # That program works with MONAI.
    modes = [m for p in patterns if re.search(p, kind.__name__) for m in _OWN_MODES[p].split()]

    def is_own(name: str, value: Any) -> bool:
        if name in defaults:
            return not all(_equals(one, defaults[name]) for one in as_list(value) or [value])
        return name.endswith(("mode", "approx")) and any(str(m) in modes for m in as_list(value))

    return [name for name, value in given.items() if is_own(name, value)]


def shared_names(kind: type, namesake: type) -> set[str]:
    return _parameters(kind).keys() & _parameters(namesake).keys()


def by_name(kind: type, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> dict[str, Any]:
    return {**dict(zip(_parameters(kind), args, strict=False)), **kwargs}


def for_monai(
    kind: type, namesake: type, args: tuple[Any, ...], kwargs: Mapping[str, Any]
) -> tuple[tuple[Any, ...], dict[str, Any]]:
    """The arguments without those that only we take. Those come last, and may be positional."""
    count = sum(p.kind is p.POSITIONAL_OR_KEYWORD for p in _parameters(namesake).values())
    names = [*_parameters(kind)][count : len(args)]
    if count + len(names) == len(args) and kwargs.keys().isdisjoint(names):
        args, kwargs = args[:count], {**dict(zip(names, args[count:], strict=True)), **kwargs}
    own = _own_defaults(kind, namesake)
    return args, {name: value for name, value in kwargs.items() if name not in own}


def _parameters(kind: Any) -> dict[str, Parameter]:
    return dict([*signature(kind.__init__).parameters.items()][1:])


def _own_defaults(kind: type, namesake: type) -> dict[str, Any]:
    theirs = _parameters(namesake)
    passes_on = any(p.kind is p.VAR_KEYWORD for p in theirs.values())
    return {
        name: parameter.default
        for name, parameter in _parameters(kind).items()
        if name not in theirs and (not passes_on or name in _NEVER_PASSED_ON)
    }


def _equals(value: Any, default: Any) -> bool:
    return isinstance(value, str | int | float | np.generic | None) and bool(value == default)
