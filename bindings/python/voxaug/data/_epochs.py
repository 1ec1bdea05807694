"""The iterators of a DataLoader. torch's base class draws the order and the seed for them all."""

import threading
import warnings
from collections import deque
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cache, partial
from typing import Any

import monai.data
import torch
from torch.utils.data._utils.pin_memory import pin_memory
from torch.utils.data.dataloader import (
    _BaseDataLoaderIter,
    _MultiProcessingDataLoaderIter,
    _SingleProcessDataLoaderIter,
)

import voxaug.transforms as T
from voxaug import _core, _usage
from voxaug._loader.streams import Streams
from voxaug.data._eligibility import STACKING, is_all_cached
from voxaug.data._reader import Reader, leaves_of
from voxaug.transforms import _monai
from voxaug.transforms._random import REPEATED_DRAWS
from voxaug.transforms._steps import steps_within

_AHEAD_OF_ONE_THREAD = 2


class _Maker:
    """From a batch's indices to the batch. It holds no iterator, so that one can end at any time."""

    def __init__(self, reader: Reader, loader: Any, *, pins: bool) -> None:
        self._reader = reader
        self._collate = None if loader.collate_fn in STACKING else loader.collate_fn
        self._pins = pins and reader.device == "cpu"

    def __call__(self, indices: list[int]) -> Any:
        with _usage.timing("time", "making batches"):
            batch = self._reader.batch(indices, self._collate, pins=self._pins)
            return pin_memory(batch) if self._pins else batch


def waiting() -> AbstractContextManager[None]:
    return _usage.timing("time", "waiting for batches")


class _Epoch(_BaseDataLoaderIter):
    def __init__(self, loader: Any) -> None:
        self._consumer = threading.get_ident()
        super().__init__(loader)

    @property
    def _is_buffered(self) -> bool:
        """A ThreadDataLoader asks for the batches on a thread of its own."""
        return threading.get_ident() != self._consumer

    def __next__(self) -> Any:
        with nullcontext() if self._is_buffered else waiting():
            return super().__next__()


class ItemByItem(_Epoch, _SingleProcessDataLoaderIter): ...


class InProcesses(_Epoch, _MultiProcessingDataLoaderIter): ...


class OnCallersThread(_Epoch):
    """Without workers. The dataset's own steps draw, and only when a batch is asked for."""

    def __init__(self, loader: Any, reader: Reader) -> None:
        super().__init__(loader)
        self._make = _Maker(reader, loader, pins=self._pin_memory)
        self._stream = None if reader.device == "cpu" else torch.cuda.current_stream(reader.device)

    def _next_data(self) -> Any:
        indices = self._next_index()
        with (
            torch.cuda.stream(self._stream) if self._stream and self._is_buffered else nullcontext()
        ):
            return self._make(indices)


class OnThreads(_Epoch):
    """Each worker is a copy of the chain, and gets the seed and the batches of torch's process."""

    def __init__(self, loader: Any, reader: Reader) -> None:
        super().__init__(loader)
        self._workers = [
            _Maker(self._seeded(reader.for_worker(), loader, number), loader, pins=self._pin_memory)
            for number in range(loader.num_workers)
        ]
        self._streams = _streams_of(reader.device)
        self._lookahead = loader.prefetch_factor * loader.num_workers
        # One thread is enough where each batch keeps all of the pool, or the GPU, busy.
        has_pool = reader.device != "cpu" or _core.num_threads() >= loader.num_workers
        count = 1 if has_pool and is_all_cached(loader.dataset) else loader.num_workers
        self._most_begun = (
            min(self._lookahead, _AHEAD_OF_ONE_THREAD) if count == 1 else self._lookahead
        )
        gpu = torch.cuda.current_device() if self._pin_memory else None
        begin = partial(_begin_thread, _monai.tracking(), gpu)
        self._threads = [ThreadPoolExecutor(1, "voxaug-loader", begin) for _ in range(count)]
        self._waiting: deque[list[int]] = deque()
        self._begun: deque[Future[Any]] = deque()
        self._reset(loader, first_iter=True)

    def _seeded(self, worker: Reader, loader: Any, number: int) -> Reader:
        chains = [leaf.transform for leaf in leaves_of(worker.dataset)]
        for chain in chains:
            chain._seeded_in = None
        if loader.worker_init_fn is not None:
            monai.data.utils.set_rnd(worker.dataset, self._base_seed + number)
        if any(chain._seeded_in is None and _draws(chain) for chain in chains):
            warnings.warn(REPEATED_DRAWS, stacklevel=1)
        return worker

    def _reset(self, loader: Any, first_iter: bool = False) -> None:
        # Workers that persist have made all that they were asked for, and drawn for it.
        while self._begun:
            self._begun.popleft().exception()
            self._begin_waiting()
        super()._reset(loader, first_iter)
        self._dealt = 0
        self._ask(self._lookahead)

    def _ask(self, count: int) -> None:
        """The sampler is as far ahead as torch has it, since it may draw from a global generator."""
        with suppress(StopIteration):
            for _ in range(count):
                self._waiting.append(self._next_index())
        self._begin_waiting()

    def _begin_waiting(self) -> None:
        while self._waiting and len(self._begun) < self._most_begun:
            number = self._dealt % len(self._workers)
            make = partial(
                self._streams.run, partial(self._workers[number], self._waiting.popleft())
            )
            thread = self._threads[number % len(self._threads)]
            self._begun.append(thread.submit(self._streams.on_thread, True, make))
            self._dealt += 1

    def _next_data(self) -> Any:
        if not self._begun:
            if not self._persistent_workers:
                self._shutdown_workers()
            raise StopIteration
        if wait([self._begun[0]], self._timeout or None).not_done:
            raise RuntimeError(f"DataLoader timed out after {self._timeout} seconds")
        made = self._begun.popleft()
        self._ask(1)
        return self._streams.hand_over(*made.result())

    def _shutdown_workers(self) -> None:
        for thread in getattr(self, "_threads", ()):
            thread.shutdown(wait=False, cancel_futures=True)

    __del__ = _shutdown_workers


@cache
def _streams_of(device: str) -> Streams:
    """torch keeps freed memory for the stream that had it, so all epochs share one."""
    return Streams(device)


def _begin_thread(tracking: bool | None, gpu: int | None) -> None:
    """A forked worker keeps the settings that the process had then."""
    _monai.own_tracking.set(tracking)
    if gpu is not None:
        torch.cuda.set_device(gpu)


def _draws(chain: Any) -> bool:
    steps = (step for step in steps_within(chain) if type(step) is not T.Compose)
    return any(isinstance(step, _monai.Randomizable) for step in steps)
