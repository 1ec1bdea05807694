"""The manual's Python samples run as they stand, on a small phantom."""

import json
import re
from pathlib import Path

import monai
import numpy as np
import pytest
import SimpleITK
import torch

import voxaug
import voxaug.transforms as T
from dicom_files import write_series
from voxaug._phantom import make_phantom

ROOT = Path(__file__).resolve().parents[2]
KEYS = ["image", "label"]
SAMPLES = {
    page.stem: blocks
    for page in sorted((ROOT / "docs").glob("*.md"))
    if (blocks := re.findall(r"```python\n(.*?)```", page.read_text(), re.DOTALL))
}
SMALLER = {"range(600)": "range(1)", "case_index=17": "case_index=1", "[...]": "[T.Flipd(keys)]"}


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
    modules = {"voxaug": voxaug, "T": T, "np": np, "torch": torch, "monai": monai}
    usual = {"sitk": SimpleITK, "keys": KEYS, "case": case, "cases": [case] * 2, "sample": case}
    return modules | usual | {"samples": [case], "step": lambda *_: None} | own.get(page, {})


@pytest.mark.parametrize("page", SAMPLES)
def test_the_samples_of_a_page_run(page, folder, device, monkeypatch, itk_formats):
    monkeypatch.chdir(folder)
    names = names_for(page)
    for code in SAMPLES[page]:
        on_device = {'"cuda"': f'"{device}"', ".cuda()": f'.to("{device}")'}
        for written, run in (SMALLER | on_device).items():
            code = code.replace(written, run)
        exec(code, names)
    assert names.keys() > names_for(page).keys() | {"__builtins__"}


def test_the_sample_of_a_pipeline_file_opens(tmp_path):
    [text] = re.findall(r"```json\n(.*?)```", (ROOT / "docs/pipelines.md").read_text(), re.DOTALL)
    (tmp_path / "sample.json").write_text(text)
    steps = voxaug.from_config(tmp_path / "sample.json").transforms
    assert list(map(type, steps)) == [T.LoadImaged, T.Spacingd, T.OneOf]
