"""The time and the memory of jobs that take long enough to be watched."""

import resource
import statistics
import threading
import time
from pathlib import Path
from typing import Any, NamedTuple

import torch

import harness

GIB = 2**30


class Cost(NamedTuple):
    seconds: float
    host: int
    """The most bytes that the first run took, above those that the process had before."""
    gpu: int
    result: Any


def cost_of(job: harness.Call, settings: harness.Settings, repeats: int = 0) -> Cost:
    """The time is the median of `repeats` more runs, or else that of the first."""
    has_gpu = settings.device != "cpu"

    def timed() -> tuple[float, Any]:
        began, result = time.perf_counter(), job()
        if has_gpu:
            torch.cuda.synchronize()
        return time.perf_counter() - began, result

    def watch() -> None:
        while not has_ended.wait(0.002):
            resident.append(_resident_bytes())

    if has_gpu:
        torch.cuda.reset_peak_memory_stats()
    allocated, resident = torch.cuda.memory_allocated(), [_resident_bytes()]
    has_ended, watcher = threading.Event(), threading.Thread(target=watch)
    watcher.start()
    try:
        first, result = timed()
    finally:
        has_ended.set()
        watcher.join()
    gpu = torch.cuda.max_memory_allocated() - allocated if has_gpu else 0
    seconds = statistics.median([timed()[0] for _ in range(repeats)] or [first])
    return Cost(seconds, max(resident) - resident[0], gpu, result)


def print_header(title: str) -> None:
    print()
    harness.print_row([title, "ms", "host, GiB", "GPU, GiB", "voxels that equal voxaug's"])
    harness.print_row(["---"] * 5)


def print_cost(row: str, cost: Cost, agreement: float | None = None) -> None:
    memory = (f"{size / GIB:.2f}" for size in (cost.host, cost.gpu))
    share = "" if agreement is None else f"{agreement:.4%}"
    harness.print_row([row, harness.rounded(1e3 * cost.seconds), *memory, share])


def _resident_bytes() -> int:
    return int(Path("/proc/self/statm").read_text().split()[1]) * resource.getpagesize()
