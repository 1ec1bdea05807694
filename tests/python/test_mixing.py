"""MixUp, CutMix and CutOut: on a collated batch as in MONAI, and across the samples of ours."""

import monai
import pytest
import torch

import voxaug
import voxaug.transforms as T
from parity import ARITHMETIC, assert_same, assert_values, check, moved, quietly

M = monai.transforms
KEYS = ("image", "label")
MIXERS = {
    "MixUpd": lambda M: M.MixUpd(KEYS, 4, 0.4),
    "CutMixd": lambda M: M.CutMixd("image", 4, "label"),
    "CutOutd": lambda M: M.CutOutd("image", 4),
}


@pytest.fixture
def samples(scan):
    return [
        {key: scan[key].as_tensor().roll(5 * number, 1).float() for key in KEYS}
        for number in range(4)
    ]


@pytest.fixture
def batch(samples):
    return torch.utils.data.default_collate(samples)


@pytest.mark.parametrize("name", MIXERS)
def test_a_collated_batch_is_mixed_as_by_monai(name, batch, device):
    check(MIXERS[name], batch, device, seeds=range(4), calls=2, inexact=KEYS)


@pytest.mark.parametrize("name", ["MixUp", "CutMix", "CutOut"])
def test_the_array_forms_equal_monais(name, batch, device):
    ours, theirs = (getattr(module, name)(4, 2.5).set_random_state(1) for module in (T, M))
    arrays = [batch["image"]] if name == "CutOut" else [batch["image"], batch["label"]]
    for randomize in (True, False, True):
        result = ours(*moved(arrays, device), randomize=randomize)
        assert_same(result, quietly(theirs, *arrays, randomize=randomize), [""])


@pytest.mark.parametrize("label_keys", [None, "label"])
def test_cutmix_mixes_a_key_that_has_no_label_key(label_keys, batch, device):
    batch = batch | {"second": batch["image"]}
    ours, theirs = (module.CutMixd(["image", "second"], 4, label_keys) for module in (T, M))
    expected = quietly(MIXERS["CutMixd"](M).set_random_state(0), batch)["image"]
    assert not torch.equal(expected, batch["image"])
    assert_values(ours.set_random_state(0)(moved(batch, device))["second"], expected)
    assert quietly(theirs, batch)["second"].equal(batch["image"])


@pytest.mark.parametrize("name", MIXERS)
def test_a_chain_mixes_across_its_batch(name, samples, device):
    def chain(module, *more):
        before = [module.RandFlipd(KEYS, 0.5, 0), module.RandShiftIntensityd("image", 50, prob=1)]
        return module.Compose([*before, *more]).set_random_state(2)

    ours = chain(T, MIXERS[name](T), T.ScaleIntensityd("image"))
    seeded = chain(M, MIXERS[name](M))
    singly = [*map(chain(M), samples)]
    collated = {key: torch.stack([one[key].as_tensor() for one in singly]) for key in KEYS}
    mixed = quietly(seeded.transforms[-1], collated)
    result = ours.batch(moved(samples, device))
    assert_values(result["label"], mixed["label"], ARITHMETIC)
    assert_values(result["image"], M.ScaleIntensity(channel_wise=True)(mixed["image"]), ARITHMETIC)


def test_patches_count_as_samples(samples, device):
    crop = T.RandSpatialCropSamplesd(KEYS, 9, 2)
    plain, mixing = (T.Compose([crop, *more]) for more in ([], [T.MixUpd(KEYS, 4)]))
    patches = plain.set_random_state(0).batch(moved(samples[:2], device))
    result = mixing.set_random_state(0).batch(moved(samples[:2], device))
    expected = mixing.set_random_state(0).transforms[1](patches)
    assert_values(result["image"], expected["image"], ARITHMETIC)


def test_a_foreign_step_may_come_before_and_after(samples, device):
    def chain(*others):
        return T.Compose([*others, T.MixUpd(KEYS, 4), *others]).set_random_state(0)

    result, expected = (one.batch(moved(samples, device)) for one in (chain(dict), chain()))
    assert_values(result["image"], expected["image"])


def test_cutmix_blends_a_class_by_the_share_of_its_box(device):
    samples = [
        {"image": torch.full((1, 20, 30), float(n)), "class": torch.eye(4)[n]} for n in range(4)
    ]
    chain = T.Compose([T.CutMixd("image", 4, "class")]).set_random_state(3)
    batch = chain.batch(moved(samples, device))
    shares = torch.stack([(batch["image"] == n).float().mean((1, 2, 3)) for n in range(4)], 1)
    assert_values(batch["class"], shares, 1e-6)
    assert ((shares > 0) & (shares < 1)).any()


@pytest.mark.parametrize("is_outermost", [True, False])
def test_one_of_the_mixers_is_drawn_for_the_whole_batch(is_outermost, device):
    samples = [{"image": torch.full((1, 8, 8), float(n), device=device)} for n in range(8)]
    choice = T.OneOf([T.MixUpd("image", 8), T.CutMixd("image", 8)])
    chain = (choice if is_outermost else T.Compose([choice])).set_random_state(0)
    kinds = set()
    for _ in range(12):
        images = chain.batch(samples)["image"]
        is_blended = bool((images != images.round()).any())
        has_boxes = bool((images != images[..., :1, :1]).any())
        assert not (is_blended and has_boxes)
        kinds.add(is_blended)
    assert kinds == {True, False}


def test_the_loader_mixes_its_batches_and_a_short_last_one(device):
    data = [{"image": torch.full((1, 6, 5), float(n)), "class": torch.eye(7)[n]} for n in range(7)]
    chain = T.Compose([T.RandFlipd("image"), T.MixUpd(["image", "class"], 4)])
    batches = list(voxaug.Loader(data, chain, batch_size=4, device=device, seed=0))
    assert [len(batch["image"]) for batch in batches] == [4, 3]
    for batch in batches:
        assert_values(
            batch["image"].mean((1, 2, 3)), batch["class"].cpu() @ torch.arange(7.0), 1e-6
        )
    assert (batches[0]["class"].max(1).values < 1).any()


def test_a_mixer_that_would_see_one_sample_at_a_time_is_refused(samples):
    chain = T.Compose([T.OneOf([T.MixUpd(KEYS, 3), dict])])
    with pytest.raises(voxaug.Error, match="MixUpd: it can mix a batch only"):
        chain.batch(samples[:3])
    with pytest.raises(voxaug.Error, match="batch_size is 3, but the batch has 4"):
        T.Compose([T.MixUpd(KEYS, 3)]).batch(samples)


def test_the_channels_of_a_slice_are_not_taken_for_a_batch():
    with pytest.raises(voxaug.Error, match="mixed only by Compose"):
        T.MixUpd("image", 4)({"image": torch.rand(4, 6, 5)})


def test_attached_boxes_are_refused():
    sample = {"image": torch.rand(1, 6, 5), "boxes": voxaug.Boxes(torch.ones(1, 4), "image")}
    with pytest.raises(voxaug.Error, match="cannot be mixed"):
        T.Compose([T.CutMixd("image", 2)]).batch([sample] * 2)


def test_one_case_of_a_mixed_batch_is_not_replayed(samples):
    loader = voxaug.Loader(samples, [T.MixUpd(KEYS, 4)], batch_size=4)
    with pytest.raises(voxaug.Error, match="mixes its batch"):
        loader.draws(1, 0)


def test_apply_repeats_the_last_draws(batch):
    steps = [module.MixUp(4).set_random_state(0) for module in (T, M)]
    for step in steps:
        step.randomize()
    assert_values(*(step.apply(batch["image"]) for step in steps), ARITHMETIC)
