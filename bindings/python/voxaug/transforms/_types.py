"""The types of the transforms' arguments, by the names that the schemas have for them."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any, Literal, Protocol, TypeAlias, TypeVar

import numpy as np

_T = TypeVar("_T")


class Array(Protocol):
    """A small array or a scalar of NumPy, torch or CuPy."""

    @property
    def shape(self) -> Any: ...
    def tolist(self) -> Any: ...


class _TorchDType(Protocol):
    @property
    def is_floating_point(self) -> bool: ...


class _TorchDevice(Protocol):
    @property
    def type(self) -> str: ...


class MonaiBoxMode(Protocol):
    """A class such as `CornerSizeMode`, or an instance of one."""

    def get_name(self, spatial_dims: int) -> str: ...


Bool: TypeAlias = bool | np.bool_
Int: TypeAlias = int | Array
Float: TypeAlias = float | Array
Many: TypeAlias = Sequence[_T] | Array
Each: TypeAlias = _T | Sequence[_T] | Array
"""One value for all keys or axes, or one for each."""
Key: TypeAlias = Hashable
Keys: TypeAlias = Hashable | Iterable[Hashable]
DType: TypeAlias = str | type | np.dtype[Any] | _TorchDType
Device: TypeAlias = str | int | _TorchDevice
ChannelDim: TypeAlias = Int | float | Literal["no_channel"] | str
