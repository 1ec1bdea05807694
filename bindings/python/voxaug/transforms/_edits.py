"""Lets a chain know when to build its stages again."""

from collections.abc import Callable
from typing import Any


class Edits:
    """Counts changes to the arguments of any transform."""

    count = 0


def _counted(name: str) -> Callable[..., Any]:
    def method(self: list[Any], *args: Any, **kwargs: Any) -> Any:
        Edits.count += 1
        return getattr(list, name)(self, *args, **kwargs)

    return method


class StepList(list[Any]):
    """The steps of a chain, for a program that has made them a list in order to change it."""

    append, clear, extend, insert = map(_counted, ("append", "clear", "extend", "insert"))
    pop, remove, reverse, sort = map(_counted, ("pop", "remove", "reverse", "sort"))
    __setitem__, __delitem__ = map(_counted, ("__setitem__", "__delitem__"))
