"""Run a MONAI script or module as it is, with voxaug's transforms, datasets and loaders."""

import argparse
import os
import sys
from pathlib import Path

from voxaug import _drop_in
from voxaug._command import _options
from voxaug._errors import Error, MissingFileError


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.usage = "%(prog)s [-h] [--device DEVICE] (SCRIPT | -m MODULE) [ARGUMENTS ...]"
    _options.add_device(parser, "cpu")
    parser.add_argument("-m", dest="is_module", action="store_true", help="as for python")
    parser.add_argument(
        "program", nargs=argparse.REMAINDER, help="the script or the module, and its arguments"
    )


def run(options: argparse.Namespace) -> int:
    if not options.program:
        raise Error("run needs a script, or -m and a module")
    if not (options.is_module or Path(options.program[0]).exists()):
        raise MissingFileError(f"{options.program[0]}: there is no such file")
    _options.require_device(options.device)
    _drop_in.announce(options.device)
    # Python itself then runs the program, with its usual names, signals and exit status.
    os.execv(sys.executable, [sys.executable, *["-m"] * options.is_module, *options.program])
