"""Analyze, MGH, BMP, and the rarer formats of ITK."""

import bz2
import gzip
import locale
import struct

import nibabel as nib
import nrrd
import numpy as np
import pytest
import SimpleITK
from PIL import Image

import voxaug
from file_checks import (
    ROTATED,
    assert_every_cut_is_refused,
    assert_image,
    assert_refused_before_allocating,
    count_refused_flips,
    noise,
    read_with_itk,
)

pytestmark = pytest.mark.filterwarnings("error::UserWarning")


def assert_as_nibabel(path, tolerance=1e-12):
    theirs = nib.load(path)
    array = np.asanyarray(theirs.dataobj)
    assert_image(
        voxaug.load(path), array.astype(array.dtype.newbyteorder("=")), theirs.affine, tolerance
    )


def write_analyze(path, order="<", **fields):
    header = nib.Spm2AnalyzeHeader(endianness=order)
    header.set_data_shape((5, 6, 7))
    header.set_data_dtype("i2")
    header.set_zooms((0.5, 2, 3))
    for name, value in fields.items():
        header[name] = value
    path.write_bytes(header.binaryblock)
    path.with_suffix(".img").write_bytes(noise().astype(f"{order}i2").tobytes("F"))
    return path


@pytest.mark.parametrize("order", "<>")
@pytest.mark.parametrize(
    "fields",
    [
        {},
        {"origin": [2, 3, -1, 0, 0]},
        {"origin": [0x6968, 0x6968, 0, 0, 0]},
        {"scl_slope": 0.5, "scl_inter": -3},
        {"scl_slope": 0, "glmax": 128, "cal_min": 1, "cal_max": 5},
    ],
)
def test_analyze_is_read_as_nibabel_reads_it(order, fields, tmp_path):
    assert_as_nibabel(write_analyze(tmp_path / "a.hdr", order, **fields))


def test_what_analyze_says_elsewhere_is_not_lost_in_silence(tmp_path):
    with pytest.warns(UserWarning, match="orientation 3 is ignored"):
        assert_as_nibabel(write_analyze(tmp_path / "a.hdr", orient=b"\3"))
    nib.save(nib.Spm2AnalyzeImage(noise(), ROTATED), tmp_path / "a.hdr")
    with pytest.raises(NotImplementedError, match=r"affine is in SPM's a\.mat"):
        voxaug.load(tmp_path / "a.img")


def test_a_damaged_nifti_pair_is_not_taken_for_analyze(tmp_path):
    nib.save(nib.Nifti1Pair(noise(), ROTATED), path := tmp_path / "a.hdr")
    path.write_bytes(path.read_bytes().replace(b"ni1\0", b"ni3\0"))
    with pytest.raises(OSError, match="magic string is damaged"):
        voxaug.load(path)


def test_an_sform_that_contradicts_the_spacing_is_told(tmp_path):
    image = nib.Nifti1Image(noise(), np.diag([2.0, 2, 2, 1]))
    image.header.set_zooms((1, 1, 1))
    nib.save(image, tmp_path / "a.nii")
    with pytest.warns(UserWarning, match=r"pixdim\[1\] is 1, but the sform has the spacing 2"):
        assert_as_nibabel(tmp_path / "a.nii")


@pytest.mark.parametrize("name", ["a.mgz", "a.mgh"])
@pytest.mark.parametrize("dtype", ["u1", "i2", "u2", "i4", "f4"])
@pytest.mark.parametrize("shape", [(5, 6, 7), (5, 6, 7, 2)])
def test_mgh_is_read_as_nibabel_reads_it(name, dtype, shape, tmp_path):
    nib.save(nib.MGHImage(noise(shape, dtype), ROTATED), tmp_path / name)
    assert_as_nibabel(tmp_path / name, tolerance=1e-5)  # nibabel works in float32.


def test_mgh_may_lack_its_geometry_and_have_long_notes(tmp_path):
    plain = bytearray(nib.MGHImage(noise(), ROTATED).to_bytes() + bytes(1 << 20))
    plain[28:30] = b"\0\0"
    (path := tmp_path / "a.mgz").write_bytes(gzip.compress(plain))
    assert_as_nibabel(path)


def test_a_damaged_mgz_is_refused(tmp_path):
    nib.save(image := nib.MGHImage(noise((3, 4, 2)), ROTATED), path := tmp_path / "a.mgz")
    assert count_refused_flips(path) > 100
    assert_every_cut_is_refused(path)
    path.write_bytes(gzip.compress(struct.pack(">4i", 1, 1000, 1000, 300) + image.to_bytes()[16:]))
    assert_refused_before_allocating(path)


@pytest.mark.parametrize("mode", ["1", "L", "P", "RGB", "RGBA"])
@pytest.mark.parametrize("height", [3, -3])
def test_bmp_has_the_values_that_pillow_gives(mode, height, tmp_path):
    colours = noise((3, 11, 4 if mode == "RGBA" else 3), "u1") * 2
    Image.fromarray(colours).convert(mode).save(path := tmp_path / "a.bmp")
    path.write_bytes(
        path.read_bytes().replace(*(struct.pack("<2i", 11, h) for h in (3, height)), 1)
    )
    with Image.open(path) as picture:
        assert_image(voxaug.load(path), np.asarray(picture).swapaxes(0, 1), np.eye(4))
    assert_every_cut_is_refused(path)


def test_bmp_of_32_bits_has_no_alpha_without_channel_masks(tmp_path):
    colours = noise((3, 11, 4), "u1")
    Image.fromarray(colours).save(path := tmp_path / "a.bmp")
    contents = bytearray(path.read_bytes())
    contents[30] = 0  # The compression, which is 3 where the header has masks.
    path.write_bytes(contents)
    assert_image(voxaug.load(path), colours[..., :3].swapaxes(0, 1), np.eye(4))


def write_with_itk(path, array, affine=ROTATED):
    voxaug.save(path.with_suffix(".mha"), array, affine)
    SimpleITK.WriteImage(SimpleITK.ReadImage(path.with_suffix(".mha")), path)
    return path


@pytest.mark.usefixtures("itk_formats", "kept_locale")
class TestThroughItk:
    @pytest.mark.parametrize("suffix", [".vtk", ".gipl", ".mrc"])
    @pytest.mark.parametrize("dtype", ["u1", "i2", "f4"])
    def test_files_are_read_as_itk_reads_them(self, suffix, dtype, tmp_path):
        path = write_with_itk(tmp_path / f"a{suffix}", noise((3, 4, 2), dtype))
        assert_image(voxaug.load(path), *read_with_itk(path))
        assert_every_cut_is_refused(path)

    def test_minc_lies_where_nibabel_puts_it(self, tmp_path):
        path = write_with_itk(tmp_path / "a.mnc", noise(dtype="f4"))
        array, affine = voxaug.load(path)
        ours, theirs = map(
            nib.as_closest_canonical, (nib.Nifti2Image(array, affine), nib.load(path))
        )
        assert_image((ours.get_fdata(), ours.affine), theirs.get_fdata(), theirs.affine, 1e-9)
        path.write_bytes(path.read_bytes()[:-10])
        with pytest.raises(OSError, match="damaged"):
            voxaug.load(path)

    def test_vtk_leaves_the_locale_alone(self, tmp_path):
        path = write_with_itk(tmp_path / "a.vtk", noise())
        locale.setlocale(locale.LC_CTYPE, "C.UTF-8")
        voxaug.load(path)
        assert locale.setlocale(locale.LC_CTYPE) == "C.UTF-8"

    def test_vtk_may_be_text(self, tmp_path):
        lines = ["# vtk DataFile Version 3.0", "A scan", "ASCII", "DATASET STRUCTURED_POINTS"]
        lines += ["DIMENSIONS 3 2 2", "SPACING 1 2 3", "ORIGIN 4 5 6", "POINT_DATA 12"]
        lines += ["SCALARS values float 1", "LOOKUP_TABLE default", *map(str, np.arange(12) / 4)]
        (path := tmp_path / "a.vtk").write_text("\n".join(lines))
        assert_image(voxaug.load(path), *read_with_itk(path))
        path.write_text("\n".join(lines[:-1]))
        with pytest.raises(OSError, match="need 12 numbers, but it holds 11"):
            voxaug.load(path)

    def test_nrrd_may_be_packed_by_bzip2(self, tmp_path):
        nrrd.write(str(path := tmp_path / "a.nrrd"), noise(), {"encoding": "bzip2"})
        assert_image(voxaug.load(path), noise())
        whole = path.read_bytes()
        header, plain = whole[: whole.index(b"BZh")], noise().tobytes("F")
        assert count_refused_flips(path, start=len(header)) > 200
        assert_every_cut_is_refused(path)
        path.write_bytes(header + bz2.compress(plain[:99]) + bz2.compress(plain[99:]))
        assert_image(voxaug.load(path), noise())
        path.write_bytes(header + bz2.compress(plain + b"\0"))
        with pytest.raises(OSError, match="need only 420 bytes"):
            voxaug.load(path)
        path.write_bytes(whole.replace(b"5 6 7", b"500 600 1000"))
        assert_refused_before_allocating(path)

    def test_a_header_that_claims_600_mb_is_refused_before_allocating(self, tmp_path):
        path = write_with_itk(tmp_path / "a.vtk", noise())
        path.write_bytes(path.read_bytes().replace(b"5 6 7", b"500 600 1000"))
        extended = write_with_itk(tmp_path / "a.mrc", noise())
        with extended.open("r+b") as file:
            file.seek(92)
            file.write(struct.pack("<i", 600_000_000))
        assert_refused_before_allocating(path, extended)
