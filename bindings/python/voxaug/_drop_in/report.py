"""The report at the end of a program that ran with voxaug in MONAI's place."""

import atexit
import os
import shutil
import sys
import tempfile
import textwrap
from collections.abc import Iterator
from time import perf_counter

from voxaug import _ranks, _usage

_TIMES = ("filling caches", "making batches", "waiting for batches")


def print_at_exit() -> None:
    """Unless a process that started this one will, with the counts of this one too."""
    if not os.path.isdir(os.environ.get(_usage.FOLDER, "")):  # noqa: PTH112
        os.environ[_usage.FOLDER] = folder = tempfile.mkdtemp(prefix="voxaug-run-")
        atexit.register(_print, folder, os.getpid(), perf_counter())


def _print(folder: str, owner: int, began: float) -> None:
    if os.getpid() != owner:
        return
    totals = _usage.totals()
    shutil.rmtree(folder, ignore_errors=True)
    if _ranks.announced_rank()[0] == 0:
        print(*_lines(totals, perf_counter() - began), sep="\n", file=sys.stderr)


def _lines(totals: _usage.Totals, seconds: float) -> Iterator[str]:
    def section(wanted: str) -> list[tuple[str, str, list[float]]]:
        return [(name, why, total) for (kind, name, why), total in totals.items() if kind == wanted]

    yield "\nvoxaug run:"
    foreign = sorted(section("foreign"), key=lambda entry: -entry[2][1])
    native = sorted({name for name, *_ in section("native")} - {name for name, *_ in foreign})
    yield _line("Native", ", ".join(native) or "no step")
    for name, why, (calls, spent) in foreign:
        yield _line("Foreign", f"{name}, {spent:.2f} s in {calls:.0f} call(s): {why}")
    for what, why, _ in section("loader"):
        yield _line("Loader", f"{what}: {why}")
    spent_on = {name: total[1] for name, _, total in section("time")}
    parts = [f"{name} {spent_on[name]:.2f} s" for name in _TIMES if name in spent_on]
    yield _line("Time", ", ".join([*parts, f"the whole program {seconds:.1f} s"]))


def _line(title: str, text: str) -> str:
    return textwrap.fill(text, 100, initial_indent=f"  {title:<9}", subsequent_indent=" " * 11)
