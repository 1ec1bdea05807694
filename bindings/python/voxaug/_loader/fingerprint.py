"""Fingerprints a step that a pipeline file cannot describe, such as one of the user's."""

import copyreg
import json
import sys
from contextlib import suppress
from numbers import Number
from types import FunctionType, ModuleType
from typing import Any

from voxaug._errors import UnsupportedError
from voxaug._loader.values import digest_of
from voxaug.transforms import _monai
from voxaug.transforms._namesakes import is_ours

_DEEPEST = 64
# What MONAI's readers remember of the last file that they read.
_READER_NOTES = ("filenames", "has_series")


def describe(step: Any) -> Any:
    """The step's data as JSON that is the same in any process. Code is represented by its name."""
    # Each object is kept with its number, or a later one could get its id.
    seen: dict[int, tuple[int, Any]] = {}

    def walk(value: Any, depth: int) -> Any:
        if value is None or isinstance(value, str | int | float):
            return value
        if isinstance(value, tuple):
            return [walk(element, depth + 1) for element in value]
        if isinstance(value, set | frozenset):
            return sorted(json.dumps(describe(element)) for element in value)
        if isinstance(value, type | ModuleType):
            return _name_of(value)
        if id(value) in seen:
            return {"as": seen[id(value)][0]}
        seen[id(value)] = len(seen), value
        return [_name_of(type(value)), depth < _DEEPEST and walk(_contents_of(value), depth + 1)]

    return walk(step, 0)


def _contents_of(value: Any) -> Any:
    if type(value) is list:
        return tuple(value)
    if type(value) is dict:
        return tuple(value.items())
    if isinstance(value, FunctionType):
        return _name_of(value), *_constants_of(value)
    if isinstance(value, _monai.Transform) and is_ours(type(value)):
        # Their public attributes are their arguments.
        return tuple(item for item in sorted(vars(value).items()) if not item[0].startswith("_"))
    if isinstance(value, _monai.ImageReader):
        return tuple(item for item in vars(value).items() if item[0] not in _READER_NOTES)
    if hasattr(type(value), "__array__"):
        with suppress(UnsupportedError):
            return digest_of(value)
    if isinstance(value, bytes | bytearray | complex):
        return repr(value)
    return _as_pickled(value)


def _name_of(code: Any) -> str:
    """The qualified name, and the package's version, since a new version may change a result."""
    module = str(getattr(code, "__module__", code.__name__))
    version = getattr(sys.modules.get(module.partition(".")[0]), "__version__", "")
    # A spawned process has the main module under another name.
    return (
        f"{module.replace('__mp_main__', '__main__')}.{getattr(code, '__qualname__', '')} {version}"
    )


def _constants_of(function: FunctionType) -> list[Any]:
    """The numbers and strings in its defaults and closure.

    A list is skipped, as it may be a log.
    """
    values = [*(function.__defaults__ or ()), *(function.__kwdefaults__ or {}).values()]
    for cell in function.__closure__ or ():
        with suppress(ValueError):  # Not yet assigned.
            values.append(cell.cell_contents)
    return list(filter(_is_constant, values))


def _is_constant(value: Any) -> bool:
    if isinstance(value, tuple):
        return all(map(_is_constant, value))
    return isinstance(value, str | Number)


def _as_pickled(value: Any) -> Any:
    try:
        reduce = copyreg.dispatch_table.get(type(value))
        reduced = reduce(value) if reduce else value.__reduce_ex__(4)
    except Exception:  # Such as a lock or an open file, each in its own way.
        return getattr(value, "__dict__", None)
    if isinstance(reduced, str):
        return reduced
    # The contents of a container come last, as iterators.
    return *reduced[1:3], *(tuple(contents or ()) for contents in reduced[3:5])
