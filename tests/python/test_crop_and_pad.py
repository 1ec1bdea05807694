import numpy as np
import pytest
import torch
from monai.data import MetaTensor

import voxaug
import voxaug.transforms as T
from parity import assert_values, check, labels, moved, volume

KEYS = ["image", "label"]


def sample(shape):
    return {"image": volume(shape), "label": labels((1, *shape[1:]))}


def blob(shape=(2, 12, 14, 9)):
    """Foreground in a box that touches one edge, and differs between the channels."""
    data = sample(shape)
    mask = torch.zeros(shape)
    mask[0, 3:7, 0:9] = 1
    mask[1, 5:10, 4:6] = 1
    mask[..., -2:] = 0
    data["image"] = data["image"] * mask
    return data


@pytest.mark.parametrize(
    "mode",
    [
        "constant",
        "edge",
        "replicate",
        "reflect",
        "symmetric",
        "wrap",
        "circular",
        "minimum",
        "maximum",
        "median",
    ],
)
@pytest.mark.parametrize("method", ["symmetric", "end"])
@pytest.mark.parametrize(("shape", "size"), [((2, 7, 9, 5), (12, -1, 8)), ((1, 6, 11), 10)])
def test_spatial_pad(mode, method, shape, size, device):
    check(lambda M: M.SpatialPadd(KEYS, size, method, mode), sample(shape), device)


@pytest.mark.parametrize("mode", ["edge", "reflect", "symmetric", "wrap"])
def test_a_pad_may_be_wider_than_the_image(mode, device):
    image = volume((1, 3, 1, 2))
    expected = np.pad(image.numpy(), [(0, 0), (7, 7), (4, 4), (300, 300)], mode)
    assert_values(T.SpatialPad((17, 9, 602), mode=mode)(moved(image, device)), expected)


@pytest.mark.parametrize(
    "options",
    [
        {"value": 3.5},
        {"constant_values": 2},
        {"mode": ["edge", "constant"]},
        {"mode": "mean"},
        {"mode": "maximum", "stat_length": 2},
        {"mode": "linear_ramp"},
        {"mode": "linear_ramp", "end_values": 9},
    ],
)
def test_pad_options(options, device):
    check(
        lambda M: M.SpatialPadd(KEYS, 10, **options),
        sample((2, 7, 9, 5)),
        device,
        inexact=["image"],
    )


@pytest.mark.parametrize("shape", [(2, 7), (1, 6, 1), (2, 5, 4, 9)])
@pytest.mark.parametrize("dtype", ["uint8", "int16", "int64", "float32", "float64"])
@pytest.mark.parametrize("stat_length", [None, 2])
@pytest.mark.parametrize("mode", ["minimum", "maximum", "mean", "median"])
def test_a_pad_by_a_statistic_is_numpys(mode, stat_length, dtype, shape, device):
    image = np.random.default_rng(0).integers(0, 200, shape).astype(dtype)
    if "float" in dtype:
        image.flat[3] = np.nan
    widths = [(0, 0), (2, 3), (0, 1), (4, 0)][: len(shape)]
    pad = T.BorderPad(np.ravel(widths[1:]).tolist(), mode, stat_length=stat_length)
    result = pad(torch.tensor(image, device=device)).cpu().numpy()
    np.testing.assert_allclose(result, np.pad(image, widths, mode, stat_length=stat_length), 1e-6)


def test_a_window_changes_only_a_fill_that_came_before_it(device):
    window = lambda M: M.ScaleIntensityRange(-50, 50, 0.0, 1.0, clip=True)
    image = volume((1, 3, 3))
    assert check(lambda M: M.Compose([window(M), M.SpatialPad(5)]), image, device)[0, 0, 0] == 0
    assert check(lambda M: M.Compose([M.SpatialPad(5), window(M)]), image, device)[0, 0, 0] == 0.5


@pytest.mark.parametrize(
    "region",
    [
        {"roi_center": (3, 4, 2), "roi_size": (4, 3, 2)},
        {"roi_center": (0, 8, 2), "roi_size": 5},
        {"roi_start": (1, -2), "roi_end": (5, 40)},
        {"roi_start": np.array([1.7, 2, 0]), "roi_end": torch.tensor([5, 4, 3])},
        {"roi_start": (4, 2, 1), "roi_end": (2, 5, 3)},
        {"roi_slices": [slice(-3, None), slice(None), slice(1, -1)]},
    ],
)
def test_spatial_crop(region, device, tracking):
    check(lambda M: M.SpatialCropd(KEYS, **region), sample((2, 7, 9, 5)), device)
    check(lambda M: M.SpatialCrop(**region), volume((3, 7, 9)), device)


def test_spatial_crop_reads_its_region_from_the_sample(device):
    data = sample((2, 7, 9, 5)) | {"centre": torch.tensor([[2.6, 4.0, 2.2]])}
    check(
        lambda M: M.Compose([M.SpatialCropd(KEYS, roi_center="centre", roi_size=3)]), data, device
    )


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"margin": 2},
        {"margin": (1, 3, 0), "allow_smaller": True},
        {"margin": 2, "mode": "edge"},
        {"margin": 3, "constant_values": 7},
        {"k_divisible": (4, 16, -1)},
        {"channel_indices": 1},
        {"channel_indices": [-2, 1]},
        {"select_fn": lambda x: x < -90},
        {"select_fn": lambda x: x < -90, "channel_indices": 1},
    ],
)
def test_crop_foreground(options, device):
    check(lambda M: M.Compose([M.CropForegroundd(KEYS, "image", **options)]), blob(), device)
    check(lambda M: M.CropForeground(return_coords=True, **options), blob()["image"], device)


def test_crop_foreground_in_2d_with_renamed_coordinates(device, tracking):
    check(
        lambda M: M.CropForegroundd("label", "image", start_coord_key="from", end_coord_key=None),
        blob((2, 12, 140)),
        device,
    )


def test_no_foreground_gives_an_empty_image_that_can_be_padded(device):
    chain = T.Compose([T.CropForeground(), T.SpatialPad(2, value=5)])
    with pytest.warns(UserWarning, match="CropForeground: there is no foreground"):
        assert_values(chain(torch.zeros(1, 4, 4, device=device)), np.full((1, 2, 2), 5))


def test_foreground_past_the_range_of_16_bits(device):
    image = MetaTensor(torch.zeros(1, 40_000, 2, device=device))
    image[0, 39_000:39_003] = 1
    result, start, end = T.CropForeground(return_coords=True)(image)
    assert (start.tolist(), end.tolist(), result.shape) == ([39_000, 0], [39_003, 2], (1, 3, 2))


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (
            lambda: T.SpatialPad((4, 4)),
            "spatial_size needs one value, or one for each of 3 spatial axes",
        ),
        (lambda: T.SpatialPad(9, value=-1), "the fill -1 does not fit uint8"),
        (lambda: T.SpatialPad(9, mode="edge", value=1), "a fill needs the mode 'constant'"),
        (lambda: T.SpatialPad(9, reflect_type="odd"), "SpatialPad: .*'reflect_type'"),
        (lambda: T.SpatialPad(10**5), "past the limit"),
        (lambda: T.SpatialCrop(roi_center=2), "give exactly one of"),
        (lambda: T.SpatialCrop(roi_slices=[slice(0, 4, 2)]), "a step of 1"),
        (lambda: T.CropForeground(margin=-1), "margin must be 0 to"),
        (lambda: T.CropForeground(channel_indices=1), "names channel 1 of 1"),
    ],
)
def test_bad_arguments_are_named(make, message, device):
    with pytest.raises(voxaug.Error, match=message):
        make()(moved(labels((1, 4, 5, 6)), device))


@pytest.mark.parametrize("end", [(0, 2, 2), (2, 0, 2), (2, 2, 0), (0, 0, 0)])
@pytest.mark.parametrize("order", [(0, 1, 2, 3), (0, 3, 2, 1), (0, 1, 3, 2)])
@pytest.mark.parametrize("mode", ["nearest", "bilinear"])
@pytest.mark.parametrize(("name", "amount"), [("Spacing", 0.5), ("Rotate", (0.3, 0.2, 0.1))])
def test_a_resampling_cropped_to_nothing_can_be_padded(name, amount, mode, order, end, device):
    chain = T.Compose(
        [
            getattr(T, name)(amount, mode=mode),
            T.Transpose(order),
            T.SpatialCrop(roi_start=(0, 0, 0), roi_end=end),
            T.SpatialPad(3, value=7),
        ]
    )
    result = chain(MetaTensor(torch.ones(1, 4, 4, 4, device=device)))
    assert result.tolist() == np.full((1, 3, 3, 3), 7).tolist()


@pytest.mark.parametrize("width", [24, 32, 37])
def test_a_crop_that_is_too_large_for_the_processors_cache(width, device):
    whole = torch.rand(1, 450, 450, 40)
    patch = T.SpatialCrop(roi_start=(0, 1, 3), roi_end=(449, 450, 3 + width))(whole.to(device))
    assert torch.equal(patch.cpu(), whole[:, :449, 1:, 3 : 3 + width])
