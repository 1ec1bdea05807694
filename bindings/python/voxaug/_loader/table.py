"""The cases of a CSV file, as spreadsheets save it."""

import csv
import io
import math
import re
from pathlib import Path
from typing import Any

from voxaug._errors import FileError
from voxaug._loader.values import Sample

_DELIMITERS = ",;\t"
_WHOLE = re.compile(r"-?(0|[1-9][0-9]{0,17})")
_REAL = re.compile(r"-?(0|[1-9][0-9]{0,14})(\.[0-9]+)?([eE][-+]?[0-9]+)?")
"""With leading zeros or more digits, it is an identifier that a number would not keep."""


def read_table(path: Path) -> list[Sample]:
    """A case for each row, with the keys of the first."""
    try:
        text = path.read_text("utf-8-sig")
        if "\0" in text:
            raise UnicodeError
        return _cases_in(text, path.parent)
    except UnicodeError:
        raise FileError(f'{path}: not UTF-8 text; save it as "CSV UTF-8"') from None
    except (OSError, csv.Error) as error:
        raise FileError(f"{path}: {error}") from None


def _cases_in(text: str, folder: Path) -> list[Sample]:
    text = re.sub(r"\Asep=.\n", "", text)  # Excel's own hint.
    heading = re.sub(r'"[^"]*"', "", text.lstrip("\n").partition("\n")[0])
    delimiter = max(_DELIMITERS, key=heading.count)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    stripped = ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
    rows = [(line, cells) for line, cells in stripped if any(cells)]
    if len(rows) < 2:
        raise csv.Error("expected a row of keys, and then a row for each case")
    (_, keys), *rows = rows
    for line, cells in rows:
        if len(cells) < max(at + 1 for at, key in enumerate(keys) if key):
            raise csv.Error(f"line {line} has {len(cells)} cell(s), and the first row has more")
        if any(cells[len(keys) :]):
            raise csv.Error(f"line {line} has more cells than the first row")

    cases: list[Sample] = [{} for _ in rows]
    for at, key in enumerate(keys):
        cells = [row[at] if at < len(row) else "" for _, row in rows]
        # pandas saves its row numbers without a name.
        if not key and (not any(cells) or (at == 0 and all(map(str.isdecimal, cells)))):
            continue
        if not key or keys.count(key) > 1:
            raise csv.Error(f"column {at + 1} needs a name of its own in the first row")
        for case, value in zip(cases, _column(cells, folder, delimiter), strict=True):
            if value is not None:
                case[key] = value
    return cases


def _column(cells: list[str], folder: Path, delimiter: str) -> list[Any]:
    """Numbers, paths or text. None is a missing path."""
    if all(map(_WHOLE.fullmatch, cells)):
        return list(map(int, cells))
    # Where semicolons part the cells, the comma is the decimal mark.
    numbers = [cell.replace(",", ".") for cell in cells] if delimiter == ";" else cells
    if any(cells) and all(not cell or _REAL.fullmatch(cell) for cell in numbers):
        return [float(cell) if cell else math.nan for cell in numbers]
    paths = [folder / cell.replace("\\", "/") for cell in cells]
    if any(_names_a_file(cell, path) for cell, path in zip(cells, paths, strict=True)):
        return [str(path) if cell else None for cell, path in zip(cells, paths, strict=True)]
    return list(cells)


def _names_a_file(cell: str, path: Path) -> bool:
    """A plain word such as "train" is text, even beside a folder of that name."""
    try:
        return bool(re.search(r"[./\\]\w", cell)) and path.exists()
    except OSError:  # Free text can be too long for a name.
        return False
