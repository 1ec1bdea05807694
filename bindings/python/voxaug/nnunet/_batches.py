"""Endless batches, as nnU-Net's training loop takes them."""

from collections.abc import Callable, Generator
from typing import Any

import voxaug.transforms as T
from voxaug._loader import Loader
from voxaug.nnunet._cases import OpenCase, list_cases

_BATCHES_PER_PASS = 1000
_STEPS_BEFORE_CACHING = 2
"""After these, training has taken the GPU's memory that it needs, and the rest is free to use."""


class Batches:
    """Batch number n depends on `seed` and n alone. `delivered` is the number of the next.

    Args:
        dataset: one of nnU-Net's.
        recipe: from `voxaug.recipes.nnunet`.
        targets: the keys of the levels of deep supervision, or the one key if there is none.
        budgets: gives the Loader's memory budgets. It is called once training is under way.
    """

    def __init__(
        self,
        dataset: Any,
        recipe: T.Compose,
        targets: list[str] | str,
        *,
        has_ignore_label: bool,
        batch_size: int,
        device: str,
        seed: int,
        delivered: int,
        budgets: Callable[[], dict[str, float]],
    ) -> None:
        self.delivered = delivered
        self._cases = list_cases(dataset)
        self._targets = targets
        self._budgets = budgets
        results = ["image", *([targets] if isinstance(targets, str) else targets)]
        self._chain = [
            OpenCase(dataset, has_ignore_label),
            T.EnsureChannelFirstd("previous", channel_dim="no_channel", allow_missing_keys=True),
            *recipe.transforms,
            T.SelectItemsd([*results, "case_index"]),
            T.ToTensord(results, track_meta=False),
        ]
        self._options: dict[str, Any] = {"batch_size": batch_size, "device": device, "seed": seed}
        self._batches = self._make_all()

    def __iter__(self) -> "Batches":
        return self

    def __next__(self) -> dict[str, Any]:
        try:
            batch, targets = next(self._batches), self._targets
        except BaseException:
            self.close()
            raise
        self.delivered += 1
        return {
            "data": batch["image"],
            "target": batch[targets] if isinstance(targets, str) else [batch[k] for k in targets],
            "keys": [self._cases[index]["name"] for index in batch["case_index"].tolist()],
        }

    def close(self) -> None:
        """Stops the threads, and frees the cache. Asking for another batch starts them again."""
        self._batches.close()
        self._batches = self._make_all()

    def _make_all(self) -> Generator[Any, None, None]:
        first = self._resume(gpu_budget=0, host_budget=0, num_workers=0, prefetch=0)
        for _ in range(_STEPS_BEFORE_CACHING):
            yield next(first)
        first.close()
        yield from self._resume(**self._budgets())

    def _resume(self, **options: Any) -> Generator[Any, None, None]:
        loader = Loader(
            self._cases,
            self._chain,
            batches_per_epoch=_BATCHES_PER_PASS,
            cache_volumes=True,
            fill="during",
            rank=0,  # Each rank draws from all cases, with a seed of its own.
            world_size=1,
            progress=False,
            **self._options,
            **options,
        )
        epoch, batch = divmod(self.delivered, _BATCHES_PER_PASS)
        loader.load_state_dict(loader.state_dict() | {"epoch": epoch, "batch": batch})
        while True:
            yield from loader
