"""An error says what was probably meant."""

import numpy as np
import pytest

import voxaug
import voxaug.transforms as T

VOXELS = np.ones((1, 4, 4), "f4")


@pytest.mark.parametrize(
    ("call", "nearest"),
    [
        (lambda: T.RandFlipd("image", spatial_axes=0), "spatial_axis"),
        (lambda: T.LoadImage(ensure_chanel_first=True), "ensure_channel_first"),
        (lambda: T.Lambdad("image", fun=abs), "func"),
        (lambda: T.Compose([], lasy=True), "lazy"),
        (lambda: voxaug.Loader([], [], batchsize=2), "batch_size"),
        (lambda: voxaug.load("a.dcm", unpack_mosaics=True), "unpack_mosaic"),
    ],
)
def test_a_misspelt_keyword_gets_the_nearest(call, nearest):
    with pytest.raises(TypeError, match=f"unexpected keyword .*; the nearest is '{nearest}'"):
        call()


@pytest.mark.parametrize(
    "step", [T.SpatialPad(6), T.BorderPad(1), T.DivisiblePad(3), T.CropForeground(margin=1)]
)
@pytest.mark.parametrize(
    ("keyword", "advice"), [("constant_value", "; the nearest is 'constant_values'"), ("keys", "")]
)
def test_a_call_of_an_array_form_takes_only_that_forms_keywords(step, keyword, advice):
    with pytest.raises(TypeError) as caught:
        step(VOXELS, **{keyword: 1})
    expected = f"{type(step).__name__}: got an unexpected keyword argument {keyword!r}{advice}"
    assert str(caught.value) == expected


@pytest.mark.parametrize(
    "step",
    [
        T.Flipd(["label", "img"]),
        T.Lambdad("img", abs),
        T.CropForegroundd("label", "img"),
        T.RandCropByPosNegLabeld(["label", "img"], "label", 2),
        T.RandCropByPosNegLabeld("label", "img", 2),
        T.LoadImaged("img"),
    ],
)
@pytest.mark.parametrize("way", ["alone", "chain", "batch"])
def test_a_missing_key_gets_the_keys_of_the_sample(step, way):
    call = {
        "alone": step,
        "chain": T.Compose([step]),
        "batch": lambda one: T.Compose([step]).batch([one]),
    }
    with pytest.raises((KeyError, RuntimeError)) as caught:
        call[way]({"label": VOXELS, "image": VOXELS})
    error = caught.value
    while not isinstance(error, KeyError):
        error = error.__cause__
    assert "; the sample has ['label', 'image']" in str(error)


@pytest.mark.parametrize("step", [T.RandFlip(1), T.AsDiscrete(argmax=True), T.LoadImage()])
def test_a_dictionary_for_an_array_form_gets_the_dictionary_form(step):
    for call in (step, T.Compose([step])):
        with pytest.raises(
            TypeError, match=f"got a dictionary; use {type(step).__name__}d with keys"
        ):
            call({"image": VOXELS})


def test_a_path_may_start_with_a_tilde(tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    voxaug.save("~/a.nii", VOXELS, np.eye(4))
    assert (tmp_path / "a.nii").exists()
    for array in (voxaug.load("~/a.nii")[0], voxaug.open("~/a.nii"), T.LoadImage()("~/a.nii")):
        assert array.shape == VOXELS.shape
    for name in ("a.json", "a.yml"):
        (tmp_path / name).write_text('[{"_target_": "Flip"}]')
        assert len(voxaug.from_config(f"~/{name}")) == 1
