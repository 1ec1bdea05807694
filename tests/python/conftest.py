import importlib.util
import locale
import os
from pathlib import Path

import monai
import nibabel
import numpy as np
import pytest
import torch

import voxaug
from parity import OBLIQUE
from voxaug.phantom import make_phantom

NO_GPU = "needs a GPU"

# The tests run side by side on small arrays, and torch's idle threads would spin.
torch.set_num_threads(1)


def _require_gpu():
    if not (torch.cuda.is_available() and voxaug._core.cuda_device_count()):
        pytest.skip(NO_GPU)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport():
    """The summary has a line for each place that skips, so all the GPU tests are given one."""
    report = yield
    if (
        report.skipped
        and isinstance(report.longrepr, tuple)
        and report.longrepr[2].endswith(NO_GPU)
    ):
        report.longrepr = (__file__, 1, NO_GPU)
    return report


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request):
    """Runs a test on both backends."""
    if request.param == "cuda":
        _require_gpu()
    return request.param


@pytest.fixture(autouse=True)
def _skip_without_gpu(request):
    needs_gpu = request.node.get_closest_marker("gpu")
    if needs_gpu:
        _require_gpu()
    yield
    if needs_gpu:  # Otherwise the next test would get the warnings of this one's kernels.
        torch.cuda.synchronize()
        voxaug._core.report_flags()


@pytest.fixture(scope="session")
def data_dir():
    """The real images."""
    default = Path(__file__).resolve().parents[3] / "shared" / "data"
    folder = Path(os.environ.get("VOXAUG_TEST_DATA", default))
    if not folder.is_dir():
        pytest.skip("needs the real images; set VOXAUG_TEST_DATA")
    return folder


@pytest.fixture(scope="session", params=[2, 3], ids=["2d", "3d"])
def scan(request, data_dir):
    """Real and of odd sizes: three contrasts of a spine, and another scan's many organs."""

    def read(name):
        return np.asarray(nibabel.load(data_dir / "mr" / f"{name}.nii.gz").dataobj)

    names = ("T1w", "T2w", "T2star")
    image = np.stack([read(f"spine_multicontrast/{name}") for name in names])
    label = read("abdomen_seg")[None]
    region = np.s_[:, 45:82, 35:66, 2:15] if request.param == 3 else np.s_[:, 30:97, 20:79, 8]
    return {
        key: monai.data.MetaTensor(torch.tensor(array[region].copy()), torch.tensor(OBLIQUE))
        for key, array in {"image": image.astype(np.float32), "label": label}.items()
    }


@pytest.fixture(scope="session")
def itk_formats():
    """For tests of DICOM, NRRD and the other formats that need ITK."""
    if importlib.util.find_spec("voxaug._itk_formats") is None:
        pytest.skip("needs a build with ITK")


@pytest.fixture
def kept_locale():
    """ITK's own reader of VTK sets the locale of the process to C."""
    before = locale.setlocale(locale.LC_ALL)
    yield
    locale.setlocale(locale.LC_ALL, before)


@pytest.fixture(scope="session")
def picture_formats():
    if not voxaug._core.built_with_pictures():
        pytest.skip("needs a build with libpng, libjpeg and libtiff")


@pytest.fixture(scope="session")
def phantom_files(tmp_path_factory):
    """Four small cases, stored right to left as scanners often do."""
    folder = tmp_path_factory.mktemp("phantom")
    cases = []
    for seed in range(4):
        image, label, affine = make_phantom((40, 36, 30), seed=seed)
        affine[:, 0] *= -1
        case = {key: str(folder / f"{key}{seed}.nii.gz") for key in ("image", "label")}
        voxaug.save(case["image"], image[::-1], affine)
        voxaug.save(case["label"], label[::-1], affine)
        cases.append(case)
    return cases


@pytest.fixture(autouse=True)
def _restore_monai():
    yield
    monai.data.set_track_meta(True)
    voxaug.set_exact_fields(False)
    if monai.utils.get_seed() is not None:
        monai.utils.set_determinism(None)


@pytest.fixture(params=[True, False], ids=["tracked", "untracked"])
def tracking(request):
    """Runs a test with MONAI's metadata tracking on and off."""
    monai.data.set_track_meta(request.param)
    return request.param


@pytest.fixture
def exact_fields():
    voxaug.set_exact_fields(True)
