"""TIFF, with tifffile and Pillow as the references."""

import numpy as np
import pytest
import tifffile
from PIL import Image

import voxaug
import voxaug.transforms as T
from file_checks import (
    FLIP,
    assert_every_cut_is_refused,
    assert_image,
    assert_refused_before_allocating,
    count_refused_flips,
    noise,
    read_with_itk,
)

pytestmark = [
    pytest.mark.usefixtures("picture_formats"),
    pytest.mark.filterwarnings("error::UserWarning"),
]


def write_tiff(path, array, colour=False, **options):
    rank = array.ndim - colour
    stored = array.transpose(*range(rank)[::-1], *range(rank, array.ndim))
    tifffile.imwrite(path, stored, **{"photometric": "rgb" if colour else "minisblack"} | options)
    return path


def with_tags(path, **values):
    with tifffile.TiffFile(path, mode="r+") as file:
        for name, value in values.items():
            file.pages[0].tags[name].overwrite(value)
    return path


def test_a_tiff_with_a_palette_keeps_its_classes(tmp_path):
    classes, colours = noise((11, 13), "u1"), noise((3, 256), "u2") * 500
    path = write_tiff(tmp_path / "a.tif", classes, photometric="palette", colormap=colours)
    assert_image(voxaug.load(path), classes)


@pytest.mark.parametrize(
    "dtype", ["u1", "i1", "u2", "i2", "u4", "i4", "u8", "i8", "f2", "f4", "f8"]
)
@pytest.mark.parametrize("shape", [(11, 13), (11, 13, 5)])
@pytest.mark.parametrize(
    "options",
    [
        {"rowsperstrip": 4},
        {"byteorder": ">"},
        {"bigtiff": True},
        {"compression": "zlib", "byteorder": ">"},
        {"compression": "zlib", "tile": (16, 16)},
    ],
)
def test_tiff_of_every_type(dtype, shape, options, tmp_path):
    array = noise(shape, dtype)
    array.flat[:3] = [np.nan, np.inf, -np.inf] if dtype[0] == "f" else np.iinfo(dtype).max
    assert_image(voxaug.load(write_tiff(tmp_path / "a.tif", array, **options)), array, FLIP)


@pytest.mark.parametrize("compression", ["tiff_lzw", "packbits", "jpeg"])
def test_other_compressions_of_tiff(compression, tmp_path):
    path = tmp_path / "a.tif"
    Image.fromarray(noise((16, 24), "u1")).save(path, compression=compression)
    with Image.open(path) as picture:
        assert_image(voxaug.load(path), np.asarray(picture).T)


@pytest.mark.parametrize(
    ("shape", "dtype", "options"),
    [
        ((11, 13, 3), "u2", {"colour": True}),
        ((11, 13, 3), "f4", {"colour": True}),
        ((11, 13, 3), "i4", {"colour": True}),
        ((11, 13, 2, 4), "u1", {"colour": True}),
        ((20, 35, 3), "u1", {"colour": True, "tile": (16, 16)}),
        ((20, 35, 2), "u1", {"tile": (16, 16)}),
        ((20, 35), "u1", {"tile": (16, 16), "photometric": "miniswhite"}),
        ((11, 13), "u1", {"photometric": "miniswhite"}),
        ((20, 35, 2), "u2", {"tile": (16, 32), "compression": "lzw", "predictor": True}),
        ((20, 35), "f4", {"compression": "zlib", "predictor": True}),
        ((20, 35), "i2", {"compression": "zstd"}),
        ((20, 35), "u2", {"bitspersample": 12}),
        (
            (11, 13, 5),
            "u2",
            {"colour": True, "photometric": "minisblack", "planarconfig": "contig"},
        ),
        ((11, 13), "?", {}),
        ((11, 13), "?", {"photometric": "miniswhite"}),
    ],
)
def test_tiff_layouts_give_the_stored_numbers(shape, dtype, options, tmp_path):
    array = noise(shape) > 60 if dtype == "?" else noise(shape, dtype)
    path = write_tiff(tmp_path / "a.tif", array, **options)
    assert_image(voxaug.load(path), array.astype("u1" if dtype == "?" else dtype))


@pytest.mark.parametrize("tile", [None, (16, 16)])
def test_tiff_colours_in_planes(tile, tmp_path):
    planes = noise((3, 20, 35), "u2")
    tifffile.imwrite(
        tmp_path / "a.tif", planes, photometric="rgb", planarconfig="separate", tile=tile
    )
    assert_image(voxaug.load(tmp_path / "a.tif"), planes.T)


def test_tiff_colours_that_are_not_stored_as_rgb(tmp_path):
    colours = noise((35, 20, 3), "u1")
    with Image.open(write_tiff(tmp_path / "a.tif", colours, True, compression="jpeg")) as picture:
        assert_image(voxaug.load(tmp_path / "a.tif"), np.asarray(picture).swapaxes(0, 1))
    path = write_tiff(tmp_path / "a.tif", colours, True, photometric="ycbcr", subsampling=(1, 1))
    assert_image(voxaug.load(path), read_with_itk(path)[0][..., :3])


def test_a_tiff_is_placed_as_itk_places_it(tmp_path):
    options = {"resolution": (40, 8), "resolutionunit": "centimeter"}
    path = write_tiff(tmp_path / "a.tif", noise(), extratags=[(274, "H", 1, 4)], **options)
    assert_image(voxaug.load(path), *read_with_itk(path))


@pytest.mark.parametrize(
    ("array", "options", "cause"),
    [
        (noise((11, 13), "c8"), {}, "1 x 64 bits, with sample format 6"),
        (noise((11, 13), "u1"), {"extratags": [(274, "H", 1, 6)]}, "orientation 6"),
    ],
)
def test_a_tiff_that_is_no_plain_image_is_refused(array, options, cause, tmp_path):
    with pytest.raises(NotImplementedError, match=cause):
        voxaug.load(write_tiff(tmp_path / "a.tif", array, **options))


def test_tiff_pages_must_form_a_volume(tmp_path):
    def pages(*entries):
        with tifffile.TiffWriter(tmp_path / "a.tif") as file:
            for array, kind in entries:
                file.write(array.T, subfiletype=kind)
        return tmp_path / "a.tif"

    page, small = noise((11, 13), "u1"), noise((5, 6), "u1")
    assert_image(voxaug.load(pages((page, 0), (small, 1))), page)
    assert_image(voxaug.load(pages((page, 0), (page, 0), (small, 1))), np.dstack([page, page]))
    for other in (small, page.astype("u2")):
        with pytest.raises(OSError, match="page 2 differs"):
            voxaug.load(pages((page, 0), (other, 0)))
    assert_image(
        voxaug.load(pages((small, 1), (page, 0), (small, 1), (page, 0))), np.dstack([page, page])
    )


@pytest.mark.parametrize(
    "options",
    [
        {"imagej": True, "resolution": (2, 2), "metadata": {"spacing": 3, "unit": "um"}},
        {
            "imagej": True,
            "resolution": (2, 2),
            "metadata": {"spacing": 3e3, "unit": "micron", "zunit": "nm"},
        },
        {"ome": True, "metadata": {"PhysicalSizeX": 0.5, "PhysicalSizeY": 0.5, "PhysicalSizeZ": 3}},
    ],
)
def test_a_described_spacing_is_read_on_request_and_else_told(options, tmp_path):
    array = noise(dtype="u2")
    options = options | {"metadata": options["metadata"] | {"axes": "ZYX"}}
    path = write_tiff(tmp_path / "a.tif", array, **options)
    with pytest.warns(UserWarning, match=r"\(0.5, 0.5, 3\).* spacing_from_description=True"):
        assert_image(voxaug.load(path), array, FLIP)
    image = T.LoadImage(spacing_from_description=True, dtype=None, as_image=True)(path)
    assert_image((image.array, image.affine), array, np.diag([-0.5, -0.5, 3, 1]))
    assert image.meta["unit"] == "um"


@pytest.mark.parametrize(
    ("axes", "kind"),
    [
        ("TZCYX", "imagej"),
        ("CYX", "imagej"),
        ("CZYX", "ome"),
        ("ZTCYX", "ome"),
        ("TYX", "ome"),
        ("ZCYX", "shaped"),
    ],
)
def test_described_axes_are_kept_apart_on_request(axes, kind, tmp_path):
    stack = noise([{"T": 2, "Z": 5, "C": 3, "Y": 6, "X": 7}[axis] for axis in axes], "u2")
    options = {kind: True, "metadata": {"axes": axes}, "photometric": "minisblack"}
    tifffile.imwrite(path := tmp_path / "a.tif", stack, **options)
    with pytest.warns(UserWarning, match=r"(channels|frames).*spacing_from_description=True"):
        voxaug.load(path)
    expected = stack.transpose([axes.index(axis) for axis in "XYZTC" if axis in axes])
    assert_image(voxaug.load(path, spacing_from_description=True), expected)
    image = T.LoadImage(spacing_from_description=True, as_image=True)(path)
    assert len(image.meta["spatial_shape"]) == 2 + ("Z" in axes)


def test_a_description_without_lengths_leaves_the_resolution(tmp_path):
    options = {"ome": True, "resolution": (20, 20), "resolutionunit": "centimeter"}
    path = write_tiff(tmp_path / "a.tif", noise((5, 6)), **options)
    assert voxaug.load(path, spacing_from_description=True)[1][0, 0] == -0.5


def test_a_second_image_among_the_pages_is_told(tmp_path):
    with tifffile.TiffWriter(tmp_path / "a.tif", ome=True) as file:
        for _ in range(2):
            file.write(noise(), metadata={"axes": "ZYX"})
    with pytest.warns(UserWarning, match=r"all 10 pages, but .* the first image only 5"):
        voxaug.load(tmp_path / "a.tif")


def test_axes_that_do_not_fit_the_pages_are_refused(tmp_path):
    path, stack = tmp_path / "a.tif", noise((5, 6, 7))
    tifffile.imwrite(path, stack, ome=True, metadata={"axes": "ZYX"})
    text = tifffile.tiffcomment(path)
    for old, new in [
        ('SizeZ="5"', 'SizeZ="6"'),
        ('IFD="0"', 'IFD="1"'),
        ("SizeX", 'PhysicalSizeZ="2" PhysicalSizeZUnit="pt" SizeX'),
    ]:
        tifffile.tiffcomment(path, text.replace(old, new))
        with pytest.raises(NotImplementedError, match="spacing_from_description cannot apply"):
            voxaug.load(path, spacing_from_description=True)


@pytest.mark.parametrize(
    ("axes", "mixed"), [("ZCYX", "2 channels"), ("TZYX", "5 frames"), (None, "5 stacks")]
)
def test_ome_and_tifffile_say_what_their_pages_are(axes, mixed, tmp_path):
    path, options = tmp_path / "a.tif", {"ome": True, "metadata": {"axes": axes}} if axes else {}
    tifffile.imwrite(path, noise((5, 2, 13, 11), "u1"), **options)
    with pytest.warns(
        UserWarning, match=f"all 10 pages, which mix {mixed}.*spacing_from_description"
    ):
        voxaug.load(path)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("ome", [False, True])
def test_colours_within_a_page_are_not_taken_for_mixed_pages(ome, tmp_path):
    stack = noise((5, 2, 11, 3), "u1")
    tifffile.imwrite(
        tmp_path / "a.tif", stack, ome=ome, photometric="rgb", metadata={"axes": "ZYXS"}
    )
    assert_image(voxaug.load(tmp_path / "a.tif"), stack.swapaxes(0, 2))


@pytest.mark.parametrize(
    "options", [{}, {"imagej": True, "byteorder": ">", "metadata": {"axes": "ZYX"}}]
)
def test_a_stack_may_be_saved_as_one_page(options, tmp_path):
    path = write_tiff(tmp_path / "a.tif", array := noise(dtype="u2"), truncate=True, **options)
    assert_image(voxaug.load(path), array)
    path.write_bytes(path.read_bytes()[:-1])
    with pytest.raises(OSError, match="describes 7 images, but has pages for 1"):
        voxaug.load(path)


def test_an_empty_label_may_pack_to_almost_nothing(tmp_path):
    array = np.zeros((5000, 4000), "u1")
    assert_image(
        voxaug.load(write_tiff(tmp_path / "a.tif", array, compression="zstd", rowsperstrip=3000)),
        array,
    )


@pytest.mark.parametrize("compression", [None, "zlib"])
def test_a_tiff_that_is_cut_short_is_refused(compression, tmp_path):
    path = write_tiff(tmp_path / "a.tif", noise((5, 6, 2)), compression=compression)
    # tifffile leaves unused room after its last directory.
    assert_every_cut_is_refused(path, spare=0 if compression else 16)


def test_a_flipped_bit_in_a_deflated_tiff_is_refused(tmp_path):
    path = write_tiff(tmp_path / "a.tif", noise((20, 30)), compression="zlib")
    assert count_refused_flips(path, start=-300) >= 295


def test_a_header_that_claims_600_mb_is_refused_before_allocating(tmp_path):
    huge = {"ImageWidth": 20000, "ImageLength": 30000, "RowsPerStrip": 30000}
    Image.fromarray(noise((5, 6), "u1")).save(tmp_path / "lzw.tif", compression="tiff_lzw")
    assert_refused_before_allocating(
        with_tags(write_tiff(tmp_path / "d.tif", noise((5, 6), "u1"), compression="zstd"), **huge),
        with_tags(write_tiff(tmp_path / "a.tif", noise((5, 6), "u1")), **huge),
        with_tags(write_tiff(tmp_path / "b.tif", noise((5, 6), "u1"), compression="zlib"), **huge),
        with_tags(write_tiff(tmp_path / "c.tif", noise((5, 6), "u1")), ImageLength=120_000_000),
        with_tags(tmp_path / "lzw.tif", **huge),
    )
