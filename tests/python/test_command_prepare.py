"""`voxaug prepare` writes a dataset, whoever runs it and however often it is stopped."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import voxaug
from command_line import refusal, run, step, succeed, with_numpy_alone, write_pipeline
from dicom_files import write_series
from voxaug._datasets import read_dataset
from voxaug._to_numpy import ras_affine

LOAD = step("LoadImaged", ensure_channel_first=True)
FIXED = [
    LOAD,
    step("Orientationd", axcodes="RAS"),
    step("Spacingd", pixdim=[4, 4, 5], mode=["bilinear", "nearest"]),
]
RANDOM = [*FIXED, step("RandSpatialCropSamplesd", roi_size=8, num_samples=2)]


@pytest.fixture
def dataset(tmp_path, phantom_files):
    for key, name in (("image", "imagesTr"), ("label", "labelsTr")):
        (tmp_path / "raw" / name).mkdir(parents=True)
        for number, case in enumerate(phantom_files):
            shutil.copy(case[key], tmp_path / "raw" / name / f"case{number}.nii.gz")
    return tmp_path / "raw"


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


@pytest.fixture
def prepare(tmp_path, dataset, out):
    def run_prepare(steps, *options, to=out):
        return succeed("prepare", write_pipeline(tmp_path, *steps), dataset, to, *options)

    return run_prepare


def contents(folder):
    """All that a reader of the dataset could see."""
    paths = [folder / "dataset.json", *folder.glob("*Tr/*")]
    return {str(path.relative_to(folder)): path.read_bytes() for path in paths}


def assert_holds(out, steps, dataset):
    for written, source in zip(read_dataset(out), read_dataset(dataset), strict=True):
        found, expected = voxaug.from_config([LOAD])(written), voxaug.from_config(steps)(source)
        for key in source:
            np.testing.assert_array_equal(found[key], expected[key])
            # A 2D NIfTI file has a 4x4 affine, and one of ITK's formats a 3x3 one.
            np.testing.assert_allclose(ras_affine(found[key]), ras_affine(expected[key]), atol=1e-4)


def test_the_result_is_a_dataset_of_what_the_chain_gives(prepare, dataset, out, device):
    summary = prepare(FIXED, "--device", device, "--workers", 3)
    assert summary == f"4 prepared, 0 up to date, 0 failed. {out} lists 4 of 4 cases.\n"
    assert read_dataset(out)[2]["label"] == str(out / "labelsTr" / "case2.nii.gz")
    assert_holds(out, FIXED, dataset)


@pytest.mark.parametrize("ending", ["nii", "nrrd", "mha"])
@pytest.mark.parametrize("shape", [(5, 6), (5, 6, 7)])
def test_channels_come_back_as_they_were(tmp_path, out, shape, ending):
    if ending != "nii":
        pytest.importorskip("voxaug._itk_formats")
    rng = np.random.default_rng(0)
    for name in ("imagesTr/a_0000", "imagesTr/a_0001", "labelsTr/a"):
        (path := tmp_path / f"{name}.nii").parent.mkdir(exist_ok=True)
        voxaug.save(path, rng.integers(0, 3, shape, np.uint8), np.diag([-1, 2, 1, 1]))
    one_hot = step("AsDiscreted", "label", to_onehot=3)
    steps = [LOAD, step("Flipd", spatial_axis=0), *[one_hot] * (len(shape) == 3)]
    succeed("prepare", write_pipeline(tmp_path, *steps), tmp_path, out, "--format", ending)
    assert_holds(out, steps, tmp_path)


def test_images_without_labels(prepare, dataset, out, tmp_path):
    steps = [step("LoadImaged", "image", ensure_channel_first=True)]
    outcome = run("prepare", write_pipeline(tmp_path, *steps), dataset, out)
    assert "does not load 'label'; none is written" in outcome.err
    assert [list(case) for case in read_dataset(out)] == [["image"]] * 4
    shutil.rmtree(dataset / "labelsTr")
    assert "there is no label" in refusal("prepare", write_pipeline(tmp_path, LOAD), dataset, out)


def test_only_what_has_changed_is_done_again(prepare, dataset, out):
    prepare(FIXED)
    assert prepare([LOAD | {"_desc_": "new"}, *FIXED[1:]], "--seed", 1).startswith("0 prepared, 4")

    shutil.copy(dataset / "labelsTr" / "case0.nii.gz", dataset / "labelsTr" / "case1.nii.gz")
    assert prepare(FIXED).startswith("1 prepared, 3")
    (out / "imagesTr" / "case0.nii.gz").unlink()
    (out / "labelsTr" / "case1.nii.gz").write_bytes(b"cut")
    (out / ".prepared" / "case2.json").write_text("{")
    assert prepare(FIXED).startswith("3 prepared, 1")
    assert_holds(out, FIXED, dataset)

    assert prepare(RANDOM).startswith("4 prepared")
    first = contents(out)
    assert len(read_dataset(out)) == 8
    assert len(first) == 17, "the files of the first pipeline are gone"
    assert prepare(RANDOM, "--seed", 1).startswith("4 prepared")
    assert contents(out) != first


def test_the_data_beside_a_header_counts_as_a_source(tmp_path, out):
    pytest.importorskip("voxaug._itk_formats")
    (tmp_path / "imagesTr").mkdir()
    (tmp_path / "imagesTr" / "a.mhd").write_text(
        "NDims = 2\nDimSize = 2 2\nElementType = MET_UCHAR\nElementDataFile = voxels.raw\n"
    )
    for value in (1, 2):
        (raw := tmp_path / "imagesTr" / "voxels.raw").write_bytes(bytes([value] * 4))
        os.utime(raw, (value, value))
        succeed("prepare", write_pipeline(tmp_path), tmp_path, out)
        assert (voxaug.load(out / "imagesTr" / "a.nii.gz")[0] == value).all()


def write_slices(folder, value):
    """A case in numbered data files. Names, sizes and times are the same for any value."""
    (images := folder / "imagesTr").mkdir(parents=True, exist_ok=True)
    (images / "a.mhd").write_text(
        "NDims = 3\nDimSize = 2 2 2\nElementType = MET_UCHAR\nElementDataFile = s%d.raw 0 1 1\n"
    )
    for number in range(2):
        (images / f"s{number}.raw").write_bytes(bytes([value] * 4))
    for path in images.iterdir():
        os.utime(path, (1, 1))
    return folder


@pytest.mark.parametrize("second", ["first", "other"], ids=["in place", "another dataset"])
def test_sources_whose_names_sizes_and_times_agree_are_told_apart(
    second, tmp_path, out, itk_formats
):
    for name, value in [("first", 1), (second, 2)]:
        dataset = write_slices(tmp_path / name, value)
        assert succeed("prepare", write_pipeline(tmp_path), dataset, out).startswith("1 prepared")
        assert (voxaug.load(out / "imagesTr" / "a.nii.gz")[0] == value).all()


def test_a_dataset_that_was_moved_or_copied_is_up_to_date(prepare, dataset, out, tmp_path):
    prepare(FIXED)
    for other in (shutil.copytree(dataset, tmp_path / "copy"), dataset.rename(tmp_path / "moved")):
        assert succeed("prepare", tmp_path / "pipeline.json", other, out).startswith("0 prepared")


def test_a_list_that_names_another_file_is_followed(prepare, dataset):
    for label in ("case0", "case1"):
        case = {"image": "imagesTr/case0.nii.gz", "label": f"labelsTr/{label}.nii.gz"}
        (dataset / "dataset.json").write_text(json.dumps({"training": [case]}))
        assert prepare(FIXED).startswith("1 prepared")


def test_a_slice_added_to_a_series_counts(tmp_path, out, itk_formats):
    (series := tmp_path / "imagesTr" / "a").mkdir(parents=True)
    write_series(series, np.ones((2, 2, 3), np.int16))
    (series / "2.dcm").rename(tmp_path / "2.dcm")
    for slices in (2, 3):
        succeed("prepare", write_pipeline(tmp_path), tmp_path, out)
        assert voxaug.load(out / "imagesTr" / "a.nii.gz")[0].shape == (2, 2, slices)
        shutil.copy(tmp_path / "2.dcm", series)


@pytest.mark.parametrize(
    ("names", "written"),
    [
        (["e\u0300", "e\u0301"], ["e\u0300", "e\u0301"]),
        (["\u0915\u093f", "\u0915\u0940"], ["\u0915\u093f", "\u0915\u0940"]),
        (["a(1)", "a[1]"], ["a_1_-*", "a_1_-*"]),
        (["A", "a"], ["A-*", "a-*"]),
        (["e\u0301", "f"], ["e_", "f"]),  # A name seeds its draws, so it stays where it can.
    ],
)
def test_names_that_are_alike_stay_two_cases(names, written, tmp_path, out):
    (tmp_path / "imagesTr").mkdir()
    for value, name in enumerate(names):
        voxaug.save(tmp_path / "imagesTr" / f"{name}.nii", np.full((2, 2, 2), value), np.eye(4))
    succeed("prepare", write_pipeline(tmp_path), tmp_path, out)
    for value, (case, name) in enumerate(zip(read_dataset(out), written, strict=True)):
        assert Path(case["image"]).match(f"{name}.nii.gz")
        assert (voxaug.load(case["image"])[0] == value).all()


def test_a_bad_case_is_named_and_the_rest_go_on(prepare, dataset, out, tmp_path):
    prepare(FIXED)
    damaged = dataset / "imagesTr" / "case1.nii.gz"
    whole = damaged.read_bytes()
    damaged.write_bytes(whole[:999])
    outcome = run("prepare", write_pipeline(tmp_path, *FIXED[:2]), dataset, out)
    assert outcome.status == 1
    assert outcome.out.startswith("3 prepared, 0 up to date, 1 failed")
    (line,) = [line for line in outcome.err.splitlines() if "error" in line]
    assert line.startswith("error: case1: ")
    assert str(damaged) in line
    assert "case1" not in str(read_dataset(out)), "its earlier result is out of date"
    damaged.write_bytes(whole)
    assert prepare(FIXED[:2]).startswith("1 prepared, 3 up to date")


@pytest.mark.parametrize("renames", [4, 5, 6], ids=["image", "label", "record"])
def test_a_killed_run_loses_nothing(prepare, dataset, out, tmp_path, renames):
    """The list is renamed into place first, and then three files for each case."""
    setup = f"""
import itertools, os, pathlib, signal
replace, count = pathlib.Path.replace, itertools.count()
def die_or_replace(*paths):
    if next(count) == {renames}:
        os.kill(os.getpid(), signal.SIGKILL)
    return replace(*paths)
pathlib.Path.replace = die_or_replace
"""
    arguments = ["prepare", write_pipeline(tmp_path, *FIXED), dataset, out, "--workers", 1]
    killed = subprocess.run(with_numpy_alone(*arguments, setup=setup), capture_output=True)
    assert killed.returncode == -signal.SIGKILL, killed.stderr
    assert prepare(FIXED).startswith("3 prepared, 1 up to date")
    prepare(FIXED, to=tmp_path / "unbroken")
    assert contents(out) == contents(tmp_path / "unbroken")
    assert {path.suffix for path in (out / ".prepared").iterdir()} == {".json", ""}


def test_shards_give_the_same_dataset(prepare, out, tmp_path, monkeypatch):
    prepare(RANDOM, "--workers", 1, to=tmp_path / "alone")
    monkeypatch.setenv("WORLD_SIZE", "3")
    for rank, count, listed in [(2, 1, 1), (0, 2, 3), (1, 1, 4)]:
        monkeypatch.setenv("RANK", str(rank))
        summary = prepare(RANDOM)
        assert summary.startswith(f"Rank {rank} of 3: {count} prepared")
        assert f"lists {listed} of 4" in summary
    assert contents(out) == contents(tmp_path / "alone")
    monkeypatch.setenv("RANK", "3")
    assert "must be below" in refusal("prepare", tmp_path / "pipeline.json", tmp_path / "raw", out)


def test_under_torchrun_a_bad_case_does_not_stop_another_rank(prepare, dataset, out, tmp_path):
    (dataset / "imagesTr" / "case0.nii.gz").write_bytes(b"")
    # Rank 1 is at work before rank 0 starts, and still is when that has failed.
    setup = f"""
import os, pathlib, time, voxaug
save, started = voxaug.save, pathlib.Path({str(tmp_path / "started")!r})
def slow_save(*arguments):
    started.touch()
    time.sleep(0.7)
    save(*arguments)
if os.environ["RANK"] == "1":
    voxaug.save = slow_save
else:
    while not started.exists():
        time.sleep(0.01)
"""
    pipeline = write_pipeline(tmp_path, *FIXED)
    torchrun = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--no-python"]
    ranks = with_numpy_alone("prepare", pipeline, dataset, out, "--workers", 1, setup=setup)
    result = subprocess.run([*torchrun, *ranks], capture_output=True, text=True, timeout=120)
    assert result.returncode != 0
    assert "error: case0" in result.stderr
    names = [Path(case["image"]).name for case in read_dataset(out)]
    assert names == ["case1.nii.gz", "case2.nii.gz", "case3.nii.gz"]


def test_names_cannot_leave_the_folder(prepare, dataset, out, tmp_path):
    files = {"images": ["imagesTr/case0.nii.gz"], "label": "labelsTr/case0.nii.gz"}
    names = ["../../up", str(tmp_path / "absolute"), "..", "", "née 1"]
    (dataset / "dataset.json").write_text(json.dumps({"dataset": dict.fromkeys(names, files)}))
    prepare(FIXED)
    assert {path.name for path in tmp_path.iterdir()} == {"raw", "out", "pipeline.json"}
    assert [Path(case["image"]).parent for case in read_dataset(out)] == [out / "imagesTr"] * 5


def test_cases_of_one_name(prepare, dataset, out, tmp_path):
    for name in ("a", "b"):
        shutil.copytree(dataset / "imagesTr", dataset / name)
    cases = [{"image": f"{name}/case0.nii.gz", "label": "labelsTr/case0.nii.gz"} for name in "ab"]
    (dataset / "dataset.json").write_text(json.dumps({"training": cases}))
    prepare(FIXED)
    assert {path.name for path in out.glob("imagesTr/*")} == {"a_case0.nii.gz", "b_case0.nii.gz"}
    (dataset / "dataset.json").write_text(json.dumps({"training": cases * 2}))
    assert "overwrite each other" in refusal("prepare", tmp_path / "pipeline.json", dataset, out)


def test_no_other_data_is_overwritten(prepare, dataset, out, tmp_path):
    prepare(FIXED)
    pipeline = tmp_path / "pipeline.json"
    assert "was not prepared" in refusal("prepare", pipeline, out, dataset)
    assert "was not prepared" in refusal("prepare", pipeline, dataset, dataset)
    assert "could be overwritten" in refusal("prepare", pipeline, out, out)
    shutil.rmtree(out / "imagesTr")
    (out / "imagesTr").symlink_to(dataset / "imagesTr")
    assert "is a link" in refusal("prepare", pipeline, dataset, out)


def test_a_result_without_its_geometry_is_refused(dataset, out, tmp_path):
    outcome = run("prepare", write_pipeline(tmp_path, LOAD, step("ToNumpyd")), dataset, out)
    assert outcome.status == 1
    assert outcome.err.count("with no affine") == 4


def test_a_bad_pipeline_leaves_no_folder(dataset, out, tmp_path):
    assert "Spacng" in refusal("prepare", write_pipeline(tmp_path, step("Spacng")), dataset, out)
    assert not out.exists()


def test_other_keys_and_the_validation_list_are_kept(tmp_path, dataset, out):
    def entry(number, **others):
        files = {key: f"./{key}sTr/case{number}.nii.gz" for key in ("image", "label")}
        return files | {"second": f"imagesTr/case{3 - number}.nii.gz", "fold": number} | others

    (dataset / "imagesVal").mkdir()
    shutil.copy(dataset / "imagesTr/case3.nii.gz", dataset / "imagesVal/case0.nii.gz")
    training = [entry(0, mask="labelsTr/case2.nii.gz", site="imagesTr"), entry(1)]
    validation = [entry(1), entry(3, image="imagesVal/case0.nii.gz")]
    description = {
        "labels": {"1": "é"},
        "training": training,
        "validation": validation,
        "test": ["a"],
    }
    (dataset / "dataset.json").write_text(json.dumps(description))
    keys = ["image", "label", "second"]
    steps = [
        step("LoadImaged", keys, ensure_channel_first=True),
        step("Flipd", keys, spatial_axis=2),
    ]
    outcome = run("prepare", write_pipeline(tmp_path, *steps), dataset, out)
    assert outcome.out.startswith("3 prepared")
    assert "does not load 'mask'" in outcome.err

    written = json.loads((out / "dataset.json").read_text())
    assert written.keys() == {"labels", "numTraining", "training", "numValidation", "validation"}
    assert written["labels"] == {"1": "é"}
    assert written["validation"][0] == written["training"][1]
    assert written["training"][0]["mask"] == str(dataset / "labelsTr/case2.nii.gz")
    assert written["training"][0]["site"] == "imagesTr"
    for given, kept in zip(
        training + validation, written["training"] + written["validation"], strict=True
    ):
        assert kept["fold"] == given["fold"]
        for key in keys:
            expected = voxaug.load(dataset / given[key])[0][..., ::-1]
            np.testing.assert_array_equal(voxaug.load(out / kept[key])[0], expected)
