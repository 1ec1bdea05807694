"""A step's last random parameters, under the names of MONAI's attributes for them."""

from collections.abc import Callable
from typing import Any

import numpy as np

from voxaug import _core

_Noted = dict[str, list[float]]


def last_draws(step: Any, draws: _core.Draws) -> dict[str, Any]:
    """Includes the parameters that MONAI keeps in a step's helper transforms."""
    noted, name = draws.last, step._kind.replace("Box", "")
    drawn = _NAMES[name](noted, step) if noted and name in _NAMES else {}
    return drawn | {"_do_transform": draws.fired}


def _sole(noted: _Noted) -> list[float]:
    """The only parameter. Some dictionary forms draw it whether or not they fire."""
    return next(iter(noted.values()))


def _by_channel(name: str) -> Callable[[_Noted, Any], dict[str, Any]]:
    return lambda noted, step: {name: _sole(noted) if step.channel_wise else _sole(noted)[0]}


def _by_axis(values: list[float], ending: str = "") -> dict[str, float]:
    return {axis + ending: value for axis, value in zip("xyz", values, strict=False)}


def _regions(noted: _Noted, count: int) -> list[tuple[slice, ...]]:
    starts, ends = (
        np.array(noted[end], int).reshape(count, -1).tolist() for end in ("start", "end")
    )
    return [tuple(map(slice, start, end)) for start, end in zip(starts, ends, strict=True)]


def _centres(noted: _Noted, step: Any) -> dict[str, Any]:
    regions = _regions(noted, step.num_samples)
    return {"centers": tuple(tuple((s.start + s.stop) // 2 for s in one) for one in regions)}


def _crop(noted: _Noted, step: Any) -> dict[str, Any]:
    slices = _regions(noted, getattr(step, "num_samples", 1))[-1]
    return {"_slices": slices, "_size": tuple(s.stop - s.start for s in slices)}


def _holes(noted: _Noted, step: Any) -> dict[str, Any]:
    regions = _regions(noted, int(noted["holes"][0]))
    return {"hole_coords": [(slice(None), *one) for one in regions]}


def _affine(noted: _Noted, step: Any) -> dict[str, Any]:
    if "rank" not in noted:  # An elastic step that did not fire.
        return {}
    kinds = ("rotate", "shear", "translate", "scale")
    found: dict[str, Any] = {f"{kind}_params": noted.get(kind, []) for kind in kinds}
    from monai.transforms import AffineGrid

    size = (1,) * int(noted["rank"][0])
    return found | {"affine": AffineGrid(**found)(size)[1]}


def _zoom(noted: _Noted, step: Any) -> dict[str, Any]:
    rank = int(noted.pop("rank")[0])
    return {"_zoom": tuple(np.broadcast_to(_sole(noted), rank).tolist())} if noted else {}


def _sharpening(noted: _Noted, step: Any) -> dict[str, Any]:
    return (
        _by_axis(noted["sigma1"], "1") | _by_axis(noted["sigma2"], "2") | {"a": noted["alpha"][0]}
    )


def _curve(noted: _Noted, step: Any) -> dict[str, Any]:
    heights = np.array(_sole(noted))
    places = np.linspace(0, 1, len(heights))
    return {"floating_control_points": heights, "reference_control_points": places}


_NAMES: dict[str, Callable[[_Noted, Any], dict[str, Any]]] = {
    "RandAdjustContrast": _by_channel("gamma_value"),
    "RandAffine": _affine,
    "RandAxisFlip": lambda noted, _: {"_axis": int(_sole(noted)[0])},
    "RandBiasField": lambda noted, _: {"_coeff": [*filter(None, _sole(noted))]},
    "RandCoarseDropout": _holes,
    "RandCropByLabelClasses": _centres,
    "RandCropByPosNegLabel": _centres,
    "Rand2DElastic": lambda noted, step: _affine(noted, step) | {"rand_mag": noted["magnitude"][0]},
    "Rand3DElastic": lambda noted, step: (
        _affine(noted, step) | {name: noted[name][0] for name in ("magnitude", "sigma")}
    ),
    "RandGaussianSharpen": _sharpening,
    "RandGibbsNoise": lambda noted, _: {"sampled_alpha": _sole(noted)[0]},
    "RandGridPatch": lambda noted, _: {"offset": tuple(map(int, noted["offset"]))},
    "RandScaleCrop": _crop,
    "RandScaleIntensityFixedMean": _by_channel("factor"),
    "RandStdShiftIntensity": lambda noted, _: {"factor": _sole(noted)[0]},
    "RandCoarseShuffle": _holes,
    "RandGaussianSmooth": lambda noted, _: _by_axis(_sole(noted)),
    "RandHistogramShift": _curve,
    "RandRotate": lambda noted, _: _by_axis(_sole(noted)),
    "RandRotate90": lambda noted, _: {"_rand_k": int(_sole(noted)[0])},
    "RandScaleIntensity": _by_channel("factor"),
    "RandShiftIntensity": _by_channel("_offset"),
    "RandSimulateLowResolution": lambda noted, _: {"zoom_factor": _sole(noted)[0]},
    "RandSpatialCrop": _crop,
    "RandSpatialCropSamples": _crop,
    "RandWeightedCrop": _centres,
    "RandZoom": _zoom,
}
