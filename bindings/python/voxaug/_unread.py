"""A dictionary and a list whose contents are made when they are first used.

Most training loops never read the metadata of a batch, which takes longer than its voxels.
"""

from collections import OrderedDict
from collections.abc import Callable
from typing import Any

_UNREAD = "voxaug: not read yet"
"""What code in C would find, if it went past the methods."""
_NEEDS_NO_CONTENTS = {"__class_getitem__", "__getattribute__", "__init__", "__new__", "fromkeys"}


class _Dict(dict[Any, Any]):
    __slots__ = ("_make",)

    def __reduce_ex__(self, protocol: Any) -> Any:
        """As a type that needs no voxaug, and that `torch.load` takes for weights."""
        return OrderedDict, (), None, None, iter(self.items())


class _List(list[Any]):
    __slots__ = ("_make",)

    def __reduce_ex__(self, protocol: Any) -> Any:
        return list, ([*self],)


def _unread(kind: Any) -> Any:
    """A subclass of `kind`, whose every method first turns the object into a full `kind`."""
    plain = kind.__base__

    def __init__(self: Any, make: Callable[[], Any]) -> None:
        plain.__init__(self, {_UNREAD: None})
        self._make = make

    def read(one: Any) -> None:
        if make := one._make:
            contents = make()
            if one._make:  # Or another thread has been quicker.
                plain.clear(one)
                plain.__init__(one, contents)
                one.__class__, one._make = kind, None

    def after_reading(name: str) -> Callable[..., Any]:
        def method(self: Any, /, *args: Any, **kwargs: Any) -> Any:
            for one in (self, *(one for one in args if type(one) is unread)):
                read(one)
            return getattr(self, name)(*args, **kwargs) if name in vars(plain) else NotImplemented

        return method

    names = {name for name, value in vars(plain).items() if callable(value)} - _NEEDS_NO_CONTENTS
    methods = {name: after_reading(name) for name in (*names, "__radd__")}
    unread = type(
        f"Unread{kind.__name__}", (kind,), {"__slots__": (), "__init__": __init__, **methods}
    )
    return unread


UnreadDict, UnreadList = _unread(_Dict), _unread(_List)
