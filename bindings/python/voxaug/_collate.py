"""Stacks the values of a batch, by the rules of torch's default collation."""

import sys
from collections.abc import Mapping, Sequence
from contextlib import suppress
from numbers import Number
from typing import Any

import numpy as np

from voxaug import _core
from voxaug._attached import Attached
from voxaug._errors import Error, MissingKeyError, UnsupportedError, WrongTypeError


class PerSample(list[Any]):
    """A list with the value of each sample of a batch, for values that cannot be stacked.

    MONAI's `decollate_batch` would split each element of a plain list along its first axis. For an
    object with `ndim == 0` it calls `item()` instead, and gives each sample one element of the
    result.
    """

    ndim = 0

    def item(self) -> list[Any]:
        return list(self)


def collate(values: list[Any], as_tensor: bool) -> Any:
    """Join `values`, which are alike. Numbers become torch tensors or NumPy arrays.

    `_core.collate` handles the usual values faster, and comes here for the rest.
    """
    first = values[0]
    if isinstance(first, str | bytes):
        return values
    if isinstance(first, Number | np.generic | _core.VoxelIndex):
        if as_tensor and set(map(type, values)) == {int, float} and isinstance(values[0], int):
            values = list(map(np.float32, values))  # As torch has it.
        arrays = list(map(np.asarray, values))
        is_numeric = arrays[0].dtype.kind in "biuf"
        return (_core.collate if is_numeric else _core.stack)(arrays, as_tensor)
    if isinstance(first, Mapping):
        return {key: _core.collate(_column(values, key), as_tensor) for key in first}
    if hasattr(first, "__dlpack__"):
        return _stack(values, as_tensor)
    if isinstance(first, Sequence):
        if len(lengths := {len(value) for value in values}) > 1:
            raise Error(f"a batch cannot hold sequences of the lengths {sorted(lengths)}")
        columns = [
            column
            if as_tensor and isinstance(column[0], str)
            else _core.collate([*column], as_tensor)
            for column in zip(*values, strict=True)
        ]
        return type(first)(*columns) if hasattr(first, "_fields") else columns
    return values


def collate_under(key: Any, values: list[Any], as_tensor: bool) -> Any:
    try:
        return _core.collate(values, as_tensor)
    except Error as error:
        raise type(error)(f"key {key!r}: {error}") from None


def _stack(arrays: list[Any], as_tensor: bool) -> Any:
    torch, monai = sys.modules.get("torch"), sys.modules.get("monai.data")
    if not (as_tensor and torch and monai):
        return _core.stack(arrays, as_tensor)
    kinds = set(map(type, arrays))
    if kinds == {torch.Tensor} and arrays[0].is_cuda:
        with suppress(RuntimeError):  # C++ then says what is wrong.
            return torch.stack(arrays)  # That takes less time than C++ needs to read them.
    # A gradient, a subclass and the rarer element types are beyond C++.
    usual = {torch.Tensor, monai.MetaTensor} if monai.get_track_meta() else {torch.Tensor}
    if not (torch.is_tensor(arrays[0]) and (kinds - usual or arrays[0].requires_grad)):
        try:
            return _core.stack(arrays, as_tensor)
        except (WrongTypeError, UnsupportedError) as error:
            with suppress(Exception):
                return monai.list_data_collate(arrays)
            raise error
    return monai.list_data_collate(arrays)


def collate_samples(samples: list[Any], listed: list[str], as_tensor: bool) -> Any:
    """Collates samples, or lists of patches. The keys of `listed_keys` get lists instead."""
    if isinstance(samples[0], list):
        samples = [patch for patches in samples for patch in patches]
    first = samples[0]
    if not isinstance(first, Mapping):
        return _core.collate(samples, as_tensor)
    names = listed_keys(first, listed)
    names |= {f"{name}_transforms" for name in names}
    columns = {key: _column(samples, key) for key in first}
    return {
        key: PerSample(column) if str(key) in names else collate_under(key, column, as_tensor)
        for key, column in columns.items()
    }


def patches_of(result: Any) -> list[Any]:
    """A chain's result as a flat list. The result is one sample, or nested lists of samples."""
    if isinstance(result, list | tuple):
        return [patch for element in result for patch in patches_of(element)]
    return [result]


def listed_keys(sample: Mapping[Any, Any], named: list[str]) -> set[str]:
    """The keys that are not stacked: those `named`, and those of boxes, points and their labels."""
    names = set(named)
    for key, value in sample.items():
        if isinstance(value, Attached):
            names |= {str(name) for name in (key, *value.label_keys)}
    return names


def _column(samples: list[Any], key: Any) -> list[Any]:
    try:
        return [sample[key] for sample in samples]
    except KeyError:
        raise MissingKeyError(f"only some samples of the batch have the key {key!r}") from None
