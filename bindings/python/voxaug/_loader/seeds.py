"""The Loader's seed, and the generators that it does not control."""

import math
import pickle
import random
import secrets
import sys
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from voxaug._loader.arguments import at_least
from voxaug.transforms import _monai


class _Default(int):
    """Tells a seed that was left out from one that was given as 0."""


DEFAULT_SEED = _Default(0)


def chosen_seed(seed: int | None) -> int | None:
    """None if it is left to chance."""
    determined: int | None = _monai.get_seed()
    if isinstance(seed, _Default) and determined not in (None, 0):
        warnings.warn(
            f"Loader: the seed is 0, and not the {determined} of set_determinism; pass seed=None "
            "to follow that, or seed=0 to say that you mean this",
            stacklevel=3,
        )
    return determined if seed is None else int(at_least("seed", seed, 0, math.inf))


def fresh_seed() -> int:
    return secrets.randbits(32)


def words_of(seed: int) -> list[int]:
    return [seed >> shift & 0xFFFFFFFF for shift in range(0, max(seed.bit_length(), 1), 32)]


def watching_global_generators(make: Callable[..., Any]) -> Callable[..., Any]:
    """For a replay, which cannot repeat the draws that a step took from one of those."""

    def watched(*arguments: Any) -> Any:
        before = global_states()
        result = make(*arguments)
        for name in changed_generators(before):
            warnings.warn(
                f"Loader: a step draws from the global generator of {name}, so a replay differs "
                "from what the epoch gave; let it draw from MONAI's self.R",
                stacklevel=1,
            )
        return result

    return watched


def changed_generators(before: dict[str, Any]) -> list[str]:
    return [name for name, state in global_states().items() if state != before.get(name, state)]


def global_states() -> dict[str, Any]:
    states = {"Python": random.getstate(), "NumPy": pickle.dumps(np.random.get_state())}  # noqa: NPY002
    if torch := sys.modules.get("torch"):
        on_gpu = [torch.cuda.get_rng_state()] if torch.cuda.is_initialized() else []
        states["torch"] = [bytes(state.numpy()) for state in (torch.get_rng_state(), *on_gpu)]
    return states
