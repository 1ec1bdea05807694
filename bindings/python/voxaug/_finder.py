"""Finds the files that a dataset's list names."""

import unicodedata
from collections import defaultdict
from pathlib import Path


class Finder:
    """As Windows would, on which the list may have been written: by either slash, in any case.

    A folder is listed once at most, however many names are sought in it.
    """

    def __init__(self, root: Path) -> None:
        self._root = root
        self._listings: dict[Path, dict[str, list[str]]] = {}

    def __call__(self, relative: str) -> Path | None:
        path = self._root
        for part in Path(relative.replace("\\", "/")).parts:
            if (path / part).exists():
                path /= part
                continue
            alike = self._listing(path).get(folded(part), [])
            if len(alike) != 1:
                return None
            path /= alike[0]
        return path

    def _listing(self, folder: Path) -> dict[str, list[str]]:
        if folder not in self._listings:
            listing = self._listings[folder] = defaultdict(list)
            for path in folder.iterdir() if folder.is_dir() else ():
                listing[folded(path.name)].append(path.name)
        return self._listings[folder]


def folded(name: str) -> str:
    """Without what Windows and macOS ignore: letter case, and how accents are composed."""
    return unicodedata.normalize("NFC", name).lower()
