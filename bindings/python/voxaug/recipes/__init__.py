"""Ready chains, built from the ordinary transforms."""

from voxaug.recipes._nnunet import nnunet, nnunet_locations

__all__ = ["nnunet", "nnunet_locations"]
