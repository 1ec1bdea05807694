"""The networks of a model's folds, ready to be called on windows."""

import copy
from collections.abc import Callable, Sequence
from contextlib import nullcontext
from typing import Any

import torch


def ensemble(network: Any, folds: Sequence[Any] | None, device: Any) -> list[Callable[[Any], Any]]:
    """A network for each fold, since each slab needs all folds. None keeps the current weights."""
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
