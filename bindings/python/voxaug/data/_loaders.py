"""MONAI's loaders, on voxaug's engine wherever that gives the same batches."""

import copy
import multiprocessing
from collections.abc import Callable, Iterator
from contextlib import closing
from functools import partial
from typing import Any

import monai.data
import torch

from voxaug import _ranks, _settings, _usage
from voxaug._reprs import as_keywords
from voxaug.data._datasets import Dataset, MeansMonais
from voxaug.data._eligibility import foreign_code_in, is_all_cached, why_not_engine
from voxaug.data._epochs import InProcesses, InTurn, ItemByItem, OnCallersThread, OnThreads, waiting
from voxaug.data._reader import Reader
from voxaug.transforms._random import Seeded


class DataLoader(monai.data.DataLoader, metaclass=MeansMonais):
    """Gives the same batches as MONAI's, for the same seed and the same `num_workers`.

    The transforms of a batch are planned together, and write directly into its tensors. The workers
    are threads, unless they would run code other than voxaug's. The arguments are those of torch's
    DataLoader.
    """

    def __init__(self, dataset: Any, num_workers: int = 0, **kwargs: Any) -> None:
        monai.data.DataLoader.__init__(self, dataset, num_workers, **kwargs)
        # A program may still be about to choose its GPU.
        is_placed = not _wants_gpu() or torch.cuda.is_initialized()
        if is_placed and why_not_engine(self) is None:
            self._reader()

    def __repr__(self) -> str:
        is_ours = Dataset in type(self.dataset).__mro__
        dataset = repr(self.dataset) if is_ours else type(self.dataset).__name__
        settings = {name: vars(self).get(name) for name in ("batch_size", "num_workers")}
        return f"<{type(self).__name__} of {dataset}, {', '.join(as_keywords(settings))}>"

    def _get_iterator(self) -> Any:
        if reason := why_not_engine(self):
            return self._in_torch(reason)
        reader = self._reader()
        if self.num_workers == 0:
            return OnCallersThread(self, reader)
        if reason := self._why_processes():
            return self._in_torch(reason)
        is_quick = reader.is_on_gpu and is_all_cached(self.dataset)
        return (InTurn if is_quick else OnThreads)(self, reader)

    def _why_processes(self) -> str | None:
        if self.worker_init_fn not in (None, monai.data.utils.worker_init_fn):
            return "it has a worker_init_fn of its own"
        return foreign_code_in(self)

    def _reader(self) -> Reader:
        """A Reader with the cache indexed and uploaded, so that a forked worker inherits it."""
        device = "cpu"
        if _wants_gpu():
            reason = self._why_processes() if self.num_workers else foreign_code_in(self)
            if reason:
                _usage.note("loader", f"stayed on the CPU: {reason}")
            device = "cpu" if reason else _gpu()
        reader = Reader(self.dataset, device)
        with _usage.timing("time", "filling caches"):
            reader.prepare()
        return reader

    def _in_torch(self, reason: str) -> Any:
        kept = "kept its worker processes" if self.num_workers else "took its items one by one"
        _usage.note("loader", f"{kept}: {reason}")
        loader = copy.copy(self)
        loader.worker_init_fn = partial(_begin_worker, self.worker_init_fn)
        return InProcesses(loader) if self.num_workers else ItemByItem(loader)


class ThreadDataLoader(monai.data.ThreadDataLoader, DataLoader):
    """A `DataLoader` that fills a buffer of batches from a background thread."""

    def __iter__(self) -> Iterator[Any]:
        source = _ending_with_any_error(DataLoader.__iter__(self))
        with closing(
            iter(monai.data.ThreadBuffer(source, self.buffer_size, self.buffer_timeout))
        ) as batches:
            while True:
                with waiting():
                    batch = next(batches, batches)
                if batch is batches:
                    return
                if isinstance(batch, Exception):
                    raise batch
                yield from [batch] * self.repeats


def _ending_with_any_error(batches: Iterator[Any]) -> Iterator[Any]:
    """An error on the buffer's thread would otherwise pass for the end of the epoch."""
    try:
        yield from batches
    except Exception as error:
        yield error


def _wants_gpu() -> bool:
    return _settings.drop_in_device not in (None, "cpu")


def _gpu() -> str:
    """The GPU to use: the current one, or that of the local rank if the program has chosen none."""
    if (device := str(_settings.drop_in_device)) != "cuda":
        return device
    return f"cuda:{torch.cuda.current_device() or _ranks.local_rank() % torch.cuda.device_count()}"


def _begin_worker(then: Callable[[int], None] | None, number: int) -> None:
    Seeded.repeats_as_monai = multiprocessing.parent_process() is not None
    if then is not None:
        then(number)
