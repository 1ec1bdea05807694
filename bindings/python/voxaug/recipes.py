"""Ready chains, built from the ordinary transforms."""

import math
from collections.abc import Sequence
from typing import Any, Literal

import numpy as np

import voxaug.transforms as T
from voxaug._errors import Error

__all__ = ["nnunet"]

_THICK_SLICES = 3
"""A patch is taken for one of thick slices if its longest axis passes its shortest this often."""


def nnunet(
    patch_size: Sequence[int],
    *,
    image_key: str = "image",
    label_key: str = "label",
    foreground_share: float = 0.33,
    thick_axis: int | Literal["auto"] | None = "auto",
    rotation: float | None = None,
    mirror_axes: Sequence[int] | None = None,
    deep_supervision: int | Sequence[float | Sequence[float]] = 5,
) -> T.Compose:
    """nnU-Net's default sampling and augmentation, for volumes that are resampled and normalised.

    Each sample gives one patch: a float32 image, an int16 label, and the label's smaller copies
    under `label_1`, `label_2` and so on. If the sample holds what `ClassesToIndicesd` makes of the
    label, the label is not searched again.

    Args:
        patch_size: two or three sizes.
        foreground_share: this last part of a `batch` is centred on foreground. For a sample on its
            own it is a probability.
        thick_axis: rotation, scaling and low resolution leave this axis alone. "auto" takes the
            shortest axis of a 3D patch if the longest is over three times as long.
        rotation: the largest angle, in radians. By default 30 degrees about each axis; in a plane,
            180 degrees, or 15 for a 2D patch that is far from square.
        mirror_axes: None means all.
        deep_supervision: how many levels, the full one included, each half the one before. Or the
            scale of each smaller copy, as one number or one an axis.
    """
    size = tuple(patch_size)
    if len(size) not in (2, 3) or min(size) < 1:
        raise Error(f"nnunet: patch_size needs two or three positive sizes, got {patch_size!r}")
    thick = _thick_axis(size, thick_axis)
    moving = [axis for axis in range(len(size)) if axis != thick]
    keys = [image_key, label_key]
    resampling: dict[str, Any] = {"prob": 0.2, "mode": ("bilinear", "label"), "surroundings": True}
    gamma: dict[str, Any] = {
        "gamma": (0.7, 1.5),
        "retain_stats": True,
        "channel_wise": True,
        "balanced": True,
    }
    sigmas: dict[str, Any] = dict.fromkeys(["sigma_x", "sigma_y", "sigma_z"], (0.5, 1.0))
    steps: list[Any] = [
        # Outside the volume the label is -1, a class of its own, until the end.
        T.CastToTyped(label_key, np.int16),
        T.RandCropOversampledd(
            keys, label_key, size, foreground_share, f"{label_key}_cls_indices", pad_value=(0, -1)
        ),
        T.RandAffined(
            keys, rotate_range=_angles(size, thick, rotation), rotate_order="xyz", **resampling
        ),
        T.RandAffined(
            keys,
            scale_range=[(-0.3, 0.4) if axis in moving else 0 for axis in range(len(size))],
            isotropic_scale=True,
            **resampling,
        ),
        T.RandGaussianNoised(image_key, prob=0.1, std=0.1),
        T.RandGaussianSmoothd(
            image_key,
            prob=0.2,
            channel_prob=0.5,
            approx="normalized",
            padding_mode="reflect",
            **sigmas,
        ),
        T.RandScaleIntensityd(image_key, 0.25, prob=0.15, channel_wise=True),
        T.RandScaleContrastd(image_key, 0.25, prob=0.15, channel_wise=True),
        T.RandSimulateLowResolutiond(
            image_key,
            prob=0.25,
            channel_prob=0.5,
            downsample_mode="nearest-exact",
            spatial_axes=moving,
        ),
        T.RandAdjustContrastd(image_key, prob=0.1, invert_image=True, **gamma),
        T.RandAdjustContrastd(image_key, prob=0.3, **gamma),
        *(
            T.RandFlipd(keys, 0.5, axis)
            for axis in (range(len(size)) if mirror_axes is None else mirror_axes)
        ),
        T.ThresholdIntensityd(label_key, -1),
        T.LabelPyramidd(label_key, _scales(size, thick, deep_supervision)),
    ]
    return T.Compose(steps)


def _thick_axis(size: tuple[int, ...], given: int | str | None) -> int | None:
    if given == "auto":
        is_thick = len(size) == 3 and max(size) > _THICK_SLICES * min(size)
        return size.index(min(size)) if is_thick else None
    if given is not None and (len(size) != 3 or given not in range(-3, 3)):
        raise Error(f"nnunet: thick_axis must be an axis of a 3D patch, got {given!r} for {size}")
    return None if given is None else int(given) % 3


def _angles(size: tuple[int, ...], thick: int | None, given: float | None) -> list[float]:
    if len(size) == 2:
        usual = math.radians(15 if max(size) > 1.5 * min(size) else 180)
    else:
        usual = math.radians(30 if thick is None else 180)
    angle = usual if given is None else given
    return (
        [angle] if len(size) == 2 else [angle if thick in (None, axis) else 0 for axis in range(3)]
    )


def _scales(size: tuple[int, ...], thick: int | None, levels: int | Sequence[Any]) -> list[Any]:
    if not isinstance(levels, int | np.integer):
        return list(levels)
    # A thick axis is halved only once the others have come down to its size.
    head_start = [
        int(math.log2(max(size) / n)) if axis == thick else 0 for axis, n in enumerate(size)
    ]
    return [
        [0.5 ** max(level - skipped, 0) for skipped in head_start] for level in range(1, levels)
    ]
