"""The manual's samples run as they stand, on a small phantom."""

import json
import os
import re
import shlex
import subprocess
import sys
from pathlib import Path

import monai
import numpy as np
import pytest
import SimpleITK
import torch

import voxaug
import voxaug.transforms as T
from command_line import succeed
from dicom_files import make_structure_set, save, write_series
from parity import assert_same, quietly
from voxaug.phantom import make_phantom

ROOT = Path(__file__).resolve().parents[2]
KEYS = ["image", "label"]
DOCS = ROOT / "docs"
SMALLER = {
    "range(600)": "range(1)",
    "loader.epoch, 600": "loader.epoch, 1",
    "case_index=17": "case_index=1",
    "[...]": "[T.Flipd(keys)]",
}
SMALLER_HOW_TO = {
    "(1.5, 1.5, 2.0)": "(6, 6, 8)",
    '"label", 96': '"label", 24',
    "size=96": "size=24",
}


def samples_of(page, language, changes=()):
    """The page's blocks of code, with some of their text replaced."""
    text = (ROOT / f"{page}.md" if page.isupper() else DOCS / f"{page}.md").read_text()
    for written, run in dict(changes).items():
        text = text.replace(written, run)
    return re.findall(rf"```{language}\n(.*?)```", text, re.DOTALL)


def commands_of(page, changes=()):
    lines = "".join(samples_of(page, "sh", changes)).splitlines()
    return [shlex.split(line, comments=True) for line in lines]


PAGES = ["README", "CONTRIBUTING"]
PAGES += sorted(str(page.relative_to(DOCS).with_suffix("")) for page in DOCS.rglob("*.md"))
# These have tests of their own, below.
PROGRAMS = {"tutorial", "how-to/speed-up-monai", "how-to/check-against-monai"}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """The files that the samples name."""
    folder = tmp_path_factory.mktemp("docs")
    (folder / "data").symlink_to(ROOT / "data")
    image, label, _ = make_phantom((36, 36, 36))
    affine = np.diag([7.0, 7, 8, 1])
    voxaug.save(folder / "case.nii.gz", image, affine)
    voxaug.save(folder / "label.nii.gz", label, affine)
    voxaug.save(folder / "lung.nii", np.zeros((192, 192, 80), np.int16), np.eye(4))
    SimpleITK.WriteImage(SimpleITK.GetImageFromArray(image), folder / "ct.nrrd")
    for name in ("study", "Task09_Spleen"):
        (folder / name).mkdir()
    write_series(folder / "study", image[..., :2], SeriesDescription="portal venous")
    outline = [(4, 4, 0), (4, 9, 0), (9, 9, 0), (9, 4, 0)]
    save(make_structure_set({"liver": [outline]}), folder / "contours.dcm")
    cases = [{"image": "../case.nii.gz", "label": "../label.nii.gz"}] * 2
    (folder / "Task09_Spleen" / "dataset.json").write_text(json.dumps({"training": cases}))
    return folder


def names_for(page):
    """What a page's samples take for granted."""
    files = {"image": "case.nii.gz", "label": "label.nii.gz"}
    case = T.LoadImaged(KEYS, ensure_channel_first=True)(files)
    boxes = torch.tensor([[1, 2, 3, 9, 9, 9], [2, 2, 3, 9, 9, 9.0]])
    stack = np.eye(9, dtype=np.uint8)[None]
    marked = case | {"boxes": boxes, "classes": torch.arange(2), "landmarks": boxes[:, :3]}
    own = {
        "boxes": {
            "samples": [marked],
            "case": marked,
            "predicted": boxes,
            "cases": [{"image": "lung.nii", "box": [[-50, -50, 40, 9, 9, 9]], "label": [0]}],
        },
        "how-to/detector": {"boxes": boxes, "scores": torch.tensor([0.5, 0.9])},
        "how-to/segment": {"network": lambda x: torch.cat([1 - x, x], 1)},
        "inference": {"case": files, "network": lambda x: torch.cat([1 - x, x], 1)},
        "masks": {"stack": stack, "stacks": [stack]},
        "nms": {"boxes": boxes, "scores": torch.tensor([0.5, 0.9]), "classes": torch.arange(2)},
        "postprocessing": {"case": files, "network": lambda x: torch.cat([1 - x, x], 1)},
        "roi": {
            "features": torch.ones(1, 2, 9, 9),
            "boxes": [boxes[:, [0, 1, 3, 4]]],
            "volume": torch.ones(1, 2, 9, 9, 9),
            "monai_boxes": boxes,
        },
        "torch": {"boxes": boxes, "scores": torch.tensor([0.5, 0.9])},
    }
    if page.startswith("how-to/"):  # A reader copies these, so they have their own imports.
        return {"step": lambda *_: None} | own.get(page, {})
    modules = {"voxaug": voxaug, "T": T, "np": np, "torch": torch, "monai": monai}
    usual = {"sitk": SimpleITK, "keys": KEYS, "case": case, "cases": [case] * 2, "sample": case}
    return modules | usual | {"samples": [case], "step": lambda *_: None} | own.get(page, {})


# What a page says that its samples achieve.
OUTCOMES = {
    "how-to/detector": lambda names: np.allclose(
        names["found"], 1.5 * names["boxes"][1:], atol=0.5
    ),
    "how-to/dicom": lambda names: names["sample"]["label"].any(),
    "how-to/large-datasets": lambda _: re.search(
        r"^ *[1-9].* current", succeed(*commands_of("how-to/large-datasets")[0][1:])
    ),
    "how-to/own-step": lambda names: "foreign" in names["chain"].explain(names["case"]),
    "how-to/segment": lambda _: voxaug.load("masks/case/case_seg.nii.gz")[0].shape == (36, 36, 36),
}


@pytest.mark.parametrize(
    "page", [p for p in PAGES if samples_of(p, "python") and p not in PROGRAMS]
)
def test_the_samples_of_a_page_run(page, folder, device, monkeypatch, itk_formats):
    monkeypatch.chdir(folder)
    names = names_for(page)
    changes = SMALLER | {'"cuda"': f'"{device}"', ".cuda()": f'.to("{device}")'}
    if page.startswith("how-to/"):
        changes |= SMALLER_HOW_TO
    for code in samples_of(page, "python", changes):
        exec(code, names)
    assert names.keys() > names_for(page).keys() | {"__builtins__"}
    assert OUTCOMES.get(page, bool)(names)


def test_the_sample_of_a_pipeline_file_opens(tmp_path):
    [text] = samples_of("pipelines", "json")
    (tmp_path / "sample.json").write_text(text)
    steps = voxaug.from_config(tmp_path / "sample.json").transforms
    assert list(map(type, steps)) == [T.LoadImaged, T.Spacingd, T.OneOf]


def test_the_tutorial_learns_and_makes_its_pictures(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    smaller = {
        "make_phantom(seed": "make_phantom((40, 36, 36), (9, 9, 9), seed",
        "(5, 5, 5)": "(10, 10, 10)",
        '"label", 32': '"label", 16',
        "roi_size=32": "roi_size=16",
        "epochs = 8": "epochs = 1",
    }
    names = {}
    exec("\n".join(samples_of("tutorial", "python", smaller)), names)
    assert names["dice"]["liver"] > 0.7
    made, shown = (sorted(p.name for p in f.glob("*.png")) for f in (tmp_path, DOCS / "tutorial"))
    assert made == shown


def test_the_monai_script_runs_natively(folder, device):
    page = "how-to/speed-up-monai"
    [script] = samples_of(page, "python", SMALLER_HOW_TO)
    (folder / "train.py").write_text(script)
    command = commands_of(page)[device == "cuda"]
    result = subprocess.run(
        [sys.executable, "-m", *command], cwd=folder, capture_output=True, text=True
    )
    assert result.stdout == "torch.Size([8, 1, 24, 24, 24])\n", result.stderr
    assert "Native" in result.stderr
    assert "Foreign" not in result.stderr


def test_a_changed_import_gives_monais_patches(phantom_files):
    [script] = samples_of("how-to/speed-up-monai", "python", {'"label", 96': '"label", 24'})

    def patches(library):
        names = {}
        exec(script.split("dataset =")[0].replace("from monai", f"from {library}"), names)
        return names["chain"].set_random_state(0)(phantom_files[0])

    assert_same(patches("voxaug"), quietly(patches, "monai"), ["image"], dtypes=False, affines=1e-4)


def test_the_chain_to_check_passes(folder, monkeypatch):
    page = "how-to/check-against-monai"
    monkeypatch.chdir(folder)
    # The tests have a module named chains.
    (folder / "checked.py").write_text(*samples_of(page, "python"))
    [[_, *arguments]] = commands_of(page, {"chains.py": "checked.py"})
    assert "in exact mode" in succeed(*arguments)


BRIEF_TRAINER = """
from nnunetv2.training.nnUNetTrainer.nnUNetTrainer import nnUNetTrainer

class Quick(nnUNetTrainer):
    def initialize(self):
        self.num_epochs, self.num_iterations_per_epoch, self.num_val_iterations_per_epoch = 1, 1, 1
        super().initialize()

    def perform_actual_validation(self, *_):
        pass
"""


def test_nnunet_trains_and_predicts(tmp_path, monkeypatch, folder):
    from nnunet_models import resamplers
    from nnunet_project import NAME, Project, point_to

    point_to(tmp_path, monkeypatch)
    plans = Project(masked=(False,)).write(tmp_path).plans()
    # Prediction also reads how to preprocess.
    plans |= dict.fromkeys(["transpose_forward", "transpose_backward"], (0, 1, 2))
    plans["image_reader_writer"] = "NibabelIO"
    plans["foreground_intensity_properties_per_channel"] = {"0": {}}
    plans["configurations"]["full"] |= resamplers() | {
        "preprocessor_name": "DefaultPreprocessor",
        "spacing": (12, 12, 12),
        "normalization_schemes": ["ZScoreNormalization"],
    }
    (tmp_path / "preprocessed" / NAME / "nnUNetPlans.json").write_text(json.dumps(plans))
    for name in ("own", "scans"):
        (tmp_path / name).mkdir()
    (tmp_path / "own/quick.py").write_text(BRIEF_TRAINER)
    (tmp_path / "scans/case_0000.nii.gz").symlink_to(folder / "case.nii.gz")
    monkeypatch.setenv("nnUNet_extTrainer", str(tmp_path / "own"))
    monkeypatch.chdir(tmp_path)
    # The commands would change these for the tests that follow.
    monkeypatch.setattr(sys, "argv", sys.argv)
    monkeypatch.setattr(torch, "set_num_threads", lambda _: None)

    ours = {"4 3d_fullres 0": "1 full all", "4 -c 3d_fullres -f 0": "1 -c full -f all"}
    for _, *arguments in commands_of("how-to/nnunet", ours):
        succeed(*arguments, "-tr", "Quick", "-device", "cpu")
    assert voxaug.load(tmp_path / "masks/case.nii.gz")[0].shape == (36, 36, 36)


def build_and_run(page, folder):
    """Follows the page's last step, with the package that scripts/test has installed."""
    if "VOXAUG_EXAMPLES" not in os.environ:
        pytest.skip("needs the installed C++ package; scripts/test sets VOXAUG_EXAMPLES")
    (folder / "main.cpp").write_text(*samples_of(page, "cpp"))
    (folder / "CMakeLists.txt").write_text(*samples_of(page, "cmake"))
    prefix = shlex.quote(f"{os.environ['VOXAUG_EXAMPLES']}/prefix")
    for command in commands_of(page, {"=PREFIX": f"={prefix}"}):
        subprocess.run(command, cwd=folder, check=True)


def test_the_cpp_program_gives_pythons_mask(tmp_path, folder, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "case.nii.gz").symlink_to(folder / "case.nii.gz")
    exec(*samples_of("how-to/cpp", "python", SMALLER_HOW_TO), {})
    build_and_run("how-to/cpp", tmp_path)
    expected = voxaug.segment("case.nii.gz", lambda x: x, 96, "pipeline.json", threshold=0.6)
    mask, _ = voxaug.load("mask.nii.gz")
    assert 0 < mask.mean() < 1
    np.testing.assert_array_equal(mask, np.asarray(expected)[0])


def test_the_itk_program_gives_pythons_image(tmp_path, folder):
    (tmp_path / "case.nii.gz").symlink_to(folder / "case.nii.gz")
    (tmp_path / "pipeline.json").write_text(*samples_of("how-to/itk", "json"))
    build_and_run("how-to/itk", tmp_path)
    case = T.LoadImaged("image", ensure_channel_first=True)({"image": folder / "case.nii.gz"})
    expected = voxaug.from_config(tmp_path / "pipeline.json")(case)["image"]
    np.testing.assert_array_equal(voxaug.load(tmp_path / "prepared.nii.gz")[0], expected[0])
