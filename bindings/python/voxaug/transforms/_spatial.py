"""What Python adds to the transforms that move voxels."""

from collections.abc import MutableMapping
from typing import Any

import numpy as np

from voxaug.transforms._arguments import converted
from voxaug.transforms._classes import behaviour_of
from voxaug.transforms._native import ARRAY_KEY, Dictionary, Native

_MAP_KEY = "voxaug.map"


@behaviour_of("Orientation")
class _Orientation(Native):
    _types = {"labels": "Iterable[Iterable[str]] | None"}

    def _to_native(self, arguments: dict[str, Any]) -> dict[str, Any]:
        if (labels := arguments["labels"]) is not None:
            labels = converted(self, "labels", labels, lambda ends: list(map(list, ends)), "pairs")
        return arguments | {"labels": labels}


@behaviour_of("Spacingd")
class _Spacingd(Dictionary):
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


@behaviour_of("ResampleToMatch")
class _ResampleToMatch(Native):
    _array_form_fuses = False

    def __call__(
        self,
        img: Any,
        img_dst: Any,
        mode: Any = None,
        padding_mode: Any = None,
        align_corners: bool | None = None,
        dtype: Any = None,
        lazy: bool | None = None,
    ) -> Any:
        sample = {ARRAY_KEY: img, "destination": img_dst}
        options = {"mode": mode, "padding_mode": padding_mode, "align_corners": align_corners}
        return self._run(sample, lazy, **options, dtype=dtype)[0][ARRAY_KEY]


@behaviour_of("SpatialResample")
class _SpatialResample(Native):
    _array_form_fuses = False

    def __call__(
        self,
        img: Any,
        dst_affine: Any = None,
        spatial_size: Any = None,
        mode: Any = None,
        padding_mode: Any = None,
        align_corners: bool | None = None,
        dtype: Any = None,
        lazy: bool | None = None,
    ) -> Any:
        sample = {ARRAY_KEY: img, "dst_affine": dst_affine}
        options = {"mode": mode, "padding_mode": padding_mode, "align_corners": align_corners}
        results = self._run(sample, lazy, **options, dtype=dtype, spatial_size=spatial_size)
        return results[0][ARRAY_KEY]


@behaviour_of("Resample")
class _Resample(Native):
    _array_form_fuses = False

    def __call__(
        self,
        img: Any,
        grid: Any = None,
        mode: Any = None,
        padding_mode: Any = None,
        dtype: Any = None,
        align_corners: bool | None = None,
    ) -> Any:
        if grid is None:
            return img
        options = {"mode": mode, "padding_mode": padding_mode, "align_corners": align_corners}
        return self._run({ARRAY_KEY: img, "grid": grid}, **options, dtype=dtype)[0][ARRAY_KEY]


@behaviour_of("RandSmoothDeform")
class _RandSmoothDeform(Native):
    def set_field_mode(self, mode: str) -> None:
        self.field_mode = mode

    def set_grid_mode(self, mode: str) -> None:
        self.grid_mode = mode


@behaviour_of("LabelPyramid")
class _LabelPyramid(Native):
    _array_form_fuses = False

    def __call__(self, img: Any) -> list[Any]:
        return list(self._run({ARRAY_KEY: img})[0].values())


@behaviour_of("Affine")
class _Affine(Native):
    image_only = True

    def _call(self, img: Any, **overrides: Any) -> Any:
        result = self._run({ARRAY_KEY: img}, **overrides)[0]
        if self.image_only:
            return result[ARRAY_KEY]
        kept = [*range(getattr(result[ARRAY_KEY], "spatial_ndim", 3)), 3]
        return result[ARRAY_KEY], np.array(result[_MAP_KEY])[np.ix_(kept, kept)]

    def _to_native(self, arguments: dict[str, Any]) -> dict[str, Any]:
        return arguments if self.image_only else arguments | {"map_key": _MAP_KEY}

    def _fuses(self) -> bool:
        return self.image_only
