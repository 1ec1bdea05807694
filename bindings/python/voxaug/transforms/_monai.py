"""MONAI's base classes where it is installed, and empty stand-ins where it is not.

Its datasets and loaders go by `isinstance`, so looking like its transforms would not be enough.
"""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from functools import cache
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

from voxaug._torch import register_with_torch

INSTALLED = find_spec("monai") is not None

if INSTALLED and not TYPE_CHECKING:
    from monai.data import ImageReader, get_track_meta
    from monai.transforms import (
        Compose,
        InvertibleTransform,
        LazyTransform,
        MapTransform,
        MultiSampleTrait,
        OneOf,
        Randomizable,
        RandomizableTrait,
        RandomizableTransform,
        RandomOrder,
        SomeOf,
        ThreadUnsafe,
        Transform,
        traits,
    )
    from monai.utils import get_seed

    CALLED_OTHERWISE = (Compose, traits.LazyTrait, getattr(traits, "ReduceTrait", Compose))
    """A chain gives these steps more than one sample, or more than a sample."""
else:
    CALLED_OTHERWISE = ()

    class ImageReader: ...

    class _Step:
        """mypy types a list of transforms by a base that they share, which must be callable."""

        if TYPE_CHECKING:

            def __call__(self, *args: Any, **kwargs: Any) -> Any: ...

    class Transform(_Step): ...

    class MapTransform(Transform): ...

    class InvertibleTransform(Transform): ...

    class LazyTransform(Transform): ...

    class RandomizableTrait(_Step): ...

    class ThreadUnsafe: ...

    class Randomizable(ThreadUnsafe, RandomizableTrait): ...

    class RandomizableTransform(Randomizable, Transform): ...

    class MultiSampleTrait(_Step): ...

    class Compose(Randomizable, InvertibleTransform): ...

    class OneOf(Compose): ...

    class RandomOrder(Compose): ...

    class SomeOf(Compose): ...

    def get_track_meta() -> bool | None:
        """Whether MONAI tracks metadata. None without MONAI."""
        return None

    def get_seed() -> int | None:
        """The seed of MONAI's `set_determinism`."""
        return None


@cache
def is_older_than(version: str) -> bool:
    import monai

    return not monai.utils.version_geq(monai.__version__, version)


own_tracking: ContextVar[bool | None] = ContextVar("own_tracking", default=None)
"""Overrides MONAI's setting for the native steps of one thread."""


def tracking() -> bool | None:
    own = own_tracking.get()
    return get_track_meta() if own is None else own


@contextmanager
def tracking_as(wanted: bool | None) -> Iterator[None]:
    """The setting is that of the whole process, so other threads see it too."""
    found = get_track_meta()
    if wanted is None or found is None or wanted == found:
        yield
        return
    from monai.data import set_track_meta

    set_track_meta(wanted)
    try:
        yield
    finally:
        set_track_meta(found)


register_with_torch()
