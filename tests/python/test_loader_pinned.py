"""Cases on the host, which a GPU copies straight from pinned memory."""

import gc
import re
from pathlib import Path

import numpy as np
import pytest
import torch

import busy
import voxaug
import voxaug.transforms as T
from parity import assert_same, assert_values
from processes import run

SHAPE = (1, 97, 101, 131)
OWN_COPY = T.ToDeviced("image", "cpu", copy=True)


def counting(shape=SHAPE, dtype=np.float32):
    """The modulus is a prime, so that a misplaced row or plane shows in any type."""
    return (np.arange(np.prod(shape)) % 1_000_003).astype(dtype).reshape(shape)


def on_host(image, steps, device):
    return voxaug.Loader([{"image": image}], steps, 1, device, gpu_budget=0)


def pinned_bytes():
    """Pinned volumes are the mappings with huge pages advised that a fork leaves out."""
    gc.collect()
    mappings = re.findall(
        r"^Size: +(\d+) kB.*?^VmFlags:([^\n]*)", Path("/proc/self/smaps").read_text(), re.M | re.S
    )
    return 1024 * sum(int(size) for size, flags in mappings if {"dc", "hg"} <= set(flags.split()))


@pytest.mark.parametrize(
    ("shape", "dtype", "size"),
    [
        (SHAPE, np.float32, (50, 33, 67)),
        (SHAPE, np.float32, (50, 101, 131)),
        (SHAPE, np.float32, (50, 33, 7)),
        (SHAPE, np.float32, (1, 1, 131)),
        ((3, 75, 91, 201), np.int16, (31, 40, 129)),
        ((3, 900, 1031), np.int16, (300, 257)),
        ((1, 70_001, 3, 70), np.float32, (70_000, 2, 65)),
        ((1, 3, 70_001, 70), np.float32, (2, 70_000, 65)),
        ((1, 3, 3, 1_100_001), np.int16, (2, 2, 1_100_000)),
        ((2, 51, 90, 141), np.float64, (20, 41, 33)),
    ],
)
def test_a_patch_has_the_voxels_of_its_place(shape, dtype, size, device):
    image = counting(shape, dtype)
    start = [(whole - part + 1) // 2 for whole, part in zip(shape[1:], size, strict=True)]
    end = np.add(start, size).tolist()
    crop = T.SpatialCropd("image", roi_start=start, roi_end=end)
    [batch] = on_host(image, [OWN_COPY, T.RandFlipd("image", 0), crop], device)
    assert_values(batch["image"][0], image[(slice(None), *map(slice, start, end))])


@pytest.mark.parametrize("cache_dtype", [None, "float16"])
@pytest.mark.parametrize(
    "step",
    [
        T.RandFlipd("image", 0.5),
        T.RandRotated("image", 0.3, prob=1, surroundings=True),
        T.SpatialPadd("image", 140, mode="reflect"),
        T.NormalizeIntensityd("image"),
        T.ToDeviced("image", "cpu"),
        T.Lambdad("image", lambda image: image + 1),
    ],
)
def test_pinning_changes_no_batch(step, cache_dtype, device, tmp_path):
    steps = [OWN_COPY, T.RandSpatialCropSamplesd("image", (40, 40, 129), 2), step]
    cases = [{"image": counting() / 77}] * 5
    expected = list(voxaug.Loader(cases, steps, 1, device, cache_dtype=cache_dtype))
    for _ in ("cold", "warm"):
        options = {"gpu_budget": 0, "cache_dtype": cache_dtype, "cache_dir": tmp_path}
        assert_same(list(voxaug.Loader(cases, steps, 1, device, **options)), expected)


@pytest.mark.parametrize("step", [T.EnsureTyped("image"), T.Lambdad("image", lambda x: x[:, 1:])])
@pytest.mark.parametrize("wrap", [np.asarray, torch.from_numpy])
def test_the_users_own_array_is_not_held_twice(wrap, step, device, tracking):
    before = pinned_bytes()
    loader = on_host(wrap(counting()), [step], device)
    list(loader)
    assert pinned_bytes() == before


@pytest.mark.parametrize("is_dataset", [False, True])
def test_a_gpus_loader_pins_its_own_volumes_until_it_ends(is_dataset, device):
    image, before = counting(), pinned_bytes()
    if is_dataset:
        data, steps = torch.utils.data.ConcatDataset([[{"image": image}]]), []
    else:
        data, steps = [{"image": image, "untouched": image}], [OWN_COPY]
    loader = voxaug.Loader(data, steps, 1, device, gpu_budget=0)
    list(loader)
    assert pinned_bytes() - before == pytest.approx(image.nbytes * (device != "cpu"), rel=0.01)
    del loader
    assert pinned_bytes() == before


@pytest.mark.gpu
def test_a_pinned_volume_outlasts_a_late_copy():
    image = counting()
    slow = T.RandLambdad("wait", lambda x: busy.in_torch() or x)
    for _ in busy.ROUNDS:
        # The second batch's copy is queued behind the first one's sleep.
        cases = [{"image": image, "wait": 0}] * 2
        steps = [OWN_COPY, T.RandSpatialCropd("image", SHAPE[1:]), slow]
        _, batch = voxaug.Loader(cases, steps, 1, "cuda", gpu_budget=0)
        gc.collect()
        successor = on_host(image * 0, [OWN_COPY], "cuda")
        len(successor)
        assert_values(batch["image"][0], image)


@pytest.mark.gpu
def test_a_forked_child_can_drop_a_loader_with_pinned_volumes():
    run("""
        import gc, os
        import numpy as np
        import voxaug, voxaug.transforms as T

        cases = [{"image": np.ones((1, 96, 96, 96), "float32")}]
        loader = voxaug.Loader(cases, T.Flipd("image"), 1, "cuda", gpu_budget=0)
        list(loader)
        if os.fork() == 0:
            del loader
            gc.collect()
            os._exit(0)
        assert os.wait()[1] == 0
        assert [batch["image"].sum().item() for batch in loader] == [96**3]
    """)
