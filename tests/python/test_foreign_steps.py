"""Chains with steps that only Python can run."""

import gc
import re
import weakref

import monai
import numpy as np
import pytest
import torch

import voxaug
import voxaug.transforms as T
from parity import assert_same, assert_values, labels, moved, volume
from voxaug import _core

KEYS = ["image", "label"]
M = monai.transforms


def case(seed, device):
    image, label = volume((1, 9, 8, 7), seed=seed), labels((1, 9, 8, 7), seed=seed)
    return moved({"image": image, "label": label}, device)


def halve(sample):
    return sample | {"image": sample["image"] / 2}


def jitter(sample):
    return sample | {"image": sample["image"] + float(torch.rand(()))}


def before():
    return [
        T.RandSpatialCropSamplesd(KEYS, 5, num_samples=2),
        T.RandGaussianSmoothd("image", prob=1),
    ]


def after():
    return [T.RandAxisFlipd(KEYS, 1), T.NormalizeIntensityd("image")]


MIDDLES = {
    "function": lambda: [halve],
    "monai": lambda: [M.RandAdjustContrastd("image", 0.7)],
    "global generator": lambda: [jitter, T.RandRotate90d(KEYS, 0.5), jitter],
    "nested": lambda: [T.Compose([T.RandFlipd(KEYS, 0.5), halve])],
    "choice": lambda: [T.RandomOrder([T.RandFlipd(KEYS, 0.5), jitter, T.RandRotate90d(KEYS, 0.5)])],
}


def launches(chain, cases, seeds):
    lines = _core.batch_chain(chain._steps(0, None, False), cases, True, [], seeds, explain=True)
    return [int(count) for count in re.findall(r"launches: (\d+)", "\n".join(lines))]


@pytest.mark.parametrize("seeded", [False, True])
@pytest.mark.parametrize("middle", ["function", "monai", "nested"])
def test_the_steps_around_a_foreign_one_share_their_launches(middle, seeded, device):
    def count(size):
        chain = T.Compose([*before(), *MIDDLES[middle](), *after()]).set_random_state(0)
        return launches(chain, [case(0, device)] * size, [0] * size if seeded else [])

    assert len(count(1)) == 2
    assert count(4) == count(1)


@pytest.mark.parametrize("middle", MIDDLES)
def test_a_batch_gets_the_draws_of_its_samples_one_by_one(middle, device, tracking):
    chain = T.Compose([*before(), *MIDDLES[middle](), *after()])
    cases = [case(seed, device) for seed in range(3)]

    def drawn(make):
        torch.manual_seed(0)
        chain.set_random_state(1)
        return make()

    collate = monai.data.list_data_collate
    assert_same(drawn(lambda: chain.batch(cases)), drawn(lambda: collate([*map(chain, cases)])))
    assert_same(
        drawn(lambda: chain._seeded_batch(cases, [0, 1, 2], [])),
        drawn(lambda: collate([chain.set_random_state(k)(cases[k]) for k in range(3)])),
    )


def test_a_step_that_is_also_inside_a_foreign_one_keeps_its_order_of_draws():
    shift = T.RandShiftIntensityd("image", 1.0, prob=1)
    chain = T.Compose([shift, T.OneOf([T.Compose([halve, shift])])])
    cases = [case(seed, "cpu") for seed in range(3)]
    batch = chain.set_random_state(0).batch(cases)
    assert_same(batch, monai.data.list_data_collate([*map(chain.set_random_state(0), cases)]))


def test_a_batch_in_which_only_some_samples_need_python(device):
    chain = T.Compose([T.GaussianSmoothd("image"), T.CopyItemsd("note", names="copy")])
    cases = [case(0, device) | {"note": note} for note in (5, np.array(6))]
    batch = chain.batch(cases)
    assert batch["copy"].tolist() == [5, 6]
    assert_values(batch["image"][1], chain(cases[1])["image"])


def test_boxes_that_a_foreign_step_changes_in_place_are_read_again(device):
    def shift(sample):
        sample["box"] += 1
        return sample

    mode = T.ConvertBoxModed("box", "xyxy", "xywh")
    sample = {"box": torch.tensor([[1.0, 2, 4, 6]], device=device)}
    result = T.Compose([mode, shift, T.ConvertBoxModed("box", "xywh", "xyxy")])(sample)
    assert result["box"].tolist() == [[2, 3, 6, 8]]


def test_a_chain_does_not_keep_what_a_foreign_step_has_replaced(device):
    seen = []

    def replace(array):
        assert all(earlier() is None for earlier in seen)
        fresh = torch.ones(1, 4, 4, device=device)
        seen.append(weakref.ref(fresh))
        return fresh

    T.Compose([replace, T.Flip(0), replace, T.Flip(0), replace])(torch.ones(1, 4, 4))
    assert len(seen) == 3


def test_an_owner_whose_method_is_a_step_is_collected():
    class Dataset:
        def __init__(self):
            self.chain = T.Compose([T.Flipd("image"), self.step])

        def step(self, sample):
            return sample

    dataset = Dataset()
    dataset.chain(case(0, "cpu"))
    alive = weakref.ref(dataset)
    del dataset
    gc.collect()
    assert alive() is None


def test_an_error_in_a_foreign_step_leaves_the_chain_usable(device):
    def picky(sample):
        if "bad" in sample:
            raise ValueError("not this one")
        return sample

    chain = T.Compose([*before(), picky, *after()])
    with pytest.raises(RuntimeError) as raised:
        chain.batch([case(0, device), case(1, device) | {"bad": True}])
    assert str(raised.value.__cause__.__cause__) == "not this one"
    assert chain.batch([case(0, device)])["image"].shape == (2, 1, 5, 5, 5)


def test_a_branch_that_needs_python_does_not_keep_another_from_merging(device):
    def turns():
        return T.Compose([T.Rotated(KEYS, 0.4), T.Rotated(KEYS, 0.3)], lazy=True)

    sample = case(0, device) | {"age": 3}
    choice = T.OneOf([turns(), T.CopyItemsd("age")], weights=[1, 0], lazy=True)
    assert_values(choice(sample)["image"], turns()(sample)["image"])


def test_a_crop_into_several_patches_merges_with_its_neighbour_in_a_choice(device):
    def make(kind, **options):
        steps = [T.RandSpatialCropSamplesd(KEYS, 5, 2), T.Rotated(KEYS, 0.4)]
        chain = kind(steps, lazy=True, **options).set_random_state(1)
        steps[0].set_random_state(0)
        return [patch["image"] for patch in chain(case(0, device))]

    ordered = make(T.SomeOf, weights=[1, 1e-9])
    assert_same(ordered, make(T.Compose))


def test_a_key_that_only_some_samples_have_is_named():
    with pytest.raises(KeyError, match="only some samples of the batch have the key 'age'"):
        T.Compose([halve, *after()]).batch([case(0, "cpu") | {"age": 3}, case(1, "cpu")])


def test_a_choice_records_after_what_monai_has_left_pending():
    result = T.OneOf([M.Flipd(KEYS, 0)], lazy=True)(case(0, "cpu"))
    assert [record["class"] for record in result["image"].applied_operations] == ["Flip", "OneOf"]


def test_a_batch_goes_through_the_call_of_a_choices_subclass():
    class Halving(T.OneOf):
        def __call__(self, data, **options):
            return halve(super().__call__(data, **options))

    batch = Halving([T.Flipd("label")]).batch([case(0, "cpu")])
    assert_values(batch["image"][0], case(0, "cpu")["image"] / 2)


def test_a_seeded_batch_seeds_a_subclass_in_its_own_way():
    class Steady(T.RandShiftIntensityd):
        def set_random_state(self, seed=None, state=None):
            return super().set_random_state(7)

    chain = T.Compose([Steady("image", 9, prob=1)])
    first, second = chain._seeded_batch([case(0, "cpu")] * 2, [0, 1], [])["image"]
    assert_values(first, second)


def test_a_loader_warns_of_a_step_that_reuses_its_result():
    buffer = torch.empty(1, 9, 8, 7)

    def reuse(sample):
        return sample | {"image": buffer.copy_(sample["image"])}

    cases = [case(seed, "cpu") for seed in range(2)]
    loader = voxaug.Loader(cases, [reuse, T.Flipd(KEYS)], batch_size=2, device="cpu")
    with pytest.warns(UserWarning, match="the same memory under the key 'image'"):
        list(loader)
