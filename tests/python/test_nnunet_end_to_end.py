"""From real scans to masks, by the commands that a user types."""

import json
import os
import subprocess
import sys

import nibabel
import numpy as np
import pytest

from nnunet_dataset import NAME, pairs_in, prepare
from nnunet_project import point_to, small_network

TRAINER = """
from nnunetv2.training.nnUNetTrainer.nnUNetTrainer import nnUNetTrainer

class Brief(nnUNetTrainer):
    def initialize(self):
        self.num_epochs, self.num_iterations_per_epoch, self.num_val_iterations_per_epoch = 1, 3, 1
        super().initialize()
"""


def python(*arguments):
    result = subprocess.run([sys.executable, *map(str, arguments)], capture_output=True, text=True)
    assert result.returncode == 0, result.stdout + result.stderr
    return result.stdout


@pytest.fixture
def planned(data_dir, tmp_path, monkeypatch):
    point_to(tmp_path, monkeypatch)
    monkeypatch.setenv("nnUNet_def_n_proc", "1")
    monkeypatch.setenv("nnUNet_n_proc_DA", "1")
    prepare(tmp_path, pairs_in(data_dir / "mr/hippocampus"), "MRI", 3)
    return tmp_path / "raw" / NAME


def test_planning_training_validation_and_prediction_without_voxaug(planned, tmp_path, monkeypatch):
    # A small network, and a cascade whose first stage has the same grid.
    file = tmp_path / "preprocessed" / NAME / "nnUNetPlans.json"
    plans = json.loads(file.read_text())
    configurations = plans["configurations"]
    configurations["3d_fullres"]["architecture"] = small_network([[1, 1, 1], [2, 2, 2], [2, 2, 2]])
    configurations["3d_lowres"] = {"inherits_from": "3d_fullres", "next_stage": "cascade"}
    configurations["cascade"] = {"inherits_from": "3d_fullres", "previous_stage": "3d_lowres"}
    file.write_text(json.dumps(plans))
    (tmp_path / "own").mkdir()
    (tmp_path / "own" / "brief.py").write_text(TRAINER)
    monkeypatch.setenv("nnUNet_extTrainer", str(tmp_path / "own"))

    results = tmp_path / "results" / NAME
    for stage, fold in (("3d_lowres", "all"), ("cascade", 0)):
        options = ["-tr", "Brief", "-device", "cpu", "--seed", 3]
        output = python("-m", "voxaug", "nnunet", "train", 1, stage, fold, *options)
        assert "voxaug makes the batches on cpu, from seed 3" in output
        summary = results / f"Brief__nnUNetPlans__{stage}/fold_{fold}/validation/summary.json"
        assert len(json.loads(summary.read_text())["metric_per_case"]) == (2 if fold == 0 else 8)

    # nnU-Net's workers get this path too, on which voxaug cannot be imported.
    (tmp_path / "blocked").mkdir()
    (tmp_path / "blocked/sitecustomize.py").write_text("import sys; sys.modules['voxaug'] = None")
    monkeypatch.setenv("PYTHONPATH", str(tmp_path / "blocked"), os.pathsep)
    assert subprocess.run([sys.executable, "-c", "import voxaug"], capture_output=True).returncode
    predict = "import nnunetv2.inference.predict_from_raw_data as p; p.predict_entry_point()"
    folders = ["-i", planned / "imagesTr", "-o", tmp_path / "masks", "-npp", 0, "-nps", 0]
    model = ["-d", 1, "-c", "3d_lowres", "-f", "all", "-tr", "Brief", "-device", "cpu"]
    python("-c", predict, *folders, *model)

    validated = sorted(results.glob("*3d_lowres/fold_all/validation/*.nii.gz"))
    assert len(validated) == 8
    for expected in validated:
        mask, other = (nibabel.load(f) for f in (tmp_path / "masks" / expected.name, expected))
        np.testing.assert_array_equal(mask.dataobj, other.dataobj)
