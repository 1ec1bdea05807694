"""What voxaug writes as PNG, TIFF and .npy, opened by other programs."""

import monai
import numpy as np
import pytest
import tifffile
import torch
from PIL import Image

import voxaug
import voxaug.transforms as T
from file_checks import ROTATED, assert_image, noise, read_with_itk
from parity import quietly
from told import silence, told_once

pytestmark = pytest.mark.usefixtures("picture_formats")


def read_with_pillow(path):
    with Image.open(path) as picture:
        return np.asarray(picture).swapaxes(0, 1)


@pytest.mark.parametrize("suffix", [".png", ".tif"])
@pytest.mark.parametrize(
    ("shape", "dtype"), [((5, 6), "u1"), ((5, 6), "u2"), ((5, 6, 3), "u1"), ((5, 6, 4), "u1")]
)
def test_a_picture_opens_everywhere(suffix, shape, dtype, tmp_path):
    array = noise(shape, dtype) * (np.iinfo(dtype).max // 127)
    with silence():
        voxaug.save(path := tmp_path / f"a{suffix}", array)
    for found in (voxaug.load(path), read_with_itk(path), [read_with_pillow(path)]):
        assert_image(found, array)


@pytest.mark.parametrize("dtype", ["i1", "i2", "u4", "i8", "f4", "f8"])
@pytest.mark.parametrize("shape", [(5, 6, 3), (5, 6, 7, 2), (5, 6, 2, 3)])
def test_a_tiff_stack_keeps_its_type_and_its_spacing_in_the_plane(dtype, shape, tmp_path):
    array, affine = noise(shape, dtype), np.diag([-0.25, -2, 1, 1])
    with silence():
        voxaug.save(path := tmp_path / "a.tif", array, affine)
    assert_image(voxaug.load(path), array, affine)
    assert_image([tifffile.imread(path).swapaxes(0, 2)], array)
    if len(shape) == 3 and array.itemsize < 8:
        assert_image(read_with_itk(path), array, affine)


@pytest.mark.parametrize("name", ["a.png", "a.tiff", "a.npy"])
def test_an_affine_that_is_lost_is_told(name, tmp_path):
    with told_once("does not hold the affine"):
        voxaug.save(tmp_path / name, noise((5, 6), "u1"), ROTATED)


@pytest.mark.parametrize(
    ("name", "array", "cause"),
    [
        ("a.png", noise((5, 6), "f4"), "uint8 or uint16, got float32"),
        ("a.png", noise(dtype="u1"), r"one slice of 1 to 4 channels, got the shape \(5, 6, 7\)"),
        ("a.tif", noise((5,)), r"got the shape \(5\)"),
        ("a.nii", noise(), "needs an affine"),
    ],
)
def test_what_a_format_cannot_hold_is_refused(name, array, cause, tmp_path):
    with pytest.raises(voxaug.Error, match=cause):
        voxaug.save(tmp_path / name, array)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("channels", "options"),
    [
        (1, {"scale": 255}),
        (3, {"scale": 255, "writer": "PILWriter"}),
        (1, {"scale": 65535, "output_dtype": np.uint16}),
        (1, {"scale": 255, "resample": True}),
        (3, {"scale": 255, "output_ext": "tif", "output_dtype": np.uint8}),
        (1, {"output_ext": ".tif"}),
    ],
)
def test_save_image_writes_the_pictures_that_monai_writes(channels, options, device, tmp_path):
    voxels = torch.from_numpy(noise((channels, 9, 14), "f4")) / 100 - 0.1
    meta = {"filename_or_obj": "a.png", "spatial_shape": np.array([20, 11])}
    options = {"output_ext": ".png", "print_log": False} | options
    ours = T.SaveImage(tmp_path / "ours", **options)
    ours(monai.data.MetaTensor(voxels.to(device), meta=meta))
    quietly(monai.transforms.SaveImage(tmp_path / "theirs", **options), voxels, meta)
    assert ours._twin is None
    written, expected = (next((tmp_path / side).rglob("a_*")) for side in ("ours", "theirs"))
    assert_image([read_with_pillow(written)], read_with_pillow(expected))


def test_sixteen_bits_are_not_cut_to_eight(tmp_path):
    save = T.SaveImage(tmp_path, output_ext=".png", scale=65535, print_log=False)
    save(np.full((1, 2, 2), 0.5, "f4"), filename=tmp_path / "a")
    assert_image([read_with_pillow(tmp_path / "a.png")], np.full((2, 2), 32767, "u2"))


def test_save_image_keeps_the_slices_of_a_volume_and_the_channels_of_an_array(tmp_path):
    volume, picture = noise((1, 5, 6, 3), "u1"), noise((2, 5, 6), "f4")
    for ending, array in [(".tif", volume), (".npy", picture)]:
        T.SaveImage(output_ext=ending, output_dtype=None)(array, filename=tmp_path / "a")
    assert_image([tifffile.imread(tmp_path / "a.tif").T], volume[0])
    assert_image([np.load(tmp_path / "a.npy")], np.moveaxis(picture, 0, -1))


def test_a_scale_that_cannot_apply_is_told(tmp_path):
    with pytest.raises(ValueError, match="scale must be 255 or 65535, got 100"):
        T.SaveImage(scale=100)
    with told_once("scale applies to PNG and TIFF"):
        T.SaveImage(scale=255)(noise((1, 5, 6)), filename=tmp_path / "a")
    assert_image(voxaug.load(tmp_path / "a.nii.gz"), noise((1, 5, 6))[0].astype("f4"))
