"""What Python adds to the steps that load: MONAI's readers, and dictionaries of metadata."""

import re
from collections.abc import Mapping
from difflib import get_close_matches
from typing import Any

import numpy as np

from voxaug._errors import Error, UnsupportedError
from voxaug._image import Image
from voxaug.transforms._classes import behaviour_of
from voxaug.transforms._native import ARRAY_KEY, Dictionary, Native
from voxaug.transforms._readers import pixel_dtype, reader_arguments

_GEOMETRY_FIELDS = re.compile(r"srow_[xyz]|quatern_[bcd]|qoffset_[xyz]|dim|pixdim")


@behaviour_of("LoadImage")
class _LoadImage(Native):
    _types = {
        "reader": "object",
        "series_name": "str | int | None",
        "pixel_type": "object",
        "prune_meta_pattern": "Each[str] | None",
    }

    image_only: bool
    simple_keys: bool
    prune_meta_pattern: Any
    prune_meta_sep: str

    def __call__(self, filename: Any) -> Any:
        image, meta = self._load(filename, ARRAY_KEY)
        return image if self.image_only else (image, meta)

    def _load(self, filename: Any, key: Any) -> tuple[Any, dict[str, Any]]:
        # An override builds the step anew, and the array form has no other key to miss.
        alone = isinstance(self, Dictionary) or None
        image = source = self._run({key: filename}, allow_missing_keys=alone)[0][key]
        if not self.image_only and not hasattr(image, "meta"):
            # With tracking off, the image is a bare tensor and only an Image has the metadata.
            source = self._run({key: filename}, allow_missing_keys=alone, as_image=True)[0][key]
            del source.meta["applied_operations"]
        meta = getattr(source, "meta", {})
        for name in list(filter(self._prunes, meta)):
            del meta[name]
        if "affine" not in meta and not self.image_only:
            meta = meta | {"affine": source.affine}
        return image, meta

    def _prunes(self, name: str) -> bool:
        given = self.prune_meta_pattern
        patterns = [] if given is None else np.atleast_1d(given).tolist()
        if any(self.prune_meta_sep not in each and re.search(each, name) for each in patterns):
            return name != "affine"
        return bool(self.simple_keys and _GEOMETRY_FIELDS.fullmatch(name))

    def _to_native(self, arguments: dict[str, Any]) -> dict[str, Any]:
        try:
            chosen = reader_arguments(arguments["reader"])
        except UnsupportedError as error:
            raise UnsupportedError(f"{type(self).__name__}: {error}") from None
        for name, value in chosen.items():
            given = arguments[name]
            if name != "reader" and given not in (value, self._signature.parameters[name].default):
                raise Error(
                    f"{type(self).__name__}: {name}={given!r}, but the reader has {value!r}"
                )
        series = arguments["series_name"]
        arguments = arguments | {"series_name": "" if series is None else str(series)} | chosen
        return arguments | {"pixel_type": pixel_dtype(arguments["pixel_type"])}

    def _monai_can_run(self, error: Error, args: Any, kwargs: Mapping[str, Any]) -> bool:
        """MONAI passes any other keyword on to its readers, a misspelt one too."""
        own = [*self._signature.parameters]
        others = kwargs.keys() - own
        is_for_readers = others and not any(get_close_matches(name, own, 1, 0.8) for name in others)
        return isinstance(error, UnsupportedError) or bool(is_for_readers)

    def _fuses(self) -> bool:
        return self.image_only and not self.simple_keys and self.prune_meta_pattern is None


@behaviour_of("LoadImaged")
class _LoadImaged(Dictionary, _LoadImage):
    meta_keys: Any
    meta_key_postfix: str
    overwriting: bool

    def __call__(self, data: Any) -> Any:
        sample = self._as_dict(data)
        lacks_key = not self.allow_missing_keys and any(key not in sample for key in self.keys)
        if self._fuses() or lacks_key:
            return self._run(sample)[0]
        for key, meta_key in zip(self.keys, self._meta_keys(), strict=True):
            if key not in sample:
                continue
            sample[key], meta = self._load(sample[key], key)
            if not self.image_only:
                if meta_key in sample and not self.overwriting:
                    raise Error(
                        f"LoadImaged: the sample already has {meta_key!r}; set overwriting=True "
                        "to replace it"
                    )
                sample[meta_key] = meta
        return sample

    def _meta_keys(self) -> list[str]:
        count, given = len(self.keys), self.meta_keys
        names = [None] * count if given is None else np.atleast_1d(given).tolist()
        if len(names) != count:
            raise Error(f"LoadImaged: meta_keys needs one for each of {count} keys, got {given!r}")
        return [names[k] or f"{key}_{self.meta_key_postfix}" for k, key in enumerate(self.keys)]


@behaviour_of("LoadSegmentsd")
class _LoadSegmentsd(Dictionary):
    """Handles an image that an earlier call loaded.

    Only its metadata shows that its axes are still in the file's order.
    """

    image_key: Any

    def __call__(self, data: Any) -> Any:
        sample = self._as_dict(data)
        if not self._needs_python(sample):
            return self._run(sample)[0]
        image = sample[self.image_key]
        voxels = np.broadcast_to(np.uint8(0), (1, *image.meta["spatial_shape"]))
        if isinstance(image, Image):
            stand_in = Image(voxels, image.affine, {"space": image.meta.get("space", "RAS")})
        else:
            stand_in = type(image)(
                image.as_tensor().new_empty(()).expand(voxels.shape), meta=image.meta
            )
        return self._run(sample | {self.image_key: stand_in})[0] | {self.image_key: image}

    def _needs_python(self, sample: Any) -> bool:
        image = sample.get(self.image_key)
        loaded = tuple((getattr(image, "meta", None) or {}).get("spatial_shape", ()))
        return bool(loaded) and tuple(image.shape[: len(loaded)]) == loaded
