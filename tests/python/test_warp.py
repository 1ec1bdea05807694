"""Affine maps, rotations and elastic deformations, beside MONAI's."""

import monai
import numpy as np
import pytest
import torch
from monai.data import MetaTensor

import voxaug
import voxaug.transforms as T
from chains import KEYS
from parity import (
    SINGLE,
    assert_same,
    assert_values,
    check,
    check_inverse,
    labels,
    moved,
    pair,
    volume,
)

SHAPES = [(13, 10, 11), (17, 12)]
MODES = ("bilinear", "nearest")
PADDINGS = ["zeros", "border", "reflection"]
RANGES = {
    "rotate_range": (0.5, (0.1, 0.3), 0.4),
    "shear_range": (0.1, None, 0.2),
    "translate_range": (3, 2),
    "scale_range": 0.3,
}
LOOSE = {"inexact": ["image", ""], "dtypes": False, "affines": SINGLE}


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("padding", PADDINGS)
@pytest.mark.parametrize(
    "options",
    [
        {"rotate_params": 0.7},
        {"rotate_params": (0.3, -0.9, 2.0), "rotate_order": "zyx"},
        {"rotate_params": (0.3, -0.9), "rotate_order": "YZ", "dtype": np.float64},
        {"shear_params": (0.11, 0.23, -0.17, 0.31, 0.07, 0.41), "translate_params": (31.3, -2.1)},
        {"scale_params": (0.613, 2.71), "rotate_params": 0.1, "spatial_size": 9},
        {"affine": np.array([[0.93, 0.21, 1.07], [-0.13, 1.11, 0.29], [0, 0, 1]])},
    ],
)
def test_affine(options, padding, shape, device):
    check(
        lambda M: M.Affined(KEYS, mode=MODES, padding_mode=padding, **options),
        pair(shape),
        device,
        **LOOSE,
    )


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("mode", ["bilinear", 3])
@pytest.mark.parametrize(
    "options",
    [{"align_corners": True}, {"normalized": True}, {"align_corners": True, "normalized": True}],
)
def test_affine_conventions(options, mode, shape, device):
    # MONAI's affine leaves these conventions out of account, so only the voxels can agree.
    make = lambda M: M.Affine(
        0.4, scale_params=(0.3, 0.2, 0.4), mode=mode, image_only=True, **options
    )
    check(make, volume((2, *shape)), device, inexact=[""], affines=None)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("order", range(6))
@pytest.mark.parametrize(
    "padding",
    [
        *PADDINGS,
        "constant",
        "grid-constant",
        "nearest",
        "reflect",
        "mirror",
        "grid-mirror",
        "wrap",
        "grid-wrap",
    ],
)
def test_splines_are_scipys(order, padding, shape, device):
    make = lambda M: M.Affined(
        "image", 0.41, translate_params=(1.3, 7.7), mode=order, padding_mode=padding
    )
    check(make, {"image": volume((1, *shape))}, device, **LOOSE)


@pytest.mark.parametrize("order", [0, 1])
@pytest.mark.parametrize("padding", ["nearest", "reflect", "mirror", "grid-wrap"])
def test_padding_repeats_far_from_the_source(order, padding, device):
    make = lambda M: M.Affined(
        "image",
        0.2,
        translate_params=0.3,
        spatial_size=(25, 19, 31),
        mode=order,
        padding_mode=padding,
    )
    check(make, {"image": volume((1, 5, 2, 4))}, device, **LOOSE)


@pytest.mark.parametrize("order", [1, 3])
def test_spacing_by_a_spline(order, device):
    check(lambda M: M.Spacing(0.83, mode=order), volume((2, 9, 8, 7)), device, inexact=[""])


@pytest.mark.parametrize("padding", PADDINGS)
def test_bicubic(padding, device):
    make = lambda M: M.Affined("image", 0.4, mode="bicubic", padding_mode=padding)
    check(make, {"image": volume((2, 12, 9), np.int16)}, device, **LOOSE)


@pytest.mark.parametrize("shape", [(13, 10, 11), (23, 46), (96, 6, 7)])
@pytest.mark.parametrize(
    "make",
    [
        lambda M, _: M.Affined("label", translate_params=(0.5, -1.5, 0.5), mode="nearest"),
        lambda M, _: M.Affined("label", scale_params=(2, 0.5, 3), mode="nearest", dtype=np.float64),
        lambda M, rank: M.RandAffined("label", (8,) * rank, prob=0, mode="nearest"),
        lambda M, _: M.RandAffined("label", prob=1, scale_range=[(1, 1)] * 2, mode="nearest"),
    ],
)
def test_axis_aligned_ties_fall_as_in_monai(make, shape, device):
    check(lambda M: make(M, len(shape)), {"label": volume((1, *shape), np.uint8)}, device, **LOOSE)


@pytest.mark.parametrize("shape", SHAPES)
def test_the_array_form_returns_its_map(shape, device):
    image = volume((1, *shape))
    ours, our_map = T.Affine(0.3, translate_params=2)(moved(image, device), 9, "nearest")
    theirs, their_map = monai.transforms.Affine(0.3, translate_params=2)(image, 9, "nearest")
    assert_same(ours, theirs, affines=SINGLE)
    assert_values(our_map, their_map, SINGLE)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("padding", PADDINGS)
def test_rand_affine(shape, padding, device, tracking):
    make = lambda M: M.RandAffined(KEYS, prob=0.6, mode=MODES, padding_mode=padding, **RANGES)
    check(make, pair(shape), device, seeds=range(3), calls=4, **LOOSE)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(("prob", "size"), [(1, None), (1, 7), (0.5, None)])
def test_rand_affine_of_an_array(shape, prob, size, device):
    # When it does not fire, MONAI moves the affine by the map of the call before.
    options = LOOSE if prob == 1 else LOOSE | {"affines": None}
    make = lambda M: M.RandAffine(prob, spatial_size=size and (size,) * len(shape), **RANGES)
    check(make, volume((2, *shape)), device, seeds=range(3), calls=4, **options)


def test_a_rand_affine_that_does_not_fire_leaves_the_affine_alone():
    image = volume((1, 6, 6))
    transform = T.RandAffine(0.5, rotate_range=1).set_random_state(0)
    results = [transform(image) for _ in range(12)]
    unmoved = [result for result in results if torch.equal(result, image)]
    assert 0 < len(unmoved) < len(results)
    assert all(torch.equal(result.affine, image.affine) for result in unmoved)


def test_a_shared_generator_is_drawn_from_as_in_monai():
    results = []
    for M in (T, monai.transforms):
        transform = M.RandAffined(KEYS, prob=0.7, mode=MODES, **RANGES)
        transform.set_random_state(state=np.random.RandomState(3))
        results.append([transform(pair((8, 9))) for _ in range(5)])
    assert_same(*results, **LOOSE)


def test_a_draw_can_be_repeated(device):
    transform = T.RandAffine(1, **RANGES).set_random_state(0)
    image = moved(volume((1, 8, 8, 8)), device)
    assert_same(transform(image), transform(image, randomize=False))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"keep_size": False, "padding_mode": "zeros"},
        {"padding_mode": "reflection", "align_corners": True},
        {"rotate_order": "xzy", "dtype": np.float64},
    ],
)
def test_rotate(options, shape, device):
    angle = 0.6 if len(shape) == 2 else (0.2, -0.7, 1.9)
    make = lambda M: M.Rotated(KEYS, angle, mode=MODES, **options)
    check(make, pair(shape), device, inexact=["image"], dtypes=False)


# The sizes are odd, so that the centre is no tie.
@pytest.mark.parametrize("shape", [(13, 9, 11), (17, 13)])
@pytest.mark.parametrize("keep_size", [True, False])
def test_rand_rotate(keep_size, shape, device, tracking):
    options = {
        "range_x": 0.5,
        "range_y": (0.3, -0.1),
        "range_z": [1],
        "prob": 0.6,
        "keep_size": keep_size,
    }
    check(
        lambda M: M.RandRotated(KEYS, mode=MODES, **options), pair(shape), device, calls=6, **LOOSE
    )
    check(
        lambda M: M.RandRotate(**options),
        volume((1, *shape), np.int16),
        device,
        calls=6,
        inexact=[""],
    )


@pytest.mark.parametrize(
    "options", [{}, RANGES, {"spatial_size": (9, 12, 7), "padding_mode": "zeros"}]
)
def test_3d_elastic(options, device, exact_fields):
    make = lambda M: M.Rand3DElasticd(KEYS, (1, 3), (10, 40), prob=0.7, mode=MODES, **options)
    check(make, pair((13, 10, 11)), device, seeds=range(2), calls=4, **LOOSE)
    make = lambda M: M.Rand3DElastic((1, 3), (10, 40), prob=0.7, **options)
    check(make, volume((1, 13, 10, 11)), device, calls=4, inexact=[""])


@pytest.mark.parametrize("spacing", [(4, 5), (3.3, 7.1)])
@pytest.mark.parametrize(
    "options", [{}, RANGES, {"spatial_size": (15, 22), "padding_mode": "border"}]
)
def test_2d_elastic(options, spacing, device, exact_fields):
    make = lambda M: M.Rand2DElasticd(KEYS, spacing, (0.5, 2), prob=0.7, mode=MODES, **options)
    check(make, pair((17, 24)), device, seeds=range(2), calls=4, **LOOSE)
    make = lambda M: M.Rand2DElastic(spacing, (0.5, 2), prob=0.7, **options)
    check(make, volume((1, 17, 24)), device, calls=4, inexact=[""])


@pytest.mark.parametrize(
    "make",
    [
        lambda M, prob=1: M.Rand3DElasticd("image", (2, 2), (30, 30), prob=prob),
        lambda M, prob=1: M.Rand2DElasticd("image", (4, 4), (1, 1), prob=prob),
    ],
)
def test_default_deformations_have_monais_statistics(make, device):
    rank = 3 if "3D" in type(make(T)).__name__ else 2
    grid = torch.from_numpy(np.indices((40 if rank == 3 else 200,) * rank, np.float32))
    inner = (slice(None), *[slice(10, -10)] * rank)

    def moves(M, device):
        transform = make(M).set_random_state(0)
        results = [
            transform({"image": grid.to(device)})["image"].as_tensor().cpu() for _ in range(8)
        ]
        return torch.cat([(result - grid)[inner] for result in results])

    ours, theirs = moves(T, device), moves(monai.transforms, "cpu")
    assert abs(ours.mean() - theirs.mean()) < 0.2 * theirs.std()
    assert ours.std().item() == pytest.approx(theirs.std().item(), rel=0.1)
    assert ours.diff().std().item() == pytest.approx(theirs.diff().std().item(), rel=0.1)

    def gates(M):
        transform = make(M, 0.5).set_random_state(1)
        return [
            torch.allclose(transform({"image": grid})["image"], grid, atol=1e-3) for _ in range(8)
        ]

    assert gates(T) == gates(monai.transforms)


@pytest.mark.parametrize(
    "make",
    [
        lambda M: M.Affined(KEYS, (0.2, 0.1), scale_params=1.2, spatial_size=8, mode=MODES),
        lambda M: M.RandAffined(KEYS, prob=0.6, mode=MODES, **RANGES),
        lambda M: M.Rotated(KEYS, 0.4, keep_size=False, mode=MODES),
        lambda M: M.RandRotated(KEYS, 0.5, 0.5, prob=0.6, mode=MODES),
    ],
)
def test_inverses(make, device):
    check_inverse(make, pair((9, 10, 7)), device, **LOOSE)


def test_device_says_where_the_result_is(device):
    assert T.RandAffine(1, 0.3, device=device)(labels((1, 4, 4))).device.type == device


def test_a_long_axis_keeps_its_precision(device):
    ramp = MetaTensor((torch.arange(40_000.0) % 2).expand(1, 3, -1))
    result = T.Affine(1e-9, translate_params=(0, 0.001), padding_mode="border", image_only=True)(
        ramp.to(device)
    )
    assert_values(result[0, 1, :-1], (ramp[0, 1, :-1] - 0.001).abs(), 1e-6)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: T.Affine(float("nan")), "Affine: the map .* is not finite"),
        (lambda: T.Affine(translate_params=1e12), "Affine: the map .* reaches past"),
        (
            lambda: T.Affine(translate_params=1e300, mode="nearest", scale_params=1e300),
            "reaches past",
        ),
        (lambda: T.Affine(0.1, rotate_order="xYz"), "Affine: rotate_order needs .* got 'xYz'"),
        (lambda: T.Affine((1, 2, 3), rotate_order="x"), "too short for 3 angles"),
        (lambda: T.Affine(0.1, mode="area"), "'area' is for Resize and Zoom"),
        (lambda: T.Affine(0.1, mode="bicubic"), "'bicubic' is for 2D"),
        (lambda: T.Affine(0.1, mode=6), "Affine: mode: expected one of .* got '6'"),
        (lambda: T.Affine(0.1, dtype=np.uint8), "dtype must be float32 or float64, got uint8"),
        (
            lambda: T.Affine(spatial_size=(4, 4)),
            "spatial_size needs one value, or one for each of 3",
        ),
        (lambda: T.Affine(spatial_size=10**6), "is past the limit"),
        (lambda: T.RandAffine(rotate_range=[(1, 2, 3)]), "RandAffine: rotate_range needs a finite"),
        (lambda: T.Rotate((1, 2)), "Rotate: angle needs one value, or one for each of 3"),
        (lambda: T.Rand2DElastic(4, (1, 2)), r"expected 2 spatial axes, got .* \(4, 5, 6\)"),
        (lambda: T.Rand2DElastic(0, (1, 2)), "spacing must be at least one pixel"),
        (lambda: T.Rand3DElastic(3, (1, 2)), "sigma_range needs two numbers"),
        (lambda: T.Rand3DElastic((-1, 3), (1, 2)), "sigma_range cannot be negative"),
    ],
)
def test_bad_arguments_are_named(make, message):
    with pytest.raises(voxaug.Error, match=message):
        make()(volume((1, 4, 5, 6)))


def test_keys_that_move_together_share_a_grid():
    with pytest.raises(voxaug.Error, match=r"key 'label'.*must share a grid"):
        T.RandAffined(KEYS)({"image": volume((1, 4, 4)), "label": labels((1, 4, 5))})
