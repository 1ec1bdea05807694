"""The augmentation of nnU-Net's default trainer, and of its DA5."""

from collections.abc import Callable, Sequence
from itertools import combinations
from typing import Any, NamedTuple

import voxaug.transforms as T
from voxaug.recipes._nnunet_patch import Patch


class Preset(NamedTuple):
    scale_range: tuple[float, float]
    """The ends of the scale factor minus one, as `RandAffine` takes them."""
    spatial: dict[str, Any]
    """The other arguments of `RandRotateScaled`."""
    smallest_scale: float
    """nnU-Net divides the size of its first, larger patch by this, to leave room for scaling."""
    steps: Callable[[Patch, list[str], list[Any]], list[Any]]
    """Makes the steps after the resampling, from the keys (image first) and the mirror steps."""
    cascade_label_prob: float


def _default_steps(patch: Patch, keys: list[str], mirrors: list[Any]) -> list[Any]:
    image = keys[0]
    return [
        T.RandGaussianNoised(image, prob=0.1, std=0.1),
        _blur(image, (0.5, 1.0), isotropic=False),
        T.RandScaleIntensityd(image, 0.25, prob=0.15, channel_wise=True),
        T.RandScaleContrastd(image, 0.25, prob=0.15, channel_wise=True),
        _low_resolution(image, patch, (0.5, 1.0), prob=0.25),
        _gamma(image, prob=0.1, inverts=True),
        _gamma(image, prob=0.3, inverts=False),
        *mirrors,
    ]


def _da5_steps(patch: Patch, keys: list[str], mirrors: list[Any]) -> list[Any]:
    image = keys[0]
    half: dict[str, Any] = {"channel_prob": 0.5}
    local: dict[str, Any] = half | {
        "prob": 0.3,
        "min_sigma": [max(n // 6, 1) / n for n in patch.size],
    }
    contrast: dict[str, Any] = half | {"prob": 0.2, "factors": (-0.5, 1), "balanced": True}
    smallest_box = [max(n // 10, 1) for n in patch.size]
    largest_box = [max(n // 3 - 1, 1) for n in patch.size]
    return [
        *_exchanges_of_axes(patch, keys),
        T.OneOf(
            [T.RandMedianSmoothd(image, prob=0.2, **half), _blur(image, (0.3, 1.5), isotropic=True)]
        ),
        T.RandGaussianNoised(image, prob=0.1, std=0.1),
        T.RandGaussianShiftd(image, prob=0.1, **half),
        T.OneOf(
            [T.RandScaleContrastd(image, preserve_range=clip, **contrast) for clip in (True, False)]
        ),
        _low_resolution(image, patch, (0.25, 1.0), prob=0.15),
        _gamma(image, prob=0.1, inverts=True),
        _gamma(image, prob=0.1, inverts=True),
        *mirrors,
        T.RandBlankRectanglesd(image, smallest_box, largest_box, prob=0.4, **half),
        T.RandBrightnessGradientd(image, **local),
        T.RandLocalGammad(image, **local),
        T.RandLaplacianSharpend(image, prob=0.2, **half),
    ]


def _exchanges_of_axes(patch: Patch, keys: list[str]) -> list[Any]:
    equal = [axis for axis, n in enumerate(patch.size) if patch.size.count(n) > 1]
    # nnU-Net turns half of the time, by none to three quarters.
    turns = [T.RandRotate90d(keys, 0.5 * 0.75, 3, plane) for plane in combinations(equal, 2)]
    return [T.OneOf(turns), T.RandTransposed(keys, 0.5, equal)] if equal else []


def _blur(image: str, sigmas: Sequence[float], *, isotropic: bool) -> Any:
    return T.RandGaussianSmoothd(
        image,
        *(sigmas, sigmas, sigmas),
        approx="normalized",
        prob=0.2,
        padding_mode="reflect",
        channel_prob=0.5,
        isotropic_sigma=isotropic,
    )


def _low_resolution(image: str, patch: Patch, zooms: Sequence[float], prob: float) -> Any:
    return T.RandSimulateLowResolutiond(
        image,
        prob,
        downsample_mode="nearest-exact",
        zoom_range=zooms,
        channel_prob=0.5,
        spatial_axes=patch.moving_axes,
    )


def _gamma(image: str, prob: float, *, inverts: bool) -> Any:
    return T.RandAdjustContrastd(
        image, prob, (0.7, 1.5), inverts, retain_stats=True, channel_wise=True, balanced=True
    )


PRESETS = {
    "default": Preset((-0.3, 0.4), {"isotropic_scale": True}, 0.85, _default_steps, 0.5),
    "DA5": Preset((-0.3, 0.43), {"rotate_prob": 0.4, "axis_prob": 0.5}, 0.7, _da5_steps, 1),
}
