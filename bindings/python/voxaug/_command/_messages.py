"""What the command says beside its results."""

import re
import sys

from tqdm import tqdm

from voxaug._errors import Error


def say(line: str) -> None:
    """Print to standard error, above any progress bar."""
    tqdm.write(line, file=sys.stderr)


def one_line(error: BaseException) -> str:
    """The cause of an error, without the "applying transform" in which MONAI wraps it."""
    step = ""
    while str(error).startswith("applying transform") and error.__cause__ is not None:
        named = re.search(r"([\w<>]+)( object)? at 0x", str(error))
        step = named[1] if named else ""
        error = error.__cause__
    text = " ".join(str(error).split())
    if isinstance(error, Error):
        return text
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}"
    return ": ".join(filter(None, [step, type(error).__name__, text]))


def counted(count: int, noun: str) -> str:
    plural = f"{noun}es" if noun.endswith(("ch", "x")) else f"{noun}s"
    return f"{count} {noun if count == 1 else plural}"
