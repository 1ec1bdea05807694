"""What the transforms that drop boxes have in common."""

import copy
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from voxaug._errors import UnsupportedError
from voxaug.ops import PackedMasks
from voxaug.transforms._arguments import as_tuple, converted
from voxaug.transforms._classes import behaviour_of
from voxaug.transforms._native import Dictionary


class DropsRows(Dictionary):
    """Also drops rows of lists and mask objects, by giving C++ an array in place of each."""

    def __call__(self, data: Any, lazy: bool | None = None) -> Any:
        sample = self._as_dict(data)
        rebuilders = {}
        for key in self._containers(sample):
            sample[key], rebuilders[key] = self._rows_of(key, sample[key])
        results = [
            result | {key: rebuild(result[key]) for key, rebuild in rebuilders.items()}
            for result in self._run(sample, lazy)
        ]
        return results if self._multiplies else results[0]

    def _carried_keys(self) -> Iterable[Any]:
        """The keys that lose rows with the boxes, but do not decide which are dropped."""
        raise NotImplementedError

    def _needs_python(self, sample: Any) -> bool:
        return bool(self._containers(sample))

    def _containers(self, sample: Any) -> set[Any]:
        return {
            key
            for key in self._carried_keys()
            if isinstance(sample.get(key), list | tuple) or hasattr(sample.get(key), "masks")
        }

    def _rows_of(self, key: Any, value: Any) -> tuple[Any, Callable[[Any], Any]]:
        """An array with a row for each box, and how to make a `value` of the rows kept."""
        if isinstance(value, PackedMasks):
            if value.bits.ndim < 2:
                raise UnsupportedError(
                    f"{type(self).__name__}: key {key!r}: masks that are packed into one row "
                    "cannot be told apart; pack them with axis=-1"
                )
            shape = value.shape[1:]
            return value.bits, lambda bits: value._replace(bits=bits, shape=(len(bits), *shape))
        if hasattr(value, "masks"):
            return value.masks, lambda masks: _with_masks(value, masks)
        return np.arange(len(value)), lambda rows: [value[row] for row in rows]


@behaviour_of("InstancesToBoxesd")
class DropsLabels(DropsRows):
    def _carried_keys(self) -> Iterable[Any]:
        keys = as_tuple(self.__dict__["label_keys"])
        return converted(self, "label_keys", keys, dict.fromkeys, "hashable keys")


def _with_masks(holder: Any, masks: Any) -> Any:
    holder = copy.copy(holder)
    holder.masks = masks
    return holder
