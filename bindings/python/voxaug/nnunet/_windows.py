"""nnU-Net's sliding window, as settings for ours."""

import copy
from collections.abc import Callable, Sequence
from contextlib import nullcontext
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


def ensemble(network: Any, folds: Sequence[Any] | None, device: Any) -> list[Callable[[Any], Any]]:
    """A network for each fold's weights, since a slab needs them all. None keeps the weights."""
    plain = getattr(network, "_orig_mod", network)
    members = [network]
    for _ in (folds or [])[1:]:
        twin = copy.deepcopy(plain)
        members.append(twin if plain is network else torch.compile(twin))
    for member, weights in zip(members, folds or [], strict=False):
        getattr(member, "_orig_mod", member).load_state_dict(weights)
    return [_on(device, member.to(device).eval()) for member in members]


def _on(device: Any, network: Any) -> Callable[[Any], Any]:
    """The windows are on the host if voxaug cannot use the network's device."""

    def predict(windows: Any) -> Any:
        with torch.autocast("cuda", enabled=True) if device.type == "cuda" else nullcontext():
            return network(windows.to(device)).to(windows.device)

    return predict
