"""Transforms that change how values are held: layout, type, kind of array and device."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from voxaug._core import VoxelIndex
from voxaug._errors import UnsupportedError
from voxaug.transforms import _monai
from voxaug.transforms._invertible import Invertible
from voxaug.transforms._native import ARRAY_KEY, Dictionary, Native

__all__ = [
    "CastToType",
    "CastToTyped",
    "EnsureChannelFirst",
    "EnsureChannelFirstd",
    "EnsureType",
    "EnsureTyped",
    "ToDevice",
    "ToDeviced",
    "ToNumpy",
    "ToNumpyd",
    "ToTensor",
    "ToTensord",
]


class EnsureChannelFirst(Native):
    """Move the channels to the first axis, or add that axis if there are none.

    Args:
        strict_check: whether not knowing where the channels are is an error or a warning.
        channel_dim: their axis, or "no_channel". None means where `LoadImage` found them.
    """

    channel_dim: Any

    def __call__(self, img: Any, meta_dict: Mapping[str, Any] | None = None) -> Any:
        """For a bare array, `meta_dict` can give the "original_channel_dim"."""
        consulted = meta_dict is not None and self.channel_dim is None and not hasattr(img, "meta")
        channel_dim = (meta_dict or {}).get("original_channel_dim") if consulted else None
        return self._run({ARRAY_KEY: img}, channel_dim=channel_dim)[0][ARRAY_KEY]


class EnsureChannelFirstd(Dictionary, EnsureChannelFirst): ...


class CastToType(Native):
    """Convert the elements to `dtype`. Fractions are dropped; integers that do not fit wrap."""

    def __call__(self, img: Any, dtype: Any = None) -> Any:
        return self._run({ARRAY_KEY: img}, dtype=dtype)[0][ARRAY_KEY]


class CastToTyped(Dictionary, CastToType): ...


class ToDevice(Native):
    """Move to `device`: "cpu", "cuda", "cuda:N" or a `torch.device`. Indices stay on the host.

    An array from the host arrives as a torch tensor. The upload is ordered on the current stream,
    whatever `non_blocking` says, and the source is free for other use on return.

    Args:
        on_demand: upload only the voxels that the later native steps of the chain read, for each
            patch anew. This is how to cut small patches from a large volume on the host.
    """


class ToDeviced(Dictionary, ToDevice): ...


class Converter(Native, base=True):
    """Finds the numbers and arrays in containers, for C++ to convert one by one."""

    _extras = {"wrap_sequence": True}  # noqa: RUF012
    _watches_input = True

    wrap_sequence: bool

    def _accept(self, name: str, value: Any) -> Any:
        if name == "track_meta" and value and not _monai.INSTALLED:
            raise UnsupportedError(f"{type(self).__name__}: track_meta=True needs MONAI")
        if name == "track_meta" and value is None:
            return _monai.tracking()
        return value.lower() if name == "data_type" and isinstance(value, str) else value

    def _needs_python(self, sample: Any) -> bool:
        values = (
            [sample.get(key) for key in self.keys] if isinstance(self, Dictionary) else [sample]
        )
        return any(
            isinstance(value, int | float | np.generic | list | tuple | dict) for value in values
        )

    def _convert(self, value: Any, key: Any, *, wrap: bool, **overrides: Any) -> Any:
        if isinstance(value, dict):
            return {
                name: self._convert(item, key, wrap=False, **overrides)
                for name, item in value.items()
            }
        if isinstance(value, list | tuple):
            if not wrap or not _is_numeric(value):
                return type(value)(
                    self._convert(item, key, wrap=False, **overrides) for item in value
                )
            value = self._to_array(value)
        elif isinstance(value, int | float | np.generic) and not isinstance(value, str):
            value = self._to_array(value)
        return self._run({key: value}, allow_missing_keys=True, **overrides)[0][key]

    def _to_array(self, numbers: Any) -> Any:
        array = np.asarray(_on_host(numbers))
        # A Python float becomes float32 in torch and float64 in NumPy.
        narrows = (
            getattr(self, "data_type", None) != "numpy"
            and self.__dict__["dtype"] is None
            and _holds_python_float(numbers)
        )
        return array.astype(np.float32) if narrows else array

    def _convert_keys(self, data: dict[Any, Any], keys: tuple[Any, ...]) -> Any:
        containers = [key for key in keys if self._needs_python({key: data.get(key)})]
        result = self._run(data | dict.fromkeys(containers))[0]
        return result | {
            key: self._convert(data[key], key, wrap=self.wrap_sequence) for key in containers
        }


def _is_numeric(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_numeric, value))
    return isinstance(value, int | float | np.number | np.bool_) or (
        hasattr(value, "__dlpack__") and not isinstance(value, VoxelIndex)
    )


def _holds_python_float(value: Any) -> bool:
    return (
        any(map(_holds_python_float, value)) or not value
        if isinstance(value, list | tuple)
        else type(value) is float
    )


def _on_host(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_on_host(item) for item in value]
    return value.detach().cpu().numpy() if hasattr(value, "detach") else value


class EnsureType(Converter):
    """Make a torch tensor or a NumPy array, of `dtype` on `device`. Strings and indices pass.

    Args:
        data_type: "tensor" or "numpy".
        wrap_sequence: whether a list of numbers becomes one array or a list of them.
        track_meta: whether a tensor is a MetaTensor. None follows MONAI's `set_track_meta`.
            An `Image` stays one unless this is False.
    """

    _array_order = "data_type dtype device wrap_sequence track_meta"
    _dictionary_order = f"keys {_array_order} allow_missing_keys"

    def __call__(self, data: Any, dtype: Any = None) -> Any:
        return self._convert(data, ARRAY_KEY, wrap=self.wrap_sequence, dtype=dtype)


class EnsureTyped(Dictionary, EnsureType):
    def __call__(self, data: Any) -> Any:
        return self._convert_keys(self._as_dict(data), self.keys)


class ToNumpy(Converter):
    """Make a NumPy array of `dtype`, without metadata. Strings and indices pass.

    Args:
        wrap_sequence: whether a list of numbers becomes one array or a list of them.
    """

    _array_order = "dtype wrap_sequence"
    _dictionary_order = f"keys {_array_order} allow_missing_keys"
    data_type = "numpy"

    def __call__(self, img: Any) -> Any:
        return self._convert(img, ARRAY_KEY, wrap=self.wrap_sequence)


class ToNumpyd(Dictionary, ToNumpy):
    def __call__(self, data: Any) -> Any:
        return self._convert_keys(self._as_dict(data), self.keys)


class ToTensor(Converter):
    """Make a torch tensor, of `dtype` on `device`.

    Args:
        wrap_sequence: whether a list of numbers becomes one tensor or a list of them.
        track_meta: whether it is a MetaTensor. None follows MONAI's `set_track_meta`.
    """

    _array_order = "dtype device wrap_sequence track_meta"
    _dictionary_order = f"keys {_array_order} allow_missing_keys"

    def __call__(self, img: Any) -> Any:
        return self._convert(img, ARRAY_KEY, wrap=self.wrap_sequence)

    def _to_native(self, arguments: dict[str, Any]) -> dict[str, Any]:
        return arguments | {"track_meta": bool(arguments["track_meta"])}


class ToTensord(Dictionary, Invertible, ToTensor):
    def __call__(self, data: Any) -> Any:
        return self._convert_keys(self._as_dict(data), self.keys)
