"""Trains a small UNet twice, with MONAI's loading and with voxaug's, and compares Dice and time.

Takes a Decathlon folder such as Task04_Hippocampus, or makes phantoms. A quarter of the cases are
held out. The two runs start from the same weights and draw from the same distributions.
"""

import argparse
import tempfile
import time
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import monai
import torch
from monai.data import CacheDataset, ThreadDataLoader, set_track_meta

import voxaug
import voxaug.transforms
from voxaug.phantom import make_phantom

KEYS = ["image", "label"]
PATCH = 32
BATCH_SIZE = 2

Cases = list[dict[str, Path]]


def preparation(T: Any, device: str) -> list[Any]:
    return [
        T.LoadImaged(KEYS, ensure_channel_first=True),
        T.Orientationd(KEYS, "RAS"),
        T.NormalizeIntensityd("image"),
        T.DivisiblePadd(KEYS, 4),
        T.SpatialPadd(KEYS, PATCH),
        T.EnsureTyped(KEYS, device=device, track_meta=False),
    ]


def training_chain(T: Any, device: str) -> Any:
    ranges = {"rotate_range": (0.2,) * 3, "scale_range": (0.1,) * 3}
    # MONAI is slow without these arguments. voxaug accepts them too.
    indices = {"fg_indices_key": "label_fg", "bg_indices_key": "label_bg"}
    grid = {"cache_grid": True, "device": device}
    augmentation = [
        T.FgBgToIndicesd("label", "_fg", "_bg"),
        T.RandCropByPosNegLabeld(KEYS, "label", PATCH, num_samples=4, **indices),
        T.RandAffined(KEYS, (PATCH,) * 3, 0.5, mode=("bilinear", "nearest"), **grid, **ranges),
        T.RandGaussianNoised("image", prob=0.3),
        T.RandGaussianSmoothd("image", prob=0.2),
        T.RandAdjustContrastd("image", prob=0.3, gamma=(0.7, 1.5)),
    ]
    return T.Compose(preparation(T, device) + augmentation)


def monai_loader(cases: Cases, device: str, seed: int) -> Iterable[Any]:
    chain = training_chain(monai.transforms, device).set_random_state(seed)
    dataset = CacheDataset(cases, chain, copy_cache=False, progress=False)
    return ThreadDataLoader(dataset, batch_size=BATCH_SIZE, shuffle=True)


def voxaug_loader(cases: Cases, device: str, seed: int) -> Iterable[Any]:
    return voxaug.Loader(cases, training_chain(voxaug.transforms, device), BATCH_SIZE, device, seed)


def train(network: torch.nn.Module, loader: Iterable[Any], epochs: int) -> None:
    criterion = monai.losses.DiceCELoss(to_onehot_y=True, softmax=True)
    optimiser = torch.optim.Adam(network.parameters(), 5e-3)
    schedule = torch.optim.lr_scheduler.CosineAnnealingLR(optimiser, epochs)
    for _ in range(epochs):
        for batch in loader:
            optimiser.zero_grad()
            criterion(network(batch["image"]), batch["label"]).backward()
            optimiser.step()
        schedule.step()


@torch.no_grad()
def mean_dice(network: torch.nn.Module, held_out: list[Any], classes: int) -> float:
    metric = monai.metrics.DiceMetric(include_background=False, num_classes=classes)
    for case in held_out:
        metric(network.eval()(case["image"][None]).argmax(1, keepdim=True), case["label"][None])
    return float(metric.aggregate())


def compare(cases: Cases, device: str, epochs: int, seed: int) -> None:
    prepare = voxaug.transforms.Compose(preparation(voxaug.transforms, device))
    count = max(len(cases) // 4, 1)
    held_out = [prepare(case) for case in cases[-count:]]
    classes = 1 + int(max(prepare(case)["label"].max() for case in cases))

    def run(make_loader: Any, epochs: int) -> tuple[float, float]:
        torch.manual_seed(seed)
        network = monai.networks.nets.UNet(3, 1, classes, (16, 32, 64), (2, 2), num_res_units=1).to(
            device
        )
        began = time.perf_counter()
        loader = make_loader(cases[:-count], device, seed)
        set_track_meta(False)  # Only the cached steps need the metadata.
        train(network, loader, epochs)
        set_track_meta(True)
        return mean_dice(network, held_out, classes), time.perf_counter() - began

    for name, make_loader in {"MONAI": monai_loader, "voxaug": voxaug_loader}.items():
        run(make_loader, 1)  # A warm-up, so that one-time setup is not timed.
        dice, seconds = run(make_loader, epochs)
        print(
            f"{name}: Dice {dice:.3f} on {count} held-out cases, in {seconds:.1f} s\n", flush=True
        )


def write_phantoms(folder: Path) -> None:
    for number in range(8):
        image, label, affine = make_phantom((48, 40, 36), seed=number)
        for part, array in {"imagesTr": image, "labelsTr": label}.items():
            (folder / part).mkdir(exist_ok=True)
            voxaug.save(folder / part / f"phantom_{number}.nii.gz", array, affine)


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", nargs="?", type=Path, help="with imagesTr and labelsTr")
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--epochs", type=int, default=60)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args(arguments)
    warnings.filterwarnings("ignore", module="monai")
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.dataset or Path(scratch)
        if options.dataset is None:
            write_phantoms(folder)
        cases = [
            {"image": image, "label": folder / "labelsTr" / image.name}
            for image in sorted((folder / "imagesTr").glob("[!.]*.nii*"))
        ]
        if len(cases) < 2:
            parser.error(f"{folder / 'imagesTr'} needs two or more NIfTI files")
        place = "the CPU" if options.device == "cpu" else torch.cuda.get_device_name(options.device)
        print(f"On {place}:\n")
        compare(cases, options.device, options.epochs, options.seed)


if __name__ == "__main__":
    main()
