"""The operators behind RoI align and RoI pool."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import torch

from voxaug._errors import Error, UnsupportedError
from voxaug.ops import _roi_autograd as autograd
from voxaug.ops.operators._define import LIBRARY, below_autograd, define, is_differentiated

_BOXES = "Tensor[] boxes, bool per_image, Tensor? counts"
_SETTINGS = (
    "SymInt[] output_size, float spatial_scale, int sampling_ratio, bool aligned, str axis_order, "
    "bool check_boxes"
)


def _forward_kernel(input: Any, *inputs: Any) -> tuple[Any, Any]:
    values, argmax = autograd.run_forward(input, *inputs)
    return values, input.new_empty([0], dtype=torch.int32) if argmax is None else argmax


def _empty(like: Any, shape: Sequence[int], dtype: Any, channels_last: bool) -> Any:
    if not channels_last:
        return like.new_empty(shape, dtype=dtype)
    layout = torch.channels_last if len(shape) == 4 else torch.channels_last_3d
    return torch.empty(shape, dtype=dtype, device=like.device, memory_format=layout)


def _forward_shapes(
    input: Any, pool: bool, boxes: Any, _per_image: bool, _counts: Any, size: list[int], *_: Any
) -> tuple[Any, Any]:
    if input.ndim not in (4, 5) or len(size) not in (1, input.ndim - 2):
        name = "roi_pool" if pool else "roi_align"
        raise Error(f"{name}: output_size {size} does not fit features {tuple(input.shape)}")
    bins = size if len(size) > 1 else size * (input.ndim - 2)
    shape = [sum(rows.shape[0] for rows in boxes), input.shape[1], *bins]
    values = _empty(input, shape, input.dtype, autograd.is_channels_last(input))
    return values, _empty(input, shape if pool else [0], torch.int32, pool)


def _backward_shape(grad: Any, _argmax: Any, shape: list[int], channels_last: bool, *_: Any) -> Any:
    return _empty(grad, shape, grad.dtype, channels_last)


class _Forward(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, *inputs: Any) -> Any:
        output = below_autograd("roi_forward", *inputs)
        autograd.remember(ctx, inputs, output)
        return output

    @staticmethod
    def backward(ctx: Any, grad: Any, _: Any) -> Any:
        return autograd.gradients(ctx, grad, autograd.dispatch_backward)


class _Backward(torch.autograd.Function):
    @staticmethod
    def forward(_: Any, *inputs: Any) -> Any:
        return below_autograd("roi_backward", *inputs)

    @staticmethod
    def backward(*_: Any) -> None:
        raise UnsupportedError("roi_align and roi_pool have no second derivative")


def _with_autograd(name: str, function: Any, *inputs: Any) -> Any:
    """Forward mode raises here. Under `torch.library.register_autograd` it would give zeros."""
    return (
        function.apply(*inputs) if is_differentiated(inputs[0]) else below_autograd(name, *inputs)
    )


define(
    f"roi_forward(Tensor input, bool pool, {_BOXES}, {_SETTINGS}) -> (Tensor, Tensor)",
    _forward_kernel,
    _forward_shapes,
)
define(
    "roi_backward(Tensor grad, Tensor? argmax, SymInt[] input_shape, bool channels_last, "
    f"{_BOXES}, {_SETTINGS}) -> Tensor",
    autograd.run_backward,
    _backward_shape,
)
for _name, _function in {"roi_forward": _Forward, "roi_backward": _Backward}.items():
    LIBRARY.impl(_name, partial(_with_autograd, _name, _function), "Autograd")
