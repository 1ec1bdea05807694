"""What the transforms with a `select_fn` have in common."""

from collections.abc import Callable
from typing import Any

from voxaug._errors import WrongTypeError
from voxaug._mistakes import missing_key
from voxaug.transforms._native import Native

SELECTED_KEY = "voxaug.foreground"
"""Where C++ finds a mask that Python has made, or was given."""


def is_positive(img: Any) -> Any:
    """The default test for foreground. It runs natively; any other runs in Python."""
    return img > 0


class Selects(Native):
    _defaults = {"select_fn": is_positive}
    _types = {"select_fn": "Callable[..., Any]"}

    select_fn: Callable[[Any], Any]

    def _item(self, sample: dict[Any, Any], key: Any) -> Any:
        """The value under `key`, unwrapped so that a function of the user's can index it."""
        if key not in sample:
            raise missing_key(self, key, sample)
        return sample[key] if hasattr(sample[key], "__getitem__") else sample[key].array

    def _selects_natively(self) -> bool:
        module = getattr(self.select_fn, "__module__", None)
        is_known = module in (__name__, "monai.transforms.utils")
        return is_known and getattr(self.select_fn, "__name__", None) == "is_positive"

    def _calls_back(self) -> bool:
        return not self._selects_natively()

    def _fuses(self) -> bool:
        return self._selects_natively()

    def _to_native(self, arguments: dict[str, Any]) -> dict[str, Any]:
        if not callable(self.select_fn):
            raise WrongTypeError(
                f"{type(self).__name__}: select_fn must be callable, got {self.select_fn!r}"
            )
        return arguments
