"""The steps of a chain as C++ runs them, and all that it asks of Python on the way."""

from collections.abc import Iterable, Iterator, Mapping
from typing import Any

from voxaug import _core
from voxaug._attached import require_images_unmoved
from voxaug._collate import collate_samples
from voxaug.transforms import _monai
from voxaug.transforms._history import Record, keeps_history, with_record
from voxaug.transforms._native import ARRAY_KEY, Native
from voxaug.transforms._random import Seeded, takes_seed
from voxaug.transforms._stages import as_part, stages_of


class Steps:
    """Steps with the settings of `chain`. C++ knows each by its number."""

    def __init__(self, chain: Any, steps: Iterable[Any], lazy: bool | None) -> None:
        self._steps = list(steps)
        self._name = type(chain).__name__
        self._levels, self._unpacks = int(chain.map_items), chain.unpack_items
        self._log_stats, self._lazy, self._overrides = chain.log_stats, lazy, chain.overrides

        fuses = chain.map_items and not chain.log_stats
        parts = [as_part(step) if fuses else None for step in self._steps]
        if not chain._is_sequence:
            parts = [part if part and part.may_be_skipped else None for part in parts]
        self._stages = stages_of(parts, in_order=chain._is_sequence)
        stages = [stage.native if stage else None for stage in self._stages]
        natives = [
            _core.PythonStep(
                self,
                number,
                part.native if part else None,
                stages[number],
                takes_seed(step),
                _draws(step),
            )
            for number, (step, part) in enumerate(zip(self._steps, parts, strict=True))
        ]
        self.native = chain._native_of(natives, lazy)
        # A choice may start and end with any of its steps.
        ends = stages if stages and (chain._is_sequence or len(set(stages)) == 1) else [None]
        self.starts_natively, self.last_stage = ends[0] is not None, ends[-1]

    def take(self, number: int, data: Any) -> tuple[list[Any], bool] | None:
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

    def record(self, data: Any, record: Record, names: list[str] | None) -> Any:
        """Adds the record of a choice to the arrays under `names`. None means all."""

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


def _draws(step: Any) -> list[_core.Draws]:
    return [inner._generators.draws for inner in steps_within(step) if isinstance(inner, Seeded)]
