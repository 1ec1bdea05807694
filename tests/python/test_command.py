"""What the subcommands share, and the two small ones."""

import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

import voxaug
from command_line import DATA, refusal, run, step, succeed, with_numpy_alone, write_pipeline
from voxaug._command import info


@pytest.fixture
def case(phantom_files):
    return list(phantom_files[0].values())


@pytest.fixture(autouse=True)
def _in_a_scratch_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def test_help_and_info_import_no_framework():
    code = """
import contextlib, sys
from voxaug._command import main
for name in ["demo", "info", "preview", "check", "prepare"]:
    with contextlib.suppress(SystemExit):
        main([name, "--help"])
main(["info"])
assert not {"monai", "torch", "voxaug.transforms"} & set(sys.modules)
"""
    result = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert result.stdout.count("usage: voxaug ") == 5


def test_info_tells_what_works(tmp_path):
    facts = dict(line.split(maxsplit=1) for line in succeed("info").splitlines())
    assert facts["voxaug"].startswith(voxaug.__version__)
    assert ("cuda" in facts["Backends"]) == voxaug._core.built_with_cuda()
    assert facts["Devices"].count("cuda:") == voxaug._core.cuda_device_count()
    try:
        voxaug.save(tmp_path / "one.nrrd", np.ones((2, 2, 2)), np.eye(4))
    except NotImplementedError:
        assert facts["Writes"] == "NIfTI"
    else:
        assert "NRRD" in facts["Writes"]


def test_info_in_a_build_without_itk(monkeypatch):
    monkeypatch.setitem(sys.modules, "voxaug._itk_formats", None)
    assert "(built without ITK, which reads DICOM" in succeed("info")


def test_the_demo_draws_what_its_seed_says(case, tmp_path, device, monkeypatch):
    monkeypatch.setattr("voxaug._command.demo.PATCH", 16)

    def picture(seed):
        assert f"on {device}" in succeed("demo", *case, "--device", device, "--seed", seed)
        return (tmp_path / "patches.png").read_bytes()

    assert picture(1) == picture(1) != picture(2)


def test_numpy_alone_is_enough_but_for_check(case, tmp_path):
    def alone(*arguments):
        return subprocess.run(with_numpy_alone(*arguments), capture_output=True, text=True)

    assert alone("demo", "--device", "cpu").returncode == 0
    assert Image.open(tmp_path / "patches.png").width > 1000

    pipeline = write_pipeline(tmp_path, step("RandRotated", range_z=1, prob=1, mode="nearest"))
    assert alone("preview", pipeline, *case, "-o", "alone.png").returncode == 0
    succeed("preview", pipeline, *case)
    assert (tmp_path / "alone.png").read_bytes() == (tmp_path / "preview.png").read_bytes()

    result = alone("check", pipeline, *case)
    assert result.returncode == 1
    assert result.stderr == "error: check compares with MONAI, and so needs it: pip install monai\n"


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("", "required: COMMAND"),
        ("show", "invalid choice"),
        ("info --seed 1", "unrecognized arguments"),
        ("demo IMAGE", "an image needs its label"),
        ("demo --seed -1", "--seed: expected a whole number"),
        ("demo --device gpu", "expected cpu, cuda or cuda:N"),
        ("demo --device cuda:99", "--device cuda:99: "),
        ("preview BTCV IMAGE", "loads 'label', but has no file for it"),
        ("preview BTCV absent.nii LABEL", "absent.nii: there is no such file"),
        ("preview absent.json IMAGE", "absent.json: there is no such file"),
        ("preview IMAGE IMAGE", "image0.nii.gz"),
        ("preview BTCV BTCV LABEL", "btcv.json"),
        ("preview BTCV IMAGE LABEL", "allow_smaller"),
        ("preview BTCV IMAGE LABEL --image-key ct", "but not 'ct'"),
        ("preview BTCV IMAGE LABEL -o sheet.jpg", "must end in .png"),
        ("preview BTCV IMAGE LABEL -o absent/sheet.png", "there is no folder absent"),
        ("preview BTCV IMAGE LABEL --count 0", "from 1 up"),
        ("preview BTCV IMAGE LABEL --window 1 1", "LOW below HIGH"),
        ("preview LUNA IMAGE", "give them with --boxes"),
        ("check LUNA IMAGE LABEL", "does not load 'label'"),
        ("prepare BTCV absent out", "absent: there is no such folder"),
    ],
)
def test_an_error_is_one_line(case, arguments, message):
    paths = {
        "BTCV": DATA / "btcv.json",
        "LUNA": DATA / "luna16_train.json",
        "IMAGE": case[0],
        "LABEL": case[1],
    }
    assert message in refusal(*(paths.get(word, word) for word in arguments.split()))


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([step("Spaceingd")], "transforms[0]: there is no transform 'Spaceingd'"),
        ([{"_target_": "Flip"}], "needs dictionary steps, such as Flipd"),
        ([step("LoadImaged")], "'image' needs a channel axis"),
        ([step("DeleteItemsd", "image")], "the chain leaves no 'image'"),
        ([step("SignalFillEmptyd", "ct")], "SignalFillEmptyd: KeyError"),
    ],
)
def test_a_fault_of_the_pipeline_is_named(case, tmp_path, steps, message):
    assert message in refusal("preview", write_pipeline(tmp_path, *steps), *case)


def test_an_interrupt_is_no_traceback(monkeypatch):
    def interrupt():
        raise KeyboardInterrupt

    monkeypatch.setattr(info, "_devices", interrupt)
    assert run("info") == (130, "", "interrupted\n")


@pytest.mark.parametrize("command", ["preview", "check"])
def test_a_look_at_a_chain_saves_no_image(command, tmp_path, phantom_files, monkeypatch):
    monkeypatch.chdir(tmp_path)
    pipeline = write_pipeline(tmp_path, step("Flipd"), step("SaveImaged", output_dir="results"))
    succeed(command, pipeline, *phantom_files[0].values())
    assert not (tmp_path / "results").exists()
