"""Arguments and keys in the form that C++ reads."""

from collections.abc import Callable, Hashable, Iterable, Mapping
from enum import Enum
from typing import Any, TypeVar

import numpy as np

from voxaug._errors import WrongTypeError
from voxaug.transforms._frozen import as_numpy
from voxaug.transforms._schemas import Parameter

_T = TypeVar("_T")


def as_tuple(keys: Any) -> tuple[Any, ...]:
    """One key or several, as a tuple."""
    is_many = isinstance(keys, Iterable) and not isinstance(keys, str | bytes)
    return tuple(keys) if is_many else (keys,)


def as_list(value: Any) -> list[Any]:
    """One value, or a list or a tuple of them."""
    return list(value) if isinstance(value, list | tuple) else [value]


def name_keys(keys: list[Any]) -> dict[Hashable, str]:
    """The string by which C++ knows each key. If it is taken, as for 1 beside "1", it gets a '."""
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


def to_plain(
    value: Any, parameter: Parameter | None = None, key_names: Mapping[Hashable, str] | None = None
) -> Any:
    """An argument as numbers, strings and lists."""
    role = parameter.role if parameter else "value"
    if parameter and role == "key":
        keys = as_tuple(value) if parameter.takes_many else (value,)
        names = [None if key is None else _key_name(key, key_names) for key in keys]
        return names[0] if len(keys) == 1 and keys[0] is value else names
    if isinstance(value, list | tuple | range):
        return [to_plain(element, parameter) for element in value]
    if isinstance(value, Enum):
        value = value.value
    if value is None:
        return None
    if (
        parameter
        and parameter.type == "Bool"
        and isinstance(value, str)
        and value.lower() == "true"
    ):
        return True  # As a bundle's config may have it. "False" is true to MONAI as well.
    if isinstance(value, slice):
        return [value.start, value.stop, value.step]
    if role == "dtype":
        return dtype_name(value)
    return str(value) if role == "device" and not isinstance(value, int) else as_numpy(value)


def converted(step: Any, name: str, value: Any, convert: Callable[[Any], _T], expected: str) -> _T:
    """`convert(value)`, or an error that names the argument."""
    try:
        return convert(value)
    except (TypeError, ValueError):
        raise WrongTypeError(
            f"{type(step).__name__}: {name}: expected {expected}, got {value!r}"
        ) from None


def require_callable(step: Any, name: str, *values: Any) -> None:
    for value in values:
        if value is not None and not callable(value):
            raise WrongTypeError(f"{type(step).__name__}: {name} must be callable, got {value!r}")


def _key_name(key: Any, names: Mapping[Hashable, str] | None) -> str:
    return names[key] if names and isinstance(key, Hashable) and key in names else str(key)


def dtype_name(dtype: Any) -> str:
    if type(dtype).__module__ == "torch" or str(dtype) == "bfloat16":
        return str(dtype).removeprefix("torch.")
    try:
        return str(np.dtype(dtype).name)
    except TypeError:
        raise WrongTypeError(f"dtype: expected an element type, got {dtype!r}") from None
