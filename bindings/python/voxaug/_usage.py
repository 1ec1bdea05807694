"""What ran natively, what did not, and how long loading took, for the report of `voxaug run`.

Nothing is counted until `start`. Each process leaves its counts in one folder.
"""

import json
import os
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from multiprocessing.util import Finalize
from pathlib import Path
from time import perf_counter
from typing import NamedTuple

FOLDER = "VOXAUG_RUN_COUNTS"
"""The environment variable that names the folder."""

_SAVE_EVERY = 1.0
"""In seconds. A worker process may be killed at any time."""


class Entry(NamedTuple):
    section: str
    name: str
    reason: str
    """The first reason that was given. Later ones may differ only in a file's name."""
    seconds: float
    calls: int


class _Counts:
    def __init__(self) -> None:
        self.entries: dict[tuple[str, str], Entry] = {}

    def add(self, entry: Entry) -> None:
        if known := self.entries.get(key := entry[:2]):
            entry = Entry(*known[:3], known.seconds + entry.seconds, known.calls + entry.calls)
        self.entries[key] = entry


class _OwnCounts(_Counts):
    def __init__(self, folder: str) -> None:
        super().__init__()
        self.folder = Path(folder)
        self._lock = threading.RLock()
        self._saved_at = 0.0

    def add(self, entry: Entry) -> None:
        with self._lock:
            if not self.entries:
                Finalize(None, self.save, exitpriority=0)  # A worker process skips `atexit`.
            is_new = entry[:2] not in self.entries
            super().add(entry)
            if is_new or perf_counter() - self._saved_at > _SAVE_EVERY:
                self.save()

    def save(self) -> None:
        with self._lock, suppress(OSError):  # The process that reports may have ended.
            self._saved_at = perf_counter()
            draft = self.folder / f"{os.getpid()}.draft"
            draft.write_text(json.dumps([*self.entries.values()]))
            draft.replace(draft.with_suffix(".json"))


_counts: _OwnCounts | None = None


def start() -> None:
    global _counts
    if _counts is None:
        os.register_at_fork(after_in_child=start)
    _counts = _OwnCounts(_counts.folder.as_posix() if _counts else os.environ[FOLDER])


def totals() -> list[Entry]:
    """The counts of all processes, summed."""
    assert _counts is not None
    _counts.save()
    summed = _Counts()
    for path in sorted(_counts.folder.glob("*.json")):
        for fields in json.loads(path.read_text()):
            summed.add(Entry(*fields))
    return [*summed.entries.values()]


def note(section: str, name: str) -> None:
    if _counts is not None and (section, name) not in _counts.entries:
        _counts.add(Entry(section, name, "", 0, 1))


def timing(section: str, name: str, reason: str = "") -> AbstractContextManager[None]:
    return nullcontext() if _counts is None else _timing(_counts, section, name, reason)


@contextmanager
def _timing(counts: _OwnCounts, section: str, name: str, reason: str) -> Iterator[None]:
    began = perf_counter()
    yield
    counts.add(Entry(section, name, reason, perf_counter() - began, 1))
