"""`voxaug prepare --cache` fills a Loader's cache, and `voxaug cache` looks after it."""

import os
import shutil
import subprocess

import pytest

import voxaug
from command_line import refusal, run, step, succeed, with_numpy_alone, write_pipeline
from loading import KEYS, entries, patches, rebuilt, write_cases


@pytest.fixture
def dataset(tmp_path):
    for number, case in enumerate(write_cases(tmp_path, 5)):
        for key in KEYS:
            (tmp_path / "raw" / f"{key}sTr").mkdir(parents=True, exist_ok=True)
            shutil.move(case[key], tmp_path / "raw" / f"{key}sTr" / f"case{number}.nii.gz")
    return tmp_path / "raw"


@pytest.fixture
def pipeline(tmp_path):
    crop = step("RandCropByPosNegLabeld", label_key="label", spatial_size=8)
    return write_pipeline(tmp_path, step("LoadImaged", ensure_channel_first=True), crop)


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "cache"


def test_a_loader_finds_what_prepare_cached_even_after_a_move(pipeline, dataset, cache, tmp_path):
    report = succeed("prepare", pipeline, dataset, cache, "--cache", "--data-root", dataset)
    assert report.startswith("5 cases cached")
    moved = shutil.copytree(dataset, tmp_path / "local", copy_function=shutil.copyfile)
    chain = voxaug.from_config(pipeline)
    batches, seen = voxaug.Loader(moved, chain, cache_dir=cache, data_root=moved), []
    assert rebuilt(cache, lambda: seen.extend(patches(batches))) == 0
    assert seen == patches(voxaug.Loader(moved, chain))


def test_ranks_divide_the_cases_and_name_those_that_fail(pipeline, dataset, cache):
    (dataset / "imagesTr/case4.nii.gz").write_bytes(b"")
    command = with_numpy_alone("prepare", pipeline, dataset, cache, "--cache")
    ranks = [
        subprocess.Popen(
            command,
            env=os.environ | {"RANK": str(rank), "WORLD_SIZE": "3", "LOCAL_RANK": "1"},
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
        )
        for rank in range(3)
    ]
    reports = [rank.communicate()[0] for rank in ranks]
    assert [rank.returncode for rank in ranks] == [0, 1, 0]
    assert "case4.nii.gz" in reports[1]
    assert "Rank 1 of 3: 1 case cached" in reports[1]
    assert len(entries(cache)) == 4


def test_prepare_rebuilds_what_is_stale(pipeline, dataset, cache):
    def prepare():
        return rebuilt(cache, lambda: succeed("prepare", pipeline, dataset, cache, "--cache"))

    assert [prepare(), prepare()] == [5, 0]
    shutil.copyfile(dataset / "labelsTr/case0.nii.gz", dataset / "labelsTr/case1.nii.gz")
    assert prepare() == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--cache", "--format", "nii"], "--format has no effect"),
        (["--cache-key=a"], "needs --cache"),
    ],
)
def test_an_option_of_the_other_output_is_refused(options, message, pipeline, dataset, cache):
    assert message in refusal("prepare", pipeline, dataset, cache, *options)


def counts(report):
    rows = (line.split(maxsplit=2) for line in report.splitlines() if line.startswith(" "))
    return {words.removeprefix("stale: ")[:12]: int(count) for count, _, words in rows}


def test_only_stale_entries_are_removed(pipeline, dataset, cache):
    succeed("prepare", pipeline, dataset, cache, "--cache")
    (dataset / "imagesTr/case0.nii.gz").unlink()
    (dataset / "imagesTr/case1.nii.gz").chmod(0o600)
    for name in ("a" * 32 + ".v2.case", "b" * 32 + ".v2.part", "notes.v2.case", "c" * 32 + ".txt"):
        (cache / name).write_text("text")
    before = set(cache.iterdir())
    report = succeed("cache", cache)
    assert counts(report) == {"current": 4, "a source has": 1, "the header i": 1, "left unfinis": 1}
    assert "--prune would remove" in report
    assert before <= set(cache.iterdir())
    assert "Removed" in succeed("cache", cache, "--prune")
    assert len(before - set(cache.iterdir())) == 3
    assert counts(succeed("cache", cache)) == {"current": 4}


def test_entries_of_a_dataset_that_is_elsewhere_stay(pipeline, dataset, cache, tmp_path):
    succeed("prepare", pipeline, dataset, cache, "--cache", "--data-root", dataset)
    moved = dataset.rename(tmp_path / "elsewhere")
    assert counts(succeed("cache", cache, "--prune")) == {"current": 0, "not checked:": 5}
    assert counts(succeed("cache", cache, "--data-root", moved)) == {"current": 5}
    assert "no such folder" in run("cache", cache, "--data-root", dataset).err


def test_the_root_of_one_dataset_leaves_the_entries_of_another(pipeline, dataset, cache, tmp_path):
    succeed("prepare", pipeline, dataset, cache, "--cache", "--data-root", dataset)
    assert counts(succeed("cache", cache, "--prune", "--data-root", tmp_path)) == {"current": 5}
