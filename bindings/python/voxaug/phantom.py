"""A synthetic CT of the abdomen, so that demos and tests need no patient data."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

__all__ = ["LABELS", "make_phantom"]

_Triple = tuple[float, float, float]
_Field = NDArray[np.float32]
_Mask = NDArray[np.bool_]

LABELS = {"liver": 1, "spleen": 2, "right kidney": 3, "left kidney": 4, "aorta": 5}

# Hounsfield units, as after an injection of contrast.
_AIR, _GAS, _FAT, _SPINAL_CANAL, _BOWEL, _MUSCLE, _DISC = -1000, -900, -100, 15, 35, 50, 85
_LIVER, _SPLEEN, _KIDNEY_MEDULLA, _KIDNEY_CORTEX, _BLOOD = 105, 125, 110, 185, 220
_MARROW, _BONE = 260, 700
_NOISE = 10


class _Grid(NamedTuple):
    """The coordinates of the voxels, as three arrays that broadcast to the volume.

    They run from -1 to 1: x to the patient's right, y to the front and z to the head.
    """

    x: _Field
    y: _Field
    z: _Field

    def distance(self, centre: _Triple, radii: _Triple) -> _Field:
        """How far each voxel is from the centre of an ellipsoid, whose surface is at 1."""
        x, y, z = (((axis - c) / r) ** 2 for axis, c, r in zip(self, centre, radii, strict=True))
        return np.asarray(np.sqrt(x + y + z), dtype=np.float32)

    def ellipsoid(self, centre: _Triple, radii: _Triple) -> _Mask:
        return self.distance(centre, radii) < 1

    def column(self, x: float, y: float, radius_x: float, radius_y: float) -> _Mask:
        """An elliptic cylinder along z."""
        return self.ellipsoid((x, y, 0), (radius_x, radius_y, np.inf))

    def jittered(self, rng: np.random.Generator) -> _Grid:
        """A grid in which a shape comes out a little moved and resized."""
        shifts = rng.uniform(-1, 1, 3) * (0.02, 0.02, 0.06)
        scales = rng.uniform(0.96, 1.04, 3)
        axes = zip(self, shifts, scales, strict=True)
        return _Grid(*(((axis - shift) * scale).astype(np.float32) for axis, shift, scale in axes))


def make_phantom(
    shape: tuple[int, int, int] = (122, 101, 112),
    spacing: _Triple = (3.0, 3.0, 3.0),
    seed: int = 0,
) -> tuple[NDArray[np.int16], NDArray[np.uint8], NDArray[np.float64]]:
    """Draw a synthetic CT of the abdomen with five labelled organs, for demos and tests.

    The body fills the volume, apart from a border of air around each axial slice.
    `voxaug.phantom.LABELS` maps the name of each organ to its number in the label: "liver" is 1,
    "spleen" 2, "right kidney" 3, "left kidney" 4 and "aorta" 5.

    Args:
        shape: the number of voxels along x, y and z. The anatomy stretches to fit.
        spacing: the size of a voxel in millimetres. It affects only the affine.
        seed: decides the noise, the bowel, and small changes in each organ's place and size.

    Returns:
        The image in Hounsfield units (int16), the label (uint8), and the 4x4 affine from voxel
        indices to RAS millimetres, whose origin is the centre of the volume.
    """
    if len(shape) != 3 or min(shape) < 1:
        raise ValueError(f"shape must be three positive lengths, got {shape}")
    if len(spacing) != 3 or not all(0 < step < np.inf for step in spacing):
        raise ValueError(f"spacing must be three positive sizes, got {spacing}")

    rng = np.random.default_rng(seed)
    centres = (((2 * np.arange(length) + 1) / length - 1).astype(np.float32) for length in shape)
    grid = _Grid(*np.meshgrid(*centres, indexing="ij", sparse=True))
    image = np.full(shape, _AIR, dtype=np.float32)
    label = np.zeros(shape, dtype=np.uint8)

    cavity = _draw_body_wall(image, grid)
    cavity &= ~_draw_back(image, grid)
    _draw_bowel(image, grid, cavity, rng)
    _draw_organs(image, label, grid, cavity, rng)
    image = _soften_edges(image) + _NOISE * rng.standard_normal(shape, dtype=np.float32)

    affine = np.diag([*spacing, 1.0])
    affine[:3, 3] = -(np.array(shape) - 1) / 2 * spacing
    return np.rint(image).astype(np.int16), label, affine


def _draw_body_wall(image: _Field, grid: _Grid) -> _Mask:
    """Draw skin, fat, muscle and ribs, and return the space that they enclose."""
    x, y, z = grid
    waist = 1 - 0.05 * np.exp(-(((z + 0.3) / 0.5) ** 2))
    # A trunk is a little squarer than an ellipse.
    radius = (np.abs(x / 0.94) ** 2.4 + np.abs(y / 0.88) ** 2.4) ** (1 / 2.4) / waist
    image[radius < 1] = _MUSCLE
    image[radius < 0.98] = _FAT
    image[radius < 0.89] = _MUSCLE
    cavity: _Mask = radius < 0.79
    image[cavity] = _FAT

    # Ribs slope down towards the front, and stop short of the midline there.
    height = z + 0.22 * y
    along_rib = (height % 0.19 - 0.095) / 0.04
    across_rib = (radius - 0.83) / 0.028
    image[(along_rib**2 + across_rib**2 < 1) & (height > -0.19) & (y < 0.55)] = _BONE
    return cavity


def _draw_back(image: _Field, grid: _Grid) -> _Mask:
    """Draw the spine and the muscles beside it, and return the space that they take."""
    mirrored = grid._replace(x=np.abs(grid.x))
    muscles = mirrored.column(0.16, -0.62, 0.16, 0.13)
    muscles |= mirrored.ellipsoid((0.2, -0.3, -1), (0.09, 0.12, 1.3))
    image[muscles] = _MUSCLE

    body = grid.column(0, -0.3, 0.12, 0.13)
    arch = grid.column(0, -0.49, 0.085, 0.09) | grid.column(0, -0.63, 0.022, 0.12)
    is_vertebra = (grid.z + 0.08) % 0.21 < 0.165
    image[body | arch] = _DISC
    image[(body | arch) & is_vertebra] = _BONE
    image[grid.column(0, -0.3, 0.095, 0.105) & is_vertebra] = _MARROW
    image[grid.column(0, -0.49, 0.05, 0.055)] = _SPINAL_CANAL
    return muscles | body | arch


def _draw_bowel(image: _Field, grid: _Grid, cavity: _Mask, rng: np.random.Generator) -> None:
    """Draw the stomach and loops of bowel, in which gas has risen to the front."""
    loops: list[tuple[_Triple, _Triple]] = [((-0.33, 0.27, 0.62), (0.22, 0.27, 0.33))]
    for _ in range(26):
        centre = (rng.uniform(-0.55, 0.55), rng.uniform(0.12, 0.5), rng.uniform(-1, 0.15))
        radii = (rng.uniform(0.07, 0.15), rng.uniform(0.08, 0.12), rng.uniform(0.1, 0.3))
        loops.append((centre, radii))
    for index, (centre, radii) in enumerate(loops):
        distance = grid.distance(centre, radii)
        image[cavity & (distance < 1)] = _BOWEL
        if index % 3 == 0:
            image[cavity & (distance < 0.8) & (grid.y > centre[1])] = _GAS


def _draw_organs(
    image: _Field, label: NDArray[np.uint8], grid: _Grid, cavity: _Mask, rng: np.random.Generator
) -> None:
    def draw(name: str, organ: _Mask, density: int) -> None:
        image[organ & cavity] = density
        label[organ & cavity] = LABELS[name]

    own = grid.jittered(rng)
    right_lobe = own.ellipsoid((0.46, 0.03, 0.5), (0.33, 0.56, 0.46))
    left_lobe = own.ellipsoid((0.17, 0.36, 0.6), (0.38, 0.24, 0.26))
    draw("liver", right_lobe | left_lobe, _LIVER)

    own = grid.jittered(rng)
    hollow = own.ellipsoid((-0.33, 0.0, 0.45), (0.17, 0.24, 0.4))
    draw("spleen", own.ellipsoid((-0.52, -0.2, 0.5), (0.19, 0.3, 0.29)) & ~hollow, _SPLEEN)

    # The liver pushes the right kidney down.
    for name, side, z in (("right kidney", 1, -0.22), ("left kidney", -1, -0.1)):
        own = grid.jittered(rng)
        distance = own.distance((0.42 * side, -0.27, z), (0.15, 0.18, 0.31))
        outside_hilum = ~own.ellipsoid((0.32 * side, -0.18, z), (0.1, 0.08, 0.12))
        draw(name, (distance < 1) & outside_hilum, _KIDNEY_CORTEX)
        draw(name, (distance < 0.65) & outside_hilum, _KIDNEY_MEDULLA)

    draw("aorta", grid.jittered(rng).column(-0.08, -0.06, 0.06, 0.072), _BLOOD)


def _soften_edges(image: _Field) -> _Field:
    """Blur each axial slice a little, as a scanner does."""
    padded = np.pad(image, ((1, 1), (1, 1), (0, 0)), mode="edge")
    neighbours = padded[:-2, 1:-1] + padded[2:, 1:-1] + padded[1:-1, :-2] + padded[1:-1, 2:]
    return np.asarray(0.72 * image + 0.07 * neighbours, dtype=np.float32)
