"""Times the reading of pictures beside Pillow, and of batches of them beside MONAI."""

import tempfile
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path

import monai
import numpy as np
import torch
from PIL import Image
from scipy.ndimage import gaussian_filter

import harness
import voxaug
import voxaug.transforms as T

BATCH = 32


def picture(side: int, mode: str) -> Image.Image:
    """Smooth shapes under a little noise, which pack about as a photograph does."""
    rng = np.random.default_rng(0)
    smooth = gaussian_filter(rng.normal(size=(side, side, 3)), (6, 6, 0))
    values = (0.5 + smooth / smooth.std() / 6 + rng.normal(0, 0.01, smooth.shape)).clip(0, 1)
    if mode == "I;16":
        return Image.fromarray((4095 * values[..., 0]).astype(np.uint16))
    if mode == "mask":
        return Image.fromarray((4 * values[..., 0]).astype(np.uint8) * (smooth[..., 1] > 0.04))
    return Image.fromarray((255 * values).astype(np.uint8)).convert(mode)


def with_pillow(path: Path) -> np.ndarray:
    with Image.open(path) as opened:
        return np.asarray(opened)


def time_file(row: str, path: Path, settings: harness.Settings) -> None:
    samples = [{"image": path}] * BATCH
    ours = T.Compose([T.LoadImaged("image", ensure_channel_first=True)])
    theirs = monai.transforms.LoadImaged("image", "PILReader", ensure_channel_first=True)
    calls = [partial(voxaug.load, path), partial(with_pillow, path)]
    alone = harness.times_ms(calls, settings)
    with ThreadPoolExecutor(settings.threads) as pool:
        calls = [
            partial(ours.batch, samples),
            lambda: torch.stack([one["image"].as_tensor() for one in pool.map(theirs, samples)]),
        ]
        batched = harness.times_ms(calls, settings)
    cells = [
        cell
        for own, peer in (alone, batched)
        for cell in (harness.rounded(own), f"{harness.rounded(peer)} ({peer / own:.2g}x)")
    ]
    harness.print_row([row, *cells])


def main() -> None:
    parser = harness.parser(__doc__)
    parser.set_defaults(device="cpu", repeats=5)
    settings = harness.start(parser.parse_args(), "pillow", "monai")
    harness.print_row(["File", "`load`, ms", "Pillow", f"batch of {BATCH}, ms", "MONAI on threads"])
    harness.print_row(["---"] * 5)
    with tempfile.TemporaryDirectory() as folder:
        for suffix, mode, side, options in [
            (".jpg", "L", 64, {}),
            (".jpg", "RGB", 512, {"quality": 90}),
            (".png", "L", 64, {}),
            (".png", "L", 1024, {}),
            (".png", "RGB", 512, {}),
            (".png", "I;16", 512, {}),
            (".png", "mask", 512, {}),
            (".tif", "I;16", 512, {}),
            (".tif", "RGB", 512, {"compression": "tiff_lzw"}),
            (".tif", "RGB", 512, {"compression": "tiff_adobe_deflate"}),
            (".bmp", "RGB", 512, {}),
        ]:
            row = ", ".join([suffix, mode, f"{side}²", *map(str, options.values())])
            if settings.wants(row):
                picture(side, mode).save(path := Path(folder, f"a{suffix}"), **options)
                time_file(row, path, settings)


if __name__ == "__main__":
    main()
