"""What a cached case was made from."""

import hashlib
import json
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np

from voxaug import _core
from voxaug._errors import Error
from voxaug._file_state import FileState, state_of
from voxaug._loader.values import Encoder, Sample

_PAIRED = (".hdr", ".img")
_NAMING_DATA_FILES = (".mhd", ".nhdr")
_LONGEST_HEADER = 1 << 20


def name_of(case: Any, prefix: str) -> str:
    """The same for the same values and prefix, whatever becomes of the files."""
    encode = Encoder()
    places = [os.path.abspath(path) for path in paths_in(case)]  # noqa: PTH100 (links stay as they are)
    digest = hashlib.sha256(json.dumps([prefix, encode(case), places]).encode())
    for _, block in encode.blocks:
        digest.update(block.data)
    return digest.hexdigest()[:32]


def stamped(case: Any, make: Callable[[], Sample]) -> tuple[Sample, str]:
    """What `make` gives, and a stamp: the state of each file that it read or the case names."""
    states: dict[Path, FileState] = {}
    opened: set[Path] = set()

    def note(name: str | Path) -> None:
        # Before the file is read, so that a change while it is read shows later.
        if (path := Path(name)) not in states:
            states[path] = state_of(path)

    def note_opened(name: str) -> None:
        opened.add(Path(name))
        note(name)

    named = list(paths_in(case))
    for path in named:
        note(path)
    sample = _core.observe_reads(note_opened, make)
    for path in named:
        if path not in opened:
            _note_files_behind(path, note)
    return sample, _stamp_of(states)


def is_current(stamp: str) -> bool:
    """Whether its files are as they were, and so is voxaug, which may have corrected a result."""
    try:
        paths = [Path(name) for name in json.loads(stamp)["files"]]
    except (ValueError, TypeError, KeyError):
        return False
    return stamp == _stamp_of({path: state_of(path) for path in paths})


def _stamp_of(states: Mapping[Path, FileState]) -> str:
    digest = hashlib.sha256(json.dumps([_core.__version__, *states.values()]).encode())
    return json.dumps({"files": list(map(str, states)), "state": digest.hexdigest()[:32]})


def paths_in(value: Any) -> Iterator[Path]:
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
        yield Path(path)


def _note_files_behind(path: Path, note: Callable[[str | Path], None]) -> None:
    """Those that a foreign reader, which cannot be asked, would go on to open."""
    name = path.name.lower().removesuffix(".gz")
    files: list[Path] = []
    if path.is_dir():
        files = [file for file in path.iterdir() if file.is_file()]
    elif name.endswith(_PAIRED):
        stem = path.name[: name.rindex(".")]
        endings = [*_PAIRED, ".hdr.gz", ".img.gz", ".mat"]
        files = [path.with_name(stem + form) for end in endings for form in (end, end.upper())]
    elif name.endswith(_NAMING_DATA_FILES):
        with suppress(Error):
            _core.observe_reads(note, lambda: _core.load(str(path), ""))
        # Ours stops at an encoding that it lacks, so any value that names a file counts too.
        with path.open("rb") as header:
            lines = os.fsdecode(header.read(_LONGEST_HEADER)).splitlines()
        values = (line.replace(":", "=", 1).split("=", 1)[-1].strip() for line in lines)
        files = list(paths_in([path.parent / value for value in values if value]))
    for file in files:
        note(file)
