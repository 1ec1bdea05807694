"""Where rounding or a convention decides a voxel: what equals MONAI, and what is meant not to."""

import monai.transforms
import nibabel as nib
import numpy as np
import pytest
import torch
from monai.data import MetaTensor

import voxaug.transforms as T
from parity import assert_values, to_numpy


def numbered(*shape):
    return torch.arange(float(np.prod(shape))).reshape(1, *shape)


def assert_same_spacing(image, device):
    ours = T.Spacing((1.5, 1.5, 2), mode="nearest")(image.to(device))
    theirs = monai.transforms.Spacing((1.5, 1.5, 2), mode="nearest")(image)
    np.testing.assert_array_equal(to_numpy(ours), to_numpy(theirs))


def test_nearest_spacing_of_the_spinal_cord(data_dir, device):
    path = data_dir / "mr" / "spine_multicontrast" / "cord_seg.nii.gz"
    assert_same_spacing(T.LoadImage(ensure_channel_first=True)(path), device)


@pytest.mark.parametrize("angles", [(0.3, 0, 0), (0, 0, 0.16), (0.3, -0.2, 0.1), (1, 2, 0.5)])
def test_nearest_spacing_of_an_oblique_scan(angles, device):
    """Every other sample is within the rounding of the float32 affine of a tie."""
    affine = nib.affines.from_matvec(nib.eulerangles.euler2mat(*angles), [-64, 20, 3])
    image = MetaTensor(numbered(31, 28, 9), torch.tensor(affine.astype(np.float32)).double())
    assert_same_spacing(image, device)


ELASTIC = {"Rand3DElasticd": ((1, 2), (1, 2)), "Rand2DElasticd": ((3, 3), (1, 2))}


@pytest.mark.parametrize("size", [(5, 6, 7), (6, 6, 6), (11, 12, 13)])
@pytest.mark.parametrize("name", ELASTIC)
def test_ties_of_an_elastic_step_that_does_not_fire(name, size, device):
    rank = int(name[4])
    image = numbered(*(8, 9, 10)[:rank])

    def run(library, image):
        options = {"prob": 0, "spatial_size": size[:rank], "mode": "nearest"}
        return to_numpy(getattr(library, name)("a", *ELASTIC[name], **options)({"a": image})["a"])

    np.testing.assert_array_equal(run(T, image.to(device)), run(monai.transforms, image))


def test_an_elastic_step_that_does_not_fire_adds_no_rounding_noise(device):
    """MONAI's makes background a little positive, which a later crop takes for tissue."""
    image = (numbered(8, 9, 10) % 7 > 3).float()
    ours, theirs = (
        library.Rand3DElasticd("a", (1, 2), (1, 2), prob=0)({"a": data})["a"]
        for library, data in [(T, image.to(device)), (monai.transforms, image)]
    )
    np.testing.assert_array_equal(to_numpy(ours), image)
    assert 0 < theirs[image == 0].max() < 1e-12


def test_a_shift_out_of_a_single_slice_is_as_far_as_the_affine_says(device):
    image = MetaTensor(torch.ones(1, 4, 4, 1))
    ours, theirs = (
        library.Affine(translate_params=(0, 0, 0.5), padding_mode="zeros", image_only=True)(data)
        for library, data in [(T, image.to(device)), (monai.transforms, image)]
    )
    assert_values(ours.affine, theirs.affine)
    assert ours.affine[2, 3] == 0.5
    assert (float(ours.mean()), float(theirs.mean())) == (0.5, 0.75)


def test_a_margin_is_padded_unless_allow_smaller_is_given(device):
    """MONAI before 1.5 has the other default."""
    image = torch.ones(1, 3, 3, device=device)
    assert T.CropForeground(margin=2)(image).shape == (1, 7, 7)
    assert T.CropForegroundd("a", "a", margin=2)({"a": image})["a"].shape == (1, 7, 7)
    assert T.CropForeground(margin=2, allow_smaller=True)(image).shape == (1, 3, 3)
