"""The command's messages on standard error."""

import re
import sys

from tqdm import tqdm

from voxaug._errors import Error
from voxaug._reprs import counted

__all__ = ["counted", "one_line", "say"]

_STEP_NAME = re.compile(r"^applying transform (\w+)\(|([\w<>]+)(?: object)? at 0x")
"""Finds a step's name in the repr of one of our steps, or in Python's default repr."""


def say(line: str) -> None:
    """Print to standard error, above any progress bar."""
    tqdm.write(line, file=sys.stderr)


def one_line(error: BaseException) -> str:
    """The cause of an error, without the "applying transform" in which MONAI wraps it."""
    step = ""
    while str(error).startswith("applying transform") and error.__cause__ is not None:
        named = _STEP_NAME.search(str(error))
        step = named[1] or named[2] if named else ""
        error = error.__cause__
    text = " ".join(str(error).split())
    if isinstance(error, Error):
        return text
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return ": ".join(filter(None, [step, type(error).__name__, text]))
