"""The kinds of data that a Loader takes."""

import os
import sys
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import Any

import voxaug.transforms as T
from voxaug._datasets import read_dataset
from voxaug._errors import Error, WrongTypeError
from voxaug._loader.split import is_random
from voxaug._loader.table import read_table
from voxaug._loader.values import Sample
from voxaug.transforms import _monai
from voxaug.transforms._steps import steps_within


class Fetched:
    """A dataset whose items may take long to get. Each is fetched when its case is prepared."""

    def __init__(self, dataset: Any) -> None:
        steps = steps_within(getattr(dataset, "transform", None))
        if any(is_random(step) and type(step) not in (T.Compose, _monai.Compose) for step in steps):
            raise Error(
                f"Loader: each item of a {type(dataset).__name__} is fetched once and cached, so "
                "the random steps of its transform must move to the loader's chain"
            )
        self.dataset = dataset

    def __len__(self) -> int:
        return len(self.dataset)

    def __getitem__(self, index: int) -> Sample:
        return _as_case(self.dataset[index], index)


def open_data(data: Any, chain: Any) -> tuple[list[Sample] | Fetched, Any]:
    """The cases, and the chain with any steps of a MONAI dataset in front."""
    if isinstance(data, str | os.PathLike):
        path = Path(os.fsdecode(data)).expanduser()
        return read_table(path) if path.is_file() else read_dataset(path), chain
    if _is_plain_monai_dataset(data):
        return open_data(data.data, _joined(data.transform, chain))
    if _is_a(data, "torch.utils.data", "Subset"):
        cases, chain = open_data(data.dataset, chain)
        if isinstance(cases, Fetched):
            return Fetched(type(data)(cases.dataset, data.indices)), chain
        return [cases[index] for index in data.indices], chain
    if _is_a(data, "pandas", "DataFrame"):
        data = data.to_dict("records")
    if isinstance(data, Iterable) and not isinstance(data, Mapping):
        return [_as_case(case, index) for index, case in enumerate(data)], chain
    if isinstance(data, Mapping) or not (hasattr(data, "__getitem__") and hasattr(data, "__len__")):
        raise WrongTypeError(
            "Loader: data must be a list of dictionaries, a dataset, a table or a folder, got "
            f"{type(data).__name__}"
        )
    return Fetched(data), chain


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
