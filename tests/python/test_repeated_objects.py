"""Attached boxes under padding that repeats the image, and in a batch that is split again."""

import monai
import numpy as np
import pytest
import torch
from scipy import ndimage

import voxaug
import voxaug.transforms as T
from told import caught, silence, told_once


def scene(box, device, size=12):
    image = torch.zeros(1, size, size, device=device)
    image[0, box[0] : box[2], box[1] : box[3]] = 1
    return {"image": image, "boxes": voxaug.Boxes(torch.tensor([box], dtype=torch.float32))}


@pytest.mark.parametrize("mode", ["reflect", "symmetric", "wrap", "edge", "constant"])
@pytest.mark.parametrize("method", ["symmetric", "end"])
def test_a_pad_warns_exactly_if_it_shows_the_object_again(mode, method, device):
    for start in range(11):
        sample = scene([start, 5, start + 2, 7], device)
        with caught() as texts:
            padded = T.SpatialPadd("image", (18, 12), method, mode)(sample)["image"]
        repeats = mode != "edge" and padded.sum() > 4
        assert len(texts) == int(repeats), start


@pytest.mark.parametrize("lazy", [False, True])
def test_a_resampling_warns_if_it_shows_the_object_again(lazy, device):
    outcomes = set()
    for seed in range(30):
        sample = scene([2, 12, 6, 16], device, size=24)
        turn = T.RandAffined("image", None, 1, 0.8, translate_range=6, mode="nearest", lazy=lazy)
        chain = T.Compose([T.Flipd("image", 1, lazy=lazy), turn], lazy=lazy)
        with caught() as texts:
            result = chain.set_random_state(seed)(sample)
        shown = result["image"][0].cpu().numpy()
        low, high = result["boxes"].array.reshape(2, 2).numpy()
        outside = np.argwhere(shown) + 0.5
        repeats = ((outside < low - 1) | (outside > high + 1)).any()
        # The corner of a copy can reach into the view between the centres of its voxels.
        assert len(texts) >= repeats, seed
        outcomes.add((len(texts), bool(repeats)))
        assert ndimage.label(shown)[1] <= 1 or texts
    assert {(0, False), (1, True)} <= outcomes


def test_it_is_told_once_with_the_key(device):
    sample = scene([1, 1, 3, 3], device)
    on_device = sample | {"boxes": voxaug.Boxes(sample["boxes"].array.to(device))}
    step = T.BorderPadd("image", 4, mode="reflect")
    with told_once("BorderPadd: key 'boxes'", "a second time", "constant"):
        step(on_device)
        step(on_device)
    with silence():
        T.Affined("image", translate_params=(-5, 0), padding_mode="zeros")(on_device)
        T.Resized("image", (20, 20))(on_device)


def test_a_point_that_is_shown_again(device):
    def pad(point):
        points = voxaug.Points(torch.tensor([point, [np.nan, np.nan]], device=device))
        sample = {"image": torch.zeros(1, 12, 12, device=device), "marks": points}
        T.BorderPadd("image", 2, mode="wrap")(sample)

    with silence():
        pad([2, 9])
    with told_once("key 'marks'"):
        pad([1, 9])


def _cases(counts, device, attach):
    return [
        {
            "image": torch.full((1, 8, 8), float(count), device=device),
            "boxes": attach(torch.tensor([[1.0, 1, 3, 3]], device=device).repeat(count, 1)),
            "labels": torch.arange(count),
            "names": ["nodule"] * count,
        }
        for count in counts
    ]


@pytest.mark.parametrize("counts", [(3, 5), (2, 2), (0, 1)])
@pytest.mark.parametrize("last", [T.Identityd("image"), lambda sample: sample])
def test_decollate_gives_a_sample_for_each_image(counts, last, device):
    cases = _cases(counts, device, lambda boxes: voxaug.Boxes(boxes, "image", ["labels", "names"]))
    samples = monai.data.decollate_batch(T.Compose([T.Flipd("image", 0), last]).batch(cases))
    assert len(samples) == 2
    for sample, count in zip(samples, counts, strict=True):
        assert sample["image"].unique().tolist() == [count]
        assert sample["boxes"].array.tolist() == [[5, 1, 7, 3]] * count
        assert sample["labels"].tolist() == list(range(count))
        assert sample["names"] == ["nodule"] * count


def test_decollate_of_a_loaders_plain_boxes(device):
    chain = T.Compose([T.ClipBoxToImaged("boxes", ["labels", "names"], "image")])
    cases = _cases((3, 5), "cpu", lambda boxes: boxes)
    [batch] = voxaug.Loader(cases, chain, batch_size=2, device=device, shuffle=False)
    assert [len(sample["boxes"]) for sample in monai.data.decollate_batch(batch)] == [3, 5]
