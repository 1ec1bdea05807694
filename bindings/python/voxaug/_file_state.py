"""What tells, without reading a file, whether it is still the one that a result was made from."""

import hashlib
import os
import stat
from pathlib import Path
from typing import NamedTuple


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
