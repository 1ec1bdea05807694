"""Builds a pipeline from MONAI's classes, and converts samples for it. This module needs MONAI."""

import copy
from inspect import signature
from typing import Any

import monai.transforms
import numpy as np
import torch
from monai.apps.detection.transforms import dictionary as detection
from monai.data import MetaTensor

from voxaug._attached import Attached
from voxaug._command._pipeline import UPLOAD, OwnStep, Step
from voxaug._core import VoxelIndex
from voxaug._image import Image
from voxaug._to_numpy import to_numpy

MONAI_CLASSES = {
    name: kind
    for name, kind in (vars(detection) | vars(monai.transforms)).items()
    if isinstance(kind, type) and issubclass(kind, monai.transforms.Transform)
}
"""Looked up before the user's code runs, since that may put our classes under these names."""


def monai_class(step: Step) -> Any:
    """The class that runs the step on MONAI's side. None if MONAI lacks it."""
    return step.kind if isinstance(step, OwnStep) else MONAI_CLASSES.get(step.target)


def in_monai(step: Step) -> Any:
    """The step made of MONAI's classes, on the CPU. Ours stand in for those that it lacks."""
    kind = monai_class(step)
    if kind is None or isinstance(step, OwnStep):
        return step.build()
    arguments = {name: _argument(kind, name, value) for name, value in step.arguments.items()}
    if step.place == UPLOAD:
        arguments["device"] = "cpu"
    if step.is_chain:
        return kind([in_monai(inner) for inner in step.steps], **arguments)
    try:
        return kind(**arguments)
    except Exception as error:
        return _Refusal(error) if step.draws else _Refusal(error).__call__


class _Refusal(monai.transforms.Randomizable):
    """Replaces a step whose arguments MONAI refuses. It still takes a seed from its chain."""

    def __init__(self, error: Exception) -> None:
        self._message = f"{type(error).__name__}: {error}"

    def __call__(self, data: Any) -> Any:
        raise ValueError(f"it refuses the arguments ({self._message})")


def for_monai(data: Any) -> Any:
    """A copy on the host, in the types that MONAI knows. Its steps may change it in place."""
    if isinstance(data, dict):
        return {key: for_monai(value) for key, value in data.items()}
    if isinstance(data, list):
        return [for_monai(value) for value in data]
    if isinstance(data, Attached):
        return for_monai(data.array)
    if isinstance(data, VoxelIndex):
        return np.array(data)
    if isinstance(data, Image):
        meta = {name: value for name, value in data.meta.items() if name != "affine"}
        return MetaTensor(torch.tensor(to_numpy(data)), torch.tensor(data.affine), meta)
    if isinstance(data, MetaTensor):
        twin = MetaTensor(data.as_tensor().to("cpu", copy=True))
        twin.__dict__ = copy.deepcopy(data.__dict__)
        return twin
    return data.to("cpu", copy=True) if isinstance(data, torch.Tensor) else copy.deepcopy(data)


def _argument(kind: Any, name: str, value: Any) -> Any:
    """Converts an argument from the plain data of a pipeline file to the type that MONAI takes."""
    if name == "roi_slices" and value is not None:
        return [each if isinstance(each, slice) else slice(*each) for each in value]
    if name == "num_transforms" and isinstance(value, list):
        return tuple(value)
    if name.endswith("dtype") and isinstance(value, list | tuple):
        return [_argument(kind, name, element) for element in value]
    if name.endswith("dtype") and isinstance(value, str):
        parameter = signature(kind).parameters.get(name)
        wants_torch = parameter is None or isinstance(parameter.default, torch.dtype)
        return getattr(torch, value) if wants_torch or value == "bfloat16" else np.dtype(value).type
    return value
