"""From a scan to its mask."""

import os
import sys
from collections.abc import Callable, Mapping, Sequence
from contextlib import nullcontext
from typing import Any

from voxaug import _core
from voxaug._errors import Error, WrongTypeError
from voxaug._image import Image, as_4x4
from voxaug._progress import window_progress

Network = Callable[[Any], Any]


def segment(
    image: Any,
    network: Network | Sequence[Network],
    roi_size: Sequence[int] | int,
    preprocessing: Any = None,
    overlap: Sequence[float] | float = 0.5,
    *,
    sw_batch_size: int = 1,
    mode: str = "gaussian",
    sigma_scale: Sequence[float] | float = 0.125,
    padding_mode: str = "constant",
    cval: float = 0.0,
    mirror_axes: Sequence[int] = (),
    slice_axis: int | None = None,
    activation: str | None = None,
    threshold: float | None = None,
    labels: Sequence[int] = (),
    key: str = "image",
    device: object = None,
    progress: bool | None = None,
) -> Image:
    """Segment a scan with sliding windows, and give the mask on the scan's own grid.

    Scores exist for one slab at a time, so their memory does not grow with the scan's length.

    Args:
        image: a file or a DICOM folder, a list of files with a channel each, an Image or a
            MetaTensor with its channels first, or a dictionary that `preprocessing` takes.
        network: takes windows (N, C, *roi_size) and gives scores (N, K, *roi_size). It gets torch
            tensors if it is a torch module or its input is one, and else NumPy arrays. The scores
            of a list of networks are averaged. Put a module into evaluation mode first.
        roi_size: the size of a window, in voxels. Zero or less means the whole axis.
        preprocessing: the chain from the scan to the network's input. It may load the scan. Its
            geometry is undone on the scores, as by `Invertd(nearest_interp=False)`.
        overlap: the share of a window that the next one covers too.
        sw_batch_size: how many windows the network gets at a time.
        mode: the weights within a window, "gaussian" or "constant".
        sigma_scale: the Gaussian's sigma, as a share of the window.
        padding_mode: what fills a window that is larger than the image: "constant", "reflect",
            "replicate" or "circular".
        cval: the value of a constant pad.
        mirror_axes: the scores are averaged over all flips along these spatial axes of a window.
        slice_axis: for a 2D network on a volume, the spatial axis along which its slices follow.
        activation: "softmax" or "sigmoid", applied before the scores are resampled.
        threshold: makes each channel a region, which lies where it is above this. Later regions
            cover earlier ones. Otherwise the highest channel wins. A single channel is always a
            region, from a logit of 0 on.
        labels: the label of each channel. By default channels count from 0, and regions from 1.
        key: the scan's key, if the preprocessing has keys.
        device: where the network runs. By default that of its parameters, or else of its input.
        progress: whether to show a bar. By default it shows on a terminal.

    Returns:
        An Image of the shape (1, *the scan's shape), in uint8 unless the labels need more. It is on
        the network's device.
    """
    from voxaug.transforms import Compose
    from voxaug.transforms._invert import inverted

    networks = [network] if callable(network) else [*network]
    if not all(map(callable, networks)):
        raise WrongTypeError(f"segment: a network must be callable, got {network!r}")
    modules = [one for one in networks if hasattr(one, "parameters")]
    device = device or next((p.device for one in modules for p in one.parameters()), None)
    chain = preprocessing if isinstance(preprocessing, Compose) else Compose(preprocessing)
    name, prepared = _prepared(image, chain, key, device)

    torch = sys.modules.get("torch")
    voxels = prepared.array if isinstance(prepared, Image) else prepared
    as_torch = bool(modules or (torch and isinstance(voxels, torch.Tensor)))
    mask = {"activation": activation or "none", "threshold": threshold, "labels": labels}
    windows = {
        "roi_size": roi_size,
        "overlap": overlap,
        "sw_batch_size": sw_batch_size,
        "mode": mode,
        "sigma_scale": sigma_scale,
        "padding_mode": padding_mode,
        "cval": cval,
        "mirror_axes": mirror_axes,
        "slice_axis": slice_axis,
        "device": device and str(device),
    }
    with window_progress(progress) as report, torch.no_grad() if torch else nullcontext():
        scores = _core.scores_step(networks, as_torch, windows | mask | {"progress": report})
        around = _core.Around("", scores, _core.mask_step(mask))
        sample = prepared if name is None else {name: prepared}
        result = inverted(chain, sample, False, False, True, around)
    return _as_image(result if name is None else result[name])


def _prepared(image: Any, chain: Any, key: str, device: object) -> tuple[str | None, Any]:
    """The key of the network's input, if the chain has keys, and that input with its history."""
    import voxaug.transforms as T
    from voxaug.transforms._history import keeps_history, with_history
    from voxaug.transforms._steps import steps_within

    steps = [*steps_within(chain)]
    has_keys = isinstance(image, Mapping) or any(hasattr(step, "keys") for step in steps)
    loads = any(type(step).__name__ in ("LoadImage", "LoadImaged") for step in steps)
    if not loads and isinstance(image, str | os.PathLike | list | tuple):
        image = T.LoadImage(ensure_channel_first=True)(image)
    if not loads and not isinstance(image, Mapping):
        # The scan's grid is that which it has now, whatever was done to it before.
        is_bare = not (keeps_history(image) or isinstance(image, Image))
        image = with_history(Image(image) if is_bare else image, [])
        image = image if device is None else T.ToDevice(device)(image)
    result = chain({key: image} if has_keys and not isinstance(image, Mapping) else image)
    if isinstance(result, list):
        raise Error(f"segment: the preprocessing cuts {len(result)} patches from the scan")
    if has_keys and key not in result:
        raise Error(f"segment: the preprocessing gives no {key!r}, but {[*result]}; set `key`")
    if not keeps_history(prepared := result[key] if has_keys else result):
        raise Error(
            f"segment: the preprocessing gives a {type(prepared).__name__} without a history, so "
            "the way back is not known; keep MONAI's metadata tracking on"
        )
    return key if has_keys else None, prepared


def _as_image(array: Any) -> Image:
    if isinstance(array, Image):
        return array
    meta = {name: value for name, value in array.meta.items() if name != "affine"}
    meta["applied_operations"] = array.applied_operations
    return Image(array.as_tensor(), as_4x4(array.affine), meta)
