import math

import numpy as np
import pytest
import torch
import torchvision

import voxaug
from nms_cases import clustered, iou_with, make, on, uniform
from voxaug import ops


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_2d_equals_torchvision(device, dtype):
    sets = [make(uniform, count, dtype=dtype)[0] for count in (70, 300)]
    ious = ops.box_iou(*on(device, *sets))
    assert ious.device.type == device
    torch.testing.assert_close(
        ious.cpu(), torchvision.ops.box_iou(*on("cpu", *sets)), rtol=0, atol=0
    )


@pytest.mark.parametrize("fmt", ["xywh", "cxcywh"])
def test_formats(device, fmt):
    (corners,) = on(device, (100 * make(uniform, 50)[0]).round())
    boxes = torchvision.ops.box_convert(corners, "xyxy", fmt)
    assert torch.equal(ops.box_iou(boxes, boxes, fmt), ops.box_iou(corners, corners))


def test_3d_equals_the_reference(device):
    boxes = make(clustered, 200, 3)[0]
    (both,) = on(device, np.asfortranarray(boxes))
    expected = [iou_with(box, boxes[::3]) for box in boxes]
    np.testing.assert_array_equal(ops.box_iou(both, both[::3]).cpu(), expected)


def test_a_leading_axis_of_images(device):
    (boxes,) = on(device, make(uniform, 120)[0].reshape(3, 40, 4))
    for others in (boxes[:, :9], boxes[:1, :9], boxes[0, :9]):
        expected = [ops.box_iou(*pair) for pair in zip(boxes, others.expand(3, 9, 4), strict=True)]
        assert torch.equal(ops.box_iou(boxes, others), torch.stack(expected))
        assert torch.equal(ops.box_iou(others, boxes), torch.stack(expected).mT)


@pytest.mark.parametrize(
    ("pair", "iou"),
    [
        (np.int64([[0, 0, 0, 2, 2, 2], [0, 0, 0, 2, 2, 1]]), 0.5),
        (np.int32([[2**30, 0, 2**30 + 2, 2**30], [2**30, 0, 2**30 + 1, 2**30]]), 0.5),
        (np.uint8([[0, 0, 200, 200], [201, 0, 255, 200]]), 0),
        (np.float16([[0, 0, 300, 300]] * 2), 1),
        (np.float32([[1, 1, 1, 1]] * 2), 0),
        (np.float32([[0, 0, 1, 1], [0, math.nan, 1, 1]]), math.nan),
    ],
)
def test_small_cases(device, pair, iou):
    result = ops.box_iou(*on(device, pair[:1], pair[1:]))
    np.testing.assert_array_equal(result.cpu().numpy(), np.float32([[iou]]), strict=True)


def test_no_boxes(device):
    none, some = on(device, np.zeros((0, 6)), np.ones((3, 6)))
    assert ops.box_iou(none, some).shape == (0, 3)
    assert ops.box_iou(some, none).shape == (3, 0)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ([np.zeros((2, 5))], r"boxes2 must have the shape .*, got \(2, 5\)"),
        ([np.zeros((2, 6))], "the boxes must all be 2D or all 3D"),
        ([np.zeros((3, 2, 4))], "the numbers of images differ"),
        ([np.zeros((1, 2, 2, 4))], "boxes can have one leading axis"),
        ([np.zeros((2, 4)), "xywhr"], "fmt must be .*, got 'xywhr'"),
    ],
)
def test_bad_arguments(arguments, message):
    with pytest.raises(voxaug.Error, match=f"^box_iou: {message}"):
        ops.box_iou(np.zeros((2, 2, 4)), *arguments)


@pytest.mark.gpu
def test_cupy_gives_cupy():
    cupy = pytest.importorskip("cupy")
    boxes = make(uniform, 40)[0]
    ious = ops.box_iou(cupy.asarray(boxes), cupy.asarray(boxes))
    np.testing.assert_array_equal(ious.get(), ops.box_iou(boxes, boxes), strict=True)
