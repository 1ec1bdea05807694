"""What Python adds to the transforms that change intensities."""

from typing import Any

import numpy as np

from voxaug.transforms._arguments import converted
from voxaug.transforms._classes import behaviour_of
from voxaug.transforms._native import ARRAY_KEY, Dictionary, Native
from voxaug.transforms._random import Gated, Random


@behaviour_of("RandShiftIntensity")
class _RandShiftIntensity(Random):
    def __call__(self, img: Any, factor: float | None = None, randomize: bool = True) -> Any:
        """Shift `img`, by the drawn offset times `factor` if that is given."""
        if factor is None:
            return super().__call__(img, randomize)
        sample = {ARRAY_KEY: img, "_meta_dict": {"factor": factor}}
        with self._taped(replay=not randomize):
            return self._run(sample, factor_key="factor")[0][ARRAY_KEY]


@behaviour_of("GibbsNoise")
class _GibbsNoise(Native):
    _defaults = {"alpha": 0.1}


@behaviour_of("GibbsNoised")
class _GibbsNoised(Dictionary):
    _defaults = {"alpha": 0.5}


@behaviour_of("RandSmoothFieldAdjustContrast", "RandSmoothFieldAdjustIntensity")
class _SmoothField(Random):
    def set_mode(self, mode: str) -> None:
        self.mode = mode

    def _shape_to_draw_for(self, data: Any) -> tuple[int, ...]:
        padded = [size + 2 * self.__dict__["pad"] for size in self.__dict__["rand_size"]]
        return (1, *(self.__dict__["spatial_size"] or padded))


@behaviour_of("IntensityRemap")
class _IntensityRemap(Gated): ...


@behaviour_of("RandStainJitter")
class _RandStainJitter(Random):
    def _shape_to_draw_for(self, data: Any) -> tuple[int, ...]:
        return (3, 1, 1)


@behaviour_of("NormalizeIntensity")
class _NormalizeIntensity(Native):
    _types = dict.fromkeys(["subtrahend", "divisor"], "Each[Each[Each[Each[Float]]]] | None")

    def _to_native(self, arguments: dict[str, Any]) -> dict[str, Any]:
        return arguments | {
            name: converted(self, name, arguments[name], _as_floats, "an array of numbers")
            for name in ("subtrahend", "divisor")
        }


def _as_floats(numbers: Any) -> Any:
    if isinstance(numbers, list | tuple):
        return np.array([_as_floats(part) for part in numbers], np.float32)
    on_host = numbers.cpu() if hasattr(numbers, "cpu") else numbers
    return np.asarray(on_host, np.float32) if hasattr(numbers, "shape") else numbers
