"""A cached case is used only if all that made it is unchanged, and nothing can change it."""

import copy
import os
import subprocess
import sys
import threading
from functools import partial
from pathlib import Path

import monai
import numpy as np
import pytest
import torch

import voxaug
import voxaug.transforms as T
from dicom_files import write_series
from parity import assert_same, to_numpy

RAMP = np.pad(np.arange(1.0, 5).reshape(1, 2, 2), [(0, 0), (3, 3), (3, 3)])


@pytest.fixture
def cached(tmp_path):
    """The image that a new loader gives from the one cache folder."""

    def image(case, chain):
        [batch] = voxaug.Loader([case], chain, cache_dir=tmp_path / "cache", cache_key="key")
        return to_numpy(batch["image"])[0]

    return image


def versions(folder):
    return {path: path.stat().st_ino for path in folder.glob("cache/*.case")}


def is_positive(image):
    return image > 0


def times(image, factor):
    return image * factor


def multiplier(factor):
    return lambda image: image * factor


class Scaled(monai.transforms.Transform):
    def __init__(self, factor):
        self._settings = {"factor": factor, "names": {"a", "b", "c"}, "owner": self}
        self._lock = threading.Lock()

    def scale(self, image):
        return image * float(self._settings["factor"])

    def __call__(self, data):
        return data | {"image": self.scale(data["image"])}


class Shifted(T.ShiftIntensityd):
    pass


def edited_after_reading(threshold):
    entry = {"_target_": "ForegroundMaskd", "keys": "image", "threshold": 0.0}
    [step] = voxaug.from_config([entry]).transforms
    step.transform.thresholds["R"] = float(threshold)
    return step


STEPS = {
    "margin": lambda n: T.CropForegroundd("image", "image", select_fn=is_positive, margin=n),
    "function": lambda n: T.Lambdad("image", [np.sqrt, np.square][n - 1]),
    "built in": lambda n: T.Compose(
        [T.ToTensord("image"), T.Lambdad("image", [torch.clone, torch.square][n - 1])]
    ),
    "overwrite": lambda n: T.Lambdad("image", np.sqrt, overwrite=n == 1),
    "partial": lambda n: T.Lambdad("image", partial(times, factor=n)),
    "closure": lambda n: T.Lambdad("image", multiplier(n)),
    "default": lambda n: T.Lambdad("image", lambda image, n=n: image * n),
    "method": lambda n: T.Lambdad("image", Scaled(n).scale),
    "own class": Scaled,
    "tensor": lambda n: Scaled(torch.tensor(n)),
    "subclass": lambda n: Shifted("image", n),
    "MONAI's": lambda n: monai.transforms.ShiftIntensityd("image", n),
    "MONAI's, from a file": edited_after_reading,
}


@pytest.mark.parametrize("make", STEPS.values(), ids=STEPS)
def test_one_cache_key_with_other_arguments(make, cached, tmp_path):
    case = {"image": RAMP}
    expected = [to_numpy(make(n)(case)["image"]) for n in (1, 2)]
    assert not np.array_equal(*expected)
    for n in (1, 2):
        np.testing.assert_array_equal(cached(case, make(n)), expected[n - 1])
    before = versions(tmp_path)
    cached(case, make(1))
    assert versions(tmp_path) == before


def test_a_reader_of_monai_that_has_been_used_finds_its_entries(cached, tmp_path):
    path = tmp_path / "ct.nii"
    voxaug.save(path, RAMP, np.eye(4))
    load = monai.transforms.LoadImaged("image")
    for _ in range(2):
        cached({"image": str(path)}, load)
    assert len(versions(tmp_path)) == 1


def test_a_step_leaves_its_count_of_calls_out(cached, tmp_path):
    class Counting(monai.transforms.Transform):
        calls = 0

        def __call__(self, data):
            self.calls += 1
            return data

        def __getstate__(self):
            return {}

    step = Counting()
    for _ in range(2):
        cached({"image": RAMP}, step)
    assert step.calls == 1


def test_another_process_finds_the_same_entries(cached, tmp_path):
    for make in STEPS.values():
        cached({"image": RAMP}, make(1))
    before = versions(tmp_path)
    code = f"""
import voxaug, {__name__} as tests
options = dict(cache_dir={str(tmp_path / "cache")!r}, cache_key="key")
for make in tests.STEPS.values():
    len(voxaug.Loader([{{"image": tests.RAMP}}], make(1), **options))
"""
    subprocess.run([sys.executable, "-c", code], cwd=Path(__file__).parent, check=True)
    assert versions(tmp_path) == before


def test_a_step_edited_after_the_first_use_takes_effect(device):
    step = T.ShiftIntensityd("image", 1)
    loader = voxaug.Loader([{"image": RAMP}], step, device=device)
    assert next(iter(loader))["image"].min() == 1
    step.offset = 2
    assert next(iter(loader))["image"].min() == 2


def test_an_entry_rebuilt_by_an_edited_step_gets_a_new_name(cached, tmp_path):
    step = Scaled(1)
    options = {"cache_dir": tmp_path / "cache", "cache_key": "key", "host_budget": 0}
    loader = voxaug.Loader([{"image": RAMP}], step, **options)
    len(loader)
    step._settings["factor"] = 2
    next(iter(versions(tmp_path))).unlink()
    list(loader)
    assert cached({"image": RAMP}, Scaled(1)).max() == 4


def rewrite(path, data):
    """With the time that it had, as `cp -p` or `rsync` may leave it."""
    path.parent.mkdir(exist_ok=True)
    path.write_bytes(data)
    os.utime(path, (1, 1))


META = "NDims = 3\nDimSize = 2 2 2\nElementType = MET_UCHAR\nElementDataFile = "
NRRD = "NRRD0005\ntype: uchar\ndimension: 3\nsizes: 2 2 2\nencoding: raw\ndata file: "
READERS = {
    "ours": partial(T.LoadImaged, "image"),
    "MONAI's": partial(monai.transforms.LoadImaged, "image", reader="ITKReader"),
}


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("files", ["sub/s%d.raw 0 1 1", "LIST\nsub/s0.raw\nsub/s1.raw"])
@pytest.mark.parametrize(
    ("name", "header"), [("a.mhd", META), ("a.nhdr", NRRD)], ids=["mhd", "nhdr"]
)
def test_rewritten_data_files(name, header, files, reader, cached, tmp_path, itk_formats):
    (tmp_path / name).write_text(f"{header}{files}\n")
    rewrite(tmp_path / "sub/s0.raw", bytes(4))
    for value in (1, 2):
        rewrite(tmp_path / "sub/s1.raw", bytes([value] * 4))
        assert cached({"image": str(tmp_path / name)}, READERS[reader]()).max() == value


@pytest.mark.parametrize("reader", READERS)
@pytest.mark.parametrize("name", ["a.hdr", "a.img", "a.hdr.gz"])
def test_either_file_of_a_pair(name, reader, cached, tmp_path):
    (tmp_path / "new").mkdir()
    voxaug.save(tmp_path / name, np.zeros((2, 2, 3), np.uint8), np.eye(4))
    case = {"image": tmp_path / name}
    assert cached(case, READERS[reader]()).max() == 0
    voxaug.save(tmp_path / "new" / name, np.ones((3, 2, 2), np.uint8), np.eye(4))
    header, voxels = sorted((tmp_path / "new").iterdir())
    voxels.replace(tmp_path / voxels.name)
    assert cached(case, READERS[reader]()).min() == 1
    header.replace(tmp_path / header.name)
    assert cached(case, READERS[reader]()).shape == (3, 2, 2)


@pytest.mark.parametrize("reader", READERS)
def test_a_series_whose_slices_change_come_and_go(reader, cached, tmp_path, itk_formats):
    (folder := tmp_path / "series").mkdir()
    for value, count in [(1, 2), (2, 2), (2, 3)]:
        volume = np.full((2, 2, count), value, np.int16)
        case = {"image": write_series(folder, volume)}
        np.testing.assert_array_equal(cached(case, READERS[reader]()), volume)
    (folder / "2.dcm").rename(tmp_path / "2.dcm")
    assert cached(case, READERS[reader]()).shape == (2, 2, 2)
    (tmp_path / "2.dcm").rename(folder / "2.dcm")
    assert cached(case, READERS[reader]()).shape == (2, 2, 3)


def test_a_file_that_the_case_does_not_name(cached, tmp_path):
    chain = [T.Lambdad("image", lambda stem: tmp_path / f"{stem}.nii"), T.LoadImaged("image")]
    for value in (1, 2):
        voxaug.save(tmp_path / "a.nii", np.full((2, 2, 2), value, np.uint8), np.eye(4))
        assert cached({"image": "a"}, chain).max() == value


def test_a_link_that_leads_elsewhere(cached, tmp_path):
    for value in (1, 2):
        voxaug.save(tmp_path / f"{value}.nii", np.full((2, 2, 2), value, np.uint8), np.eye(4))
    for value in (1, 2):
        (link := tmp_path / "a.nii").unlink(missing_ok=True)
        link.symlink_to(f"{value}.nii")
        assert cached({"image": link}, T.LoadImaged("image")).max() == value


def test_a_neighbour_that_was_not_read_does_not_count(cached, tmp_path):
    voxaug.save(tmp_path / "a.hdr", np.ones((2, 2, 2), np.uint8), np.eye(4))
    cached({"image": tmp_path / "a.hdr"}, T.LoadImaged("image"))
    before = versions(tmp_path)
    (tmp_path / "a.json").touch()
    cached({"image": tmp_path / "a.hdr"}, T.LoadImaged("image"))
    assert versions(tmp_path) == before


def meddle(sample):
    image = sample["image"]
    image.meta["spatial_shape"] += 1
    history = getattr(image, "applied_operations", None) or image.meta["applied_operations"]
    history[0]["count"] = history[0].get("count", 0) + 1
    getattr(image, "array", image)[:] += 1
    seen = {"shape": image.meta["spatial_shape"], "count": history[0]["count"]}
    return copy.deepcopy(seen) | {"highest": float(to_numpy(image).max())}


@pytest.mark.parametrize("as_image", [False, True])
@pytest.mark.parametrize("size", [2, 4], ids=["a part", "the whole"])
def test_a_foreign_step_behind_a_crop_cannot_reach_the_cache(size, as_image, device, tmp_path):
    voxaug.save(tmp_path / "a.nii", np.zeros((4, 4, 4), np.float32), np.eye(4))
    chain = [
        T.LoadImaged("image", ensure_channel_first=True, as_image=as_image),
        T.Flipd("image"),
        T.RandSpatialCropd("image", size),
        meddle,
    ]
    loader = voxaug.Loader([{"image": tmp_path / "a.nii"}], chain, device=device)
    [first], [second] = loader, loader
    assert to_numpy(first["shape"]).tolist() == [[5, 5, 5]]
    assert_same(second, first)
