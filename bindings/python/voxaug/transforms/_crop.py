"""What Python adds to the crops and pads that need no draw."""

from typing import Any

import numpy as np

from voxaug._mistakes import missing_key, require_known_keywords
from voxaug.transforms._classes import behaviour_of
from voxaug.transforms._native import ARRAY_KEY, Dictionary, Native
from voxaug.transforms._selection import SELECTED_KEY, Selects
from voxaug.transforms._selection import is_positive as is_positive  # Old pickles look here.

_ROI = ("roi_center", "roi_size", "roi_start", "roi_end")


@behaviour_of("SpatialPad", "BorderPad", "DivisiblePad")
class _Pad(Native):
    def __call__(
        self, img: Any, *, mode: Any = None, lazy: bool | None = None, **pad_options: Any
    ) -> Any:
        require_known_keywords(type(self).__name__, pad_options, self._signature.parameters)
        return self._call(img, mode=mode, lazy=lazy, **pad_options)


@behaviour_of("SpatialCrop")
class _SpatialCrop(Native):
    _types = {"roi_slices": "Many[slice | Many[Int | None]] | None"}


@behaviour_of("SpatialCropd")
class _SpatialCropd(Dictionary):
    _types = dict.fromkeys(_ROI, "Each[Float] | str | None")

    def __call__(self, data: Any, lazy: bool | None = None) -> Any:
        sample = self._as_dict(data)
        region = {name: self._look_up(sample, key) for name, key in self._region_keys().items()}
        return self._run(sample, lazy, **region)[0]

    def _region_keys(self) -> dict[str, str]:
        return {name: self.__dict__[name] for name in _ROI if isinstance(self.__dict__[name], str)}

    def _look_up(self, sample: dict[Any, Any], key: str) -> Any:
        if key not in sample:
            raise missing_key(self, key, sample, " to give the region")
        value = sample[key]
        return np.round(np.ravel(value.tolist())) if hasattr(value, "tolist") else value

    def _to_native(self, arguments: dict[str, Any]) -> dict[str, Any]:
        # Until a sample gives the coordinates, any will do for checking the other arguments.
        return arguments | {name: 0 for name in _ROI if isinstance(arguments[name], str)}

    def _fuses(self) -> bool:
        return not self._region_keys()


@behaviour_of("CropForeground")
class _CropForeground(Selects):
    channel_indices: Any
    return_coords = False

    def __call__(
        self, img: Any, mode: Any = None, lazy: bool | None = None, **pad_options: Any
    ) -> Any:
        require_known_keywords(type(self).__name__, pad_options, self._signature.parameters)
        result = self._crop({ARRAY_KEY: img}, ARRAY_KEY, lazy, mode=mode, **pad_options)
        return (result[ARRAY_KEY], *self._box(result)) if self.return_coords else result[ARRAY_KEY]

    def compute_bounding_box(self, img: Any) -> tuple[Any, Any]:
        """The start and end of the box that a call would crop to."""
        return self._box(self._crop({ARRAY_KEY: img}, ARRAY_KEY, None))

    def _box(self, result: dict[Any, Any]) -> tuple[Any, Any]:
        return result["foreground_start_coord"], result["foreground_end_coord"]

    def _crop(
        self, sample: dict[Any, Any], source_key: Any, lazy: bool | None, **overrides: Any
    ) -> Any:
        if not self._selects_natively():
            source = self._item(sample, source_key)
            if self.channel_indices is not None:
                source = source[np.atleast_1d(self.channel_indices).tolist()]
            sample[SELECTED_KEY] = self.select_fn(source) != 0
        result = self._run(sample, lazy, **overrides)[0]
        result.pop(SELECTED_KEY, None)
        return result

    def _to_native(self, arguments: dict[str, Any]) -> dict[str, Any]:
        arguments = super()._to_native(arguments)
        if self._selects_natively():
            return arguments
        return arguments | {"source_key": SELECTED_KEY, "channel_indices": None}

    def _fuses(self) -> bool:
        return super()._fuses() and not self.return_coords


@behaviour_of("CropForegroundd")
class _CropForegroundd(Dictionary, _CropForeground):
    source_key: Any

    def __call__(self, data: Any, lazy: bool | None = None) -> Any:
        return self._crop(self._as_dict(data), self.source_key, lazy)


@behaviour_of("BoundingRect", "BoundingRectd")
class _BoundingRect(Selects):
    def _run(self, sample: Any, lazy: bool | None = None, **overrides: Any) -> list[Any]:
        if self._selects_natively():
            return super()._run(sample, lazy, **overrides)
        keys = sample.keys() & (self.keys if isinstance(self, Dictionary) else [ARRAY_KEY])
        masks = {key: self.select_fn(self._item(sample, key)) != 0 for key in keys}
        (result,) = super()._run(sample | masks, lazy, **overrides)
        return [result | sample if isinstance(self, Dictionary) else result]
