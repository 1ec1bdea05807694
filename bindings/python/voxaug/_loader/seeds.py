"""The Loader's random seed."""

import math
import secrets
import warnings

from voxaug._loader.arguments import at_least
from voxaug.transforms import _monai


class _Default(int):
    """Tells a seed that was left out from one that was given as 0."""


DEFAULT_SEED = _Default(0)


def chosen_seed(seed: int | None) -> int | None:
    """The seed that was given, or else that of `set_determinism`. None if there is neither."""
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
