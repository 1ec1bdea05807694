"""nnU-Net's trainers and its predictor, on voxaug's engine. docs/nnunet.md says how to use them."""

from importlib.util import find_spec as _find_spec

if _find_spec("nnunetv2") is None:
    raise ModuleNotFoundError("this needs nnU-Net: pip install 'voxaug[nnunet]'", name="nnunetv2")

from voxaug.nnunet._predictor import Predictor
from voxaug.nnunet._trainer import (
    VoxaugMixin,
    nnUNetTrainerVoxaug,
    nnUNetTrainerVoxaugDA5,
    with_voxaug,
)

__all__ = [
    "Predictor",
    "VoxaugMixin",
    "nnUNetTrainerVoxaug",
    "nnUNetTrainerVoxaugDA5",
    "with_voxaug",
]
