"""The synthetic CT that the demo, the tutorial and the tests use."""

import numpy as np
import pytest

from voxaug.phantom import LABELS, make_phantom


@pytest.fixture(scope="module")
def phantom():
    return make_phantom()


def centre_of(mask, affine):
    return affine[:3, :3] @ np.argwhere(mask).mean(axis=0) + affine[:3, 3]


def test_phantom_has_the_shape_and_spacing_asked_for():
    image, label, affine = make_phantom((41, 31, 21), (1.0, 2.0, 5.0))
    assert (image.shape, image.dtype) == ((41, 31, 21), np.int16)
    assert (label.shape, label.dtype) == ((41, 31, 21), np.uint8)
    assert affine.tolist() == [[1, 0, 0, -20], [0, 2, 0, -30], [0, 0, 5, -50], [0, 0, 0, 1]]


@pytest.mark.parametrize("shape", [(32, 32, 16), (64, 40, 90), (122, 101, 112)])
def test_every_organ_is_there_at_any_size(shape):
    _, label, _ = make_phantom(shape, seed=3)
    assert np.unique(label).tolist() == [0, *LABELS.values()]


def test_organs_lie_on_their_own_sides(phantom):
    image, label, affine = phantom
    liver, spleen, right_kidney, left_kidney, aorta = (
        centre_of(label == number, affine) for number in LABELS.values()
    )
    assert min(liver[0], right_kidney[0]) > 0 > max(spleen[0], left_kidney[0], aorta[0])
    assert liver[2] > right_kidney[2]
    assert spleen[2] > left_kidney[2]
    assert centre_of(image > 400, affine)[1] < aorta[1]


def test_body_nearly_fills_a_border_of_air(phantom):
    image, label, _ = phantom
    body = image > -500
    assert not body[[0, -1]].any()
    assert not body[:, [0, -1]].any()
    assert body.any(axis=(1, 2)).mean() > 0.9
    assert body.any(axis=(0, 2)).mean() > 0.85
    assert 90 < np.median(image[label == LABELS["liver"]]) < 120


def test_seed_decides_the_phantom():
    first, again, other = (make_phantom((40, 40, 40), seed=seed) for seed in (1, 1, 2))
    np.testing.assert_array_equal(first[0], again[0])
    np.testing.assert_array_equal(first[1], again[1])
    assert not np.array_equal(first[1], other[1])


@pytest.mark.parametrize(
    ("name", "value"), [("shape", (8, 8)), ("shape", (8, 0, 8)), ("spacing", (1, np.nan, 1))]
)
def test_phantom_refuses_a_bad_grid(name, value):
    with pytest.raises(ValueError, match=name):
        make_phantom(**{name: value})


def test_the_path_of_the_first_release_still_works():
    from voxaug import _phantom

    assert (_phantom.LABELS, _phantom.make_phantom) == (LABELS, make_phantom)
