"""The pieces of a `repr`. None of them reads a voxel or waits for a GPU."""

import inspect
from collections.abc import Iterable, Mapping
from enum import Enum
from itertools import islice
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voxaug import _core

_MOST_ELEMENTS = 16


def short(value: Any) -> str:
    """A `repr` in which long lists and large arrays are abbreviated, and code has its name."""
    if isinstance(value, Enum):
        return short(value.value)
    if isinstance(value, np.generic):
        return repr(value.item())
    if isinstance(value, Mapping):
        return "{" + _listed(f"{short(key)}: {short(one)}" for key, one in value.items()) + "}"
    if isinstance(value, list):
        return f"[{_listed(map(short, value))}]"
    if isinstance(value, tuple):
        return f"({_listed(map(short, value))}{',' * (len(value) == 1)})"
    if isinstance(value, type) or inspect.isroutine(value):
        return "np." * (getattr(value, "__module__", "") == "numpy") + value.__name__
    if isinstance(value, np.ndarray):
        is_small = value.size <= _MOST_ELEMENTS
        return f"array({short(value.tolist())})" if is_small else of_array(np.asarray(value))
    if type(value).__name__ == "FrozenTensor":
        is_small = value.is_cpu and value.numel() <= _MOST_ELEMENTS
        return f"tensor({short(value.tolist())})" if is_small else of_array(value, name="Tensor")
    package = type(value).__module__.partition(".")[0]
    if package != "voxaug" and hasattr(value, "shape") and hasattr(value, "dtype"):
        return of_array(value)
    if has_default_repr(value):
        return "monai." * (package == "monai") + f"{type(value).__name__}(...)"
    return repr(value)


def has_default_repr(value: Any) -> bool:
    kind: Any = type(value)
    return kind.__repr__ is object.__repr__


def as_keywords(arguments: Mapping[str, Any]) -> list[str]:
    return [f"{name}={short(value)}" for name, value in arguments.items()]


def of_array(array: Any, *more: str, name: str | None = None) -> str:
    """Such as `<Tensor of shape (1, 8, 8), float32, on cuda:0>`."""
    is_ours = isinstance(array, _core.DeviceArray)
    device = f"cuda:{array.__dlpack_device__()[1]}" if is_ours else getattr(array, "device", "cpu")
    facts = [
        f"{name or type(array).__name__} of shape {tuple(array.shape)}",
        str(array.dtype).removeprefix("torch."),
        *([] if str(device) == "cpu" else [f"on {device}"]),
        *more,
    ]
    return f"<{', '.join(facts)}>"


def of_spacing(affine: NDArray[np.float64]) -> list[str]:
    """Nothing for a batch of affines, or for the identity, which stands for no geometry."""
    if affine.ndim > 2 or np.array_equal(affine, np.eye(4)):
        return []
    lengths = np.linalg.norm(affine[:3, :3], axis=0)
    return [f"spacing {' x '.join(f'{length:.4g}' for length in lengths)} mm"]


def counted(count: int, noun: str) -> str:
    plural = f"{noun}es" if noun.endswith(("ch", "x")) else f"{noun}s"
    return f"{count} {noun if count == 1 else plural}"


def _listed(texts: Iterable[str]) -> str:
    first = [*islice(texts, _MOST_ELEMENTS + 1)]
    return ", ".join(first if len(first) <= _MOST_ELEMENTS else [*first[:3], "..."])


_core.DeviceArray.__repr__ = of_array  # type: ignore[method-assign]
