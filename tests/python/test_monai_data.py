"""`voxaug.data` gives the batches of `monai.data`, in the same order and of the same types."""

from contextlib import nullcontext
from dataclasses import dataclass

import monai
import monai.transforms as M
import numpy as np
import pytest
import torch
from monai.data import MetaTensor
from torch.utils.data import ConcatDataset, DistributedSampler, Subset, WeightedRandomSampler

import voxaug
import voxaug.data as D
import voxaug.transforms as T
from monai_loaders import (
    KEYS,
    SIDES,
    WITHOUT_PROCESSES,
    cached,
    chain,
    drop_in_device,
    each_count,
    kind_of_epoch,
    prefix,
    same_batches,
    seven_cases,
)
from parity import assert_same, pair
from voxaug.data import _cases, _epochs

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create")
on = pytest.fixture(drop_in_device, name="on")
cases = pytest.fixture(seven_cases, name="cases")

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


def test_other_names_are_monais():
    from voxaug.data.dataset import CacheDataset, ZipDataset
    from voxaug.data.utils import decollate_batch

    from voxaug.data import MetaTensor as Found

    assert (Found, ZipDataset) == (MetaTensor, monai.data.ZipDataset)
    assert (CacheDataset, decollate_batch) == (D.CacheDataset, D.decollate_batch)
    assert issubclass(D.SmartCacheDataset, monai.data.SmartCacheDataset)
    with pytest.raises(AttributeError, match=r"neither has monai\.data"):
        _ = D.Absent
