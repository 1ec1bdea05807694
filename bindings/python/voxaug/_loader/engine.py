"""A loader that has been set up for one rank: the cache in C++, and the callbacks that it uses."""

import atexit
import sys
import threading
import warnings
import weakref
from collections.abc import Callable, Generator
from time import perf_counter
from typing import Any

from tqdm.auto import tqdm

from voxaug import _core
from voxaug._loader.arguments import Settings
from voxaug._loader.batches import Batches
from voxaug._loader.cases import Cases
from voxaug._loader.data import Fetched
from voxaug._loader.global_generators import watching_global_generators
from voxaug._loader.sampling import Sampling
from voxaug._loader.seeds import words_of
from voxaug._loader.split import Split
from voxaug._loader.streams import Streams
from voxaug._loader.values import Sample
from voxaug.transforms._monai import tracking_as

_WORTH_A_THREAD = 0.5e-3
"""If the next batch is asked for within this many seconds, a prefetch thread does not pay off."""

_passes: weakref.WeakSet[_core.Pass] = weakref.WeakSet()


@atexit.register
def _stop_passes() -> None:
    """Stops the loaders' threads before the interpreter shuts down, since they call Python."""
    for running in list(_passes):
        running.stop()


class Engine:
    def __init__(
        self,
        data: list[Sample] | Fetched,
        split: Split,
        settings: Settings,
        rank: tuple[int, int],
        *,
        collates: bool,
        progress: bool | None,
    ) -> None:
        self.rank = rank
        self.edition = split.edition()
        self._is_foreign = split.has_foreign_rest()
        self._is_awaited = False
        self._streams = Streams(settings.device)
        self._streams.wait_for(data)
        self._cases = Cases(data, split, settings, self._streams)
        self._batches = Batches(data, self._cases, split, self._streams, collates=collates)
        options = settings.for_rank(*rank) | {"device": self._streams.device}
        if not split.can_prepare():
            options["fill"] = "verified"  # Later there would be no way to prepare a case.
        # As in a CacheDataset, turning tracking off later leaves the cases their affines.
        with tracking_as(split.tracking), _Bar(progress if rank[0] == 0 else False) as bar:
            self.feed = _core.Feed(self._cases, options, bar.show)
        self._cases.is_filling = False
        self._streams.outlive_batches(self.feed)
        if self.feed.batch_count == 0:
            warnings.warn(
                f"Loader: with drop_last, {self.feed.total} case(s) on {rank[1]} rank(s) fill no "
                f"batch of {settings.batch_size}",
                stacklevel=1,
            )

    def run(
        self, seed: int, epoch: int, first: int, sampling: Sampling | None
    ) -> Generator[Any, None, None]:
        """The batches of one epoch. Its threads have ended once the generator is closed."""
        sampled, is_shard = (
            (sampling.indices(epoch), sampling.is_shard) if sampling else (None, True)
        )
        make = self._batches.make
        running = self.feed.start(words_of(seed), epoch, first, sampled, is_shard, make)
        _passes.add(running)
        try:
            self._choose_thread(running)
            for made in running:
                batch = self._streams.hand_over(*made)
                left = perf_counter()
                yield batch
                self._is_awaited = perf_counter() - left < _WORTH_A_THREAD
                self._choose_thread(running)
        finally:
            # The garbage collector may close this on one of the threads that it would wait for.
            if _core.is_loader_thread():
                threading.Thread(target=self._stop, args=(running, make)).start()
            else:
                running.stop()
            # An error's traceback would keep it, and a fork would seem to be within it.
            del running

    def _choose_thread(self, running: _core.Pass) -> None:
        """Starts prefetching. Timing decides that only where the thread cannot change the batch."""
        torch = sys.modules.get("torch")
        if (
            self._is_foreign
            or not self._is_awaited
            or (torch and torch.is_inference_mode_enabled())
        ):
            running.prefetch()

    def _stop(self, running: _core.Pass, make: Callable[..., Any]) -> None:
        """Takes `make` only to keep it alive until the threads that call it have ended."""
        running.stop()

    def replay(self, seed: int, epoch: int, index: int, sampling: Sampling | None) -> Any:
        return self._streams.hand_over(
            *self._again(seed, epoch, index, sampling, self._batches.make)
        )

    def draws(self, seed: int, epoch: int, index: int, sampling: Sampling | None) -> Any:
        return self._again(seed, epoch, index, sampling, self._batches.draws)

    def _again(
        self, seed: int, epoch: int, index: int, sampling: Sampling | None, make: Callable[..., Any]
    ) -> Any:
        is_shard = sampling.is_shard if sampling else None
        watched = watching_global_generators(make)
        return self.feed.replay(words_of(seed), epoch, index, is_shard, watched)


class _Bar:
    """A progress bar that appears only if there is a case to prepare.

    None shows it on a terminal.
    """

    def __init__(self, is_shown: bool | None) -> None:
        self._is_hidden = None if is_shown is None else not is_shown
        self._bar: Any = None

    def show(self, done: int, total: int) -> None:
        if total and self._bar is None:
            self._bar = tqdm(total=total, desc="Preparing", unit="case", disable=self._is_hidden)
        if total:
            self._bar.update(done - self._bar.n)

    def __enter__(self) -> "_Bar":
        return self

    def __exit__(self, *_: object) -> None:
        if self._bar is not None:
            self._bar.close()
