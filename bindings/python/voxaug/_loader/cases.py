"""The callbacks through which the cache in C++ gets at the cases. Several threads call at once."""

import json
import threading
import warnings
from collections.abc import Hashable, Mapping
from contextvars import copy_context
from functools import partial

import numpy as np

from voxaug import _core
from voxaug._attached import Attached
from voxaug._errors import DeviceError, Error, FileError, UnsupportedError, WrongTypeError
from voxaug._loader.arguments import Settings
from voxaug._loader.arrays import array_in, as_held, is_huge, memory_of
from voxaug._loader.data import Fetched
from voxaug._loader.errors import naming_case
from voxaug._loader.global_generators import changed_generators, global_states
from voxaug._loader.memory import bytes_in
from voxaug._loader.names import Names, spellings_of
from voxaug._loader.sources import announcing
from voxaug._loader.split import Split
from voxaug._loader.streams import Streams
from voxaug._loader.values import Encoder, Sample, decode, digest_of
from voxaug.transforms import _monai


class Cases:
    def __init__(
        self, data: list[Sample] | Fetched, split: Split, settings: Settings, streams: Streams
    ) -> None:
        self._data = data
        self._split = split
        self._settings = settings
        self._streams = streams
        self._roots = spellings_of(settings.data_root, data)
        self._steps = self._fingerprint()
        self._names = Names(data, self._steps, self._roots)
        self._fetching, self._noting = threading.Lock(), threading.Lock()
        self._is_steady = not isinstance(data, Fetched)
        # A thread waits in this call, and must not keep the steps from being collected.
        self.on_thread = streams.on_thread
        self.is_filling = True
        self.has_attached = False
        self.array_keys: dict[Hashable, None] = {}
        """The keys under which any case has a `Volume`.

        It is replaced, and never changed in place.
        """

    def __len__(self) -> int:
        return len(self._data)

    def name(self, index: int) -> str:
        with naming_case(index, self._data):
            return self._names[index]

    def prepare(self, index: int) -> tuple[Sample, bool, list[tuple[int, int]]] | None:
        """Runs the cached steps on a case. Returns None if the case is skipped.

        Otherwise it returns the sample, whether the cached steps still match the case's name, and
        the addresses and sizes of the input arrays.
        """
        if not self._split.can_prepare():
            raise FileError(f"case {index} cannot be prepared after set_track_meta has changed")
        self._require_steady_item(index)
        try:
            with naming_case(index, self._data):
                sample = copy_context().run(self._run_steps, index)
        except Error as error:
            # A lack of memory, or a failing GPU, is no fault of the case.
            if self._settings.on_error == "raise" or isinstance(error, MemoryError | DeviceError):
                raise
            warnings.warn(f"Loader: skipping {error}", stacklevel=1)
            return None
        fits_name = self.is_filling or self._steps == self._fingerprint()
        if not fits_name:
            warnings.warn(
                "Loader: a cached step has changed since the loader was first used, so its "
                "results are not stored in cache_dir",
                stacklevel=1,
            )
        # A dataset's items are copies, which end with the steps.
        given = [] if isinstance(self._data, Fetched) else memory_of(self._data[index])
        return self._noted(sample), fits_name, given

    def measure(self, sample: Sample) -> int:
        return bytes_in(sample, set())

    def describe(self, sample: Sample) -> tuple[str, bytes, list[_core.VoxelIndex]]:
        encode = Encoder(self._roots)
        try:
            return json.dumps(encode(sample)), b"".join(encode.blocks), encode.indices
        except UnsupportedError as error:
            raise FileError(f"Loader: cannot write an entry: {error}") from None

    def restore(self, text: bytes, payload: bytes, indices: list[_core.VoxelIndex]) -> Sample:
        return self._noted(dict(decode(json.loads(text), bytearray(payload), indices, self._roots)))

    def _require_steady_item(self, index: int) -> None:
        """Fetches one item twice to detect augmentation, which the cache would freeze."""
        with self._fetching:
            if self._is_steady:
                return
            before = global_states()
            try:
                self._is_steady = digest_of(self._data[index]) == digest_of(self._data[index])
            except Exception:  # Preparing the case reports it, or skips it.
                return
            # Once the epochs have begun, the training draws from them too.
            for name in changed_generators(before) if self.is_filling and self._is_steady else ():
                warnings.warn(
                    f"Loader: the dataset draws from the global generator of {name}, but each item "
                    "is fetched once and cached; move what is random to the loader's chain",
                    stacklevel=1,
                )
        if not self._is_steady:
            raise Error(
                f"Loader: the dataset gave two different items for index {index}, but each is "
                "fetched once and cached; move what is random to the loader's chain"
            )

    def _fingerprint(self) -> str | None:
        settings = self._settings
        if not settings.cache_dir:
            return None
        return f"{self._split.fingerprint(settings.cache_key)} {settings.cache_dtype}"

    def _run_steps(self, index: int) -> Sample:
        _monai.own_tracking.set(self._split.tracking)
        with self._fetching:  # A dataset of torch's expects a process to itself.
            case = dict(self._data[index])
        # A map that a step makes is cached like any array, since each would keep a file open.
        has_map = any(isinstance(array_in(value), np.memmap) for value in case.values())
        prepare = partial(self._split.prepare, dict(case), slices_maps=has_map)
        sample = announcing(case, prepare) if self._settings.cache_dir else prepare()
        if not isinstance(sample, Mapping):
            raise WrongTypeError(
                f"the cached steps must give a dictionary, got {type(sample).__name__}"
            )
        self._streams.wait_for(sample)
        held = {key: as_held(value, slices_maps=has_map) for key, value in sample.items()}
        for key in held.keys() & case.keys():
            if is_huge(case[key]) and isinstance(held[key], _core.Volume):
                self._warn_if_read_whole(key, held[key])
        return held

    def _warn_if_read_whole(self, key: Hashable, volume: _core.Volume) -> None:
        if not volume._is_external:
            cause = "a cached step needs all of it"
        elif self._split.rest_begins_in_python():
            cause = "for each batch, since a foreign step comes before any native crop"
        else:
            return
        warnings.warn(f"Loader: the volume under {key!r} is read whole: {cause}", stacklevel=1)

    def _noted(self, sample: Sample) -> Sample:
        if any(isinstance(value, Attached) for value in sample.values()):
            self.has_attached = True
        keys = [key for key, value in sample.items() if isinstance(value, _core.Volume)]
        if not all(key in self.array_keys for key in keys):
            with self._noting:
                self.array_keys = self.array_keys | dict.fromkeys(keys)
        return sample
