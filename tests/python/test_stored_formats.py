"""What an earlier release stored still opens. The files in tests/fixtures never change."""

import json
import shutil
from pathlib import Path

import monai
import torch

import voxaug
import voxaug.transforms as T
from command_line import succeed
from every_transform import make

FIXTURES = Path(__file__).resolve().parents[1] / "fixtures"


def test_a_pipeline_file_of_version_1_gives_the_same_steps():
    path = FIXTURES / "pipeline.v1.json"
    names = [step["_target_"] for step in json.loads(path.read_text())["transforms"]]
    assert len(names) > 80
    for name, step in zip(names, voxaug.from_config(path).transforms, strict=True):
        assert T.Compose([step]).to_config() == T.Compose([make(name)]).to_config()


def recorded():
    """The chain of record.v1.json, and the image that it gave."""
    chain = T.Compose(
        [
            T.Orientationd("image", "LPI"),
            T.Spacingd("image", (1.2, 0.9, 1.1)),
            T.NormalizeIntensityd("image"),
            T.OneOf([T.Flipd("image", 0), T.Rotate90d("image")]),
            T.RandAffined("image", prob=1, rotate_range=0.3),
            T.RandZoomd("image", prob=1),
            T.RandRotated("image", 0.2, prob=1),
            T.RandFlipd("image", prob=0),
            T.Transposed("image", (0, 2, 1, 3)),
            T.RandSpatialCropd("image", 10),
            T.Resized("image", (9, 12, 14), mode="trilinear"),
            T.DivisiblePadd("image", 8),
        ]
    ).set_random_state(0)
    image = monai.data.MetaTensor(torch.arange(15 * 14 * 13.0).reshape(1, 15, 14, 13))
    return chain, chain({"image": image})["image"]


def test_an_inversion_record_of_version_1_gives_the_same_inverse():
    chain, image = recorded()
    invert = T.Invertd("pred", chain, "image", nearest_interp=False, restore_values=True)
    result, expected = (
        invert({"image": source, "pred": image.as_tensor()})["pred"]
        for source in (voxaug.load_record(FIXTURES / "record.v1.json"), image)
    )
    assert torch.equal(result.as_tensor(), expected.as_tensor())
    assert torch.equal(result.affine, expected.affine)


def test_a_cache_entry_of_version_1_is_known_for_what_it_is(tmp_path):
    shutil.copy(FIXTURES / "entry.v1.case", tmp_path / f"{'0' * 32}.v1.case")
    assert "stale: of format 1" in succeed("cache", tmp_path)
