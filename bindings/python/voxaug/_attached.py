"""Boxes and points that are attached to an image."""

from collections.abc import Hashable, Iterable, Mapping
from enum import IntEnum
from typing import Any

import numpy as np

from voxaug._errors import Error
from voxaug._image import Wrapped

_UNCHANGED = 1e-3
"""Affines that differ by less than this many millimetres count as equal, as in C++."""


class _Kind(IntEnum):
    """The values of `Attachment::Kind` in C++."""

    BOXES = 0
    ELLIPSOIDS = 1
    POINTS = 2


class Attached(Wrapped):
    """Coordinates in the voxels of the image that a sample holds under `image_key`."""

    _memory: tuple[Any, ...] = ()
    """Set by C++: the image's shape and affine after the last native step, and oriented boxes."""

    def __init__(
        self, array: Any, image_key: Hashable = "image", label_keys: str | Iterable[Hashable] = ()
    ) -> None:
        super().__init__(array)
        self.image_key = image_key
        self.label_keys = (label_keys,) if isinstance(label_keys, str) else tuple(label_keys)

    def __len__(self) -> int:
        return len(self.array)

    def __repr__(self) -> str:
        return f"<{type(self).__name__} of shape {self.shape} on {self.image_key!r}>"

    def _foreign_change(self, image: Any) -> str | None:
        """How `image` has changed since the last native step, for an error message.

        None if it has not.
        """
        if not self._memory:
            return None
        shape, affine, _ = self._memory
        now = tuple(getattr(image, "shape", ()))[1:]
        if len(now) != len(shape):
            return None
        if now != shape:
            return f"spatial shape from {shape} to {now}"
        if affine is None or not hasattr(image, "affine"):
            return None
        given = np.array(image.affine.tolist())
        axes = [*range(len(given) - 1), 3]
        then = np.frombuffer(affine).reshape(4, 4)[np.ix_(axes, axes)]
        # The identity is all that remains of an affine once an array has been stripped of it.
        is_kept = any(
            np.allclose(given, other, rtol=0, atol=_UNCHANGED)
            for other in (then, np.eye(len(axes)))
        )
        return None if is_kept else "affine"


class Boxes(Attached):
    """Boxes that are attached to an image, so that every native transform moves them with it.

    A transform need not list the boxes among its keys. DLPack consumers and `numpy.asarray` see the
    array.

    Attributes:
        array: (N, 4) or (N, 6) corners, in the order of the axes. Voxel i covers [i, i + 1).
        image_key: the key of the image in the sample.
        label_keys: the keys of other items that have a row for each box, such as classes.
            `Compose.batch` gives a list for each of them instead of stacking it.
        ellipsoid: whether each box is transformed as the ellipsoid that fills it. The result is
            then tighter after a rotation.
    """

    __module__ = "voxaug"

    def __init__(
        self,
        array: Any,
        image_key: Hashable = "image",
        label_keys: str | Iterable[Hashable] = (),
        ellipsoid: bool = False,
    ) -> None:
        super().__init__(array, image_key, label_keys)
        self.ellipsoid = ellipsoid

    @property
    def _kind(self) -> int:
        return _Kind.ELLIPSOIDS if self.ellipsoid else _Kind.BOXES


class Points(Attached):
    """Points that are attached to an image, as `Boxes` are.

    The array is (..., N, 2) or (..., N, 3), in the order of the axes. Voxel i is centred on i. A
    point that is NaN stays NaN.
    """

    __module__ = "voxaug"

    _kind = _Kind.POINTS


def has_attached(*samples: dict[Any, Any]) -> bool:
    kinds = {type(value) for sample in samples for value in sample.values()}
    return any(issubclass(kind, Attached) for kind in kinds)


def require_images_unmoved(data: Any, step: str) -> None:
    """Raise if a foreign step moved an image with attachments. Native steps check their own."""
    if isinstance(data, list):
        is_plain = set(map(type, data)) == {dict} and not has_attached(*data)
        for sample in () if is_plain else data:
            require_images_unmoved(sample, step)
    elif isinstance(data, Mapping):
        for key, value in data.items():
            if isinstance(value, Attached) and (
                change := value._foreign_change(data.get(value.image_key))
            ):
                raise Error(
                    f"{step}: key {key!r}: its image {value.image_key!r} has changed its {change} "
                    "in a step that cannot be followed, such as a foreign one"
                )


def attach(
    array: Any, kind: int, image_key: str, label_keys: list[str], memory: tuple[Any, ...]
) -> Attached:
    """Makes the Python object for boxes or points that C++ returns."""
    attached = (
        Points(array, image_key, label_keys)
        if kind == _Kind.POINTS
        else Boxes(array, image_key, label_keys, kind == _Kind.ELLIPSOIDS)
    )
    attached._memory = memory
    return attached
