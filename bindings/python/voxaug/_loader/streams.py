"""Makes batches on a CUDA stream of their own, and hands them over to the consumer's stream."""

import os
import sys
import weakref
from collections.abc import Callable, Mapping
from importlib import import_module
from importlib.util import find_spec
from typing import Any, NamedTuple, TypeVar

from voxaug import _core
from voxaug._image import Wrapped
from voxaug._lifetime import keep_until

_T = TypeVar("_T")


class _Place(NamedTuple):
    """A framework and a GPU. Each thread has a current stream for each such pair."""

    framework: str
    gpu: int


class _Made(NamedTuple):
    """A batch's arrays in one place, the stream that writes them, and the event that follows."""

    arrays: list[Any]
    stream: int
    ready: _core.Event


class Streams:
    """Orders work by each array's own device, since even a CPU loader may meet arrays on a GPU."""

    def __init__(self, device: str) -> None:
        self.device = device
        self._gpu: int | None = None
        self._cuda: Any = None
        self._own: Any = None
        self._latest: dict[_Place, _core.Event] = {}
        if device == "cpu":
            return
        # Each thread has a current GPU of its own, and the caller's is the one that is meant.
        current = _core.current_cuda_device()
        cuda = import_module("torch").cuda if find_spec("torch") else None
        if cuda is not None and cuda.is_available():
            self._cuda, current = cuda, cuda.current_device()
        self._gpu = int(device.partition(":")[2] or current)
        self.device = f"cuda:{self._gpu}"
        if self._cuda is not None:
            # A batch takes little of the GPU, and should not wait for a whole training step.
            self._own = self._cuda.Stream(self.device, priority=-1)

    def wait_for(self, value: Any) -> None:
        """Afterwards any stream may read the arrays in `value`, whichever stream wrote them."""
        for gpu in {self._gpu, *(place.gpu for place in _by_place(value))}:
            if gpu is not None:
                _core.synchronize(gpu)

    def outlive_batches(self, cache: Any) -> None:
        """Keeps a cache whose arrays were made on other streams, until the last batch is done."""
        weakref.finalize(self, _release, cache, self._latest, os.getpid()).atexit = False

    def on_thread(self, makes_batches: bool, work: Callable[[], _T]) -> _T:
        """Runs `work` with the loader's GPU and stream current.

        It also keeps this thread's allocations from spoiling a CUDA graph that another thread
        captures.
        """
        if self._gpu is None:
            return work()
        if self._cuda is None:
            return _core.call_on_gpu(self._gpu, work)
        # As under `torch.cuda.stream`, which would take a fifth of a batch's time.
        with self._cuda.device(self._gpu):
            callers = _core.torch_stream(self._gpu)
            self._cuda.set_stream(self._own if makes_batches else callers)
            try:
                return _core.call_on_gpu(self._gpu, work)
            finally:
                self._cuda.set_stream(callers)

    def run(self, make: Callable[[], Any]) -> tuple[Any, dict[_Place, _Made]]:
        """A batch, and what `hand_over` needs."""
        # A foreign step may queue work on our stream, and then fail or hide its result.
        places: dict[_Place, list[Any]] = {}
        if self._own is not None:
            places[_Place("torch", self._own.device_index)] = []
        try:
            batch = make()
            places |= _by_place(batch)
        finally:
            made = {place: _made_now(place, arrays) for place, arrays in places.items()}
            self._latest |= {place: part.ready for place, part in made.items()}
        return batch, made

    def hand_over(self, batch: Any, made: dict[_Place, _Made]) -> Any:
        """Afterwards the batch is as if the consumer's current streams had made it."""
        for place, (arrays, producer, ready) in made.items():
            consumer = _core.current_stream(*place)
            ready.precede(consumer)
            # The next batch must not take the memory while the consumer still reads it.
            if place.framework == "torch":
                for tensor in arrays:
                    _core.record_stream(tensor, place.gpu)
            elif producer or consumer:
                # CuPy has no record_stream, so the consumer gets memory of its own stream.
                copies = {id(array): _core.call_on_gpu(place.gpu, array.copy) for array in arrays}
                batch = _replaced(batch, copies)
                keep_until(_core.Event(place.gpu, consumer), arrays)
        return batch


def _made_now(place: _Place, arrays: list[Any]) -> _Made:
    stream = _core.current_stream(*place)
    return _Made(arrays, stream, _core.Event(place.gpu, stream))


def _release(cache: Any, latest: dict[_Place, _core.Event], owner: int) -> None:
    """Waits for the last batches. It takes `cache` only to keep it alive until then."""
    if os.getpid() == owner:
        for event in latest.values():
            event.wait()


def _by_place(value: Any) -> dict[_Place, list[Any]]:
    """Groups the GPU arrays within `value`.

    A build without CUDA leaves them to the foreign steps.
    """
    places: dict[_Place, list[Any]] = {}
    torch, cupy = sys.modules.get("torch"), sys.modules.get("cupy")
    unseen = [value] if _core.built_with_cuda() else []
    opened: set[int] = set()
    for part in unseen:
        if torch and isinstance(part, torch.Tensor):
            if (gpu := _core.gpu_of(part)) is not None:
                places.setdefault(_Place("torch", gpu), []).append(part)
        elif isinstance(part, (str, int, float)) or id(part) in opened:
            continue
        elif isinstance(part, (dict, list, tuple, Mapping)):
            opened.add(id(part))
            unseen += part if isinstance(part, (list, tuple)) else part.values()
        elif isinstance(part, Wrapped):
            unseen.append(part.array)
        elif cupy and isinstance(part, cupy.ndarray):
            places.setdefault(_Place("cupy", part.device.id), []).append(part)
        elif isinstance(part, _core.DeviceArray):
            places.setdefault(_Place("voxaug", part.__dlpack_device__()[1]), []).append(part)
    return places


def _replaced(value: Any, copies: dict[int, Any]) -> Any:
    """`value` with each array whose id is in `copies` swapped for its copy."""
    if isinstance(value, Wrapped):
        value.array = _replaced(value.array, copies)
    elif isinstance(value, dict):
        value.update({key: _replaced(entry, copies) for key, entry in value.items()})
    elif isinstance(value, list | tuple):
        make = getattr(value, "_make", type(value))
        return make(_replaced(element, copies) for element in value)
    return copies.get(id(value), value)
