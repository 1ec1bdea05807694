"""Transforms that call a function of yours."""

import os
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from voxaug import _core
from voxaug._errors import Error, WrongTypeError
from voxaug.transforms import _monai
from voxaug.transforms._arguments import converted, require_callable
from voxaug.transforms._history import keeps_history, with_record
from voxaug.transforms._invertible import Inverse, Inversion, Undoable
from voxaug.transforms._marker import marker
from voxaug.transforms._native import ARRAY_KEY, Keyed
from voxaug.transforms._random import Generators, Seeded
from voxaug.transforms._types import Each, Keys

Function = Callable[[Any], Any]

_ON_A_PREDICTION = (
    "inv_func is applied to a prediction, which is right only if it changes no values"
)
_WITHOUT_A_RECORD = (
    "a plain array does not say whether the step fired, and inv_func is applied anyway"
)


def no_collation(value: Any) -> Any:
    """The identity, by the name that it has in MONAI's signatures."""
    return value


class _Calling(Undoable):
    track_meta: bool
    _record_name = "Lambda"

    def _calls_back(self) -> bool:
        return True

    def _apply(self, value: Any, func: Function | None, *, fired: bool = True) -> Any:
        if not callable(func):
            raise WrongTypeError(f"{type(self).__name__}: func must be callable, got {func!r}")
        result = func(value) if fired else value
        if self.track_meta and _monai.INSTALLED:
            from monai.data import MetaTensor
            from torch import Tensor

            if isinstance(result, np.ndarray | Tensor) and not isinstance(result, MetaTensor):
                result = MetaTensor(result)
        traces = _monai.tracking() is not False and getattr(self, "tracing", True)
        if not traces or not keeps_history(result):
            return result
        before, after = getattr(value, "shape", ()), result.shape
        record = {
            "class": self._record_name,
            "id": id(self),
            "step": marker(self),
            "tracing": True,
            "do_transforms": fired,
            "orig_size": tuple(after[1:]),
            "lazy": False,
        }
        if len(before) == len(after) and before[1:] != after[1:]:
            record["extra_info"] = {"moved": True}
        return with_record(result, record)

    def _inverse_by(self, inv_func: Inverse, inversion: Inversion) -> Inverse:
        if inv_func is None or inv_func is no_collation:
            return None

        def inverse(value: Any) -> Any:
            name = type(self).__name__
            if not inversion.restores_values:
                warnings.warn(f"{name}: {_ON_A_PREDICTION}", stacklevel=1)
            if not keeps_history(value) and getattr(self, "prob", 1) < 1:
                warnings.warn(f"{name}: {_WITHOUT_A_RECORD}", stacklevel=1)
            return inv_func(value)

        return inverse


class _Gate(Seeded, _monai.RandomizableTransform):
    _do_transform = True

    def _set_probability(self, prob: float) -> None:
        if np.isnan(converted(self, "prob", prob, float, "a number")):
            raise Error(f"{type(self).__name__}: prob must be a number, got {prob}")
        self.prob = prob
        self._generators = Generators(_core.Draws(dictionary_form=False))
        self._seeded_in = os.getpid()

    def randomize(self, data: Any = None) -> None:
        self._reseed_in_new_worker()
        self._do_transform = self._generators.draws.fires(self.prob)


class Lambda(_Calling):
    """Apply a function of yours.

    Args:
        func: takes a value and returns the new one. If it is None, each call must pass a function.
        inv_func: what `inverse` applies. By default that changes nothing.
        track_meta: whether an array that `func` returns becomes a MetaTensor, with MONAI installed.
    """

    def __init__(
        self,
        func: Function | None = None,
        inv_func: Function = no_collation,
        track_meta: bool = True,
    ) -> None:
        require_callable(self, "func", func)
        require_callable(self, "inv_func", inv_func)
        self.func = func
        self.inv_func = inv_func
        self.track_meta = track_meta

    def __call__(self, img: Any, func: Function | None = None) -> Any:
        return self._apply(img, self.func if func is None else func)

    def _for_inverse(self, inversion: Inversion) -> _core.Transform:
        inverses = {ARRAY_KEY: self._inverse_by(self.inv_func, inversion)}
        return inversion.recorded(self, self._record_name, inverses)


class RandLambda(Lambda, _Gate):
    """Apply a function of yours with probability `prob`."""

    _record_name = "RandLambda"

    def __init__(
        self,
        func: Function | None = None,
        prob: float = 1.0,
        inv_func: Function = no_collation,
        track_meta: bool = True,
    ) -> None:
        super().__init__(func, inv_func, track_meta)
        self._set_probability(prob)

    def __call__(self, img: Any, func: Function | None = None) -> Any:
        self.randomize()
        return self._apply(img, self.func if func is None else func, fired=self._do_transform)


class Lambdad(Keyed, _Calling):
    """Apply a function of yours to the value under each of `keys`.

    Args:
        func: takes a value and returns the new one: one function for all keys, or one for each.
        inv_func: what `inverse` applies, likewise. By default that changes nothing.
        track_meta: whether an array that `func` returns becomes a MetaTensor, with MONAI installed.
        overwrite: False drops the result, and a string is a new key for it.
    """

    def __init__(
        self,
        keys: Keys,
        func: Each[Function],
        inv_func: Each[Function] = no_collation,
        track_meta: bool = True,
        overwrite: Each[bool | str] = True,
        allow_missing_keys: bool = False,
    ) -> None:
        self.keys = self._as_keys(keys)
        self.allow_missing_keys = allow_missing_keys
        self.func = self._per_key("func", func)
        self.inv_func = self._per_key("inv_func", inv_func)
        self.overwrite = self._per_key("overwrite", overwrite)
        self.track_meta = track_meta
        require_callable(self, "func", *self.func)
        require_callable(self, "inv_func", *self.inv_func)

    def __call__(self, data: Any) -> Any:
        return self._apply_to_keys(data, fired=True)

    def _for_inverse(self, inversion: Inversion) -> _core.Transform:
        inverses = {
            key: self._inverse_by(self.inv_func[number], inversion)
            for number, key in enumerate(self.keys)
            if self._target(number) == key
        }
        return inversion.recorded(self, self._record_name, inverses)

    def _target(self, number: int) -> Any:
        overwrite = self.overwrite[number]
        return overwrite if isinstance(overwrite, str) else self.keys[number] if overwrite else None

    def _apply_to_keys(self, data: Any, *, fired: bool) -> Any:
        result = self._as_dict(data)
        for number, key in list(self._present(data)):
            value = self._apply(result[key], self.func[number], fired=fired)
            if (target := self._target(number)) is not None:
                result[target] = value
        return result


class RandLambdad(Lambdad, _Gate):
    """`Lambdad` with probability `prob`. One draw decides for all the keys."""

    _record_name = "RandLambdad"

    def __init__(
        self,
        keys: Keys,
        func: Each[Function],
        inv_func: Each[Function] = no_collation,
        track_meta: bool = True,
        overwrite: Each[bool | str] = True,
        prob: float = 1.0,
        allow_missing_keys: bool = False,
    ) -> None:
        super().__init__(keys, func, inv_func, track_meta, overwrite, allow_missing_keys)
        self._set_probability(prob)

    def __call__(self, data: Any) -> Any:
        self.randomize()
        return self._apply_to_keys(data, fired=self._do_transform)
