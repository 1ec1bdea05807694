"""nnU-Net's training step on four cores, fed by voxaug and by nnU-Net's own loader.

Six noisy copies of one scan are planned for 3d_fullres: 2 patches of 128^3, and 25 classes.
"""

import contextlib
import io
import os
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import repeat
from pathlib import Path
from typing import Any

import torch
from nnunetv2.utilities.find_objects import recursive_find_trainer_class_by_name as find_trainer

import harness
import nnunet_dataset
import voxaug
from noisy_scans import write_ct, write_label
from patches import case_files
from voxaug.nnunet import with_voxaug

CLASSES, CORES = 25, 4
TIERS = {"on the GPU": (8, 8), "on the host": (0, 8), "read from .b2nd": (0, 0)}


def write_cases(files: dict[str, Path], shape: list[int], root: Path) -> list[tuple[Path, Path]]:
    label = write_label(files["label"], shape, root / "label.nii.gz", CLASSES)
    return [(write_ct(files["image"], shape, root / f"{n}.nii.gz", n), label) for n in range(6)]


def hold_to(cores: list[int]) -> None:
    for thread in Path("/proc/self/task").iterdir():
        with contextlib.suppress(ProcessLookupError):
            os.sched_setaffinity(int(thread.name), cores)


def step_ms(trainer: Any, batches: Iterator[Any], warm_up: int, steps: int) -> float:
    """Each step ends by waiting for its loss."""
    for step in range(warm_up + steps):
        if step == warm_up:
            began = time.perf_counter()
        trainer.train_step(next(batches))
    return 1e3 * (time.perf_counter() - began) / steps


def benchmark(settings: harness.Settings) -> Iterator[str]:
    def loaders(trainer: Any) -> Any:
        trainer._set_batch_size_and_oversample()
        return trainer.get_dataloaders()

    device, all_cores = settings.device, sorted(os.sched_getaffinity(0))
    hold_to(all_cores[:CORES])
    voxaug.set_num_threads(CORES)
    torch.set_num_threads(1)
    torch.backends.cudnn.benchmark = True
    network = nnunet_dataset.make_trainer(find_trainer("nnUNetTrainer"), device)
    network.initialize()
    network.on_train_epoch_start()

    def row(name: str, batches: Iterator[Any], warm_up: int, steps: int) -> str:
        fed = step_ms(network, batches, warm_up, steps)
        # On the GPU already, and so a little quicker than a batch of nnU-Net's loader can be.
        constant = step_ms(network, repeat(fixed), 2, settings.repeats)
        return f"| {name} | {fed:.1f} | {constant:.1f} | {constant / fed:.1%} |"

    for name in filter(settings.wants, ["nnUNetTrainer", "nnUNetTrainerDA5"]):
        kinds = with_voxaug(find_trainer(name)), find_trainer(name)
        ours, theirs = (nnunet_dataset.make_trainer(kind, device) for kind in kinds)
        for tier, (gpu, host) in TIERS.items():
            if gpu and device == "cpu":
                continue
            os.environ.update(VOXAUG_GPU_BUDGET=str(gpu), VOXAUG_HOST_BUDGET=str(host))
            batches, _ = loaders(ours)
            fixed = next(batches)
            yield row(f"{name}, voxaug, cases {tier}", batches, 10, 5 * settings.repeats)
            batches.close()
        for workers, share, cores in (
            (CORES - 1, CORES, all_cores[:CORES]),
            (12, "all", all_cores),
        ):
            os.environ["nnUNet_n_proc_DA"] = str(workers)  # noqa: SIM112
            hold_to(cores)
            batches, unused = loaders(theirs)
            unused._finish()
            # The warm-up uses the batches that were made ahead.
            steps = settings.repeats * (1 + workers // 12)
            yield row(f"{name}, {workers} workers, {share} cores", batches, 8 + workers, steps)
            batches._finish()
        hold_to(all_cores[:CORES])


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--shape", type=int, nargs=3, default=[244, 202, 224])
    os.environ.update(nnUNet_compile="f", VOXAUG_SEED="0")
    table = sys.stdout
    with case_files(parser) as (options, files), tempfile.TemporaryDirectory() as folder:
        settings = harness.start(options, "nnunetv2", "batchgeneratorsv2")
        print("| ms a step | Fed | Constant batch | Share |\n| --- | --- | --- | --- |")
        with contextlib.redirect_stdout(io.StringIO()):
            cases = write_cases(files, options.shape, Path(folder))
            nnunet_dataset.prepare(Path(folder), cases, "CT", CLASSES)
            for line in benchmark(settings):
                print(line, file=table, flush=True)


if __name__ == "__main__":
    main()
