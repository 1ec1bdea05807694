"""Pipeline files in YAML, as the plain data that their JSON would be."""

import re
from pathlib import Path
from typing import Any

import yaml

from voxaug._errors import Error, FileError, MissingFileError

_LARGEST_FILE = 1 << 20
_MOST_VALUES = 1 << 20


class _Loader(yaml.SafeLoader):
    def construct_mapping(self, node: Any, deep: bool = False) -> Any:
        """PyYAML would keep the last of two entries of one name."""
        seen = set()
        for key, _ in node.value if isinstance(node, yaml.MappingNode) else ():
            if str(key.value) in seen:
                raise yaml.MarkedYAMLError(None, None, f"{key.value!r} comes twice", key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)


# YAML 1.1 takes 1e-3 for text.
_Loader.add_implicit_resolver(
    "tag:yaml.org,2002:float", re.compile(r"[-+]?(\d+\.?\d*|\.\d+)[eE][-+]?\d+$"), "-+.0123456789"
)


def read_yaml(path: Path) -> Any:
    try:
        with path.open("rb") as file:
            text = file.read(_LARGEST_FILE + 1)
    except OSError as error:
        kind = MissingFileError if isinstance(error, FileNotFoundError) else FileError
        raise kind(f"{path}: {error.strerror}") from None
    if len(text) > _LARGEST_FILE:
        raise Error(f"{path}: a pipeline file in YAML can have at most {_LARGEST_FILE} bytes")
    try:
        document = yaml.load(text, _Loader)
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise Error(f"{path}: not valid YAML: {' '.join(str(error).split())}") from None
    # An alias may repeat a list of aliases, or the list that it is in.
    values = [document]
    for value in values:
        if isinstance(value, dict | list | tuple):
            values += value.values() if isinstance(value, dict) else value
        if len(values) > _MOST_VALUES:
            raise Error(f"{path}: its aliases expand to more than {_MOST_VALUES} values")
    return document
