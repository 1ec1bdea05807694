"""The files in data/ are installed with the package, and can be used by name from anywhere."""

import json
from pathlib import Path

import pytest

import voxaug
from command_line import DATA, refusal, step, succeed


@pytest.fixture(autouse=True)
def _elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def steps(source):
    return voxaug.from_config(source).to_config()


def test_info_lists_the_installed_copies_of_all_the_files():
    facts = dict(line.split(maxsplit=1) for line in succeed("info").splitlines())
    names, folder = facts["Pipelines"].split(", in ", 1)
    installed = {name: Path(folder, f"{name}.json").read_text() for name in names.split(", ")}
    assert installed == {path.stem: path.read_text() for path in DATA.glob("*.json")}


def test_a_name_gives_the_chain_of_its_file():
    assert steps("btcv") == steps(DATA / "btcv.json") != steps("spleen")


def test_a_users_file_of_that_name_comes_first_but_a_folder_does_not():
    own = [step("RandFlipd")]
    Path("btcv").write_text(json.dumps(own))
    Path("spleen").mkdir()
    assert steps("btcv") == steps(own)
    assert steps("spleen") == steps(DATA / "spleen.json")


@pytest.mark.parametrize("path", ["btcv.json", "./btcv", "data/btcv.json", Path("btcv")])
def test_a_missing_file_is_not_replaced_by_a_ready_one(path):
    with pytest.raises(FileNotFoundError):
        voxaug.from_config(path)


def test_an_unknown_name_lists_the_known_ones():
    with pytest.raises(FileNotFoundError, match=r"btvc: .* brats, btcv, "):
        voxaug.from_config("btvc")
    assert "brats, btcv, " in refusal("preview", "btvc", "ct.nii.gz")


def test_the_command_takes_a_name(phantom_files):
    Path("raw").mkdir()
    case = {key: str(phantom_files[0][key]) for key in ("image", "label")}
    Path("raw/dataset.json").write_text(json.dumps({"training": [case]}))
    assert succeed("prepare", "btcv_validation", "raw", "out").startswith("1 prepared")
    again = succeed("prepare", DATA / "btcv_validation.json", "raw", "out")
    assert again.startswith("0 prepared, 1 up to date")
