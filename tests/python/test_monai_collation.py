"""`list_data_collate` and `decollate_batch` give what MONAI's give."""

from collections import namedtuple

import monai
import numpy as np
import pytest
import torch
from monai.data import MetaTensor

import voxaug.data as D
import voxaug.transforms as T
from parity import assert_same, pair

SIDES = [D, monai.data]
Place = namedtuple("Place", "x name")


def odd_samples():
    return [
        pair((3, 4))
        | {
            "number": k,
            "real": k / 2,
            "flag": k > 0,
            "either": k and k / 2,
            "scalar": np.float32(k),
            "text": f"case {k}",
            "texts": ["a", f"{k}"],
            "mixed": (k, "a", [1.5, 2]),
            "place": Place(k, "b"),
            "nested": {"array": np.arange(3) + k, "tensor": torch.tensor(k)},
            "complex": torch.ones(2).cfloat(),
        }
        for k in range(3)
    ]


def types_in(value):
    inner = value.values() if isinstance(value, dict) else value
    return (
        type(value),
        [*map(types_in, inner)] if isinstance(value, dict | list | tuple) else None,
    )


@pytest.mark.parametrize("form", ["samples", "patches", "tuples", "no complex"])
@pytest.mark.any_monai
def test_collation_is_monais(form, tracking):
    samples = odd_samples()
    if form != "samples":
        samples = [{key: one[key] for key in one if key != "complex"} for one in samples]
    batch = {"patches": [samples, samples], "tuples": [(s["image"], 1) for s in samples]}
    ours, theirs = (data.list_data_collate(batch.get(form, samples)) for data in SIDES)
    assert_same(ours, theirs)
    assert types_in(ours) == types_in(theirs)


def test_collation_keeps_a_gradient():
    weight = torch.ones(1, 2, requires_grad=True)
    D.list_data_collate([{"pred": weight * 2}, {"pred": weight * 3}])["pred"].sum().backward()
    assert weight.grad.tolist() == [[5, 5]]


@pytest.mark.parametrize("detach", [True, False])
@pytest.mark.parametrize(
    ("more", "options"),
    [
        ({}, {}),
        ({"epoch": 3, "loss": torch.tensor(0.5), "none": None, "empty": []}, {"fill_value": 0}),
        ({"short": [1], "array": np.ones((3, 2))}, {"pad": False}),
        ({"scores": MetaTensor(torch.ones(3)), "single": np.int8(1)}, {}),
    ],
)
@pytest.mark.any_monai
def test_decollation_is_monais(more, options, detach, tracking):
    batch = monai.data.list_data_collate([T.Flipd("image", 0)(one) for one in odd_samples()]) | more
    ours, theirs = (data.decollate_batch(batch, detach, **options) for data in SIDES)
    assert_same(ours, theirs)
    assert types_in(ours) == types_in(theirs)
    for value in (None, 3, "a", [], {}, {"a": 1}, [torch.ones(2, 1), 1]):
        assert_same(*(data.decollate_batch(value, detach) for data in SIDES))
