"""Programs that reach into MONAI's classes: subclasses, attributes and submodules."""

import importlib
import pickle

import monai.transforms as M
import numpy as np
import pytest
import torch
from monai.apps.detection.transforms import array as detection

import voxaug.transforms as T
from every_transform import both, sample
from parity import assert_same, assert_values, check, moved, pair, quietly, volume

KEYS = ["image", "label"]


def always_flips(L):
    class Always(L.RandFlipd):
        def randomize(self, data):
            self._do_transform = True

    return Always(KEYS, prob=0.0, spatial_axis=0)


def own_box(L):
    class Corner(L.CropForeground):
        def __init__(self):
            L.CropForeground.__init__(self, allow_smaller=True)

        def compute_bounding_box(self, img):
            start, end = L.CropForeground.compute_bounding_box(self, img)
            return start + 1, end - 2

    step = L.CropForegroundd(KEYS, "image")
    step.cropper = Corner()
    return step


def own_slices(L):
    class Preset(L.CenterSpatialCrop):
        def __init__(self):
            super().__init__(3)

    class Start(Preset):
        def compute_slices(self, spatial_size):
            return (slice(0, 2),) * len(spatial_size)

    return L.Lambdad(KEYS, Start())


def own_width(L):
    class After:
        def compute_pad_width(self, spatial_shape):
            return ((0, 0), *[(0, 2)] * len(spatial_shape))

    class Padding(After, L.SpatialPad): ...

    return L.Lambdad(KEYS, Padding(4))


def own_call(L):
    class ImageOnly(L.RandScaleIntensityd):
        def __call__(self, data):
            self.randomize(None)
            if self._do_transform:
                self.scaler.randomize(None)
                return data | {"image": self.scaler(data["image"], randomize=False)}
            return data

    return ImageOnly(KEYS, 0.5, prob=0.6)


def called_twice(L):
    class RandRotate90d(L.RandRotate90d):
        def __call__(self, data, **kwargs):
            return super().__call__(super().__call__(data))

    return RandRotate90d(KEYS, 0.7)


def edited_helper(L):
    step = L.RandCropByPosNegLabeld(KEYS, "label", 3, num_samples=2)
    step.cropper.spatial_size = 4
    return step


def replaced_method(L):
    step = L.CropForeground()
    step.compute_bounding_box = lambda img: (np.array([1, 1, 1]), np.array([4, 3, 5]))
    return L.Lambdad(KEYS, step)


def made_before_a_subclass(L):
    class Preset(L.RandFlipd):
        def __init__(self):
            super().__init__(KEYS, 0.5, 0)

    step = Preset()

    class Always(Preset):
        def randomize(self, data):
            self._do_transform = True

    return L.Compose([Always(), step])


def edited_within_a_call(L):
    shift = L.ShiftIntensity(0)

    def choose(image):
        shift.offset = float(image[0, 0, 0, 0])
        return image

    return L.Lambdad("image", L.Compose([choose, shift]))


@pytest.mark.parametrize(
    "make",
    [
        always_flips,
        own_box,
        own_slices,
        own_width,
        own_call,
        called_twice,
        edited_helper,
        replaced_method,
        made_before_a_subclass,
        edited_within_a_call,
    ],
)
@pytest.mark.any_monai
def test_what_a_program_overrides_takes_effect(make, device):
    chain = lambda L: L.Compose([make(L), L.RandFlipd(KEYS, 0.5, 1)])
    check(chain, pair((7, 6, 5)), device, seeds=(0, 1), calls=4, inexact=["image"])


def test_such_a_subclass_is_still_one_of_ours_and_is_explained():
    step = always_flips(T)
    assert isinstance(step, T.RandFlipd)
    assert not isinstance(step, T.RandRotated)
    assert not isinstance(M.RandFlipd(KEYS), T.RandFlipd)
    explanation = T.Compose([step]).explain(pair((3, 4)))
    assert explanation == "Always: foreign (MONAI's own, since it overrides randomize)"


def test_a_subclass_that_only_sets_arguments_stays_native():
    class Preset(T.RandRotated):
        def __init__(self):
            super().__init__(KEYS, 0.3, prob=1, millimetres=True)
            self.x = "its own"

    assert T.Compose([Preset()]).explain(pair((5, 4, 3))).startswith("RandRotated: fused")
    assert Preset().x == "its own"


def test_a_call_without_lazy_works_in_monais_chain():
    class Plain(T.Flipd):
        def __call__(self, data):
            return super().__call__(data)

    assert_same(M.Compose([Plain(KEYS, 0)])(pair((3, 4))), T.Flipd(KEYS, 0)(pair((3, 4))))


def test_a_helper_that_changes_after_a_chain_has_run_is_noticed():
    step = T.RandSpatialCropd(KEYS, 3)
    chain, cropper = T.Compose([step]), step.cropper
    assert chain(pair((7, 6)))["image"].shape == (2, 3, 3)
    assert "fused" in chain.explain(pair((7, 6)))
    cropper.roi_size = 5
    for same in (chain, pickle.loads(pickle.dumps(chain))):
        assert same(pair((7, 6)))["image"].shape == (2, 5, 5)


LAST_DRAWS = {
    "RandAdjustContrastd": "adjuster.gamma_value",
    "RandAxisFlipd": "flipper._axis",
    "RandBiasFieldd": "rand_bias_field._coeff",
    "RandCoarseDropoutd": "dropper.hole_coords",
    "RandCropByLabelClassesd": "cropper.centers",
    "RandCropByPosNegLabeld": "cropper.centers",
    "RandCropBoxByPosNegLabeld": "centers",
    "RandAffined": "rand_affine.rand_affine_grid.affine",
    "Rand2DElasticd": "rand_2d_elastic.deform_grid.rand_mag",
    "Rand3DElasticd": "rand_3d_elastic.sigma rand_3d_elastic.magnitude",
    "RandFlipd": "_do_transform",
    "RandGaussianSharpend": "rand_sharpen.x1 rand_sharpen.z2 rand_sharpen.a",
    "RandGaussianSmoothd": "rand_smooth.x rand_smooth.y rand_smooth.z",
    "RandHistogramShiftd": "shifter.floating_control_points shifter.reference_control_points",
    "RandRotated": "rand_rotate.x rand_rotate.y rand_rotate.z",
    "RandRotate90d": "_rand_k _do_transform",
    "RandRotateBox90d": "_rand_k",
    "RandScaleIntensityd": "scaler.factor _do_transform",
    "RandShiftIntensityd": "shifter._offset",
    "RandSimulateLowResolutiond": "sim_lowres_tfm.zoom_factor",
    "RandSpatialCropd": "cropper._size cropper._slices",
    "RandSpatialCropSamplesd": "cropper.cropper._slices",
    "RandWeightedCropd": "cropper.centers",
    "RandZoomd": "rand_zoom._zoom",
}


def numbers_at(step, path):
    for name in path.split("."):
        step = getattr(step, name)
    flat = np.array(step, object).ravel() if not torch.is_tensor(step) else step.ravel().tolist()
    ends = [(one.start or 0, one.stop or 0) if isinstance(one, slice) else one for one in flat]
    return np.array(ends, float).ravel()


@pytest.mark.parametrize(("name", "paths"), LAST_DRAWS.items())
def test_the_last_draws_are_monais(name, paths, device, exact_fields):
    gated = {"prob": 0.6} if name in ("RandFlipd", "RandRotate90d", "RandRotated") else {}
    ours, theirs = both(name, **gated)
    chain = T.Compose()
    chain.transforms = [ours]
    for _ in range(6):
        chain(moved(sample(), device))
        quietly(theirs, sample())
        for path in paths.split():
            np.testing.assert_allclose(numbers_at(ours, path), numbers_at(theirs, path), atol=1e-6)
    assert "foreign" not in chain.explain(sample())


def test_the_map_of_an_affine_step_can_be_read_and_applied():
    image, steps = volume((1, 9, 8)), [L.RandAffine(1, 0.5, scale_range=0.1) for L in (T, M)]
    for step in steps:
        step.set_random_state(0)(image)
    ours, theirs = (step.rand_affine_grid for step in steps)
    assert_values(ours.get_transformation_matrix(), theirs.get_transformation_matrix(), 1e-6)
    assert (ours.rotate_params, ours.scale_params) == (theirs.rotate_params, theirs.scale_params)


def test_helpers_and_methods_of_monais_are_there():
    image = pair((7, 6, 5))["label"]
    boxes = (L.CropForegroundd(KEYS, "label").cropper.compute_bounding_box(image) for L in (T, M))
    assert_same(*boxes)
    assert T.SpatialPad(9).compute_pad_width((7, 6)) == M.SpatialPad(9).compute_pad_width((7, 6))
    assert T.SpatialCrop.compute_slices((3, 3), (2, 2)) == M.Crop.compute_slices((3, 3), (2, 2))
    assert isinstance(T.SpatialPadd(KEYS, 9), M.Padd)
    assert T.Flip.backend == M.Flip.backend
    with pytest.raises(AttributeError, match="'Flip' object has no attribute 'cropper'"):
        _ = T.Flip().cropper


@pytest.mark.parametrize(
    ("module", "name", "expected"),
    [
        ("transforms.utils", "allow_missing_keys_mode", M.allow_missing_keys_mode),
        ("transforms.compose", "Compose", T.Compose),
        ("transforms.transform", "MapTransform", M.MapTransform),
        ("transforms.spatial.dictionary", "SpacingD", T.Spacingd),
        ("transforms.post.dictionary", "ProbNMSd", M.ProbNMSd),
        ("transforms", "ResizeBox", detection.ResizeBox),
    ],
)
@pytest.mark.any_monai
def test_submodules_have_our_classes_and_monais_others(module, name, expected):
    assert getattr(importlib.import_module(f"voxaug.{module}"), name) is expected
    names = {}
    exec(f"from voxaug.{module} import {name}, {name} as again", names)
    assert names["again"] is expected


def test_to_numpy_gives_c_order():
    turned = torch.arange(24.0).reshape(2, 3, 4).permute(0, 2, 1)
    for result in (T.ToNumpy()(turned), T.EnsureType("numpy")(turned)):
        assert result.flags.c_contiguous
        assert_values(result, turned)


def test_the_weights_of_some_of_add_up_to_one():
    assert T.SomeOf([T.Flip(0), T.Flip(1)], weights=(1, 3)).weights == (0.25, 0.75)


def test_a_choice_of_identity_is_inverted_on_numpy():
    data = {"image": np.ones((1, 3, 4))}
    choice = T.OneOf([T.Identityd("image")])
    assert_same(choice.inverse(choice(data)), data)
