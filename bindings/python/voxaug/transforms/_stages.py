"""Finds the steps of a chain that C++ can run, and the stages in which they fuse."""

import sys
from collections.abc import Hashable, Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from voxaug import _core
from voxaug._settings import is_installed
from voxaug.transforms import _monai
from voxaug.transforms._arguments import keys_clash
from voxaug.transforms._edits import Edits
from voxaug.transforms._namesakes import is_monais, is_ours
from voxaug.transforms._native import Dictionary, Native


class Part(NamedTuple):
    """A step that C++ can run whole: a native transform, or a chain of nothing else."""

    native: _core.Transform
    leaves: list[Native]

    @property
    def has_keys(self) -> bool:
        return isinstance(self.leaves[0], Dictionary)

    @property
    def multiplies(self) -> bool:
        return any(leaf._multiplies for leaf in self.leaves)


def keys_of(parts: Iterable[Part]) -> dict[str, Hashable]:
    leaves = (leaf for part in parts for leaf in part.leaves)
    return {name: key for leaf in leaves for name, key in leaf._python_keys().items()}


def share_names(parts: Sequence[Part]) -> bool:
    """Whether each key has one name in all of them, which no other key has."""
    keys = keys_of(parts)
    return not any(keys_clash(keys, keys_of([part])) for part in parts)


def as_part(step: Any) -> Part | None:
    """The step as a `Part`, or None if C++ cannot run all of it.

    A subclass that overrides `__call__` or `randomize` is foreign, as any other callable is.
    """
    kind = type(step)
    if isinstance(step, Native):
        unchanged = is_ours(kind.__call__) and is_ours(getattr(kind, "randomize", Native))
        return Part(step._native, [step]) if unchanged and _is_whole(step) else None
    is_choice = isinstance(step, _monai.OneOf | _monai.SomeOf | _monai.RandomOrder)
    if is_choice and is_installed() and _monai.is_older_than("1.6"):
        return None  # That MONAI calls it for each patch, and so draws for each.
    return step._as_part() if hasattr(kind, "_as_part") and is_ours(kind.__call__) else None


def _is_whole(step: Native) -> bool:
    return not step._in_monai and step._fuses()


def name_of(step: Any) -> str:
    return str(getattr(step, "__name__", type(step).__name__))


def has_native_namesake(step: Any) -> bool:
    kind = type(step)
    return is_monais(kind) and kind.__name__ in sys.modules["voxaug.transforms"].NATIVE


def why_foreign(step: Any) -> str | None:
    """None for a step of ours that calls no code of the user's or of MONAI's."""
    kind = type(step)
    if reason := getattr(step, "_in_monai", None):
        return f"MONAI's own, since {reason}"
    if is_monais(kind):
        return (
            "voxaug.transforms has a native one"
            if has_native_namesake(step)
            else "only MONAI has it"
        )
    if not is_ours(kind.__call__):
        return "it is the program's own code"
    return "it calls a function of the program's" if step._calls_back() else None


class Stage:
    """Neighbouring native steps, which run in one call into C++."""

    def __init__(self, parts: list[Part]) -> None:
        leaves = [leaf for part in parts for leaf in part.leaves]
        self.native = _core.Stage([part.native for part in parts], keys_of(parts))
        self._multiplies = any(part.multiplies for part in parts)
        self._watchers = [
            (leaf, _keys_loaded_by(leaves[:position]))
            for position, leaf in enumerate(leaves)
            if leaf._watches_input
        ]
        self._watched = [leaf for leaf in leaves if leaf._twin and leaf._twin.is_watched]
        self._droppers = [leaf for leaf in leaves if leaf._drops_keys]
        self._with_keys = parts[0].has_keys
        self._takes_any_dict = self._with_keys and not (
            self._watchers or self._watched or self._droppers
        )
        self._edits, self._natives = Edits.count, [(leaf, leaf._native) for leaf in leaves]
        self._seen = frozenset(self.native.keys)

    def take(self, data: Any) -> tuple[list[Any], bool] | None:
        """The samples in `data`, and whether the result is a list. None if it needs Python."""
        if Edits.count != self._edits and self._is_outdated():
            return None
        if self._takes_any_dict and type(data) is dict:
            return [data], self._multiplies
        if any(leaf._in_monai for leaf in self._watched):
            return None
        is_list = type(data) is list
        samples = data if is_list else [data]
        if (is_list and self._multiplies) or not all(map(self._takes_sample, samples)):
            return None
        return [*map(self._thinned, samples)], is_list or self._multiplies

    def _is_outdated(self) -> bool:
        """An earlier step of the same call may have set an argument of one of these."""
        return any(leaf._native is not native or leaf._in_monai for leaf, native in self._natives)

    def _takes_sample(self, sample: Any) -> bool:
        fits = (
            isinstance(sample, dict)
            if self._with_keys
            else not isinstance(sample, list | tuple | Mapping)
        )
        return fits and not (
            self._watchers
            and any(
                step._needs_python(_without(sample, loaded) if loaded else sample)
                for step, loaded in self._watchers
            )
        )

    def _thinned(self, sample: Any) -> Any:
        """Without the items that steps drop and that C++ does not see."""
        if not self._droppers:
            return sample
        return _without(sample, set(filter(self._is_dropped, sample.keys() - self._seen)))

    def _is_dropped(self, key: Any) -> bool:
        return any(leaf._drops(key) for leaf in self._droppers)


def _without(sample: dict[Any, Any], keys: set[Any]) -> dict[Any, Any]:
    return {key: value for key, value in sample.items() if key not in keys}


def _keys_loaded_by(leaves: list[Native]) -> set[Any]:
    """The keys that hold file names in the stage's input, but arrays after these steps."""
    kinds = ("LoadImage", "LoadSegments")
    loaders = [leaf for leaf in leaves if isinstance(leaf, Dictionary) and leaf._kind in kinds]
    return {key for loader in loaders for key in loader.keys}


def stages_of(parts: Iterable[Part | None]) -> list[Stage | None]:
    """The stage of each step. A foreign one has none."""
    runs: list[list[Part]] = []
    for part in parts:
        if part and runs and runs[-1] and _continues(runs[-1], part):
            runs[-1].append(part)
        else:
            runs.append([part] if part else [])
    return [stage for run in runs for stage in ([Stage(run)] * len(run) if run else [None])]


def _continues(run: list[Part], part: Part) -> bool:
    """Whether `part` can join the stage.

    C++ does not make nested lists, as for patches of patches.
    """
    same_form = part.has_keys == run[0].has_keys and not keys_clash(keys_of(run), keys_of([part]))
    return same_form and not (part.multiplies and any(earlier.multiplies for earlier in run))
