"""The step that is put in front of the steps after a cache."""

from collections.abc import Hashable, Iterable
from typing import Any

import voxaug.transforms as T
from voxaug import _core
from voxaug.transforms import _monai
from voxaug.transforms._stages import Part, Stage


class Arrival:
    """Names the cached arrays, so that the first stage reads only the regions that it needs.

    If `device` is a GPU, only those regions are uploaded.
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
