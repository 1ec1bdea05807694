"""What the installed C++ package puts into a user's program."""

import re
import subprocess

import pytest

import voxaug
from test_cpp_examples import built


def symbols(path, *options):
    return subprocess.check_output(["nm", "--portability", *options, path], text=True)


def test_the_library_neither_offers_nor_asks_for_a_cuda_runtime():
    [library] = built("prefix").glob("lib*/libvoxaug.a")
    if "cudaGetDeviceCount" not in symbols(library):
        pytest.skip("needs a build with CUDA")
    runtime = re.compile(r"^(?:_*cuda[A-Z]|libcudart)\S*", re.MULTILINE)
    assert runtime.findall(symbols(library, "--extern-only")) == []
    assert not list(built("prefix").rglob("*cudart*"))


def test_a_program_that_links_a_cuda_runtime_has_its_own_beside_ours():
    if not built("cpp/own_stream").exists():
        pytest.skip("needs a build with CUDA")
    copies = re.findall(r"^cudaMalloc [Tt] ", symbols(built("cpp/own_stream")), re.MULTILINE)
    assert len(copies) == 2


@pytest.mark.parametrize(
    ("wanted", "is_found"), [("0.1", True), (voxaug.__version__, True), ("9", False)]
)
def test_it_stands_in_for_earlier_versions(wanted, is_found, tmp_path):
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.22)\nproject(user LANGUAGES CXX)\n"
        f"find_package(voxaug {wanted} REQUIRED COMPONENTS core)\n"
    )
    command = ["cmake", "-B", "out", f"-DCMAKE_PREFIX_PATH={built('prefix')}"]
    result = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert (result.returncode == 0) == is_found, result.stderr
