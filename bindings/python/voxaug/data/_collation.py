"""Samples into a batch, and back."""

import copy
from collections.abc import Iterable, Mapping, Sequence
from itertools import zip_longest
from typing import Any

import monai.data
import torch
from monai.data import MetaTensor

from voxaug._collate import collate_samples
from voxaug._errors import Error
from voxaug._torch import worker_info


def list_data_collate(batch: Sequence[Any]) -> Any:
    """Stack samples, or lists of patches, into one batch. Metadata is collated by column."""
    # torch stacks in a worker straight into shared memory, and carries gradients.
    if worker_info() is None and not _needs_torch(batch):
        try:
            return collate_samples(list(batch), [], True)
        except Error:
            pass
    return monai.data.list_data_collate(batch)


def _needs_torch(value: Any) -> bool:
    if isinstance(value, torch.Tensor):
        kinds = (torch.Tensor, MetaTensor) if monai.data.get_track_meta() else (torch.Tensor,)
        return type(value) not in kinds or bool(value.requires_grad)
    inner = value.values() if isinstance(value, Mapping) else value
    return isinstance(value, Mapping | list | tuple) and any(map(_needs_torch, inner))


def decollate_batch(
    batch: Any, detach: bool = True, pad: bool = True, fill_value: Any = None
) -> Any:
    """Split a batch into its samples, each with its own metadata and history.

    Args:
        detach: whether tensors leave their graph, and single numbers become Python's.
        pad: whether a value that has no rows is repeated, and a short one is filled up. If not,
            the shortest decides how many samples there are.
        fill_value: what fills them up.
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
        if pad:
            full = (
                c if _has_rows(c) else [copy.deepcopy(c) for _ in range(count)] for c in columns
            )
        rows = zip_longest(*full, fillvalue=fill_value) if pad else zip(*columns, strict=False)
        return [dict(zip(value, row, strict=True)) if is_mapping else list(row) for row in rows]

    return split(batch)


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
