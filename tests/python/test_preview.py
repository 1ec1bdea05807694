"""`voxaug.preview`. The layout of the planes is tested through the command."""

import base64
import io
import pickle
import random
import re
import string
import threading
from inspect import signature

import monai.transforms
import numpy as np
import pytest
import torch
from monai.data import MetaTensor
from PIL import Image

import every_transform
import voxaug
import voxaug.transforms as T
from sheets import assert_extents, is_box, is_outline, letters, places_of, planes
from voxaug._loader.global_generators import global_states
from voxaug._preview.font import ink_of

KEYS = ["image", "label"]
BOTH_LIBRARIES = pytest.mark.parametrize("lib", [T, monai.transforms], ids=["voxaug", "monai"])


def noise(*shape):
    return np.random.default_rng(0).integers(0, 256, shape).astype(np.float32)


def voxels(plane, size):
    """The grey of each voxel of a square 2D patch."""
    step = len(plane) // size
    return plane[step // 2 :: step, step // 2 :: step, 0]


def marked():
    """A sample in which flips along both axes show."""
    image = np.zeros((1, 4, 4), np.float32)
    image[0, 0, 0] = 100
    return image


@BOTH_LIBRARIES
@pytest.mark.parametrize("lazy", [False, True])
def test_the_patches_are_those_of_the_seeded_chain(lib, lazy):
    steps = [
        lib.RandRotated("image", 1, prob=1),
        lib.RandZoomd("image", 0.5, 0.7, mode="bilinear"),
        lib.RandSpatialCropSamplesd("image", 8, 2),
    ]
    chain, sample = lib.Compose(steps, lazy=lazy), {"image": MetaTensor(noise(1, 20, 20))}
    picture = voxaug.preview(chain, sample, count=3, seed=5, window=(0, 255))
    chain.set_random_state(5)
    patches = [*chain(sample), *chain(sample)][:3]
    for plane, patch in zip(planes(picture.pixels)[1:], patches, strict=True):
        np.testing.assert_array_equal(voxels(plane, 8), np.rint(patch["image"][0].numpy()))


@BOTH_LIBRARIES
@pytest.mark.parametrize("form", ["dictionary", "array"])
def test_the_fired_steps_are_those_that_show_in_each_patch(lib, form):
    ending, keys = ("d", ["image"]) if form == "dictionary" else ("", [])

    def make(name, *args, **kwargs):
        return getattr(lib, name + ending)(*keys, *args, **kwargs)

    branches = [make("Flip", 1), lib.Compose([make("ShiftIntensity", 10)])]
    chain = lib.Compose(
        [
            make("RandSpatialCropSamples", 4, 3),
            make("RandFlip", 0.5, 0),
            lib.OneOf(branches),
            make("RandLambda", lambda image: image + 50, prob=0.5),
        ]
    )
    sample = {"image": marked()} if keys else marked()
    picture = voxaug.preview(chain, sample, count=12, window=(0, 255))
    for plane, fired in zip(planes(picture.pixels)[1:], picture.fired, strict=True):
        patch = voxels(plane, 4)
        row, column = divmod(patch.argmax(), 4)
        shows = {
            "RandSpatialCropSamples": True,
            "RandFlip": row == 3,
            "Flip": column == 3,
            "ShiftIntensity": patch.min() in (10, 60),
            "RandLambda": patch.min() >= 50,
        }
        assert fired == tuple(name + ending for name in shows if shows[name])
    assert len(set(picture.fired)) > 4


def test_every_native_step_says_whether_it_fired():
    sample, tried = every_transform.sample(), 0
    for name in every_transform.ARGUMENTS:
        if "prob" in signature(getattr(T, name)).parameters:
            tried += 1
            for prob in (0, 1):
                step = every_transform.make(name, prob=prob)
                picture = voxaug.preview(step, sample, count=1, image_key="mask", label_key=None)
                assert picture.fired == [(name,) * prob]
    assert tried > 30


def test_the_fired_steps_of_nnunets_recipe_are_those_that_it_logs():
    chain = voxaug.recipes.nnunet((16, 16))
    sample = {"image": noise(1, 32, 32), "label": (noise(1, 32, 32) > 200).astype(np.uint8)}
    fired = voxaug.preview(chain, sample, count=12).fired
    chain.set_random_state(0)
    logs = [np.ravel(chain(sample | {"_draws": None}))[0]["_draws"] for _ in fired]
    assert fired == [tuple(entry["step"] for entry in log) for log in logs]
    assert any("RandAffined" in names for names in fired)


def test_a_step_that_takes_all_patches_leaves_the_fired_steps_unknown():
    class Last(monai.transforms.traits.ReduceTrait):
        def __call__(self, patches):
            return patches[-1]

    chain = monai.transforms.Compose([T.RandSpatialCropSamples(2, 3), Last()])
    with pytest.warns(UserWarning, match="Last takes all the patches"):
        assert voxaug.preview(chain, marked(), count=2).fired == [("unknown",)] * 2


def test_a_step_that_monai_runs_for_us_says_whether_it_fired():
    step = T.RandFlipd("image", 0.5, 0)
    step.flipper = monai.transforms.Flip(0)
    picture = voxaug.preview([step], {"image": marked()})
    flipped = [voxels(plane, 4)[3, 0] > 0 for plane in planes(picture.pixels)[1:]]
    assert picture.fired == [("RandFlipd",) * int(one) for one in flipped]
    assert len(set(flipped)) == 2


def test_the_sheet_names_the_steps_the_classes_and_the_window():
    label = np.zeros((1, 8, 8), np.uint8)
    label[0, :2], label[0, 6:] = 1, 7
    chain = [T.RandFlipd(KEYS, 0.5)]
    options = {"count": 4, "window": (-5, 250), "class_names": ["air", "Lébér"], "channel": 1}
    picture = voxaug.preview(chain, {"image": noise(2, 8, 8), "label": label}, **options)
    sheet, flips = picture.pixels, picture.fired.count(("RandFlipd",))
    assert 0 < flips < 4
    assert len(places_of("RandFlipd", sheet)) == flips
    assert len(places_of("No step fired", sheet)) == 4 - flips
    assert places_of("Patch 4: 8x8, channel 1 of 2", sheet)
    assert places_of("250", sheet)
    assert not places_of("air", sheet)
    for text, row in (("1 Leber", 0), ("class 7", -1)):
        ((top, left),) = places_of(text, sheet)
        np.testing.assert_array_equal(sheet[top, left - 10], planes(sheet)[0][row, 0])


def test_each_printable_character_has_a_glyph_of_its_own():
    characters = string.printable.strip() + " "
    assert len({ink_of(character).tobytes() for character in characters}) == len(characters) == 95


def test_an_outline_leaves_the_inside_of_its_label_visible():
    image, label = noise(1, 8, 8), np.zeros((1, 8, 8), np.uint8)
    label[0, 2:6, :4] = 1
    (plain,) = planes(voxaug.preview([], {"image": image}).pixels)
    (outlined,) = planes(voxaug.preview([], {"image": image, "label": label}).pixels)
    expected = np.zeros((560, 560), bool)
    expected[140:420, :280] = True
    expected[142:418, 2:278] = False
    np.testing.assert_array_equal((plain != outlined).any(axis=2), expected)


@BOTH_LIBRARIES
def test_nothing_of_the_users_changes(lib, tmp_path):
    def brighten(sample):
        sample["image"] += np.random.rand() + random.random() + torch.rand(()).item()  # noqa: NPY002
        sample["notes"].append("seen")
        return sample

    def make():
        inner = lib.RandShiftIntensity(5, prob=1).set_random_state(1)
        steps = [brighten, lib.Lambdad("image", inner), lib.RandGaussianNoised("image", 1)]
        return lib.Compose(steps).set_random_state(3)

    chain, sample = make(), {"image": marked(), "notes": []}
    before = pickle.dumps(sample), global_states(), chain.transforms
    first = voxaug.preview(chain, sample, count=2)
    voxaug.preview([*chain.transforms, lib.SaveImaged("image", output_dir=tmp_path)], sample)
    assert (pickle.dumps(sample), global_states(), chain.transforms) == before
    assert not [*tmp_path.iterdir()]
    np.testing.assert_array_equal(voxaug.preview(chain, sample, count=2).pixels, first.pixels)
    assert torch.equal(chain(sample, start=1)["image"], make()(sample, start=1)["image"])


def test_a_step_that_cannot_be_copied():
    class Locked:
        def __init__(self):
            self.lock = threading.Lock()

        def __call__(self, sample):
            return sample

    class RandLocked(Locked, monai.transforms.Randomizable): ...

    sample = {"image": marked(), "handle": threading.Lock()}
    assert voxaug.preview([Locked(), T.RandFlipd("image", 1)], sample).fired[0] == ("RandFlipd",)
    with pytest.raises(voxaug.Error, match="cannot copy RandLocked"):
        voxaug.preview([RandLocked()], sample)


def test_a_step_that_needs_what_a_random_one_makes():
    class RandNamed(monai.transforms.Randomizable):
        def __call__(self, sample):
            return sample | {"mask": sample["image"] > 0}

    picture = voxaug.preview([RandNamed(), T.Flipd("mask")], {"image": marked()}, count=1)
    assert (picture.fired, len(planes(picture.pixels))) == ([("RandNamed",)], 2)


def test_a_chain_with_its_own_call_is_one_step(phantom_files):
    class Mine(T.Compose):
        def __call__(self, sample):
            return super().__call__(sample)

    chain = Mine([T.LoadImaged(KEYS, ensure_channel_first=True), T.RandFlipd(KEYS, 1, 0)])
    picture = voxaug.preview(chain, phantom_files[0], count=1)
    assert (picture.fired, len(planes(picture.pixels))) == ([("Mine",)], 3)


def test_a_plain_rgb_array_looks_as_in_imshow():
    rgb = noise(3, 7, 10)
    sheet = voxaug.preview(T.ToTensor(), rgb, window=(0, 255)).pixels
    np.testing.assert_array_equal(planes(sheet)[0][::56, ::56], np.moveaxis(rgb, 0, -1))
    assert letters(sheet) == [""]
    (green,) = planes(voxaug.preview([], rgb, window=(0, 255), channel=1).pixels)
    np.testing.assert_array_equal(green[::56, ::56, 2], rgb[1])


def test_any_kind_of_sample_gives_the_same_sheet(phantom_files, tmp_path, device):
    path = tmp_path / "image.nii"
    voxaug.save(path, *voxaug.load(phantom_files[0]["image"]))
    steps = [T.EnsureChannelFirst(), T.RandSpatialCrop(16), T.ToDevice(device)]
    expected = voxaug.preview([T.LoadImage(), *steps], path, count=2).pixels
    assert letters(expected)[:3] == ["AR", "SR", "SA"]
    for sample in (T.LoadImage()(path), T.LoadImage(as_image=True)(path), voxaug.open(path)):
        np.testing.assert_array_equal(voxaug.preview(steps, sample, count=2).pixels, expected)


@pytest.mark.parametrize("how", ["attached", "named by a step", "named by box_key"])
def test_boxes(how):
    boxes = np.array([[1.0, 2, 5, 4]], np.float32)
    sample = {"image": noise(1, 8, 8), "label": np.array([3]), "b": boxes}
    if how == "attached":
        picture = voxaug.preview(T.Flipd("image", 1), sample | {"b": voxaug.Boxes(boxes)})
    elif how == "named by a step":
        picture = voxaug.preview(T.FlipBoxd("image", "b", "image", 1), sample)
    else:
        picture = voxaug.preview([], sample | {"b": np.array([[1, 4, 5, 6]])}, box_key="b")
    assert_extents(planes(picture.pixels), is_box, [np.array([1, 4, 5, 6]) / 8])
    assert places_of("box", picture.pixels)


def test_a_class_is_no_label_map():
    for label in (2, "liver", torch.tensor([0, 1])):
        (plane,) = planes(voxaug.preview([], {"image": marked(), "label": label}).pixels)
        assert not is_outline(plane).any()


def test_a_file_and_a_notebook_get_the_pixels(tmp_path):
    picture = voxaug.preview(T.OneOf([lambda image: image]), marked(), count=1)
    picture.save(str(tmp_path / "a.png"))
    page = picture._repr_html_()
    embedded = base64.b64decode(re.search(r'base64,([^"]+)"', page)[1])
    assert embedded == picture._repr_png_() == (tmp_path / "a.png").read_bytes()
    np.testing.assert_array_equal(Image.open(io.BytesIO(embedded)), picture.pixels)
    assert "<li>&lt;lambda&gt;</li>" in page
    assert repr(picture).startswith("<Preview with 1 patch, ")
    with pytest.raises(voxaug.Error, match=r"must end in \.png"):
        picture.save(tmp_path / "a.jpg")


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"chain": "btcv.json"}, "expected a chain, a step or a list of steps, got str"),
        ({"count": 0}, "count must be at least 1"),
        ({"seed": None}, "seed must be an integer"),
        ({"channel": 1}, "no channel 1: the image has 1 channel"),
        ({"window": (1, 1)}, "low value first"),
        ({"window": 400}, "two numbers"),
        ({"class_names": {"liver": 1}}, "by class number"),
        ({"image_key": "ct"}, r"no 'ct', only \['image'\]"),
        ({"label_key": "seg"}, "no 'seg'"),
        ({"box_key": "box"}, "no 'box'"),
        ({"sample": {"image": "ct.nii"}}, "to give an image, got str"),
        ({"sample": [{"image": "ct.nii"}] * 2}, "one sample, got a list of 2"),
        ({"sample": np.zeros((4, 4))}, "channels and two or three axes"),
        ({"chain": T.RandFlipd("seg")}, "seg"),
    ],
)
def test_mistakes(changes, message):
    with pytest.raises(voxaug.Error, match=message):
        voxaug.preview(**{"chain": [], "sample": {"image": marked()}} | changes)
