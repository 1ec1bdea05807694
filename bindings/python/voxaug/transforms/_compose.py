"""Chains of transforms."""

import copy
import operator
import warnings
from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from typing import Any, TypeVar

import numpy as np

from voxaug import _core
from voxaug._errors import Error, UnsupportedError, WrongTypeError
from voxaug._settings import is_installed
from voxaug.transforms import _monai, _reprs
from voxaug.transforms._arguments import to_plain
from voxaug.transforms._deciding import with_decisions
from voxaug.transforms._edits import Edits, StepList
from voxaug.transforms._frozen import frozen
from voxaug.transforms._invertible import Inversion, Undoable
from voxaug.transforms._marker import marker
from voxaug.transforms._native import ARRAY_KEY
from voxaug.transforms._random import Generators, Seeded, copy_sharing_generators, takes_seed
from voxaug.transforms._stages import Part, as_part, has_native_namesake, name_of, share_names
from voxaug.transforms._steps import Steps, steps_within

_Made = TypeVar("_Made")
_SETTINGS = ("map_items", "unpack_items", "log_stats")
_FROZEN = ("overrides", "weights")
_MONAIS_OVERRIDES = ("device", "resample_mode")


class Compose(Seeded, _monai.Compose, Undoable):
    """Transforms applied one after another. Neighbouring native ones fuse into one pass.

    Any callable can be a step. Once a step has returned a list, as a crop with `num_samples`
    does, later ones are applied to each element.

    Args:
        transforms: a callable, or a sequence of them.
        map_items: how many levels of nested lists a step is mapped over. True means one.
        unpack_items: whether a tuple is passed to a step as several arguments.
        log_stats: whether, or to which logger, MONAI reports the input of a step that fails.
            The steps do not fuse then.
        lazy: whether successive crops and resamplings merge into one, so that the image is
            interpolated once. Each key keeps its interpolation mode. With None, each step's own
            `lazy` decides.
        overrides: for each key, a `mode`, `padding_mode` or `align_corners` for lazy steps.
    """

    transforms: tuple[Any, ...]

    def __init__(
        self,
        transforms: Sequence[Callable[..., Any]] | Callable[..., Any] | None = None,
        map_items: bool | int = True,
        unpack_items: bool = False,
        log_stats: bool | str = False,
        lazy: bool | None = False,
        overrides: dict[str, Any] | None = None,
    ) -> None:
        if not isinstance(map_items, int):
            raise WrongTypeError(
                f"Compose: map_items must be a bool or an integer, got {map_items!r}"
            )
        if log_stats and not _monai.INSTALLED:
            raise UnsupportedError("Compose: log_stats needs MONAI")
        self.transforms = transforms  # type: ignore[assignment]
        _warn_of_monais(self.transforms)
        self.map_items = map_items
        self.unpack_items = unpack_items
        self.log_stats = log_stats
        self.lazy = lazy
        self.overrides = overrides
        self._generators = Generators(_core.Draws(dictionary_form=False))
        self._cache: dict[Hashable, tuple[int, Any]] = {}
        self.set_random_state(seed=_monai.get_seed())

    def __call__(
        self,
        input_: Any,
        start: int = 0,
        end: int | None = None,
        threading: bool = False,
        lazy: bool | None = None,
    ) -> Any:
        """Apply the steps from `start` up to `end`.

        With `threading`, the steps that are not thread-safe are copied for the call. A copy shares
        its step's random generators, so each call draws new parameters.
        """
        self._reseed_in_new_worker()
        lazy = self._lazy if lazy is None else lazy
        if threading:
            steps = self._steps_of(map(_own_copy, self._slice(start, end)), lazy)
        else:
            steps = self._steps(start, end, lazy)
        return _core.call_chain(steps, input_, _monai.tracking(), False)

    def batch(self, samples: Iterable[Any]) -> Any:
        """Transform `samples` and collate the results, as `list_data_collate` would.

        The last native steps write directly into the batch, in one kernel launch and without
        waiting for the GPU. In the steps before the first foreign one, the samples share launches
        too. Boxes, points and their labels differ in number between samples, so each of those keys
        gets a list. `MixUpd`, `CutMixd` and `CutOutd` work across the samples.
        """
        self._reseed_in_new_worker()
        samples = list(samples)
        if not samples:
            raise Error("Compose: a batch needs at least one sample")
        steps, listed = self._whole(), self._row_keys()
        return _core.batch_chain(steps, samples, _monai.tracking(), listed, mixes=steps.mixes())

    def _seeded_batch(
        self,
        samples: list[Any],
        seeds: Sequence[int],
        listed: list[str] | None,
        seats: Sequence[tuple[int, int]] = (),
    ) -> Any:
        """A batch in which each sample gets what `set_random_state(seed)(sample)` would give it.

        Args:
            listed: the keys that get lists. With None, the results are not collated.
            seats: for each sample, its place in a batch and the size of that, or zeros.
        """
        # Nested chains stay closed, since each seeds its own steps.
        steps = self._cached(
            "seeded", lambda: self._steps_of(self.transforms, self._lazy, opens=False)
        )
        tracking = _monai.tracking()
        return _core.batch_chain(
            steps, samples, tracking, listed, seeds, seats, mixes=steps.mixes()
        )

    def _prepare(self, case: Any, *, slices_maps: bool) -> Any:
        """A thread-safe call for the Loader's cache.

        Volumes that are read by region stay unread.
        """
        copies = tuple(map(_own_copy, self.transforms))
        is_shared = all(map(operator.is_, copies, self.transforms))
        steps = self._whole() if is_shared else self._steps_of(copies, self._lazy)
        return _core.prepare_with_chain(steps, case, _monai.tracking(), slices_maps)

    def explain(self, sample: Any) -> str:
        """Describe how each step runs on `sample`, and which kernels are launched.

        A step fuses with its neighbours, flushes (the work before it is computed first), or is
        foreign (it runs in Python). A copy of the chain runs, so the random state does not change.
        """
        steps = copy.deepcopy(self)._whole()
        return "\n".join(_core.call_chain(steps, sample, _monai.tracking(), True))

    def inverse(self, data: Any) -> Any:
        """Undo the steps that have an inverse, the last first. Native ones fuse."""
        if self.map_items and isinstance(data, list | tuple):
            return [self.inverse(item) for item in data]
        if _monai.INSTALLED:
            self._raise_if_not_invertible(data)  # type: ignore[attr-defined]
        steps = self.flatten().transforms
        if not any(isinstance(step, _monai.InvertibleTransform) for step in steps):
            warnings.warn("Compose: no step has an inverse", stacklevel=2)
        return Undoable.inverse(self, data)

    def _for_inverse(self, inversion: Inversion) -> _core.Transform:
        return inversion.chain(self)

    def to_config(self, references: Mapping[str, Any] | None = None) -> dict[str, Any]:
        """The chain as plain data, for `json.dump` and `voxaug.from_config`. It holds no seed.

        Args:
            references: names for the chains that its `Invertd` steps undo.
        """
        from voxaug.transforms._config import to_config

        return to_config(self, references or {})

    def set_random_state(
        self, seed: int | None = None, state: np.random.RandomState | None = None
    ) -> "Compose":
        """Seed the chain, which draws a seed for each of its random steps in turn."""
        super().set_random_state(seed, state)
        for step in filter(takes_seed, self.transforms):
            step.set_random_state(seed=self._generators.draws.word())
        return self

    def get_index_of_first(self, predicate: Callable[[Any], bool]) -> int | None:
        return next((index for index, step in enumerate(self.transforms) if predicate(step)), None)

    def flatten(self) -> "Compose":
        """The same chain without nesting. The steps keep their random generators."""
        flat = copy.copy(self)
        flat.__dict__["transforms"] = tuple(
            self._leaves(self.transforms, lambda step: type(step) in (Compose, _monai.Compose))
        )
        return flat

    def __len__(self) -> int:
        return len(self.flatten().transforms)

    def __repr__(self) -> str:
        return _reprs.of_chain(self)

    @property
    def lazy(self) -> bool | None:
        return self._lazy

    @lazy.setter
    def lazy(self, lazy: bool | None) -> None:
        if not isinstance(lazy, bool | None):
            raise WrongTypeError(f"Compose: lazy must be True, False or None, got {lazy!r}")
        self._lazy = lazy

    def __setattr__(self, name: str, value: Any) -> None:
        if name == "transforms":
            stays_a_list = isinstance(value, list) and name in self.__dict__ and is_installed()
            value = (
                () if value is None else tuple(value) if isinstance(value, Iterable) else (value,)
            )
            for step in value:
                if not callable(step):
                    raise WrongTypeError(f"Compose: a step must be callable, got {step!r}")
            value = StepList(value) if stays_a_list else value
        if name in _FROZEN:
            value = frozen(value)
        if name in self.__dict__ and (name == "_lazy" or not name.startswith("_")):
            Edits.count += 1
        super().__setattr__(name, value)

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if name != "_tracing"} | {
            "_cache": {}
        }

    def __setstate__(self, state: dict[str, Any]) -> None:
        self.__dict__.update(
            state | {name: frozen(state[name]) for name in _FROZEN if name in state}
        )

    def _slice(self, start: int, end: int | None) -> tuple[Any, ...]:
        count = len(self.transforms)
        if start is None or not 0 <= start <= (count if end is None else end) <= count:
            raise Error(f"Compose: expected 0 <= start <= end <= {count}, got {start} and {end}")
        return self.transforms[start:end]

    def _leaves(self, steps: Iterable[Any], opens: Callable[[Any], bool]) -> Iterator[Any]:
        for step in steps:
            if opens(step) and all(
                getattr(step, name) == getattr(self, name) for name in _SETTINGS
            ):
                yield from self._leaves(step.transforms, opens)
            else:
                yield step

    def _opened(self, steps: Iterable[Any], lazy: bool | None, *kinds: type) -> Iterator[Any]:
        """Flattens the nested chains, ours or of `kinds`, for which that changes nothing."""

        def opens(step: Any) -> bool:
            return (
                type(step) in (Compose, *kinds)
                and not step.overrides
                and (lazy is not None or step.lazy is None)
            )

        return self._leaves(steps, opens)

    def _cached(self, key: Hashable, make: Callable[[], _Made]) -> _Made:
        """Caches the result of `make()` until any transform is edited."""
        entry = self._cache.get(key)
        if entry is None or entry[0] != Edits.count:
            entry = self._cache[key] = Edits.count, make()
        made: _Made = entry[1]
        return made

    def _steps(self, start: int, end: int | None, lazy: bool | None) -> Steps:
        return self._cached(
            (start, end, lazy), lambda: self._steps_of(self._slice(start, end), lazy)
        )

    def _whole(self) -> Steps:
        return self._steps(0, None, self._lazy)

    def _steps_of(self, steps: Iterable[Any], lazy: bool | None, *, opens: bool = True) -> Steps:
        def chain_of(run: list[Any]) -> Callable[[Any], Any]:
            apart = Steps(self, run, lazy)
            return lambda data: _core.call_chain(apart, data, _monai.tracking(), False)

        steps = self._opened(steps, lazy) if opens else steps
        fuses = self.map_items and not self._needs_monai()
        return Steps(self, with_decisions(steps, chain_of) if fuses else steps, lazy)

    def _row_keys(self) -> list[str]:
        """The keys that have a row for each box or point, by their names in C++."""

        def find() -> list[str]:
            natives = (
                step for step in steps_within(self) if "_native" in getattr(step, "__dict__", ())
            )
            return [key for step in natives for key in step._native.row_keys]

        return self._cached("row_keys", find)

    def _overrides_by_key(self) -> Mapping[Any, Mapping[str, Any]]:
        given = self.overrides or {}
        is_by_key = all(isinstance(entries, Mapping) for entries in given.values())
        return given if is_by_key else {ARRAY_KEY: given}

    def _needs_monai(self) -> bool:
        """Whether its settings are such that MONAI has to call each step."""
        entries = self._overrides_by_key().values()
        has_others = any(one.get(name) is not None for one in entries for name in _MONAIS_OVERRIDES)
        return bool(self.log_stats) or (has_others and _monai.INSTALLED)

    def _options(self, lazy: bool | None) -> dict[str, Any]:
        # A dtype is the precision of MONAI's own lazy steps. Ours is always at least as fine.
        skipped = {"dtype", *(_MONAIS_OVERRIDES if _monai.INSTALLED else ())}
        overrides = {
            str(key): {
                name: to_plain(value)
                for name, value in entries.items()
                if name not in skipped and value is not None
            }
            for key, entries in self._overrides_by_key().items()
        }
        return {"lazy": lazy, "overrides": overrides}

    def _as_part(self) -> Part | None:
        """The whole chain as a step of another, if C++ can run all of it."""
        parts = [part for part in map(as_part, self.transforms) if part and not part.multiplies]
        is_plain = self.map_items and not self.unpack_items and not self._needs_monai()
        if (
            not is_plain
            or len(parts) < len(self.transforms)
            or any(leaf._drops_keys for part in parts for leaf in part.leaves)
            or len({part.has_keys for part in parts}) != 1
            or not share_names(parts)
        ):
            return None
        native = self._native_of([part.native for part in parts], self._lazy)
        return Part(native, [leaf for part in parts for leaf in part.leaves])

    def _native_of(self, steps: Sequence[_core.Transform], lazy: bool | None) -> _core.Compose:
        """A C++ chain of `steps` that draws from this one's generator, and records as this one."""
        native = self._make_native(steps, self._options(lazy))
        native.adopt(marker(self), self._generators.draws)
        return native

    def _make_native(self, steps: Sequence[Any], options: dict[str, Any]) -> _core.Compose:
        return _core.Compose("Compose", steps, options)


def _warn_of_monais(steps: Iterable[Any]) -> None:
    for name in {name_of(step) for step in steps if has_native_namesake(step)}:
        warnings.warn(
            f"Compose: {name} is MONAI's own, and runs at its speed; voxaug.transforms has one too",
            stacklevel=3,
        )


def _own_copy(step: Any) -> Any:
    """A copy of the step for one thread, unless it is thread-safe or runs entirely in C++."""
    has_state = isinstance(step, _monai.ThreadUnsafe) and as_part(step) is None
    return copy_sharing_generators(step) if has_state else step
