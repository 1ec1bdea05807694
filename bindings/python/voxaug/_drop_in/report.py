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
    """Prints the report at exit, unless a parent process will print one that includes this one."""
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


def _lines(entries: list[_usage.Entry], seconds: float) -> Iterator[str]:
    def section(wanted: str) -> list[_usage.Entry]:
        return [entry for entry in entries if entry.section == wanted]

    yield "\nvoxaug run:"
    foreign = sorted(section("foreign"), key=lambda entry: -entry.seconds)
    # A step of a stage counts unless it has fallen back, as it may have for every input.
    planned = {one.name for one in section("native")} - {one.name for one in foreign}
    native = sorted(planned | {one.name for one in section("called")})
    yield _line("Native", ", ".join(native) or "no step")
    for _, name, reason, spent, calls in foreign:
        yield _line("Foreign", f"{name}, {spent:.2f} s in {calls} call(s): {reason}")
    for entry in section("loader"):
        yield _line("Loader", entry.name)
    spent_on = {entry.name: entry.seconds for entry in section("time")}
    parts = [f"{name} {spent_on[name]:.2f} s" for name in _TIMES if name in spent_on]
    yield _line("Time", ", ".join([*parts, f"in {seconds:.1f} s since MONAI was imported"]))


def _line(title: str, text: str) -> str:
    return textwrap.fill(
        text,
        100,
        initial_indent=f"  {title:<9}",
        subsequent_indent=" " * 11,
        break_on_hyphens=False,
        break_long_words=False,
    )
