"""The ready pipeline files, which are installed with the package."""

import os
import re
from pathlib import Path

from voxaug import _core
from voxaug._errors import MissingFileError

FOLDER = Path(_core.__file__).with_name("pipelines")
"""Beside the compiled module, which an editable install keeps apart from the Python sources."""


def names() -> list[str]:
    return sorted(path.stem for path in FOLDER.glob("*.json"))


def pipeline_path(name: str) -> str:
    """The file of the ready pipeline that a bare word names. Any other path is left as it is.

    A user's own file of that name comes first. A folder does not: it may well be the dataset.
    """
    if not re.fullmatch(r"\w+", name) or (os.path.lexists(name) and not Path(name).is_dir()):
        return name
    if name not in names():
        raise MissingFileError(
            f"{name}: there is no such file, and the ready pipelines are {', '.join(names())}"
        )
    return str(FOLDER / f"{name}.json")
