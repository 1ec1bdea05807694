"""A class never changes in silence, and an ordinary script hears nothing."""

import multiprocessing
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import nibabel
import numpy as np
import pytest
import torch

import voxaug
import voxaug.transforms as T
from told import caught, settle, silence, told_once


def row(values, device, dtype=torch.float32):
    return torch.tensor(values, dtype=dtype, device=device).reshape(1, 1, -1)


def test_one_hot_of_fractions(device):
    step = T.AsDiscreted("label", to_onehot=3)
    with told_once("AsDiscreted: key 'label': the value ", "drops its fraction", "'nearest'"):
        for _ in range(3):
            result = step({"label": row([0, 0.9882, 2.0235], device)})
    assert result["label"].argmax(0).tolist() == [[0, 0, 2]]


@pytest.mark.gpu
@pytest.mark.parametrize("dtype", [torch.float32, torch.int64])
def test_a_bad_class_on_the_gpu_is_told_later_without_a_wait(dtype):
    chain = T.Compose([T.AsDiscreted("label", to_onehot=3)])
    bad = {"label": row([0, 7, 2], "cuda", dtype)}
    with silence():
        assert "waits for the GPU: 0" in chain.explain({"label": bad["label"] % 3})
    with told_once("key 'label': the value 7 ", "takes classes from 0 to 2"):
        torch.cuda._sleep(1_000_000_000)
        chain(bad)
        assert not torch.cuda.current_stream().query()


@pytest.mark.gpu
def test_the_replay_of_a_graph_raises_the_flag():
    step = T.CastToTyped("replayed", torch.uint8)
    label, graph = row([0, 1, 2], "cuda"), torch.cuda.CUDAGraph()
    with silence():
        with torch.cuda.graph(graph):
            result = step({"replayed": label})["replayed"]
        graph.replay()
    with told_once("key 'replayed': the value 300 "):
        label.fill_(300)
        graph.replay()
    assert result.tolist() == [[[44, 44, 44]]]


@pytest.mark.gpu
def test_a_capture_can_make_the_first_flag_and_the_exit_reports_it():
    script = """
import torch, voxaug.transforms as T
label, graph = torch.full((1, 4, 4), 300.0, device="cuda"), torch.cuda.CUDAGraph()
T.Flip(0)(label)
with torch.cuda.graph(graph):
    result = T.CastToType(torch.uint8)(label)
graph.replay()
assert result.max().item() == 44
"""
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert "CastToType: the value 300 does not fit uint8" in done.stderr


@pytest.mark.parametrize(
    "make",
    [
        lambda dtype: T.CastToTyped("label", dtype),
        lambda dtype: T.EnsureTyped("label", dtype=dtype),
        lambda dtype: T.ToTensord("label", dtype),
        lambda dtype: T.ToNumpyd("label", dtype),
        lambda dtype: T.ToDeviced("label", "cpu", dtype=dtype),
        lambda dtype: T.AsDiscreted("label", dtype=dtype),
        lambda dtype: T.MapLabelValued("label", [1], [2], dtype),
    ],
)
@pytest.mark.parametrize(
    ("given", "dtype", "last_good", "bad", "message"),
    [
        (torch.float32, np.uint8, 255, 256, "256 does not fit uint8"),
        (torch.int16, np.uint8, 0, -1, "-1 does not fit uint8"),
        (torch.uint8, np.int8, 127, 128, "128 does not fit int8"),
        (torch.int64, np.int32, 2**31 - 1, 2**31, "2147483648 does not fit int32"),
        (torch.float64, np.int16, -32768, -32769, "-32769 does not fit int16"),
        (torch.float32, np.int64, 2**40, 0.75, "0.75 loses its fraction in int64"),
        (torch.int32, np.float32, 2**24 - 1, 2**24 + 1, "too large for float32"),
    ],
)
def test_a_cast_that_changes_a_class(make, given, dtype, last_good, bad, message, device):
    step = make(dtype)
    with silence():
        assert step({"label": row([0, last_good], device, given)})["label"][0, 0, 1] == last_good
    with told_once("key 'label'", message):
        step({"label": row([0, bad], device, given)})


def test_nan_does_not_become_a_class(device):
    with told_once("CastToType: the value nan does not fit uint8"):
        T.CastToType(np.uint8)(row([1, np.nan], device))


def test_an_arg_max_beyond_its_type(device):
    scores = torch.eye(300, device=device)[:, None]
    with silence():
        T.AsDiscrete(argmax=True, dtype=torch.uint8)(scores[:256])
    with told_once("does not fit uint8"):
        T.AsDiscrete(argmax=True, dtype=torch.uint8)(scores)


def test_map_label_value(device):
    with silence():
        mapped = T.MapLabelValue([300, 0.5], [3, 1], np.uint8)(row([300, 0.5, 2], device))
    assert mapped.tolist() == [[[3, 1, 2]]]
    with told_once("0.75 loses its fraction in uint8"):
        T.MapLabelValue([1], [2], np.uint8)(row([0.75], device))
    with told_once("the target label 16777217 becomes 16777216 in float32"):
        T.MapLabelValue([1], [2**24 + 1])(row([1], device))


def test_loading_into_a_type_that_changes_classes(tmp_path):
    path = tmp_path / "atlas.nii"
    voxaug.save(path, np.full((2, 2, 2), 614454277, np.int32), np.eye(4))
    with told_once("LoadImaged: key 'label'", "keep the type int32"):
        T.LoadImaged("label")({"label": path})
    scaled = nibabel.Nifti1Image(np.full((2, 2, 2), 84, np.uint8), np.eye(4))
    scaled.header.set_slope_inter(3 / 255, 0)
    nibabel.save(scaled, path)
    with told_once("the value 0.988", "loses its fraction in uint8"):
        T.LoadImage(dtype=np.uint8)(path)


@pytest.mark.parametrize("dtype", [torch.uint8, torch.int64, torch.float32])
@pytest.mark.parametrize(("et_label", "stray"), [(4, 3), (3, 4), (4, 5)])
def test_a_class_that_brats_does_not_know(et_label, stray, dtype, device):
    step = T.ConvertToMultiChannelBasedOnBratsClassesd("label", et_label=et_label)
    with silence():
        step({"label": row([0, 1, 2, et_label], device, dtype)})
    with told_once(f"key 'label': the value {stray} is in no channel", f"et_label={et_label}"):
        result = step({"label": row([0, 1, stray], device, dtype)})
    assert not result["label"][..., 2].any()


@pytest.mark.parametrize(
    "first", [T.Flip(0), T.Resize((21,) * 3, mode="nearest"), T.Rotate((0.1,) * 3, mode="nearest")]
)
def test_a_pad_that_is_cropped_away_is_not_checked(first, device):
    label = (torch.arange(21**3, device=device) % 3).reshape(1, 21, 21, 21).float()
    to_regions = T.ConvertToMultiChannelBasedOnBratsClasses()
    chain = T.Compose([first, T.BorderPad(2, value=255), T.CenterSpatialCrop(21), to_regions])
    with silence():
        assert torch.equal(chain(label), to_regions(first(label)))


@pytest.mark.parametrize(
    "make",
    [
        lambda: T.ClassesToIndicesd("label", num_classes=3, image_key="image"),
        lambda: T.RandCropByLabelClassesd("image", "label", 1, num_classes=3),
    ],
)
@pytest.mark.parametrize("stray", [3, 1.5])
def test_a_class_that_is_never_drawn(make, stray, device):
    image = row([1, 1, 1, 0], device)
    with silence():
        make()({"image": image, "label": row([0, 1, 2, 0], device)})
        make()({"image": image, "label": row([0, 1, 2, -1], device)})
    with told_once(f"key 'label': the value {stray} ", "num_classes"):
        make()({"image": image, "label": row([0, 1, 2, stray], device)})


def test_an_oversampled_crop_of_fractions(device):
    with told_once("key 'label': the value 0.5 "):
        T.RandCropOversampledd("label", "label", 1, 1.0)({"label": row([0, 0.5, 1], device)})


def test_a_mask_whose_class_does_not_fit(device):
    masks = torch.full((1, 4, 4), 300, device=device)
    with silence():
        T.MaskToBox()(masks)
    with told_once("300", "label_dtype uint8"):
        T.MaskToBox(label_dtype=torch.uint8)(masks)


def test_a_weight_out_of_reach(device):
    def crop(*places, weight=1):
        weights = torch.zeros(1, 16, 16, device=device)
        for place in places:
            weights[0, place, place] = weight
        step = T.RandWeightedCropd("image", "weights", (8, 8), 4)
        step({"image": weights, "weights": weights})

    with told_once("RandWeightedCropd: key 'weights'", "too near the edge"):
        crop(1)
    with told_once("key 'weights'", "add up to nan"):
        crop(8, weight=np.nan)
    with silence():
        crop(1, 8)
        crop()


@pytest.mark.parametrize("shape", [(1, 7, 9), (2, 5, 7, 9), (1, 11, 3, 37)])
@pytest.mark.parametrize(
    "move",
    [
        lambda: T.Flip(1),
        lambda: T.Rotate90(),
        lambda: T.Zoom(0.7, mode="nearest", keep_size=False),
        lambda: T.RandRotate(0.4, prob=1, mode="nearest", padding_mode="border"),
    ],
)
def test_only_real_voxels_are_checked(move, shape, device):
    """Kernels also work on places beyond the edge, and on a pad before it is filled."""

    def run(fill):
        steps = [move(), T.ShiftIntensity(-1000), T.CastToType(np.uint8)]
        image = torch.full(shape, 1005.0, device=device)
        T.Compose(steps)(image)
        T.Compose([*steps, T.BorderPad(1, value=9)])(image)
        T.Compose([*steps[:2], T.BorderPad(1, value=fill), T.CastToType(np.int8)])(image)

    with silence():
        run(fill=-1)
    with told_once("200 does not fit int8"):
        run(fill=200)


@pytest.mark.parametrize(
    "move", [T.Flip(0), T.Rotate(0.01, mode="nearest"), T.Zoom(1.01, "nearest")]
)
def test_one_bad_voxel_is_found_anywhere(move, device):
    for place in [(0, 0, 0), (4, 3, 17), (8, 6, 36)]:
        label = torch.zeros(1, 9, 7, 37, device=device)
        label[0][place] = 300
        with told_once("the value 300 "):
            T.Compose([move, T.CastToType(np.uint8)])(label)


def test_a_check_adds_neither_a_launch_nor_a_wait(device):
    chain = T.Compose([T.SpatialPad(8), T.Flip(0), T.CastToType(np.uint8)])
    assert "launches: 1, waits for the GPU: 0" in chain.explain(row([1, 2], device))


def test_ordinary_conversions_are_silent(device):
    ct = torch.linspace(-1024, 3071, 64, device=device).reshape(1, 8, 8)
    with silence():
        for dtype in (np.int16, np.int32, np.float16, torch.bfloat16, bool):
            T.CastToType(dtype)(ct)
        T.CastToType(np.float16)(ct.short())
        T.Compose([T.ScaleIntensity(0, 255), T.CastToType(np.uint8)])(ct)
        T.CastToType(torch.long)(ct[0, :, :4])
        T.AsDiscrete(argmax=True, to_onehot=8)(ct[0])
        T.AsDiscrete(threshold=0.5, dtype=torch.uint8)(ct)
        T.AsDiscrete(rounding="torchrounding", dtype=torch.int64)(ct)


def test_each_key_is_told_once_whatever_the_thread(device):
    keys = [f"label{number}" for number in range(4)]
    step = T.CastToTyped(keys, np.uint8, allow_missing_keys=True)
    with caught() as texts, ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda key: step({key: row([300], device)}), keys * 10))
    assert sorted(text.split("'")[1] for text in texts) == keys


def _cast_badly_on_the_cpu():
    with pytest.warns(UserWarning, match="300 does not fit"):
        T.CastToType(np.uint8)(np.full((1, 2), 300))


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_forked_child_has_flags_of_its_own(device):
    T.CastToType(np.uint8)(row([1], device))
    settle()
    child = multiprocessing.get_context("fork").Process(target=_cast_badly_on_the_cpu)
    child.start()
    child.join()
    assert child.exitcode == 0
