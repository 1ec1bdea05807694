"""A Loader's seeds and epochs: what they decide, and how a run is resumed or a case replayed."""

import json
import random
import warnings
from itertools import islice

import monai
import numpy as np
import pytest
import torch

import voxaug
import voxaug.transforms as T
from every_transform import ARGUMENTS
from loading import (
    KEYS,
    loader,
    patches,
    preparation,
    seed_of,
    write_cases,
)
from parity import assert_values, to_numpy


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    return write_cases(tmp_path_factory.mktemp("cases"), 7)


def test_draws_depend_on_the_seed_the_epoch_and_the_case_alone(cases, device):
    expected = sorted(patches(loader(cases)))
    assert len(set(expected)) == 14
    for options in [
        {"batch_size": 4, "prefetch": 0, "num_workers": 0},
        {"batch_size": 2, "shuffle": False, "num_workers": 3},
        {"gpu_budget": 0, "host_budget": 1e5},
    ]:
        assert sorted(patches(loader(cases, device=device, **options))) == expected
    assert not set(patches(loader(cases, seed=1))) & set(expected)


def test_each_pass_is_the_next_epoch(cases):
    batches = loader(cases, 2)
    first, second = patches(batches), patches(batches)
    assert batches.epoch == 1
    assert not set(first) & set(second)
    assert [patch[0] for patch in first] != [patch[0] for patch in second]
    batches.set_epoch(0)
    assert patches(batches) == first


@pytest.mark.parametrize("stop", [0, 1, 3, 4])
def test_a_resumed_run_equals_an_unbroken_one(stop, cases, device):
    unbroken = loader(cases, 2, device, seed=3)
    expected = [patches(unbroken) for _ in range(3)]

    broken = loader(cases, 2, device, seed=3)
    seen = patches(broken)
    seen += patches(islice(broken, stop))
    resumed = loader(cases, 2, device)
    resumed.load_state_dict(json.loads(json.dumps(broken.state_dict())))
    for epoch in range(resumed.epoch, 3):
        resumed.set_epoch(epoch)
        seen += patches(resumed)
    assert seen == [patch for epoch in expected for patch in epoch]


@pytest.mark.parametrize("seed", [0, 2**32, 2**70 + 3])
def test_the_order_and_the_seeds_are_numpys(seed):
    data = [{"image": np.zeros((1, 1, 1), np.float32)}] * 700
    batches = voxaug.Loader(data, T.RandShiftIntensityd("image", 1, prob=1), 700, seed=seed)
    batches.set_epoch(2**33)
    [batch] = batches
    order = np.arange(700)
    np.random.RandomState(seed_of(seed, 2**33)).shuffle(order)
    assert batch["case_index"].tolist() == order.tolist()
    chain = T.Compose([T.RandShiftIntensityd("image", 1, prob=1)])
    assert_values(
        batch["image"][0], chain.set_random_state(seed_of(seed, 2**33, order[0]))(data[0])["image"]
    )


def test_a_default_seed_that_ignores_set_determinism_is_told(cases):
    released = patches(loader(cases))
    for seed in (1, 2, 3):
        monai.utils.set_determinism(seed)
        with pytest.warns(UserWarning, match=f"the seed is 0, and not the {seed} of"):
            assert patches(loader(cases)) == released
        with warnings.catch_warnings():
            warnings.simplefilter("error")
            assert (
                patches(loader(cases, seed=None)) == patches(loader(cases, seed=seed)) != released
            )
            assert patches(loader(cases, seed=0)) == released


def test_without_any_seed_each_loader_has_its_own(cases):
    assert patches(loader(cases, seed=None)) != patches(loader(cases, seed=None))
    with pytest.raises(voxaug.Error, match="the ranks need one seed"):
        len(loader(cases, seed=None, rank=0, world_size=2))


@pytest.mark.parametrize(
    ("name", "draw"),
    [("torch", lambda: torch.rand(1).item()), ("NumPy", np.random.rand), ("Python", random.random)],
)
def test_a_replay_of_a_step_that_draws_from_a_global_generator_is_told(name, draw):
    batches = voxaug.Loader([{"a": 1.0}], lambda sample: sample | {"a": draw()})
    with pytest.warns(UserWarning, match=f"global generator of {name}") as told:
        batches.replay(0)
    assert len(told) == 1


def test_a_state_from_another_layout_is_refused(cases):
    batches = loader(cases, 2)
    next(iter(batches))
    with pytest.raises(voxaug.Error, match="'batch_size': 2"):
        loader(cases, 3).load_state_dict(batches.state_dict())


def test_a_patch_can_be_replayed_and_its_draws_read(cases, device):
    steps = [
        *preparation(),
        T.RandCropByPosNegLabeld(KEYS, "label", 8, num_samples=2),
        T.RandFlipd(KEYS, 0.5, 2),
        T.Lambdad("label", torch.abs),
        T.RandShiftIntensityd("image", 0.1, prob=1),
        T.SelectItemsd([*KEYS, "case_index"]),
    ]
    batches = voxaug.Loader(cases, steps, 3, device)
    batches.set_epoch(4)
    delivered = patches(batches)
    flips = 0
    for index in range(len(cases)):
        replayed = batches.replay(index, 4)
        assert patches([replayed]) == [patch for patch in delivered if patch[0] == index]
        volume = to_numpy(T.Compose(preparation())(cases[index])["image"])
        for patch, (crop, *flip, shift) in zip(
            replayed["image"], batches.draws(index), strict=True
        ):
            expected = volume[(0, *map(slice, crop["start"], crop["end"]))]
            expected = np.flip(expected, flip[0]["spatial_axis"]) if flip else expected
            assert_values(patch[0], expected + np.float32(shift["offset"][0]))
            flips += len(flip)
    assert 0 < flips < 14


def test_every_random_transform_says_what_it_drew():
    needed = {
        "keys": "image", "label_key": "image", "w_key": "image", "num_classes": 2, "prob": 1,
        "spatial_size": 6, "roi_size": 6, "num_samples": 1, "offsets": 1, "factors": 0.1,
        "holes": 2, "sigma_range": (1, 2), "magnitude_range": (1, 2), "spacing": 3,
        "image_keys": "image", "box_keys": "box", "box_ref_image_keys": "image",
        "label_keys": "label",
    }  # fmt: skip
    kinds = {getattr(T, name) for name in T.NATIVE if name.startswith("Rand")}
    for kind in kinds - {T.RandLambdad, T.RandImageFilterd}:  # Those draw only whether to fire.
        if not issubclass(kind, monai.transforms.MapTransform):
            continue
        names = kind._signature.parameters
        usual = {name: value for name, value in needed.items() if name in names}
        usual |= {"spatial_size": (8, 8, 8)} if "rand_size" in names else {}
        step = kind(**ARGUMENTS[kind.__name__] | usual)
        rank = 2 if kind is T.Rand2DElasticd else 3
        image = np.indices([8] * rank, np.float32)[: 3 if "max_value" in names else 1] % 2
        sample = {"image": image, "box": np.array([[1.0, 1, 1, 3, 3, 3]]), "label": np.zeros(1)}
        [entry] = voxaug.Loader([sample], step).draws(0)[0]
        assert entry.pop("step") == kind.__name__
        assert entry


def test_a_pass_left_unfinished_does_not_move_a_later_one(cases):
    batches = loader(cases)
    earlier = iter(batches)
    next(earlier)
    batches.set_epoch(0)
    next(earlier)
    assert patches(batches) == patches(loader(cases))


@pytest.mark.parametrize("state", [None, {"version": 2}, {"version": 1}])
def test_what_is_no_state_is_refused(state, cases):
    with pytest.raises(voxaug.Error, match=r"expected a state|seed must be an integer"):
        loader(cases).load_state_dict(state)
