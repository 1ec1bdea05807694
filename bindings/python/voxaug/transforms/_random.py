"""Seeding, as MONAI's `Randomizable` offers it, over generators that live in C++."""

import copy
import itertools
import multiprocessing
import operator
import os
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, ClassVar, TypeVar

import numpy as np

from voxaug import _core
from voxaug._errors import Error, WrongTypeError
from voxaug._settings import share_cores_with_other_workers
from voxaug._torch import worker_info
from voxaug.transforms import _monai
from voxaug.transforms._last_draws import last_draws
from voxaug.transforms._native import ARRAY_KEY, Dictionary, Native
from voxaug.transforms._twin import Twin

_SEEDS = 2**32
_ANY_SIZE = 32
"""The side of the dummy array for `randomize`: large enough that a zoom leaves some of it."""
_Self = TypeVar("_Self", bound="Seeded")
_unseeded_in_worker = itertools.count()

REPEATED_DRAWS = (
    "DataLoader: its workers do not seed the dataset's random steps, so as in MONAI every worker "
    "and epoch repeats the same draws; the dataset's set_random_state, if it has one, or else the "
    "worker_init_fn has to seed them"
)


class Generators:
    """The generators of one transform, in a form that can be pickled."""

    def __init__(self, draws: _core.Draws) -> None:
        self.draws = draws
        self.borrowed: dict[int, np.random.RandomState] = {}

    def seed(self, seed: int) -> None:
        self.draws.seed(seed)
        self.borrowed = {}

    def borrow(self, number: int, state: np.random.RandomState) -> None:
        self.draws.draw_from(number, lambda: int(state.randint(_SEEDS, dtype=np.uint32)))
        self.borrowed[number] = state

    def lend(self, number: int = 0) -> np.random.RandomState:
        """Exposes a generator as a RandomState, from which the transform draws from then on."""
        if number not in self.borrowed:
            state = np.random.RandomState(0)
            key, position, spare = self.draws.state(number)
            state.set_state(
                ("MT19937", np.array(key, np.uint32), position, spare is not None, spare or 0.0)
            )
            self.borrow(number, state)
        return self.borrowed[number]

    def take_back(self, number: int) -> None:
        state: Any = self.borrowed.pop(number).get_state()
        _, key, position, has_spare, spare = state
        self.draws.set_state(number, (key.tolist(), position, spare if has_spare else None))

    def __deepcopy__(self, memo: dict[int, Any]) -> "Generators":
        twin = Generators(_blank_draws(self.draws.dictionary_form, len(self.draws)))
        twin.draws.copy_states(self.draws)
        for number, state in self.borrowed.items():
            twin.borrow(number, copy.deepcopy(state, memo))
        return twin

    def __getstate__(self) -> dict[str, Any]:
        return {
            "dictionary_form": self.draws.dictionary_form,
            "states": [self.draws.state(number) for number in range(len(self.draws))],
            "borrowed": self.borrowed,
        }

    def __setstate__(self, stored: dict[str, Any]) -> None:
        Generators.__init__(self, _blank_draws(stored["dictionary_form"], len(stored["states"])))
        for number, state in enumerate(stored["states"]):
            self.draws.set_state(number, state)
        for number, state in stored["borrowed"].items():
            self.borrow(number, state)


def _blank_draws(dictionary_form: bool, count: int) -> _core.Draws:
    return _core.Draws(dictionary_form, count - (2 if dictionary_form else 1))


def takes_seed(step: Any) -> bool:
    if _monai.INSTALLED:
        return isinstance(step, _monai.Randomizable)
    return hasattr(step, "set_random_state")


def copy_sharing_generators(step: Any) -> Any:
    shared, seen, waiting = {}, set(), [step]
    while waiting:
        value = waiting.pop()
        if isinstance(value, Generators | np.random.RandomState):
            shared[id(value)] = value
        elif isinstance(value, list | tuple):
            waiting += value
        elif isinstance(value, _monai.Randomizable | _monai.Transform) and id(value) not in seen:
            seen.add(id(value))
            waiting += vars(value).values()
    return copy.deepcopy(step, shared)


class Seeded(_monai.Randomizable):
    """What a random transform and a Compose have in common."""

    _generators: Generators
    _seed: int | None = None
    _seeded_in: int | None = None
    """The process that last seeded it."""
    repeats_as_monai: ClassVar[bool] = False
    """Set in the workers of `voxaug.data.DataLoader`, whose batches have to be MONAI's."""

    @property
    def R(self) -> np.random.RandomState:
        return self._generators.lend()

    @R.setter
    def R(self, state: np.random.RandomState) -> None:
        self._generators.borrow(0, state)

    def set_random_state(
        self: _Self, seed: int | None = None, state: np.random.RandomState | None = None
    ) -> _Self:
        """Start again from `seed`, or share the generator `state`. With neither, seed at random."""
        if not isinstance(seed, int | np.integer | None):
            raise WrongTypeError(f"{type(self).__name__}: seed must be an integer, got {seed!r}")
        if not isinstance(state, np.random.RandomState | None):
            raise WrongTypeError(
                f"{type(self).__name__}: state must be a numpy.random.RandomState, got {state!r}"
            )
        self._seed = None if seed is None else operator.index(seed) % _SEEDS
        self._generators.seed(
            int.from_bytes(os.urandom(4), "little") if self._seed is None else self._seed
        )
        if seed is None and state is not None:
            for number in range(len(self._generators.draws)):
                self._generators.borrow(number, state)
        self._seeded_in = os.getpid()
        if worker_info() and multiprocessing.parent_process() is not None:
            share_cores_with_other_workers()
        return self

    def _reseed_in_new_worker(self) -> None:
        """torch's DataLoader copies the generators into each worker, which would repeat draws."""
        if self._seeded_in == os.getpid() or (worker := worker_info()) is None:
            return
        if Seeded.repeats_as_monai:
            warnings.warn(REPEATED_DRAWS, stacklevel=1)
            self._seeded_in = os.getpid()
            return
        # Transforms that had one seed stay in step, and all others stay apart.
        salt = _SEEDS + next(_unseeded_in_worker) if self._seed is None else self._seed
        self.set_random_state(int(np.random.SeedSequence([worker.seed, salt]).generate_state(1)[0]))


class Random(Seeded, Native):
    """A native transform with random parameters."""

    _draws_by_shape: ClassVar[bool] = False
    """Whether its random parameters are valid only for the spatial shape they were drawn for."""

    def __call__(self, img: Any, randomize: bool = True, lazy: bool | None = None) -> Any:
        """Transform `img`. With `randomize=False`, repeat the draws of the last call."""
        return self._call(img, randomize=randomize, lazy=lazy)

    def _call(self, img: Any, randomize: bool = True, **overrides: Any) -> Any:
        if self._draws_by_shape:
            shape = tuple(getattr(img, "shape", ()))[1:]
            if randomize:
                self._drawn_for = shape
            elif shape != self.__dict__.get("_drawn_for", shape):
                raise Error(
                    f"{type(self).__name__}: randomize=False repeats a draw for the spatial shape "
                    f"{self._drawn_for}, got {shape}"
                )
        with self._taped(replay=not randomize):
            return super()._call(img, **overrides)

    def randomize(self, data: Any = None) -> None:
        """Draw as a call on `data` would, for a later call with `randomize=False`.

        `data` is an array or a spatial shape, where the draws depend on that.
        """
        stand_in = np.broadcast_to(np.float32(0), self._shape_to_draw_for(data))
        self._drawn_for = stand_in.shape[1:]
        with self._taped(replay=False):
            self._run(
                dict.fromkeys(self.keys if isinstance(self, Dictionary) else [ARRAY_KEY], stand_in)
            )

    def _shape_to_draw_for(self, data: Any) -> tuple[int, ...]:
        if isinstance(data, tuple | list):
            return (1, *data)
        size = self.__dict__.get("spatial_size")
        rank = len(size) if isinstance(size, tuple | list) else 3
        return tuple(getattr(data, "shape", (1, *[_ANY_SIZE] * rank)))

    @contextmanager
    def _taped(self, *, replay: bool) -> Iterator[None]:
        self._generators.draws.set_tape(replay)
        try:
            yield
        finally:
            self._generators.draws.set_tape(None)

    def _native_draws(self) -> _core.Draws | None:
        return self._generators.draws if "_generators" in self.__dict__ else None

    def _last_draws(self) -> dict[str, Any]:
        return last_draws(self, self._generators.draws)

    def _share_generators(self, twin: Twin) -> None:
        self._reseed_in_new_worker()
        twin.draw_from([*map(self._generators.lend, range(len(self._generators.draws)))])

    @contextmanager
    def _lending_generators(self, twin: Twin) -> Iterator[None]:
        self._reseed_in_new_worker()
        generators = self._generators
        own = [n for n in range(len(generators.draws)) if n not in generators.borrowed]
        self._share_generators(twin)
        try:
            yield
        finally:
            for number in own if twin.reason is None else ():
                generators.take_back(number)

    def _hand_over(self, twin: Twin, reason: str) -> None:
        super()._hand_over(twin, reason)
        if "_generators" not in self.__dict__:
            self._generators = Generators(_blank_draws(False, twin.generator_count))
            self._seeded_in = os.getpid()

    def _build(self) -> None:
        super()._build()
        if "_generators" not in self.__dict__:
            self._generators = Generators(self._native.draws)
            self._seeded_in = os.getpid()

    def _run(self, sample: Any, lazy: bool | None = None, **overrides: Any) -> list[Any]:
        self._reseed_in_new_worker()
        return super()._run(sample, lazy, **overrides)


class Gated(Random, _monai.RandomizableTransform):
    """A random transform that fires with probability `prob`."""
