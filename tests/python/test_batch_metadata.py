"""A batch's metadata is made when it is first used, and no way of using it can tell."""

import copy
import io
import json
import pickle
import weakref

import monai
import pytest
import torch

import voxaug.transforms as T
from parity import assert_same, moved, pair

USES_OF_META = [
    *(dict, len, list, bool, repr, copy.copy, copy.deepcopy, sorted),
    lambda meta: {**meta},
    lambda meta: {"first": 1} | meta,
    lambda meta: (lambda **entries: entries)(**meta),
    lambda meta: [*reversed(meta)],
    lambda meta: ["affine" in meta, meta.get("space"), meta.pop("patch_index")],
    lambda meta: pickle.loads(pickle.dumps(meta)),
    lambda meta: json.dumps(meta, default=str),
    lambda meta: meta.update(more=1) or meta,
]
USES_OF_HISTORY = [
    *(list, tuple, len, copy.copy, copy.deepcopy),
    lambda history: [[]] + history,  # noqa: RUF005
    lambda history: history + history,
    lambda history: history[1:],
    lambda history: [*history] == history,
    lambda history: pickle.loads(pickle.dumps(history)),
    lambda history: history.append([]) or history,
]
CHAIN = T.Compose([T.RandSpatialCropSamplesd("image", 3, 2), T.Flipd("image", 0)])


def batch_of(samples):
    return CHAIN.set_random_state(0).batch(samples)["image"]


@pytest.mark.parametrize(
    ("name", "use"),
    [("meta", use) for use in USES_OF_META] + [("applied_operations", u) for u in USES_OF_HISTORY],
)
def test_any_first_use_finds_it_whole(name, use, device):
    samples = [moved(pair((5, 6)), device)] * 2
    read = getattr(batch_of(samples), name)
    plain = dict(read.items()) if name == "meta" else [one for one in read]  # noqa: C416
    assert_same(use(getattr(batch_of(samples), name)), use(plain))


def test_it_is_that_of_the_inputs_at_the_call_and_does_not_keep_them(device):
    sample = moved(pair((5, 6)), device)
    sample["image"].meta["name"] = "before"
    batch, given = batch_of([sample]), weakref.ref(sample["image"])
    sample["image"].meta["name"] = "after"
    sample["image"].applied_operations.append({})
    del sample
    assert given() is None
    assert batch.meta["name"] == ["before"] * 2
    assert [len(history) for history in batch.applied_operations] == [2, 2]


def test_a_saved_batch_loads_as_weights(device):
    batch, file = batch_of([moved(pair((5, 6)), device)]), io.BytesIO()
    torch.save(batch, file)
    loaded = torch.load(io.BytesIO(file.getvalue()), weights_only=True)
    assert_same(monai.data.decollate_batch(loaded), monai.data.decollate_batch(batch))
