"""Draws planes in proportion, and lays them out on a sheet with captions and a legend."""

import textwrap
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from voxaug._png import class_colour
from voxaug._preview.font import CAPITAL_HEIGHT, CHARACTER_WIDTH, ink_of
from voxaug._preview.planes import Plane

_Pixels = NDArray[np.uint8]
Window = tuple[float, float]

_WHOLE_TILE = 560
_TILE = 260
"""The side in pixels of each of a patch's three planes."""
_SOLE_TILE = 400
"""The same for a patch that has one plane."""
_MARGIN = 20
"""Around a tile. The letters stand in it, so that they cover nothing."""
_LINE_HEIGHT = 24
_OUTLINE_WIDTH = 2
_MOST_CLASSES_IN_LEGEND = 128
_BACKGROUND = 40
_BOX_COLOUR = (255, 255, 0)
_TITLE_GREY = 245
_TEXT_GREY = 180


class Panel(NamedTuple):
    """The planes of the whole image or of one patch, with the text above them."""

    title: str
    caption: str
    planes: list[Plane]


def choose_window(panels: list[Panel]) -> Window:
    """The values for black and white, which a few outliers do not sway."""
    values = np.concatenate([plane.image.ravel() for panel in panels for plane in panel.planes])
    values = values[np.isfinite(values)]
    for share in (0.005, 0) if values.size else ():
        low, high = np.quantile(values, [share, 1 - share])
        if low < high:
            return float(low), float(high)
    constant = float(values[0]) if values.size else 0.0
    return constant - max(1, abs(constant)), constant + max(1, abs(constant))


def draw_sheet(
    whole: Panel | None, patches: list[Panel], window: Window, class_names: Mapping[int, str]
) -> _Pixels:
    """The whole image at the top, then the patches, then the legend."""
    rows = [_draw_row([whole], _WHOLE_TILE, window)] if whole else []
    are_flat = all(len(patch.planes) == 1 for patch in patches)
    per_row, side = (4, _SOLE_TILE) if are_flat else (2, _TILE)
    for at in range(0, len(patches), per_row):
        rows.append(_draw_row(patches[at : at + per_row], side, window))
    planes = [plane for panel in filter(None, [whole, *patches]) for plane in panel.planes]
    width = max(row.shape[1] for row in rows)
    legend = _flowed(_legend_entries(planes, window, class_names), width - _MARGIN)
    return _joined([_blank(_MARGIN, 0), *rows, _padded(legend, _MARGIN, _MARGIN // 2)], axis=0)


def _draw_row(panels: list[Panel], side: int, window: Window) -> _Pixels:
    """The planes start at one height, however long each caption is."""
    groups = [_draw_planes(panel.planes, side, window) for panel in panels]
    headings = [
        _draw_heading(panel, group.shape[1]) for panel, group in zip(panels, groups, strict=True)
    ]
    return _joined([_joined(headings, axis=1), _padded(_joined(groups, axis=1), 0, 12)], axis=0)


def _draw_heading(panel: Panel, width: int) -> _Pixels:
    length = (width - _MARGIN) // CHARACTER_WIDTH
    lines = [
        _padded(_text(line, grey), _MARGIN, 0)
        for text, grey in ((panel.title, _TITLE_GREY), (panel.caption, _TEXT_GREY))
        for line in textwrap.wrap(text, length)
    ]
    return _joined([*lines, _blank(0, width)], axis=0)[:, :width]


def _draw_planes(planes: list[Plane], side: int, window: Window) -> _Pixels:
    """The planes of one volume, which share a scale."""
    scale = side / max(plane.size.max() for plane in planes)
    pictures = [_draw_plane(plane, scale, window) for plane in planes]
    height = max(map(len, pictures))
    tiles = []
    for plane, picture in zip(planes, pictures, strict=True):
        tile = _blank(height + 2 * _MARGIN, side + 2 * _MARGIN)
        rows, columns, _ = picture.shape
        top, left = (tile.shape[0] - rows) // 2, (tile.shape[1] - columns) // 2
        tile[top : top + rows, left : left + columns] = picture
        if plane.letters:
            _write_letter(tile, plane.letters[0], top - _MARGIN // 2, left + columns // 2)
            _write_letter(tile, plane.letters[1], top + rows // 2, left - _MARGIN // 2)
        tiles.append(tile)
    return _joined(tiles, axis=1)


def _draw_plane(plane: Plane, scale: float, window: Window) -> _Pixels:
    """Each pixel shows the voxel that it lies in: nothing is smoothed."""
    voxels = np.array(plane.classes.shape)
    pixels = np.rint(plane.size * scale).astype(int).clip(1)
    nearest = np.ix_(
        *((2 * np.arange(n) + 1) * m // (2 * n) for m, n in zip(voxels, pixels, strict=True))
    )
    low, high = window
    brightness = np.nan_to_num((plane.image[nearest] - low) / (high - low)).clip(0, 1)
    picture: _Pixels = np.rint(brightness * np.full(3, 255)).astype(np.uint8)
    _outline_classes(picture, plane.classes[nearest])
    for box in plane.boxes:
        _outline_box(picture, np.rint(box * np.tile(pixels / voxels, 2)))
    return picture


def _outline_classes(picture: _Pixels, classes: NDArray[Any]) -> None:
    """Colours the outermost pixels inside each class, also where it meets the picture's edge."""
    padded = np.pad(classes, _OUTLINE_WIDTH)
    rows, columns = classes.shape
    on_edge = np.zeros(classes.shape, bool)
    for shift in range(2 * _OUTLINE_WIDTH + 1):
        on_edge |= padded[shift : shift + rows, _OUTLINE_WIDTH:-_OUTLINE_WIDTH] != classes
        on_edge |= padded[_OUTLINE_WIDTH:-_OUTLINE_WIDTH, shift : shift + columns] != classes
    on_edge &= classes != 0
    numbers, which = np.unique(classes[on_edge], return_inverse=True)
    picture[on_edge] = np.reshape([*map(_colour_of, numbers)], (-1, 3))[which]


def _outline_box(picture: _Pixels, box: NDArray[Any]) -> None:
    """The outermost pixels inside the box, as far as the picture has them."""
    top, left = box[:2]
    bottom, right = np.maximum(box[:2], box[2:] - 1)
    rows, columns = np.ogrid[: picture.shape[0], : picture.shape[1]]
    inside = (top <= rows) & (rows <= bottom) & (left <= columns) & (columns <= right)
    on_edge = (rows == top) | (rows == bottom) | (columns == left) | (columns == right)
    picture[inside & on_edge] = _BOX_COLOUR


def _colour_of(number: float) -> NDArray[np.float64]:
    return np.rint(255 * class_colour(float(number)))


def _legend_entries(
    planes: list[Plane], window: Window, class_names: Mapping[int, str]
) -> Iterator[_Pixels]:
    ramp = np.linspace(0, 255, 96)[:, None]
    yield _joined([_text(f"{window[0]:.4g} "), _swatch(ramp), _text(f" {window[1]:.4g}")], axis=1)
    if any(len(plane.boxes) for plane in planes):
        yield _key(_BOX_COLOUR, "box")
    shown = np.unique(np.concatenate([np.unique(plane.classes) for plane in planes]))
    numbers = [int(number) for number in shown if number]
    for number in numbers[:_MOST_CLASSES_IN_LEGEND]:
        name = class_names.get(number)
        yield _key(_colour_of(number), f"{number} {name}" if name else f"class {number}")
    if len(numbers) > _MOST_CLASSES_IN_LEGEND:
        yield _text(f"and {len(numbers) - _MOST_CLASSES_IN_LEGEND} more classes")


def _key(colour: ArrayLike, text: str) -> _Pixels:
    square = _swatch(np.tile(colour, (CAPITAL_HEIGHT, 1)))
    return _joined([square, _padded(_text(text), CHARACTER_WIDTH // 2, 0)], axis=1)


def _swatch(colours: NDArray[Any]) -> _Pixels:
    """A bar as high as a capital letter, with a column for each colour."""
    bar = _blank(CAPITAL_HEIGHT, len(colours))
    bar[:] = colours
    return bar


def _flowed(entries: Iterator[_Pixels], width: int) -> _Pixels:
    """Side by side, on as many lines as they need."""
    lines = [next(entries)]
    for entry in entries:
        longer = _joined([lines[-1], _padded(entry, 2 * CHARACTER_WIDTH, 0)], axis=1)
        lines[-1:] = [longer] if longer.shape[1] <= width else [lines[-1], entry]
    return _joined(lines, axis=0)


def _text(line: str, grey: int = _TEXT_GREY) -> _Pixels:
    ink = ink_of(line)
    pixels = _blank(_LINE_HEIGHT, ink.shape[1])
    pixels[: len(ink)][ink] = grey
    return pixels


def _write_letter(tile: _Pixels, letter: str, row: int, column: int) -> None:
    """Centred on that pixel."""
    ink = ink_of(letter)[:CAPITAL_HEIGHT]
    top, left = row - CAPITAL_HEIGHT // 2, column - CHARACTER_WIDTH // 2
    tile[top : top + CAPITAL_HEIGHT, left : left + CHARACTER_WIDTH][ink] = _TEXT_GREY


def _blank(height: int, width: int) -> _Pixels:
    return np.full((height, width, 3), _BACKGROUND, np.uint8)


def _padded(part: _Pixels, left: int, below: int) -> _Pixels:
    return np.pad(part, [(0, below), (left, 0), (0, 0)], constant_values=_BACKGROUND)


def _joined(parts: list[_Pixels], axis: int) -> _Pixels:
    other = 1 - axis
    length = max(part.shape[other] for part in parts)
    padded = []
    for part in parts:
        widths = [(0, length - part.shape[other] if at == other else 0) for at in range(3)]
        padded.append(np.pad(part, widths, constant_values=_BACKGROUND))
    return np.concatenate(padded, axis=axis)
