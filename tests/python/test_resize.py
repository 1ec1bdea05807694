"""Resizing, zooming and matching a grid, beside MONAI's."""

import monai
import numpy as np
import pytest
import torch

import voxaug
import voxaug.transforms as T
from chains import KEYS
from parity import OBLIQUE, assert_same, assert_values, check, check_inverse, moved, pair, volume

LOOSE = {"inexact": ["image", ""], "dtypes": False}


@pytest.mark.parametrize(
    ("shape", "size"), [((13, 10, 11), (7, 23, 11)), ((40, 9), (6, 20)), ((9,), (14,))]
)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"mode": "linear"},
        {"mode": "trilinear", "align_corners": True},
        {"mode": 1, "dtype": np.float64},
        {"anti_aliasing": True, "mode": "bilinear"},
        {"anti_aliasing": True, "anti_aliasing_sigma": 0.8},
    ],
)
def test_resize(options, shape, size, device):
    # For one axis, MONAI puts the shift into the wrong column of the affine.
    image, affines = volume((2, *shape), np.int16), 1e-9 if len(shape) > 1 else None
    check(lambda M: M.Resize(size, **options), image, device, inexact=[""], affines=affines)


@pytest.mark.parametrize("mode", ["nearest", "nearest-exact"])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("rest", [(2,), (130,), (2, 2)])
def test_nearest_modes_pick_torchs_voxels(mode, dtype, rest, device):
    for n, m in [
        (2, 41),
        (4, 82),
        (14, 46),
        (26, 22),
        (28, 49),
        (2, 47),
        (96, 67),
        (58, 14),
        (6, 12),
    ]:
        image = torch.arange(n, dtype=torch.uint8).reshape(1, n, *[1] * len(rest))
        check(
            lambda M, m=m: M.Resize((m, *rest), mode=mode, dtype=dtype), image, device, dtypes=False
        )


@pytest.mark.parametrize(
    "make",
    [
        lambda M: M.Resize((9, 31), mode="bicubic"),
        lambda M: M.Resize((9, 300), mode="bicubic"),
        lambda M: M.Resize((9, 1), mode="bicubic", align_corners=True),
        lambda M: M.Resize(25, "longest"),
        lambda M: M.Resize((-1, 5)),
        lambda M: M.Resize((14, 11)),
        lambda M: M.Resize((7, 5), anti_aliasing=True, anti_aliasing_sigma=(0.5, 1.5)),
        lambda M: lambda image: M.Resize((7, 5))(image, "bilinear", True),
    ],
)
def test_resize_in_2d(make, device, tracking):
    check(make, volume((3, 14, 11)), device, inexact=[""])


def test_resize_adds_axes_and_its_inverse_drops_them(device):
    resize = T.Resize((8, 6, 3), mode="nearest")
    image = moved(volume((1, 4, 3)), device)
    assert_values(
        resize(image), monai.transforms.Resize((8, 6, 3), mode="nearest")(volume((1, 4, 3)))
    )
    assert_values(resize.inverse(resize(image)), image)


def test_resized_takes_arguments_for_each_key(device):
    make = lambda M: M.Resized(
        KEYS,
        (6, 14, 5),
        mode=("trilinear", "nearest"),
        align_corners=(True, None),
        anti_aliasing=(True, False),
        anti_aliasing_sigma=((1, 2, 0.5), None),
        dtype=(np.float32, np.uint8),
    )
    assert check(make, pair((13, 10, 11)), device, **LOOSE)["label"].dtype == torch.uint8


def test_a_large_class_survives_a_resize(device):
    result = T.Resize((3, 5), mode="nearest")(
        torch.full((1, 2, 2), 16777217, dtype=torch.int32, device=device)
    )
    assert result.dtype == torch.int32
    assert result.unique().tolist() == [16777217]


@pytest.mark.parametrize("shape", [(13, 10, 11), (17, 12)])
@pytest.mark.parametrize("zoom", [0.6, 1, 1.37, (0.7, 1.5, 1.1)])
@pytest.mark.parametrize(
    "options",
    [
        {"mode": ("area", "nearest")},
        {"mode": ("linear", "nearest-exact"), "keep_size": False},
        {
            "mode": ("linear", "nearest"),
            "align_corners": (True, None),
            "padding_mode": "constant",
            "value": 3,
        },
        {"mode": ("linear", "nearest"), "padding_mode": ("reflect", "wrap")},
    ],
)
def test_zoom(options, zoom, shape, device):
    zoom = zoom[: len(shape)] if isinstance(zoom, tuple) else zoom
    check(lambda M: M.Zoomd(KEYS, zoom, **options), pair(shape), device, **LOOSE)


@pytest.mark.parametrize("shape", [(13, 10, 11), (17, 12)])
@pytest.mark.parametrize(("low", "high"), [(0.6, 1.4), ((0.6, 1), (1, 1.5))])
def test_rand_zoom(low, high, shape, device, tracking):
    make = lambda M: M.RandZoomd(KEYS, 0.6, low, high, ("area", "nearest"))
    check(make, pair(shape), device, seeds=range(2), calls=4, **LOOSE)
    check(
        lambda M: M.RandZoom(0.6, low, high),
        volume((1, *shape), np.int16),
        device,
        calls=6,
        inexact=[""],
    )


@pytest.mark.parametrize("mode", ["bilinear", "nearest"])
def test_resample_to_match_on_real_oblique_images(mode, data_dir, device):
    files = {
        key: data_dir / "mr" / "spine_multicontrast" / f"{key}.nii.gz" for key in ("T1w", "T2star")
    }

    def match(M, device):
        steps = [M.LoadImaged(list(files), ensure_channel_first=True), M.ToDeviced("T1w", device)]
        return M.Compose([*steps, M.ResampleToMatchd("T1w", "T2star", mode)])(files)["T1w"]

    ours, theirs = match(T, device), match(monai.transforms, "cpu")
    assert_same(ours, theirs, inexact=[""] if mode == "bilinear" else [])
    assert ours.meta["filename_or_obj"] == theirs.meta["filename_or_obj"]
    assert_values(ours.meta["spatial_shape"], theirs.meta["spatial_shape"])


@pytest.mark.parametrize("padding", ["zeros", "border"])
def test_resample_to_match_of_arrays(padding, device):
    target = volume(
        (1, 6, 9, 4),
        affine=OBLIQUE @ np.diag([1.7, 0.9, 2.1, 1])
        + 0.03 * np.tri(4, k=-1)[::-1] * [[1], [1], [1], [0]],
    )
    target.meta["note"] = "kept"
    make = lambda M: lambda image: M.ResampleToMatch(padding_mode=padding)(image, target)
    assert check(make, volume((2, 9, 8, 7)), device, inexact=[""]).meta["note"] == "kept"


@pytest.mark.parametrize(
    "make",
    [
        lambda M: M.Resized(KEYS, (6, 14, 5), mode=("area", "nearest")),
        lambda M: M.Zoomd(KEYS, (0.7, 1.4, 1), mode=("trilinear", "nearest")),
        lambda M: M.RandZoomd(KEYS, 0.6, 0.6, 1.4, ("area", "nearest")),
    ],
)
def test_inverses(make, device):
    check_inverse(make, pair((9, 10, 7)), device, **LOOSE)


def test_a_pyramid_holds_the_label_and_its_copies(device):
    label = volume((2, 12, 10, 9), np.uint8)
    levels = T.LabelPyramid([0.5, (1, 0.25, 0.25)])(moved(label, device))
    for level, size in zip(levels, [(12, 10, 9), (6, 5, 4), (12, 2, 2)], strict=True):
        expected = monai.transforms.Resize(size, mode="nearest-exact")(label)
        assert level.dtype == torch.uint8
        assert_values(level, expected)
        assert_values(level.affine, expected.affine, 1e-12)


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: T.Resize((4, 4)), "Resize: spatial_size needs one value, or one for each of 3"),
        (lambda: T.Resize((4, 4, 4), "longest"), "'longest' needs one positive size"),
        (
            lambda: T.Resize(4, align_corners=True),
            "align_corners has no meaning for the mode 'area'",
        ),
        (
            lambda: T.Resize(2, mode="label", anti_aliasing=True),
            "anti_aliasing would blend the classes",
        ),
        (lambda: T.Zoom(0.1), "Zoom: a zoom of 0.1 makes 0 voxels of 4"),
        (lambda: T.Zoom(float("nan")), "zoom needs positive numbers"),
        (lambda: T.RandZoom(min_zoom=(1, 1)), "min_zoom has 2 values, but max_zoom 1"),
        (lambda: T.LabelPyramid([2]), "a scale must be above 0 and at most 1, got 2"),
    ],
)
def test_bad_arguments_are_named(make, message):
    with pytest.raises(voxaug.Error, match=message):
        make()(volume((1, 4, 5, 6)))


def test_a_zoom_can_be_drawn_without_an_image():
    zoom = T.RandZoom(1, 0.5, 0.6, keep_size=False)
    zoom.randomize()
    assert 50 <= zoom(torch.ones(1, 100, 100), randomize=False).shape[1] < 60
