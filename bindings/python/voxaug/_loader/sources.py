"""Finds the files that a case is made from, so that the cache can tell when they change."""

import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from voxaug import _core
from voxaug._errors import Error
from voxaug._files import load
from voxaug._volume import Volume

_Result = TypeVar("_Result")

_PAIRED = (".hdr", ".img")
_NAMING_DATA_FILES = (".mhd", ".nhdr")
_LONGEST_HEADER = 1 << 20


def announcing(case: Any, make: Callable[[], _Result]) -> _Result:
    """Calls `make()`, and tells the cache about the files that a foreign reader may have opened."""
    named = list(paths_in(with_files(case)))
    for path in named:
        # Before the file is read, so that a change while it is read shows later.
        _core.announce_read(path)
    opened: set[str] = set()
    result: _Result = _core.observe_reads(opened.add, make)
    for path in named:
        if path not in opened:
            _announce_files_behind(Path(path))
    return result


def with_files(case: Any) -> Any:
    """The case with each file-backed array replaced by its file and its position in that file."""
    return {key: _place_of(value) for key, value in case.items()}


def _place_of(value: Any) -> Any:
    if isinstance(value, Volume):
        return "volume", str(value._path)
    # One that can be written to may differ from its file.
    if not (isinstance(value, np.memmap) and value.mode == "r" and value.filename):
        return value
    whole = value
    while isinstance(whole.base, np.memmap):
        whole = whole.base
    offset = value.offset + value.ctypes.data - whole.ctypes.data
    return "map", str(value.filename), offset, value.shape, value.strides, value.dtype.str


def paths_in(value: Any) -> Iterator[str]:
    """The values that name a file or a folder."""
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, np.ndarray) and value.dtype.kind == "U":
        value = value.tolist()
    if isinstance(value, list | tuple):
        for element in value:
            yield from paths_in(element)
    # These two take any text, where pathlib's would raise.
    elif isinstance(value, str | os.PathLike) and os.path.exists(path := os.path.expanduser(value)):  # noqa: PTH110, PTH111
        yield os.fsdecode(path)


def _announce_files_behind(path: Path) -> None:
    """Announces the other files that a foreign reader would open for `path`, such as an .img."""
    name = path.name.lower().removesuffix(".gz")
    files: list[Path] | list[str] = []
    if path.is_dir():
        files = [file for file in path.iterdir() if file.is_file()]
    elif name.endswith(_PAIRED):
        stem = path.name[: name.rindex(".")]
        endings = [*_PAIRED, ".hdr.gz", ".img.gz", ".mat"]
        files = [path.with_name(stem + form) for end in endings for form in (end, end.upper())]
    elif name.endswith(_NAMING_DATA_FILES):
        with suppress(Error):
            load(path)
        # Ours stops at an encoding that it lacks, so any value that names a file counts too.
        with path.open("rb") as header:
            lines = os.fsdecode(header.read(_LONGEST_HEADER)).splitlines()
        values = (line.replace(":", "=", 1).split("=", 1)[-1].strip() for line in lines)
        files = list(paths_in([path.parent / value for value in values if value]))
    for file in files:
        _core.announce_read(str(file))
