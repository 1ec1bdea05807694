"""What holds for all formats: the public samples, names, threads, and how ITK is loaded."""

import json
import multiprocessing
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from PIL import Image

import voxaug
from dicom_files import write_series
from file_checks import assert_image, noise, read_with_itk, run_python

SUFFIXES = [".nrrd", ".nhdr", ".mha", ".mhd", ".dcm", ".png", ".tif", ".tiff"]


def write(path, array):
    if path.suffix.lower() == ".dcm":
        write_series(path.parent, array[..., None], names=[path.name])
    elif path.suffix.lower() in (".png", ".tif", ".tiff"):
        Image.fromarray(array.T).save(path)
    else:
        voxaug.save(path, array, np.eye(4))
    return path


@pytest.mark.filterwarnings("ignore:.*(mosaic|no positions)")
def test_sample_files_have_their_known_values(data_dir, itk_formats):
    entries = json.loads((data_dir / "formats/expected.json").read_text())
    assert {name.partition("/")[0] for name in entries} == {"nifti", "nrrd", "meta", "dicom"}
    for name, expected in entries.items():
        array, affine = voxaug.load(data_dir / "formats" / name)
        assert list(array.shape) == expected["shape"], name
        # For these two, the list has the type before scaling.
        is_scaled = name in ("nifti/functional.nii", "dicom/rtdose.dcm")
        assert array.dtype == ("float64" if is_scaled else expected["dtype"]), name
        np.testing.assert_allclose(affine, expected["affine"], rtol=0, atol=1e-8, err_msg=name)
        assert array.sum(dtype=np.float64) == pytest.approx(expected["sum"], rel=1e-6), name
        assert (array.min(), array.max()) == (expected["min"], expected["max"]), name


@pytest.mark.parametrize(
    "name",
    [
        "labels/lung1_label.nrrd",
        "nuclei/instances.tif",
        "formats/nrrd/breast1_image.nrrd",
        "formats/meta/3DCT_lung_baseline_small.mha",
        "formats/meta/fixed.mhd",
        "formats/dicom/MR_small_bigendian.dcm",
        "formats/dicom/MR_small_jp2klossless.dcm",
    ],
)
def test_real_voxels_lie_where_itk_puts_them(name, data_dir, itk_formats):
    assert_image(voxaug.load(data_dir / name), *read_with_itk(data_dir / name))


def test_the_ct_series_lines_up_with_its_label(data_dir, itk_formats):
    image, affine = voxaug.load(data_dir / "ct/dicom_series")
    label, label_affine = voxaug.load(data_dir / "ct/dicom_series_seg.nii.gz")
    to_image = np.linalg.solve(affine, label_affine)
    reversed_rows = [[1, 0, 0, 0], [0, -1, 0, 511], [0, 0, 1, 0], [0, 0, 0, 1]]
    np.testing.assert_allclose(to_image, reversed_rows, rtol=0, atol=1e-4)
    # The liver is even tissue. Turning the image along any axis would put other things in it.
    liver = label[:, ::-1] == 5
    assert 40 < image[liver].mean() < 150
    assert all(np.flip(image, axis)[liver].std() > 1.3 * image[liver].std() for axis in range(3))


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_names_may_have_capitals_spaces_and_accents(suffix, tmp_path, itk_formats):
    folder = tmp_path / "Hôpital Sainte-Élise 病院"
    folder.mkdir()
    for seed, name in enumerate([f"SCAN{suffix.upper()}", f"crâne é.1{suffix}", f"LIST é{suffix}"]):
        array = noise((5, 6), "u2", seed)
        assert_image([voxaug.load(write(folder / name, array))[0].squeeze()], array)


def test_each_file_has_its_own_voxels_beside_namesakes(tmp_path, itk_formats):
    paths = [tmp_path / f"a{suffix}" for suffix in [*SUFFIXES, ".nii", ".hdr"]]
    for seed, path in enumerate(paths):
        write(path, noise((5, 6), "u2", seed))
    for seed, path in enumerate(paths):
        assert_image([voxaug.load(path)[0].squeeze()], noise((5, 6), "u2", seed))


@pytest.mark.parametrize("suffix", SUFFIXES)
def test_missing_and_foreign_files_are_named(suffix, tmp_path, itk_formats):
    path = tmp_path / f"a{suffix}"
    with pytest.raises(FileNotFoundError, match=f"a{suffix}: no such file"):
        voxaug.load(path)
    path.write_text("<html>Not found</html>\n" * 20)
    with pytest.raises(OSError, match=f"a{suffix}: .*not a (NRRD|MetaImage|DICOM|PNG|TIFF)"):
        voxaug.load(path)


def test_dicom_is_known_by_its_contents(tmp_path, itk_formats):
    path = write(tmp_path / "a.dcm", noise((5, 6)))
    assert_image(voxaug.load(shutil.copy(path, tmp_path / "1.2.840.7")), *voxaug.load(path))
    with pytest.raises(ValueError, match=r"series_name .* this is no folder"):
        voxaug.load(path, series_name="1")


@pytest.mark.parametrize("name", ["a.jpg", "a.dcm", "a.npz", "a"])
def test_other_formats_are_not_written(name, tmp_path):
    with pytest.raises(NotImplementedError, match=r"not a format that voxaug writes: NIfTI"):
        voxaug.save(tmp_path / name, noise(), np.eye(4))
    assert not list(tmp_path.iterdir())


@pytest.mark.filterwarnings("ignore:.*fork")
def test_threads_and_forked_workers_read_at_once(tmp_path, itk_formats):
    arrays = [noise((40, 30), "u2", seed) for seed in range(len(SUFFIXES))]
    paths = [
        write(tmp_path / f"a{suffix}", array)
        for suffix, array in zip(SUFFIXES, arrays, strict=True)
    ]
    with ThreadPoolExecutor(4) as threads:
        threaded = threads.map(voxaug.load, paths * 40)
        with multiprocessing.get_context("fork").Pool(2) as workers:
            forked = workers.map_async(voxaug.load, paths).get(timeout=60)
    for (image, _), array in zip([*threaded, *forked], arrays * 41, strict=True):
        assert_image([image.squeeze()], array)


def test_itk_is_loaded_only_when_a_file_needs_it(tmp_path, itk_formats):
    code = """
import sys, threading, numpy as np, voxaug
loaded = lambda: "_itk_formats" in open("/proc/self/maps").read()
voxaug.save(sys.argv[1] + "/a.nii", np.ones((2, 3)), np.eye(4))
voxaug.load(sys.argv[1] + "/a.nii")
print(loaded(), "libITK" in open("/proc/self/maps").read())
save = lambda k: voxaug.save(f"{sys.argv[1]}/{k}.mha", np.ones((2, 3)), np.eye(4))
threads = [threading.Thread(target=save, args=[k]) for k in range(4)]
[thread.start() for thread in threads], [thread.join() for thread in threads]
print(loaded())
"""
    assert run_python(code, tmp_path).split() == ["False", "False", "True"]
    assert len(list(tmp_path.glob("*.mha"))) == 4


@pytest.mark.parametrize("order", ["voxaug itk SimpleITK", "SimpleITK itk voxaug"])
def test_other_copies_of_itk_work_in_the_same_process(order, tmp_path, itk_formats):
    code = """
import importlib, sys
readers = {
    "voxaug": lambda module, path: module.load(path)[0],
    "itk": lambda module, path: module.array_from_image(module.imread(path)),
    "SimpleITK": lambda module, path: module.GetArrayFromImage(module.ReadImage(path)),
}
for name in sys.argv[1].split() * 2:
    for path in sys.argv[2:]:
        print(readers[name](importlib.import_module(name), path).sum())
"""
    array = noise((5, 6), "u2")
    paths = [write(tmp_path / f"a{suffix}", array) for suffix in SUFFIXES]
    reads = 2 * len(order.split()) * len(paths)
    assert run_python(code, order, *paths).split() == [str(array.sum())] * reads


def test_a_build_without_itk_says_how_to_get_it(tmp_path):
    code = """
import sys, numpy as np, voxaug
sys.modules["voxaug._itk_formats"] = None
for call in voxaug.load, lambda path: voxaug.save(path, np.ones((2, 3)), np.eye(4)):
    try:
        call(sys.argv[1])
    except NotImplementedError as error:
        print(error)
"""
    lines = run_python(code, tmp_path / "a.nrrd").splitlines()
    assert len(lines) == 2
    assert all("NRRD needs ITK" in line and "libinsighttoolkit5-dev" in line for line in lines)
