"""Transforms that move voxels."""

from collections.abc import MutableMapping
from typing import Any

from voxaug.transforms._arguments import converted
from voxaug.transforms._invertible import Invertible
from voxaug.transforms._native import ARRAY_KEY, Dictionary, Native
from voxaug.transforms._random import Gated

__all__ = [
    "Flip",
    "Flipd",
    "Orientation",
    "Orientationd",
    "RandAxisFlip",
    "RandAxisFlipd",
    "RandFlip",
    "RandFlipd",
    "RandRotate90",
    "RandRotate90d",
    "Rotate90",
    "Rotate90d",
    "Spacing",
    "Spacingd",
    "Transpose",
    "Transposed",
]


class Flip(Invertible):
    """Reverse the axes `spatial_axis`, or all spatial axes if it is None."""


class Flipd(Dictionary, Flip): ...


class RandFlip(Gated, Invertible):
    """With probability `prob`, reverse the axes `spatial_axis` (all of them if it is None)."""


class RandFlipd(Dictionary, RandFlip): ...


class RandAxisFlip(Gated, Invertible):
    """With probability `prob`, reverse one spatial axis, each with the same chance."""


class RandAxisFlipd(Dictionary, RandAxisFlip): ...


class Transpose(Native):
    """Reorder all axes, the channels included, by `indices`. None reverses them.

    The affine stays as it is, so this is for arrays that are laid out wrongly, not for geometry.
    """


class Transposed(Dictionary, Invertible, Transpose): ...


class Rotate90(Invertible):
    """Turn by `k` quarters, from the first of `spatial_axes` towards the second."""


class Rotate90d(Dictionary, Rotate90): ...


class RandRotate90(Gated, Invertible):
    """With probability `prob`, turn by 1 to `max_k` quarters in the plane of `spatial_axes`."""


class RandRotate90d(Dictionary, RandRotate90): ...


class Orientation(Invertible):
    """Flip and permute the axes until they run as `axcodes` says. No voxel is resampled.

    Args:
        axcodes: where each axis should point, such as "RAS" for right, anterior and superior.
        as_closest_canonical: follow the world's own axes instead.
        labels: the codes for the negative and positive end of each world axis.
    """

    def _to_native(self, arguments: dict[str, Any]) -> dict[str, Any]:
        if (labels := arguments["labels"]) is not None:
            labels = converted(self, "labels", labels, lambda ends: list(map(list, ends)), "pairs")
        return arguments | {"labels": labels}


class Orientationd(Dictionary, Orientation): ...


_SPACING = (
    "pixdim diagonal mode padding_mode align_corners dtype scale_extent recompute_affine "
    "min_pixdim max_pixdim"
)


class Spacing(Invertible):
    """Resample to the voxel size `pixdim`. An axis of n voxels gets round((n - 1) old / new + 1).

    Args:
        pixdim: the last value serves any further axes. Zero or less keeps an axis's spacing.
        diagonal: whether the new grid runs along the world's axes instead of the image's.
        mode, padding_mode: as for `Affine`.
        align_corners: whether the image ends at its outer voxels' centres instead of their faces.
        dtype: the precision in which ties between voxels fall.
        scale_extent: whether the size follows from the voxels' faces: round(n old / new).
        recompute_affine: replace the affine by the bare map from new voxels to old.
        min_pixdim, max_pixdim: an axis whose spacing lies between these keeps it.
    """

    _array_order = f"{_SPACING} lazy"
    _dictionary_order = f"keys {_SPACING} ensure_same_shape allow_missing_keys lazy"

    def __call__(
        self,
        data_array: Any,
        mode: Any = None,
        padding_mode: Any = None,
        align_corners: bool | None = None,
        dtype: Any = None,
        scale_extent: bool | None = None,
        output_spatial_shape: Any = None,
        lazy: bool | None = None,
    ) -> Any:
        return self._run(
            {ARRAY_KEY: data_array},
            lazy,
            mode=mode,
            padding_mode=padding_mode,
            align_corners=align_corners,
            dtype=dtype,
            scale_extent=scale_extent,
            output_spatial_shape=output_spatial_shape,
        )[0][ARRAY_KEY]


class Spacingd(Dictionary, Spacing):
    _watches_input = True

    def __call__(self, data: Any, lazy: bool | None = None) -> Any:
        result = super().__call__(data, lazy)
        for key, meta_key in self._meta_dictionaries(result):
            result[meta_key] = {**result[meta_key], **result[key].meta}
        return result

    def _needs_python(self, sample: Any) -> bool:
        return bool(self._meta_dictionaries(sample))

    def _meta_dictionaries(self, sample: Any) -> list[tuple[Any, str]]:
        """Copies of a key's metadata, such as `LoadImaged(image_only=False)` leaves in a sample."""
        pairs = [(key, f"{key}_meta_dict") for key in self.keys if hasattr(sample.get(key), "meta")]
        return [pair for pair in pairs if isinstance(sample.get(pair[1]), MutableMapping)]
