"""The conversions that `prepare` uses."""

from voxaug._to_numpy import ras_affine, to_numpy

__all__ = ["ras_affine", "to_numpy"]
