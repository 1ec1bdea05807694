"""What the tests of every file format ask."""

import subprocess
import sys

import nibabel as nib
import numpy as np
import pytest
import SimpleITK

import voxaug

FLIP = np.diag([-1.0, -1, 1, 1])
"""Between LPS and RAS."""

ROTATED = nib.affines.from_matvec(
    nib.eulerangles.euler2mat(0.3, -0.2, 2.5) * [0.7, 1.5, -3.0], [10.25, -20.5, 30.0]
)


def noise(shape=(5, 6, 7), dtype="i2", seed=0):
    return np.random.default_rng(seed).uniform(0, 127, shape).astype(dtype)


def read_with_itk(path):
    """The voxels and affine that SimpleITK finds, in the form that `voxaug.load` has."""
    image = SimpleITK.ReadImage(path)
    rank = image.GetDimension()
    array = SimpleITK.GetArrayFromImage(image)
    axes = np.reshape(image.GetDirection(), (rank, rank)) * image.GetSpacing()
    affine, kept = np.eye(4), min(rank, 3)
    affine[:kept, :kept], affine[:kept, 3] = axes[:kept, :kept], image.GetOrigin()[:kept]
    return array.transpose(*range(rank)[::-1], *range(rank, array.ndim)), FLIP @ affine


def assert_image(image, array, affine=None, tolerance=1e-12):
    np.testing.assert_array_equal(image[0], array, strict=True)
    if affine is not None:
        np.testing.assert_allclose(image[1], affine, rtol=0, atol=tolerance)


def assert_every_cut_is_refused(path, victim=None, spare=0):
    """Cuts `victim`, a file that `path` needs, at each length but for its `spare` last bytes."""
    victim = victim or path
    whole = victim.read_bytes()
    for length in range(len(whole) - spare):
        victim.write_bytes(whole[:length])
        with pytest.raises(OSError, match=path.name):
            voxaug.load(path)


def flipped_bits(path, start=0, stop=None):
    """Flips one bit of the file in turn, in each byte from `start` to `stop`."""
    whole = path.read_bytes()
    for offset in range(len(whole))[start:stop]:
        damaged = bytearray(whole)
        damaged[offset] ^= 1 << (offset % 8)
        path.write_bytes(damaged)
        yield
    path.write_bytes(whole)


def count_refused_flips(path, victim=None, start=0, stop=None):
    """No flip may change a voxel. Some change nothing, as in padding or a time stamp."""
    expected = voxaug.load(path)[0]
    refused = 0
    for _ in flipped_bits(victim or path, start, stop):
        try:
            assert_image(voxaug.load(path), expected)
        except voxaug.Error:
            refused += 1
    return refused


_WITH_LITTLE_MEMORY = """
import contextlib, resource, sys, voxaug
with contextlib.suppress(ImportError):
    import voxaug._itk_formats
used = int(open("/proc/self/statm").read().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (used + (200 << 20),) * 2)
for path in sys.argv[1:]:
    try:
        voxaug.load(path)
        print("read")
    except voxaug.Error as error:
        print(type(error).__name__)
"""


def run_python(code, *arguments):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == 0, result.stderr
    return result.stdout


def assert_refused_before_allocating(*paths):
    """With 200 MB to spare, allocating first would give OutOfMemoryError."""
    assert run_python(_WITH_LITTLE_MEMORY, *paths).split() == ["FileError"] * len(paths)
