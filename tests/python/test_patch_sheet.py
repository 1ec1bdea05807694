"""The demo's picture of a batch of patches, and its PNG file."""

import numpy as np
import pytest
from PIL import Image

from voxaug._png import patch_sheet, write_png


def test_png_holds_the_pixels(tmp_path):
    rgb = np.random.default_rng(0).integers(0, 256, (5, 7, 3), dtype=np.uint8)[::-1]
    write_png(tmp_path / "noise.png", rgb)
    with Image.open(tmp_path / "noise.png") as picture:
        np.testing.assert_array_equal(np.asarray(picture), rgb)


@pytest.mark.parametrize("rgb", [np.zeros((4, 4, 3)), np.zeros((4, 4), np.uint8)])
def test_png_refuses_other_arrays(tmp_path, rgb):
    with pytest.raises(ValueError, match="expected uint8"):
        write_png(tmp_path / "bad.png", rgb)


def test_sheet_shows_the_middle_slice_from_the_feet():
    images = np.zeros((1, 1, 8, 8, 5))
    images[0, 0, -1, -1, 2] = 1.5  # Right and anterior, and brighter than white.
    sheet = patch_sheet(images, np.zeros_like(images))
    white = np.argwhere((sheet == 255).all(axis=2))
    assert len(white) == 32 * 32
    assert white.max() < len(sheet) / 4


def test_sheet_tints_each_class_of_the_most_labelled_slice():
    labels = np.zeros((1, 1, 8, 8, 5), np.uint8)
    labels[0, 0, 0, 0, 2] = 9
    labels[0, 0, 1:6, 3, 4] = [1, 2, 3, 4, 5]

    def tints(grey):
        pixels = patch_sheet(np.full(labels.shape, grey), labels).reshape(-1, 3)
        return {tuple(pixel) for pixel in pixels[np.ptp(pixels, axis=1) > 0].tolist()}

    assert len(tints(0.2)) == 5
    assert tints(0.2).isdisjoint(tints(0.8))


def test_sheet_has_a_tile_for_each_patch():
    images = np.ones((6, 1, 16, 8, 3))
    sheet = patch_sheet(images, np.zeros_like(images))
    assert (sheet == 255).all(axis=2).sum() == 6 * 256 * 128


def test_sheet_refuses_labels_of_another_shape():
    with pytest.raises(ValueError, match="one shape"):
        patch_sheet(np.zeros((2, 1, 4, 4, 4)), np.zeros((1, 1, 4, 4, 4)))
