"""The folder that `prepare` fills: a dataset, and a record of each finished case."""

import json
import os
import shutil
import uuid
from collections import Counter
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Any, NamedTuple

from numpy.typing import NDArray

import voxaug
from voxaug._command import _locks
from voxaug._command._provenance import is_unchanged
from voxaug._datasets import Case
from voxaug._errors import Error

_FOLDERS = ("imagesTr", "labelsTr")
_LIST = "dataset.json"

Finished = dict[str, list[dict[str, Any]]]
"""The entries of each finished case, by its name."""


class Output(NamedTuple):
    """The result of preparing one case."""

    files: dict[str, tuple[NDArray[Any], NDArray[Any]]]
    """The voxels and the affine for each path in the folder."""
    entries: list[dict[str, Any]]
    """For dataset.json."""
    sources: list[list[str]]
    """Each file that was read."""


class Store:
    """The output folder. Several processes may share it, as long as they write different cases.

    A case is finished once its record is written, which happens last. The record lists the files
    that were read, and has a fingerprint of everything else that decided the result.
    """

    def __init__(self, root: Path, dataset: Path, sources: list[Case]) -> None:
        self._dataset = dataset
        self._root = root
        self._records = root / ".prepared"
        has_dataset = any((root / name).exists() for name in (*_FOLDERS, _LIST))
        if has_dataset and not self._records.is_dir():
            raise Error(f"{root} holds a dataset that was not prepared; choose another folder")
        folders = [root.resolve() / name for name in (*_FOLDERS, self._records.name)]
        for folder in filter(Path.is_symlink, folders):
            raise Error(f"{folder} is a link, which would lead out of {root}")
        for case in sources:
            for path in filter(None, [*case.channels, case.label]):
                if path.resolve().parent in folders:
                    raise Error(f"{path} is in {root}, where it could be overwritten")

    def entries(self, name: str, fingerprint: str) -> list[dict[str, Any]] | None:
        """A case's entries for dataset.json.

        None unless it is finished, up to date and undamaged.
        """
        record = self._record(name)
        with suppress(OSError, KeyError, ValueError, TypeError):
            sizes = {path: (self._root / path).stat().st_size for path in record["sizes"]}
            if (record["fingerprint"], record["sizes"]) == (fingerprint, sizes) and all(
                is_unchanged(self._dataset, source) for source in record["sources"]
            ):
                return list(record["entries"])
        return None

    def lacks_sources(self, name: str) -> bool:
        """Whether the case's record is from release 0.1.0, which did not list the source files."""
        record = self._record(name)
        return bool(record) and "sources" not in record

    def put(self, name: str, fingerprint: str, output: Output) -> None:
        """Writes a case, and removes its earlier result and what a killed run left of it."""
        staging = self._records / f"{name}.staged"
        shutil.rmtree(staging, ignore_errors=True)
        try:
            for path, (voxels, affine) in output.files.items():
                (staging / path).parent.mkdir(parents=True, exist_ok=True)
                voxaug.save(staging / path, voxels, affine)
            sizes = {path: (staging / path).stat().st_size for path in output.files}
            self._remove(name)
            for path in output.files:
                (self._root / path).parent.mkdir(exist_ok=True)
                (staging / path).replace(self._root / path)
            record = {
                "fingerprint": fingerprint,
                "sizes": sizes,
                "entries": output.entries,
                "sources": output.sources,
            }
            _write_json(self._records / f"{name}.json", record, staging)
        finally:
            shutil.rmtree(staging, ignore_errors=True)

    def write_list(
        self, fingerprints: Mapping[str, str], describe: Callable[[Finished], Any]
    ) -> int:
        """Write what `describe` says of the finished cases to dataset.json, and count them."""
        written = None
        # Another process may finish a case meanwhile, and its list may land before this one.
        while (finished := self._finished(fingerprints)) != written:
            _require_distinct([entry for entries in finished.values() for entry in entries])
            _write_json(self._root / _LIST, describe(finished), self._records)
            written = finished
        return len(finished)

    def working(self) -> AbstractContextManager[None]:
        """Lets other processes wait for this one."""
        return _locks.working(self._records)

    def wait_for_others(self) -> None:
        _locks.wait_for_others(self._records)

    def _finished(self, fingerprints: Mapping[str, str]) -> Finished:
        found = {
            name: self.entries(name, fingerprint) for name, fingerprint in fingerprints.items()
        }
        return {name: entries for name, entries in found.items() if entries is not None}

    def _record(self, name: str) -> dict[str, Any]:
        """Empty if it is absent or damaged."""
        with suppress(OSError, ValueError, KeyError, TypeError):
            record: dict[str, Any] = json.loads((self._records / f"{name}.json").read_bytes())
            if all(str(Path(path).parent) in _FOLDERS for path in record["sizes"]):
                return record
        return {}

    def _remove(self, name: str) -> None:
        for path in self._record(name).get("sizes", ()):
            (self._root / path).unlink(missing_ok=True)
        (self._records / f"{name}.json").unlink(missing_ok=True)


def _require_distinct(entries: list[dict[str, Any]]) -> None:
    """A case "a" with several channels and a case "a_0000" with one would share a file."""
    images = (entry["image"] for entry in entries)
    paths = Counter(path for image in images for path in ([image] if type(image) is str else image))
    for path, count in paths.items():
        if count > 1:
            raise Error(f"two cases were written to {path}; rename one of them")


def _write_json(path: Path, content: Any, scratch: Path) -> None:
    temporary = scratch / f"{uuid.uuid4().hex}.tmp"
    with temporary.open("w") as file:
        json.dump(content, file, indent=1)
        file.flush()
        os.fsync(file.fileno())
    temporary.replace(path)
