"""Motion, ghosts and synthetic scans, beside TorchIO's models and plain NumPy."""

import monai
import numpy as np
import pytest
import torch
from monai.data import MetaTensor
from scipy import ndimage
from torchio.transforms.intensity import ghosting, motion

import voxaug
import voxaug.transforms as T
from parity import ARITHMETIC, assert_values, moved, to_numpy, volume, with_draws
from voxaug import recipes

only_3d = pytest.mark.parametrize("scan", [3], indirect=True)


@pytest.mark.parametrize(
    "shape",
    [(1,), (97,), (4099,), (2, 3), (211, 6), (5, 512), (49, 121), (13, 17, 19), (96, 30, 64)],
    ids=str,
)
@pytest.mark.parametrize("alpha", [0.1, 0.6, 0.93])
def test_k_space_takes_any_size(shape, alpha, device):
    image = volume((2, *shape))
    axes = tuple(range(1, image.ndim))
    offsets = np.indices(shape) - (np.reshape(shape, (-1, *[1] * len(shape))) - 1) / 2
    stays = np.sqrt((offsets**2).sum(0)) <= (1 - alpha) * max(shape) / np.sqrt(2)
    spectrum = np.fft.fftn(image.numpy().astype(float), axes=axes) * np.fft.ifftshift(stays)
    expected = np.fft.ifftn(spectrum, axes=axes).real
    assert_values(T.GibbsNoise(alpha)(moved(image, device)), expected, 1e-5)


@only_3d
@pytest.mark.parametrize("num_transforms", [1, 2, 4])
def test_motion_is_torchios(num_transforms, scan, device):
    # TorchIO turns in coordinates that run from -1 to 1 on each axis, and names the axes backwards.
    sizes = np.array(scan["image"].shape[1:])
    spacing = 30 / (sizes - 1)
    image = MetaTensor(scan["image"].as_tensor(), torch.tensor(np.diag([*spacing, 1])))
    step = T.RandMotiond("image", 8, 2, num_transforms, axes=0, prob=1).set_random_state(3)
    result, drawn = with_draws(step, moved({"image": image}, device))
    moves = [
        {"degrees": -degrees[::-1], "translation": (shift / spacing / (sizes - 1))[::-1] * sizes}
        for degrees, shift in zip(
            *(np.reshape(drawn[name], (-1, 3)) for name in ("degrees", "translation")), strict=True
        )
    ]
    moves = [{name: tuple(values) for name, values in move.items()} for move in moves]
    expected = motion._apply_motion(image.as_tensor()[None], moves)[0]
    assert_values(result["image"], expected, ARITHMETIC)
    assert (expected - image).abs().max() > 100


def test_motion_joins_parts_of_k_space_along_any_axis(scan, device):
    image = scan["image"].as_tensor()
    for axis in range(image.ndim - 1):
        step = T.RandMotiond("image", 0, (3, 3), 1, axes=axis, prob=1)
        shifted = ndimage.shift(image.numpy(), (0, *[-3] * (image.ndim - 1)), order=0)
        spectra = [np.fft.fft(one, axis=axis + 1) for one in (image.numpy(), shifted)]
        half = image.shape[axis + 1] // 2
        first, second = (np.split(one, [half], axis + 1) for one in spectra)
        joined = np.fft.ifft(np.concatenate([first[0], second[1]], axis + 1), axis=axis + 1)
        assert_values(step({"image": image.to(device)})["image"], joined.real, ARITHMETIC)


@pytest.mark.parametrize("restore", [0, 0.2])
@pytest.mark.parametrize("axis", [0, 1])
def test_ghosts_are_torchios(restore, axis, scan, device):
    step = T.RandGhostingd("image", (3, 5), axis, restore=restore, prob=1).set_random_state(axis)
    result, drawn = with_draws(step, moved(scan, device))
    image = scan["image"].as_tensor()
    batch = image.reshape(1, *image.shape, *[1] * (4 - image.ndim))
    # TorchIO 2 counts the planes that are weakened, where TorchIO 1 and we count the ghosts.
    planes = image.shape[axis + 1] // int(drawn["num_ghosts"])
    expected = ghosting._add_ghosting(
        batch, num_ghosts=planes, axis=axis, intensity=drawn["intensity"], restore=restore
    )
    assert_values(result["image"], expected.reshape(image.shape), ARITHMETIC)


def test_ghosts_lie_an_nth_of_the_axis_apart_and_keep_the_mean(device):
    point = torch.zeros(1, 40, 3, device=device)
    point[0, 7, 1] = 1
    line = to_numpy(T.RandGhosting(4, 0, 0.8, prob=1)(point))[0, :, 1]
    assert np.flatnonzero(np.abs(line - np.median(line)) > 0.1).tolist() == [7, 17, 27, 37]
    assert line.sum() == pytest.approx(1, abs=1e-5)


def test_a_relative_spike_has_that_share_of_the_mean(scan, device):
    step = T.RandKSpaceSpikeNoised("image", 1, (0.5, 0.5), relative=True).set_random_state(1)
    stripes = to_numpy(step(moved(scan, device))["image"]) - scan["image"].numpy()
    means = np.abs(scan["image"].numpy()).reshape(3, -1).mean(1)
    np.testing.assert_allclose(np.abs(stripes).reshape(3, -1).max(1), 0.5 * means, rtol=0.1)


def test_each_class_gets_its_gaussian(device):
    label = torch.arange(4).repeat_interleave(20).reshape(1, 80, 1, 1).expand(1, 80, 50, 50)
    step = T.RandLabelsToImaged("label", labels=[0, [1, 3]], mean=(10, 90), std=(1, 5), channels=2)
    result, drawn = with_draws(step.set_random_state(0), {"label": label.to(device)})
    means, deviations = (np.reshape(drawn[name], (2, 2)) for name in ("mean", "std"))
    by_class = to_numpy(result["image"]).reshape(2, 4, -1)
    for number, group in {0: 0, 1: 1, 3: 1}.items():
        np.testing.assert_allclose(by_class[:, number].mean(1), means[:, group], atol=0.1)
        np.testing.assert_allclose(by_class[:, number].std(1), deviations[:, group], rtol=0.02)
    assert not by_class[:, 2].any()
    assert_values(result["label"], label)


@pytest.mark.parametrize("seed", range(4))
def test_a_resolution_is_a_blur_and_two_resizes(seed, scan, device):
    step = T.RandResolutiond("image", 5, 9, prob=1).set_random_state(seed)
    result, drawn = with_draws(step, moved(scan, device))
    sigmas = np.sqrt(np.square([1, *drawn["thickness"]]) - 1) / 2.3548
    radii = (3 * sigmas + 0.25).astype(int).tolist()
    blurred = torch.tensor(
        ndimage.gaussian_filter(scan["image"].numpy(), sigmas, mode="nearest", radius=radii)
    )
    shape = blurred.shape[1:]
    mode = ("bilinear", "trilinear")[len(shape) - 2]
    slices = [max(1, round(n / s)) for n, s in zip(shape, drawn["spacing"], strict=True)]
    coarse = torch.nn.functional.interpolate(blurred[None], slices, mode=mode)
    expected = torch.nn.functional.interpolate(coarse, shape, mode=mode)[0]
    assert_values(result["image"], expected, ARITHMETIC)


def displacements(step, shape, device):
    places = torch.tensor(np.indices(shape), dtype=torch.float32)
    result, drawn = with_draws(step, {"places": places.to(device)})
    return to_numpy(result["places"]) - places.numpy(), drawn


@pytest.mark.parametrize("shape", [(49, 65), (33, 49, 33)], ids=str)
def test_a_velocity_field_is_integrated(shape, device):
    step = T.RandVelocityDeformd("places", 16, (2, 2), prob=1).set_random_state(0)
    ours, drawn = displacements(step, shape, device)
    velocities = np.reshape(drawn["velocities"], (len(shape), *((n - 1) // 16 + 1 for n in shape)))
    start = np.indices(shape).astype(float)
    path = start.copy()
    for _ in range(100):
        at = path / 16
        path += [ndimage.map_coordinates(v, at, order=1, mode="nearest") / 100 for v in velocities]
    inner = (slice(None), *[slice(8, -8)] * len(shape))
    assert np.abs(path - start)[inner].max() > 2
    assert np.abs(ours - (path - start))[inner].mean() < 0.03


def test_a_strong_flow_does_not_fold(device):
    step = T.RandVelocityDeformd("places", 16, (8, 8), prob=1).set_random_state(1)
    field, _ = displacements(step, (161, 161), device)
    (xx, xy), (yx, yy) = (np.gradient(one[40:-40, 40:-40]) for one in field)
    assert ((1 + xx) * (1 + yy) - xy * yx).min() > 0


@pytest.mark.parametrize("layers", [1, 3])
def test_a_random_convolution_is_torchs(layers, scan, device):
    step = T.RandConvd("image", 3, layers, mix=(0.1, 0.4), prob=1).set_random_state(2)
    result, drawn = with_draws(step, moved(scan, device))
    given = scan["image"].as_tensor().double()
    rank = given.ndim - 1

    def standard(x):
        return (x - x.mean()) / x.std(correction=0)

    weights, biases = (
        iter(np.hstack([[], *drawn.get(name, [])])) for name in ("weights", "biases")
    )
    x = standard(given)
    for outputs in [2] * (layers - 1) + [3]:
        shape = (outputs, len(x), *[3] * rank)
        kernel = torch.tensor(np.fromiter(weights, float, np.prod(shape))).reshape(shape)
        padded = torch.nn.functional.pad(x[None], [1] * 2 * rank, mode="replicate")
        x = getattr(torch.nn.functional, f"conv{rank}d")(padded, kernel)[0]
        if outputs == 2:
            bias = torch.tensor(np.fromiter(biases, float, 2)).reshape(2, *[1] * rank)
            x = torch.nn.functional.leaky_relu(x + bias)
    mixed = standard((1 - drawn["mix"]) * standard(x) + drawn["mix"] * standard(given))
    assert_values(result["image"], mixed * given.std(correction=0) + given.mean(), ARITHMETIC)


def test_the_artefacts_fuse_and_agree_with_their_steps_one_by_one(scan, device):
    chain = recipes.mr_artifacts("image", prob=1)
    assert "foreign" not in chain.explain(moved(scan, device))
    fused = chain.set_random_state(4)(moved(scan, device))
    apart = monai.transforms.Compose(chain.transforms).set_random_state(4)(scan)
    assert_values(fused["image"], apart["image"], ARITHMETIC)
    assert_values(fused["label"], scan["label"])


def test_a_synthetic_scan_fits_its_label(scan, device):
    chain = recipes.synthseg(max_isotropic=1, max_slice_spacing=1).set_random_state(0)
    sample = moved({"label": scan["label"]}, device)
    assert "foreign" not in chain.explain(sample)
    batch = chain.batch([sample] * 4)
    images, labels = to_numpy(batch["image"]), to_numpy(batch["label"])
    assert (images.dtype, labels.dtype) == (np.float32, np.uint8)
    assert set(labels.flat) <= set(scan["label"].numpy().flat)
    assert (labels != scan["label"].numpy()).mean() > 0.1
    for image, label in zip(images, labels, strict=True):
        assert (image.min(), image.max()) == pytest.approx((0, 1), abs=1e-6)
        given = scan["label"].numpy()
        rests = [image - ndimage.mean(image, one, np.arange(256))[one] for one in (label, given)]
        assert rests[0].var() < 0.8 * rests[1].var()


def test_recipes_are_pipeline_files(scan):
    for chain in (recipes.mr_artifacts(prob=1), recipes.synthseg(labels=[0, [1, 2], 5])):
        again = voxaug.from_config(chain.to_config())
        results = [one.set_random_state(1)(scan)["image"] for one in (chain, again)]
        assert_values(*results)


def test_a_spike_has_a_default_level(scan, device):
    """MONAI works one out, but then fails to use it."""
    image = scan["image"]
    axes, place = tuple(range(1, image.ndim)), (5,) * (image.ndim - 1)
    levels = 2.5 * np.log(np.abs(np.fft.fftn(image.numpy().astype(float), axes=axes))).mean(axes)
    spike = monai.transforms.KSpaceSpikeNoise([(c, *place) for c in range(3)], levels.tolist())
    assert_values(T.KSpaceSpikeNoise(place)(moved(image, device)), spike(image), ARITHMETIC)


def test_a_single_slice_is_never_the_drawn_axis(device):
    step = T.RandMotiond("image", prob=1).set_random_state(0)
    sample = {"image": torch.ones(1, 9, 1, 8, device=device)}
    assert {with_draws(step, sample)[1]["axis"] for _ in range(20)} == {0, 2}


def test_air_in_bytes_does_not_wrap_round_to_white(device):
    image = torch.nn.functional.pad(torch.full((1, 12, 12), 200, dtype=torch.uint8), (10,) * 4)
    spike = T.RandKSpaceSpikeNoised("image", 1, (0.5, 0.5), relative=True)
    for chain in (T.Compose([spike]), recipes.mr_artifacts(prob=1)):
        ours, in_floats = (
            chain.set_random_state(2)({"image": one.to(device)}) for one in (image, image.float())
        )
        assert_values(ours["image"], in_floats["image"])
