"""How far our results are from MONAI's, and whether that is within the documented tolerance."""

import re
from collections.abc import Iterator
from copy import deepcopy
from enum import IntEnum
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from voxaug._attached import Attached
from voxaug._collate import patches_of
from voxaug._command._pipeline import OwnStep, Step
from voxaug._to_numpy import to_numpy

_ARITHMETIC = 1e-4
"""The tolerance for computed values, as a fraction of their range."""

_TIES = 1e-4
"""The fraction of voxels for which rounding may make nearest-neighbour sampling pick another."""

_COPIES = re.compile(r"Load|Crop|Flip|Rotate90|Orientation|Transpose|Ensure|Items|ToDevice|Pad")
_COMPUTED_PADS = ("linear_ramp", "mean", "median")
_TURNS = re.compile(r"Affine|Rotate|Elastic|Resample|Spacing")


class Promise(IntEnum):
    """How closely a step's result must match MONAI's, from the strictest to the loosest."""

    EQUAL = 0
    ARITHMETIC = 1
    TIES = 2


class Difference(NamedTuple):
    """The difference in one item of a sample. Sorting puts the worst last."""

    is_broken: bool = False
    largest: float = 0.0
    remark: str = ""


def compare(step: Step, ours: Any, theirs: Any) -> Difference:
    """The worst difference between two results of `step`, which may be a chain."""
    return max(_differences(step, patches_of(ours), patches_of(theirs)), default=Difference())


def _differences(step: Step, ours: list[Any], theirs: list[Any]) -> Iterator[Difference]:
    if len(ours) != len(theirs):
        yield _mismatch(f"{len(ours)} patches, MONAI {len(theirs)}")
    for mine, other in zip(ours, theirs, strict=False):
        for key in mine.keys() ^ other.keys():
            yield _mismatch(f"{key}: only {'here' if key in mine else 'in MONAI'}")
        for key in mine.keys() & other.keys():
            # MONAI moves no boxes but those that a step names.
            if not isinstance(mine[key], Attached) or step.names(key):
                promise = max(_promise(inner, key) for inner in step.walk())
                yield from _of_item(str(key), mine[key], other[key], promise)


def _promise(step: Step, key: Any) -> Promise:
    if isinstance(step, OwnStep):
        return Promise.ARITHMETIC  # It may compute any key from any other.
    if step.is_chain or not step.names(key):
        return Promise.EQUAL
    modes = step.keys("mode")
    if len(modes) == len(keys := step.keys()) and key in keys:
        modes = [modes[keys.index(key)]]
    if "Box" in step.target or any(mode in _COMPUTED_PADS for mode in modes):
        return Promise.ARITHMETIC
    if _COPIES.search(step.target):
        return Promise.EQUAL
    if modes in (["nearest"], ["nearest-exact"], [0]):
        return Promise.TIES if _TURNS.search(step.target) else Promise.EQUAL
    return Promise.ARITHMETIC


def _of_item(name: str, ours: Any, theirs: Any, promise: Promise) -> Iterator[Difference]:
    if isinstance(theirs, dict):
        return  # Metadata, whose affine is that of its image.
    if isinstance(ours, list | tuple) and isinstance(theirs, list | tuple):
        if len(ours) != len(theirs):
            yield _mismatch(f"{name}: {len(ours)} entries, MONAI {len(theirs)}")
        for mine, other in zip(ours, theirs, strict=False):
            yield from _of_item(name, mine, other, promise)
        return
    yield _of_arrays(name, to_numpy(ours), to_numpy(theirs), promise)
    if hasattr(ours, "affine") and hasattr(theirs, "affine"):
        mine, other = to_numpy(ours.affine), to_numpy(theirs.affine)
        # Apart, or a far origin would hide a wrong spacing.
        for part in (np.s_[:-1, :-1], np.s_[:, -1]):
            scale = float(np.abs(other[part]).max())
            if mine.shape != other.shape or np.abs(mine - other)[part].max() > _ARITHMETIC * scale:
                yield Difference(True, 0.0, f"{name}: the affines differ")


def _of_arrays(name: str, ours: NDArray[Any], theirs: NDArray[Any], promise: Promise) -> Difference:
    if ours.shape != theirs.shape:
        return _mismatch(f"{name}: the shape {ours.shape}, MONAI {theirs.shape}")
    if not {ours.dtype.kind, theirs.dtype.kind} <= set("biuf"):
        # An object that has no `__eq__` differs even from its own copy, which proves nothing.
        differs = ((ours != theirs) & (ours == deepcopy(ours))).any()
        return _mismatch(f"{name}: other contents") if differs else Difference()
    unequal = (ours != theirs) & ~(np.isnan(ours) & np.isnan(theirs))
    if not unequal.any():
        return Difference()
    gaps = np.abs(ours[unequal].astype(np.float64) - theirs[unequal])
    gaps[np.isnan(gaps)] = np.inf
    allowed = 0.0 if promise is Promise.EQUAL else _ARITHMETIC * _range(theirs)
    largest = float(gaps.max())
    beyond = len(gaps) if promise is Promise.EQUAL else np.count_nonzero(gaps > allowed)
    if not beyond:
        return Difference(False, largest)
    if promise is Promise.TIES and beyond <= np.ceil(_TIES * theirs.size) and largest < np.inf:
        return Difference(False, largest, f"{name}: {beyond} of {theirs.size} voxels, at ties")
    return Difference(True, largest, f"{name}: {beyond} of {theirs.size} values")


def _range(values: NDArray[Any]) -> float:
    finite = values[np.isfinite(values)]
    low, high = (float(finite.min()), float(finite.max())) if finite.size else (0.0, 0.0)
    return high - low or abs(high)


def _mismatch(remark: str) -> Difference:
    return Difference(True, np.inf, remark)
