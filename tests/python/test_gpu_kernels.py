"""Each way through the GPU's filters, warps and programs gives the bits of the CPU."""

import pytest
import torch

import voxaug.transforms as T
from parity import assert_values, volume

pytestmark = pytest.mark.gpu


def assert_backends_agree(steps, image):
    on_gpu, on_cpu = (T.Compose(steps).set_random_state(0)(image.to(to)) for to in ("cuda", "cpu"))
    assert_values(on_gpu, on_cpu)


@pytest.mark.parametrize("shape", [(5, 33, 18), (40, 515), (17, 516), (1000,)], ids=str)
@pytest.mark.parametrize("padding_mode", ["zeros", "reflect"])
def test_filters_of_every_radius(shape, padding_mode):
    for radius in range(1, 26):
        assert_backends_agree(
            [T.GaussianSmooth(radius / 4, padding_mode=padding_mode)], volume((2, *shape))
        )


def test_the_power_of_every_mantissa():
    """The logarithm divides in a way of its own on a GPU."""
    mantissas = torch.arange(2**23 + 1, dtype=torch.int32) + 0x3F000000
    values = torch.cat([mantissas.view(torch.float32), torch.zeros(1)])
    assert_backends_agree([T.AdjustContrast(1.7)], values[None])


@pytest.mark.parametrize(
    "warp",
    [
        T.RandAffine(1, rotate_range=0.4, padding_mode="zeros"),
        T.RandAffine(1, rotate_range=0.4, mode="nearest"),
        T.Rand3DElastic((2, 3), (20, 40), prob=1),
    ],
    ids=["linear", "nearest", "elastic"],
)
@pytest.mark.parametrize("dtype", [torch.float32, torch.float16, torch.uint8], ids=str)
@pytest.mark.parametrize(
    "after",
    [
        [],
        [T.Flip(1)],
        [T.CastToType(torch.float16)],
        [T.CastToType(torch.int32)],
        [T.BorderPad(1)],
    ],
    ids=["alone", "flipped", "narrower", "as wide", "padded"],
)
def test_noise_after_a_warp(warp, dtype, after):
    image = volume((2, 19, 21, 37)).abs().to(dtype)
    assert_backends_agree([warp, T.RandGaussianNoise(1), *after], image)
