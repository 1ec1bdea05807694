"""Pictures of patches, made without an imaging library."""

import colorsys
import math
import os
import struct
import zlib
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from voxaug._errors import FileError

_TILE_PIXELS = 256
_GAP_PIXELS = 4
_GAP_GREY = 40
_TILES_PER_ROW = 4
_LABEL_OPACITY = 0.4


def require_png_path(path: Path) -> None:
    """Finds a bad name before the work is done."""
    if path.suffix.lower() != ".png":
        raise FileError(f"{path}: the picture is a PNG, so its name must end in .png")
    if not path.parent.is_dir():
        raise FileError(f"{path}: there is no folder {path.parent}")


def write_png(path: str | os.PathLike[str], rgb: ArrayLike) -> None:
    """Write a uint8 array of shape (height, width, 3)."""
    Path(path).write_bytes(encode_png(rgb))


def encode_png(rgb: ArrayLike) -> bytes:
    pixels = np.asarray(rgb)
    if pixels.dtype != np.uint8 or pixels.ndim != 3 or pixels.shape[2] != 3 or pixels.size == 0:
        raise ValueError(
            f"expected uint8 pixels of shape (height, width, 3), got {pixels.dtype} {pixels.shape}"
        )
    height, width, _ = pixels.shape
    bit_depth, true_colour = 8, 2
    # Each row opens with the number of its filter, and zero is none.
    rows = np.pad(pixels.reshape(height, -1), ((0, 0), (1, 0)))
    return (
        b"\x89PNG\r\n\x1a\n"
        + _chunk(b"IHDR", struct.pack(">IIBB3x", width, height, bit_depth, true_colour))
        + _chunk(b"IDAT", zlib.compress(rows.tobytes()))
        + _chunk(b"IEND", b"")
    )


def patch_sheet(images: ArrayLike, labels: ArrayLike) -> NDArray[np.uint8]:
    """Lay out one enlarged axial slice of each patch, with its labels in colour.

    The slice is the one that holds most label, or else the middle one. It is seen from the feet,
    as radiologists do: anterior is up, and the patient's right is on the left.

    Args:
        images: Patches of shape (N, 1, X, Y, Z) in RAS order. 0 is black and 1 is white.
        labels: Class numbers of the same shape. 0 is the background.

    Returns:
        Pixels for `write_png`.
    """
    images, labels = np.asarray(images), np.asarray(labels)
    if images.ndim != 5 or images.shape[1] != 1 or images.size == 0 or labels.shape != images.shape:
        raise ValueError(
            "expected images and labels of one shape (N, 1, X, Y, Z), "
            f"got {images.shape} and {labels.shape}"
        )
    tiles = [_tile(image, label) for image, label in zip(images[:, 0], labels[:, 0], strict=True)]
    height, width, _ = tiles[0].shape
    down, across = height + _GAP_PIXELS, width + _GAP_PIXELS
    columns = min(len(tiles), _TILES_PER_ROW)
    rows = math.ceil(len(tiles) / columns)
    size = (rows * down + _GAP_PIXELS, columns * across + _GAP_PIXELS, 3)
    sheet = np.full(size, _GAP_GREY, dtype=np.uint8)
    for index, tile in enumerate(tiles):
        row, column = divmod(index, columns)
        top, left = _GAP_PIXELS + row * down, _GAP_PIXELS + column * across
        sheet[top : top + height, left : left + width] = tile
    return sheet


def slice_picture(image: NDArray[Any], label: NDArray[Any]) -> NDArray[np.uint8]:
    """The pixels of one (X, Y) slice, as `patch_sheet` shows it, at its own size."""
    grey, classes = (plane[::-1, ::-1].T for plane in (image, label))
    return tinted(grey[..., None], classes)


def tinted(image: NDArray[Any], classes: NDArray[Any]) -> NDArray[np.uint8]:
    """Pixels for a (height, width, 1 or 3) image from 0 to 1, with a colour over each class."""
    rgb = np.nan_to_num(image.astype(np.float64)).clip(0, 1) * np.ones(3)
    for number in np.unique(classes[classes != 0]):
        inside = classes == number
        rgb[inside] += _LABEL_OPACITY * (class_colour(float(number)) - rgb[inside])
    pixels: NDArray[np.uint8] = np.rint(255 * rgb).astype(np.uint8)
    return pixels


def _chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack(">I", len(data)) + kind + data + struct.pack(">I", zlib.crc32(kind + data))


def _tile(image: NDArray[Any], label: NDArray[Any]) -> NDArray[np.uint8]:
    areas = np.count_nonzero(label, axis=(0, 1))
    z = int(areas.argmax()) if areas.any() else image.shape[2] // 2
    pixels = slice_picture(image[..., z], label[..., z])
    zoom = math.ceil(_TILE_PIXELS / max(image.shape[:2]))
    return pixels.repeat(zoom, axis=0).repeat(zoom, axis=1)


def class_colour(number: float) -> NDArray[np.float64]:
    """Steps of the golden angle keep hues apart, however many classes there are."""
    hue = (number - 1) * (3 - math.sqrt(5)) / 2 % 1
    return np.array(colorsys.hsv_to_rgb(hue, 0.9, 1.0))
