"""List the backends, devices and file formats of this build."""

import argparse
import platform
from importlib import import_module, metadata
from pathlib import Path

import voxaug
from voxaug import _core
from voxaug._command._messages import counted, one_line

_PACKAGES = ("numpy", "torch", "monai", "itk-core", "SimpleITK")


def add_arguments(parser: argparse.ArgumentParser) -> None:
    """It takes none."""


def run(options: argparse.Namespace) -> int:
    facts = {
        "voxaug": f"{voxaug.__version__}, in {Path(voxaug.__file__).parent}",
        "Python": f"{platform.python_version()}, on {platform.system()} {platform.machine()}",
        "Backends": "cpu, cuda" if _core.built_with_cuda() else "cpu (built without CUDA)",
        "Devices": _devices(),
        **_formats(),
        "Cache": "compressed"
        if _core.built_with_blosc()
        else "not compressed (built without c-blosc2)",
        "Packages": ", ".join(filter(None, map(_with_version, _PACKAGES))),
    }
    for name, fact in facts.items():
        print(f"{name:<10}{fact}")
    return 0


def _devices() -> str:
    cpu = f"cpu ({counted(_core.num_threads(), 'thread')})"
    if _core.built_with_cuda():
        try:
            _core.current_cuda_device()
        except voxaug.Error as error:
            return f"{cpu}; {error}"
    return ", ".join([cpu, *(f"cuda:{number}" for number in range(_core.cuda_device_count()))])


def _formats() -> dict[str, str]:
    try:
        import_module("voxaug._itk_formats")
    except ModuleNotFoundError:
        return {"Reads": "NIfTI (built without ITK, which reads the others)", "Writes": "NIfTI"}
    except ImportError as error:
        return {"Reads": f"NIfTI (ITK cannot be loaded: {one_line(error)})", "Writes": "NIfTI"}
    return {"Reads": "NIfTI, NRRD, MetaImage, DICOM, PNG, TIFF", "Writes": "NIfTI, NRRD, MetaImage"}


def _with_version(package: str) -> str | None:
    """Read from its metadata, since importing it could take seconds."""
    try:
        return f"{package} {metadata.version(package)}"
    except metadata.PackageNotFoundError:
        return None
