"""Runs one loader with `voxaug.data` and with `monai.data`, and compares their batches."""

import monai
import monai.transforms as M
import pytest
import torch

import voxaug.data as D
import voxaug.transforms as T
from parity import assert_same
from voxaug import _settings
from voxaug.data import _epochs
from voxaug.transforms._monai import is_older_than

KEYS = ["image", "label"]
WITHOUT_PROCESSES = [_epochs.OnThreads, _epochs.InTurn]
SIDES = [(T, D), (M, monai.data)]
each_count = pytest.mark.parametrize("workers", [0, 2])


def drop_in_device(device, monkeypatch):
    """As under `voxaug run --device`."""
    if device != "cpu" or is_older_than("1.6"):
        monkeypatch.setattr(_settings, "drop_in_device", device)
    return device


def prefix(L):
    return [
        L.LoadImaged(KEYS, ensure_channel_first=True),
        L.Orientationd(KEYS, "RAS"),
        L.ScaleIntensityRanged("image", -175, 250, 0.0, 1.0, True),
        L.CropForegroundd(KEYS, "image", allow_smaller=True),
        L.SpatialPadd(KEYS, (40, 36, 30)),
    ]


def chain(L, *more):
    crop = L.RandCropByPosNegLabeld(KEYS, "label", (8, 8, 8), num_samples=2, image_key="image")
    turns = L.OneOf([L.RandFlipd(KEYS, 0.8, 0), L.RandRotate90d(KEYS, 0.8)])
    return L.Compose(
        [*prefix(L), crop, turns, L.RandShiftIntensityd("image", 0.1, prob=0.5), *more]
    )


def seven_cases(phantom_files):
    return [case | {"number": k, "names": ["a", "b"]} for k, case in enumerate(phantom_files * 2)][
        :7
    ]


def same_batches(
    build, *, epochs=3, between=lambda loader, epoch: None, most=None, inexact=("image",)
):
    """`build(transforms, data)` gives a loader. Returns ours, and its last batch."""
    runs = []
    for L, data in SIDES:
        monai.utils.set_determinism(7)
        loader, batches = build(L, data), []
        for epoch in range(epochs):
            between(loader, epoch)
            for number, batch in enumerate(loader):
                batches.append((batch, torch.rand(1)))  # The program's own draws.
                if number == most:
                    break
        runs.append((loader, batches))
    (loader, ours), (_, theirs) = runs
    assert ours
    assert_same(ours, theirs, inexact)
    return loader, ours[-1][0]


def kind_of_epoch(loader):
    return type(D.DataLoader.__iter__(loader))


def cached(L, data, cases, *more):
    return data.CacheDataset(cases, chain(L, *more), progress=False)
