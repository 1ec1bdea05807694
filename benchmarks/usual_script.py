"""A usual MONAI script, which knows nothing of voxaug. `drop_in.py` runs it with and without it.

Prints the mean time for a batch in each epoch, its start included, and a checksum of the labels.
"""

import argparse
import json
import time

import torch
from monai import transforms
from monai.data import CacheDataset, DataLoader
from monai.utils import set_determinism

KEYS = ["image", "label"]
MODES = ("bilinear", "nearest")


def chain(name: str, size: tuple[int, ...]) -> transforms.Compose:
    steps = [
        transforms.LoadImaged(KEYS, ensure_channel_first=True, dtype=None),
        transforms.Orientationd(KEYS, "RAS"),
        transforms.Spacingd(KEYS, (1.5, 1.5, 2.0), mode=MODES),
        transforms.ScaleIntensityRanged("image", -175, 250, 0.0, 1.0, True),
        transforms.CropForegroundd(KEYS, "image"),
        transforms.CastToTyped("label", torch.uint8),
        transforms.RandCropByPosNegLabeld(KEYS, "label", size, num_samples=4, image_key="image"),
    ]
    if name == "btcv":
        steps += [
            *(transforms.RandFlipd(KEYS, 0.1, axis) for axis in range(3)),
            transforms.RandRotate90d(KEYS, 0.1),
            transforms.RandShiftIntensityd("image", 0.1, prob=0.5),
        ]
    else:
        ranges = {"rotate_range": (0.52,) * 3, "scale_range": (0.2,) * 3}
        sampling = {"mode": MODES, "padding_mode": "zeros", "cache_grid": True}
        steps += [
            transforms.RandAffined(KEYS, size, 1, **ranges, **sampling),
            *(transforms.RandFlipd(KEYS, 0.5, axis) for axis in range(3)),
            transforms.RandScaleIntensityd("image", 0.1, prob=1),
            transforms.RandShiftIntensityd("image", 0.1, prob=1),
        ]
    return transforms.Compose(steps)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("chain", choices=["btcv", "affine"])
    parser.add_argument("image")
    parser.add_argument("label")
    parser.add_argument("--device", default="cuda")
    for name, default in (("workers", 8), ("batches", 48), ("epochs", 2), ("size", 96)):
        parser.add_argument(f"--{name}", type=int, default=default)
    options = parser.parse_args()
    on_gpu = options.device != "cpu"
    torch.zeros(1, device=options.device).sum(dtype=torch.int64).item()
    set_determinism(0)

    cases = [{"image": options.image, "label": options.label}] * 4
    steps = chain(options.chain, (options.size,) * 3)
    dataset = CacheDataset(cases, steps, num_workers=4, progress=False)
    visits = torch.utils.data.Subset(dataset, [0, 1, 2, 3] * options.batches)
    loader = DataLoader(visits, batch_size=4, num_workers=options.workers, pin_memory=on_gpu)
    times, sums = [], []
    for _ in range(options.epochs):
        began = time.perf_counter()
        for batch in loader:
            _, label = (batch[key].to(options.device) for key in KEYS)
        if on_gpu:
            torch.cuda.synchronize()
        times.append(1e3 * (time.perf_counter() - began) / len(loader))
        sums.append(int(label.sum()))
    print(json.dumps({"ms": times, "sums": sums}))


if __name__ == "__main__":
    main()
