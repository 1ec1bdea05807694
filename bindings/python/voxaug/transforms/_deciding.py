"""Fuses `Activationsd`, `Invertd` and `AsDiscreted`, so that resampled scores are never stored."""

from collections.abc import Callable, Iterable, Mapping
from typing import Any

from voxaug import _core, _usage
from voxaug._errors import Error
from voxaug._image import Image
from voxaug.transforms import _monai
from voxaug.transforms._history import keeps_history
from voxaug.transforms._native import Dictionary
from voxaug.transforms._stages import as_part, name_of


class Deciding:
    """Stands in a chain for those steps, of which the first may be missing.

    `one_by_one` runs them apart, for a sample that does not fuse.
    """

    def __init__(self, steps: list[Any], one_by_one: Callable[[Any], Any]) -> None:
        self.steps, self._one_by_one = steps, one_by_one
        *self._activations, self._invert, self._discrete = steps
        self._natives = {
            step: step._make_native({"allow_missing_keys": True})
            for step in (*self._activations, self._discrete)
        }
        *before, after = self._natives.values()
        self._around = {
            key: _core.Around(key, next(iter(before), None), after) for key in self._invert.keys
        }

    def __call__(self, data: Any) -> Any:
        if self._fuses(data):
            try:
                return self._fused(data)
            except Error as error:
                # Run one by one, the failing step reports its own error, or falls back to MONAI.
                # But that takes far more memory.
                if isinstance(error, MemoryError):
                    raise
        return self._one_by_one(data)

    def _fuses(self, data: Any) -> bool:
        if type(data) is not dict or _monai.tracking() is False:
            return False
        invert = self._invert
        return (
            all(key in data for step in self.steps for key in step.keys)
            and all(_is_prediction(data[key]) for key in invert.keys)
            and all(keeps_history(data.get(key)) for key in invert.orig_keys)
            and all(invert.to_tensor)
            and not any(invert.post_func)
            and not any(step._in_monai or step._needs_python(data) for step in self._natives)
        )

    def _fused(self, data: dict[Any, Any]) -> Any:
        for step in self._activations:
            data = self._on_other_keys(step, data)
        data = self._on_other_keys(self._discrete, self._invert._call(data, self._around))
        for step in self.steps:
            _usage.note("native", name_of(step))
        return data

    def _on_other_keys(self, step: Any, data: Mapping[Any, Any]) -> dict[Any, Any]:
        others = {key: data[key] for key in step.keys if key not in self._around}
        if others:
            (others,) = _core.Stage([self._natives[step]], {}).apply([others], _monai.tracking())
        return {**data, **others}


def _is_prediction(array: Any) -> bool:
    return isinstance(array, Image) or getattr(array, "requires_grad", True) is False


def _is_native(step: Any, kind: str) -> bool:
    return isinstance(step, Dictionary) and step._kind == kind and as_part(step) is not None


def _is_invert(step: Any) -> bool:
    kind = type(step)
    return (kind.__module__, kind.__name__) == (
        "voxaug.transforms",
        "Invertd",
    ) and not step._patched


def with_decisions(
    steps: Iterable[Any], chain_of: Callable[[list[Any]], Callable[[Any], Any]]
) -> list[Any]:
    """The steps, with each run that can be fused in this way replaced by a `Deciding`."""
    result: list[Any] = []
    for step in steps:
        result.append(step)
        if len(result) < 2 or not (_is_invert(result[-2]) and _is_native(step, "AsDiscrete")):
            continue
        count = 3 if len(result) > 2 and _is_native(result[-3], "Activations") else 2
        run = result[-count:]
        if all(_has_plain_keys(one) for one in run):
            result[-count:] = [Deciding(run, chain_of(run))]
    return result


def _has_plain_keys(step: Any) -> bool:
    return len({key for key in step.keys if isinstance(key, str)}) == len(step.keys)
