"""Turn a CT and its label into a batch of augmented patches, and time it."""

import argparse
import statistics
import tempfile
import time
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np

import voxaug
from voxaug import _core
from voxaug._command import _options
from voxaug._png import patch_sheet, require_png_path, write_png
from voxaug.phantom import make_phantom

if TYPE_CHECKING:
    from voxaug.transforms import Compose

KEYS = ["image", "label"]
PATCH = 96
VOLUMES = 4
PATCHES_PER_VOLUME = 4


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("image", nargs="?", type=Path, metavar="IMAGE", help="default: a phantom")
    parser.add_argument("label", nargs="?", type=Path, metavar="LABEL", help="its label")
    _options.add_device_and_seed(parser, None)
    _options.add_output(parser, "patches.png")


def run(options: argparse.Namespace) -> int:
    if options.image and not options.label:
        raise voxaug.Error("an image needs its label")
    device = options.device or ("cuda" if _core.cuda_device_count() else "cpu")
    _options.require_device(device)
    require_png_path(options.output)
    with tempfile.TemporaryDirectory() as folder:
        files = {"image": options.image, "label": options.label}
        if options.image is None:
            files = {"image": Path(folder, "phantom.nii.gz"), "label": Path(folder, "label.nii.gz")}
            image, label, affine = make_phantom()
            voxaug.save(files["image"], image, affine)
            voxaug.save(files["label"], label, affine)
        demonstrate(files, device, options.seed, options.output)
    return 0


def preparation(device: str) -> "Compose":
    T = voxaug.transforms
    return T.Compose(
        [
            T.LoadImaged(KEYS, ensure_channel_first=True, as_image=True),
            T.ToDeviced(KEYS, device),
            T.Orientationd(KEYS, "RAS"),
            T.Spacingd(KEYS, (1.5, 1.5, 2.0), mode=("bilinear", "nearest")),
            T.ScaleIntensityRanged("image", -175, 250, 0.0, 1.0, clip=True),
            T.CropForegroundd(KEYS, "image"),
            T.SpatialPadd(KEYS, PATCH),
            T.FgBgToIndicesd("label", "_fg", "_bg", image_key="image"),
        ]
    )


def augmentation() -> "Compose":
    T = voxaug.transforms
    return T.Compose(
        [
            T.RandCropByPosNegLabeld(
                KEYS,
                "label",
                PATCH,
                num_samples=PATCHES_PER_VOLUME,
                fg_indices_key="label_fg",
                bg_indices_key="label_bg",
            ),
            *(T.RandFlipd(KEYS, 0.1, axis) for axis in range(3)),
            T.RandRotate90d(KEYS, 0.1),
            T.RandShiftIntensityd("image", 0.1, prob=0.5),
        ]
    )


def median_ms(call: Callable[[], object], repeats: int, device: str) -> float:
    """The time of one call, until the device has finished."""
    marker = voxaug.transforms.ToDevice(device)(voxaug.Image(np.zeros(1)))

    def round_of_calls() -> float:
        began = time.perf_counter()
        for _ in range(repeats):
            call()
        np.asarray(marker)  # A download waits for all earlier work.
        return (time.perf_counter() - began) / repeats

    return 1e3 * statistics.median(round_of_calls() for _ in range(3))


def demonstrate(files: dict[str, Path], device: str, seed: int, output: Path) -> None:
    prepare, augment = preparation(device), augmentation()
    case = prepare(files)
    print(f"Prepared {files['image'].name} to {case['image'].shape[1:]} on {device}:", end=" ")
    print(f"{median_ms(lambda: prepare(files), 1, device):.1f} ms, loading included")

    cases = [case] * VOLUMES
    batch = augment.set_random_state(seed).batch(cases)
    count = VOLUMES * PATCHES_PER_VOLUME
    print(f"A batch of {count} patches of {PATCH}^3 with their labels:", end=" ")
    print(f"{median_ms(lambda: augment.batch(cases), 20, device):.3g} ms\n")
    print(augment.explain(case))

    write_png(output, patch_sheet(np.asarray(batch["image"]), np.asarray(batch["label"])))
    print(f"\nWrote {output}")
