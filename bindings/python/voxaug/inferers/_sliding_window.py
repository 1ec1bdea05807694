"""MONAI's `sliding_window_inference`."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from typing import Any

import torch
from monai import inferers
from monai.data import MetaTensor
from monai.utils import convert_to_dst_type, ensure_tuple
from tqdm import tqdm

from voxaug import _core, _usage
from voxaug._errors import Error, UnsupportedError
from voxaug.inferers._stitching import SCORE_TYPES, Stitcher
from voxaug.transforms._monai import is_older_than

_NAME = "sliding_window_inference"


def sliding_window_inference(
    inputs: Any,
    roi_size: Sequence[int] | int,
    sw_batch_size: int,
    predictor: Callable[..., Any],
    overlap: Sequence[float] | float = 0.25,
    mode: str = "constant",
    sigma_scale: Sequence[float] | float = 0.125,
    padding_mode: str = "constant",
    cval: float = 0.0,
    sw_device: Any = None,
    device: Any = None,
    progress: bool = False,
    roi_weight_map: Any = None,
    process_fn: Callable[..., Any] | None = None,
    buffer_steps: int | None = None,
    buffer_dim: int = -1,
    with_coord: bool = False,
    *args: Any,
    **kwargs: Any,
) -> Any:
    """The weighted mean of `predictor` over the windows of a batch of images, (B, C, *spatial).

    The arguments, the batches of windows and the order of summation are MONAI's. A call falls back
    to MONAI's function if it needs a gradient, or a dtype other than float32, float16 and bfloat16.
    """
    made: list[Any] = []

    def by_monai(reason: Error) -> Any:
        def resumed(*given: Any, **named: Any) -> Any:
            return made.pop() if made else predictor(*given, **named)

        windows = overlap, mode, sigma_scale, padding_mode, cval, sw_device, device, progress
        others = roi_weight_map, process_fn, buffer_steps, buffer_dim, with_coord, *args
        with _usage.timing("foreign", _NAME, f"MONAI's own, since {reason}"):
            return inferers.sliding_window_inference(
                inputs, roi_size, sw_batch_size, resumed, *windows, *others, **kwargs
            )

    condition = None if is_older_than("1.5") else kwargs.get("condition")
    try:
        images = _checked(inputs, "the input")
        sw_device, result_device = (
            _checked_device(one or images.device) for one in (sw_device, device)
        )
        axis = buffer_dim if buffer_steps and buffer_steps > 0 else None
        if process_fn and axis is not None:
            raise UnsupportedError("process_fn is given together with buffer_steps")
        options = {
            "roi_size": roi_size,
            "sw_batch_size": sw_batch_size,
            "overlap": overlap,
            "mode": mode,
            "sigma_scale": sigma_scale,
            "padding_mode": padding_mode,
            "cval": cval,
            "sum_type": str(images.dtype).removeprefix("torch."),
            "sweep_axis": axis or 0,
        }
        windows = _core.Windows(images.shape[2:], options | _own_weights(roi_weight_map, images))
        axis = None if axis is None else axis % len(windows.shape)
        importance = windows.weights(str(sw_device))
        if (
            condition is not None
            and _checked(condition, "the condition").shape[2:] != images.shape[2:]
        ):
            raise UnsupportedError("the condition has another shape than the input")
    except Error as reason:
        if isinstance(reason, MemoryError):
            raise
        return by_monai(reason)

    passed = (
        kwargs if is_older_than("1.5") else {k: v for k, v in kwargs.items() if k != "condition"}
    )
    stitchers: list[Stitcher] = []
    batches = [*_batches(windows, len(images), sw_batch_size, axis, buffer_steps or 0)]
    for numbers in tqdm(batches) if progress else batches:
        batch = windows.cut(images, numbers.start, numbers.stop).to(sw_device)
        if condition is not None:
            passed["condition"] = windows.cut(condition, numbers.start, numbers.stop).to(sw_device)
        places = [[_slices(windows, number) for number in numbers]] if with_coord else []
        result = predictor(batch, *places, *args, **passed)
        names = sorted(result) if isinstance(result, Mapping) else None
        outputs = (
            ensure_tuple(result, wrap_array=True)
            if names is None
            else tuple(map(result.get, names))
        )
        weights = importance
        try:
            if process_fn:
                outputs, weights = process_fn(outputs, batch, importance.to(images.dtype))
                weights = _spatial(weights.to(images.dtype).float(), len(windows.shape))
            outputs = outputs if axis is None else outputs[:1]
            outputs = [_checked_output(output, batch) for output in outputs]
            stitchers = stitchers or [
                Stitcher(windows, images, one, result_device, axis) for one in outputs
            ]
        except UnsupportedError as reason:
            made += [] if stitchers or process_fn else [result]
            return by_monai(reason)
        for stitcher, output in zip(stitchers, outputs, strict=False):
            if output.shape[2:] != weights.shape:
                resized = torch.nn.functional.interpolate(
                    weights[None, None], output.shape[2:], mode="nearest-exact"
                )
                weights = resized[0, 0]
            for number, scores in zip(numbers, output, strict=True):
                stitcher.add(number, scores, weights)
        del result, outputs, output, scores  # The next call of the network may need their memory.

    _usage.note("called", _NAME)
    means = tuple(stitcher.result for stitcher in stitchers)
    packed = (
        dict(zip(names, means, strict=False)) if names else means[0] if len(means) == 1 else means
    )
    is_meta = isinstance(inputs, MetaTensor)
    like = MetaTensor([]).copy_meta_from(inputs, copy_attr=False) if is_meta else inputs
    return convert_to_dst_type(packed, like, device=result_device)[0]


def _checked(tensor: Any, what: str) -> Any:
    """As a plain tensor, if the engine can take it."""
    if torch.jit.is_tracing() or torch.compiler.is_compiling():
        raise UnsupportedError("torch is tracing the call")
    if not isinstance(tensor, torch.Tensor) or tensor.dtype not in SCORE_TYPES:
        raise UnsupportedError(f"{what} is a {getattr(tensor, 'dtype', type(tensor).__name__)}")
    if tensor.requires_grad and torch.is_grad_enabled():
        raise UnsupportedError(f"{what} needs a gradient; infer under torch.no_grad()")
    if not 3 <= tensor.ndim <= 5 or tensor.numel() == 0:
        raise UnsupportedError(f"{what} has the shape {tuple(tensor.shape)}")
    _checked_device(tensor.device)
    return (tensor.as_tensor() if isinstance(tensor, MetaTensor) else tensor).detach()


def _checked_output(output: Any, batch: Any) -> Any:
    output = _checked(output, "the network's output")
    if output.ndim != batch.ndim or len(output) != len(batch):
        raise UnsupportedError(f"the network's output has the shape {tuple(output.shape)}")
    return output


def _checked_device(device: Any) -> Any:
    device = torch.device(device)
    if device.type != "cpu" and not (device.type == "cuda" and _core.cuda_device_count()):
        raise UnsupportedError(f"voxaug cannot use {device}")
    return device


def _own_weights(weights: Any, images: Any) -> dict[str, Any]:
    if weights is None:
        return {}
    weights = torch.as_tensor(weights)
    if weights.ndim == images.ndim and weights.shape[:2] == (1, 1):
        weights = weights[0, 0]
    return {"weights": weights.detach()}


def _spatial(weights: Any, rank: int) -> Any:
    if weights.ndim < rank or weights.shape[:-rank].numel() != 1:
        raise UnsupportedError(f"process_fn gives weights of the shape {tuple(weights.shape)}")
    return weights.reshape(weights.shape[-rank:])


def _batches(
    windows: _core.Windows, images: int, size: int, axis: int | None, buffer_steps: int
) -> Iterator[range]:
    """The numbers of the windows in each call. No batch reaches past the end of a buffer."""
    groups = [range(images * len(windows))]
    if axis is not None:
        starts = {windows.start(number)[axis] for number in range(len(windows))}
        step = len(windows) // len(starts) * buffer_steps
        of_each = [groups[0][k * len(windows) :][: len(windows)] for k in range(images)]
        groups = [one[k : k + step] for one in of_each for k in range(0, len(one), step)]
    return (group[k : k + size] for group in groups for k in range(0, len(group), size))


def _slices(windows: _core.Windows, number: int) -> list[slice]:
    """Of a window in the padded batch."""
    image, window = divmod(number, len(windows))
    starts = (max(start, 0) for start in windows.start(window))
    spatial = (slice(a, a + length) for a, length in zip(starts, windows.shape, strict=True))
    return [slice(image, image + 1), slice(None), *spatial]
