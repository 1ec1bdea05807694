"""Translates a chain for the code in C++ that inverts it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from contextvars import ContextVar
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, cycle
from typing import Any

from voxaug import _core
from voxaug._errors import Error
from voxaug.transforms import _monai
from voxaug.transforms._arguments import keys_by_name
from voxaug.transforms._edits import Edits
from voxaug.transforms._history import Histories, history_of, with_history
from voxaug.transforms._marker import marker
from voxaug.transforms._namesakes import StandIn, is_ours
from voxaug.transforms._native import ARRAY_KEY, Native
from voxaug.transforms._twin import is_disowned

Inverse = Callable[[Any], Any] | None

ALONE = _core.Around("", None, None)
"""Means that no other step is fused with the inverse."""

_running: ContextVar["Inversion | None"] = ContextVar("inversion", default=None)
"""The inversion in progress. If a foreign inverse calls one of ours, that takes its options."""


class Undoable(StandIn, _monai.InvertibleTransform):
    """A step of ours that has an inverse."""

    def inverse(self, data: Any) -> Any:
        """Undo this transform on an array, or on those under `keys`, and drop its record."""
        outer, histories = _running.get(), Histories(data)
        inversion = replace(outer, histories=histories) if outer else Inversion(histories)
        return inversion.run(self._for_inverse)

    def _for_inverse(self, inversion: "Inversion") -> _core.Transform:
        raise NotImplementedError


class Invertible(Native, Undoable):
    def _for_inverse(self, inversion: "Inversion") -> _core.Transform:
        return inversion.native_or_twin(self)

    def _native_id(self) -> int | None:
        return marker(self) if self.__dict__.get("_traces", True) else None

    @property
    def tracing(self) -> bool:
        """Whether the transform leaves records."""
        return self._native_id() is not None

    @tracing.setter
    def tracing(self, tracing: bool) -> None:
        self._traces = tracing
        if self._twin:
            self._twin.step.tracing = tracing
        if not self._in_monai:
            self._build()
        Edits.count += 1


@dataclass
class Inversion:
    """Translates steps into C++ steps to invert. `pipeline/undo.h` describes the options."""

    histories: Histories
    by_key: bool = True
    nearest: bool = False
    restores_values: bool = True
    keeps_tensors: bool = False
    """Whether to pass over `ToTensord`, whose inverse gives a NumPy array without an affine."""

    def run(
        self, build: Callable[["Inversion"], _core.Transform], around: _core.Around = ALONE
    ) -> Any:
        if not self.by_key:  # Any step may have a record in a prediction.
            self.histories.add_keys(keys_by_name(self.histories.values))
        token = _running.set(self)
        try:
            options = self.by_key, self.nearest, self.restores_values
            _core.undo(build(self), self.histories, *options, around)
        finally:
            _running.reset(token)
        return self.histories.result()

    def step(self, step: Any) -> _core.Transform:
        inverse = getattr(type(step), "inverse", None)
        if (kind := self._passed_over(step)) is not None:
            return self.recorded(step, kind, dict.fromkeys(getattr(step, "keys", [ARRAY_KEY])))
        if not self.by_key and (sources := _sources_of(step)):
            return _core.ForeignStep(partial(self.histories.rename, sources))
        if isinstance(step, Undoable) and is_ours(inverse):
            return step._for_inverse(self)
        if _inherits_inverse(step, _monai.Compose):
            return self.chain(step)
        if _inherits_inverse(step, _monai.OneOf, _monai.RandomOrder, _monai.SomeOf):
            return self.choice(step, None)
        if isinstance(step, _monai.InvertibleTransform):
            return _core.ForeignStep(partial(self._call_inverse, step))
        moves = isinstance(step, Native) and not step._in_monai and step._native.lacks_inverse
        return self.native(step) if moves else in_order([])

    def native(self, step: Native) -> _core.Transform:
        self.histories.add_keys(step._python_keys())
        return step._native

    def native_or_twin(self, step: Native) -> _core.Transform:
        """Inverts with the native step or with its twin, whichever left the record."""
        has_disowned = any(map(is_disowned, chain.from_iterable(self.histories.all())))
        if not ((has_disowned or step._in_monai) and (twin := step._own_twin())):
            return self.native(step)

        def undo() -> None:
            is_twins = any(is_disowned(history[-1]) for history in self.histories.all(step))
            if is_twins or step._in_monai:
                self._call_inverse(twin.step)
            else:
                _core.undo(
                    self.native(step),
                    self.histories,
                    self.by_key,
                    self.nearest,
                    self.restores_values,
                )

        return _core.ForeignStep(undo)

    def chain(self, steps: Any) -> _core.Transform:
        return in_order([self.step(step) for step in steps.transforms])

    def choice(self, choice: Any, keys: list[str] | None) -> _core.Transform:
        """`keys` are those that get its record. None means all."""
        steps = [self.step(step) for step in choice.transforms]
        undoes = any(isinstance(step, _monai.InvertibleTransform) for step in choice.transforms)
        if not steps or not (undoes or self.histories.all()):
            return in_order([])
        return _core.RecordedChoice(type(choice).__name__, marker(choice), steps, keys)

    def recorded(self, step: Any, kind: str, inverses: Mapping[Any, Inverse]) -> _core.Transform:
        """For a step of Python's that leaves a record of `kind` on each key of `inverses`."""
        keys = keys_by_name(inverses)

        def call(names: list[str]) -> None:
            values = self.histories.values
            for key in (self.histories.keys[name] for name in names):
                # A prediction may have the record under a key of its own.
                if key not in inverses and len(inverses) > 1:
                    raise Error(
                        f"the inverse of {type(step).__name__}: {key!r} is none of its keys, so "
                        "its inv_func is not known; name the image in orig_keys"
                    )
                if inverse := inverses[key if key in inverses else next(iter(inverses))]:
                    values[key] = inverse(values[key])

        self.histories.add_keys(keys)
        may_lack = getattr(step, "allow_missing_keys", False)
        calls = call if any(inverses.values()) else None
        return (
            _core.RecordedStep(kind, marker(step), [*keys], may_lack, calls)
            if keys
            else in_order([])
        )

    def _passed_over(self, step: Any) -> str | None:
        """The kind of a step, ours or MONAI's, whose inverse a prediction must not go through."""
        for kind in type(step).__mro__:
            if kind.__name__ == "ToTensord" and self.keeps_tensors:
                return "ToTensor"
            if (
                kind.__module__.startswith("monai.transforms.intensity")
                and not self.restores_values
            ):
                is_invertible = issubclass(kind, _monai.InvertibleTransform)
                return kind.__name__.removesuffix("d") if is_invertible else None
        return None

    def _call_inverse(self, step: Any) -> None:
        values = self.histories.values
        for key, value in values.items():
            if getattr(value, "is_batch", False) or not (history := history_of(value)):
                continue
            if self.nearest and _monai.INSTALLED:
                from monai.transforms.utils import convert_applied_interp_mode

                history = convert_applied_interp_mode(history)
            values[key] = with_history(value, _core.copy_records(history))
        with nullcontext() if self.by_key else _missing_keys_allowed(step):
            self.histories.data = step.inverse(self.histories.data)


def _inherits_inverse(step: Any, *kinds: type) -> bool:
    return _monai.INSTALLED and any(
        getattr(type(step), "inverse", None) is vars(kind)["inverse"] for kind in kinds
    )


def _sources_of(step: Any) -> dict[Any, Any]:
    """The keys that a step, ours or MONAI's, makes, each with the key whose history it gets."""
    kinds = {kind.__name__ for kind in type(step).__mro__}
    if "ConcatItemsd" in kinds:
        return {step.name: step.keys[0]}
    if "CopyItemsd" in kinds:
        names = step._names() if hasattr(step, "_names") else step.names
        return dict(zip(names, cycle(step.keys)))
    return {}


def in_order(steps: Sequence[_core.Transform]) -> _core.Transform:
    return _core.Compose("Compose", steps, {"lazy": None})


@contextmanager
def _missing_keys_allowed(outer: Any) -> Iterator[None]:
    def strict_steps(step: Any) -> Iterator[Any]:
        if not getattr(step, "allow_missing_keys", True):
            yield step
        for inner in getattr(step, "transforms", ()):
            yield from strict_steps(inner)

    strict = list(strict_steps(outer))
    try:
        for step in strict:
            step.allow_missing_keys = True
        yield
    finally:
        for step in strict:
            step.allow_missing_keys = False
