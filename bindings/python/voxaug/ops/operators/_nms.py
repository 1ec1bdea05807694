"""The operators that suppress boxes. None has a gradient."""

from typing import Any

import torch

from voxaug import _core
from voxaug._errors import Error
from voxaug.ops.operators._define import LIBRARY, define

_IMAGE = "Tensor boxes, Tensor scores, Tensor? idxs"
_LIMITS = "float iou_threshold, float? score_threshold, SymInt? top_k"


def _require_one_image(name: str, boxes: Any) -> None:
    """Several would give a list, which is not the operator's type."""
    if boxes.ndim > 2:
        raise Error(f"{name}: the operator takes one image, got boxes of {tuple(boxes.shape)}")


def _nms(boxes: Any, scores: Any, idxs: Any, *limits: Any) -> Any:
    name = "nms" if idxs is None else "batched_nms"
    _require_one_image(name, boxes)
    return _core.nms(name, boxes, scores, idxs, limits)


def _soft_nms(boxes: Any, *arguments: Any) -> Any:
    _require_one_image("soft_nms", boxes)
    return _core.soft_nms(boxes, *arguments)


def _nms_shape(boxes: Any, *_: Any) -> Any:
    return boxes.new_empty([torch.library.get_ctx().new_dynamic_size()], dtype=torch.int64)


def _soft_nms_shapes(boxes: Any, scores: Any, *_: Any) -> tuple[Any, Any]:
    indices = _nms_shape(boxes)
    dtype = scores.dtype if scores.is_floating_point() else torch.float32
    return indices, scores.new_empty(indices.shape, dtype=dtype)


def _padded_shapes(boxes: Any, *arguments: Any) -> tuple[Any, Any]:
    images, max_keep = boxes.shape[:-2], arguments[-1]
    count = boxes.new_empty(images, dtype=torch.int64)
    return count.new_empty([*images, max_keep]), count


# By default torch.compile breaks its graph at a result of unknown length, and would then trace the
# kernel itself. Unlike torch.compiler.disable, this waits for a call to import the compiler.
_untraced = torch._disable_dynamo

define(f"nms({_IMAGE}, {_LIMITS}, SymInt? max_keep) -> Tensor", _untraced(_nms), _nms_shape)
define(
    f"nms_padded({_IMAGE}, {_LIMITS}, SymInt max_keep) -> (Tensor, Tensor)",
    lambda boxes, scores, idxs, *limits: _core.nms_padded(boxes, scores, idxs, limits),
    _padded_shapes,
)
define(
    f"soft_nms({_IMAGE}, str method, float sigma, float iou_threshold, float min_score, "
    "SymInt? max_keep) -> (Tensor, Tensor)",
    _untraced(_soft_nms),
    _soft_nms_shapes,
)
for _name in ("nms", "nms_padded", "soft_nms"):
    LIBRARY.impl(_name, torch.library.fallthrough_kernel, "Autograd")
