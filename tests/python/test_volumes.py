"""Volumes that are read by region: files of `voxaug.open`, and other libraries' arrays."""

import pickle
from pathlib import Path

import nibabel as nib
import numpy as np
import pytest

import processes
import voxaug
import voxaug.transforms as T
from file_checks import ROTATED
from loading import KEYS, augmentation, entries, patches
from parity import assert_same, assert_values

RAMP = np.arange(2 * 30 * 41 * 19, dtype=np.int32).reshape(2, 30, 41, 19)


def save_b2nd(path, array):
    if not voxaug._core.built_with_blosc():
        pytest.skip("needs a build with c-blosc2")
    blocks = {"chunks": (1, 16, 16, 16), "blocks": (1, 8, 8, 8)}
    pytest.importorskip("blosc2").asarray(array, urlpath=str(path), mode="w", **blocks)


def save_nifti(path, array, order="<"):
    header = nib.Nifti1Header(endianness=order)
    nib.save(nib.Nifti1Image(array, ROTATED, header, dtype=array.dtype), path)


WRITERS = {
    "c.npy": np.save,
    "f.npy": lambda path, array: np.save(path, np.asfortranarray(array)),
    "swapped.npy": lambda path, array: np.save(path, array.astype(array.dtype.newbyteorder())),
    "a.nii": save_nifti,
    "swapped.NII": lambda path, array: (
        save_nifti(path.with_suffix(".nii"), array, ">"),
        path.with_suffix(".nii").rename(path),
    ),
    "a.b2nd": save_b2nd,
}
INDICES = [
    np.s_[...],
    np.s_[1],
    np.s_[-1, 3:20, ..., 5],
    np.s_[None, :, ::-3, 40:2:-2, None, -4:],
    np.s_[0, 5:5],
    np.s_[1, 2, np.int64(3), 4],
    np.s_[..., 10:100],
]


@pytest.mark.parametrize("name", WRITERS)
def test_indexing_gives_what_numpy_gives(name, tmp_path):
    WRITERS[name](tmp_path / name, RAMP)
    volume = pickle.loads(pickle.dumps(voxaug.open(tmp_path / name)))
    assert (volume.shape, volume.dtype, volume.ndim, len(volume)) == (RAMP.shape, RAMP.dtype, 4, 2)
    assert_values(volume.affine, ROTATED if "nii" in name.lower() else np.eye(4), 1e-6)
    for index in INDICES:
        np.testing.assert_array_equal(volume[index], RAMP[index], strict=True)
    np.testing.assert_array_equal(np.asarray(volume), RAMP, strict=True)


def test_rows_that_lie_far_apart(tmp_path):
    wide = np.random.default_rng(0).random((1500, 3000), np.float32)
    np.save(tmp_path / "a.npy", wide)
    for index in (np.s_[100:1400, 7:12], np.s_[1:, 1:]):
        np.testing.assert_array_equal(voxaug.open(tmp_path / "a.npy")[index], wide[index])


def test_a_scaled_nifti_is_what_load_gives_to_steps_too(tmp_path, device):
    image = nib.Nifti1Image(RAMP[0] / 7, ROTATED, dtype=np.int16)
    nib.save(image, path := tmp_path / "a.nii")
    voxels, _ = voxaug.load(path)
    np.testing.assert_array_equal(voxaug.open(path)[...], voxels, strict=True)
    assert_values(T.Flip(0)(nib.load(path).dataobj), voxels[:, ::-1])
    steps = [T.ToDevice(device), T.Orientation("RAS"), T.Spacing(2), T.CenterSpatialCrop(5)]
    ours = T.Compose([T.EnsureChannelFirst(), *steps])(voxaug.open(path))
    theirs = T.Compose([T.LoadImage(dtype=None, ensure_channel_first=True), *steps])(path)
    assert type(ours) is type(theirs)
    assert_values(ours, theirs)
    assert_values(ours.affine, theirs.affine)


@pytest.mark.parametrize(
    ("name", "write", "message"),
    [
        ("a.nii.gz", lambda path: save_nifti(path, RAMP), "only .nii, .npy and .b2nd"),
        ("a.npy", lambda path: None, "no such file"),
        ("a.npy", lambda path: path.write_text("some other file"), "not a .npy file"),
        ("a.npy", lambda path: np.save(path, np.ones(2, complex)), "'<c16'"),
        ("a.npy", lambda path: np.save(path, np.ones(2, "i4,f4")), "'record'"),
        ("a.npy", lambda path: np.save(path, np.array([{}])), r"'\|O'"),
        ("a.npy", lambda path: np.save(path, 3), "a single number"),
        ("a.b2nd", lambda path: path.write_bytes(bytes(300)), "c-blosc2"),
    ],
)
def test_a_file_that_cannot_be_opened_is_named(name, write, message, tmp_path):
    write(tmp_path / name)
    with pytest.raises(voxaug.Error, match=f"{name}: .*{message}"):
        voxaug.open(tmp_path / name)


@pytest.mark.parametrize("name", ["c.npy", "a.nii"])
def test_a_file_that_is_cut_short_before_or_after_it_is_opened(name, tmp_path):
    WRITERS[name](path := tmp_path / name, RAMP)
    volume = voxaug.open(path)
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(OSError, match="has changed since it was opened"):
        volume[0, 0]
    with pytest.raises(OSError, match="cut short"):
        voxaug.open(path)


@pytest.mark.parametrize(
    ("index", "error"),
    [
        (2, IndexError),
        ((0,) * 5, IndexError),
        ((..., ...), IndexError),
        ([0], TypeError),
        (True, TypeError),
    ],
)
def test_a_bad_index(index, error, tmp_path):
    np.save(tmp_path / "a.npy", RAMP)
    with pytest.raises(error):
        voxaug.open(tmp_path / "a.npy")[index]


def in_hdf5(path, array):
    return pytest.importorskip("h5py").File(path, "w").create_dataset("a", data=array, chunks=True)


def in_zarr(path, array):
    return pytest.importorskip("zarr").create_array(path, data=array)


def in_tensorstore(path, array):
    return pytest.importorskip("tensorstore").array(array).translate_by[3]


def mapped(path, array):
    np.save(path, array)
    return np.load(path, mmap_mode="r")


def opened(path, array):
    np.save(path, array)
    return voxaug.open(path)


def sample():
    label = np.zeros((1, 60, 70, 80), np.uint8)
    label[0, 10:30, 20:25, 7:70] = 2
    return {
        "image": np.random.default_rng(0).normal(size=label.shape).astype(">f4"),
        "label": label,
    }


@pytest.mark.parametrize("store", [in_hdf5, in_zarr, in_tensorstore, mapped, opened])
def test_a_loader_neither_copies_nor_counts_them(store, tmp_path, device):
    arrays = {key: array.astype(array.dtype.newbyteorder("=")) for key, array in sample().items()}
    case = {key: store(tmp_path / f"{key}.npy", array) for key, array in arrays.items()}
    steps = [
        T.Flipd(KEYS, 1),
        T.MapLabelValued("label", range(40), range(0, 80, 2), dtype=np.uint8),
        T.ScaleIntensityRanged("image", -1, 3, 0, 1),
        *augmentation(),
    ]
    expected = patches(voxaug.Loader([arrays] * 3, steps, 2))
    for budget in (None, 0):
        batches = voxaug.Loader([case] * 3, steps, 2, device, gpu_budget=budget, host_budget=budget)
        assert patches(batches) == expected
        assert sum(batches.cached_bytes.values()) < arrays["label"].shape[1] * 70 * 80 / 2


@pytest.mark.parametrize("store", [in_hdf5, mapped, opened])
def test_a_cache_dir_cannot_hold_them(store, tmp_path):
    case = {"image": store(tmp_path / "a.npy", RAMP)}
    with pytest.warns(UserWarning, match="in every run"):
        [batch] = voxaug.Loader([case], cache_dir=tmp_path)
    assert_values(batch["image"][0], RAMP)
    assert not entries(tmp_path)


class Noting:
    """The least that a volume needs."""

    def __init__(self, array):
        self.shape, self.dtype, self._array, self.sizes = array.shape, array.dtype, array, []

    def __getitem__(self, box):
        self.sizes.append(self._array[box].size)
        return self._array[box]


def test_a_chain_reads_only_its_patches(device):
    volume = Noting(sample()["image"])
    steps = [T.ToDevice(device), T.RandSpatialCrop(8), T.RandRotate(0.4, prob=1), T.EnsureType()]
    ours, theirs = (T.Compose(steps).set_random_state(0)(one) for one in (volume, volume._array))
    assert_same(ours, theirs)
    assert sum(volume.sizes) <= 8**3


def test_an_error_of_the_volume_names_the_key():
    volume = Noting(RAMP)
    volume.shape = (2, 31, 41, 19)
    with pytest.raises(voxaug.Error, match=r"key 'image'.*slicing gave the shape \(2, 30"):
        T.Flipd("image")({"image": volume})


@pytest.mark.parametrize(
    "step",
    [
        T.FgBgToIndicesd("label", image_key="image", image_threshold=0.5),
        T.ClassesToIndicesd("label", num_classes=4, image_key="image", image_threshold=0.5),
        T.ClassesToIndicesd("label", num_classes=4, max_samples_per_class=1000),
    ],
)
def test_indices_are_built_slab_by_slab(step, device):
    shape = (1, 45, 601, 603)
    label = np.zeros(shape, np.uint8)
    label[0, 5:, 590:, 300:], label[0, ::7, :3, :3] = 1, 2
    image = np.broadcast_to(np.arange(45.0).reshape(1, -1, 1, 1) % 9 == 4, shape).astype(np.float64)
    case = {"image": Noting(image), "label": Noting(label)}
    chain = T.Compose([T.ToDeviced(KEYS, device), step, T.DeleteItemsd(KEYS)])
    assert_same(chain(case), chain({"image": image, "label": label}))
    if step.image_key:
        assert max(case["image"].sizes) < image.size / 2


def test_patches_of_a_volume_of_2000_cubed_take_under_a_gibibyte(tmp_path):
    pytest.importorskip("h5py")
    code = f"""
        import re, h5py, voxaug, voxaug.transforms as T
        file = h5py.File({str(tmp_path / "a.h5")!r}, "w")
        layout = dict(shape=(1, 2000, 2000, 2000), chunks=(1, 16, 250, 250))
        case = {{key: file.create_dataset(key, dtype="u1", **layout) for key in ("image", "label")}}
        for array in case.values():
            array[0, 1900:1910, 30:40, 1000:1010] = 7
        crop = T.RandCropByPosNegLabeld([*case], "label", 64, 1, 0, num_samples=4)
        [batch] = voxaug.Loader([case], crop)
        assert batch["image"].sum() == 4 * 7000
        print(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
    """
    assert int(processes.run(code, without=("monai", "torch"))) < 1 << 20


def test_what_the_cached_steps_make_of_a_whole_file_is_stored(tmp_path):
    def normalised(image):
        steps = T.NormalizeIntensityd("image")
        [batch] = voxaug.Loader([{"image": image}], steps, cache_dir=tmp_path / "cache")
        assert_values(batch["image"][0], steps({"image": np.array(image)})["image"])
        return len(entries(tmp_path / "cache"))

    path = tmp_path / "a.npy"
    whole = mapped(path, RAMP**2)
    parts = [whole[:1], whole[1:], whole[1:][..., 1:], np.load(path, mmap_mode="r")[1:]]
    assert list(map(normalised, [*parts, voxaug.open(path)])) == [1, 2, 3, 3, 4]
    assert normalised(mapped(path, RAMP)[:1]) == 4


def test_a_map_that_a_step_makes_is_cached_like_any_array(tmp_path):
    np.save(tmp_path / "a.npy", RAMP)
    step = T.Lambdad("image", lambda path: np.load(path, mmap_mode="r"))
    data = [{"image": tmp_path / "a.npy"}]
    len(voxaug.Loader(data, [step, T.Flipd("image")], cache_dir=tmp_path, cache_key="a"))
    assert len(entries(tmp_path)) == 1


def test_such_a_map_keeps_no_file_open(tmp_path):
    np.save(tmp_path / "a.npy", RAMP)

    class Mapping(T.Transform):
        def __call__(self, case):
            return {"image": np.load(case["image"], mmap_mode="r")}

    loader = voxaug.Loader([{"image": tmp_path / "a.npy"}], [Mapping()])
    assert_values(next(iter(loader))["image"][0], RAMP)
    assert str(tmp_path) not in Path("/proc/self/maps").read_text()


@pytest.mark.parametrize(("budget", "held"), [(0, 0), (1.5, 1), (9, 2)])
def test_cache_volumes_takes_those_that_fit_into_memory(budget, held, device):
    arrays = [Noting(RAMP), Noting(-RAMP)]
    loader = voxaug.Loader(
        [{"image": array} for array in arrays],
        T.RandSpatialCropd("image", 8),
        2,
        device,
        cache_volumes=True,
        **{"gpu_budget": 0, "host_budget": 0}
        | {"host_budget" if device == "cpu" else "gpu_budget": budget * RAMP.nbytes},
    )
    plain = voxaug.Loader([{"image": RAMP}, {"image": -RAMP}], T.RandSpatialCropd("image", 8), 2)
    assert_values(next(iter(loader))["image"], next(iter(plain))["image"])
    assert loader.cached_bytes["host" if device == "cpu" else "gpu"] // RAMP.nbytes == held


def test_an_image_gives_a_sliced_volume_its_affine():
    steps = [T.Spacingd("image", 2), T.RandSpatialCropd("image", 4)]
    ours, theirs = (
        next(iter(voxaug.Loader([{"image": voxaug.Image(array, ROTATED)}], steps)))["image"]
        for array in (Noting(RAMP), RAMP)
    )
    assert_values(ours, theirs)
    assert_values(ours.affine, theirs.affine)


@pytest.mark.parametrize(
    ("steps", "cause"),
    [([dict], "a foreign step"), ([T.Lambdad("image", np.asarray)], "a cached step")],
)
def test_a_huge_volume_that_is_read_whole_is_told(steps, cause, monkeypatch):
    monkeypatch.setattr("voxaug._loader.arrays._HUGE_VOXELS", RAMP.size)
    volume = Noting(RAMP)
    volume.__class__ = type("WithArray", (Noting,), {"__array__": lambda *_, **__: RAMP})
    with pytest.warns(UserWarning, match=f"'image' is read whole: .*{cause}"):
        len(voxaug.Loader([{"image": volume}], steps))
