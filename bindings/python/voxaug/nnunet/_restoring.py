"""From the network's scores to a mask, or to probabilities, on the scan's grid."""

import os
import pickle
from collections.abc import Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from nnunetv2.inference.export_prediction import (
    convert_predicted_logits_to_segmentation_with_correct_shape,
)
from nnunetv2.postprocessing.remove_connected_components import (
    remove_all_but_largest_component_from_segmentation,
)

from voxaug import _core
from voxaug.nnunet._model import Model
from voxaug.nnunet._scans import Properties, write_mask

Postprocessing = Sequence[tuple[Any, dict[str, Any]]]
"""Functions of nnU-Net's, each with its arguments."""


class Scores(NamedTuple):
    """An array, and the steps that still have to run on it to give the network's scores."""

    array: Any
    steps: Sequence[_core.Transform] = ()

    def through(self, *steps: _core.Transform) -> Any:
        return _core.Stage([*self.steps, *steps], {}).apply([self.array], None)[0]

    def on_host(self, *steps: _core.Transform) -> Any:
        return self.through(*steps, _core.gather_step("cpu"))


class Result(NamedTuple):
    """Both arrays are indexed z, y, x."""

    mask: Any
    probabilities: Any
    properties: Properties

    def write(self, stem: str, model: Model) -> None:
        """The mask comes last, since it marks the case as finished."""
        if self.probabilities is not None:
            Path(f"{stem}.pkl").write_bytes(pickle.dumps(self.properties))
            with (draft := Path(f"{stem}.{os.getpid()}.draft")).open("wb") as file:
                np.savez_compressed(file, probabilities=self.probabilities)
            draft.replace(f"{stem}.npz")
        file = stem + model.dataset["file_ending"]
        write_mask(self.mask, file, self.properties, model.plans.image_reader_writer_class)


def restore(
    model: Model,
    scores: Scores,
    properties: Properties,
    postprocessing: Postprocessing,
    with_probabilities: bool,
) -> Result:
    if not model.exports_natively():
        exported = convert_predicted_logits_to_segmentation_with_correct_shape(
            scores.on_host(),
            model.plans,
            model.configuration,
            model.labels,
            properties,
            with_probabilities,
        )
        mask, probabilities = exported if with_probabilities else (exported, None)
        return Result(_postprocessed(mask[None], postprocessing), probabilities, properties)

    shape = properties["shape_after_cropping_and_before_resampling"]
    resizing = resizing_steps(model, shape, model.spacings(properties)[::-1])
    ends = zip(
        properties["bbox_used_for_cropping"], properties["shape_before_cropping"], strict=True
    )
    margins = [(int(start), int(length - end)) for (start, end), length in ends]
    order = [0, *(axis + 1 for axis in model.plans.transpose_backward)]
    probabilities = None
    if with_probabilities:
        scores = Scores(scores.through(_core.gather_step(str(scores.array.device))))
        probabilities = _probabilities(model, scores, resizing, margins).transpose(order)
    uncrop = _step("BorderPad", spatial_border=[width for pair in margins for width in pair])
    mask = scores.through(*resizing, uncrop, _step("Transpose", indices=order), mask_step(model))
    return Result(_postprocessed(mask, postprocessing), probabilities, properties)


def resizing_steps(
    model: Model, shape: Sequence[int], spacings: Sequence[Sequence[float]]
) -> list[_core.Transform]:
    resizing = model.resizing("probabilities", shape, spacings)
    return [_core.resize_scores_step(resizing)] if resizing else []


def mask_step(model: Model) -> _core.Transform:
    labels = model.labels
    regions = {"threshold": 0, "labels": labels.regions_class_order} if labels.has_regions else {}
    return _core.mask_step(regions)


def _probabilities(
    model: Model, scores: Scores, resizing: list[_core.Transform], margins: list[tuple[int, int]]
) -> Any:
    has_regions = model.labels.has_regions
    activation = _step("Activations", sigmoid=has_regions, softmax=not has_regions)
    inside = scores.on_host(*resizing, _step("CastToType", dtype="float32"), activation).numpy()
    if not np.any(margins):
        return inside
    whole = np.pad(inside, [(0, 0), *margins])
    if not has_regions:
        whole[0] = np.pad(inside[0], margins, constant_values=1)
    return whole


def _postprocessed(mask: Any, postprocessing: Postprocessing) -> Any:
    """The post-processed mask, on the host and without its channel axis."""
    for function, arguments in postprocessing:
        is_native = function is remove_all_but_largest_component_from_segmentation
        if is_native and not arguments.get("background_label"):
            labels = np.hstack(_as_list(arguments["labels_or_regions"])).tolist()
            mask = Scores(mask).through(_core.keep_largest_step(labels))
        else:
            mask = function(np.asarray(Scores(mask).on_host())[0], **arguments)[None]
    return np.asarray(Scores(mask).on_host())[0]


def _as_list(labels: Any) -> list[Any]:
    return labels if isinstance(labels, list) else [labels]


def _step(name: str, **arguments: Any) -> _core.Transform:
    return _core.Transform(name, arguments, None, None)
