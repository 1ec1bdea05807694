"""The operator `box_iou`, which adds broadcasting and derivatives to the kernel."""

import math
from typing import Any

import torch

from voxaug import _core
from voxaug.ops.operators._define import LIBRARY, below_autograd, define, is_differentiated


def _images(boxes1: Any, boxes2: Any) -> Any:
    return torch.broadcast_shapes(boxes1.shape[:-2], boxes2.shape[:-2])


def _kernel(boxes1: Any, boxes2: Any, fmt: str) -> Any:
    if max(boxes1.ndim, boxes2.ndim) <= 3:
        return _core.box_iou(boxes1, boxes2, fmt)
    images = _images(boxes1, boxes2)
    rows, columns = (boxes.expand(*images, -1, -1).flatten(0, -3) for boxes in (boxes1, boxes2))
    return _core.box_iou(rows, columns, fmt).unflatten(0, images)


def _shape(boxes1: Any, boxes2: Any, _fmt: str) -> Any:
    dtype = torch.float64 if torch.float64 in (boxes1.dtype, boxes2.dtype) else torch.float32
    shape = [*_images(boxes1, boxes2), boxes1.shape[-2], boxes2.shape[-2]]
    return boxes1.new_empty(shape, dtype=dtype)


def _corners(boxes: Any, fmt: str) -> tuple[Any, Any]:
    first, second = boxes.chunk(2, -1)
    if fmt == "cxcywh":
        return first - second / 2, first + second / 2
    return first, first + second if fmt == "xywh" else second


def _volume(low: Any, high: Any) -> Any:
    return math.prod((high - low).clamp(min=0).unbind(-1))


def _formula(boxes1: Any, boxes2: Any, fmt: str) -> Any:
    low1, high1 = _corners(boxes1.unsqueeze(-2), fmt)
    low2, high2 = _corners(boxes2.unsqueeze(-3), fmt)
    common = _volume(low1.maximum(low2), high1.minimum(high2))
    union = _volume(low1, high1) + _volume(low2, high2) - common
    return common / torch.where(union > 0, union, 1)


def _with_derivatives(boxes1: Any, boxes2: Any, fmt: str) -> Any:
    """The values are the kernel's. The formula adds zero to them, and derivatives of any order."""
    if not (is_differentiated(boxes1) or is_differentiated(boxes2)):
        return below_autograd("box_iou", boxes1, boxes2, fmt)
    ious = below_autograd("box_iou", boxes1.detach(), boxes2.detach(), fmt)
    formula = _formula(boxes1.to(ious.dtype), boxes2.to(ious.dtype), fmt)
    return ious + (formula - formula.detach())


define("box_iou(Tensor boxes1, Tensor boxes2, str fmt) -> Tensor", _kernel, _shape)
LIBRARY.impl("box_iou", _with_derivatives, "Autograd")
