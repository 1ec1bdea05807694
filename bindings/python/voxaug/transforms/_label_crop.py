"""What Python adds to the crops that another array guides, and to the indices of a label."""

from typing import Any

from voxaug.transforms import _monai
from voxaug.transforms._classes import behaviour_of
from voxaug.transforms._native import ARRAY_KEY, Dictionary, Native
from voxaug.transforms._random import Random


class GuidedCrop(Random, _monai.MultiSampleTrait):
    """In the array form, the arguments that only Python knows are arrays that guide the crop."""

    def _cut(
        self, img: Any, guides: dict[str, Any], *, randomize: bool, lazy: bool | None
    ) -> list[Any]:
        if randomize:
            merged = {
                name: self.__dict__[name] if guide is None else guide
                for name, guide in guides.items()
            }
            self._guides = {name: guide for name, guide in merged.items() if guide is not None}
        guides = self.__dict__.get("_guides", {})
        sample = {
            ARRAY_KEY: next(iter(guides.values()), None) if img is None else img,
            **guides,
        }
        keys = {"w_key" if name == "weight_map" else f"{name}_key": name for name in guides}
        with self._taped(replay=not randomize):
            patches = self._run(sample, lazy, **keys)
        return [patch[ARRAY_KEY] for patch in patches]

    def _fuses(self) -> bool:
        return isinstance(self, Dictionary)


@behaviour_of("RandCropByPosNegLabel")
class _RandCropByPosNegLabel(GuidedCrop):
    def __call__(
        self,
        img: Any,
        label: Any = None,
        image: Any = None,
        fg_indices: Any = None,
        bg_indices: Any = None,
        randomize: bool = True,
        lazy: bool | None = None,
    ) -> list[Any]:
        guides = {
            "label": label,
            "image": image,
            "fg_indices": fg_indices,
            "bg_indices": bg_indices,
        }
        return self._cut(img, guides, randomize=randomize, lazy=lazy)

    def randomize(
        self, label: Any = None, fg_indices: Any = None, bg_indices: Any = None, image: Any = None
    ) -> None:
        """Draw the centres for later calls with `randomize=False`."""
        _RandCropByPosNegLabel.__call__(self, None, label, image, fg_indices, bg_indices)


@behaviour_of("RandCropByLabelClasses")
class _RandCropByLabelClasses(GuidedCrop):
    def __call__(
        self,
        img: Any,
        label: Any = None,
        image: Any = None,
        indices: Any = None,
        randomize: bool = True,
        lazy: bool | None = None,
    ) -> list[Any]:
        return self._cut(
            img,
            {"label": label, "image": image, "indices": indices},
            randomize=randomize,
            lazy=lazy,
        )

    def randomize(self, label: Any = None, indices: Any = None, image: Any = None) -> None:
        """Draw the centres for later calls with `randomize=False`."""
        _RandCropByLabelClasses.__call__(self, None, label, image, indices)


@behaviour_of("RandCropOversampled")
class _RandCropOversampled(GuidedCrop):
    def __call__(
        self,
        img: Any,
        label: Any = None,
        indices: Any = None,
        randomize: bool = True,
        lazy: bool | None = None,
    ) -> Any:
        return self._cut(img, {"label": label, "indices": indices}, randomize=randomize, lazy=lazy)[
            0
        ]

    def randomize(self, label: Any = None, indices: Any = None) -> None:
        """Draw the place for later calls with `randomize=False`."""
        _RandCropOversampled.__call__(self, None, label, indices)


class ToIndices(Native, _monai.MultiSampleTrait):
    def _index(self, label: Any, image: Any, output_shape: Any) -> Any:
        sample = {ARRAY_KEY: label, "image": image}
        return self._run(
            sample, image_key=None if image is None else "image", output_shape=output_shape
        )[0]

    def _fuses(self) -> bool:
        return isinstance(self, Dictionary)


@behaviour_of("FgBgToIndices")
class _FgBgToIndices(ToIndices):
    def __call__(self, label: Any, image: Any = None, output_shape: Any = None) -> Any:
        result = self._index(label, image, output_shape)
        return result["_fg_indices"], result["_bg_indices"]


@behaviour_of("ClassesToIndices")
class _ClassesToIndices(ToIndices):
    def __call__(self, label: Any, image: Any = None, output_shape: Any = None) -> Any:
        return self._index(label, image, output_shape)["_cls_indices"]


@behaviour_of("RandWeightedCrop")
class _RandWeightedCrop(GuidedCrop):
    def __call__(
        self, img: Any, weight_map: Any = None, randomize: bool = True, lazy: bool | None = None
    ) -> list[Any]:
        return self._cut(img, {"weight_map": weight_map}, randomize=randomize, lazy=lazy)

    def randomize(self, weight_map: Any = None) -> None:
        """Draw the centres for later calls with `randomize=False`."""
        _RandWeightedCrop.__call__(self, None, weight_map)
