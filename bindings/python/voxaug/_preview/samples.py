"""Finds the image, the label and the boxes in a sample, and cuts them into upright planes."""

import os
import warnings
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voxaug._attached import Boxes
from voxaug._collate import patches_of
from voxaug._errors import Error
from voxaug._preview.planes import Plane, Volume, cut, steps_of
from voxaug._reprs import counted
from voxaug._to_numpy import ras_affine, to_numpy
from voxaug._volume import is_array

_Array = NDArray[Any]

_PICTURES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff")
"""These have no patient orientation. Their x runs to the right and their y down."""

_ROWS_AND_COLUMNS = np.eye(4)[[1, 0, 2, 3]] * [-1, -1, 1, 1]
"""The affine with which a 2D array's first axis runs down, and its second to the right."""


@dataclass(frozen=True)
class Keys:
    """Where a sample has what is drawn. A sample that is no dictionary is the image itself."""

    image: Hashable
    label: Hashable | None
    boxes: Hashable | None

    def find_image(self, sample: Any) -> Any:
        return sample.get(self.image) if isinstance(sample, Mapping) else sample

    def image_of(self, sample: Any) -> Any:
        image = self.find_image(sample)
        if isinstance(sample, Mapping) and self.image not in sample:
            raise Error(f"the chain leaves no {self.image!r}, only {list(sample)}")
        if not is_array(image):
            raise Error(f"expected the chain to give an image, got {type(image).__name__}")
        if len(image.shape) not in (3, 4) or 0 in image.shape:
            raise Error(
                f"expected channels and two or three axes to draw, got {tuple(image.shape)}"
            )
        return image

    def label_of(self, sample: Any) -> Any:
        """The label map, or the finest of a pyramid.

        None for class labels of an image or of boxes.
        """
        labels = patches_of(sample.get(self.label)) if isinstance(sample, Mapping) else []
        has_voxels = labels and is_array(labels[0]) and len(labels[0].shape) > 1
        return labels[0] if has_voxels else None

    def boxes_of(self, sample: Any) -> list[Any]:
        return [
            value
            for key, value in (sample.items() if isinstance(sample, Mapping) else ())
            if key == self.boxes or (isinstance(value, Boxes) and value.image_key == self.image)
        ]


class Cutter:
    """Cuts samples into planes, all turned as the whole image has to be to stand upright.

    Args:
        given: the sample before the chain.
        whole: the sample after the steps that are not random.
        latest: its earlier states, from the last step back. They are computed only if needed.
        earliest: the same from the first step on.
    """

    def __init__(
        self,
        keys: Keys,
        channel: int | None,
        given: Any,
        whole: Any,
        latest: Iterable[Any],
        earliest: Iterable[Any],
    ) -> None:
        self._keys, self._channel = keys, channel
        source, image = keys.find_image(given), keys.image_of(whole)
        files = _files_of(source) or _files_of(image)
        self._rank = len(image.shape) - 1
        is_picture = bool(files) and files[0].lower().endswith(_PICTURES)
        # MONAI gives a plain array the identity, which says nothing about the patient.
        known = ras_affine(image if source is None else source)
        is_bare = not files and (known is None or np.array_equal(known, np.eye(4)))
        is_bare_2d = is_bare and self._rank == 2
        self._has_sides = not (is_picture or is_bare)
        self._colour_counts = (3, 4) if is_picture and len(files) == 1 else (3,) * is_bare_2d

        # A step such as ToNumpyd drops the affine, and then the last one known has to serve.
        own = ras_affine(image)
        self._affine = self._first_affine(latest, np.eye(4)) if own is None else own
        self._upright = _ROWS_AND_COLUMNS if is_bare_2d else self._affine.copy()
        if is_picture:
            # Readers disagree on which way a picture's axes run, so go by how it was loaded.
            steps = np.diag(self._first_affine(earliest, self._affine))[:3]
            self._upright[:3] *= np.where(steps < 0, 1, -1)[:, None]
        _warn_of_another_grid(image, keys.label_of(whole))

    def planes(self, sample: Any) -> list[Plane]:
        held = self._keys.image_of(sample)
        image, affine = to_numpy(held), ras_affine(held)
        shape, rank = image.shape[1:], image.ndim - 1
        volume = Volume(
            np.moveaxis(image[self._shown_channels(len(image))], 0, -1).reshape(
                *(*shape, 1)[:3], -1
            ),
            _classes(self._keys.label_of(sample), shape).reshape((*shape, 1)[:3]),
            _corners(self._keys.boxes_of(sample), rank),
            steps_of(self._affine if affine is None else affine, rank),
        )
        # The affine of a slice no longer says across which axis it was cut.
        lettered = affine is not None and self._has_sides and rank == self._rank
        return cut(volume, steps_of(self._upright, rank), lettered=lettered)

    def describe(self, sample: Any) -> str:
        """Its size in voxels, and which channel is shown if there is a choice."""
        count, *shape = self._keys.image_of(sample).shape
        shown = self._shown_channels(count)
        size = "x".join(map(str, shape))
        is_one_of_several = count > 1 and shown.stop - shown.start == 1
        return f"{size}, channel {shown.start} of {count}" if is_one_of_several else size

    def _first_affine(self, samples: Iterable[Any], default: _Array) -> _Array:
        affines = (ras_affine(self._keys.find_image(sample)) for sample in samples)
        return next((affine for affine in affines if affine is not None), default)

    def _shown_channels(self, count: int) -> slice:
        if self._channel is None:
            return slice(0, 3 if count in self._colour_counts else 1)
        if not 0 <= self._channel < count:
            raise Error(
                f"there is no channel {self._channel}: the image has {counted(count, 'channel')}"
            )
        return slice(self._channel, self._channel + 1)


def _files_of(image: Any) -> list[str]:
    """The files that `image` names, or that it was loaded from."""
    names = getattr(image, "meta", {}).get("filename_or_obj") if is_array(image) else image
    return [os.fsdecode(name) for name in patches_of(names) if isinstance(name, str | os.PathLike)]


def _classes(given: Any, shape: tuple[int, ...]) -> _Array:
    if given is None:
        return np.zeros(shape, np.uint8)
    label = to_numpy(given)
    if shape not in (label.shape, label.shape[1:]):
        raise Error(f"the label has the shape {label.shape}, but the image has {shape}")
    channels = label.reshape(-1, *shape)
    if len(channels) == 1:
        return np.asarray(np.rint(np.nan_to_num(channels[0])).clip(0))
    masks = channels > 0.5
    if (masks.sum(axis=0) == 1).all():
        return np.asarray(masks.argmax(axis=0))
    # Regions may nest, so the smaller go on top.
    classes = np.zeros(shape, np.int32)
    for number in np.argsort([-np.count_nonzero(mask) for mask in masks], kind="stable"):
        classes[masks[number]] = number + 1
    return classes


def _corners(sets: list[Any], rank: int) -> _Array:
    rows = [boxes for boxes in map(to_numpy, sets) if boxes.size]
    for boxes in rows:
        if boxes.shape[1:] != (2 * rank,):
            raise Error(f"expected {2 * rank} numbers for each box, got the shape {boxes.shape}")
    corners = np.zeros((sum(map(len, rows)), 2, 3))
    corners[:, 1] = 1
    if rows:
        corners[:, :, :rank] = np.concatenate(rows).reshape(-1, 2, rank)
    return corners


def _warn_of_another_grid(image: Any, label: Any) -> None:
    its_own, the_labels = ras_affine(image), ras_affine(label)
    if its_own is None or the_labels is None:
        return
    tolerance = 0.1 * np.linalg.norm(its_own[:3, :3], axis=0).min()
    if not np.allclose(its_own, the_labels, rtol=0, atol=tolerance):
        warnings.warn(
            "the image and its label have different affines; they are overlaid voxel by voxel, "
            "as a network would get them",
            stacklevel=5,
        )
