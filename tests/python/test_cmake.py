"""What the build chooses, alone and as a part of another C++ project."""

import json
import os
import re
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
PARENT = ROOT / "tests" / "cmake" / "parent"


@pytest.mark.skipif(not shutil.which("cmake"), reason="needs CMake")
def test_add_subdirectory_keeps_the_flags_of_the_two_apart(tmp_path):
    settings = [
        "CMAKE_CXX_FLAGS=-ffast-math",
        "CMAKE_EXPORT_COMPILE_COMMANDS=ON",
        "VOXAUG_CUDA=OFF",
    ]
    subprocess.run(
        ["cmake", "-S", PARENT, "-B", tmp_path, *(f"-D{s}" for s in settings)], check=True
    )
    flags = {
        Path(entry["file"]).name: [
            word for word in entry["command"].split() if word[:2] in ("-f", "-W")
        ]
        for entry in json.loads((tmp_path / "compile_commands.json").read_text())
    }
    assert flags.pop("own_transform.cpp") == ["-ffast-math"]
    for ours in flags.values():
        assert ours.index("-ffast-math") < ours.index("-fno-fast-math")

    subprocess.run(["cmake", "--install", tmp_path, "--prefix", tmp_path / "prefix"], check=True)
    assert not (tmp_path / "prefix").exists()


@pytest.mark.skipif(not (shutil.which("cmake") and shutil.which("nvcc")), reason="needs nvcc")
def test_a_build_targets_the_gpus_of_its_machine(tmp_path):
    stand_in = tmp_path / "nvidia-smi"
    stand_in.write_text("#!/bin/sh\nprintf '8.6\\n9.0\\n8.6\\n'\n")
    stand_in.chmod(0o755)
    environment = os.environ | {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
    environment.pop("CUDAARCHS", None)
    subprocess.run(
        ["cmake", "-S", ROOT, "-B", tmp_path, "-DVOXAUG_ITK=OFF"], check=True, env=environment
    )
    commands = (tmp_path / "compile_commands.json").read_text()
    assert set(re.findall(r"sm_\d+", commands)) == {"sm_86", "sm_90"}
