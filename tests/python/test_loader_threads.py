"""The threads, the stream and the memory of a Loader."""

import fcntl
import gc
import os
import signal
import threading
import time
import weakref

import monai
import numpy as np
import pytest
import torch

import processes
import voxaug
import voxaug.transforms as T
from loading import (
    augmentation,
    loader,
    loader_threads,
    patches,
    preparation,
    resident_bytes,
    write_cases,
)
from parity import assert_values, to_numpy


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    return write_cases(tmp_path_factory.mktemp("cases"), 7)


def wait_for_stopping():
    """The thread that stops a collected pass inherits its name, and outlives Python's `join`."""
    deadline = time.monotonic() + 60
    while loader_threads() and time.monotonic() < deadline:
        time.sleep(0.01)


def test_each_thread_gets_its_own_copy_of_an_unsafe_step():
    all_inside = threading.Barrier(3, timeout=60)

    class Remembering(monai.transforms.Transform, monai.transforms.ThreadUnsafe):
        def __call__(self, data):
            self.seen = data["a"]
            all_inside.wait()
            return data | {"b": self.seen}

    [batch] = voxaug.Loader([{"a": n} for n in range(3)], Remembering(), 3, num_workers=3)
    assert batch["b"].tolist() == batch["a"].tolist()


def test_no_thread_outlives_a_loop(cases, device):
    def train(interrupt):
        for _ in batches:
            assert loader_threads()
            interrupt()

    batches = loader(cases, 1, device)
    with pytest.raises(ZeroDivisionError):
        train(lambda: 1 / 0)
    assert not loader_threads()
    for _ in batches:
        break
    assert not loader_threads()


@pytest.mark.parametrize("foreign", [[], [dict]])
def test_a_thread_starts_once_the_loop_takes_its_time(foreign, cases, device, monkeypatch):
    now = [0.0]
    monkeypatch.setattr("voxaug._loader.engine.perf_counter", lambda: now[0])
    batches = voxaug.Loader(cases, [*preparation(), *augmentation(), *foreign], 1, device)
    expected = patches(batches)
    batches.set_epoch(0)
    got, has_thread = [], []
    for number, batch in zip(range(len(batches)), batches, strict=True):
        got += patches([batch])
        has_thread.append(bool(loader_threads()))
        now[0] += number >= 1
    assert got == expected
    assert has_thread[:3] == [bool(foreign), bool(foreign), True]


def test_batches_can_be_trained_on_whatever_mode_they_were_drawn_in(cases, device):
    batches = loader(cases, 1, device)
    with torch.inference_mode():
        drawn = [*batches, *batches]
    assert not any(batch["image"].is_inference() for batch in drawn)


@pytest.mark.parametrize("stage", ["preparing", "augmenting"])
def test_ctrl_c_leaves_no_thread(stage, cases):
    pressed = threading.Semaphore(1)

    def press_ctrl_c(value):
        if value.min() >= 3 and pressed.acquire(blocking=False):
            os.kill(os.getpid(), signal.SIGINT)
        return value

    steps = [*preparation(), *(augmentation() if stage == "augmenting" else [])]
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    try:
        with pytest.raises(KeyboardInterrupt):
            list(
                voxaug.Loader(cases * 20, [*steps, T.Lambdad("image", press_ctrl_c)], shuffle=False)
            )
    finally:
        signal.signal(signal.SIGINT, handler)
    assert not loader_threads()


def test_memory_is_flat_over_ten_thousand_batches(cases, device):
    def memory():
        return resident_bytes() + (torch.cuda.memory_reserved() if device == "cuda" else 0)

    monai.data.set_track_meta(False)
    budgets = {"gpu_budget": 0 if device == "cpu" else 1e5, "host_budget": 2e5}
    batches = loader((cases * 15)[:100], 1, device, **budgets)
    assert all(batches.cached_bytes[tier] for tier in ("host", "disk"))
    levels = []
    for _ in range(110):
        for count, _ in enumerate(batches, 1):
            # The pool of pinned buffers grows for as long as the host runs ahead of a busy GPU.
            if device == "cuda" and count % 5 == 0:
                torch.cuda.synchronize()
        assert count == 100
        levels.append(memory())
    # One patch left behind in each batch would add 20 MB.
    assert levels[-1] - levels[9] < 4 << 20


@pytest.mark.gpu
def test_a_slow_consumer_on_its_own_stream_gets_whole_batches(cases):
    expected = [to_numpy(batch["image"]) for batch in loader(cases * 4)]
    copies = []
    with torch.cuda.stream(torch.cuda.Stream()):
        for batch in loader(cases * 4, device="cuda"):
            torch.cuda._sleep(10_000_000)
            copies.append(batch["image"].as_tensor().clone())
    torch.cuda.synchronize()
    assert_values(torch.cat(copies), np.concatenate(expected))


FORKING = """
import os, numpy as np, voxaug, voxaug.transforms as T
data = [{"image": np.full((1, 4, 4), n, np.float32)} for n in range(9)]
loader = voxaug.Loader(data, T.RandFlipd("image"), host_budget=0)

def in_child(work):
    if os.fork() == 0:
        try:
            print(work())
        except voxaug.Error as error:
            print(error)
        sys.exit()
    assert os.wait()[1] == 0

replay = lambda: int(loader.replay(3)["image"].max())
running = iter(loader)
next(running)
in_child(replay)
in_child(lambda: next(running))
list(running)
in_child(lambda: (replay(), len(list(loader))))
data[0]["image"] = data[0]["image"][:, 1:]
uneven = voxaug.Loader(data, T.RandFlipd("image"), 2, sampler=(order := [1, 2, 3, 4]))
list(uneven)
order[0] = 0
try:
    list(uneven)
except voxaug.Error:
    in_child(lambda: len(uneven.replay(3)["image"]))
next(iter(kept := iter(loader)))  # Its thread is still there at the exit.
"""


def test_a_fork_within_an_epoch_is_told_and_one_between_epochs_works():
    output = processes.run(FORKING, without=("monai", "torch"))
    replayed, went_on, between, after_error = output.splitlines()
    assert "forked within an epoch" in replayed
    assert went_on == replayed
    assert between == "(3, 9)"
    assert after_error == "1"


def test_a_loader_that_its_own_step_refers_to_is_collected():
    class Step:
        def __call__(self, sample):
            return sample

    step = Step()
    step.loader = voxaug.Loader([{"a": 1}] * 9, step)
    step.running = iter(step.loader)
    next(step.running)
    alive = weakref.ref(step.loader)
    del step
    # While the thread is in the step, that is not garbage.
    for _ in range(10):
        if alive() is not None:
            time.sleep(0.01)
            gc.collect()
    assert alive() is None
    assert not loader_threads()


def test_an_unfinished_pass_may_be_collected_on_its_own_thread():
    is_garbage, has_collected = threading.Event(), threading.Event()

    def collect(sample):
        if sample["a"] == 1 and is_garbage.wait(60):
            while running() is not None:  # Another thread's collection makes this one return.
                gc.collect()
            has_collected.set()
        return sample

    cycle = [iter(voxaug.Loader([{"a": n} for n in range(9)], collect, shuffle=False))]
    cycle.append(cycle)
    running = weakref.ref(cycle[0])
    next(cycle[0])
    del cycle
    is_garbage.set()
    assert has_collected.wait(60)
    wait_for_stopping()
    assert not loader_threads()


def test_or_within_a_replay():
    def collect(sample):
        if threading.current_thread() is threading.main_thread():
            cycle.clear()
        return sample

    batches = voxaug.Loader([{"a": n} for n in range(900)], collect, prefetch=900)
    cycle = [iter(batches)]
    next(cycle[0])
    assert batches.replay(3)["a"].tolist() == [3]
    wait_for_stopping()
    assert not loader_threads()


@pytest.mark.parametrize("workers", [0, 2])
def test_ctrl_c_ends_the_wait_for_another_process(workers, cases, tmp_path):
    len(loader(cases[:1], cache_dir=tmp_path))
    [entry] = tmp_path.iterdir()
    handler = signal.signal(signal.SIGINT, signal.default_int_handler)
    with entry.rename(entry.with_suffix(".part")).open() as draft:
        fcntl.flock(draft, fcntl.LOCK_EX)
        batches = loader(cases[:1], cache_dir=tmp_path, num_workers=workers)
        threading.Timer(0.3, os.kill, (os.getpid(), signal.SIGINT)).start()
        with pytest.raises(KeyboardInterrupt):
            len(batches)
    signal.signal(signal.SIGINT, handler)
    assert not loader_threads()
