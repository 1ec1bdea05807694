"""The preprocessing and the resampling that a trained model's plans prescribe."""

import warnings
from collections.abc import Sequence
from inspect import signature
from typing import Any, NamedTuple

from nnunetv2.preprocessing.preprocessors.default_preprocessor import DefaultPreprocessor
from nnunetv2.preprocessing.resampling.default_resampling import determine_do_sep_z_and_axis
from nnunetv2.utilities.label_handling.label_handling import LabelManager

from voxaug._errors import Error

_SCHEMES = {f"{name}Normalization" for name in ("No", "CT", "ZScore", "RescaleTo01", "RGBTo01")}
_HIGHEST_ORDERS = {"data": (5, 5), "seg": (1, 0), "probabilities": (1, 1)}
"""The highest spline orders that we support, within slices and between thick slices."""


class Model(NamedTuple):
    """Spatial axes here are the network's, which are a scan's in the order `transpose_forward`."""

    plans: Any
    configuration: Any
    dataset: dict[str, Any]
    labels: Any

    @property
    def is_cascade(self) -> bool:
        return self.configuration.previous_stage_name is not None

    @property
    def channels(self) -> int:
        return len(self.configuration.normalization_schemes)

    def require_previous(self, masks: Any) -> None:
        if self.is_cascade and masks is None:
            stage = self.configuration.previous_stage_name
            raise Error(f"the model is a cascade, and needs the masks of its stage {stage}")
        if not self.is_cascade and masks is not None:
            raise Error("the model is no cascade, and cannot use the masks of a previous stage")

    def spacings(self, properties: dict[str, Any]) -> tuple[list[float], list[float]]:
        """The spacing of a scan, and of the network's input.

        A 2D network keeps the slice spacing.
        """
        own = [properties["spacing"][axis] for axis in self.plans.transpose_forward]
        wanted = self.configuration.spacing
        return own, [*own[: len(own) - len(wanted)], *wanted]

    def resizing(
        self, kind: str, shape: Sequence[int], spacings: Sequence[Sequence[float]]
    ) -> dict[str, Any] | None:
        """The settings for C++ of "data", "seg" or "probabilities". None means no resampling."""
        name, given = self._resampler(kind)
        if name == "no_resampling_hack":
            return None
        limit = given["separate_z_anisotropy_threshold"]
        _, axis = determine_do_sep_z_and_axis(given["force_separate_z"], *spacings, limit)
        return {
            "shape": [*map(int, shape)],
            "order": given.get("order", 1),
            "thick_axis": None if axis is None else int(axis),
            "thick_order": given.get("order_z", 0),
            "as_torch": name == "resample_torch_fornnunet",
        }

    def prepares_natively(self) -> bool:
        preprocessor = self.configuration.preprocessor_class
        unknown = [*set(self.configuration.normalization_schemes) - _SCHEMES]
        unknown += [] if preprocessor is DefaultPreprocessor else [preprocessor.__name__]
        unknown += self._unknown_resampler("data")
        unknown += self._unknown_resampler("seg") if self.is_cascade else []
        return _has_none(unknown, "preprocessing")

    def exports_natively(self) -> bool:
        unknown = [] if type(self.labels) is LabelManager else [type(self.labels).__name__]
        return _has_none(unknown + self._unknown_resampler("probabilities"), "export")

    def _resampler(self, kind: str) -> tuple[str, dict[str, Any]]:
        function = getattr(self.configuration, f"resampling_fn_{kind}")
        parameters = signature(function).parameters
        return function.func.__name__, {name: one.default for name, one in parameters.items()}

    def _unknown_resampler(self, kind: str) -> list[str]:
        name, given = self._resampler(kind)
        order, thick_order = _HIGHEST_ORDERS[kind]
        if name == "resample_data_or_seg_to_shape":
            is_known = given["order"] <= order and given["order_z"] <= thick_order
        elif name == "resample_torch_fornnunet":
            modes = given["mode"], given["aniso_axis_mode"], given["memefficient_seg_resampling"]
            is_known = modes == ("linear", "nearest-exact", False)
        else:
            return [] if name == "no_resampling_hack" else [name]
        is_known &= given["is_seg"] == (kind == "seg")
        return [] if is_known else [f"these arguments of {name}"]


def _has_none(unknown: list[str], work: str) -> bool:
    if unknown:
        message = f"the {work} is foreign, and nnU-Net's own: voxaug lacks {', '.join(unknown)}"
        warnings.warn(message, stacklevel=1)
    return not unknown
