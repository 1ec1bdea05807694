"""List the backends, devices, file formats and ready pipelines of this build."""

import argparse
import platform
from importlib import import_module, metadata
from pathlib import Path

import voxaug
from voxaug import _core, _ready
from voxaug._command._messages import counted, one_line

_PACKAGES = ("numpy", "torch", "monai", "nnunetv2", "itk-core", "SimpleITK")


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
        "Pipelines": f"{', '.join(_ready.names())}, in {_ready.FOLDER}",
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
    reads, writes, lacks = ["NIfTI, Analyze, MGH, NumPy, BMP"], ["NIfTI, NumPy"], []
    if _core.built_with_pictures():
        reads.append("PNG, JPEG, TIFF")
        writes.append("PNG, TIFF")
    else:
        lacks.append("built without libpng, libjpeg and libtiff")
    try:
        import_module("voxaug._itk_formats")
    except ModuleNotFoundError:
        lacks.append("built without ITK, which reads DICOM and others")
    except ImportError as error:
        lacks.append(f"ITK cannot be loaded: {one_line(error)}")
    else:
        reads.append("DICOM, NRRD, MetaImage, MINC, VTK, GIPL, MRC")
        writes.append("NRRD, MetaImage")
    remarks = "".join(f" ({lack})" for lack in lacks)
    return {"Reads": ", ".join(reads) + remarks, "Writes": ", ".join(writes)}


def _with_version(package: str) -> str | None:
    """Read from its metadata, since importing it could take seconds."""
    try:
        return f"{package} {metadata.version(package)}"
    except metadata.PackageNotFoundError:
        return None
