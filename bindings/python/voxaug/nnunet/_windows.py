"""nnU-Net's sliding window, as settings for ours."""

from collections.abc import Sequence
from functools import lru_cache, reduce
from typing import Any

import numpy as np
import torch
from nnunetv2.inference.sliding_window_prediction import compute_steps_for_sliding_window


def window_settings(
    shape: Sequence[int], patch: Sequence[int], step: float, gaussian: bool
) -> dict[str, Any]:
    """The sums are float16 and advance along the first axis, so that they round as nnU-Net's do."""
    seen = np.maximum(shape[-len(patch) :], patch).tolist()
    return {
        "roi_size": patch,
        "slice_axis": 0 if len(patch) < len(shape) else None,
        "starts": compute_steps_for_sliding_window(seen, patch, step),
        "sum_type": "float16",
        "sweep_axis": 0,
    } | ({"weights": _gaussian(*patch)} if gaussian else {"mode": "constant"})


@lru_cache(maxsize=2)
def _gaussian(*patch: int) -> Any:
    """It peaks at 10 on the middle voxel, with a sigma of an eighth. No weight is zero."""
    bells = [np.exp(-0.5 * ((np.arange(n) - n // 2) / (n / 8)) ** 2) for n in patch]
    weights = torch.from_numpy(10 * reduce(np.multiply.outer, bells)).half()
    return weights.clamp(min=weights[weights > 0].min())
