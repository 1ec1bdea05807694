import monai
import numpy as np
import pytest

import voxaug
import voxaug.transforms as T
from parity import OBLIQUE, assert_same, assert_values, check, quietly

REAL = [
    "anatomical.nii",
    "functional.nii",
    "example4d.nii.gz",
    "example_nifti2.nii.gz",
    "zstat1.nii.gz",
    "2_gre_field_mapping_PMUlog.nii",
]


@pytest.fixture
def write(tmp_path):
    def write(shape, dtype=np.int16, seed=0, affine=OBLIQUE):
        path = tmp_path / f"{seed}.nii.gz"
        voxaug.save(path, np.random.default_rng(seed).integers(0, 99, shape).astype(dtype), affine)
        return str(path)

    return write


def assert_same_meta(ours, theirs):
    assert set(ours) == set(theirs)
    for name, value in theirs.items():
        # Past three axes, MONAI overwrites these with lengths from the affine, the time step too.
        if not (name.endswith("pixdim") and theirs["dim"][0] > 3):
            assert_values(ours[name], value, where=name)


@pytest.mark.parametrize("name", REAL)
@pytest.mark.parametrize("options", [{}, {"dtype": np.float64}, {"ensure_channel_first": True}])
def test_real_files_load_as_in_monai(name, options, data_dir):
    path = data_dir / "formats/nifti" / name
    ours = check(lambda M: M.LoadImage(**options), path, "cpu")
    assert ours.is_contiguous()
    assert_same_meta(ours.meta, monai.transforms.LoadImage(**options)(path).meta)


@pytest.mark.parametrize("shape", [(5, 6), (5, 6, 7), (5, 6, 7, 4), (5, 6, 7, 1, 3)])
@pytest.mark.parametrize("count", [1, 3])
def test_channels_come_first(shape, count, write):
    paths = [write(shape, seed=seed) for seed in range(count)]
    make = lambda M: M.Compose([M.LoadImaged("image"), M.EnsureChannelFirstd("image")])
    check(make, {"image": paths if count > 1 else paths[0]}, "cpu")


@pytest.mark.parametrize(
    "options",
    [
        {"dtype": np.uint8},
        {"dtype": None},
        {"squeeze_non_spatial_dims": True, "ensure_channel_first": True},
        {"reader": "NibabelReader", "channel_dim": 3, "ensure_channel_first": True},
        {"simple_keys": True},
        {"prune_meta_pattern": "^(q|intent)"},
    ],
)
def test_options(options, write, tracking):
    check(
        lambda M: M.Compose(
            [M.LoadImaged(["image", "absent"], allow_missing_keys=True, **options)]
        ),
        {"image": write((5, 6, 7, 1))},
        "cpu",
    )


def test_metadata_can_be_returned_too(write, tracking):
    data = {"image": write((5, 6, 7))}
    ours, theirs = (
        quietly(M.LoadImaged("image", image_only=False), data) for M in (T, monai.transforms)
    )
    assert_same(ours["image"], theirs["image"])
    assert_same_meta(ours["image_meta_dict"], theirs["image_meta_dict"])
    with pytest.raises(voxaug.Error, match="overwriting=True"):
        T.LoadImaged("image", image_only=False)(data | {"image_meta_dict": {}})


def test_as_image_keeps_the_geometry_without_tracking(write, tracking):
    path = write((5, 6, 7))
    chain = T.Compose([T.LoadImage(as_image=True), lambda image: image, T.EnsureChannelFirst()])
    image = chain(path)
    assert (type(image), image.shape, image.meta["filename_or_obj"]) == (
        voxaug.Image,
        (1, 5, 6, 7),
        path,
    )
    assert_values(image.affine, OBLIQUE, 1e-7)


def test_the_home_folder_is_expanded(write, tmp_path, monkeypatch):
    monkeypatch.setenv("HOME", str(tmp_path))
    write((2, 3, 4))
    assert T.LoadImage()("~/0.nii.gz").shape == (2, 3, 4)
    with pytest.raises(FileNotFoundError, match=r"LoadImage: ~/0.nii.gz"):
        T.LoadImage(expanduser=False)("~/0.nii.gz")


def test_files_that_do_not_line_up_are_refused(write):
    first = write((2, 3, 4))
    with pytest.raises(voxaug.Error, match=r"1.nii.gz has the affine"):
        T.LoadImage()([first, write((2, 3, 4), seed=1, affine=np.eye(4))])
    with pytest.raises(voxaug.Error, match=r"cannot join the shape \(1, 2, 3, 4\)"):
        T.LoadImage()([first, write((2, 3, 5), seed=2)])


def test_what_cannot_be_read_is_named(tmp_path):
    (tmp_path / "scan.xyz").write_bytes(bytes(200))
    with pytest.raises(NotImplementedError, match=r"key 'image': .*scan.xyz: not a format that"):
        T.LoadImaged("image")({"image": tmp_path / "scan.xyz"})
    with pytest.raises(NotImplementedError, match="reader='NoReader'"):
        T.LoadImage(reader="NoReader")


def test_unknown_channels_are_an_error_or_a_warning():
    with pytest.raises(ValueError, match="give channel_dim"):
        T.EnsureChannelFirst()(np.ones((2, 3)))
    with pytest.warns(UserWarning, match="give channel_dim"):
        assert T.EnsureChannelFirst(strict_check=False)(np.ones((2, 3))).shape == (2, 3)
    assert T.EnsureChannelFirst()(np.ones((2, 3)), {"original_channel_dim": -1}).shape == (3, 2)
