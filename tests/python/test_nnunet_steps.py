"""The steps that DA5 and the cascade need, beside batchgeneratorsv2's with the same parameters."""

import collections

import numpy as np
import pytest
import scipy.ndimage
import scipy.stats
import torch
from batchgeneratorsv2.transforms.intensity.brightness import BrightnessAdditiveTransform
from batchgeneratorsv2.transforms.intensity.contrast import ContrastTransform
from batchgeneratorsv2.transforms.local.brightness_gradient import (
    BrightnessGradientAdditiveTransform,
)
from batchgeneratorsv2.transforms.local.local_gamma import LocalGammaTransform
from batchgeneratorsv2.transforms.nnunet import random_binary_operator as binary
from batchgeneratorsv2.transforms.nnunet.remove_connected_components import (
    RemoveRandomConnectedComponentFromOneHotEncodingTransform,
)
from batchgeneratorsv2.transforms.noise.blank_rectangle import BlankRectangleTransform
from batchgeneratorsv2.transforms.noise.gaussian_blur import GaussianBlurTransform
from batchgeneratorsv2.transforms.noise.median_filter import MedianFilterTransform
from batchgeneratorsv2.transforms.noise.sharpen import SharpeningTransform
from batchgeneratorsv2.transforms.spatial.spatial import SpatialTransform
from batchgeneratorsv2.transforms.spatial.transpose import TransposeAxesTransform
from batchgeneratorsv2.transforms.utils.seg_to_regions import ConvertSegmentationToRegionsTransform

import voxaug
import voxaug.transforms as T
from parity import ARITHMETIC, assert_values, coordinates, moved, to_numpy

both_ranks = pytest.mark.parametrize("shape", [(13, 11, 37), (23, 70)], ids=["3d", "2d"])


def field(shape, channels=1, sigma=1.0):
    noise = np.random.default_rng(0).normal(size=(channels, *shape))
    smooth = scipy.ndimage.gaussian_filter(noise, (0, *[sigma] * len(shape)))
    return torch.from_numpy(smooth / smooth.std()).float()


def classes(shape, sigma=3.0):
    return torch.from_numpy(np.digitize(field(shape, sigma=sigma), [-0.3, 0.3, 0.9])).short()


def run(step, array, device, seed=0):
    """The result under "x", and what the step drew."""
    result = step.set_random_state(seed)({"x": array.to(device), "_draws": None})
    return torch.from_numpy(to_numpy(result["x"])), (result["_draws"] or [{}])[0]


@both_ranks
@pytest.mark.parametrize("size", range(1, 9))
def test_median(shape, size, device):
    image = field(shape, 2)
    image[1] = image[1].round()  # Many ties.
    ours, _ = run(T.RandMedianSmoothd("x", size, size, prob=1), image, device)
    assert_values(ours, MedianFilterTransform(size)(image=image.clone())["image"])


@pytest.mark.parametrize("shape", [(2, 1, 3), (5, 40), (9,)])
def test_median_of_odd_values_and_short_axes(shape, device):
    values = [-np.inf, -3e38, -1, -1e-45, 0, 1e-45, 1, np.nextafter(np.float32(1), 2), np.inf]
    image = np.random.default_rng(0).choice(np.float32(values), (1, *shape))
    step = T.RandMedianSmoothd("x", 4, 4, prob=1)
    padded = np.pad(image[0], (2, 1), "symmetric")
    boxes = np.lib.stride_tricks.sliding_window_view(padded, [4] * len(shape)).reshape(*shape, -1)
    expected = np.sort(boxes)[..., boxes.shape[-1] // 2]
    assert_values(run(step, torch.from_numpy(image), device)[0][0], expected)

    image.flat[0] = np.nan
    near = tuple([slice(3)] * len(shape))
    expected[near] = np.nan
    assert_values(run(step, torch.from_numpy(image), device)[0][0], expected)


@both_ranks
def test_sharpening(shape, device):
    image = field(shape, 2)
    ours, _ = run(T.RandLaplacianSharpend("x", (0.7, 0.7), prob=1), image, device)
    assert_values(ours, SharpeningTransform(0.7)(image=image.clone())["image"], 1e-6)


@both_ranks
def test_blank_rectangles(shape, device):
    image = field(shape)
    ours, drawn = run(T.RandBlankRectanglesd("x", 5, 10, 4, 4, prob=1), image, device)
    boxes = list(zip(drawn["start"], drawn["end"], strict=True))
    theirs = BlankRectangleTransform(1, torch.mean, 1)._apply_to_image(
        image.clone(), apply_channel=[True], rectangles=[boxes]
    )
    assert_values(ours, theirs, 1e-6)
    assert len(boxes) == 4


def window_like(drawn):
    return {
        "scale": lambda _, axis: drawn["sigma"][axis],
        "loc": lambda _, axis: drawn["center"][axis],
    }


@both_ranks
@pytest.mark.parametrize("seed", range(5))
def test_brightness_gradient_and_local_gamma(shape, seed, device):
    image = field(shape)
    ours, drawn = run(T.RandBrightnessGradientd("x", prob=1), image, device, seed)
    peer = BrightnessGradientAdditiveTransform(
        **window_like(drawn), max_strength=drawn["strength"], mean_centered=False
    )
    assert_values(ours, peer(image=image.clone())["image"], 1e-5)

    ours, drawn = run(T.RandLocalGammad("x", prob=1), image, device, seed)
    peer = LocalGammaTransform(**window_like(drawn), gamma=drawn["gamma"])
    assert_values(ours, peer(image=image.clone())["image"], 1e-5)


def test_local_steps_on_a_flat_image_and_with_a_far_centre(device):
    flat = torch.full((1, 6, 5), 3.0)
    assert_values(run(T.RandLocalGammad("x", prob=1), flat, device)[0], flat)
    far = T.RandBrightnessGradientd("x", center=(1e3, 1e3), prob=1)
    assert_values(run(far, flat, device)[0], flat)


def test_additive_brightness(device):
    image = field((5, 6), 8)
    ours, drawn = run(T.RandGaussianShiftd("x", channel_prob=0.5, prob=1), image, device)
    shift = torch.zeros(8).index_put(
        [torch.tensor(drawn["channels"])], torch.tensor(drawn["offset"])
    )
    theirs = BrightnessAdditiveTransform(0, 1)._apply_to_image(
        image.clone(), apply_to_channel=torch.tensor(drawn["channels"]), shift=shift
    )
    assert_values(ours, theirs, 1e-6)


@pytest.mark.parametrize("clips", [True, False])
def test_contrast_of_some_channels(clips, device):
    image = field((5, 6), 8)
    step = T.RandScaleContrastd(
        "x", (-0.5, 1), 1, preserve_range=clips, channel_prob=0.5, balanced=True
    )
    ours, drawn = run(step, image, device)
    factors = torch.tensor(drawn["factor"])
    theirs = ContrastTransform(1, clips, False)._apply_to_image(
        image.clone(),
        apply_to_channel=factors.nonzero()[:, 0],
        multipliers=1 + factors[factors != 0],
    )
    assert_values(ours, theirs, 1e-6)
    assert 0 < (factors == 0).sum() < 8
    assert_values(ours[factors == 0], image[factors == 0])


@pytest.mark.parametrize("seed", range(4))
def test_isotropic_blur(seed, device):
    image = field((13, 11, 12))
    step = T.RandGaussianSmoothd(
        "x", *[(0.3, 1.5)] * 3, "normalized", 1, padding_mode="reflect", isotropic_sigma=True
    )
    ours, drawn = run(step, image, device, seed)
    assert_values(
        ours, GaussianBlurTransform(drawn["sigma"][0])(image=image.clone())["image"], 1e-5
    )


@pytest.mark.parametrize(
    ("shape", "size"),
    [((21, 24, 19), (16, 15, 12)), ((30, 27), (24, 20)), ((10, 25), (15, 16))],
)
@pytest.mark.parametrize(("rotates", "scales"), [(0, 0), (0, 1), (1, 0), (1, 1)])
def test_rotation_and_scaling(shape, size, rotates, scales, device):
    image, label = field(shape, 2), classes(shape)
    angles, factors = [0.4, -0.3, 0.2][: len(size)], [1.35, 0.8, 1.1][: len(size)]
    step = T.RandRotateScaled(
        ["image", "label"],
        size,
        rotate_range=[(angle, angle) for angle in (angles if len(size) == 3 else angles[1:])],
        rotate_prob=rotates,
        scale_range=[(factor - 1, factor - 1) for factor in factors],
        scale_prob=scales,
        mode=("bilinear", "label"),
        pad_value=(0, -1),
    )
    ours = step(moved({"image": image, "label": label}, device))
    peer = SpatialTransform(
        size,
        0,
        random_crop=False,
        p_rotation=rotates,
        rotation=lambda dim, **_: angles[dim],
        p_scaling=scales,
        scaling=lambda dim, **_: factors[dim],
        border_mode_seg="constant",
        padding_value_seg=-1,
    )
    theirs = peer(image=image, segmentation=label)
    assert_values(ours["image"], theirs["image"], ARITHMETIC * (rotates or scales))
    # The peer weighs its classes in float16, and so may differ where two come that close.
    weights = peer(image=torch.cat([label == number for number in range(4)]).float())["image"]
    first, second = torch.cat([weights, 1 - weights.sum(0, keepdim=True)]).topk(2, dim=0).values
    is_clear = first - second > 2**-10
    assert is_clear.float().mean() > 0.99
    assert_values(to_numpy(ours["label"])[0, is_clear], theirs["segmentation"][0, is_clear])


@pytest.mark.parametrize(
    "step",
    [
        T.RandRotateScale((8, 9, 7), rotate_prob=0, scale_prob=0),
        T.RandRotateScale((8, 9, 7), (0.2, 0.2, 0.2), 1, scale_range=0.1, scale_prob=1),
        T.RandTranspose(1),
    ],
    ids=["crop", "resampling", "transpose"],
)
def test_the_affine_follows_and_the_inverse_returns(step, device):
    places = coordinates((15, 16, 17))
    result = step.set_random_state(1)(moved(places, device))
    assert result.shape != places.shape
    assert_values(result, coordinates(result.shape[1:], result.affine.numpy()), 1e-5)
    back = step.inverse(result)
    assert_values(back[:, 6:9, 6:9, 7:10], places[:, 6:9, 6:9, 7:10], 1e-5)
    assert_values(back.affine, places.affine, 1e-9)


def test_transposes(device):
    image, orders = field((5, 4, 3)), collections.Counter()
    for seed in range(300):
        ours, drawn = run(T.RandTransposed("x", 1), image, device, seed)
        order = [0, *(axis + 1 for axis in drawn["order"])]
        assert_values(ours, TransposeAxesTransform({})._apply_to_image(image, axis_order=order))
        orders[tuple(order)] += 1
    assert len(orders) == 6
    assert scipy.stats.chisquare(list(orders.values())).pvalue > 0.001
    step = T.RandTransposed("x", 1, (0, -1))
    assert {run(step, image, device, seed)[1]["order"][1] for seed in range(10)} == {1}


@pytest.mark.parametrize("dtype", [torch.int16, torch.float32, torch.int64])
def test_regions(dtype, device):
    label, regions = classes((9, 8, 7)).to(dtype), [(1, 2, 3), (2, 3), 3, 7]
    ours, _ = run(T.Compose([T.LabelToRegionsd("x", regions)]), label, device)
    theirs = ConvertSegmentationToRegionsTransform(regions)(segmentation=label)["segmentation"]
    assert ours.dtype == torch.bool
    assert_values(ours, theirs)


def one_hot(label):
    return torch.cat([label == number for number in (1, 2, 3)]).float()


OPERATORS = {
    "dilate": binary.binary_dilation_torch,
    "erode": binary.binary_erosion_torch,
    "open": binary.binary_opening_torch,
    "close": binary.binary_closing_torch,
}


def morphed_by_peer(label, drawn):
    return binary.ApplyRandomBinaryOperatorTransform([0, 1, 2])._apply_to_image(
        one_hot(label),
        apply_to_channels=[number - 1 for number in drawn["labels"]],
        operators=[OPERATORS[name] for name in drawn["operations"]],
        strel_size=drawn["radii"],
    )


@pytest.mark.parametrize("shape", [(19, 17, 70), (40, 131), (5, 4, 64)])
@pytest.mark.parametrize("radius", [(1, 3), (3, 8), (1, 1), (2.5, 2.5), (3, 3), (5, 5)])
def test_morphology(shape, radius, device):
    label = classes(shape, sigma=5)
    for seed in range(6):
        ours, drawn = run(T.RandMorphologyd("x", (1, 2, 3), radius, prob=1), label, device, seed)
        assert ours.dtype == label.dtype
        assert_values(one_hot(ours), morphed_by_peer(label, drawn))


@pytest.mark.parametrize("dtype", [torch.bool, torch.float16, torch.float64])
def test_the_largest_ball_across_words(dtype, device):
    mask = torch.zeros(1, 70, 200, dtype=dtype)
    mask[0, 35, [64, 191]] = 1
    given = mask.to(device, copy=True)
    ours, _ = run(T.RandMorphologyd("x", 1, (31, 31), "dilate", prob=1), given, device)
    assert_values(ours[0].bool(), scipy.ndimage.distance_transform_edt(mask[0] == 0) <= 31)
    assert_values(given, mask)


@pytest.mark.parametrize("shape", [(12, 11, 13), (30, 28)])
def test_the_same_components_can_go_and_each_as_often(shape, device):
    label = torch.from_numpy(np.digitize(field(shape), [1.2, 1.5, 2.0])).short()
    label[0, : shape[0] // 4] = 1  # Too large to go.
    peer = RemoveRandomConnectedComponentFromOneHotEncodingTransform([0, 1, 2], 0, 0.15)
    step = T.RandRemoveComponentd("x", (1, 2, 3), prob=1)
    np.random.seed(0)  # noqa: NPY002 (the peer draws from it)
    ours, theirs = ([collections.Counter() for _ in range(3)] for _ in range(2))
    for seed in range(400):
        results = one_hot(run(step, label, device, seed)[0]), peer(image=one_hot(label))["image"]
        for counters, result in zip((ours, theirs), results, strict=True):
            for counter, channel in zip(counters, result, strict=True):
                counter[channel.numpy().tobytes()] += 1
    for our_outcomes, their_outcomes in zip(ours, theirs, strict=True):
        assert len(our_outcomes) > 1
        assert our_outcomes.keys() == their_outcomes.keys()
        assert scipy.stats.chisquare(list(our_outcomes.values())).pvalue > 0.001


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: T.RandMedianSmooth(3, 16), "max_size <= 15"),
        (lambda: T.RandMedianSmooth(channel_prob=2), "channel_prob must be 0 to 1"),
        (lambda: T.RandMorphology(radius=(1, 32)), "radius must be from 1 to 31"),
        (lambda: T.RandMorphology((0, 1)), "other than 0"),
        (lambda: T.RandMorphology(300)(np.zeros((1, 2, 2), np.uint8)), "300"),
        (lambda: T.RandRemoveComponent()(np.zeros((3, 2, 2))), "a label of one channel"),
        (lambda: T.LabelToRegions([1])(np.zeros((3, 2, 2))), "a label of one channel"),
        (lambda: T.RandTranspose(1, (0, -2))(np.zeros((1, 2, 2))), "has 0 twice"),
        (lambda: T.RandScaleContrast((0.1, 0.2), balanced=True), "both sides of 0"),
        (lambda: T.RandLocalGamma(min_sigma=0), "above 0"),
        (lambda: T.RandBlankRectangles(3, 2, prob=1)(np.zeros((1, 4, 4))), "passes max_size"),
    ],
)
def test_bad_arguments_are_named(make, message):
    with pytest.raises(voxaug.Error, match=message):
        make()
