"""The steps of a chain as C++ runs them, and all that it asks of Python on the way."""

from collections.abc import Iterable, Iterator, Mapping
from functools import lru_cache
from typing import Any

from voxaug import _core
from voxaug._attached import require_images_unmoved
from voxaug._collate import collate_samples
from voxaug.transforms import _monai
from voxaug.transforms._history import Record, keeps_history, with_record
from voxaug.transforms._native import ARRAY_KEY, Native, is_ours
from voxaug.transforms._random import Seeded, takes_seed
from voxaug.transforms._stages import Part, as_part, stages_of


class Steps:
    """Steps with the settings of `chain`, which C++ runs in order. It knows each by its number."""

    recorded_keys: list[str] | None = None
    """Those that get the record of a choice. None means all."""

    def __init__(self, chain: Any, steps: Iterable[Any], lazy: bool | None) -> None:
        self._steps = list(steps)
        self._name = type(chain).__name__
        self._levels, self._unpacks = int(chain.map_items), chain.unpack_items
        self._log_stats, self._lazy, self._overrides = chain.log_stats, lazy, chain.overrides
        parts = [as_part(step) if self._fuses() else None for step in self._steps]
        self.stages = stages_of(parts)
        self.native = self._join(chain, [*map(self._native_step, range(len(parts)), parts)])

    def _fuses(self) -> bool:
        return self._levels > 0 and not self._log_stats

    def _join(self, chain: Any, natives: list[_core.Transform]) -> _core.Compose:
        native = _core.Compose("Compose", natives, chain._options(self._lazy))
        native.adopt(None, chain._generators.draws)
        return native

    def _native_step(self, number: int, part: Part | None) -> _core.Transform:
        step, stage = self._steps[number], self.stages[number]
        draws = [one._generators.draws for one in steps_within(step) if isinstance(one, Seeded)]
        native, its_stage = (part.native, stage.native) if part and stage else (None, None)
        seeds_in_python = takes_seed(step) and not (part and is_ours(step.set_random_state))
        return _core.PythonStep(self, number, native, its_stage, seeds_in_python, draws)

    def call(self, number: int, data: Any) -> Any:
        step = self._steps[number]
        is_plain = isinstance(step, Native) and self._lazy is False and not self._log_stats
        if is_plain or not _monai.INSTALLED:
            return self._mapped(step, data, self._levels)
        from monai.transforms import apply_transform

        return apply_transform(
            step, data, self._levels, self._unpacks, self._log_stats, self._lazy, self._overrides
        )

    def _mapped(self, step: Any, data: Any, levels: int) -> Any:
        if isinstance(step, _monai.Compose):
            return step(data, lazy=self._lazy)
        if levels > 0 and isinstance(data, list | tuple):
            return [self._mapped(step, item, levels - 1) for item in data]
        return step(*data) if self._unpacks and isinstance(data, tuple) else step(data)

    def settle(self, data: Any, is_last: bool) -> Any:
        """Applies what MONAI's lazy transforms have left pending."""
        if self._lazy is not False and _monai.INSTALLED:
            from monai.transforms.lazy.functional import apply_pending_transforms

            data = apply_pending_transforms(data, None, self._overrides)
        if is_last:
            require_images_unmoved(data, self._name)
        return data

    def seed(self, number: int, seed: int) -> None:
        self._steps[number].set_random_state(seed=seed)

    def collate(self, results: list[Any], listed: list[str]) -> Any:
        return collate_samples(results, listed, _monai.INSTALLED)

    def describe(self, number: int) -> str:
        step = self._steps[number]
        role = "native, run on its own" if isinstance(step, Native) else "foreign"
        return f"{getattr(step, '__name__', type(step).__name__)}: {role}"


class Branches(Steps):
    """The steps of a choice. Unless it fuses whole, those that C++ draws run as a chain."""

    def __init__(self, chain: Any, steps: Iterable[Any], lazy: bool | None) -> None:
        self._is_whole = chain._as_part() is not None
        super().__init__(chain, steps, lazy)
        self.recorded_keys = self.native.names if self._is_whole else None

        @lru_cache(maxsize=32)
        def chain_of(*drawn: int) -> Steps:
            return Steps(chain, chain._opened([self._steps[k] for k in drawn], lazy), lazy)

        self._chain_of = chain_of

    def _fuses(self) -> bool:
        return self._is_whole

    def _join(self, chain: Any, natives: list[_core.Transform]) -> _core.Compose:
        native: _core.Compose = chain._native_of(natives, self._lazy)
        return native

    def call_drawn(self, drawn: list[int], record: Record, data: Any) -> Any:
        def recorded(key: Any, value: Any) -> Any:
            is_named = self.recorded_keys is None or str(key) in self.recorded_keys
            if not is_named or not keeps_history(value) or _monai.tracking() is False:
                return value
            return with_record(
                value, record | {"class": self._name, "orig_size": tuple(value.shape[1:])}
            )

        result = _core.call_chain(self._chain_of(*drawn), data, _monai.tracking(), False)
        if not isinstance(result, Mapping):
            return recorded(ARRAY_KEY, result)
        return {key: recorded(key, value) for key, value in result.items()}


def steps_within(step: Any) -> Iterator[Any]:
    """The step, and all that are nested in it."""
    yield step
    for inner in getattr(step, "transforms", ()) if isinstance(step, _monai.Compose) else ():
        yield from steps_within(inner)
