"""Samples into a batch, and back."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest
from typing import Any

import monai.data
import torch
from monai.data import MetaTensor

from voxaug._collate import collate_samples
from voxaug._torch import worker_info


def list_data_collate(batch: Sequence[Any]) -> Any:
    """Stack samples, or lists of patches, into one batch, along with their metadata."""
    if worker_info() is not None:  # There torch stacks straight into shared memory.
        return monai.data.list_data_collate(batch)
    return collate_samples(list(batch), [], True)


def decollate_batch(
    batch: Any, detach: bool = True, pad: bool = True, fill_value: Any = None
) -> Any:
    """Split a batch into its samples, each with its own metadata and history.

    Args:
        detach: whether tensors are detached from the autograd graph, and scalar tensors become
            Python numbers.
        pad: whether a value without a batch axis is repeated for each sample, and a list that is
            too short is padded. If not, the shortest value decides the number of samples.
        fill_value: the value that pads a short list.
    """

    def split(value: Any) -> Any:
        if getattr(value, "ndim", None) == 0 and hasattr(value, "item"):
            return value.item() if detach and not _is_numpy_number(value) else value
        if isinstance(value, torch.Tensor):
            return _rows_of(value, detach)
        if not _has_rows(value):
            if value is None or isinstance(value, str | bytes | int | float):
                return value
            return monai.data.decollate_batch(value)
        is_mapping = isinstance(value, Mapping)
        columns = [split(one) for one in (value.values() if is_mapping else value)]
        count = max((len(one) for one in columns if _has_rows(one)), default=0)
        if count == 0:
            return dict(zip(value, columns, strict=True)) if is_mapping else columns
        rows = _filled_rows(columns, count, fill_value) if pad else zip(*columns, strict=False)
        return [dict(zip(value, row, strict=True)) if is_mapping else list(row) for row in rows]

    return split(batch)


def _filled_rows(columns: list[Any], count: int, fill_value: Any) -> Iterable[tuple[Any, ...]]:
    full = (one if _has_rows(one) else map(copy.deepcopy, [one] * count) for one in columns)
    return zip_longest(*full, fillvalue=fill_value)


def _is_numpy_number(value: Any) -> bool:
    return type(value).__module__ == "numpy" and not isinstance(value, Iterable)


def _has_rows(value: Any) -> bool:
    is_single = isinstance(value, str | bytes) or getattr(value, "ndim", None) == 0
    return isinstance(value, Iterable) and not is_single


def _rows_of(tensor: Any, detach: bool) -> Any:
    is_tracked = isinstance(tensor, MetaTensor) and monai.data.get_track_meta()
    if is_tracked and not tensor.is_batch:
        return monai.data.decollate_batch(tensor, detach)
    plain = tensor.as_tensor() if isinstance(tensor, MetaTensor) else tensor
    if detach and plain.ndim == 1:
        return plain.tolist()
    rows = (plain.detach() if detach else plain).unbind()
    if not is_tracked:
        return list(rows)
    metas, histories = decollate_batch(tensor.meta), tensor.applied_operations
    samples = [row.as_subclass(type(tensor)) for row in rows]
    for sample in samples:
        sample.__dict__.update(tensor.__dict__, _is_batch=False)
    for sample, meta, history in zip(samples, metas, histories, strict=False):
        sample.meta, sample.applied_operations = meta, history
    return samples
