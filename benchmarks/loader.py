"""The Loader with no network: a batch from each tier, and what a large dataset costs."""

import os
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
import warnings
from collections.abc import Iterable
from pathlib import Path
from typing import Any

import numpy as np
import torch
from monai.data import CacheDataset, ThreadDataLoader, set_track_meta

import harness
import voxaug
from harness import print_row, rounded
from patch_chains import KEYS, MONAI, OURS, btcv, prepare
from patches import case_files

DISTINCT_CASES, LISTINGS, BATCH_SIZE = 16, 4, 4
TIERS = {
    "GPU": {"gpu_budget": 1e12},
    "host": {"gpu_budget": 0},
    "host, not pinned": {"gpu_budget": 0},
    "disk": {"gpu_budget": 0, "host_budget": 0},
}


def has_metadata(batch: Any) -> bool:
    return all(batch[key].meta and batch[key].applied_operations for key in KEYS)


def batch_ms(batches: Iterable[Any], epochs: int, device: str, *, reads: bool) -> float:
    """The mean of an epoch, its start included, as the median over the epochs after the first."""
    means = []
    for _ in range(1 + epochs):
        began = time.perf_counter()
        count = sum(not reads or has_metadata(batch) for batch in batches)
        if device != "cpu":
            torch.cuda.synchronize()
        means.append(1e3 * (time.perf_counter() - began) / count)
    return statistics.median(means[1:])


def tiers(files: dict[str, str], settings: harness.Settings) -> None:
    device, epochs = settings.device, settings.repeats
    case = OURS.CastToTyped("label", torch.uint8)(prepare(OURS, "cpu")(files))
    with_headers = [case | {key: case[key].clone() for key in KEYS} for _ in range(DISTINCT_CASES)]
    plain = [one | {key: one[key].as_tensor() for key in KEYS} for one in with_headers]
    columns = {
        "metadata off": (plain, False, False),
        "on": (plain, True, False),
        "on, with the files' headers": (with_headers, True, False),
        "the same, and read by the loop": (with_headers, True, True),
    }

    print_row(["btcv, ms a batch", *columns])
    print_row(["---"] * (1 + len(columns)))
    for tier, budgets in TIERS.items():
        if device == "cpu" and tier in ("GPU", "host, not pinned"):
            continue
        # The copy stands for loading: the Loader pins only the arrays that its steps have made.
        loading = [] if tier == "host, not pinned" else [OURS.ToDeviced(KEYS, "cpu", copy=True)]
        times = []
        for cases, tracking, reads in columns.values():
            set_track_meta(tracking)
            steps = [*loading, *btcv(OURS)]
            loader = voxaug.Loader(cases * LISTINGS, steps, BATCH_SIZE, device, **budgets)
            times.append(batch_ms(loader, epochs, device, reads=reads))
        print_row([tier, *map(rounded, times)])

    times = []
    positions = {key: np.asarray(case[key]) for key in ("label_fg", "label_bg")}
    for cases, tracking, reads in columns.values():
        set_track_meta(tracking)
        moved = [MONAI.ToDeviced(KEYS, device)(one) | positions for one in cases]
        chain = MONAI.Compose(btcv(MONAI))
        dataset = CacheDataset(moved * LISTINGS, chain, copy_cache=False, progress=False)
        theirs = ThreadDataLoader(dataset, batch_size=BATCH_SIZE)
        times.append(batch_ms(theirs, 2, device, reads=reads))
    print_row([f"MONAI's ThreadDataLoader, volumes on {device}", *map(rounded, times)])
    set_track_meta(True)
    print(flush=True)


def size_of_cache(files: dict[str, str], folder: Path) -> None:
    """The scan at a scanner's resolution, with 15 HU of noise so that it compresses like one."""
    case = {key: str(folder / f"{key}.nii.gz") for key in KEYS}
    for key, mode in zip(KEYS, ("trilinear", "nearest"), strict=True):
        voxels, affine = voxaug.load(files[key])
        large = OURS.Resize((512, 512, 600), mode=mode)(voxels[None].astype(np.float32))[0]
        large = (large + 15 * torch.randn_like(large)).short() if key == "image" else large.byte()
        voxaug.save(case[key], large.as_tensor(), affine)
    steps = [
        OURS.LoadImaged(KEYS, ensure_channel_first=True),
        OURS.RandCropByPosNegLabeld(KEYS, "label", 96, num_samples=4),
    ]
    began = time.perf_counter()
    held = voxaug.Loader([case], steps, cache_dir=folder / "ct", host_budget=0).cached_bytes["disk"]
    seconds = time.perf_counter() - began
    sources, stored = (
        sum(path.stat().st_size for path in paths) / 1e6
        for paths in (folder.glob("*.nii.gz"), folder.glob("ct/*"))
    )
    print(
        f"- A 512x512x600 CT and its label as float32: {sources:.0f} MB as .nii.gz, "
        f"{held / 1e6:.0f} MB in memory, {stored:.0f} MB in the cache, made in {seconds:.1f} s",
        flush=True,
    )


MEASURED = """
import os, re, sys, time
sys.modules.update(monai=None, torch=None)
import numpy as np, voxaug, voxaug.transforms as T
K = ["image", "label"]
folder = {folder!r}
{setup}
began = time.perf_counter()
batches = iter(voxaug.Loader({arguments}))
next(batches)
first = time.perf_counter() - began
count = 1 + sum(1 for _ in batches)
each = (time.perf_counter() - began - first) / max(count - 1, 1)
peak = int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1]) >> 10
print(f"- {title}: first batch after {{first:.2f}} s, then {{1e3 * each:.1f}} ms each; "
      f"at most {{peak}} MiB; {{len(os.listdir('/proc/self/fd'))}} open files")
"""


def measure_alone(title: str, folder: Path, setup: str, arguments: str) -> None:
    """In a process of its own, on the CPU and without MONAI, whose import would hide the memory."""
    code = MEASURED.format(title=title, folder=str(folder), setup=setup, arguments=arguments)
    subprocess.run([sys.executable, "-c", code], check=True)


def many_cases(folder: Path, count: int = 20_000) -> None:
    image = np.random.default_rng(0).random((24, 24, 24), np.float32)
    for name, voxels in [("imagesTr", image), ("labelsTr", (image > 0.9).astype(np.uint8))]:
        (folder / name).mkdir(parents=True)
        voxaug.save(folder / f"{name}.nii", voxels, np.eye(4))
        for number in range(count):
            os.link(folder / f"{name}.nii", folder / name / f"case{number}.nii")
    setup = """steps = [T.LoadImaged(K, ensure_channel_first=True),
         T.RandCropByPosNegLabeld(K, "label", 16, num_samples=4)]"""
    arguments = "folder, steps, 4, cache_dir=folder + '/cache', host_budget=50e6"
    for state in ("cold", "warm"):
        measure_alone(f"{count:,} cases, {state}, host_budget=50e6", folder, setup, arguments)
    shutil.rmtree(folder)


def huge_volume(folder: Path, side: int = 2000) -> None:
    """Only a few chunks are written. The others read as zeros."""
    import h5py
    import zarr

    layout = {"shape": (1, side, side, side), "chunks": (1, 64, 64, 64)}
    with h5py.File(folder / "huge.h5", "w") as file:
        for group in (file, zarr.open_group(folder / "huge.zarr", mode="w")):
            create = group.create_dataset if group is file else group.create_array
            for key, dtype in zip(KEYS, ("int16", "uint8"), strict=True):
                array = create(key, dtype=dtype, **layout)
                for at in range(0, side - 100, 200):
                    array[0, at : at + 100, at : at + 100, at : at + 100] = 1
    arguments = (
        "[{key: group[key] for key in K}] * 32, "
        "T.RandCropByPosNegLabeld(K, 'label', 96, num_samples=4), 4"
    )
    for name, opening in [
        ("HDF5", "import h5py; group = h5py.File(folder + '/huge.h5')"),
        ("Zarr", "import zarr; group = zarr.open_group(folder + '/huge.zarr')"),
    ]:
        measure_alone(f"{side}^3 in {name}, indexing included", folder, opening, arguments)


def main() -> None:
    warnings.simplefilter("ignore")
    with (
        case_files(harness.parser(__doc__)) as (options, files),
        tempfile.TemporaryDirectory() as to,
    ):
        settings = harness.start(options, "monai")
        if settings.wants("tiers"):
            tiers(files, settings)
        if settings.wants("size"):
            size_of_cache(files, Path(to))
        if settings.wants("many"):
            many_cases(Path(to, "many"))
        if settings.wants("huge"):
            huge_volume(Path(to))


if __name__ == "__main__":
    main()
