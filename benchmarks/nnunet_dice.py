"""Trains nnU-Net with its own loader and with voxaug's, and scores both by its own validation.

Each seed sets the first weights of both. Fold 0 of a Decathlon task is trained for 3d_fullres.
"""

import argparse
import contextlib
import io
import json
import os
import statistics
import sys
import tempfile
import time
from pathlib import Path

import torch
from nnunetv2.training.nnUNetTrainer.nnUNetTrainer import nnUNetTrainer

import harness
import nnunet_dataset
from voxaug.nnunet import nnUNetTrainerVoxaug

TRAINERS = {"nnU-Net": nnUNetTrainer, "voxaug": nnUNetTrainerVoxaug}


def train(name: str, seed: int, options: argparse.Namespace) -> tuple[float, float]:
    """The Dice of the foreground classes, and the seconds of training."""
    trainer = nnunet_dataset.make_trainer(TRAINERS[name], options.device)
    trainer.num_epochs, trainer.num_iterations_per_epoch = options.epochs, options.iterations
    trainer.disable_checkpointing = True
    os.environ["VOXAUG_SEED"] = str(seed)
    torch.manual_seed(seed)
    began = time.perf_counter()
    trainer.run_training()
    seconds = time.perf_counter() - began
    trainer.perform_actual_validation()
    summary = json.loads(Path(trainer.output_folder, "validation", "summary.json").read_text())
    return summary["foreground_mean"]["Dice"], seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("task", type=Path, help="a folder with imagesTr and labelsTr, of MR scans")
    parser.add_argument("--classes", type=int, default=3, help="with the background")
    parser.add_argument("--device", default="cuda")
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--epochs", type=int, default=4)
    parser.add_argument("--iterations", type=int, default=250, help="of an epoch")
    options = parser.parse_args()
    os.environ.update(nnUNet_compile="f")
    torch.backends.cudnn.benchmark = True

    print(harness.describe_machine(options.device, len(os.sched_getaffinity(0)), "nnunetv2"))
    results: dict[str, list[tuple[float, float]]] = {name: [] for name in TRAINERS}
    with tempfile.TemporaryDirectory() as folder:
        cases = nnunet_dataset.pairs_in(options.task)
        with contextlib.redirect_stdout(io.StringIO()):
            nnunet_dataset.prepare(Path(folder), cases, "MRI", options.classes)
        torch.set_num_threads(1)
        for seed in range(options.seeds):
            for name, runs in results.items():
                with contextlib.redirect_stdout(io.StringIO()):
                    runs.append(train(name, seed, options))
                dice, seconds = runs[-1]
                print(f"{name}, seed {seed}: {dice:.4f} in {seconds:.1f} s", file=sys.stderr)

    print("\n| Trainer | Mean Dice | Range | Seconds, median |\n| --- | --- | --- | --- |")
    for name, runs in results.items():
        dice, seconds = zip(*runs, strict=True)
        print(
            f"| {name} | {statistics.mean(dice):.4f} | {min(dice):.4f} to {max(dice):.4f} "
            f"| {statistics.median(seconds):.1f} |"
        )


if __name__ == "__main__":
    main()
