"""Scans of any size, made from one small case."""

from collections.abc import Sequence
from pathlib import Path

import nibabel
import numpy as np
import torch
from torch.nn import functional


def write_ct(source: Path, shape: Sequence[int], path: Path, seed: int = 0) -> Path:
    """In int16, with 15 HU of noise, so that it compresses no better than a real one."""
    voxels, affine = _resized(source, shape, "trilinear")
    noise = torch.randn(voxels.shape, generator=torch.Generator().manual_seed(seed))
    nibabel.save(nibabel.Nifti1Image((voxels + 15 * noise).short().numpy(), affine), path)
    return path


def write_label(source: Path, shape: Sequence[int], path: Path, classes: int) -> Path:
    voxels, affine = _resized(source, shape, "nearest")
    nibabel.save(nibabel.Nifti1Image((voxels * (voxels < classes)).byte().numpy(), affine), path)
    return path


def _resized(source: Path, shape: Sequence[int], mode: str) -> tuple[torch.Tensor, np.ndarray]:
    scan = nibabel.Nifti1Image.from_filename(source)
    voxels = torch.from_numpy(np.asarray(scan.dataobj, np.float32))[None, None]
    affine = scan.affine @ np.diag([*np.divide(scan.shape, shape), 1])
    return functional.interpolate(voxels, tuple(shape), mode=mode)[0, 0], affine
