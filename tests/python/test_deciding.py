"""`Activationsd`, `Invertd` and `AsDiscreted` in a chain give the bits that they give apart."""

import monai
import numpy as np
import pytest
import torch
from monai.data import MetaTensor
from scipy.spatial.transform import Rotation

import voxaug
import voxaug.transforms as T

KEY = "image"
CHAINS = {
    "coarser": lambda: [T.Spacingd(KEY, (2.1, 1.7, 3.0))],
    "finer": lambda: [T.Spacingd(KEY, (0.7, 0.9, 1.0), padding_mode="zeros")],
    "halved": lambda: [T.Spacingd(KEY, (2.0, 2.0, 3.0), padding_mode="reflection")],
    "cropped and turned": lambda: [
        T.SpatialCropd(KEY, roi_start=(2, 0, 3), roi_end=(20, 17, 15)),
        T.Orientationd(KEY, "SLA"),
        T.Spacingd(KEY, (1.9, 1.6, 1.3)),
        T.SpatialPadd(KEY, (14, 14, 14)),
    ],
    "cropped twice": lambda: [
        T.CenterSpatialCropd(KEY, (20, 18, 14)),
        T.CenterSpatialCropd(KEY, (17, 15, 13)),
        T.Resized(KEY, (9, 11, 8), mode="trilinear"),
    ],
    "cropped after": lambda: [T.Spacingd(KEY, 1.6), T.CenterSpatialCropd(KEY, (9, 8, 7))],
    "resampled twice": lambda: [T.Spacingd(KEY, 1.3), T.Resized(KEY, (9, 9, 9), mode="area")],
    "rotated": lambda: [T.Rotated(KEY, (0.3, -0.2, 0.5), padding_mode="zeros"), T.Flipd(KEY, 1)],
    "rotated to the border": lambda: [T.Rotated(KEY, (0.1, 0.2, 0.3)), T.Zoomd(KEY, 0.8)],
    "to the world's axes": lambda: [T.Spacingd(KEY, 1.7, diagonal=True, padding_mode="reflection")],
    "by a spline": lambda: [T.Spacingd(KEY, 1.7, mode=3)],
    "not resampled": lambda: [T.CenterSpatialCropd(KEY, (9, 8, 7))],
}


def prepared(steps, device, shape=(23, 19, 16), tilt=0.0):
    affine = np.diag([-1.0, 1.0, 1.5, 1.0])
    affine[:3, :3] = Rotation.from_euler("xz", [tilt, 2 * tilt]).as_matrix() @ affine[:3, :3]
    if len(shape) == 2:
        affine = np.diag([-1.0, 1.5, 1.0])
    image = MetaTensor(torch.rand(1, *shape), affine.astype(np.float32).astype(float))
    chain = T.Compose(steps)
    return chain, chain({KEY: image.to(device)})


def scores_of(kind, classes, shape):
    generator = torch.Generator().manual_seed(classes)
    noise = torch.randn(classes, *shape, generator=generator)
    coarse = torch.randn(1, classes, *[3] * len(shape), generator=generator)
    mode = "trilinear" if len(shape) == 3 else "bilinear"
    smooth = 8 * torch.nn.functional.interpolate(coarse, shape, mode=mode)[0]
    if kind == "ties":
        return smooth.round().clamp(-2, 2)
    if kind == "near ties":
        return 3 + 3e-7 * noise.round()
    if kind == "not finite":
        for value, low in ((np.nan, 2.7), (np.inf, 2.9), (-np.inf, 3.1), (3e38, 3.3)):
            smooth[(noise > low) & (noise < low + 0.2)] = value
    return noise if kind == "noise" else smooth


def assert_fuses(steps, sample):
    chain = T.Compose(steps)
    assert chain._whole()._steps[0]._fuses(sample)
    fused, apart = chain._whole()._steps[0]._fused(sample), sample
    for step in steps:
        apart = step(apart)
    assert fused.keys() == apart.keys()
    for key, expected in apart.items():
        assert type(fused[key]) is type(expected)
        torch.testing.assert_close(fused[key], expected, rtol=0, atol=0, equal_nan=True)
        assert torch.equal(fused[key].affine, expected.affine)
        assert fused[key].applied_operations == expected.applied_operations
    assert torch.equal(chain(sample)["pred"], fused["pred"])
    return fused["pred"]


@pytest.mark.parametrize("name", CHAINS)
@pytest.mark.parametrize("kind", ["smooth", "noise", "ties", "near ties", "not finite"])
@pytest.mark.parametrize("tilt", [0, 0.2])
def test_the_arg_max_has_the_same_bits(name, kind, tilt, device):
    pre, sample = prepared(CHAINS[name](), device, tilt=tilt)
    scores = scores_of(kind, 5, sample[KEY].shape[1:]).to(device)
    for dtype in (torch.float32, torch.float16, torch.float64):
        for nearest in (False, True):
            for first in ([], [T.Activationsd("pred", softmax=True)]):
                invert = T.Invertd("pred", pre, KEY, nearest_interp=nearest)
                steps = [*first, invert, T.AsDiscreted("pred", argmax=True)]
                mask = assert_fuses(steps, sample | {"pred": MetaTensor(scores.to(dtype))})
                assert mask.shape == (1, 23, 19, 16)


@pytest.mark.parametrize("step", [lambda: T.Spacingd(KEY, 2.2), lambda: T.Rotated(KEY, 0.4)])
@pytest.mark.parametrize("classes", [1, 2, 300])
@pytest.mark.parametrize("kind", ["smooth", "near ties"])
def test_two_axes_and_any_number_of_classes(step, classes, kind, device):
    pre, sample = prepared([step()], device, shape=(37, 300))
    scores = scores_of(kind, classes, sample[KEY].shape[1:]).to(device)
    steps = [T.Invertd("pred", pre, KEY, nearest_interp=False), T.AsDiscreted("pred", argmax=True)]
    mask = assert_fuses(steps, sample | {"pred": MetaTensor(scores)})
    assert len(mask.unique()) >= min(classes, 10)


@pytest.mark.parametrize(
    ("activation", "discrete"),
    [
        ({"softmax": True}, {"argmax": True, "dtype": torch.uint8}),
        ({"softmax": True}, {"argmax": True, "to_onehot": 9}),
        ({"softmax": True}, {"threshold": 0.4, "dtype": torch.bool}),
        ({"sigmoid": True}, {"threshold": 0.5, "dtype": torch.bool}),
    ],
)
def test_scores_that_take_several_slabs(activation, discrete, device):
    steps = [T.CenterSpatialCropd(KEY, 165), T.Orientationd(KEY, "IPR"), T.Spacingd(KEY, 1.1)]
    pre, sample = prepared(steps, device, shape=(170, 165, 140))
    scores = scores_of("smooth", 9, sample[KEY].shape[1:]).to(device)
    assert scores.numel() > 2**25
    steps = [
        T.Activationsd("pred", **activation),
        T.Invertd("pred", pre, KEY, nearest_interp=False),
        T.AsDiscreted("pred", **discrete),
    ]
    assert_fuses(steps, sample | {"pred": MetaTensor(scores)})


def test_a_large_softmax_alone_is_torchs(device):
    scores = torch.randn(17, 128, 128, 128, device=device)
    chain = T.Compose([T.Activations(softmax=True), T.SpatialCrop(roi_slices=[slice(3, 9)] * 3)])
    expected = scores.softmax(0)
    torch.testing.assert_close(T.Activations(softmax=True)(scores).as_tensor(), expected)
    torch.testing.assert_close(chain(scores).as_tensor(), expected[:, 3:9, 3:9, 3:9])


def test_other_keys_and_a_device(device):
    pre, sample = prepared(CHAINS["cropped and turned"](), device)
    scores = MetaTensor(scores_of("smooth", 3, sample[KEY].shape[1:]).to(device))
    sample |= {"pred": scores, "aux": scores + 1, "label": MetaTensor(torch.ones(1, 4, 4, 4))}
    steps = [
        T.Activationsd(["aux", "pred"], sigmoid=[True, False], softmax=[False, True]),
        T.Invertd("pred", pre, KEY, nearest_interp=False, device="cpu"),
        T.AsDiscreted(["label", "pred"], argmax=[False, True], to_onehot=3),
    ]
    assert assert_fuses(steps, sample).device.type == "cpu"
    assert "Activationsd, Invertd, AsDiscreted: native" in T.Compose(steps).explain(sample)


@pytest.mark.parametrize("inner", [T, monai.transforms])
def test_foreign_steps_in_the_inverse(inner, device):
    steps = [inner.Flipd(KEY, 0), T.Spacingd(KEY, 2.0), monai.transforms.Rotate90d(KEY)]
    with pytest.warns(UserWarning, match="MONAI's own"):
        pre, sample = prepared(steps, device)
    scores = MetaTensor(scores_of("smooth", 4, sample[KEY].shape[1:]).to(device))
    steps = [
        T.Activationsd("pred", softmax=True),
        T.Invertd("pred", pre, KEY, nearest_interp=False),
        T.AsDiscreted("pred", argmax=True),
    ]
    assert_fuses(steps, sample | {"pred": scores})


def test_what_cannot_fuse_runs_apart_and_errors_name_their_step():
    pre, sample = prepared(CHAINS["coarser"](), "cpu")
    sample["pred"] = scores_of("smooth", 4, sample[KEY].shape[1:])
    invert = T.Invertd("pred", pre, KEY, nearest_interp=False, post_func=torch.neg)
    lowest = T.Invertd("pred", pre, KEY, nearest_interp=False)(sample)["pred"].argmin(0, True)
    assert torch.equal(
        T.Compose([invert, T.AsDiscreted("pred", argmax=True)])(sample)["pred"], lowest
    )

    chain = T.Compose([T.Invertd("pred", pre, KEY), T.AsDiscreted("pred", to_onehot=3)])
    with pytest.raises(voxaug.Error, match=r"AsDiscreted.*to_onehot=3 takes classes from 0 to 2"):
        chain(sample)
    with pytest.raises(KeyError, match="label"):
        T.Compose([T.Invertd("pred", pre, KEY), T.AsDiscreted(["pred", "label"])])(sample)


@pytest.mark.gpu
def test_scores_never_take_the_memory_of_the_scans_grid():
    pre, sample = prepared([T.Spacingd(KEY, (4, 4, 6))], "cuda", shape=(256, 256, 128))
    sample["pred"] = torch.randn(100, *sample[KEY].shape[1:], device="cuda")
    invert = T.Invertd("pred", pre, KEY, nearest_interp=False)
    chain = T.Compose(
        [T.Activationsd("pred", softmax=True), invert, T.AsDiscreted("pred", argmax=True)]
    )
    torch.cuda.reset_peak_memory_stats()
    before = torch.cuda.memory_allocated()
    mask = chain(sample)["pred"]
    assert torch.cuda.max_memory_allocated() - before < 10 * mask.nbytes
