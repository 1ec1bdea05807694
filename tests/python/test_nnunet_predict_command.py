"""`voxaug nnunet predict`, over a folder of scans."""

import json
import pickle
import shutil
import threading
from pathlib import Path

import nibabel
import numpy as np
import pytest
import torch
from nnunetv2.postprocessing.remove_connected_components import (
    remove_all_but_largest_component_from_segmentation as keep_largest,
)

import voxaug
from command_line import refusal, run, succeed
from nnunet_models import Model
from nnunet_project import point_to
from voxaug.nnunet._pipelining import Case, work_through

NAMES = ["b", "case", "d.1 é", "e_0001"]


@pytest.fixture
def model(phantom_files, tmp_path, monkeypatch):
    point_to(tmp_path, monkeypatch)
    monkeypatch.setattr(torch.backends.cudnn, "benchmark", False)
    first = Path(phantom_files[0]["image"])
    spacing = 1.3 * np.array(nibabel.load(first).header.get_zooms()[::-1], float)
    model = Model([(first.name, "CT")], spacing.tolist(), mirror_axes=(1,))
    model.write(tmp_path, first.parent)
    for name, case in zip(sorted({*NAMES} - {"case"}), phantom_files[1:], strict=True):
        shutil.copy(case["image"], model.scans / f"{name}_0000.nii.gz")
    (model.scans / "._b_0000.nii.gz").write_bytes(b"\0\5\26\7")
    return model


@pytest.fixture
def masks(tmp_path):
    return tmp_path / "masks"


@pytest.fixture
def command(model, masks):
    files = "-i", model.scans, "-o", masks, "-m", model.folder
    return "nnunet", "predict", *files, "-f", 0, "-device", "cpu"


def names_in(folder):
    return sorted(file.name.removesuffix(".nii.gz") for file in folder.glob("*.nii.gz"))


def mask_in(folder, name="case"):
    return np.asarray(nibabel.load(folder / f"{name}.nii.gz").dataobj)


def test_a_model_is_named_as_for_nnunet(model, masks, device, tmp_path):
    named = "-d", 1, "-c", "full", "-f", 0, "-step_size", 0.8, "--disable_tta"
    succeed("nnunet", "predict", "-i", model.scans, "-o", masks, *named, "-device", device)
    assert names_in(masks) == NAMES
    theirs = model.predictor(device=device, tile_step_size=0.8, use_mirroring=False)
    assert np.mean(mask_in(masks) != model.predict(theirs, tmp_path / "theirs").dataobj) <= 1e-4
    for name in ("plans.json", "dataset.json"):
        assert json.loads((masks / name).read_text()) == json.loads(
            (model.folder / name).read_text()
        )


def test_a_bad_case_is_named_and_finished_ones_are_skipped(model, masks, command):
    cut = model.scans / "b_0000.nii.gz"
    whole = cut.read_bytes()
    cut.write_bytes(whole[:999])
    shutil.copy(model.files[0], model.scans / "two_0000.nii.gz")
    shutil.copy(model.files[0], model.scans / "two_0001.nii.gz")
    shutil.copy(model.files[0], model.scans / "unnumbered.nii.gz")
    voxaug.save(model.scans / "nan_0000.nii.gz", np.full((9, 9, 9), np.nan, np.float32), np.eye(4))
    status, _, said = run(*command)
    assert (status, names_in(masks)) == (1, NAMES[1:])
    for part in (
        "4 of 7 cases failed",
        "b_0000.nii.gz: the gzip data is cut short",
        "nan: channel 0: it holds NaN",
        "two: the model takes 1 channel(s), got 2",
        "expected unnumbered_0000.nii.gz",
    ):
        assert part in said

    for file in [*model.scans.glob("[tun]*")]:
        file.unlink()
    cut.write_bytes(whole)
    (masks / "case.nii.gz").write_text("finished")
    succeed(*command, "--continue_prediction")
    assert (names_in(masks), (masks / "case.nii.gz").read_text()) == (NAMES, "finished")
    succeed(*command, "--c", "--save_probabilities")
    assert mask_in(masks).any()


def test_a_mask_neither_replaces_a_scan_nor_leaves_its_folder(model, command, tmp_path):
    for name in ("case_0000_0000", "_0000"):
        shutil.copy(model.files[0], model.scans / f"{name}.nii.gz")
    before = Path(model.files[0]).read_bytes()
    assert "case_0000: its mask would replace the scan" in run(*command, "-o", model.scans).err
    assert Path(model.files[0]).read_bytes() == before
    assert not names_in(tmp_path)


def test_ranks_share_the_cases(masks, command, monkeypatch):
    succeed(*command, "-num_parts", 3, "-part_id", 1)
    assert names_in(masks) == NAMES[1:2]
    for name, value in {"RANK": 0, "WORLD_SIZE": 3, "LOCAL_RANK": 0}.items():
        monkeypatch.setenv(name, str(value))
    succeed(*command)
    assert names_in(masks) == [*NAMES[:2], NAMES[3]]


def test_the_models_postprocessing(model, masks, command):
    assert "0 files postprocessing.pkl" in run(*command, "--postprocessing").err
    succeed(*command)
    plain = mask_in(masks)
    scattered = max((1, 2, 3), key=lambda label: (keep_largest(plain, label) != plain).sum())
    arguments = {"labels_or_regions": scattered}
    (folder := model.folder / "crossval_results_folds_0").mkdir()
    (folder / "postprocessing.pkl").write_bytes(pickle.dumps(([keep_largest], [arguments])))
    succeed(*command, "--postprocessing")
    assert (mask_in(masks) != plain).any()
    np.testing.assert_array_equal(mask_in(masks), keep_largest(plain, **arguments))


def test_another_format_is_read_and_written_by_the_models_reader(model, masks, command):
    itk = pytest.importorskip("SimpleITK", minversion="2")
    succeed(*command)
    itk.WriteImage(itk.ReadImage(model.files[0]), model.scans / "case_0000.nrrd")
    for name, old, new in (("dataset", ".nii.gz", ".nrrd"), ("plans", "NibabelIO", "SimpleITKIO")):
        file = model.folder / f"{name}.json"
        file.write_text(file.read_text().replace(old, new))
    succeed(*command)
    mask, affine = voxaug.load(masks / "case.nrrd")
    np.testing.assert_array_equal(mask, mask_in(masks))
    np.testing.assert_allclose(affine, voxaug.load(model.files[0])[1], atol=1e-5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (("-f", 0, 1), "fold_1/checkpoint_final.pth: no such file"),
        (("-d", 1), "-d would be ignored"),
        (("-step_size", 0), "-step_size must be above 0"),
        (("-i", "nowhere"), "nowhere: no such folder"),
        (("-num_parts", 2, "-part_id", 2), "part_id must be from 0 to below num_parts=2"),
        (("-num_parts", 0), "below num_parts=0"),
        (("--postprocessing", __file__), "command.py: not a postprocessing.pkl"),
        (("-prev_stage_predictions", "."), "the model is no cascade"),
    ],
)
def test_mistakes_are_named(arguments, message, masks, command):
    assert message in refusal(*command, *arguments)
    assert not masks.exists()


def test_files_are_read_and_written_while_the_network_runs():
    """Each of the three can end only while the other two are under way."""
    meeting = threading.Barrier(3, timeout=60)

    def meet(number, wanted):
        if number == wanted:
            meeting.wait()
        return number

    cases = [Case(str(k), lambda k=k: meet(k, 2), lambda k: meet(k, 0)) for k in range(3)]
    assert work_through(cases, lambda k: meet(k, 1), 1, 1, shows_bar=False) == [0, 1, 2]
