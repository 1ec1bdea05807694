"""A tiny dataset, its cache folder and two `prepare` folders, one of them half done.

Run as a script with a release, this adds them to that release's folder under tests/fixtures.
"""

import shutil
import tempfile
from pathlib import Path

import numpy as np
import pytest

import voxaug
import voxaug.transforms as T
from command_line import step, succeed, write_pipeline
from loading import augmentation, preparation
from stored import FIXTURES, digest

_ARCHIVE = "folders"


def batches(device="cpu"):
    chain = T.Compose(preparation() + augmentation())
    return list(voxaug.Loader("raw", chain, 2, device, cache_dir="cache", data_root="raw"))


def unpack(release, folder, monkeypatch):
    shutil.unpack_archive(release / f"{_ARCHIVE}.zip", folder)
    monkeypatch.chdir(folder)


def _write(monkeypatch):
    # The accent is a character of its own, which the name of the result lacks.
    for number, name in enumerate(["a", "b", "ne\u0301e"]):
        image = np.random.default_rng(number).integers(0, 10, (9, 8, 8), np.uint8)
        for part, voxels in [("imagesTr", image), ("labelsTr", image // 8)]:
            Path("raw", part).mkdir(parents=True, exist_ok=True)
            voxaug.save(f"raw/{part}/{name}.nii.gz", voxels, np.diag([-1, 1, 1.5, 1]))
    Path("batches.txt").write_text(digest(batches()))
    write_pipeline(Path(), step("RandSpatialCropd", roi_size=4))
    succeed("prepare", "pipeline.json", "raw", "whole")
    monkeypatch.setenv("WORLD_SIZE", "2")
    succeed("prepare", "pipeline.json", "raw", "half")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch, pytest.MonkeyPatch.context() as patch:
        patch.chdir(scratch)
        _write(patch)
        shutil.make_archive(FIXTURES / voxaug.__version__ / _ARCHIVE, "zip", scratch)
