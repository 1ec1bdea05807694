"""Prepared cases, each in the fastest memory that still has room."""

import os
import shutil
import sys
import tempfile
import weakref
from collections.abc import Callable, Hashable, Mapping
from pathlib import Path
from typing import Any, NamedTuple

import voxaug.transforms as T
from voxaug._attached import Attached
from voxaug._errors import WrongTypeError
from voxaug._image import Wrapped
from voxaug._loader import sources
from voxaug._loader.disk import Place
from voxaug._loader.entry import VERSION, UnusableError
from voxaug._loader.values import Sample

_GPU_SHARE = 0.25
_HOST_SHARE = 0.5


class Prepared(NamedTuple):
    sample: Sample
    place: Place | None


class Cache:
    """`prepare` may be called from many threads at once, and the rest from one."""

    def __init__(
        self,
        prefix: Callable[[Any], Any],
        device: str,
        gpu_budget: float | None,
        host_budget: float | None,
        folder: Path | None,
        fingerprint: Callable[[], str],
    ) -> None:
        self._prefix = prefix
        self._device = device
        if device == "cpu":
            gpu_budget = 0
        self._budgets = {
            "gpu": _gpu_room(device) if gpu_budget is None else gpu_budget,
            "host": _host_room() if host_budget is None else host_budget,
        }
        self._folder = folder
        self._fingerprint = fingerprint
        self._first_fingerprint = fingerprint() if folder else ""
        self._scratch: Path | None = None
        self._kept: dict[int, Sample | Place] = {}
        self.used = {"gpu": 0, "host": 0, "disk": 0}
        self.volume_keys: dict[Hashable, None] = {}

    def prepare(self, case: Sample) -> Prepared:
        if self._folder is None:
            return Prepared(self._run_prefix(case), None)
        path = self._folder / _entry_name(case, self._first_fingerprint)
        return Prepared(*Place.obtain(path, self._maker(case)))

    def keep(self, index: int, prepared: Prepared) -> None:
        sample, place = prepared
        keys = [key for key, value in sample.items() if is_volume(value)]
        self.volume_keys |= dict.fromkeys(keys)
        voxel_bytes, all_bytes = _bytes_in([sample[key] for key in keys]), _bytes_in(sample)
        if keys and self._has_room("gpu", voxel_bytes):
            self._kept[index] = _moved(sample, keys, self._device)
            self.used["gpu"] += voxel_bytes
            self.used["host"] += all_bytes - voxel_bytes
        elif self._has_room("host", all_bytes):
            self._kept[index] = _moved(sample, keys, "cpu")
            self.used["host"] += all_bytes
        else:
            self._kept[index] = place or self._spill(index, sample)
            self.used["disk"] += all_bytes

    def get(self, index: int, case: Sample) -> Sample:
        kept = self._kept[index]
        if not isinstance(kept, Place):
            return kept
        try:
            return kept.read(mapped=True, verified=False)
        except UnusableError:
            # A step may have been edited, and its new results must not take the old name.
            name = _entry_name(case, self._fingerprint()) if self._folder else kept.path.name
            sample, self._kept[index] = Place.obtain(kept.path.with_name(name), self._maker(case))
            return sample

    def __contains__(self, index: int) -> bool:
        return index in self._kept

    def in_memory(self) -> list[Sample]:
        return [kept for kept in self._kept.values() if not isinstance(kept, Place)]

    def _has_room(self, tier: str, size: int) -> bool:
        return self.used[tier] + size <= self._budgets[tier]

    def _maker(self, case: Sample) -> Callable[[], tuple[Sample, str]]:
        return lambda: sources.stamped(case, lambda: self._run_prefix(case))

    def _run_prefix(self, case: Sample) -> Sample:
        sample = self._prefix(dict(case))
        if not isinstance(sample, Mapping):
            raise WrongTypeError(
                f"the cached steps must give a dictionary, got {type(sample).__name__}"
            )
        return dict(sample)

    def _spill(self, index: int, sample: Sample) -> Place:
        if self._scratch is None:
            self._scratch = Path(tempfile.mkdtemp(prefix="voxaug-"))
            weakref.finalize(self, _remove, self._scratch, os.getpid())
        place = Place(self._scratch / f"{index}.case", "")
        place.store(sample)
        return place


def is_volume(value: Any) -> bool:
    """Whether it has channels and two or more spatial axes."""
    return hasattr(value, "__dlpack__") and not isinstance(value, Attached) and len(value.shape) > 2


def _entry_name(case: Sample, fingerprint: str) -> str:
    return f"{sources.name_of(case, fingerprint)}.v{VERSION}.case"


def _moved(sample: Sample, keys: list[Any], device: str) -> Sample:
    return T.ToDeviced(keys, device)(sample) if keys else sample


def _bytes_in(value: Any) -> int:
    if isinstance(value, Mapping):
        value = list(value.values())
    if isinstance(value, list | tuple):
        return sum(map(_bytes_in, {id(element): element for element in value}.values()))
    return int(getattr(value.array if isinstance(value, Wrapped) else value, "nbytes", 0))


def _remove(folder: Path, owner: int) -> None:
    if os.getpid() == owner:
        shutil.rmtree(folder, ignore_errors=True)


def _gpu_room(device: str) -> int:
    """Training needs most of the GPU. Without torch, how much is free is not known."""
    torch = sys.modules.get("torch")
    if torch is None or not torch.cuda.is_available():
        return 0
    return int(_GPU_SHARE * torch.cuda.mem_get_info(device)[0])


def _host_room() -> int:
    """A share of the machine's memory, or of the container's, among the ranks that run on it."""
    limits = [os.sysconf("SC_PHYS_PAGES") * os.sysconf("SC_PAGE_SIZE")]
    for name in ("memory.max", "memory/memory.limit_in_bytes"):
        file = Path("/sys/fs/cgroup", name)
        if file.exists() and (limit := file.read_text().strip()).isdigit():
            limits.append(int(limit))
    return int(_HOST_SHARE * min(limits) / int(os.getenv("LOCAL_WORLD_SIZE", "1")))
