"""Which cases an epoch has: by a sampler, by weights, or a number of batches."""

from collections import Counter

import numpy as np
import pytest
from torch.utils.data import DistributedSampler, RandomSampler

import voxaug
import voxaug.transforms as T
from loading import KEYS, indices, loader, patches, write_cases


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    return write_cases(tmp_path_factory.mktemp("cases"), 6)


@pytest.mark.parametrize(
    ("drop_last", "expected"), [(False, [4, 1, 1, 0, 1]), (True, [4, 1, 1, 0])]
)
def test_a_sampler_gives_the_order_and_each_visit_has_its_own_draws(drop_last, expected, cases):
    batches = loader(cases, 2, sampler=[4, 1, 1, 0, 1], drop_last=drop_last)
    epoch = list(batches)
    assert (indices(epoch), len(batches)) == (expected, len(epoch))
    assert len(set(patches(epoch))) == 2 * len(expected)
    assert patches([batches.replay(1)]) == patches(epoch)[2:4]


def test_distributed_samplers_together_give_the_patches_of_one_rank(cases):
    samplers = [DistributedSampler(cases, 3, rank) for rank in range(3)]
    ranks = [loader(cases, sampler=one, rank=one.rank, world_size=3) for one in samplers]
    alone = loader(cases)
    for epoch in range(2):
        shares = [list(rank) for rank in ranks]
        assert [sampler.epoch for sampler in samplers] == [epoch] * 3
        assert list(map(indices, shares)) == list(map(list, samplers))
        assert sorted(one for share in shares for one in patches(share)) == sorted(patches(alone))


def test_ranks_whose_samplers_overlap_draw_differently(cases):
    first, second = (loader(cases, sampler=[2], rank=rank, world_size=2) for rank in range(2))
    assert not set(patches(first)) & set(patches(second))


def test_the_samplers_own_set_epoch_counts(cases):
    sampler = DistributedSampler(cases, 1, 0)
    batches, twin = loader(cases, sampler=sampler), loader(cases)
    sampler.set_epoch(5)
    twin.set_epoch(5)
    assert sorted(patches(batches)) == sorted(patches(twin))
    assert (batches.epoch, sampler.epoch) == (5, 5)


def test_resuming_with_a_sampler_that_cannot_repeat_is_told(cases):
    batches = loader(cases, sampler=RandomSampler(cases))
    next(iter(batches))
    with pytest.warns(UserWarning, match="has no set_epoch"):
        batches.load_state_dict(batches.state_dict())


@pytest.mark.parametrize(
    ("given", "message"),
    [([6], "index 6, but there are 6"), ([[0]], "indices"), (np.ones(6, bool), "indices")],
)
def test_what_a_sampler_must_not_give(given, message, cases):
    with pytest.raises(voxaug.Error, match=message):
        list(loader(cases, sampler=given))


def test_weights_are_the_chances():
    data = [{"a": number} for number in range(4)]
    batches = voxaug.Loader(data, None, 1000, weights=np.array([1, 0, 3, 6]), batches_per_epoch=10)
    counts = Counter(indices(batches, 1))
    assert (sorted(counts), counts.total()) == ([0, 2, 3], 10_000)
    assert [counts[index] for index in (0, 2, 3)] == pytest.approx([1000, 3000, 6000], abs=150)
    assert [len(batch["a"]) for batch in voxaug.Loader(data, None, 3, weights=[1] * 4)] == [3, 1]


def test_batches_per_epoch_without_shuffle_go_round(cases):
    assert indices(loader(cases, 4, batches_per_epoch=2, shuffle=False)) == [0, 1, 2, 3, 4, 5, 0, 1]


@pytest.mark.parametrize("weights", [None, [1, 2, 3, 1, 0, 1]])
@pytest.mark.parametrize("world_size", [2, 3])
def test_the_number_of_ranks_changes_no_batch(world_size, weights, cases):
    alone = [patches([batch]) for batch in loader(cases, 4, batches_per_epoch=6, weights=weights)]
    assert len({patch for batch in alone for patch in batch}) == 48
    options = {"batches_per_epoch": 6 // world_size, "weights": weights, "world_size": world_size}
    for rank in range(world_size):
        own = [patches([batch]) for batch in loader(cases, 4, rank=rank, **options)]
        assert own == alone[rank::world_size]


def test_a_run_with_replacement_resumes_and_replays(cases):
    batches, resumed = (loader(cases, 4, batches_per_epoch=3) for _ in range(2))
    running = iter(batches)
    first = next(running)
    resumed.load_state_dict(batches.state_dict())
    with pytest.raises(voxaug.Error, match="'batches_per_epoch': 3"):
        loader(cases, 4, batches_per_epoch=2).load_state_dict(batches.state_dict())
    rest = patches(running)
    assert patches(resumed) == rest
    index = rest[0][0]
    expected = [patch for patch in patches([first]) + rest if patch[0] == index]
    assert patches([batches.replay(index)]) == expected


@pytest.mark.parametrize("last", [[], [dict]], ids=["native", "with a foreign step"])
def test_nnunets_recipe_has_foreground_in_every_batch(last, device):
    label = np.zeros((1, 96, 96, 96), np.uint8)
    label[0, 60:64, 20:24, 40:44] = 1
    data = [{"image": label * np.float32(gain), "label": label} for gain in (1, 2)]
    steps = [
        T.ClassesToIndicesd("label", num_classes=2),
        voxaug.recipes.nnunet((16, 16, 16)),
        T.SelectItemsd(KEYS),
    ]
    batches = voxaug.Loader(data, steps + last, 2, device, batches_per_epoch=40)
    found = np.array([[bool(patch.any()) for patch in batch["label"]] for batch in batches])
    assert found[:, 1].all()
    assert found[:, 0].mean() < 0.3


def test_a_samplers_set_epoch_counts_even_for_the_epoch_that_it_had(cases):
    sampler = DistributedSampler(cases, 1, 0)
    batches = loader(cases, sampler=sampler)
    next(iter(batches))
    sampler.set_epoch(0)
    assert sorted(patches(batches)) == sorted(patches(loader(cases)))


def test_a_run_with_a_sampler_resumes(cases):
    first, second = (loader(cases, sampler=DistributedSampler(cases, 1, 0)) for _ in range(2))
    list(first)
    next(running := iter(first))
    second.load_state_dict(first.state_dict())
    assert patches(second) == patches(running)


def test_a_skipped_case_is_replaced_by_one_that_the_sampler_chose(cases):
    mixed = [*cases[:3], {"image": "absent.nii", "label": "absent.nii"}]
    with pytest.warns(UserWarning, match="skipping case 3"):
        assert indices(loader(mixed, sampler=[2, 3], on_error="skip")) == [2, 2]
