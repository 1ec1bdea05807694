"""Finding the cases of a dataset folder. No image is opened, so the files are empty."""

import json
import sys
from pathlib import Path

import pytest

import voxaug
from voxaug._datasets import read_dataset


def make(folder, files, description=None):
    for name in files.split():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).touch()
    if description is not None:
        (folder / "dataset.json").write_text(json.dumps(description))
    return folder


def read(folder):
    """Each case as a line of relative paths."""

    def relative(paths):
        if isinstance(paths, list):
            return "+".join(map(relative, paths))
        assert isinstance(paths, str)
        return str(Path(paths).relative_to(folder))

    return [" ".join(map(relative, case.values())) for case in read_dataset(folder)]


LISTED = {
    "training": [
        {"image": "./imagesTr/b.nii.gz", "label": "./labelsTr/b.nii.gz"},
        {"image": "./imagesTr/a.nii.gz", "label": "./labelsTr/a.nii.gz"},
    ],
    "test": ["./imagesTs/c.nii.gz"],
}
PAIRS = "imagesTr/a.nii.gz labelsTr/a.nii.gz imagesTr/b.nii.gz labelsTr/b.nii.gz"
A, B = "imagesTr/a.nii.gz labelsTr/a.nii.gz", "imagesTr/b.nii.gz labelsTr/b.nii.gz"
CHANNELS = (
    "imagesTr/a_0000.mha imagesTr/a_0001.mha imagesTr/b_0000.mha imagesTr/b_0001.mha "
    "labelsTr/a.mha labelsTr/b.mha"
)
STACKED = [
    "imagesTr/a_0000.mha+imagesTr/a_0001.mha labelsTr/a.mha",
    "imagesTr/b_0000.mha+imagesTr/b_0001.mha labelsTr/b.mha",
]
TWO_CHANNELS = {"channel_names": {"0": "T1", "1": "T2"}, "file_ending": ".mha"}
FIRST_VERSION = [
    {"image": f"imagesTr/{name}.mha", "label": f"labelsTr/{name}.mha"} for name in "ab"
]

LAYOUTS = {
    "listed": (PAIRS + " imagesTr/unlisted.nii", LISTED, [B, A]),
    "found": (PAIRS, None, [A, B]),
    "litter": (PAIRS + " imagesTr/._a.nii.gz labelsTr/.DS_Store imagesTr/Thumbs.db", None, [A, B]),
    "no labels": ("imagesTr/a.nii imagesTr/b.nii", None, ["imagesTr/a.nii", "imagesTr/b.nii"]),
    "bare paths": (PAIRS, {"training": ["imagesTr/a.nii.gz"]}, ["imagesTr/a.nii.gz"]),
    "letter case": (
        "IMAGESTR/A.NII.GZ labelstr/a.nrrd",
        None,
        ["IMAGESTR/A.NII.GZ labelstr/a.nrrd"],
    ),
    "from Windows": (
        PAIRS,
        {"Training": [{"Image": ".\\ImagesTr\\A.nii.gz", "Label": "labelstr\\a.NII.GZ"}]},
        [A],
    ),
    "from macOS": ("x/ne\u0301.nii", {"training": ["x/n\u00e9.nii"]}, ["x/ne\u0301.nii"]),
    "headers": (
        "imagesTr/1.2.mhd imagesTr/1.2.raw imagesTr/1.3.hdr imagesTr/1.3.img.gz",
        None,
        ["imagesTr/1.2.mhd", "imagesTr/1.3.hdr"],
    ),
    "series": ("imagesTr/p.a/1.dcm labelsTr/p.a.nii", None, ["imagesTr/p.a labelsTr/p.a.nii"]),
    "numbered cases": (
        "imagesTr/c_0000.nii imagesTr/c_0001.nii labelsTr/c_0000.nii labelsTr/c_0001.nii",
        None,
        ["imagesTr/c_0000.nii labelsTr/c_0000.nii", "imagesTr/c_0001.nii labelsTr/c_0001.nii"],
    ),
    "nnU-Net": (CHANNELS + " imagesTr/a_0000.npy", TWO_CHANNELS, STACKED),
    "nnU-Net undescribed": (CHANNELS, None, STACKED),
    "nnU-Net, one channel": (
        "imagesTr/a_0000.png imagesTr/b_0000.png",
        None,
        ["imagesTr/a_0000.png", "imagesTr/b_0000.png"],
    ),
    "nnU-Net 1": (
        CHANNELS,
        {
            "modality": {"0": "T1", "1": "T2"},
            "training": [{"image": "./imagesTr/a.mha", "label": "./labelsTr/a.mha"}],
        },
        STACKED[:1],
    ),
    "nnU-Net 1 without modality": (CHANNELS, {"training": FIRST_VERSION}, STACKED),
    "nnU-Net 1, modalities in a list": (
        CHANNELS,
        {"modality": ["T1", "T2"], "training": FIRST_VERSION},
        STACKED,
    ),
    "nnU-Net with a list": (
        "x/t1.nii x/t2.nii x/seg.nii",
        {"dataset": {"x": {"images": ["x/t1.nii", "x/t2.nii"], "label": "x/seg.nii"}}},
        ["x/t1.nii+x/t2.nii x/seg.nii"],
    ),
}


@pytest.mark.parametrize(("files", "description", "expected"), LAYOUTS.values(), ids=LAYOUTS)
def test_layouts(tmp_path, files, description, expected):
    assert read(make(tmp_path, files, description)) == expected


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_a_list_saved_on_windows(tmp_path, encoding):
    text = json.dumps(LISTED, indent=1).replace("\n", "\r\n")
    (make(tmp_path, PAIRS) / "Dataset.JSON").write_bytes(text.encode(encoding))
    assert read(tmp_path) == [B, A]


FAULTS = {
    "the case c has no label": (PAIRS + " imagesTr/c.nii", None),
    "the case a has no label": (PAIRS, {"training": [LISTED["training"][0], "imagesTr/a.nii.gz"]}),
    "the label c.nii has no image": (PAIRS + " labelsTr/c.nii", None),
    "the label ./labelsTr/b.nii.gz of dataset.json is missing": ("imagesTr/b.nii.gz", LISTED),
    "the image ./imagesTr/b.nii.gz of dataset.json is missing": (A, LISTED),
    "the channel c_0001 is missing": (CHANNELS + " imagesTr/c_0000.mha labelsTr/c.mha", None),
    "the channel a_0001 is missing": ("imagesTr/a_0000.mha", TWO_CHANNELS),
    "the image imagesTr/a_0002.mha of": (
        CHANNELS,
        {"modality": [1, 2, 3], "training": FIRST_VERSION},
    ),
    "a_0002.mha is beyond the 2": (CHANNELS + " imagesTr/a_0002.mha", TWO_CHANNELS),
    "c.mha lacks the number": (CHANNELS + " imagesTr/c.mha", TWO_CHANNELS),
    "two cases, or two channels": ("imagesTr/c_0000.nii imagesTr/c_0001.nii", None),
    "both a.nii and a.nii.gz": (PAIRS + " imagesTr/a.nii", None),
    "neither a folder imagesTr": ("a.nii", None),
    "no training cases": (PAIRS, {"training": []}),
    '"training" cannot be 3': (PAIRS, {"training": 3}),
    "expected paths under": (PAIRS, {"training": [{"label": "labelsTr/a.nii.gz"}]}),
    "expected an object": (PAIRS, []),
    "dataset.json: not valid JSON: Expecting value": (PAIRS + " dataset.json", None),
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_fault_is_named(tmp_path, message):
    with pytest.raises(voxaug.Error, match=message):
        read_dataset(make(tmp_path, *FAULTS[message]))


@pytest.mark.parametrize(
    ("more", "description", "message", "channels"),
    [
        ("", {"modality": {"0": "T1"}}, r"2 file.*a_0001.mha are left out: .* has 1 channel", 1),
        (" imagesTr/a_0002.mha", {}, r"a_0002.mha are left out: b_0002 is missing", 2),
        (" imagesTr/a_0003.mha imagesTr/b_0003.mha", {}, r"left out: a_0002 is missing", 2),
    ],
)
def test_channels_that_a_list_leaves_out_are_told(tmp_path, more, description, message, channels):
    make(tmp_path, CHANNELS + more, description | {"training": FIRST_VERSION})
    with pytest.warns(UserWarning, match=message) as told:
        cases = read(tmp_path)
    assert len(told) == 1
    assert [case.count("imagesTr") for case in cases] == [channels] * 2


def test_one_label_for_two_spellings_of_a_name_is_told(tmp_path):
    with pytest.warns(UserWarning, match="the cases A and a both get the label"):
        read(make(tmp_path, A + " imagesTr/A.nii.gz"))


def count_calls(work):
    calls = 0

    def count(*_):
        nonlocal calls
        calls += 1

    sys.setprofile(count)
    try:
        work()
    finally:
        sys.setprofile(None)
    return calls


@pytest.mark.parametrize(
    ("stored", "listed"),
    [("x/c{}_0000.nii", "x/c{}.nii"), ("x/c{}.nii", "X/C{}.NII"), ("c{}/a.nii", "C{}/A.nii")],
    ids=["nnU-Net 1", "letter case", "a folder each"],
)
def test_ten_times_the_cases_take_ten_times_the_work(tmp_path, stored, listed):
    def work(count):
        files = " ".join(map(stored.format, range(count)))
        description = {"training": list(map(listed.format, range(count)))}
        folder = make(tmp_path / str(count), files, description)
        assert len(read_dataset(folder)) == count
        return count_calls(lambda: read_dataset(folder))

    assert work(200) <= 11 * work(20)


def test_a_missing_folder(tmp_path):
    with pytest.raises(FileNotFoundError, match="absent: there is no such folder"):
        read_dataset(tmp_path / "absent")


def test_the_hippocampus(data_dir):
    cases = read(data_dir / "mr" / "hippocampus")
    assert len(cases) == 8
    assert cases[1] == "imagesTr/hippocampus_003.nii.gz labelsTr/hippocampus_003.nii.gz"
