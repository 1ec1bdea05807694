"""RoI align and RoI pool, in 2D and 3D."""

from collections.abc import Sequence
from typing import Any, Literal

from voxaug import _core
from voxaug.ops._dispatch import torch_aware

AxisOrder = Literal["torchvision", "array"]
Size = int | Sequence[int]
# output_size, spatial_scale, sampling_ratio, aligned, axis_order, check_boxes
Settings = tuple[Size, float, int, bool, str, bool]


@torch_aware
def roi_align(
    input: Any,
    boxes: Any,
    output_size: Size,
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = False,
    *,
    counts: Any = None,
    axis_order: AxisOrder = "torchvision",
    check_boxes: bool = False,
) -> Any:
    """Average linearly interpolated samples in each bin of each box.

    A box is (x1, y1[, z1], x2, y2[, z2]), and **x runs along the last axis**, as in torchvision.
    For MONAI's boxes, whose first coordinate runs along the first spatial axis, pass
    `axis_order="array"`.

    Args:
        input: floating-point features, (N, C, H, W) or (N, C, D, H, W), with any strides. A torch
            tensor gets a gradient, which is deterministic. The boxes get no gradient.
        boxes: (K, 5) or (K, 7), with the index of each box's image in the first column; or a list
            with a (K_i, 4) or (K_i, 6) array for each image; or (K, 4) or (K, 6) with `counts`.
        output_size: the number of bins along each spatial axis, in array order, or one number for
            all.
        spatial_scale: the factor from the boxes' coordinates to cells of `input`.
        sampling_ratio: the number of samples along each axis of a bin. Zero or less means about one
            for each cell.
        aligned: whether cell i covers [i, i + 1), instead of being centred on i.
        counts: how many of the boxes each image has, as a list or an array.
        axis_order: "torchvision" or "array", as above.
        check_boxes: whether boxes on a GPU are checked as those on the CPU are, which waits for the
            GPU. Otherwise a box that is not finite, or has an invalid image index, gives NaN and no
            gradient.

    Returns:
        (K, C, *output_size), of the kind and dtype of `input`. It is channels-last if `input` is.

    Example:
        >>> features = np.arange(16.0).reshape(1, 1, 4, 4)
        >>> roi_align(features, [np.array([[1, 1, 3, 3]])], 2, aligned=True).ravel()
        array([ 5.,  6.,  9., 10.])
    """
    settings = (output_size, spatial_scale, sampling_ratio, aligned, axis_order, check_boxes)
    return _forward(input, boxes, counts, settings, False, False)[0]


@torch_aware
def roi_pool(
    input: Any,
    boxes: Any,
    output_size: Size,
    spatial_scale: float = 1.0,
    *,
    counts: Any = None,
    axis_order: AxisOrder = "torchvision",
    check_boxes: bool = False,
    return_argmax: bool = False,
) -> Any:
    """Take the maximum in each bin of each box.

    As in torchvision, **x runs along the last axis**, and a box's corners are rounded and both
    included. NaN counts as the maximum, and a bin outside the feature map gives 0.

    Args:
        return_argmax: whether to also return the index of each maximum in its flattened feature
            map, as int32. The first of equal maxima is taken, and a bin outside the map gets -1.

    The other arguments and the result are as in `roi_align`.
    """
    settings = (output_size, spatial_scale, -1, False, axis_order, check_boxes)
    values, argmax = _forward(input, boxes, counts, settings, True, bool(return_argmax))
    return (values, argmax) if return_argmax else values


@torch_aware
def roi_align_backward(
    grad: Any,
    boxes: Any,
    input_shape: Sequence[int],
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = False,
    *,
    counts: Any = None,
    axis_order: AxisOrder = "torchvision",
    check_boxes: bool = False,
    channels_last: bool = False,
) -> Any:
    """The gradient of `roi_align`'s input from that of its output, for use without autograd.

    Args:
        grad: (K, C, *output_size).
        input_shape: the shape of the features.
        channels_last: whether the result has the channels-last memory layout.

    The other arguments must be those of the forward call.
    """
    settings = (_bins(grad), spatial_scale, sampling_ratio, aligned, axis_order, check_boxes)
    return _core.roi_backward(
        grad, None, boxes, counts, settings, False, input_shape, bool(channels_last)
    )


@torch_aware
def roi_pool_backward(
    grad: Any,
    argmax: Any,
    boxes: Any,
    input_shape: Sequence[int],
    spatial_scale: float = 1.0,
    *,
    counts: Any = None,
    axis_order: AxisOrder = "torchvision",
    check_boxes: bool = False,
    channels_last: bool = False,
) -> Any:
    """The gradient of `roi_pool`'s input from that of its output, for use without autograd.

    `argmax` is what `return_argmax` gave. The rest is as in `roi_align_backward`.
    """
    settings = (_bins(grad), spatial_scale, -1, False, axis_order, check_boxes)
    return _core.roi_backward(
        grad, argmax, boxes, counts, settings, True, input_shape, bool(channels_last)
    )


def _bins(grad: Any) -> Size:
    """The output size that `grad` implies. Without spatial axes it gives 1, and C++ then raises."""
    return tuple(getattr(grad, "shape", ()))[2:] or 1


def _forward(
    input: Any, boxes: Any, counts: Any, settings: Settings, pool: bool, with_argmax: bool
) -> Any:
    if hasattr(input, "requires_grad"):
        import voxaug.ops._roi_autograd as autograd

        return autograd.forward(input, boxes, counts, settings, pool, with_argmax)
    return _core.roi_forward(input, boxes, counts, settings, pool, with_argmax)
