"""Morphology, distances and holes on real labels, beside SciPy."""

import numpy as np
import pytest
import torch
from monai.data import MetaTensor
from scipy import ndimage

import voxaug.transforms as T
from parity import OBLIQUE, assert_values, moved


def distance(mask, spacing):
    """To the nearest voxel of `mask`."""
    if not mask.any():
        return np.full(mask.shape, np.inf)
    return ndimage.distance_transform_edt(~mask, spacing).round(6)


def dilated(label, radius, spacing):
    classes = np.unique(label[label > 0])
    if not classes.size:
        return label
    distances = np.stack([distance(label == number, spacing) for number in classes])
    return np.where(distances.min(0) <= radius, classes[distances.argmin(0)], 0)


def eroded(label, radius, spacing):
    result = np.zeros_like(label)
    for number in np.unique(label):
        result[distance(label != number, spacing) > radius] = number
    return result


def opened(label, radius, spacing):
    return dilated(eroded(label, radius, spacing), radius, spacing)


def closed(label, radius, spacing):
    result = label.copy()
    for number in np.unique(label[label > 0]):
        mask = eroded(dilated(label == number, radius, spacing), radius, spacing)
        result[(mask > 0) & (result == 0)] = number
    return result


REFERENCES = {"dilate": dilated, "erode": eroded, "open": opened, "close": closed}


@pytest.mark.parametrize("operation", REFERENCES)
@pytest.mark.parametrize(("radius", "millimetres"), [(1, False), (2.3, False), (3.9, True)])
@pytest.mark.parametrize("is_mask", [True, False])
def test_a_ball_moves_the_borders(operation, radius, millimetres, is_mask, scan, device):
    label = scan["label"] > 4 if is_mask else scan["label"]
    spacing = np.linalg.norm(OBLIQUE[:3, : label.ndim - 1], axis=0) if millimetres else None
    result = T.Morphology(operation, radius, millimetres)(moved(label, device))
    assert result.dtype == label.dtype
    assert_values(result[0], REFERENCES[operation](label[0].numpy(), radius, spacing))


@pytest.mark.parametrize("shape", [(1, 1), (300, 2), (3, 700), (65, 129, 70), (1, 40, 1)], ids=str)
@pytest.mark.parametrize("share", [0.0005, 0.05, 0.7])
def test_distances_are_exact(shape, share, device):
    mask = np.random.default_rng(0).random(shape) > share
    mask.flat[0] = False
    result = T.DistanceTransformEDT()(torch.tensor(mask[None], device=device))
    np.testing.assert_allclose(result[0].cpu(), ndimage.distance_transform_edt(mask), rtol=1e-6)


@pytest.mark.parametrize("shape", [(150, 200), (40, 50, 131)], ids=str)
@pytest.mark.parametrize("share", [0.45, 0.65, 0.9])
def test_holes_of_any_form_are_filled(shape, share, device):
    mask = np.random.default_rng(0).random(shape) < share
    for connectivity in range(1, len(shape) + 1):
        step = T.FillHoles(connectivity=connectivity)
        result = step(MetaTensor(mask[None].astype(np.uint8)).to(device))
        neighbours = ndimage.generate_binary_structure(len(shape), connectivity)
        assert_values(result[0], ndimage.binary_fill_holes(mask, neighbours))
