"""Serialises a sample for the cache on disk: as JSON, with its arrays and indices kept apart."""

import hashlib
import json
import math
import operator
import os
import sys
from collections.abc import Mapping, Sequence
from enum import Enum
from itertools import groupby
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voxaug._attached import Attached, attach
from voxaug._core import Volume, VoxelIndex
from voxaug._errors import UnsupportedError
from voxaug._image import Image, Wrapped
from voxaug.ops import PackedMasks

Sample = dict[Any, Any]

_ALIGNMENT = 16
_MOST_CLASSES = 1 << 20


class Encoder:
    """Gives each value that is not plain as `[kind, fields...]`, and gathers the bytes.

    Args:
        roots: the spellings of a folder that may move, each with a last slash.
    """

    def __init__(self, roots: Sequence[str] = ()) -> None:
        self._roots = roots
        self.blocks: list[Any] = []
        self.indices: list[VoxelIndex] = []
        self._size = 0

    def __call__(self, value: Any) -> Any:
        if isinstance(value, str) and not isinstance(value, Enum):
            for number, root in enumerate(self._roots):
                # Any text starts with the working directory's empty spelling.
                if value.startswith(root) and (root or _is_relative_path(value)):
                    return ["rooted", number, value.removeprefix(root)]
            return value
        if isinstance(value, Enum):
            return self(value.value)
        if isinstance(value, np.generic):
            return ["scalar", self(np.asarray(value))]
        if value is None or isinstance(value, int | float):
            return value
        if isinstance(value, Mapping):
            return ["dict", *([self(key), self(entry)] for key, entry in value.items())]
        if isinstance(value, PackedMasks):
            return ["masks", *map(self, value)]
        if isinstance(value, list) and value and isinstance(value[0], VoxelIndex):
            # The classes that a label lacks share one empty index, and may be a million.
            runs = (list(run) for _, run in groupby(value, id))
            return ["runs", *(self((run[0], len(run))) for run in runs)]
        # Any other named tuple would come back without its names.
        if isinstance(value, list | tuple) and not hasattr(value, "_fields"):
            return ["list" if isinstance(value, list) else "tuple", *map(self, value)]
        if isinstance(value, os.PathLike):
            return ["path", self(os.fsdecode(value))]
        if isinstance(value, bytes):
            return ["bytes", self(np.frombuffer(value, np.uint8))]
        if isinstance(value, VoxelIndex):
            self.indices.append(value)
            return ["index", len(self.indices) - 1]
        if isinstance(value, Volume) and not value._is_external:
            return ["volume", self(value._like), value._is_cupy]
        if isinstance(value, Image):
            return ["image", *map(self, (value.array, value.affine, _without_ids(value.meta)))]
        if isinstance(value, Attached):
            fields = value.array, int(value._kind), value.image_key, value.label_keys, value._memory  # type: ignore[attr-defined]
            return ["attached", *map(self, fields)]
        torch = sys.modules.get("torch")
        if torch is not None and isinstance(value, torch.Tensor):
            return self._tensor(value, torch)
        if torch is not None and isinstance(value, torch.dtype):
            return ["dtype", str(value).removeprefix("torch.")]
        if isinstance(value, np.ndarray) or hasattr(value, "__dlpack__"):
            return self._array(
                value if isinstance(value, np.ndarray) else np.asarray(Wrapped(value))
            )
        raise UnsupportedError(f"a cache on disk cannot hold a {type(value).__name__}")

    def _array(self, array: NDArray[Any]) -> Any:
        if array.dtype.kind not in "biufcSU":
            raise UnsupportedError(f"a cache on disk cannot hold an array of {array.dtype}")
        offset, padding = self._size, bytes(-array.nbytes % _ALIGNMENT)
        self.blocks += [np.ascontiguousarray(array).reshape(-1).view(np.uint8).data, padding]
        self._size += array.nbytes + len(padding)
        return ["array", array.dtype.str, array.shape, offset]

    def _tensor(self, tensor: Any, torch: Any) -> Any:
        if hasattr(tensor, "applied_operations"):
            described = _without_ids(
                tensor.meta | {"applied_operations": tensor.applied_operations}
            )
            fields = tensor.as_tensor(), described, getattr(tensor, "spatial_ndim", None)
            return ["metatensor", *map(self, fields)]
        # NumPy has no bfloat16.
        stored = tensor.detach().cpu()
        stored = stored.view(torch.int16) if stored.dtype == torch.bfloat16 else stored
        return ["tensor", self(stored.numpy()), self(tensor.dtype)]


def _is_relative_path(text: str) -> bool:
    return "." in text and not text.startswith("/") and os.path.exists(text)  # noqa: PTH110


def digest_of(value: Any, roots: Sequence[str] = ()) -> str:
    encode = Encoder(roots)
    digest = hashlib.sha256(json.dumps(encode(value)).encode())
    reduced: list[Any] = [index.__reduce__() for index in encode.indices]
    for block in [*encode.blocks, *(arguments[0] for _, arguments in reduced)]:
        digest.update(block)
    return digest.hexdigest()


def _without_ids(meta: dict[str, Any]) -> dict[str, Any]:
    """Drops the object ids from the records, since they mean nothing to another process."""

    def anonymous(record: Any) -> Any:
        if not isinstance(record, Mapping):
            return record
        return {
            name: "none" if name == "id" else anonymous(value) for name, value in record.items()
        }

    history = meta.get("applied_operations")
    return meta if history is None else meta | {"applied_operations": list(map(anonymous, history))}


def decode(value: Any, payload: Any, indices: Sequence[VoxelIndex], roots: Sequence[str]) -> Any:
    """Arrays are views of `payload`, a buffer."""

    def walk(value: Any) -> Any:
        if not isinstance(value, list):
            return value
        kind, *fields = value
        if kind == "array":
            dtype, shape, offset = fields
            count = math.prod(map(operator.index, shape))
            return np.frombuffer(payload, dtype, count, offset).reshape(shape)
        if kind == "dict":
            return {walk(key): walk(entry) for key, entry in fields}
        if kind == "index":
            return indices[fields[0]]
        if kind == "rooted":
            return roots[fields[0]] + fields[1]
        return _BUILDERS[kind](*map(walk, fields))

    return walk(value)


def _volume(like: Any, is_cupy: bool) -> Volume:
    volume = Volume(like, False)
    volume._is_cupy = is_cupy
    return volume


def _tensor(array: NDArray[Any], dtype: Any) -> Any:
    import torch

    return torch.from_numpy(array).view(dtype)


def _dtype(name: str) -> Any:
    import torch

    dtype = vars(torch)[name]
    if not isinstance(dtype, torch.dtype):
        raise TypeError(f"{name} is no element type")
    return dtype


def _meta_tensor(tensor: Any, meta: dict[str, Any], spatial_ndim: int | None) -> Any:
    from monai.data import MetaObj, MetaTensor

    # Its constructor would copy the metadata, and warn of the affine in it.
    result = tensor.as_subclass(MetaTensor)
    MetaObj.__init__(result)
    result.applied_operations = meta.pop("applied_operations")
    result.meta = meta
    if spatial_ndim is not None:
        result.spatial_ndim = spatial_ndim
    return result


def _repeated(*runs: tuple[Any, int]) -> list[Any]:
    if sum(abs(count) for _, count in runs) > _MOST_CLASSES:
        raise ValueError("it claims too many classes")
    return [value for value, count in runs for _ in range(count)]


_BUILDERS: dict[str, Any] = {
    "list": lambda *elements: list(elements),
    "runs": _repeated,
    "tuple": lambda *elements: elements,
    "scalar": lambda array: array[()],
    "path": Path,
    "bytes": np.ndarray.tobytes,
    "volume": _volume,
    "image": Image,
    "attached": attach,
    "masks": PackedMasks,
    "tensor": _tensor,
    "dtype": _dtype,
    "metatensor": _meta_tensor,
}
