"""Successive crops and resamplings as one map."""

import monai
import numpy as np
import pytest
import torch
from monai.data import MetaTensor

import voxaug
import voxaug.transforms as T
from chains import KEYS
from parity import SINGLE, assert_same, assert_values, labels, moved, pair, quietly, volume

MODES = ("bilinear", "nearest")
OVERRIDES = {
    key: {"mode": mode, "padding_mode": "zeros"} for key, mode in zip(KEYS, MODES, strict=True)
}
SHAPE = (21, 19, 17)


def turn(M, **options):
    return M.RandAffined(
        KEYS, prob=1, rotate_range=(0.5,) * 3, mode=MODES, padding_mode="zeros", **options
    )


def crop(M, size=9):
    return M.RandSpatialCropd(KEYS, size)


def run(steps, data, M=T, **options):
    return quietly(M.Compose(steps, **options).set_random_state(1), data)


@pytest.mark.parametrize(
    "make",
    [
        lambda M: [crop(M), turn(M)],
        lambda M: [
            M.Spacingd(KEYS, 1.13, mode=MODES),
            M.Orientationd(KEYS, "RAS"),
            crop(M),
            M.RandFlipd(KEYS, 1, 0),
            turn(M),
            M.CenterSpatialCropd(KEYS, 7),
        ],
        lambda M: [
            M.SpatialPadd(KEYS, 25),
            crop(M, 15),
            M.RandRotate90d(KEYS, 1),
            turn(M),
            turn(M),
        ],
        lambda M: [
            M.Resized(KEYS, (31, 11, 23), mode=MODES),
            M.Zoomd(KEYS, 1.3, mode=MODES),
            turn(M),
        ],
        lambda M: [
            M.RandCropByPosNegLabeld(KEYS, "label", 9, num_samples=3, image_key="image"),
            turn(M),
        ],
        lambda M: [crop(M), M.ShiftIntensityd("image", 3), turn(M)],
        lambda M: [crop(M), M.OneOf([turn(M), turn(M, scale_range=0.2)], overrides=OVERRIDES)],
    ],
)
def test_lazy_chains_are_monais_where_it_is_told_each_mode(make, device):
    theirs = run(
        quietly(make, monai.transforms),
        pair(SHAPE),
        monai.transforms,
        lazy=True,
        overrides=OVERRIDES,
    )
    ours = run(make(T), moved(pair(SHAPE), device), lazy=True)
    for our, their in zip(
        *(r if isinstance(r, list) else [r] for r in (ours, theirs)), strict=True
    ):
        assert_values(our["image"], their["image"], 1e-4)
        assert_values(our["label"], their["label"])
        np.testing.assert_allclose(
            our["image"].affine, their["image"].affine, rtol=SINGLE, atol=SINGLE
        )


def test_a_label_keeps_its_mode(device):
    row = MetaTensor(torch.tensor([[[0, 0, 4, 4]] * 2], dtype=torch.uint8, device=device))
    result = T.Compose([T.Spacing((1, 0.4), mode="nearest")], lazy=True)(row)
    assert result.dtype == torch.uint8
    assert result.unique().tolist() == [0, 4]


def test_two_turns_interpolate_once(device):
    image = moved(volume((1, *SHAPE)), device)
    steps = [T.Affine(0.4, image_only=True), T.Affine(-0.4, image_only=True)]
    assert_values(T.Compose(steps, lazy=True)(image), image, 1e-6)
    assert (T.Compose(steps)(image) - image).abs().mean() > 10


def test_who_decides_on_laziness(device):
    data = moved(pair(SHAPE), device)
    eager, lazy = (run([crop(T), turn(T)], data, lazy=lazy) for lazy in (False, True))
    assert not torch.equal(eager["image"], lazy["image"])
    wishing = [T.RandSpatialCropd(KEYS, 9, lazy=True), turn(T, lazy=True)]
    assert_same(run(wishing, data), eager)
    assert_same(run(wishing, data, lazy=None), lazy)
    assert_same(run([crop(T), turn(T)], data, lazy=None), eager)
    assert_same(T.Compose([crop(T), turn(T)]).set_random_state(1)(data, lazy=True), lazy)

    nested = lambda inner, outer: run([T.Compose([crop(T), turn(T)], lazy=inner)], data, lazy=outer)
    assert_same(nested(True, None), nested(False, True))
    assert_same(nested(True, False), nested(False, None))
    assert not torch.equal(nested(True, None)["image"], nested(True, False)["image"])


def test_overrides_replace_a_mode(device):
    data = moved(pair(SHAPE), device)
    overrides = {"label": {"mode": "nearest", "dtype": torch.uint8}}
    result = run([T.Rotated(KEYS, 0.3)], data, lazy=True, overrides=overrides)
    assert_same(result, run([T.Rotated(KEYS, 0.3, mode=MODES)], data))
    array = run([T.Rotate(0.3)], data["label"], lazy=True, overrides={"mode": "nearest"})
    assert_values(array, result["label"])
    with pytest.raises(voxaug.Error, match="'order' cannot be overridden"):
        run([T.Rotated(KEYS, 0.3)], data, lazy=True, overrides={"label": {"order": 1}})


def test_a_lazy_pad_says_what_lies_outside(device):
    steps = [T.SpatialPad(14, value=-1000), T.Rotate(0.7)]
    result = T.Compose(steps, lazy=True)(torch.ones(1, 6, 6, device=device))
    assert result[0, 0, 0] == -1000
    assert result[0, 7, 7] == 1


def test_a_lone_mean_over_areas_stays_one(device):
    image = moved(volume((1, 40, 40)), device)
    assert_values(
        T.Compose([T.Resize(5), T.Flip(0)], lazy=True)(image), T.Flip(0)(T.Resize(5)(image))
    )


def test_a_lazy_chain_can_be_inverted(device):
    chain = T.Compose([T.CenterSpatialCrop(9), T.Rotate(0.3, mode="nearest")], lazy=True)
    label = moved(labels((1, *SHAPE)), device)
    back = quietly(chain.inverse, chain(label))
    assert back.shape == label.shape
    assert_values(back.affine, label.affine, 1e-9)


@pytest.mark.parametrize(
    "between", [lambda: [], lambda: [T.RandFlipd(KEYS, 1, 0), T.RandRotate90d(KEYS, 1)]]
)
def test_surroundings_need_no_lazy_chain(between, device):
    data = moved(pair(SHAPE), device)
    around = run([crop(T), *between(), turn(T, surroundings=True)], data)
    assert_same(around, run([crop(T), *between(), turn(T)], data, lazy=True))


@pytest.mark.parametrize(
    "make",
    [
        lambda: T.Rotate(0.7, padding_mode="zeros", surroundings=True),
        lambda: T.RandRotate(1, 1, 1, prob=1, padding_mode="zeros", surroundings=True),
        lambda: T.Affine(scale_params=2, padding_mode="zeros", image_only=True, surroundings=True),
        lambda: T.Rand3DElastic((2, 2), (50, 50), prob=1, padding_mode="zeros", surroundings=True),
        lambda: T.OneOf([T.Rotate(0.7, padding_mode="zeros", surroundings=True)]),
        lambda: T.Compose([T.Flip(), T.Rotate(0.7, padding_mode="zeros", surroundings=True)]),
    ],
)
def test_a_turned_patch_reads_the_tissue_around_it(make, device):
    chain = T.Compose([T.CenterSpatialCrop(10), make()]).set_random_state(0)
    assert_values(chain(torch.ones(1, 30, 30, 30, device=device)), torch.ones(1, 10, 10, 10))


def test_surroundings_do_not_merge_what_precedes_the_crop(device):
    image = moved(volume((1, *SHAPE)), device)
    rest = [T.CenterSpatialCrop(9), T.Rotate(0.4, surroundings=True)]
    assert_values(T.Compose([T.Spacing(0.9), *rest])(image), T.Compose(rest)(T.Spacing(0.9)(image)))


@pytest.mark.parametrize(
    "before",
    [
        [],
        [T.Flip()],
        [T.CenterSpatialCrop(4), T.ShiftIntensity(1)],
        [T.CenterSpatialCrop(4), lambda x: x],
    ],
)
def test_lost_surroundings_are_an_error(before):
    with pytest.raises(voxaug.Error, match="surroundings=True needs a crop"):
        T.Compose([*before, T.Rotate(0.3, surroundings=True)])(volume((1, 8, 8)))


@pytest.mark.parametrize("resize", [T.Resize(16, mode="bilinear"), T.Zoom(1.1, mode="nearest")])
def test_a_resize_keeps_the_padding_of_the_turn_before_it(resize, device):
    chain = T.Compose([T.Rotate(0.7, padding_mode="zeros"), resize], lazy=True)
    result = chain(torch.ones(1, 20, 20, device=device))
    assert (result[0, 0, 0], result[0, 8, 8]) == (0, 1)


@pytest.mark.parametrize("mode", ["constant", "edge", "reflect", "maximum"])
@pytest.mark.parametrize(
    "cut", [T.CenterSpatialCrop(6), T.CenterSpatialCrop((6, -1)), T.Rotate(0.6)]
)
def test_a_pad_keeps_hiding_what_was_cut_off(cut, mode, device):
    image = moved(volume((1, 20, 20)), device)
    steps = [cut, T.BorderPad(3, mode), T.Affine(translate_params=1e-6, image_only=True)]
    assert_values(T.Compose(steps, lazy=True)(image), T.Compose(steps)(image), 1e-5)
