"""Imported only once torch has run out of memory."""

import torch

from voxaug import _errors


class OutOfMemoryError(_errors.OutOfMemoryError, torch.cuda.OutOfMemoryError):
    """Caught by programs that expect ours, and by those that expect torch's."""
