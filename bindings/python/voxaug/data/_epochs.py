"""The iterators of a DataLoader. torch's base class draws the sample order and the base seed."""

import itertools
import threading
from collections import deque
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import AbstractContextManager, nullcontext, suppress
from functools import cache, partial
from typing import Any

import torch
from torch.utils.data.dataloader import (
    _BaseDataLoaderIter,
    _MultiProcessingDataLoaderIter,
    _SingleProcessDataLoaderIter,
)

from voxaug import _core, _usage
from voxaug._loader.streams import Streams
from voxaug.data._eligibility import is_all_cached
from voxaug.data._reader import Reader
from voxaug.data._workers import Maker, Worker
from voxaug.transforms import _monai


def waiting() -> AbstractContextManager[None]:
    return _usage.timing("time", "waiting for batches")


class _Epoch(_BaseDataLoaderIter):
    def __init__(self, loader: Any, device: str = "cpu") -> None:
        self._consumer = threading.get_ident()
        self._stream = None if device == "cpu" else torch.cuda.current_stream(device)
        super().__init__(loader)

    def __next__(self) -> Any:
        if threading.get_ident() == self._consumer:
            with waiting():
                return super().__next__()
        # A ThreadDataLoader asks on a thread of its own, which has another current stream.
        with torch.cuda.stream(self._stream) if self._stream else nullcontext():
            return super().__next__()


class ItemByItem(_Epoch, _SingleProcessDataLoaderIter): ...


class InProcesses(_Epoch, _MultiProcessingDataLoaderIter): ...


class OnCallersThread(_Epoch):
    """For `num_workers=0`. The dataset's own steps make each batch when it is asked for."""

    def __init__(self, loader: Any, reader: Reader) -> None:
        super().__init__(loader, reader.device)
        self._make = Maker(reader, loader, pins=self._pin_memory)

    def _next_data(self) -> Any:
        return self._make(self._next_index())


class _WithWorkers(_Epoch):
    """Assigns batches to workers as torch does. A worker is a saved state of the generators."""

    def __init__(self, loader: Any, reader: Reader, copies: int) -> None:
        super().__init__(loader, reader.device)
        readers = [reader.for_worker() for _ in range(copies)]
        self._workers = [
            Worker(
                readers[number % copies], loader, self._base_seed + number, pins=self._pin_memory
            )
            for number in range(loader.num_workers)
        ]
        self._lookahead = loader.prefetch_factor * loader.num_workers
        self._waiting: deque[tuple[int, list[int]]] = deque()
        self._reset(loader, first_iter=True)

    def _reset(self, loader: Any, first_iter: bool = False) -> None:
        # Workers that persist have made all that they were asked for, and drawn for it.
        while self._has_more():
            with suppress(Exception):
                self._take()()
        super()._reset(loader, first_iter)
        self._turns = itertools.cycle(range(len(self._workers)))
        self._ask(self._lookahead)

    def _ask(self, count: int) -> None:
        """The sampler stays as far ahead as in torch, since it may use a global generator."""
        with suppress(StopIteration):
            for _ in range(count):
                indices = self._next_index()
                self._waiting.append((next(self._turns), indices))

    def _next_data(self) -> Any:
        if not self._has_more():
            raise StopIteration
        batch = self._take()
        self._ask(1)
        return batch()

    def _has_more(self) -> bool:
        return bool(self._waiting)

    def _take(self) -> Callable[[], Any]:
        """What gives the next batch."""
        number, indices = self._waiting.popleft()
        return partial(self._workers[number], indices)


class InTurn(_WithWorkers):
    """Runs the workers on the caller's thread, which is quicker if the cache is on the GPU."""

    def __init__(self, loader: Any, reader: Reader) -> None:
        super().__init__(loader, reader, copies=1)


class OnThreads(_WithWorkers):
    def __init__(self, loader: Any, reader: Reader) -> None:
        # One thread is enough where each batch keeps all of the pool, or the GPU, busy.
        has_pool = reader.device != "cpu" or _core.num_threads() >= loader.num_workers
        count = 1 if has_pool and is_all_cached(loader.dataset) else loader.num_workers
        self._most_begun = max(2, loader.prefetch_factor * count)
        self._begun: deque[Future[Any]] = deque()
        self._streams = _streams_of(reader.device)
        gpu = (
            torch.cuda.current_device() if loader.pin_memory and torch.cuda.is_available() else None
        )
        begin = partial(_begin_thread, _monai.tracking(), gpu)
        self._threads = [ThreadPoolExecutor(1, "voxaug-loader", begin) for _ in range(count)]
        super().__init__(loader, reader, count)

    def _ask(self, count: int) -> None:
        super()._ask(count)
        while self._waiting and len(self._begun) < self._most_begun:
            thread = self._threads[self._waiting[0][0] % len(self._threads)]
            make = partial(self._streams.run, super()._take())
            self._begun.append(thread.submit(self._streams.on_thread, True, make))

    def _has_more(self) -> bool:
        self._ask(0)
        return bool(self._begun)

    def _next_data(self) -> Any:
        if not (self._has_more() or self._persistent_workers):
            self._shutdown_workers()
        return super()._next_data()

    def _take(self) -> Callable[[], Any]:
        if wait([self._begun[0]], self._timeout or None).not_done:
            raise RuntimeError(f"DataLoader timed out after {self._timeout} seconds")
        made = self._begun.popleft()
        return lambda: self._streams.hand_over(*made.result())

    def _shutdown_workers(self) -> None:
        for thread in getattr(self, "_threads", ()):
            thread.shutdown(wait=False, cancel_futures=True)

    __del__ = _shutdown_workers


@cache
def _streams_of(device: str) -> Streams:
    """torch keeps freed memory for the stream that had it, so all epochs share one."""
    return Streams(device)


def _begin_thread(tracking: bool | None, gpu: int | None) -> None:
    """Gives a thread the caller's current settings, as a forked worker would inherit them."""
    _monai.own_tracking.set(tracking)
    if gpu is not None:
        torch.cuda.set_device(gpu)
