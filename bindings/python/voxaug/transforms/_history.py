"""The records that steps leave in a MetaTensor, in an Image, or beside plain boxes."""

from collections.abc import Hashable, Iterator, Mapping
from typing import Any

from voxaug._attached import Attached
from voxaug._errors import Error
from voxaug._image import Image
from voxaug.transforms._arguments import keys_by_name, keys_clash
from voxaug.transforms._native import ARRAY_KEY

Record = dict[str, Any]

_HISTORY = "applied_operations"


def history_of(array: Any) -> list[Record] | None:
    """The records of the steps that were applied to `array`. None if it keeps no history."""
    history = (
        array.meta.get(_HISTORY) if isinstance(array, Image) else getattr(array, _HISTORY, None)
    )
    if history is None:
        return None
    if getattr(array, "is_batch", False):
        raise Error("a batch has a history for each image; split it with decollate_batch first")
    return [] if isinstance(history, str) else list(history)


def with_history(array: Any, history: list[Record]) -> Any:
    """The same voxels with another history. `array` stays as it is."""
    if isinstance(array, Image):
        return Image(array.array, array.affine, array.meta | {_HISTORY: history})
    twin = array.as_tensor().as_subclass(type(array))
    twin.__dict__.update(array.__dict__)
    twin.applied_operations = history
    return twin


def as_meta_tensor(image: Image) -> Any:
    """Converts an Image, with its geometry and its history. It needs MONAI."""
    from voxaug.transforms import ToTensor

    return with_history(ToTensor(track_meta=True)(image), history_of(image) or [])


def with_record(array: Any, record: Record) -> Any:
    history = array.meta[_HISTORY] if isinstance(array, Image) else array.applied_operations
    return with_history(array, [*history, record])


def keeps_history(array: Any) -> bool:
    return _HISTORY in array.meta if isinstance(array, Image) else hasattr(array, _HISTORY)


def beside(key: Any) -> str:
    """Plain boxes cannot hold their history, so MONAI keeps it in the sample, under this key."""
    return f"{key}_transforms"


class Histories:
    """A sample or an array that is being inverted, as C++ reads and writes it."""

    def __init__(self, data: Any) -> None:
        self.data = data
        self.keys: dict[str, Hashable] = {}
        """The keys that the steps name, by the names that C++ has for them."""
        self._renamed_from: dict[Any, Any] = {}

    @property
    def data(self) -> Any:
        return self.values if self._is_sample else self.values[ARRAY_KEY]

    @data.setter
    def data(self, data: Any) -> None:
        self._is_sample = isinstance(data, Mapping)
        self.values = dict(data) if self._is_sample else {ARRAY_KEY: data}

    def add_keys(self, keys: Mapping[str, Hashable]) -> None:
        if keys_clash(self.keys, keys):
            raise Error(
                f"an inverse cannot tell the keys {[*keys.values()]} from {[*self.keys.values()]}, "
                "which are written alike"
            )
        self.keys |= keys

    def rename(self, sources: Mapping[Any, Any]) -> None:
        """Earlier steps know a copy or a concatenation by the key that it was made from."""
        for key in self.values.keys() & sources.keys():
            self.values[sources[key]] = self.values.pop(key)
            self._renamed_from[sources[key]] = self._renamed_from.pop(key, key)
            self.add_keys(keys_by_name([sources[key]]))

    def result(self) -> Any:
        self.rename(self._renamed_from.copy())
        return self.data

    def all(self, step: Any = None) -> list[list[Record]]:
        """The histories that are not empty, of all values or of those that `step` names."""
        keys = self.values.keys() & getattr(step, "keys", self.values)
        values = [
            value for key in keys if not getattr(value := self.values[key], "is_batch", False)
        ]
        besides = [self.values.get(beside(key)) for key in keys]
        return [history for history in (*map(history_of, values), *besides) if history]

    def read(self) -> Iterator[tuple[str, Any, list[Record] | None]]:
        """The name of each value, the value if an inverse may move it, and its history."""
        attached = {key: value for key, value in self.values.items() if isinstance(value, Attached)}
        moving = {
            ARRAY_KEY,
            *self.keys.values(),
            *attached,
            *(one.image_key for one in attached.values()),
        }
        self._read = keys_by_name(self.values.keys() - self.keys.values()) | self.keys
        for name, key in self._read.items():
            if key not in self.values:
                continue
            value = self.values[key]
            if key not in moving and getattr(value, "is_batch", False):
                continue
            history = history_of(_unattached(value))
            if history is None:
                history = self.values.get(beside(key), [] if key in attached else None)
            yield name, value if key in moving else None, history

    def write(self, name: str, array: Any, history: list[Record]) -> None:
        """`array` is None if only the history has changed."""
        key = self._read[name]
        if array is not None:
            self.values[key] = array
        elif keeps_history(self.values[key]):
            self.values[key] = with_history(self.values[key], history)
        if beside(key) in self.values and not keeps_history(_unattached(self.values[key])):
            self.values[beside(key)] = history


def _unattached(value: Any) -> Any:
    return value.array if isinstance(value, Attached) else value
