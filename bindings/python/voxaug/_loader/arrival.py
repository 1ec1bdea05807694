"""The step in front of those that follow a cache."""

from collections.abc import Hashable, Iterable
from typing import Any

import voxaug.transforms as T
from voxaug import _core
from voxaug.transforms import _monai
from voxaug.transforms._stages import Part, Stage


class Arrival:
    """Names the cached arrays. They then enter the first stage, which reads what it needs.

    With a GPU as its `device`, that is all that goes there.
    """

    def __init__(self, keys: Iterable[Hashable], device: str = "cpu") -> None:
        leaf = T.ToDeviced(list(keys), device, allow_missing_keys=True, on_demand=True)
        native = _core.Arrival(list(leaf._python_keys())) if device == "cpu" else leaf._native
        self._part = Part(native, [leaf])

    def _as_part(self) -> Part:
        return self._part

    def _calls_back(self) -> bool:
        return False

    def __call__(self, data: Any) -> Any:
        return Stage([self._part]).native.apply([data], _monai.tracking())[0]
