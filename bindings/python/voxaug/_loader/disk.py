"""A folder of cached cases, which any number of processes may share."""

import fcntl
import os
import secrets
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from voxaug._errors import FileError, UnsupportedError
from voxaug._loader import entry, sources
from voxaug._loader.values import Sample


class CacheError(FileError):
    """The cache cannot be written, through no fault of a case."""


class Place(NamedTuple):
    path: Path
    stamp: str

    def read(self, *, mapped: bool, verified: bool) -> Sample:
        return entry.read(self.path, self.stamp, mapped=mapped, verified=verified)

    @classmethod
    def obtain(cls, path: Path, make: Callable[[], tuple[Sample, str]]) -> tuple[Sample, "Place"]:
        """The sample at `path` if that is current, or else the one that `make` gives and stamps."""
        with suppress(entry.UnusableError):
            return cls._current(path)
        with cls(path, "")._turn() as draft:
            # Another process may have made it while this one waited.
            with suppress(entry.UnusableError):
                return cls._current(path)
            sample, stamp = make()
            place = cls(path, stamp)
            place._write(sample, draft)
        return sample, place

    @classmethod
    def _current(cls, path: Path) -> tuple[Sample, "Place"]:
        place = cls(path, entry.stamp_in(path))
        if not sources.is_current(place.stamp):
            raise entry.UnusableError("its sources have changed")
        return place.read(mapped=False, verified=True), place

    def store(self, sample: Sample) -> None:
        with self._turn() as draft:
            self._write(sample, draft)

    def _write(self, sample: Sample, draft: Path) -> None:
        """Nobody sees half an entry. One that a power cut spoils fails its checksum."""
        try:
            with draft.open("wb") as file:
                entry.write(file, sample, self.stamp)
            draft.replace(self.path)
        except (OSError, UnsupportedError) as error:
            raise CacheError(f"cannot write {self.path}: {error}") from error
        finally:
            draft.unlink(missing_ok=True)

    @contextmanager
    def _turn(self) -> Iterator[Path]:
        """Waits until no other process is making the entry, and gives a name to draft it under.

        The lock goes when its holder dies, and the next one overwrites what that left.
        """
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            lock = os.open(self.path.with_suffix(".lock"), os.O_RDWR | os.O_CREAT, 0o666)
        except OSError as error:
            raise CacheError(f"cannot write {self.path}: {error}") from error
        try:
            try:
                fcntl.flock(lock, fcntl.LOCK_EX)
                ending = ".part"
            except OSError:  # Some network file systems have no locks.
                ending = f".{secrets.token_hex(8)}.part"
            yield self.path.with_suffix(ending)
        finally:
            os.close(lock)
