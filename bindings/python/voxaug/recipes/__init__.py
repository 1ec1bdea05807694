"""Ready chains, built from the ordinary transforms."""

from voxaug.recipes._mr import mr_artifacts, synthseg
from voxaug.recipes._nnunet import nnunet, nnunet_locations

__all__ = ["mr_artifacts", "nnunet", "nnunet_locations", "synthseg"]
