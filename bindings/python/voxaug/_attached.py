"""Boxes and points that are attached to an image."""

from collections.abc import Hashable, Iterable, Mapping
from enum import IntEnum
from typing import Any

import numpy as np

from voxaug._errors import Error
from voxaug._image import Wrapped

_UNCHANGED = 1e-3
"""In millimetres, as in C++."""


class _Kind(IntEnum):
    """`Attachment::Kind`."""

    BOXES = 0
    ELLIPSOIDS = 1
    POINTS = 2


class Attached(Wrapped):
    """Coordinates in the voxels of the image that a sample holds under `image_key`."""

    _memory: tuple[Any, ...] = ()
    """What C++ remembers: the image's spatial shape and affine, and oriented boxes."""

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
        """What has become of `image` since a native step last saw them together."""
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
    """Boxes that every native transform moves along with their image, without naming them.

    DLPack consumers and `numpy.asarray` see the array.

    Attributes:
        array: (N, 4) or (N, 6) corners, in the order of the axes. Voxel i covers [i, i + 1).
        image_key: where the sample holds the image.
        label_keys: what else in it has a row for each box. `Compose.batch` does not stack those.
        ellipsoid: whether a box stands for the ellipsoid that fills it, which keeps it tight
            under a rotation.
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

    The array is (..., N, 2) or (..., N, 3), in the order of the axes. Voxel i is centred on i.
    A point that is NaN stays so.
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
    """For the native module."""
    attached = (
        Points(array, image_key, label_keys)
        if kind == _Kind.POINTS
        else Boxes(array, image_key, label_keys, kind == _Kind.ELLIPSOIDS)
    )
    attached._memory = memory
    return attached
