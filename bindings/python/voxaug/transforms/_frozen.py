"""Copies of arguments that refuse a change in place, which the native step would not see."""

import sys
from collections.abc import Mapping
from typing import Any, NoReturn

import numpy as np

from voxaug._errors import WrongTypeError


class _FrozenDict(dict[Any, Any]):
    def _refuse(self, *args: Any, **kwargs: Any) -> NoReturn:
        raise WrongTypeError("an argument cannot be changed in place; assign a new value to it")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[Any, ...]:
        return dict, (dict(self),)


def frozen(value: Any) -> Any:
    if isinstance(value, list) or type(value) is tuple:
        return tuple(map(frozen, value))
    if isinstance(value, Mapping):
        return _FrozenDict({key: frozen(entry) for key, entry in value.items()})
    if isinstance(value, np.ndarray):
        value = value.copy()
        value.flags.writeable = False
    elif (torch := sys.modules.get("torch")) and isinstance(value, torch.Tensor):
        with torch.inference_mode():  # Its tensors are the only read-only ones that torch has.
            value = value.clone()
    return value
