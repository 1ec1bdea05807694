"""Puts the arrays that the native module returns into an Image or a MetaTensor."""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from voxaug import _core
from voxaug._errors import Error
from voxaug._image import Image, as_4x4
from voxaug._unread import Unread, allow_unread

__all__ = ["Image", "Kept", "image", "meta_tensor", "meta_tensor_batch", "unread_batch"]

_Groups = list[tuple[tuple[Any, ...], list[list[Any]]]]


class Changes(NamedTuple):
    """How an output differs from the object that it came from. C++ passes a plain tuple."""

    origin: Any
    """That object. None for a file or a bare array."""
    affine: NDArray[np.float64] | None
    """None if it has not changed."""
    entries: dict[str, Any]
    records: list[dict[str, Any]]
    continues_history: bool
    rank: int | None
    """None if it has not changed."""
    described_as: tuple[Any] | None
    """The origin of another image, whose metadata replaces this one's, as in `ResampleToMatch`."""


def image(array: Any, fields: tuple[Any, ...]) -> Image:
    changes = Changes(*fields)
    meta = _updated_meta(changes)
    meta.pop("affine", None)
    if "applied_operations" in meta:
        earlier = meta["applied_operations"] if changes.continues_history else []
        meta["applied_operations"] = [*earlier, *changes.records]
    return Image(array, changes.origin.affine if changes.affine is None else changes.affine, meta)


def meta_tensor(tensor: Any, fields: tuple[Any, ...]) -> Any:
    changes = Changes(*fields)
    meta = _updated_meta(changes)
    torch = _framework()[0]
    if not isinstance(tensor, torch.Tensor):  # It is on a GPU, and this torch has no CUDA.
        affine = meta.pop("affine")
        return Image(tensor, as_4x4(affine), meta | {"applied_operations": _history(changes)})
    affine = meta["affine"]
    meta["affine"] = (
        affine.clone() if isinstance(affine, torch.Tensor) else torch.from_numpy(affine)
    )
    return _wrap(tensor, changes, meta, _history(changes))


def meta_tensor_batch(tensor: Any, groups: _Groups, columns: dict[str, Any]) -> Any:
    """Collates by column, so that the patches of one image cost little more than one.

    Args:
        groups: the changes that neighbouring images share, and the records of each.
        columns: the entries in which those differ, collated. Either it has "affine", or each group
            is one image.
    """
    meta = _collated_meta(groups, columns)
    if not isinstance(tensor, _framework()[0].Tensor):  # It is on a GPU, and torch has no CUDA.
        return Image(tensor, [as_4x4(affine) for affine in meta["affine"].numpy()])
    batch = _wrap(tensor, Changes(*groups[0][0]), meta, _histories(groups))
    batch._is_batch = True
    return batch


def unread_batch(tensor: Any, first: Any, read: Callable[[], tuple[_Groups, Any]]) -> Any:
    """As `meta_tensor_batch`, but `read` gives the metadata on first use.

    `first` is the first input's MetaTensor, or None if the inputs are bare arrays.
    """
    torch, _, meta_tensor_type = _framework()
    if not isinstance(tensor, torch.Tensor):
        return meta_tensor_batch(tensor, *read())
    allow_unread(meta_tensor_type)
    parts = Unread(read)
    batch = tensor.as_subclass(meta_tensor_type)
    batch.__dict__.update(
        _default_attributes(tensor.ndim - 1) if first is None else first.__dict__,
        _meta=Unread(lambda: _collated_meta(*parts.read())),
        _applied_operations=Unread(lambda: _histories(parts.read()[0])),
        _pending_operations=[],
        _is_batch=True,
    )
    return batch


@cache
def _default_attributes(rank: int) -> dict[str, Any]:
    changes = Changes(None, None, {}, [], False, rank, None)
    return dict(vars(_wrap(_framework()[0].empty(0), changes, {"affine": np.eye(4)}, [])))


class Kept:
    """A snapshot of a MetaTensor's metadata and history, from which a batch's are built later."""

    __slots__ = ("applied_operations", "meta")

    def __init__(self, tensor: Any) -> None:
        self.meta, self.applied_operations = {**tensor.meta}, [*tensor.applied_operations]


def _collated_meta(groups: _Groups, columns: dict[str, Any]) -> dict[str, Any]:
    rows = [number for number, (_, records) in enumerate(groups) for _ in records]
    metas = [_updated_meta(Changes(*fields)) for fields, _ in groups]
    for meta in metas:
        meta["affine"] = np.asarray(meta["affine"])
    common = set(metas[0]).intersection(*metas)
    collated = {
        key: columns[key] if key in columns else _repeated([meta[key] for meta in metas], rows)
        for key in metas[0]
        if key in common
    }
    if (affines := columns.get("affine")) is not None:
        collated["affine"] = _framework()[0].from_numpy(affines)
        if "pixdim" in common and isinstance(metas[0]["pixdim"], np.ndarray):
            collated["pixdim"].numpy()[:, 1:4] = np.hypot.reduce(affines[:, :3, :3], axis=1)
    return collated


def _histories(groups: _Groups) -> list[Any]:
    """Copies the records for each image, so that an edit affects no other image and no cache."""
    return [
        _core.copy_records(_history(Changes(*fields)) + own) or "none"
        for fields, records in groups
        for own in records
    ]


def _repeated(values: list[Any], rows: list[int]) -> Any:
    return _core.collate(list(map(values.__getitem__, rows)), True)


@cache
def _framework() -> tuple[Any, Any, Any]:
    import torch
    from monai.data import MetaObj, MetaTensor

    return torch, MetaObj, MetaTensor


def _history(changes: Changes) -> list[Any]:
    continues = changes.continues_history and hasattr(changes.origin, "applied_operations")
    return [*changes.origin.applied_operations, *changes.records] if continues else changes.records


def _updated_meta(changes: Changes) -> dict[str, Any]:
    """The origin's metadata with the changes. A new affine is a NumPy array."""
    origin, affine = changes.origin, changes.affine
    if changes.described_as is not None:
        name = (changes.entries if origin is None else origin.meta).get("filename_or_obj")
        borrowed = _updated_meta(
            changes._replace(origin=changes.described_as[0], described_as=None)
        )
        return borrowed | {"filename_or_obj": name or "resample_to_match_source"}
    meta = {**({"space": "RAS"} if origin is None else origin.meta), **changes.entries}
    squeezed = meta.pop("_squeezed_axes", 0)
    if origin is None and "pixdim" in meta:
        meta["original_pixdim"] = meta["pixdim"]
    if affine is None:
        if isinstance(origin, Image) or "affine" not in meta:
            meta["affine"] = np.asarray(origin.affine).copy()
        return meta
    previous = (origin.affine if isinstance(origin, Image) else meta.get("affine", affine)).shape
    if len(previous) > 2:
        raise Error("a batch has an affine for each image; decollate it before a spatial transform")
    if isinstance(meta.get("pixdim"), np.ndarray):
        meta["pixdim"] = meta["pixdim"].copy()
        meta["pixdim"][1:4] = np.hypot.reduce(affine[:3, :3])
    kept = [*range(previous[0] - 1 - squeezed), 3]
    meta["affine"] = affine if len(kept) == 4 else affine[np.ix_(kept, kept)]
    return meta


def _wrap(tensor: Any, changes: Changes, meta: dict[str, Any], history: list[Any]) -> Any:
    """A MetaTensor, without the copies and checks of its constructor."""
    _, meta_obj, meta_tensor_type = _framework()
    wrapped = tensor.as_subclass(meta_tensor_type)
    if isinstance(changes.origin, meta_obj):
        wrapped.__dict__.update(changes.origin.__dict__)
        wrapped.clear_pending_operations()
    else:
        meta_obj.__init__(wrapped)
    wrapped._meta, wrapped._applied_operations = meta, history
    if changes.rank is not None or not isinstance(changes.origin, meta_obj):
        loaded_shape = meta.get("spatial_shape")
        spatial_rank = (
            (changes.rank or tensor.ndim) - 1
            if loaded_shape is None
            else np.shape(loaded_shape)[-1]
        )
        wrapped._spatial_ndim = max(1, min(spatial_rank, meta["affine"].shape[-1] - 1))
    return wrapped
