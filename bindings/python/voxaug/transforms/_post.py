"""What Python adds to the transforms that turn a network's scores into labels."""

from importlib.metadata import version
from importlib.util import find_spec
from typing import Any

import numpy as np

import voxaug.transforms as T
from voxaug._errors import WrongTypeError
from voxaug._settings import is_installed
from voxaug.transforms._arguments import as_list, require_callable
from voxaug.transforms._classes import behaviour_of
from voxaug.transforms._native import ARRAY_KEY, Dictionary, Native


class _TakesNumbers(Native):
    """`decollate_batch` makes plain numbers of a classifier's labels and single scores."""

    def _needs_python(self, sample: Any) -> bool:
        return bool(self._numbers(sample if isinstance(self, Dictionary) else {ARRAY_KEY: sample}))

    def _numbers(self, sample: Any) -> list[Any]:
        keys = self.keys if isinstance(self, Dictionary) else [ARRAY_KEY]
        return [key for key in keys if isinstance(sample.get(key), int | float | np.number)]

    def _run(self, sample: Any, lazy: bool | None = None, **overrides: Any) -> list[Any]:
        arrays = {key: np.array(sample[key], np.float32) for key in self._numbers(sample)}
        return super()._run(sample | arrays, lazy, **overrides)


@behaviour_of("Activations")
class _Activations(_TakesNumbers):
    _types = {"other": "Each[Callable[..., Any] | None]"}

    other: Any

    def __call__(
        self, img: Any, sigmoid: bool | None = None, softmax: bool | None = None, other: Any = None
    ) -> Any:
        require_callable(self, "other", other)
        scores = self._call(img, sigmoid=sigmoid or None, softmax=softmax or None)
        return _with_function(self.other if other is None else other, scores)

    def _accept(self, name: str, value: Any) -> Any:
        if name == "other":
            require_callable(self, name, *as_list(value))
        return super()._accept(name, value)

    def _fuses(self) -> bool:
        return self.other is None

    def _calls_back(self) -> bool:
        return self.other is not None


def _with_function(function: Any, scores: Any) -> Any:
    if function is None:
        return scores
    result = function(T.CastToType("float32")(scores))
    return T.CastToType(scores.dtype)(result) if "float" in str(scores.dtype) else result


@behaviour_of("Activationsd")
class _Activationsd(Dictionary, _Activations):
    def __call__(self, data: Any) -> Any:
        result = super().__call__(data)
        for key, function in zip(self.keys, self._per_key("other", self.other), strict=True):
            if key in result:
                result[key] = _with_function(function, result[key])
        return result


@behaviour_of("AsDiscrete")
class _AsDiscrete(_TakesNumbers):
    def _to_native(self, arguments: dict[str, Any]) -> dict[str, Any]:
        for name in ("to_onehot", "threshold"):
            value = arguments[name]
            if any(isinstance(one, bool) for one in as_list(value)):
                raise WrongTypeError(f"{type(self).__name__}: {name} takes a number, got {value}")
        return arguments


@behaviour_of("MeanEnsemble", "VoteEnsemble")
class _Ensemble(Native):
    _array_form_fuses = False


@behaviour_of("RemoveSmallObjects")
class _RemoveSmallObjects(Native):
    def _to_native(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """A program that was written for MONAI gets the rule of its own scikit-image."""
        if not (is_installed() and find_spec("skimage")):
            return arguments
        release = [*map(int, version("scikit-image").split(".")[:2])]
        return arguments | {"keeps_equal": release < [0, 26]}


@behaviour_of("FillHoles")
class _FillHoles(Native):
    def _to_native(self, arguments: dict[str, Any]) -> dict[str, Any]:
        """As in MONAI, a bare 0 means all classes."""
        is_zero = isinstance(arguments["applied_labels"], int) and not arguments["applied_labels"]
        return arguments | {"applied_labels": None} if is_zero else arguments


@behaviour_of("LabelToMask")
class _LabelToMask(Native):
    def _call(self, img: Any, merge_channels: bool = False, **overrides: Any) -> Any:
        """As in MONAI, a call can only turn merging on."""
        return super()._call(img, merge_channels=merge_channels or None, **overrides)
