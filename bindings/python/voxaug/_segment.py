"""From a scan to its mask."""

import os
import sys
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import nullcontext
from typing import Any

import numpy as np

from voxaug import _core
from voxaug._config import from_config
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
    """Segment a scan with sliding windows, and return the mask on the scan's own grid.

    The network's scores are kept for only one slab of the scan at a time, so their memory does not
    grow with the scan's length.

    Args:
        image: a file or a DICOM folder, a list of files with a channel each, an Image or a
            MetaTensor with its channels first, or a dictionary that `preprocessing` takes.
        network: takes windows (N, C, *roi_size) and gives scores (N, K, *roi_size). It gets torch
            tensors if it is a torch module or its input is one, and else NumPy arrays. The scores
            of a list of networks are averaged. Put a module into evaluation mode first.
        roi_size: the size of a window, in voxels. Zero or less means the whole axis.
        preprocessing: the chain from the scan to the network's input, or its pipeline file. It may
            load the scan. Its spatial transforms are inverted on the scores, as by
            `Invertd(nearest_interp=False)`.
        overlap: the fraction by which neighbouring windows overlap.
        sw_batch_size: how many windows the network gets at a time.
        mode: how a window's scores are weighted where windows overlap: "gaussian" or "constant".
        sigma_scale: the Gaussian's sigma, as a fraction of the window's size.
        padding_mode: how an image that is smaller than the window is padded: "constant", "reflect",
            "replicate" or "circular".
        cval: the value for constant padding.
        mirror_axes: the scores are averaged over all flips along these spatial axes of a window.
        slice_axis: for a 2D network on a volume, the spatial axis that is perpendicular to the
            slices.
        activation: "softmax" or "sigmoid", applied before the scores are resampled.
        threshold: if given, each channel is a region: the voxels whose score is above this. Later
            regions cover earlier ones. Otherwise each voxel gets the channel with the highest
            score. A single channel is always a region, by default with the threshold at a logit of
            0.
        labels: the label of each channel. By default channels are numbered from 0, and regions from
            1.
        key: the scan's key, if the preprocessing has dictionary transforms.
        device: where the network runs. The default is the device of its parameters, or else of its
            input.
        progress: whether to show a progress bar. By default it is shown on a terminal.

    Returns:
        An Image with one channel and the scan's spatial shape, on the network's device. It is
        uint8, unless the labels need a wider dtype.
    """
    from voxaug.transforms import Compose
    from voxaug.transforms._invert import inverted

    is_ensemble = isinstance(network, Iterable) and not callable(network)
    networks: list[Any] = [*network] if is_ensemble or _is_a(network, "ModuleList") else [network]  # type: ignore[misc]
    if not all(map(callable, networks)):
        raise WrongTypeError(f"segment: a network must be callable, got {network!r}")
    modules = [one for one in networks if hasattr(one, "parameters")]
    if device is None:
        device = next((p.device for one in modules for p in one.parameters()), None)
    device = f"cuda:{device}" if isinstance(device, int) else device
    if isinstance(preprocessing, str | os.PathLike):
        preprocessing = from_config(preprocessing)
    chain = preprocessing if isinstance(preprocessing, Compose) else Compose(preprocessing)
    name, scan, prepared = _prepared(image, chain, key, device)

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
        "device": None if device is None else str(device),
    }
    with window_progress(progress) as report, torch.no_grad() if torch else nullcontext():
        scores = _core.scores_step(networks, as_torch, windows | mask | {"progress": report})
        around = _core.Around("", scores, _core.mask_step(mask))
        sample = prepared if name is None else {name: prepared}
        result = inverted(chain, sample, False, False, True, around)
    return _on_grid_of(scan, _as_image(result if name is None else result[name]))


def _is_a(value: Any, *names: str) -> bool:
    """Like `isinstance`, but by class name, so that it imports neither MONAI nor torch."""
    return any(kind.__name__ in names for kind in type(value).__mro__)


def _prepared(image: Any, chain: Any, key: str, device: Any) -> tuple[str | None, Any, Any]:
    """Runs the preprocessing, and gives the key, the scan and the network's input.

    The key is None if the chain has no keys, and the scan is None if the chain loads it.
    """
    import voxaug.transforms as T
    from voxaug.transforms import _monai
    from voxaug.transforms._history import as_meta_tensor, keeps_history, with_history
    from voxaug.transforms._steps import steps_within

    def has_step(name: str) -> bool:
        return any(_is_a(step, name, name + "d") for step in steps_within(chain))

    def opened(scan: Any) -> Any:
        if isinstance(scan, str | os.PathLike | list | tuple):
            scan = T.LoadImage(ensure_channel_first=not has_step("EnsureChannelFirst"))(scan)
        if not (keeps_history(scan) or isinstance(scan, Image)):
            is_tensor = _monai.INSTALLED and _is_a(scan, "Tensor")
            scan = as_meta_tensor(Image(scan)) if is_tensor else Image(scan)
        # The scan's grid is that which it has now, whatever was done to it before.
        scan = with_history(scan, [])
        return scan if device is None else T.ToDevice(device)(scan)

    if any(_is_a(step, "Transpose") for step in steps_within(chain)):
        raise Error("segment: Transpose has no inverse; use Transposed")
    has_keys = isinstance(image, Mapping) or any(hasattr(s, "keys") for s in steps_within(chain))
    sample, scan = dict(image) if isinstance(image, Mapping) else {key: image}, None
    if key in sample and not has_step("LoadImage"):
        sample[key] = scan = opened(sample[key])
    result = chain(sample if has_keys else sample[key])
    if isinstance(result, list):
        raise Error(f"segment: the preprocessing cuts {len(result)} patches from the scan")
    if has_keys and key not in result:
        raise Error(f"segment: the preprocessing gives no {key!r}, but {[*result]}; set `key`")
    if not keeps_history(prepared := result[key] if has_keys else result):
        raise Error(
            f"segment: the preprocessing gives a {type(prepared).__name__} without a history, so "
            "the way back is not known; keep MONAI's metadata tracking on"
        )
    return key if has_keys else None, scan, prepared


def _on_grid_of(scan: Any, mask: Image) -> Image:
    """Without `scan`, the mask's metadata says what the preprocessing loaded."""
    shape = mask.meta.get("spatial_shape", mask.shape) if scan is None else scan.shape
    affine = mask.meta.get("original_affine", mask.affine) if scan is None else scan.affine
    shape, rank = [*map(int, shape)], len(mask.shape) - 1
    # The channels may have been first, last or absent, and an axis of one voxel may be gone.
    fits = any(
        [n for n in spatial if n > 1] == [n for n in mask.shape[1:] if n > 1]
        for spatial in (shape, shape[1:], shape[:-1])
    )
    is_squeezed = rank < 3 and 1 in shape[1:]
    used = np.ix_(range(rank), [*range(rank), 3])
    if fits and (is_squeezed or np.allclose(as_4x4(affine)[used], mask.affine[used], atol=1e-3)):
        return mask
    raise Error(
        f"segment: the mask, of the shape {mask.shape}, is off the scan's grid. The preprocessing "
        "moves voxels in a step that has no inverse, or within a function; make that a step of "
        "the chain"
    )


def _as_image(array: Any) -> Image:
    if isinstance(array, Image):
        return array
    meta = {name: value for name, value in array.meta.items() if name != "affine"}
    meta["applied_operations"] = array.applied_operations
    return Image(array.as_tensor(), as_4x4(array.affine), meta)
