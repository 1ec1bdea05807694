"""Copies of arguments that refuse a change in place, which the native step would not see."""

import sys
from collections.abc import Iterable, Mapping
from typing import Any, NoReturn, SupportsIndex

import numpy as np

from voxaug._errors import WrongTypeError


def _refuse(*args: Any, **kwargs: Any) -> NoReturn:
    raise WrongTypeError("an argument cannot be changed in place; assign a new value to it")


class _FrozenList(list[Any]):
    __setitem__ = __delitem__ = append = clear = extend = insert = pop = remove = _refuse
    reverse = sort = _refuse

    def __iadd__(self, more: Iterable[Any]) -> list[Any]:
        return [*self, *more]

    def __imul__(self, times: SupportsIndex) -> list[Any]:
        return [*self] * times

    def __reduce__(self) -> tuple[Any, ...]:
        return list, ([*self],)


class _FrozenDict(dict[Any, Any]):
    __setitem__ = __delitem__ = clear = pop = popitem = setdefault = update = _refuse

    def __ior__(self, more: Any) -> dict[Any, Any]:
        return {**self, **dict(more)}

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


def thawed(value: Any) -> Any:
    if isinstance(value, _FrozenList) or type(value) is tuple:
        return (tuple if type(value) is tuple else list)(map(thawed, value))
    return value.copy() if isinstance(value, _FrozenDict | np.ndarray) else value


def frozen(value: Any) -> Any:
    if isinstance(value, list):
        return _FrozenList(map(frozen, value))
    if type(value) is tuple:
        return tuple(map(frozen, value))
    if isinstance(value, Mapping):
        return _FrozenDict({key: frozen(entry) for key, entry in value.items()})
    is_tensor = (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor)
    if is_tensor or isinstance(value, np.ndarray):
        # torch has no read-only tensors.
        value = np.array(value.tolist()) if is_tensor else value.copy()
        value.flags.writeable = False
    return value
