"""What each release stored gives the bits that it gave then. Its folder never changes."""

import json
import pickle
from types import SimpleNamespace

import pytest

import voxaug
from command_line import run
from parity import moved
from stored import FIXTURES, digest, loader, rest_of_two_epochs, two_calls, unpickled
from stored_folders import batches, unpack
from voxaug._datasets import read_dataset


@pytest.fixture(scope="module", params=["0.1.0", "0.2.0"])
def release(request):
    folder = FIXTURES / request.param
    digests = json.loads((folder / "digests.json").read_text())
    return SimpleNamespace(folder=folder, digests=digests, **unpickled(folder / "inputs.pickle.xz"))


@pytest.mark.parametrize("name", ["btcv.json", "lazy.json", "choices.json"])
def test_a_pipeline_file(release, name, device):
    chain = voxaug.from_config(release.folder / name).set_random_state(7)
    assert two_calls(chain, release.sample, device) == release.digests[name]


def test_pickled_chains_go_on_with_their_draws(release, device):
    chains = unpickled(release.folder / "chains.pickle.xz")
    if device == "cuda":
        del chains["RoIAlignd"]  # Its last bits depend on the backend.
    assert len(chains) > 80
    digests = {
        name: two_calls(pickle.loads(stored), release.sample, device)
        for name, stored in chains.items()
    }
    assert digests == {name: release.digests[name] for name in chains}


def test_a_sample_is_inverted_by_its_records(release, device):
    chain, transformed = unpickled(release.folder / "records.pickle.xz")
    assert digest(chain.inverse(moved(transformed, device))) == release.digests["records"]


def test_label_indices(release):
    assert digest(unpickled(release.folder / "indices.pickle.xz")) == release.digests["indices"]


def test_a_loader_resumes_within_an_epoch(release, device):
    resumed = loader(release.cases, device)
    resumed.load_state_dict(json.loads((release.folder / "loader_state.json").read_text()))
    assert rest_of_two_epochs(resumed) == release.digests["loader"]


@pytest.mark.parametrize("release", ["0.1.0"], indirect=True)
def test_cache_entries_of_format_1_are_rebuilt_from_their_sources(
    release, device, tmp_path, monkeypatch
):
    unpack(release.folder, tmp_path, monkeypatch)
    old = {path: path.read_bytes() for path in tmp_path.glob("cache/*.case")}
    assert len(old) == 3
    with pytest.warns(UserWarning, match="3 entries of format 1. Their cases are rebuilt"):
        assert digest(batches(device)) == (tmp_path / "batches.txt").read_text()
    assert {path: path.read_bytes() for path in old} == old
    assert run("cache", "cache", "--prune").status == 0
    assert [path.name.partition(".")[2] for path in tmp_path.glob("cache/*")] == ["v2.case"] * 3
    assert digest(batches(device)) == (tmp_path / "batches.txt").read_text()


@pytest.mark.parametrize("release", ["0.2.0"], indirect=True)
def test_a_cache_of_format_2_gives_its_batches(release, device, tmp_path, monkeypatch):
    unpack(release.folder, tmp_path, monkeypatch)
    old = {path: path.read_bytes() for path in tmp_path.glob("cache/*.case")}
    assert len(old) == 3
    assert digest(batches(device)) == (tmp_path / "batches.txt").read_text()
    assert {path: path.read_bytes() for path in tmp_path.glob("cache/*.case")} == old


def test_a_half_prepared_folder_is_read_and_finished(release, device, tmp_path, monkeypatch):
    def voxels(folder):
        cases = read_dataset(tmp_path / folder)
        return [digest([voxaug.load(path) for path in case.values()]) for case in cases]

    unpack(release.folder, tmp_path, monkeypatch)
    whole = voxels("whole")
    assert voxels("half") == whole[::2]
    first, second = (
        run("prepare", "pipeline.json", "raw", "half", "--device", device) for _ in range(2)
    )
    assert ("preparing 2 cases again" in first.err) == (release.folder.name == "0.1.0")
    assert second.out.startswith("0 prepared, 3 up to date")
    assert voxels("half") == whole
    assert len(list(tmp_path.glob("half/*Tr/*"))) == 6
