"""Lets a crop around a label use cached voxel indices, instead of searching the label each time."""

from typing import Any

import voxaug.transforms as T
from voxaug.transforms._copies import alias
from voxaug.transforms._stages import as_part


def take_indexing(rest: list[Any]) -> list[Any]:
    """If `rest` starts with a crop that searches its label, returns a step that does so once.

    That step can be cached. The crop in `rest` is replaced by one that takes its indices.
    """
    crop: Any = rest[0] if rest else None
    if type(crop) not in (T.RandCropByPosNegLabeld, T.RandCropByLabelClassesd) or not as_part(crop):
        return []
    if crop._twin and crop._twin.is_watched:  # The program may change it through a helper.
        return []
    given: dict[str, Any] = vars(crop)
    label = given["label_key"]
    if any(given.get(f"{kind}indices_key") is not None for kind in ("fg_", "bg_", "")):
        return []
    shared = {name: given[name] for name in ("image_key", "image_threshold")}
    if isinstance(crop, T.RandCropByPosNegLabeld):
        rest[0] = alias(
            crop, fg_indices_key=f"{label}_cached_fg", bg_indices_key=f"{label}_cached_bg"
        )
        return [T.FgBgToIndicesd(label, "_cached_fg", "_cached_bg", **shared)]
    shared |= {name: given[name] for name in ("num_classes", "max_samples_per_class")}
    rest[0] = alias(crop, indices_key=f"{label}_cached_classes")
    return [T.ClassesToIndicesd(label, "_cached_classes", **shared)]
