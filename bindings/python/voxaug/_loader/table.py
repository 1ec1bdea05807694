"""The cases of a CSV file, as spreadsheets save it."""

import csv
import io
import math
import re
import warnings
from pathlib import Path
from typing import Any

from voxaug._errors import FileError, MissingFileError
from voxaug._loader.sources import paths_in
from voxaug._loader.values import Sample

_DELIMITERS = ",;\t"
_WHOLE = re.compile(r"[-+]?(0|[1-9][0-9]{0,17})")
_REAL = re.compile(r"[-+]?(((0|[1-9][0-9]{0,14})(\.[0-9]*)?|\.[0-9]+)(e[-+]?[0-9]+)?|inf)", re.I)
"""Text with leading zeros or more digits is an identifier, which a float would not preserve."""
_MISSING = re.compile(r"|nan|#?n/?a|null|none|#[a-z/0]+[!?]", re.I)
_GROUPED = re.compile(r"-?[1-9][0-9]{0,2}(\.[0-9]{3})+")


def read_frame(frame: Any) -> list[Sample]:
    """The rows of a DataFrame, with missing text and paths as a CSV file would give them."""
    cases: list[Sample] = frame.to_dict("records")
    for key in frame.select_dtypes(exclude=["number", "bool"]):
        is_missing = frame[key].isna().tolist()
        has_paths = any(is_missing) and any(paths_in(frame[key].tolist()))
        for case, is_empty in zip(cases, is_missing, strict=True):
            if is_empty and has_paths:
                del case[key]
            elif is_empty or hasattr(case[key], "isoformat"):
                case[key] = "" if is_empty else case[key].isoformat()
    return cases


def read_table(path: Path) -> list[Sample]:
    """A case for each row, with the keys of the first."""
    try:
        text = path.read_text("utf-8-sig")
        if "\0" in text:
            raise UnicodeError
        return _cases_in(text, path.parent)
    except FileNotFoundError:
        raise MissingFileError(f"{path}: no such file") from None
    except UnicodeError:
        raise FileError(f'{path}: not UTF-8 text; save it as "CSV UTF-8"') from None
    except (OSError, csv.Error) as error:
        raise FileError(f"{path}: {error}") from None


def _cases_in(text: str, folder: Path) -> list[Sample]:
    hint = re.match(r"sep=(.)\n", text)  # Excel's own.
    text = text[hint.end() :] if hint else text
    heading = re.sub(r'"[^"]*"', "", text.lstrip("\n").partition("\n")[0])
    delimiter = hint[1] if hint else max(_DELIMITERS, key=heading.count)
    reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True, strict=True)
    stripped = ((reader.line_num, [cell.strip() for cell in row]) for row in reader)
    rows = [(line, cells) for line, cells in stripped if any(cells)]
    if len(rows) < 2:
        raise csv.Error("expected a row of keys, and then a row for each case")
    (_, keys), *rows = rows
    for key in (key for key in keys if _names_a_file(key, folder / key)):
        raise csv.Error(f"the first row must hold the keys, but has the file {key}")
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
        for case, value in zip(cases, _column(key, cells, folder, delimiter), strict=True):
            if value is not None:
                case[key] = value
    return cases


def _column(key: str, cells: list[str], folder: Path, delimiter: str) -> list[Any]:
    """Numbers, paths or text. None is a missing path."""
    if all(map(_WHOLE.fullmatch, cells)):
        return list(map(int, cells))
    # Where the comma parts no cells, it may be the decimal mark, and the point may group thousands.
    given = {cell: cell.replace(",", "." if delimiter != "," else ",") for cell in cells}
    numbers = {cell: float(text) for cell, text in given.items() if _REAL.fullmatch(text)}
    others = [cell for cell in given if cell not in numbers and not _MISSING.fullmatch(cell)]
    is_ambiguous = all(_GROUPED.fullmatch(cell) for cell in numbers if "." in cell)
    if numbers and not others:
        for cell in (cell for cell in numbers if "." in cell and delimiter == ";" and is_ambiguous):
            raise csv.Error(f"{key!r} has {cell}, whose point may be a decimal mark or not")
        # Such as the identifiers 1.1 and 1.10. A spreadsheet would have written both alike.
        fractions = [cell for cell in numbers if not numbers[cell].is_integer()]
        if len({numbers[cell] for cell in fractions}) == len(fractions):
            return [numbers.get(cell, math.nan) for cell in cells]
    elif len(numbers) > len(others):
        warnings.warn(
            f"Loader: the column {key!r} is text, since it has {others[0]!r}", stacklevel=1
        )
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
