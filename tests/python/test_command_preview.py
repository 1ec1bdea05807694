"""`voxaug preview`, judged by the pixels that it writes."""

import itertools
import json

import numpy as np
import pytest
from PIL import Image

import voxaug
from command_line import DATA, refusal, run, step, succeed, write_pipeline
from sheets import assert_extents, extent, is_box, is_outline, letters, planes

SHAPE, SPACING = (60, 20, 8), (1.0, 2.0, 4.0)
"""60 by 40 by 32 millimetres."""


@pytest.fixture
def preview(tmp_path):
    """Saves the arrays, and gives the sheet."""

    def draw(image, label=None, affine=None, steps=(), options=()):
        paths = []
        for name, array in (("image", image), ("label", label)):
            if array is not None:
                paths.append(tmp_path / f"{name}.nii")
                voxaug.save(paths[-1], array, np.diag([*SPACING, 1]) if affine is None else affine)
        output = tmp_path / "sheet.png"
        succeed("preview", write_pipeline(tmp_path, *steps), *paths, "-o", output, *options)
        return np.asarray(Image.open(output))

    return draw


def corner():
    """In RAS order: the rightmost fifth, the foremost quarter and the upper half."""
    label = np.zeros(SHAPE, np.uint8)
    label[48:, 15:, 4:] = 1
    return label


CORNER = [(0, 0, 0.25, 0.2), (0, 0, 0.5, 0.2), (0, 0, 0.5, 0.25)]


def assert_proportions(shown, millimetres):
    sizes = np.array([plane.shape[:2] for plane in shown])
    np.testing.assert_allclose(
        sizes, np.multiply(millimetres, sizes.max() / np.max(millimetres)), atol=1
    )


@pytest.mark.parametrize("axes", list(itertools.permutations(range(3))))
def test_any_storage_order_is_upright_and_in_proportion(preview, axes):
    for signs in [(1, 1, 1), (-1, 1, 1), (1, -1, -1), (-1, -1, 1)]:
        label = corner().transpose(axes)[:: signs[0], :: signs[1], :: signs[2]]
        affine = np.diag([*SPACING, 1])[:, [*axes, 3]] * [*signs, 1]
        sheet = preview(label * 100, label, affine)
        assert_proportions(planes(sheet), [(40, 60), (32, 60), (32, 40)])
        assert_extents(planes(sheet), is_outline, CORNER)
        assert_extents(planes(sheet), lambda plane: plane.any(axis=2), CORNER)
        assert letters(sheet) == ["AR", "SR", "SA"]


def test_an_oblique_volume_goes_by_its_nearest_axes(preview):
    cos, sin = np.cos(0.6), np.sin(0.6)
    turn = np.array([[1, 0, 0, 0], [0, cos, -sin, 0], [0, sin, cos, 0], [0, 0, 0, 1]])
    sheet = preview(corner(), corner(), turn @ np.diag([*SPACING, 1]))
    np.testing.assert_array_equal(sheet, preview(corner(), corner()))


def test_fixed_steps_leave_it_upright(preview, device):
    steps = [step("Orientationd", axcodes="ILP"), step("Spacingd", pixdim=2, mode="nearest")]
    sheet = preview(corner(), corner(), steps=steps, options=["--device", device])
    assert letters(sheet) == ["AR", "SR", "SA"]
    assert all(is_outline(plane)[0, 0] for plane in planes(sheet))


@pytest.mark.parametrize("last", [[], [step("ToNumpyd")]])
def test_a_random_flip_shows(preview, last):
    steps = [step("RandFlipd", prob=1, spatial_axis=0), *last]
    sheet = preview(corner(), corner(), steps=steps, options=["--count", 1])
    flipped = [(0, 0.8, 0.25, 1), (0, 0.8, 0.5, 1), CORNER[2]]
    assert_extents(planes(sheet), is_outline, CORNER + flipped)
    assert_proportions(planes(sheet)[3:], [(40, 60), (32, 60), (32, 40)])
    # Without an affine, nothing says where the sides have gone.
    assert letters(sheet)[3:] == (["", "", ""] if last else ["AL", "SL", "SA"])


def test_a_random_turn_keeps_the_proportions(preview):
    steps = [step("RandRotate90d", prob=1, max_k=1, spatial_axes=[0, 2])]
    sheet = preview(corner(), corner(), steps=steps, options=["--count", 1])
    assert_proportions(planes(sheet)[3:], [(40, 32), (60, 32), (60, 40)])
    assert letters(sheet)[3:] == ["AI", "RI", "RA"]


def test_the_patches_are_those_of_the_seed(preview, tmp_path):
    image = np.random.default_rng(0).integers(0, 2, (40, 40)).astype(np.float32)
    steps = [step("RandSpatialCropSamplesd", "image", roi_size=8, num_samples=2)]
    sheet = preview(image, affine=np.eye(4), steps=steps, options=["--count", 3, "--seed", 5])
    chain = voxaug.from_config(steps).set_random_state(5)
    patches = [*chain({"image": image[None]}), *chain({"image": image[None]})][:3]
    for plane, patch in zip(planes(sheet)[1:], patches, strict=True):
        np.testing.assert_array_equal(plane[::-50, ::-50, 0].T, 255 * patch["image"][0])


@pytest.mark.parametrize("index", [np.s_[..., -1], np.s_[..., -1:]], ids=["2D", "one slice"])
def test_a_slice_is_one_plane(preview, index):
    sheet = preview(corner()[index], corner()[index])
    assert_proportions(planes(sheet), [(40, 60)])
    assert_extents(planes(sheet), is_outline, CORNER[:1])


@pytest.mark.parametrize("reader", [None, "ITKReader"])
@pytest.mark.parametrize("ending", ["png", "tif"])
def test_a_picture_looks_as_in_a_viewer(tmp_path, reader, ending):
    pytest.importorskip("voxaug._itk_formats")
    rgb = 255 * np.random.default_rng(0).integers(0, 2, (6, 10, 3), dtype=np.uint8)
    Image.fromarray(rgb).save(picture := tmp_path / f"cells.{ending}")
    load = step("LoadImaged", "image", ensure_channel_first=True, reader=reader)
    pipeline = write_pipeline(tmp_path, load, step("Orientationd", "image", axcodes="AL"))
    succeed("preview", pipeline, picture, "-o", tmp_path / "sheet.png")
    sheet = np.asarray(Image.open(tmp_path / "sheet.png"))
    np.testing.assert_array_equal(planes(sheet)[0][::56, ::56], rgb)
    assert letters(sheet) == [""]


@pytest.mark.parametrize(
    ("low", "high"), [(-1024, 3000), (0, 1e-12), (1e6, 1e6 + 1), (-3e38, 3e38)]
)
def test_any_range_fills_the_greys(preview, low, high):
    image = np.where(corner()[..., -1], high, low).astype(np.float32)
    image[0, :3] = np.nan, -np.inf, low - (high - low) * (abs(low) < 1e30) * 1000
    (plane,) = planes(preview(image))
    assert set(np.unique(plane)) == {0, 255}
    assert_extents([plane], lambda plane: plane.any(axis=2), CORNER[:1])


@pytest.mark.parametrize(("value", "grey"), [(0, 128), (1e20, 128), (np.nan, 0)])
def test_a_constant_image(preview, value, grey):
    assert all((plane == grey).all() for plane in planes(preview(np.full(SHAPE, value))))


def test_window_and_channel(preview, tmp_path):
    image = np.full((*SHAPE, 2), [1.0, 4.0])
    assert (planes(preview(image, options=["--window", -1, 9]))[0] == 51).all()
    assert (planes(preview(image, options=["--window", -1, 24, "--channel", 1]))[0] == 51).all()
    files = [tmp_path / "pipeline.json", tmp_path / "image.nii", "-o", tmp_path / "sheet.png"]
    assert "has 2 channels" in refusal("preview", *files, "--channel", 2)

    voxaug.save(tmp_path / "t2.nii", np.full(SHAPE, 5.0), np.diag([*SPACING, 1]))
    options = ["--stack", tmp_path / "t2.nii", "--channel", 1, "--window", 0, 25]
    assert (planes(preview(np.zeros(SHAPE), options=options))[0] == 51).all()


def test_one_hot_labels_and_nested_regions_look_like_classes(preview):
    label = corner()
    label[50:55, 16:18, 4:] = 2
    expected = preview(label, label)
    one_hot = [step("AsDiscreted", "label", to_onehot=3)]
    np.testing.assert_array_equal(preview(label, label, steps=one_hot), expected)
    np.testing.assert_array_equal(preview(label, np.stack([label > 0, label > 1], -1)), expected)


def test_a_label_on_another_grid(preview, tmp_path):
    preview(corner(), corner())
    files = [tmp_path / name for name in ("pipeline.json", "image.nii", "label.nii")]
    voxaug.save(files[2], corner(), np.diag([1, -2, 4, 1]))
    outcome = run("preview", *files, "-o", tmp_path / "sheet.png")
    assert outcome.err.startswith("warning: the image and its label have different affines")
    voxaug.save(files[2], corner()[1:], np.diag([*SPACING, 1]))
    assert "the label has the shape" in run("preview", *files, "-o", tmp_path / "sheet.png").err


def test_boxes_follow_a_chain_that_does_not_name_them(preview, tmp_path, device):
    label = np.zeros(SHAPE, np.uint8)
    label[10:25, 3:9, 2:5] = 1
    # The second is in none of the planes.
    (tmp_path / "boxes.json").write_text("[[10, 3, 2, 25, 9, 5], [40, 15, 6, 42, 17, 7]]")
    steps = [step("RandAxisFlipd", prob=1), step("RandRotate90d", prob=1)]
    options = ["--boxes", tmp_path / "boxes.json", "--device", device, "--count", 4]
    shown = planes(preview(label * 0, label, steps=steps, options=options))
    assert len(shown) == 15
    assert_extents(shown, is_box, [extent(is_outline(plane) & ~is_box(plane)) for plane in shown])


def test_the_detection_chain_draws_boxes_on_their_nodules(tmp_path):
    scan = np.full((200, 200, 84), -1024, np.int16)
    scan[90:110, 80:104, 30:42] = 300
    voxaug.save(tmp_path / "scan.nii", scan, np.diag([0.7, 0.7, 1.25, 1]))
    nodule = [-100 * 0.7, -92 * 0.7, 36 * 1.25, 20 * 0.7, 24 * 0.7, 12 * 1.25]
    (tmp_path / "boxes.json").write_text(json.dumps({"box": [nodule], "label": [0]}))
    files = [tmp_path / "scan.nii", "--boxes", tmp_path / "boxes.json", "-o", tmp_path / "a.png"]
    succeed("preview", DATA / "luna16_train.json", *files, "--count", 2, "--window", 0.4, 0.41)
    shown = planes(np.asarray(Image.open(tmp_path / "a.png")))
    assert_extents(shown[:3], is_box, [extent(plane[..., 2] == 255) for plane in shown[:3]])
    assert len(shown) == 9


@pytest.mark.parametrize(
    ("text", "steps", "message"),
    [
        ("[[1, 2, 3", [], "boxes.json: Expecting"),
        ("[[1, 2, 3]]", [], "4 or 6 numbers"),
        ("[[1, 2, 3, 4], [1]]", [], "the rows differ in length"),
        ('[[1, 2, 3, "4"]]', [], "expected finite numbers"),
        ('{"boxes": []}', [], "expected the boxes under 'box'"),
        ("[[1, 2, 3, 4]]", [], "6"),
        (
            '{"box": [[1, 1, 1, 2, 2, 2]], "class": [0, 1]}',
            [step("AttachBoxesd", "box", label_keys="class")],
            "'class' needs an entry for each",
        ),
        (
            "[[1, 1, 1, 2, 2, 2]]",
            [{"_target_": "ConvertBoxModed", "box_keys": "box", "dst_mode": "cccwhd"}],
            "no voxel corners",
        ),
    ],
)
def test_bad_boxes(tmp_path, phantom_files, text, steps, message):
    (tmp_path / "boxes.json").write_text(text)
    files = [
        phantom_files[0]["image"],
        "--boxes",
        tmp_path / "boxes.json",
        "-o",
        tmp_path / "a.png",
    ]
    assert message in refusal("preview", write_pipeline(tmp_path, *steps), *files)


def test_an_image_may_have_no_boxes(preview, tmp_path):
    (tmp_path / "boxes.json").write_text("[]")
    sheet = preview(corner(), options=["--boxes", tmp_path / "boxes.json"])
    np.testing.assert_array_equal(sheet, preview(corner()))


def test_the_image_and_the_label_need_a_key_each(tmp_path, phantom_files):
    files = [*phantom_files[0].values(), "-o", tmp_path / "a.png"]
    assert "both" in refusal("preview", write_pipeline(tmp_path), *files, "--image-key", "label")


@pytest.mark.parametrize(
    ("last", "patch_letters"),
    [(step("SqueezeDimd", dim=-1), ""), (step("CenterSpatialCropd", roi_size=9), "AR")],
)
def test_steps_that_shape_a_patch_leave_the_first_row_whole(preview, last, patch_letters):
    steps = [step("RandSpatialCropd", roi_size=(16, 16, 1)), last]
    sheet = preview(corner(), corner(), steps=steps, options=["--count", 1])
    assert_extents(planes(sheet)[:3], is_outline, CORNER)
    assert letters(sheet) == ["AR", "SR", "SA", patch_letters]


def test_a_real_ct_has_its_liver_on_the_left_and_above_its_bladder(data_dir, preview):
    image, affine = voxaug.load(data_dir / "ct" / "abdomen_ct.nii.gz")
    organs, _ = voxaug.load(data_dir / "ct" / "abdomen_seg.nii.gz")

    def centres(number):
        shown = planes(preview(image, organs == number, affine))
        return [extent(is_outline(plane)).reshape(2, 2).mean(axis=0) for plane in shown]

    spleen, liver, bladder = centres(1), centres(5), centres(21)
    assert liver[0][1] < 0.5 < spleen[0][1]
    assert liver[0][0] < spleen[0][0]
    assert liver[1][0] < 0.3 < 0.7 < bladder[1][0]
    assert liver[2][1] < spleen[2][1]
