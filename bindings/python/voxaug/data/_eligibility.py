"""Whether a loader's batches can be made without MONAI's datasets, and without processes."""

from collections.abc import Iterator
from typing import Any

import monai.data
import torch

import voxaug.transforms as T
from voxaug.data._collation import list_data_collate
from voxaug.data._plain import Rest, is_plain
from voxaug.data._reader import leaves_of
from voxaug.transforms import _monai
from voxaug.transforms._namesakes import is_ours
from voxaug.transforms._stages import name_of, why_foreign
from voxaug.transforms._steps import steps_within

STACKING = (list_data_collate, monai.data.list_data_collate)
_COLLATIONS = (
    *STACKING,
    monai.data.utils.no_collation,
    monai.data.pad_list_data_collate,
    torch.utils.data.default_collate,
)


def why_not_engine(loader: Any) -> str | None:
    if loader.batch_sampler is None:
        return "batch_size is None"
    for leaf in leaves_of(loader.dataset):
        if not is_plain(leaf):
            return f"a {type(leaf).__name__} makes its items in a way of its own"
    return None


def foreign_code_in(loader: Any) -> str | None:
    """Describes any foreign code that runs for each batch. None if there is none.

    Such code may use the global generators, hold the GIL, or expect its arrays on the host.
    """
    if loader.collate_fn not in _COLLATIONS:
        return "it has a collate_fn of its own"
    for leaf in leaves_of(loader.dataset):
        for step in _uncached_steps(leaf):
            if _is_foreign(step):
                return f"{name_of(step)} is foreign, and is not cached"
    return None


def is_all_cached(dataset: Any) -> bool:
    """Whether no batch has to read a file."""
    return all(map(_is_in_memory, leaves_of(dataset)))


def _is_in_memory(leaf: Any) -> bool:
    if not isinstance(leaf, monai.data.CacheDataset) or any(one is None for one in leaf._cache):
        return False
    return bool(
        leaf.cache_num >= len({*map(leaf.hash_func, leaf.data)} if leaf.hash_as_key else leaf)
    )


def _uncached_steps(leaf: Any) -> Iterator[Any]:
    for step in Rest.of(leaf.transform).steps if _is_in_memory(leaf) else [leaf.transform]:
        yield from steps_within(step)


def _is_foreign(step: Any) -> bool:
    kind = type(step)
    if isinstance(step, _monai.Compose):
        return not (is_ours(kind.__call__) and isinstance(step, T.Compose)) or step._needs_monai()
    return why_foreign(step) is not None or isinstance(
        step, T.SaveImage | T.SaveImaged | T.Invert | T.Invertd
    )
