"""DICOM series as hospitals export them."""

import shutil

import imagecodecs
import numpy as np
import pytest
from nibabel.nicom.dicomwrappers import wrapper_from_file
from pydicom import encaps, uid

import voxaug
import voxaug.transforms as T
from dicom_files import along_z, item, make_enhanced, make_image, make_mosaic, save, write_series
from file_checks import FLIP, assert_image, noise

pytestmark = [
    pytest.mark.usefixtures("itk_formats"),
    pytest.mark.filterwarnings("error::UserWarning"),
]

VOLUME = noise((4, 5, 3))
VOLUMES = noise((4, 5, 3, 2))
AFFINE = np.diag([-1.0, -1, 2, 1])
CORONAL = [1, 0, 0, 0, 0, -1]


@pytest.fixture
def series(tmp_path):
    return write_series(tmp_path, VOLUME, along_z(0, 2, 4))


def write_volumes(folder, volumes, **values):
    """Slices at z = 0, 2, 4 of each volume in turn. `values` has each element's for each volume."""
    each = {name: np.repeat(own, 3).tolist() for name, own in values.items()}
    slices = volumes.reshape(4, 5, -1, order="F")
    return write_series(folder, slices, along_z(0, 2, 4) * volumes.shape[3], each=each)


def test_positions_may_be_rounded_to_a_tenth(tmp_path):
    array, heights = noise((4, 5, 9)), np.round(-31.3 + 0.625 * np.arange(9), 1)
    loaded, affine = voxaug.load(write_series(tmp_path, array, along_z(*heights)))
    assert_image((loaded, np.diag(affine)), array, [-1, -1, 0.625, 1])
    (tmp_path / "4.dcm").unlink()
    with pytest.raises(OSError, match=r"gap of 1\.[23] mm"):
        voxaug.load(tmp_path)


def test_positions_may_be_rounded_on_ties(tmp_path):
    heights = [float(f"{-100.25 + 1.25 * k:.1f}") for k in range(9)]
    affine = voxaug.load(write_series(tmp_path, noise((2, 2, 9)), along_z(*heights)))[1]
    assert affine[2, 2] == pytest.approx(1.25)


@pytest.mark.parametrize("copied", [[1], [0, 1, 2]])
def test_copies_of_slices_are_dropped(copied, series):
    for k in copied:
        shutil.copy(series / f"{k}.dcm", series / f"{k} (1).dcm")
    assert_image(voxaug.load(series), VOLUME, AFFINE)


def test_a_copy_may_have_a_number_of_its_own_but_no_other_pixels(series):
    def add(pixels, number):
        save(
            make_image(pixels, InstanceNumber=number, ImagePositionPatient=[0, 0, 2]), series / "x"
        )

    add(VOLUME[..., 1:2], 9)
    assert_image(voxaug.load(series), VOLUME, AFFINE)
    add(VOLUME[..., 1:2] + 1, 2)
    with pytest.raises(OSError, match=r"duplicate slices: 1\.dcm and x"):
        voxaug.load(series)


@pytest.mark.parametrize(
    "elements",
    [
        {"ImageType": ["ORIGINAL", "PRIMARY", "LOCALIZER"]},
        {"ImageType": ["ORIGINAL", "PRIMARY", "LOCALIZER"], "SeriesInstanceUID": "1.2.5"},
        {"ImageOrientationPatient": CORONAL},
    ],
)
def test_a_localizer_is_skipped(elements, series):
    save(make_image(noise((8, 9, 1)), **elements), series / "00.dcm")
    with pytest.warns(UserWarning, match=r"00\.dcm.* localizer"):
        assert_image(voxaug.load(series), VOLUME, AFFINE)
    if name := elements.get("SeriesInstanceUID"):
        assert_image(voxaug.load(series, series_name=name), noise((8, 9, 1)))


def test_a_series_may_be_a_list_of_files(series):
    files = [series / f"{k}.dcm" for k in (2, 0, 1)]
    write_series(series, VOLUME[..., :1], along_z(6), ["not listed.dcm"])
    assert_image(voxaug.load(files), VOLUME, AFFINE)
    report = make_image(VOLUME, SOPClassUID=uid.BasicTextSRStorage, PixelData=None)
    with_report = [files[0], save(report, series / "report"), *files[1:]]
    image = T.LoadImaged("image", dtype=None, as_image=True)({"image": with_report})["image"]
    assert_image((image.array, image.affine), VOLUME, AFFINE)
    (series / "notes").write_text("No image. " * 20)
    with pytest.raises(OSError, match=r"and 3 more: notes: .* not a DICOM file"):
        voxaug.load([*files, series / "notes"])


def test_a_series_may_lie_in_subfolders(tmp_path):
    (first := tmp_path / "study" / "series 1").mkdir(parents=True)
    (first / "loop").symlink_to(tmp_path)
    write_series(first, VOLUME, along_z(0, 2, 4))
    assert_image(voxaug.load(tmp_path), VOLUME, AFFINE)
    (second := tmp_path / "other").mkdir()
    write_series(second, VOLUME + 1, SeriesInstanceUID="1.2.5", SeriesDescription="late")
    with pytest.raises(ValueError, match="2 series; choose one with series_name"):
        voxaug.load(tmp_path)
    assert_image(voxaug.load(tmp_path, series_name="late"), VOLUME + 1)


@pytest.mark.parametrize(
    ("element", "values", "entry"),
    [
        ("TemporalPositionIdentifier", [10, 9], None),
        ("EchoTime", [80.0, 9.5], "echo_times"),
        ("EchoNumbers", [2, 1], None),
        ("DiffusionBValue", [1000.0, 0.0], "b_values"),
        ("TriggerTime", [400, 0], "trigger_times"),
        ("InversionTime", [900, 100], "inversion_times"),
        ("AcquisitionNumber", [2, 1], None),
        ("AcquisitionDateTime", ["20200102000001", "20200101235959"], None),
        ("AcquisitionTime", ["100001", "095959.5"], None),
    ],
)
def test_times_echoes_and_b_values_are_a_fourth_axis(element, values, entry, tmp_path):
    write_volumes(tmp_path, VOLUMES, **{element: values})
    assert_image(voxaug.load(tmp_path), VOLUMES[..., ::-1], AFFINE)
    image = T.LoadImage(ensure_channel_first=True, as_image=True)(tmp_path)
    assert image.shape == (2, 4, 5, 3)
    assert entry is None or image.meta[entry].tolist() == values[::-1]


def test_diffusion_volumes_stay_as_they_were_acquired(tmp_path):
    volumes = noise((4, 5, 3, 4))
    with pytest.warns(UserWarning, match="follows their numbers"):
        assert_image(
            voxaug.load(write_volumes(tmp_path, volumes, DiffusionBValue=[0.0, 800, 800, 0])),
            volumes,
        )


@pytest.mark.parametrize(
    "each",
    [
        {"AcquisitionNumber": [1, 1, 1, 2, 2, 2], "TriggerTime": [410, 405, 400, 400, 412, 398]},
        {"AcquisitionNumber": [1, 2, 6, 4, 5, 3], "TriggerTime": [0, 0, 0, 400, 400, 400]},
        {"InversionTime": [100, 102, 98, 900, 905, 897]},
    ],
)
def test_times_that_jitter_do_not_mix_volumes(each, tmp_path):
    write_series(tmp_path, VOLUMES.reshape(4, 5, 6, order="F"), along_z(0, 2, 4) * 2, each=each)
    assert_image(voxaug.load(tmp_path), VOLUMES, AFFINE)


def test_volumes_that_are_shifted_are_not_shuffled_together_in_silence(tmp_path):
    def load(shift):
        places = along_z(0, 2, 4, shift, 2 + shift, 4 + shift)
        each = {"EchoTime": [5] * 3 + [9] * 3}
        write_series(tmp_path, VOLUMES.reshape(4, 5, 6, order="F"), places, each=each)
        return voxaug.load(tmp_path, resample_gaps=True)

    assert_image(load(0.02), VOLUMES, AFFINE)
    with pytest.raises(OSError, match="echoes or b-values, but share no position"):
        load(0.3)
    with pytest.warns(UserWarning, match="so they are slices of one volume"):
        load(1)


def test_volumes_that_each_lack_another_slice_are_refused(tmp_path):
    each = {"AcquisitionNumber": [1, 1, 2, 2, 3, 3]}
    write_series(tmp_path, noise((4, 5, 6)), along_z(0, 2, 2, 4, 0, 4), each=each)
    with pytest.raises(OSError, match="a volume is incomplete: the acquisition 2"):
        voxaug.load(tmp_path)


def test_gated_nuclear_medicine_has_a_fourth_axis(tmp_path):
    vectors = {"SliceVector": [1, 2, 3] * 2, "TimeSlotVector": [1, 1, 1, 2, 2, 2]}
    image = make_image(VOLUMES.reshape(4, 5, 6, order="F"), SpacingBetweenSlices=2, **vectors)
    assert_image(voxaug.load(save(image, tmp_path / "a.dcm")), VOLUMES, AFFINE)


def test_volumes_that_do_not_match_are_refused(tmp_path):
    write_volumes(tmp_path, VOLUMES, EchoTime=[10, 20])
    (tmp_path / "5.dcm").unlink()
    with pytest.raises(OSError, match="a volume is incomplete"):
        voxaug.load(tmp_path)
    write_series(tmp_path, VOLUME[..., :1], along_z(4), ["5.dcm"], EchoTime=30)
    with pytest.raises(OSError, match=r"\(0, 0, 4\) and at \(0, 0, 0\) differ in their times"):
        voxaug.load(tmp_path)


@pytest.mark.parametrize(
    ("group", "element"),
    [
        ("FrameContentSequence", "TemporalPositionIndex"),
        ("MREchoSequence", "EffectiveEchoTime"),
        ("MRDiffusionSequence", "DiffusionBValue"),
    ],
)
def test_enhanced_frames_have_a_fourth_axis_too(group, element, tmp_path):
    image = make_enhanced(VOLUMES.reshape(4, 5, 6), [(-4 * (k // 2), 0, 0) for k in range(6)])
    for k, frame in enumerate(image.PerFrameFunctionalGroupsSequence):
        setattr(frame, group, [item(**{element: 2 - k % 2})])
    array, affine = voxaug.load(save(image, tmp_path / "a.dcm"))
    assert_image((array, affine[:, 2]), VOLUMES[..., ::-1], [4, 0, 0, 0])


def test_a_gap_is_an_error_unless_it_may_be_resampled(tmp_path):
    write_series(tmp_path, array := noise((4, 5, 4)), along_z(0, 2, 6, 8))
    with pytest.raises(OSError, match=r"gap of 4 mm .* resample_gaps=True interpolates"):
        voxaug.load(tmp_path)
    expected = np.insert(array.astype("f4"), 2, array[..., 1:3].mean(2), axis=2)
    assert_image(voxaug.load(tmp_path, resample_gaps=True), expected, AFFINE)
    write_series(tmp_path, array, along_z(0, 2, 4, 400))
    with pytest.raises(OSError, match="too wide for resample_gaps"):
        voxaug.load(tmp_path, resample_gaps=True)


def test_resampled_frames_keep_their_direction_and_their_places(tmp_path):
    xs = [0, 2, 4, 9]
    image = make_enhanced(np.broadcast_to(np.int16(xs), (2, 2, 4)), [(x, 0, 0) for x in xs])
    array, affine = voxaug.load(save(image, tmp_path / "a.dcm"), resample_gaps=True)
    np.testing.assert_allclose(array[0, 0], np.linspace(0, 9, 6), atol=1e-6)
    np.testing.assert_allclose((FLIP @ affine)[0], [0, 0, 1.8, 0], atol=1e-12)


def assert_as_nibabel(path):
    theirs = wrapper_from_file(path)
    array, affine = voxaug.load(path, unpack_mosaic=True)
    np.testing.assert_array_equal(array, theirs.get_data().swapaxes(0, 1))
    np.testing.assert_allclose(FLIP @ affine, theirs.affine[:, [1, 0, 2, 3]], atol=1e-5)
    return array


@pytest.mark.parametrize("way", [1, -1])
@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.ImplicitVRLittleEndian])
def test_a_mosaic_is_unpacked_on_request(way, syntax, tmp_path):
    volume = noise((4, 4, 3))
    place = {"ImageOrientationPatient": CORONAL, "ImagePositionPatient": [5, 6, 7]}
    mosaic = make_mosaic(volume, [0, way, 0], syntax=syntax, PixelSpacing=[2, 2], **place)
    assert_image([assert_as_nibabel(save(mosaic, tmp_path / "a.dcm"))], volume)


def test_a_real_mosaic(data_dir):
    assert assert_as_nibabel(data_dir / "formats/dicom/epi_pe_ap-00001.dcm").shape == (72, 72, 5)


def test_a_series_of_mosaics_has_a_fourth_axis(tmp_path):
    for k in range(2):
        save(make_mosaic(VOLUMES[..., k], AcquisitionNumber=k), tmp_path / f"{9 - k}.dcm")
    with pytest.warns(UserWarning, match="which way its slices run"):
        array, affine = voxaug.load(tmp_path, unpack_mosaic=True)
    assert_image((array, (FLIP @ affine)[:3, 2:]), VOLUMES, [[0, 2], [0, 2.5], [3, 0]])


@pytest.mark.parametrize("syntax", [uid.HTJ2KLossless, uid.HTJ2KLosslessRPCL, uid.HTJ2K])
@pytest.mark.parametrize("dtype", ["u1", "i2"])
def test_high_throughput_jpeg_2000(syntax, dtype, tmp_path):
    pixels = noise((40, 50, 1), dtype) - (dtype == "i2") * np.dtype(dtype).type(60)
    stream = imagecodecs.htj2k_encode(np.ascontiguousarray(pixels[..., 0].T), reversible=True)
    image = make_image(pixels, syntax, PixelData=encaps.encapsulate([bytes(stream)]))
    image["PixelData"].VR = "OB"
    assert_image(voxaug.load(save(image, tmp_path / "a.dcm")), pixels)
