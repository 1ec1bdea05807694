"""From cached cases to batches."""

import copy
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import voxaug.transforms as T
from voxaug._collate import listed_keys
from voxaug._errors import DeviceError, Error, OutOfMemoryError
from voxaug._image import Image
from voxaug._loader.cache import Cache
from voxaug._loader.order import seed_of
from voxaug._loader.sources import paths_in
from voxaug._loader.split import Split
from voxaug._loader.streams import Streams
from voxaug._loader.values import Sample
from voxaug.transforms._native import DRAWS_KEY

INDEX_KEY = "case_index"


class Feed:
    def __init__(
        self, cases: Sequence[Sample], cache: Cache, split: Split, stream: Streams
    ) -> None:
        self._cases = cases
        self._cache = cache
        self._stream = stream
        keys = list(cache.volume_keys)
        uploads = stream.device != "cpu" and keys
        upload = [T.ToDeviced(keys, stream.device, True, on_demand=True)] if uploads else []
        self._chain = split.rest(*upload)
        self._listed = split.row_keys
        self._cropped = split.cropped_keys()
        self._has_foreign_step = split.has_foreign_rest()
        self._generators_in_use = threading.Lock()
        stream.adopt(cache.in_memory())

    def batch(self, seed: int, epoch: int, indices: Sequence[int]) -> tuple[Any, Any]:
        """A batch, and what the stream needs to hand it over."""
        seeds = [seed_of(seed, epoch, index) for index in indices]

        def make() -> Any:
            try:
                return self._chain._seeded_batch(
                    list(map(self._sample, indices)), seeds, self._listed
                )
            except Exception:
                # The error does not say which case it was, but each will fail alone as it did here.
                for index, own in zip(indices, seeds, strict=True):
                    with naming(index, self._cases[index]):
                        self._chain._seeded_batch([self._sample(index)], [own], self._listed)
                raise

        with self._generators_in_use:
            return self._stream.run(make)

    def draws(self, seed: int, epoch: int, index: int) -> list[list[dict[str, Any]]]:
        def make() -> Any:
            self._chain.set_random_state(seed_of(seed, epoch, index))
            return self._chain(self._sample(index) | {DRAWS_KEY: None})

        with self._generators_in_use, naming(index, self._cases[index]):
            result, _ = self._stream.run(make)
        return [
            patch.get(DRAWS_KEY) or []
            for patch in (result if isinstance(result, list) else [result])
        ]

    def _sample(self, index: int) -> Sample:
        sample = self._cache.get(index, self._cases[index])
        # A foreign step may change anything in place, and the consumer what a batch only lists.
        listed = listed_keys(sample, self._listed)
        copies = {
            key: _with_own_metadata(value) if key in self._cropped else copy.deepcopy(value)
            for key, value in sample.items()
            if self._has_foreign_step or (str(key) in listed and key not in self._cropped)
        }
        return {INDEX_KEY: index} | sample | copies


def _with_own_metadata(image: Any) -> Any:
    """A crop gives new voxels, but passes on the very objects that are in the metadata."""
    if isinstance(image, Image):
        return Image(image.array, image.affine, copy.deepcopy(image.meta))
    if not hasattr(image, "applied_operations"):
        return image
    twin = image.as_tensor().as_subclass(type(image))
    twin.__dict__ = copy.deepcopy(image.__dict__)
    return twin


@contextmanager
def naming(index: int, case: Sample) -> Iterator[None]:
    """Puts the case and its files in front of any error."""
    try:
        yield
    except Exception as error:
        files = ", ".join(map(str, paths_in(case)))
        cause = error if isinstance(error, Error) else f"{type(error).__name__}: {error}"
        raise _kind_of(error)(f"case {index}{f' ({files})' if files else ''}: {cause}") from error


def _kind_of(error: BaseException) -> type[Error]:
    """A foreign step's error comes wrapped in another, which must not hide a lack of memory."""
    if isinstance(error, Error):
        return type(error)
    # torch's is no MemoryError.
    if isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError":
        return OutOfMemoryError
    kind = Error if error.__cause__ is None else _kind_of(error.__cause__)
    return kind if issubclass(kind, OutOfMemoryError | DeviceError) else Error
