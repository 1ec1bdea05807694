"""The path of `voxaug.phantom` in release 0.1.0, whose examples import it."""

from voxaug.phantom import LABELS, make_phantom

__all__ = ["LABELS", "make_phantom"]
