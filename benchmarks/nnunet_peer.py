"""nnU-Net's default augmentation in batchgeneratorsv2, which the recipe is held against."""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import torch
from batchgeneratorsv2.transforms.intensity.brightness import MultiplicativeBrightnessTransform
from batchgeneratorsv2.transforms.intensity.contrast import BGContrast, ContrastTransform
from batchgeneratorsv2.transforms.intensity.gamma import GammaTransform
from batchgeneratorsv2.transforms.intensity.gaussian_noise import GaussianNoiseTransform
from batchgeneratorsv2.transforms.noise.gaussian_blur import GaussianBlurTransform
from batchgeneratorsv2.transforms.spatial.low_resolution import SimulateLowResolutionTransform
from batchgeneratorsv2.transforms.spatial.mirroring import MirrorTransform
from batchgeneratorsv2.transforms.spatial.spatial import SpatialTransform
from batchgeneratorsv2.transforms.utils.compose import ComposeTransforms
from batchgeneratorsv2.transforms.utils.deep_supervision_downsampling import (
    DownsampleSegForDSTransform,
)
from batchgeneratorsv2.transforms.utils.random import RandomTransform
from batchgeneratorsv2.transforms.utils.remove_label import RemoveLabelTransform


def steps(patch_size: Sequence[int]) -> dict[str, tuple[float, Any]]:
    """Each step with its probability. The patch is the middle of the input."""
    spatial = SpatialTransform(
        patch_size,
        0,
        random_crop=False,
        p_rotation=0.2,
        rotation=(-math.pi / 6, math.pi / 6),
        p_scaling=0.2,
        scaling=(0.7, 1.4),
        p_synchronize_scaling_across_axes=1,
        border_mode_seg="constant",
        padding_value_seg=-1,
    )
    apart = {"synchronize_channels": False}
    gamma = {"gamma": BGContrast((0.7, 1.5)), "p_per_channel": 1, "p_retain_stats": 1, **apart}
    low = SimulateLowResolutionTransform(
        (0.5, 1), synchronize_axes=True, ignore_axes=None, p_per_channel=0.5, **apart
    )
    return {
        "spatial": (1, spatial),
        "noise": (0.1, GaussianNoiseTransform((0, 0.1), synchronize_channels=True)),
        "blur": (0.2, GaussianBlurTransform((0.5, 1.0), p_per_channel=0.5, **apart)),
        "brightness": (0.15, MultiplicativeBrightnessTransform(BGContrast((0.75, 1.25)), **apart)),
        "contrast": (0.15, ContrastTransform(BGContrast((0.75, 1.25)), True, **apart)),
        "low resolution": (0.25, low),
        "inverted gamma": (0.1, GammaTransform(p_invert_image=1, **gamma)),
        "gamma": (0.3, GammaTransform(p_invert_image=0, **gamma)),
        "mirror": (1, MirrorTransform((0, 1, 2))),
        "outside": (1, RemoveLabelTransform(-1, 0)),
        "pyramid": (1, DownsampleSegForDSTransform([0.5**level for level in range(5)])),
    }


def chain(patch_size: Sequence[int]) -> Any:
    return ComposeTransforms(
        [RandomTransform(step, prob) for prob, step in steps(patch_size).values()]
    )


def chain_to_time(patch_size: Sequence[int]) -> Callable[..., Any]:
    """The chain with its blur tuned, as nnU-Net has it.

    Resampling takes most of the time, so a mean of few calls would depend on how often it fired.
    Here it fires on a schedule with the same odds: 9 patches of 25.
    """
    whole = chain(patch_size)
    spatial, _, blur, *_ = (step.transform for step in whole.transforms)
    blur.benchmark = True
    for _ in range(16):  # It tries both of its methods when it first meets a size of kernel.
        blur(image=torch.zeros(1, *patch_size))
    schedule = itertools.cycle(divmod(7 * turn % 25, 5) for turn in range(25))

    def call(**patch: Any) -> Any:
        spatial.p_rotation, spatial.p_scaling = (int(die == 0) for die in next(schedule))
        return whole(**patch)

    return call
