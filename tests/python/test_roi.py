"""RoI align and pool against torchvision in 2D, and against the definitions in 3D."""

import itertools
import math

import numpy as np
import pytest
import torch
import torchvision
from torch.testing import assert_close

import voxaug
from voxaug.ops import roi_align, roi_align_backward, roi_pool, roi_pool_backward

OPERATIONS = {
    "pool": ("roi_pool", {}),
    "adaptive": ("roi_align", {}),
    "adaptive-aligned": ("roi_align", {"aligned": True}),
    "two": ("roi_align", {"sampling_ratio": 2}),
    "three-aligned": ("roi_align", {"sampling_ratio": 3, "aligned": True}),
}
OURS = {"roi_pool": roi_pool, "roi_align": roi_align}
both_operations = pytest.mark.parametrize("operation", OURS.values(), ids=OURS)
every_setting = pytest.mark.parametrize(("name", "options"), OPERATIONS.values(), ids=OPERATIONS)


def make_boxes(shape, count, clustered=False, scale=1.0, seed=0):
    """Indexed float64 boxes, from under a cell to most of the map, that may overhang or miss it."""
    rng = np.random.default_rng(seed)
    sides = np.array(shape[:1:-1])
    centres = rng.uniform(-0.2, 1.2, (count, len(sides)))
    sizes = rng.uniform(0.1, 1, centres.shape) ** 2
    if clustered:
        cluster = rng.integers(0, 3, count)
        centres = rng.uniform(0.1, 0.9, centres.shape)[cluster] + rng.normal(0, 0.02, centres.shape)
        sizes = sizes[cluster] * rng.uniform(0.9, 1.1, sizes.shape)
    corners = np.hstack([(centres - sizes / 2) * sides, (centres + sizes / 2) * sides]) / scale
    return torch.from_numpy(np.hstack([rng.integers(0, shape[0], (count, 1)), corners]))


def make_features(shape, dtype=torch.float64, seed=0):
    return torch.randn(shape, generator=torch.Generator().manual_seed(seed)).to(dtype)


def channels_last(tensor):
    return tensor.movedim(1, -1).contiguous().movedim(-1, 1)


def with_gradient(operation, features, *arguments, **options):
    """The output, and the gradient of the features for a seeded one of the output, on the host."""
    features = features.detach().requires_grad_()
    output = operation(features, *arguments, **options)
    # Few enough digits for every type to hold them.
    weights = make_features(output.shape, seed=1).mul(8).round().div(8).to(output)
    return output.detach().cpu(), torch.autograd.grad(output, features, weights)[0].cpu()


def axis_matrix(low, high, cells, bins, sampling_ratio, aligned):
    """Each bin's mean of the interpolated samples along one axis, as a (bins, cells) matrix."""
    low, length = (low - 0.5, high - low) if aligned else (low, max(high - low, 1))
    samples = sampling_ratio if sampling_ratio > 0 else math.ceil(length / bins)
    positions = low + (np.arange(bins * samples) + 0.5) * length / (bins * samples)
    hats = np.maximum(1 - abs(positions.clip(0, cells - 1)[:, None] - np.arange(cells)), 0)
    hats[(positions < -1) | (positions > cells)] = 0
    return torch.from_numpy(hats.reshape(bins, samples, cells).mean(1))


def reference_align(features, boxes, size, sampling_ratio=-1, aligned=False):
    outputs = []
    for image, *box in boxes.tolist():
        axes = zip(box[2::-1], box[:2:-1], features.shape[2:], size, strict=True)
        matrices = [axis_matrix(*axis, sampling_ratio, aligned) for axis in axes]
        outputs.append(torch.einsum("cdhw,id,jh,kw->cijk", features[int(image)], *matrices))
    return torch.stack(outputs)


def reference_pool(features, boxes, size):
    def slices(low, high, bins):
        low = math.floor(low + 0.5)
        length = max(math.floor(high + 0.5) - low + 1, 1) / bins
        ends = [(math.floor(i * length), math.ceil((i + 1) * length)) for i in range(bins)]
        return [slice(max(low + first, 0), max(low + end, 0)) for first, end in ends]

    maxima = []
    for image, *box in boxes.tolist():
        for part in itertools.product(*map(slices, box[2::-1], box[:2:-1], size)):
            cells = features[int(image)][(..., *part)].flatten(1)
            maxima.append(cells.max(1).values if cells.numel() else cells.sum(1))
    return torch.stack(maxima).unflatten(0, (len(boxes), *size)).movedim(-1, 1)


@every_setting
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
@pytest.mark.parametrize("clustered", [False, True], ids=["random", "clustered"])
@pytest.mark.parametrize(
    ("shape", "size"),
    [((2, 37, 29, 83), (7, 7)), ((3, 3, 13, 9), (2, 11)), ((1, 2, 150, 70), (3, 1))],
)
def test_2d_agrees_with_torchvision(device, name, options, dtype, clustered, shape, size):
    features = make_features(shape, dtype)
    boxes = make_boxes(shape, 40, clustered, scale=0.3).to(dtype)
    expected = with_gradient(getattr(torchvision.ops, name), features, boxes, size, 0.3, **options)
    for layout in (torch.clone, channels_last):
        given = layout(features.to(device))
        actual = with_gradient(OURS[name], given, boxes.to(device), size, 0.3, **options)
        assert_close(actual, expected)


@every_setting
@pytest.mark.parametrize(
    ("shape", "count", "size"),
    [((2, 19, 70, 99), 400, (7, 5)), ((2, 32, 75, 100), 1300, (3, 4))],
    ids=["odd", "in whole quads"],
)
def test_boxes_that_cover_a_large_map_many_times_agree_with_torchvision(
    device, name, options, shape, count, size
):
    features = make_features(shape, torch.float32)
    boxes = make_boxes(shape, count).float()
    expected = getattr(torchvision.ops, name)(features, boxes, size, **options)
    for layout in (torch.clone, channels_last):
        actual = OURS[name](layout(features.to(device)), boxes.to(device), size, **options)
        assert_close(actual.cpu(), expected)


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", [torch.float32, torch.float64], ids=str)
@pytest.mark.parametrize(
    ("shape", "count", "size"),
    [
        ((2, 90, 200, 304), 1100, 7),
        ((1, 5, 3, 6000), 50, (2, 150)),
        ((2, 6, 20, 70, 50), 60, (3, 2, 4)),
        ((3, 7, 40, 5, 6), 60, 5),
    ],
    ids=["bands of rows", "parts of rows", "parts of slices", "bands of slices"],
)
def test_both_backends_add_the_gradients_of_maxima_in_one_order(shape, count, size, dtype):
    features, boxes = make_features(shape, dtype), make_boxes(shape, count)
    for layout in (torch.clone, channels_last):
        values, argmax = roi_pool(layout(features), boxes, size, return_argmax=True)
        arrays = values / 3, argmax, boxes
        last = layout is channels_last
        expected = roi_pool_backward(*arrays, shape, channels_last=last)
        actual = roi_pool_backward(*(array.cuda() for array in arrays), shape, channels_last=last)
        assert torch.equal(actual.cpu(), expected)


@every_setting
@pytest.mark.parametrize(
    ("shape", "dtype"), [((1, 2, 12, 20), torch.float64), ((1, 16, 48, 56), torch.float32)]
)
def test_whole_number_empty_and_inverted_boxes_agree_with_torchvision(
    device, name, options, shape, dtype
):
    features = make_features(shape, dtype)
    generator = torch.Generator().manual_seed(0)
    corners = torch.randint(-4, shape[-1] + 4, (300, 4), generator=generator).to(dtype)
    # Under adaptive sampling, torchvision sizes a buffer by the product of the signed sides.
    if options == {"aligned": True}:
        corners[:, 2:] = corners[:, 2:].maximum(corners[:, :2])
    peer = getattr(torchvision.ops, name)
    expected = with_gradient(peer, features, [corners], 4, **options)
    actual = with_gradient(OURS[name], features.to(device), [corners.to(device)], 4, **options)
    assert_close(actual, expected)


@every_setting
@pytest.mark.parametrize("clustered", [False, True], ids=["random", "clustered"])
def test_3d_agrees_with_the_definition(device, name, options, clustered):
    shape, size = (2, 18, 9, 11, 37), (2, 3, 4)
    features, boxes = make_features(shape), make_boxes(shape, 12, clustered)
    reference = reference_pool if name == "roi_pool" else reference_align
    expected = with_gradient(reference, features, boxes, size, **options)
    for layout in (torch.clone, channels_last):
        given = layout(features.to(device))
        assert_close(with_gradient(OURS[name], given, boxes.to(device), size, **options), expected)


@every_setting
@pytest.mark.parametrize("shape", [(2, 2, 5, 6), (2, 1, 3, 4, 5)])
def test_gradcheck(device, name, options, shape):
    features = make_features(shape).to(device).requires_grad_()
    boxes = make_boxes(shape, 3, clustered=True).to(device)
    assert torch.autograd.gradcheck(lambda x: OURS[name](x, boxes, 2, **options), features)


@every_setting
@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16], ids=str)
@pytest.mark.parametrize("shape", [(2, 20, 21, 40), (2, 5, 6, 7, 18)])
def test_half_types_are_float32_rounded_once(device, name, options, dtype, shape):
    boxes = make_boxes(shape, 30).float().to(device)
    for layout in (torch.clone, channels_last):
        features = layout(make_features(shape, dtype).to(device))
        wide = with_gradient(OURS[name], features.float(), boxes, 3, **options)
        actual = with_gradient(OURS[name], features, boxes, 3, **options)
        assert_close(actual, [tensor.to(dtype) for tensor in wide], rtol=0, atol=0)


@both_operations
@pytest.mark.parametrize("shape", [(70, 3, 9, 17), (70, 3, 4, 5, 6)])
def test_every_form_of_boxes_gives_the_same(device, operation, shape):
    features = make_features(shape).to(device)
    boxes = make_boxes(shape, 100)
    boxes = boxes[boxes[:, 0].argsort()].to(device)
    counts = boxes[:, 0].long().bincount(minlength=shape[0])
    flat = boxes[:, 1:]
    expected = with_gradient(operation, features, boxes, 2)
    for given, given_counts in [
        (flat.split(counts.tolist()), None),
        (flat, counts),
        (flat, counts.tolist()),
        (flat.cpu(), counts.int()),
        (boxes.cpu().numpy(), None),
        (boxes.T.contiguous().T, None),
    ]:
        actual = with_gradient(operation, features, given, 2, counts=given_counts)
        assert_close(actual, expected, rtol=0, atol=0)


@both_operations
@pytest.mark.parametrize("shape", [(2, 3, 9, 17), (2, 3, 5, 8, 11)])
def test_array_order_reverses_each_corner(device, operation, shape):
    features, boxes = make_features(shape).to(device), make_boxes(shape, 10).to(device)
    image, low, high = boxes.split([1, len(shape) - 2, len(shape) - 2], 1)
    reversed_boxes = torch.cat([image, low.flip(1), high.flip(1)], 1)
    size = (2, 3, 4)[: len(shape) - 2]
    actual = with_gradient(operation, features, reversed_boxes, size, axis_order="array")
    assert_close(actual, with_gradient(operation, features, boxes, size), rtol=0, atol=0)


@both_operations
def test_any_strides_work_and_channels_last_is_kept(device, operation):
    features = make_features((2, 10, 40, 36)).to(device)
    boxes = make_boxes((2, 5, 18, 18), 20).to(device)
    for view in (features[:, ::2, 1::2, ::2], features.mT, features[:1].expand(2, -1, -1, -1)):
        expected = with_gradient(operation, view.contiguous(), boxes, 3)
        assert_close(with_gradient(operation, view, boxes, 3), expected)
    for result in with_gradient(operation, channels_last(features), boxes, 3):
        assert result.is_contiguous(memory_format=torch.channels_last)
    assert all(result.is_contiguous() for result in with_gradient(operation, features, boxes, 3))


@pytest.mark.parametrize("layout", [torch.clone, channels_last])
@pytest.mark.parametrize("count", [40, 1300], ids=["sparse", "dense"])
def test_argmax_is_the_first_of_equals(device, layout, count):
    shape = (2, 19, 70, 99)
    features = make_features(shape, torch.float32).round()
    boxes = make_boxes(shape, count).float()
    expected = torch.ops.torchvision.roi_pool(features, boxes, 1.0, 3, 4)
    actual = roi_pool(layout(features.to(device)), boxes.to(device), (3, 4), return_argmax=True)
    assert_close(actual, expected, rtol=0, atol=0, check_device=False)


@every_setting
def test_backward_repeats_bit_for_bit_on_any_number_of_threads(device, name, options):
    shape = (2, 40, 30, 30)
    features = make_features(shape, torch.float32).to(device)
    boxes = make_boxes(shape, 300, clustered=True).to(device)
    before = voxaug._core.num_threads()
    try:
        results = []
        for threads in (1, 2, 5):
            voxaug.set_num_threads(threads)
            results.append(with_gradient(OURS[name], features, boxes, 7, **options))
    finally:
        voxaug.set_num_threads(before)
    assert_close(results[1:], results[:1] * 2, rtol=0, atol=0)


@pytest.mark.parametrize("library", ["numpy", pytest.param("cupy", marks=pytest.mark.gpu)])
@pytest.mark.parametrize("last", [False, True], ids=["contiguous", "channels-last"])
def test_other_arrays_come_back_as_they_came(library, last):
    xp = pytest.importorskip(library)
    shape = (2, 4, 10, 20)
    features, boxes = make_features(shape), make_boxes(shape, 9)
    given = xp.asarray(features.movedim(1, -1).contiguous().numpy()).transpose(0, 3, 1, 2)
    given, rows = given if last else given.copy(order="C"), xp.asarray(boxes.numpy())
    grad = xp.asarray(make_features((9, 4, 3, 3), seed=1).mul(8).round().div(8).numpy())

    values, argmax = roi_pool(given, rows, 3, return_argmax=True)
    pooled = values, roi_pool_backward(grad, argmax, rows, shape, channels_last=last)
    aligned = roi_align(given, rows, 3), roi_align_backward(grad, rows, shape, channels_last=last)
    for actual, peer in [(pooled, torchvision.ops.roi_pool), (aligned, torchvision.ops.roi_align)]:
        assert all(
            type(array) is xp.ndarray and (array.strides[1] == 8) == last for array in actual
        )
        tensors = [torch.from_dlpack(array).cpu() for array in actual]
        assert_close(tensors, with_gradient(peer, features, boxes, 3))
