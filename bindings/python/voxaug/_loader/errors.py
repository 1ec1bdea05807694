"""Errors that say which case they are about."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

from voxaug._errors import DeviceError, Error, OutOfMemoryError
from voxaug._loader.sources import paths_in


@contextmanager
def naming_case(index: int, data: Any) -> Iterator[None]:
    """Puts the case's index and files in front of the message of any error."""
    try:
        yield
    except Exception as error:
        files = ", ".join(paths_in(data[index])) if isinstance(data, list) else ""
        own = _unwrapped(error)
        cause = own if isinstance(own, Error) else f"{type(own).__name__}: {own}"
        raise _kind_of(own)(f"case {index}{f' ({files})' if files else ''}: {cause}") from error


def _unwrapped(error: BaseException) -> BaseException:
    """MONAI hides the error of a step behind one that gives only the step's address."""
    is_wrapper = type(error) is RuntimeError and str(error).startswith("applying transform")
    return _unwrapped(error.__cause__) if is_wrapper and error.__cause__ else error


def _kind_of(error: BaseException) -> type[Error]:
    """The class to raise. It looks through wrapping errors, so that out-of-memory stays that."""
    if isinstance(error, Error):
        return type(error)
    # torch's is no MemoryError.
    if isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError":
        return OutOfMemoryError
    kind = Error if error.__cause__ is None else _kind_of(error.__cause__)
    return kind if issubclass(kind, OutOfMemoryError | DeviceError) else Error
