"""The cases of a preprocessed folder, as the recipe takes them."""

from pathlib import Path
from typing import Any

import numpy as np
from nnunetv2.training.dataloading.nnunet_dataset import nnUNetDatasetBlosc2, nnUNetDatasetNumpy

import voxaug
from voxaug._errors import Error
from voxaug.nnunet._recipe import refusal
from voxaug.recipes import nnunet_locations
from voxaug.transforms import _monai


def list_cases(dataset: Any) -> list[dict[str, Any]]:
    """Each case lists its .pkl file, since the Loader's errors identify a case by its files."""
    folder = Path(dataset.source_folder)
    return [{"name": name, "file": folder / f"{name}.pkl"} for name in dataset.identifiers]


class OpenCase(_monai.Transform):
    """Opens a case by nnU-Net's dataset, which knows the folder's format."""

    def __init__(self, dataset: Any, has_ignore_label: bool) -> None:
        # A user's load_case may give a different result each time, which the cache would freeze.
        plain = nnUNetDatasetBlosc2.load_case, nnUNetDatasetNumpy.load_case
        if getattr(dataset.load_case, "__func__", None) not in plain:
            raise refusal(dataset, "load_case")
        self._dataset = dataset
        self._has_ignore_label = has_ignore_label

    def __call__(self, case: dict[str, Any]) -> dict[str, Any]:
        image, label, previous, properties = self._dataset.load_case(case["name"])
        locations = properties["class_locations"]
        if self._has_ignore_label and not any(
            isinstance(name, tuple) and name[0] == -1 for name in locations
        ):
            raise Error("its class_locations lack the annotated voxels; preprocess it again")
        arrays = {"image": image, "label": label, "previous": previous}
        opened = {key: _natively(array) for key, array in arrays.items() if array is not None}
        return opened | {"label_locations": nnunet_locations(locations, label.shape[1:])}


def _natively(array: Any) -> Any:
    """Opens a .b2nd or .npy with voxaug, which reads without the GIL and keeps no file open."""
    path = array.filename if isinstance(array, np.memmap) else getattr(array, "urlpath", None)
    return array if path is None else voxaug.open(path)
