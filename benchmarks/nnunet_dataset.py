"""Lets nnU-Net plan and preprocess scans, in a folder that is its whole world."""

import json
import os
import shutil
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import torch

NAME = "Dataset001_Benchmark"


def prepare(root: Path, cases: Sequence[tuple[Path, Path]], channel: str, classes: int) -> None:
    """`cases` are pairs of an image and a label, as .nii.gz. `classes` counts the background."""
    os.environ.update(
        {f"nnUNet_{kind}": str(root / kind) for kind in ("raw", "preprocessed", "results")}
    )
    raw = root / "raw" / NAME
    for folder in ("imagesTr", "labelsTr"):
        (raw / folder).mkdir(parents=True)
    for number, (image, label) in enumerate(cases):
        shutil.copyfile(image, raw / "imagesTr" / f"case{number}_0000.nii.gz")
        shutil.copyfile(label, raw / "labelsTr" / f"case{number}.nii.gz")
    description = {
        "channel_names": {"0": channel},
        "labels": {"background": 0} | {f"class {n}": n for n in range(1, classes)},
        "numTraining": len(cases),
        "file_ending": ".nii.gz",
        "overwrite_image_reader_writer": "NibabelIO",
    }
    (raw / "dataset.json").write_text(json.dumps(description))

    from nnunetv2.experiment_planning import plan_and_preprocess_api as api

    processes = min(len(cases), max(len(os.sched_getaffinity(0)) // 2, 1))
    api.extract_fingerprints([1], num_processes=processes)
    api.plan_experiments([1])
    api.preprocess([1], configurations=("3d_fullres",), num_processes=(processes,))


def make_trainer(kind: type, device: str) -> Any:
    """For fold 0 of the dataset that was prepared last."""
    folder = Path(os.environ["nnUNet_preprocessed"], NAME)  # noqa: SIM112
    plans, dataset = (
        json.loads((folder / name).read_text()) for name in ("nnUNetPlans.json", "dataset.json")
    )
    plans["continue_training"] = False
    return kind(plans, "3d_fullres", 0, dataset, torch.device(device))


def pairs_in(folder: Path) -> list[tuple[Path, Path]]:
    """Those of a Decathlon task."""
    images = sorted(folder.glob("imagesTr/[!.]*.nii.gz"))
    return [(image, folder / "labelsTr" / image.name) for image in images]
