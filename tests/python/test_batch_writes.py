"""A batch holds what its samples would give one by one, though it is written early or in place."""

import pytest
import torch

import voxaug.transforms as T
from parity import assert_values, moved, pair

KEYS = ["image", "label"]
MODES = ("bilinear", "nearest")


def assert_batch_is_the_samples(steps, cases, keys=KEYS):
    chain = T.Compose(steps)
    batch = chain.set_random_state(0).batch(cases)
    chain.set_random_state(0)
    results = [chain(case) for case in cases]
    samples = [one for result in results for one in (result if type(result) is list else [result])]
    for key in keys:
        assert_values(batch[key], torch.stack([one[key].as_tensor() for one in samples]))


@pytest.fixture(scope="module")
def large():
    """A GPU starts on the first of these before the others are planned."""
    return [{key: array.roll(n, 1) for key, array in pair((70, 66, 130)).items()} for n in range(4)]


@pytest.mark.parametrize(
    "step",
    [
        T.RandGridDistortiond(KEYS, prob=1, mode=MODES),
        T.RandAffined(KEYS, prob=1, rotate_range=0.3, mode=MODES),
        T.Rand3DElasticd(KEYS, (2, 3), (20, 40), prob=1, mode=MODES),
        T.RandKSpaceSpikeNoised("image", 0.7, (12, 13)),
        # Some samples get another type than the first, and so the batch does.
        T.OneOf([T.Zoomd(KEYS, 1.1, mode=MODES), T.CastToTyped(KEYS, torch.float64)], (3, 1)),
    ],
)
def test_a_batch_that_is_launched_in_parts(step, large, device):
    crop = T.RandSpatialCropSamplesd(KEYS, (64, 64, 128), 2)
    assert_batch_is_the_samples([crop, step], moved(large, device))


@pytest.mark.parametrize("count", [2, 3, 5, 9])
@pytest.mark.parametrize("prob", [0, 0.5, 1])
def test_the_parts_of_any_number_of_inputs(count, prob, large, device):
    crop = T.RandSpatialCropSamplesd(KEYS, (64, 64, 128), 3)
    turn = T.RandAffined(KEYS, prob=prob, rotate_range=0.3, mode=MODES)
    cases = moved([large[n % 4] for n in range(count)], device)
    assert_batch_is_the_samples([crop, turn, T.RandGaussianNoised("image", prob)], cases)


def test_inputs_that_give_more_samples_than_the_first(large, device):
    cases = moved([large[0], large[1], large[2:], large[3]], device)
    steps = [T.RepeatChanneld(KEYS, 2), T.RandGridDistortiond(KEYS, prob=1, mode=MODES)]
    assert_batch_is_the_samples(steps, cases)


@pytest.mark.parametrize(
    "last",
    [
        T.GibbsNoised("image"),
        T.MedianSmoothd("image", 1),
        T.RandCoarseShuffled("image", 3, 4, prob=1),
    ],
)
@pytest.mark.parametrize(
    "after",
    [
        [T.CopyItemsd("image", names="copy")],
        [T.CopyItemsd("image", names="copy"), T.Flipd("copy", 0)],
        [T.CopyItemsd("label", names="copy"), T.MaskIntensityd("copy", mask_key="image")],
        [T.CopyItemsd("image", names="copy"), T.NormalizeIntensityd("copy")],
    ],
)
def test_a_last_result_that_another_key_still_reads(last, after, device):
    cases = moved([pair((9, 8, 7), channels=1)] * 3, device)
    assert_batch_is_the_samples([last, *after], cases, ["image", "copy"])


@pytest.mark.parametrize("channels", [1, 3])
@pytest.mark.parametrize(
    "before", [[], [T.RandShiftIntensityd("image", 9, prob=1, channel_wise=True)]]
)
@pytest.mark.parametrize("after", [[], [T.CropForegroundd("label", "image", k_divisible=16)]])
def test_a_last_step_that_works_in_place(channels, before, after, device):
    steps = [*before, T.RandCoarseShuffled("image", 3, 4, prob=1), *after]
    assert_batch_is_the_samples(steps, moved([pair((9, 8, 7), channels)] * 3, device))


@pytest.mark.parametrize("padding", ["border", "reflection", "zeros"])
@pytest.mark.parametrize("dtype", [torch.uint8, torch.float32, torch.float64])
@pytest.mark.parametrize(
    "before",
    [
        [T.ShiftIntensity(3), T.Flip(1), T.CenterSpatialCrop((9, 8, 7))],
        [T.NormalizeIntensity(channel_wise=True), T.Transpose((0, 3, 1, 2))],
        [T.CastToType(torch.int64), T.MapLabelValue([1, 2], [5, 2**40], dtype=torch.int64)],
        [T.RandGaussianNoise(1)],
        [T.BorderPad(2, value=7), T.ScaleIntensity()],
    ],
)
def test_a_nearest_warp_after_pending_arithmetic(before, dtype, padding, device):
    image = (torch.arange(2 * 11 * 10 * 9, device=device) % 7).reshape(2, 11, 10, 9).to(dtype)
    warp = T.Rotate((0.3, 0.2, 0.1), mode="nearest", padding_mode=padding)
    steps = [*before, warp, T.ShiftIntensity(1)]
    chain = T.Compose(steps).set_random_state(0)
    planned = chain(image)
    chain.set_random_state(0)
    for step in steps:
        image = step(image)
    assert_values(planned, image)


def test_arithmetic_before_a_nearest_warp_is_not_written_out():
    chain = T.Compose([T.ShiftIntensity(3), T.Rotate(0.3, mode="nearest")])
    assert "flushes" not in chain.explain(torch.ones(1, 9, 8))
