"""A backend picks its loop by the layout of an array. Each must give the same bits."""

import itertools

import pytest
import torch

import voxaug.transforms as T

SHAPES = [(3, 40, 35, 6), (2, 37, 5, 1), (1, 1, 70, 3), (4, 33, 600), (5, 1)]
STEPS = {
    "shift": [T.ShiftIntensity(0.3)],
    "scale": [T.ScaleIntensity(None, None, 0.7)],
    "normalise": [T.NormalizeIntensity()],
    "sigmoid": [T.Activations(sigmoid=True)],
    "round": [T.AsDiscrete(rounding="torchrounding")],
    "noise": [T.RandGaussianNoise(1)],
    "gamma": [T.AdjustContrast(1.7)],
    "shift, half": [T.ShiftIntensity(0.3), T.CastToType(torch.float16)],
    "half and back": [T.CastToType(torch.float16), T.CastToType(torch.float32)],
    "pad": [T.BorderPad(2)],
    "pad with -0": [T.BorderPad(2, value=-0.0)],
}


def noise(shape):
    return 9 * torch.randn(shape, generator=torch.Generator().manual_seed(0))


def layouts(array):
    """The same values, with the axes in every order in memory, and with gaps between them."""
    for order in itertools.permutations(range(array.ndim)):
        back = [order.index(axis) for axis in range(array.ndim)]
        yield array.permute(order).contiguous().permute(back)
    yield torch.stack([array, array], -1)[..., 0]


def bits(array):
    return array.cpu().numpy().tobytes()


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize("name", STEPS)
def test_a_step_gives_the_same_in_any_layout(name, shape, device):
    run = lambda array: bits(T.Compose(STEPS[name]).set_random_state(0)(array))
    expected = run(noise(shape))
    for array in layouts(noise(shape).to(device)):
        assert run(array) == expected, array.stride()


@pytest.mark.parametrize("shape", SHAPES, ids=str)
@pytest.mark.parametrize(
    ("given", "wanted"),
    [
        (torch.float32, torch.float16),
        (torch.float32, torch.bfloat16),
        (torch.float32, torch.float64),
        (torch.float32, torch.int16),
        (torch.int16, torch.float32),
        (torch.uint8, torch.float32),
        (torch.uint8, torch.int64),
    ],
    ids=str,
)
def test_a_cast_is_torchs_in_any_layout(given, wanted, shape, device):
    for array in layouts(noise(shape).abs().to(device, given)):
        assert torch.equal(T.CastToType(wanted)(array), array.to(wanted)), array.stride()


@pytest.mark.parametrize("shape", [(1, 37, 130), (2, 6, 5), (1, 3, 64)], ids=str)
@pytest.mark.parametrize("k", [1, 3])
def test_a_turn_is_torchs(k, shape, device):
    array = noise(shape).to(device)
    assert torch.equal(T.Rotate90(k)(array), array.rot90(k, (1, 2)))


def test_halves_round_alike_in_whole_vectors_and_singly(device):
    # Steps of a quarter of a half's last place: ties, subnormals, overflow and NaNs with payloads.
    floats = torch.arange(-(2**31), 2**31, 2**11).int().view(torch.float32).to(device)[None]
    cast = T.CastToType(torch.float16)
    assert len({bits(cast(array)) for array in layouts(floats)}) == 1
    torch.testing.assert_close(cast(floats), floats.half(), rtol=0, atol=0, equal_nan=True)
