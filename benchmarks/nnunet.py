"""The nnU-Net recipe beside batchgeneratorsv2, which runs on the CPU alone.

A batch is 2 patches of 128^3. Most steps seldom fire, so the time is a mean, not a median.
The peer resamples each class on its own, so the label is also timed with its classes merged to 3.
"""

import itertools
import statistics
from pathlib import Path
from typing import Any

import numpy as np
import torch
from monai.data import set_track_meta

import harness
import nnunet_peer
import voxaug.transforms as T
from patch_chains import KEYS, prepare
from patches import case_files
from voxaug.recipes import nnunet

SIZE = (128,) * 3
MARGIN = (205 - 128) // 2 + 1
"""nnU-Net hands its augmentation a patch of 205^3, to have tissue to turn in."""


def time_recipe(case: dict[str, Any], settings: harness.Settings) -> None:
    row = f"nnunet, 2 patches, {len(case['label'].unique())} classes"
    if not settings.wants(row):
        return
    case = T.ClassesToIndicesd("label", num_classes=int(case["label"].max()) + 1)(case)
    sets = itertools.cycle(
        [[case | {key: case[key].clone() for key in KEYS} for _ in range(2)] for _ in range(2)]
    )
    recipe = nnunet(SIZE).set_random_state(0)

    image, label = (
        torch.nn.functional.pad(case[key].cpu(), [MARGIN] * 6, value=fill)
        for key, fill in zip(KEYS, (0, -1), strict=True)
    )
    peer, rng = nnunet_peer.chain_to_time(SIZE), np.random.default_rng(0)
    np.random.seed(0)  # noqa: NPY002 (the peer draws from it)
    torch.manual_seed(0)

    def one_of_theirs() -> Any:
        box = (
            slice(None),
            *(
                slice(start, start + 205)
                for start in rng.integers(0, np.subtract(image.shape[1:], 204))
            ),
        )
        return peer(image=image[box].clone(), segmentation=label[box].clone())

    ours, theirs = recipe.batch(next(sets)), one_of_theirs()
    assert [ours[key].shape[1:] for key in ours] == [
        array.shape for array in (theirs["image"], *theirs["segmentation"])
    ]
    peers: dict[str, harness.Call] = {
        "batchgeneratorsv2": lambda: [one_of_theirs() for _ in range(2)]
    }
    if settings.device != "cpu":
        peers = {}
    floor = harness.moving(2 * sum(array.nbytes for array in ours.values()), settings)
    harness.compare(row, lambda: recipe.batch(next(sets)), floor, peers, settings, statistics.mean)


def benchmark(files: dict[str, Path], settings: harness.Settings) -> None:
    case = prepare(T, settings.device)(files)
    image, label = case["image"].as_tensor(), case["label"].as_tensor().short()
    set_track_meta(False)
    harness.print_header(f"volumes of {tuple(image.shape[1:])}")
    for classes in (label, torch.where(label > 0, 1 + label % 2, 0)):
        time_recipe({"image": image, "label": classes}, settings)


def main() -> None:
    parser = harness.parser(__doc__)
    parser.set_defaults(repeats=25)
    with case_files(parser) as (options, files):
        benchmark(files, harness.start(options, "batchgeneratorsv2"))


if __name__ == "__main__":
    main()
