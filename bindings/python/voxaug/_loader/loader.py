"""The Loader's public interface: its arguments, its epochs and its state."""

import inspect
import math
import os
import warnings
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, Literal

from numpy.typing import ArrayLike

from voxaug import _core, _ranks
from voxaug._errors import Error, WrongTypeError
from voxaug._loader import arguments
from voxaug._loader.arguments import Settings, at_least
from voxaug._loader.data import Fetched, open_data
from voxaug._loader.engine import Engine
from voxaug._loader.sampling import Sampling
from voxaug._loader.seeds import DEFAULT_SEED, chosen_seed, fresh_seed
from voxaug._loader.split import Split
from voxaug._loader.values import digest_of
from voxaug._mistakes import checking_keywords
from voxaug._reprs import as_keywords, counted

_STATE_VERSION = 1
_LAST_EPOCH = 2**63 - 1


@dataclass
class _Position:
    """The progress of one iteration.

    Each has its own, so an abandoned one cannot affect a later one.
    """

    epoch: int
    delivered: int = 0
    has_begun: bool = False


class Loader:
    """Batches of augmented patches, in place of a CacheDataset and a DataLoader.

    The steps before the first random one run once for each case, and their results are cached. Each
    iteration over the loader is the next epoch. A case's random parameters depend only on `seed`,
    the epoch and the case's index. A batch is what `chain.batch` gives, with the index of each
    patch's case under "case_index".

    Args:
        data: dictionaries of paths or arrays, a torch or MONAI dataset of them, a DataFrame, a CSV
            file, or a Decathlon or nnU-Net folder.
        chain: a transform, or a list of them. It runs after the transform of a MONAI dataset.
        batch_size: the number of cases in a batch. Each case may give several patches.
        device: where images are cached, augmented and delivered. None is the CPU.
        seed: the random seed. None takes the seed of MONAI's `set_determinism`, or else a random
            one.
        drop_last: whether to drop a last short batch, and the cases that do not divide evenly among
            the ranks.
        sampler: gives the indices of this rank's cases for each epoch. It replaces `shuffle`.
        weights: the relative probability of each case. Cases are then drawn with replacement.
        batches_per_epoch: an epoch has this many full batches on each rank, drawn with replacement.
        collate_fn: makes the batch from a list with the chain's result for each case.
        gpu_budget, host_budget: the bytes of memory that the cache may use. Cases that fit in
            neither are read from disk. The defaults are a quarter of the GPU's free memory, and
            half of the host's memory divided among its ranks.
        cache_dir: a folder that keeps every case for later runs and other processes. Without it,
            cases that exceed the budgets go to a temporary file.
        cache_key: a version name for your own code in the cached steps, whose changes voxaug cannot
            detect. Change it whenever that code changes.
        cache_dtype: "float16" rounds the cached volumes, except those that hold only whole numbers.
        cache_volumes: whether volumes that are read by region, such as those of `voxaug.open`, are
            also loaded into memory, within the budgets.
        data_root: the folder that holds the data. With it, the entries in `cache_dir` stay valid
            when that folder moves.
        fill: whether cases are prepared "before" the first batch, or "during" the first epoch.
        on_error: whether a case that cannot be prepared raises an error, or is skipped with a
            warning.
        fixed_shards: whether each rank keeps the same cases in every epoch, and caches only those.
        rank, world_size: by default those of torch.distributed, torchrun, Lightning or Slurm.
        num_workers: the number of threads that prepare cases.
        prefetch: how many batches a background thread makes ahead of the training loop.
        progress: whether to show a progress bar while cases are prepared. By default it is shown on
            a terminal.

    Attributes:
        dataset: the dataset that was given, or else the list of the cases.
    """

    __module__ = "voxaug"

    @checking_keywords
    def __init__(
        self,
        data: Any,
        chain: Any = None,
        batch_size: int = 1,
        device: Any = None,
        seed: int | None = DEFAULT_SEED,
        *,
        shuffle: bool = True,
        drop_last: bool = False,
        sampler: Iterable[int] | None = None,
        weights: ArrayLike | None = None,
        batches_per_epoch: int | None = None,
        collate_fn: Callable[[list[Any]], Any] | None = None,
        gpu_budget: float | None = None,
        host_budget: float | None = None,
        cache_dir: str | os.PathLike[str] | None = None,
        cache_key: str | None = None,
        cache_dtype: Any = None,
        cache_volumes: bool = False,
        data_root: str | os.PathLike[str] | None = None,
        fill: Literal["before", "during"] = "before",
        on_error: Literal["raise", "skip"] = "raise",
        fixed_shards: bool = False,
        rank: int | None = None,
        world_size: int | None = None,
        num_workers: int | None = None,
        prefetch: int = 2,
        progress: bool | None = None,
    ) -> None:
        self._settings = Settings(
            batch_size=at_least("batch_size", batch_size, 1),
            device=arguments.device_name(device),
            shuffle=bool(shuffle),
            drop_last=bool(drop_last),
            weights=arguments.as_weights(weights),
            batches_per_epoch=arguments.optional("batches_per_epoch", batches_per_epoch, 1),
            gpu_budget=arguments.in_bytes("gpu_budget", gpu_budget),
            host_budget=arguments.in_bytes("host_budget", host_budget),
            cache_dir="" if cache_dir is None else str(Path(cache_dir).expanduser().absolute()),
            cache_key=cache_key,
            cache_dtype=arguments.type_name(cache_dtype),
            cache_volumes=bool(cache_volumes),
            data_root=arguments.folder_name(data_root),
            fill=arguments.one_of("fill", fill, "before", "during"),
            on_error=arguments.one_of("on_error", on_error, "raise", "skip"),
            fixed_shards=bool(fixed_shards),
            num_workers=arguments.optional("num_workers", num_workers, 0),
            prefetch=at_least("prefetch", prefetch, 0),
        )
        if cache_key is not None and cache_dir is None:
            raise Error("Loader: cache_key needs a cache_dir")
        if sampler is not None and (weights is not None or batches_per_epoch or fixed_shards):
            raise Error(
                "Loader: a sampler takes the place of weights, batches_per_epoch and fixed_shards"
            )
        if not (collate_fn is None or callable(collate_fn)):
            raise WrongTypeError(f"Loader: collate_fn must be callable, got {collate_fn!r}")
        self._data, chain = open_data(data, chain)
        is_dataset = hasattr(data, "__getitem__") and not isinstance(data, Iterable)
        self.dataset = data if is_dataset else self._data
        self._given_rank = arguments.given_rank(rank, world_size)
        options = self._settings.for_rank(*(self._given_rank or (0, 1)))
        _core.check_loader_options(options, len(self._data))
        self._split = Split(chain)
        if cache_dir is not None:
            self._split.fingerprint(cache_key)  # Refuses a chain that needs a cache_key.
            if isinstance(self._data, Fetched) and cache_key is None:
                raise Error(
                    f"Loader: cache_dir cannot tell when a {type(data).__name__} changes; give a "
                    "cache_key, and change it whenever its code or its files do"
                )
        chosen = chosen_seed(seed)
        self._seed, self._seed_is_own = fresh_seed() if chosen is None else chosen, chosen is None
        self._sampling = None if sampler is None else Sampling(sampler)
        self._collate = collate_fn
        self._progress = progress
        self._position = _Position(epoch=0)
        self._prepared: Engine | None = None

    def __getstate__(self) -> dict[str, Any]:
        """A copy, as in a spawned process, prepares its own cases."""
        return self.__dict__ | {"_prepared": None}

    def __repr__(self) -> str:
        """Prepares no case, and so does not give the number of batches."""
        defaults = inspect.signature(Loader).parameters
        shown = {
            name: value
            for name, value in vars(self._settings).items()
            if name in ("batch_size", "device") or value not in (defaults[name].default, "", [])
        }
        facts = as_keywords(shown | {"seed": self._seed, "epoch": self.epoch})
        return f"<{type(self).__name__} of {counted(len(self._data), 'case')}, {', '.join(facts)}>"

    def __len__(self) -> int:
        """The number of batches in an epoch, which is the same on every rank."""
        count = self._engine.feed.batch_count
        if self._sampling is None:
            return count
        full, spare = divmod(len(self._sampling.sampler), self.batch_size)
        return full + (spare > 0 and not self._settings.drop_last)

    def __iter__(self) -> Iterator[Any]:
        engine = self._engine
        if self._sampling and (wanted := self._sampling.epoch_set_by_user()) is not None:
            self.set_epoch(wanted)
        if self._position.has_begun:
            self._position = _Position(self.epoch + 1)
        if self._sampling and len(self) == 0:
            warnings.warn("Loader: the sampler's cases fill no batch", stacklevel=2)
        position = self._position
        position.has_begun = True
        made = engine.run(self._seed, position.epoch, position.delivered, self._sampling)
        with closing(made):
            for batch in map(self._collated, made):
                position.delivered += 1  # A batch that is refused does not count.
                yield batch

    @property
    def batch_size(self) -> int:
        """The number of cases in a batch."""
        return self._settings.batch_size

    @property
    def epoch(self) -> int:
        """The current epoch, or the one that `set_epoch` has chosen for the next iteration."""
        return self._position.epoch

    def set_epoch(self, epoch: int) -> None:
        """Make the next iteration this epoch. A position loaded within that epoch is kept."""
        if self._position.has_begun or epoch != self.epoch:
            self._move_to(_Position(at_least("epoch", epoch, 0, _LAST_EPOCH)))

    @property
    def sampler(self) -> "Loader":
        """The loader itself, so that a trainer's `loader.sampler.set_epoch` works.

        That call also reaches a sampler that was given.
        """
        return self

    def state_dict(self) -> dict[str, Any]:
        """The position after the last batch that was delivered. It is the same on every rank."""
        has_ended = self._position.delivered >= max(len(self), 1)
        return {
            "version": _STATE_VERSION,
            "seed": self._seed,
            "epoch": self.epoch + has_ended,
            "batch": 0 if has_ended else self._position.delivered,
            "layout": self._layout(),
        }

    def load_state_dict(self, state: Mapping[str, Any]) -> None:
        """Make the next iteration continue from `state`, with the seed that it holds."""
        if not isinstance(state, Mapping) or state.get("version") != _STATE_VERSION:
            raise Error(
                f"Loader: expected a state of version 1 from state_dict, got {state!r:.200}"
            )
        seed = at_least("seed", state.get("seed"), 0, math.inf)
        epoch, batch = (at_least(key, state.get(key), 0, _LAST_EPOCH) for key in ("epoch", "batch"))
        self._seed_is_own = False
        if batch > 0:
            self._require_layout(state.get("layout"))
        self._seed = seed
        self._move_to(_Position(epoch, batch))

    def replay(self, case_index: int, epoch: int | None = None) -> Any:
        """Repeat one case's patches of an epoch, as a batch. The default is the current epoch."""
        return self._collated(self._engine.replay(*self._visit(case_index, epoch)))

    def draws(self, case_index: int, epoch: int | None = None) -> list[list[dict[str, Any]]]:
        """For each patch of `replay`, the native random steps that fired, with their parameters."""
        return list(self._engine.draws(*self._visit(case_index, epoch)))

    @property
    def cached_bytes(self) -> dict[str, int]:
        """The bytes of the cache that are on the "gpu", on the "host", and only on "disk"."""
        return self._engine.feed.cached_bytes()

    @property
    def _engine(self) -> Engine:
        """Made on first use, and made again if the rank or a cached step changes."""
        known = self._given_rank or _ranks.joined_rank()
        if self._prepared and (
            known not in (None, self._prepared.rank)
            or self._prepared.edition != self._split.edition()
        ):
            self._prepared = None
        if self._prepared is None:
            rank = known or _ranks.announced_rank()
            if not known and rank[1] > 1 and "WORLD_SIZE" not in os.environ:
                warnings.warn(
                    f"Loader: this is Slurm's task {rank[0]} of {rank[1]}, and takes its share of "
                    "the cases; pass world_size=1 for all of them",
                    stacklevel=3,
                )
            if self._seed_is_own and rank[1] > 1 and not self._sampling:
                raise Error("Loader: the ranks need one seed; give it, or call set_determinism")
            self._prepared = Engine(
                self._data,
                self._split,
                self._settings,
                rank,
                collates=self._collate is None,
                progress=self._progress,
            )
        return self._prepared

    def _move_to(self, position: _Position) -> None:
        self._position = position
        if self._sampling:
            self._sampling.set_epoch(position.epoch)

    def _verify(self) -> int:
        """Gives each case of this rank a current entry, and counts those that have one."""
        self._settings = replace(self._settings, fill="verified")
        return self._engine.feed.usable_count

    def _collated(self, batch: Any) -> Any:
        return batch if self._collate is None else self._collate(batch)

    def _visit(self, index: int, epoch: int | None) -> tuple[int, int, int, Sampling | None]:
        if self._split.rest()._whole().mixes():
            raise Error("Loader: the chain mixes its batch, so one case cannot be made again alone")
        epoch = self.epoch if epoch is None else at_least("epoch", epoch, 0, _LAST_EPOCH)
        return self._seed, epoch, at_least("case_index", index, 0), self._sampling

    def _require_layout(self, needed: Any) -> None:
        # With several ranks, release 0.1 did not count the cases that were skipped.
        own = self._layout()
        if needed not in (own, own | {"cases": self._engine.feed.usable_count}):
            raise Error(
                f"Loader: a state from within an epoch needs the layout {needed}, but this loader "
                f"has {own}"
            )
        if self._sampling and not self._sampling.is_repeatable:
            warnings.warn(
                "Loader: the sampler has no set_epoch, so the rest of this epoch has other cases "
                "than the run that saved the state would have had",
                stacklevel=3,
            )

    def _layout(self) -> dict[str, Any]:
        """What decides which batches an epoch has."""
        settings, engine = self._settings, self._engine
        later_ones = {
            "weights": settings.weights and digest_of(settings.weights)[:16],
            "batches_per_epoch": settings.batches_per_epoch,
            "sampled": self._sampling and len(self._sampling.sampler),
        }
        return {
            "cases": engine.feed.total,
            "batch_size": settings.batch_size,
            "world_size": engine.rank[1],
            "shuffle": settings.shuffle,
            "drop_last": settings.drop_last,
            "fixed_shards": settings.fixed_shards,
        } | {name: value for name, value in later_ones.items() if value}
