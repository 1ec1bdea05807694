"""nnU-Net's prediction from file to file, by voxaug's predictor and by nnU-Net's own.

The model is 3d_fullres with 25 classes, one fold and no mirrors. It is not trained, so most voxels
lie near a border between classes: the worst case for voxaug's decision, and for gzip.
"""

import contextlib
import copy
import io
import os
import tempfile
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import torch
from nnunetv2.inference.predict_from_raw_data import nnUNetPredictor
from nnunetv2.training.nnUNetTrainer.nnUNetTrainer import nnUNetTrainer
from nnunetv2.utilities.plans_handling.plans_handler import ConfigurationManager

import harness
import nnunet_dataset
import voxaug
from costs import cost_of, print_cost, print_header
from noisy_scans import write_ct, write_label
from patches import case_files
from voxaug.nnunet import Predictor

CLASSES, FOLDER = 25, 8


def untrained(files: dict[str, Path], grid: list[int], root: Path, device: str) -> Any:
    image = write_ct(files["image"], grid, root / "image.nii.gz")
    label = write_label(files["label"], grid, root / "label.nii.gz", CLASSES)
    with contextlib.redirect_stdout(io.StringIO()):
        nnunet_dataset.prepare(root, [(image, label)], "CT", CLASSES)
        torch.manual_seed(0)
        trainer = nnunet_dataset.make_trainer(nnUNetTrainer, device)
        trainer.initialize()
    trainer.set_deep_supervision_enabled(False)
    return trainer


def with_torch_resampler(configuration: Any, device: str, threads: int) -> Any:
    entries = copy.deepcopy(configuration.configuration)
    for kind in ("data", "seg", "probabilities"):
        entries[f"resampling_fn_{kind}"] = "resample_torch_fornnunet"
        entries[f"resampling_fn_{kind}_kwargs"] = {
            "is_seg": kind == "seg",
            "device": torch.device(device),
            "num_threads": threads,
        }
    return ConfigurationManager(entries)


def benchmark(trainer: Any, scan: Path, settings: harness.Settings) -> None:
    device, default = torch.device(settings.device), trainer.configuration_manager

    def job(kind: type, configuration: Any, cases: int = 1) -> harness.Call:
        with contextlib.redirect_stdout(io.StringIO()):
            predictor = kind(use_mirroring=False, device=device, allow_tqdm=False)
        model = trainer.plans_manager, configuration, [trainer.network.state_dict()]
        predictor.manual_initialization(trainer.network, *model, trainer.dataset_json, "", None)
        # nnU-Net's other method would start processes, which gain nothing on one case.
        predict = getattr(predictor, "predict_from_files" + "_sequential" * (cases == 1))
        stems = [str(scan.with_name(f"mask{k}")) for k in range(cases)]

        def quietly() -> None:
            with contextlib.redirect_stdout(io.StringIO()):
                predict([[str(scan)]] * cases, stems)

        return quietly

    def mask() -> Any:
        return voxaug.load(scan.with_name("mask0.nii.gz"))[0]

    def network(calls: int) -> None:
        window = torch.rand(1, 1, *default.patch_size, device=device)
        with torch.inference_mode(), torch.autocast("cuda", enabled=device.type == "cuda"):
            for _ in range(calls):
                trainer.network(window)

    repeats = 5 if device.type == "cuda" else 0
    print_header("File to file")
    network(2)
    calls: list[None] = []
    with trainer.network.register_forward_hook(lambda *_: calls.append(None)):
        print_cost("voxaug", cost_of(job(Predictor, default), settings, repeats))
    windows, ours = len(calls) // (repeats + 1), mask()
    alone = cost_of(partial(network, windows), settings, repeats)
    print_cost(f"the network's {windows} calls alone", alone)
    print_cost("loading alone", cost_of(partial(voxaug.load, scan), settings, 3))
    if settings.wants("folder"):
        cost = cost_of(job(Predictor, default, FOLDER), settings)
        print_cost(f"voxaug, each of {FOLDER} scans", cost._replace(seconds=cost.seconds / FOLDER))
    for place in filter(lambda place: settings.wants(f"torch {place}"), {device.type, "cpu"}):
        configuration = with_torch_resampler(default, place, settings.threads)
        job(Predictor, configuration)()
        same_plans = mask()
        cost = cost_of(job(nnUNetPredictor, configuration), settings)
        print_cost(f"nnU-Net, torch resampler on {place}", cost, np.mean(mask() == same_plans))
    if settings.wants("default"):
        cost = cost_of(job(nnUNetPredictor, default), settings)
        print_cost("nnU-Net", cost, np.mean(mask() == ours))


def main() -> None:
    parser = harness.parser(__doc__)
    parser.add_argument("--shape", type=int, nargs=3, default=[512, 512, 400], help="the scan's")
    parser.add_argument("--grid", type=int, nargs=3, default=[244, 202, 224], help="the model's")
    os.environ.update(nnUNet_compile="f")
    with case_files(parser) as (options, files), tempfile.TemporaryDirectory() as folder:
        settings = harness.start(options, "nnunetv2")
        scan = write_ct(files["image"], options.shape, Path(folder, "scan_0000.nii.gz"))
        benchmark(untrained(files, options.grid, Path(folder), settings.device), scan, settings)


if __name__ == "__main__":
    main()
