"""The steps that take the longest elsewhere: k-space, fields, ranks, distances and synthesis.

The first table gives what a step adds to a btcv batch of 16 patches of 96^3. The peers get those
patches already cut, and TorchIO and torch get them collated too. Each step fires every time.
"""

import warnings
from collections.abc import Callable
from functools import partial
from typing import Any

import numpy as np
import scipy.ndimage
import torch
import torchio as tio
import torchvision.transforms.v2 as vision
from monai.data import set_track_meta

import harness
import voxaug.recipes
from patch_chains import CUBE, KEYS, MODES, MONAI, OURS, btcv, prepare
from patches import cached_batches, case_files

Peers = dict[str, harness.Call]
SPIKE_LEVEL = (12, 13)


def shared_steps(device: str) -> dict[str, Callable[[Any], Any]]:
    """Those that MONAI has too."""
    return {
        "Gibbs": lambda T: T.RandGibbsNoised("image", 1),
        "spike at a given level": lambda T: T.RandKSpaceSpikeNoised("image", 1, SPIKE_LEVEL),
        "spike at MONAI's default": lambda T: T.RandKSpaceSpikeNoised("image", 1),
        "grid distortion": lambda T: T.RandGridDistortiond(KEYS, prob=1, mode=MODES, device=device),
        "smooth deformation": lambda T: T.RandSmoothDeformd(
            KEYS, CUBE, (4,) * 3, prob=1, def_range=0.05, device=device
        ),
        "coarse shuffle": lambda T: T.RandCoarseShuffled("image", 10, 8, prob=1),
        "percentile clip": lambda T: T.ClipIntensityPercentilesd("image", 1, 99),
        "histogram normalisation": lambda T: T.HistogramNormalized("image"),
        "median": lambda T: T.MedianSmoothd("image", 1),
    }


def in_torchio(steps: list[Any], key: str, batch: torch.Tensor, kind: type) -> harness.Call:
    chain = tio.Compose(steps, copy=False)

    def call() -> Any:
        images = tio.ImagesBatch(batch, [tio.AffineMatrix() for _ in batch], image_class=kind)
        return chain(tio.SubjectsBatch({key: images}))

    return call


def in_ndimage(name: str, array: torch.Tensor, **options: Any) -> Peers:
    if not array.is_cuda:
        return {"SciPy": partial(getattr(scipy.ndimage, name), array.numpy(), **options)}
    import cupy
    from cupyx.scipy import ndimage

    options |= {"float64_distances": False} if name == "distance_transform_edt" else {}
    return {"CuPy": partial(getattr(ndimage, name), cupy.asarray(array), **options)}


def print_times(row: str, ours: float, peers: Peers, times: list[float]) -> None:
    others = "; ".join(
        f"{name} {harness.rounded(ms)} ({harness.rounded(ms / ours)}x)"
        for name, ms in zip(peers, times, strict=True)
    )
    harness.print_row([row, harness.rounded(ours), others])


def require_alike(ours: Any, theirs: Any, patch: dict[str, Any]) -> None:
    """Nearest sampling may differ where a sample lies within rounding of a tie."""
    first, second = (
        MONAI.Compose(step).set_random_state(0)(patch)["image"] for step in (ours, theirs)
    )
    differs = (first - second).abs() > 1e-4 * (second.max() - second.min())
    assert differs.float().mean() < 1e-3


def time_after_btcv(case: dict[str, Any], settings: harness.Settings) -> None:
    batches = cached_batches(case, indices=True, tracked=False)
    set_track_meta(False)
    plain = OURS.Compose(btcv(OURS)).set_random_state(0)
    patches = [patch for one in batches() for patch in plain(one)]
    images = torch.stack([patch["image"] for patch in patches])
    axes = (2, 3, 4)

    def torchio(*steps: Any) -> Peers:
        return {"TorchIO": in_torchio([*steps], "image", images, tio.ScalarImage)}

    spike, ghosts = tio.Spike(intensity=(1, 3)), tio.Ghosting(intensity=(0.5, 1))
    artefacts = "bias, motion, ghosting and spike"
    others = {
        "Gibbs": {
            "torch's FFT there and back": lambda: torch.fft.irfftn(
                torch.fft.rfftn(images, dim=axes), CUBE, dim=axes
            )
        },
        "spike at a given level": torchio(spike),
        "spike at MONAI's default": torchio(spike),
        "median": in_ndimage("median_filter", images, size=(1, 1, 3, 3, 3), mode="nearest"),
        artefacts: torchio(tio.BiasField(), tio.Motion(), ghosts, spike),
    }
    shared = shared_steps(settings.device)
    ours = {row: make(OURS) for row, make in shared.items()}
    ours[artefacts] = voxaug.recipes.mr_artifacts(prob=1)
    for row in filter(settings.wants, ours):
        peers = others.get(row, {})
        if row in shared:
            step = shared[row](MONAI)
            require_alike(shared[row](OURS), step, patches[0])
            peers["MONAI"] = lambda step=step: [step(patch) for patch in patches]
        chain = OURS.Compose([*btcv(OURS), ours[row]]).set_random_state(0)
        calls = [lambda chain=chain: chain.batch(batches()), lambda: plain.batch(batches())]
        with_step, without, *times = harness.times_ms([*calls, *peers.values()], settings)
        print_times(row, with_step - without, peers, times)


def time_alone(case: dict[str, Any], settings: harness.Settings) -> None:
    def resized(label: Any, side: int) -> torch.Tensor:
        return OURS.Resize((side,) * 3, mode="nearest")(label).as_subclass(torch.Tensor).byte()

    mask = (resized(case["label"], 256) > 0).byte()
    noise = scipy.ndimage.gaussian_filter(np.random.default_rng(0).random((40,) * 3), 2)
    classes = np.digitize(noise, np.quantile(noise, np.arange(1, 32) / 32))
    label = resized(torch.tensor(classes[None], device=settings.device), 160)
    synthesis = [
        tio.Affine(scales=(0.8, 1.2), degrees=(-15, 15)),
        tio.ElasticDeformation(),
        tio.LabelsToImage(),
        tio.BiasField(),
        tio.Gamma(log_gamma=(-0.7, 0.7)),
        tio.Anisotropy(downsampling=(1, 8)),
    ]
    tiles = torch.randint(256, (16, 3, 512, 512), dtype=torch.uint8, device=settings.device)
    jitter = 0.4, 0.4, 0.4, 0.1
    their_jitter = vision.ColorJitter(*jitter)
    rows = {
        "distance transform, a mask of 256^3": (
            partial(OURS.DistanceTransformEDT(), mask),
            in_ndimage("distance_transform_edt", mask[0]),
        ),
        "hole filling, a mask of 256^3": (
            partial(OURS.FillHoles([1], connectivity=1), mask),
            in_ndimage("binary_fill_holes", mask[0]),
        ),
        "SynthSeg, 160^3 of 32 labels": (
            partial(voxaug.recipes.synthseg().set_random_state(0), {"label": label}),
            {"TorchIO": in_torchio(synthesis, "label", label[None], tio.LabelMap)},
        ),
        "colour jitter, 16 tiles of 512^2": (
            partial(OURS.Compose([OURS.RandColorJitter(*jitter, prob=1)]).batch, list(tiles)),
            {"torchvision": lambda: torch.stack([*map(their_jitter, tiles)])},
        ),
    }
    for row in filter(settings.wants, rows):
        call, peers = rows[row]
        for name in peers.keys() & {"SciPy", "CuPy"}:
            theirs = torch.as_tensor(peers[name](), device=settings.device)
            torch.testing.assert_close(call()[0].float(), theirs.float())
        ours, *times = harness.times_ms([call, *peers.values()], settings)
        print_times(row, ours, peers, times)


def main() -> None:
    warnings.filterwarnings("ignore", module="monai")
    parser = harness.parser(__doc__)
    parser.set_defaults(repeats=5)
    with case_files(parser) as (options, files):
        settings = harness.start(options, "monai", "torchio", "torchvision", "scipy")
        case = prepare(OURS, settings.device)(files)
    for title, time in {"added to a btcv batch": time_after_btcv, "alone": time_alone}.items():
        print()
        harness.print_row([title, "voxaug, ms", "peers (over voxaug)"])
        harness.print_row(["---"] * 3)
        time(case, settings)


if __name__ == "__main__":
    main()
