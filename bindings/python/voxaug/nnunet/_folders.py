"""Finds the cases in a folder of scans, and a model's post-processing."""

import os
import re
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

from voxaug._errors import Error, MissingFileError


def find_cases(
    source: "str | os.PathLike[str] | Sequence[Sequence[str]]", ending: str
) -> list[tuple[str, list[str]]]:
    """The name and the files of each. `source` is a folder, or has the files of each case."""
    if not isinstance(source, str | os.PathLike):
        return [(_name_of(Path(files[0]), ending), [*map(str, files)]) for files in source]
    if not Path(source).is_dir():
        raise MissingFileError(f"{source}: no such folder")
    cases = defaultdict(list)
    for file in sorted(Path(source).iterdir()):
        if file.name.endswith(ending) and not file.name.startswith("."):
            cases[_name_of(file, ending)].append(str(file))
    if not cases:
        raise MissingFileError(f"{source}: no file has the model's ending, {ending}")
    return sorted(cases.items())


def require_numbered(name: str, files: Sequence[str], ending: str) -> None:
    """In a folder, the numbers alone say which channel a file is."""
    expected = [f"{name}_{channel:04}{ending}" for channel in range(len(files))]
    if (found := [Path(file).name for file in files]) != expected:
        raise Error(f"expected {', '.join(expected)}, but found {', '.join(found)}")


def find_postprocessing(folder: Path, folds: Sequence[int | str]) -> Path:
    """The file that nnU-Net chose for these folds, or else the only one that the model has."""
    own = folder / f"crossval_results_folds_{'_'.join(map(str, folds))}" / "postprocessing.pkl"
    found = [own] if own.is_file() else sorted(folder.glob("**/postprocessing.pkl"))
    if len(found) != 1:
        raise Error(
            f"{folder} has {len(found)} files postprocessing.pkl; name one, or let "
            "nnUNetv2_find_best_configuration make one"
        )
    return found[0]


def _name_of(file: Path, ending: str) -> str:
    return re.sub(r"(?<=.)_[0-9]{4}$", "", file.name.removesuffix(ending))
