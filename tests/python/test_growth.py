"""Memory follows the voxels that are there, and no number that a file or an argument claims."""

import gzip
import json
import struct
import zlib

import monai
import numpy as np
import pytest
import tifffile
import torch
from PIL import Image, PngImagePlugin
from pydicom import uid

import voxaug
import voxaug.transforms as T
from dicom_files import make_image, save
from file_checks import run_python
from parity import assert_values, to_numpy

VOXELS = np.arange(8, dtype=np.uint8).reshape(2, 2, 2, order="F")
RAW = bytes(range(8))
ZEROS = 64 << 20
META = "NDims = 3\nDimSize = 2 2 2\nElementType = MET_UCHAR\nCompressedData = True\n"
NRRD = "NRRD0005\ntype: uchar\ndimension: 3\nsizes: 2 2 2\nencoding: gzip\n"

MEASURING = """
import json, re, sys, warnings
sys.modules.update(monai=None, torch=None)
import numpy as np, voxaug, voxaug.transforms as T
def memory(field):
    return 1024 * int(re.search(field + r":\\s*(\\d+)", open("/proc/self/status").read())[1])
def measure(work):
    before = memory("VmHWM")
    with warnings.catch_warnings(record=True) as told:
        warnings.simplefilter("always")
        try:
            result = work()
        except voxaug.Error as error:
            result = str(error)
    print(json.dumps([result, " ".join(str(w.message) for w in told), memory("VmHWM") - before]))
"""


def measured(work, setup=""):
    """The result or the error, the warnings, and the bytes by which a new process's peak grows."""
    return json.loads(run_python(f"{MEASURING}{setup}\nmeasure(lambda: {work})"))


def deflated(start, bits, end=b""):
    packer = zlib.compressobj(1, wbits=bits)
    return packer.compress(start + bytes(ZEROS) + end) + packer.flush()


def nifti(path):
    voxaug.save(path, VOXELS, np.eye(4))
    if path.suffix == ".gz":
        path.write_bytes(deflated(gzip.decompress(path.read_bytes()), 31))
    else:
        with path.open("ab") as file:
            file.truncate(ZEROS)


def further_member(path):
    voxaug.save(path, VOXELS, np.eye(4))
    path.write_bytes(path.read_bytes() + deflated(b"", 31))


def dicom(path):
    image = make_image(VOXELS, uid.DeflatedExplicitVRLittleEndian, SpacingBetweenSlices=1)
    whole = save(image, path).read_bytes()
    start = 144 + struct.unpack_from("<I", whole, 140)[0]
    path.write_bytes(whole[:start] + deflated(zlib.decompress(whole[start:], -15), -15))


def tiff(path):
    options = {"shape": (2, 4), "dtype": "u1", "compression": "zlib", "photometric": "minisblack"}
    tifffile.imwrite(path, iter([deflated(RAW, 15)]), **options)


def png(path):
    notes = PngImagePlugin.PngInfo()
    for _ in range(16):
        notes.add_text("note", "a" * (ZEROS // 16), zip=True)
    Image.frombytes("L", (4, 2), RAW).save(path, pnginfo=notes)


def with_header(header, *arguments):
    return lambda path: path.write_bytes(header.encode() + deflated(*arguments))


UNVERIFIED = "checksum was not verified"
TOO_LONG = "need only 8 bytes, but it holds at least"
FILES = {
    "a.nii.gz": (nifti, UNVERIFIED),
    "members.nii.gz": (further_member, UNVERIFIED),
    "a.img.gz": (nifti, UNVERIFIED),
    "a.hdr.gz": (nifti, ""),
    "a.nii": (nifti, ""),
    "a.nrrd": (with_header(NRRD + "\n", RAW, 31), TOO_LONG),
    "last.nrrd": (with_header(NRRD + "byte skip: -1\n\n", b"", 31, RAW), ""),
    "a.mha": (with_header(META + "ElementDataFile = LOCAL\n", RAW, 15), TOO_LONG),
    "a.dcm": (dicom, ""),
    "a.tif": (tiff, UNVERIFIED),
    "a.png": (png, ""),
}


def measured_load(path):
    setup = "import voxaug._itk_formats" if path.suffix not in (".gz", ".nii") else ""
    return measured(f"voxaug.load({str(path)!r})[0].ravel('F').tolist()", setup)


@pytest.mark.parametrize("name", FILES)
def test_eight_voxels_beside_64_mb_of_something_else(name, tmp_path, request):
    if not name.endswith((".gz", ".nii")):
        request.getfixturevalue("itk_formats")
    write, message = FILES[name]
    write(tmp_path / name)
    result, told, growth = measured_load(tmp_path / name)
    if message == TOO_LONG:
        assert message in result
    else:
        assert result == list(RAW)
        assert (UNVERIFIED in told) == (message == UNVERIFIED)
    assert growth < ZEROS // 4


def test_a_short_surplus_in_a_nifti_file_is_still_checked(tmp_path):
    voxaug.save(tmp_path / "a.nii", VOXELS, np.eye(4))
    packed = bytearray(gzip.compress((tmp_path / "a.nii").read_bytes() + bytes(9999)))
    (path := tmp_path / "a.nii.gz").write_bytes(packed)
    assert_values(voxaug.load(path)[0], VOXELS)
    packed[-8] ^= 1
    path.write_bytes(packed)
    with pytest.raises(OSError, match="damaged"):
        voxaug.load(path)


def test_a_pattern_that_claims_a_million_data_files(tmp_path, itk_formats):
    header = META.replace("2 2 2", "2 2 999999") + "ElementDataFile = s%d.raw 1 999999 1\n"
    (tmp_path / "a.mhd").write_text(header)
    result, _, growth = measured_load(tmp_path / "a.mhd")
    assert "s1.raw: no such file" in result
    assert growth < 16 << 20


LABEL = """
label = np.zeros((1, 4, 4, 4), np.int32)
label[0, 3, 3, 3] = 2**20 - 1
index = T.ClassesToIndicesd("label", num_classes=2**20)
crop = lambda **options: T.RandCropByLabelClassesd("label", "label", 1, **options)
oversample = T.RandCropOversampledd("label", "label", 1, foreground_share=1)
by_index = crop(indices_key="label_cls_indices")
"""
MANY_CLASSES = {
    "indices": ("len(T.ClassesToIndices(2**20)(label))", 2**20),
    "coordinates": ("len(T.ClassesToIndices(2**20, output_shape=(4, 4, 4))(label))", 2**20),
    "a crop": ("len(crop(num_classes=2**20)({'label': label}))", 1),
    "a crop by indices": ("len(by_index(index({'label': label})))", 1),
    "oversampling": (
        "int(oversample({'label': label})['label'].max())",
        2**20 - 1,
    ),
    "a cache on disk": (
        "len(list(voxaug.Loader([{'label': label}], crop(num_classes=2**20), host_budget=0)))",
        1,
    ),
}


@pytest.mark.parametrize(("work", "expected"), MANY_CLASSES.values(), ids=MANY_CLASSES)
def test_a_million_classes_on_64_voxels(work, expected):
    result, told, growth = measured(work, LABEL)
    assert result == expected
    assert len(told) < 4096
    assert growth < 48 << 20, "a few lists with a pointer or a number for each class"


@pytest.mark.parametrize("output_shape", [None, (4, 4, 4)])
def test_long_runs_of_absent_classes_keep_the_others_in_place(output_shape, device):
    label = torch.tensor([1, 3, 21, 40, 90, 90, 91, 150] * 8, device=device).reshape(1, 4, 4, 4)
    indices = T.ClassesToIndices(200, output_shape=output_shape)(label)
    find = np.flatnonzero if output_shape is None else np.argwhere
    expected = [find(to_numpy(label)[0] == number).tolist() for number in range(200)]
    assert [to_numpy(index).tolist() for index in indices] == expected


def test_a_crop_draws_as_monai_does_among_absent_classes(device):
    label = torch.tensor([1, 3, 21, 40, 90, 90, 91, 150] * 8, device=device).reshape(1, 4, 4, 4)

    def classes_drawn(library):
        sample = library.ClassesToIndicesd("label", num_classes=200)({"label": label})
        options = {"ratios": list(range(200)), "indices_key": "label_cls_indices", "warn": False}
        crop = library.RandCropByLabelClassesd("label", "label", 1, num_samples=30, **options)
        return [int(patch["label"]) for patch in crop.set_random_state(1)(sample)]

    assert classes_drawn(T) == classes_drawn(monai.transforms)
