"""MONAI's datasets and loaders, with the same batches, made by voxaug's engine. It needs MONAI.

`NATIVE` names what is replaced here. The classes derive from MONAI's, whose code still keeps the
caches and their files. Any other name is MONAI's own.
"""

import monai.data as _monai

from voxaug._mirror import stand_in_for as _stand_in_for
from voxaug.data._collation import decollate_batch, list_data_collate
from voxaug.data._datasets import CacheDataset, Dataset, PersistentDataset, SmartCacheDataset
from voxaug.data._loaders import DataLoader, ThreadDataLoader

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
NATIVE, __getattr__, __dir__ = _stand_in_for(_monai, _own)
