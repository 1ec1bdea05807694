import numpy as np
import pytest
import torch
from monai.data import MetaTensor
from scipy import ndimage

import voxaug
import voxaug.transforms as T
from parity import assert_same, assert_values, check, labels, moved, to_numpy, volume

ARRAY = ("",)
SHAPES = [(5, 7, 9, 6), (3, 40, 70)]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"sigmoid": True},
        {"softmax": True},
        {"softmax": True, "dim": -2},
        {"softmax": True, "other": torch.sqrt},
        {"other": torch.tanh},
    ],
)
def test_activations(options, shape, device):
    check(lambda M: M.Activations(**options), volume(shape) / 20, device, inexact=ARRAY)


def test_activations_by_key_and_type(device):
    data = {"a": volume((3, 6, 5), np.float64), "b": volume((3, 6, 5)), "c": volume((1, 4))}
    make = lambda M: M.Activationsd(
        list(data), (True, False, False), (False, True, False), (None, None, torch.abs)
    )
    check(make, data, device, inexact=data)


def test_activations_take_extreme_scores(device):
    scores = torch.tensor([[-np.inf, 1e30, 0, np.nan], [0, -1e30, 1000, 0]], device=device)
    for name, expected in {"sigmoid": scores.sigmoid(), "softmax": scores.softmax(0)}.items():
        result = T.Activations(**{name: True})(scores).as_tensor()
        torch.testing.assert_close(result, expected, equal_nan=True)


@pytest.mark.parametrize("channels", [23, 24, 105, 192, 193])
def test_a_softmax_of_many_channels_has_the_cpus_bits(channels, device):
    scores, softmax = 5 * torch.randn(channels, 7, 19), T.Activations(softmax=True)
    result = softmax(scores.to(device)).as_tensor().cpu()
    torch.testing.assert_close(result, scores.softmax(0))
    assert torch.equal(result, softmax(scores).as_tensor())


def test_whole_scores_give_fractions(device):
    result = T.Activations(sigmoid=True)(torch.zeros(1, 2, dtype=torch.int16, device=device))
    assert result.tolist() == [[0.5, 0.5]]


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize(
    "options",
    [
        {"argmax": True},
        {"argmax": True, "to_onehot": 6},
        {"argmax": True, "dim": -1, "keepdim": False, "dtype": torch.uint8},
        {"argmax": True, "dim": 1, "to_onehot": 50, "dtype": torch.int64},
        {"threshold": 0.5},
        {"rounding": "torchrounding"},
        {},
    ],
)
def test_as_discrete(options, shape, device):
    check(lambda M: M.AsDiscrete(**options), (volume(shape) / 10).round() / 2, device)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.int64, torch.float16, torch.float64])
def test_as_discrete_by_key_and_type(dtype, device):
    scores = (volume((4, 6, 5), np.uint8) // 20).to(dtype)
    data = {"a": scores, "b": labels((1, 6, 5)).to(dtype), "c": scores}
    make = lambda M: M.AsDiscreted(
        list(data), (True, False, False), (None, 4, None), (None, None, 2)
    )
    check(make, data, device)


def test_one_hot_of_a_class_number(device):
    for number in (torch.tensor(2), torch.tensor([2.0])):
        check(lambda M: M.AsDiscrete(to_onehot=3), number, device)


def test_nan_wins_the_arg_max(device):
    check(
        lambda M: M.AsDiscrete(True), torch.tensor([[1, np.nan], [np.nan, np.nan], [2, 2]]), device
    )


@pytest.mark.parametrize("stray", [3, -1, np.nan])
def test_a_value_that_is_no_class_does_not_pass_in_silence(stray, device):
    label = torch.tensor([[0, stray, 2]], device=device)
    with pytest.raises(voxaug.Error, match="takes classes from 0 to 2"):
        T.AsDiscrete(to_onehot=3, dtype=torch.uint8)(label)
    if device == "cpu":
        with pytest.raises(voxaug.Error, match="takes classes from 0 to 2"):
            T.AsDiscrete(to_onehot=3)(label)
    else:
        assert_values(T.AsDiscrete(to_onehot=3)(label)[:, 1], np.full(3, np.nan))


def test_a_threshold_fuses_with_the_sigmoid(device):
    chain = T.Compose([T.Activations(sigmoid=True), T.AsDiscrete(threshold=0.5)])
    assert "launches: 1, waits for the GPU: 0" in chain.explain(moved(volume((2, 5, 5)), device))


def blobs(shape, classes, seed):
    """A label of smooth islands, no two of one class with the same size."""
    rng = np.random.default_rng(seed)
    fields = ndimage.gaussian_filter(rng.normal(size=(classes, *shape)), (0, *[1.0] * len(shape)))
    return MetaTensor(torch.from_numpy(fields.argmax(0)[None].astype(np.float32)))


def largest(label, connectivity, count):
    """Of each class, by SciPy. The later of equal components wins."""
    result = np.zeros_like(label)
    for value in np.unique(label[label != 0]):
        touching = ndimage.generate_binary_structure(label.ndim, connectivity)
        parts, _ = ndimage.label(label == value, touching)
        sizes = np.bincount(parts.ravel())[1:]
        result[np.isin(parts, np.argsort(sizes, kind="stable")[::-1][:count] + 1)] = value
    return result


@pytest.mark.parametrize("shape", [(16, 15, 17), (40, 50)])
@pytest.mark.parametrize("one_hot", [False, True])
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"connectivity": 1},
        {"connectivity": 2, "num_components": 2},
        {"applied_labels": 2},
        {"applied_labels": [1, 3], "independent": False, "connectivity": 1},
        {"independent": False},
    ],
)
def test_largest_components_are_monais(options, one_hot, shape, device):
    label = blobs(shape, 5, seed=2)
    label = T.AsDiscrete(to_onehot=5)(label) if one_hot else label
    check(lambda M: M.KeepLargestConnectedComponentd("a", **options), {"a": label}, device)


@pytest.mark.parametrize("dtype", [np.uint8, np.int64, np.float32, np.bool_])
def test_largest_components_of_noise(dtype, device):
    rng = np.random.default_rng(0)
    for _ in range(40):
        shape = rng.integers(1, 24, rng.integers(1, 4))
        label = rng.integers(1, rng.choice([2, 4, 200]), shape) * (rng.random(shape) < rng.random())
        label = label.astype(dtype)
        connectivity, count = rng.integers(1, len(shape) + 1), rng.integers(0, 4)
        keep = T.KeepLargestConnectedComponent(connectivity=connectivity, num_components=count)
        result = keep(torch.from_numpy(label[None]).to(device))
        assert_values(result[0], largest(label, connectivity, count))


def test_largest_components_of_a_large_tangle(device):
    """Near the density at which islands join up, threads have the most to agree on."""
    label = (np.random.default_rng(1).random((90, 100, 110)) < 0.32) * np.int32(2**24 + 1)
    label[45:][label[45:] > 0] -= 1
    source = torch.from_numpy(label[None]).to(device)
    result = T.KeepLargestConnectedComponent(connectivity=1, num_components=3)(source)
    assert_values(result[0], largest(label, 1, 3))
    assert_values(source[0], label)


@pytest.mark.parametrize("given", [np.uint8, np.int32, np.float32, np.float64])
@pytest.mark.parametrize("dtype", [np.float32, np.int8, torch.int64])
def test_map_label_value(given, dtype, device):
    label = MetaTensor(torch.from_numpy(to_numpy(labels((2, 6, 5), 6)).astype(given)))
    check(lambda M: M.MapLabelValue([1, 2, 3, 9], [2, 1, -7, 0], dtype), label, device)


def test_map_label_value_keeps_large_labels_apart(device):
    label = torch.tensor([2**24, 2**24 + 1, 2**60 + 1], device=device)
    assert T.MapLabelValue([2**24], [1], np.int64)(label).tolist() == [1, 2**24 + 1, 2**60 + 1]


@pytest.mark.parametrize("shape", [(1, 5, 6, 7), (5, 6, 7), (5, 6)])
@pytest.mark.parametrize("et_label", [3, 4])
def test_brats_regions(et_label, shape, device):
    make = lambda M: M.ConvertToMultiChannelBasedOnBratsClassesd("a", et_label=et_label)
    label = labels(shape, 6)
    label.spatial_ndim = min(len(shape), 3)
    check(make, {"a": label}, device)


def test_numpy_arrays_stay_so():
    label = to_numpy(labels((5, 6, 7), 5))
    check(lambda M: M.ConvertToMultiChannelBasedOnBratsClasses(), label, "cpu")
    check(lambda M: M.MapLabelValued("a", [1], [5]), {"a": label}, "cpu")


def test_these_steps_give_the_same_fused_or_not(device):
    steps = [
        T.SpatialPad(12),
        T.Activations(softmax=True),
        T.Flip(0),
        T.AsDiscrete(argmax=True),
        T.MapLabelValue([1, 2], [2, 1], np.uint8),
        T.SpatialPad(14, value=1),
        T.KeepLargestConnectedComponent(),
        T.AsDiscrete(to_onehot=3),
        T.Rotate90(),
        T.CenterSpatialCrop(9),
    ]
    stepwise = source = moved(volume((3, 9, 10, 11)), device)
    for step in steps:
        stepwise = step(stepwise)
    assert_same(T.Compose(steps)(source), stepwise)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: T.Activations(True, True), "cannot both be on"),
        (lambda: T.Activations(other=3), "other must be callable"),
        (lambda: T.Activations(softmax=True, dim=3)(volume((1, 2))), "has no dim 3"),
        (lambda: T.AsDiscrete(to_onehot=True), "to_onehot takes a number"),
        (lambda: T.AsDiscrete(rounding="up"), "torchrounding"),
        (lambda: T.AsDiscrete(to_onehot=4)(labels((2, 3))), "needs one channel"),
        (lambda: T.AsDiscrete(argmax=True)(torch.zeros(0, 3)), "needs 1 to"),
        (lambda: T.KeepLargestConnectedComponent(connectivity=3)(labels((1, 3, 3))), "from 1 to 2"),
        (lambda: T.KeepLargestConnectedComponent(5)(labels((2, 3, 3))), "names the channel 5"),
        (lambda: T.KeepLargestConnectedComponent(None, False)(labels((2, 3))), "needs one channel"),
        (lambda: T.MapLabelValue([1], [1, 2]), "1 orig_labels for 2"),
        (lambda: T.MapLabelValue([1], [300], np.uint8), "300 does not fit uint8"),
        (lambda: T.ConvertToMultiChannelBasedOnBratsClasses(2), "cannot be et_label"),
    ],
)
def test_bad_arguments_are_named(call, message):
    with pytest.raises(voxaug.Error, match=message):
        call()


@pytest.mark.parametrize(
    "make",
    [
        lambda M: M.AsDiscreted("a", to_onehot=3),
        lambda M: M.Compose([M.Activationsd("b", sigmoid=True), M.AsDiscreted("b", threshold=0.5)]),
        lambda M: lambda data: M.Compose([M.AsDiscrete(to_onehot=3)])(data["a"]),
        lambda M: lambda data: M.Activations(sigmoid=True)(data["b"]),
    ],
)
def test_the_plain_numbers_of_a_decollated_batch(make):
    check(make, {"a": 2, "b": 0.3}, "cpu", inexact=ARRAY)


@pytest.mark.parametrize("dtype", [torch.float32, torch.float64])
def test_the_sigmoid_is_exact_to_rounding_over_all_numbers(dtype, device):
    ends = [0, 1e30, -1e30, 200, -800, torch.inf, -torch.inf, torch.nan]
    scores = torch.cat([torch.linspace(-30, 30, 10_001), torch.tensor(ends)]).to(dtype)[None]
    result = T.Activations(sigmoid=True)(scores.to(device)).as_tensor().cpu()
    expected = torch.sigmoid(scores.double()).to(dtype)
    torch.testing.assert_close(result, expected, rtol=3e-6, atol=0, equal_nan=True)
    assert result[0, -8:-5].tolist() == [0.5, 1, 0]
