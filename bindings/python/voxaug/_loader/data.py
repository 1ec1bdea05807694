"""The kinds of data that a Loader takes."""

import copy
import os
import sys
import warnings
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import voxaug.transforms as T
from voxaug._datasets import read_dataset
from voxaug._errors import Error, WrongTypeError
from voxaug._loader.arrays import array_in
from voxaug._loader.split import is_random
from voxaug._loader.table import read_frame, read_table
from voxaug._loader.values import Sample
from voxaug._volume import is_sliced
from voxaug.transforms import _monai
from voxaug.transforms._steps import steps_within


class Fetched:
    """A dataset whose items may take long to get. Each is fetched when its case is prepared."""

    def __init__(self, dataset: Any) -> None:
        if _has_random_step(dataset):
            raise Error(
                f"Loader: each item of a {type(dataset).__name__} is fetched once and cached, so "
                "the random steps of its transform must move to the loader's chain"
            )
        self.dataset = dataset

    def __len__(self) -> int:
        return len(self.dataset)

    def __getitem__(self, index: int) -> Sample:
        # The dataset may fill the same array for its next item.
        case = _as_case(self.dataset[index], index)
        return {
            key: one if is_sliced(array_in(one)) else copy.deepcopy(one)
            for key, one in case.items()
        }


def open_data(data: Any, chain: Any) -> tuple[list[Sample] | Fetched, Any]:
    """The cases, and the chain with any steps of a MONAI dataset in front."""
    if isinstance(data, str | os.PathLike):
        path = Path(os.fsdecode(data)).expanduser()
        if path.suffix.lower() == ".json" and path.is_file():
            raise Error(f"Loader: {path} is no CSV file; for a dataset.json, give its folder")
        is_table = path.is_file() or (path.suffix.lower() in (".csv", ".tsv") and not path.exists())
        return read_table(path) if is_table else read_dataset(path), chain
    if _is_plain_monai_dataset(data):
        return open_data(data.data, _joined(data.transform, chain))
    if _is_a(data, "torch.utils.data", "Subset"):
        cases, chain = open_data(data.dataset, chain)
        if isinstance(cases, Fetched):
            return Fetched(type(data)(cases.dataset, data.indices)), chain
        return [cases[index] for index in data.indices], chain
    if _is_a(data, "pandas", "DataFrame"):
        data = read_frame(data)
    if isinstance(data, Iterable) and not isinstance(data, Mapping):
        if _has_random_step(data):
            warnings.warn(
                f"Loader: a {type(data).__name__} is read once, so its random steps draw only once",
                stacklevel=3,
            )
        return [_as_case(case, index) for index, case in enumerate(data)], chain
    if isinstance(data, Mapping) or not (hasattr(data, "__getitem__") and hasattr(data, "__len__")):
        raise WrongTypeError(
            "Loader: data must be a list of dictionaries, a dataset, a table or a folder, got "
            f"{type(data).__name__}"
        )
    return Fetched(data), chain


def _has_random_step(dataset: Any) -> bool:
    """Among its attributes, or those of the datasets that it is made of."""
    inner = [*getattr(dataset, "__dict__", {}).values(), *getattr(dataset, "datasets", ())]
    steps = [step for one in inner if callable(one) for step in steps_within(one)]
    return any(
        is_random(step) and type(step) not in (T.Compose, _monai.Compose) for step in steps
    ) or any(_has_random_step(one) for one in inner if _is_a(one, "torch.utils.data", "Dataset"))


def _is_a(value: Any, module: str, name: str) -> bool:
    return isinstance(value, getattr(sys.modules.get(module), name, ()))


def _is_plain_monai_dataset(data: Any) -> bool:
    """Whether its items are its `data` after its `transform`, cached or not."""
    if not _is_a(data, "monai.data", "Dataset"):
        return False
    from monai.data import CacheDataset, Dataset, PersistentDataset

    kind = type(data)
    return (kind.__getitem__, kind.__len__) == (Dataset.__getitem__, Dataset.__len__) and any(
        kind._transform is plain._transform for plain in (Dataset, CacheDataset, PersistentDataset)
    )


def _joined(first: Any, then: Any) -> Any:
    if then is None or not getattr(first, "transforms", first):
        return first if then is None else then
    chains: list[Any] = [one for one in (first, then) if isinstance(one, _monai.Compose)]
    lazy = chains[0].lazy if chains else False
    if chains and chains[-1].lazy != lazy:
        raise Error(
            f"Loader: the dataset's transform has lazy={lazy}, and the chain lazy={chains[-1].lazy}"
        )
    return T.Compose([first, *(then if isinstance(then, Sequence) else [then])], lazy=lazy)


def _as_case(case: Any, index: int) -> Sample:
    if not isinstance(case, Mapping):
        raise WrongTypeError(
            f"Loader: case {index} must be a dictionary, got {type(case).__name__}"
        )
    return dict(case)
