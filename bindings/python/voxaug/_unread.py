"""Lets a MetaTensor build its metadata and its history only when they are first used.

Most training loops never read those of a batch, and they take longer to build than its voxels.
"""

import copy
from collections.abc import Callable
from functools import cache
from typing import Any

_ATTRIBUTES = ("_meta", "_applied_operations")


class Unread:
    """A dictionary or list that is built on first use. Views of a tensor share the same one."""

    __slots__ = ("_made", "_make")

    def __init__(self, make: Callable[[], Any]) -> None:
        self._make = make
        self._made: list[Any] = []

    def read(self) -> Any:
        if not self._made:
            self._made.append(self._make())
        return self._made[0]

    def __deepcopy__(self, memo: dict[int, Any]) -> Any:
        return copy.deepcopy(self.read(), memo)

    def __reduce__(self) -> Any:
        return type(self.read()), (self.read(),)


@cache
def allow_unread(meta_tensor: Any) -> None:
    """Adds properties to MONAI's class that resolve an `Unread`. Other tensors behave as before."""

    def attribute(name: str) -> property:
        def get(tensor: Any) -> Any:
            if name not in (state := tensor.__dict__):
                raise AttributeError(name)
            if type(value := state[name]) is Unread:
                value = state[name] = value.read()
            return value

        def set(tensor: Any, value: Any) -> None:
            tensor.__dict__[name] = value

        return property(get, set)

    def __getstate__(tensor: Any) -> dict[str, Any]:
        """So that a saved batch holds only what `torch.load` takes for weights."""
        return {
            key: one.read() if type(one) is Unread else one for key, one in vars(tensor).items()
        }

    for name in _ATTRIBUTES:
        setattr(meta_tensor, name, attribute(name))
    meta_tensor.__getstate__ = __getstate__
