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
    """What a copy may have in common: a file's size and time, or the names in a folder."""
    identity: str
    """What a copy cannot have in common: the real path, and the time of the last status change."""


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
    """Whether a recorded source is unchanged. A file that may be a copy is compared by digest."""
    name, outline, identity, digest = source
    state = state_of(path := dataset / name)
    return state.outline == outline and (
        state.identity == identity or _digest_of(path, state) == digest
    )


@cache
def _digest_of(path: Path, _: FileState) -> str:
    """The state is part of the cache's key, so a file is read again only after it has changed."""
    digest = hashlib.sha256()
    if os.path.isfile(path):  # noqa: PTH113 (it takes any name, and leaves errors to the reader)
        with path.open("rb") as file:
            while chunk := file.read(_CHUNK):
                digest.update(chunk)
    return digest.hexdigest()
