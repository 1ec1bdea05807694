"""The public functions once more, as calls of torch's operators, in types that TorchScript knows.

TorchScript skips what stands under `if not torch.jit.is_scripting()`.
"""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.jit.annotations import BroadcastingList1

import voxaug.ops.operators  # noqa: F401 (it registers them)
from voxaug._errors import Error
from voxaug.ops._roi_autograd import as_tensor, operator_boxes, operator_size


def has_proxy(values: Sequence[Any]) -> bool:
    return any(
        has_proxy(value) if isinstance(value, (list, tuple)) else isinstance(value, torch.fx.Proxy)
        for value in values
    )


def add_fx_node(function: Callable[..., Any], args: Any, kwargs: Any) -> Any:
    """A proxy may stand for a tensor or a list, so the graph calls the public function."""
    return torch.fx.Proxy.__torch_function__(function, (), args, kwargs)


def _for_each_image(
    join: Callable[[list[Any]], Any], *, takes_stacks: bool = False
) -> Callable[..., Any]:
    """Lets a function of one image take several, and joins their results.

    A recorded loop keeps the number of images, so a stack goes whole to a function that takes one.
    """

    def decorate(function: Callable[..., Any]) -> Callable[..., Any]:
        @wraps(function)
        def call(boxes: Any, *args: Any, **kwargs: Any) -> Any:
            several = isinstance(boxes, (list, tuple)) or (boxes.ndim == 3 and not takes_stacks)

            def pick(value: Any, image: int) -> Any:
                if several and (isinstance(value, (list, tuple)) or getattr(value, "ndim", 0)):
                    if len(value) != len(boxes):
                        raise Error(f"expected arrays for {len(boxes)} images, got {len(value)}")
                    value = value[image]
                return as_tensor(value) if isinstance(value, np.ndarray) else value

            results = [
                function(
                    *[pick(value, image) for value in (boxes, *args)],
                    **{name: pick(value, image) for name, value in kwargs.items()},
                )
                for image in range(len(boxes) if several else 1)
            ]
            return join(results) if several else results[0]

        return call

    return decorate


def _two_lists(pairs: list[Any]) -> Any:
    return [pair[0] for pair in pairs], [pair[1] for pair in pairs]


def _two_stacks(pairs: list[Any]) -> Any:
    firsts, seconds = _two_lists(pairs)
    return torch.stack(firsts), torch.stack(seconds)


@_for_each_image(list)
def nms(
    boxes: Tensor,
    scores: Tensor,
    iou_threshold: float,
    score_threshold: float | None = None,
    top_k: int | None = None,
    max_keep: int | None = None,
) -> Tensor:
    return torch.ops.voxaug.nms(
        boxes, scores, None, iou_threshold, score_threshold, top_k, max_keep
    )


@_for_each_image(list)
def batched_nms(
    boxes: Tensor,
    scores: Tensor,
    idxs: Tensor | None,
    iou_threshold: float,
    score_threshold: float | None = None,
    top_k: int | None = None,
    max_keep: int | None = None,
) -> Tensor:
    return torch.ops.voxaug.nms(
        boxes, scores, idxs, iou_threshold, score_threshold, top_k, max_keep
    )


@_for_each_image(_two_stacks, takes_stacks=True)
def nms_padded(
    boxes: Tensor,
    scores: Tensor,
    iou_threshold: float,
    max_keep: int,
    idxs: Tensor | None = None,
    score_threshold: float | None = None,
    top_k: int | None = None,
) -> tuple[Tensor, Tensor]:
    indices, count = torch.ops.voxaug.nms_padded(
        boxes, scores, idxs, iou_threshold, score_threshold, top_k, max_keep
    )
    return indices, count


@_for_each_image(_two_lists)
def soft_nms(
    boxes: Tensor,
    scores: Tensor,
    method: str = "gaussian",
    sigma: float = 0.5,
    iou_threshold: float = 0.3,
    min_score: float = 1e-3,
    idxs: Tensor | None = None,
    max_keep: int | None = None,
) -> tuple[Tensor, Tensor]:
    indices, decayed = torch.ops.voxaug.soft_nms(
        boxes, scores, idxs, method, sigma, iou_threshold, min_score, max_keep
    )
    return indices, decayed


def box_iou(boxes1: Tensor, boxes2: Tensor, fmt: str = "xyxy") -> Tensor:
    if not torch.jit.is_scripting():
        boxes1, boxes2 = as_tensor(boxes1), as_tensor(boxes2)
    return torch.ops.voxaug.box_iou(boxes1, boxes2, fmt)


def _boxes(
    boxes: Tensor | list[Tensor], counts: Tensor | None
) -> tuple[list[Tensor], bool, Tensor | None]:
    if not torch.jit.is_scripting():
        return operator_boxes(boxes, counts)
    if isinstance(boxes, Tensor):
        return [boxes], False, counts
    return boxes, True, counts


def _size(size: list[int]) -> list[int]:
    if not torch.jit.is_scripting():
        return operator_size(size)
    return size


def roi_align(
    input: Tensor,
    boxes: Tensor | list[Tensor],
    output_size: BroadcastingList1[int],
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = False,
    counts: Tensor | None = None,
    axis_order: str = "torchvision",
    check_boxes: bool = False,
) -> Tensor:
    settings = _size(output_size), spatial_scale, sampling_ratio, aligned, axis_order, check_boxes
    return torch.ops.voxaug.roi_forward(input, False, *_boxes(boxes, counts), *settings)[0]


def roi_pool(
    input: Tensor,
    boxes: Tensor | list[Tensor],
    output_size: BroadcastingList1[int],
    spatial_scale: float = 1.0,
    counts: Tensor | None = None,
    axis_order: str = "torchvision",
    check_boxes: bool = False,
    return_argmax: bool = False,
) -> Tensor:
    settings = _size(output_size), spatial_scale, -1, False, axis_order, check_boxes
    values, argmax = torch.ops.voxaug.roi_forward(input, True, *_boxes(boxes, counts), *settings)
    if not torch.jit.is_scripting():
        return (values, argmax) if return_argmax else values
    if return_argmax:
        raise ValueError("roi_pool: in TorchScript the result is one tensor; omit return_argmax")
    return values


def roi_align_backward(
    grad: Tensor,
    boxes: Tensor | list[Tensor],
    input_shape: list[int],
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = False,
    counts: Tensor | None = None,
    axis_order: str = "torchvision",
    check_boxes: bool = False,
    channels_last: bool = False,
) -> Tensor:
    bins = _size(grad.shape[2:])
    settings = bins, spatial_scale, sampling_ratio, aligned, axis_order, check_boxes
    return torch.ops.voxaug.roi_backward(
        grad, None, _size(input_shape), channels_last, *_boxes(boxes, counts), *settings
    )


def roi_pool_backward(
    grad: Tensor,
    argmax: Tensor,
    boxes: Tensor | list[Tensor],
    input_shape: list[int],
    spatial_scale: float = 1.0,
    counts: Tensor | None = None,
    axis_order: str = "torchvision",
    check_boxes: bool = False,
    channels_last: bool = False,
) -> Tensor:
    bins = _size(grad.shape[2:])
    settings = bins, spatial_scale, -1, False, axis_order, check_boxes
    return torch.ops.voxaug.roi_backward(
        grad, argmax, _size(input_shape), channels_last, *_boxes(boxes, counts), *settings
    )
