"""Lists the cases of a folder in the layout of the Medical Decathlon or of nnU-Net."""

import json
import os
import unicodedata
from pathlib import Path
from typing import Any, NamedTuple

from voxaug import _core
from voxaug._errors import FileError


class Case(NamedTuple):
    name: str
    channels: list[Path]
    label: Path | None
    others: dict[str, Any]
    """The other keys of its entry in dataset.json."""

    def sample(self) -> dict[str, Any]:
        return _sample(list(map(str, self.channels)), str(self.label) if self.label else None)


def read_dataset(folder: str | os.PathLike[str]) -> list[dict[str, Any]]:
    """An "image" (a path, or one for each channel) and any "label" for each training case.

    The order is that of the list in dataset.json, or else that of the names.
    """
    return [_sample(channels, label) for _, channels, label, _ in _read(folder, "training")]


def read_cases(folder: str | os.PathLike[str], section: str = "training") -> list[Case]:
    return [
        Case(name, list(map(Path, channels)), Path(label) if label else None, others)
        for name, channels, label, others in _read(folder, section)
    ]


def read_description(folder: Path) -> dict[str, Any]:
    """All of dataset.json, which `read_cases` has found to be sound. Empty without one."""
    found = sorted(path for path in folder.iterdir() if folded(path.name) == "dataset.json")
    return dict(_read_json(str(found[-1]))) if found else {}


def folded(name: str) -> str:
    """Normalises what Windows and macOS ignore: letter case, and how accents are composed."""
    return unicodedata.normalize("NFC", name).lower()


def _read(folder: str | os.PathLike[str], section: str) -> list[Any]:
    root = Path(os.fsdecode(folder)).expanduser()
    return _core.read_dataset(str(root), section, folded, _read_json)


def _sample(channels: list[str], label: str | None) -> dict[str, Any]:
    image = channels if len(channels) > 1 else channels[0]
    return {"image": image} | ({"label": label} if label else {})


def _read_json(path: str) -> Any:
    try:
        return json.loads(Path(path).read_bytes())
    except OSError as error:
        raise FileError(f"{path}: {error}") from None
    except (ValueError, RecursionError) as error:
        raise FileError(f"{path}: not valid JSON: {error}") from None
