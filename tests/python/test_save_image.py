import monai
import nibabel
import numpy as np
import pytest
import torch

import chains
import voxaug
import voxaug.transforms as T
from parity import assert_values, moved, quietly, volume


def written(folder):
    return {path.relative_to(folder): nibabel.load(path) for path in folder.rglob("*.nii*")}


def assert_same_files(make, data, device, tmp_path):
    ours, theirs = tmp_path / "ours", tmp_path / "theirs"
    make(T, ours)(moved(data, device))
    quietly(make(monai.transforms, theirs), data)
    ours, theirs = written(ours), written(theirs)
    assert set(ours) == set(theirs) != set()
    for name, image in theirs.items():
        assert ours[name].get_data_dtype() == image.get_data_dtype()
        assert_values(ours[name].get_fdata(), image.get_fdata())
        np.testing.assert_allclose(ours[name].affine, image.affine, atol=1e-4)


@pytest.mark.parametrize(
    "options",
    [
        {},
        {"output_postfix": "", "output_ext": "nii", "separate_folder": False},
        {"output_dtype": np.uint8, "squeeze_end_dims": False},
        {"output_dtype": None, "resample": True},
        {"output_ext": "", "output_format": "nii", "writer": None},
        {"output_name_formatter": lambda meta, saver: {"subject": "a/b.nii", "idx": 3}},
    ],
)
def test_the_files_are_monais(options, phantom_files, device, tmp_path):
    case = T.Compose(chains.btcv(T)[:5])(phantom_files[0])
    make = lambda M, folder: M.SaveImaged(chains.KEYS, output_dir=folder, **options)
    if "output_name_formatter" in options:
        make = lambda M, folder: M.SaveImaged("label", output_dir=folder, **options)
    assert_same_files(make, case, device, tmp_path)


def test_patches_and_folders_are_named_as_in_monai(phantom_files, device, tmp_path):
    def make(M, folder):
        root = str(tmp_path.parent)
        steps = [
            M.LoadImaged("image", ensure_channel_first=True),
            M.RandSpatialCropSamplesd("image", 8, 3),
            M.SaveImaged("image", output_dir=folder, data_root_dir=root),
        ]
        return M.Compose(steps).set_random_state(0)

    assert_same_files(make, phantom_files[0], device, tmp_path)


@pytest.mark.parametrize(
    ("shape", "channel_dim"),
    [((3, 4, 5, 6), 0), ((1, 4, 5), 0), ((2, 4, 5), 0), ((4, 5, 6), None), ((4, 5, 6, 2), -1)],
)
def test_channels_go_last_and_nameless_images_are_numbered(shape, channel_dim, device, tmp_path):
    def make(M, folder):
        save = M.SaveImage(folder, channel_dim=channel_dim)
        return lambda image: [save(image), save(image + 1)]

    assert_same_files(make, volume(shape), device, tmp_path)


def test_a_bare_array_is_described_by_its_dictionary(tmp_path):
    meta = {"affine": np.diag([2.0, 3, 4, 1]), "filename_or_obj": "scan.nii.gz"}
    data = {"image": np.ones((1, 2, 3, 4), np.float32), "image_meta_dict": meta}
    T.SaveImaged("image", output_dir=tmp_path, savepath_in_metadict=True)(data)
    assert meta["saved_to"] == str(tmp_path / "scan" / "scan_trans.nii.gz")
    assert_values(voxaug.load(meta["saved_to"])[1], meta["affine"])


def test_a_layout_or_a_name_decides_the_path(tmp_path, capsys):
    layout = monai.data.FolderLayout(tmp_path, "seg", "nii")
    image = volume((1, 2, 3, 4))
    assert T.SaveImage(folder_layout=layout)(image) is image
    T.SaveImage(print_log=False)(image, filename=tmp_path / "named")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["0_seg.nii", "named.nii.gz"]
    assert capsys.readouterr().out == f"writing: {tmp_path / '0_seg.nii'}\n"


@pytest.mark.parametrize(
    ("name", "options", "message"),
    [
        ("/elsewhere/scan.nii", {"data_root_dir": "/data/a/b"}, "out of output_dir"),
        ("...nii", {}, "out of output_dir"),
        ("scan.nii", {"output_postfix": "/../../x"}, "cannot hold a '/'"),
        ("scan.nii", {"resample": True}, "needs the original_affine"),
        ("scan.nii", {"writer": "my.Writer"}, "writer='my.Writer' is not supported"),
        ("scan.nii", {"output_ext": ".xyz"}, r"\.xyz"),
    ],
)
def test_nothing_is_written_after_an_error(name, options, message, tmp_path):
    image = monai.data.MetaTensor(torch.ones(1, 2, 2, 2), meta={"filename_or_obj": name})
    with pytest.raises(voxaug.Error, match=message):
        T.SaveImage(tmp_path / "out", **options)(image)
    assert not [path for path in tmp_path.rglob("*") if path.is_file()]
