"""Puts the windows of one of a network's outputs together."""

from collections.abc import Sequence
from typing import Any

import torch

from voxaug import _core
from voxaug._errors import UnsupportedError

SCORE_TYPES = (torch.float32, torch.float16, torch.bfloat16)


class Stitcher:
    """Takes the windows of a batch of images in order. The output may have another resolution.

    With an `axis`, the sums stay on the network's device, and finished slabs go to `device`.
    """

    def __init__(
        self, windows: _core.Windows, inputs: Any, first: Any, device: Any, axis: int | None
    ) -> None:
        self._windows, self._axis, self._counted = windows, axis, None
        self._pads = [max(-start, 0) for start in windows.start(0)]
        self._scales = [a / b for a, b in zip(first.shape[2:], windows.shape, strict=True)]
        self._origin = [round(pad * z) for pad, z in zip(self._pads, self._scales, strict=True)]
        shape = [
            round((pad + length) * z) - origin if length < window else int(length * z)
            for length, window, pad, z, origin in zip(
                inputs.shape[2:], windows.shape, self._pads, self._scales, self._origin, strict=True
            )
        ]
        if first.shape[2:] != windows.shape:
            self._require_whole_windows(first.shape[2:])
        self.result = inputs.new_empty((len(inputs), first.shape[1], *shape), device=device)
        self._sum_device = self.result.device if axis is None else first.device

    def add(self, number: int, scores: Any, weights: Any) -> None:
        """Adds window `number`, counted across all images.

        The first call's weights normalise the sums.
        """
        image, window = divmod(number, len(self._windows))
        scores, weights = scores.to(self._sum_device), weights.to(self._sum_device)
        if self._counted is None:
            self._counted = weights.clone()
        if window == 0:
            self._begin(self.result[image], scores)
        start = self._scaled(self._windows.start(window))
        self._sums.add(scores, start, weights, self._counted)
        if window + 1 == len(self._windows):
            self._finish(self.result[image], None)
        elif self._axis is not None:
            self._finish(self.result[image], self._windows.start(window + 1)[self._axis])

    def _begin(self, output: Any, scores: Any) -> None:
        self._finished = 0
        if self._axis is None:
            self._sums = _core.WindowSums(output)
        else:
            thickness = max(self._windows.shape[self._axis] // 4, 1)
            self._sums = _core.WindowSums(output, scores, self._axis, thickness)

    def _finish(self, output: Any, end: int | None) -> None:
        """Writes the mean up to `end`, or all that is left."""
        start = [0] * len(self._origin)
        if self._axis is None:
            self._sums.write_mean(start, output)
            return
        end = output.shape[self._axis + 1] if end is None else end
        if end > self._finished:
            start[self._axis] = self._finished
            part = output.narrow(self._axis + 1, self._finished, end - self._finished)
            mean = part.new_empty(part.shape, device=self._sum_device)
            self._sums.write_mean(start, mean)
            part.copy_(mean)
            self._sums.release(end)
            self._finished = end

    def _scaled(self, position: Sequence[int]) -> list[int]:
        axes = zip(position, self._pads, self._scales, self._origin, strict=True)
        return [int((voxel + pad) * z) - origin for voxel, pad, z, origin in axes]

    def _require_whole_windows(self, shape: Sequence[int]) -> None:
        for start in map(self._windows.start, range(len(self._windows))):
            end = self._scaled([a + b for a, b in zip(start, self._windows.shape, strict=True)])
            if self._axis is not None or [*shape] != [
                b - a for a, b in zip(self._scaled(start), end, strict=True)
            ]:
                raise UnsupportedError(f"outputs of the shape {tuple(shape)} do not tile")
