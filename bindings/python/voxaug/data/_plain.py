"""The datasets whose items voxaug can make itself, and the steps that follow their caches."""

from typing import Any, NamedTuple

import numpy as np
from monai.data import CacheDataset, Dataset, PersistentDataset

import voxaug.transforms as T
from voxaug._loader.indexing import take_indexing
from voxaug.transforms import _monai
from voxaug.transforms._namesakes import is_ours

_METHODS = (
    "__getitem__",
    "__getitems__",
    "_transform",
    "_cachecheck",
    "_pre_transform",
    "_post_transform",
    "_load_cache_item",
)
_KINDS = (CacheDataset, PersistentDataset, Dataset)


def gets_items_as(kind: type, dataset: Any) -> bool:
    """Whether it is a `kind`, and none of the methods that make an item is the program's own."""
    pairs = ((getattr(type(dataset), name, None), getattr(kind, name, None)) for name in _METHODS)
    return (
        isinstance(dataset, kind)
        and all(own is theirs or is_ours(own) for own, theirs in pairs)
        and vars(dataset).keys().isdisjoint(_METHODS)
    )


def is_plain(dataset: Any) -> bool:
    """Whether its items are those of a list after a chain of ours, cached or not."""
    kind = next((kind for kind in _KINDS if isinstance(dataset, kind)), None)
    return (
        kind is not None
        and gets_items_as(kind, dataset)
        and isinstance(vars(dataset).get("data"), list | tuple | np.ndarray)
        and type(getattr(dataset, "_cache", [])) is list
        and T.Compose in type(getattr(dataset, "transform", None)).__mro__
        and is_ours(type(dataset.transform).__call__)
    )


class Rest(NamedTuple):
    """The steps that follow a cache. If the first is a crop, it takes the indices of `indexing`."""

    steps: list[Any]
    indexing: list[Any]
    edition: str
    """Changes with the arguments of `indexing`."""

    @classmethod
    def of(cls, chain: T.Compose) -> "Rest":
        def make() -> Rest:
            start = chain.get_index_of_first(_is_drawn_anew)
            steps = [] if start is None else cls.opened(chain, start)
            indexing = take_indexing(steps)
            return Rest(steps, indexing, repr([step.__getstate__() for step in indexing]))

        return chain._cached("rest", make)

    @staticmethod
    def opened(chain: T.Compose, start: int) -> list[Any]:
        return [*chain._opened(chain.transforms[start:], chain.lazy)]


def _is_drawn_anew(step: Any) -> bool:
    return isinstance(step, _monai.RandomizableTrait) or not isinstance(step, _monai.Transform)
