"""`voxaug.segment` beside the same work in MONAI."""

import gc
import itertools
import json
import weakref
from pathlib import Path

import monai
import nibabel
import numpy as np
import pytest
import torch
from monai.data import MetaTensor

import voxaug
import voxaug.inferers
import voxaug.transforms as T
from agreement import assert_agree, leads_of

DATA = Path(__file__).resolve().parents[2] / "data"
SCANS = {
    "abdomen": ("ct/abdomen_ct.nii.gz", "ct/abdomen_seg.nii.gz", (5.0, 4.0, 6.5)),
    "thick": ("ct/spleen2_ct.nii.gz", "ct/spleen2_seg.nii.gz", (2.5, 2.5, 3.0)),
    "oblique": (
        "mr/spine_multicontrast/T2w.nii.gz",
        "mr/spine_multicontrast/cord_seg.nii.gz",
        (1.7, 1.9, 0.8),
    ),
    "reoriented": ("mr/abdomen_mr.nii.gz", "mr/abdomen_seg.nii.gz", (4.0, 5.0, 2.5)),
}


def preprocessing(T, spacing, keys="image"):
    return T.Compose(
        [
            T.LoadImaged(keys, ensure_channel_first=True),
            T.Orientationd(keys, "SAR"),
            T.Spacingd(
                keys, spacing[::-1], mode="bilinear" if keys == "image" else ["bilinear", "nearest"]
            ),
            T.NormalizeIntensityd("image"),
            T.CropForegroundd(keys, "image", allow_smaller=True),
        ]
    )


def briefly_trained(case, device):
    torch.manual_seed(0)
    net = monai.networks.nets.UNet(3, 1, 4, (6, 12), (2,), num_res_units=1).to(device)
    patch = T.ResizeWithPadOrCrop((16, 32, 32))
    image, label = (patch(case[key]).as_tensor()[None].to(device) for key in ("image", "label"))
    label = torch.where(label > 0, label.long() % 3 + 1, (image > 1).long())[:, 0]
    optimiser = torch.optim.Adam(net.parameters(), 0.03)
    for _ in range(25):
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(net(image), label).backward()
        optimiser.step()
    return net.eval()


@pytest.mark.parametrize("name", SCANS)
def test_real_scans_get_monais_mask_and_keep_their_geometry(
    name, data_dir, device, tmp_path, monkeypatch
):
    monkeypatch.setattr(torch.backends.cudnn, "allow_tf32", False)
    *files, spacing = SCANS[name]
    scan, label = (str(data_dir / file) for file in files)
    case = preprocessing(T, spacing, ["image", "label"])({"image": scan, "label": label})
    net, M = briefly_trained(case, device), monai.transforms
    theirs = preprocessing(M, spacing)
    sample = theirs({"image": scan})
    with torch.no_grad():
        scores = monai.inferers.sliding_window_inference(
            sample["image"][None].to(device), 16, 4, net, 0.5, "gaussian"
        )
    sample["pred"] = scores[0].softmax(0).cpu()
    # MONAI's inverse would restore the intensities too.
    geometry = M.Compose(
        [step for step in theirs.transforms if not isinstance(step, M.NormalizeIntensityd)]
    )
    sample["image"].applied_operations = [
        r for r in sample["image"].applied_operations if "Normalize" not in r["class"]
    ]
    expected = M.Invertd("pred", geometry, "image", nearest_interp=False)(sample)["pred"]

    mask = voxaug.segment(
        scan, net, 16, preprocessing(T, spacing), sw_batch_size=4, activation="softmax"
    )
    assert (mask.array.dtype, mask.array.device.type) == (torch.uint8, device)
    assert_agree(np.asarray(mask)[0], expected.argmax(0), leads_of(expected), 1e-4)

    T.SaveImage(tmp_path, "mask", separate_folder=False, output_dtype=None, print_log=False)(mask)
    (file,) = tmp_path.glob("*.nii.gz")
    assert file.name == Path(scan).name.replace(".nii", "_mask.nii")
    np.testing.assert_array_equal(nibabel.load(file).dataobj, np.asarray(mask)[0])
    np.testing.assert_allclose(nibabel.load(file).affine, nibabel.load(scan).affine, atol=1e-4)


def placed(windows):
    """Whole numbers that depend on a voxel's place in its window, so that sums are exact."""
    ramp = torch.arange(windows[0, 0].numel(), device=windows.device).view(windows.shape[2:])
    return torch.cat([windows + ramp % 5, 6 - windows + ramp % 3, windows.roll(1, -1)], 1)


def volume(device, *shape):
    return (
        torch.randint(9, (1, *shape), generator=torch.Generator().manual_seed(2)).float().to(device)
    )


def by_monai(image, net, roi, overlap=0.5, **options):
    return monai.inferers.sliding_window_inference(image[None], roi, 1, net, overlap, **options)[0]


def mirrored(net, axes):
    flips = [
        [a + 2 for a in c] for n in range(len(axes) + 1) for c in itertools.combinations(axes, n)
    ]
    return lambda x: sum(net(x.flip(dims)).flip(dims) for dims in flips) / len(flips)


@pytest.mark.parametrize("shape", [(50, 9, 11), (9, 50, 5), (11, 9, 50), (40, 21)])
@pytest.mark.parametrize("mirror_axes", [(), (1,), (0, 1)])
def test_mirrors_and_a_sweep_along_each_axis(shape, mirror_axes, device):
    image = volume(device, *shape)
    options = {
        "mode": "constant",
        "sw_batch_size": 3,
        "mirror_axes": mirror_axes,
        "padding_mode": "replicate",
    }
    expected = by_monai(image, mirrored(placed, mirror_axes), 8, padding_mode="replicate")
    assert torch.equal(voxaug.segment(image, placed, 8, **options).array[0], expected.argmax(0))


@pytest.mark.parametrize("axis", range(3))
def test_a_2d_network_over_slices(axis, device):
    image = volume(device, 13, 17, 11)
    inferer = monai.inferers.SliceInferer(axis, (8, 6), overlap=0.5, mode="gaussian")
    expected = inferer(image[None], mirrored(placed, [0]))[0].cpu()
    mask = voxaug.segment(image, placed, (8, 6), slice_axis=axis, mirror_axes=[0], sw_batch_size=7)
    clear = leads_of(expected) > 1e-4
    assert clear.mean() > 0.9
    np.testing.assert_array_equal(np.asarray(mask)[0][clear], expected.argmax(0)[clear])


def test_an_ensemble_whose_networks_reuse_their_output(device):
    image, memory = volume(device, 24, 16, 8), torch.empty(1, 3, 8, 8, 8, device=device)
    nets = [lambda x: memory.copy_(placed(x)), lambda x: memory.copy_(placed(x.neg_()))]
    expected = sum(
        by_monai(image, mirrored(lambda x, net=net: net(x.clone()).clone(), [2]), 8) for net in nets
    )
    mask = voxaug.segment(image, nets, 8, mode="constant", mirror_axes=[2])
    assert torch.equal(mask.array[0], expected.argmax(0))


INVERTIBLE = {
    "turned": lambda: [T.CenterSpatialCrop((20, 50, 12)), T.Orientation("SPL"), T.Spacing(1.5)],
    "rotated": lambda: [T.Rotate((0.3, 0.1, 2.9), keep_size=False)],
    "folded back": lambda: [
        T.Affine(scale_params=(0.5, 0.3, 0.5), padding_mode="reflection", image_only=True)
    ],
    "foreign": lambda: [T.Spacing(1.5), T.Lambda(lambda x: x + 1, inv_func=lambda x: x)],
    "none": list,
}


@pytest.mark.filterwarnings("ignore:.*inv_func")
@pytest.mark.parametrize("name", INVERTIBLE)
@pytest.mark.parametrize("regions", [None, [7, 300, 2]])
def test_the_way_back_is_that_of_invert(name, regions, device):
    scan, chain = MetaTensor(volume(device, 24, 60, 12)), T.Compose(INVERTIBLE[name]())
    seen, rounding = [], lambda x: seen.append(0) or placed(x.round())
    image = chain(scan.clone())
    image.set_array(by_monai(image.as_tensor(), rounding, 8))
    scores, windows = T.Invert(chain, nearest_interp=False)(image).as_tensor(), len(seen)
    expected = scores.argmax(0) if regions is None else torch.zeros_like(scores[0]).long()
    for channel, label in zip(scores, regions or [], strict=False):
        expected[channel > 6] = label

    options = {"threshold": 6, "labels": regions} if regions else {}
    mask = voxaug.segment(scan, rounding, 8, chain, mode="constant", **options)
    assert mask.array.dtype == (torch.uint16 if regions else torch.uint8)
    assert torch.equal(mask.array[0].long(), expected)
    assert len(seen) == 2 * windows or name == "folded back"
    np.testing.assert_allclose(mask.affine, np.eye(4), atol=1e-9)


@pytest.mark.parametrize("activation", [None, "sigmoid"])
def test_one_channel_is_a_region_and_numpy_stays_numpy(activation):
    scan = np.random.default_rng(0).integers(-5, 5, (1, 20, 9, 9), np.int16)

    def network(windows):
        assert (type(windows), windows.dtype) == (np.ndarray, np.float32)
        return windows.astype(np.float64) - 0.5

    mask = voxaug.segment(scan, network, 8, activation=activation)
    np.testing.assert_array_equal(mask.array, (scan > 0).astype(np.uint8), strict=True)


def test_the_shipped_pipeline_needs_no_label(phantom_files, capsys):
    scan = phantom_files[0]["image"]
    chain = voxaug.from_config(DATA / "btcv_inference.json")
    mask = voxaug.segment(Path(scan), lambda x: x - 0.6, 32, chain, progress=True)
    voxels, affine = voxaug.load(scan)
    assert ((np.asarray(mask)[0] == 1) == (voxels > 80)).mean() > 0.95
    np.testing.assert_allclose(mask.affine, affine, atol=1e-6)
    assert "window" in capsys.readouterr().err


def test_a_scan_is_loaded_once_and_gets_one_channel_axis(phantom_files, tmp_path):
    class Loading(T.LoadImaged):
        pass

    file, spacing = phantom_files[0]["image"], T.Spacingd("image", 7.0)
    expected = voxaug.segment(file, placed, 16, spacing)
    (tmp_path / "chain.json").write_text(json.dumps(T.Compose([spacing]).to_config()))
    for scan, chain in [
        (file, [T.EnsureChannelFirstd("image"), spacing]),
        (file, [Loading("image", ensure_channel_first=True), spacing]),
        (file, tmp_path / "chain.json"),
        ({"image": file}, spacing),
    ]:
        mask = voxaug.segment(scan, placed, 16, chain)
        np.testing.assert_array_equal(mask, expected, strict=True)
        np.testing.assert_array_equal(mask.affine, expected.affine)
    hiding = [Loading("image", ensure_channel_first=True), lambda case: spacing(case)]
    with pytest.raises(voxaug.Error, match="off the scan's grid"):
        voxaug.segment(file, placed, 16, hiding)


def test_a_module_list_is_an_ensemble():
    members, image = [torch.nn.Conv3d(1, 3, 1) for _ in range(2)], volume("cpu", 12, 9, 9)
    masks = [voxaug.segment(image, kind(members), 8) for kind in (torch.nn.ModuleList, list)]
    np.testing.assert_array_equal(*masks)


@pytest.mark.parametrize("padding_mode", ["border", "zeros", "reflection"])
def test_a_spline_is_undone_slab_by_slab(padding_mode, device):
    chain = T.Spacing((1.3, 0.8, 1.1), mode=3, padding_mode=padding_mode)
    image = MetaTensor(volume(device, 90, 7, 9))
    with torch.no_grad():
        prepared = chain(image)
        scores = voxaug.inferers.sliding_window_inference(prepared[None], 8, 1, placed, 0.5)[0]
    expected = chain.inverse(scores).argmax(0, keepdim=True)
    mask = voxaug.segment(image, placed, 8, chain, mode="constant")
    np.testing.assert_array_equal(mask, expected.cpu())


def test_a_volume_that_is_read_by_region_is_never_read_whole(tmp_path):
    class Logged:
        shape, dtype, sizes = (1, 64, 8, 8), np.dtype("float32"), []

        def __getitem__(self, region):
            self.sizes.append((part := np.ones(self.shape, self.dtype)[region]).size)
            return part

    assert voxaug.segment(voxaug.Image(Logged()), lambda x: x, 8).array.all()
    assert max(Logged.sizes) == 8**3


def test_the_networks_output_is_freed_before_its_next_call(device):
    alive = weakref.WeakSet()

    def network(windows):
        gc.collect(0)
        assert len(alive) == 0
        alive.add(scores := windows + 1)
        return scores

    assert voxaug.segment(volume(device, 24, 8, 8), network, 8).array.all()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"roi_size": (8, 8)}, "roi_size needs one value, or one for each of 3"),
        ({"overlap": 1}, "overlap must be from 0 to below 1"),
        ({"mode": "cosine"}, "mode.*'constant', 'gaussian'"),
        ({"sigma_scale": 0}, "sigma_scale must be above 0"),
        ({"sw_batch_size": 0}, "at least one window"),
        ({"mirror_axes": (0, 3)}, "mirror_axes needs different axes from 0 to 2"),
        ({"slice_axis": 3}, "slice_axis must be 0, 1 or 2"),
        ({"padding_mode": "reflect", "cval": 1}, "only a constant pad has a value"),
        ({"labels": (1, 2)}, "2 labels for the network's 3 channels"),
        ({"threshold": -1}, "threshold must be 0 or more"),
        ({"network": []}, "at least one network"),
        ({"network": lambda x: (x, x)}, "the network's result must be an array, got tuple"),
        ({"network": lambda x: x[..., :4]}, r"gave the shape \(1, 1, 8, 8, 4\)"),
        ({"network": [placed, lambda x: x]}, "gave 1 channels, after 3"),
        ({"network": lambda x: x / 0}, "scores hold NaN or infinity"),
        ({"network": lambda x: x, "activation": "softmax"}, "softmax of one channel"),
        ({"preprocessing": T.RandSpatialCropSamples(8, 2)}, "cuts 2 patches"),
        ({"preprocessing": T.Transpose((0, 1, 3, 2))}, "Transpose has no inverse"),
        ({"network": None}, "a network must be callable, got None"),
        ({"preprocessing": lambda x: T.Spacing(2)(x)}, "off the scan's grid"),
        ({"preprocessing": lambda x: T.Flip(0)(x)}, "off the scan's grid"),
        ({"preprocessing": T.Lambda(lambda x: x[:, 2:])}, "off the scan's grid"),
        ({"preprocessing": T.ToNumpy()}, "without a history"),
    ],
)
def test_mistakes_are_named(options, message, device):
    arguments = {"image": volume(device, 12, 9, 9), "network": placed, "roi_size": 8}
    with pytest.raises(voxaug.Error, match=message):
        voxaug.segment(**arguments | options)


def test_an_error_of_the_network_passes_through(device):
    with pytest.raises(ZeroDivisionError):
        voxaug.segment(volume(device, 12, 9, 9), lambda x: 1 / 0, 8)
