"""The transforms that take a MetaTensor apart, and put it together again."""

from collections.abc import Callable
from typing import Any

from voxaug._errors import UnsupportedError, WrongTypeError
from voxaug._image import Image
from voxaug._volume import is_array
from voxaug.transforms import _monai
from voxaug.transforms._classes import behaviour_of
from voxaug.transforms._history import as_meta_tensor, beside, keeps_history
from voxaug.transforms._native import Dictionary


class _Converts(Dictionary, _monai.InvertibleTransform):
    push_transform: Any
    pop_transform: Any

    def _fuses(self) -> bool:
        return False

    def _keys_in(self, sample: dict[Any, Any]) -> list[tuple[int, Any]]:
        if not _monai.INSTALLED:
            raise UnsupportedError(f"{type(self).__name__}: a MetaTensor needs MONAI")
        return list(self._present(sample))

    def _array(
        self, sample: dict[Any, Any], key: Any, kind: str, fits: Callable[[Any], bool]
    ) -> Any:
        array = as_meta_tensor(sample[key]) if isinstance(sample[key], Image) else sample[key]
        if not fits(array):
            raise WrongTypeError(
                f"{type(self).__name__}: key {key!r}: expected {kind}, got {type(array).__name__}"
            )
        return array

    def _split(self, sample: dict[Any, Any], key: Any, data_type: str) -> None:
        whole = self._array(sample, key, "a MetaTensor", keeps_history)
        sample[key] = whole.as_tensor() if data_type == "tensor" else whole.numpy(force=True)
        sample[f"{key}_meta_dict"] = whole.meta
        sample[beside(key)] = list(whole.applied_operations)

    def _join(self, sample: dict[Any, Any], key: Any) -> None:
        from monai.data import MetaTensor

        array = self._array(sample, key, "an array", is_array)
        history = sample.pop(beside(key), getattr(array, "applied_operations", []))
        meta = sample.pop(f"{key}_meta_dict", None)
        sample[key] = MetaTensor(array, meta=meta, applied_operations=list(history))


@behaviour_of("FromMetaTensord")
class _FromMetaTensord(_Converts):
    data_type: Any

    def __call__(self, data: Any) -> Any:
        sample = self._as_dict(data)
        for number, key in self._keys_in(sample):
            self._split(sample, key, self._per_key("data_type", self.data_type)[number])
            self.push_transform(sample, key)
        return sample

    def inverse(self, data: Any) -> Any:
        """Put the MetaTensors together again."""
        sample = self._as_dict(data)
        for _, key in self._keys_in(sample):
            self._join(sample, key)
            self.pop_transform(sample, key)
        return sample


@behaviour_of("ToMetaTensord")
class _ToMetaTensord(_Converts):
    def __call__(self, data: Any) -> Any:
        sample = self._as_dict(data)
        for _, key in self._keys_in(sample):
            self._join(sample, key)
            self.push_transform(sample, key)
        return sample

    def inverse(self, data: Any) -> Any:
        """Take the MetaTensors apart again."""
        sample = self._as_dict(data)
        for _, key in self._keys_in(sample):
            self._split(sample, key, "tensor")
            self.pop_transform(sample, key)
        return sample
