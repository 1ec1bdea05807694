"""MONAI's transforms of boxes and points, compared live."""

import copy
import inspect
import pickle
from types import SimpleNamespace

import monai.transforms
import numpy as np
import pytest
import torch
from monai.apps.detection.transforms import array, dictionary
from monai.data import MetaTensor, box_utils

import voxaug
import voxaug.transforms as T
from parity import assert_values, moved, quietly, to_numpy, volume

M = SimpleNamespace(**vars(monai.transforms) | vars(array) | vars(dictionary))
ALIGNED = np.array([[0, -1.2, 0, 30], [1.5, 0, 0, -8], [0, 0, 2, 5.5], [0, 0, 0, 1]])
ON_IMAGE = {"image_keys": "image", "box_keys": "box", "box_ref_image_keys": "image"}
MODES = ["xyzxyz", "xxyyzz", "xyxyzz", "xyzwhd", "cccwhd"]
KINDS = {"meta": MetaTensor, "torch": lambda tensor: tensor, "numpy": lambda tensor: tensor.numpy()}
both_ranks = pytest.mark.parametrize("shape", [(31, 24), (21, 26, 17)], ids=["2D", "3D"])


def random_boxes(shape, count=5, seed=0, largest=4.0):
    rng = np.random.default_rng(seed)
    low = rng.uniform(0, np.subtract(shape, largest), (count, len(shape)))
    return torch.tensor(np.hstack([low, low + rng.uniform(1.5, largest, low.shape)])).float()


def case(shape, kind="torch", count=5):
    return {
        "image": volume((2, *shape), affine=ALIGNED),
        "box": KINDS[kind](random_boxes(shape, count)),
        "label": KINDS[kind](torch.arange(count)),
    }


def fired(history):
    return [step["class"] for step in history if step["do_transforms"]]


def assert_alike(ours, theirs, device, where=""):
    """Kinds, types, values, affines, and the records of the steps that fired."""
    if isinstance(theirs, dict):
        for key in set(ours) | set(theirs):
            if key.endswith("_transforms"):
                assert fired(ours.get(key, [])) == fired(theirs.get(key, []))
            else:
                assert_alike(ours[key], theirs[key], device, key)
    elif isinstance(theirs, list | tuple):
        for one, other in zip(ours, theirs, strict=True):
            assert_alike(one, other, device, where)
    elif isinstance(theirs, torch.Tensor | np.ndarray):
        assert (type(ours), ours.dtype) == (type(theirs), theirs.dtype), where
        assert isinstance(ours, np.ndarray) or ours.device.type == device, where
        assert ours.shape == theirs.shape, where
        tolerance = 2e-2 if where == "image" else 2e-5  # 1e-4 of the range of the voxels.
        np.testing.assert_allclose(to_numpy(ours), to_numpy(theirs), atol=tolerance, err_msg=where)
        if isinstance(theirs, MetaTensor):
            np.testing.assert_allclose(ours.affine, theirs.affine, atol=1e-5, err_msg=where)
            assert fired(ours.applied_operations) == fired(theirs.applied_operations), where
    else:
        assert ours == theirs, where


def check(make, data, device, *, calls=1, inverse=False):
    ours, theirs = make(T), make(M)
    if hasattr(theirs, "set_random_state"):
        ours.set_random_state(3)
        theirs.set_random_state(3)
    for _ in range(calls):
        source = moved(data, device)
        result, expected = ours(source), quietly(theirs, moved(data, "cpu"))
        assert_alike(result, expected, device)
        if inverse:
            assert_alike(ours.inverse(result), theirs.inverse(expected), device)
        assert_alike(source, data, device)
    return result


@pytest.mark.parametrize(
    "name", sorted(name for name in T.NATIVE if hasattr(array, name) or hasattr(dictionary, name))
)
def test_signatures_and_traits_are_monais(name):
    ours, theirs = getattr(T, name), getattr(M, name)
    assert ours is not theirs
    assert ours.__doc__
    named = [p for p in inspect.signature(theirs).parameters.values() if p.kind != p.VAR_KEYWORD]
    for our, their in zip(inspect.signature(ours).parameters.values(), named, strict=False):
        assert our.name == their.name
        same = {torch.float32: np.float32, torch.int64: np.int64}.get(their.default, their.default)
        assert their.default is their.empty or our.default == same or "Box" not in name
    assert len(inspect.signature(ours).parameters) >= len(named)
    for trait in (M.Transform, M.MapTransform, M.Randomizable, M.InvertibleTransform):
        assert issubclass(ours, trait) == issubclass(theirs, trait), trait


@both_ranks
@pytest.mark.parametrize("source", MODES)
def test_modes(shape, source, device):
    data = case(shape)
    data["box"] = box_utils.convert_box_mode(data["box"], dst_mode=source)
    for target in MODES:
        check(lambda M, to=target: M.ConvertBoxModed("box", source, to), data, device, inverse=True)
        check(lambda M, to=target: M.ConvertBoxMode(source, to), data["box"], device)
    check(lambda M: M.ConvertBoxToStandardModed("box", source), data, device, inverse=True)
    check(lambda M: M.ConvertBoxToStandardMode(source), data["box"], device)


def test_a_mode_may_be_a_class_or_an_instance():
    boxes = random_boxes((9, 9))
    check(
        lambda M: M.ConvertBoxMode(box_utils.CornerSizeMode, box_utils.CenterSizeMode()),
        boxes,
        "cpu",
    )
    with pytest.raises(voxaug.Error, match=r"'xyxy'.*got .xy."):
        T.ConvertBoxMode("xy")
    with pytest.warns(UserWarning, match="negative size"):
        T.ConvertBoxMode(None, "ccwh")(boxes.flip(1))


def test_the_centre_of_an_integer_box_is_not_cut_short(device):
    centred = T.ConvertBoxMode(None, "ccwh")(torch.tensor([[0, 0, 3, 1]], device=device))
    assert centred.tolist() == [[1.5, 0.5, 3, 1]]


@both_ranks
@pytest.mark.parametrize("kind", KINDS)
def test_empty_boxes_get_their_width(shape, kind, device):
    data = case(shape, kind)
    for boxes in (data["box"], KINDS[kind](torch.zeros(0))):
        check(lambda M: M.StandardizeEmptyBoxd("box", "image"), data | {"box": boxes}, device)
        check(lambda M: M.StandardizeEmptyBox(len(shape)), boxes, device)


def test_an_array_form_follows_a_change_of_its_arguments(device):
    paint = T.BoxToMask()
    arguments = torch.tensor([[1, 1, 2, 2]], device=device), torch.tensor([3], device=device), 3
    assert paint(*arguments)[0, 0, 0] == -1
    paint.bg_label = 0
    assert paint(*arguments)[0, 0, 0] == 0


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("lps", [False, True])
@pytest.mark.parametrize("name", ["AffineBoxToImageCoordinated", "AffineBoxToWorldCoordinated"])
def test_between_world_and_voxels(name, lps, kind, device):
    def make(M):
        return getattr(M, name)("box", "image", affine_lps_to_ras=lps)

    data = case((9, 8, 7), kind)
    check(make, data, device, inverse=True)
    bare = data | {"image": data["image"].as_tensor(), "image_meta_dict": {"affine": ALIGNED}}
    check(make, bare, device, inverse=True)
    with pytest.raises(voxaug.Error, match=r"bare array.*image_meta_dict"):
        make(T)(data | {"image": bare["image"]})


def test_boxes_in_2d_take_the_plane_of_the_affine():
    data = case((9, 8))
    world = T.AffineBoxToWorldCoordinated("box", "image")(data)["box"]
    assert_values(world, M.AffineBox()(data["box"], ALIGNED[np.ix_([0, 1, 3], [0, 1, 3])]), 1e-6)


def test_a_turned_box_holds_all_its_corners(device):
    root = np.sqrt(0.5)
    turn = np.array([[root, -root, 0], [root, root, 0], [0, 0, 1]])
    turned = T.AffineBox()(torch.tensor([[0, 0, 2, 2]], device=device), turn)
    np.testing.assert_allclose(to_numpy(turned), [[-1.4142, 0, 1.4142, 2.8284]], atol=1e-4)


@both_ranks
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("drops", [False, True])
def test_clipping(shape, kind, drops, device):
    data = case(shape, kind, count=12)
    data["box"] = KINDS[kind](random_boxes(shape, 12) * 1.4 - 4)
    data["masks"] = KINDS[kind](torch.rand(12, 3, 2) > 0.5)
    result = check(
        lambda M: M.ClipBoxToImaged("box", ["label", "masks"], "image", drops), data, device
    )
    assert (0 < len(result["box"]) < 12) == drops
    there = moved(data, device)
    for pick in (lambda d: d["label"], lambda d: [d["label"], d["masks"]]):
        assert_alike(
            T.ClipBoxToImage(drops)(there["box"], pick(there), shape),
            M.ClipBoxToImage(drops)(data["box"], pick(data), shape),
            device,
        )


def test_clipping_keeps_lists_and_packed_masks_aligned(device):
    masks = np.random.default_rng(0).random((3, 8, 8)) > 0.5
    sample = {
        "image": torch.zeros(1, 8, 8, device=device),
        "box": torch.tensor([[1.0, 1, 3, 3], [9, 9, 12, 12], [6, 6, 11, 11]], device=device),
        "names": ["in", "out", "cut"],
        "scores": np.array([0.1, 0.2, 0.3]),
        "masks": voxaug.ops.pack_masks(masks),
    }
    result = T.Compose([T.ClipBoxToImaged("box", ["names", "scores", "masks"], "image")])(sample)
    assert result["box"].tolist() == [[1, 1, 3, 3], [6, 6, 8, 8]]
    assert (result["names"], result["scores"].tolist()) == (["in", "cut"], [0.1, 0.3])
    assert_values(result["masks"].bits, voxaug.ops.pack_masks(masks[::2]).bits)


@both_ranks
@pytest.mark.parametrize("kind", KINDS)
def test_flips_and_turns(shape, kind, device, tracking):
    data = case(shape, kind)
    data["image"] = data["image"] if tracking else data["image"].as_tensor()
    for axis in (None, 1, (0, 1)):
        check(
            lambda M, a=axis: M.RandFlipBoxd(**ON_IMAGE, prob=0.6, spatial_axis=a),
            data,
            device,
            calls=4,
        )
    axes = (len(shape) - 1, 0)
    check(
        lambda M: M.RandRotateBox90d(**ON_IMAGE, prob=0.7, spatial_axes=axes), data, device, calls=8
    )


def test_a_flip_mirrors_a_box_about_the_middle(device):
    sample = {"image": torch.zeros(1, 10, 7), "box": torch.tensor([[1, 2, 4, 5]])}
    flipped = T.RandFlipBoxd(**ON_IMAGE, prob=1, spatial_axis=0)(moved(sample, device))["box"]
    assert (flipped.tolist(), flipped.dtype) == ([[6, 2, 9, 5]], torch.int64)


@pytest.mark.parametrize("shape", [(30, 24), (20, 26, 16)], ids=["2D", "3D"])
@pytest.mark.parametrize("keep_size", [False, True])
def test_zooms(shape, keep_size, device, tracking):
    options = {"prob": 0.7, "min_zoom": 0.6, "max_zoom": 1.5, "keep_size": keep_size}
    check(lambda M: M.RandZoomBoxd(**ON_IMAGE, **options), case(shape), device, calls=8)


def test_a_zoomed_box_stays_on_its_voxels_where_monais_slips(device):
    """Of 27 voxels, the crop back to 18 takes 4 to 22. Of 18, that back to 9 takes 5 to 14."""
    sample = {"image": torch.zeros(1, 18, 9), "box": torch.tensor([[8.0, 3, 10, 5]])}
    sample["image"][:, 8:10, 3:5] = 1
    options = ON_IMAGE | {"prob": 1, "min_zoom": (1.5, 2), "max_zoom": (1.5, 2)}
    ours = T.RandZoomBoxd(**options)(moved(sample, device))
    bright = np.argwhere(to_numpy(ours["image"])[0] > 0.9)
    assert ours["box"].tolist() == [[*bright.min(0), *bright.max(0) + 1]] == [[8, 1, 11, 5]]
    assert M.RandZoomBoxd(**options)(sample)["box"].tolist() == [[8, 2, 11, 6]]


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("name", ["RandFlipBoxd", "RandRotateBox90d", "RandZoomBoxd"])
def test_inverses_bring_boxes_and_image_back(name, kind, device):
    data = case((20, 26, 16), kind)
    check(
        lambda M: getattr(M, name)(**ON_IMAGE, prob=1), data, device, inverse=name != "RandZoomBoxd"
    )
    steps = [
        T.ConvertBoxToStandardModed("box"),
        *(getattr(T, name)(**ON_IMAGE, prob=0.5) for _ in range(3)),
    ]
    chain = T.Compose(steps).set_random_state(1)
    for _ in range(3):
        back = chain.inverse(chain(moved(data, device)))
        assert_values(back["box"], data["box"], 1e-6)
        assert not back.get("box_transforms")
        np.testing.assert_allclose(back["image"].affine, ALIGNED, atol=1e-9)


@both_ranks
@pytest.mark.parametrize(
    "options",
    [
        {},
        {"whole_box": False, "pos": 3},
        {"thresh_image_key": "image", "image_threshold": 60},
        {"spatial_size": 30, "allow_smaller": True},
        {"neg": 0, "spatial_size": 13},
    ],
    ids=str,
)
def test_crops(shape, options, device, tracking):
    def make(M):
        return M.RandCropBoxByPosNegLabeld(
            "image", "box", "label", **{"spatial_size": 12, "num_samples": 4} | options
        )

    quietly(check, make, case(shape), device, calls=3)


def test_crops_from_indices_and_without_boxes(device):
    def make(M):
        return M.RandCropBoxByPosNegLabeld(
            "image", "box", "label", 8, num_samples=3, fg_indices_key="fg", bg_indices_key="bg"
        )

    indices = {"fg": np.array([5, 300, 41]), "bg": np.array([700, 2])}
    check(make, case((31, 24)) | indices, device, calls=2)
    with pytest.warns(UserWarning, match="has no box"):
        check(make, case((31, 24), count=0), device)


@pytest.mark.parametrize("box", [(10, 12), (10, 17), (9.5, 16.5), (10, 18), (0, 7), (25, 32)])
def test_a_whole_box_is_never_cut(box, device):
    low, high = box
    sample = {
        "image": torch.zeros(1, 32, 32),
        "box": torch.tensor([[low, low, high, high]]).float(),
    }
    crop = T.RandCropBoxByPosNegLabeld("image", "box", [], 8, neg=0, num_samples=200)
    boxes = torch.cat([patch["box"] for patch in crop.set_random_state(0)(moved(sample, device))])
    assert (boxes[:, 2:] - boxes[:, :2]).tolist() == [[high - low] * 2] * 200


def test_instance_masks_are_cropped_and_dropped_with_their_boxes(device):
    data = case((40, 40), count=9)
    data["box"] = data["box"].round()
    data["masks"] = T.BoxToMask(0)(data["box"], data["label"] + 1, (40, 40))
    keys = ["image", "masks"]
    chain = T.Compose(
        [
            T.RandCropBoxByPosNegLabeld(keys, "box", ["label", "masks"], 12, num_samples=12),
            T.RandZoomBoxd(keys, "box", "image", 1, 2, 2, "nearest", keep_size=False),
        ]
    )
    patches = chain.set_random_state(0)(moved(data, device))
    assert {0, 1, 2} <= {len(patch["box"]) for patch in patches}
    for patch in patches:
        boxes, classes = T.MaskToBox(0)(patch["masks"])
        assert (boxes.tolist(), classes.tolist()) == (
            patch["box"].tolist(),
            (patch["label"] + 1).tolist(),
        )


@both_ranks
@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("ellipse", [False, True])
def test_boxes_to_masks_and_back(shape, kind, ellipse, device):
    for count in (0, 4):
        data = case(shape, kind, count) | {
            "box": KINDS[kind](random_boxes(shape, count, largest=13))
        }
        painted = check(
            lambda M: M.BoxToMaskd("box", "mask", "label", "image", 0, ellipse), data, device
        )
        check(lambda M: M.MaskToBoxd("box", "mask", "label", 0), moved(painted, "cpu"), device)
        there = moved(data, device)
        ours = T.BoxToMask(-2, ellipse)(there["box"], there["label"], shape)
        theirs = M.BoxToMask(-2, ellipse)(data["box"], data["label"], shape)
        assert_alike(ours, theirs, device)
        assert_alike(T.MaskToBox(-2)(ours), M.MaskToBox(-2)(theirs), device)


@pytest.mark.parametrize("rank", [2, 3])
@pytest.mark.parametrize("lps", [False, True])
def test_points(rank, lps, device, tracking):
    points = torch.rand(2, 5, rank, generator=torch.Generator().manual_seed(0)) * 20
    data = {
        "points": points,
        "image": volume((1, 4, 4, 4)),
        "other": volume((1, 3, 3, 3), affine=ALIGNED),
    }
    options = {"affine_lps_to_ras": lps}

    def there(M):
        return M.ApplyTransformToPointsd("points", "image", **options)

    inside = moved(check(there, data, device), "cpu")
    check(lambda M: M.ApplyTransformToPointsd("points", "other", torch.float32), inside, device)
    for invert in (False, True):
        given = {"affine": torch.tensor(ALIGNED), "invert_affine": invert, **options}
        check(lambda M, given=given: M.ApplyTransformToPoints(**given), points, device)
    if tracking:
        check(lambda M: M.ApplyTransformToPointsd("points", invert_affine=False), inside, device)


@pytest.mark.parametrize("invert", [False, True])
def test_the_inverse_gives_the_points_back(invert, device):
    points = torch.rand(1, 5, 3, dtype=torch.float64, generator=torch.Generator().manual_seed(0))
    step = T.ApplyTransformToPoints(affine=ALIGNED, invert_affine=invert)
    back = step.inverse(step(points.to(device)))
    assert_values(back, points, 1e-12)
    assert_values(back.affine, np.eye(4))
    if invert:
        check(
            lambda M: M.ApplyTransformToPoints(torch.float64, torch.tensor(ALIGNED)),
            points,
            device,
            inverse=True,
        )


@pytest.mark.parametrize(
    ("step", "change", "message"),
    [
        (T.RandFlipBoxd(**ON_IMAGE, prob=1), {"box": torch.zeros(2, 5)}, r"'box'.*\(2, 5\)"),
        (T.RandFlipBoxd(**ON_IMAGE, prob=1), {"box": torch.zeros(2, 6)}, r"3D.*\(9, 8\)"),
        (T.RandFlipBoxd(**ON_IMAGE, prob=1), {"box": torch.tensor([[3, 0, 1, 1]])}, "3 back to 1"),
        (
            T.ClipBoxToImaged("box", "label", "image"),
            {"box": torch.zeros(0)},
            "StandardizeEmptyBox",
        ),
        (T.ClipBoxToImaged("box", [], "image"), {"box": torch.full((1, 4), np.nan)}, "holds nan"),
        (T.ClipBoxToImaged("box", "label", "image"), {"label": torch.zeros(2)}, "'label'.*5 boxes"),
        (T.ClipBoxToImaged("box", "class", "image"), {}, "no key 'class'"),
        (T.RandCropBoxByPosNegLabeld("image", "box", "label", 12), {}, "allow_smaller"),
        (T.BoxToMaskd("box", "mask", "label", "image", 1), {}, "class 0.*lowest.*1"),
        (
            T.BoxToMaskd("box", "mask", "label", "image", 0),
            {"image": torch.zeros(1, 2, 2)},
            "clip it",
        ),
        (T.ApplyTransformToPointsd("box", "image"), {}, r"\(C, N, 2\)"),
        (T.ApplyTransformToPointsd("box"), {"box": torch.zeros(1, 1, 2)}, "needs an affine"),
    ],
)
def test_bad_input_is_named(step, change, message, device):
    with pytest.raises(voxaug.Error, match=f"{type(step).__name__}.*{message}"):
        step(moved(case((9, 8)) | change, device))


def test_missing_keys_other_keys_and_pickling():
    flip = T.RandFlipBoxd([0], ["box", 1], 0, prob=0.5, allow_missing_keys=True).set_random_state(0)
    twin = pickle.loads(pickle.dumps(copy.deepcopy(flip)))
    assert flip.keys == (0, "box", 1)
    sample = {0: torch.zeros(1, 9, 8), 1: random_boxes((9, 8))}
    results = [[step(sample)[1].tolist() for _ in range(8)] for step in (flip, twin)]
    assert results[0] == results[1]
    assert 0 < results[0].count(sample[1].tolist()) < 8
