"""The steps of a chain as C++ runs them, and all that it asks of Python on the way."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from typing import Any

from voxaug import _core
from voxaug._attached import require_images_unmoved
from voxaug._collate import collate_samples
from voxaug.transforms import _monai
from voxaug.transforms._history import Record, keeps_history, with_record
from voxaug.transforms._invertible import in_order
from voxaug.transforms._native import ARRAY_KEY, Native
from voxaug.transforms._random import Seeded, takes_seed
from voxaug.transforms._stages import Part, as_part, stages_of


class Steps:
    """Steps with the settings of `chain`. C++ knows each by its number."""

    def __init__(
        self, chain: Any, steps: Iterable[Any], lazy: bool | None, *, opens: bool = True
    ) -> None:
        # Nested chains are opened, so that their steps fuse with those around them.
        branches = [[*chain._opened([step], lazy)] if opens else [step] for step in steps]
        self._steps = [step for branch in branches for step in branch]
        self._name = type(chain).__name__
        self._levels, self._unpacks = int(chain.map_items), chain.unpack_items
        self._log_stats, self._lazy, self._overrides = chain.log_stats, lazy, chain.overrides

        fuses = chain.map_items and not chain.log_stats
        parts = [as_part(step) if fuses else None for step in self._steps]
        if not chain._is_sequence:  # These act as a stage starts, even if they were not drawn.
            parts = [None if part and part.inspects_input else part for part in parts]
        self._stages = stages_of(parts, in_order=chain._is_sequence)
        natives = [*map(self._native_step, range(len(parts)), parts)]
        if chain._is_sequence:
            self.native = chain._native_of(natives, lazy)
        else:
            rest = iter(natives)
            wholes = [
                next(rest) if len(b) == 1 else in_order([*islice(rest, len(b))]) for b in branches
            ]
            self.native = chain._native_of(wholes, lazy)

        # A choice starts and ends with any of its steps, so it has ends only if it fuses whole.
        is_whole = not chain._is_sequence and chain._as_part() is not None
        has_ends = natives and (chain._is_sequence or (is_whole and all(parts)))
        first, last = (self._stages[0], self._stages[-1]) if has_ends else (None, None)
        self.first_step = natives[0] if first else None
        self.last_stage = last.native if last else None
        # Those that get the record of a choice. None means all.
        self.recorded_keys = self.native.names if is_whole else None

    def _native_step(self, number: int, part: Part | None) -> _core.Transform:
        step, stage = self._steps[number], self._stages[number]
        draws = [one._generators.draws for one in steps_within(step) if isinstance(one, Seeded)]
        native, multiplies = (part.native, part.multiplies) if part else (None, False)
        return _core.PythonStep(
            self,
            number,
            native,
            stage.native if stage else None,
            multiplies,
            takes_seed(step),
            draws,
        )

    def take(self, number: int, data: Any) -> list[Any] | None:
        stage = self._stages[number]
        return stage.take(data) if stage else None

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

    def record(self, data: Any, record: Record) -> Any:
        names = self.recorded_keys

        def recorded(key: Any, value: Any) -> Any:
            is_named = names is None or str(key) in names
            if not is_named or not keeps_history(value) or _monai.tracking() is False:
                return value
            own = record | {"class": self._name, "orig_size": tuple(value.shape[1:])}
            return with_record(value, own)

        if not isinstance(data, Mapping):
            return recorded(ARRAY_KEY, data)
        return {key: recorded(key, value) for key, value in data.items()}

    def collate(self, results: list[Any], listed: list[str]) -> Any:
        return collate_samples(results, listed, _monai.INSTALLED)

    def describe(self, number: int) -> str:
        step = self._steps[number]
        role = "native, run on its own" if isinstance(step, Native) else "foreign"
        return f"{getattr(step, '__name__', type(step).__name__)}: {role}"


def steps_within(step: Any) -> Iterator[Any]:
    """The step, and all that are nested in it."""
    yield step
    for inner in getattr(step, "transforms", ()) if isinstance(step, _monai.Compose) else ():
        yield from steps_within(inner)
