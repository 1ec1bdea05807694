"""Keys whose voxels a step pairs must lie on one grid in the world."""

import warnings

import numpy as np
import pytest
import torch
from monai.data import MetaTensor

import voxaug.transforms as T
from every_transform import ARGUMENTS, make, sample
from parity import OBLIQUE, labels, moved, volume

KEYS = ["image", "label"]
TOLD = "lie on different grids in the world"


def grid_warnings(step, *samples):
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        for data in samples:
            step(data)
    return [str(warning.message) for warning in caught if TOLD in str(warning.message)]


def shifted(affine, *voxels):
    step = np.eye(4)
    step[: len(voxels), 3] = voxels
    return np.asarray(affine) @ step


def case(label_affine, label_shape=(6, 8, 4), device="cpu"):
    data = {"image": volume((1, 6, 8, 4)), "label": labels((1, *label_shape), affine=label_affine)}
    return moved(data, device)


def test_a_label_that_mirrors_its_image_is_told(device):
    mirror = shifted(np.diag([-1.0, 1, 1, 1]), -3)
    data = {
        "image": MetaTensor(torch.tensor([1.0, 1, 1, 101]).reshape(1, 4, 1, 1), mirror),
        "label": MetaTensor(torch.tensor([1.0, 0, 0, 0]).reshape(1, 4, 1, 1)),
    }
    data["label"].meta["filename_or_obj"] = "seg.nii"
    crop = T.RandCropByPosNegLabeld(KEYS, "label", 1, pos=1, neg=0)
    with pytest.warns(UserWarning, match=rf"key 'label' \(seg.nii\) and key 'image' {TOLD}"):
        crop(moved(data, device))
    aligned = T.Compose(
        [T.Orientationd(KEYS, "RAS"), T.RandCropByPosNegLabeld(KEYS, "label", 1, 1, 0)]
    )
    assert grid_warnings(aligned, moved(data, device)) == []
    assert aligned(moved(data, device))[0]["image"].item() == 101


GOES_BY_EACH_AFFINE = {"Orientationd", "Spacingd", "ResampleToMatchd"}
MOVES = ("Crop", "Pad", "Flip", "Rotate", "Zoom", "Resize", "Elastic", "Transpose", "Concat")


@pytest.mark.parametrize(
    "name",
    [
        name
        for name in ARGUMENTS
        if name.endswith("Affined") or name in GOES_BY_EACH_AFFINE or any(m in name for m in MOVES)
    ],
)
def test_every_step_that_moves_two_keys_looks_at_their_grids(name, device):
    data = moved(sample(), device)
    if "2D" in name:
        data |= {key: data[key][..., 0] for key in KEYS}
    step = lambda: make(name, **{"image_keys" if "Box" in name else "keys": KEYS})
    assert grid_warnings(step(), data) == []
    data["label"].affine = torch.tensor(shifted(data["label"].affine, 1))
    assert len(grid_warnings(step(), data)) == (name not in GOES_BY_EACH_AFFINE)


@pytest.mark.parametrize(
    "step",
    [
        lambda: T.RandCropByPosNegLabeld("image", "label", 2),
        lambda: T.RandCropByLabelClassesd("label", "label", 2, num_classes=4, image_key="image"),
        lambda: T.RandWeightedCropd("image", "label", 2),
        lambda: T.CropForegroundd("image", "label"),
        lambda: T.FgBgToIndicesd("label", image_key="image"),
        lambda: T.ClassesToIndicesd("label", num_classes=4, image_key="image"),
    ],
)
def test_the_key_that_guides_a_step_counts_too(step, device):
    assert grid_warnings(step(), case(OBLIQUE, device=device)) == []
    assert len(grid_warnings(step(), case(shifted(OBLIQUE, 0, 0, 1), device=device))) == 1


@pytest.mark.parametrize(
    ("affine", "is_told"),
    [
        (OBLIQUE.astype(np.float32), False),
        (shifted(OBLIQUE, 0.4, -0.4, 0.4), False),
        (shifted(OBLIQUE, 0, -0.6), True),
        (OBLIQUE @ np.diag([1, 1.05, 1, 1]), False),
        (OBLIQUE @ np.diag([1, 1.1, 1, 1]), True),
        (OBLIQUE[:, [1, 0, 2, 3]], True),
    ],
)
def test_half_a_voxel_at_any_corner_is_the_limit(affine, is_told):
    assert len(grid_warnings(T.Flipd(KEYS), case(affine))) == is_told


def test_one_field_of_view_at_two_resolutions_may_be_flipped_but_not_cropped():
    coarse = case(shifted(OBLIQUE, 0.5, 0.5, 0.5) @ np.diag([2, 2, 2, 1]), (3, 4, 2))
    assert grid_warnings(T.Compose([T.Flipd(KEYS), T.Resized(KEYS, 4)]), coarse) == []
    assert len(grid_warnings(T.CenterSpatialCropd(KEYS, 2), coarse)) == 1
    assert len(grid_warnings(T.Flipd(KEYS), case(OBLIQUE, (3, 4, 2)))) == 1


def test_one_grid_may_be_written_in_lps_and_in_ras():
    data = case(np.diag([-1, -1, 1, 1]) @ OBLIQUE)
    data["label"].meta["space"] = "LPS"
    assert grid_warnings(T.Flipd(KEYS), data) == []


def test_a_plain_array_has_no_grid_to_compare():
    data = case(OBLIQUE)
    data["label"] = data["label"].as_tensor()
    assert grid_warnings(T.Compose([T.Flipd(KEYS), T.Rotate90d(KEYS)]), data) == []


def test_the_keys_after_a_plain_array_are_compared():
    data = case(shifted(OBLIQUE, 2)) | {"weights": np.ones((1, 6, 8, 4))}
    assert len(grid_warnings(T.Flipd(["weights", *KEYS]), data)) == 1


def test_a_chain_warns_once():
    chain = T.Compose([T.RandSpatialCropSamplesd(KEYS, 3, 2), T.Flipd(KEYS), T.Rotate90d(KEYS)])
    data = case(shifted(OBLIQUE, 2))
    assert len(grid_warnings(chain.batch, [data, data], [data])) == 1
