"""Cuts a volume into the axial, coronal and sagittal planes that a radiologist would look at."""

import itertools
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

_Array = NDArray[Any]

_VIEWS = ((1, 0), (2, 0), (2, 1))
"""The world axes that run up and to the left: anterior and right; superior and right; superior
and anterior."""

_LETTERS = ("LR", "PA", "IS")
"""Where each world axis comes from and where it leads."""


class Plane(NamedTuple):
    """A slice, indexed by row and column from the top left."""

    image: _Array
    """With a last axis of one grey or three colours."""
    classes: _Array
    boxes: _Array
    """Top, left, bottom and right, of those that the slice cuts."""
    size: _Array
    """The height and width in millimetres."""
    letters: str
    """The sides of the patient that are at the top and on the left, or nothing if unknown."""


class Volume(NamedTuple):
    """Three spatial axes, of which a 2D image's last has one voxel."""

    image: _Array
    """(X, Y, Z, 1 or 3)."""
    classes: _Array
    boxes: _Array
    """(N, 2, 3): the low and the high corners."""
    steps: _Array
    """A column for each axis: the move in RAS millimetres from one voxel to the next."""


def steps_of(affine: _Array, rank: int) -> _Array:
    steps = affine[:3, :3].copy()
    if rank == 2:
        steps[:, 2] = np.cross(steps[:, 0], steps[:, 1])
    return steps if np.linalg.det(steps) != 0 else np.eye(3)


def cut(volume: Volume, upright: _Array, *, lettered: bool) -> list[Plane]:
    """Cuts `volume` into planes, oriented as a volume with the axis directions `upright` would be.

    Orienting by the volume's own directions would undo a flip, and so hide it. Those give only the
    proportions and the letters.
    """
    axes, forwards = _nearest_axes(upright)
    own_axes, own_forwards = _nearest_axes(volume.steps)
    shape = np.array(volume.classes.shape)
    extents = shape * np.linalg.norm(volume.steps, axis=0)
    views = [[axes[world] for world in view] for view in _VIEWS]
    planes = []
    for view in [view for view in views if shape[view].min() > 1] or views:
        (across,) = {0, 1, 2} - set(view)
        index = _best_slice(volume, across)
        order = (across, *view)
        flips = tuple(slice(None, None, -1 if forwards[axis] else 1) for axis in view)
        low, high = volume.boxes[:, :, across].T
        corners = volume.boxes[(low < index + 1) & (high > index)][:, :, view]
        corners = np.sort(np.where(forwards[view], shape[view] - corners, corners), axis=1)
        top, left = (
            _LETTERS[own_axes.index(axis)][int(own_forwards[axis] == forwards[axis])]
            for axis in view
        )
        planes.append(
            Plane(
                volume.image.transpose(*order, 3)[index][flips].astype(np.float64),
                volume.classes.transpose(order)[index][flips].copy(),
                corners.reshape(-1, 4),
                extents[view],
                top + left if lettered else "",
            )
        )
    return planes


def _nearest_axes(steps: _Array) -> tuple[tuple[int, ...], _Array]:
    """The array's axis for each world axis, and which of the array's axes run forwards."""
    cosines = steps / np.linalg.norm(steps, axis=0)
    axes = max(
        itertools.permutations(range(3)), key=lambda axes: abs(cosines[range(3), axes]).sum()
    )
    return axes, np.array([cosines[axes.index(axis), axis] > 0 for axis in range(3)])


def _best_slice(volume: Volume, axis: int) -> int:
    """The slice through the largest box, or else with most label, or else in the middle."""
    inside = volume.boxes.clip(0, volume.classes.shape)
    sizes = (inside[:, 1] - inside[:, 0]).prod(axis=1)
    if (sizes > 0).any():
        return int(inside[sizes.argmax(), :, axis].mean())
    areas = np.count_nonzero(volume.classes, axis=tuple({0, 1, 2} - {axis}))
    best = np.flatnonzero(areas == areas.max())
    return int(best[len(best) // 2])
