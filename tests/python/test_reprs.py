"""The repr of steps, chains, images and loaders."""

import copy
import pickle

import monai.transforms
import numpy as np
import pytest
import torch

import every_transform
import voxaug
import voxaug.data
import voxaug.transforms as T
from voxaug._command._messages import one_line


def halve(image):
    return image / 2


@pytest.mark.parametrize(
    "call",
    [
        "RandFlip()",
        "RandFlipd(keys=('image', 'label'), prob=0.5, spatial_axis=[0, 1])",
        "CastToType(dtype=np.uint8)",
        "CastToType(dtype=torch.float16)",
        "NormalizeIntensity(subtrahend=array([1.0, 2.0]))",
        "RandLambdad(keys=('image', 'label'), func=halve, prob=0.2)",
        "BoxToMask(ellipse_mask=True)",
        "Compose([])",
        "Compose([\n    Flip(),\n    halve,\n], lazy=True)",
        "OneOf([\n    Flip(),\n    Compose([\n        Flip(),\n    ]),\n], weights=(0.25, 0.75))",
        "OneOf([\n    Flip(),\n    halve,\n])",
        "SomeOf([\n    Flip(),\n    halve,\n], num_transforms=(0, 1))",
        "Invert(transform=Compose([\n    Flip(),\n]), nearest_interp=False)",
    ],
)
def test_a_repr_is_the_call(call):
    assert repr(eval(call, vars(T) | globals() | {"array": np.array})) == call


def test_defaults_are_left_out_and_assignments_show():
    step = T.RandRotate90(prob=0.1, spatial_axes=[0, 1])
    assert repr(step) == "RandRotate90()"
    step.max_k = np.int64(2)
    assert repr(step) == "RandRotate90(max_k=2)"


def test_every_repr_builds_its_step_again_and_changes_nothing():
    for name in every_transform.ARGUMENTS.keys() - {"Lambdad", "RandLambdad"}:
        step = every_transform.make(name)
        before = pickle.dumps(step), vars(step).copy().keys()
        again = eval(repr(step), vars(T) | {"np": np, "inf": np.inf})
        assert T.Compose([again]).to_config() == T.Compose([copy.deepcopy(step)]).to_config()
        assert (pickle.dumps(step), vars(step).keys()) == before


def test_large_arguments_are_abbreviated():
    assert repr(T.MaskIntensity(np.ones((1, 9, 9), bool))) == (
        "MaskIntensity(mask_data=<ndarray of shape (1, 9, 9), bool>)"
    )
    assert repr(T.LabelFilter([*range(1, 99)])) == "LabelFilter(applied_labels=[1, 2, 3, ...])"


def test_steps_that_are_not_ours():
    class Mirror(T.Flip):
        def __init__(self):
            super().__init__(spatial_axis=1)

    theirs = monai.transforms.OneOf([monai.transforms.ToPIL()], lazy=True)
    assert repr(T.Compose([Mirror(), theirs])).splitlines() == [
        "Compose([",
        "    Mirror(spatial_axis=1),",
        "    monai.OneOf([",
        "        monai.ToPIL(...),",
        "    ], lazy=True),",
        "])",
    ]


def test_an_error_in_monais_chain_still_names_the_step():
    class Failing(T.Flip):
        def __call__(self, img):
            raise KeyError("x")

    with pytest.raises(RuntimeError) as caught:
        monai.transforms.Compose([Failing()])(np.ones((1, 2)))
    assert one_line(caught.value) == "Failing: KeyError: 'x'"


def test_images_show_their_geometry_and_no_voxel(tmp_path):
    # A tensor on this device has no values that could be read.
    empty = torch.empty(1, 4, 5, device="meta")
    assert repr(voxaug.Image(empty, np.diag([0.5, -2, 3, 1]))) == (
        "<Image of shape (1, 4, 5), float32, on meta, spacing 0.5 x 2 x 3 mm>"
    )
    assert repr(voxaug.Image(np.zeros((1, 4), "u1"))) == "<Image of shape (1, 4), uint8>"
    voxaug.save(path := tmp_path / "a.nii", np.zeros((4, 5, 6), "i2"), np.diag([1, 1, 2.5, 1]))
    assert repr(voxaug.open(path)) == (
        f"<Volume of shape (4, 5, 6), int16, spacing 1 x 1 x 2.5 mm, in {path}>"
    )


@pytest.mark.gpu
def test_an_image_on_a_gpu():
    on_gpu = T.ToDevice("cuda")(voxaug.Image(np.zeros((1, 4), "f4")))
    assert repr(on_gpu) == "<Image of shape (1, 4), float32, on cuda:0>"


def test_loaders_prepare_no_case():
    cases, chain = [{"image": "absent.nii"}] * 3, T.Compose([T.LoadImaged("image")])
    loader = voxaug.Loader(cases, chain, 2, seed=7, shuffle=False, num_workers=0)
    loader.set_epoch(4)
    assert repr(loader) == (
        "<Loader of 3 cases, batch_size=2, device='cpu', shuffle=False, num_workers=0, seed=7, "
        "epoch=4>"
    )
    assert repr(voxaug.data.DataLoader(voxaug.data.Dataset(cases, chain), batch_size=2)) == (
        "<DataLoader of <Dataset of 3 items, 1 step>, batch_size=2, num_workers=0>"
    )
    assert repr(voxaug.data.CacheDataset(cases, chain, cache_num=0, progress=False)) == (
        "<CacheDataset of 3 items, 1 step>"
    )
