"""Train and predict with nnU-Net, on voxaug's engine."""

import argparse
import os
import sys
import traceback
from importlib import import_module
from pathlib import Path

import voxaug
from voxaug._command import _nnunet_predict
from voxaug._errors import Error
from voxaug._nnunet_settings import SETTINGS

_TRAINERS = Path(voxaug.__file__).parent / "nnunet" / "external"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "action",
        choices=("train", "predict", "trainers"),
        help="`train` takes nnUNetv2_train's arguments, and `predict` nnUNetv2_predict's; "
        "`trainers` prints the folder to list in nnUNet_extTrainer",
    )
    parser.add_argument("arguments", nargs=argparse.REMAINDER, help="see `ACTION --help`")
    parser.set_defaults(parser_type=type(parser))


def run(options: argparse.Namespace) -> int:
    if options.action == "train":
        return _train(options.arguments)
    if options.action == "predict":
        parser = options.parser_type(prog="voxaug nnunet predict")
        _nnunet_predict.add_arguments(parser)
        return _nnunet_predict.run(parser.parse_args(options.arguments))
    if options.arguments:
        raise Error(f"nnunet trainers takes no arguments, got {' '.join(options.arguments)}")
    print(_TRAINERS)
    return 0


def _train(arguments: list[str]) -> int:
    parser = argparse.ArgumentParser(usage=argparse.SUPPRESS, add_help=False, allow_abbrev=False)
    parser.add_argument("-tr", default="nnUNetTrainer", help=argparse.SUPPRESS)
    own = parser.add_argument_group("voxaug's options, beside those of nnUNetv2_train below")
    for setting in SETTINGS:
        own.add_argument(setting.flag, dest=setting.variable, metavar="N", help=setting.help)
    given, theirs = parser.parse_known_args(arguments)
    if {"-h", "--help"} & set(theirs):
        print(parser.format_help())
    for setting in SETTINGS:
        if (text := getattr(given, setting.variable)) is not None:
            os.environ[setting.variable] = text
        setting.get()  # A mistake shows now, and not after the first steps.

    import_module("voxaug.nnunet")
    folders = filter(None, [str(_TRAINERS), os.environ.get("nnUNet_extTrainer")])  # noqa: SIM112
    os.environ["nnUNet_extTrainer"] = os.pathsep.join(folders)  # noqa: SIM112
    sys.argv = ["voxaug nnunet train", *theirs, "-tr", f"voxaug:{given.tr}"]
    try:
        import_module("nnunetv2.run.run_training").run_training_entry()
    except (Error, BrokenPipeError):
        raise
    except Exception:  # It may be in the user's own trainer, where one line would not do.
        traceback.print_exc()
        return 1
    return 0
