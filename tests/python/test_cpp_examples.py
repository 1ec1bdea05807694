"""The C++ and ITK examples give what Python gives.

scripts/test builds them against the installed package, with -ffast-math and -march=native.
"""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import monai
import numpy as np
import pytest
import torch
from scipy.ndimage import median_filter

import chains
import voxaug
from dicom_files import write_series
from file_checks import assert_image, noise
from parity import quietly

BOTH = ["image", "label"]
MODES = ["bilinear", "nearest"]
LOADING = [
    {"_target_": "LoadImaged", "keys": BOTH},
    {"_target_": "EnsureChannelFirstd", "keys": BOTH},
]
AUGMENTING = [
    {"_target_": "Orientationd", "keys": BOTH, "axcodes": "RAS"},
    {"_target_": "Spacingd", "keys": BOTH, "pixdim": [4.5, 4.5, 5], "mode": MODES},
    {"_target_": "NormalizeIntensityd", "keys": "image"},
    {"_target_": "CropForegroundd", "keys": BOTH, "source_key": "label", "margin": 8},
    {
        "_target_": "RandCropByPosNegLabeld",
        "keys": BOTH,
        "label_key": "label",
        "spatial_size": [12, 10, 8],
        "num_samples": 2,
    },
    {"_target_": "RandAffined", "keys": BOTH, "prob": 1, "rotate_range": [0.5] * 3, "mode": MODES},
    {"_target_": "RandGaussianNoised", "keys": "image", "prob": 1},
    {"_target_": "RandAdjustContrastd", "keys": "image", "prob": 1},
    {"_target_": "Formulad", "keys": "image", "formula": "where(key('label') > 0, exp(x), x)"},
]


def built(name):
    if "VOXAUG_EXAMPLES" not in os.environ:
        pytest.skip("needs the built examples; scripts/test sets VOXAUG_EXAMPLES")
    return Path(os.environ["VOXAUG_EXAMPLES"], name)


def run(example, *arguments):
    return subprocess.run([built(example), *map(str, arguments)], capture_output=True, text=True)


def succeed(example, *arguments):
    result = run(example, *arguments)
    assert result.returncode == 0, result.stderr
    return result.stdout


def write_json(path, value):
    path.write_text(json.dumps(value))
    return path


def in_python(pipeline, case, seed):
    results = voxaug.from_config(pipeline).set_random_state(seed)(case)
    return results if isinstance(results, list) else [results]


def assert_file_holds(path, expected):
    """NIfTI keeps an affine in float32."""
    array, affine = voxaug.load(path)
    np.testing.assert_array_equal(array, np.asarray(expected)[0], strict=True)
    np.testing.assert_array_equal(affine, np.asarray(expected.affine).astype(np.float32))


def assert_itk_wrote(path, expected):
    """MetaImage keeps the geometry in float64, which ITK's printing rounds in its last place."""
    import SimpleITK

    image = voxaug.from_itk(SimpleITK.ReadImage(path))
    np.testing.assert_array_equal(image.array, np.asarray(expected), strict=True)
    np.testing.assert_allclose(image.affine, np.asarray(expected.affine), rtol=1e-15, atol=0)


def contents(folder):
    return {path.relative_to(folder): path.read_bytes() for path in folder.glob("*/*")}


@pytest.fixture
def pipeline(tmp_path):
    return write_json(tmp_path / "pipeline.json", LOADING + AUGMENTING)


@pytest.fixture
def dataset(tmp_path, phantom_files):
    folder = tmp_path / "Task00 Phantöm"
    for key in BOTH:
        (folder / f"{key}sTr").mkdir(parents=True)
        for k, case in enumerate(phantom_files):
            shutil.copy(case[key], folder / f"{key}sTr" / f"case{k}.nii.gz")
    return folder


def case_of(source, request):
    if source == "phantom":
        return request.getfixturevalue("phantom_files")[0]
    folder = request.getfixturevalue("data_dir") / "ct"
    return {"image": f"{folder}/abdomen_ct.nii.gz", "label": f"{folder}/abdomen_seg.nii.gz"}


@pytest.mark.parametrize("source", ["phantom", "ct"])
def test_python_cpp_and_itk_give_the_same(source, request, tmp_path, pipeline, device):
    case = case_of(source, request)
    expected = in_python(pipeline, case, seed=5)

    write_json(tmp_path / "dataset.json", {"training": [case]})
    succeed("cpp/preprocess", pipeline, tmp_path, tmp_path, "--seed", 5, "--device", device)
    for key in BOTH:
        for path, patch in zip(sorted((tmp_path / key).iterdir()), expected, strict=True):
            assert_file_holds(path, patch[key])

    outputs = [tmp_path / f"{key}.mha" for key in BOTH]
    succeed("itk/denoise_and_transform", pipeline, *case.values(), *outputs, 0, 5, device)
    for key, path in zip(BOTH, outputs, strict=True):
        assert_itk_wrote(path, expected[0][key])


@pytest.mark.parametrize("source", ["phantom", "ct"])
def test_a_mask_is_restored_as_monai_restores_it(source, request, tmp_path, device):
    case = case_of(source, request)
    validation = Path(__file__).resolve().parents[2] / "data" / "btcv_validation.json"
    succeed("cpp/restore_mask", validation, *case.values(), tmp_path / "mask.nii", device)

    M = monai.transforms
    chain = quietly(M.Compose, quietly(chains.btcv, M)[:5])
    sample = chain(case)
    expected = M.Invertd("pred", chain, "image")(sample | {"pred": sample["label"] + 0})["pred"]
    mask, affine = voxaug.load(tmp_path / "mask.nii")
    np.testing.assert_array_equal(mask, expected[0])
    np.testing.assert_allclose(affine, voxaug.load(case["label"])[1], atol=1e-5)


@pytest.mark.filterwarnings("ignore:`torch.jit")
@pytest.mark.parametrize("source", ["phantom", "dicom"])
def test_libtorch_segments_a_scan_as_python_does(source, request, tmp_path, device):
    if source == "dicom":
        request.getfixturevalue("itk_formats")
        scan = request.getfixturevalue("data_dir") / "ct" / "dicom_series"
    else:
        scan = request.getfixturevalue("phantom_files")[0]["image"]
    torch.manual_seed(0)
    network = monai.networks.nets.UNet(3, 1, 5, (4, 8), (2,)).eval()
    torch.jit.script(network).save(tmp_path / "model.pt")
    pipeline = Path(__file__).resolve().parents[2] / "data" / "btcv_inference.json"
    files = scan, tmp_path / "mask.nii.gz"
    succeed("cpp/segment_scan", pipeline, tmp_path / "model.pt", 32, *files, device)

    options = {"sw_batch_size": 4, "activation": "softmax"}
    expected = voxaug.segment(scan, network.to(device), 32, voxaug.from_config(pipeline), **options)
    (mask, affine), (voxels, scans_affine) = voxaug.load(files[1]), voxaug.load(scan)
    assert (mask.shape, mask.dtype, len(np.unique(mask)) > 2) == (voxels.shape, np.uint8, True)
    # TorchScript may fuse what Python runs step by step, which moves a near tie.
    assert np.mean(mask != np.asarray(expected)[0]) <= 1e-5
    np.testing.assert_allclose(affine, scans_affine, atol=1e-4)


def test_the_itk_example_denoises_first(tmp_path, phantom_files):
    pipeline = write_json(tmp_path / "pipeline.json", LOADING + AUGMENTING[:3])
    case, outputs = phantom_files[1], [tmp_path / f"{key}.mha" for key in BOTH]
    said = succeed("itk/denoise_and_transform", pipeline, *case.values(), *outputs)
    array, affine = voxaug.load(case["image"])
    voxaug.save(tmp_path / "median.nii", median_filter(array, 3, mode="nearest"), affine)
    (expected,) = in_python(pipeline, case | {"image": tmp_path / "median.nii"}, seed=0)
    assert_itk_wrote(outputs[0], expected["image"])
    assert str(list(expected["image"].shape[1:])) in said


def test_results_do_not_depend_on_the_workers(tmp_path, pipeline, dataset, phantom_files):
    for workers in (1, 3):
        output = tmp_path / str(workers)
        said = succeed(
            "cpp/preprocess", pipeline, dataset, output, "--workers", workers, "--seed", 7
        )
        assert "[4/4] case" in said
    assert len(contents(tmp_path / "1")) == 16
    assert contents(tmp_path / "1") == contents(tmp_path / "3")
    expected = in_python(pipeline, phantom_files[2], seed=7 + 2)
    assert_file_holds(tmp_path / "3" / "image" / "case2_1.nii.gz", expected[1]["image"])


def test_a_bad_case_is_reported_and_the_others_go_on(tmp_path, pipeline, dataset):
    cut = dataset / "imagesTr" / "case0.nii.gz"
    cut.write_bytes(cut.read_bytes()[:999])
    (dataset / "labelsTr" / "case1.nii.gz").unlink()
    (tmp_path / "out" / "label" / "case2_1.nii.gz").mkdir(parents=True)
    result = run("cpp/preprocess", pipeline, dataset, tmp_path / "out")
    assert result.returncode == 1
    assert "1 done, 3 failed" in result.stdout
    assert all(f"case{k} FAILED: " in result.stderr for k in range(3))
    assert "labelsTr/case1.nii.gz" in result.stderr
    written = [path.name for path in (tmp_path / "out").glob("*/*") if path.is_file()]
    assert sorted(written) == ["case3_0.nii.gz"] * 2 + ["case3_1.nii.gz"] * 2


def test_litter_and_a_list_from_windows_change_nothing(tmp_path, pipeline, dataset):
    for name in ("._case0.nii.gz", ".DS_Store", "Thumbs.db"):
        (dataset / "imagesTr" / name).write_bytes(b"\0\5\26\7")
    succeed("cpp/preprocess", pipeline, dataset, tmp_path / "found")
    cases = [{key: f".\\{key}sTr\\case{k}.nii.gz" for key in BOTH} for k in range(4)]
    text = json.dumps({"training": cases}, indent=1).replace("\n", "\r\n")
    (dataset / "dataset.json").write_bytes(text.encode("utf-8-sig"))
    succeed("cpp/preprocess", pipeline, dataset, tmp_path / "listed")
    assert contents(tmp_path / "found") == contents(tmp_path / "listed")


@pytest.mark.parametrize("kind", ["OneOf", "SomeOf", "RandomOrder"])
def test_the_outermost_chain_may_choose_among_its_steps(kind, tmp_path, dataset, phantom_files):
    steps = [
        {"_target_": "Flipd", "keys": "image", "spatial_axis": 0},
        {"_target_": "Rotate90d", "keys": "image"},
        {"_target_": "RandShiftIntensityd", "keys": "image", "offsets": 9, "prob": 1},
    ]
    pipeline = write_json(tmp_path / "choice.json", {"_target_": kind, "transforms": steps})
    succeed("cpp/preprocess", pipeline, dataset, tmp_path)
    for k, case in enumerate(phantom_files):
        array, affine = voxaug.load(case["image"])
        (expected,) = in_python(pipeline, {"image": voxaug.Image(array[None], affine)}, seed=k)
        assert_file_holds(tmp_path / "image" / f"case{k}.nii.gz", expected["image"])


def test_pairs_of_files_and_dicom_folders_are_cases(tmp_path, itk_formats):
    images, volume = tmp_path / "imagesTs", noise()
    for name in ("1.2.7", "1.2.8"):
        (images / name).mkdir(parents=True)
        write_series(images / name, volume)
    for name in ("a.hdr", "b.mhd", "c.nhdr"):
        voxaug.save(images / name, volume, np.eye(4))
    pipeline = write_json(tmp_path / "nothing.json", [])
    succeed("cpp/preprocess", pipeline, tmp_path, tmp_path, "--section", "test")
    for name in ("1.2.7", "1.2.8", "a", "b", "c"):
        assert_image(voxaug.load(tmp_path / "image" / f"{name}.nii.gz"), volume)


def test_a_result_does_not_replace_its_input(tmp_path):
    (tmp_path / "image").mkdir()
    voxaug.save(tmp_path / "image" / "a.nii.gz", noise(), np.eye(4))
    write_json(tmp_path / "dataset.json", {"training": ["image/a.nii.gz"]})
    flip = write_json(tmp_path / "flip.json", [{"_target_": "Flipd", "keys": "image"}])
    result = run("cpp/preprocess", flip, tmp_path, tmp_path)
    assert result.returncode == 1
    assert "a.nii.gz is an input" in result.stderr
    assert_image(voxaug.load(tmp_path / "image" / "a.nii.gz"), noise())


def test_channels_and_a_pipeline_that_does_not_load(tmp_path, dataset):
    files = [f"imagesTr/case{k}.nii.gz" for k in range(2)]
    write_json(dataset / "dataset.json", {"test": [{"image": files}]})
    flip = write_json(
        tmp_path / "flip.json", [{"_target_": "Flipd", "keys": "image", "spatial_axis": 1}]
    )
    succeed("cpp/preprocess", flip, dataset, tmp_path, "--section", "test")
    expected = np.stack([voxaug.load(dataset / file)[0][:, ::-1] for file in files], axis=-1)
    actual, _ = voxaug.load(tmp_path / "image" / "case0.nii.gz")
    np.testing.assert_array_equal(actual, expected, strict=True)


@pytest.mark.parametrize(
    ("options", "listed", "message"),
    [
        (["--workers", "0"], None, "--workers needs a whole number from 1"),
        (["--seed", "-1"], None, "got '-1'"),
        (["--sed", "1"], None, "no option --sed"),
        (["--device"], None, "needs a value"),
        (["--device", "cuda:99"], None, "GPU|no CUDA backend"),
        (["--section", "test"], None, "imagesTs"),
        ([], "{", "dataset.json: .*parse error at line 1"),
        ([], '{"test": []}', 'no list "training"'),
        ([], '{"training": []}', "no training cases"),
        ([], '{"training": [{"label": "a.nii"}]}', 'has no "image"'),
        ([], '{"training": ["a/x.nii", "b/x.nii.gz"]}', "two cases are named x"),
    ],
)
def test_a_bad_request_stops_before_any_case(tmp_path, pipeline, dataset, options, listed, message):
    if listed is not None:
        (dataset / "dataset.json").write_text(listed)
    result = run("cpp/preprocess", pipeline, dataset, tmp_path / "out", *options)
    assert result.returncode == 2
    assert re.search(message, result.stderr)
    assert not (tmp_path / "out").exists()


def test_the_smallest_numbers_survive_fast_math(tmp_path):
    voxaug.save(tmp_path / "tiny.nii", np.full((4, 4, 4), 1e-30, np.float32), np.eye(4))
    write_json(tmp_path / "dataset.json", {"training": ["tiny.nii"]})
    window = {"a_min": 0, "a_max": 1e10, "b_min": 0, "b_max": 1}
    steps = [{"_target_": "ScaleIntensityRanged", "keys": "image", **window}]
    succeed("cpp/preprocess", write_json(tmp_path / "scale.json", steps), tmp_path, tmp_path)
    array, _ = voxaug.load(tmp_path / "image" / "tiny.nii.gz")
    assert (array == np.float32(1e-30) / np.float32(1e10)).all()
    assert array.min() > 0


def test_a_transform_of_ones_own_on_memory_of_ones_own(device):
    lines = succeed("cpp/own_transform", device).splitlines()
    pivots = np.random.RandomState(np.random.RandomState(1).randint(2**32, dtype="uint32"))
    assert len(lines) == 16
    for line in lines:
        place, values = line.split(":")
        assert place == "from x = 2 mm"
        expected = pivots.uniform(0.7, 100.1) - np.array([3, 4, 6, 7])
        assert [float(value) for value in values.split()] == expected.tolist()


def test_a_registered_transform_is_read_from_a_file_written_and_inverted(tmp_path, device):
    steps = [
        {"_target_": "RandGaind", "keys": "image", "max_stops": 5, "prob": 1},
        {"_target_": "Flipd", "keys": "image"},
    ]
    pipeline = write_json(tmp_path / "gain.json", steps)
    said = succeed("cpp/registered_transform", pipeline, device)
    transformed, restored, written = said.split("\n", 2)
    draws = np.random.RandomState(np.random.RandomState(0).randint(2**32, dtype="uint32"))
    draws.rand()  # Whether the step fires.
    gain = 2 ** draws.randint(1, 6)
    assert transformed.split() == ["transformed:", *(str(gain * k) for k in range(6, 0, -1))]
    assert restored == "restored: 1 2 3 4 5 6"
    assert json.loads(written) == {"version": 1, "transforms": steps}


NEGATE_PROJECT = """
cmake_minimum_required(VERSION 3.22)
project(negate LANGUAGES CXX)
find_package(voxaug REQUIRED)
add_executable(negate negate.cpp)
target_link_libraries(negate PRIVATE voxaug::voxaug)
"""
NEGATE_MAIN = """
#include <iostream>
int main() {
  float value = 3;
  const voxaug::Image image(voxaug::Tensor::wrap(&value, {1, 1, 1}), voxaug::Affine());
  std::cout << *voxaug::Negate({.pivot = 10})(image).tensor().data<float>();
}
"""


def test_the_manuals_new_transform_builds_outside_the_tree(tmp_path):
    manual = (Path(__file__).resolve().parents[2] / "docs/extending.md").read_text()
    header, source, *_ = re.findall(r"```cpp\n(.*?)```", manual, re.DOTALL)
    (tmp_path / "voxaug/intensity").mkdir(parents=True)
    (tmp_path / "voxaug/intensity/negate.h").write_text(header)
    (tmp_path / "negate.cpp").write_text(source + NEGATE_MAIN)
    (tmp_path / "CMakeLists.txt").write_text(NEGATE_PROJECT)
    for step in (["-B", "out", f"-DCMAKE_PREFIX_PATH={built('prefix')}"], ["--build", "out"]):
        subprocess.run(["cmake", *step], cwd=tmp_path, check=True)
    assert subprocess.check_output([tmp_path / "out/negate"]) == b"7"


def test_an_operation_of_ones_own_shares_a_launch_across_the_batch(device):
    values, launches = succeed("cpp/own_kernel", device).splitlines()
    expected = np.arange(48).reshape(8, 2, 3)[:, ::-1].max(axis=-1)
    assert [float(value) for value in values.split()] == expected.ravel().tolist()
    assert launches == "launches: 3"  # The flips, the projections, and the copies into the batch.


@pytest.mark.gpu
def test_a_stream_and_gpu_memory_of_ones_own():
    values, counts = succeed("cpp/own_stream").splitlines()
    assert [float(value) for value in values.split()] == [k / 8 for k in range(7, -1, -1)]
    assert counts == "allocations: 1, waits: 0"


def test_a_trainer_in_cpp_gets_pythons_batches(phantom_files, device, tmp_path):
    listed = [{key: case[key] for key in BOTH} for case in phantom_files[:3]]
    write_json(tmp_path / "dataset.json", {"training": listed})
    steps = [{"_target_": "Compose", "transforms": LOADING + AUGMENTING[:5]}, *AUGMENTING[5:]]
    pipeline = write_json(tmp_path / "pipeline.json", {"version": 1, "transforms": steps})
    loader = voxaug.Loader(tmp_path, voxaug.from_config(pipeline), 2, seed=7)
    expected = [*loader, *loader]
    for cache in ([], [tmp_path / "cache"], [tmp_path / "cache"]):
        succeed("cpp/batches", pipeline, tmp_path, tmp_path, device, *cache)
        for step, batch in enumerate(expected):
            for key in BOTH:
                path = tmp_path / f"{key}{step}.nii"
                np.testing.assert_array_equal(voxaug.load(path)[0], batch[key])
                path.unlink()
        assert not list(tmp_path.glob("*.nii"))
