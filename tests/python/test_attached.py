"""Boxes and points that follow their image through any step."""

import copy
import io
import pickle

import monai.transforms
import numpy as np
import pytest
import torch
from monai.data import MetaTensor, list_data_collate

import voxaug
import voxaug.transforms as T
from parity import assert_values, moved, quietly, to_numpy

AFFINE = np.array([[0, -1.2, 0, 30], [1.1, 0, 0, -8], [0, 0, 0.9, 5.5], [0, 0, 0, 1]])
SHIFT = np.array([[1, 0.1, 0, -2.3], [0, 1.1, 0, 0.6], [0, 0, 1, 0], [0, 0, 0, 1]])
ON_IMAGE = {"image_keys": "image", "box_keys": "boxes", "box_ref_image_keys": "image"}
MARGIN = 14
"""Of empty voxels around what is painted, so that few steps cut it."""


def painted(rng, rank, *, ellipsoid):
    """Channel 0 holds a box, or the ellipsoid in it, and channel 1 a blob about a point."""
    size = rng.integers(9, 15, rank)
    shape = size + 2 * MARGIN + rng.integers(0, 6, rank)
    low = MARGIN + rng.integers(0, 3, rank)
    point = low + size / 2 + rng.uniform(-3, 3, rank)
    voxels = np.moveaxis(np.indices(shape), 0, -1)
    across = (voxels + 0.5 - low - size / 2) / (size / 2)
    inside = np.linalg.norm(across, 2 if ellipsoid else np.inf, axis=-1) <= 1
    blob = np.exp(-np.square(voxels - point).sum(-1) / 4)
    # Without tracking, the first step strips the image of its affine.
    affine = AFFINE if monai.data.get_track_meta() else np.eye(4)
    return {
        "image": MetaTensor(torch.tensor(np.stack([inside, blob])).float(), torch.tensor(affine)),
        "other": MetaTensor(torch.zeros(1, *shape), torch.tensor(affine @ SHIFT)),
        "boxes": torch.tensor(np.r_[low, low + size])[None],
        "points": torch.tensor(point)[None],
    }


def random_steps(rng, rank, *, bends):
    zeros = {"padding_mode": "zeros"}
    linear = "bilinear" if rank == 2 else "trilinear"
    turns = [0.6] * rank
    choices = [
        lambda: T.RandFlipd("image", 0.8, int(rng.integers(rank))),
        lambda: T.RandAxisFlipd("image", 1),
        lambda: T.RandRotate90d("image", 1, spatial_axes=(0, rank - 1)),
        lambda: T.Transposed("image", [0, *(1 + rng.permutation(rank)).tolist()]),
        lambda: T.Orientationd("image", "LPI"[:rank] if rank == 2 else "ILP"),
        lambda: T.Spacingd("image", rng.uniform(0.85, 1.25, rank).tolist()),
        lambda: T.Resized("image", rng.integers(38, 50, rank).tolist(), mode=linear),
        lambda: T.Resized("image", [45] * rank, mode=linear, align_corners=True),
        lambda: T.RandZoomd("image", 1, 0.85, 1.2, mode=linear, keep_size=bool(rng.integers(2))),
        lambda: T.RandRotated("image", *turns, prob=1, keep_size=bool(rng.integers(2)), **zeros),
        lambda: T.RandAffined(
            "image", None, 1, turns, [0.1] * 2, [2] * rank, [0.1] * rank, **zeros
        ),
        lambda: T.Affined("image", 0.3, spatial_size=[44] * rank, **zeros),
        lambda: T.RandSpatialCropd("image", 36),
        lambda: T.CenterSpatialCropd("image", 37),
        lambda: T.SpatialCropd("image", roi_start=[2] * rank, roi_end=[99] * rank),
        lambda: T.CropForegroundd("image", "image", margin=MARGIN, channel_indices=0),
        lambda: T.BorderPadd("image", rng.integers(0, 5, 2 * rank).tolist()),
        lambda: T.ResizeWithPadOrCropd("image", rng.integers(38, 50, rank).tolist()),
        lambda: T.DivisiblePadd("image", 7),
        lambda: T.SpatialPadd("image", 47, "end"),
        lambda: T.ResampleToMatchd("image", "other", **zeros),
        lambda: T.OneOf([T.Flipd("image"), T.Compose([T.Zoomd("image", 1.1, linear)])]),
        lambda: T.RandFlipBoxd(**ON_IMAGE, prob=1),
        lambda: T.RandZoomBoxd(**ON_IMAGE, prob=1, mode=linear),
        lambda: T.ScaleIntensityd("image", None, None, 0.01),
    ]
    steps = [choices[i]() for i in rng.integers(len(choices), size=4)]
    if rng.random() < 0.4:
        patches = [
            T.RandSpatialCropSamplesd("image", 37, 2),
            T.RandWeightedCropd("image", "image", 37, 2),
        ]
        steps.insert(rng.integers(4), patches[rng.integers(2)])
    if bends:
        options = {"prob": 1, "rotate_range": turns, "spatial_size": [43] * rank, **zeros}
        elastic = (
            T.Rand2DElasticd("image", 16, (1, 2), **options)
            if rank == 2
            else T.Rand3DElasticd("image", (6, 7), (250, 300), **options)
        )
        steps += [elastic, choices[rng.integers(4)]()]
    return steps


def assert_found(patch, *, ellipsoid, bends):
    """Says whether there was anything to check: a step may have cut what was painted."""
    body, blob = to_numpy(patch["image"])
    box, point = np.asarray(patch["boxes"])[0], np.asarray(patch["points"])[0]
    if (box[: body.ndim] < 1).any() or (box[body.ndim :] > np.array(body.shape) - 1).any():
        return False
    weights = np.where(blob > blob.max() / 3, blob, 0)
    centre = [np.average(axis, weights=weights) for axis in np.indices(blob.shape)]
    # A bend makes the blob lopsided.
    np.testing.assert_allclose(point, centre, atol=1 if bends else 0.4)

    def extent(level):
        voxels = np.argwhere(body > level)
        return np.r_[-voxels.min(0), voxels.max(0) + 1]

    # Blending rounds a corner off, so a box ends between the solid part and the faintest.
    outwards = np.r_[-box[: body.ndim], box[body.ndim :]]
    assert (outwards >= extent(0.5) - 1).all()
    assert (outwards <= extent(0.3 if ellipsoid else 0.02) + 1).all()
    return True


@pytest.mark.parametrize("rank", [2, 3])
@pytest.mark.parametrize("lazy", [False, True], ids=["eager", "lazy"])
@pytest.mark.parametrize("bends", [False, True], ids=["affine", "elastic"])
def test_what_is_painted_is_found_again(rank, lazy, bends, device, tracking):
    found = 0
    for seed in range(24):
        rng, ellipsoid = np.random.default_rng([seed, rank, lazy, bends]), seed % 2 == 1
        sample = moved(painted(rng, rank, ellipsoid=ellipsoid), device)
        attach = [T.AttachBoxesd("boxes", ellipsoid=ellipsoid), T.AttachPointsd("points")]
        chain = T.Compose([*attach, *random_steps(rng, rank, bends=bends)], lazy=lazy)
        result = quietly(chain.set_random_state(seed), sample)
        for patch in result if isinstance(result, list) else [result]:
            assert patch["boxes"].array.device.type == patch["points"].array.device.type == device
            found += assert_found(patch, ellipsoid=ellipsoid, bends=bends)
    assert found >= 20


def sample_on(device, **options):
    return {
        "image": MetaTensor(torch.zeros(1, 20, 20, device=device), torch.tensor(AFFINE)),
        "boxes": voxaug.Boxes(torch.tensor([[8.0, 6, 12, 14]], device=device), **options),
        "points": voxaug.Points(torch.tensor([[[2, 3], [np.nan, np.nan]]], device=device)),
    }


@pytest.mark.parametrize("rank", [2, 3])
def test_a_chain_equals_its_steps_one_by_one(rank, device):
    for seed in range(8):
        rng = np.random.default_rng(seed)
        sample = moved(painted(rng, rank, ellipsoid=False), device)
        steps = [T.AttachBoxesd("boxes"), T.AttachPointsd("points")]
        chain = T.Compose(steps + random_steps(rng, rank, bends=seed % 2 == 0))
        apart = monai.transforms.Compose(copy.deepcopy(chain.set_random_state(seed).transforms))
        results = [quietly(each.set_random_state(seed), sample) for each in (chain, apart)]
        for one, other in zip(*(r if isinstance(r, list) else [r] for r in results), strict=True):
            for key in sample:
                assert_values(one[key], other[key])


def test_turns_do_not_widen_a_box_twice(device):
    turned = T.Rotated("image", np.pi / 4)(sample_on(device))
    reach = 6 * np.sqrt(0.5)
    assert_values(turned["boxes"], [[10 - reach] * 2 + [10 + reach] * 2], 1e-6)
    back = T.Rotated("image", -np.pi / 4)(pickle.loads(pickle.dumps(turned)))
    assert_values(back["boxes"], [[8, 6, 12, 14]], 1e-6)
    np.testing.assert_allclose(back["points"], [[[2, 3], [np.nan, np.nan]]], atol=1e-5)


def test_a_box_that_was_edited_is_taken_as_it_is(device):
    turned = T.Rotated("image", np.pi / 4)(sample_on(device))
    turned["boxes"].array[0] = torch.tensor([1, 2, 4, 5])
    assert T.Flipd("image", 0)(turned)["boxes"].array.tolist() == [[16, 2, 19, 5]]


def test_an_ellipsoid_stays_tight(device):
    turned = T.Rotated("image", np.pi / 4)(sample_on(device, ellipsoid=True))
    reach = np.sqrt((2**2 + 4**2) / 2)
    assert_values(turned["boxes"], [[10 - reach] * 2 + [10 + reach] * 2], 1e-6)


@pytest.mark.parametrize("rank", [2, 3])
def test_a_deformation_is_inverted_to_a_hundredth_of_a_voxel(rank, device):
    """An image of its own coordinates shows, at each moved point, where that point was."""
    from scipy.ndimage import map_coordinates

    points = np.random.default_rng(0).uniform(12, 27, (200, rank))
    sample = {
        "image": torch.tensor(np.indices([40] * rank)).float(),
        "points": torch.tensor(points),
    }
    options = {"prob": 1, "rotate_range": 0.5, "padding_mode": "border"}
    elastic = (
        T.Rand2DElasticd("image", 10, (2, 3), **options)
        if rank == 2
        else T.Rand3DElasticd("image", (3, 4), (150, 200), **options)
    )
    chain = T.Compose([T.AttachPointsd("points"), elastic])
    result = chain.set_random_state(0)(moved(sample, device))
    there = np.asarray(result["points"])
    shown = [map_coordinates(channel, there.T, order=1) for channel in to_numpy(result["image"])]
    assert np.abs(there - points).max() > 3
    np.testing.assert_allclose(np.transpose(shown), points, atol=0.01)


def detection_samples(device):
    rng = np.random.default_rng(0)
    lows = [torch.tensor(rng.uniform(0, 26, (count, 2))).float() for count in (9, 0, 4)]
    return [
        {
            "image": torch.rand(1, 32, 32, device=device),
            "boxes": torch.hstack([low, low + 5]),
            "classes": torch.arange(len(low), device=device),
            "name": "a",
        }
        for low in lows
    ]


@pytest.mark.parametrize("last", [[], [lambda sample: sample]], ids=["fused", "foreign"])
@pytest.mark.parametrize("detaches", [False, True])
def test_a_batch_lists_boxes_and_their_labels(last, detaches, device, tracking):
    chain = T.Compose(
        [
            T.AttachBoxesd("boxes", label_keys="classes"),
            T.RandSpatialCropSamplesd("image", 16, 2),
            T.RandRotate90d("image", 0.5),
            T.ClipBoxToImaged("boxes", "classes", "image"),
            *[T.DetachCoordinatesd("boxes")] * detaches,
            *last,
        ]
    )
    samples = detection_samples(device)
    batch = chain.set_random_state(0).batch(samples)
    chain.set_random_state(0)
    patches = [patch for sample in samples for patch in chain(sample)]
    assert (batch["image"].shape, batch["name"]) == ((6, 1, 16, 16), ["a"] * 6)
    assert len({len(patch["boxes"]) for patch in patches}) > 2
    for key in ("boxes", "classes"):
        for ours, patch in zip(batch[key], patches, strict=True):
            assert type(ours) is type(patch[key])
            assert_values(ours, patch[key])


def test_boxes_that_no_step_names_are_listed_too(device):
    samples = [
        sample | {"boxes": voxaug.Boxes(sample["boxes"], label_keys="classes")}
        for sample in detection_samples(device)
    ]
    flip = T.Compose([T.Flipd("image", 0)])
    batch = flip.batch(samples)
    assert [len(rows) for key in ("boxes", "classes") for rows in batch[key]] == [9, 0, 4] * 2
    assert_values(batch["boxes"][2].array[:, 0], 32 - samples[2]["boxes"].array[:, 2])
    collated = list_data_collate([flip(sample | {"classes": 0}) for sample in samples])
    assert [len(boxes) for boxes in collated["boxes"]] == [9, 0, 4]


def test_boxes_on_the_host_cost_no_launch_and_no_wait(device):
    steps = [
        T.RandSpatialCropSamplesd("image", 16, 4),
        T.RandFlipd("image", 1),
        T.Zoomd("image", 2),
    ]
    chain = T.Compose([T.AttachBoxesd("boxes"), *steps, T.ClipBoxToImaged("boxes", [], "image")])
    sample = detection_samples(device)[0]
    with_boxes, without = chain.explain(sample), T.Compose(steps).explain(sample)
    assert with_boxes.splitlines()[-1] == without.splitlines()[-1]
    assert "reads" not in with_boxes


@pytest.mark.gpu
def test_boxes_on_the_gpu_are_fetched_once():
    steps = [T.RandSpatialCropSamplesd("image", 16, 4), T.Flipd("image"), T.Rotated("image", 0.3)]
    sample = moved(detection_samples("cuda")[0], "cuda")
    assert T.Compose([T.AttachBoxesd("boxes"), *steps]).explain(sample).endswith("GPU: 1")


def test_each_array_follows_its_own_image():
    boxes = np.array([[1, 2, 4, 5]])
    sample = {
        "a": np.zeros((1, 10, 7)),
        "b": voxaug.Image(np.zeros((1, 10, 7))),
        "on_a": voxaug.Boxes(boxes, "a"),
        "on_b": voxaug.Boxes(boxes, "b"),
    }
    result = T.Flipd("b", 0)(sample)
    assert result["on_a"].array.tolist() == boxes.tolist() == [[1, 2, 4, 5]]
    assert result["on_b"].array.tolist() == [[6, 2, 9, 5]]


def test_boxes_can_be_attached_before_their_image_is_loaded(phantom_files):
    steps = [T.LoadImaged("image"), T.EnsureChannelFirstd("image"), T.Orientationd("image", "RAS")]
    sample = {
        "image": phantom_files[0]["image"],
        "boxes": voxaug.Boxes(np.array([[1, 2, 3, 4, 5, 6]])),
    }
    assert T.Compose(steps)(sample)["boxes"].array.tolist() == [[36, 2, 3, 39, 5, 6]]


def test_boxes_in_the_world_no_longer_follow():
    world = T.AffineBoxToWorldCoordinated("boxes", "image")(sample_on("cpu"))
    assert_values(T.Flipd("image")(world)["boxes"], [[13.2, 0.8, 22.8, 5.2]], 1e-6)


def test_predicted_boxes_go_back_with_their_image(device):
    steps = [
        T.Orientationd("image", "LP"),
        T.Spacingd("image", (0.7, 2)),
        T.Transposed("image", (0, 2, 1)),
        T.RandAffined("image", (12, 30), 1, 0.5),
    ]
    chain, sample = T.Compose(steps).set_random_state(0), sample_on(device)
    there = quietly(chain, sample)
    assert np.abs(np.asarray(there["boxes"]) - np.asarray(sample["boxes"])).max() > 2
    back = chain.inverse(there)
    for key in ("boxes", "points"):
        np.testing.assert_allclose(back[key], sample[key], atol=1e-4)


def test_detached_boxes_must_be_attached_for_an_inverse(device):
    attach = T.AttachBoxesd("boxes")
    flips = [T.RandFlipBoxd(**ON_IMAGE, prob=1, spatial_axis=axis) for axis in (0, 1)]
    turn = T.Rotate90d("image")
    chain = T.Compose([flips[0], attach, flips[1], turn, T.DetachCoordinatesd("boxes")])
    there = chain(sample_on(device) | {"boxes": torch.tensor([[1.0, 2, 4, 7]], device=device)})
    with pytest.raises(voxaug.Error, match="attach 'boxes' again"):
        chain.inverse(there)
    assert chain.inverse(attach(there))["boxes"].tolist() == [[1, 2, 4, 7]]


def test_steps_on_keys_and_pipeline_files_know_them(device):
    steps = [
        T.AttachBoxesd("boxes", ellipsoid=True),
        T.CopyItemsd("boxes", names="twin"),
        T.RandFlipBoxd(**ON_IMAGE, prob=1, spatial_axis=0),
        T.SelectItemsd(["image", "twin"]),
    ]
    chain = voxaug.from_config(T.Compose(steps).to_config())
    result = chain(sample_on(device) | {"boxes": torch.tensor([[1, 2, 4, 7]], device=device)})
    assert (list(result), result["twin"].ellipsoid) == (["image", "twin"], True)
    assert result["twin"].array.tolist() == [[16, 2, 19, 7]]


def test_they_survive_a_persistent_cache():
    turned = T.Rotated("image", 0.5)(sample_on("cpu"))
    file = io.BytesIO()
    torch.save({key: turned[key] for key in ("boxes", "points")}, file)
    file.seek(0)
    loaded = turned | torch.load(file, weights_only=True)
    assert_values(T.Rotated("image", -0.5)(loaded)["boxes"], [[8, 6, 12, 14]], 1e-6)


@pytest.mark.parametrize(
    ("steps", "message"),
    [
        ([monai.transforms.Flipd("image"), T.Flipd("image")], "changed its affine"),
        ([monai.transforms.BorderPadd("image", 1), T.Flipd("image")], r"\(20, 20\) to \(22, 22\)"),
        ([monai.transforms.Flipd("image")], "'boxes'.*changed its affine"),
        ([monai.transforms.BorderPadd("image", 1)], r"\(20, 20\) to \(22, 22\)"),
        ([monai.transforms.Flipd("image"), T.DetachCoordinatesd("boxes")], "changed its affine"),
        ([T.Transposed("image", (1, 0, 2))], "channels move"),
        ([T.ClipBoxToImaged("boxes", [], "image")], "labels under 'classes'"),
        ([T.AttachBoxesd("boxes", "picture")], "no key 'picture'"),
        ([T.AttachBoxesd("points")], r"'points'.*\(1, 2, 2\)"),
        ([lambda s: s | {"more": voxaug.Boxes(np.zeros((1, 4)), "x")}, T.Flipd("image")], "'x'"),
        ([lambda s: s | {"more": voxaug.Boxes(np.zeros((1, 6)))}, T.Flipd("image")], "'more'.*3D"),
    ],
)
def test_what_would_leave_them_behind_is_an_error(steps, message):
    with pytest.raises(voxaug.Error, match=message):
        T.Compose([T.Flipd("image"), *steps])(sample_on("cpu", label_keys="classes"))


def test_they_are_not_detached_from_an_image_that_has_left_them():
    flipped = monai.transforms.Flipd("image")(T.Flipd("image")(sample_on("cpu")))
    with pytest.raises(voxaug.Error, match=r"DetachCoordinatesd: .*changed its affine"):
        T.DetachCoordinatesd("boxes")(flipped)


@pytest.mark.parametrize("affine", [AFFINE, AFFINE[np.ix_([0, 1, 3], [0, 1, 3])]])
@pytest.mark.parametrize(
    "foreign", [monai.transforms.ShiftIntensityd("image", 1), monai.transforms.ToNumpyd("image")]
)
def test_a_foreign_step_that_moves_nothing_may_come_last(foreign, affine, tracking):
    sample = sample_on("cpu") | {"image": MetaTensor(torch.zeros(1, 20, 20), torch.tensor(affine))}
    result = T.Compose([T.Rotate90d("image"), foreign])(sample)
    assert result["boxes"].array.tolist() == [[6, 8, 14, 12]]


def test_the_box_transforms_that_are_not_native_are_monais():
    assert T.ResizeBox.__module__ == "monai.apps.detection.transforms.array"
    assert not hasattr(T, "NoSuchBoxd")
