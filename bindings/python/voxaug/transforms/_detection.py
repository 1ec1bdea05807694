"""What Python adds to the suppression of boxes, and to the gathering of masks."""

from collections.abc import Hashable, Iterable
from typing import Any

from voxaug.ops import PackedMasks
from voxaug.transforms._classes import behaviour_of
from voxaug.transforms._native import Dictionary
from voxaug.transforms._rows import DropsRows


@behaviour_of("NMSd", "SoftNMSd")
class _Suppression(DropsRows):
    box_key: Hashable
    score_key: Hashable
    class_key: Hashable | None

    def _carried_keys(self) -> Iterable[Any]:
        deciding = (self.box_key, self.score_key, self.class_key)
        return [key for key in self.keys if key not in deciding]


@behaviour_of("BitmasksToTensord")
class _BitmasksToTensord(Dictionary):
    def __call__(self, data: Any, lazy: bool | None = None) -> Any:
        sample = self._as_dict(data)
        arrays = {key: _unwrapped(sample[key]) for key in self.keys if key in sample}
        return super().__call__(sample | arrays, lazy)

    def _needs_python(self, sample: Any) -> bool:
        return any(
            hasattr(stack, "masks") for key in self.keys for stack in _stacks(sample.get(key))
        )


def _is_list_of_stacks(value: Any) -> bool:
    return isinstance(value, list | tuple) and not isinstance(value, PackedMasks)


def _stacks(value: Any) -> Any:
    return value if _is_list_of_stacks(value) else [value]


def _unwrapped(value: Any) -> Any:
    stacks = [getattr(stack, "masks", stack) for stack in _stacks(value)]
    return stacks if _is_list_of_stacks(value) else stacks[0]
