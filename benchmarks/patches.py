"""Patches from cached volumes, and the preparation of a case, beside MONAI.

A batch is 4 volumes x 4 patches of 96^3: a float32 image and a uint8 label, collated. Two sets of
volumes take turns, so that no cache holds them.
"""

import argparse
import itertools
import tempfile
import warnings
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from monai.data import list_data_collate, set_track_meta

import harness
import patch_peers
import voxaug
from patch_chains import (
    KEYS,
    MONAI,
    OURS,
    SIZE,
    Steps,
    affine,
    btcv,
    btcv_with_formula,
    btcv_with_python,
    crop,
    crop_without_indices,
    elastic,
    full,
    lazy_in_monai,
    prepare,
)
from voxaug.phantom import make_phantom

BATCH_BYTES = 16 * SIZE**3 * (4 + 1)


def cached_batches(
    case: dict[str, Any], *, indices: bool, tracked: bool
) -> Callable[[], list[Any]]:
    """Gives one of two sets of four volumes, in turn."""

    def volume() -> dict[str, Any]:
        arrays = {"image": case["image"].clone(), "label": case["label"].to(torch.uint8)}
        kept = {
            key: value for key, value in case.items() if indices or not key.startswith("label_")
        }
        return kept | {
            key: array if tracked else array.as_tensor() for key, array in arrays.items()
        }

    sets = itertools.cycle([[volume() for _ in range(4)] for _ in range(2)])
    return lambda: next(sets)


def require_same(ours: dict[str, Any], theirs: dict[str, Any], *, turned: bool = False) -> None:
    """After a turn, a label may differ where a sample lies within rounding of a tie."""
    our_image, our_label, their_image, their_label = (
        result[key].as_subclass(torch.Tensor).cpu() for result in (ours, theirs) for key in KEYS
    )
    torch.testing.assert_close(our_image, their_image, rtol=0, atol=1e-4)
    assert (our_label != their_label).double().mean() <= (1e-5 if turned else 0)


def in_lazy_monai(steps: list[Any], case: dict[str, Any]) -> harness.Call:
    """Tracks metadata during its own calls alone."""
    set_track_meta(True)
    batches = cached_batches(case, indices=True, tracked=True)
    set_track_meta(False)
    chain = lazy_in_monai(steps).set_random_state(0)

    def call() -> Any:
        set_track_meta(True)
        batch = list_data_collate([chain(case) for case in batches()])
        set_track_meta(False)
        return batch

    return call


def time_patches(
    row: str,
    steps: Steps,
    cases: dict[Any, Any],
    settings: harness.Settings,
    *,
    tracked: bool = False,
    call: str = "batch",
) -> None:
    """`call` is "batch", "collate" (a call a sample, then MONAI's collation) or "samples"."""
    if not settings.wants(row):
        return
    set_track_meta(True)
    indices = steps is not crop_without_indices
    our_batches, their_batches = (
        cached_batches(cases[T], indices=indices, tracked=tracked) for T in (OURS, MONAI)
    )
    set_track_meta(tracked)
    turned = steps in (affine, full, elastic)
    if turned:
        steps = partial(steps, device=settings.device)
    ours, theirs = (T.Compose(steps(T)).set_random_state(0) for T in (OURS, MONAI))
    collate = list if call == "samples" else list_data_collate

    def run_ours() -> Any:
        return (
            ours.batch(our_batches())
            if call == "batch"
            else collate([ours(case) for case in our_batches()])
        )

    def run_theirs() -> Any:
        return collate([theirs(case) for case in their_batches()])

    voxaug.set_exact_fields(True)
    for _ in range(1 if turned else 3):
        # TF32 costs MONAI's filters three digits. It is timed with it, and checked without.
        with torch.backends.cudnn.flags(enabled=True, allow_tf32=False):
            results = run_ours(), run_theirs()
        require_same(
            *(map(list_data_collate, results) if call == "samples" else results), turned=turned
        )
    voxaug.set_exact_fields(False)
    peers: dict[str, harness.Call] = {"MONAI": run_theirs}
    if row in ("affine", "full"):
        peers["MONAI, lazy"] = in_lazy_monai(steps(MONAI), cases[MONAI])
    if row == "affine":
        require_same(results[0], peers["MONAI, lazy"](), turned=True)
        peers["torch by hand"] = patch_peers.turned_by_hand(our_batches)
    if row == "crop":
        peers["torch by hand"] = patch_peers.cropped_by_hand(our_batches)
    if row in ("affine", "full") and settings.device != "cpu":
        peers["TorchIO"] = patch_peers.in_torchio(our_batches, full=row == "full")
    searched = 0 if indices else sum(case[key].nbytes for case in our_batches() for key in KEYS)
    floor = harness.moving(2 * BATCH_BYTES + searched, settings)
    harness.compare(row, run_ours, floor, peers, settings)


def benchmark(files: dict[str, Path], settings: harness.Settings) -> None:
    preparation = prepare(OURS, settings.device)
    # On a GPU, MONAI breaks ties between voxels otherwise than on the CPU, which is the reference.
    reference = prepare(MONAI, "cpu")(files)
    cases = {
        OURS: preparation(files),
        MONAI: MONAI.ToDeviced(KEYS, settings.device)(reference),
    }
    require_same(cases[OURS], reference)

    harness.print_header(f"volumes of {tuple(reference['image'].shape[1:])}")
    time_patches("crop", crop, cases, settings)
    time_patches("btcv", btcv, cases, settings)
    time_patches("btcv with a formula", btcv_with_formula, cases, settings)
    time_patches("btcv with a Python step", btcv_with_python, cases, settings)
    time_patches("crop, indices built on each call", crop_without_indices, cases, settings)
    time_patches("btcv, only the import changed", btcv, cases, settings, call="collate")
    time_patches("btcv with metadata", btcv, cases, settings, tracked=True)
    time_patches(
        "btcv with metadata, before collation", btcv, cases, settings, tracked=True, call="samples"
    )
    for steps in (affine, full, elastic):
        time_patches(steps.__name__, steps, cases, settings)
    if settings.wants("prepare"):
        set_track_meta(True)
        peer = {"MONAI": partial(prepare(MONAI, settings.device, np.float32), files)}
        reading = partial(OURS.LoadImaged(KEYS), files)
        harness.compare("prepare, a case", partial(preparation, files), reading, peer, settings)

    voxels = reference["label"].numel()
    our_bytes, their_bytes = (
        sum(cases[T][key].nbytes for key in ("label_fg", "label_bg")) for T in (OURS, MONAI)
    )
    print(
        f"\nIndices, bytes a voxel: voxaug {our_bytes / voxels:.3f}, MONAI "
        f"{their_bytes / voxels:.3f}"
    )


@contextmanager
def case_files(
    parser: argparse.ArgumentParser,
) -> Iterator[tuple[argparse.Namespace, dict[str, Path]]]:
    """The options, and the files of the case that they name or else of a phantom."""
    parser.add_argument(
        "files", nargs="*", type=Path, help="a CT and its label; default: a phantom"
    )
    options = parser.parse_args()
    if len(options.files) not in (0, 2):
        parser.error("give an image and a label, or neither")
    with tempfile.TemporaryDirectory() as folder:
        paths = options.files or [Path(folder, f"{key}.nii.gz") for key in KEYS]
        if not options.files:
            *arrays, affine = make_phantom()
            for path, array in zip(paths, arrays, strict=True):
                voxaug.save(path, array, affine)
        yield options, dict(zip(KEYS, paths, strict=True))


def main() -> None:
    warnings.filterwarnings("ignore", module="monai")
    with case_files(harness.parser(__doc__)) as (options, files):
        benchmark(files, harness.start(options, "monai", "torchio"))


if __name__ == "__main__":
    main()
