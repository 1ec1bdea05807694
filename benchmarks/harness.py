"""Times voxaug beside its peers, and prints the rows as a Markdown table."""

import argparse
import platform
import statistics
import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass
from importlib.metadata import version
from pathlib import Path

import torch

import voxaug
from voxaug._reprs import counted

Call = Callable[[], object]
Average = Callable[[list[float]], float]

TURNS = 5


@dataclass
class Settings:
    device: str
    threads: int
    repeats: int
    only: list[str]

    def wants(self, row: str) -> bool:
        return not self.only or any(word in row for word in self.only)


def parser(description: str | None) -> argparse.ArgumentParser:
    """The options that every benchmark has."""
    result = argparse.ArgumentParser(description=description)
    result.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    result.add_argument("--threads", type=int, help="default: 1 on the CPU, all cores with a GPU")
    result.add_argument("--repeats", type=int, default=30, help="the fewest timed calls")
    result.add_argument("--only", nargs="*", default=[], help="words in the names of rows to run")
    return result


def start(options: argparse.Namespace, *peers: str) -> Settings:
    """Give voxaug and torch the same threads, and say what is measured on what."""
    threads = options.threads or (1 if options.device == "cpu" else torch.get_num_threads())
    torch.set_num_threads(threads)
    voxaug.set_num_threads(threads)
    print(f"\n{describe_machine(options.device, threads, *peers)}\n", flush=True)
    return Settings(options.device, threads, options.repeats, options.only)


def describe_machine(device: str, threads: int, *peers: str) -> str:
    gpu = "" if device == "cpu" else f"{torch.cuda.get_device_name(device)}, "
    packages = ", ".join(f"{name} {version(name)}" for name in ("torch", *peers))
    vectors = torch.backends.cpu.get_cpu_capability()
    return f"{gpu}{processor()} ({vectors}), {counted(threads, 'thread')}; {packages}"


def times_ms(
    calls: Sequence[Call],
    settings: Settings,
    average: Average = statistics.median,
    span: float = 0.3,
) -> list[float]:
    """Wall time from each call until the device has finished, after a warm-up.

    The calls take turns, so that a slow spell of the machine falls on all of them. Short calls are
    noisy and cheap, so they are repeated for `span` seconds, or ten times as long for a mean.
    """
    finish = torch.cuda.synchronize if settings.device != "cpu" else lambda: None

    def timed(call: Call) -> float:
        began = time.perf_counter()
        call()
        finish()
        return time.perf_counter() - began

    def repeats_of(call: Call) -> int:
        warm = timed(call)
        if warm < 1:
            warm = min(timed(call) for _ in range(2))
        seconds = span if average is statistics.median else 10 * span
        return max(settings.repeats, min(1000, int(seconds / warm)))

    repeats = [repeats_of(call) for call in calls]
    seconds: list[list[float]] = [[] for _ in calls]
    for turn in range(TURNS):
        for call, count, taken in zip(calls, repeats, seconds, strict=True):
            taken.extend(timed(call) for _ in range(turn, count, TURNS))
    return [1e3 * average(taken) for taken in seconds]


def moving(read_and_written: int, settings: Settings) -> Call:
    """The floor of work that must move so many bytes: a plain copy that moves as many."""
    shape = (2, (read_and_written + 31) // 32 * 16)
    source, target = torch.randint(255, shape, dtype=torch.uint8, device=settings.device)
    return lambda: target.copy_(source)


def compare(
    row: str,
    ours: Call,
    floor: Call,
    peers: Mapping[str, Call],
    settings: Settings,
    average: Average = statistics.median,
) -> None:
    """Print one row: our time, the floor's and each peer's."""
    our_ms, floor_ms, *times = times_ms([ours, floor, *peers.values()], settings, average)
    others = "; ".join(
        f"{name} {rounded(ms)} ({rounded(ms / our_ms)}x)"
        for name, ms in zip(peers, times, strict=True)
    )
    print_row([row, rounded(our_ms), f"{rounded(floor_ms)} ({our_ms / floor_ms:.1f}x)", others])


def print_header(title: str) -> None:
    print_row([title, "voxaug, ms", "floor (voxaug over it)", "peers (over voxaug)"])
    print_row(["---"] * 4)


def print_row(cells: Iterable[str]) -> None:
    print("| " + " | ".join(cells) + " |", flush=True)


def rounded(number: float) -> str:
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def processor() -> str:
    info = Path("/proc/cpuinfo")
    lines = info.read_text().splitlines() if info.exists() else []
    names = [line.split(":")[1].strip() for line in lines if line.startswith("model name")]
    return names[0] if names else platform.machine()
