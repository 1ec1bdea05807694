"""The records that steps leave in a MetaTensor, in an Image, or beside plain boxes."""

from collections.abc import Hashable, Mapping
from typing import Any

from voxaug._attached import Attached
from voxaug._errors import Error
from voxaug._image import Image
from voxaug.transforms._arguments import keys_clash, name_keys
from voxaug.transforms._native import ARRAY_KEY

Record = dict[str, Any]

_HISTORY = "applied_operations"


def history_of(array: Any) -> list[Record] | None:
    """None if `array` keeps none."""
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


def with_record(
    array: Any, step: Any, name: str, key: Any, *, fired: bool = True, details: Any = None
) -> Any:
    record = {
        "class": name,
        "id": id(step),
        "key": str(key),
        "tracing": True,
        "do_transforms": fired,
        "orig_size": tuple(array.shape[1:]),
        "lazy": False,
    }
    history = array.meta[_HISTORY] if isinstance(array, Image) else array.applied_operations
    return with_history(array, [*history, record | ({"extra_info": details} if details else {})])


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

    def names(self) -> list[str]:
        others = self.values.keys() - self.keys.values()
        self.keys = {name: key for key, name in name_keys([*others]).items()} | self.keys
        return [name for name, key in self.keys.items() if key in self.values]

    def read(self, name: str, is_wanted: bool) -> tuple[Any, list[Record]] | None:
        """An array and its history. Boxes and points are read even if no step wants them."""
        key = self.keys[name]
        value = self.values[key]
        if not is_wanted and not isinstance(value, Attached):
            return None
        history = history_of(_unattached(value))
        if history is None:
            history = self.values.get(beside(key), [] if isinstance(value, Attached) else None)
        return None if history is None else (value, list(history))

    def write(self, name: str, array: Any, history: list[Record]) -> None:
        key = self.keys[name]
        if beside(key) in self.values and not keeps_history(_unattached(self.values[key])):
            self.values[beside(key)] = history
        self.values[key] = array


def _unattached(value: Any) -> Any:
    return value.array if isinstance(value, Attached) else value
