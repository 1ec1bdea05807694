"""MONAI's datasets and loaders, with the same batches, made by voxaug's engine. It needs MONAI.

`NATIVE` names what is replaced here. The classes derive from MONAI's, whose code still keeps the
caches and their files. Any other name is MONAI's own.
"""

from typing import Any

import monai.data as _monai

from voxaug.data._collation import decollate_batch, list_data_collate
from voxaug.data._datasets import CacheDataset, Dataset, PersistentDataset, SmartCacheDataset
from voxaug.data._loaders import DataLoader, ThreadDataLoader
from voxaug.transforms._namesakes import mirror_submodules as _mirror_submodules

_own = (
    CacheDataset,
    DataLoader,
    Dataset,
    PersistentDataset,
    SmartCacheDataset,
    ThreadDataLoader,
    decollate_batch,
    list_data_collate,
)
for _one in _own:
    _one.__module__ = __name__  # Pickles store this, so it must outlast any refactoring.

NATIVE = frozenset(one.__name__ for one in _own)
_mirror_submodules(__name__)


def __getattr__(name: str) -> Any:
    if name == "__all__":
        public = {name for name, value in vars(_monai).items() if callable(value)}
        return sorted({"NATIVE", *NATIVE, *(name for name in public if not name.startswith("_"))})
    if name.startswith("_") or name not in vars(_monai):
        raise AttributeError(f"voxaug.data has no {name!r}, and neither has monai.data")
    return vars(_monai)[name]


def __dir__() -> list[str]:
    return list(__getattr__("__all__"))
