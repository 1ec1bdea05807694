"""DICOM SEG, as highdicom writes it, and RTSTRUCT."""

import monai
import numpy as np
import pytest
from matplotlib.path import Path as Outline
from pydicom import uid

import voxaug
import voxaug.transforms as T
from command_line import succeed
from dicom_files import along_z, make_segmentation, make_structure_set, save, write_series
from file_checks import FLIP, assert_every_cut_is_refused, assert_image, noise
from parity import assert_values, quietly

pytestmark = [
    pytest.mark.usefixtures("itk_formats"),
    pytest.mark.filterwarnings("error::UserWarning"),
    pytest.mark.filterwarnings("ignore::UserWarning:highdicom"),
]

SHAPE = (11, 9, 6)
NAMES = ["liver", "tumour"]
ROW, COLUMN = np.array([0.36, 0.48, -0.8]), np.array([-0.8, 0.6, 0])
TO_LPS = np.c_[2 * ROW, 0.5 * COLUMN, 2.5 * np.cross(ROW, COLUMN), [5, 6, 7]]


@pytest.fixture
def series(tmp_path):
    (folder := tmp_path / "ct").mkdir()
    axes = {"ImageOrientationPatient": [*ROW, *COLUMN], "PixelSpacing": [0.5, 2]}
    return write_series(folder, noise(SHAPE), [TO_LPS @ [0, 0, z, 1] for z in range(6)], **axes)


def masks_on(*slices_of_each):
    masks = np.zeros((*SHAPE, len(slices_of_each)), "u1")
    for k, slices in enumerate(slices_of_each):
        masks[:, :, slices, k] = noise((*SHAPE[:2], len(slices)), seed=k) > 60
    return masks


def write_seg(series, masks, kind="BINARY", names=NAMES, **options):
    seg = make_segmentation(series, masks, names[: masks.shape[3]], kind, **options)
    return save(seg, series.parent / "seg.dcm")


def placed(series, path, *between, **options):
    """The label, with its channels last."""
    steps = [T.LoadImaged("image", ensure_channel_first=True), *between]
    chain = T.Compose([*steps, T.LoadSegmentsd("label", dtype=None, **options)])
    sample = chain({"image": series, "label": path})
    assert_values(sample["label"].affine, sample["image"].affine)
    return np.moveaxis(np.asarray(sample["label"]), 0, -1), sample["label"].meta


@pytest.mark.parametrize(
    "slices", [([0, 1], [2, 3]), ([0, 1], [0, 1]), ([0, 1, 4], [4]), ([1, 3, 5], [5]), ([2], [2])]
)
@pytest.mark.parametrize("has_spacing", [True, False])
def test_a_seg_has_a_channel_for_each_segment(slices, has_spacing, series):
    masks = masks_on(*slices)
    seg = make_segmentation(series, masks, NAMES)
    if not has_spacing:
        seg.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0].SpacingBetweenSlices = None
    label, meta = placed(series, path := save(seg, series.parent / "seg.dcm"))
    assert_image([label], masks)
    assert meta["segment_names"] == NAMES

    # On its own grid, each slice is where the image has it.
    array, affine = voxaug.load(path)
    to_image = np.linalg.solve(voxaug.load(series)[1], affine)
    heights = to_image[2, 3] + to_image[2, 2] * np.arange(array.shape[2])
    np.testing.assert_allclose(heights, np.round(heights), atol=1e-6)
    assert_image([array], masks[:, :, np.round(heights).astype(int)])
    assert array.sum() == masks.sum()


def test_a_seg_agrees_with_monais_readers(tmp_path):
    # ITK drops the last bits of frames that are not whole bytes.
    series = write_series(tmp_path, noise(SHAPE)[:8], along_z(*range(6)))
    everywhere = [*range(6)]
    for reader, masks in [
        ("PydicomReader", masks_on(everywhere, everywhere)),
        ("ITKReader", masks_on(everywhere)),
    ]:
        path = save(make_segmentation(series, masks[:8], NAMES[: masks.shape[3]]), tmp_path / "seg")
        ours, theirs = T.LoadImage(reader)(path), quietly(monai.transforms.LoadImage(reader), path)
        assert_values(ours, theirs > 0)  # ITK gives 255 for a bit that is set.
        assert_values(ours.affine, theirs.affine, 1e-9)
        assert ours.meta.get("labels") == theirs.meta.get("labels")


def test_fractions_run_from_zero_to_one(series):
    stored = masks_on([0, 1], [3]) * noise((*SHAPE, 2), "u1")
    path = write_seg(series, stored / 128, "FRACTIONAL", max_fractional_value=128)
    assert_image([placed(series, path)[0]], stored / 128)
    assert voxaug.load(path)[0].sum() == stored.sum()
    classes = placed(series, path, as_classes=True)[0]
    assert_image([classes[..., 0]], (stored >= 64) @ np.uint8([1, 2]))


@pytest.mark.parametrize("syntax", [uid.ExplicitVRLittleEndian, uid.RLELossless])
def test_a_label_map_gives_its_classes_or_their_channels(syntax, series):
    masks = masks_on([0, 1], [3, 5])
    path = write_seg(series, masks, "LABELMAP", transfer_syntax_uid=syntax)
    classes = masks @ np.uint8([1, 2])
    assert_image([placed(series, path)[0]], masks)
    label, meta = placed(series, path, as_classes=True)
    assert_image([label[..., 0]], classes)
    assert (meta["segment_names"], meta["segment_classes"].tolist()) == (NAMES, [1, 2])
    assert (
        np.bincount(voxaug.load(path)[0].ravel()).tolist() == np.bincount(classes.ravel()).tolist()
    )


def test_a_label_map_may_have_more_classes_than_a_byte(series):
    classes = np.arange(np.prod(SHAPE), dtype="u2").reshape(SHAPE) % 301
    seg = make_segmentation(series, classes, [f"part {k}" for k in range(300)], "LABELMAP")
    label = placed(series, save(seg, series.parent / "seg"), as_classes=True)[0]
    assert_values(label[..., 0], classes)


def test_segments_are_chosen_by_name(series):
    masks = masks_on([0], [1], [2])
    path = write_seg(series, masks, names=["nodule", "lung", "nodule"])
    nodules = masks[..., 0] | masks[..., 2]
    label, meta = placed(series, path, segments=["lung", "nodule"])
    assert_image([label], np.stack([masks[..., 1], nodules], -1))
    assert meta["segment_names"] == ["lung", "nodule"]
    with pytest.raises(
        ValueError, match=r"no segment 'heart', only \['nodule', 'lung', 'nodule'\]"
    ):
        placed(series, path, segments=["heart", "nodule"])
    options = {"segments": ["heart", "nodule"], "allow_missing_segments": True, "as_classes": True}
    assert_image([placed(series, path, **options)[0][..., 0]], 2 * nodules)


def test_segments_that_overlap_cannot_be_classes(series):
    path = write_seg(series, masks := masks_on([0, 1], [1]))
    with pytest.raises(ValueError, match="the segments 'liver' and 'tumour' overlap"):
        placed(series, path, as_classes=True)
    assert_image([placed(series, path, as_classes=True, segments="tumour")[0]], masks[..., 1:])


def square(low, high, z):
    corners = [(low, low), (high, low), (high, high), (low, high)]
    return [TO_LPS @ [x, y, z, 1] for x, y in corners]


def write_contours(series, rois, **elements):
    return save(make_structure_set(rois, **elements), series.parent / "rs.dcm")


def test_contours_hold_the_voxels_whose_centres_they_enclose(series):
    rng, centres = np.random.default_rng(0), np.indices(SHAPE[:2]).reshape(2, -1).T
    expected, contours = np.zeros(SHAPE, "u1"), []
    for z in range(6):
        angles = np.sort(rng.uniform(0, 2 * np.pi, 9))
        corners = (5, 4) + rng.uniform(1.5, 4.4, (9, 1)) * np.c_[np.cos(angles), np.sin(angles)]
        expected[..., z] = Outline(corners).contains_points(centres).reshape(SHAPE[:2])
        contours.append([TO_LPS @ [x, y, z, 1] for x, y in corners])
    path = write_contours(
        series, {"Gehörgang": contours, "empty": []}, SpecificCharacterSet="ISO_IR 100"
    )
    label, meta = placed(series, path)
    assert_image([label], np.stack([expected, 0 * expected], -1))
    assert meta["segment_names"] == ["Gehörgang", "empty"]


def test_holes_repeats_and_outlines_through_centres(series):
    ring = [square(0.5, 7.5, 1), square(2.5, 4.5, 1), np.roll(square(0.5, 7.5, 1), 1, 0)[::-1]]
    path = write_contours(
        series, {"ring": ring, "traced": [square(2, 5, 2), square(7, 7, 2), square(2.5, 4.5, 2.2)]}
    )
    expected = np.zeros((*SHAPE, 1), "u1")
    expected[1:8, 1:8, 1], expected[3:5, 3:5, 1] = 3, 0
    expected[2:6, 2:6, 2] = expected[7, 7, 2] = 5
    assert_image([placed(series, path, as_classes=True)[0]], expected)


@pytest.mark.parametrize("kind", ["SEG", "RTSTRUCT"])
def test_labels_follow_an_image_that_was_turned_or_is_on_a_device(kind, series, device):
    masks = np.zeros((*SHAPE, 1), "u1")
    masks[2:7, 2:7, 1:3] = 1
    rois = {"liver": [square(1.5, 6.5, z) for z in (1, 2)]}
    path = write_seg(series, masks) if kind == "SEG" else write_contours(series, rois)
    turn = [T.ToDeviced("image", device), T.Rotate90d("image", 1, (0, 2))]
    assert_image([placed(series, path, *turn)[0]], np.rot90(masks, 1, (0, 2)))

    keys = ["image", "label"]
    steps = [T.LoadImaged("image", affine_lps_to_ras=False), T.LoadSegmentsd("label")]
    steps += [
        T.EnsureChannelFirstd(keys),
        T.ToDeviced(keys, device),
        T.CropForegroundd(keys, "label"),
    ]
    batch = T.Compose(steps).batch([{"image": series, "label": path}] * 2)
    assert_values(batch["image"][1, 0], noise(SHAPE)[2:7, 2:7, 1:3])
    assert_values(batch["label"], np.ones((2, 1, 5, 5, 2)))


def test_a_seg_does_not_become_stripes_on_a_finer_image(series):
    seg = make_segmentation(series, masks := masks_on([1, 2, 3]), NAMES[:1])
    measures = seg.SharedFunctionalGroupsSequence[0].PixelMeasuresSequence[0]
    measures.SpacingBetweenSlices, measures.SliceThickness = None, 2.5
    label = placed(series, save(seg, series.parent / "seg"), T.Spacingd("image", (2, 0.5, 0.5)))[0]
    assert_image([label], masks.repeat(5, 2)[:, :, 2:-2])


@pytest.mark.parametrize("as_image", [False, True])
@pytest.mark.parametrize("ensure_channel_first", [False, True])
def test_the_image_may_come_from_an_earlier_call(as_image, ensure_channel_first, series):
    path = write_seg(series, masks := masks_on([0, 1], [2]))
    load = T.LoadImaged("image", as_image=as_image, ensure_channel_first=ensure_channel_first)
    sample = load({"image": series, "label": path})
    for step in (T.LoadSegmentsd("label"), T.Compose([T.LoadSegmentsd("label")])):
        result = step(sample)
        assert_values(result["label"], np.moveaxis(masks, -1, 0))
        assert_values(result["image"], sample["image"])
        assert type(result["label"]) is type(sample["image"])


def test_a_pipeline_in_yaml_is_previewed_with_its_contours(series, tmp_path):
    (pipeline := tmp_path / "a.yaml").write_text("- {_target_: LoadSegmentsd, keys: label}")
    contours = write_contours(series, {"a": [square(0.5, 6.5, z) for z in range(6)]})
    succeed("preview", pipeline, series, contours, "-o", tmp_path / "a.png")
    assert np.ptp(voxaug.load(tmp_path / "a.png")[0], axis=2).max() > 50


def test_a_folder_may_hold_the_image_and_its_contours(series):
    write_contours(series, {"a": [square(0.5, 2.5, 1)]}).rename(series / "rs.dcm")
    assert placed(series, series)[0].sum() == 4


@pytest.mark.parametrize(
    ("contours", "warning"),
    [
        ([square(1, 3, 5), square(1, 3, 6)], "reaches beyond the image"),
        ([square(1, 3, z) for z in (0, 2, 4)], "on no two neighbouring slices"),
        ([square(1, 3, 0)[:1]], "points or open contours"),
    ],
)
def test_doubtful_contours_are_told(contours, warning, series):
    with pytest.warns(UserWarning, match=f"'a' .*{warning}"):
        placed(series, write_contours(series, {"a": contours}))


def test_labels_of_another_image_are_told(series, tmp_path):
    with pytest.raises(ValueError, match=r"'a' lies 0\.[45].* voxels off the slices"):
        placed(series, write_contours(series, {"a": [square(1, 3, 1.5)]}))
    voxaug.save(other := tmp_path / "other.nii", noise(SHAPE), FLIP)
    with pytest.warns(UserWarning, match="frames reach beyond the image"):
        placed(other, write_seg(series, masks_on([0, 1])))


def test_each_kind_of_file_names_the_step_that_reads_it(series, tmp_path):
    with pytest.raises(ValueError, match=r"RTSTRUCT.* LoadSegmentsd"):
        voxaug.load(write_contours(series, {"a": []}))
    voxaug.save(tmp_path / "a.nii", noise(SHAPE), FLIP)
    for path in (series / "0.dcm", tmp_path / "a.nii"):
        with pytest.raises(ValueError, match="no DICOM SEG or RTSTRUCT"):
            placed(series, path)


def test_labels_that_are_cut_short_are_refused(series):
    assert_every_cut_is_refused(write_seg(series, masks_on([0, 1])))
    path = write_contours(series, {"a": [square(1, 3, 1)]})
    whole = path.read_bytes()
    for length in range(len(whole)):
        path.write_bytes(whole[:length])
        with pytest.raises(OSError, match=r"rs\.dcm"):
            placed(series, path)
