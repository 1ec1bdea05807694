"""What Python adds to the crops that another array guides, and to the indices of a label."""

from typing import Any

from voxaug.transforms import _monai
from voxaug.transforms._classes import behaviour_of
from voxaug.transforms._native import ARRAY_KEY, Native
from voxaug.transforms._random import Random


class _GuidedCrop(Random, _monai.MultiSampleTrait):
    """In the array form, the arguments that only Python knows are arrays that guide the crop."""

    _array_form_fuses = False

    def _call(self, img: Any, randomize: bool = True, lazy: Any = None, **given: Any) -> Any:
        if randomize:
            merged = {
                name: self.__dict__[name] if given.get(name) is None else given[name]
                for name, parameter in self._parameters.items()
                if parameter.is_python_only
            }
            self._guides = {name: guide for name, guide in merged.items() if guide is not None}
        guides = self.__dict__.get("_guides", {})
        sample = {ARRAY_KEY: next(iter(guides.values()), None) if img is None else img, **guides}
        keys = {"w_key" if name == "weight_map" else f"{name}_key": name for name in guides}
        with self._taped(replay=not randomize):
            return self._arrays_of(self._run(sample, lazy, **keys))


@behaviour_of("RandCropByPosNegLabel")
class _RandCropByPosNegLabel(_GuidedCrop):
    def randomize(
        self, label: Any = None, fg_indices: Any = None, bg_indices: Any = None, image: Any = None
    ) -> None:
        """Draw the centres for later calls with `randomize=False`."""
        self._call(None, label=label, image=image, fg_indices=fg_indices, bg_indices=bg_indices)


@behaviour_of("RandCropByLabelClasses")
class _RandCropByLabelClasses(_GuidedCrop):
    def randomize(self, label: Any = None, indices: Any = None, image: Any = None) -> None:
        """Draw the centres for later calls with `randomize=False`."""
        self._call(None, label=label, image=image, indices=indices)


@behaviour_of("RandCropOversampled")
class _RandCropOversampled(_GuidedCrop):
    def randomize(self, label: Any = None, indices: Any = None) -> None:
        """Draw the place for later calls with `randomize=False`."""
        self._call(None, label=label, indices=indices)


@behaviour_of("RandWeightedCrop")
class _RandWeightedCrop(_GuidedCrop):
    def randomize(self, weight_map: Any = None) -> None:
        """Draw the centres for later calls with `randomize=False`."""
        self._call(None, weight_map=weight_map)


class _ToIndices(Native, _monai.MultiSampleTrait):
    _array_form_fuses = False

    def _index(self, label: Any, image: Any, output_shape: Any) -> Any:
        sample = {ARRAY_KEY: label, "image": image}
        return self._run(
            sample, image_key=None if image is None else "image", output_shape=output_shape
        )[0]


@behaviour_of("FgBgToIndices")
class _FgBgToIndices(_ToIndices):
    def __call__(self, label: Any, image: Any = None, output_shape: Any = None) -> Any:
        result = self._index(label, image, output_shape)
        return result["_fg_indices"], result["_bg_indices"]


@behaviour_of("ClassesToIndices")
class _ClassesToIndices(_ToIndices):
    def __call__(self, label: Any, image: Any = None, output_shape: Any = None) -> Any:
        return self._index(label, image, output_shape)["_cls_indices"]
