"""The name under which the cache holds each case. Equal cases have the same name."""

import hashlib
import os
import warnings
from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

from voxaug._errors import Error
from voxaug._loader.arrays import array_in
from voxaug._loader.data import Fetched
from voxaug._loader.fingerprint import describe
from voxaug._loader.sources import paths_in, with_files
from voxaug._loader.values import Encoder, Sample, digest_of
from voxaug._volume import is_sliced

_PRIVATE = "#"
"""Starts a name that means something only within this process."""


class Names:
    """`steps` is a fingerprint of the cached steps, or None if no folder is to hold the cases."""

    def __init__(
        self, data: list[Sample] | Fetched, steps: str | None, roots: Sequence[str]
    ) -> None:
        self._data = data
        self._roots = roots
        if steps and isinstance(data, Fetched):
            steps = digest_of([steps, describe(data.dataset)], roots)
        self._steps = steps
        # Hashing an array takes long, so one that many cases hold is hashed once.
        self._lasting: dict[str, str] = {}

    def __getitem__(self, index: int) -> str:
        case = index if isinstance(self._data, Fetched) else self._data[index]
        objects: list[Any] = []
        identity = repr(_identity(case, objects)).encode(errors="surrogatepass")
        private = _PRIVATE + hashlib.sha256(identity).hexdigest()[:24]
        if self._steps is None:
            return private
        if not objects:
            return self._lasting_name(case)
        case = with_files(case)
        if any(is_sliced(array_in(value)) for value in case.values()):
            warnings.warn(
                "Loader: cache_dir cannot tell when a volume that is read by slicing changes, so "
                "the cases that have one are prepared in every run",
                stacklevel=1,
            )
            return private
        if private not in self._lasting:
            self._lasting[private] = self._lasting_name(case)
        return self._lasting[private]

    def _lasting_name(self, case: Any) -> str:
        """A name for `cache_dir`. It depends on the files' paths, and not on their contents."""
        places = [os.path.abspath(path) for path in paths_in(case)]  # noqa: PTH100
        return digest_of([self._steps, case, Encoder(self._roots[-1:])(places)], self._roots)[:32]


def spellings_of(root: str, data: list[Sample] | Fetched) -> list[str]:
    """The prefixes that paths under `data_root` can have: as the cases write it, and absolute."""
    if not root:
        return []
    absolute = _with_slash(os.path.abspath(root))  # noqa: PTH100 (links stay as they are)
    if isinstance(data, Fetched):
        return [_with_slash(root), absolute]
    for path in (path for case in data for path in paths_in(with_files(case))):
        whole = os.path.abspath(path)  # noqa: PTH100
        if whole.startswith(absolute) and path.endswith(inside := whole.removeprefix(absolute)):
            return [path.removesuffix(inside), absolute]
    raise Error(f"Loader: data_root is {root}, but no case names a file in it")


def _with_slash(folder: str) -> str:
    return f"{folder.rstrip('/')}/"


def _identity(value: Any, objects: list[Any]) -> Any:
    """Plain values stand for themselves.

    Other objects give their id, and are added to `objects`.
    """
    if value is None or type(value) in (str, int, float, bool) or isinstance(value, PurePath):
        return value
    if type(value) is dict:
        return [(_identity(key, objects), _identity(one, objects)) for key, one in value.items()]
    if type(value) in (list, tuple):
        return type(value), [_identity(element, objects) for element in value]
    objects.append(value)
    return {id(value)}
