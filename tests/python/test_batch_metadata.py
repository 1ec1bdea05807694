"""A batch's metadata is made when it is first used, and no way of using it can tell."""

import copy
import io
import pickle
import weakref
from multiprocessing.reduction import ForkingPickler

import monai
import pytest
import torch

import voxaug.transforms as T
from parity import assert_same, moved, pair

USES = {
    "as it is": lambda batch: batch,
    "a view": lambda batch: batch.to(torch.float64),
    "a clone": lambda batch: batch.clone(),
    "a copy": copy.copy,
    "a deep copy": copy.deepcopy,
    "a pickle": lambda batch: pickle.loads(pickle.dumps(batch)),
    "a queue's pickle": lambda batch: pickle.loads(ForkingPickler.dumps(batch.cpu())),
    "a row": lambda batch: batch[1],
    "another tensor": lambda batch: monai.data.MetaTensor(batch.as_tensor()).copy_meta_from(batch),
}
CHAIN = T.Compose([T.RandSpatialCropSamplesd("image", 3, 2), T.Flipd("image", 0)])


def batch_of(samples):
    return CHAIN.set_random_state(0).batch(samples)["image"]


@pytest.mark.parametrize("use", USES.values(), ids=USES)
def test_any_first_use_finds_it_whole(use, device):
    samples = [moved(pair((5, 6)), device)] * 2
    read = batch_of(samples)
    assert (len(read.meta["affine"]), len(read.applied_operations)) == (4, 4)
    result = use(batch_of(samples))
    assert (type(result.meta), type(result.applied_operations)) == (dict, list)
    assert_same(result, use(read))


def test_that_of_plain_tensors_is_what_collating_their_patches_gives(device):
    samples = [{"image": torch.rand(1, 5, 6, device=device)} for _ in range(2)]
    CHAIN.set_random_state(0)
    expected = monai.data.list_data_collate([CHAIN(sample) for sample in samples])["image"]
    batch = batch_of(samples)
    assert not isinstance(vars(batch)["_meta"], dict)
    assert_same(batch, expected)
    assert (batch.is_batch, batch.spatial_ndim) == (expected.is_batch, expected.spatial_ndim)


def test_each_image_has_records_of_its_own(device):
    sample = T.Flipd("image", 1)(moved(pair((5, 6)), device))
    first, second = batch_of([sample]).applied_operations
    for record in first:
        record["extra_info"]["edited"] = True
    assert not any(
        "edited" in one["extra_info"] for one in second + sample["image"].applied_operations
    )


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
