"""Splits a chain into stages: runs of native transforms that fuse, and steps called one by one."""

from collections.abc import Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

from voxaug import _core
from voxaug.transforms import _monai
from voxaug.transforms._arguments import keys_clash
from voxaug.transforms._native import Dictionary, Native, is_ours


@dataclass
class Explanation:
    """What `Compose.explain` gathers."""

    lines: list[str] = field(default_factory=list)

    def add(self, steps: list[str], launches: int, waits: int) -> None:
        self.lines += [
            *steps,
            f"  -> written out; launches: {launches}, waits for the GPU: {waits}",
        ]


class Part(NamedTuple):
    """A step that C++ can run whole: a native transform, or a chain of nothing else."""

    step: Any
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
    """A subclass that changes how it is called or draws is as foreign as any other callable."""
    kind = type(step)
    if isinstance(step, Native):
        unchanged = is_ours(kind.__call__) and is_ours(getattr(kind, "randomize", Native))
        return Part(step, step._native, [step]) if unchanged and step._fuses() else None
    return step._as_part() if hasattr(kind, "_as_part") and is_ours(kind.__call__) else None


class Fused:
    """Native transforms that run in one call into C++."""

    def __init__(self, parts: list[Part], options: _core.ChainOptions) -> None:
        leaves = [leaf for part in parts for leaf in part.leaves]
        self.steps = [part.step for part in parts]
        self.multiplies = any(part.multiplies for part in parts)
        self._watchers = [
            (leaf, _keys_loaded_by(leaves[:position]))
            for position, leaf in enumerate(leaves)
            if leaf._watches_input
        ]
        self._droppers = [leaf for leaf in leaves if leaf._drops_keys]
        self._with_keys = parts[0].has_keys
        self.chain = _core.Chain([part.native for part in parts], keys_of(parts), options)
        self._seen = frozenset(self.chain.keys)

    def takes(self, data: Any) -> bool:
        """Whether `data`, a sample or a flat list of them, can go through in one call."""
        if type(data) is list:
            return not self.multiplies and all(self._takes_sample(sample) for sample in data)
        return self._takes_sample(data)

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

    def __call__(self, data: Any, explanation: Explanation | None) -> Any:
        many = type(data) is list
        samples = self._thinned(data if many else [data])
        results = self.chain.apply(samples, _monai.tracking(), explanation)
        return results if many or self.multiplies else results[0]

    def batch(self, groups: list[Any], listed: list[str], seeds: Sequence[int] = ()) -> Any:
        return self.chain.batch(self._thinned(groups), _monai.tracking(), None, listed, seeds)

    def _thinned(self, samples: list[Any]) -> list[Any]:
        """Without the items that steps drop and that C++ does not see."""
        if not self._droppers:
            return samples
        return [
            self._thinned(sample)
            if isinstance(sample, list)
            else _without(sample, set(filter(self._is_dropped, sample.keys() - self._seen)))
            for sample in samples
        ]

    def _is_dropped(self, key: Any) -> bool:
        return any(leaf._drops(key) for leaf in self._droppers)


def _without(sample: dict[Any, Any], keys: set[Any]) -> dict[Any, Any]:
    return {key: value for key, value in sample.items() if key not in keys}


def _keys_loaded_by(leaves: list[Native]) -> set[Any]:
    """These hold file names in the input, but arrays by the time of a later step."""
    loaders = [
        leaf for leaf in leaves if isinstance(leaf, Dictionary) and leaf._kind == "LoadImage"
    ]
    return {key for loader in loaders for key in loader.keys}


def group(steps: Iterable[Any], options: _core.ChainOptions) -> list[Any]:
    """`steps`, with each run of transforms that can fuse replaced by one stage."""
    stages: list[Any] = []
    run: list[Part] = []
    for step in steps:
        part = as_part(step)
        if run and not (part and _continues(run, part)):
            stages.append(Fused(run, options))
            run = []
        if part:
            run.append(part)
        else:
            stages.append(step)
    return [*stages, Fused(run, options)] if run else stages


def _continues(run: list[Part], part: Part) -> bool:
    """Patches of patches are a nested list, which C++ does not make."""
    same_form = part.has_keys == run[0].has_keys and not keys_clash(keys_of(run), keys_of([part]))
    return same_form and not (part.multiplies and any(earlier.multiplies for earlier in run))
