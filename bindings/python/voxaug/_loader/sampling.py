"""A sampler of the user's, which chooses the cases of each epoch."""

import operator
from collections.abc import Iterable, Sized
from contextlib import suppress
from typing import Any

from voxaug._errors import WrongTypeError


class _Ours(int):
    """Marks an epoch that the loader set, to tell it from one that the user set on the sampler."""


class Sampling:
    def __init__(self, sampler: Any) -> None:
        if not (isinstance(sampler, Iterable) and isinstance(sampler, Sized)):
            raise WrongTypeError(
                f"Loader: a sampler needs __iter__ and __len__, got {type(sampler).__name__}"
            )
        self.sampler: Any = sampler
        self._can_tell = hasattr(sampler, "set_epoch")
        if self.epoch_set_by_user() == 0:
            self.set_epoch(0)

    @property
    def is_shard(self) -> bool:
        """Whether it divides the cases among the ranks, as a DistributedSampler does."""
        return hasattr(self.sampler, "num_replicas")

    @property
    def is_repeatable(self) -> bool:
        return hasattr(self.sampler, "set_epoch") or hasattr(self.sampler, "__getitem__")

    def set_epoch(self, epoch: int) -> None:
        if hasattr(self.sampler, "set_epoch"):
            self.sampler.set_epoch(_Ours(epoch))
            # One that converts or counts its epoch cannot show who set it.
            self._can_tell = isinstance(getattr(self.sampler, "epoch", None), _Ours)

    def epoch_set_by_user(self) -> int | None:
        """A training loop may call the sampler's `set_epoch` instead of the loader's."""
        epoch = getattr(self.sampler, "epoch", None)
        return None if isinstance(epoch, _Ours) or not self._can_tell else epoch

    def indices(self, epoch: int) -> list[int]:
        self.set_epoch(epoch)
        given = list(self.sampler)
        with suppress(TypeError):
            if not any("bool" in str(getattr(one, "dtype", type(one))) for one in given[:1]):
                return list(map(operator.index, given))
        raise WrongTypeError(f"Loader: a sampler must give the indices of cases, got {given!r:.80}")
