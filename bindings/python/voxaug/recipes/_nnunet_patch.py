"""What nnU-Net works out from the size of a patch."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from voxaug._errors import Error

_THICK_SLICES = 3
"""Slices count as thick if a patch's longest axis is over this many times another."""


class Patch:
    def __init__(
        self,
        size: Sequence[int],
        thick_axis: int | str | None,
        rotation: float | Sequence[float] | None,
    ) -> None:
        self.size = tuple(size)
        if len(self.size) not in (2, 3) or min(self.size) < 1:
            raise Error(f"nnunet: patch_size needs two or three positive sizes, got {size!r}")
        self.axes = range(len(self.size))
        self.thick_axis = self._thick_axis(thick_axis)
        self.moving_axes = [axis for axis in self.axes if axis != self.thick_axis]
        self.rotation = self._usual_rotation() if rotation is None else rotation

    def rotate_range(self) -> list[Any]:
        if len(self.size) == 2:
            return [self.rotation]
        return [self.rotation if self.thick_axis in (None, axis) else 0 for axis in self.axes]

    def scale_range(self, low: float, high: float) -> list[Any]:
        return [(low, high) if axis in self.moving_axes else 0 for axis in self.axes]

    def initial_size(self, smallest_scale: float) -> tuple[int, ...]:
        """Holds the far corner after the largest rotation in any one plane, with room to scale."""
        angle = min(np.abs(self.rotation).max(), math.pi / 2)
        cos, sin = math.cos(angle), math.sin(angle)
        reach = list(map(float, self.size))
        for a, b in [(0, 1)] if len(self.size) == 2 else [(1, 2), (2, 0), (0, 1)]:
            reach[a] = max(reach[a], abs(self.size[a] * cos + self.size[b] * sin))
            reach[b] = max(reach[b], abs(self.size[b] * cos - self.size[a] * sin))
        return tuple(
            int(reach[axis] / smallest_scale) if axis in self.moving_axes else self.size[axis]
            for axis in self.axes
        )

    def pyramid_scales(self, levels: int | Sequence[Any]) -> list[Any]:
        if not isinstance(levels, int | np.integer):
            return list(levels)
        # A thick axis is halved only once the others have come down to its size.
        head_start = [
            int(math.log2(max(self.size) / n)) if axis == self.thick_axis else 0
            for axis, n in enumerate(self.size)
        ]
        return [
            [0.5 ** max(level - skipped, 0) for skipped in head_start] for level in range(1, levels)
        ]

    def _thick_axis(self, given: int | str | None) -> int | None:
        size = self.size
        if given in ("auto", "nnunet"):
            axis = size.index(min(size)) if given == "auto" else 0
            return axis if len(size) == 3 and max(size) > _THICK_SLICES * size[axis] else None
        if given is not None and (len(size) != 3 or given not in range(-3, 3)):
            raise Error(
                f"nnunet: thick_axis must be an axis of a 3D patch, got {given!r} for {size}"
            )
        return None if given is None else int(given) % 3

    def _usual_rotation(self) -> float:
        if len(self.size) == 2:
            return math.radians(15 if max(self.size) > 1.5 * min(self.size) else 180)
        return math.radians(30 if self.thick_axis is None else 180)
