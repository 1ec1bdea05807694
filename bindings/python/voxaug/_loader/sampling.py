"""A sampler of the user's, which chooses the cases of each epoch."""

import operator
from collections.abc import Iterable, Sized
from typing import Any

from voxaug._errors import WrongTypeError


class Sampling:
    def __init__(self, sampler: Any) -> None:
        if not (isinstance(sampler, Iterable) and isinstance(sampler, Sized)):
            raise WrongTypeError(
                f"Loader: a sampler needs __iter__ and __len__, got {type(sampler).__name__}"
            )
        self.sampler: Any = sampler
        self._last_epoch = getattr(sampler, "epoch", None)

    @property
    def is_shard(self) -> bool:
        """Whether it divides the cases among the ranks, as a DistributedSampler does."""
        return hasattr(self.sampler, "num_replicas")

    @property
    def is_repeatable(self) -> bool:
        return hasattr(self.sampler, "set_epoch") or hasattr(self.sampler, "__getitem__")

    def epoch_set_by_user(self) -> int | None:
        """A training loop may call the sampler's `set_epoch` instead of the loader's."""
        epoch = getattr(self.sampler, "epoch", None)
        return None if epoch == self._last_epoch else epoch

    def indices(self, epoch: int) -> list[int]:
        if hasattr(self.sampler, "set_epoch"):
            self.sampler.set_epoch(epoch)
        self._last_epoch = getattr(self.sampler, "epoch", None)
        given = list(self.sampler)
        try:
            return list(map(operator.index, given))
        except TypeError:
            raise WrongTypeError(
                f"Loader: a sampler must give the indices of cases, got {given!r:.80}"
            ) from None
