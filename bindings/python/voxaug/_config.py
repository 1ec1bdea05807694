"""Pipeline files."""

import json
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Any

from voxaug._errors import Error
from voxaug._files import expanded
from voxaug._ready import pipeline_path

if TYPE_CHECKING:
    from voxaug.transforms import Compose

_LARGEST_BUNDLE_CONFIG = 1 << 22


def from_config(
    path_or_list: str | os.PathLike[str] | Sequence[Any] | Mapping[str, Any],
    references: Mapping[str, Any] | None = None,
) -> "Compose":
    """Build a chain from a pipeline file in JSON or YAML, or from the same data in Python.

    A step is written as `{"_target_": "RandFlipd", "keys": "image"}`. It names a transform of
    voxaug's or of MONAI's. Nothing in the file is ever run as code.

    Args:
        path_or_list: a path, a list or a dictionary, or the name of a ready pipeline that is
            installed with voxaug, such as `"btcv"`. `voxaug info` lists the names.
        references: chains that the file may name, as in `"transform": "@preprocessing"`.
    """
    from voxaug.transforms import _config

    if isinstance(path_or_list, str):
        path_or_list = pipeline_path(path_or_list)
    with explaining_bundles(path_or_list):
        return _config.from_config(path_or_list, references or {})


def is_yaml(path: Path) -> bool:
    return path.suffix.lower() in (".yaml", ".yml")


def plain_yaml(path: Path) -> Any:
    from voxaug._yaml import read_yaml  # PyYAML takes 15 ms to import.

    return read_yaml(path)


def is_bundle_config(source: Any) -> bool:
    """Whether it is an object with none of the entries that make a pipeline file."""
    if isinstance(source, str | bytes | os.PathLike):
        path = Path(expanded(source))
        if not (is_yaml(path) or path.suffix.lower() == ".json") or not path.is_file():
            return False
        if path.stat().st_size > _LARGEST_BUNDLE_CONFIG:
            return False
        try:
            source = plain_yaml(path) if is_yaml(path) else json.loads(path.read_bytes())
        except (OSError, ValueError, RecursionError):
            return False
    return isinstance(source, Mapping) and not source.keys() & {"version", "transforms", "_target_"}


@contextmanager
def explaining_bundles(source: Any) -> Iterator[None]:
    """If reading `source` fails and it is a bundle's config, the error says what can run one."""
    try:
        yield
    except Error as error:
        if not is_bundle_config(source):
            raise
        raise type(error)(
            f"{error}; a MONAI bundle's config is code, which only `voxaug check`, "
            "`voxaug preview` and monai.bundle.ConfigParser run"
        ) from None
