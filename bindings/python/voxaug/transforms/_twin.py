"""A step's twin: an instance of MONAI's class that takes the calls that the native step cannot."""

import dis
import warnings
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import cache
from inspect import isfunction
from itertools import pairwise
from typing import Any

import numpy as np

from voxaug.transforms import _monai

_NEAREST = ("nearest", "nearest-exact", 0)


class Twin:
    """MONAI's step, and what we know of its use.

    Attributes:
        reason: why it takes all calls. None while they are native.
        last_reason: why it took the last call. None if that was native.
        doubt: our own error message about the arguments, if they may be a mistake.
    """

    def __init__(self, step: Any, reason: str | None = None) -> None:
        self.step = step
        self.reason = self.last_reason = reason
        self.doubt: str | None = None
        self._settings: Any = None

    @property
    def is_watched(self) -> bool:
        return self._settings is not None

    def watch(self) -> None:
        """Notes the step's state, to detect a change through a helper that the user holds."""
        self._settings = _settings_of(self.step)

    def has_taken_over(self) -> bool:
        if self.reason is None and self.is_watched and self._settings != _settings_of(self.step):
            self.reason = "the program has changed its inner state"
        return self.reason is not None

    def _random_parts(self) -> list[Any]:
        return [part for part in _parts_of(self.step) if isinstance(part, _monai.Randomizable)]

    @property
    def generator_count(self) -> int:
        return len(self._random_parts())

    def show(self, drawn: Mapping[str, Any]) -> None:
        """Copies our last random parameters to the first random part that has each attribute."""
        for name, value in drawn.items():
            if owners := [
                part for part in self._random_parts() if name in attributes_of(part.__class__)
            ]:
                setattr(owners[0], name, value)

    def draw_from(self, generators: list[np.random.RandomState]) -> None:
        """Gives the random parts our generators.

        In a step without `prob`, they all share the first.
        """
        is_gated = isinstance(self.step, _monai.RandomizableTransform)
        for number, part in enumerate(self._random_parts()):
            part.R = generators[min(number, len(generators) - 1) if is_gated else 0]

    def disown_records(self, value: Any) -> None:
        """Clears the ids in the twin's records, since each process and thread has its own twin."""
        own = {id(part) for part in _parts_of(self.step)}
        for record in _records_in(value):
            if isinstance(record.get("id"), int) and record["id"] in own:
                record["id"] = "none"


def with_own_arrays(value: Any) -> Any:
    """Copies the arrays, since some of MONAI's steps change their input in place."""
    if isinstance(value, dict):
        return {key: with_own_arrays(one) for key, one in value.items()}
    if hasattr(value, "clone"):
        return value.clone()
    return value.copy() if type(value) is np.ndarray else value


def is_disowned(record: Mapping[str, Any]) -> bool:
    """Whether a twin left the record. A `PersistentDataset` filled without voxaug has such too."""
    return record.get("id") == "none" and "step" not in record


def keep_nearest(result: Any, step: Any) -> None:
    """Keeps nearest-neighbour interpolation in pending operations.

    MONAI's lazy steps forget their `mode`, and would blend the classes of a label.
    """
    for one in result if isinstance(result, list) else [result]:
        values = [*map(one.get, step.keys)] if isinstance(one, Mapping) else [one]
        modes = getattr(step, "mode", None)
        for number, value in enumerate(values):
            mode = modes[number] if isinstance(modes, list | tuple) else modes
            pending = getattr(value, "pending_operations", [])
            if pending and (
                mode in _NEAREST or any("lazy_interpolation_mode" in p for p in pending)
            ):
                pending[-1]["lazy_interpolation_mode"] = "nearest"


@cache
def attributes_of(kind: Any) -> frozenset[str]:
    """The names of the class's attributes, and of those that its methods set on `self`."""
    methods = [one for base in kind.__mro__ for one in vars(base).values() if isfunction(one)]
    inner = [getattr(method, "__wrapped__", method) for method in methods]
    pairs = (pair for method in inner for pair in pairwise(dis.get_instructions(method)))
    stored = (b.argval for a, b in pairs if b.opname == "STORE_ATTR" and "self" in a.argrepr)
    return frozenset([*dir(kind), *stored])


def works(step: Any, keys: list[Any]) -> bool:
    """Whether MONAI's step can take some small image. Its constructors accept nearly anything."""
    import torch
    from monai.data import MetaTensor

    for part in _parts_of(step):
        if isinstance(part, _monai.Randomizable):
            vars(part).update(R=np.random.RandomState(0), prob=1.0)
    spacing = torch.tensor([-0.7, 0.7, 0.7, 1])
    for shape in ((1, 8, 8, 8), (1, 8, 8)):
        image = MetaTensor(torch.arange(np.prod(shape)).reshape(shape) % 2.0, torch.diag(spacing))
        with suppress(Exception), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            step(dict.fromkeys(keys, image) if isinstance(step, _monai.MapTransform) else image)
            return True
    return False


def _parts_of(step: Any) -> Iterator[Any]:
    """The step and its helpers, in the order in which they were made."""
    yield step
    for value in vars(step).values():
        if isinstance(value, _monai.Transform | _monai.Randomizable):
            yield from _parts_of(value)


def _settings_of(value: Any) -> Any:
    """Compares equal until something in `value` changes, other than a generator."""
    if isinstance(value, dict):
        return [(k, _settings_of(one)) for k, one in value.items() if k not in ("R", "_tracing")]
    if isinstance(value, list | tuple):
        return [*map(_settings_of, value)]
    if hasattr(value, "tolist") and not isinstance(value, type):
        return np.asarray(value.cpu() if hasattr(value, "cpu") else value).tobytes()
    if type(value).__module__.startswith("monai.") and not isinstance(value, str):
        return _settings_of(vars(value))
    # A step of ours counts by its address, since two different ones may have the same repr.
    return object.__repr__(value) if isinstance(value, _monai.Transform) else repr(value)


def _records_in(value: Any) -> Iterator[dict[str, Any]]:
    if hasattr(value, "applied_operations"):
        yield from _records_in([value.applied_operations, value.pending_operations])
    elif isinstance(value, dict | list | tuple):
        if isinstance(value, dict) and "class" in value:
            yield value
        for inner in value.values() if isinstance(value, dict) else value:
            yield from _records_in(inner)
