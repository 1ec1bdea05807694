"""Boxes from instances, boxes that show too little, and the moves of boxes that draw nothing."""

import numpy as np
import pytest
import tifffile
import torch
from monai.apps.detection.transforms import array, dictionary
from scipy import ndimage

import voxaug
import voxaug.transforms as T
from parity import assert_same, assert_values, moved, to_numpy, volume


@pytest.fixture(scope="module")
def nuclei(data_dir):
    return torch.tensor(tifffile.imread(data_dir / "nuclei/instances.tif").astype(np.int32))[None]


def tight(instances):
    """The numbers that are there, and their boxes."""
    found = ndimage.find_objects(to_numpy(instances)[0])
    numbers = [number for number, box in enumerate(found, 1) if box]
    return numbers, [
        [*(s.start for s in box), *(s.stop for s in box)] for box in filter(None, found)
    ]


def test_each_instance_gets_the_least_box(scan, device):
    result = T.InstancesToBoxesd("label")(moved(scan, device))
    numbers, boxes = tight(scan["label"])
    assert_values(result["boxes"], boxes)
    assert_values(result["instance_ids"], numbers)
    masks = torch.cat([scan["label"] == number for number in [*numbers, 99]])
    stacked = T.InstancesToBoxesd("masks", label_keys="names", stacked=True)
    result = stacked({"masks": masks.to(device), "names": [*map(str, numbers), "gone"]})
    assert_values(result["boxes"], boxes)
    assert result["names"] == [*map(str, numbers)]


def test_rotated_nuclei_get_tight_boxes_and_keep_their_labels(nuclei, device):
    sample = T.InstancesToBoxesd("instances")({"instances": nuclei.to(device)})
    sample["areas"] = torch.bincount(nuclei.flatten())[sample["instance_ids"].cpu().long()]
    chain = T.Compose(
        [
            T.Rotated("instances", 0.5, mode="nearest", padding_mode="zeros"),
            T.InstancesToBoxesd("instances", label_keys="areas"),
        ]
    )
    result = chain(sample)
    numbers, boxes = tight(result["instances"])
    assert 100 < len(numbers) < len(sample["boxes"])
    assert_values(result["boxes"], boxes)
    assert_values(result["instance_ids"], numbers)
    assert_values(result["areas"], torch.bincount(nuclei.flatten())[numbers])


def test_boxes_that_show_too_little_go(device):
    boxes = torch.tensor([[2.0, 2, 6, 6], [-2, 0, 2, 4], [-3, 0, 1, 4], [8, 8, 12, 12]])
    sample = {"boxes": boxes, "labels": torch.arange(4), "image": torch.zeros(1, 10, 10)}
    step = T.ClipBoxToImaged("boxes", "labels", "image", min_visibility=0.5)
    result = step(moved(sample, device))
    assert_values(result["boxes"], [[2, 2, 6, 6], [0, 0, 2, 4]])
    assert_values(result["labels"], [0, 1])
    with pytest.raises(voxaug.Error, match="min_visibility"):
        T.ClipBoxToImaged("boxes", "labels", "image", min_visibility=2)


MOVES = [
    ("FlipBox", {}),
    ("FlipBox", {"spatial_axis": 1}),
    ("RotateBox90", {"k": 3}),
    ("RotateBox90", {"k": 1, "spatial_axes": (1, 0)}),
    ("ZoomBox", {"zoom": [1.4] * 3, "keep_size": False}),
    ("ZoomBox", {"zoom": [0.62] * 3, "keep_size": True}),
    ("ZoomBox", {"zoom": [1.2, 1.19, 1.31], "keep_size": True}),
]


@pytest.mark.parametrize(("name", "options"), MOVES)
@pytest.mark.parametrize("shape", [(21, 33), (21, 33, 13)], ids=str)
def test_boxes_move_as_monais(name, options, shape, device):
    rank = len(shape)
    options = options | {"zoom": options["zoom"][:rank]} if "zoom" in options else options
    boxes = torch.tensor([[1, 2, 3][:rank] + [9, 20, 7][:rank], [4.5] * rank + [8] * rank])
    result = getattr(T, name)(**options)(boxes.to(device), shape)
    assert_same(result, getattr(array, name)(**options)(boxes, shape), [""])

    sample = {"image": volume((2, *shape)), "boxes": boxes}
    ours, theirs = (
        getattr(module, f"{name}d")("image", "boxes", "image", **options)
        for module in (T, dictionary)
    )
    result, expected = ours(moved(sample, device)), theirs(moved(sample, "cpu"))
    for key in sample:
        assert_values(result[key], expected[key], 1e-5)
    assert_values(ours.inverse(result)["boxes"], boxes, 1e-5)


def test_an_instance_whose_row_was_dropped_gets_no_box(device):
    instances = torch.tensor([[[1, 0, 2], [3, 3, 0]]], device=device)
    sample = {"instances": instances, "instance_ids": torch.tensor([3, 1])}
    assert_values(T.InstancesToBoxesd("instances")(sample)["boxes"], [[1, 0, 2, 2], [0, 0, 1, 1]])
    with pytest.raises(voxaug.Error, match="none of the 2 rows"):
        T.InstancesToBoxesd("instances", label_keys="kinds")(
            {"instances": instances, "kinds": [7, 8]}
        )
