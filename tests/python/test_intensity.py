import numpy as np
import pytest
import torch

import voxaug
import voxaug.transforms as T
from parity import assert_values, check, volume

KEYS = ["first", "second"]


def sample(shape, dtype=np.float32):
    return {"first": volume(shape, dtype), "second": volume(shape, dtype, seed=5)}


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"b_min": -1.0, "b_max": 3.0},
        {"b_min": 0.0, "b_max": 1.0, "clip": True},
        {"b_max": 0.5, "clip": True},
        {"b_min": 0, "b_max": 255, "clip": True, "dtype": np.uint8},
        {"dtype": None},
    ],
)
@pytest.mark.parametrize("dtype", [np.int16, np.int64, np.float32, np.float64])
def test_scale_intensity_range(options, dtype, device):
    check(
        lambda M: M.ScaleIntensityRanged(KEYS, -57, 64, **options),
        sample((2, 5, 600), dtype),
        device,
    )


def test_integers_are_promoted_before_the_window(device):
    image = torch.tensor([[5, 60, 255]], dtype=torch.uint8, device=device)
    assert_values(T.ScaleIntensityRange(10, 110, 0, 1, clip=True)(image), [[0, 0.5, 1]])


def test_a_falling_range_is_clipped_to_its_ends(device):
    image = torch.tensor([[-5, 2.5, 20, np.nan]], device=device)
    assert_values(T.ScaleIntensityRange(0, 10, 1, 0, clip=True)(image), [[1, 0.75, 0, np.nan]])


def test_an_empty_window_only_shifts(device):
    with pytest.warns(UserWarning, match="a_min equals a_max"):
        check(lambda M: M.ScaleIntensityRange(3, 3, 1, 2), volume((1, 4, 4)), device)


@pytest.mark.parametrize("name", ["RandShiftIntensity", "RandScaleIntensity"])
@pytest.mark.parametrize("interval", [0.3, (12, -2.5)])
@pytest.mark.parametrize("channel_wise", [False, True])
@pytest.mark.parametrize("dtype", [np.int16, np.float32, np.float64])
def test_random_shift_and_scale(name, interval, channel_wise, dtype, device, tracking):
    options = {"prob": 0.6, "channel_wise": channel_wise}
    data = sample((3, 4, 5, 6), dtype)
    check(
        lambda M: getattr(M, name)(interval, **options),
        data["first"],
        device,
        seeds=[0, 1],
        calls=4,
    )
    check(
        lambda M: getattr(M, name + "d")(KEYS, interval, **options),
        data,
        device,
        seeds=[0, 1],
        calls=4,
    )


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16])
def test_half_types_are_rounded_once_from_float32(dtype, device):
    image = volume((1, 9, 9)).as_tensor().to(dtype)
    scaled = T.RandScaleIntensity((0.3, 0.3), prob=1, dtype=None)(image.to(device))
    assert scaled.dtype == dtype
    assert_values(scaled, (image.float() * 1.3).to(dtype))


@pytest.mark.parametrize("offsets", [(200, 200), (-50, -50)])
def test_safe_shift(offsets, device):
    check(
        lambda M: M.RandShiftIntensity(offsets, safe=True, prob=1),
        volume((1, 9, 9), np.uint8),
        device,
    )


def test_safe_shift_does_not_wrap_at_the_top_of_int32(device):
    image = torch.tensor([[2**31 - 5]], dtype=torch.int32, device=device)
    assert T.RandShiftIntensity((999, 999), safe=True, prob=1)(image).item() == 2**31 - 128


def test_shift_times_a_factor(device):
    data = sample((1, 4, 4)) | {"first_meta_dict": {"range": 30.0, "other": object}}
    check(lambda M: M.RandShiftIntensityd("first", 0.5, factor_key="range", prob=1), data, device)
    check(
        lambda M: lambda image: M.RandShiftIntensity(0.5, prob=1).set_random_state(2)(image, 30.0),
        data["first"],
        device,
    )
    with pytest.raises(KeyError, match="'first_meta_dict' lacks the factor_key 'rnage'"):
        T.RandShiftIntensityd("first", 0.5, factor_key="rnage", prob=1)(data)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: T.ScaleIntensityRange(0, np.nan), "must be finite, got nan"),
        (lambda: T.ScaleIntensityRange(0, 1, clip=True), "clip=True needs b_min or b_max"),
        (
            lambda: T.ScaleIntensityRange("low", 1),
            "ScaleIntensityRange: a_min: expected a number, got 'low'",
        ),
        (
            lambda: T.RandShiftIntensity((1, 2, 3)),
            r"offsets needs a finite number or two, got \[1, 2, 3\]",
        ),
        (lambda: T.RandScaleIntensity(0.1, prob=np.nan), "prob must be a number"),
        (lambda: T.RandScaleIntensity(0.1, dtype=object), "'object' is not supported"),
    ],
)
def test_bad_arguments_are_named(make, message):
    with pytest.raises(voxaug.Error, match=message):
        make()


@pytest.mark.parametrize("dtype", [np.float32, np.float16, np.int16, np.int64, np.uint8])
@pytest.mark.parametrize(
    "make",
    [
        lambda M: M.ThresholdIntensity(20.5),
        lambda M: M.ThresholdIntensity(37, above=False, cval=9),
        lambda M: M.ShiftIntensity(3),
        lambda M: M.ShiftIntensity(2.5, safe=True),
        lambda M: lambda image: M.ShiftIntensity(3)(image, 4),
    ],
)
def test_threshold_and_shift(make, dtype, device):
    check(make, volume((2, 9, 8), dtype), device)


def test_large_integers_survive_a_threshold_and_a_shift(device):
    values = torch.tensor([[2**60 + 1, -5]], device=device)
    assert T.ThresholdIntensity(0)(values).tolist() == [[2**60 + 1, 0]]
    assert (
        T.ShiftIntensity(1)(torch.tensor([[2**30]], dtype=torch.int32, device=device)).item()
        == 2**30 + 1
    )


def test_a_safe_shift_by_a_whole_number_does_not_wrap(device):
    assert (
        T.ShiftIntensity(10, safe=True)(
            torch.tensor([[250]], dtype=torch.uint8, device=device)
        ).item()
        == 255
    )
