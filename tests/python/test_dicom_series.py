"""How DICOM slices become a volume: from a folder, or from the frames of one file."""

import numpy as np
import pytest
from pydicom import uid

import voxaug
from dicom_files import along_z, item, make_enhanced, make_image, save, write_series
from file_checks import FLIP, assert_every_cut_is_refused, assert_image, noise

pytestmark = [
    pytest.mark.usefixtures("itk_formats"),
    pytest.mark.filterwarnings("error::UserWarning"),
]

VOLUME = noise((4, 5, 3))


def place_of(affine, index):
    """In LPS, as DICOM has it."""
    return (FLIP @ affine @ [*index, 1])[:3]


def test_each_slice_has_its_own_slope(tmp_path):
    each = {"RescaleSlope": [1, 0.5, 2.5], "RescaleIntercept": [0, 0, 0]}
    array, _ = voxaug.load(write_series(tmp_path, np.full((1, 1, 3), 3, "i2"), each=each))
    assert array.ravel().tolist() == [3, 1.5, 7.5]


def test_whole_slopes_give_a_type_that_holds_every_slice(tmp_path):
    each = {"RescaleSlope": [1, 1, 40], "RescaleIntercept": [0, -1024, 0]}
    write_series(tmp_path, np.full((1, 1, 3), 4000, "u2"), each=each, BitsStored=12)
    assert_image(voxaug.load(tmp_path), np.array([[[4000, 2976, 160000]]], "i4"))


def test_slices_may_differ_in_sign(tmp_path):
    each = {"PixelRepresentation": [0, 1]}
    write_series(tmp_path, np.full((1, 1, 2), -1, "i2"), each=each)
    assert_image(voxaug.load(tmp_path), np.array([[[65535, -1]]], "i4"))


def test_a_gantry_tilt_becomes_a_shear(tmp_path):
    _, affine = voxaug.load(write_series(tmp_path, VOLUME, [(0, 0, 0), (0, 1, 2), (0, 2, 4)]))
    assert place_of(affine, (0, 0, 2)).tolist() == [0, 2, 4]


def test_every_voxel_of_an_oblique_series_is_in_its_place(tmp_path):
    row, column = np.array([0.36, 0.48, -0.8]), np.array([-0.8, 0.6, 0])
    positions = [[5, 6, 7] + k * 2.5 * np.cross(row, column) for k in range(3)]
    axes = {"ImageOrientationPatient": [*row, *column], "PixelSpacing": [0.5, 2]}
    array, affine = voxaug.load(write_series(tmp_path, VOLUME, positions, **axes))
    assert_image([array], VOLUME)
    expected = positions[2] + 3 * 2 * row + 4 * 0.5 * column
    np.testing.assert_allclose(place_of(affine, (3, 4, 2)), expected, rtol=0, atol=1e-9)


@pytest.mark.parametrize(
    ("positions", "cause"),
    [
        (along_z(0, 1, 3), r"gap of 2 mm between 1.dcm at \(0, 0, 1\) and 2.dcm at \(0, 0, 3\)"),
        (along_z(0, 2, 3), "gap of 2 mm between 0.dcm"),
        (along_z(*range(70), *range(71, 90)), "gap of 2 mm between 69.dcm .* are 1 mm apart"),
        (along_z(0, 0.01, 0.03), "gap of 0.02 mm"),
        (along_z(0, 5, 10, 11, 16), "gap of 1 mm .* are 5 mm apart"),
        (
            along_z(0, 0, 1),
            r"duplicate slices: 0.dcm and 1.dcm .* 2 slices where \(0, 0, 1\) has 1",
        ),
        ([(0, 0, 0), (3, 0, 0)], "duplicate slices: .* shifted within their plane"),
        ([(0, 0, 0), (0, 3, 1), (0, 0, 2)], r"1.dcm at \(0, 3, 1\) lies 3 voxels off the line"),
    ],
)
def test_slices_off_the_grid_are_refused(positions, cause, tmp_path):
    with pytest.raises(OSError, match=cause):
        voxaug.load(write_series(tmp_path, noise((2, 2, len(positions))), positions))


def test_rounded_positions_pass_and_a_small_move_is_told(tmp_path):
    voxaug.load(write_series(tmp_path, VOLUME, along_z(0, 0.63, 1.25)))
    with pytest.warns(UserWarning, match="1.dcm was moved by 0.03 voxels"):
        voxaug.load(write_series(tmp_path, VOLUME, along_z(0, 1.03, 2)))


@pytest.mark.parametrize(
    ("element", "usual", "odd", "cause"),
    [
        ("ImageOrientationPatient", [1, 0, 0, 0, 1, 0], [0, 1, 0, 0, 0, -1], "orientation"),
        ("ImageOrientationPatient", [1, 0, 0, 0, 1, 0], [1, 0, 0, 1, 0, 0], "singular"),
        ("PixelSpacing", [1, 1], [1, 1.1], "pixel spacing"),
        ("ImagePositionPatient", [0, 0, 0], None, "no position"),
        ("Rows", 5, 6, "cut short"),
    ],
)
def test_a_slice_that_does_not_belong_is_named(element, usual, odd, cause, tmp_path):
    with pytest.raises(OSError, match=f"2.dcm.*{cause}"):
        voxaug.load(write_series(tmp_path, VOLUME, each={element: [usual, usual, odd]}))


def test_slices_of_another_size_are_refused(tmp_path):
    write_series(tmp_path, noise((5, 4, 1)), along_z(3), ["3.dcm"])
    with pytest.raises(OSError, match=r"3.dcm has .*\(1, 5, 4\), but 0.dcm has \(1, 4, 5\)"):
        voxaug.load(write_series(tmp_path, VOLUME))


def test_slices_go_by_position_and_strays_are_skipped(tmp_path):
    each = {"InstanceNumber": [2, 3, 1]}
    write_series(tmp_path, VOLUME, names=["z", "10.dcm", "é 9.IMA"], each=each)
    (tmp_path / "notes.txt").write_text("Not an image. " * 20)
    (tmp_path / "Thumbs.db").write_bytes(noise((300,)).tobytes())
    (tmp_path / ".keep").touch()
    (tmp_path / "._10.dcm").write_bytes(bytes(4096))
    (tmp_path / "old").mkdir()
    write_series(tmp_path / "old", VOLUME)
    report = make_image(VOLUME, SOPClassUID=uid.BasicTextSRStorage, PixelData=None)
    save(report, tmp_path / "report.dcm")
    assert_image(voxaug.load(tmp_path), VOLUME, FLIP)
    (tmp_path / "notes.txt").rename(tmp_path / "notes.dcm")
    with pytest.warns(UserWarning, match="notes.dcm is not DICOM"):
        assert_image(voxaug.load(tmp_path), VOLUME, FLIP)


def test_a_damaged_last_slice_is_not_taken_for_a_stray(tmp_path):
    assert_every_cut_is_refused(write_series(tmp_path, VOLUME), tmp_path / "2.dcm")
    (tmp_path / "2.dcm").unlink()
    (tmp_path / "2.dcm").symlink_to("gone")
    with pytest.raises(FileNotFoundError, match=r"2\.dcm"):
        voxaug.load(tmp_path)


@pytest.mark.parametrize("uids", [["1.2.3", "1.2.3.4"], ["", ""]], ids=["named", "anonymised"])
def test_two_series_are_listed_and_one_can_be_chosen(uids, tmp_path):
    volumes = [noise((4, 5, 3)), noise((4, 5, 2), seed=1)]
    for k, description in enumerate(["arterial", "portal venous"]):
        series = {"SeriesNumber": k + 7, "SeriesDescription": description}
        names = [f"{z}-{k}" for z in range(volumes[k].shape[2])]
        write_series(tmp_path, volumes[k], names=names, SeriesInstanceUID=uids[k], **series)
    listing = (
        f"UID '{uids[0]}', number '7', description 'arterial': 3 files\n"
        f"  UID '{uids[1]}', number '8', description 'portal venous': 2 files"
    )
    with pytest.raises(ValueError, match=f"2 series; choose one with series_name.*\n  {listing}"):
        voxaug.load(tmp_path)
    with pytest.raises(ValueError, match=f"no series is named '1.2'.*\n  {listing}"):
        voxaug.load(tmp_path, series_name="1.2")
    for name, k in [(uids[0] or "7", 0), (uids[1] or 8, 1), (7, 0), ("portal venous", 1)]:
        assert_image(voxaug.load(tmp_path, series_name=name), volumes[k])


@pytest.mark.parametrize("encoding", ["ISO_IR 100", "ISO_IR 192"])
def test_a_description_may_have_accents(encoding, tmp_path):
    write_series(tmp_path, VOLUME, SpecificCharacterSet=encoding, SeriesDescription="Schädel 5°")
    assert_image(voxaug.load(tmp_path, series_name="Schädel 5°"), VOLUME)
    with pytest.raises(ValueError, match="description 'Schädel 5°'"):
        voxaug.load(tmp_path, series_name="Thorax")


@pytest.mark.parametrize(
    "elements",
    [
        {"PixelSpacing": [0.4, 0.3], "ImagerPixelSpacing": [0.5, 0.5]},
        {"ImagerPixelSpacing": [0.4, 0.3]},
        {"NominalScannedPixelSpacing": [0.4, 0.3]},
        {"ImagePlanePixelSpacing": [0.4, 0.3]},
    ],
)
def test_a_projection_has_its_pixel_spacing(elements, tmp_path):
    unplaced = dict.fromkeys(["ImagePositionPatient", "ImageOrientationPatient", "PixelSpacing"])
    path = save(make_image(VOLUME[..., :1], **unplaced | elements), tmp_path / "a.dcm")
    assert_image(voxaug.load(path), VOLUME[..., :1], np.diag([-0.3, -0.4, 1, 1]))


def test_a_folder_without_images_says_so(tmp_path):
    with pytest.raises(FileNotFoundError, match="holds no DICOM image"):
        voxaug.load(tmp_path)


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian])
@pytest.mark.parametrize("open_ended", [False, True])
@pytest.mark.parametrize("order", [[0, 1, 2], [2, 1, 0], [1, 2, 0]])
def test_frames_have_their_own_places_and_slopes(syntax, open_ended, order, tmp_path):
    positions, slopes = [(-4 * k, 5 + k, 6) for k in order], [1, 0.5, 2.5]
    image = make_enhanced(VOLUME, positions, slopes, syntax=syntax)
    for element in image.iterall():
        if element.VR == "SQ":
            element.is_undefined_length = open_ended
            for entry in element:
                entry.is_undefined_length_sequence_item = open_ended
    array, affine = voxaug.load(save(image, tmp_path / "a.dcm"))
    places = [tuple(place_of(affine, (0, 0, z))) for z in range(3)]
    assert_image([array[..., [places.index(position) for position in positions]]], VOLUME * slopes)
    assert (place_of(affine, (1, 1, 0)) - places[0]).tolist() == [0, 2, -3]
    # Frames that are in order, either way, stay so.
    assert (places == positions) == (order != [1, 2, 0])


def test_frames_off_the_grid_are_refused(tmp_path):
    for xs, cause in [
        ((0, 1, 3), "gap of 2 mm between frame 3 of a.dcm"),
        ((0, 0, 1), "duplicate"),
    ]:
        with pytest.raises(OSError, match=cause):
            voxaug.load(save(make_enhanced(VOLUME, [(x, 0, 0) for x in xs]), tmp_path / "a.dcm"))


def test_a_dose_is_scaled_and_placed_by_its_offsets(tmp_path):
    def dose(offsets):
        grid = {"GridFrameOffsetVector": offsets, "ImagePositionPatient": [1, 2, 30]}
        return save(make_image(VOLUME, DoseGridScaling=0.25, **grid), tmp_path / "a.dcm")

    for offsets in ([0, -2, -4], [30, 28, 26]):
        array, affine = voxaug.load(dose(offsets))
        assert_image([array], VOLUME * 0.25)
        assert place_of(affine, (0, 0, 2)).tolist() == [1, 2, 26]
    with pytest.raises(OSError, match="gap of 3 mm"):
        voxaug.load(dose([0, 2, 5]))


def test_nuclear_medicine_is_placed_by_its_detector(tmp_path):
    detector = item(ImagePositionPatient=[1, 2, 30], ImageOrientationPatient=[1, 0, 0, 0, 1, 0])
    image = make_image(VOLUME, ImagePositionPatient=None, SpacingBetweenSlices=-4)
    image.DetectorInformationSequence = [detector]
    array, affine = voxaug.load(save(image, tmp_path / "a.dcm"))
    assert_image([array], VOLUME)
    assert place_of(affine, (0, 0, 2)).tolist() == [1, 2, 22]


@pytest.mark.parametrize(
    ("depth", "elements", "warning"),
    [
        (3, {}, "no positions"),
        (1, {"ImageOrientationPatient": None}, "lacks the orientation"),
        (1, {"ImageOrientationPatient": [0] * 6}, "lacks the orientation"),
        (1, {"PixelSpacing": None}, "or the pixel spacing"),
        (1, {"ImageType": ["ORIGINAL", "PRIMARY", "MOSAIC"]}, "mosaic.* unpack_mosaic=True"),
        (1, {"PixelSpacing": [1, -2]}, r"pixel spacing \(1, -2\) is negative"),
        (1, {"ModalityLUTSequence": [item(LUTExplanation="log")]}, "lookup table is not applied"),
    ],
)
def test_what_cannot_be_placed_or_scaled_is_told(depth, elements, warning, tmp_path):
    path = save(make_image(VOLUME[..., :depth], **elements), tmp_path / "a.dcm")
    with pytest.warns(UserWarning, match=warning):
        assert_image(voxaug.load(path), VOLUME[..., :depth])
