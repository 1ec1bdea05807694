"""Detects draws from the global random generators, which the Loader cannot seed or replay."""

import pickle
import random
import sys
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np


def watching_global_generators(make: Callable[..., Any]) -> Callable[..., Any]:
    """Wraps `make` to warn if it draws from a global generator, which a replay cannot repeat."""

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
