"""Makes a batch from its indices.

Nothing here refers to an iterator, so one can be freed at once.
"""

import warnings
from typing import Any

import monai.data
from torch.utils.data._utils.pin_memory import pin_memory

import voxaug.transforms as T
from voxaug import _core, _usage
from voxaug.data._eligibility import STACKING
from voxaug.data._reader import Reader, leaves_of
from voxaug.transforms._random import REPEATED_DRAWS, Seeded
from voxaug.transforms._steps import steps_within


class Maker:
    def __init__(self, reader: Reader, loader: Any, *, pins: bool) -> None:
        self._reader = reader
        self._collate = None if loader.collate_fn in STACKING else loader.collate_fn
        self._pins = pins and reader.device == "cpu"

    def __call__(self, indices: list[int]) -> Any:
        with _usage.timing("time", "making batches"):
            batch = self._reader.batch(indices, self._collate, pins=self._pins)
            return pin_memory(batch) if self._pins else batch


class Worker(Maker):
    """Draws what one of MONAI's worker processes would. Workers on one thread share a `reader`."""

    def __init__(self, reader: Reader, loader: Any, seed: int, *, pins: bool) -> None:
        super().__init__(reader, loader, pins=pins)
        chains = [leaf.transform for leaf in leaves_of(reader.dataset)]
        for chain in chains:
            chain._seeded_in = None
        if loader.worker_init_fn is not None:
            monai.data.utils.set_rnd(reader.dataset, seed)
        if any(chain._seeded_in is None and _is_random(chain) for chain in chains):
            warnings.warn(REPEATED_DRAWS, stacklevel=1)
        steps = (step for chain in chains for step in steps_within(chain))
        self._draws = _core.SavedDraws(
            [s._generators.draws for s in steps if isinstance(s, Seeded)]
        )

    def __call__(self, indices: list[int]) -> Any:
        self._draws.restore()
        try:
            return super().__call__(indices)
        finally:
            self._draws.save()


def _is_random(chain: Any) -> bool:
    return any(
        isinstance(one, Seeded) and type(one) is not T.Compose for one in steps_within(chain)
    )
