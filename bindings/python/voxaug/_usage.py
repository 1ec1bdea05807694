"""What ran natively, what did not, and how long loading took, for the report of `voxaug run`.

Nothing is counted until `start`. Each process leaves its counts in one folder, and the process
that made the folder reports them all.
"""

import json
import os
import threading
from collections import defaultdict
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from multiprocessing.util import Finalize
from pathlib import Path
from time import perf_counter

FOLDER = "VOXAUG_RUN_COUNTS"
"""The variable of the environment that names the folder."""

Entry = tuple[str, str, str]
"""A section of the report, a name, and a reason."""

Totals = dict[Entry, list[float]]
"""A count and seconds."""

_SAVE_EVERY = 1.0
"""In seconds. A worker process may be killed at any time."""


class _Counts:
    def __init__(self, folder: str) -> None:
        self.folder = folder
        self._begin()
        os.register_at_fork(after_in_child=self._begin)

    def _begin(self) -> None:
        self._totals: Totals = defaultdict(lambda: [0, 0.0])
        self._lock = threading.Lock()
        self._saved_at: float | None = None

    def add(self, entry: Entry, seconds: float) -> None:
        with self._lock:
            is_new = entry not in self._totals
            self._totals[entry][0] += 1
            self._totals[entry][1] += seconds
        if self._saved_at is None:
            Finalize(None, self.save, exitpriority=0)  # A worker process skips `atexit`.
        if is_new or perf_counter() - (self._saved_at or 0) > _SAVE_EVERY:
            self.save()

    def save(self) -> None:
        with self._lock, suppress(OSError):  # The process that reports may have ended.
            self._saved_at = perf_counter()
            draft = Path(self.folder, f"{os.getpid()}.draft")
            draft.write_text(json.dumps([*self._totals.items()]))
            draft.replace(draft.with_suffix(".json"))


_counts: _Counts | None = None


def start() -> None:
    global _counts
    if _counts is None:
        _counts = _Counts(os.environ[FOLDER])


def totals() -> Totals:
    """Of all processes."""
    assert _counts is not None
    _counts.save()
    summed: Totals = defaultdict(lambda: [0, 0.0])
    for path in sorted(Path(_counts.folder).glob("*.json")):
        for (section, name, reason), (count, seconds) in json.loads(path.read_text()):
            summed[section, name, reason][0] += count
            summed[section, name, reason][1] += seconds
    return summed


def note(section: str, name: str, reason: str = "", seconds: float = 0) -> None:
    if _counts is not None:
        _counts.add((section, name, reason), seconds)


def timing(section: str, name: str, reason: str = "") -> AbstractContextManager[None]:
    return nullcontext() if _counts is None else _timing(section, name, reason)


@contextmanager
def _timing(section: str, name: str, reason: str) -> Iterator[None]:
    began = perf_counter()
    yield
    note(section, name, reason, perf_counter() - began)
