"""Filters, fields, ranks, labels and grids on real scans, beside MONAI's, seed for seed."""

import math

import monai
import numpy as np
import pytest
import torch

import voxaug
import voxaug.transforms as T
from parity import ARITHMETIC, assert_same, assert_values, check, moved, quietly, volume

M = monai.transforms
BOTH = ("image", "label")
EDGES = np.arange(27.0).reshape(3, 3, 3) % 5 - 2


def on(keys, name, *args, **kwargs):
    """A step of either module, whose arguments may be functions of the spatial shape."""

    def make(module, shape):
        def resolved(value):
            return value(shape) if getattr(value, "__name__", "") == "<lambda>" else value

        named = {name: resolved(value) for name, value in kwargs.items()}
        return getattr(module, name)(keys, *map(resolved, args), **named)

    shown = [str(value) for value in (*args, *kwargs.items()) if "<function" not in str(value)]
    return pytest.param(make, id="-".join([name, *shown])[:70])


def each(value):
    return lambda shape: (value,) * len(shape)


def whole():
    return lambda shape: shape


def over_300(img):
    return img > 300


EXACT = [
    on(BOTH, "CenterScaleCropd", 0.6),
    on(BOTH, "CenterScaleCropd", lambda shape: (0.3, -1, 0.9)[: len(shape)]),
    on(BOTH, "RandScaleCropd", 0.5),
    on(BOTH, "RandScaleCropd", 0.3, 0.8, random_size=True),
    on(BOTH, "RandScaleCropd", 0.3, random_center=False, random_size=True),
    on(BOTH, "BoundingRectd"),
    on("image", "BoundingRectd", "rect", over_300),
    on(BOTH, "GridPatchd", (9, 8)),
    on(BOTH, "GridPatchd", each(6), each(2), overlap=0.3, pad_mode="reflect"),
    on("image", "GridPatchd", (9, 8), num_patches=5, sort_fn="max"),
    on("image", "GridPatchd", (9, 8), num_patches=5, sort_fn="min", threshold=1e9),
    on("label", "GridPatchd", (9, 8), threshold=lambda shape: 900 * math.prod(shape[2:])),
    on("image", "GridPatchd", (20, 20), num_patches=30, pad_mode="constant", value=3),
    on(BOTH, "RandGridPatchd", (9, 8)),
    on("image", "RandGridPatchd", (9, 8), 1, 5, num_patches=4, sort_fn="random"),
    on(BOTH, "AsChannelLastd"),
    on("image", "AsChannelLastd", 1),
    on(BOTH, "RepeatChanneld", 2),
    on("image", "RemoveRepeatedChanneld", 2),
    on(BOTH, "Identityd"),
    on("image", "MaskIntensityd", mask_key="label"),
    on("label", "MaskIntensityd", lambda shape: np.indices(shape)[:1] % 3),
    on("image", "MaskIntensityd", mask_key="image", select_fn=over_300),
    on("label", "LabelFilterd", [1, 5, 7, 20]),
    on("label", "LabelToMaskd", [1, 5, 7, 20]),
    on("image", "LabelToMaskd", [2, 0]),
    on("image", "LabelToMaskd", [2, 0], merge_channels=True),
    on("image", "RandCoarseShuffled", 5, 6, prob=0.8),
    on(BOTH, "RandCoarseShuffled", 2, 3, 9, 12, prob=1),
    on("image", "MedianSmoothd", 1),
    on("image", "MedianSmoothd", lambda shape: (2, 0, 1)[: len(shape)]),
    on("label", "FillHolesd"),
    on("label", "FillHolesd", 0),
    on("label", "FillHolesd", connectivity=1),
    on("label", "FillHolesd", [5, 2, 3], 2),
    on("label", "RemoveSmallObjectsd", 40),
    on("label", "RemoveSmallObjectsd", 12, 2, independent_channels=False),
    on("label", "RemoveSmallObjectsd", 60, by_measure=True, independent_channels=False),
    on(("label",) * 3, "VoteEnsembled", "vote", 50),
]
ARITHMETICAL = [
    on("image", "ClipIntensityPercentilesd", 1, 99),
    on("image", "ClipIntensityPercentilesd", None, 80, channel_wise=True),
    on("image", "ClipIntensityPercentilesd", 5, 95, sharpness_factor=0.05),
    on("image", "StdShiftIntensityd", 0.3),
    on("image", "StdShiftIntensityd", -1, nonzero=True, channel_wise=True),
    on("image", "RandStdShiftIntensityd", 0.5, 0.8, channel_wise=True),
    on("image", "RandScaleIntensityFixedMeand", 0.5, prob=0.8),
    on("image", "RandScaleIntensityFixedMeand", (0.2, 0.9), prob=1, preserve_range=True),
    on("image", "RandScaleIntensityFixedMeand", 0.5, prob=1, fixed_mean=False),
    on("image", "HistogramNormalized"),
    on("image", "HistogramNormalized", 37, -1, 1),
    on("label", "HistogramNormalized", mask_key="label"),
    on("image", "HistogramNormalized", mask=lambda shape: np.indices((3, *shape))[1] % 2 > 0),
    on("label", "HistogramNormalized"),
    on("image", "AddCoordinateChannelsd", (1, 0)),
    on("image", "GaussianSharpend"),
    on("image", "GaussianSharpend", 1.2, 0.6, 10, "sampled"),
    on("image", "SobelGradientsd"),
    on("image", "SobelGradientsd", 5, 1, False, True, "zeros"),
    on("image", "SobelGradientsd", 7, padding_mode="circular"),
    *(
        on("image", "ImageFilterd", name, 5)
        for name in ("mean", "laplace", "elliptical", "sharpen")
    ),
    on("image", "ImageFilterd", "median", 3),
    on("image", "ImageFilterd", "gauss", 3, sigma=1.5),
    on("image", "ImageFilterd", lambda shape: EDGES[(0,) * (3 - len(shape))]),
    on("image", "RandImageFilterd", "laplace", 3, prob=0.7),
    on("image", "GibbsNoised"),
    on("image", "GibbsNoised", 0.85),
    on("image", "RandGibbsNoised", 0.8, (0.3, 0.9)),
    on("image", "KSpaceSpikeNoised", each(4), 14.0),
    on(
        "image",
        "KSpaceSpikeNoised",
        lambda shape: [(0, *each(3)(shape)), (2, *each(9)(shape))],
        (13, 14),
    ),
    on("image", "RandKSpaceSpikeNoised", 0.8),
    on("image", "RandKSpaceSpikeNoised", 1, (12, 14), channel_wise=False),
    on("image", "RandKSpaceSpikeNoised", 1, ((12, 13), (13, 14), (11, 12))),
    on("image", "RandSmoothFieldAdjustContrastd", whole(), each(4), prob=0.8),
    on("image", "RandSmoothFieldAdjustContrastd", whole(), each(3), 1, "nearest", prob=1),
    on("image", "RandSmoothFieldAdjustIntensityd", whole(), each(5), prob=0.8),
    on(
        "image",
        "RandSmoothFieldAdjustIntensityd",
        whole(),
        each(3),
        2,
        lambda shape: ("bilinear", "trilinear")[len(shape) - 2],
        True,
        prob=1,
    ),
    on(
        "image",
        "RandSmoothDeformd",
        whole(),
        each(4),
        prob=0.8,
        def_range=0.1,
        grid_mode="bilinear",
    ),
    on(
        "image",
        "RandSmoothDeformd",
        whole(),
        each(3),
        1,
        lambda shape: ("bilinear", "trilinear")[len(shape) - 2],
        prob=1,
        def_range=(0, 0.2),
        grid_mode="bilinear",
        grid_padding_mode="zeros",
        grid_align_corners=True,
    ),
    on("image", "GridDistortiond", 3, each((1.1, 0.8, 1.3, 1.0))),
    on("image", "RandGridDistortiond", 4, 0.8, 0.3),
    on("image", "RandGridDistortiond", each(3), 1, (-0.1, 0.3), padding_mode="reflection"),
    on(("image", "image"), "MeanEnsembled", "mean", [1, 3]),
    on(("image", "image"), "MeanEnsembled", "mean", [2]),
    on("label", "DistanceTransformEDTd"),
    on("label", "DistanceTransformEDTd", sampling=lambda shape: (0.7, 1.5, 3)[: len(shape)]),
]


def shape_of(scan):
    return tuple(scan["image"].shape[1:])


@pytest.mark.parametrize("make", EXACT)
def test_what_only_picks_voxels_equals_monais(make, scan, device):
    check(lambda module: make(module, shape_of(scan)), scan, device, seeds=range(3), calls=2)


@pytest.mark.parametrize("make", ARITHMETICAL)
def test_arithmetic_equals_monais(make, scan, device):
    step = make(T, shape_of(scan))
    # MONAI forgets the affine of a distance map.
    affines = None if isinstance(step, T.DistanceTransformEDTd) else 1e-9
    check(
        lambda module: make(module, shape_of(scan)),
        scan,
        device,
        seeds=range(3),
        calls=2,
        inexact=(*BOTH, "mean"),
        affines=affines,
    )


@pytest.mark.parametrize("make", [*EXACT, *ARITHMETICAL])
def test_monai_does_none_of_the_work(make, scan):
    report = T.Compose([make(T, shape_of(scan))]).explain(scan)
    assert "foreign" not in report


ARRAY_FORMS = {
    "ScaleIntensityFixedMean": lambda M: M.ScaleIntensityFixedMean(0.4, True, channel_wise=True),
    "IntensityRemap": lambda M: M.IntensityRemap(20, 0.5),
    "RandIntensityRemap": lambda M: M.RandIntensityRemap(0.9, 15),
    "RandIntensityRemap-whole": lambda M: M.RandIntensityRemap(1, channel_wise=False),
    "GibbsNoise": lambda M: M.GibbsNoise(),
    "RandGibbsNoise": lambda M: M.RandGibbsNoise(0.8),
    "RandKSpaceSpikeNoise": lambda M: M.RandKSpaceSpikeNoise(0.8),
    "RandStdShiftIntensity": lambda M: M.RandStdShiftIntensity(0.5, 0.8),
    "RandScaleIntensityFixedMean": lambda M: M.RandScaleIntensityFixedMean(0.8, 0.5),
    "RandCoarseShuffle": lambda M: M.RandCoarseShuffle(3, 5, prob=0.8),
    "RandGridDistortion": lambda M: M.RandGridDistortion(4, 0.8, 0.2),
    "RandGridPatch": lambda M: M.RandGridPatch((9, 8)),
    "RandScaleCrop": lambda M: M.RandScaleCrop(0.4, 0.9, random_size=True),
    "RandImageFilter": lambda M: M.RandImageFilter("mean", 3, 0.7),
    "BoundingRect": lambda M: M.BoundingRect(over_300),
    "MeanEnsemble": lambda M: M.MeanEnsemble([1, 2, 5]),
}


@pytest.mark.parametrize("name", ARRAY_FORMS)
def test_array_forms_draw_as_monais(name, scan, device):
    check(ARRAY_FORMS[name], scan["image"], device, seeds=range(3), calls=2, inexact=[""])


def test_a_grid_distortion_leaves_no_voxel_behind(device):
    """Six cells of two cover twelve of thirteen, and MONAI reads the last at the first."""
    ramp = torch.arange(13.0, device=device).expand(1, 4, 13)
    result = T.GridDistortion((1, 5), [[1] * 2, [1] * 6])(ramp)
    assert (result.diff() >= 0).all()
    assert result[0, 0, -1] == 12


def test_a_contour_equals_monais(scan, device):
    mask = {"label": (scan["label"] > 0).float()}
    check(lambda module: module.LabelToContourd("label"), mask, device)


def test_a_mask_can_come_with_the_call(scan, device):
    image, mask = scan["image"], (scan["label"] > 0).repeat_interleave(3, 0)
    for name in ("MaskIntensity", "HistogramNormalize"):
        ours = getattr(T, name)()(*moved([image, mask], device))
        assert_same(ours, getattr(M, name)()(image, mask), [""])
    with pytest.raises(voxaug.Error, match="needs a mask"):
        T.MaskIntensity()(image)


def test_ensembles_take_lists(scan, device):
    votes = [scan["label"].roll(shift, 1).float() for shift in (0, 1, 3, 1)]
    for make in (lambda M: M.VoteEnsemble(50), lambda M: M.MeanEnsemble()):
        assert_same(make(T)(moved(votes, device)), make(M)(votes), [""])
    one_hot = [M.AsDiscrete(to_onehot=50)(vote) for vote in votes]
    assert_same(T.VoteEnsemble()(moved(one_hot, device)), M.VoteEnsemble()(one_hot))


@pytest.mark.parametrize("norm_coords", [True, False])
@pytest.mark.parametrize("align_corners", [True, False])
@pytest.mark.parametrize("padding_mode", ["zeros", "border", "reflection"])
def test_resample_reads_where_monais_does(norm_coords, align_corners, padding_mode, scan, device):
    shape = (11, 14, 9)[: len(shape_of(scan))]
    grid = volume((len(shape), *shape)).as_tensor() / (5 if norm_coords else 80)
    options = "bilinear", padding_mode, norm_coords, None, align_corners
    ours = T.Resample(*options)(*moved([scan["image"], grid], device))
    assert_same(ours, M.Resample(*options)(scan["image"], grid), [""])


def test_spatial_resample_and_its_inverse(scan, device):
    target = scan["image"].affine @ torch.diag(torch.tensor([1.4, -0.8, 1, 1.0]).double())
    sample = {"image": scan["image"], "dst_affine": target}
    check(lambda M: M.SpatialResampled("image"), sample, device, inexact=["image"])
    ours, theirs = T.SpatialResample(), M.SpatialResample()
    arguments = target, (20, 30, 9)[: len(shape_of(scan))]
    there = ours(moved(scan["image"], device), *arguments), theirs(scan["image"], *arguments)
    assert_same(*there, [""])
    assert_same(ours.inverse(there[0]), theirs.inverse(there[1]), [""])


@pytest.mark.parametrize("options", [{}, {"normalize": False, "truncated": 2}])
def test_heatmaps_equal_monais(options, scan, device):
    points = torch.tensor([[3.2, 20.0, 6.0], [30.0, 7.6, 0.0], [-9.0, 5.0, 5.0]])
    sample = {"image": scan["image"], "points": points[:, : len(shape_of(scan))]}

    def heatmaps(module, sample):
        step = module.GenerateHeatmapd("points", 2.5, ref_image_keys="image", **options)
        return step(sample)["points_heatmap"]

    ours, theirs = heatmaps(T, moved(sample, device)), heatmaps(M, sample)
    assert_values(ours, theirs, ARITHMETIC)
    assert_values(ours.affine, theirs.affine)


def test_meta_tensors_come_apart_and_together_as_monais(scan, device):
    def steps(module):
        return [module.Flipd(BOTH, 0), module.FromMetaTensord(BOTH, ["tensor", "numpy"])]

    ours, theirs = T.Compose(steps(T)), M.Compose(steps(M))
    apart, expected = ours(moved(scan, device)), theirs(moved(scan, "cpu"))
    assert apart.keys() == expected.keys()
    assert_same([apart[key] for key in BOTH], [expected[key] for key in BOTH])
    assert_same(moved(ours.inverse(apart), "cpu"), theirs.inverse(expected))
    join = T.ToMetaTensord(BOTH)
    together = join(apart)
    assert_same(together, quietly(M.ToMetaTensord(BOTH), theirs(moved(scan, "cpu"))))
    assert join.inverse(together).keys() == apart.keys()


def test_identity_gives_any_object_back():
    thing = object()
    assert T.Compose([T.Identity()])(thing) is thing
    assert T.Compose([T.Identityd("thing")])({"thing": thing})["thing"] is thing


@pytest.mark.parametrize("scan", [2], indirect=True)
def test_tiles_equal_monais(scan, device):
    check(lambda M: M.GridSplit((2, 2), 20), scan["image"], device)
    check(lambda M: M.GridSplitd(BOTH, (2, 3)), scan, device)
    check(lambda M: M.GridSplitd(BOTH, (3, 2), {"image": 15, "label": (9, 20)}), scan, device)


def test_a_grid_split_and_what_follows_fuse(scan, device):
    chain = T.Compose([T.GridSplitd(BOTH, (2, 2)), T.StdShiftIntensityd("image", 1)])
    tiles = chain(moved(scan, device))
    assert_values(
        chain.batch([moved(scan, device)])["image"], torch.stack([t["image"] for t in tiles])
    )


def test_a_call_can_only_turn_merging_on(scan):
    ours, theirs = (module.LabelToMask(1, True)(scan["image"], [0, 2], False) for module in (T, M))
    assert_same(ours, theirs)


@pytest.mark.parametrize(
    "name", ["RandSmoothFieldAdjustContrast", "RandSmoothFieldAdjustIntensity"]
)
def test_a_field_can_be_drawn_before_its_image_is_known(name):
    def drawn_first(module):
        step = getattr(module, name)((7, 6, 5), (3, 2, 2), prob=1).set_random_state(0)
        step.randomize()
        return step(volume((2, 7, 6, 5)), randomize=False)

    assert_same(drawn_first(T), drawn_first(M), [""])


@pytest.mark.parametrize(
    ("name", "modes"),
    [
        ("RandSmoothFieldAdjustContrast", {"set_mode": "trilinear"}),
        ("RandSmoothDeform", {"set_field_mode": "trilinear", "set_grid_mode": "bilinear"}),
    ],
)
def test_setting_the_modes_of_a_field(name, modes, device):
    def make(module):
        step = getattr(module, name)((7, 6, 5), (3, 2, 2), prob=1)
        for setter, mode in modes.items():
            getattr(step, setter)(mode)
        return step

    check(make, volume((2, 7, 6, 5)), device, inexact=[""])


def test_a_distortion_past_the_range_of_float32_reads_zeros(device):
    step = T.GridDistortion(2, [(1, 1, 1), (1, 1e39, 1)], padding_mode="zeros")
    result = step(torch.ones(1, 8, 8, device=device))
    assert_values(result[:, :7, :3], torch.ones(1, 7, 3))
    assert_values(result[..., 5:], torch.zeros(1, 8, 3))


def test_a_loader_does_not_cache_tiles(scan):
    chain = T.Compose([T.GridSplitd(BOTH), T.RandFlipd(BOTH, 0)])
    [batch] = voxaug.Loader([scan], chain, batch_size=1)
    assert_values(batch["image"], chain.batch([scan])["image"])
