"""Every include path and public C++ name of a release still compiles."""

import json
import os
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
RELEASED = ROOT / "tests" / "fixtures" / "0.1.0" / "headers.txt"


def released():
    """Each header, with its lines of a kind, a name and that name's members."""
    headers = {}
    for line in RELEASED.read_text().splitlines():
        if line.startswith(" "):
            next(reversed(headers.values())).append(line.split())
        elif not line.startswith("#"):
            headers[line] = []
    return headers


def uses_of(kind, name, *members):
    """C++ that compiles only if these names exist."""
    whole = f"::voxaug::{name}"
    match kind:
        case "macro":
            return [f"#ifndef {name}\n#error {name}\n#endif"]
        case "name":
            return [f"using {whole};"]
        case "global":
            return [f"using ::{name};"]
        case "type":
            return [f"using Type = {whole};", *(f"using {whole}::{m};" for m in members)]
        case "class":
            return [f"struct Child : {whole} {{", *(f"using {whole}::{m};" for m in members), "};"]
        case "final":
            return [
                f"using Type = {whole};",
                *(f"using {m}_ = decltype(&Type::{m});" for m in members),
            ]
    raise ValueError(kind)


def program(headers):
    lines = [f"#include <voxaug/{header}>" for header in headers]
    for k, entry in enumerate(entry for entries in headers.values() for entry in entries):
        lines += [f"namespace entry{k} {{", *uses_of(*entry), "}"]
    return "\n".join(lines) + "\n"


def compile_like(build, text, action):
    """Runs the compiler on `text`, with the flags that `build` has for a user's program."""
    commands = json.loads((build / "compile_commands.json").read_text())
    words = shlex.split(next(c["command"] for c in commands if "/examples/" in c["file"]))
    command = [*words[: words.index("-o")], "-w", action, "-xc++", "-"]
    result = subprocess.run(command, input=text, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr[:4000]


@pytest.fixture
def examples():
    if "VOXAUG_EXAMPLES" not in os.environ:
        pytest.skip("needs the installed package; scripts/test sets VOXAUG_EXAMPLES")
    return Path(os.environ["VOXAUG_EXAMPLES"])


def test_the_installed_package_has_every_path_and_name(examples):
    assert len(released()) == 215
    compile_like(examples / "itk", program(released()), "-fsyntax-only")


def test_private_headers_are_not_installed(examples):
    installed = examples / "prefix" / "include" / "voxaug"
    assert (installed / "plan" / "source.h").exists()
    assert not (installed / "formats" / "gzip.h").exists()
    assert "namespace" not in (installed / "backend" / "cpu" / "warp_cells.h").read_text()


@pytest.mark.skipif(not shutil.which("cmake"), reason="needs CMake")
def test_a_parent_project_has_every_path(tmp_path):
    settings = ["-DCMAKE_EXPORT_COMPILE_COMMANDS=ON", "-DVOXAUG_CUDA=OFF", "-DVOXAUG_ITK=OFF"]
    parent = ROOT / "tests" / "cmake" / "parent"
    subprocess.run(["cmake", "-S", parent, "-B", tmp_path, *settings], check=True)
    paths = {header: [] for header in released() if not header.startswith("itk/")}
    compile_like(tmp_path, program(paths), "-M")
