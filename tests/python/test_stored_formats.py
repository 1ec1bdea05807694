"""What an earlier release stored still opens. The files in tests/fixtures never change."""

import json
import shutil
from pathlib import Path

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


def test_a_cache_entry_of_version_1_is_known_for_what_it_is(tmp_path):
    shutil.copy(FIXTURES / "entry.v1.case", tmp_path / f"{'0' * 32}.v1.case")
    assert "stale: of format 1" in succeed("cache", tmp_path)
