"""Whatever a transform is given, it gives the right result or a clear error."""

import math
import re
from inspect import signature

import monai.transforms
import pytest
import torch
from monai.data import MetaTensor

import voxaug
import voxaug.transforms as T
from every_transform import ARGUMENTS, ODD_VALUES, make, sample
from parity import ARITHMETIC, assert_same, assert_values, moved, quietly

pytestmark = pytest.mark.filterwarnings("ignore")
each_transform = pytest.mark.parametrize("name", ARGUMENTS)

THIN = [(1, 1, 1, 1), (2, 1, 6, 5), (2, 7, 1, 5), (2, 7, 6, 1), (1, 7, 6), (1, 1, 1), (2, 7)]
EMPTY = [(0, 7, 6, 5), (2, 0, 6, 5), (2, 7, 6, 0), (2, 0)]
OTHER_RANKS = [(7,), (2, 3, 3, 3, 3), (1,) * 8]
TYPES = [torch.bool, torch.int8, torch.int64, torch.float16, torch.bfloat16, torch.float64]
# A GPU refuses a bad box only on request, and fuses multiply-adds, which exact products hide.
ALIKE_ON_BOTH_BACKENDS = {
    "RoIPoold": {"check_boxes": True},
    "RoIAlignd": {"check_boxes": True, "output_size": 1, "sampling_ratio": 1},
}


def outcome(name, call):
    """The result, or None after an error of ours that says where it arose."""
    try:
        return call()
    except voxaug.Error as error:
        message = str(error)
    assert re.search(rf"{name[:-1]}|^key '|ml_dtypes", message)
    return None


def run(name, step, data):
    """With the same draws each time, and with attached coordinates as plain arrays."""
    if hasattr(step, "set_random_state"):
        step.set_random_state(0)
    result = outcome(name, lambda: step(dict(data)))
    return T.DetachCoordinatesd(step.keys)(result) if result and "Attach" in name else result


def scattered(value):
    """The same values with gaps between them, and the first axis the fastest."""
    order = tuple(reversed(range(value.ndim)))
    plain = value.as_subclass(torch.Tensor).permute(order)
    spread = torch.stack([plain, plain], -1)[..., 1].permute(order)
    return MetaTensor(spread, value.affine) if isinstance(value, MetaTensor) else spread


def odd_samples():
    yield from map(sample, THIN + EMPTY + OTHER_RANKS)
    yield from (sample(dtype=dtype) for dtype in TYPES)
    for value in (math.nan, math.inf, -3e38):
        for key in ("image", "label", "slice", "box", "score", "point"):
            data = sample()
            data[key].view(-1)[1] = value
            yield data


def test_every_transform_is_tried():
    forms = {name for name in T.NATIVE if f"{name[:-1]}Dict" in T.NATIVE and name[-1] == "d"}
    assert forms - set(ARGUMENTS) == {"Invertd", "LoadImaged", "LoadSegmentsd", "SaveImaged"}
    assert all(make(name)(sample()) is not None for name in ARGUMENTS)


@each_transform
def test_odd_arrays_give_one_outcome_in_any_layout(name, device):
    step = make(name, **ALIKE_ON_BOTH_BACKENDS.get(name, {}))
    for data in odd_samples():
        expected = run(name, step, moved(data, "cpu"))
        given = {key: scattered(value) for key, value in moved(data, device).items()}
        result = run(name, step, given)
        assert (result is None) == (expected is None), data["image"].shape
        # torch's own Fourier transforms round by the layout.
        is_monais = getattr(getattr(step, "_twin", None), "last_reason", None)
        assert_same(result, expected, ["image"] if is_monais else [], affines=None)
        assert_same(given, data)


@pytest.mark.parametrize("name", [name for name in ARGUMENTS if hasattr(monai.transforms, name)])
def test_axes_of_one_voxel_give_what_monai_gives(name, exact_fields):
    compared = 0
    for shape in [(2, 7, 6, 5), *THIN]:
        try:
            theirs = quietly(lambda shape=shape: make(name, monai.transforms)(sample(shape)))
        except Exception:
            continue
        if (ours := run(name, make(name), sample(shape))) is None:
            continue
        for our_sample, their_sample in zip(*map(as_list, (ours, theirs)), strict=True):
            for key in {"image", "label", "slice"} & set(their_sample):
                assert_values(our_sample[key], their_sample[key], ARITHMETIC, f"{key} {shape}")
        compared += 1
    assert compared > 0


def as_list(result):
    return result if isinstance(result, list) else [result]


@each_transform
def test_odd_arguments_work_or_are_refused_by_name(name):
    data = sample()

    def is_refused(changes):
        def call():
            step = make(name, **changes)
            return step(sample() if getattr(step, "_in_monai", None) else dict(data))

        return outcome(name, call) is None

    refused = [
        is_refused({parameter: value})
        for parameter in signature(getattr(T, name)).parameters
        for value in ODD_VALUES
    ]
    assert any(refused)
    assert_same(data, sample())


@pytest.mark.parametrize("name", [name for name in ARGUMENTS if "Lambda" not in name])
def test_what_is_no_array_is_carried_or_refused_by_name(name):
    data = sample()
    for key in data:
        for value in (None, "a", 3, [], [1, 2], {}, torch.tensor(1.0), torch.ones(2, 2).cfloat()):
            run(name, make(name), data | {key: value})
    assert_same(data, sample())


@pytest.mark.parametrize("name", ["FgBgToIndicesd", "ClassesToIndicesd", "RandCropByPosNegLabeld"])
def test_no_voxel_is_compared_with_nan(name):
    with pytest.raises(voxaug.Error, match="image_threshold must be a number"):
        make(name, image_key="image", image_threshold=math.nan)(sample())
