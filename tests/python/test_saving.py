"""Nothing that was saved is lost, and what a file cannot hold is told."""

import multiprocessing
import os
import warnings
from concurrent.futures import ThreadPoolExecutor

import monai
import numpy as np
import pytest
import torch
from monai.data import MetaTensor

import voxaug
import voxaug.transforms as T
from told import silence, told_once

TILTED = np.array([[1, 0, 0, 0], [0, 1, 0.3, 0], [0, 0, 2, 0], [0, 0, 0, 1.0]])


def image_of(value, name, device="cpu", affine=None):
    voxels = torch.zeros(1, 2, 3, 2, device=device) + torch.tensor(value, device=device)
    return MetaTensor(voxels, affine, meta={"filename_or_obj": name})


def saver(folder, *keys, **options):
    options = {"output_dir": folder, "print_log": False} | options
    return T.SaveImaged(keys, **options) if keys else T.SaveImage(**options)


def saved_values(folder, ending=".nii.gz"):
    assert not list(folder.rglob(".*"))
    return sorted(voxaug.load(path)[0].max() for path in folder.rglob(f"*{ending}"))


@pytest.mark.parametrize(
    ("values", "message"),
    [
        ([256, 300], "does not fit uint8"),
        ([0, -1], "-1 does not fit uint8"),
        ([0.75, 2], "0.75 loses its fraction in uint8"),
    ],
)
def test_classes_that_the_type_changes(values, message, tmp_path, device):
    save = saver(tmp_path, "image", "pred", output_dtype=np.uint8, allow_missing_keys=True)
    with pytest.warns(UserWarning, match=f"SaveImaged: key 'pred': .*{message}"):
        save({"pred": image_of(values, "ct.nii", device)})
    with silence():
        save({"pred": image_of(values, "ct.nii", device)})


def test_ordinary_saves_are_silent(tmp_path, device):
    with silence():
        saver(tmp_path, output_dtype=np.uint8)(image_of([0, 255], "mask.nii", device))
        saver(tmp_path, output_dtype=np.uint8)(image_of([0.3, 254.5], "scaled.nii", device))
        saver(tmp_path, output_dtype=np.int16)(image_of([-1000.5, 40.2], "ct.nii", device))
        for epoch in range(2):
            saver(tmp_path, "pred")({"pred": image_of(epoch, "again.nii", device)})
            saver(tmp_path)(image_of(epoch, f"{epoch}.nii", device), filename=tmp_path / "last")
            saver(tmp_path, data_root_dir="in")(image_of(epoch, f"in/{epoch}/mr.nii", device))
    assert saved_values(tmp_path) == [0, 1, 1, 1, 40, 254, 255]


@pytest.mark.parametrize("ending", [".nii.gz", ".hdr", ".mhd", ".nhdr"])
def test_inputs_of_one_name(ending, tmp_path, device, request):
    if ending in (".mhd", ".nhdr"):
        request.getfixturevalue("itk_formats")
    save = saver(tmp_path, output_ext=ending)
    with told_once("a/ct.nii.gz", "b/ct.nii.gz", "data_root_dir"):
        for value, folder in enumerate("abc"):
            save(image_of(value, f"{folder}/ct.nii.gz", device))
    assert saved_values(tmp_path, ending) == [0, 1, 2]
    assert voxaug.load(tmp_path / "ct" / f"ct_trans{ending}")[0].max() == 2


def test_two_keys_from_one_file(tmp_path, device):
    sample = {"image": image_of(5, "ct.nii", device), "pred": image_of(1, "ct.nii", device)}
    with told_once("as 'image'", "as 'pred'"):
        saver(tmp_path, "image", "pred")(sample)
    assert saved_values(tmp_path) == [1, 5]


@pytest.mark.parametrize("hook", ["folder_layout", "output_name_formatter"])
def test_names_from_a_hook(hook, tmp_path):
    hooks = {
        "folder_layout": monai.data.FolderLayout(tmp_path, extension=".nii.gz"),
        "output_name_formatter": lambda meta, saver: {"subject": "mask"},
    }
    save = saver(tmp_path, **{hook: hooks[hook]})
    with told_once("would overwrite"):
        for value in range(3):
            save(image_of(value, f"{value}/ct.nii"))
    assert saved_values(tmp_path) == [0, 1, 2]


def test_a_link_leads_to_the_same_input(tmp_path):
    (tmp_path / "in").mkdir()
    (tmp_path / "link").symlink_to("in")
    with silence():
        for value, folder in enumerate(["in", "link"]):
            saver(tmp_path / "out")(image_of(value, str(tmp_path / folder / "ct.nii")))
    assert saved_values(tmp_path / "out") == [1]


def test_an_image_that_the_formatter_names_is_saved_in_each_epoch(tmp_path):
    save = saver(tmp_path, output_name_formatter=lambda meta, saver: {"subject": meta["id"]})
    with silence():
        for epoch in range(3):
            save(np.full((1, 2, 2, 2), epoch), {"id": "patient"})
    assert saved_values(tmp_path) == [2]


def test_the_input_is_not_overwritten(tmp_path):
    path = tmp_path / "ct.nii.gz"
    voxaug.save(path, np.full((2, 3, 2), 7.0), np.eye(4))
    with told_once("the input itself"):
        saver(tmp_path, output_postfix="", separate_folder=False)(image_of(1, str(path)))
    assert saved_values(tmp_path) == [1, 7]


def test_a_file_that_was_taken_away_is_no_clash(tmp_path):
    save = saver(tmp_path)
    with silence():
        for folder in "ab":
            save(image_of(1, f"{folder}/ct.nii"))
            (tmp_path / "ct" / "ct_trans.nii.gz").unlink()


def test_threads_that_save_to_one_name(tmp_path):
    save = saver(tmp_path)
    with told_once("would overwrite"), ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda value: save(image_of(value, f"{value}/ct.nii")), range(16)))
    assert saved_values(tmp_path) == list(range(16))


@pytest.fixture
def extended_attributes(tmp_path):
    try:
        os.setxattr(tmp_path, "user.test", b"")
    except OSError:
        pytest.skip("needs a file system with extended attributes")


def _save_in_worker(save, value, named):
    warnings.simplefilter("ignore")
    save(np.full((1, 2, 2, 2), value), {"filename_or_obj": f"{value}/ct.nii"} if named else None)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.parametrize("named", [True, False])
def test_workers_that_save_to_one_name(named, tmp_path, extended_attributes):
    fork, save = multiprocessing.get_context("fork"), saver(tmp_path)
    workers = [fork.Process(target=_save_in_worker, args=(save, n, named)) for n in range(4)]
    for worker in workers:
        worker.start()
    for worker in workers:
        worker.join()
    assert saved_values(tmp_path) == [0, 1, 2, 3]


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning", "ignore:.*would overwrite")
def test_each_epochs_workers_replace_their_own_files(tmp_path, extended_attributes):
    for epoch in (0, 10):
        images = [np.full((1, 2, 2, 2), epoch + worker) for worker in range(2)]
        cases = monai.data.Dataset(images, saver(tmp_path))
        list(torch.utils.data.DataLoader(cases, num_workers=2, multiprocessing_context="fork"))
    # One worker's file has the name, and each can have one more that was moved aside.
    assert {10, 11} <= set(values := saved_values(tmp_path))
    assert len(values) <= 3


def test_a_shear_in_nifti(tmp_path, device):
    save = saver(tmp_path)
    with told_once("a_trans.nii.gz", "shear", "ITK and 3D Slicer", ".nrrd"):
        for name in "ab":
            save(image_of(1, f"{name}.nii", device, TILTED))
    with told_once("shear"):
        voxaug.save(tmp_path / "mask.nii", torch.ones(2, 2, 2, device=device), TILTED)


@pytest.mark.parametrize(("tilt", "is_refused"), [(5e-5, False), (1e-2, True)])
def test_the_shear_that_is_told_is_one_that_itk_refuses(tilt, is_refused, tmp_path, itk_formats):
    sitk = pytest.importorskip("SimpleITK")
    affine = np.eye(4)
    affine[1, 2] = tilt
    mask = image_of(1, "mask.nii", affine=affine)
    with silence():
        saver(tmp_path, output_ext=".nrrd")(mask, filename=tmp_path / "kept")
        saver(tmp_path, output_ext=".mha")(mask, filename=tmp_path / "kept")
        saver(tmp_path)(T.Spacing(0.5, diagonal=True)(mask), filename=tmp_path / "resampled")
    for name in ("kept.nrrd", "kept.mha", "resampled.nii.gz"):
        sitk.ReadImage(tmp_path / name)
    with told_once("shear") if is_refused else silence():
        saver(tmp_path)(mask, filename=tmp_path / "tilted")
    if is_refused:
        with pytest.raises(RuntimeError, match="orthonormal"):
            sitk.ReadImage(tmp_path / "tilted.nii.gz")
    else:
        sitk.ReadImage(tmp_path / "tilted.nii.gz")


def test_the_two_orders_of_axes_are_not_mixed_in_silence(tmp_path, phantom_files):
    path = phantom_files[0]["image"]
    with told_once("Spacing", "x is taken for channels", "EnsureChannelFirst"):
        T.Compose([T.LoadImage(), T.Spacing(2)])(path)
    with silence():
        image = T.Compose([T.LoadImage(), T.EnsureChannelFirst(), T.Spacing(2)])(path)
        voxaug.save(tmp_path / "right.nii", image[0], image.affine)
    with told_once("channel first", "SaveImage"):
        voxaug.save(tmp_path / "wrong.nii", image, image.affine)
