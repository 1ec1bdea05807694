"""The chains that the benchmarks time. Each is built from `T`: voxaug's module or MONAI's."""

from collections.abc import Callable
from typing import Any

import monai
import numpy as np
import torch

import voxaug.transforms

KEYS = ["image", "label"]
SIZE = 96
ROTATION, SCALE = 0.52, 0.2
MODES = ("bilinear", "nearest")
OURS, MONAI = voxaug.transforms, monai.transforms

Steps = Callable[..., list[Any]]
Shape = tuple[int, ...]
CUBE = (SIZE,) * 3


def prepare(T: Any, device: str, dtype: Any = np.float64) -> Any:
    """`dtype` is the precision of the resampling."""
    return T.Compose(
        [
            T.LoadImaged(KEYS, ensure_channel_first=True),
            T.ToDeviced(KEYS, device),
            T.Orientationd(KEYS, "RAS"),
            T.Spacingd(KEYS, (1.5, 1.5, 2.0), mode=MODES, dtype=dtype),
            T.ScaleIntensityRanged("image", -175, 250, 0.0, 1.0, clip=True),
            T.CropForegroundd(KEYS, "image"),
            T.FgBgToIndicesd("label", "_fg", "_bg", image_key="image"),
        ]
    )


def crop(T: Any, size: Shape = CUBE, count: int = 4) -> list[Any]:
    indices = {"fg_indices_key": "label_fg", "bg_indices_key": "label_bg"}
    return [T.RandCropByPosNegLabeld(KEYS, "label", size, num_samples=count, **indices)]


def crop_without_indices(T: Any) -> list[Any]:
    return [T.RandCropByPosNegLabeld(KEYS, "label", SIZE, num_samples=4, image_key="image")]


def btcv(T: Any, size: Shape = CUBE, count: int = 4) -> list[Any]:
    # A quarter turn would give patches of two shapes unless its axes are of one length.
    turns = [T.RandRotate90d(KEYS, 0.1)] if size[0] == size[1] else []
    return [
        *crop(T, size, count),
        *(T.RandFlipd(KEYS, 0.1, axis) for axis in range(len(size))),
        *turns,
        T.RandShiftIntensityd("image", 0.1, prob=0.5),
    ]


def btcv_with_formula(T: Any) -> list[Any]:
    """Ends in a step of the user's own: a formula for voxaug, and a function for MONAI."""

    def scale_and_clamp(x: Any) -> Any:
        return (x * 1.1).clip(0, 1)

    own_step = OURS.Formulad if T is OURS else MONAI.Lambdad
    return [*btcv(T), own_step("image", scale_and_clamp)]


class ScaleAndClamp(MONAI.RandomizableTransform):
    def __call__(self, data: dict[str, Any]) -> dict[str, Any]:
        return data | {"image": (data["image"] * self.R.uniform(0.9, 1.1)).clamp(0, 1)}


def btcv_with_python(T: Any) -> list[Any]:
    return [*btcv(T), ScaleAndClamp()]


def affine(T: Any, size: Shape = CUBE, count: int = 4, device: str | None = None) -> list[Any]:
    """Without `device`, MONAI makes its grids on the host, wherever the patches are."""
    angles = 3 if len(size) == 3 else 1
    ranges = {"rotate_range": (ROTATION,) * angles, "scale_range": (SCALE,) * len(size)}
    grid = {"cache_grid": True, "device": device}
    return [
        *crop(T, size, count),
        T.RandAffined(KEYS, size, 1, mode=MODES, padding_mode="zeros", **grid, **ranges),
        *(T.RandFlipd(KEYS, 0.5, axis) for axis in range(len(size))),
        T.RandScaleIntensityd("image", 0.1, prob=1),
        T.RandShiftIntensityd("image", 0.1, prob=1),
    ]


def full(T: Any, size: Shape = CUBE, count: int = 4, device: str | None = None) -> list[Any]:
    return [
        *affine(T, size, count, device),
        T.RandGaussianNoised("image", prob=1, std=0.1),
        T.RandGaussianSmoothd("image", prob=1),
        T.RandAdjustContrastd("image", prob=1),
    ]


def elastic(T: Any, device: str | None = None) -> list[Any]:
    return [*crop(T), T.Rand3DElasticd(KEYS, (5, 8), (100, 200), prob=1, mode=MODES, device=device)]


def lazy_in_monai(steps: list[Any]) -> Any:
    """One resampling for the affine step and the flips. It needs metadata tracking.

    The crop stays eager, since a lazy one would turn the tissue around the patch into it.
    """
    for step in steps:
        if isinstance(step, (MONAI.RandAffined, MONAI.RandFlipd)):
            step.lazy = True
    overrides = {
        key: {"mode": mode, "padding_mode": "zeros", "dtype": torch.float32}
        for key, mode in zip(KEYS, MODES, strict=True)
    }
    return MONAI.Compose(steps, lazy=None, overrides=overrides)
