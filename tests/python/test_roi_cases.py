"""RoI operations on the input that breaks other libraries, and on input that must be refused."""

import math
from functools import partial

import numpy as np
import pytest
import torch
from torch.testing import assert_close

import voxaug
from voxaug.ops import roi_align, roi_align_backward, roi_pool, roi_pool_backward

both_operations = pytest.mark.parametrize("operation", [roi_align, roi_pool])
BAD_BOXES = {
    "batch index 1,": [1, 0, 0, 2, 2],
    "batch index -1,": [-1, 0, 0, 2, 2],
    "batch index 1e.08": [1e8, 0, 0, 2, 2],
    "batch index 0.5": [0.5, 0, 0, 2, 2],
    "batch index nan": [math.nan, 0, 0, 2, 2],
    r"finite.*\(0, nan, 2, 2\)": [0, 0, math.nan, 2, 2],
    r"finite.*\(0, 0, inf, 2\)": [0, 0, 0, math.inf, 2],
    r"finite.*\(-1e.30, 0, 2, 2\)": [0, -1e30, 0, 2, 2],
}


@pytest.fixture
def x(device):
    return torch.arange(16.0, device=device).reshape(1, 1, 4, 4).requires_grad_()


@both_operations
def test_tracked_features_take_boxes_as_nested_lists(x, operation):
    boxes = [[0.0, 1.0, 3.0, 3.0]]
    assert_close(operation(x, [boxes], 2), operation(x, [x.new_tensor(boxes)], 2))


def test_aligned_box_reads_the_cells_that_it_covers(x):
    box = x.new_tensor([[0, 1, 1, 3, 3]])
    assert roi_align(x, box, 2, sampling_ratio=2, aligned=True).flatten().tolist() == [5, 6, 9, 10]
    roi_align(x, box, 1, sampling_ratio=2, aligned=True).backward()
    assert_close(x.grad[0, 0], torch.nn.functional.pad(x.new_full((2, 2), 0.25), (1, 1, 1, 1)))


@both_operations
@pytest.mark.parametrize(("message", "box"), BAD_BOXES.items())
def test_bad_box_is_refused_on_the_host_or_on_request(x, operation, message, box):
    boxes = torch.tensor([[0, 0, 0, 1, 1], box], dtype=torch.float32)
    pattern = f"{operation.__name__}: box 1 .*{message}"
    with pytest.raises(voxaug.Error, match=pattern):
        operation(x, boxes, 2)
    with pytest.raises(voxaug.Error, match=pattern):
        operation(x, boxes.to(x.device), 2, check_boxes=True)


@pytest.mark.gpu
@pytest.mark.parametrize("operation", [roi_align, partial(roi_align, sampling_ratio=2), roi_pool])
@pytest.mark.parametrize("layout", [torch.contiguous_format, torch.channels_last])
@pytest.mark.parametrize("channels", [3, 17])
def test_bad_box_on_the_gpu_gives_nan_and_no_gradient(operation, layout, channels):
    x = torch.randn(1, channels, 8, 8, device="cuda").to(memory_format=layout).requires_grad_()
    boxes = x.new_tensor([[0, 0, 0, 3, 2], *BAD_BOXES.values()])
    output, good = operation(x, boxes, 2), operation(x, boxes[:1], 2)
    assert output[1:].isnan().all()
    assert_close(output[:1], good)
    assert_close(torch.autograd.grad(output.sum(), x), torch.autograd.grad(good.sum(), x))


@pytest.mark.gpu
@pytest.mark.parametrize("counts", [[1, 0], [2, 1], [3, -1]])
def test_bad_counts_on_the_gpu_give_nan(counts):
    x, boxes = torch.ones(2, 1, 4, 4, device="cuda"), torch.ones(2, 4, device="cuda")
    assert roi_align(x, boxes, 2, counts=torch.tensor(counts, device="cuda")).isnan().all()


@both_operations
def test_box_on_an_empty_map_is_refused(x, operation):
    with pytest.raises(voxaug.Error, match=r"empty map, of shape \(1, 1, 0, 4\)"):
        operation(x[:, :, :0], x.new_tensor([[0, 0, 0, 1, 1]]), 2)


@both_operations
def test_features_past_two_to_the_31_elements(device, operation):
    shape = (2049, 1, 1024, 1024)
    # NumPy's zeros take no memory until they are touched.
    on_host = device == "cpu"
    x = torch.from_numpy(np.zeros(shape, np.float16)) if on_host else None
    x = x if on_host else torch.zeros(shape, dtype=torch.float16, device=device)
    x[-1] = 1
    boxes = torch.tensor([[2048, 1000, 1000, 1023, 1023], [0, 0, 0, 9, 9]], device=device)
    output = operation(x.requires_grad_(), boxes, 1)
    assert output.flatten().tolist() == [1, 0]
    if not on_host:
        output[0].backward()
        last = x[-1:].detach().requires_grad_()
        operation(last, [boxes[:1, 1:]], 1).backward()
        assert torch.equal(x.grad[-1:], last.grad)
        assert not x.grad[:-1].any()


def test_float16_is_summed_in_float32(device):
    ones = torch.ones(1, 1, 64, 64, dtype=torch.float16, device=device)
    assert roi_align(ones, ones.new_tensor([[0, 0, 0, 64, 64]]), 1).item() == 1


@pytest.mark.parametrize("half", [10_000, 10**12])
def test_work_on_a_huge_box_is_bounded_by_the_map(x, half):
    box = torch.tensor([[0, -half, -half, half, half]], device=x.device)
    # The samples on the map lie at -0.5 to 3.5, which weighs its rows and columns like this.
    weights = x.new_tensor([1.5, 1, 1, 1.5])
    output = roi_align(x, box, 1)
    assert_close(output.squeeze() * (2.0 * half) ** 2, weights @ x[0, 0] @ weights)
    output.backward()
    assert_close(x.grad[0, 0] * (2.0 * half) ** 2, weights.outer(weights))
    assert roi_pool(x, box, 1).item() == 15


@pytest.mark.parametrize("width", [4, 40])
@pytest.mark.parametrize("copies", [1, 30])
def test_max_pool_keeps_nan_and_minus_infinity(device, width, copies):
    x = torch.zeros(1, 16, 4, width, device=device)
    x[0, 0, 1, 2] = x[0, 0, 2, 1] = math.nan
    x[0, 1] = x[0, 9] = -math.inf
    values, argmax = roi_pool(x, x.new_tensor([[0, 1, 0, 3, 3]] * copies), 1, return_argmax=True)
    expected = x.new_tensor([math.nan, -math.inf, -math.inf])
    assert_close(values[-1, [0, 1, 9], 0, 0], expected, equal_nan=True)
    assert argmax[-1].flatten().tolist() == [width + 2] + [1] * 15


@pytest.mark.parametrize(("side", "copies"), [(40, 1), (10, 300)])
def test_nan_between_the_samples_is_not_read(device, side, copies):
    x = torch.ones(1, 16, 40, 40, device=device)
    x[..., side // 2, :] = x[..., side // 2] = math.nan
    boxes = x.new_tensor([[0, 0, 0, side, side]] * copies)
    assert (roi_align(x, boxes, 1, sampling_ratio=2) == 1).all()


@both_operations
def test_no_boxes_give_no_output_and_a_gradient_of_zeros(x, operation):
    for boxes in (x.new_empty(0, 5), [x.new_empty(0, 4)], []):
        output = operation(x, boxes, (2, 3))
        assert output.shape == (0, 1, 2, 3)
        assert_close(torch.autograd.grad(output.sum(), x)[0], torch.zeros_like(x))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"input": np.ones((1, 4, 4))}, r"expected features .* got \(1, 4, 4\)"),
        ({"input": np.ones((1, 1, 4, 4), np.int16)}, "floating-point elements, got int16"),
        ({"input": "x"}, "input must be an array, got str"),
        ({"boxes": np.ones((1, 4))}, r"\(K, 5\) for 2D .* got \(1, 4\)"),
        ({"boxes": [np.ones((1, 6))]}, r"\(K, 4\) for 2D .* got \(1, 6\)"),
        ({"boxes": [np.ones((1, 4))] * 2}, "for 2 images, but the batch has 1"),
        ({"boxes": [np.ones((1, 4))], "counts": [1]}, "counts go with one array"),
        ({"boxes": np.ones((1, 4)), "counts": [2]}, "add up to 2, but there are 1"),
        ({"boxes": np.ones((1, 4)), "counts": [1, 0]}, r"each of 1 images, got the shape \(2\)"),
        ({"boxes": np.ones((1, 4)), "counts": np.ones(1)}, "integers, got float64"),
        ({"output_size": 0}, r"output_size .* got \(0\)"),
        ({"output_size": (2, 2, 2)}, r"output_size .* got \(2, 2, 2\)"),
        ({"output_size": 2.5}, "output_size must be a whole number, got 2.5"),
        ({"spatial_scale": math.nan}, "spatial_scale .* got nan"),
        ({"spatial_scale": -1}, "spatial_scale .* got -1"),
        ({"sampling_ratio": 10**6}, "sampling_ratio .* got 1000000"),
        ({"axis_order": "xyz"}, "'torchvision' or 'array', got 'xyz'"),
    ],
)
def test_bad_arguments_are_named(change, message):
    good = {"input": np.ones((1, 1, 4, 4)), "boxes": np.zeros((1, 5)), "output_size": 2}
    with pytest.raises(voxaug.Error, match=f"^roi_align: .*{message}"):
        roi_align(**good | change)


def test_backward_refuses_arrays_that_do_not_fit():
    grad, boxes = np.ones((1, 1, 2, 2)), np.zeros((1, 5))
    with pytest.raises(voxaug.Error, match=r"roi_align_backward: .*\(1, 3, 2, 2\), got \(1, 1,"):
        roi_align_backward(grad, boxes, (1, 3, 4, 4))
    with pytest.raises(voxaug.Error, match=r"roi_pool_backward: .*int32 arg-max .* got float64"):
        roi_pool_backward(grad, grad, boxes, (1, 1, 4, 4))


@pytest.mark.parametrize("cell", [-(2**31), -2, 16, 2**31 - 1])
def test_argmax_off_the_map_gives_no_gradient(x, cell):
    argmax = torch.full((1, 1, 1, 1), cell, dtype=torch.int32, device=x.device)
    box = x.new_tensor([[0, 0, 0, 3, 3]])
    assert not roi_pool_backward(x.new_ones(1, 1, 1, 1), argmax, box, x.shape).any()
