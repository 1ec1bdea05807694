"""The files that a prepared case was read from."""

import hashlib
import os
from functools import cache
from pathlib import Path

from voxaug._file_state import FileState, state_of

_CHUNK = 1 << 20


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
