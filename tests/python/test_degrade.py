"""Noise, blur, bias and loss, beside MONAI's."""

import pickle

import monai
import numpy as np
import pytest
import scipy.ndimage
import scipy.stats
import torch

import voxaug
import voxaug.transforms as T
from chains import KEYS
from parity import assert_same, assert_values, check, moved, to_numpy, volume

SHAPES = [(2, 13, 9, 11), (1, 37, 45)]
INEXACT = ["", *KEYS]


def check_both_forms(name, options, shape, device):
    data = {"image": volume(shape) / 100, "label": volume(shape, seed=3) / 50}
    check(
        lambda M: getattr(M, f"{name}d")(KEYS, prob=0.6, **options),
        data,
        device,
        seeds=range(2),
        calls=3,
        inexact=INEXACT,
    )
    check(
        lambda M: getattr(M, name)(prob=0.6, **options),
        data["image"],
        device,
        calls=4,
        inexact=INEXACT,
    )


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("RandGaussianSmooth", {}),
        ("RandGaussianSmooth", {"sigma_x": (3, 1), "sigma_y": (0, 0), "approx": "scalespace"}),
        ("RandGaussianSharpen", {}),
        (
            "RandGaussianSharpen",
            {"sigma2_x": (1, 2), "sigma2_y": 0.9, "alpha": (1, 2), "approx": "sampled"},
        ),
        ("RandBiasField", {}),
        ("RandBiasField", {"degree": 5, "coeff_range": (-0.2, 0.3), "dtype": np.float64}),
        ("RandCoarseDropout", {"holes": 3, "spatial_size": 4, "fill_value": 7}),
        (
            "RandCoarseDropout",
            {
                "holes": 2,
                "spatial_size": 2,
                "fill_value": 0,
                "max_holes": 6,
                "max_spatial_size": 12,
            },
        ),
        (
            "RandCoarseDropout",
            {"holes": 2, "spatial_size": 5, "fill_value": -1, "dropout_holes": False},
        ),
        ("RandSimulateLowResolution", {"upsample_mode": "nearest", "downsample_mode": "area"}),
    ],
)
def test_transforms_without_a_field(name, options, shape, device, tracking):
    check_both_forms(name, options, shape, device)


@pytest.mark.parametrize(
    "options",
    [{}, {"zoom_range": (0.1, 0.4), "align_corners": True, "downsample_mode": "trilinear"}],
)
def test_low_resolution(options, device):
    check_both_forms("RandSimulateLowResolution", options, SHAPES[0], device)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("RandGaussianNoise", {}),
        ("RandGaussianNoise", {"mean": 2, "std": 0.5, "sample_std": False, "dtype": np.float64}),
        ("RandRicianNoise", {}),
        ("RandRicianNoise", {"mean": 0.3, "relative": True, "sample_std": False}),
        ("RandRicianNoise", {"std": 0.4, "relative": True, "channel_wise": True}),
        ("RandCoarseDropout", {"holes": 9, "spatial_size": 6}),
        (
            "RandCoarseDropout",
            {"holes": 2, "spatial_size": 5, "fill_value": (2, 3), "dropout_holes": False},
        ),
    ],
)
def test_exact_fields_are_monais(name, options, shape, device, exact_fields):
    check_both_forms(name, options, shape, device)


def test_exact_noise_for_keys_and_channels_that_differ(device, exact_fields):
    data = {"image": volume((1, 5, 7)) / 100, "label": volume((3, 5, 7), np.int16) // 50}
    check(lambda M: M.RandGaussianNoised(KEYS, 1), data, device, calls=3, inexact=INEXACT)
    make = lambda M: M.RandRicianNoised("label", 1, (0, 1, 2), (3, 2, 1), channel_wise=True)
    check(make, data, device, calls=3, inexact=INEXACT)


def test_a_pickle_carries_on_between_two_normal_numbers(exact_fields):
    noise, image = (
        T.RandGaussianNoised("image", 1).set_random_state(0),
        {"image": volume((1, 3, 3))},
    )
    noise(image)
    twin = pickle.loads(pickle.dumps(noise))
    assert_same(twin(image), noise(image))


@pytest.mark.parametrize("shape", [*SHAPES, (2, 50), (1, 3, 200, 2), (2, 19, 768), (1, 9, 769)])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"sigma": 4.2},
        {"sigma": 0.1},
        {"approx": "sampled", "sigma": 0.7},
        {"approx": "scalespace", "sigma": 2},
    ],
)
def test_smoothing(options, shape, device):
    check(lambda M: M.GaussianSmooth(**options), volume(shape, np.int16), device, inexact=INEXACT)


@pytest.mark.parametrize("sigma", [(0, 1, 2), (1, 0, 0), (0, 0, 0), (0, 2, 0), (6, 0, 7)])
@pytest.mark.parametrize(
    ("padding", "scipys"),
    [
        ("zeros", "constant"),
        ("edge", "nearest"),
        ("reflect", "mirror"),
        ("symmetric", "reflect"),
        ("wrap", "wrap"),
    ],
)
def test_smoothing_at_each_kind_of_edge(padding, scipys, sigma, device):
    image = volume((2, 9, 40, 11))
    result = T.GaussianSmooth(sigma, "normalized", padding)(moved(image, device))
    assert_values(
        result,
        scipy.ndimage.gaussian_filter(image.numpy(), (0, *sigma), mode=scipys, truncate=3),
        1e-6,
    )


def test_default_noise_is_normal_and_white(device):
    noise = T.RandGaussianNoise(1, 2, 3, sample_std=False).set_random_state(0)
    first, second = (to_numpy(noise(torch.zeros(2, 80, 80, 80, device=device))) for _ in range(2))
    assert scipy.stats.kstest(first.ravel(), scipy.stats.norm(2, 3).cdf).pvalue > 0.001
    assert np.mean(abs(first - 2) > 3 * 3.5) == pytest.approx(2 * scipy.stats.norm.sf(3.5), rel=0.2)
    for other in (second, *(np.roll(first, 1, axis) for axis in range(4))):
        assert abs(np.corrcoef(first.ravel(), other.ravel())[0, 1]) < 0.005


def test_default_noise_is_the_same_on_any_device_and_for_every_key(device):
    noise = T.RandGaussianNoised(KEYS, 1)
    data = {"image": torch.zeros(1, 9, 70), "label": torch.zeros(2, 9, 70)}
    result = noise.set_random_state(4)(moved(data, device))
    assert_same(result, noise.set_random_state(4)(data))
    assert_values(result["label"], result["image"].expand(2, -1, -1))


def test_default_noise_keeps_monais_gates_and_spread(device):
    def spreads(M, device):
        noise = M.RandGaussianNoised("image", 0.5, std=2).set_random_state(0)
        return np.array(
            [
                noise({"image": torch.zeros(1, 30, 30, device=device)})["image"].std().item()
                for _ in range(300)
            ]
        )

    ours, theirs = spreads(T, device), spreads(monai.transforms, "cpu")
    assert_values(ours > 0, theirs > 0)
    assert scipy.stats.ks_2samp(ours[ours > 0], theirs[theirs > 0]).pvalue > 0.001


def test_default_rician_noise_is_rician(device):
    noise = T.RandRicianNoise(1, std=2, sample_std=False).set_random_state(0)
    result = to_numpy(noise(torch.full((1, 200, 200), 3.0, device=device)))
    assert scipy.stats.kstest(result.ravel(), scipy.stats.rice(3 / 2, scale=2).cdf).pvalue > 0.001


def test_default_dropout_fills_uniformly_between_the_extremes(device):
    image = torch.zeros(1, 200, 200, device=device)
    image[0, 0, :2] = torch.tensor([-3, 5])
    result = to_numpy(T.RandCoarseDropout(1, 150, prob=1).set_random_state(0)(image))[0, 1:]
    assert np.count_nonzero(result) >= 149 * 150
    assert scipy.stats.kstest(result[result != 0], scipy.stats.uniform(-3, 8).cdf).pvalue > 0.001


@pytest.mark.parametrize("dtype", [torch.uint8, torch.int64, torch.bool])
def test_dropout_keeps_the_type_and_the_source(dtype, device):
    image = torch.full((2, 6, 6), 2**60 + 1, device=device).to(dtype)
    result = T.RandCoarseDropout(1, 3, fill_value=0, prob=1)(image)
    assert image.all()
    assert result.dtype == dtype
    assert (result == image).sum() == 2 * (36 - 9)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: T.RandGaussianNoise(std=-1), "std must be finite and not negative, got -1"),
        (lambda: T.RandRicianNoise(std=(1, 2)), "needs channel_wise=True"),
        (lambda: T.RandRicianNoise(1, std=(1, 2), channel_wise=True), "one for each of 1 channels"),
        (lambda: T.GaussianSmooth(-1), "a sigma cannot be -1"),
        (lambda: T.GaussianSmooth(1e9), "sigma must be 0 to 10000"),
        (lambda: T.GaussianSmooth((1, 2)), "sigma needs one value, or one for each of 3"),
        (lambda: T.GaussianSmooth(approx="box"), "approx: expected one of 'erf'"),
        (lambda: T.RandGaussianSmooth(1), "sigma_x needs two numbers"),
        (lambda: T.RandGaussianSmooth(channel_prob=2), "channel_prob must be 0 to 1"),
        (lambda: T.RandBiasField(0), "degree must be 1 to 64, got 0"),
        (lambda: T.RandCoarseDropout(0, 2), "1 <= holes"),
        (lambda: T.RandCoarseDropout(1, 3, max_spatial_size=2, prob=1), "passes max_spatial_size"),
        (lambda: T.RandSimulateLowResolution(zoom_range=(0, 1)), "zoom_range must lie above 0"),
        (lambda: T.RandSimulateLowResolution(1, spatial_axes=3), "has no axis 3"),
    ],
)
def test_bad_arguments_are_named(make, message):
    with pytest.raises(voxaug.Error, match=message):
        make()(volume((1, 4, 5, 6)))


@pytest.mark.parametrize(
    "name",
    [
        "GaussianSmooth",
        "GaussianSharpen",
        "AdjustContrast",
        "HistogramShift",
        "GaussianNoise",
        "BiasField",
    ],
)
def test_a_sample_without_the_key_uses_up_monais_draws(name, exact_fields):
    def make(M):
        transform = getattr(M, f"Rand{name}d")(
            "image", prob=1, allow_missing_keys=True
        ).set_random_state(0)
        transform({})
        return lambda data: transform(data)

    check(make, {"image": volume((1, 6, 7)) / 100}, "cpu", inexact=INEXACT)


@pytest.mark.parametrize("shape", [(9,), (2, 3, 4, 5, 6)])
@pytest.mark.parametrize(
    "name", ["RandGaussianNoise", "RandRicianNoise", "RandAdjustContrast", "RandHistogramShift"]
)
def test_steps_that_need_no_space_take_any_rank(name, shape, device, exact_fields):
    check(
        lambda M: getattr(M, name)(prob=1), volume(shape).as_tensor() / 100, device, inexact=INEXACT
    )


def test_dropout_on_four_axes(device):
    check(
        lambda M: M.RandCoarseDropout(3, 2, fill_value=0, prob=1), volume((2, 3, 4, 5, 6)), device
    )
