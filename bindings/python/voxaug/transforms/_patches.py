"""What Python adds to the transforms that stack patches."""

from typing import Any

from voxaug.transforms import _monai
from voxaug.transforms._classes import behaviour_of
from voxaug.transforms._native import ARRAY_KEY, Dictionary, Native
from voxaug.transforms._random import Gated


@behaviour_of("GridPatch")
class _GridPatch(Native, _monai.MultiSampleTrait):
    """As in MONAI, a stack is a MetaTensor that counts as a batch, and that has no history."""

    def _run(self, sample: Any, lazy: bool | None = None, **overrides: Any) -> list[Any]:
        token = _monai.own_tracking.set(True if _monai.INSTALLED else None)
        try:
            (result,) = super()._run(sample, lazy, **overrides)
        finally:
            _monai.own_tracking.reset(token)
        for key in self.keys if isinstance(self, Dictionary) else [ARRAY_KEY]:
            if hasattr(stack := result.get(key), "is_batch"):
                stack.is_batch, stack.applied_operations = True, []
        return [result]

    def _fuses(self) -> bool:
        return False


@behaviour_of("RandGridPatch")
class _RandGridPatch(_GridPatch, Gated): ...
