"""Runs the code of a module or of a bundle's config, and reports its errors in one line."""

import sys
import sysconfig
import traceback
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from pydoc import ErrorDuringImport

import voxaug
from voxaug._command._messages import one_line, say
from voxaug._command._recording import recording
from voxaug._errors import Error

_LIBRARIES = (sysconfig.get_path("stdlib"), str(Path(voxaug.__file__).parent), "<")
"""Prefixes of the source files that are not the user's. Python's frozen modules start with "<"."""


@contextmanager
def running(source: str, wanted: str, folder: Path) -> Iterator[None]:
    """Says that the code of `source` runs, lets it import from `folder`, and records it."""
    say(f"Running the code of {source} to get {wanted}.")
    sys.path.insert(0, str(folder))  # For good, since a step may import when it is called.
    ours, sys.argv = sys.argv, [source]  # A script may parse them as it is imported.
    try:
        with recording():
            yield
    except (Exception, SystemExit) as error:
        raise Error(f"{source}: {_cause(error)}") from error
    finally:
        sys.argv = ours


def _cause(error: BaseException) -> str:
    """What went wrong, and at which line of the user's, from within ConfigParser's wrappers."""
    during = ""
    while str(error).startswith("Failed to") and error.__cause__ is not None:
        during = " ".join(str(error).partition(" with keywords")[0].split()) + ": "
        error = error.__cause__
    if isinstance(error, ErrorDuringImport) and error.value is not None:
        error = error.value
    lines = [
        f" ({frame.filename}, line {frame.lineno})"
        for frame in traceback.extract_tb(error.__traceback__)
        if not frame.filename.startswith(_LIBRARIES) and "-packages" not in frame.filename
    ]
    return "".join([during, one_line(error), *lines[-1:]])
