import math

import numpy as np
import pytest
import torch
import torchvision

import voxaug
from nms_cases import LAYOUTS, chained, clustered, make, make_classes, on, reference_nms, uniform
from voxaug import ops

# On either side of each size at which the GPU starts another tile, run, chunk or merge.
COUNTS = [1, 31, 33, 256, 257, 1024, 1025, 2500]


def torchvision_nms(boxes, scores, threshold):
    return torchvision.ops.nms(*on("cpu", boxes, scores), threshold).tolist()


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_2d_equals_torchvision(device, layout, dtype):
    for count in COUNTS:
        boxes, scores = make(layout, count, dtype=dtype)
        for threshold in (0.0, 0.25, 0.5, 1.0):
            kept = ops.nms(*on(device, boxes, scores), threshold)
            assert (kept.dtype, kept.device.type) == (torch.int64, device)
            assert kept.tolist() == torchvision_nms(boxes, scores, threshold), (count, threshold)


@pytest.mark.parametrize("layout", [uniform, clustered])
def test_many_boxes_equal_torchvision(device, layout):
    boxes, scores = make(layout, 9000)
    assert ops.nms(*on(device, boxes, scores), 0.5).tolist() == torchvision_nms(boxes, scores, 0.5)


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_3d_equals_the_reference(device, layout, dtype):
    for count in (5, 300, 1300):
        boxes, scores = make(layout, count, 3, dtype)
        kept = ops.nms(*on(device, boxes, scores), 0.22)
        assert kept.tolist() == reference_nms(boxes, scores, 0.22)


@pytest.mark.parametrize("axes", [2, 3])
@pytest.mark.parametrize(
    ("scale", "shift"),
    [(1e-9, 0), (3e-9, 0), (1e-14, 0), (1e12, 0), (1, 1e6), ((1e-22, 1e12, 1e-21), 0)],
    ids=str,
)
def test_boxes_of_extreme_sizes_equal_the_reference(device, axes, scale, shift):
    """A GPU tells most pairs apart on a coarse grid, which must never hide a conflict."""
    boxes, scores = make(uniform, 1200, axes)
    boxes = boxes * np.tile(np.float32(np.broadcast_to(scale, 3)[:axes]), 2) + np.float32(shift)
    for threshold in (1e-12, 0.1, 0.7):
        kept = ops.nms(*on(device, boxes, scores), threshold)
        assert kept.tolist() == reference_nms(boxes, scores, threshold)


@pytest.mark.parametrize("threshold", [0.125, 0.5, 0.875])
def test_nested_boxes_just_past_the_threshold_conflict(device, threshold):
    low = np.random.default_rng(0).permutation(600)[:, None] * np.float32([4, 0, 0])
    inner = np.float32([threshold + 2**-11, 1, 1])
    boxes = np.vstack([np.hstack([low, low + 1]), np.hstack([low, low + inner])]).astype(np.float32)
    kept = ops.nms(*on(device, boxes, -np.arange(1200.0)), threshold)
    assert kept.tolist() == list(range(600))


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("axes", [2, 3])
def test_classes_leave_each_other_alone(device, layout, axes):
    boxes, scores = make(layout, 1300, axes)
    classes = make_classes(1300)
    kept = ops.batched_nms(*on(device, boxes, scores, classes), 0.3)
    assert kept.tolist() == reference_nms(boxes, scores, 0.3, classes)


def test_batched_nms_equals_torchvision(device):
    arrays = (*make(uniform, 1500, dtype=np.float64), make_classes(1500))
    expected = torchvision.ops.batched_nms(*on("cpu", *arrays), 0.5)
    assert ops.batched_nms(*on(device, *arrays), 0.5).tolist() == expected.tolist()


@pytest.mark.parametrize(
    ("classes", "kept"),
    [
        (np.array([2**62, 2**62 + 1, 2**62]), [0, 1]),
        (np.array([0.0, 0.5, -0.0]), [0, 1]),
        (np.array([True, True, False]), [0, 2]),
    ],
)
def test_class_ids_are_compared_exactly(device, classes, kept):
    arrays = on(device, [[0, 0, 1, 1]] * 3, [3, 2, 1], classes)
    assert ops.batched_nms(*arrays, 0.5).tolist() == kept


@pytest.mark.parametrize(
    ("boxes", "scores", "threshold", "kept"),
    [
        ([[0, 0, 1, 1]] * 100, [0.5] * 100, 0.5, [0]),
        ([[0, 0, 2, 1], [0, 0, 1, 1]], [0.9, 0.8], 0.5, [0, 1]),
        ([[0, 0, 2, 1], [0, 0, 1, 1]], [0.9, 0.8], 0.4999999, [0]),
        ([[0, 0, 10, 1], [0, 0, 3, 1]], [0.9, 0.8], 0.3, [0, 1]),
        ([[1, 1, 1, 1]] * 2, [0.9, 0.8], 0.0, [0, 1]),
        ([[2, 2, 0, 0]] * 2, [0.9, 0.8], 0.0, [0, 1]),
        ([[0, 0, 1, 1]] * 2, [-0.0, 0.0], 0.5, [0]),
        ([[0, 0, 1, 1]] * 4, [-math.inf, -1, math.inf, -2], 1.0, [2, 1, 3, 0]),
        (np.zeros((0, 4)), [], 0.5, []),
        (np.zeros((0, 6)), [], 0.5, []),
    ],
)
def test_small_cases(device, boxes, scores, threshold, kept):
    arrays = on(device, np.float32(boxes), np.float32(scores))
    assert ops.nms(*arrays, threshold).tolist() == kept


def test_negative_coordinates_keep_classes_apart(device):
    arrays = on(device, [[-11.0, -11, -1, -1]] * 2, [0.9, 0.8], [0, 1])
    assert ops.batched_nms(*arrays, 0.5).tolist() == [0, 1]


def test_float16_areas_do_not_overflow(device):
    arrays = on(device, np.float16([[0, 0, 300, 300]] * 2), np.float16([0.9, 0.8]))
    assert ops.nms(*arrays, 0.5).tolist() == [0]


def test_float64_scores_keep_their_precision(device):
    arrays = on(device, np.float32([[0, 0, 1, 1]] * 2), np.array([1, 1 + 1e-12]))
    assert ops.nms(*arrays, 0.5).tolist() == [1]


@pytest.mark.parametrize(
    "name", ["uint8", "int8", "int16", "uint16", "int32", "int64", "float16", "bfloat16"]
)
def test_every_type(device, name):
    boxes, scores = ((100 * array).round() for array in make(uniform, 400, 3))
    arrays = [array.to(getattr(torch, name)).to(device) for array in on("cpu", boxes, scores)]
    assert ops.nms(*arrays, 0.25).tolist() == reference_nms(boxes, scores, 0.25)


def test_views_are_read_in_place_and_not_changed(device):
    boxes, scores = make(clustered, 600)
    classes = make_classes(600)
    (table,) = on(device, np.vstack([boxes.T, scores, classes]).astype(np.float32))
    before = table.clone()
    kept = ops.batched_nms(table[:4, ::2].T, table[4, ::2], table[5, ::2], 0.5)
    assert kept.tolist() == reference_nms(boxes[::2], scores[::2], 0.5, classes[::2])
    assert torch.equal(table, before)


def test_numpy_gives_numpy():
    boxes, scores = make(uniform, 100)
    boxes, scores = boxes.astype(">f4")[::-1], scores[::-1]
    scores.flags.writeable = False
    kept = ops.nms(boxes, scores, 0.5)
    indices, count = ops.nms_padded(boxes, scores, 0.5, 100)
    assert type(kept) is type(indices) is type(count) is np.ndarray
    assert kept.tolist() == indices[:count].tolist() == reference_nms(boxes, scores, 0.5)


@pytest.mark.parametrize("score_threshold", [None, 0.3, 2])
@pytest.mark.parametrize("top_k", [None, 0, 1100, 10**20])
def test_limits_apply_in_order(device, score_threshold, top_k):
    boxes, scores = make(clustered, 2200)
    order = np.argsort(-scores, kind="stable")
    if score_threshold is not None:
        order = order[scores[order] > np.float32(score_threshold)]
    order = order[:top_k]
    expected = order[torchvision_nms(boxes[order], scores[order], 0.75)].tolist()
    limits = {"score_threshold": score_threshold, "top_k": top_k}
    for max_keep in (None, 0, 7, 900):
        kept = ops.nms(*on(device, boxes, scores), 0.75, max_keep=max_keep, **limits)
        assert kept.tolist() == expected[:max_keep]


@pytest.mark.parametrize("max_keep", [0, 10, 2000])
def test_padded(device, max_keep):
    boxes, scores = make(clustered, 1200, 3)
    classes = make_classes(1200)
    expected = reference_nms(boxes, scores, 0.22, classes)[:max_keep]
    indices, count = ops.nms_padded(
        *on(device, boxes, scores), 0.22, max_keep, *on(device, classes)
    )
    assert (count.shape, count.device.type, count.item()) == ((), device, len(expected))
    assert indices.tolist() == expected + [-1] * (max_keep - len(expected))


def test_a_list_of_images(device):
    counts = [300, 0, 1500, 1, *range(20, 36)]
    images = [(*make(clustered, count), make_classes(count)) for count in counts]
    boxes, scores, classes = (on(device, *column) for column in zip(*images, strict=True))
    expected = [reference_nms(b, s, 0.5, c)[:200] for b, s, c in images]
    kept = ops.batched_nms(boxes, scores, classes, 0.5, max_keep=200)
    assert [row.tolist() for row in kept] == expected
    indices, count = ops.nms_padded(boxes, scores, 0.5, 200, classes)
    assert count.tolist() == [len(row) for row in expected]
    assert indices.tolist() == [row + [-1] * (200 - len(row)) for row in expected]
    assert ops.nms([], [], 0.5) == []


def test_a_stack_of_images(device):
    images = [make(uniform, 1100, seed=seed) for seed in range(2)]
    stacks = on(device, *(np.stack(column) for column in zip(*images, strict=True)))
    kept = ops.nms(*stacks, 0.5)
    assert [row.tolist() for row in kept] == [torchvision_nms(*image, 0.5) for image in images]


@pytest.mark.parametrize(
    ("column", "value", "message"),
    [
        (4, math.nan, "score 277 must be a number, got nan"),
        (1, math.nan, r"box 277 must have a finite size, got \(.*, nan, .*\)"),
        (2, math.inf, r"box 277 must have a finite size, got \(.*, inf, .*\)"),
    ],
)
def test_a_bad_number_spoils_its_image(device, column, value, message):
    (table,) = on(device, np.column_stack(make(uniform, 300)))
    tables = torch.stack([table, table])
    tables[1, 277, column] = value
    boxes, scores = tables[..., :4], tables[..., 4]
    with pytest.raises(voxaug.Error, match=f"^nms: {message}"):
        ops.nms(boxes[1], scores[1], 0.5, score_threshold=2, top_k=1)
    with pytest.raises(voxaug.Error, match=f"^nms: image 1: {message}"):
        ops.nms(boxes, scores, 0.5)
    indices, count = ops.nms_padded(boxes, scores, 0.5, 3)
    assert count.tolist() == [3, -1]
    assert indices[1].tolist() == [-1] * 3


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"iou_threshold": math.nan}, "iou_threshold must be from 0 to 1, got nan"),
        ({"iou_threshold": 50}, "iou_threshold must be from 0 to 1, got 50"),
        ({"iou_threshold": "0.5"}, "iou_threshold must be a number, got '0.5'"),
        ({"score_threshold": math.nan}, "score_threshold must be a number, got nan"),
        ({"top_k": -1}, "top_k cannot be negative, got -1"),
        ({"max_keep": 1.5}, "max_keep must be a whole number, got 1.5"),
        ({"boxes": np.zeros((3, 5))}, r"boxes must have the shape .*, got \(3, 5\)"),
        ({"boxes": np.zeros(4)}, r"boxes must have the shape .*, got \(4\)"),
        ({"boxes": np.zeros((3, 4), bool)}, "boxes must hold numbers, got bool"),
        ({"boxes": [[0, 0, 1, 1]]}, "each item of boxes must be an array, got list"),
        ({"boxes": np.zeros((2, 3, 4))}, r"scores must have a leading axis .* \(3\)"),
        ({"scores": np.zeros(2)}, r"scores must have the shape \(3\), .* got \(2\)"),
        ({"idxs": np.zeros((3, 1))}, r"classes must have the shape \(3\), .* got \(3, 1\)"),
        ({"boxes": [np.zeros((3, 4))], "scores": []}, "expected scores for 1 images, got 0"),
        (
            {
                "boxes": [np.zeros((3, 4)), np.zeros((3, 6))],
                "scores": np.zeros((2, 3)),
                "idxs": None,
            },
            "image 1: the boxes must all be 2D or all 3D",
        ),
    ],
)
@pytest.mark.parametrize("function", [ops.batched_nms, ops.nms_padded])
def test_bad_arguments(function, change, message):
    arguments = {"boxes": np.zeros((3, 4)), "scores": np.zeros(3), "idxs": np.zeros(3)}
    with pytest.raises(voxaug.Error, match=f"^{function.__name__}: {message}"):
        function(**arguments | {"iou_threshold": 0.5, "max_keep": 2} | change)


@pytest.mark.gpu
@pytest.mark.parametrize(
    ("layout", "count", "axes"),
    [(uniform, 300_000, 2), (clustered, 50_000, 3), (chained, 20_000, 2)],
)
def test_backends_agree_on_large_input_in_linear_memory(layout, count, axes):
    boxes, scores = make(layout, count, axes)
    arrays = on("cuda", boxes, scores)
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    kept = ops.nms(*arrays, 0.5)
    assert torch.cuda.max_memory_allocated() - before < 100 * count + 2**21
    assert kept.tolist() == ops.nms(boxes, scores, 0.5).tolist()


@pytest.mark.gpu
def test_mixed_devices_are_refused():
    with pytest.raises(voxaug.Error, match="scores must be on cuda:0 with the boxes, got cpu"):
        ops.nms(torch.zeros(3, 4, device="cuda"), torch.zeros(3), 0.5)


@pytest.mark.gpu
def test_cupy_gives_cupy():
    cupy = pytest.importorskip("cupy")
    boxes, scores = make(clustered, 500)
    with cupy.cuda.Stream(non_blocking=True):
        arrays = cupy.asarray(boxes)[::-1], cupy.asarray(scores)[::-1]
        kept = ops.nms(*arrays, 0.5)
        indices, count = ops.nms_padded(*arrays, 0.5, 500)
        assert type(kept) is type(indices) is type(count) is cupy.ndarray
        expected = reference_nms(boxes[::-1], scores[::-1], 0.5)
        assert kept.tolist() == indices[: int(count)].tolist() == expected
        arrays[1][3] = math.nan
        with pytest.raises(voxaug.Error, match="score 3 must be a number"):
            ops.nms(*arrays, 0.5)


@pytest.mark.gpu
def test_work_is_queued_on_the_current_stream():
    boxes, scores = make(uniform, 1500)
    source, gpu_scores = on("cuda", boxes, scores)
    late_boxes = torch.zeros_like(source)
    torch.cuda.synchronize()
    with torch.cuda.stream(torch.cuda.Stream()):
        torch.cuda._sleep(50_000_000)
        late_boxes.copy_(source)
        assert ops.nms(late_boxes, gpu_scores, 0.5).tolist() == torchvision_nms(boxes, scores, 0.5)


@pytest.mark.gpu
def test_graph_capture():
    boxes, scores = on("cuda", *make(uniform, 2500))
    graph = torch.cuda.CUDAGraph()
    with torch.cuda.graph(graph):
        indices, count = ops.nms_padded(boxes, scores, 0.5, 2500)
        with pytest.raises(voxaug.Error, match="nms_padded has a fixed length"):
            ops.nms(boxes, scores, 0.5)
    for layout in LAYOUTS:
        arrays = make(layout, 2500, seed=1)
        for target, array in zip((boxes, scores), on("cuda", *arrays), strict=True):
            target.copy_(array)
        graph.replay()
        assert indices[indices >= 0].tolist() == torchvision_nms(*arrays, 0.5)
        assert count == (indices >= 0).sum()
    scores[5] = math.nan
    graph.replay()
    assert count == -1
