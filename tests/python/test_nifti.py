"""NIfTI files, with nibabel as the reference in both directions."""

import gzip
import json
from functools import partial

import nibabel as nib
import numpy as np
import pytest

import voxaug
from file_checks import read_with_itk

pytestmark = pytest.mark.filterwarnings("error::UserWarning")

DTYPES = ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f4", "f8"]
SUFFIXES = [".nii", ".nii.gz", ".hdr", ".img", ".hdr.gz"]
OBLIQUE = nib.affines.from_matvec(
    nib.eulerangles.euler2mat(0.3, -0.2, 2.5) * [0.7, 1.5, -3.0], [10.25, -20.5, 30.0]
)


def noise(shape=(5, 6, 7), dtype="i2"):
    return np.random.default_rng(0).uniform(0, 127, shape).astype(dtype)


def write_raw(path, voxels, **fields):
    """Write a .nii file whose header has exactly these fields, which nibabel would mend."""
    header = nib.Nifti1Header()
    header.set_data_shape(voxels.shape)
    header.set_data_dtype(voxels.dtype)
    header["vox_offset"] = 352
    for name, value in fields.items():
        header[name] = value
    path.write_bytes(header.binaryblock + bytes(4) + voxels.tobytes(order="F"))
    return path


def assert_loads_as_nibabel(path):
    reference = nib.load(path)
    expected = np.asanyarray(reference.dataobj)
    array, affine = voxaug.load(path)
    assert array.dtype == expected.dtype.newbyteorder("=")
    assert np.array_equal(array, expected)
    np.testing.assert_array_equal(affine, reference.affine, strict=True)


def test_sample_files_have_their_known_values(data_dir):
    entries = json.loads((data_dir / "formats/expected.json").read_text())
    names = [name for name in entries if name.startswith("nifti/")]
    assert names
    for name in names:
        expected = entries[name]
        array, affine = voxaug.load(data_dir / "formats" / name)
        assert list(array.shape) == expected["shape"], name
        # The list gives affines to eight decimals.
        np.testing.assert_allclose(affine, expected["affine"], rtol=0, atol=1e-8, err_msg=name)
        assert array.sum(dtype=np.float64) == pytest.approx(expected["sum"], rel=1e-6), name
        assert (array.min(), array.max()) == (expected["min"], expected["max"]), name


def test_real_images_load_as_in_nibabel(data_dir):
    paths = sorted([*data_dir.rglob("*.nii*"), *data_dir.rglob("*.hdr")])
    assert paths
    for path in paths:
        assert_loads_as_nibabel(path)


@pytest.mark.parametrize("kind", [nib.Nifti1Image, nib.Nifti2Image])
@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize("dtype", DTYPES)
def test_loads_every_type_in_both_versions_and_byte_orders(tmp_path, kind, byte_order, dtype):
    header = kind.header_class(endianness=byte_order)
    nib.save(kind(noise(dtype=dtype), OBLIQUE, header, dtype=dtype), tmp_path / "a.nii")
    assert nib.load(tmp_path / "a.nii").header.endianness == byte_order
    assert_loads_as_nibabel(tmp_path / "a.nii")


@pytest.mark.parametrize("kind", [nib.Nifti1Image, nib.Nifti2Image])
@pytest.mark.parametrize("suffix", SUFFIXES)
def test_loads_every_layout_with_extensions(tmp_path, kind, suffix):
    image = kind(noise(), OBLIQUE)
    image.header.extensions.append(nib.nifti1.Nifti1Extension("comment", b"a remark"))
    nib.save(image, tmp_path / f"a{suffix}")
    assert_loads_as_nibabel(tmp_path / f"a{suffix}")


@pytest.mark.parametrize("rank", range(1, 8))
def test_centres_a_file_without_forms(tmp_path, rank):
    voxels = noise((4, 3, 2, 2, 3, 1, 2)[:rank])
    assert_loads_as_nibabel(
        write_raw(tmp_path / "a.nii", voxels, pixdim=[1, 0.7, 2, 3, 1, 1, 1, 1])
    )


@pytest.mark.parametrize("qfac", [1, -1, 0, -2])
@pytest.mark.parametrize("turn", [(0.1, -0.2, 0.3), (0, 0.6, 0.8), (0, 0, 0)])
def test_uses_the_qform_without_an_sform(tmp_path, qfac, turn):
    fields = dict(zip(["quatern_b", "quatern_c", "quatern_d"], turn, strict=True))
    fields |= {"qform_code": 1, "qoffset_y": -7.3, "pixdim": [qfac, 0.7, 2, 3, 1, 1, 1, 1]}
    assert_loads_as_nibabel(write_raw(tmp_path / "a.nii", noise(), **fields))


@pytest.mark.parametrize("spacing", [0, -2])
def test_mends_a_bad_spacing_and_warns(tmp_path, spacing):
    path = write_raw(tmp_path / "a.nii", noise(), qform_code=1, pixdim=[1, spacing, *[1] * 6])
    with pytest.warns(UserWarning, match=r"pixdim\[1\]"):
        assert_loads_as_nibabel(path)


def test_sform_wins_over_a_different_qform_and_warns(tmp_path):
    image = nib.Nifti1Image(noise(), None)
    image.set_qform(nib.affines.from_matvec(np.eye(3), [10, 0, 0]), code=1)
    image.set_sform(nib.affines.from_matvec(np.eye(3), [20, 0, 0]), code=2)
    nib.save(image, tmp_path / "a.nii")
    with pytest.warns(UserWarning, match="disagree"):
        _, affine = voxaug.load(tmp_path / "a.nii")
    assert affine[0, 3] == 20


@pytest.mark.parametrize(
    ("code", "unit"), [(1, "metres"), (3, "micrometres"), (3 + 8, "micrometres")]
)
def test_other_units_than_millimetres_draw_a_warning(tmp_path, code, unit):
    path = write_raw(tmp_path / "a.nii", noise(), xyzt_units=code)
    with pytest.warns(UserWarning, match=f"lengths are in {unit}, and are not converted"):
        assert_loads_as_nibabel(path)


def test_shear_is_kept(tmp_path):
    sheared = np.eye(4)
    sheared[0, 1] = np.float32(0.001)
    with pytest.warns(UserWarning, match="shear"):
        voxaug.save(tmp_path / "a.nii", noise(), sheared)
    assert nib.load(tmp_path / "a.nii").header["qform_code"] == 0
    np.testing.assert_array_equal(nib.load(tmp_path / "a.nii").affine, sheared)
    np.testing.assert_array_equal(voxaug.load(tmp_path / "a.nii")[1], sheared)


@pytest.mark.parametrize("dtype", ["u1", "i2", "f4"])
@pytest.mark.parametrize(("slope", "intercept"), [(0.1, -3.3), (1, 5), (1, 0), (0, 5), (np.nan, 5)])
def test_scales_as_nibabel_does(tmp_path, dtype, slope, intercept):
    path = write_raw(tmp_path / "a.nii", noise(dtype=dtype), scl_slope=slope, scl_inter=intercept)
    assert_loads_as_nibabel(path)


def test_values_that_are_not_finite_are_unchanged(tmp_path):
    values = np.array([1, np.nan, np.inf, -np.inf], np.float32)
    voxaug.save(tmp_path / "a.nii.gz", values, np.eye(4))
    np.testing.assert_array_equal(nib.load(tmp_path / "a.nii.gz").dataobj, values)
    np.testing.assert_array_equal(voxaug.load(tmp_path / "a.nii.gz")[0], values)


@pytest.mark.parametrize("name", ["SCAN.NII.GZ", "SCAN.HDR", "tête à l'étude.nii"])
def test_loads_unusual_names(tmp_path, name):
    nib.save(nib.Nifti1Image(noise(), OBLIQUE), tmp_path / name)
    assert_loads_as_nibabel(tmp_path / name)


def test_reads_only_the_named_file(tmp_path):
    for value, name in enumerate(["a.nii", "a.nii.gz"]):
        nib.save(nib.Nifti1Image(np.full(3, value, np.uint8), np.eye(4)), tmp_path / name)
    assert voxaug.load(tmp_path / "a.nii")[0].tolist() == [0, 0, 0]
    assert voxaug.load(tmp_path / "a.nii.gz")[0].tolist() == [1, 1, 1]
    (tmp_path / "a.nii").unlink()
    with pytest.raises(FileNotFoundError, match=r"a\.nii") as caught:
        voxaug.load(tmp_path / "a.nii")
    assert isinstance(caught.value, voxaug.Error)


def test_loads_gzip_of_many_members(tmp_path):
    plain = write_raw(tmp_path / "a.nii", noise((20, 20, 20))).read_bytes()
    members = [gzip.compress(plain[start : start + 200]) for start in range(0, len(plain), 200)]
    (tmp_path / "a.nii.gz").write_bytes(b"".join(members) + gzip.compress(b""))
    assert_loads_as_nibabel(tmp_path / "a.nii.gz")


@pytest.mark.parametrize("name", ["a.nii", "a.nii.gz", "a.img"])
@pytest.mark.parametrize("lost", [1, 100])
def test_a_cut_file_is_an_error(tmp_path, name, lost):
    path = tmp_path / name
    nib.save(nib.Nifti1Image(noise(), OBLIQUE), path)
    path.write_bytes(path.read_bytes()[:-lost])
    with pytest.raises(voxaug.Error, match=f"{name}.*cut short"):
        voxaug.load(path)


@pytest.mark.parametrize("position", [200, -6, -2], ids=["voxels", "checksum", "length"])
def test_a_flipped_bit_is_an_error(tmp_path, position):
    path = tmp_path / "a.nii.gz"
    nib.save(nib.Nifti1Image(noise(), OBLIQUE), path)
    contents = bytearray(path.read_bytes())
    contents[position] ^= 4
    path.write_bytes(contents)
    with pytest.raises(voxaug.Error, match="damaged"):
        voxaug.load(path)


@pytest.mark.parametrize(("name", "pack"), [("a.nii", bytes), ("a.nii.gz", gzip.compress)])
def test_a_header_that_claims_too_much_is_an_error(tmp_path, name, pack):
    dim = [3, 1000, 1000, 300, 1, 1, 1, 1]
    path = write_raw(tmp_path / name, noise(4), dim=dim)
    path.write_bytes(pack(path.read_bytes()))
    with pytest.raises(voxaug.Error, match=r"need 600000352 bytes, but it holds 360"):
        voxaug.load(path)


def test_refuses_complex_voxels_by_name(tmp_path):
    nib.save(nib.Nifti1Image(noise(dtype="c8"), OBLIQUE), tmp_path / "a.nii")
    with pytest.raises(voxaug.Error, match="complex64"):
        voxaug.load(tmp_path / "a.nii")


@pytest.mark.parametrize("suffix", SUFFIXES)
@pytest.mark.parametrize("dtype", [*DTYPES, "?", "f2"])
def test_nibabel_reads_what_is_saved(tmp_path, suffix, dtype):
    array = noise(dtype=dtype)
    voxaug.save(tmp_path / f"a{suffix}", array, OBLIQUE)
    image = nib.load(tmp_path / f"a{suffix}")
    stored = {"?": "u1", "f2": "f4"}.get(dtype, dtype)
    np.testing.assert_array_equal(np.asanyarray(image.dataobj), array.astype(stored), strict=True)
    np.testing.assert_array_equal(image.affine, OBLIQUE.astype(np.float32))
    assert image.header["sizeof_hdr"] == 348
    assert image.header.get_xyzt_units()[0] == "mm"


@pytest.mark.parametrize(
    "affine",
    [OBLIQUE, OBLIQUE[:, [1, 0, 2, 3]], np.diag([-2.0, -3, 4, 1]), np.diag([-2.0, 3, 4, 1])],
)
def test_saved_qform_matches_the_sform(tmp_path, affine):
    voxaug.save(tmp_path / "a.nii", noise(), affine)
    qform, code = nib.load(tmp_path / "a.nii").get_qform(coded=True)
    assert code == 1
    np.testing.assert_allclose(qform, affine, rtol=0, atol=1e-5)


@pytest.mark.parametrize(
    "view",
    [
        np.asfortranarray,
        lambda array: array.transpose(2, 0, 3, 1),
        lambda array: array[::-1, ::2, 3:],
        lambda array: np.broadcast_to(array[0], array.shape),
    ],
    ids=["fortran", "permuted", "sliced", "broadcast"],
)
def test_saves_any_strides(tmp_path, view):
    array = view(noise((70, 9, 131, 3)))
    voxaug.save(tmp_path / "a.nii", array, np.eye(4))
    np.testing.assert_array_equal(nib.load(tmp_path / "a.nii").dataobj, array)


@pytest.mark.parametrize("is_noise", [True, False])
def test_a_large_file_is_compressed_in_parts_that_all_read(is_noise, tmp_path, request):
    array = noise((150, 131, 97)) * (is_noise or np.arange(97) == 50)
    request.addfinalizer(partial(voxaug.set_num_threads, voxaug._core.num_threads()))
    for threads in (1, 5):
        voxaug.set_num_threads(threads)
        voxaug.save(path := tmp_path / f"{threads}.nii.gz", array, OBLIQUE)
    content = path.read_bytes()
    assert content == (tmp_path / "1.nii.gz").read_bytes()
    assert content.count(content[:10]) > array.nbytes >> 20
    for voxels in (nib.load(path).dataobj, read_with_itk(path)[0], voxaug.load(path)[0]):
        np.testing.assert_array_equal(voxels, array)


def test_a_long_axis_is_saved_as_nifti2(tmp_path):
    array = noise((2, 32768, 1))
    voxaug.save(tmp_path / "a.nii.gz", array, OBLIQUE)
    image = nib.load(tmp_path / "a.nii.gz")
    assert isinstance(image, nib.Nifti2Image)
    np.testing.assert_array_equal(image.dataobj, array)
    np.testing.assert_array_equal(image.affine, OBLIQUE)


@pytest.mark.parametrize(
    ("name", "array", "affine", "cause"),
    [
        ("a.nii", noise(), np.diag([1, np.nan, 1, 1]), "finite"),
        ("a.nii", noise(), np.diag([1.0, 0, 1, 1]), "singular"),
        ("a.nii", noise((3, 0)), np.eye(4), "empty"),
        ("absent/a.nii", noise(), np.eye(4), "does not exist"),
    ],
)
def test_a_refused_save_leaves_nothing(tmp_path, name, array, affine, cause):
    with pytest.raises(voxaug.Error, match=cause):
        voxaug.save(tmp_path / name, array, affine)
    assert not list(tmp_path.iterdir())
