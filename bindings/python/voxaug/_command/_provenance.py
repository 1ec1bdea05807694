"""The files that a prepared case was read from."""

import hashlib
import os
import stat
from functools import cache
from pathlib import Path
from typing import NamedTuple

_CHUNK = 1 << 20


class FileState(NamedTuple):
    outline: str
    """What a copy can share: the size and time of a file, or the names of a folder's files."""
    identity: str
    """What it cannot: the place, with links followed, and the time of any last change."""


def state_of(path: Path) -> FileState:
    try:
        status = path.stat()
        if not stat.S_ISDIR(status.st_mode):
            outline = f"{status.st_size} {status.st_mtime_ns}"
            return FileState(outline, f"{os.path.realpath(path)} {status.st_ctime_ns}")
        names = sorted(entry.name for entry in os.scandir(path) if not entry.is_dir())
        return FileState(hashlib.sha256(ascii(names).encode()).hexdigest(), "")
    except (OSError, ValueError):  # The reader will say what is wrong.
        return FileState("absent", "")


def within(dataset: Path, path: Path) -> str:
    """A name that still fits when the dataset has moved, or has a copy on each machine."""
    return str(path.relative_to(dataset) if path.is_relative_to(dataset) else path)


def describe_source(dataset: Path, path: Path) -> list[str]:
    state = state_of(path)
    return [within(dataset, path), *state, _digest_of(path, state)]


def is_unchanged(dataset: Path, source: list[str]) -> bool:
    """A file that only looks like the source, as a copy or another dataset's may, is read."""
    name, outline, identity, digest = source
    state = state_of(path := dataset / name)
    return state.outline == outline and (
        state.identity == identity or _digest_of(path, state) == digest
    )


@cache
def _digest_of(path: Path, _: FileState) -> str:
    """Read once for each state."""
    digest = hashlib.sha256()
    if os.path.isfile(path):  # noqa: PTH113 (it takes any name, and leaves errors to the reader)
        with path.open("rb") as file:
            while chunk := file.read(_CHUNK):
                digest.update(chunk)
    return digest.hexdigest()
