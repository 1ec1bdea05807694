"""Transforms that turn a network's scores into labels, and clean those."""

from typing import Any

import numpy as np

from voxaug._errors import WrongTypeError
from voxaug.transforms._callables import one_a_key, require_callable
from voxaug.transforms._native import ARRAY_KEY, Dictionary, Native
from voxaug.transforms._utility import CastToType

__all__ = [
    "Activations",
    "Activationsd",
    "AsDiscrete",
    "AsDiscreted",
    "ConvertToMultiChannelBasedOnBratsClasses",
    "ConvertToMultiChannelBasedOnBratsClassesd",
    "KeepLargestConnectedComponent",
    "KeepLargestConnectedComponentd",
    "MapLabelValue",
    "MapLabelValued",
]


class _TakesNumbers(Native, base=True):
    """`decollate_batch` makes plain numbers of a classifier's labels and single scores."""

    _watches_input = True

    def _needs_python(self, sample: Any) -> bool:
        return bool(self._numbers(sample if isinstance(self, Dictionary) else {ARRAY_KEY: sample}))

    def _numbers(self, sample: Any) -> list[Any]:
        keys = self.keys if isinstance(self, Dictionary) else [ARRAY_KEY]
        return [key for key in keys if isinstance(sample.get(key), int | float | np.number)]

    def _run(self, sample: Any, lazy: bool | None = None, **overrides: Any) -> list[Any]:
        arrays = {key: np.array(sample[key], np.float32) for key in self._numbers(sample)}
        return super()._run(sample | arrays, lazy, **overrides)


class Activations(_TakesNumbers):
    """Turn scores into probabilities, in float32. Floating types stay; others become float32.

    Args:
        softmax: across the axis `dim`.
        other: a function of yours, applied afterwards.
    """

    _extras = {"other": None}  # noqa: RUF012
    _array_order = "sigmoid softmax other dim"
    _dictionary_order = "keys sigmoid softmax other allow_missing_keys dim"

    other: Any

    def __call__(
        self, img: Any, sigmoid: bool | None = None, softmax: bool | None = None, other: Any = None
    ) -> Any:
        require_callable(self, "other", other)
        scores = self._call(img, sigmoid=sigmoid or None, softmax=softmax or None)
        return _with_function(self.other if other is None else other, scores)

    def _accept(self, name: str, value: Any) -> Any:
        if name == "other":
            require_callable(self, name, *(value if isinstance(value, list | tuple) else [value]))
        return super()._accept(name, value)

    def _fuses(self) -> bool:
        return self.other is None


def _with_function(function: Any, scores: Any) -> Any:
    if function is None:
        return scores
    result = function(CastToType("float32")(scores))
    return CastToType(scores.dtype)(result) if "float" in str(scores.dtype) else result


class Activationsd(Dictionary, Activations):
    def __call__(self, data: Any) -> Any:
        result = super().__call__(data)
        for key, function in zip(self.keys, one_a_key(self, "other", self.other), strict=True):
            if key in result:
                result[key] = _with_function(function, result[key])
        return result


class AsDiscrete(_TakesNumbers):
    """Turn scores into classes: arg-max, one-hot, threshold and rounding, in that order.

    Args:
        argmax: across the axis `dim`, which stays if `keepdim`. The first of equal scores wins.
        to_onehot: the number of classes. A value that is none of them is an error. On a GPU, where
            that would take a wait, its voxel becomes NaN and draws a warning, if the result can
            hold NaN. A fraction is dropped, with a warning.
        threshold: values from here on become 1, and others 0.
        rounding: "torchrounding", which takes a tie to the even number.
    """

    _call_order = "argmax to_onehot threshold rounding"

    def _to_native(self, arguments: dict[str, Any]) -> dict[str, Any]:
        for name in ("to_onehot", "threshold"):
            value = arguments[name]
            if any(
                isinstance(one, bool)
                for one in (value if isinstance(value, list | tuple) else [value])
            ):
                raise WrongTypeError(f"{type(self).__name__}: {name} takes a number, got {value}")
        return arguments


class AsDiscreted(Dictionary, AsDiscrete): ...


class KeepLargestConnectedComponent(Native):
    """Zero all but the `num_components` largest connected components, on the label's device.

    Of components of one size, that which starts later in C order stays.

    Args:
        applied_labels: the classes to clean, or the channels if one-hot. None means all but 0.
        is_onehot: None means that a label of several channels is.
        independent: whether each class keeps its own components, or all count as one foreground.
        connectivity: on how many axes a neighbour may differ. None means all.
    """


class KeepLargestConnectedComponentd(Dictionary, KeepLargestConnectedComponent): ...


class MapLabelValue(Native):
    """Replace each of `orig_labels` by its partner in `target_labels`, all at once, as `dtype`."""


class MapLabelValued(Dictionary, MapLabelValue): ...


class ConvertToMultiChannelBasedOnBratsClasses(Native):
    """Turn a BraTS label into three channels of bool: tumour core, whole tumour, enhancing tumour.

    Args:
        et_label: the class of enhancing tumour. 1 is the rest of the core, and 2 is oedema. Any
            other class but 0 is in no channel, and draws a warning.
    """


class ConvertToMultiChannelBasedOnBratsClassesd(
    Dictionary, ConvertToMultiChannelBasedOnBratsClasses
): ...
