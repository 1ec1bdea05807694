"""Wraps the methods of a native class, so that each call goes to the step or to its twin."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import wraps
from typing import Any

from voxaug import _settings, _usage
from voxaug._errors import Error
from voxaug._settings import is_installed
from voxaug.transforms import _monai
from voxaug.transforms._fallback import FallsBack, may_fall_back
from voxaug.transforms._namesakes import is_ours, needs_ours
from voxaug.transforms._twin import keep_nearest


def falling_back(call: Callable[..., Any], namesake: Any) -> Callable[..., Any]:
    """Wraps the `__call__` of a native class."""
    monais = namesake.__call__

    @wraps(call)
    def __call__(self: FallsBack, /, *args: Any, **kwargs: Any) -> Any:
        if namesake in type(self).__mro__:  # As in `serve_subclasses`, without a second wrapper.
            return monais(self, *args, **kwargs)
        if twin := self._twin or (self._patched and self._own_twin()):
            # Only the one that made the last draws can repeat them.
            repeats = kwargs.get("randomize") is False
            if reason := self._in_monai or (repeats and twin.last_reason):
                return self._call_twin(twin, reason, args, kwargs)
            twin.last_reason = None
        is_lazy = self.__dict__.get("lazy") if (lazy := kwargs.get("lazy")) is None else lazy
        if is_lazy and _wants_pending_operations() and (twin := self._own_twin()):
            result = self._call_twin(twin, "MONAI's lazy mode", args, kwargs)
            keep_nearest(result, self)
            return result
        if draws := self._native_draws():
            draws.mark()
        try:
            result = call(self, *args, **kwargs)
        except (Error, TypeError) as error:
            if not (may_fall_back(type(error)) and (twin := self._own_twin())):
                raise
            if draws:
                draws.rewind()
            with _or_else(error):
                result = self._call_twin(twin, self._reason_in(error), self._spared(args), kwargs)
            self._warn_of(error)
        else:
            if _settings.drop_in_device:
                _usage.note("called", type(self).__name__)
        return result

    return __call__


def deferring(name: str, method: Callable[..., Any]) -> Callable[..., Any]:
    """Wraps any other method, so that it goes to the twin once the twin takes all calls."""

    @wraps(method)
    def either(self: FallsBack, /, *args: Any, **kwargs: Any) -> Any:
        # There MONAI's dictionary forms draw little more than the gate, as a subclass expects.
        is_in_a_call = isinstance(self, _monai.MapTransform) and not is_ours(type(self).__call__)
        is_for_twin = name == "randomize" and is_in_a_call
        if is_for_twin and (twin := self._own_twin()) and not needs_ours(self):
            self._hand_over(twin, "its __call__ uses randomize")
        if not (self._twin and self._in_monai):
            return method(self, *args, **kwargs)
        self._share_generators(self._twin)
        return getattr(self._twin.step, name)(*args, **kwargs)

    return either


def _wants_pending_operations() -> bool:
    """Whether the caller expects a lazy step to leave MONAI's pending operations.

    MONAI's chains do, and so do programs written for it. Only MONAI's steps can leave them.
    """
    caller = sys._getframe(2).f_globals.get("__name__", "")
    return caller == "monai.transforms.transform" or (is_installed() and "voxaug." not in caller)


@contextmanager
def _or_else(error: Exception) -> Iterator[None]:
    """Raises our `error` if MONAI fails too, since our message is the clearer one."""
    try:
        yield
    except Exception:
        raise error from None
