"""A step does what its attributes say, to the keys that they name."""

import copy
import pickle
from concurrent.futures import ThreadPoolExecutor

import monai
import numpy as np
import pytest
import torch

import voxaug
import voxaug.transforms as T
from parity import assert_values, moved, volume

COPIES = pytest.mark.parametrize(
    "copied", [lambda step: step, copy.deepcopy, lambda step: pickle.loads(pickle.dumps(step))]
)


@COPIES
def test_a_list_cannot_be_changed_behind_a_steps_back(copied):
    size = [2, 2]
    step = T.CenterSpatialCrop(size)
    size[0] = 3
    step = copied(step)
    assert step.roi_size == [2, 2]
    with pytest.raises(voxaug.Error, match="assign a new value"):
        step.roi_size[0] = 3
    assert step(volume((1, 5, 5))).shape == (1, 2, 2)
    step.roi_size = size
    size[1] = 4
    step.roi_size += [1]
    assert list(step(volume((1, 5, 5, 5))).shape[1:]) == step.roi_size == [3, 2, 1]


@COPIES
@pytest.mark.parametrize("ones", [np.ones, torch.ones])
def test_nor_can_an_array(ones, copied):
    subtrahend = ones((1, 300, 300))
    step = T.NormalizeIntensity(subtrahend, 1.0)
    subtrahend += 1
    step = copied(step)
    with pytest.raises(ValueError, match="read-only"):
        step.subtrahend[0] = 5
    assert_values(step(torch.ones(subtrahend.shape)), torch.zeros(subtrahend.shape))
    step.subtrahend *= 5
    step.subtrahend -= 2 * ones(subtrahend.shape)
    assert_values(step(torch.ones(subtrahend.shape)), torch.full(subtrahend.shape, -2.0))


def test_an_array_argument_prints_computes_and_pickles_as_a_plain_one():
    plain = np.array([1, 2], np.float32)
    step = T.NormalizeIntensity(plain, plain, channel_wise=True)
    kept = step.subtrahend
    assert "subtrahend=array([1.0, 2.0])" in repr(step)
    assert repr(kept) == repr(plain)
    assert (type(kept + 1), type(kept.sum())) == (np.ndarray, np.float32)
    assert pickle.dumps(kept) == pickle.dumps(plain)


def test_a_tensor_argument_stays_a_tensor(device):
    plain = torch.tensor([1, 2], dtype=torch.float16, device=device)
    step = T.NormalizeIntensity(plain, plain, channel_wise=True)
    kept = step.subtrahend
    shown = "tensor([1.0, 2.0])" if device == "cpu" else "<Tensor of shape (2,), float16, on cuda"
    assert f"subtrahend={shown}" in repr(step)
    assert repr(kept) == repr(plain)
    assert (kept.dtype, kept.device) == (plain.dtype, plain.device)
    for result in (kept.float(), torch.cat([kept, kept])[:2], pickle.loads(pickle.dumps(kept))):
        assert type(result) is torch.Tensor
        assert result.tolist() == [1, 2]
    assert pickle.loads(pickle.dumps(kept[:0])).shape == (0,)
    for change in (kept.zero_, kept[:1].zero_, kept.data.zero_, lambda: torch.neg(plain, out=kept)):
        with pytest.raises(voxaug.Error, match="assign a new value"):
            change()
    step.divisor = step.divisor.cpu() * 2
    assert_values(step(torch.full((2, 1), 6.0, device=device)), torch.tensor([[2.5], [1]]))


@COPIES
def test_nor_the_settings_of_a_chain(copied):
    overrides, weights = {"image": {"mode": "nearest"}}, [1, 0]
    chain = T.SomeOf([T.Flipd("image")] * 2, num_transforms=1, weights=weights, overrides=overrides)
    overrides["image"]["mode"], weights[1] = "bilinear", 1
    chain = copied(chain)
    assert (chain.overrides, chain.weights) == ({"image": {"mode": "nearest"}}, (1, 0))
    with pytest.raises(voxaug.Error, match="assign a new value"):
        chain.overrides["image"]["mode"] = "bilinear"


@pytest.mark.parametrize(
    "step",
    [
        lambda: T.Flipd([1, "1"], 0),
        lambda: T.Compose([T.Flipd(1, 0), T.Flipd("1", 0)]),
        lambda: T.Compose([T.Flipd([1, "1"], 0), T.Flipd(1, 0), T.Flipd(1, 0)]),
        lambda: T.RandomOrder([T.Flipd("1", 0), T.Flipd(1, 0)]),
    ],
)
def test_keys_that_are_written_alike_stay_apart(step, device):
    data = moved({1: volume((1, 2, 3)), "1": volume((1, 2, 3), seed=1)}, device)
    result = step()(data)
    assert set(result) == set(data)
    for key, image in data.items():
        assert_values(result[key], image.flip(1))


def test_such_keys_are_inverted_or_refused():
    data = {1: volume((1, 2, 3)), "1": volume((1, 2, 3), seed=1)}
    for flip in (T.Flipd([1, "1"], 0), T.Flipd(1, 0), T.Flipd("1", 0)):
        back = flip.inverse(flip(data))
        for key, image in data.items():
            assert_values(back[key], image)
    chain = T.Compose([T.Flipd(1, 0), T.Flipd("1", 0)])
    with pytest.raises(voxaug.Error, match="written alike"):
        chain.inverse(chain(data))


@pytest.mark.parametrize("M", [T, monai.transforms], ids=["ours", "monais"])
@pytest.mark.parametrize("nested", [lambda M, step: step, lambda M, step: M.OneOf([step])])
def test_threading_draws_anew_at_each_call(M, nested, device):
    chain = T.Compose([nested(M, M.RandShiftIntensityd("image", 1.0, prob=1))])
    chain.transforms[0].owner = chain
    data = {"image": torch.zeros(1, 1, 1, device=device)}
    shift = lambda threading: chain(data, threading=threading)["image"].item()
    chain.set_random_state(0)
    plain = [shift(False) for _ in range(3)]
    chain.set_random_state(0)
    assert [shift(True) for _ in range(3)] == plain
    with ThreadPoolExecutor(3) as pool:
        assert len(set(pool.map(shift, [True] * 12))) == 12
