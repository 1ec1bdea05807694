"""Lets a rank that has failed wait for the others, since torchrun would kill them as it exits."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from pathlib import Path


def working(folder: Path) -> AbstractContextManager[None]:
    return _locked(folder, fcntl.LOCK_SH)


def wait_for_others(folder: Path) -> None:
    with _locked(folder, fcntl.LOCK_EX):
        pass


@contextmanager
def _locked(folder: Path, how: int) -> Iterator[None]:
    folder.mkdir(parents=True, exist_ok=True)
    if not (lock := folder / "lock").exists():
        lock.touch()
    # Another user's lock can only be read, which is enough on a local disk.
    with lock.open("a+" if os.access(lock, os.W_OK) else "r") as file:
        with suppress(OSError):  # Some cluster file systems have no locks. No result needs one.
            fcntl.flock(file, how)
        yield
