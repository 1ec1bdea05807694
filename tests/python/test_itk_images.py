"""Images of ITK and SimpleITK, to ours and back."""

import gc

import numpy as np
import pytest
import SimpleITK
import torch
from monai.data import MetaTensor

import itk
import voxaug
import voxaug.transforms as T

SHEARED = np.array(
    [[0.56, -0.66, 0.25, -11.5], [0.42, 0.88, 0, 20.25], [0, 0.055, -2.5, 7], [0, 0, 0, 1]]
)

both_libraries = pytest.mark.parametrize("convert", [voxaug.to_itk, voxaug.to_simpleitk])


def counting(shape, dtype=np.float32):
    affine = SHEARED.copy()
    if len(shape) == 3:
        affine[2], affine[:, 2] = np.eye(4)[2], np.eye(4)[2]
    return voxaug.Image(np.arange(np.prod(shape)).reshape(shape).astype(dtype), affine)


def assert_same_voxels_in_same_places(theirs, ours, start=0):
    """The other library says where each voxel lies and what it holds."""
    rank = len(ours.shape) - 1
    for voxel in np.ndindex(ours.shape[1:]):
        index = (np.array(voxel) + start).tolist()
        ras = ours.affine[:rank, :rank] @ voxel + ours.affine[:rank, 3]
        lps = list(theirs.TransformIndexToPhysicalPoint(index))
        np.testing.assert_allclose(lps, ras * [-1, -1, 1][:rank], atol=1e-12)
        pixel = theirs.GetPixel(index)
        pixel = [pixel[c] for c in range(ours.shape[0])] if ours.shape[0] > 1 else [pixel]
        assert pixel == ours.array[(slice(None), *voxel)].tolist()


@both_libraries
@pytest.mark.parametrize("dtype", [np.uint8, np.int16, np.float32])
@pytest.mark.parametrize("shape", [(1, 4, 3, 2), (3, 4, 3, 2), (1, 4, 3), (2, 4, 3), (1, 3, 1, 1)])
def test_an_image_keeps_its_voxels_and_its_place(convert, dtype, shape):
    image = counting(shape, dtype)
    theirs = convert(image)
    assert_same_voxels_in_same_places(theirs, image)
    back = voxaug.from_itk(theirs)
    np.testing.assert_array_equal(back.array, image.array, strict=True)
    np.testing.assert_array_equal(back.affine, image.affine)


@both_libraries
def test_no_bit_of_an_affine_is_lost(convert):
    for rows in np.random.default_rng(0).normal(size=(50, 3, 4)):
        image = voxaug.Image(np.zeros((1, 2, 2, 2), np.uint8), [*rows, [0, 0, 0, 1]])
        np.testing.assert_array_equal(voxaug.from_itk(convert(image)).affine, image.affine)


def test_a_view_of_a_region_that_does_not_start_at_zero():
    theirs = voxaug.to_itk(counting((1, 4, 3, 2)))
    theirs.SetRegions(itk.ImageRegion[3]([3, -2, 5], [4, 3, 2]))
    ours = voxaug.from_itk(theirs)
    ours.array[0, 1, 0, 0] = -7
    assert theirs.GetPixel([4, -2, 5]) == -7
    assert_same_voxels_in_same_places(theirs, ours, start=np.array([3, -2, 5]))


def test_the_voxels_of_a_reader_are_kept_when_it_runs_again(tmp_path):
    for value in (1, 7):
        voxaug.save(tmp_path / f"{value}.nii", np.full((4, 3, 2), value, np.float32), np.eye(4))
    reader = itk.ImageFileReader[itk.Image[itk.F, 3]].New(FileName=str(tmp_path / "1.nii"))
    first = voxaug.from_itk(reader.GetOutput())
    reader.SetFileName(str(tmp_path / "7.nii"))
    second = voxaug.from_itk(reader.GetOutput())
    assert (first.array.mean(), second.array.mean()) == (1, 7)


@both_libraries
def test_the_voxels_outlive_the_image_that_they_came_from(convert):
    # Large enough that freeing it would unmap it.
    ours = voxaug.from_itk(convert(voxaug.Image(np.ones((1, 256, 256, 160), np.float32))))
    gc.collect()
    assert ours.array.min() == ours.array.max() == 1


@both_libraries
@pytest.mark.parametrize("space", ["RAS", "LPS"])
def test_a_meta_tensor_from_any_device(convert, device, space):
    image = counting((2, 4, 3, 2))
    affine = image.affine * [[-1], [-1], [1], [1]] if space == "LPS" else image.affine
    tensor = MetaTensor(torch.tensor(image.array), torch.tensor(affine), {"space": space})
    assert_same_voxels_in_same_places(convert(tensor.to(device)), image)


@both_libraries
@pytest.mark.parametrize(("given", "held"), [("?", "u1"), ("f2", "f4"), (">i2", "i2")])
def test_types_that_itk_lacks_keep_their_values(convert, given, held):
    image = counting((1, 4, 3, 2), given)
    back = voxaug.from_itk(convert(image)).array
    np.testing.assert_array_equal(back, image.array.astype(held), strict=True)


def test_an_oblique_file_is_where_our_reader_puts_it(data_dir):
    path = data_dir / "mr" / "spine_multicontrast" / "T2w.nii.gz"
    array, affine = voxaug.load(path)
    image = T.EnsureChannelFirst()(voxaug.from_itk(SimpleITK.ReadImage(path)))
    np.testing.assert_array_equal(image.array, array[None])
    np.testing.assert_allclose(image.affine, affine, atol=1e-5)


def test_a_transform_keeps_each_voxel_where_it_was(device):
    theirs = voxaug.to_simpleitk(counting((1, 6, 5, 4)))
    image = voxaug.from_itk(theirs)
    image.array = torch.from_numpy(image.array).to(device)
    chain = T.Compose([T.Orientation("PIR"), T.CenterSpatialCrop(3)])
    patch = voxaug.to_simpleitk(chain(image))
    for index in np.ndindex(3, 3, 3):
        point = patch.TransformIndexToPhysicalPoint(index)
        assert patch[index] == theirs[theirs.TransformPhysicalPointToIndex(point)]


@both_libraries
@pytest.mark.parametrize(
    ("image", "message"),
    [
        (np.zeros((1, 2, 2)), "expected an Image or a MetaTensor, got ndarray"),
        (voxaug.Image(np.zeros((2, 2))), "channels and then two or three"),
        (voxaug.Image(np.zeros((2, 1, 2, 2)), [np.eye(4)] * 2), "expected one image"),
        (voxaug.Image(np.zeros((1, 2, 2)), np.diag([1, 0, 1, 1])), "finite and invertible"),
        (voxaug.Image(np.zeros((1, 2, 2)), np.diag([1, np.nan, 1, 1])), "finite and invertible"),
    ],
)
def test_what_itk_cannot_hold_is_refused(convert, image, message):
    with pytest.raises(voxaug.Error, match=message):
        convert(image)


def test_a_pixel_type_that_is_not_wrapped_is_named():
    with pytest.raises(voxaug.Error, match=r"float32, .* but not of int8"):
        voxaug.to_itk(counting((2, 2, 2, 2), np.int8))


def test_what_is_no_image_is_refused():
    with pytest.raises(voxaug.Error, match="got ndarray"):
        voxaug.from_itk(np.zeros((2, 2)))
    with pytest.raises(voxaug.Error, match="two or three dimensions, got 4"):
        voxaug.from_itk(SimpleITK.Image([2] * 4, SimpleITK.sitkUInt8))
    with pytest.raises(voxaug.Error, match="holds no voxels"):
        voxaug.from_itk(itk.Image[itk.F, 3].New())
