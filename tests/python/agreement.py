"""What it means for two masks to agree."""

import numpy as np


def assert_agree(mask, expected, leads, near):
    """99.99% of the voxels are equal, and at each other one the peer's lead is below `near`."""
    mask, expected = np.asarray(mask), np.asarray(expected)
    assert mask.shape == expected.shape
    assert len(np.unique(expected)) > 1
    differs = mask != expected
    assert differs.mean() <= 1e-4
    assert np.asarray(leads)[differs].max(initial=0) < near


def leads_of(probabilities, are_regions=False):
    """How far each voxel is from another class."""
    probabilities = np.asarray(probabilities)
    if are_regions:
        return np.abs(probabilities - 0.5).min(0)
    second, first = np.partition(probabilities, -2, axis=0)[-2:]
    return first - second
