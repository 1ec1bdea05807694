"""Loads patches with boxes, as a RetinaNet is fed."""

import importlib

import numpy as np
import torch
from monai.apps.detection.transforms.dictionary import (
    ClipBoxToImaged,
    ConvertBoxToStandardModed,
    RandCropBoxByPosNegLabeld,
    RandFlipBoxd,
    RandRotateBox90d,
)
from monai.data import DataLoader, Dataset
from monai.data.utils import no_collation
from monai.utils import set_determinism

from record import Record, scans

transforms = importlib.import_module("monai.transforms")
boxes = np.array([[12.0, 14, 10, 4, 6, 4], [25, 20, 18, 6, 4, 4]])
cases = [{"image": one["image"], "box": boxes.tolist(), "class": [0, 1]} for one in scans()]
record = Record()
for workers in (0, 2):
    set_determinism(workers)
    chain = transforms.Compose(
        [
            getattr(transforms, "LoadImaged")("image", ensure_channel_first=True),  # noqa: B009
            transforms.EnsureTyped(["image", "box"], dtype=torch.float32),
            transforms.EnsureTyped("class", dtype=torch.long),
            ConvertBoxToStandardModed("box", "cccwhd"),
            RandCropBoxByPosNegLabeld("image", "box", "class", (20, 20, 20), num_samples=2),
            RandFlipBoxd("image", "box", "image", 0.5, 1),
            RandRotateBox90d("image", "box", "image", 0.7),
            ClipBoxToImaged("box", "class", "image", remove_empty=True),
        ]
    )
    loader = DataLoader(
        Dataset(cases, chain),
        num_workers=workers,
        batch_size=2,
        shuffle=True,
        collate_fn=no_collation,
        persistent_workers=workers > 0,
    )
    for _ in range(3):
        for batch in loader:
            for patch in (patch for patches in batch for patch in patches):
                record.exact(patch["image"], patch["box"], patch["class"])
record.save()
