"""Takes predictions back to the grid of the file that their image came from."""

import copy
import warnings
from collections.abc import Callable, Mapping
from typing import Any

import voxaug.transforms as T
from voxaug import _core
from voxaug._errors import Error, WrongTypeError
from voxaug._image import Image
from voxaug._records import is_loaded_record, require_used_up
from voxaug.transforms import _monai
from voxaug.transforms._arguments import require_callable
from voxaug.transforms._history import Histories, as_meta_tensor, beside, keeps_history
from voxaug.transforms._invertible import ALONE, Inversion
from voxaug.transforms._namesakes import StandIn
from voxaug.transforms._native import Keyed
from voxaug.transforms._types import Device, Each, Keys


def _checked(step: Any, transform: Any) -> Any:
    if not isinstance(transform, _monai.InvertibleTransform):
        raise WrongTypeError(f"{type(step).__name__}: transform has no inverse, got {transform!r}")
    return transform


def inverted(
    transform: Any,
    data: Any,
    nearest: bool,
    restore_values: bool,
    to_tensor: bool,
    around: _core.Around = ALONE,
) -> Any:
    inversion = Inversion(
        Histories(data),
        by_key=False,
        nearest=nearest,
        restores_values=restore_values,
        keeps_tensors=to_tensor,
    )
    return inversion.run(lambda inversion: inversion.step(transform), around)


def _detached(array: Any) -> Any:
    return array.detach() if getattr(array, "requires_grad", False) else array


def _delivered(array: Any, to_tensor: bool, device: Any, post_func: Any) -> Any:
    if to_tensor and _monai.INSTALLED and not keeps_history(array):
        array = T.ToTensor()(array)
    if device is not None:
        array = T.ToDevice(device)(array)
    return array if post_func is None else post_func(array)


def _described_as(prediction: Any, original: Any) -> Any:
    """The prediction's voxels, with the geometry and the history of `original`."""
    voxels = prediction.array if isinstance(prediction, Image) else prediction
    if isinstance(original, Image):
        image = Image(voxels, original.affine, dict(original.meta))
        # A record stands in for a MetaTensor too, which MONAI's own steps need.
        is_tensor = _monai.INSTALLED and not isinstance(prediction, Image)
        return as_meta_tensor(image) if is_tensor and is_loaded_record(original) else image
    import torch

    twin = torch.as_tensor(voxels).detach().as_subclass(type(original))
    twin.__dict__.update(original.__dict__)
    twin.meta = {name: copy.copy(value) for name, value in original.meta.items()}
    return twin


class Invert(StandIn):
    restore_values = False  # For a pickle from before the argument.

    def __init__(
        self,
        transform: Any = None,
        nearest_interp: bool = True,
        device: Device | None = None,
        post_func: Callable[[Any], Any] | None = None,
        to_tensor: bool = True,
        restore_values: bool = False,
    ) -> None:
        require_callable(self, "post_func", post_func)
        self.transform = _checked(self, transform)
        self.nearest_interp = nearest_interp
        self.device = device
        self.post_func = post_func
        self.to_tensor = to_tensor
        self.restore_values = restore_values

    def __call__(self, data: Any) -> Any:
        if not keeps_history(data):
            warnings.warn("Invert: the array has no history, and stays as it is", stacklevel=2)
            return data
        settings = self.nearest_interp, self.restore_values, self.to_tensor
        result = inverted(self.transform, _detached(data), *settings)
        return _delivered(result, self.to_tensor, self.device, self.post_func)


class Invertd(Keyed):
    def __init__(
        self,
        keys: Keys,
        transform: Any,
        orig_keys: Keys | None = None,
        meta_keys: Keys | None = None,
        orig_meta_keys: Keys | None = None,
        meta_key_postfix: Each[str] = "meta_dict",
        nearest_interp: Each[bool] = True,
        to_tensor: Each[bool] = True,
        device: Each[Device | None] = None,
        post_func: Each[Callable[[Any], Any] | None] = None,
        allow_missing_keys: bool = False,
        restore_values: Each[bool] = False,
    ) -> None:
        self.keys = self._as_keys(keys)
        self.allow_missing_keys = allow_missing_keys
        self.transform = _checked(self, transform)
        self.orig_keys = self.keys if orig_keys is None else self._per_key("orig_keys", orig_keys)
        self.meta_keys = self._per_key("meta_keys", meta_keys)
        self.orig_meta_keys = self._per_key("orig_meta_keys", orig_meta_keys)
        self.meta_key_postfix = self._per_key("meta_key_postfix", meta_key_postfix)
        self.nearest_interp = self._per_key("nearest_interp", nearest_interp)
        self.to_tensor = self._per_key("to_tensor", to_tensor)
        self.device = self._per_key("device", device)
        self.post_func = self._per_key("post_func", post_func)
        require_callable(self, "post_func", *self.post_func)
        self.restore_values = self._per_key("restore_values", restore_values)

    def __setstate__(self, state: dict[str, Any]) -> None:
        """A pickle may be older than `restore_values`."""
        self.__dict__.update({"restore_values": (False,) * len(state["keys"])} | state)

    def __call__(self, data: Any) -> Any:
        return self._call(data, {})

    def _call(self, data: Any, around: Mapping[Any, _core.Around]) -> Any:
        """`around` has the steps that are planned along with the inverse of each key."""
        result = self._as_dict(data)
        for k, key in list(self._present(data)):
            source = self.orig_keys[k]
            has_history_beside = source in data and beside(source) in data
            if not keeps_history(data.get(source)) and not has_history_beside:
                message = f"{source!r} is no array with a history, so {key!r} stays as it is"
                warnings.warn(f"Invertd: {message}", stacklevel=2)
                continue
            sample = self._invert(data, k, around.get(key, ALONE))
            array = sample[source]
            require_used_up(array, source)
            if key == source and beside(key) in sample:
                result[beside(key)] = sample[beside(key)]
            postfix = self.meta_key_postfix[k]
            if (self.orig_meta_keys[k] or f"{source}_{postfix}") in data:
                result[self.meta_keys[k] or f"{key}_{postfix}"] = getattr(array, "meta", {})
            result[key] = _delivered(array, self.to_tensor[k], self.device[k], self.post_func[k])
        return result

    def _invert(self, data: Any, k: int, around: _core.Around) -> Any:
        """A sample with the k-th prediction, inverted, in the place of its image."""
        key, source = self.keys[k], self.orig_keys[k]
        if keeps_history(data[source]):
            sample = {source: _described_as(data[key], data[source])}
        else:
            boxes = _detached(data[key])
            plain = boxes.as_tensor() if hasattr(boxes, "as_tensor") else boxes
            sample = {source: plain, beside(source): [*data[beside(source)]]}
        given, expected = (tuple(array.shape[1:]) for array in (sample[source], data[source]))
        if given != expected:
            raise Error(
                f"Invertd: the spatial shape of {key!r} is {given}, but that of {source!r} is "
                f"{expected}"
            )
        settings = self.nearest_interp[k], self.restore_values[k], self.to_tensor[k]
        return inverted(self.transform, sample, *settings, around)
