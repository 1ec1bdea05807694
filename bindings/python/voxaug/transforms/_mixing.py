"""What Python adds to the transforms that mix the samples of a batch."""

from typing import Any

from voxaug.transforms._classes import behaviour_of
from voxaug.transforms._native import ARRAY_KEY
from voxaug.transforms._random import Gated


@behaviour_of("CutOut")
class Mixer(Gated):
    batch_size: int

    def apply(self, data: Any) -> Any:
        """Mix `data` by the last draws."""
        return self._call(data, randomize=False)

    def _shape_to_draw_for(self, data: Any) -> tuple[int, ...]:
        return tuple(getattr(data, "shape", (self.batch_size, 1, 1)))


@behaviour_of("MixUp")
class _MixUp(Mixer):
    def __call__(self, data: Any, labels: Any = None, randomize: bool = True) -> Any:
        """Mix a batch along its first axis, and its `labels` alike if they are given."""
        mixed = self._call(data, randomize)
        return mixed if labels is None else (mixed, self._call(labels, randomize=False))


@behaviour_of("CutMix")
class _CutMix(Mixer):
    def __call__(self, data: Any, labels: Any = None, randomize: bool = True) -> Any:
        """Mix a batch along its first axis, and its `labels` alike if they are given."""
        if labels is None:
            return self._call(data, randomize)
        with self._taped(replay=not randomize):
            mixed = self._run({ARRAY_KEY: data, "labels": labels}, label_keys="labels")[0]
        return mixed[ARRAY_KEY], mixed["labels"]
