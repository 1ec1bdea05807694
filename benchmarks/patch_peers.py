"""The patch chains as one would write them in torch, and in TorchIO 2."""

from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from scipy.spatial.transform import Rotation
from torch.nn import functional

import harness
from patch_chains import KEYS, ROTATION, SCALE, SIZE

Batches = Callable[[], list[Any]]


def cropped_by_hand(batches: Batches) -> Callable[[], dict[str, Any]]:
    """Slices at random places and `torch.stack`, with no look at the label."""
    rng = np.random.default_rng(0)

    def call() -> dict[str, Any]:
        cases = batches()
        starts = rng.integers(
            0, np.subtract(cases[0]["image"].shape[1:], SIZE - 1), (4, 4, 3)
        ).tolist()
        return {
            key: torch.stack(
                [
                    case[key][:, x : x + SIZE, y : y + SIZE, z : z + SIZE]
                    for case, row in zip(cases, starts, strict=True)
                    for x, y, z in row
                ]
            )
            for key in KEYS
        }

    return call


def turned_by_hand(batches: Batches) -> harness.Call:
    """That crop, and one batched `affine_grid` and `grid_sample` a key, flips included."""
    cut = cropped_by_hand(batches)
    rng = np.random.default_rng(0)

    def call() -> object:
        image, label = cut().values()
        turns = Rotation.from_euler("XYZ", rng.uniform(-ROTATION, ROTATION, (16, 3))).as_matrix()
        scales = rng.uniform(1 - SCALE, 1 + SCALE, (16, 1, 3)) * rng.choice([-1, 1], (16, 1, 3))
        theta = image.new_tensor(np.pad(turns * scales, [(0, 0), (0, 0), (0, 1)]))
        gain, shift = image.new_tensor(rng.uniform(-0.1, 0.1, (2, 16, 1, 1, 1, 1)))
        grid = functional.affine_grid(theta, image.shape, align_corners=False)
        return (
            torch.addcmul(
                shift, functional.grid_sample(image, grid, align_corners=False), 1 + gain
            ),
            functional.grid_sample(label.float(), grid, "nearest", align_corners=False).byte(),
        )

    return call


def in_torchio(batches: Batches, *, full: bool) -> harness.Call:
    """On patches that are already cut, and without the scale and shift, which it lacks."""
    import torchio as tio

    degrees = float(np.degrees(ROTATION))
    steps = [
        tio.Affine(scales=(1 - SCALE, 1 + SCALE), degrees=(-degrees, degrees), default_pad_value=0),
        tio.Flip(axes=(0, 1, 2), flip_probability=0.5),
    ]
    if full:
        steps += [
            tio.Noise(std=(0, 0.1)),
            tio.Blur(std=(0.25, 1.5)),
            tio.Gamma(log_gamma=(-0.7, 1.5)),
        ]
    chain = tio.Compose(steps, copy=False)
    cut = cropped_by_hand(batches)()
    kinds = {"image": tio.ScalarImage, "label": tio.LabelMap}

    def call() -> Any:
        images = {
            key: tio.ImagesBatch(cut[key], [tio.AffineMatrix() for _ in cut[key]], image_class=kind)
            for key, kind in kinds.items()
        }
        return chain(tio.SubjectsBatch(images))

    assert call()["image"].data.shape == cut["image"].shape
    return call
