"""Copies of arguments that refuse a change in place, which the native step would not see."""

import sys
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NoReturn, SupportsIndex

import numpy as np
from numpy.typing import NDArray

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


def _on_a_copy(operator: str) -> Callable[..., Any]:
    def apply(array: NDArray[Any], other: Any) -> Any:
        writable = np.require(np.asarray(array), requirements="W")
        return getattr(writable, f"__i{operator}__")(as_numpy(other))  # NumPy refuses a tensor.

    return apply


class _FrozenArray(np.ndarray[Any, Any]):
    """A read-only array with which `step.subtrahend *= 2` still works, by assigning a new one."""

    __iadd__, __isub__, __imul__, __ipow__ = map(_on_a_copy, ("add", "sub", "mul", "pow"))
    __itruediv__, __ifloordiv__, __imod__ = map(_on_a_copy, ("truediv", "floordiv", "mod"))
    __imatmul__, __iand__, __ior__, __ixor__ = map(_on_a_copy, ("matmul", "and", "or", "xor"))

    def __array_wrap__(self, result: Any, *context: Any) -> Any:
        """What is computed from it is a plain array or number."""
        return np.asarray(result)[()]

    def __repr__(self) -> str:
        return repr(np.asarray(self))

    def __reduce_ex__(self, protocol: SupportsIndex) -> Any:
        return np.array(self).__reduce_ex__(protocol)


def _is_tensor(value: Any) -> bool:
    torch = sys.modules.get("torch")
    return torch is not None and isinstance(value, torch.Tensor)


def as_numpy(value: Any) -> Any:
    """A tensor of any type and device as an array. Other values stay as they are."""
    return np.array(value.tolist()) if _is_tensor(value) else value


def thawed(value: Any) -> Any:
    if isinstance(value, _FrozenList) or type(value) is tuple:
        return (tuple if type(value) is tuple else list)(map(thawed, value))
    if isinstance(value, _FrozenArray):
        return np.array(value)
    if _is_tensor(value):
        return value.clone()
    return value.copy() if isinstance(value, _FrozenDict | np.ndarray) else value


def frozen(value: Any) -> Any:
    if isinstance(value, list):
        return _FrozenList(map(frozen, value))
    if type(value) is tuple:
        return tuple(map(frozen, value))
    if isinstance(value, Mapping):
        return _FrozenDict({key: frozen(entry) for key, entry in value.items()})
    if _is_tensor(value):
        from voxaug.transforms._frozen_tensor import FrozenTensor

        return value.detach().clone().as_subclass(FrozenTensor)
    if isinstance(value, np.ndarray):
        value = value.copy()
        value.flags.writeable = False
        return value.view(_FrozenArray) if type(value) is np.ndarray else value
    return value
