"""The settings for nnU-Net's trainers with voxaug, which the command and the trainers share.

They travel in the environment, since nnU-Net gives a trainer no arguments of its own.
"""

import math
import os
from collections.abc import Callable
from typing import Any, NamedTuple

from voxaug._errors import Error


def _seed(text: str) -> int:
    if not (text.isdecimal() and int(text) < 2**64):
        raise ValueError("a whole number from 0 to 2**64 - 1")
    return int(text)


def _gibibytes(text: str) -> float:
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if not 0 <= number < math.inf:
        raise ValueError("a number of GiB, 0 or more")
    return number * 2**30


class Setting(NamedTuple):
    flag: str
    variable: str
    parse: Callable[[str], Any]
    help: str

    def get(self, default: Any = None) -> Any:
        text = os.environ.get(self.variable)
        try:
            return self.parse(text) if text else default
        except ValueError as wanted:
            raise Error(f"{self.flag} or {self.variable} needs {wanted}, got {text!r}") from None


SEED = Setting("--seed", "VOXAUG_SEED", _seed, "of the batches and the first weights")
GPU_BUDGET = Setting("--gpu-budget", "VOXAUG_GPU_BUDGET", _gibibytes, "GiB for cases on the GPU")
HOST_BUDGET = Setting("--host-budget", "VOXAUG_HOST_BUDGET", _gibibytes, "GiB for cases in RAM")
SETTINGS = SEED, GPU_BUDGET, HOST_BUDGET
