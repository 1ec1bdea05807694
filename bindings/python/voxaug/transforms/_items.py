"""What Python adds to the transforms that add, drop and split the items of a sample."""

import copy
import re
from typing import Any

from voxaug._core import VoxelIndex
from voxaug._errors import Error, MissingKeyError, WrongTypeError
from voxaug._volume import is_array
from voxaug.transforms import _monai
from voxaug.transforms._arguments import as_list, converted
from voxaug.transforms._classes import behaviour_of
from voxaug.transforms._native import DRAWS_KEY, Dictionary, Native

_SAME_IN_CPP = re.compile(r"\^?\w[\w|]*\$?", re.ASCII)
"""Regular expressions that mean the same there."""


def _is_array(value: Any) -> bool:
    return is_array(value) or isinstance(value, VoxelIndex)


@behaviour_of("CopyItemsd")
class _CopyItemsd(Dictionary):
    times: int
    names: Any

    def __call__(self, data: Any) -> Any:
        sample = self._as_dict(data)
        # C++ would not give other objects back as they are, so it copies stand-ins.
        objects = {key: sample[key] for key in self._keys_of_objects(sample)}
        result = super().__call__(sample | dict.fromkeys(objects)) | objects
        for key, name in zip(self.keys * self.times, self._names(), strict=True):
            if key in objects:
                result[name] = copy.deepcopy(objects[key])
        return result

    def _keys_of_objects(self, sample: Any) -> list[Any]:
        return [key for key in self.keys if key in sample and not _is_array(sample[key])]

    def _names(self) -> list[Any]:
        if self.names is None:
            return [f"{key}_{time}" for time in range(self.times) for key in self.keys]
        return as_list(self.names)

    def _to_native(self, arguments: dict[str, Any]) -> dict[str, Any]:
        if self.names is not None:
            converted(self, "names", self._names(), set, "hashable keys")
        return arguments

    def _needs_python(self, sample: Any) -> bool:
        return bool(self._keys_of_objects(sample))


@behaviour_of("SelectItemsd")
class _SelectItemsd(Dictionary):
    def __call__(self, data: Any) -> Any:
        sample = self._as_dict(data)
        try:
            kept = {key: sample[key] for key in self.keys}
        except KeyError:
            kept = {key: sample[key] for _, key in self._present(sample)}
        return kept | {DRAWS_KEY: sample[DRAWS_KEY]} if DRAWS_KEY in sample else kept

    def _drops(self, key: Any) -> bool:
        return key not in self.keys

    def _needs_python(self, sample: Any) -> bool:
        return any(isinstance(sample.get(key), list | tuple) for key in self.keys)


@behaviour_of("DeleteItemsd")
class _DeleteItemsd(Dictionary):
    _types = {"sep": "str | None"}
    allow_missing_keys = True

    sep: str
    use_re: Any

    def __call__(self, data: Any) -> Any:
        sample = self._as_dict(data)
        for path, is_pattern in self._known_paths:
            if is_pattern or len(path) > 1:
                sample = self._without(sample, path, is_pattern)
            else:
                sample.pop(path[0], None)
        return sample

    def _build(self) -> None:
        super()._build()
        self._known_paths = self._paths()

    def _paths(self) -> list[tuple[list[Any], bool]]:
        paths = [
            key.split(self.sep) if isinstance(key, str) and self.sep else [key] for key in self.keys
        ]
        return list(zip(paths, self._per_key("use_re", self.use_re), strict=True))

    def _without(self, data: Any, path: list[Any], is_pattern: bool) -> dict[Any, Any]:
        name, *rest = path
        if not rest:
            return {key: data[key] for key in data if not _matches(name, key, is_pattern)}
        if name not in data:
            raise MissingKeyError(f"DeleteItemsd: there is no {name!r} to delete {rest[-1]!r} from")
        return dict(data) | {name: self._without(self._as_dict(data[name]), rest, is_pattern)}

    def _drops(self, key: Any) -> bool:
        return any(_matches(path[0], key, is_pattern) for path, is_pattern in self._paths())

    def _to_native(self, arguments: dict[str, Any]) -> dict[str, Any]:
        if not isinstance(self.sep, str | None):
            raise WrongTypeError(f"DeleteItemsd: sep: expected a string, got {self.sep!r}")
        for path, is_pattern in self._paths():
            try:
                _matches(path[-1], "", is_pattern)
            except re.error as error:
                raise Error(
                    f"DeleteItemsd: {path[-1]!r} is no regular expression: {error}"
                ) from None
        return arguments if self._fuses() else arguments | {"use_re": False}

    def _fuses(self) -> bool:
        return all(
            len(path) == 1 and (not is_pattern or _SAME_IN_CPP.fullmatch(path[0]))
            for path, is_pattern in self._paths()
        )


def _matches(name: Any, key: Any, is_pattern: bool) -> bool:
    return re.search(name, str(key)) is not None if is_pattern else bool(name == key)


@behaviour_of("SplitDim")
class _SplitDim(Native, _monai.MultiSampleTrait):
    _defaults = {"dim": -1}
    _array_form_fuses = False


@behaviour_of("SplitDimd")
class _SplitDimd(Dictionary, _SplitDim):
    _defaults = {"dim": 0}
    _types = {"output_postfixes": "Iterable[object] | None"}

    list_output: bool

    def __call__(self, data: Any) -> Any:
        sample = self._as_dict(data)
        if self.list_output:
            return self._run(sample)
        added = self._run({key: sample[key] for key in self.keys if key in sample})[0]
        for key in added.keys() & sample.keys() - set(self.keys):
            raise Error(f"SplitDimd: the sample already has the key {key!r}")
        return sample | added

    def _to_native(self, arguments: dict[str, Any]) -> dict[str, Any]:
        if given := arguments["output_postfixes"]:
            given = list(map(str, converted(self, "output_postfixes", given, list, "a list")))
        return arguments | {"output_postfixes": given}

    def _fuses(self) -> bool:
        """False for `list_output`: C++ needs each sample of a call to give equally many slices."""
        return not self.list_output

    def _needs_python(self, sample: Any) -> bool:
        """C++ sees only `keys`, and so not whether a new one is taken."""
        prefixes = tuple(f"{key}_" for key in self.keys)
        return any(isinstance(key, str) and key.startswith(prefixes) for key in sample)
