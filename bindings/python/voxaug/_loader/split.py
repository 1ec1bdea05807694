"""Splits a chain into the steps whose results are cached, and those that run for each batch."""

import copy
import hashlib
import json
import warnings
from collections.abc import Sequence
from typing import Any

import voxaug.transforms as T
from voxaug._errors import Error, WrongTypeError
from voxaug._loader.fingerprint import describe
from voxaug._loader.indexing import take_indexing
from voxaug.transforms import _monai
from voxaug.transforms._native import Native
from voxaug.transforms._stages import as_part


class Split:
    """The deterministic prefix of a chain, and the rest, which has its own random generators."""

    def __init__(self, chain: Any) -> None:
        self._whole = _own_copy(chain)
        self.tracking = _monai.tracking()
        steps = list(self._whole.transforms)
        count = next((i for i, step in enumerate(steps) if not _is_cached(step)), len(steps))
        self._rest = steps[count:]
        if 0 < count < len(steps) and self._would_merge(steps[count - 1], self._rest):
            warnings.warn(
                f"Loader: {type(steps[count - 1]).__name__} is cached, so it does not merge with "
                "the lazy steps after it, and the patches differ from those of the whole chain",
                stacklevel=3,
            )
        self._prefix = self._chain_of(steps[:count] + take_indexing(self._rest))

    @property
    def row_keys(self) -> list[str]:
        """The keys that a batch gives as lists, even if only cached steps name them."""
        return self._whole._row_keys()

    def prepare(self, case: Any, *, slices_maps: bool) -> Any:
        """Runs the prefix. Many threads may call this at once."""
        return self._prefix._prepare(case, slices_maps=slices_maps)

    def can_prepare(self) -> bool:
        """False if `set_track_meta` has changed since, and a foreign cached step would notice."""
        return _monai.tracking() == self.tracking or self._prefix_is_native()

    def _prefix_is_native(self) -> bool:
        return all(
            isinstance(step, Native) and not step._in_monai for step in self._prefix.transforms
        )

    def rest(self, *first: Any) -> T.Compose:
        return self._chain_of([*first, *self._rest])

    def rest_begins_in_python(self) -> bool:
        return bool(self._rest) and not as_part(self._rest[0])

    def has_foreign_rest(self) -> bool:
        return not all(map(as_part, self._rest))

    def fingerprint(self, cache_key: str | None) -> str:
        """Changes with anything in the prefix that could change its results."""

        def facts_of(step: Any) -> Any:
            try:
                config = T.Compose([step]).to_config()
            except Error as error:
                if cache_key is None:
                    raise Error(
                        f"Loader: cache_dir cannot tell when {type(step).__name__} changes "
                        f"({error}); give a cache_key, and change it whenever that step does"
                    ) from None
                return describe(step)
            # One of MONAI's gives the entry that it was built from, whatever became of it since.
            return config if type(step).__name__ in T.NATIVE else describe(step)

        steps = list(map(facts_of, self._prefix.transforms))
        facts = [steps, self._chain_of([]).to_config(), self.tracking, cache_key]
        return hashlib.sha256(json.dumps(facts).encode()).hexdigest()

    def edition(self) -> list[Any]:
        """Compares equal until an argument of a cached native step is set."""
        steps = [step for step in self._prefix.transforms if isinstance(step, Native)]
        if any(map(is_random, steps)):
            raise Error("Loader: a cached formula has been made random; make a new Loader")
        return [step._in_monai or step._native for step in steps]

    def _would_merge(self, last_cached: Any, rest: list[Any]) -> bool:
        def is_lazy(step: Any) -> bool:
            return hasattr(step, "lazy") and bool(step.lazy if lazy is None else lazy)

        lazy = self._whole.lazy
        reads_around = getattr(rest[0], "surroundings", False) and hasattr(last_cached, "lazy")
        return bool(reads_around) or (is_lazy(last_cached) and is_lazy(rest[0]))

    def _chain_of(self, steps: Sequence[Any]) -> T.Compose:
        return _with_settings_of(self._whole, steps)


def _with_settings_of(chain: Any, steps: Sequence[Any]) -> T.Compose:
    return T.Compose(
        steps, chain.map_items, chain.unpack_items, chain.log_stats, chain.lazy, chain.overrides
    )


def _own_copy(chain: Any) -> T.Compose:
    """A flattened copy of the chain. Random steps are copied, so the caller's keep their state."""
    if type(chain) in (T.Compose, _monai.Compose):
        settings, given = _with_settings_of(chain, []), chain.transforms
    elif callable(chain):
        settings, given = T.Compose(), [chain]
    elif isinstance(chain, list | tuple | None):
        settings, given = T.Compose(), chain or []
    else:
        raise WrongTypeError(f"Loader: chain must be a transform or a list of them, got {chain!r}")
    steps = [
        copy.deepcopy(step) if is_random(step) else step
        for step in settings._opened(given, settings.lazy, _monai.Compose)
    ]
    return _with_settings_of(settings, steps)


def _is_fixed_formula(step: Any) -> bool:
    """Whether it is a Formula that draws nothing. A subclass may draw, and so does not count."""
    return type(step) in (T.Formula, T.Formulad) and bool(step._is_deterministic())


def is_random(step: Any) -> bool:
    return isinstance(step, _monai.Randomizable) and not _is_fixed_formula(step)


def _is_cached(step: Any) -> bool:
    """As in MONAI, a plain callable counts as random."""
    if _is_fixed_formula(step):
        return True
    return (
        isinstance(step, _monai.Transform)
        and not isinstance(step, _monai.RandomizableTrait)
        and not getattr(step, "list_output", getattr(step, "_multiplies", False))
    )
