"""Non-maximum suppression and box overlap, in 2D and 3D."""

from typing import Any

from voxaug import _core
from voxaug.ops._dispatch import torch_aware


@torch_aware
def nms(
    boxes: Any,
    scores: Any,
    iou_threshold: float,
    *,
    score_threshold: float | None = None,
    top_k: int | None = None,
    max_keep: int | None = None,
) -> Any:
    """Keep each box, from the best down, unless it overlaps a kept box too much.

    For several images in one call, give lists of arrays, or arrays with a leading axis of images.

    Args:
        boxes: (N, 4) or (N, 6): the low corner, then the high corner. A NumPy, torch or CuPy
            array of any type and strides.
        scores: (N,), on the same device. Among equal scores the lower index goes first.
        iou_threshold: A box is suppressed if its IoU with a kept box is above this.
        score_threshold: Only boxes that score above this take part.
        top_k: Of those, only this many of the best take part.
        max_keep: Stop once this many are kept.

    Returns:
        The int64 indices of the boxes kept, best first, as the kind of array that `boxes` is.
        For several images, a list of them.

    Raises:
        voxaug.Error: If a score is NaN or a box is not finite.

    Example:
        >>> boxes = np.array([[0, 0, 4, 4], [0, 0, 4, 3], [5, 5, 6, 6]])
        >>> nms(boxes, np.array([0.8, 0.9, 0.1]), 0.5)
        array([1, 2])
    """
    return _core.nms("nms", boxes, scores, None, (iou_threshold, score_threshold, top_k, max_keep))


@torch_aware
def batched_nms(
    boxes: Any,
    scores: Any,
    idxs: Any,
    iou_threshold: float,
    *,
    score_threshold: float | None = None,
    top_k: int | None = None,
    max_keep: int | None = None,
) -> Any:
    """`nms` in which only boxes of the same class suppress each other.

    `idxs` holds the class of each box, in the shape of `scores`. The other arguments and the
    result are those of `nms`; `top_k` and `max_keep` count over all the classes of an image.
    """
    limits = iou_threshold, score_threshold, top_k, max_keep
    return _core.nms("batched_nms", boxes, scores, idxs, limits)


@torch_aware
def nms_padded(
    boxes: Any,
    scores: Any,
    iou_threshold: float,
    max_keep: int,
    idxs: Any = None,
    *,
    score_threshold: float | None = None,
    top_k: int | None = None,
) -> tuple[Any, Any]:
    """`nms` or `batched_nms` with a result of fixed size.

    It never waits for the GPU, so a CUDA graph can capture it.

    Returns:
        The int64 indices of the boxes kept, padded with -1 to (max_keep,), and their count as an
        array of shape (). For B images the shapes are (B, max_keep) and (B,). An image with a NaN
        score, or a box that is not finite, has the count -1 and no indices.
    """
    return _core.nms_padded(boxes, scores, idxs, (iou_threshold, score_threshold, top_k, max_keep))


@torch_aware
def soft_nms(
    boxes: Any,
    scores: Any,
    method: str = "gaussian",
    sigma: float = 0.5,
    iou_threshold: float = 0.3,
    min_score: float = 1e-3,
    idxs: Any = None,
    max_keep: int | None = None,
) -> tuple[Any, Any]:
    """Keep the best box, lower the scores of those that overlap it, and repeat.

    Args:
        boxes: As for `nms`, of one image or several.
        scores: As for `nms`.
        method: "gaussian" multiplies a score by exp(-IoU^2 / sigma). "linear" multiplies it by
            1 - IoU, where the IoU is above `iou_threshold`.
        sigma: For "gaussian". The smaller it is, the faster scores fall.
        iou_threshold: For "linear".
        min_score: A box is dropped once its score is below this, which cannot be negative.
        idxs: The class of each box. Boxes of different classes leave each other alone.
        max_keep: Stop once this many boxes of an image are kept.

    Returns:
        The int64 indices of the boxes kept and their decayed scores, best first. The scores carry
        no gradient. For several images, two lists.

    Raises:
        voxaug.Error: If a score is NaN or +inf, or a box is not finite.

    Example:
        >>> soft_nms(np.array([[0, 0, 2, 1], [1, 0, 3, 1]]), np.array([0.9, 0.8]), "linear")
        (array([0, 1]), array([0.9       , 0.53333333]))
    """
    return _core.soft_nms(boxes, scores, idxs, method, sigma, iou_threshold, min_score, max_keep)


@torch_aware
def box_iou(boxes1: Any, boxes2: Any, fmt: str = "xyxy") -> Any:
    """The intersection over union of each box of one set with each of another.

    It never waits for the GPU. Torch tensors get a gradient, and may have any leading axes, which
    are broadcast.

    Args:
        boxes1: (N, 4) or (N, 6), or with a leading axis of B images.
        boxes2: (M, 4) or (M, 6), likewise.
        fmt: What a row holds, in 2D or 3D: two corners ("xyxy"), the low corner and the size
            ("xywh"), or the centre and the size ("cxcywh").

    Returns:
        An array (N, M) or (B, N, M), in float64 if either set is, and otherwise in float32. An
        empty box has IoU 0 with every box, and one that is not finite has NaN.
    """
    if _is_beyond_the_kernel(boxes1) or _is_beyond_the_kernel(boxes2):
        import voxaug.ops._in_torch as in_torch

        return in_torch.box_iou(boxes1, boxes2, fmt)
    return _core.box_iou(boxes1, boxes2, fmt)


def _is_beyond_the_kernel(boxes: Any) -> bool:
    """Whether these are torch's, and want the gradient or the axes that the operator adds."""
    requires_grad = getattr(boxes, "requires_grad", None)
    return requires_grad is not None and (requires_grad or boxes.ndim > 3)
