"""The gradient of the RoI operations, for eager calls and for the operators alike."""

import math
from collections.abc import Sequence
from typing import Any

import numpy as np
import torch

from voxaug import _core
from voxaug.ops._dispatch import needs_operator
from voxaug.ops._roi import Settings


def forward(
    input: Any, boxes: Any, counts: Any, settings: Settings, pool: bool, with_argmax: bool
) -> Any:
    """An eager call. A subclass goes through the operator, so that it can wrap the result."""
    if type(input) not in (torch.Tensor, torch.nn.Parameter):
        settings = operator_size(settings[0]), *settings[1:]
        return _operators().roi_forward(input, pool, *operator_boxes(boxes, counts), *settings)
    if input.requires_grad and torch.is_grad_enabled():
        arguments = (pool, *operator_boxes(boxes, counts), *settings)
        # Launched first, so that a GPU works while autograd does its bookkeeping.
        return _Eager.apply(input, arguments, run_forward(input, *arguments))
    return _core.roi_forward(input, boxes, counts, settings, pool, with_argmax)


def as_tensor(array: Any) -> Any:
    return array if isinstance(array, torch.Tensor) else torch.tensor(array)


def operator_boxes(boxes: Any, counts: Any) -> tuple[list[Any], bool, Any]:
    """A list of tensors, whether it has one for each image, and the counts as a tensor."""
    per_image = isinstance(boxes, (list, tuple))
    lists = [as_tensor(rows) for rows in (boxes if per_image else [boxes])]
    return lists, per_image, None if counts is None else as_tensor(counts)


def operator_size(size: Any) -> list[int]:
    """The size as a list of ints. While torch.jit traces, a length from a shape is a tensor."""
    size = size.tolist() if isinstance(size, (np.ndarray, torch.Tensor)) else size
    lengths = size if isinstance(size, Sequence) else [size]
    return [int(length) if isinstance(length, torch.Tensor) else length for length in lengths]


def run_forward(
    input: Any, pool: bool, boxes: Any, per_image: bool, counts: Any, *settings: Any
) -> tuple[Any, Any]:
    return _core.roi_forward(input, boxes if per_image else boxes[0], counts, settings, pool, pool)


def run_backward(
    grad: Any,
    argmax: Any,
    shape: Sequence[int],
    channels_last: bool,
    boxes: Any,
    per_image: bool,
    counts: Any,
    *settings: Any,
) -> Any:
    boxes, pool = boxes if per_image else boxes[0], argmax is not None
    return _core.roi_backward(grad, argmax, boxes, counts, settings, pool, shape, channels_last)


def dispatch_backward(grad: Any, *inputs: Any) -> Any:
    return _operators().roi_backward(grad, *inputs[:6], grad.shape[2:], *inputs[7:])


def is_channels_last(input: Any) -> bool:
    """The rule of FeatureLayout in C++."""
    return bool(input.stride(1) == 1 and input.shape[1] > 1 and math.prod(input.shape[2:]) > 1)


def remember(ctx: Any, inputs: Sequence[Any], output: Sequence[Any]) -> None:
    input, pool, boxes, ctx.per_image, counts, *settings = inputs
    ctx.save_for_backward(output[1] if pool else None, counts, *boxes)
    ctx.set_materialize_grads(False)  # The arg-max would get a tensor of zeros.
    ctx.layout = input.shape, is_channels_last(input)
    ctx.settings = *settings[:-1], False  # The boxes need no second check.


def gradients(ctx: Any, grad: Any, backward: Any) -> tuple[Any, ...]:
    """One for each argument of `run_forward`."""
    if grad is not None:
        argmax, counts, *boxes = ctx.saved_tensors
        grad = backward(grad, argmax, *ctx.layout, boxes, ctx.per_image, counts, *ctx.settings)
    return grad, *[None] * 10


def _operators() -> Any:
    import voxaug.ops.operators  # noqa: F401 (it registers them)

    return torch.ops.voxaug


class _Eager(torch.autograd.Function):
    """Gives an `output` of `roi_forward` its gradient, without the dispatcher."""

    @staticmethod
    def forward(ctx: Any, input: Any, arguments: Sequence[Any], output: Any) -> Any:
        remember(ctx, (input, *arguments), output)
        return output

    @staticmethod
    def backward(ctx: Any, grad: Any, _: Any) -> Any:
        # When the gradient is itself to be differentiated, the operator is there to refuse that.
        dispatched = torch.is_grad_enabled() or needs_operator([grad])
        backward = dispatch_backward if dispatched else run_backward
        return gradients(ctx, grad, backward)[:3]
