import math

import numpy as np
import pytest
import torch

import voxaug
from nms_cases import LAYOUTS, clustered, make, make_classes, on, reference_soft_nms, uniform
from voxaug import ops

PAIR = np.float32([[0, 0, 2, 1], [1, 0, 3, 1]]), np.float32([0.9, 0.8])


def assert_equals_reference(result, expected, rtol=0.0):
    assert result[0].tolist() == expected[0]
    np.testing.assert_allclose(result[1].cpu(), expected[1], rtol=rtol)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("axes", [2, 3])
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_linear_has_the_bits_of_the_reference(device, layout, axes, dtype):
    # On a GPU, from one box to the most that a table of weights holds, and a team of blocks.
    for count in (1, 33, 1024, 1025):
        arrays = make(layout, count, axes, dtype)
        result = ops.soft_nms(*on(device, *arrays), "linear")
        assert_equals_reference(result, reference_soft_nms(*arrays, "linear"))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("axes", [2, 3])
@pytest.mark.parametrize(("dtype", "rtol"), [(np.float32, 1e-5), (np.float64, 1e-13)])
def test_gaussian_equals_the_reference(device, layout, axes, dtype, rtol):
    boxes, scores = make(layout, 400, axes, dtype)
    for sigma in (0.5, 0.02):
        result = ops.soft_nms(*on(device, boxes, scores), sigma=sigma)
        expected = reference_soft_nms(np.float64(boxes), np.float64(scores), sigma=sigma)
        assert_equals_reference(result, expected, rtol)


@pytest.mark.parametrize("kinds", [1, 3, 700])
def test_classes_leave_each_other_alone(device, kinds):
    boxes, scores = make(clustered, 1200)
    classes = make_classes(1200, kinds)
    indices, decayed = reference_soft_nms(boxes, scores, "linear", idxs=classes)
    *arrays, idxs = on(device, boxes, scores, classes)
    for max_keep in (None, 0, 50):
        result = ops.soft_nms(*arrays, "linear", idxs=idxs, max_keep=max_keep)
        assert_equals_reference(result, (indices[:max_keep], decayed[:max_keep]))


@pytest.mark.parametrize(
    ("options", "score"),
    [
        ({"method": "linear", "iou_threshold": 0.3}, 0.533333),
        ({"method": "linear", "iou_threshold": 0.5}, 0.8),
        ({}, 0.640590),
        ({"sigma": 1e-300, "min_score": 0}, 0),
    ],
)
def test_one_pair(device, options, score):
    indices, scores = ops.soft_nms(*on(device, *PAIR), **options)
    assert indices.tolist() == [0, 1]
    assert scores.tolist() == pytest.approx([0.9, score], abs=1e-6)


@pytest.mark.parametrize(
    ("score", "min_score", "kept"), [(0.2, 0.3, []), (0.7, 0.7, [0]), (-1, 0, [])]
)
def test_min_score_applies_to_the_first_box_too(device, score, min_score, kept):
    arrays = on(device, PAIR[0][:1], np.float32([score]))
    indices, scores = ops.soft_nms(*arrays, min_score=min_score)
    assert (indices.tolist(), len(scores)) == (kept, len(kept))


@pytest.mark.parametrize("count", [300, 2100])
def test_equal_scores_go_by_index(device, count):
    arrays = on(device, np.float32([[0, 0, 1, 1]] * count), np.ones(count, np.float32))
    indices, scores = ops.soft_nms(*arrays, "linear", min_score=0)
    assert indices.tolist() == list(range(count))
    assert scores.tolist() == [1] + [0] * (count - 1)


@pytest.mark.parametrize("dtype", [torch.float16, torch.bfloat16, torch.float64, torch.int32])
def test_scores_keep_a_floating_type(device, dtype):
    boxes, scores = on(device, PAIR[0], [9, 6])
    decayed = ops.soft_nms(boxes.to(torch.int16), scores.to(dtype), "linear")[1]
    expected = torch.tensor([9, 4], dtype=dtype if dtype.is_floating_point else torch.float32)
    torch.testing.assert_close(decayed.cpu(), expected)


@pytest.mark.parametrize("longest", [300, 1100])
def test_a_list_of_images(device, longest):
    images = [make(uniform, count) for count in (longest, 0, 1, *range(20, 36))]
    boxes, scores = (on(device, *column) for column in zip(*images, strict=True))
    results = ops.soft_nms(boxes, scores, "linear")
    for image, *result in zip(images, *results, strict=True):
        assert_equals_reference(result, reference_soft_nms(*image, "linear"))


def test_no_boxes(device):
    *arrays, idxs = on(device, np.zeros((0, 4)), np.zeros(0), np.zeros(0))
    assert [array.shape for array in ops.soft_nms(*arrays, idxs=idxs)] == [(0,), (0,)]


def test_input_is_not_changed(device):
    boxes, scores = on(device, *(array.copy() for array in PAIR))
    ops.soft_nms(boxes, scores)
    assert (boxes.tolist(), scores.tolist()) == (PAIR[0].tolist(), PAIR[1].tolist())


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        (4, math.nan, "score 7 .* nan"),
        (4, math.inf, "score 7 .* inf"),
        (0, math.nan, "box 7 .*nan"),
    ],
)
def test_a_bad_number_is_refused(device, column, value, message):
    (table,) = on(device, np.column_stack(make(uniform, 50)))
    table[7, column] = value
    with pytest.raises(voxaug.Error, match=f"^soft_nms: {message}"):
        ops.soft_nms(table[:, :4], table[:, 4])


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"method": "hard"}, "method must be 'gaussian' or 'linear', got 'hard'"),
        ({"method": 1}, "method must be 'gaussian' or 'linear', got 1"),
        ({"sigma": 0}, "sigma must be above 0, got 0"),
        ({"iou_threshold": math.nan}, "iou_threshold must be from 0 to 1, got nan"),
        ({"min_score": -1}, "min_score must be 0 or more, got -1"),
        ({"max_keep": -1}, "max_keep cannot be negative, got -1"),
    ],
)
def test_bad_arguments(options, message):
    with pytest.raises(voxaug.Error, match=f"^soft_nms: {message}"):
        ops.soft_nms(*PAIR, **options)


def test_an_argument_of_the_other_method_warns():
    with pytest.warns(UserWarning, match="gaussian method has no use for iou_threshold, got 0.6"):
        ops.soft_nms(*PAIR, iou_threshold=0.6)
    with pytest.warns(UserWarning, match="linear method has no use for sigma, got 2"):
        ops.soft_nms(*PAIR, "linear", sigma=2)


@pytest.mark.gpu
@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize(
    ("count", "kinds", "max_keep"),
    [(1000, 0, None), (900, 0, 7), (4096, 0, None), (70_000, 0, 300), (9000, 3, None)],
)
def test_backends_give_the_same_bits(layout, count, kinds, max_keep):
    boxes, scores = make(layout, count)
    idxs = make_classes(count, kinds) if kinds else None
    indices, decayed = ops.soft_nms(boxes, scores, idxs=idxs, max_keep=max_keep)
    with torch.cuda.stream(torch.cuda.Stream()):
        idxs = on("cuda", idxs)[0] if kinds else None
        result = ops.soft_nms(*on("cuda", boxes, scores), idxs=idxs, max_keep=max_keep)
        assert_equals_reference(result, (indices.tolist(), decayed))


@pytest.mark.gpu
def test_cupy_gives_cupy():
    cupy = pytest.importorskip("cupy")
    results = ops.soft_nms(*map(cupy.asarray, PAIR))
    for result, expected in zip(results, ops.soft_nms(*PAIR), strict=True):
        np.testing.assert_array_equal(result.get(), expected, strict=True)
