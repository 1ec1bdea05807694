"""When a native step hands its work to MONAI's class of the same name."""

import sys
import warnings
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from contextvars import ContextVar
from inspect import Signature, signature
from typing import Any, ClassVar

from voxaug import _errors, _usage
from voxaug._errors import Error, UnsupportedError
from voxaug._settings import is_installed
from voxaug.transforms import _monai
from voxaug.transforms._edits import Edits
from voxaug.transforms._frozen import thawed
from voxaug.transforms._namesakes import StandIn, namesake_of
from voxaug.transforms._schemas import Parameter
from voxaug.transforms._twin import Twin, attributes_of, with_own_arrays, works

_NO_FAULT_OF_THE_STEP = (MemoryError, _errors.DeviceError, KeyError, FileNotFoundError)
_BOOKKEEPING = ("_tracing", "_lazy")

is_strict: ContextVar[bool] = ContextVar("is_strict", default=False)
"""Whether an argument of the wrong type is an error, even if MONAI makes something of it."""


def may_fall_back(error: type[Exception]) -> bool:
    """Whether MONAI's class may retry after this kind of error.

    An invalid value stays an error, except in a program that was written for MONAI.
    """
    if not _monai.INSTALLED or issubclass(error, _NO_FAULT_OF_THE_STEP):
        return False
    return (
        issubclass(error, UnsupportedError | TypeError) or is_installed()
    ) and not _is_capturing()


def _is_capturing() -> bool:
    """Whether a CUDA graph is being captured. MONAI would wrongly capture what we refuse to."""
    cuda, cupy = sys.modules["torch"].cuda, sys.modules.get("cupy")
    if cuda.is_initialized() and cuda.is_current_stream_capturing():
        return True
    return bool(cupy and cuda.is_initialized() and cupy.cuda.get_current_stream().is_capturing())


class FallsBack(StandIn):
    """A step that can fall back to its twin, which is made when it is first needed.

    Attributes that only MONAI's class has are read from the twin, and written to it.
    """

    _parameters: ClassVar[Mapping[str, Parameter]]
    """The parameters of the array form and of the dictionary form."""
    _signature: ClassVar[Signature]
    _twin: Twin | None = None

    @property
    def _in_monai(self) -> str | None:
        """Why MONAI's class does all its work. None if it does not."""
        if self._patched and (twin := self._own_twin()) and twin.reason is None:
            self._hand_over(twin, f"the program has replaced {self._patched}")
        return self._twin.reason if self._twin and self._twin.has_taken_over() else None

    def __getattr__(self, name: str) -> Any:
        if self._is_monais_attribute(name):
            if name in (drawn := self._native_last_draws()):
                return drawn[name]
            if (twin := self._own_twin()) and hasattr(twin.step, name):
                value = getattr(twin.step, name)
                if not isinstance(value, str | float | int | None):
                    self._hand_out(twin, drawn)
                return value
        raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")

    def __setattr__(self, name: str, value: Any) -> None:
        is_monais = self._is_monais_attribute(name)
        if (
            is_monais
            and (callable(value) or not self._is_own_attribute(name))
            and self._set_in_twin(name, value)
        ):
            return
        super().__setattr__(name, value)

    def _set_in_twin(self, name: str, value: Any) -> bool:
        if twin := self._own_twin():
            self._hand_out(twin, self._native_last_draws())
            self._hand_over(twin, f"the program has set its {name}")
            setattr(twin.step, name, value)
        return twin is not None

    def _become_monais(self) -> None:
        """Takes over the twin's state, just before MONAI's class becomes a base of this step's."""
        if twin := self._own_twin():
            self._share_generators(twin)
            self.__dict__.update(vars(twin.step))
            for name in ("_native", "_chain", "_twin"):  # MONAI's class would try to pickle them.
                self.__dict__.pop(name, None)

    def _is_own_attribute(self, name: str) -> bool:
        return any(name in vars(owner) for owner in (self, *type(self).__mro__))

    def _is_monais_attribute(self, name: str) -> bool:
        is_built = "_native" in self.__dict__ or self._twin is not None
        if not is_built or name in _BOOKKEEPING or name.startswith("__"):
            return False
        return (namesake := namesake_of(type(self))) and name in attributes_of(namesake)

    def _native_last_draws(self) -> dict[str, Any]:
        is_twins = self._twin and (self._twin.has_taken_over() or self._twin.last_reason)
        return {} if is_twins else self._last_draws()

    def _hand_out(self, twin: Twin, drawn: Mapping[str, Any]) -> None:
        """Syncs and watches the twin before the user gets one of its helpers or methods."""
        Edits.count += not twin.is_watched
        self._share_generators(twin)
        twin.show(drawn)
        twin.watch()

    def _own_twin(self) -> Twin | None:
        """The twin, made on first use. None if MONAI lacks the step, or one of its arguments."""
        if self._twin is None and (namesake := namesake_of(type(self))):
            # MONAI writes some of its default types as torch's, and takes no others there.
            theirs = signature(namesake).parameters.keys() - {
                name for name, own in self._parameters.items() if own.role == "dtype"
            }
            arguments = {
                name: thawed(self.__dict__[name])
                for name, own in self._signature.parameters.items()
                if name in theirs or repr(self.__dict__[name]) != repr(own.default)
            }
            try:
                self.__dict__["_twin"] = Twin(namesake(**arguments))
            except Exception:
                return None
        return self._twin

    def _hand_over(self, twin: Twin, reason: str) -> None:
        twin.reason = twin.last_reason = twin.reason or reason
        self.__dict__["_twin"] = twin
        Edits.count += 1

    def _begin_in_monai(self, error: Error, args: Any, kwargs: Mapping[str, Any]) -> None:
        """Falls back after the constructor's `error`, or raises it if MONAI can do no better."""
        namesake = namesake_of(type(self))
        is_unsupported = isinstance(error, UnsupportedError)
        if not (namesake and may_fall_back(type(error))) or (
            is_strict.get() and not is_unsupported
        ):
            raise error
        if not is_installed() and _is_absurd([*args, *kwargs.values()]):
            raise error
        try:
            step = namesake(*args, **kwargs)
        except Exception:
            raise error from None
        if not (is_installed() or self._monai_can_run(error, args, kwargs)):
            raise error
        self._warn_of(error)
        self._hand_over(twin := Twin(step), self._reason_in(error))
        twin.doubt = None if is_installed() or is_unsupported else str(error)
        held = self._signature.parameters.keys() & dir(step)
        self.__dict__.update({name: getattr(step, name) for name in held})

    def _monai_can_run(self, error: Error, args: Any, kwargs: Mapping[str, Any]) -> bool:
        step = namesake_of(type(self))(*args, **kwargs)
        named = [value for name, value in vars(step).items() if name.endswith("_key") and value]
        keys = getattr(step, "keys", ())
        return None not in keys and works(step, [*keys, *named])

    def _reason_in(self, error: Exception) -> str:
        name, _, rest = str(error).partition(": ")
        return rest if name.removesuffix("d") in type(self).__name__ else str(error)

    def _warn_of(self, error: Exception) -> None:
        """Warns of a fallback, unless the feature is merely unsupported. It may hide a mistake."""
        if isinstance(error, Error) and not isinstance(error, UnsupportedError):
            warnings.warn(f"{error}. MONAI's own {type(self).__name__} takes over", stacklevel=1)

    def _call_twin(self, twin: Twin, reason: str, args: Any, kwargs: Mapping[str, Any]) -> Any:
        if kwargs.get("randomize") is False:
            twin.show(self._native_last_draws())
        twin.last_reason = reason
        with self._lending_generators(twin), _usage.timing("foreign", type(self).__name__, reason):
            try:
                result = twin.step(*args, **kwargs)
            except Exception as error:
                if twin.doubt is None or isinstance(error, _NO_FAULT_OF_THE_STEP):
                    raise
                raise Error(f"{twin.doubt}; and MONAI's own fails too: {error}") from error
        if isinstance(self, _monai.InvertibleTransform):
            twin.disown_records(result)
        if twin.is_watched:
            twin.watch()
        return result

    def _spared(self, args: tuple[Any, ...]) -> tuple[Any, ...]:
        """Copies the input arrays, since MONAI's step may change them in place."""
        return tuple(map(with_own_arrays, args))

    # A random step overrides these.

    def _last_draws(self) -> dict[str, Any]:
        return {}

    def _share_generators(self, twin: Twin) -> None: ...

    def _lending_generators(self, twin: Twin) -> AbstractContextManager[None]:
        return nullcontext()

    def _native_draws(self) -> Any:
        return None


def _is_absurd(value: Any) -> bool:
    """Whether a number is so extreme that MONAI might hang or run out of memory with it."""
    if isinstance(value, list | tuple):
        return any(map(_is_absurd, value))
    return isinstance(value, int | float) and value != 0 and not 1e-12 < abs(value) < 2**31
