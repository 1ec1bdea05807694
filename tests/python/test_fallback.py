"""What works with MONAI works here: what cannot be done natively, MONAI's own class does."""

import copy
import pickle

import monai.transforms as M
import nibabel
import numpy as np
import pytest
import torch
from monai.data import ImageReader, MetaTensor, NumpyReader, PersistentDataset
from PIL import Image, ImageOps

import voxaug
import voxaug.transforms as T
from every_transform import ARGUMENTS, both, sample
from parity import SINGLE, assert_same, assert_values, check, moved, pair, quietly, volume
from processes import run
from voxaug.transforms._namesakes import from_monai

KEYS = ["image", "label"]
SHARED = [name for name in ARGUMENTS if from_monai(name) and "Lambda" not in name]
RANDOM = [name for name in SHARED if name.startswith("Rand")]
LAZY = [name for name in SHARED if issubclass(from_monai(name), M.LazyTransform)]


def assert_same_images(ours, theirs):
    for one, other in zip(*(r if type(r) is list else [r] for r in (ours, theirs)), strict=True):
        for key in ("image", "slice"):
            assert_values(one[key], other[key], 1e-4)


@pytest.mark.filterwarnings("ignore:.*takes over")
@pytest.mark.parametrize(
    ("make", "shape", "reason"),
    [
        (lambda L: L.AsDiscrete(threshold=True), (2, 5, 6), "threshold takes a number"),
        (lambda L: L.Rand2DElastic((0.5, 0.5), (1, 2), 1), (1, 9, 8), "at least one pixel"),
        (lambda L: L.RandRotate((0.1, 0.2, 0.3), prob=1), (1, 9, 8), "range_x needs"),
        (lambda L: L.SpatialPad(9, mode="reflect", reflect_type="odd"), (1, 6, 7), "reflect_type"),
        (lambda L: L.NormalizeIntensity(nonzero="False"), (1, 6, 7), "nonzero"),
        (lambda L: L.CastToType(torch.complex64), (1, 6, 7), "complex64"),
    ],
)
@pytest.mark.any_monai
def test_an_argument_that_is_not_native_makes_the_step_monais(make, shape, reason, device):
    image = volume(shape)
    check(
        lambda L: L.Compose([torch.clone, make(L), L.Flip(0)]), image, "cpu", seeds=(0, 1), calls=2
    )
    chain = T.Compose([make(T), T.Flip(0)]).set_random_state(3)
    for twin in (copy.deepcopy(chain), pickle.loads(pickle.dumps(chain))):
        assert_same(twin(image.clone()), copy.deepcopy(chain)(image.clone()))
    first, *_ = chain.explain(moved(image, device)).splitlines()
    assert "foreign (MONAI's own, since" in first
    assert reason in first


def test_an_argument_that_may_be_a_mistake_draws_a_warning():
    with pytest.warns(UserWarning, match="nonzero.*'False'.*MONAI's own NormalizeIntensity takes"):
        T.NormalizeIntensity(nonzero="False")


def test_true_as_text_is_native(device):
    check(lambda L: L.NormalizeIntensity(nonzero="True"), volume((1, 6, 7)), device, inexact=[""])
    assert T.NormalizeIntensity(nonzero="True")._in_monai is None


@pytest.mark.parametrize(
    ("make", "message"),
    [
        (lambda: T.SpatialPad(9, mod="edge"), "unexpected keyword argument 'mod'"),
        (lambda: T.LoadImaged("image", ensure_chanel_first=True), "'ensure_chanel_first'"),
        (lambda: T.Spacing(1.5, mode="cubic"), "got 'cubic'"),
        (lambda: T.AdjustContrast(-1), "gamma"),
    ],
)
def test_a_mistake_is_still_an_error(make, message):
    with pytest.raises(voxaug.Error, match=message):
        make()


@pytest.mark.filterwarnings("ignore:.*takes over")
def test_labels_may_be_text():
    classes = np.array(["cat", "dog", "cat"])
    ours, theirs = (L.MapLabelValue(["cat", "dog"], [0, 1])(classes) for L in (T, M))
    assert_same(ours, theirs)


@pytest.mark.parametrize(
    "call",
    [
        lambda L, x: L.Orientation("RAS")(data_array=x),
        lambda L, x: L.SpatialPad(9)(x, to_pad=[(0, 0), (1, 0), (0, 2), (1, 1)]),
        lambda L, x: L.RandAffine(1)(x, grid=M.create_grid((4, 5, 6), backend="torch")),
        lambda L, x: L.Flip(0)(x.to(torch.complex64)),
        lambda L, x: L.Flip(0)(M.SpatialPad(9, lazy=True)(x)),
    ],
)
@pytest.mark.any_monai
def test_a_call_that_is_not_native_is_monais(call):
    image = volume((1, 6, 7, 5))
    assert_same(call(T, image.clone()), call(M, image.clone()))


@pytest.mark.parametrize("wrap", ["Compose", "RandomOrder", "nested"])
def test_four_axes_get_the_draws_that_monai_gives_them(wrap, device):
    def chain(L):
        steps = [L.RandShiftIntensityd("image", 1.0, prob=0.5), L.RandAxisFlipd(KEYS, 0.7)]
        inner = [L.RandomOrder(steps)] if wrap == "nested" else steps
        return getattr(L, wrap, L.Compose)(inner).set_random_state(1)

    ours, theirs = chain(T), chain(M)
    for shape in [(4, 3, 5, 2), (4, 3, 5)] * 6:
        data = pair(shape)
        assert_same(ours(moved(data, device)), theirs(moved(data, "cpu")), ["image"])


def test_what_monai_did_for_a_step_is_undone_by_it():
    chain = T.Compose([T.Flipd(KEYS, 3), T.SpatialPadd(KEYS, 6)])
    for data in (pair((4, 3, 5, 2)), pair((4, 3, 5, 6))):
        assert_same(chain.inverse(pickle.loads(pickle.dumps(chain(data)))), data)


def test_a_cache_that_monai_filled_can_be_inverted(tmp_path):
    def chain(L):
        return L.Compose([L.Orientationd(KEYS, "RAS"), L.Spacingd(KEYS, 1.1, mode="nearest")])

    case, hashing = pair((6, 7, 5)), {"hash_func": lambda _: b"case", "track_meta": True}
    theirs = PersistentDataset([case], chain(M), tmp_path, **hashing, weights_only=False)
    expected = theirs.transform.inverse(theirs[0])
    ours = PersistentDataset([case], chain(T), tmp_path, **hashing, weights_only=False)
    assert_same(ours.transform.inverse(ours[0]), expected)


@pytest.mark.parametrize("name", RANDOM)
def test_native_calls_and_monais_share_one_sequence_of_draws(name, exact_fields):
    ours, theirs = both(name)
    for turn in range(5):
        if turn % 2:
            result = ours._call_twin(ours._own_twin(), "a test", [sample()], {})
        else:
            result = ours(sample())
        assert_same_images(result, quietly(theirs, sample()))


class Upper(ImageReader):
    def verify_suffix(self, filename):
        return True

    def read(self, data):
        return np.arange(6.0).reshape(2, 3)

    def get_data(self, img):
        return img, {"original_channel_dim": float("nan")}


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("files")
    values = np.random.default_rng(0).integers(0, 255, (9, 8, 3), np.uint8)
    for name in ("a.jpg", "a.webp"):
        Image.fromarray(values).save(folder / name)
    np.save(folder / "a.npy", values)
    flipped = np.diag([-1.0, 1, 2, 1])
    nibabel.save(nibabel.Nifti1Image(values, flipped), folder / "a.nii")
    nibabel.save(nibabel.Nifti1Image(values * np.complex64(1j), flipped), folder / "complex.nii")
    return folder


@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("a.webp", {"reader": "PILReader"}),
        ("a.webp", {"reader": "PILReader", "image_only": False}),
        ("a.jpg", {"converter": ImageOps.mirror}),
        ("a.npy", {"reader": NumpyReader(encoding="latin1")}),
        ("a.nii", {"reader": Upper}),
        ("complex.nii", {"dtype": None}),
    ],
)
@pytest.mark.any_monai
def test_a_file_or_a_reader_that_is_not_native_is_monais(name, options, folder):
    def chain(L):
        load = L.LoadImaged("image", ensure_channel_first=True, **options)
        return L.Compose([load, L.RandFlipd("image", 0.5, 0)]).set_random_state(0)

    cases = [{"image": str(folder / name)}] * 4
    theirs = chain(M)
    batch = chain(T).batch(cases)["image"]
    assert_values(batch, torch.stack([theirs(case)["image"] for case in cases]))
    assert "LoadImaged: foreign (MONAI's own, since" in chain(T).explain(cases[0])


def test_the_steps_after_a_foreign_file_still_fuse(folder):
    chain = T.Compose([T.LoadImage("PILReader", ensure_channel_first=True), T.Flip(0), T.Flip(1)])
    assert chain.explain(folder / "a.webp").splitlines()[1:3] == ["Flip: fused"] * 2


@pytest.mark.parametrize("form", ["LoadImage", "LoadImaged"])
def test_a_reader_can_be_registered(form, folder):
    step = T.LoadImage() if form == "LoadImage" else T.LoadImaged("image")
    chain, path = T.Compose([step]), folder / "a.nii"
    load = lambda: chain(path) if form == "LoadImage" else chain({"image": path})["image"]
    assert load().shape == (9, 8, 3)
    step.register(Upper())
    assert load().shape == (2, 3)


@pytest.mark.parametrize("late", [False, True])
@pytest.mark.any_monai
def test_monai_saves_what_we_cannot(late, tmp_path):
    image = MetaTensor(torch.rand(1, 6, 5), meta={"filename_or_obj": "scan.png"})
    for name, L in (("ours", T), ("theirs", M)):
        options = {
            "output_ext": ".bmp",
            "output_dtype": np.uint8,
            "separate_folder": False,
            "print_log": False,
        }
        step = L.SaveImage(tmp_path / name, scale=None if late else 255, **options)
        if late:
            step.set_options(init_kwargs={"scale": 255})
        step(image)
    ours, theirs = (Image.open(tmp_path / name / "scan_trans.bmp") for name in ("ours", "theirs"))
    assert np.max(ours) > 200
    assert_values(np.array(ours), np.array(theirs))


@pytest.mark.parametrize("name", ["reader", "writer"])
def test_a_pipeline_file_still_calls_no_code_by_name(name, tmp_path, monkeypatch):
    (tmp_path / "some_reader.py").write_text("raise SystemExit\n")
    monkeypatch.syspath_prepend(tmp_path)
    target = "LoadImage" if name == "reader" else "SaveImage"
    with pytest.raises(voxaug.Error, match="calls other code by name"):
        voxaug.from_config([{"_target_": target, name: "some_reader.Reader"}])


def test_a_pipeline_file_may_name_a_reader_of_monais(folder):
    entries = [{"_target_": "LoadImage", "reader": "NumpyReader"}]
    chain = voxaug.from_config(entries)
    assert chain(folder / "a.npy").shape == (9, 8, 3)
    assert chain.to_config()["transforms"] == entries


def test_without_monai_the_cause_is_named(folder):
    code = f"""
        import pytest, voxaug, voxaug.transforms as T
        with pytest.raises(voxaug.Error, match="not a format"):
            T.LoadImage()({str(folder / "a.webp")!r})
        with pytest.raises(voxaug.Error, match="threshold takes a number"):
            T.AsDiscrete(threshold=True)
        with pytest.warns(UserWarning, match="a call does not use compute_slices"):
            class Own(T.CenterSpatialCrop):
                def compute_slices(self, size): ...
        print("told")
    """
    assert run(code, without=["monai"]) == "told\n"


@pytest.mark.parametrize("name", LAZY)
@pytest.mark.any_monai
def test_monais_chain_passes_lazy_to_every_step_that_has_it(name, exact_fields):
    for lazy in (False, True):
        ours, theirs = (M.Compose([step], lazy=lazy).set_random_state(0) for step in both(name))
        assert_same_images(quietly(ours, sample()), quietly(theirs, sample()))


def spatial_steps(L):
    return [
        L.Spacingd(KEYS, 0.9, mode=("bilinear", "nearest")),
        L.RandRotated(KEYS, 0.4, prob=1, mode=("bilinear", "nearest")),
        L.RandSpatialCropd(KEYS, 7),
    ]


def test_our_steps_merge_in_monais_lazy_chain_and_keep_a_label_whole(device):
    data = pair((9, 8, 7))
    ours = M.Compose(spatial_steps(T), lazy=True).set_random_state(0)
    nearest = {"label": {"mode": "nearest"}}
    theirs = M.Compose(spatial_steps(M), lazy=True, overrides=nearest).set_random_state(0)
    result, expected = ours(moved(data, device)), theirs(moved(data, "cpu"))
    assert_same(result, expected, ["image"], affines=SINGLE)
    assert_same(ours.inverse(result), quietly(theirs.inverse, expected), ["image"], affines=SINGLE)


def test_a_lazy_step_on_its_own_still_gives_voxels():
    assert T.SpatialPad(9, lazy=True)(volume((1, 6, 7))).shape == (1, 9, 9)


def test_overrides_that_only_monai_has():
    overrides = {key: {"mode": "nearest", "resample_mode": "interpolate"} for key in KEYS}
    check(
        lambda L: L.Compose(spatial_steps(L), lazy=True, overrides=overrides),
        pair((9, 8, 7)),
        "cpu",
    )


def test_monais_step_in_our_chain_is_pointed_out():
    with pytest.warns(UserWarning, match="Flipd is MONAI's own, and runs at its speed"):
        chain = T.Compose([M.Flipd(KEYS)])
    assert "voxaug.transforms has a native one" in chain.explain(pair((3, 4)))
