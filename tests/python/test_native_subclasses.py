"""Subclasses that stay native despite an override: by an argument MONAI lacks, or a pickle."""

import copy
import io
import json
import pickle
import warnings

import monai.transforms as M
import numpy as np
import pytest
import torch

import voxaug.transforms as T
from parity import assert_same, assert_values, pair
from stored import FIXTURES, two_calls, unpickled

KEYS = ["image", "label"]


class NeverRotates(T.RandRotated):
    def randomize(self, data=None):
        self._do_transform = False


class InMillimetres(NeverRotates):
    def __init__(self, *args):
        self.made = getattr(self, "made", 0) + 1
        super().__init__(*args, millimetres=True)


def assert_same_draws(step, expected):
    chains = [T.Compose([one]).set_random_state(3) for one in (step, expected)]
    for _ in range(3):
        assert_same(*(chain(pair((7, 6, 5))) for chain in chains))


@pytest.mark.parametrize(
    ("name", "args", "own"),
    [
        ("RandRotated", (KEYS, 0.5, 0.5, 0, 0.8), {"millimetres": True}),
        ("RandRotated", (KEYS, 0.5, 0.5, 0, 0.8), {"mode": ("bilinear", "label")}),
        ("RandAffined", (KEYS, 4, 0.8, 0.5), {"isotropic_scale": True, "scale_range": 0.2}),
        ("RandAffined", (KEYS, 4, 0.8, 0.5), {"mode": "nearest-exact"}),
        ("RandZoomd", (KEYS, 0.8), {"mode": 3}),
        ("RandGaussianSmoothd", ("image",), {"channel_prob": 0.5}),
        ("RandCropByPosNegLabeld", (KEYS, "label", 4), {"pad_value": 0}),
    ],
)
def test_an_argument_that_monai_lacks_keeps_a_subclass_native(name, args, own):
    class Own(getattr(T, name)):
        def randomize(self, *args, **kwargs):
            raise AssertionError

    with pytest.warns(UserWarning, match=f"Own: .* randomize .* {next(iter(own))}") as caught:
        step = Own(*args, **own)
    assert [warning.filename for warning in caught] == [__file__]
    assert isinstance(step, Own)
    assert isinstance(step, getattr(T, name))
    assert_same_draws(step, getattr(T, name)(*args, **own))


def test_such_a_step_is_made_once_and_can_be_copied():
    with pytest.warns(UserWarning, match="randomize .* millimetres"):
        step = InMillimetres(KEYS, 0.5, 0, 0, 1)
    pickled = (pickle.loads(pickle.dumps(step, protocol)) for protocol in (2, 5))
    for same in (step, copy.deepcopy(step), *pickled):
        assert isinstance(same, InMillimetres)
        assert same.made == 1
        assert_same_draws(same, T.RandRotated(KEYS, 0.5, prob=1, millimetres=True))


@pytest.mark.parametrize(
    ("more", "own"),
    [
        ((), {"millimetres": False, "surroundings": False}),
        ((True, "bilinear", "border", False, np.float32, False, False, False), {}),
    ],
)
def test_an_own_keyword_at_its_default_leaves_the_override_in_effect(more, own):
    with warnings.catch_warnings():
        warnings.simplefilter("error")
        step = NeverRotates(KEYS, 0.5, 0, 0, 1, *more, **own)
    assert type(step) is NeverRotates
    assert_values(step(pair((5, 4, 3)))["image"], pair((5, 4, 3))["image"])


def test_a_keyword_that_monai_passes_on_leaves_the_override_in_effect():
    class After(T.SpatialPad):
        def compute_pad_width(self, spatial_shape):
            return ((0, 0), (0, 1))

    assert After(9, value=7)(torch.zeros(1, 2)).tolist() == [[0, 0, 7]]


def test_restore_values_keeps_a_subclass_of_invertd_ours():
    class Own(T.Invertd):
        def key_iterator(self, data, *extra):
            raise AssertionError

    chain, data = T.NormalizeIntensityd("image"), pair((4, 3))
    with pytest.warns(UserWarning, match="key_iterator .* restore_values"):
        step = Own("image", chain, restore_values=True)
    assert_values(step(chain(data))["image"], data["image"], 1e-4)


def test_a_parent_without_an_override_keeps_its_own_arguments():
    class Preset(T.RandRotated):
        def __init__(self):
            T.RandRotated.__init__(self, KEYS, 0.5, prob=1, millimetres=True)

    before = Preset()

    class Never(Preset):
        def randomize(self, data=None): ...

    with warnings.catch_warnings():
        warnings.simplefilter("error")
        after = Preset()
    for step in (before, after):
        assert T.Compose([step]).explain(pair((5, 4, 3))).startswith("RandRotated: fused")
        assert_same_draws(step, T.RandRotated(KEYS, 0.5, prob=1, millimetres=True))


def test_a_step_that_was_made_before_its_class_was_rebased_can_be_copied():
    class Preset(T.RandFlipd): ...

    before = Preset(KEYS, prob=1)

    class Never(Preset):
        def randomize(self, data=None): ...

    assert_same_draws(copy.deepcopy(before), before)


def test_a_step_that_stays_native_keeps_its_mixins_and_its_call():
    registered = []

    class Before:
        def __init_subclass__(cls):
            super().__init_subclass__()
            registered.append(cls)

        def __init__(self, angle):
            super().__init__(KEYS, angle, prob=1, mode="label")

    class After:
        mark = "set"

    class Own(Before, T.RandRotated, After):
        def randomize(self, data=None):
            super().randomize(data)

        def __call__(self, data):
            self.randomize()
            return super().__call__(data) | {"mark": self.mark}

    with pytest.warns(UserWarning, match="randomize .* mode"):
        result = M.Compose([Own(0.5)])(pair((5, 4, 3)))
    assert (result["mark"], result["label"].dtype) == ("set", torch.uint8)
    assert registered == [Own]


def with_subclass(stored, subclass):
    """A release pickled a subclass as it did our class, but for the name."""

    class Unpickler(pickle.Unpickler):
        def find_class(self, module, name):
            found = super().find_class(module, name)
            return subclass if found is subclass._replaces else found

    return Unpickler(io.BytesIO(stored)).load()


@pytest.mark.parametrize(
    ("name", "method"),
    [
        ("RandRotated", "randomize"),
        ("RandCropByPosNegLabeld", "randomize"),
        ("Spacingd", "key_iterator"),
        ("Lambdad", "key_iterator"),
    ],
)
def test_a_subclass_that_a_release_pickled_opens_as_native(name, method):
    folder = FIXTURES / "0.1.0"
    own = type("Own", (getattr(T, name),), {method: lambda *args: 1 / 0, "__module__": __name__})
    with pytest.warns(UserWarning, match=f"Own: .* {method} cannot take effect, .* pickled"):
        chain = with_subclass(unpickled(folder / "chains.pickle.xz")[name], own)
    assert type(chain.transforms[0]) is own._Native
    data = unpickled(folder / "inputs.pickle.xz")["sample"]
    expected = json.loads((folder / "digests.json").read_text())[name]
    assert two_calls(copy.deepcopy(chain), data) == two_calls(chain, data) == expected


def test_such_a_step_keeps_its_draws_if_its_call_uses_randomize():
    class Own(T.RandRotated):
        def randomize(self, data=None):
            super().randomize(data)

        def __call__(self, data):
            self.randomize()
            return super().__call__(data)

    plain = T.RandRotated(KEYS, 0.5, prob=1)
    with pytest.warns(UserWarning, match="pickled"):
        step = with_subclass(pickle.dumps(plain), Own)
    plain.randomize()
    assert_same(step(pair((5, 4, 3))), plain(pair((5, 4, 3))))


class Unnormalized(T.NormalizeIntensity):
    """MONAI's step has the same attributes as ours."""

    def _mean(self, values):
        return 0.0

    def _std(self, values):
        return 1.0


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_rebased_step_keeps_its_override_in_a_copy():
    data = pair((5, 4, 3))
    for step in (T.Lambdad("image", Unnormalized()), NeverRotates(KEYS, 0.5, prob=1)):
        for same in (pickle.loads(pickle.dumps(step)), copy.deepcopy(step), copy.copy(step)):
            assert_values(same(data)["image"], data["image"])
