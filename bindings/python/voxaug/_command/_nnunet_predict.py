"""`voxaug nnunet predict`."""

import argparse
import os
from pathlib import Path
from typing import Any

from voxaug import _ranks
from voxaug._errors import Error, MissingFileError

_NAMING_FLAGS = {"d": None, "c": None, "tr": "nnUNetTrainer", "p": "nnUNetPlans"}


def add_arguments(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("-i", required=True, metavar="FOLDER", help="the scans, named as CASE_0000.nii.gz")
    add("-o", required=True, metavar="FOLDER", help="where the masks go")
    add("-m", metavar="FOLDER", help="the model's folder, in place of -d, -c, -tr and -p")
    add("-d", metavar="DATASET", help="its name or number")
    add("-c", metavar="CONFIGURATION", help="such as 3d_fullres")
    add("-tr", metavar="TRAINER", help="default: nnUNetTrainer")
    add("-p", metavar="PLANS", help="default: nnUNetPlans")
    add(
        "-f", nargs="+", default=[*"01234"], metavar="FOLD", help="numbers, or all; default: 0 to 4"
    )
    add("-chk", default="checkpoint_final.pth", metavar="NAME", help="the checkpoint of each fold")
    add("-step_size", type=float, default=0.5, help="between windows, as a share of their size")
    add("--disable_tta", action="store_true", help="do not average over mirrors")
    add("--save_probabilities", action="store_true", help="write them too, as .npz")
    add("--continue_prediction", "--c", action="store_true", help="skip the finished cases")
    add("-prev_stage_predictions", metavar="FOLDER", help="the masks of a cascade's first stage")
    add(
        "--postprocessing",
        nargs="?",
        const=True,
        metavar="PKL",
        help="apply the model's postprocessing.pkl, or this one",
    )
    for flag, work in (("npp", "read"), ("nps", "write")):
        add(
            f"-{flag}",
            type=int,
            default=os.environ.get(f"nnUNet_{flag}") or 3,
            metavar="N",
            help=f"threads that {work} cases",
        )
    add(
        "-num_parts",
        type=int,
        metavar="N",
        help="how many processes share the cases; default: the ranks of torchrun or Slurm",
    )
    add("-part_id", type=int, metavar="K", help="this one's number, from 0")
    add("-device", default="cuda", help="cuda, cuda:N, cpu or mps")
    add("--not_on_device", action="store_true", help="keep all but the network on the host")
    add("--disable_progress_bar", action="store_true", help="show no bars")
    add("--verbose", action="store_true", help="print the shape of each case")


def run(options: argparse.Namespace) -> int:
    if not 0 < options.step_size <= 1:
        raise Error(f"-step_size must be above 0 and at most 1, got {options.step_size}")
    if not Path(options.i).is_dir():
        raise MissingFileError(f"{options.i}: no such folder")
    is_launched = options.num_parts is None and options.part_id is None
    given = options.part_id or 0, 1 if options.num_parts is None else options.num_parts
    part, parts = _ranks.announced_rank() if is_launched else given

    from voxaug.nnunet import Predictor
    from voxaug.nnunet._folders import find_postprocessing

    folder = _model_folder(options)
    for fold in options.f:
        if not (checkpoint := folder / f"fold_{fold}" / options.chk).is_file():
            raise MissingFileError(f"{checkpoint}: no such file; choose the folds with -f")
    predictor = Predictor(
        tile_step_size=options.step_size,
        use_mirroring=not options.disable_tta,
        perform_everything_on_device=not options.not_on_device,
        device=_device(options.device, is_launched and parts > 1),
        verbose=options.verbose,
        allow_tqdm=not options.disable_progress_bar,
    )
    predictor.initialize_from_trained_model_folder(str(folder), options.f, options.chk)
    if file := options.postprocessing:
        predictor.load_postprocessing(
            find_postprocessing(folder, options.f) if file is True else file
        )
    predictor.predict_from_files(
        options.i,
        options.o,
        save_probabilities=options.save_probabilities,
        overwrite=not options.continue_prediction,
        num_processes_preprocessing=options.npp,
        num_processes_segmentation_export=options.nps,
        folder_with_segs_from_prev_stage=options.prev_stage_predictions,
        num_parts=parts,
        part_id=part,
    )
    return 0


def _model_folder(options: argparse.Namespace) -> Path:
    given = [flag for flag in _NAMING_FLAGS if getattr(options, flag)]
    if options.m and given:
        raise Error(f"-m names the model already, so -{given[0]} would be ignored")
    if options.m:
        return Path(options.m)
    if not (options.d and options.c):
        raise Error("name the model with -d and -c, or its folder with -m")
    from nnunetv2.utilities.file_path_utilities import get_output_folder

    dataset, configuration, trainer, plans = (
        getattr(options, flag) or default for flag, default in _NAMING_FLAGS.items()
    )
    return Path(get_output_folder(dataset, trainer, plans, configuration))


def _device(name: str, is_one_of_many: bool) -> Any:
    import torch

    device = torch.device(name)
    if device.type == "cuda" and not torch.cuda.is_available():
        raise Error("torch finds no GPU; use -device cpu")
    if name == "cuda" and is_one_of_many:
        device = torch.device("cuda", _ranks.local_rank() % torch.cuda.device_count())
    return device
