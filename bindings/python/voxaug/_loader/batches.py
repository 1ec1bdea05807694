"""Makes batches from cached cases. C++ calls these methods one at a time."""

import copy
from collections.abc import Hashable
from typing import Any

from voxaug._collate import listed_keys
from voxaug._loader.arrival import Arrival
from voxaug._loader.cases import Cases
from voxaug._loader.errors import naming_case
from voxaug._loader.split import Split
from voxaug._loader.streams import Streams
from voxaug._loader.values import Sample
from voxaug.transforms._native import DRAWS_KEY

_Seats = list[tuple[int, int]]


class Batches:
    def __init__(
        self, data: Any, cases: Cases, split: Split, streams: Streams, *, collates: bool
    ) -> None:
        self._data = data
        self._cases = cases
        self._split = split
        self._streams = streams
        self._row_keys = split.row_keys
        self._listed = self._row_keys if collates else None
        self._copies_all = split.has_foreign_rest() or not collates
        self._keys: dict[Hashable, None] = {}
        self._rest = split.rest()

    def make(
        self, samples: list[Sample], indices: list[int], seeds: list[int], seats: _Seats
    ) -> Any:
        """A batch, and what the streams need to hand it over."""
        return self._streams.run(lambda: self._run(samples, indices, seeds, seats, self._listed))

    def draws(
        self, samples: list[Sample], indices: list[int], seeds: list[int], seats: _Seats
    ) -> list[list[dict[str, Any]]]:
        logging = [sample | {DRAWS_KEY: None} for sample in samples]
        results, _ = self._streams.run(lambda: self._run(logging, indices, seeds, seats, None))
        patches = [
            one for result in results for one in (result if type(result) is list else [result])
        ]
        return [patch.get(DRAWS_KEY) or [] for patch in patches]

    def _run(
        self,
        samples: list[Sample],
        indices: list[int],
        seeds: list[int],
        seats: _Seats,
        listed: list[str] | None,
    ) -> Any:
        if self._keys is not (keys := self._cases.array_keys):
            self._keys, self._rest = keys, self._split.rest(*[Arrival(keys)] if keys else [])
        try:
            return self._rest._seeded_batch(list(map(self._own, samples)), seeds, listed, seats)
        except Exception:
            # The error does not say which case it was, but each will fail alone as it did here.
            for sample, index, seed, seat in zip(samples, indices, seeds, seats, strict=True):
                with naming_case(index, self._data):
                    self._rest._seeded_batch([self._own(sample)], [seed], listed, [seat])
            raise

    def _own(self, sample: Sample) -> Sample:
        """Copies the values that a foreign step or the training loop could change in the cache."""
        if self._copies_all:
            return {key: copy.deepcopy(value) for key, value in sample.items()}
        if not (self._row_keys or self._cases.has_attached):
            return sample
        listed = listed_keys(sample, self._row_keys)
        return {
            key: copy.deepcopy(value) if str(key) in listed else value
            for key, value in sample.items()
        }
