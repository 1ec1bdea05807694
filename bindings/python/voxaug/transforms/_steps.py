"""The steps of a chain as C++ runs them, and the callbacks into Python that it needs for that."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import lru_cache
from typing import Any

from voxaug import _core, _usage
from voxaug._attached import require_images_unmoved
from voxaug._collate import collate_samples
from voxaug._errors import UnsupportedError
from voxaug._settings import is_installed
from voxaug.transforms import _monai
from voxaug.transforms._deciding import Deciding
from voxaug.transforms._fallback import may_fall_back
from voxaug.transforms._history import Record, keeps_history, with_record
from voxaug.transforms._mixing import Mixer
from voxaug.transforms._namesakes import is_ours
from voxaug.transforms._native import ARRAY_KEY, Native
from voxaug.transforms._random import Seeded, takes_seed
from voxaug.transforms._stages import (
    Part,
    as_part,
    has_native_namesake,
    name_of,
    stages_of,
    why_foreign,
)


class Steps:
    """Steps with the settings of `chain`, which C++ runs in order. It knows each by its number."""

    recorded_keys: list[str] | None = None
    """The keys that get the record of a choice. None means all."""

    def __init__(self, chain: Any, steps: Iterable[Any], lazy: bool | None) -> None:
        self._steps = list(steps)
        self._name = type(chain).__name__
        self._levels, self._unpacks = int(chain.map_items), chain.unpack_items
        self._log_stats, self._lazy, self._overrides = chain.log_stats, lazy, chain.overrides
        self._is_monais = chain._needs_monai()
        parts = [as_part(step) if self._fuses() else None for step in self._steps]
        self.stages = stages_of(parts)
        self._mixers = [
            (one, part is not None)
            for step, part in zip(self._steps, parts, strict=True)
            for one in steps_within(step)
            if isinstance(one, Mixer)
        ]
        self.native = self._join(chain, [*map(self._native_step, range(len(parts)), parts)])

    def mixes(self) -> bool:
        """Whether a step works across a batch. Only one that fuses gets to see all the samples."""
        for mixer, fuses in self._mixers:
            if not fuses:
                raise UnsupportedError(
                    f"{name_of(mixer)}: it can mix a batch only as a native step of the outermost "
                    "chain, or of a chain in that whose steps are all native, and with neither "
                    "log_stats nor map_items=False"
                )
        return bool(self._mixers)

    def _fuses(self) -> bool:
        return self._levels > 0 and not self._is_monais

    def _join(self, chain: Any, natives: list[_core.Transform]) -> _core.Compose:
        native = _core.Compose("Compose", natives, chain._options(self._lazy))
        native.adopt(None, chain._generators.draws)
        return native

    def _native_step(self, number: int, part: Part | None) -> _core.Transform:
        step, stage = self._steps[number], self.stages[number]
        draws = [one._generators.draws for one in steps_within(step) if isinstance(one, Seeded)]
        for one in steps_within(step) if part and is_installed() else ():
            if isinstance(one, Native):
                _usage.note("native", name_of(one))
        native, its_stage = (part.native, stage.native) if part and stage else (None, None)
        seeds_in_python = takes_seed(step) and not (part and is_ours(step.set_random_state))
        return _core.PythonStep(self, number, native, its_stage, seeds_in_python, draws)

    def call(self, number: int, data: Any) -> Any:
        step = self._steps[number]
        if isinstance(step, Deciding):
            return self._mapped(step, self.settle(data, is_last=False), self._levels)
        if isinstance(step, Native) and not (self._is_monais or step._in_monai):
            data = self.settle(data, is_last=False)
            with _timed(step):
                return self._mapped(step, data, self._levels)
        if not _monai.INSTALLED:
            return self._mapped(step, data, self._levels)
        with _timed(step):
            if self._is_direct(number, data):
                return _applied_to_each(step, data)
            from monai.transforms import apply_transform

            return apply_transform(
                step,
                data,
                self._levels,
                self._unpacks,
                self._log_stats,
                self._lazy,
                self._overrides,
            )

    def _is_direct(self, number: int, data: Any) -> bool:
        """Whether `apply_transform` would do no more than call it for each patch."""
        is_after_native = number > 0 and self.stages[number - 1] is not None
        is_plain = self._levels == 1 and self._lazy is False and not self._is_monais
        has_traits = isinstance(self._steps[number], _monai.CALLED_OTHERWISE)
        return is_after_native and is_plain and not has_traits and _are_patches(data)

    def may_fall_back(self, error: type[Exception]) -> bool:
        return may_fall_back(error)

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
        if isinstance(step, Deciding):
            return f"{', '.join(map(name_of, step.steps))}: native, planned as one"
        if not isinstance(step, Native):
            has_reason = hasattr(step, "_in_monai") or has_native_namesake(step)
            return f"{name_of(step)}: foreign" + (f" ({why_foreign(step)})" if has_reason else "")
        if step._twin and step._twin.last_reason:
            return f"{name_of(step)}: foreign (MONAI's own, since {step._twin.last_reason})"
        return f"{name_of(step)}: native, run on its own"


class Branches(Steps):
    """The steps of a choice. Unless it fuses whole, those that C++ draws run as a chain."""

    def __init__(
        self, chain: Any, steps: Iterable[Any], lazy: bool | None, *, fuses: bool = True
    ) -> None:
        self._is_whole = fuses and chain._as_part() is not None
        super().__init__(chain, steps, lazy)
        self.recorded_keys = self.native.names if self._is_whole else None

        @lru_cache(maxsize=32)
        def chain_of(*drawn: int) -> Steps:
            return Steps(chain, chain._opened([self._steps[k] for k in drawn], lazy), lazy)

        self._chain_of = chain_of

    def _fuses(self) -> bool:
        return self._is_whole

    def may_fall_back(self, error: type[Exception]) -> bool:
        """C++ can start only a sequence over. `Choice.__call__` does so for the whole choice."""
        return False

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


def _are_patches(data: Any) -> bool:
    return type(data) is list and set(map(type, data)) == {dict}


def _applied_to_each(step: Any, patches: list[Any]) -> list[Any]:
    try:
        return [step(patch) for patch in patches]
    except Exception as error:
        # MONAI wraps an error once for the patch, and once for the list.
        (for_patch := RuntimeError(f"applying transform {step}")).__cause__ = error
        raise RuntimeError(*for_patch.args) from for_patch


def _timed(step: Any) -> AbstractContextManager[None]:
    """Times a step for the report of `voxaug run`. Chains and twins are timed elsewhere."""
    if not is_installed() or isinstance(step, _monai.Compose) or getattr(step, "_twin", None):
        return nullcontext()
    if reason := why_foreign(step):
        return _usage.timing("foreign", name_of(step), reason)
    is_in_python = isinstance(step, _monai.Transform) and not isinstance(step, Native)
    return _usage.timing("native", name_of(step)) if is_in_python else nullcontext()


def steps_within(step: Any) -> Iterator[Any]:
    """The step, and all that are nested in it."""
    yield step
    for inner in getattr(step, "transforms", ()) if isinstance(step, _monai.Compose) else ():
        yield from steps_within(inner)
