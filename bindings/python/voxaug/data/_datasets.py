"""MONAI's datasets, with a chain of ours. Their caches keep MONAI's form, in memory and on disk."""

from abc import ABCMeta
from collections.abc import Sequence, Sized
from typing import Any

import monai.data

import voxaug.transforms as T
from voxaug import _usage
from voxaug._reprs import counted
from voxaug._settings import is_installed
from voxaug.data._cases import cases_of
from voxaug.data._plain import Rest, is_plain
from voxaug.data._reader import Reader
from voxaug.transforms import _monai


class MeansMonais(ABCMeta):
    """Under `voxaug run`, makes MONAI's subclasses, such as `DecathlonDataset`, count as ours."""

    def __subclasscheck__(cls, other: type) -> bool:
        means_monais = cls.__module__ == "voxaug.data" and is_installed()
        return type.__subclasscheck__(
            getattr(monai.data, cls.__name__) if means_monais else cls, other
        )

    def __instancecheck__(cls, value: Any) -> bool:
        return cls.__subclasscheck__(type(value))


class Dataset(monai.data.Dataset, metaclass=MeansMonais):
    """Gives `transform(data[index])`. A single step, or a list of them, becomes a `Compose`."""

    def __init__(self, data: Sequence[Any], transform: Any = None) -> None:
        is_chain = isinstance(transform, _monai.Compose)
        monai.data.Dataset.__init__(self, data, transform if is_chain else T.Compose(transform))

    def __repr__(self) -> str:
        # A subclass may have neither attribute.
        data, chain = vars(self).get("data"), vars(self).get("transform")
        size = f" of {counted(len(data), 'item')}" if isinstance(data, Sized) else ""
        steps = f", {counted(len(chain), 'step')}" if isinstance(chain, Sized) else ""
        return f"<{type(self).__name__}{size}{steps}>"


class CacheDataset(monai.data.CacheDataset, Dataset):
    """Caches the results of the steps before the first random one in memory, as MONAI's does.

    It also caches the voxel indices for a crop around a label, and it copies only the patches out
    of the cache.
    """

    def set_data(self, data: Sequence[Any]) -> None:
        with _usage.timing("time", "filling caches"):
            monai.data.CacheDataset.set_data(self, data)
            if is_plain(self):
                cases_of(self).prepare_all(self)

    def _transform(self, index: int) -> Any:
        has_work = is_plain(self) and Rest.of(self.transform).steps
        return Reader(self).item(index) if has_work else super()._transform(index)


class SmartCacheDataset(monai.data.SmartCacheDataset, CacheDataset):
    """A `CacheDataset` that holds a part of the data. `update_cache` replaces some of its cases."""


class PersistentDataset(monai.data.PersistentDataset, Dataset):
    """Caches the results of the steps before the first random one on disk, in MONAI's format.

    A `DataLoader` reads only the patches from those files, and keeps the label indices in memory.
    """
