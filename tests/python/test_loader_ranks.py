import pickle
import socket
import subprocess
import sys
from collections import Counter
from contextlib import nullcontext
from itertools import chain
from pathlib import Path

import pytest
import torch.distributed

from loading import indices, loader, patches, write_cases


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    return write_cases(tmp_path_factory.mktemp("cases"), 8)


RANK = """
import pickle, sys
import torch.distributed
sys.path.insert(0, {tests!r})
from loading import loader, patches

torch.distributed.init_process_group("gloo")
batches = loader({cases!r}, 2, cache_dir={folder!r} + "/cache")
own = [patches(batches) for _ in range(2)]
everyones = [None] * torch.distributed.get_world_size()
torch.distributed.all_gather_object(everyones, own)
if torch.distributed.get_rank() == 0:
    with open({folder!r} + "/patches", "wb") as file:
        pickle.dump(everyones, file)
torch.distributed.destroy_process_group()
"""


@pytest.mark.parametrize("count", [2, 3])
def test_processes_together_yield_the_patches_of_one(count, cases, tmp_path):
    cases = cases[:6]
    script = tmp_path / "rank.py"
    script.write_text(
        RANK.format(tests=str(Path(__file__).parent), cases=cases, folder=str(tmp_path))
    )
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    options = [f"--nproc-per-node={count}", "--master-addr=127.0.0.1", f"--master-port={port}"]
    subprocess.run(
        [sys.executable, "-m", "torch.distributed.run", *options, script], check=True, timeout=600
    )

    ranks = pickle.loads((tmp_path / "patches").read_bytes())
    alone = loader(cases, 2)
    for shares in zip(*ranks, strict=True):
        assert list(map(len, shares)) == [12 // count] * count
        assert sorted(chain(*shares)) == sorted(patches(alone))
    assert len(list((tmp_path / "cache").glob("*.case"))) == len(cases)


@pytest.mark.parametrize("fixed_shards", [False, True])
@pytest.mark.parametrize(("drop_last", "batches", "each"), [(False, 2, 3), (True, 1, 2)])
def test_ranks_get_equal_counts(drop_last, batches, each, fixed_shards, cases):
    options = {"world_size": 3, "drop_last": drop_last, "fixed_shards": fixed_shards}
    ranks = [loader(cases, 2, rank=rank, **options) for rank in range(3)]
    assert [len(rank) for rank in ranks] == [batches] * 3
    shards = [indices(rank) for rank in ranks]
    assert [len(shard) for shard in shards] == [each] * 3
    counts = Counter(index for shard in shards for index in shard)
    assert sorted(counts.values()) == ([1] * 6 if drop_last else [1] * 7 + [2])


def test_shards_are_reshuffled_unless_they_are_fixed(cases):
    moving, fixed = (
        loader(cases, rank=1, world_size=2, fixed_shards=flag) for flag in (False, True)
    )
    assert len({frozenset(indices(moving)) for _ in range(4)}) > 1
    assert {frozenset(indices(fixed)) for _ in range(4)} == {frozenset([1, 3, 5, 7])}
    assert 2 * fixed.cached_bytes["host"] == pytest.approx(moving.cached_bytes["host"], rel=0.01)
    assert set(patches([fixed.replay(3, 0)])) <= set(patches(loader(cases)))


def test_a_skipped_case_leaves_fixed_shards_equal(cases):
    mixed = [{"image": "absent.nii", "label": "absent.nii"}, *cases[1:]]
    options = {"world_size": 2, "fixed_shards": True, "on_error": "skip"}
    with pytest.warns(UserWarning, match="absent.nii"):
        counts = [len(indices(loader(mixed, rank=rank, **options))) for rank in range(2)]
    assert counts == [4, 4]


def test_one_rank_alone_skips_a_case(cases):
    mixed = [{"image": "absent.nii", "label": "absent.nii"}, *cases[1:5]]
    options = {"world_size": 2, "on_error": "skip"}
    with pytest.warns(UserWarning, match="absent.nii"):
        counts = [
            len(list(loader(data, rank=k, **options))) for k, data in enumerate([mixed, cases[:5]])
        ]
    assert counts == [3, 3]


SLURM = {"SLURM_PROCID": "5", "SLURM_NTASKS": "7", "SLURM_TASKS_PER_NODE": "3(x2),1"}
LAUNCHERS = {
    "torchrun": ({"RANK": "5", "WORLD_SIZE": "6", "LOCAL_WORLD_SIZE": "3"}, (5, 6, 3)),
    "Lightning": ({"WORLD_SIZE": "2", "NODE_RANK": "0", "LOCAL_RANK": "1"}, (1, 2, 2)),
    "srun": (SLURM | {"SLURM_STEP_NUM_TASKS": "7", "ENVIRONMENT": "BATCH"}, (5, 7, 3)),
    "srun without a batch job": (SLURM, (5, 7, 3)),
    "the script of a batch job": (SLURM | {"SLURM_PROCID": "0", "ENVIRONMENT": "BATCH"}, (0, 1, 1)),
    "an interactive shell": (SLURM | {"SLURM_JOB_NAME": "interactive"}, (0, 1, 1)),
    "torchrun under srun": (
        SLURM | {"RANK": "1", "WORLD_SIZE": "4", "LOCAL_WORLD_SIZE": "2"},
        (1, 4, 2),
    ),
}


@pytest.mark.parametrize(("environment", "expected"), LAUNCHERS.values(), ids=LAUNCHERS)
def test_a_launcher_gives_the_rank_and_shares_the_memory(environment, expected, cases, monkeypatch):
    rank, world_size, sharers = expected
    given = patches(loader(cases, rank=rank, world_size=world_size))
    for name, value in environment.items():
        monkeypatch.setenv(name, value)
    is_slurms = world_size > 1 and "WORLD_SIZE" not in environment
    with pytest.warns(UserWarning, match="Slurm's task 5 of 7") if is_slurms else nullcontext():
        assert patches(loader(cases)) == given
    for batches in (loader(cases), loader(cases, world_size=1)):
        assert batches._settings.for_rank(0, 1)["local_world_size"] == sharers


def test_a_rank_that_is_chosen_after_the_first_use_counts(cases, monkeypatch):
    batches = loader(cases)
    assert len(batches) == 8
    for name, value in {"is_initialized": True, "get_rank": 1, "get_world_size": 2}.items():
        monkeypatch.setattr(torch.distributed, name, lambda value=value: value)
    assert patches(batches) == patches(loader(cases, rank=1, world_size=2))
    monkeypatch.undo()
    assert len(batches) == 4
