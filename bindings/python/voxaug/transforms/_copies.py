"""Copies of steps that write their originals' records, so that an original can invert them."""

import copy
from typing import Any

from voxaug.transforms._compose import Compose
from voxaug.transforms._marker import give_marker, marker
from voxaug.transforms._random import Generators, Random


def alias(step: Any, **changes: Any) -> Any:
    """A shallow copy of a native step or chain with some attributes changed.

    It shares the generators.
    """
    twin: Any = object.__new__(type(step))
    give_marker(twin, marker(step))
    vars(twin).update(step.__getstate__() | changes)
    if not isinstance(step, Compose):
        twin._build()
    return twin


def for_worker(value: Any, memo: dict[int, Any]) -> Any:
    """A copy with its own generators, in the same state. Steps that are not random are shared."""
    if id(value) in memo or not hasattr(value, "set_random_state"):
        return memo.get(id(value), value)
    if isinstance(value, Random) and not value._in_monai:
        twin = alias(value, _generators=_own(value._generators))
    elif Compose in type(value).__mro__:
        steps = tuple(for_worker(step, memo) for step in value.transforms)
        twin = alias(value, _generators=_own(value._generators), transforms=steps)
    else:
        twin = copy.deepcopy(value, memo)
    return memo.setdefault(id(value), twin)


def _own(generators: Generators) -> Generators:
    twin = copy.deepcopy(generators)
    for number in [*twin.borrowed]:
        twin.take_back(number)
    return twin
