"""The public face of the Loader: its arguments, its epochs and its state."""

import operator
import os
import warnings
from collections.abc import Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass
from functools import partial
from numbers import Real
from pathlib import Path
from typing import Any, Literal, NamedTuple

from tqdm.auto import tqdm

import voxaug.transforms as T
from voxaug import _core
from voxaug._datasets import read_dataset
from voxaug._errors import DeviceError, Error, WrongTypeError
from voxaug._loader.ahead import ahead
from voxaug._loader.cache import Cache, Prepared
from voxaug._loader.disk import CacheError
from voxaug._loader.feed import Feed, naming
from voxaug._loader.order import Order, announced_rank, joined_rank
from voxaug._loader.split import Split
from voxaug._loader.streams import Streams
from voxaug._loader.values import Sample
from voxaug.transforms._monai import tracking_as

_STATE_VERSION = 1
_MOST_WORKERS = 8
"""By default. Each holds a whole case in memory, beyond the budgets."""


class _Ready(NamedTuple):
    order: Order
    cache: Cache
    stream: Streams
    feed: Feed
    edition: list[Any]

    @property
    def rank(self) -> tuple[int, int]:
        return self.order.rank, self.order.world_size


@dataclass
class _Position:
    """Each pass has its own, so that one left unfinished cannot move a later one."""

    epoch: int
    delivered: int = 0
    has_begun: bool = False


class Loader:
    """Batches of augmented patches, in place of a CacheDataset and a DataLoader.

    The steps before the first random one run once, when the loader is first used. Each pass over
    the loader is the next epoch. A case's draws depend on `seed`, the epoch and its index alone.
    A batch is what `chain.batch` gives, with the index of each patch's case under "case_index".

    Args:
        data: dictionaries of paths or arrays, or a Decathlon or nnU-Net dataset folder.
        batch_size: counts cases, each of which may give several patches.
        device: where images are cached, augmented and delivered. None is the CPU.
        drop_last: drop the cases that would need padding among the ranks, and a last short batch.
        gpu_budget, host_budget: bytes for the cache. What fits neither is read from disk. The
            defaults are a quarter of the GPU's free memory, and half the host's among its ranks.
        cache_dir: keeps every case for later runs and other processes. Without it, those past the
            budgets go to a temporary folder.
        cache_key: stands for the code in cached steps. Change it whenever that changes.
        on_error: whether a case that cannot be prepared raises, or is skipped with a warning.
        fixed_shards: each rank keeps the same cases in every epoch, and caches only those.
        rank, world_size: by default those of torch.distributed, or of torchrun.
        num_workers: threads that prepare cases.
        prefetch: how many batches are made ahead, on a thread and a stream of their own.
        progress: whether to show a bar while cases are prepared. None means on a terminal.
    """

    __module__ = "voxaug"

    def __init__(
        self,
        data: Iterable[Mapping[Any, Any]] | str | os.PathLike[str],
        chain: Any,
        batch_size: int = 1,
        device: Any = None,
        seed: int = 0,
        *,
        shuffle: bool = True,
        drop_last: bool = False,
        gpu_budget: float | None = None,
        host_budget: float | None = None,
        cache_dir: str | os.PathLike[str] | None = None,
        cache_key: str | None = None,
        on_error: Literal["raise", "skip"] = "raise",
        fixed_shards: bool = False,
        rank: int | None = None,
        world_size: int | None = None,
        num_workers: int | None = None,
        prefetch: int = 2,
        progress: bool | None = None,
    ) -> None:
        if on_error not in ("raise", "skip"):
            raise Error(f"Loader: on_error must be 'raise' or 'skip', got {on_error!r}")
        if cache_key is not None and cache_dir is None:
            raise Error("Loader: cache_key needs a cache_dir")
        self._cases = _as_cases(data)
        self._split = Split(chain)
        self._batch_size = _at_least("batch_size", batch_size, 1)
        self._device = _device_name(device)
        self._seed = _at_least("seed", seed, 0)
        self._shuffle = shuffle
        self._drop_last = drop_last
        self._budgets = _in_bytes("gpu_budget", gpu_budget), _in_bytes("host_budget", host_budget)
        if self._device == "cpu" and gpu_budget:
            raise Error("Loader: gpu_budget needs a GPU as the device")
        self._folder = None if cache_dir is None else Path(cache_dir).expanduser().absolute()
        self._cache_key = cache_key
        if cache_dir is not None:
            self._split.fingerprint(cache_key)  # Refuses a chain that needs a cache_key.
        self._skips = on_error == "skip"
        self._fixed_shards = fixed_shards
        self._given_rank = _given_rank(rank, world_size)
        default_workers = min(_core.num_threads(), _MOST_WORKERS)
        self._workers = _at_least(
            "num_workers", default_workers if num_workers is None else num_workers, 0
        )
        self._prefetch = _at_least("prefetch", prefetch, 0)
        self._progress = progress
        self._position = _Position(epoch=0)
        self._prepared: _Ready | None = None

    def __getstate__(self) -> dict[str, Any]:
        """A copy, as in a spawned process, prepares its own cases."""
        return self.__dict__ | {"_prepared": None}

    def __len__(self) -> int:
        """The number of batches in an epoch, which is the same on every rank."""
        return len(self._ready.order)

    def __iter__(self) -> Iterator[Any]:
        order, _, stream, feed, _ = self._ready
        if self._position.has_begun:
            self._position = _Position(self.epoch + 1)
        position, seed, epoch = self._position, self._seed, self.epoch
        position.has_begun = True
        waiting = order.batches(seed, epoch)[position.delivered :]
        made = ahead(
            lambda cases: feed.batch(seed, epoch, cases), waiting, threads=1, depth=self._prefetch
        )
        with closing(made):
            for batch, ready in made:
                batch = stream.hand_over(batch, ready)  # A batch that is refused does not count.
                position.delivered += 1
                yield batch

    @property
    def batch_size(self) -> int:
        """The number of cases in a batch."""
        return self._batch_size

    @property
    def epoch(self) -> int:
        """The one that is under way, or that the next pass has been set to."""
        return self._position.epoch

    def set_epoch(self, epoch: int) -> None:
        """Make the next pass this epoch. A position loaded within it is kept."""
        if self._position.has_begun or epoch != self.epoch:
            self._position = _Position(_at_least("epoch", epoch, 0))

    @property
    def sampler(self) -> "Loader":
        """Trainers call `loader.sampler.set_epoch`."""
        return self

    def state_dict(self) -> dict[str, Any]:
        """The position after the last batch that was delivered. It is the same on every rank."""
        has_ended = self._position.delivered >= max(len(self), 1)
        return {
            "version": _STATE_VERSION,
            "seed": self._seed,
            "epoch": self.epoch + has_ended,
            "batch": 0 if has_ended else self._position.delivered,
            "layout": self._layout(),
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Make the next pass go on from `state`, with its seed."""
        if not isinstance(state, Mapping) or state.get("version") != _STATE_VERSION:
            raise Error(
                f"Loader: expected a state of version 1 from state_dict, got {state!r:.200}"
            )
        seed, epoch, batch = (
            _at_least(name, state.get(name), 0) for name in ("seed", "epoch", "batch")
        )
        if batch > 0 and state.get("layout") != self._layout():
            raise Error(
                f"Loader: a state from within an epoch needs the layout {state.get('layout')}, "
                f"but this loader has {self._layout()}"
            )
        self._seed, self._position = seed, _Position(epoch, batch)

    def replay(self, case_index: int, epoch: int | None = None) -> Any:
        """The patches that one case gives in an epoch, as a batch. None is `self.epoch`."""
        made = self._ready.feed.batch(self._seed, self._epoch_or(epoch), [self._own(case_index)])
        return self._ready.stream.hand_over(*made)

    def draws(self, case_index: int, epoch: int | None = None) -> list[list[dict[str, Any]]]:
        """For each of those patches, the native random steps that fired, with their parameters."""
        return self._ready.feed.draws(self._seed, self._epoch_or(epoch), self._own(case_index))

    @property
    def cached_bytes(self) -> dict[str, int]:
        """How much of the cache is on the "gpu", on the "host", and on "disk" alone."""
        return dict(self._ready.cache.used)

    @property
    def _ready(self) -> _Ready:
        """Waits for the first use, and starts again if the rank or a cached step changes."""
        known = self._given_rank or joined_rank()
        if self._prepared and (
            known not in (None, self._prepared.rank)
            or self._prepared.edition != self._split.edition()
        ):
            self._prepared = None
        if self._prepared is None:
            # As in a CacheDataset, turning tracking off later leaves the cases their affines.
            with tracking_as(self._split.tracking):
                self._prepared = self._prepare(*(known or _checked_rank(*announced_rank())))
        return self._prepared

    def _prepare(self, rank: int, world_size: int) -> _Ready:
        stream = Streams(self._device)
        stream.wait_for(self._cases)
        edition = self._split.edition()
        fingerprint = partial(self._split.fingerprint, self._cache_key)
        cache = Cache(self._split.prepare, stream.device, *self._budgets, self._folder, fingerprint)
        every = range(len(self._cases))
        own = every[rank::world_size] if self._fixed_shards else every
        # Ranks that share a folder start in different places, and so divide the work.
        start = 0 if self._fixed_shards else rank * len(own) // world_size
        self._fill(cache, stream, [*own[start:], *own[:start]], quiet=rank > 0)
        good = [index for index in own if index in cache]
        if not good:
            raise Error(
                f"Loader: rank {rank} of {world_size} has no usable case among {len(every)}"
            )
        has_own_shard = self._fixed_shards and world_size > 1
        order = Order(
            batch_size=self._batch_size,
            shuffle=self._shuffle,
            drop_last=self._drop_last,
            rank=rank,
            world_size=world_size,
            cases=good,
            shared_among=1 if has_own_shard else world_size,
            total=len(every) if has_own_shard else len(good),
        )
        if len(order) == 0:
            warnings.warn(
                f"Loader: with drop_last, {order.total} case(s) on {world_size} rank(s) fill no "
                f"batch of {self._batch_size}",
                stacklevel=1,
            )
        return _Ready(order, cache, stream, Feed(self._cases, cache, self._split, stream), edition)

    def _fill(self, cache: Cache, stream: Streams, indices: list[int], *, quiet: bool) -> None:
        def prepare(index: int) -> Prepared | Error:
            try:
                with naming(index, self._cases[index]):
                    return stream.finish(lambda: cache.prepare(self._cases[index]))
            except Error as error:
                # A full disk or memory, or a failing GPU, is no fault of the case.
                if not self._skips or isinstance(error, MemoryError | CacheError | DeviceError):
                    raise
                return error

        results = ahead(prepare, indices, threads=max(self._workers, 1), depth=self._workers)
        hidden = True if quiet else None if self._progress is None else not self._progress
        bar = tqdm(total=len(indices), desc="Preparing", unit="case", disable=hidden)
        with closing(results), bar:
            for index, result in zip(indices, results, strict=True):
                if isinstance(result, Error):
                    warnings.warn(f"Loader: skipping {result}", stacklevel=1)
                else:
                    with naming(index, self._cases[index]):
                        cache.keep(index, result)
                bar.update()

    def _epoch_or(self, epoch: int | None) -> int:
        return self.epoch if epoch is None else _at_least("epoch", epoch, 0)

    def _own(self, case_index: int) -> int:
        index = _at_least("case_index", case_index, 0)
        if index not in self._ready.cache:
            raise Error(f"Loader: case {index} is not among those that this rank has prepared")
        return index

    def _layout(self) -> dict[str, Any]:
        """What decides which batches an epoch has."""
        order = self._ready.order
        return {
            "cases": order.total,
            "batch_size": order.batch_size,
            "world_size": order.world_size,
            "shuffle": bool(order.shuffle),
            "drop_last": bool(order.drop_last),
            "fixed_shards": bool(self._fixed_shards),
        }


def _as_cases(data: Any) -> list[Sample]:
    if isinstance(data, str | os.PathLike):
        return read_dataset(data)
    if isinstance(data, Mapping) or not isinstance(data, Iterable):
        raise WrongTypeError(
            f"Loader: data must be a list of dictionaries or a folder, got {type(data).__name__}"
        )
    cases = list(data)
    for index, case in enumerate(cases):
        if not isinstance(case, Mapping):
            raise WrongTypeError(
                f"Loader: case {index} must be a dictionary, got {type(case).__name__}"
            )
    if not cases:
        raise Error("Loader: data has no cases")
    return [dict(case) for case in cases]


def _given_rank(rank: int | None, world_size: int | None) -> tuple[int, int] | None:
    if rank is None and world_size is None:
        return None
    if world_size is None or (rank is None and world_size != 1):
        raise Error("Loader: give both rank and world_size, or neither")
    return _checked_rank(rank or 0, world_size)


def _checked_rank(rank: int, world_size: int) -> tuple[int, int]:
    rank, world_size = _at_least("rank", rank, 0), _at_least("world_size", world_size, 1)
    if rank >= world_size:
        raise Error(f"Loader: rank must be from 0 to {world_size - 1}, got {rank}")
    return rank, world_size


def _device_name(device: Any) -> str:
    T.ToDevice("cpu" if device is None else device)  # Checks it.
    name = f"cuda:{device}" if isinstance(device, int) else str(device or "cpu")
    if name.startswith("cpu"):
        return "cpu"
    try:
        _core.require_cuda_driver()  # Counting the GPUs would start CUDA, and so forbid a fork.
    except Error as error:
        raise type(error)(f"Loader: the device is {name}, but {error}") from None
    return name


def _at_least(name: str, value: Any, least: int) -> int:
    try:
        number = operator.index(value)
    except TypeError:
        raise WrongTypeError(f"Loader: {name} must be an integer, got {value!r}") from None
    if number < least:
        raise Error(f"Loader: {name} must be at least {least}, got {number}")
    return number


def _in_bytes(name: str, budget: float | None) -> float | None:
    if budget is not None and not (isinstance(budget, Real) and float(budget) >= 0):
        raise Error(f"Loader: {name} must be a number of bytes, got {budget!r}")
    return budget
