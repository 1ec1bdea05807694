import copy
import json
import pickle
import random
import warnings
from itertools import islice
from pathlib import Path

import monai
import numpy as np
import pytest
import torch

import voxaug
import voxaug.transforms as T
from every_transform import ARGUMENTS
from loading import (
    KEYS,
    augmentation,
    loader,
    loader_threads,
    patches,
    preparation,
    seed_of,
    write_cases,
)
from parity import assert_same, assert_values, moved, to_numpy


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    return write_cases(tmp_path_factory.mktemp("cases"), 7)


CHAINS = {
    "fused": augmentation,
    "by class": lambda: [T.RandCropByLabelClassesd(KEYS, "label", 6, (1, 2), 2, num_samples=3)],
    "foreign": lambda: [
        *augmentation()[:2],
        monai.transforms.RandStdShiftIntensityd("image", 1.0, prob=1),
        T.Compose([T.RandFlipd(KEYS, 0.5, 1)]),
    ],
    "nnunet": lambda: voxaug.recipes.nnunet((8, 8, 8), deep_supervision=2).transforms,
    "nothing random": list,
}


@pytest.mark.parametrize("name", CHAINS)
@pytest.mark.parametrize("budget", [None, 0], ids=["memory", "disk"])
def test_a_batch_is_what_the_chain_gives(name, budget, cases, device, tracking):
    steps = preparation() + list(CHAINS[name]())
    budgets = {"gpu_budget": budget, "host_budget": budget}
    batch = next(iter(voxaug.Loader(cases, steps, 3, device, seed=5, shuffle=False, **budgets)))

    first_random = T.Compose(steps).get_index_of_first(lambda step: hasattr(step, "R")) or 2
    prefix, rest = T.Compose(steps[:first_random]), T.Compose(steps[first_random:]).flatten()
    results = [
        rest.set_random_state(seed_of(5, 0, index))(prefix(cases[index]) | {"case_index": index})
        for index in range(3)
    ]
    assert_same(batch, monai.data.list_data_collate(results))
    assert batch["image"].device.type == device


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


def test_the_cache_fills_the_gpu_then_the_host_then_the_disk(device, tmp_path):
    cases, voxels = write_cases(tmp_path, 7, (64, 64, 64), ".nii"), 2 * 4 * 64**3
    gpu_budget = 0 if device == "cpu" else 2.5 * voxels
    used = loader(cases, 1, device, gpu_budget=gpu_budget, host_budget=3.7 * voxels).cached_bytes
    on_gpu = 0 if device == "cpu" else 2
    assert {tier: size // voxels for tier, size in used.items()} == {
        "gpu": on_gpu,
        "host": 3,
        "disk": 4 - on_gpu,
    }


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


@pytest.mark.parametrize("is_cached", [True, False])
def test_a_foreign_step_fails_with_its_own_message(is_cached):
    class Failing(monai.transforms.Transform):
        def __call__(self, data):
            raise KeyError("no such organ")

    steps = [Failing()] if is_cached else [dict, monai.transforms.Compose([Failing()], lazy=None)]
    with pytest.raises(voxaug.Error, match=r"^case 0: KeyError: 'no such organ'$"):
        list(voxaug.Loader([{"a": 1}], steps))


def test_a_lazy_chain_that_begins_among_the_cached_steps_is_told(cases):
    steps = [*preparation(), T.Spacingd(KEYS, 2), T.RandRotated(KEYS, 1, prob=1)]
    with pytest.warns(UserWarning, match="Spacingd is cached, so it does not merge"):
        voxaug.Loader(cases, T.Compose(steps, lazy=True))
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        voxaug.Loader(cases, steps)
        voxaug.Loader(cases, T.Compose([*steps[:3], T.CastToTyped(KEYS), steps[3]], lazy=True))


def test_a_collate_fn_gets_what_the_chain_gives_for_each_case(cases, device, tracking):
    batches = loader(cases, 3, device, collate_fn=monai.data.list_data_collate)
    assert_same(list(batches), list(loader(cases, 3, device)))
    assert [len(result) for result in loader(cases, 3, collate_fn=list).replay(0)] == [2]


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


def test_a_foreign_step_cannot_change_the_cache(cases):
    def add_in_place(sample):
        sample["image"] += 1
        return sample

    batches = voxaug.Loader(cases[:1], [*preparation(), T.RandFlipd(KEYS, 0), add_in_place])
    assert patches(batches) == patches(batches)


@pytest.mark.parametrize("size", [4, 6], ids=["a part", "all of it"])
@pytest.mark.parametrize("crop", [T.RandSpatialCropd, T.RandSpatialCropSamplesd])
def test_nor_can_one_behind_a_crop(crop, size):
    def add_in_place(sample):
        for key in ("image", "uncropped"):
            sample[key] += 1
        sample["counts"]["seen"] += 1
        return sample

    case = {"image": torch.zeros(1, 6, 6), "uncropped": np.zeros(2), "counts": {"seen": 0}}
    one = {"num_samples": 1} if crop is T.RandSpatialCropSamplesd else {}
    batches = voxaug.Loader([case], [crop("image", size, **one), add_in_place])
    assert_same(batches.replay(0), batches.replay(0))


def test_only_what_a_foreign_step_could_change_is_copied():
    class Uncopyable(np.ndarray):
        def __deepcopy__(self, memo):
            raise AssertionError("a whole volume was copied")

    case = {"image": np.ones((1, 6, 6), np.float32).view(Uncopyable)}
    [batch] = voxaug.Loader([case], [T.RandSpatialCropd("image", 4), dict])
    assert batch["image"].sum() == 16


def test_the_consumer_cannot_change_the_cache():
    boxes = voxaug.Boxes(torch.tensor([[1.0, 2, 4, 5]]), label_keys="classes")
    case = {"image": torch.zeros(1, 9, 9), "boxes": boxes, "classes": torch.tensor([1])}
    batches = voxaug.Loader([case], T.RandShiftIntensityd("image", 1))
    for _ in range(2):
        [batch] = batches
        assert batch["classes"][0].add_(1).tolist() == [2]
        assert batch["boxes"][0].array.add_(1).tolist() == [[2, 3, 5, 6]]


def test_cases_are_prepared_with_the_tracking_that_the_loader_was_made_under(cases, tmp_path):
    steps = [*preparation(), T.Spacingd(KEYS, 1, mode="nearest"), T.RandFlipd(KEYS, 0.5)]
    expected = patches(voxaug.Loader(cases, steps))
    batches = voxaug.Loader(cases, steps, cache_dir=tmp_path, host_budget=0)
    monai.data.set_track_meta(False)
    assert patches(batches) == expected
    assert not monai.data.get_track_meta()
    next(tmp_path.glob("*.case")).unlink()
    batches.set_epoch(0)
    assert patches(batches) == expected


def test_a_foreign_cached_step_cannot_run_once_the_tracking_has_changed(cases, tmp_path):
    steps = [*preparation(), monai.transforms.Spacingd(KEYS, 1, mode="nearest")]
    options = {"cache_dir": tmp_path, "cache_key": "a", "host_budget": 0, "fill": "during"}
    expected = patches(voxaug.Loader(cases, steps))
    batches = voxaug.Loader(cases, steps, **options)
    monai.data.set_track_meta(False)
    assert patches(batches) == expected
    next(tmp_path.glob("*.case")).unlink()
    with pytest.raises(voxaug.Error, match="after set_track_meta"):
        list(batches)


def test_the_start_of_a_nested_chain_of_monais_is_cached(cases):
    calls = []
    count = T.Lambdad("image", lambda image: calls.append(1) or image)
    nested = [
        monai.transforms.Compose(steps) for steps in (preparation(), [count, *augmentation()])
    ]
    batches = voxaug.Loader(cases, nested)
    assert patches(batches) == patches(loader(cases))
    list(batches)
    assert len(calls) == len(cases)


def test_a_pass_left_unfinished_does_not_move_a_later_one(cases):
    batches = loader(cases)
    earlier = iter(batches)
    next(earlier)
    batches.set_epoch(0)
    next(earlier)
    assert patches(batches) == patches(loader(cases))


def test_it_can_be_pickled_while_in_use(cases):
    batches = loader(cases, 2)
    list(batches)
    twin = pickle.loads(pickle.dumps(batches))
    assert twin.batch_size == 2
    assert patches(twin) == patches(batches)


def test_the_chain_that_was_given_stays_as_it_was(cases):
    chain = T.Compose(preparation() + augmentation()).set_random_state(0)
    twin = copy.deepcopy(chain)
    list(voxaug.Loader(cases, chain))
    assert_same(chain(cases[0]), twin(cases[0]))


def test_a_chain_of_monais_and_a_dataset_folder(tmp_path):
    for number, case in enumerate(write_cases(tmp_path, 3)):
        for key in KEYS:
            (tmp_path / f"{key}sTr").mkdir(exist_ok=True)
            Path(case[key]).rename(tmp_path / f"{key}sTr" / f"case_{number + 1}.nii.gz")
    M = monai.transforms
    chain = M.Compose([M.LoadImaged(KEYS, ensure_channel_first=True), M.RandSpatialCropd(KEYS, 4)])
    [batch] = voxaug.Loader(tmp_path, chain, 3, shuffle=False)
    assert batch["image"].amin((1, 2, 3, 4)).floor().tolist() == [0, 1, 2]


def test_boxes_come_as_lists(device, tmp_path):
    case = {"image": np.zeros((1, 9, 9), np.float32), "boxes": np.array([[1.0, 2, 4, 5]])}
    steps = [T.AttachBoxesd("boxes", image_key="image"), T.RandFlipd("image", 1, 0)]
    for _ in range(2):
        [batch] = voxaug.Loader([case, case], steps, 2, device, cache_dir=tmp_path)
        assert [np.asarray(boxes).tolist() for boxes in batch["boxes"]] == [[[5, 2, 8, 5]]] * 2


@pytest.mark.parametrize("last", [T.RandShiftIntensityd("image", 0), dict])
def test_boxes_that_only_cached_steps_name_come_as_lists_too(last):
    data = [
        {"image": np.zeros((1, 9, 9)), "box": np.array([[1.0, 2, 4, 5]] * n), "label": np.ones(n)}
        for n in (1, 2)
    ]
    steps = [T.ClipBoxToImaged("box", "label", "image"), last]
    [batch] = voxaug.Loader(data, steps, 2, shuffle=False)
    assert [list(map(len, batch[key])) for key in ("box", "label")] == [[1, 2]] * 2


@pytest.mark.parametrize("steps", [[], [T.RandFlipd("image")]])
def test_what_cannot_be_stacked_is_named(steps):
    data = [{"image": np.zeros((1, 2, 2)), "weights": np.ones(n)} for n in (1, 2)]
    with pytest.raises(voxaug.Error, match=r"key 'weights': a batch cannot hold .* on cpu; crop"):
        list(voxaug.Loader(data, steps, 2))


def test_an_epoch_without_a_batch_draws_a_warning(cases):
    with pytest.warns(UserWarning, match="fill no batch of 8"):
        assert not list(loader(cases, 8, drop_last=True))


def test_a_bad_file_is_named_or_skipped(cases, tmp_path):
    (tmp_path / "cut.nii.gz").write_bytes(Path(cases[0]["image"]).read_bytes()[:500])
    mixed = [*cases[:3], cases[3] | {"image": tmp_path / "cut.nii.gz"}, *cases[4:]]
    with pytest.raises(OSError, match=r"case 3 .*cut\.nii\.gz"):
        list(loader(mixed))
    assert not loader_threads()
    with pytest.warns(UserWarning, match=r"skipping case 3 .*cut\.nii\.gz"):
        kept = patches(loader(mixed, on_error="skip"))
    assert sorted(kept) == sorted(patch for patch in patches(loader(cases)) if patch[0] != 3)


def test_an_error_in_a_batch_names_its_case(cases, tmp_path):
    small = write_cases(tmp_path, 1, (4, 4, 4))
    with pytest.raises(voxaug.Error, match=r"case 7 \(.*image0\.nii\.gz.*allow_smaller"):
        list(loader(cases + small, 4))
    assert not loader_threads()


def test_only_the_patches_travel(device):
    volume = np.lib.stride_tricks.as_strided(
        np.arange(3e4, dtype=np.float32), (1, *[10_000] * 3), [4] * 4
    )
    steps = [T.RandSpatialCrop(8), T.RandRotate(0.4, prob=1, surroundings=True), T.Flip()]
    result = T.Compose([T.ToDevice(device, on_demand=True), *steps]).set_random_state(0)(
        voxaug.Image(volume)
    )
    assert_values(
        moved(result.array, "cpu"), T.Compose(steps).set_random_state(0)(voxaug.Image(volume)).array
    )


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"data": []}, "no cases"),
        ({"data": ["a.nii"]}, "case 0 must be a dictionary"),
        ({"chain": 3}, "chain must be"),
        ({"batch_size": 0}, "batch_size must be at least 1"),
        ({"seed": 0.5}, "seed must be an integer"),
        ({"device": "tpu"}, "tpu"),
        ({"host_budget": "8GB"}, "number of bytes"),
        ({"gpu_budget": 5}, "needs a GPU"),
        ({"on_error": "ignore"}, "'raise' or 'skip'"),
        ({"cache_key": "a"}, "needs a cache_dir"),
        ({"data_root": "."}, "data_root needs a cache_dir"),
        ({"data_root": "absent", "cache_dir": "unused"}, "absent, which is no folder"),
        ({"cache_dtype": "int8"}, "cache_dtype must be 'float16'"),
        ({"fill": "later"}, "'before' or 'during'"),
        ({"host_budget": -1}, "number of bytes"),
        ({"batch_size": 2**40}, "batch_size must be at most"),
        ({"batches_per_epoch": 0}, "batches_per_epoch must be at least 1"),
        ({"batches_per_epoch": 10**9}, "at most 100000000 cases"),
        ({"weights": [1, 2]}, "2 weights for 1 cases"),
        ({"weights": [-1]}, "not negative"),
        ({"weights": [0]}, "add up to 0"),
        ({"weights": "a"}, "a number for each case"),
        ({"weights": [1], "shuffle": False}, "need shuffle"),
        ({"sampler": [0], "weights": [1]}, "takes the place of"),
        ({"sampler": iter([0])}, "needs __iter__ and __len__"),
        ({"collate_fn": 3}, "must be callable"),
        ({"rank": 1}, "both rank and world_size"),
        ({"rank": 0.5, "world_size": 2}, "rank must be an integer"),
        ({"rank": 0, "world_size": 0}, "world_size must be at least 1"),
        ({"rank": 2, "world_size": 2}, "rank must be from 0 to 1"),
        ({"rank": 1, "world_size": 2, "fixed_shards": True}, "no usable case"),
    ],
)
def test_bad_arguments_are_named(options, message):
    with pytest.raises(voxaug.Error, match=message):
        len(voxaug.Loader(**({"data": [{"a": 1}], "chain": None} | options)))


def test_numpys_numbers_and_a_numbered_cpu_are_taken(cases):
    assert loader(cases, device="cpu:0", host_budget=np.int64(0)).cached_bytes["host"] == 0


@pytest.mark.parametrize("state", [None, {"version": 2}, {"version": 1}])
def test_what_is_no_state_is_refused(state, cases):
    with pytest.raises(voxaug.Error, match=r"expected a state|seed must be an integer"):
        loader(cases).load_state_dict(state)
