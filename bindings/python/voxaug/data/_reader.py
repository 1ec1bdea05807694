"""Makes the batches of a dataset with the engine, as one of torch's workers would without it."""

import copy
from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import torch
from torch.utils.data import ConcatDataset, Subset

import voxaug.transforms as T
from voxaug import _core
from voxaug._loader.arrival import Arrival
from voxaug.data._cases import Case, Cases, cases_of
from voxaug.data._plain import Rest, gets_items_as
from voxaug.transforms import _monai
from voxaug.transforms._choice import Choice
from voxaug.transforms._copies import for_worker
from voxaug.transforms._steps import Steps


def leaves_of(dataset: Any) -> Iterator[Any]:
    """The datasets within torch's subsets and concatenations."""
    if gets_items_as(Subset, dataset):
        yield from leaves_of(dataset.dataset)
    elif gets_items_as(ConcatDataset, dataset):
        for inner in dataset.datasets:
            yield from leaves_of(inner)
    else:
        yield dataset


def _locate(dataset: Any, index: int) -> tuple[Any, int]:
    if isinstance(dataset, Subset):
        return _locate(dataset.dataset, dataset.indices[index])
    if not isinstance(dataset, ConcatDataset):
        return dataset, index
    index = range(len(dataset))[index]
    number = bisect_right(dataset.cumulative_sizes, index)
    return _locate(dataset.datasets[number], index - [0, *dataset.cumulative_sizes][number])


class Reader:
    """Makes the items and batches of a dataset whose leaves all pass `is_plain`.

    It draws from that dataset's own random generators.
    """

    def __init__(self, dataset: Any, device: str = "cpu") -> None:
        self.dataset = dataset
        self.device = device
        self._is_worker = False
        self._cases: dict[int, Cases] = {
            id(leaf): cases_of(leaf, device) for leaf in leaves_of(dataset)
        }

    def prepare(self) -> None:
        for leaf in leaves_of(self.dataset):
            self._cases[id(leaf)].prepare_all(leaf)

    @property
    def is_on_gpu(self) -> bool:
        """Whether the whole cache is on the GPU."""
        return self.device != "cpu" and all(cases.are_uploaded for cases in self._cases.values())

    def for_worker(self) -> "Reader":
        """A copy with generators of its own, such as a forked process has."""
        memo: dict[int, Any] = {}

        def copied(value: Any) -> Any:
            if type(value) in (list, tuple):
                return type(value)(map(copied, value))
            if isinstance(value, torch.utils.data.Dataset) and id(value) not in memo:
                memo[id(value)] = twin = copy.copy(value)
                # What a worker adds to a runtime cache is of use to the others.
                shared = ["_cache"] if getattr(value, "runtime_cache", False) else []
                vars(twin).update(
                    {k: copied(one) for k, one in vars(value).items() if k not in shared}
                )
            return for_worker(value, memo)

        twin = copy.copy(self)
        twin.dataset, twin._is_worker = copied(self.dataset), True
        twin._cases = {id(memo[leaf]): cases for leaf, cases in self._cases.items()}
        return twin

    def item(self, index: int) -> Any:
        case, steps = self._fetch(index, is_stacked=False)
        return _core.call_chain(steps, case, _monai.tracking(), False)

    def batch(
        self, indices: Sequence[int], collate: Callable[[Any], Any] | None, *, pins: bool
    ) -> Any:
        """Without `collate`, the chain writes what `list_data_collate` would give."""
        cases, chains = zip(*(self._fetch(i, is_stacked=not collate) for i in indices), strict=True)
        steps, tracking = chains[0], _monai.tracking()
        # A foreign step may look at the last draws of another, or seed it, so samples go singly.
        if all(steps.stages) and all(chain is steps for chain in chains):
            listed: list[str] | None = None if collate else []
            made = _core.batch_chain(steps, [*cases], tracking, listed, pins=pins)
            return collate(made) if collate else made
        made = [
            _core.call_chain(*pair, tracking, False) for pair in zip(chains, cases, strict=True)
        ]
        return collate(made) if collate else steps.collate(made, [])

    def _fetch(self, index: int, *, is_stacked: bool) -> tuple[Any, Steps]:
        """A case, and the steps that are left for it."""
        leaf, index = _locate(self.dataset, index)
        chain, cases = leaf.transform, self._cases[id(leaf)]
        chain._reseed_in_new_worker()
        rest = cases.rest_of(leaf)
        cached = cases.get(leaf, index, rest)
        is_cached = cached is not None
        case, keys, is_stackable = cached or Case.of(leaf.data[index])
        steps = chain._cached(
            (is_cached, keys, self.device),
            lambda: self._steps(chain, rest.steps if is_cached else None, keys),
        )
        # A native step changes no input, and a batch has memory of its own.
        is_safe = is_stacked and all(steps.stages) and is_stackable
        if not is_safe and (self._is_worker or (is_cached and getattr(leaf, "copy_cache", True))):
            case = _own_copy(case, keys)
        return case, steps

    def _steps(self, chain: Any, rest: list[Any] | None, keys: tuple[Any, ...]) -> Steps:
        if rest is None:
            rest = [chain] if isinstance(chain, Choice) else Rest.opened(chain, 0)
        steps = [Arrival(keys, self.device)] if keys else []
        for step in rest:
            steps.append(step)
            if isinstance(step, T.LoadImaged) and self.device != "cpu":
                steps.append(Arrival(step.keys, self.device))
        return Steps(chain, steps, chain.lazy)


def _own_copy(case: Any, keys: tuple[Any, ...]) -> Any:
    if not keys:
        return copy.deepcopy(case)
    return {key: (_own_volume if key in keys else copy.deepcopy)(one) for key, one in case.items()}


def _own_volume(array: Any) -> Any:
    """A copy of a cached array. On the host it is lazy, so a crop copies only its patch."""
    if getattr(array, "is_cuda", False):
        return array.clone()
    volume = copy.deepcopy(_core.Volume(array, False))
    volume._detach()
    return volume
