"""How the loaders of `voxaug.data` look after their caches, threads and GPU memory."""

import gc
import pickle
import threading
import time

import monai
import numpy as np
import pytest
import torch

import busy
import voxaug.data as D
import voxaug.transforms as T
from monai_loaders import (
    KEYS,
    cached,
    chain,
    drop_in_device,
    each_count,
    prefix,
    same_batches,
    seven_cases,
)
from parity import assert_same, assert_values, to_numpy
from voxaug import _settings
from voxaug.data import _cases

pytestmark = pytest.mark.filterwarnings("ignore:This DataLoader will create")
on = pytest.fixture(drop_in_device, name="on")
cases = pytest.fixture(seven_cases, name="cases")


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
