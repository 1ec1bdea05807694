"""CuPy's allocator and stream, for the native module."""

from typing import Any

import cupy

from voxaug import _errors


class OutOfMemoryError(_errors.OutOfMemoryError, cupy.cuda.memory.OutOfMemoryError):
    """Caught by programs that expect ours, and by those that expect CuPy's."""

    # CuPy's own is made of sizes, and not of a message.
    __init__ = MemoryError.__init__
    __reduce__ = MemoryError.__reduce__


def empty(shape: tuple[int, ...], dtype: str) -> Any:
    """On the current GPU."""
    try:
        if dtype == "bfloat16":
            import ml_dtypes

            return cupy.empty(shape, ml_dtypes.bfloat16)
        return cupy.empty(shape, dtype)
    except MemoryError as error:
        raise OutOfMemoryError(str(error)) from None


def current_stream(device: int) -> int:
    return int(cupy.cuda.get_current_stream(device).ptr)
