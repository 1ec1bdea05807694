"""The Loader's arguments, checked and in the form that C++ takes."""

import operator
import tempfile
from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np

import voxaug.transforms as T
from voxaug import _core, _ranks
from voxaug._errors import Error, WrongTypeError
from voxaug._files import expanded

_MOST_RANKS_OF_MACHINE = 8


@dataclass(frozen=True)
class Settings:
    batch_size: int
    device: str
    shuffle: bool
    drop_last: bool
    weights: list[float]
    batches_per_epoch: int | None
    gpu_budget: float | None
    host_budget: float | None
    cache_dir: str
    cache_key: str | None
    cache_dtype: str | None
    data_root: str
    fill: str
    on_error: str
    fixed_shards: bool
    num_workers: int | None
    prefetch: int
    cache_volumes: bool = False

    def for_rank(self, rank: int, world_size: int) -> dict[str, Any]:
        # A loader that is told it is alone, as for validation, still shares the machine.
        launched = max(world_size, (_ranks.joined_rank() or _ranks.announced_rank())[1])
        return vars(self) | {
            "rank": rank,
            "world_size": world_size,
            "local_world_size": _ranks.local_world_size() or min(launched, _MOST_RANKS_OF_MACHINE),
            "temporary_dir": tempfile.gettempdir(),
        }


def at_least(name: str, value: Any, least: int, most: float = 2**31 - 1) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise WrongTypeError(f"Loader: {name} must be an integer, got {value!r}") from None
    if not least <= number <= most:
        limit = f"least {least}" if number < least else f"most {most}"
        raise Error(f"Loader: {name} must be at {limit}, got {number}")
    return number


def optional(name: str, value: Any, least: int) -> int | None:
    return None if value is None else at_least(name, value, least)


def one_of(name: str, value: Any, *choices: str) -> str:
    if value not in choices:
        raise Error(f"Loader: {name} must be {' or '.join(map(repr, choices))}, got {value!r}")
    return str(value)


def given_rank(rank: int | None, world_size: int | None) -> tuple[int, int] | None:
    if rank is None and world_size is None:
        return None
    if world_size is None or (rank is None and world_size != 1):
        raise Error("Loader: give both rank and world_size, or neither")
    return at_least("rank", rank or 0, 0), at_least("world_size", world_size, 1)


def device_name(device: Any) -> str:
    T.ToDevice("cpu" if device is None else device)  # Checks it.
    name = f"cuda:{device}" if isinstance(device, int) else str(device or "cpu")
    if name.startswith("cpu"):
        return "cpu"
    try:
        _core.require_cuda_driver()  # Counting the GPUs would start CUDA, and so forbid a fork.
    except Error as error:
        raise type(error)(f"Loader: the device is {name}, but {error}") from None
    return name


def in_bytes(name: str, budget: float | None) -> float | None:
    if budget is not None and not isinstance(budget, Real):
        raise Error(f"Loader: {name} must be a number of bytes, got {budget!r}")
    return None if budget is None else float(budget)


def as_weights(weights: Any) -> list[float]:
    if weights is None:
        return []
    try:
        numbers = np.asarray(weights, np.float64)
    except (TypeError, ValueError):
        numbers = np.empty(0)
    if numbers.ndim != 1 or not numbers.size:
        raise WrongTypeError(f"Loader: weights must be a number for each case, got {weights!r:.80}")
    return list(numbers.tolist())


def type_name(dtype: Any) -> str | None:
    """Takes NumPy's types, torch's, and their names."""
    if dtype is None:
        return None
    return one_of("cache_dtype", str(getattr(dtype, "__name__", dtype)).split(".")[-1], "float16")


def folder_name(path: Any) -> str:
    """The path as text, or "" for None.

    It is not normalised, since the cases' paths start with it.
    """
    return "" if path is None else expanded(path) or "."
