"""MONAI's transforms of boxes. A box is two corners in the order of the axes, end excluded."""

from collections.abc import Hashable, Iterable, Sequence
from typing import Any

import numpy as np

from voxaug import _core
from voxaug._errors import Error, UnsupportedError
from voxaug.transforms import _monai
from voxaug.transforms._arguments import converted, key_name, name_keys
from voxaug.transforms._invertible import Inversion, Invertible, Undoable, in_order
from voxaug.transforms._native import ARRAY_KEY, Dictionary, Native
from voxaug.transforms._random import Gated, Random
from voxaug.transforms._rows import DropsRows

__all__ = [
    "AffineBox",
    "AffineBoxToImageCoordinated",
    "AffineBoxToWorldCoordinated",
    "BoxToMask",
    "BoxToMaskd",
    "ClipBoxToImage",
    "ClipBoxToImaged",
    "ConvertBoxMode",
    "ConvertBoxModed",
    "ConvertBoxToStandardMode",
    "ConvertBoxToStandardModed",
    "MaskToBox",
    "MaskToBoxd",
    "RandCropBoxByPosNegLabeld",
    "RandFlipBoxd",
    "RandRotateBox90d",
    "RandZoomBoxd",
    "StandardizeEmptyBox",
    "StandardizeEmptyBoxd",
]


def _as_tuple(keys: Any) -> tuple[Any, ...]:
    is_many = isinstance(keys, Iterable) and not isinstance(keys, str | bytes)
    return tuple(keys) if is_many else (keys,)


class _OnBoxes(Dictionary, base=True):
    """A dictionary form that has `box_keys` and the like in the place of `keys`."""

    _main_keys = "box_keys"
    """The arguments that make up what MONAI calls `keys`."""

    @property
    def keys(self) -> tuple[Hashable, ...]:
        names = self._main_keys.split()
        return tuple(key for name in names for key in _as_tuple(self.__dict__[name]))

    def _key_arguments(self) -> list[str]:
        return [
            name
            for name in self._signature.parameters
            if name.endswith("_keys") and name != "allow_missing_keys"
        ]

    def _all_keys(self) -> list[Any]:
        keys = [key for name in self._key_arguments() for key in _as_tuple(self.__dict__[name])]
        return [*super()._all_keys(), *keys]

    def _to_native(self, arguments: dict[str, Any]) -> dict[str, Any]:
        if not self.keys:
            raise Error(f"{type(self).__name__}: {self._main_keys.split()[0]} needs a key")
        key_names = name_keys(self._all_keys())
        for name in self._key_arguments():
            if (given := arguments[name]) is not None:
                names = [key_name(key, key_names) for key in _as_tuple(given)]
                arguments[name] = names[0] if _as_tuple(given) == (given,) else names
        return super()._to_native(arguments)


class _InvertibleOnBoxes(_OnBoxes, Invertible, base=True): ...


class _ArrayForm(_monai.Transform):
    """An array form whose arguments are not those of the dictionary form, which it calls."""

    def __init_subclass__(cls) -> None:
        super().__init_subclass__()
        if cls.__module__ == __name__:
            cls.__module__ = "voxaug.transforms"


def _image_of(spatial_size: Sequence[int] | int, boxes: Any) -> Any:
    """An array of that spatial shape, without any voxel."""
    size = np.atleast_1d(np.asarray(spatial_size)).tolist()
    return np.empty((0, *(size if len(size) > 1 else size * (boxes.shape[-1] // 2))), np.uint8)


class _WithModes(Native, base=True):
    def _to_native(self, arguments: dict[str, Any]) -> dict[str, Any]:
        modes = {name: mode for name, mode in arguments.items() if name.endswith("mode")}
        named = {name: self._name_of(mode) for name, mode in modes.items()}
        return super()._to_native(arguments | named)

    def _name_of(self, mode: Any) -> Any:
        if not hasattr(mode, "get_name"):
            return mode
        if mode.__module__ != "monai.data.box_utils":
            raise UnsupportedError(f"{type(self).__name__}: {mode} is not one of MONAI's modes")
        return mode.get_name(3)

    def __call__(self, boxes: Any) -> Any:
        return self._call(boxes)


class ConvertBoxMode(_WithModes):
    """Rewrite boxes from one layout in another.

    A mode is "xyzxyz" (corners, which None means too), "xxyyzz", "xyxyzz", "xyzwhd" (a corner and
    the size) or "cccwhd" (the centre and the size), its name for 2D, or MONAI's class for it.
    """


class ConvertBoxModed(_InvertibleOnBoxes, ConvertBoxMode): ...


class ConvertBoxToStandardMode(_WithModes):
    """Rewrite boxes of `mode` as corners. `ConvertBoxMode` lists the modes."""


class ConvertBoxToStandardModed(_InvertibleOnBoxes, ConvertBoxToStandardMode): ...


class StandardizeEmptyBoxd(_OnBoxes, Undoable):
    """Give an array without boxes the shape (0, 4) or (0, 6), to suit the image."""

    _kind = "StandardizeEmptyBox"

    def _for_inverse(self, inversion: Inversion) -> _core.Transform:
        return in_order([])


class StandardizeEmptyBox(_ArrayForm):
    """Give an array without boxes the shape (0, 2 * `spatial_dims`)."""

    def __init__(self, spatial_dims: int) -> None:
        self.spatial_dims = spatial_dims

    def __call__(self, boxes: Any) -> Any:
        sample = {"boxes": boxes, "image": np.empty((0,) * (self.spatial_dims + 1))}
        return StandardizeEmptyBoxd("boxes", "image")(sample)["boxes"]


class AffineBox(Native):
    """Replace each box by the least one around all its corners after an affine."""

    def __call__(self, boxes: Any, affine: Any = None) -> Any:
        return self._run({ARRAY_KEY: boxes}, affine=affine)[0][ARRAY_KEY]


class AffineBoxToImageCoordinated(_InvertibleOnBoxes):
    """Take boxes from the world into the voxels of an image, by the opposite of its affine.

    Args:
        image_meta_key: a dictionary with the "affine", if the image is a bare array. By default
            the image's key and `image_meta_key_postfix`.
        affine_lps_to_ras: whether the world of the boxes is LPS, and that of the affine RAS.
    """

    _kind = "AffineBoxToImageCoordinate"


class AffineBoxToWorldCoordinated(AffineBoxToImageCoordinated):
    """Take boxes from the voxels of an image into the world. The opposite of its base class."""

    _kind = "AffineBoxToWorldCoordinate"


class _WithLabels(_OnBoxes, DropsRows, base=True):
    def _carried_keys(self) -> Iterable[Any]:
        keys = _as_tuple(self.__dict__["label_keys"])
        return converted(self, "label_keys", keys, dict.fromkeys, "hashable keys")


class ClipBoxToImaged(_WithLabels):
    """Cut boxes to their image.

    Args:
        label_keys: what has a row for each box: arrays, lists and stacks of masks, on any device.
        remove_empty: whether boxes that end up thinner than a voxel go, with those rows.
    """

    _kind = "ClipBoxToImage"


class ClipBoxToImage(_ArrayForm):
    """Cut boxes to a spatial size. With `remove_empty`, those thinner than a voxel then go."""

    def __init__(self, remove_empty: bool = False) -> None:
        self.remove_empty = remove_empty

    def __call__(self, boxes: Any, labels: Any, spatial_size: Sequence[int] | int) -> Any:
        """The boxes that are left, and their rows of `labels`: an array, or a sequence of them."""
        is_one = hasattr(labels, "shape")
        named = {f"labels[{i}]": rows for i, rows in enumerate([labels] if is_one else labels)}
        clip = ClipBoxToImaged("boxes", list(named), "image", self.remove_empty)
        result = clip({"boxes": boxes, "image": _image_of(spatial_size, boxes), **named})
        kept = tuple(result[key] for key in named)
        return result["boxes"], kept[0] if is_one else kept


class RandFlipBoxd(_InvertibleOnBoxes, Gated):
    """`RandFlipd` for the `image_keys`, and for boxes in the images under `box_ref_image_keys`."""

    _kind = "RandFlipBox"
    _main_keys = "image_keys box_keys"


class RandRotateBox90d(_InvertibleOnBoxes, Gated):
    """`RandRotate90d` for the `image_keys`, and for boxes, as in `RandFlipBoxd`."""

    _kind = "RandRotateBox90"
    _main_keys = "image_keys box_keys"


class RandZoomBoxd(_InvertibleOnBoxes, Gated):
    """`RandZoomd` for the `image_keys`, and for boxes, as in `RandFlipBoxd`.

    The factors are rounded to give the nearest whole number of voxels.
    """

    _kind = "RandZoomBox"
    _main_keys = "image_keys box_keys"


class RandCropBoxByPosNegLabeld(_WithLabels, Random):
    """Cut `num_samples` patches that hold a box or are centred away from all, as `pos : neg`.

    The boxes of a patch are clipped to it. Those outside go, with their rows of the `label_keys`.
    No voxel is read, unless `thresh_image_key` is given.

    Args:
        whole_box: whether a positive patch holds all of a box that fits, or just a part of it.
        thresh_image_key: a negative patch is centred only where this is above `image_threshold`.
        fg_indices_key, bg_indices_key: centres to draw from instead, as from `FgBgToIndicesd`.
        allow_smaller: whether an axis shorter than the patch gives a shorter patch, not an error.
    """

    _kind = "RandCropBoxByPosNegLabel"
    _main_keys = "image_keys"
    _multiplies = True


class BoxToMaskd(_OnBoxes):
    """Paint each box into a channel of its own, in int16. `AttachBoxesd` moves boxes without that.

    Args:
        min_fg_label: the lowest class, which is painted as one more than the `background`.
        ellipse_mask: whether to paint the ellipsoid inside each box.
    """

    _kind = "BoxToMask"


class BoxToMask(_ArrayForm):
    """Paint the class of each box into a channel of its own, on `bg_label`, in int16."""

    def __init__(self, bg_label: int = -1, ellipse_mask: bool = False) -> None:
        self.bg_label = bg_label
        self.ellipse_mask = ellipse_mask

    def __call__(self, boxes: Any, labels: Any, spatial_size: Sequence[int] | int) -> Any:
        sample = {"boxes": boxes, "labels": labels, "image": _image_of(spatial_size, boxes)}
        options = {"ellipse_mask": self.ellipse_mask, "background": self.bg_label}
        paint = BoxToMaskd("boxes", "masks", "labels", "image", self.bg_label + 1, **options)
        return paint(sample)["masks"]


class MaskToBoxd(_OnBoxes):
    """Find the box and the class of each channel that is not empty. It undoes `BoxToMaskd`."""

    _kind = "MaskToBox"


class MaskToBox(_ArrayForm):
    """Find the box and the class of each channel that holds more than `bg_label`."""

    def __init__(
        self, bg_label: int = -1, box_dtype: Any = np.float32, label_dtype: Any = np.int64
    ) -> None:
        self.bg_label = bg_label
        self.box_dtype = box_dtype
        self.label_dtype = label_dtype

    def __call__(self, boxes_mask: Any) -> tuple[Any, Any]:
        types = {"box_dtype": self.box_dtype, "label_dtype": self.label_dtype}
        find = MaskToBoxd(
            "boxes", "masks", "labels", self.bg_label + 1, background=self.bg_label, **types
        )
        result = find({"masks": boxes_mask})
        return result["boxes"], result["labels"]
