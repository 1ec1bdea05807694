"""What Python adds to the transforms that take a mask as an argument instead of a key."""

from typing import Any, ClassVar

import numpy as np

from voxaug.transforms._arguments import converted
from voxaug.transforms._classes import behaviour_of
from voxaug.transforms._native import ARRAY_KEY, Dictionary, Native
from voxaug.transforms._selection import SELECTED_KEY, Selects


class _TakesMask(Native):
    _mask_argument: ClassVar[str]

    def _mask_for(self, sample: dict[Any, Any], given: Any) -> Any:
        """None if C++ finds the mask by itself, or there is none."""
        mask = self.__dict__[self._mask_argument] if given is None else given
        if isinstance(mask, list | tuple):
            return converted(self, self._mask_argument, mask, np.array, "an array")
        return mask

    def _masked(self, sample: dict[Any, Any], given: Any = None) -> Any:
        if (mask := self._mask_for(sample, given)) is None:
            return self._run(sample)[0]
        result = self._run(sample | {SELECTED_KEY: mask}, mask_key=SELECTED_KEY)[0]
        del result[SELECTED_KEY]
        return result

    def _fuses(self) -> bool:
        return self.__dict__[self._mask_argument] is None and super()._fuses()


@behaviour_of("MaskIntensity")
class _MaskIntensity(_TakesMask, Selects):
    _mask_argument = "mask_data"
    _types = {**Selects._types, "mask_data": "Any"}

    def __call__(self, img: Any, mask_data: Any = None) -> Any:
        return self._masked({ARRAY_KEY: img}, mask_data)[ARRAY_KEY]

    def _mask_for(self, sample: dict[Any, Any], given: Any) -> Any:
        mask = super()._mask_for(sample, given)
        if self._selects_natively():
            return mask
        if mask is None and (key := self.__dict__.get("mask_key")) is not None:
            mask = self._item(sample, key)
        return None if mask is None else self.select_fn(mask) != 0


@behaviour_of("HistogramNormalize")
class _HistogramNormalize(_TakesMask):
    _mask_argument = "mask"
    _types = {"mask": "Any"}

    def __call__(self, img: Any, mask: Any = None) -> Any:
        return self._masked({ARRAY_KEY: img}, mask)[ARRAY_KEY]


@behaviour_of("MaskIntensityd")
class _MaskIntensityd(Dictionary, _MaskIntensity):
    def __call__(self, data: Any) -> Any:
        return self._masked(self._as_dict(data))


@behaviour_of("HistogramNormalized")
class _HistogramNormalized(Dictionary, _HistogramNormalize):
    def __call__(self, data: Any) -> Any:
        return self._masked(self._as_dict(data))
