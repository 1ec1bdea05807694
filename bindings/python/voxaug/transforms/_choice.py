"""Chains that draw which of their steps run."""

import copy
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from voxaug import _core
from voxaug._errors import Error, WrongTypeError
from voxaug.transforms import _monai
from voxaug.transforms._compose import Compose
from voxaug.transforms._fallback import may_fall_back
from voxaug.transforms._invertible import Inversion, in_order
from voxaug.transforms._mixing import Mixer
from voxaug.transforms._namesakes import is_ours
from voxaug.transforms._random import Seeded
from voxaug.transforms._steps import Branches, Steps, steps_within

Transforms = Sequence[Callable[..., Any]] | Callable[..., Any] | None


class Choice(Compose):
    """The base of `OneOf`, `SomeOf` and `RandomOrder`.

    All the patches of one sample get the same steps. Native branches fuse, and samples that take
    different branches still share their kernel launches.
    """

    def __call__(
        self,
        input_: Any,
        start: int = 0,
        end: int | None = None,
        threading: bool = False,
        lazy: bool | None = None,
    ) -> Any:
        lazy = self._lazy if lazy is None else lazy
        if not any(self._steps(start, end, lazy).stages):
            return super().__call__(input_, start, end, threading, lazy)
        self._reseed_in_new_worker()
        draws = [step._generators.draws for step in steps_within(self) if isinstance(step, Seeded)]
        for one in draws:
            one.mark()
        try:
            return super().__call__(input_, start, end, threading, lazy)
        except Error as error:
            if not may_fall_back(type(error)):
                raise
        for one in draws:
            one.rewind()
        apart = Branches(self, self.transforms, lazy, fuses=False)
        return _core.call_chain(apart, input_, _monai.tracking(), False)

    def _steps_of(self, steps: Iterable[Any], lazy: bool | None, *, opens: bool = True) -> Branches:
        return Branches(self, steps, lazy)

    def _whole(self) -> Steps:
        """The choice as steps, wrapped in an outer chain in two cases.

        A subclass that overrides `__call__` must run as a foreign step. And a batch that is mixed
        must take one branch as a whole, which only an outer chain can ensure.
        """
        mixes = any(isinstance(step, Mixer) for step in steps_within(self))
        if is_ours(type(self).__call__) and not mixes:
            return super()._whole()
        return Steps(self, [self], self._lazy)

    def _slice(self, start: int, end: int | None) -> tuple[Any, ...]:
        if start != 0 or end is not None:
            raise Error(f"{type(self).__name__} runs whole, got start={start} and end={end}")
        return self.transforms

    def _for_inverse(self, inversion: Inversion) -> _core.Transform:
        return inversion.choice(self, self._steps(0, None, self._lazy).recorded_keys)

    def flatten(self) -> Compose:
        return copy.copy(self)

    def _check_arguments(self) -> None:
        self._make_native([in_order([])] * len(self.transforms), {})


class OneOf(Choice, _monai.OneOf):
    """Apply one of `transforms`, chosen at random.

    Args:
        weights: the relative probability of each transform. None, or one number, makes them equal.
    """

    def __init__(
        self,
        transforms: Transforms = None,
        weights: Sequence[float] | float | None = None,
        map_items: bool = True,
        unpack_items: bool = False,
        log_stats: bool | str = False,
        lazy: bool | None = False,
        overrides: dict[str, Any] | None = None,
    ) -> None:
        Compose.__init__(self, transforms, map_items, unpack_items, log_stats, lazy, overrides)
        equal = weights is None or isinstance(weights, int | float)
        self.weights = tuple(
            map(float, np.ones(len(self.transforms)) if equal else np.array(weights))
        )
        self._check_arguments()
        self.weights = tuple(weight / sum(self.weights) for weight in self.weights)

    def flatten(self) -> "OneOf":
        """The same probabilities, with nested `OneOf`s replaced by their steps."""
        branches: list[tuple[Any, float]] = []
        for step, weight in zip(self.transforms, self.weights, strict=True):
            inner = step.flatten() if isinstance(step, OneOf) else None
            pairs = zip(inner.transforms, inner.weights, strict=True) if inner else [(step, 1)]
            branches += [(leaf, weight * share) for leaf, share in pairs]
        flat = copy.copy(self)
        flat.transforms = tuple(step for step, _ in branches)
        flat.weights = tuple(weight for _, weight in branches)
        return flat

    def _make_native(self, steps: Sequence[Any], options: dict[str, Any]) -> _core.Compose:
        return _core.Compose("OneOf", steps, options | {"weights": list(self.weights)})


class RandomOrder(Choice, _monai.RandomOrder):
    """Apply all of `transforms`, in a random order."""

    def _make_native(self, steps: Sequence[Any], options: dict[str, Any]) -> _core.Compose:
        return _core.Compose("RandomOrder", steps, options)


class SomeOf(Choice, _monai.SomeOf):
    """Apply a random selection of `transforms`, in the order in which they are drawn.

    Args:
        num_transforms: how many to apply, or the minimum and the maximum. None means all.
        replace: whether a transform can be drawn more than once.
        weights: the relative probability of each transform. None makes them equal.
    """

    def __init__(
        self,
        transforms: Transforms = None,
        map_items: bool = True,
        unpack_items: bool = False,
        log_stats: bool | str = False,
        num_transforms: int | tuple[int, int] | None = None,
        replace: bool = False,
        weights: Sequence[float] | None = None,
        lazy: bool | None = False,
        overrides: dict[str, Any] | None = None,
    ) -> None:
        Compose.__init__(self, transforms, map_items, unpack_items, log_stats, lazy, overrides)
        count = len(self.transforms)
        match num_transforms:
            case None:
                ends = count, count
            case int(number):
                ends = min(number, count), min(number, count)
            case (int(fewest), int(most)):
                ends = fewest, most
            case _:
                raise WrongTypeError(
                    f"SomeOf: num_transforms needs one integer or two, got {num_transforms!r}"
                )
        self.min_num_transforms, self.max_num_transforms = ends
        self.replace = replace
        self.weights = weights
        self._check_arguments()
        if weights is not None:
            self.weights = tuple((np.array(weights) / np.sum(weights)).tolist())

    def _make_native(self, steps: Sequence[Any], options: dict[str, Any]) -> _core.Compose:
        rule = {
            "num_transforms": (self.min_num_transforms, self.max_num_transforms),
            "replace": bool(self.replace),
            "weights": None if self.weights is None else list(self.weights),
        }
        return _core.Compose("SomeOf", steps, options | rule)
