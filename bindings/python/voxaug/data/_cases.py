"""The cached cases of a MONAI dataset, with their label indices and their copies on a GPU."""

import weakref
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np
import torch
from monai.data import CacheDataset, MetaTensor, PersistentDataset

import voxaug.transforms as T
from voxaug._attached import has_attached
from voxaug._errors import Error
from voxaug._loader.arrays import memory_of
from voxaug._loader.memory import bytes_in
from voxaug.data._plain import Rest
from voxaug.transforms._monai import is_older_than

_GPU_SHARE = 0.25
"""The fraction of a GPU's memory for cached cases. Of further cases only patches are uploaded."""
_INDEX_BYTES = 1 << 30
"""The memory for the label indices of one `PersistentDataset`."""


class Case(NamedTuple):
    sample: Any
    volume_keys: tuple[Any, ...]
    """The keys of the arrays that have channels and two or more spatial axes."""
    is_stackable: bool
    """Whether a batch copies all of it. Attached boxes would go into the batch uncopied."""

    @classmethod
    def of(cls, sample: Any) -> "Case":
        if type(sample) is not dict:
            return cls(sample, (), False)
        with torch._C.DisableTorchFunctionSubclass():
            keys = tuple(key for key, value in sample.items() if _is_volume(value))
        return cls(sample, keys, not has_attached(sample))


def _is_volume(value: Any) -> bool:
    """Whether it is an image in a type of array that C++ returns unchanged."""
    if type(value) is np.ndarray:
        is_usual = value.dtype.isnative and value.dtype.kind in "biuf" and value.itemsize <= 8
    else:
        is_usual = type(value) in (torch.Tensor, MetaTensor) and value.layout is torch.strided
        is_usual = is_usual and not (value.is_complex() or value.requires_grad)
    return is_usual and 2 < value.ndim < 8


class _Entry(NamedTuple):
    sources: list[Any]
    """Keeps the dataset's item and its values alive, so that no other object gets their ids."""
    edition: list[Any]
    case: Case
    gpu_bytes: int


class Cases:
    """One dataset's cases on one device. The workers' copies of the dataset share it.

    It holds no reference to the dataset, so that it can be freed along with it.
    """

    def __init__(self, device: str) -> None:
        self._device = device
        self._edition = ""
        self._given: set[int] = set()
        """The addresses of the dataset's own NumPy arrays, whose changes we cannot detect."""
        self._forget()

    @property
    def are_uploaded(self) -> bool:
        return bool(self._entries) and all(entry.gpu_bytes for entry in self._entries.values())

    def prepare_all(self, dataset: Any) -> None:
        """Indexes and uploads the cached cases, and forgets those that have left the cache."""
        items = [item for item in getattr(dataset, "_cache", ()) if item is not None]
        for gone in self._entries.keys() - set(map(id, items)):
            self.gpu_bytes -= self._entries.pop(gone).gpu_bytes
        given = (
            one
            for item in (dataset.data if hasattr(dataset, "_cache") else ())
            if type(item) is dict
            for one in item.values()
        )
        self._given = {one.ctypes.data for one in given if isinstance(one, np.ndarray)}
        rest = self.rest_of(dataset)
        for item in items:
            self._prepared(item, rest)

    def rest_of(self, dataset: Any) -> Rest:
        rest = Rest.of(dataset.transform)
        if rest.edition != self._edition:
            self._forget()
            self._edition = rest.edition
        return rest

    def _forget(self) -> None:
        self._entries: dict[int, _Entry] = {}
        self._indices: dict[Any, dict[Any, Any]] = {}
        self._index_bytes = self.gpu_bytes = 0

    def get(self, dataset: Any, index: int, rest: Rest) -> Case | None:
        """The case after the cached steps. None if the dataset does not cache it."""
        if isinstance(dataset, PersistentDataset):
            return Case.of(self._stored(dataset, dataset.data[index], rest))
        if not isinstance(dataset, CacheDataset):
            return None
        if dataset.hash_as_key:
            key = dataset.hash_func(dataset.data[index])
            if key not in dataset._hash_keys:
                return None
            index = dataset._hash_keys.index(key)
        elif index % len(dataset) >= dataset.cache_num:
            return None
        if dataset._cache[index] is None:
            dataset._cache[index] = dataset._load_cache_item(index)
        return self._prepared(dataset._cache[index], rest)

    def _prepared(self, item: Any, rest: Rest) -> Case:
        if type(item) is not dict or not rest.steps:
            return Case.of(item)
        entry, edition = self._entries.get(id(item)), _edition_of(item)
        if entry is None or entry.edition != edition:
            if self._given and any(address in self._given for address, _ in memory_of(item)):
                return Case.of(item)
            self.gpu_bytes -= entry.gpu_bytes if entry else 0
            case, gpu_bytes = self._uploaded(item)
            case |= _indices_of(case, rest.indexing)
            _wait_for(case)
            entry = self._entries[id(item)] = _Entry(
                [item, *item.values()], edition, Case.of(case), gpu_bytes
            )
            self.gpu_bytes += gpu_bytes
        return entry.case

    def _uploaded(self, item: dict[Any, Any]) -> tuple[dict[Any, Any], int]:
        keys = Case.of(item).volume_keys if self._device != "cpu" else ()
        size = sum(item[key].nbytes for key in keys if not getattr(item[key], "is_cuda", False))
        if size:
            taken = sum(
                table.gpu_bytes for tables in [*_tables.values()] for table in tables.values()
            )
            budget = _GPU_SHARE * torch.cuda.get_device_properties(self._device).total_memory
            if taken + size <= budget:
                with suppress(MemoryError):
                    return T.ToDeviced(keys, self._device)._run(item)[0], size
        return dict(item), 0

    def _stored(self, dataset: Any, item: Any, rest: Rest) -> Any:
        """Maps the entry's file into memory, so that a crop reads only its patches."""
        name = dataset.hash_func(item).decode() + dataset.transform_hash
        usual = None if is_older_than("1.5") else True  # As that MONAI loads it.
        try:
            path = dataset.cache_dir / f"{name}.pt"
            facts = path.stat()
            case = torch.load(path, mmap=True, weights_only=getattr(dataset, "weights_only", usual))
        except Exception:  # The dataset knows how to make or mend it.
            return dataset._cachecheck(item)
        if type(case) is not dict or not rest.indexing:
            return case
        key = (name, facts.st_mtime_ns, facts.st_size)
        indices = self._indices.get(key) or _indices_of(case, rest.indexing)
        if key not in self._indices and self._index_bytes < _INDEX_BYTES:
            self._indices[key] = indices
            self._index_bytes += bytes_in(indices, set())
        return case | indices


_tables: dict[int, dict[str, Cases]] = {}
"""The `Cases` for each device, by the id of their dataset, which may not be hashable."""


def cases_of(dataset: Any, device: str = "cpu") -> Cases:
    """The dataset's `Cases` on `device`. It keeps those for the host, and for one GPU at most."""
    if id(dataset) not in _tables:
        weakref.finalize(dataset, _tables.pop, id(dataset), None)
    tables = _tables.get(id(dataset), {})
    if device not in tables:
        kept = {name: table for name, table in tables.items() if "cpu" in (name, device)}
        tables = _tables[id(dataset)] = kept | {device: Cases(device)}
    return tables[device]


def _edition_of(item: dict[Any, Any]) -> list[Any]:
    """Changes when a value is replaced, or when a tensor is changed in place."""
    with torch._C.DisableTorchFunctionSubclass():
        tensors = (one for one in item.values() if isinstance(one, torch.Tensor))
        return [
            *map(id, item.values()),
            *(one._version for one in tensors if not one.is_inference()),
        ]


def _indices_of(case: dict[Any, Any], indexing: list[Any]) -> dict[Any, Any]:
    """The label indices, or nothing after an error, which the crop will then report itself."""
    with suppress(Error):
        for step in indexing:
            return {key: value for key, value in step._run(case)[0].items() if key not in case}
    return {}


def _wait_for(case: dict[Any, Any]) -> None:
    """Afterwards any stream may read it."""
    for device in {value.device for value in case.values() if getattr(value, "is_cuda", False)}:
        torch.cuda.current_stream(device).synchronize()
