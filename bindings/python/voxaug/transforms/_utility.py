"""What Python adds to the transforms that change the layout or the kind of an array."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from voxaug._errors import UnsupportedError
from voxaug._volume import is_array
from voxaug.transforms import _monai
from voxaug.transforms._classes import behaviour_of
from voxaug.transforms._native import ARRAY_KEY, Dictionary, Native

_PYTHON_VALUES = (int, float, np.generic, list, tuple, dict)


@behaviour_of("EnsureChannelFirst")
class _EnsureChannelFirst(Native):
    channel_dim: Any

    def __call__(self, img: Any, meta_dict: Mapping[str, Any] | None = None) -> Any:
        """For a bare array, `meta_dict` can give the "original_channel_dim"."""
        consulted = meta_dict if self.channel_dim is None and not hasattr(img, "meta") else None
        return self._call(img, channel_dim=(consulted or {}).get("original_channel_dim"))


@behaviour_of("EnsureType")
class _Converter(Native):
    """Finds the numbers and arrays in containers, for C++ to convert one by one."""

    wrap_sequence: bool

    def _accept(self, name: str, value: Any) -> Any:
        if name == "track_meta" and value and not _monai.INSTALLED:
            raise UnsupportedError(f"{type(self).__name__}: track_meta=True needs MONAI")
        if name == "track_meta" and value is None:
            return _monai.tracking()
        return value.lower() if name == "data_type" and isinstance(value, str) else value

    def _needs_python(self, sample: Any) -> bool:
        if not isinstance(self, Dictionary):
            return isinstance(sample, _PYTHON_VALUES)
        return any(isinstance(sample.get(key), _PYTHON_VALUES) for key in self.keys)

    def _call(self, img: Any, **overrides: Any) -> Any:
        return self._convert(img, ARRAY_KEY, wrap=self.wrap_sequence, **overrides)

    def _convert(self, value: Any, key: Any, *, wrap: bool, **overrides: Any) -> Any:
        def convert(item: Any) -> Any:
            return self._convert(item, key, wrap=False, **overrides)

        if isinstance(value, dict):
            return {name: convert(item) for name, item in value.items()}
        if isinstance(value, list | tuple):
            if not wrap or not _is_numeric(value):
                return type(value)(map(convert, value))
            value = self._to_array(value)
        elif isinstance(value, int | float | np.generic) and not isinstance(value, str):
            value = self._to_array(value)
        if isinstance(self, Dictionary):  # An override builds the step anew.
            overrides["allow_missing_keys"] = True
        return self._run({key: value}, **overrides)[0][key]

    def _to_array(self, numbers: Any) -> Any:
        array = np.asarray(_on_host(numbers))
        # A Python float becomes float32 in torch and float64 in NumPy.
        as_in_torch = getattr(self, "data_type", None) != "numpy" and self.__dict__["dtype"] is None
        return array.astype(np.float32) if as_in_torch and _holds_python_float(numbers) else array


def _is_numeric(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(map(_is_numeric, value))
    return isinstance(value, int | float | np.number | np.bool_) or is_array(value)


def _holds_python_float(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return any(map(_holds_python_float, value)) or not value
    return type(value) is float


def _on_host(value: Any) -> Any:
    if isinstance(value, list | tuple):
        return [_on_host(item) for item in value]
    return value.detach().cpu().numpy() if hasattr(value, "detach") else value


@behaviour_of("EnsureTyped", "ToNumpyd", "ToTensord")
class _ConvertsKeys(Dictionary, _Converter):
    def __call__(self, data: Any) -> Any:
        sample = self._as_dict(data)
        containers = [key for key in self.keys if isinstance(sample.get(key), _PYTHON_VALUES)]
        result = self._run(sample | dict.fromkeys(containers))[0]
        return result | {
            key: self._convert(sample[key], key, wrap=self.wrap_sequence) for key in containers
        }


@behaviour_of("ToNumpy")
class _ToNumpy(_Converter):
    data_type = "numpy"


@behaviour_of("ToTensor")
class _ToTensor(_Converter):
    def _to_native(self, arguments: dict[str, Any]) -> dict[str, Any]:
        return arguments | {"track_meta": bool(arguments["track_meta"])}


@behaviour_of("Identity")
class _Identity(Native):
    def __call__(self, img: Any) -> Any:
        return img

    def _needs_python(self, sample: Any) -> bool:
        """C++ would not give other objects back as they are."""
        values = map(sample.get, self.keys) if isinstance(self, Dictionary) else [sample]
        return not all(map(is_array, values))


@behaviour_of("Identityd")
class _Identityd(Dictionary, _Identity):
    def __call__(self, data: Any) -> Any:
        sample = self._as_dict(data)
        return sample | {key: sample[key] for _, key in self._present(sample)}
