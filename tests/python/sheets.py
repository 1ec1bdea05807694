"""Reads the planes, letters and text of a preview back from its pixels."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import ndimage

from voxaug._preview.font import ink_of
from voxaug._preview.sheet import _BACKGROUND, _BOX_COLOUR


def regions(sheet):
    """Where the planes are, row by row. Their centres line up."""
    found = ndimage.find_objects(ndimage.label((sheet != _BACKGROUND).any(axis=2))[0])
    large = [(rows, columns) for rows, columns in found if rows.stop - rows.start > 20]
    centres = np.array([rows.start + rows.stop for rows, _ in large])
    row_of = [centres[abs(centres - centre) < 5].min() for centre in centres]
    order = sorted(range(len(large)), key=lambda k: (row_of[k], large[k][1].start))
    return [large[k] for k in order]


def planes(sheet):
    return [sheet[region] for region in regions(sheet)]


def letters(sheet):
    """Those above and to the left of each plane."""

    def read(row, column):
        dots = sheet[row - 7 : row + 7, column - 6 : column + 6, 0] != _BACKGROUND
        return next((one for one in "AILPRS" if np.array_equal(ink_of(one)[:14], dots)), "")

    return [
        read(rows.start - 10, (columns.start + columns.stop) // 2)
        + read((rows.start + rows.stop) // 2, columns.start - 10)
        for rows, columns in regions(sheet)
    ]


def places_of(text, sheet):
    """The top left corner of each place where `text` is written."""
    ink, dots = ink_of(text), (sheet != _BACKGROUND).any(axis=2)
    windows = sliding_window_view(dots, ink.shape)
    fits = np.ones(windows.shape[:2], bool)
    for row, column in np.ndindex(14, 12):  # The first letter narrows the search.
        fits &= windows[..., row, column] == ink[row, column]
    return [tuple(at) for at in np.argwhere(fits) if np.array_equal(windows[tuple(at)], ink)]


def extent(mask):
    """Top, left, bottom and right, as shares of the plane."""
    rows, columns = ndimage.find_objects(mask.astype(np.uint8))[0]
    return np.array([rows.start, columns.start, rows.stop, columns.stop]) / np.tile(mask.shape, 2)


def is_outline(plane):
    return np.ptp(plane, axis=2) > 0


def is_box(plane):
    return (plane == _BOX_COLOUR).all(axis=2)


def assert_extents(shown, finder, expected):
    np.testing.assert_allclose([extent(finder(plane)) for plane in shown], expected, atol=0.01)
