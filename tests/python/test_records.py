"""Inversion records, saved by one process and used by another."""

import json
import subprocess
import sys
from pathlib import Path

import monai
import numpy as np
import pytest
import torch

import voxaug
import voxaug.transforms as T

DATA = Path(__file__).resolve().parents[2] / "data"
ELSEWHERE = """
import sys
sys.modules["monai"] = sys.modules["torch"] = None
import numpy as np, voxaug, voxaug.transforms as T
pipeline, record, scores, folder = sys.argv[1:]
post = T.Compose([
    T.Invertd("pred", voxaug.from_config(pipeline), "image", nearest_interp=False),
    T.AsDiscreted("pred", argmax=True),
    T.SaveImaged("pred", output_dir=folder, separate_folder=False),
])
post({"image": voxaug.load_record(record), "pred": np.load(scores)})
"""


def random_chain(device):
    return T.Compose(
        [
            T.LoadImaged("image", ensure_channel_first=True),
            T.ToDeviced("image", device),
            T.NormalizeIntensityd("image"),
            T.OneOf([T.Flipd("image", 0), T.Rotate90d("image")]),
            T.RandAffined("image", prob=1, rotate_range=0.3),
            T.RandFlipd("image", prob=0),
            T.RandSpatialCropd("image", 20),
            T.Resized("image", (9, 12, 14), mode="trilinear"),
            T.DivisiblePadd("image", 8),
        ]
    )


@pytest.fixture
def record(phantom_files, tmp_path):
    image = voxaug.from_config(DATA / "btcv_inference.json")(phantom_files[0])["image"]
    voxaug.save_record(tmp_path / "record.json", image)
    return tmp_path / "record.json"


def test_another_process_restores_the_mask(phantom_files, record, tmp_path):
    chain = voxaug.from_config(DATA / "btcv_inference.json")
    sample = chain(phantom_files[0])
    sample["pred"] = torch.cat([sample["image"], 1 - sample["image"]]).as_tensor()
    np.save(tmp_path / "scores.npy", sample["pred"])
    arguments = [DATA / "btcv_inference.json", record, tmp_path / "scores.npy", tmp_path]
    subprocess.run([sys.executable, "-c", ELSEWHERE, *arguments], check=True)

    expected = T.Invertd("pred", chain, "image", nearest_interp=False)(sample)["pred"]
    mask, affine = voxaug.load(tmp_path / "image0_trans.nii.gz")
    np.testing.assert_array_equal(mask, expected.argmax(0))
    np.testing.assert_allclose(affine, voxaug.load(phantom_files[0]["image"])[1], atol=1e-6)


def test_draws_choices_and_statistics_are_kept(phantom_files, tmp_path, device):
    chain = random_chain(device)
    sample = chain(phantom_files[1])
    voxaug.save_record(tmp_path / "record.json", sample["image"])
    loaded = voxaug.load_record(tmp_path / "record.json")
    assert loaded.shape == sample["image"].shape
    voxaug.save_record(tmp_path / "again.json", loaded)
    assert (tmp_path / "again.json").read_text() == (tmp_path / "record.json").read_text()

    options = {"orig_keys": "image", "nearest_interp": False, "restore_values": True}
    sample["pred"] = sample["image"].as_tensor()
    expected = T.Invertd("pred", chain, **options)(sample)["pred"]
    result = T.Invertd("pred", random_chain(device), **options)(sample | {"image": loaded})["pred"]
    assert torch.equal(result.as_tensor(), expected.as_tensor())
    np.testing.assert_array_equal(result.affine, expected.affine)


def test_monais_saver_gets_the_geometry_and_the_name(phantom_files, record, tmp_path):
    image, chain = voxaug.load_record(record), voxaug.from_config(DATA / "btcv_inference.json")
    saving = monai.transforms.SaveImaged("pred", output_dir=tmp_path, separate_folder=False)
    post = T.Compose(
        [T.Invertd("pred", chain, "image"), T.AsDiscreted("pred", argmax=True), saving]
    )
    post({"image": image, "pred": torch.rand(2, *image.shape[1:])})
    files = tmp_path / "image0_trans.nii.gz", phantom_files[0]["image"]
    np.testing.assert_allclose(*(voxaug.load(file)[1] for file in files), atol=1e-6)


@pytest.mark.filterwarnings("ignore:.*has not been undone")
def test_a_chain_that_lacks_a_step_is_an_error(record):
    image, chain = voxaug.load_record(record), T.Compose([T.Spacingd("image", 2.0)])
    with pytest.raises(voxaug.Error, match=r"record\.json: the saved record names a Orientation"):
        T.Invertd("pred", chain, "image")({"image": image, "pred": np.zeros(image.shape)})


def test_what_cannot_be_saved(tmp_path):
    with pytest.raises(voxaug.Error, match="without a history"):
        voxaug.save_record(tmp_path / "record.json", np.zeros((1, 3, 3)))
    with pytest.raises(voxaug.Error, match="Flip ran outside voxaug"):
        voxaug.save_record(tmp_path / "record.json", monai.transforms.Flip(0)(torch.zeros(1, 3, 3)))
    assert not [*tmp_path.iterdir()]


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"inversion_record": 2}, "has version 2"),
        ({"spatial_shape": [2**20] * 3}, "1 TiB|too large"),
        ({"spatial_shape": []}, "one to three spatial axes"),
        ({"affine": "none"}, "expected"),
        ({"history": [{}]}, "step"),
    ],
)
def test_a_damaged_record_names_its_file(record, change, message):
    record.write_text(json.dumps(json.loads(record.read_text()) | change))
    with pytest.raises(voxaug.Error, match=f"record.json: .*({message})"):
        voxaug.load_record(record)


def test_another_kind_of_file():
    with pytest.raises(voxaug.Error, match="not an inversion record"):
        voxaug.load_record(DATA / "btcv.json")
