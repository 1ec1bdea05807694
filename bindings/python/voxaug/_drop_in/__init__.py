"""Replaces MONAI's classes with ours, in this process and in those that it starts."""

import os
import re
from importlib.util import find_spec
from pathlib import Path

from voxaug import _core, _settings, _usage
from voxaug._drop_in import report
from voxaug._drop_in.swap import swap_names
from voxaug._errors import Error, UnsupportedError

DEVICE = "VOXAUG_RUN"
"""The environment variable that names the device. `site/sitecustomize.py` looks for it."""


def install(device: object = None) -> None:
    """Replace MONAI's transforms, datasets, loaders and inferers with voxaug's.

    The program then runs as it would under `voxaug run`. Call this before importing any name from
    MONAI. It also applies to the processes that this one starts, and a report is printed at exit.

    Args:
        device: where loaders cache and augment, and where they deliver their batches. None means
            the CPU, or the device of an enclosing `voxaug run`.
    """
    announce(device)
    begin()


def announce(device: object) -> None:
    """Sets the environment so that Python processes started from this one replace MONAI too."""
    name = str(device or os.environ.get(DEVICE, "cpu"))
    if not re.fullmatch(r"cpu|cuda(:[0-9]+)?", name):
        raise Error(f"device must be cpu, cuda or cuda:N, got {device!r}")
    if name != "cpu" and not _core.built_with_cuda():
        raise UnsupportedError(f"device {name}: this build of voxaug has no CUDA")
    if find_spec("monai") is None:
        raise UnsupportedError("there is no MONAI to stand in for: pip install monai")
    os.environ[DEVICE] = name
    site = str(Path(__file__).with_name("site"))
    paths = [path for path in os.environ.get("PYTHONPATH", "").split(os.pathsep) if path]
    os.environ["PYTHONPATH"] = os.pathsep.join(dict.fromkeys([site, *paths]))


def begin() -> None:
    """Replaces MONAI's classes in this process, whose environment `announce` has set."""
    is_first = not _settings.is_installed()
    _settings.drop_in_device = os.environ[DEVICE]
    if is_first:
        report.print_at_exit()
        _usage.start()
        swap_names()
