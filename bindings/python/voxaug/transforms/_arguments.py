"""Signatures made from the arguments that C++ declares, and values in the form that it reads."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from enum import Enum
from inspect import Parameter, Signature
from typing import Any, TypeVar

import numpy as np

from voxaug import _core
from voxaug._errors import WrongTypeError

_T = TypeVar("_T")

_ONLY_WITH_KEYS = ("keys", "_key", "_postfix")


def make_signature(
    kind: str, *, with_keys: bool, order: str | None, extras: Mapping[str, Any]
) -> Signature:
    """The signature of one form of the native transform `kind`.

    `order` names its parameters. By default they are those of C++ and then the `extras`, which
    only Python knows. The array form leaves out what concerns keys.
    """
    declared, required = _core.arguments(kind)
    defaults = {name: _as_monai_writes(name, value) for name, value in declared.items()}
    defaults |= dict.fromkeys(list(declared)[:required], Parameter.empty) | dict(extras)
    names = (
        order.split()
        if order
        else [name for name in defaults if with_keys or not name.endswith(_ONLY_WITH_KEYS)]
    )
    return Signature(
        [Parameter(name, Parameter.POSITIONAL_OR_KEYWORD, default=defaults[name]) for name in names]
    )


def _as_monai_writes(name: str, default: Any) -> Any:
    if name.endswith("dtype") and default is not None:
        return getattr(np, default)
    return tuple(default) if isinstance(default, list) else default


def names_a_key(name: str) -> bool:
    return (name.endswith("_key") and name != "factor_key") or name == "key_dst"


def name_keys(keys: list[Any]) -> dict[Hashable, str]:
    """C++ knows a key by its text, with a prime if that is taken, as for 1 beside "1"."""
    names: dict[Hashable, str] = {key: key for key in keys if isinstance(key, str)}
    for key in keys:
        if key is not None and isinstance(key, Hashable) and key not in names:
            name = str(key)
            while name in names.values():
                name += "'"
            names[key] = name
    return names


def keys_by_name(keys: Iterable[Any]) -> dict[str, Hashable]:
    return {name: key for key, name in name_keys([*keys]).items()}


def keys_clash(some: Mapping[str, Hashable], others: Mapping[str, Hashable]) -> bool:
    """Whether two steps have one name for two keys, or two names for one."""
    pairs = {*some.items(), *others.items()}
    return not len(pairs) == len({name for name, _ in pairs}) == len({key for _, key in pairs})


def to_plain(name: str, value: Any, key_names: Mapping[Hashable, str] | None = None) -> Any:
    """The argument `name` as numbers, strings and lists."""
    if name == "keys":
        return [key_name(key, key_names) for key in value]
    if names_a_key(name):
        return None if value is None else key_name(value, key_names)
    if isinstance(value, list | tuple | range):
        return [to_plain(name, element) for element in value]
    if isinstance(value, Enum):
        value = value.value
    if value is None:
        return None
    if isinstance(value, slice):
        return [value.start, value.stop, value.step]
    if name.endswith("dtype"):
        return _dtype_name(value)
    return str(value) if name == "device" and not isinstance(value, int) else value


def converted(step: Any, name: str, value: Any, convert: Callable[[Any], _T], expected: str) -> _T:
    """`convert(value)`, or an error that names the argument."""
    try:
        return convert(value)
    except (TypeError, ValueError):
        raise WrongTypeError(
            f"{type(step).__name__}: {name}: expected {expected}, got {value!r}"
        ) from None


def key_name(key: Any, names: Mapping[Hashable, str] | None) -> str:
    return names[key] if names and isinstance(key, Hashable) and key in names else str(key)


def _dtype_name(dtype: Any) -> str:
    if type(dtype).__module__ == "torch" or dtype == "bfloat16":
        return str(dtype).removeprefix("torch.")
    try:
        return str(np.dtype(dtype).name)
    except TypeError:
        raise WrongTypeError(f"dtype: expected an element type, got {dtype!r}") from None
