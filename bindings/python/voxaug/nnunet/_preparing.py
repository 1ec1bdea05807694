"""From a scan to the network's input."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import torch
from nnunetv2.preprocessing.resampling.default_resampling import compute_new_shape
from nnunetv2.utilities.label_handling.label_handling import convert_labelmap_to_one_hot

from voxaug import _core
from voxaug._errors import Error
from voxaug.nnunet._model import Model
from voxaug.nnunet._scans import Properties, Scan, read_scan

_CT_FIGURES = ("percentile_00_5", "percentile_99_5", "mean", "std")


class Prepared(NamedTuple):
    data: Any
    properties: Properties


class Unprepared(NamedTuple):
    scan: Scan
    previous: Any
    """The mask of a cascade's previous stage, or None."""


def case_from_files(
    model: Model, files: Sequence[str], previous: str | None
) -> Prepared | Unprepared:
    """All of the work on a case that needs no GPU."""
    if not model.prepares_natively():
        run = model.configuration.preprocessor_class(verbose=False).run_case
        return _with_previous(model, *run(files, previous, *model[:3]))
    reader = model.plans.image_reader_writer_class
    return Unprepared(
        read_scan(files, reader), previous and read_scan([previous], reader).channels[0]
    )


def case_from_array(
    model: Model, array: Any, properties: Properties, previous: Any
) -> Prepared | Unprepared:
    model.require_previous(previous)
    if not model.prepares_natively():
        run = model.configuration.preprocessor_class(verbose=False).run_case_npy
        return _with_previous(model, *run(array, previous, dict(properties), *model[:3]))
    if np.ndim(array) != 4:
        raise Error(f"expected channels and three spatial axes, got the shape {np.shape(array)}")
    return Unprepared(Scan(array, properties), None if previous is None else previous[0])


def prepare(model: Model, case: Prepared | Unprepared, device: Any) -> Prepared:
    if isinstance(case, Prepared):
        return case
    (channels, properties), previous = case
    if len(channels) != model.channels:
        raise Error(f"the model takes {model.channels} channel(s), got {len(channels)}")
    if previous is not None and previous.shape != channels[0].shape:
        raise Error(
            f"the previous stage's mask has the shape {previous.shape[::-1]}, "
            f"and the scan {channels[0].shape[::-1]}"
        )
    arrays = [_on(device, channel) for channel in channels]
    start, end = _core.nonzero_box(arrays)
    order = model.plans.transpose_forward

    def cropped(array: Any) -> Any:
        return array[(slice(None), *map(slice, start, end))].permute(
            0, *(axis + 1 for axis in order)
        )

    shape = tuple(end[axis] - start[axis] for axis in order)
    properties = properties | {
        "shape_before_cropping": tuple(channels[0].shape[axis] for axis in order),
        "bbox_used_for_cropping": [[start[axis], end[axis]] for axis in order],
        "shape_after_cropping_and_before_resampling": shape,
    }
    spacings = model.spacings(properties)
    wanted = compute_new_shape(shape, *spacings)

    def resizing(kind: str) -> dict[str, Any]:
        return model.resizing(kind, wanted, spacings) or {"shape": shape}

    described = [
        _normalisation(model, k) | {"voxels": cropped(one)} for k, one in enumerate(arrays)
    ]
    if previous is not None:
        foreground = [*map(int, model.labels.foreground_labels)]
        previous = resizing("seg") | {
            "voxels": cropped(_on(device, previous)),
            "foreground": foreground,
        }
    return Prepared(_core.prepare_for_nnunet(described, resizing("data"), previous), properties)


def _on(device: Any, volume: Any) -> Any:
    """With a channel in front. Doubles become the float32 that nnU-Net tests for zero."""
    volume = np.asarray(volume)
    dtype = volume.dtype.newbyteorder("=")
    is_shareable = min(volume.strides) >= 0 and volume.flags.writeable
    volume = volume.astype(np.float32 if dtype == np.float64 else dtype, copy=not is_shareable)
    return torch.from_numpy(volume).to(device)[None]


def _normalisation(model: Model, channel: int) -> dict[str, Any]:
    scheme = model.configuration.normalization_schemes[channel]
    measured = model.plans.foreground_intensity_properties_per_channel[str(channel)]
    return {
        "scheme": scheme,
        "is_masked": bool(model.configuration.use_mask_for_norm[channel]),
        "figures": [measured[name] if scheme == "CTNormalization" else 0 for name in _CT_FIGURES],
    }


def _with_previous(model: Model, data: Any, mask: Any, properties: Properties) -> Prepared:
    if model.is_cascade:
        one_hot = convert_labelmap_to_one_hot(mask[0], model.labels.foreground_labels, data.dtype)
        data = np.vstack((data, one_hot))
    return Prepared(torch.from_numpy(np.ascontiguousarray(data, np.float32)), properties)
