"""Nothing changes a Loader's cache in place, and a Loader does not change the user's chain."""

import copy

import numpy as np
import pytest
import torch

import voxaug
import voxaug.transforms as T
from loading import (
    KEYS,
    augmentation,
    patches,
    preparation,
    write_cases,
)
from parity import assert_same


@pytest.fixture(scope="module")
def cases(tmp_path_factory):
    return write_cases(tmp_path_factory.mktemp("cases"), 7)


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


def test_the_chain_that_was_given_stays_as_it_was(cases):
    chain = T.Compose(preparation() + augmentation()).set_random_state(0)
    twin = copy.deepcopy(chain)
    list(voxaug.Loader(cases, chain))
    assert_same(chain(cases[0]), twin(cases[0]))
