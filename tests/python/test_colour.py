"""Colour and stain jitter on a real slide, beside torchvision and scikit-image."""

import numpy as np
import pytest
import skimage
import torch
from torchvision.transforms.v2 import functional

import voxaug
import voxaug.transforms as T
from parity import ARITHMETIC, assert_values, to_numpy, with_draws

JITTERS = ("brightness", "contrast", "saturation", "hue")


@pytest.fixture(scope="module")
def tile():
    return torch.tensor(skimage.data.immunohistochemistry()[100:231, 200:297]).permute(2, 0, 1)


@pytest.mark.parametrize("seed", range(8))
@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32], ids=str)
@pytest.mark.parametrize("channels", [1, 3])
def test_colour_jitter_is_torchvisions(seed, dtype, channels, tile, device):
    image = functional.to_dtype(tile[:channels], dtype, scale=True)
    step = T.RandColorJitterd("image", 0.5, 0.5, 0.9, 0.5, prob=1).set_random_state(seed)
    result, drawn = with_draws(step, {"image": image.to(device)})
    expected = image
    for name in filter(JITTERS.__contains__, drawn):
        expected = getattr(functional, f"adjust_{name}")(expected, drawn[name])
    assert result["image"].dtype == dtype
    difference = np.abs(to_numpy(result["image"]).astype(float) - expected.numpy())
    if dtype == torch.float32:
        assert difference.max() < ARITHMETIC
    else:  # Each change truncates, so a last bit can move a value by one, which later ones scale.
        assert difference.max() <= 3
        assert difference.mean() < 0.05


def test_the_order_of_the_changes_is_drawn(tile):
    step = T.RandColorJitterd("image", 0.1, 0.1, 0.1, prob=1).set_random_state(0)
    orders = {tuple(with_draws(step, {"image": tile})[1]) for _ in range(60)}
    assert len(orders) == 6


def test_stain_jitter_scales_and_shifts_each_stain(tile, device):
    image = tile.clamp(min=1) / 255
    step = T.RandStainJitterd("image", 0.3, 0.1, prob=1).set_random_state(0)
    result, drawn = with_draws(step, {"image": image.to(device)})
    stains = skimage.color.rgb_from_hed
    stains = stains / np.linalg.norm(stains, axis=1, keepdims=True)
    amounts = -np.log(image.permute(1, 2, 0).numpy()) @ np.linalg.inv(stains)
    expected = np.exp(-(amounts * drawn["scale"] + drawn["shift"]) @ stains).clip(0, 1)
    assert_values(result["image"], expected.transpose(2, 0, 1), ARITHMETIC)


def test_no_change_of_stain_keeps_every_byte(tile, device):
    assert_values(T.RandStainJitter(0, 0, prob=1)(tile.to(device)), tile)


@pytest.mark.parametrize("step", [T.RandColorJitter(0.1, prob=1), T.RandStainJitter(prob=1)])
def test_floats_beyond_white_get_a_warning_and_two_channels_an_error(step, tile):
    with pytest.warns(UserWarning, match="max_value"):
        step(tile.float())
    with pytest.raises(voxaug.Error, match="the shape"):
        step(tile[:2])


def test_wide_integers_need_their_white_named(tile):
    with pytest.raises(voxaug.Error, match="max_value must say what is white in int32"):
        T.RandStainJitter(prob=1)(tile.int())
    steps = [T.RandStainJitter(prob=1, max_value=255).set_random_state(0) for _ in range(2)]
    assert_values(steps[0](tile.int()), steps[1](tile))
