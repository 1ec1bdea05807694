"""How much memory a cached case takes beside its volumes."""

import sys
from typing import Any

from voxaug import _core
from voxaug._image import Wrapped

_OBJECT_OVERHEAD = 8
"""What the allocator rounds up, on average."""
_ARRAY_OVERHEAD = 400
"""An array's object, its shape, and the owner of its elements."""


def bytes_in(value: Any, seen: set[int]) -> int:
    """The size of `value` including Python's object overhead, which is most of a small case."""
    if id(value) in seen:
        return 0
    seen.add(id(value))
    inner: list[Any] = []
    size = sys.getsizeof(value)
    if isinstance(value, _core.Volume):
        inner = [value._origin]
    elif isinstance(value, Wrapped):
        inner = [value.array, getattr(value, "meta", None), getattr(value, "affine", None)]
    elif isinstance(value, dict):
        inner = [*value.keys(), *value.values()]
    elif isinstance(value, list | tuple):
        inner = list(value)
    elif hasattr(value, "__dlpack__") or isinstance(value, _core.VoxelIndex):
        inner = [vars(value)] if hasattr(value, "__dict__") else []
        size = _ARRAY_OVERHEAD + int(getattr(value, "nbytes", 0))
    return size + _OBJECT_OVERHEAD + sum(bytes_in(one, seen) for one in inner)
