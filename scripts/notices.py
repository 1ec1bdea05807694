"""Usage: scripts/notices.py WHEEL_FOLDER CUDA_TOOLKIT

Adds the licence notices of all that it bundles to a release wheel, which auditwheel has repaired
and `wheel unpack` has unpacked. They come from the Debian and Python packages of this machine.
A bundled library without a notice is an error.
"""

import gzip
import hashlib
import re
import subprocess
import sys
from importlib import metadata
from pathlib import Path

DOCS = Path("/usr/share/doc")

Notices = dict[str, list[Path]]
"""The files of each component, by its name."""


class NoNoticeError(Exception):
    """Its argument names what lacks one."""


def compiled_in(toolkit: Path) -> Notices:
    """The static libraries and the headers that are part of our own modules."""
    return {
        "cuda-runtime": of_cuda(toolkit),
        # Its licence is at the top of each header, and some toolkits have it nowhere else.
        "cub": [file_in(toolkit, "cub/block/block_scan.cuh")],
        "eigen": of_debian_package("libeigen3-dev"),
        "nlohmann-json": of_debian_package("nlohmann-json3-dev"),
        "pybind11": of_python_package("pybind11"),
        "c-blosc2": of_python_package("blosc2"),
        # These are inside c-blosc2's library, but its wheel does not have their notices.
        "bitshuffle-and-fastlz": of_debian_package("libblosc1"),
        "lz4": of_debian_package("liblz4-1"),
        "xxhash": of_debian_package("libxxhash0"),
        "zfp": of_debian_package("libzfp1"),
        "zlib-ng": of_debian_package("zlib1g"),  # A fork, which keeps zlib's licence.
        "zstd": of_debian_package("libzstd1"),
    }


def grafted(wheel: Path) -> Notices:
    """The shared libraries that auditwheel has copied into the wheel."""
    packages = map(origin_of, wheel.glob("*.libs/*"))
    return {package: of_debian_package(package) for package in packages}


def origin_of(library: Path) -> str:
    """The Debian package. auditwheel puts the start of the original's SHA-256 into the name."""
    if parts := re.fullmatch(r"([^.]+)-([0-9a-f]{8})(\..+)", library.name):
        stem, digest, ending = parts.groups()
        for package, path in debian_files(f"*/{stem}{ending}"):
            if hashlib.sha256(path.read_bytes()).hexdigest().startswith(digest):
                return package
    raise NoNoticeError(f"{library.name}, which no Debian package has installed")


def debian_files(pattern: str) -> list[tuple[str, Path]]:
    """The installed files that match, each with its package."""
    found = subprocess.run(["dpkg-query", "--search", pattern], capture_output=True, text=True)
    owners = re.findall(r"^([\w.+-]+)(?::\w+)?: (/.*)$", found.stdout, re.MULTILINE)
    return [(package, Path(path)) for package, path in owners]


def of_debian_package(name: str) -> list[Path]:
    """Its copyright file, the common licences that this refers to, and any NOTICE."""
    notice = DOCS / name / "copyright"
    if not notice.is_file():
        raise NoNoticeError(f"the Debian package {name}, since {notice} is missing")
    text = notice.read_text(errors="replace")
    common = map(Path, sorted({*re.findall(r"/usr/share/common-licenses/[\w.-]*\w", text)}))
    return [notice, *filter(Path.is_file, common), *notice.parent.glob("NOTICE*")]


def of_python_package(name: str) -> list[Path]:
    files = [
        Path(str(file.locate()))
        for file in metadata.files(name) or ()
        if re.fullmatch(r"[^/]+\.dist-info/(licenses/)?LICEN[CS]E[^/]*", file.as_posix())
    ]
    if not files:
        raise NoNoticeError(f"the Python package {name}")
    return files


def of_cuda(toolkit: Path) -> list[Path]:
    """The toolkit may come from Debian packages, from NVIDIA's installer or from its wheels."""
    for package, _ in debian_files(str(file_in(toolkit, "libcudart_static.a").resolve())):
        return of_debian_package(package)
    if (agreement := toolkit / "EULA.txt").is_file():
        return [agreement]
    return [file_in(toolkit, "nvidia_cuda_runtime*.dist-info/**/License.txt")]


def file_in(toolkit: Path, pattern: str) -> Path:
    for path in toolkit.rglob(pattern):
        return path
    raise NoNoticeError(f"CUDA, since {toolkit} has no {pattern}")


def write(notices: Notices, wheel: Path) -> None:
    [info] = wheel.glob("*.dist-info")
    for component, files in notices.items():
        folder = info / "licenses" / "bundled" / component
        folder.mkdir(parents=True)
        for file in files:
            text = gzip.decompress(file.read_bytes()) if file.suffix == ".gz" else file.read_bytes()
            (folder / file.name.removesuffix(".gz")).write_bytes(text)


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    wheel, toolkit = map(Path, sys.argv[1:])
    try:
        write(compiled_in(toolkit) | grafted(wheel), wheel)
    except NoNoticeError as error:
        sys.exit(f"error: there is no licence notice for {error}")
