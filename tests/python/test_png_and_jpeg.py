"""PNG and JPEG, with Pillow as the reference."""

import struct
import zlib

import imagecodecs
import numpy as np
import pytest
from PIL import Image

import voxaug
from file_checks import (
    assert_every_cut_is_refused,
    assert_image,
    assert_refused_before_allocating,
    count_refused_flips,
    noise,
)

pytestmark = [
    pytest.mark.usefixtures("picture_formats"),
    pytest.mark.filterwarnings("error::UserWarning"),
]


def write_png(path, shape, bits, colour_type, rows, extras=(), interlaced=False):
    header = struct.pack(">IIBBBBB", *shape, bits, colour_type, 0, 0, interlaced)
    pixels = zlib.compress(b"".join(b"\0" + row for row in rows))
    chunks = [(b"IHDR", header), *extras, (b"IDAT", pixels), (b"IEND", b"")]
    path.write_bytes(
        b"\x89PNG\r\n\x1a\n"
        + b"".join(
            struct.pack(">I", len(data)) + name + data + struct.pack(">I", zlib.crc32(name + data))
            for name, data in chunks
        )
    )
    return path


@pytest.mark.parametrize("mode", ["1", "L", "LA", "P", "RGB", "RGBA", "I;16"])
def test_png_has_the_values_that_pillow_gives(mode, tmp_path):
    picture = Image.fromarray(noise((11, 13, 4), "u1") * 2).convert(mode.replace("I;16", "L"))
    if mode == "I;16":
        picture = Image.fromarray(np.asarray(picture).astype("u2") * 251)
    picture.save(path := tmp_path / "a.png")
    assert_image(voxaug.load(path), np.asarray(picture).swapaxes(0, 1), np.eye(4))


@pytest.mark.parametrize("bits", [1, 2, 4, 8])
def test_a_label_with_a_palette_keeps_its_classes(bits, tmp_path):
    classes = noise((11, 13), "u1") % 2 ** min(bits, 7)
    picture = Image.fromarray(classes.T)
    picture.putpalette(noise((3 * 2**bits,), "u1").tobytes())
    picture.save(tmp_path / "a.png", bits=bits, transparency=0)
    assert_image(voxaug.load(tmp_path / "a.png"), classes)


def test_png_colours_of_16_bits_stay_whole_whatever_other_chunks_say(tmp_path):
    colours = noise((3, 2, 3), "u2") * 500
    rows = [row.astype(">u2").tobytes() for row in colours.swapaxes(0, 1)]
    extras = [(b"gAMA", struct.pack(">I", 20000)), (b"sBIT", bytes([12] * 3)), (b"tRNS", bytes(6))]
    assert_image(voxaug.load(write_png(tmp_path / "a.png", (3, 2), 16, 2, rows, extras)), colours)


@pytest.mark.parametrize("samples", [1, 2, 3, 4])
@pytest.mark.parametrize("dtype", ["u1", "u2"])
@pytest.mark.parametrize("kind", ["NONE", "SUB", "UP", "AVG", "PAETH"])
def test_every_filter_of_png_is_undone(samples, dtype, kind, tmp_path):
    rng = np.random.default_rng(0)
    pixels = rng.choice(rng.integers(0, np.iinfo(dtype).max, 6, dtype), (31, 29, samples)).squeeze()
    data = imagecodecs.png_encode(pixels, filter=imagecodecs.PNG.FILTER[kind])
    (tmp_path / "a.png").write_bytes(data)
    assert_image(voxaug.load(tmp_path / "a.png"), pixels.swapaxes(0, 1))


def test_an_interlaced_png(tmp_path):
    path = write_png(tmp_path / "a.png", (2, 2), 8, 0, [b"\1", b"\2", b"\3\4"], interlaced=True)
    assert voxaug.load(path)[0].T.tolist() == [[1, 2], [3, 4]]


def test_a_damaged_png_is_refused(tmp_path):
    Image.fromarray(noise((11, 13), "u1")).save(path := tmp_path / "a.png")
    assert count_refused_flips(path) == path.stat().st_size
    assert_every_cut_is_refused(path)
    for rows in (2, 4):
        with pytest.raises(OSError, match="image data"):
            voxaug.load(write_png(path, (2, 3), 8, 0, [b"ab"] * rows))


@pytest.mark.parametrize("mode", ["L", "RGB", "CMYK"])
@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"subsampling": 0, "quality": 98}])
def test_jpeg_has_the_values_that_pillow_gives(mode, options, tmp_path):
    path = tmp_path / "a.JPG"
    Image.fromarray(noise((37, 53, 3), "u1") * 2).convert(mode).save(path, "JPEG", **options)
    with Image.open(path) as picture:
        assert_image(voxaug.load(path), np.asarray(picture).swapaxes(0, 1), np.eye(4))


def test_a_picture_is_known_by_its_contents(tmp_path):
    picture = Image.fromarray(pixels := noise((11, 13), "u1"))
    picture.save(path := tmp_path / "a.jpg", "PNG")
    assert_image(voxaug.load(path), pixels.T)
    picture.save(path, "GIF")
    with pytest.raises(NotImplementedError, match="it is a GIF file"):
        voxaug.load(path)


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_that_is_cut_short_is_refused(progressive, tmp_path):
    Image.fromarray(noise((24, 24), "u1")).save(path := tmp_path / "a.jpg", progressive=progressive)
    whole = path.read_bytes()
    assert_every_cut_is_refused(path)
    if not progressive:
        path.write_bytes(whole[:-40] + whole[-2:])
        with pytest.raises(OSError, match="premature end"):
            voxaug.load(path)


def test_a_header_that_claims_600_mb_is_refused_before_allocating(tmp_path):
    Image.fromarray(noise((5, 6), "u1")).save(path := tmp_path / "a.jpg")
    sizes = struct.pack(">BHH", 8, 5, 6), struct.pack(">BHH", 8, 20000, 30000)
    path.write_bytes(path.read_bytes().replace(*sizes))
    png = write_png(tmp_path / "a.png", (20000, 30000), 8, 0, [b"ab"])
    assert_refused_before_allocating(path, png)
