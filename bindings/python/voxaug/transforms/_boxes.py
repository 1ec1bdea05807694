"""What Python adds to the transforms of boxes and points, and the array forms that C++ lacks."""

from collections.abc import Hashable, Sequence
from typing import Any
from weakref import WeakKeyDictionary

import numpy as np

import voxaug.transforms as T
from voxaug import _core
from voxaug._attached import require_images_unmoved
from voxaug._errors import Error, UnsupportedError
from voxaug._settings import is_installed
from voxaug.transforms import _monai
from voxaug.transforms._arguments import as_tuple
from voxaug.transforms._classes import behaviour_of, native_class
from voxaug.transforms._invertible import Inversion, Undoable, in_order
from voxaug.transforms._namesakes import StandIn
from voxaug.transforms._native import Dictionary, Native
from voxaug.transforms._rows import DropsLabels
from voxaug.transforms._types import DType


@behaviour_of(
    "ConvertBoxModed",
    "ConvertBoxToStandardModed",
    "AffineBoxToImageCoordinated",
    "BoxToMaskd",
    "MaskToBoxd",
)
class _OnBoxes(Dictionary):
    """A dictionary form that has `box_keys` and the like in the place of `keys`."""

    _main_keys = "box_keys"
    """The arguments that make up what MONAI calls `keys`."""

    @property
    def keys(self) -> tuple[Hashable, ...]:
        names = self._main_keys.split()
        return tuple(key for name in names for key in as_tuple(self.__dict__[name]))

    def _to_native(self, arguments: dict[str, Any]) -> dict[str, Any]:
        if not self.keys:
            raise Error(f"{type(self).__name__}: {self._main_keys.split()[0]} needs a key")
        return super()._to_native(arguments)


# As in MONAI, the one derives from the other.
behaviour_of("AffineBoxToWorldCoordinated")(native_class("AffineBoxToImageCoordinated"))


def image_of(spatial_size: Sequence[int] | int, boxes: Any) -> Any:
    """An array with that spatial shape and no channels, which takes no memory."""
    size = np.atleast_1d(np.asarray(spatial_size)).tolist()
    return np.empty((0, *(size if len(size) > 1 else size * (boxes.shape[-1] // 2))), np.uint8)


_built: WeakKeyDictionary[object, tuple[object, Any]] = WeakKeyDictionary()


def step_for(owner: object, kind: Any, *args: Any, **kwargs: Any) -> Any:
    """The dictionary transform behind an array transform, cached since building it is slow."""
    arguments, step = _built.get(owner, (None, None))
    if arguments != (args, kwargs):
        step = kind(*args, **kwargs)
        _built[owner] = (args, kwargs), step
    return step


@behaviour_of("ConvertBoxMode", "ConvertBoxToStandardMode")
class _WithModes(Native):
    _types = dict.fromkeys(["mode", "src_mode", "dst_mode"], "str | MonaiBoxMode | None")

    def _to_native(self, arguments: dict[str, Any]) -> dict[str, Any]:
        modes = {name: self._name_of(arguments[name]) for name in self._types.keys() & arguments}
        return super()._to_native(arguments | modes)

    def _name_of(self, mode: Any) -> Any:
        if not hasattr(mode, "get_name"):
            return mode
        if mode.__module__ != "monai.data.box_utils":
            raise UnsupportedError(f"{type(self).__name__}: {mode} is not one of MONAI's modes")
        return mode.get_name(3)


@behaviour_of("StandardizeEmptyBoxd")
class _StandardizeEmptyBoxd(_OnBoxes, Undoable):
    def _for_inverse(self, inversion: Inversion) -> _core.Transform:
        return in_order([])


class StandardizeEmptyBox(StandIn):
    """Give an empty array of boxes the shape (0, 2 * `spatial_dims`).

    Args:
        spatial_dims: the number of spatial axes, 2 or 3.
    """

    def __init__(self, spatial_dims: int) -> None:
        self.spatial_dims = spatial_dims

    def __call__(self, boxes: Any) -> Any:
        if getattr(boxes, "shape", ())[:1] > (0,):
            return boxes
        sample = {"boxes": boxes, "image": np.empty((0,) * (self.spatial_dims + 1))}
        return step_for(self, T.StandardizeEmptyBoxd, "boxes", "image")(sample)["boxes"]


@behaviour_of("ClipBoxToImaged")
class _WithLabels(_OnBoxes, DropsLabels): ...


class ClipBoxToImage(StandIn):
    """Clip boxes to a spatial size."""

    def __init__(self, remove_empty: bool = False) -> None:
        self.remove_empty = remove_empty

    def __call__(self, boxes: Any, labels: Any, spatial_size: Sequence[int] | int) -> Any:
        """The boxes that are left, and their rows of `labels`: an array, or a sequence of them."""
        is_one = hasattr(labels, "shape")
        named = {f"labels[{i}]": rows for i, rows in enumerate([labels] if is_one else labels)}
        clip = step_for(self, T.ClipBoxToImaged, "boxes", list(named), "image", self.remove_empty)
        result = clip({"boxes": boxes, "image": image_of(spatial_size, boxes), **named})
        kept = tuple(result[key] for key in named)
        return result["boxes"], kept[0] if is_one else kept


@behaviour_of("FlipBoxd", "RotateBox90d", "ZoomBoxd")
@behaviour_of("RandFlipBoxd", "RandRotateBox90d", "RandZoomBoxd")
class _OnImagesAndBoxes(_OnBoxes):
    _main_keys = "image_keys box_keys"


@behaviour_of("RandCropBoxByPosNegLabeld")
class _RandCropBoxByPosNegLabeld(_WithLabels):
    _main_keys = "image_keys"
    _shows_multi_sample = False

    def _to_native(self, arguments: dict[str, Any]) -> dict[str, Any]:
        if arguments["whole_box"] and is_installed() and _monai.is_older_than("1.6"):
            raise UnsupportedError("MONAI before 1.6 draws other centres for whole_box")
        return super()._to_native(arguments)


class BoxToMask(StandIn):
    """Paint the class of each box into a channel of its own, in int16.

    Args:
        bg_label: the value of a mask outside its box.
    """

    def __init__(self, bg_label: int = -1, ellipse_mask: bool = False) -> None:
        self.bg_label = bg_label
        self.ellipse_mask = ellipse_mask

    def __call__(self, boxes: Any, labels: Any, spatial_size: Sequence[int] | int) -> Any:
        sample = {"boxes": boxes, "labels": labels, "image": image_of(spatial_size, boxes)}
        keys = "boxes", "masks", "labels", "image"
        paint = step_for(
            self,
            T.BoxToMaskd,
            *keys,
            self.bg_label + 1,
            self.ellipse_mask,
            background=self.bg_label,
        )
        return paint(sample)["masks"]


class MaskToBox(StandIn):
    """Find the box and the class of each channel that is not empty.

    Args:
        bg_label: the value of a mask outside its box.
    """

    def __init__(
        self, bg_label: int = -1, box_dtype: DType = np.float32, label_dtype: DType = np.int64
    ) -> None:
        self.bg_label = bg_label
        self.box_dtype = box_dtype
        self.label_dtype = label_dtype

    def __call__(self, boxes_mask: Any) -> tuple[Any, Any]:
        keys, dtypes = ("boxes", "masks", "labels"), (self.box_dtype, self.label_dtype)
        find = step_for(
            self, T.MaskToBoxd, *keys, self.bg_label + 1, *dtypes, background=self.bg_label
        )
        result = find({"masks": boxes_mask})
        return result["boxes"], result["labels"]


@behaviour_of("DetachCoordinatesd")
class _DetachCoordinatesd(Dictionary):
    def __call__(self, data: Any) -> Any:
        require_images_unmoved(data, type(self).__name__)
        return super().__call__(data)

    def _needs_python(self, sample: Any) -> bool:
        require_images_unmoved(sample, type(self).__name__)
        return False


@behaviour_of("ApplyTransformToPoints")
class _ApplyTransformToPoints(Native):
    _defaults = {"dtype": None}
