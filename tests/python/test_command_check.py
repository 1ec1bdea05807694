"""`voxaug check` finds the differences that there are, and no others."""

import json
import re

import monai.transforms
import numpy as np
import pytest

import voxaug
from command_line import DATA, refusal, run, step, write_pipeline
from voxaug._command._differences import compare
from voxaug._command._pipeline import Step

LOAD = step("LoadImaged", ensure_channel_first=True)
CROP = step("RandCropByPosNegLabeld", label_key="label", spatial_size=12, num_samples=2)
BOTH = ["bilinear", "nearest"]


@pytest.fixture
def check(tmp_path, phantom_files):
    """Gives the exit status, and the columns of each row."""

    def run_check(*steps, options=(), **chain):
        pipeline = write_pipeline(tmp_path, *steps, **chain)
        return table(run("check", pipeline, *phantom_files[0].values(), "--repeats", 1, *options))

    return run_check


def table(outcome):
    assert "error" not in outcome.err, outcome.err
    _, steps, whole, _ = outcome.out.split("\n\n")
    rows = [re.split(r"\s{2,}", line.strip()) for line in [*steps.splitlines()[1:], whole]]
    return outcome.status, rows


def names_with(word, rows):
    return [row[0] for row in rows if word in row[-1]]


def break_in_monai(monkeypatch, name, change):
    kind = getattr(monai.transforms, name)
    original = kind.__call__
    monkeypatch.setattr(kind, "__call__", lambda *args, **kwargs: change(original(*args, **kwargs)))


@pytest.mark.parametrize(
    "last",
    [
        step("RandGaussianNoised", "image", prob=0),
        step("RandRicianNoised", "image", prob=1),
        step("Rand3DElasticd", "image", sigma_range=[1, 2], magnitude_range=[5, 9], prob=1),
        step("RandCoarseDropoutd", "image", holes=2, spatial_size=4, prob=1),
        step("RandShiftIntensityd", "image", offsets=1, prob=1),
    ],
    ids=lambda last: last["_target_"],
)
def test_fields_are_said_to_be_compared_in_exact_mode(last, tmp_path, phantom_files, device):
    pipeline = write_pipeline(tmp_path, LOAD, CROP, last)
    outcome = run("check", pipeline, *phantom_files[0].values(), "--repeats", 1, "--device", device)
    status, rows = table(outcome)
    has_field = last["_target_"] != "RandShiftIntensityd"
    assert status == 0
    assert names_with("in exact mode", rows[:-1]) == [last["_target_"]] * has_field
    assert ("were compared in exact mode" in outcome.out) == has_field
    assert ("The results agree" in outcome.out) != has_field


def test_a_chain_that_agrees(check, device):
    steps = [
        LOAD,
        step("OrientationD", axcodes="RAS"),
        {"_target_": "Compose", "transforms": [step("Spacingd", pixdim=2.5, mode=BOTH), CROP]},
        step("RandAffined", prob=0.5, rotate_range=[0.3, 0.3], mode=BOTH),
        step("RandGaussianNoised", "image", std=30, dtype="float32"),
        {
            "_target_": "OneOf",
            "transforms": [step("RandAdjustContrastd", "image"), step("RandAxisFlipd")],
        },
        step("SavitzkyGolaySmoothd", "image", window_length=3, order=1),
        step("SpatialCropd", roi_slices=[[1, 9, 1], [0, 8, 1], [2, 5, 1]]),
        step("EnsureTyped", dtype=["float32", "uint8"]),
    ]
    if device == "cuda":
        del steps[-3]  # MONAI's own steps round otherwise on a GPU.
    status, rows = check(*steps, options=["--device", device, "--seed", 3])
    assert status == 0, rows
    rows = [row for row in rows if row[0] != "ToDeviced"]
    assert [row[0] for row in rows[1:9]] == [
        "Orientationd",
        "Spacingd",
        "RandCropByPosNegLabeld",
        "RandAffined",
        "RandGaussianNoised",
        "OneOf",
        "RandAdjustContrastd",
        "RandAxisFlipd",
    ]
    foreign = {row[0]: row[1] for row in rows if row[1] != "yes"}
    assert foreign == (
        {"SavitzkyGolaySmoothd": "no", "Whole chain": "partly"} if device == "cpu" else {}
    )
    assert all(float(row[2]) < 0.2 and float(row[3]) > 0 and float(row[4]) > 0 for row in rows)


def test_each_step_draws_as_it_would_in_the_chain(check, monkeypatch, phantom_files):
    steps = [LOAD, step("RandShiftIntensityd", "image", offsets=9, prob=1), CROP]
    expected = voxaug.from_config(steps).set_random_state(7)(phantom_files[0])
    seen = []
    break_in_monai(monkeypatch, CROP["_target_"], lambda result: seen.append(result) or result)
    assert check(*steps, options=["--seed", 7])[0] == 0
    assert len(seen) == 4
    for patches in seen:
        np.testing.assert_array_equal(patches[1]["image"], expected[1]["image"])


def test_a_difference_shows_at_its_step_alone(check, monkeypatch):
    break_in_monai(monkeypatch, "ShiftIntensity", lambda image: image + 2)
    status, rows = check(LOAD, step("ShiftIntensityd", "image", offset=1), step("Flipd"))
    assert status == 1
    assert names_with("DIFFERS: image", rows) == ["ShiftIntensityd", "Whole chain"]
    assert [row[2] for row in rows] == ["0", "2", "0", "2"]


def test_a_step_that_does_not_fire_is_checked_all_the_same(check, monkeypatch):
    break_in_monai(monkeypatch, "Flip", lambda image: image * 2)
    status, rows = check(LOAD, step("RandFlipd", prob=1e-9))
    assert (status, names_with("DIFFERS", rows)) == (1, ["RandFlipd"])


def test_a_lazy_chain_differs_only_as_a_whole(check):
    status, rows = check(LOAD, step("Rotated", angle=[0.3, 0, 0], mode=BOTH), lazy=True)
    assert (status, names_with("DIFFERS", rows)) == (1, ["Whole chain"])


def test_a_step_that_monai_lacks(check):
    status, rows = check(LOAD, step("RandScaleContrastd", "image", factors=0.25, prob=1), CROP)
    assert status == 0, rows
    assert names_with("MONAI has no such step", rows) == ["RandScaleContrastd"]
    assert rows[-1][-1] == "with our RandScaleContrastd on both sides"


def test_a_failure_of_monai_proves_nothing(check):
    status, rows = check(LOAD | {"as_image": True}, step("Flipd"))
    assert (status, names_with("MONAI FAILS", rows)) == (1, ["LoadImaged", "Whole chain"])
    assert rows[1][:3] == ["Flipd", "yes", "0"]


def test_fields_are_exact_for_the_comparison_but_not_for_the_time(check, monkeypatch):
    settings, modes = [False], []
    switch, call = voxaug.set_exact_fields, voxaug.transforms.Compose.__call__
    monkeypatch.setattr(voxaug, "set_exact_fields", lambda on: settings.append(on) or switch(on))
    monkeypatch.setattr(
        voxaug.transforms.Compose,
        "__call__",
        lambda *args: modes.append(settings[-1]) or call(*args),
    )
    assert check(LOAD, step("RandGaussianNoised", "image", prob=1, std=99))[0] == 0
    assert modes == [True, False] * 3
    assert not settings[-1]


def test_the_detection_chain(tmp_path):
    scan = np.random.default_rng(0).uniform(-1000, 300, (40, 40, 30)).astype(np.float32)
    voxaug.save(tmp_path / "scan.nii", scan, np.eye(4))
    (tmp_path / "boxes.json").write_text("[[-20.3, -18.2, 14.1, 5.5, 4.5, 3.5]]")
    steps = json.loads((DATA / "luna16_train.json").read_text())["transforms"]
    steps = [each | {"spatial_size": 20} if "spatial_size" in each else each for each in steps]
    files = [tmp_path / "scan.nii", "--boxes", tmp_path / "boxes.json"]
    steps = [each for each in steps if each["_target_"] != "RandZoomBoxd"]
    status, rows = table(run("check", write_pipeline(tmp_path, *steps), *files, "--repeats", 1))
    assert status == 0, [row for row in rows if len(row) > 5]
    assert names_with("no such step", rows) == ["AttachBoxesd", "DetachCoordinatesd"]
    assert rows[-1][-1] == "without attached boxes and points"
    assert "names no boxes" in refusal("check", write_pipeline(tmp_path), *files)


def changed(count, by):
    values = np.linspace(0, 100, 100_000)
    values[:count] += by
    return values


@pytest.mark.parametrize(
    ("target", "mode", "ours", "is_broken"),
    [
        ("Flipd", None, changed(0, 0), False),
        ("Flipd", None, changed(1, 1e-9), True),
        ("SpatialPadd", "mean", changed(1, 1e-9), False),
        ("Spacingd", "bilinear", changed(100_000, 0.009), False),
        ("Spacingd", "bilinear", changed(1, 0.011), True),
        ("Spacingd", "bilinear", changed(1, np.nan), True),
        ("Spacingd", "bilinear", changed(0, 0)[1:], True),
        ("Resized", "nearest", changed(1, 1), True),
        ("Rotated", "nearest", changed(5, 1), False),
        ("Rotated", "nearest", changed(500, 1), True),
        ("Rotated", ["bilinear", "nearest"], changed(5, 1), True),
    ],
)
def test_the_promise(target, mode, ours, is_broken):
    entry = Step("", target, {"keys": ["image", "label"], "mode": mode})
    assert compare(entry, {"image": ours}, {"image": changed(0, 0)}).is_broken == is_broken


def test_all_of_a_result_is_compared():
    def remark(ours, theirs):
        return compare(Step("", "Flipd", {"keys": "a"}), ours, theirs).remark

    nan, far = np.array([np.nan, np.inf]), np.eye(4) + np.outer([1e4, 0, 0, 0], [0, 0, 0, 1])
    assert remark({"a": nan, "b": "text"}, {"a": nan, "b": "text"}) == ""
    assert remark({"a": nan, "b": 1}, {"a": nan}) == "b: only here"
    assert remark({"b": "text"}, {"b": "test"}) == "b: other contents"
    assert remark([{"a": nan}] * 2, [{"a": nan}]) == "2 patches, MONAI 1"
    stretched = voxaug.Image(nan, far * [1, 1.01, 1, 1])
    assert remark({"a": stretched}, {"a": voxaug.Image(nan, far)}) == "a: the affines differ"
