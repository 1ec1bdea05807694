"""`voxaug.data` gives the batches of `monai.data`, in the same order and of the same types."""

import gc
import pickle
import threading
import time
from contextlib import nullcontext
from dataclasses import dataclass

import monai
import monai.transforms as M
import numpy as np
import pytest
import torch
from monai.data import MetaTensor
from torch.utils.data import ConcatDataset, DistributedSampler, Subset, WeightedRandomSampler

import busy
import voxaug
import voxaug.data as D
import voxaug.transforms as T
from parity import assert_same, assert_values, pair, to_numpy
from voxaug import _settings
from voxaug.data import _cases, _epochs
from voxaug.transforms._monai import is_older_than

KEYS = ["image", "label"]
WITHOUT_PROCESSES = [_epochs.OnThreads, _epochs.InTurn]
SIDES = [(T, D), (M, monai.data)]
pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create")
each_count = pytest.mark.parametrize("workers", [0, 2])


@pytest.fixture
def on(device, monkeypatch):
    """As under `voxaug run --device`."""
    if device != "cpu" or is_older_than("1.6"):
        monkeypatch.setattr(_settings, "drop_in_device", device)
    return device


def prefix(L):
    return [
        L.LoadImaged(KEYS, ensure_channel_first=True),
        L.Orientationd(KEYS, "RAS"),
        L.ScaleIntensityRanged("image", -175, 250, 0.0, 1.0, True),
        L.CropForegroundd(KEYS, "image", allow_smaller=True),
        L.SpatialPadd(KEYS, (40, 36, 30)),
    ]


def chain(L, *more):
    crop = L.RandCropByPosNegLabeld(KEYS, "label", (8, 8, 8), num_samples=2, image_key="image")
    turns = L.OneOf([L.RandFlipd(KEYS, 0.8, 0), L.RandRotate90d(KEYS, 0.8)])
    return L.Compose(
        [*prefix(L), crop, turns, L.RandShiftIntensityd("image", 0.1, prob=0.5), *more]
    )


@pytest.fixture
def cases(phantom_files):
    return [case | {"number": k, "names": ["a", "b"]} for k, case in enumerate(phantom_files * 2)][
        :7
    ]


def same_batches(
    build, *, epochs=3, between=lambda loader, epoch: None, most=None, inexact=("image",)
):
    """`build(transforms, data)` gives a loader. Returns ours, and its last batch."""
    runs = []
    for L, data in SIDES:
        monai.utils.set_determinism(7)
        loader, batches = build(L, data), []
        for epoch in range(epochs):
            between(loader, epoch)
            for number, batch in enumerate(loader):
                batches.append((batch, torch.rand(1)))  # The program's own draws.
                if number == most:
                    break
        runs.append((loader, batches))
    (loader, ours), (_, theirs) = runs
    assert ours
    assert_same(ours, theirs, inexact)
    return loader, ours[-1][0]


def kind_of_epoch(loader):
    return type(D.DataLoader.__iter__(loader))


DATASETS = {
    "plain": lambda data, cases, chain, folder: data.Dataset(cases, chain),
    "list": lambda data, cases, chain, folder: data.Dataset(cases, chain.transforms),
    "cached": lambda data, cases, chain, folder: data.CacheDataset(cases, chain, progress=False),
    "half": lambda data, cases, chain, _: data.CacheDataset(cases, chain, 3, progress=False),
    "hashed": lambda data, cases, chain, _: data.CacheDataset(
        cases[:3] * 2, chain, hash_as_key=True, copy_cache=False, progress=False
    ),
    "runtime": lambda data, cases, chain, _: data.CacheDataset(cases, chain, runtime_cache=True),
    "monais": lambda _, cases, chain, folder: monai.data.CacheDataset(cases, chain, progress=False),
    "subset": lambda data, cases, chain, _: Subset(
        data.CacheDataset(cases, chain, progress=False), [5, 0, -1, 2, 2]
    ),
    "joined": lambda data, cases, chain, _: ConcatDataset(
        [data.CacheDataset(cases[:4], chain, progress=False), data.Dataset(cases[4:], chain)]
    ),
}


@each_count
@pytest.mark.parametrize("kind", DATASETS)
@pytest.mark.any_monai
def test_each_dataset_gives_monais_batches(kind, workers, cases, tmp_path, on):
    def build(L, data):
        dataset = DATASETS[kind](data, cases, chain(L), tmp_path)
        return data.DataLoader(dataset, workers, batch_size=2, shuffle=True, pin_memory=on != "cpu")

    loader, batch = same_batches(build)
    assert kind_of_epoch(loader) in (WITHOUT_PROCESSES if workers else [_epochs.OnCallersThread])
    assert {batch[key].device.type for key in KEYS} == {on}


@each_count
@pytest.mark.any_monai
def test_a_persistent_dataset_gives_monais_batches_from_either_ones_files(
    workers, cases, tmp_path, on, monkeypatch
):
    monkeypatch.setenv("TORCH_FORCE_NO_WEIGHTS_ONLY_LOAD", "1")  # MONAI 1.4 needs it.

    def build(L, data, folder=None):
        dataset = data.PersistentDataset(cases, chain(L), tmp_path / (folder or L.__name__))
        # MONAI cannot collate a case from its file with one that it has just made.
        for index in range(len(cases)):
            dataset[index]
        return data.DataLoader(dataset, workers, batch_size=2, shuffle=True)

    loader, _ = same_batches(build)
    assert len(_cases.cases_of(loader.dataset, "cpu" if on == "cpu" else "cuda:0")._indices) == 7
    for folder in (T.__name__, M.__name__):
        same_batches(lambda L, data, folder=folder: build(L, data, folder), epochs=1)


@each_count
@pytest.mark.filterwarnings("ignore:.*repeats the same draws")
@pytest.mark.any_monai
def test_a_smart_cache_is_replaced_as_monais_is(workers, cases, on):
    def build(L, data):
        dataset = data.SmartCacheDataset(cases, chain(L), 0.5, 4, progress=False)
        return data.DataLoader(dataset, workers, batch_size=2, shuffle=True)

    loader, _ = same_batches(
        build, epochs=4, between=lambda loader, _: loader.dataset.update_cache()
    )
    loader.dataset.shutdown()
    assert len(_cases.cases_of(loader.dataset, "cpu" if on == "cpu" else "cuda:0")._entries) == 4


class Lazily(torch.utils.data.Sampler):
    def __iter__(self):
        return (int(torch.randint(7, ())) for _ in range(20))


OPTIONS = {
    "weighted": lambda _: {"sampler": WeightedRandomSampler(range(7), 9), "drop_last": True},
    "ranks": lambda dataset: {"sampler": DistributedSampler(dataset, 2, 1)},
    "lazy sampler": lambda _: {"sampler": Lazily()},
    "generator": lambda _: {"shuffle": True, "generator": torch.Generator().manual_seed(3)},
    "batch sampler": lambda _: {"batch_sampler": [[3], [0, 1, 2], [6, 6]], "batch_size": 1},
    "no collation": lambda _: {"collate_fn": monai.data.utils.no_collation},
    "padding": lambda _: {"collate_fn": monai.data.pad_list_data_collate},
    "one by one": lambda _: {"batch_size": None, "collate_fn": None},
}


def cached(L, data, cases, *more):
    return data.CacheDataset(cases, chain(L, *more), progress=False)


@each_count
@pytest.mark.parametrize("name", OPTIONS)
def test_samplers_and_collations_give_monais_batches(name, workers, cases, on):
    def build(L, data):
        dataset = cached(L, data, cases)
        return data.DataLoader(dataset, workers, **{"batch_size": 2} | OPTIONS[name](dataset))

    same_batches(build, between=lambda one, epoch: getattr(one.sampler, "set_epoch", int)(epoch))


@pytest.mark.parametrize("most", [None, 1])
@pytest.mark.parametrize("persistent", [False, True])
@pytest.mark.parametrize("threads", [1, 4])
def test_workers_draw_as_monais_do_when_a_loop_ends_early(persistent, most, threads, cases, on):
    def build(L, data):
        options = {"persistent_workers": persistent, "sampler": Lazily(), "prefetch_factor": 3}
        return data.DataLoader(cached(L, data, cases), 3, **options)

    before = voxaug._core.num_threads()
    voxaug._core.set_num_threads(threads)
    try:
        same_batches(build, most=most)
    finally:
        voxaug._core.set_num_threads(before)


@each_count
def test_a_thread_loader_gives_monais_batches(workers, cases, tracking, on):
    def build(L, data):
        dataset = cached(L, data, cases)
        return data.ThreadDataLoader(dataset, repeats=2, num_workers=workers, batch_size=3)

    same_batches(build)


def with_global_draws(image):
    return image * np.random.uniform() + torch.rand(())  # noqa: NPY002


def seed_the_chain(number):
    torch.utils.data.get_worker_info().dataset.transform.set_random_state(number)


def first_patches(batch):
    return [patches[0]["image"] * torch.rand(()) for patches in batch]


@each_count
@pytest.mark.parametrize("cause", ["step", "worker_init_fn", "collate_fn"])
def test_code_of_the_programs_keeps_its_processes_and_its_host(cause, workers, cases, on):
    def build(L, data):
        more = [L.Lambdad("image", with_global_draws)] if cause == "step" else []
        own = {"worker_init_fn": seed_the_chain, "collate_fn": first_patches}
        options = {cause: own[cause]} if cause in own else {}
        return data.DataLoader(cached(L, data, cases, *more), workers, batch_size=2, **options)

    loader, _ = same_batches(build, inexact=("image", ""))
    assert kind_of_epoch(loader) is (_epochs.InProcesses if workers else _epochs.OnCallersThread)


def test_cached_foreign_steps_need_no_processes(cases, on):
    def build(L, data):
        steps = [
            *prefix(L),
            L.Lambdad("image", torch.sqrt),
            L.RandFlipd(KEYS, 0.5),
            L.Identityd(KEYS),
        ]
        return data.DataLoader(data.CacheDataset(cases, steps, progress=False), 2, batch_size=2)

    assert kind_of_epoch(same_batches(build)[0]) in WITHOUT_PROCESSES


@pytest.mark.parametrize("foreign", [False, True])
def test_workers_that_nothing_seeds_repeat_their_draws_as_in_monai_and_say_so(
    foreign, cases, capfd
):
    def build(L, data):
        dataset = cached(L, data, cases, *[L.Lambdad("image", torch.neg)] * foreign)
        return data.DataLoader(dataset, 2, worker_init_fn=None)

    with nullcontext() if foreign else pytest.warns(UserWarning, match="repeats the same draws"):
        same_batches(build)


def test_spawned_workers_give_monais_batches(cases):
    def build(L, data):
        dataset = cached(L, data, cases, L.Lambdad("image", torch.neg))
        return data.DataLoader(dataset, 1, batch_size=2, multiprocessing_context="spawn")

    same_batches(build, epochs=1)


@each_count
def test_the_metadata_of_a_batch_is_monais_and_it_can_be_inverted(workers, cases, on):
    results = []
    for L, data in SIDES:
        steps = L.Compose([*prefix(L), L.RandSpatialCropd(KEYS, 9), L.RandFlipd(KEYS, 0.5, 1)])
        monai.utils.set_determinism(0)
        loader = data.DataLoader(
            data.CacheDataset(cases, steps, progress=False), workers, batch_size=3
        )
        batch = next(iter(loader))
        results.append([batch["label"].meta, *map(steps.inverse, data.decollate_batch(batch))])
    assert_same(*results, inexact=("image", "affine", "pixdim"), dtypes=False)


def test_a_foreign_step_sees_the_draws_of_its_own_sample(cases, on):
    def build(L, data):
        turn = L.RandRotate90d("image", 0.5, 3, (0, 2))
        note = lambda sample: sample | {"turns": turn._rand_k * turn._do_transform}
        steps = [*prefix(L), L.CenterSpatialCropd(KEYS, 8), turn, note]
        return data.DataLoader(data.CacheDataset(cases, steps, progress=False), batch_size=4)

    same_batches(build)


@each_count
def test_a_helper_that_is_changed_between_epochs_takes_effect(workers, cases, on):
    def change(loader, epoch):
        if epoch == 0:
            loader.cropper = loader.dataset.transform.transforms[5].cropper
        else:
            loader.cropper.spatial_size = 6

    build = lambda L, data: data.DataLoader(cached(L, data, cases), workers, batch_size=2)
    assert same_batches(build, between=change)[1]["image"].shape[2:] == (6, 6, 6)


@each_count
@pytest.mark.parametrize("way", ["no __init__", "__getitems__", "dataclass"])
def test_a_subclass_with_ways_of_its_own_keeps_them(way, workers, cases):
    def build(L, data):
        class WithoutInit(data.Dataset):
            def __init__(self): ...
            def __len__(self):
                return 3

            def __getitem__(self, index):
                return index

        class Backwards(data.Dataset):
            def __getitems__(self, indices):
                return [self[-1 - index] for index in indices]

        @dataclass
        class Unhashable(data.Dataset):
            data: list
            transform: object

        kind = {"__getitems__": Backwards, "dataclass": Unhashable}.get(way)
        return data.DataLoader(kind(cases, chain(L)) if kind else WithoutInit(), workers)

    same_batches(build, epochs=1)


def test_values_that_only_torch_can_stack_are_carried(on):
    weight = torch.ones(1, 2, 2, requires_grad=True)
    case = pair((4, 5)) | {"k-space": torch.ones(1, 4, 5).cfloat(), "weight": weight}
    [batch] = D.DataLoader(D.Dataset([case] * 2, T.RandFlipd("image")), batch_size=2)
    assert batch["k-space"].dtype == torch.complex64
    batch["weight"].sum().backward()
    assert weight.grad.unique().tolist() == [2]


def test_a_numpy_label_that_the_program_rewrites_is_searched_anew(on):
    label = np.zeros((1, 9, 9), np.uint8)
    case = {"image": np.arange(81.0).reshape(1, 9, 9), "label": label}
    label[0, 1, 1] = 1
    steps = [T.ToTensord(KEYS), T.RandCropByPosNegLabeld(KEYS, "label", 1, neg=0)]
    loader = D.DataLoader(D.CacheDataset([case], steps, progress=False))
    assert next(iter(loader))["image"].item() == 10
    label[0, 1, 1], label[0, 8, 8] = 0, 1
    assert next(iter(loader))["image"].item() == 80


def scribble(sample):
    for key in KEYS:
        sample[key] += 1
        sample[key].meta["spatial_shape"] += 1
    sample["names"].append("c")
    return sample


@each_count
@pytest.mark.parametrize("where", ["first step", "last step", "loop", "uncollated loop"])
def test_nothing_that_changes_a_batch_in_place_reaches_the_cache(where, workers, cases, on):
    steps = [*prefix(T), *[scribble] * (where == "first step"), T.RandFlipd("image", 0.0)]
    dataset = D.CacheDataset(
        cases[:2], [*steps, *[scribble] * (where == "last step")], progress=False
    )
    before = pickle.dumps([[to_numpy(one["label"]), one["names"]] for one in dataset._cache])
    options = {"collate_fn": monai.data.utils.no_collation} if where == "uncollated loop" else {}
    loader, seen = D.DataLoader(dataset, workers, **options), []
    for batch in (*loader, *loader):
        sample = batch[0] if options else batch
        seen.append([float(sample["label"].sum()), sample["label"].meta["spatial_shape"].tolist()])
        scribble(sample)
    assert seen[:2] == seen[2:]
    assert before == pickle.dumps(
        [[to_numpy(one["label"]), one["names"]] for one in dataset._cache]
    )


@pytest.mark.parametrize("change", ["in place", "replaced", "threshold"])
def test_cached_indices_follow_the_label_and_the_crop(change, on):
    monai.utils.set_determinism(1)  # With some seeds the first draw is the last voxel already.
    label = torch.zeros(1, 9, 9)
    label[0, 1, 1] = 1
    case = {"image": torch.arange(81.0).reshape(1, 9, 9), "label": label}
    crop = T.RandCropByPosNegLabeld(
        KEYS, "label", 1, 1 - (change == "threshold"), 1e-9, image_key="image"
    )
    dataset = D.CacheDataset([case], [T.ToTensord(KEYS), crop], progress=False)
    loader = D.DataLoader(dataset)
    assert next(iter(loader))["image"].item() != 80
    if change == "threshold":
        (crop if on == "cpu" else crop.cropper).image_threshold = 79  # There, as MONAI has it.
    else:
        cached = dataset._cache[0]
        cached["label"] = cached["label"] if change == "in place" else cached["label"].clone()
        cached["label"][0, 1, 1], cached["label"][0, 8, 8] = 0, 1
    assert next(iter(loader))["image"].item() == dataset[0][0]["image"].item() == 80


def test_a_crop_does_not_search_its_label_again(cases, on, monkeypatch):
    dataset = cached(T, D, cases)
    loader = D.DataLoader(dataset, batch_size=7)
    next(iter(loader))
    table = _cases.cases_of(dataset, "cpu" if on == "cpu" else "cuda:0")
    for entry in table._entries.values():
        entry.case.sample["label_cached_fg"] = entry.case.sample["label_cached_bg"] = np.array([0])
    assert next(iter(loader))["image"].meta["crop_center"][0].tolist() == [4] * 14


@each_count
def test_an_error_comes_with_its_batch_and_the_others_follow(workers, cases, on):
    cases[1] = cases[1] | {"image": "absent.nii"}
    batches = iter(D.DataLoader(D.Dataset(cases, chain(T)), workers))
    assert next(batches)["number"].tolist() == [0, 0]
    with pytest.raises(FileNotFoundError, match=r"absent\.nii"):
        next(batches)
    assert [int(batch["number"][0]) for batch in batches] == [2, 3, 4, 5, 6]


def test_an_error_does_not_pass_for_the_end_of_a_buffered_epoch(cases):
    with pytest.raises(FileNotFoundError, match=r"absent\.nii"):
        list(D.ThreadDataLoader(D.Dataset([cases[0] | {"image": "absent.nii"}], chain(T))))


def test_the_threads_end_with_their_epoch(cases, on):
    loader = D.DataLoader(D.Dataset(cases, chain(T)), 2)
    list(loader)
    next(iter(loader))
    gc.collect()
    deadline = time.monotonic() + 20
    alive = lambda: [one for one in threading.enumerate() if one.name.startswith("voxaug-loader")]
    while alive() and time.monotonic() < deadline:
        time.sleep(0.01)
    assert not alive()


def test_a_dataset_and_its_loader_can_be_pickled(cases, on):
    loader = D.DataLoader(cached(T, D, cases), batch_size=2)
    assert_same(list(pickle.loads(pickle.dumps(loader))), list(loader))


@pytest.mark.gpu
@each_count
def test_a_batch_for_the_host_is_pinned(workers, cases):
    def build(L, data):
        return data.DataLoader(cached(L, data, cases), workers, batch_size=2, pin_memory=True)

    _, batch = same_batches(build)
    assert all(batch[key].is_pinned() for key in (*KEYS, "number"))


@pytest.mark.gpu
def test_what_does_not_fit_the_gpu_stays_on_the_host(cases, monkeypatch):
    monkeypatch.setattr(_settings, "drop_in_device", "cuda")
    gc.collect()
    total = torch.cuda.get_device_properties(0).total_memory
    taken = sum(one.gpu_bytes for tables in _cases._tables.values() for one in tables.values())
    monkeypatch.setattr(_cases, "_GPU_SHARE", (taken + 2.5 * 8 * 40 * 36 * 30) / total)
    loader, batch = same_batches(
        lambda L, data: data.DataLoader(cached(L, data, cases), 2, batch_size=3)
    )
    entries = _cases.cases_of(loader.dataset, "cuda:0")._entries.values()
    assert [entry.case.sample["image"].is_cuda for entry in entries] == [True] * 2 + [False] * 5
    assert batch["image"].is_cuda


@pytest.mark.gpu
@pytest.mark.parametrize(("kind", "workers"), [("DataLoader", 2), ("ThreadDataLoader", 0)])
@pytest.mark.parametrize("share", [0, 0.25])
def test_a_consumer_on_a_busy_stream_gets_whole_batches(kind, workers, share, cases, monkeypatch):
    monkeypatch.setattr(_cases, "_GPU_SHARE", share)

    def epoch():
        monai.utils.set_determinism(1)
        copies = []
        for batch in getattr(D, kind)(cached(T, D, cases), num_workers=workers):
            busy.in_torch()
            copies.append(batch["image"].as_tensor().clone())
        return torch.cat(copies).cpu()

    expected = epoch()
    monkeypatch.setattr(_settings, "drop_in_device", "cuda")
    with torch.cuda.stream(torch.cuda.Stream()):
        assert_values(epoch(), expected)


def test_other_names_are_monais():
    from voxaug.data.dataset import CacheDataset, ZipDataset
    from voxaug.data.utils import decollate_batch

    from voxaug.data import MetaTensor as Found

    assert (Found, ZipDataset) == (MetaTensor, monai.data.ZipDataset)
    assert (CacheDataset, decollate_batch) == (D.CacheDataset, D.decollate_batch)
    assert issubclass(D.SmartCacheDataset, monai.data.SmartCacheDataset)
    with pytest.raises(AttributeError, match=r"neither has monai\.data"):
        _ = D.Absent
