"""Whatever torch can do with torchvision's operation, it can do with ours.

Each tool records a call on one input, and must then give the eager result on another.
"""

import io
import pickle
import subprocess
import sys
import textwrap

import numpy as np
import pytest
import torch
import torchvision
from monai.data import MetaTensor
from torch import Tensor
from torch._subclasses import FakeTensorMode
from torch.fx.experimental.proxy_tensor import make_fx
from torch.testing import assert_close

import voxaug
from voxaug import ops

pytestmark = [
    pytest.mark.filterwarnings("ignore:.*torch.jit.* is deprecated:DeprecationWarning"),
    pytest.mark.filterwarnings("error::torch.jit.TracerWarning"),
]


def scene(device, count=12, seed=0, axes=2):
    """Features, and boxes with their scores and classes."""
    generator = torch.Generator().manual_seed(seed)
    features = torch.randn(2, 3, *[10] * axes, generator=generator)
    low, size = 4 * torch.rand(2, count, axes, generator=generator)
    scores = torch.rand(count, generator=generator)
    arrays = features, torch.cat([low, low + size + 2], 1), scores, torch.arange(count) % 2
    return tuple(array.to(device) for array in arrays)


class Detector(torch.nn.Module):
    """Calls every operation. The number of boxes that it pools depends on the data."""

    def __init__(self):
        super().__init__()
        self.align = ops.RoIAlign((2, 3), 0.5, 2, True)
        self.pool = ops.RoIPool(2, 1.0)

    def forward(self, features: Tensor, boxes: Tensor, scores: Tensor, classes: Tensor):
        kept = ops.nms(boxes, scores, 0.3)
        rois = torch.cat([classes.unsqueeze(1), boxes], 1)
        picked, decayed = ops.soft_nms(boxes, scores, "linear", min_score=0.2, idxs=classes)
        padded, count = ops.nms_padded(boxes, scores, 0.3, 8)
        return (
            self.align(features, rois[kept]),
            self.pool(features, [boxes, boxes + 1]),
            ops.roi_align(features, [boxes], 2, aligned=True, axis_order="array"),
            ops.roi_pool(features, rois, (1, 2)),
            ops.box_iou(boxes, boxes + 1),
            scores[kept],
            ops.batched_nms(boxes, scores, classes, 0.3, top_k=9),
            picked,
            decayed,
            padded,
            count,
        )


def with_gradients(model, features, boxes, *others):
    features, boxes = features.clone().requires_grad_(), boxes.clone().requires_grad_()
    outputs = model(features, boxes, *others)
    loss = sum(output.square().sum() for output in outputs[:5])
    return outputs, torch.autograd.grad(loss, (features, boxes))


def exported(model, inputs, strict=False):
    count = {0: torch.export.Dim("count")}
    shapes = None, count, count, count
    return torch.export.export(model, inputs, dynamic_shapes=shapes, strict=strict)


def compiled(model, **options):
    torch.compiler.reset()
    return torch.compile(model, backend="aot_eager", **options)


def reloaded(save, load, model):
    file = io.BytesIO()
    save(model, file)
    file.seek(0)
    return load(file)


TOOLS = {
    "trace": torch.jit.trace,
    "script": lambda model, _: torch.jit.script(model),
    "fx": lambda model, _: torch.fx.symbolic_trace(model),
    "fx, scripted": lambda model, _: torch.jit.script(torch.fx.symbolic_trace(model)),
    "fx, pickled": lambda model, _: pickle.loads(pickle.dumps(torch.fx.symbolic_trace(model))),
    "pickle": lambda model, _: pickle.loads(pickle.dumps(model)),
    "make_fx": lambda model, inputs: make_fx(model)(*inputs),
    "export": lambda model, inputs: exported(model, inputs).module(),
    "strict export": lambda model, inputs: exported(model, inputs, strict=True).module(),
    "compile": lambda model, _: compiled(model, fullgraph=True, dynamic=True),
}


@pytest.mark.parametrize("tool", TOOLS)
def test_a_recorded_model_follows_new_boxes(device, tool):
    model, example = Detector(), scene(device)
    recorded = TOOLS[tool](model, example)
    others = scene(device, 17, seed=1)
    assert len(model(*example)[0]) != len(model(*others)[0])
    for inputs in (example, others):
        assert_close(with_gradients(recorded, *inputs), with_gradients(model, *inputs))


@pytest.mark.filterwarnings("error:Dynamo does not know")
def test_compile_may_also_break_the_graph(device):
    def best(_, boxes, scores, classes):
        return scores[ops.batched_nms(boxes, scores, classes, 0.3)]

    recorded = compiled(best)
    for seed in (0, 1):
        assert_close(recorded(*scene(device, seed=seed)), best(*scene(device, seed=seed)))


def test_the_functions_themselves_can_be_scripted(device):
    features, boxes, scores, classes = scene(device, axes=3)
    values, argmax = ops.roi_pool(features, [boxes], 2, return_argmax=True)
    for function, arguments in {
        ops.nms: (boxes, scores, 0.3),
        ops.batched_nms: (boxes, scores, classes, 0.3),
        ops.nms_padded: (boxes, scores, 0.3, 5),
        ops.soft_nms: (boxes, scores),
        ops.box_iou: (boxes, boxes[:3]),
        ops.roi_align: (features, [boxes], (1, 2, 3)),
        ops.roi_pool: (features, [boxes], 2),
        ops.roi_align_backward: (values, [boxes], features.shape),
        ops.roi_pool_backward: (values, argmax, [boxes], features.shape),
    }.items():
        assert_close(torch.jit.script(function)(*arguments), function(*arguments))


def test_a_trace_says_that_it_keeps_sizes_read_from_shapes(device):
    def there_and_back(features, boxes):
        rois = ops.roi_align(features, [boxes], (features.shape[2] // 5, 3))
        return ops.roi_align_backward(rois, [boxes], features.shape)

    with pytest.warns(torch.jit.TracerWarning, match="to a Python integer"):
        traced = torch.jit.trace(there_and_back, scene(device)[:2])
    others = scene(device, 17, seed=1)[:2]
    assert_close(traced(*others), there_and_back(*others))


def test_a_script_refuses_what_would_change_its_type(device):
    features, boxes, scores, _ = scene(device)
    with pytest.raises(RuntimeError, match="takes one image"):
        torch.jit.script(ops.nms)(boxes[None], scores[None], 0.5)
    with pytest.raises(torch.jit.Error, match="omit return_argmax"):
        torch.jit.script(ops.roi_pool)(features, [boxes], 2, return_argmax=True)


@pytest.mark.parametrize("tool", ["make_fx", "compile"])
def test_several_images_and_arrays_of_other_kinds(device, tool):
    def model(features, boxes, scores, classes):
        pair = [boxes, boxes[:5]], [scores, scores[:5]]
        return (
            ops.batched_nms(*pair, [classes, classes[:5]], 0.3),
            ops.soft_nms(*pair, idxs=[classes, classes[:5]]),
            ops.nms_padded(boxes.view(2, 6, 4), scores.view(2, 6), 0.3, max_keep=4),
            ops.roi_pool(features, boxes, 2, counts=[5, 7], return_argmax=True),
            ops.roi_align(features, [np.float32([[0, 1, 4, 5]])], 2),
        )

    recorded, others = TOOLS[tool](model, scene(device)), scene(device, seed=1)
    assert_close(recorded(*others), model(*others))


@pytest.mark.parametrize("tool", ["trace", "make_fx"])
def test_a_recorded_nms_padded_follows_the_number_of_images(device, tool):
    def model(boxes, scores):
        return ops.nms_padded(boxes, scores, 0.3, 4)

    _, boxes, scores, _ = scene(device)
    recorded = TOOLS[tool](model, (boxes.view(2, 6, 4), scores.view(2, 6)))
    others = boxes.view(3, 4, 4), scores.view(3, 4)
    assert_close(recorded(*others), model(*others))


def test_saved_models_load_in_a_new_process(device, tmp_path):
    model, example, others = Detector(), scene(device), scene(device, 17, seed=1)
    torch.jit.script(model).save(tmp_path / "script.pt")
    torch.jit.trace(model, example).save(tmp_path / "trace.pt")
    torch.export.save(exported(model, example), tmp_path / "export.pt2")
    torch.save((others, model(*others)), tmp_path / "case.pt")
    code = f"""
        import os, torch, voxaug
        os.chdir({str(tmp_path)!r})
        inputs, expected = torch.load("case.pt")
        models = [torch.jit.load("script.pt"), torch.jit.load("trace.pt")]
        for model in (*models, torch.export.load("export.pt2").module()):
            torch.testing.assert_close(model(*inputs), expected)
        """
    subprocess.run([sys.executable, "-c", textwrap.dedent(code)], check=True)


@pytest.mark.parametrize("axes", [(0, None, None), (None, 0, 0), (0, 1, 0)])
def test_vmap_equals_a_loop(device, axes):
    def model(features, boxes, scores):
        return (
            ops.RoIAlign(2)(features, [boxes, boxes + 1]),
            ops.RoIPool(2)(features, torch.nn.functional.pad(boxes, (1, 0))),
            ops.box_iou(boxes, boxes + 1),
            ops.nms(boxes, scores, 0.3, max_keep=2),
            *ops.soft_nms(boxes, scores, max_keep=3),
            *ops.nms_padded(boxes, scores, 0.3, 9),
        )

    features, boxes, scores, _ = zip(*(scene(device, seed=seed) for seed in range(3)), strict=True)
    leaves = [[array.requires_grad_() for array in arrays] for arrays in (features, boxes, scores)]
    pairs = list(zip(leaves, axes, strict=True))
    stacked = [arrays[0] if axis is None else torch.stack(arrays, axis) for arrays, axis in pairs]
    calls = [[arrays[0 if axis is None else i] for arrays, axis in pairs] for i in range(3)]
    mapped = torch.vmap(model, axes)(*stacked)
    looped = [torch.stack(parts) for parts in zip(*(model(*call) for call in calls), strict=True)]
    assert_close(mapped, looped)
    assert_close(
        *(
            torch.autograd.grad(sum(x.square().sum() for x in outputs[:3]), (features[0], boxes[0]))
            for outputs in (mapped, looped)
        )
    )


def test_vmap_of_a_backward_pass(device):
    features, boxes, *_ = scene(device, 2)
    output = ops.roi_align(features.requires_grad_(), [boxes], 2)
    weights = torch.randn(3, *output.shape, device=device)

    def gradient(weight):
        return torch.autograd.grad(output, features, weight, retain_graph=True)[0]

    assert_close(torch.vmap(gradient)(weights), torch.stack([gradient(row) for row in weights]))


@pytest.mark.parametrize("tool", ["pickle", "trace"])
def test_autocast_changes_no_result(device, tool):
    model, inputs = Detector(), scene(device)
    expected = model(*inputs)
    with torch.autocast(device, torch.bfloat16):
        assert_close(TOOLS[tool](model, inputs)(*inputs), expected, rtol=0, atol=0)


def test_meta_and_fake_tensors_get_the_shapes_and_types(device):
    def model(features, boxes, scores, _):
        values, argmax = ops.roi_pool(features, [boxes], (1, 2, 3), return_argmax=True)
        return (
            values,
            argmax,
            ops.roi_align(features.half(), [boxes, boxes], 2),
            ops.roi_align_backward(values, [boxes], features.shape),
            ops.roi_pool_backward(values, argmax, [boxes], features.shape, channels_last=True),
            ops.box_iou(boxes.double().view(2, 6, 6), boxes[:5].long()),
            *ops.nms_padded(boxes, scores, 0.5, 20),
        )

    def layouts(outputs):
        return [(output.shape, output.dtype, output.stride()) for output in outputs]

    inputs = scene(device, axes=3)
    expected = layouts(model(*inputs))
    assert layouts(model(*(array.to("meta") for array in inputs))) == expected
    fakes = list(map(FakeTensorMode().from_tensor, inputs))
    assert layouts(model(*fakes)) == expected


@pytest.mark.parametrize("name", ["nms", "nms_padded", "soft_nms", "box_iou", "roi_backward"])
def test_operators_keep_torchs_rules(device, name):
    features, boxes, scores, classes = scene(device)
    grad = ops.roi_align(features, [boxes], 2)
    detections = boxes.clone().requires_grad_(), scores.half().requires_grad_(), classes
    roi_settings = [2, 2], 1.0, -1, False, "torchvision", False
    arguments = {
        "nms": (*detections, 0.3, 0.1, 10, None),
        "nms_padded": (*detections, 0.3, None, None, 20),
        "soft_nms": (*detections, "gaussian", 0.5, 0.3, 0.1, None),
        "box_iou": (detections[0], boxes[:5] + 1, "xyxy"),
        "roi_backward": (grad, None, features.shape, True, [boxes], True, None, *roi_settings),
    }[name]
    checks = ("test_schema", "test_autograd_registration", "test_faketensor")
    results = torch.library.opcheck(getattr(torch.ops.voxaug, name), arguments, test_utils=checks)
    assert set(results.values()) == {"SUCCESS"}


def test_plain_eager_calls_pass_the_dispatcher_by(device):
    features, *others = scene(device)
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CPU]) as profile:
        Detector()(features.requires_grad_(), *others)[0].sum().backward()
        torch.ops.voxaug.box_iou(others[0], others[0], "xyxy")
    assert {event.name for event in profile.events() if "voxaug" in event.name} == {
        "voxaug::box_iou"
    }


def test_meta_tensors_of_monai(device):
    model, inputs = Detector(), scene(device)
    outputs, gradients = with_gradients(model, *map(MetaTensor, inputs))
    assert isinstance(outputs[0], MetaTensor)
    plain = [array.as_subclass(Tensor) for array in (*outputs, *gradients)]
    expected, expected_gradients = with_gradients(model, *inputs)
    assert_close(plain, [*expected, *expected_gradients])


@pytest.mark.parametrize("shape", [(0,), (0, 4), (0, 5), (0, 0)])
@pytest.mark.parametrize("column", [(0,), (0, 1)])
@pytest.mark.parametrize("dtype", [torch.float32, torch.int64])
def test_no_boxes_in_any_shape(device, shape, column, dtype):
    boxes, scores = (torch.zeros(size, dtype=dtype, device=device) for size in (shape, column))
    expected = torchvision.ops.batched_nms(boxes, scores, scores, 0.5)
    for function in (ops.batched_nms, torch.jit.script(ops.batched_nms)):
        assert_close(function(boxes, scores, scores, 0.5), expected)
    assert_close(ops.nms(boxes, scores, 0.5), expected)
    assert_close(ops.soft_nms(boxes, scores)[0], expected)
    assert ops.nms_padded(boxes, scores, 0.5, 2)[0].tolist() == [-1, -1]


def test_one_image_of_several_has_no_boxes(device):
    _, boxes, scores, _ = scene(device, axes=3)
    nothing = torch.zeros(0, device=device)
    kept = ops.nms([nothing, boxes], [nothing, scores], 0.3)
    assert_close(kept, [nothing.long(), ops.nms(boxes, scores, 0.3)])
    with pytest.raises(voxaug.Error, match="boxes must have the shape"):
        ops.nms(nothing, scores, 0.3)


@pytest.mark.parametrize("tool", ["pickle", "trace", "script", "export"])
def test_a_recorded_model_takes_no_boxes(device, tool):
    recorded = TOOLS[tool](Detector(), scene(device))
    outputs, (gradient, _) = with_gradients(recorded, *scene(device, 0))
    assert [output.shape for output in outputs[:2]] == [(0, 3, 2, 3), (0, 3, 2, 2)]
    assert outputs[-1] == 0
    assert_close(gradient, torch.zeros(2, 3, 10, 10, device=device))


@pytest.mark.parametrize("fmt", ["xyxy", "xywh", "cxcywh"])
def test_box_iou_has_torchvisions_derivatives(device, fmt):
    boxes, others = (scene(device, 4, seed)[1].double() for seed in (0, 1))

    def derivatives(box_iou):
        def loss(rows):
            return box_iou(rows, others, fmt).square().sum()

        tracked = boxes.clone().requires_grad_()
        with torch.autograd.forward_ad.dual_level():
            dual = loss(torch.autograd.forward_ad.make_dual(boxes, others))
            tangent = torch.autograd.forward_ad.unpack_dual(dual).tangent
        return torch.autograd.grad(loss(tracked), tracked), tangent, torch.func.hessian(loss)(boxes)

    assert_close(derivatives(ops.box_iou), derivatives(torchvision.ops.box_iou))


def test_box_iou_has_a_gradient_in_3d_which_empty_boxes_leave_finite(device):
    sets = [scene(device, 3, seed, axes=3)[1].double().requires_grad_() for seed in (0, 1)]
    assert torch.autograd.gradcheck(ops.box_iou, sets)
    points = torch.ones(2, 6, device=device, requires_grad=True)
    assert_close(torch.autograd.grad(ops.box_iou(points, points).sum(), points)[0], 0 * points)


def test_box_iou_broadcasts_any_leading_axes(device):
    boxes = scene(device, 24)[1]
    pair = boxes.view(2, 1, 12, 4), boxes.view(3, 8, 4)
    assert_close(ops.box_iou(*pair), torchvision.ops.box_iou(*pair))


def test_forward_derivatives_of_roi_align_are_refused_as_by_torchvision(device):
    features, boxes, *_ = scene(device)
    with pytest.raises(RuntimeError, match="jvp"):
        torch.func.jvp(lambda x: ops.roi_align(x, [boxes], 2), (features,), (features,))
