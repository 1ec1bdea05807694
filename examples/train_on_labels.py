"""Trains a small UNet on scans that are synthesised from labels alone, and tests it on real scans.

Takes a Decathlon folder such as Task04_Hippocampus. The labels of half of the cases are for
training, and their scans are never read. The Dice is that on the real scans of the other half.
"""

import argparse
import time
import warnings
from itertools import chain, islice, repeat
from pathlib import Path
from typing import Any

import monai
import torch

import voxaug
import voxaug.transforms as T

KEYS = ["image", "label"]
SIZE = (40, 56, 40)
BATCH_SIZE = 4
STRUCTURES = (1, 2)
TISSUES = 6
"""The number of synthetic tissues that surround the labelled structures."""


def preparation(keys: list[str]) -> list[Any]:
    return [
        T.LoadImaged(keys, ensure_channel_first=True),
        T.Orientationd(keys, "RAS"),
        T.ResizeWithPadOrCropd(keys, SIZE, mode="edge"),
    ]


def synthesis() -> T.Compose:
    """On a flat background, a network would only learn to find the one thing that differs."""
    tissues = list(range(TISSUES))
    structures = [TISSUES + number for number in range(len(STRUCTURES))]
    surroundings = [
        T.RandLabelsToImaged("label", "noise", mean=(0, 0), std=(1, 1), channels=TISSUES),
        T.GaussianSmoothd("noise", 3),
        T.LabelToRegionsd("label", STRUCTURES),
        T.Formulad("label", "where(x, 9.0, -9.0)"),
        T.CastToTyped("label"),
        T.ConcatItemsd(["noise", "label"], "label"),
        T.AsDiscreted("label", argmax=True),
    ]
    # The head and the body of a hippocampus are one tissue, and so share their Gaussian.
    scan = voxaug.recipes.synthseg(
        labels=[*tissues, structures],
        deformation=2,
        scaling=0.15,
        translation=3,
        max_isotropic=2,
        max_slice_spacing=3,
    )
    finish = [
        T.MapLabelValued("label", [*tissues, *structures], [0] * TISSUES + [*STRUCTURES]),
        T.NormalizeIntensityd("image"),
        T.SelectItemsd(KEYS),
    ]
    return T.Compose([*preparation(["label"]), *surroundings, scan, *finish])


def train(labels: list[Path], device: str, steps: int, seed: int) -> torch.nn.Module:
    torch.manual_seed(seed)
    network = monai.networks.nets.UNet(
        3, 1, 1 + len(STRUCTURES), (16, 32, 64, 128), (2, 2, 2), num_res_units=2
    ).to(device)
    criterion = monai.losses.DiceCELoss(to_onehot_y=True, softmax=True)
    optimiser = torch.optim.Adam(network.parameters())
    schedule = torch.optim.lr_scheduler.OneCycleLR(optimiser, 3e-3, steps)
    loader = voxaug.Loader(
        [{"label": path} for path in labels], synthesis(), BATCH_SIZE, device, seed
    )
    for batch in islice(chain.from_iterable(repeat(loader)), steps):
        image, label = (batch[key].as_subclass(torch.Tensor) for key in KEYS)
        optimiser.zero_grad()
        criterion(network(image), label).backward()
        optimiser.step()
        schedule.step()
    return network


@torch.no_grad()
def dice(network: torch.nn.Module, cases: list[dict[str, Path]], device: str) -> list[float]:
    """The mean Dice over the cases, for each structure."""
    prepare = T.Compose(
        [*preparation(KEYS), T.ToDeviced(KEYS, device), T.NormalizeIntensityd("image")]
    )
    batch = prepare.batch(cases)
    metric = monai.metrics.DiceMetric(include_background=False, num_classes=1 + len(STRUCTURES))
    predicted = network.eval()(batch["image"]).argmax(1, keepdim=True)
    return [*map(float, metric(predicted, batch["label"]).mean(0))]


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("dataset", type=Path, help="with imagesTr and labelsTr")
    parser.add_argument("--device", default="cuda" if torch.cuda.is_available() else "cpu")
    parser.add_argument("--steps", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args(arguments)
    warnings.filterwarnings("ignore", module="monai")
    labels = sorted((options.dataset / "labelsTr").glob("[!.]*.nii*"))
    if len(labels) < 2:
        parser.error(f"{options.dataset / 'labelsTr'} needs two or more NIfTI files")
    training, held_out = labels[: len(labels) // 2], labels[len(labels) // 2 :]

    began = time.perf_counter()
    network = train(training, options.device, options.steps, options.seed)
    real = [{"image": options.dataset / "imagesTr" / path.name, "label": path} for path in held_out]
    scores = " and ".join(f"{score:.3f}" for score in dice(network, real, options.device))
    print(
        f"Dice {scores} on {len(real)} real scans, from {len(training)} labels "
        f"in {time.perf_counter() - began:.1f} s"
    )


if __name__ == "__main__":
    main()
