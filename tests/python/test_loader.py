"""A Loader's batches: what they hold, where their cases are cached, and what is refused."""

import pickle
import warnings
from pathlib import Path

import monai
import numpy as np
import pytest

import voxaug
import voxaug.transforms as T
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
from parity import assert_same, assert_values, moved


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


def test_it_can_be_pickled_while_in_use(cases):
    batches = loader(cases, 2)
    list(batches)
    twin = pickle.loads(pickle.dumps(batches))
    assert twin.batch_size == 2
    assert patches(twin) == patches(batches)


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
