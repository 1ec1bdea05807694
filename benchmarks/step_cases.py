"""A call of every native step that MONAI has too, for each of its modes, from either library."""

import inspect
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cache, partial
from pathlib import Path
from types import SimpleNamespace
from typing import Any

import monai.transforms
import nibabel
import numpy as np
import PIL.Image
import torch
from monai.apps.detection.transforms import array, dictionary
from monai.data import MetaTensor

import voxaug.transforms as T
from voxaug.transforms._schemas import schema_of

MONAI = SimpleNamespace(**vars(array) | vars(dictionary) | vars(monai.transforms))
NAMES = sorted({getattr(T, name).__name__ for name in T.NATIVE if hasattr(MONAI, name)})
CHAINS = ("Compose", "OneOf", "RandomOrder", "SomeOf")
AFFINE = np.diag([0.8, 0.8, 1.5, 1])

Arguments = dict[str, Any]
Sample = dict[str, Any]


@dataclass(frozen=True)
class Size:
    name: str
    volume: int
    """The side of a volume."""
    slice: int
    short: tuple[int, ...]
    """A shape that is padded to the volume's."""
    boxes: int


SIZES = (Size("small", 16, 32, (14, 15, 7), 2), Size("usual", 96, 512, (87, 88, 43), 100))


@cache
def inputs(size: Size, folder: Path) -> Sample:
    """A noisy ball with a core, as arrays and as files, and some boxes and points in it."""
    rng = np.random.default_rng(0)
    shape = (size.volume,) * 3
    radius = np.linalg.norm(np.indices(shape) / size.volume - 0.5, axis=0)[None]
    label = (radius < 0.4).astype(np.float32) + (radius < 0.2)
    image = 30 * label + rng.uniform(0, 40, label.shape)
    corners = rng.integers(0, size.volume // 2, (size.boxes, 3))
    boxes = np.hstack([corners, corners + rng.integers(2, size.volume // 4, corners.shape)])
    arrays = {
        "image": image,
        "label": label,
        "short": rng.uniform(0, 100, (1, *size.short)),
        "slice": rng.uniform(0, 100, (1, size.slice, size.slice)),
        "scores": rng.normal(size=(3, *shape)),
        "channels_last": rng.normal(size=(*shape, 3)),
        "no_channel": image[0],
        "batch": np.stack([image, label]),
        "batch_labels": np.stack([label, label[:, ::-1]]),
        "votes": np.stack([label, label[:, ::-1], label]),
        "grid": np.indices(shape) - size.volume / 2 + rng.normal(size=(3, *shape)),
        "few_scores": rng.normal(size=5),
    }
    sample = {key: MetaTensor(torch.tensor(x).float(), AFFINE) for key, x in arrays.items()}
    sample["ct"] = sample["image"].astype(torch.int16)
    sample["bytes"] = sample["label"].astype(torch.uint8)
    sample["mask"] = MetaTensor(torch.zeros(1, *shape), np.diag([0.7, 0.7, 1.2, 1]))
    sample["box"] = torch.tensor(boxes).float()
    sample["landmark"] = torch.tensor(corners[:4]).float()
    sample["dst_affine"] = torch.tensor(np.diag([1.1, 1.1, 1.2, 1]))
    sample["class"] = torch.arange(size.boxes)
    sample["point"] = MetaTensor(torch.tensor(corners[None]).float())
    sample["box_mask"] = T.BoxToMask()(sample["box"][:2], sample["class"][:2], shape)

    colours = np.cumsum(rng.integers(-3, 4, (size.slice, size.slice, 3)), 1).astype(np.uint8)
    for key in ("ct.nii", "ct.nii.gz", "grey.png", "rgb.png"):
        sample[key] = str(folder / f"{size.name}_{key}")
        if key.startswith("ct"):
            nibabel.save(nibabel.Nifti1Image(image[0].astype(np.int16), AFFINE), sample[key])
        else:
            PIL.Image.fromarray(colours if key == "rgb.png" else colours[..., 0]).save(sample[key])
    return sample


def _changes(size: Size, folder: Path) -> dict[str, Arguments]:
    """What a schema's example, which is meant for a tiny sample, needs to be a usual call."""
    n = size.volume
    patch = n * 2 // 3
    smooth = {"spatial_size": (n,) * 3, "rand_size": (4,) * 3}
    return {
        **{name: {"keys": "batch"} for name in ("CutOut", "MixUp", "MeanEnsemble")},
        **{name: {"patch_size": (n // 4,) * 3} for name in ("GridPatch", "RandGridPatch")},
        **dict.fromkeys(
            ["RandSmoothDeform", "RandSmoothFieldAdjustContrast", "RandSmoothFieldAdjustIntensity"],
            smooth,
        ),
        "Activations": {"keys": "scores", "softmax": False},
        "AsDiscrete": {"keys": "scores", "argmax": False},
        "BoxToMask": {"box_mask_keys": "box_mask"},
        "CenterSpatialCrop": {"roi_size": patch},
        "CutMix": {"keys": "batch", "label_keys": "batch_labels"},  # MONAI's needs one to mix.
        "DivisiblePad": {"keys": "short", "k": 16},
        "EnsureChannelFirst": {"keys": "channels_last"},
        "Lambda": {"keys": "image", "func": torch.clone},
        "VoteEnsemble": {"keys": "votes"},
        "ZoomBox": {"zoom": (1.2,) * 3},
        "MaskToBox": {"box_mask_keys": "box_mask"},
        "Rand2DElastic": {"spacing": size.slice // 8},
        "RandCoarseShuffle": {"holes": 8, "spatial_size": n // 8},
        "RandCoarseDropout": {"holes": 8, "spatial_size": n // 8},
        "RandCropBoxByPosNegLabel": {"spatial_size": patch},
        "RandCropByLabelClasses": {"spatial_size": patch},
        "RandCropByPosNegLabel": {"spatial_size": patch},
        "RandLambda": {"keys": "image", "func": torch.clone, "prob": 1},
        "RandSpatialCrop": {"roi_size": patch, "random_size": False},
        "RandSpatialCropSamples": {"roi_size": patch},
        "RandWeightedCrop": {"spatial_size": (patch,) * 3},
        "RemoveRepeatedChannel": {"keys": "scores"},
        "Resize": {"spatial_size": (patch,) * 3, "anti_aliasing": False},
        "ResizeWithPadOrCrop": {"keys": "short", "spatial_size": patch},
        "SaveImage": {"output_dir": folder, "print_log": False},
        "SpatialCrop": {"roi_start": (1,) * 3, "roi_end": (1 + patch,) * 3},
        "SpatialPad": {"keys": "short", "spatial_size": n},
        "SplitDim": {"keys": "scores"},
    }


def _each(name: str, *values: Any, **fixed: Any) -> list[Arguments]:
    return [fixed | {name: value} for value in values]


_SAMPLED = [*_each("mode", "bilinear", "nearest"), {"keys": "slice"}]
_PADDED = _each("padding_mode", "zeros", "border", "reflection")
_BY_CHANNEL = [{}, {"keys": "scores", "channel_wise": True}]
_RESIZED = [
    *_each("mode", "area", "nearest", "nearest-exact", "trilinear"),
    *_each("mode", "bilinear", "bicubic", keys="slice"),
]

MODES: dict[str, list[Arguments]] = {
    "Activations": [
        {"keys": key, mode: True}
        for key in ("scores", "few_scores")
        for mode in ("sigmoid", "softmax")
    ],
    "Affine": [*_SAMPLED, {"mode": 3}],
    "AsDiscrete": [
        *_each("keys", "scores", "few_scores", threshold=0.5),
        *_each("keys", "scores", "few_scores", argmax=True),
        *_each("keys", "scores", "few_scores", argmax=True, to_onehot=5),
        *_each("keys", "label", "bytes", to_onehot=3),
        {"rounding": "torchrounding"},
    ],
    "BorderPad": [*_each("mode", "constant", "edge"), {"keys": "bytes", "mode": "constant"}],
    "BoxToMask": _each("ellipse_mask", False, True),
    "CastToType": [
        *_each("dtype", torch.float64, torch.float32, torch.float16, torch.uint8),
        *_each("dtype", torch.float32, torch.int64, keys="bytes"),
        {"keys": "ct", "dtype": torch.float32},
    ],
    "CropForeground": [{}, {"margin": 8, "k_divisible": 16}],
    "EnsureChannelFirst": [{}, {"keys": "no_channel", "channel_dim": "no_channel"}],
    "EnsureType": [{}, {"dtype": torch.float16}, {"data_type": "numpy"}],
    "Flip": [*_each("spatial_axis", None, 0, 2), *_each("keys", "bytes", "slice")],
    "GaussianSmooth": [{}, {"sigma": 3}, {"keys": "slice"}],
    "KeepLargestConnectedComponent": [{}, {"independent": False}, {"connectivity": 1}],
    "LoadImage": _each("keys", "ct.nii", "ct.nii.gz", "grey.png", "rgb.png"),
    "NormalizeIntensity": [*_BY_CHANNEL, {"nonzero": True}, {"subtrahend": 50, "divisor": 20}],
    "Orientation": _each("axcodes", "LPS", "RAS", "SAR"),
    "RandAffine": [*_SAMPLED, *_PADDED[:2]],
    "RandCoarseDropout": [{}, {"fill_value": None}, {"dropout_holes": False}],
    "RandRicianNoise": [*_BY_CHANNEL, {"relative": True}],
    "RandRotate": _SAMPLED,
    "RandScaleIntensity": _BY_CHANNEL,
    "RandShiftIntensity": _BY_CHANNEL,
    "RandZoom": _RESIZED,
    "Resize": [*_RESIZED[:4], {"anti_aliasing": True}],
    "Rotate90": [
        *_each("spatial_axes", (0, 1), (1, 2), (0, 2)),
        {"keys": "bytes", "spatial_axes": (1, 2)},
        {"keys": "slice"},
    ],
    "SaveImage": _each("output_ext", ".nii", ".nii.gz"),
    "ScaleIntensity": [*_BY_CHANNEL, {"minv": None, "maxv": None, "factor": 0.1}],
    "ScaleIntensityRange": _each("keys", "image", "ct"),
    "ScaleIntensityRangePercentiles": _BY_CHANNEL,
    "Spacing": [*_SAMPLED, {"mode": 3}, {"pixdim": (0.8, 0.8, 1.5)}],
    "SpatialPad": [
        *_each("mode", "constant", "edge", "reflect", "symmetric", "wrap", "linear_ramp"),
        *_each("mode", "minimum", "maximum", "mean", "median"),
        {"keys": "image"},
    ],
    "Transpose": _each("indices", (0, 3, 2, 1), (0, 2, 1, 3)),
    "Zoom": [*_RESIZED, {"zoom": 0.7}],
}
"""The arguments that lead to code of their own. Any other step is timed as its example has it."""

_ARRAY_CALLS: dict[str, Callable[[Any, Sample], Any]] = {
    "AffineBox": lambda step, s: step(s["box"], s["image"].affine),
    "ApplyTransformToPoints": lambda step, s: step(s["point"], s["image"].affine),
    "BoxToMask": lambda step, s: step(s["box"], s["class"], s["image"].shape[1:]),
    "ClipBoxToImage": lambda step, s: step(s["box"], s["class"], s["image"].shape[1:]),
    "FgBgToIndices": lambda step, s: step(s["label"], s["image"]),
    **dict.fromkeys(
        ["FlipBox", "RotateBox90", "ZoomBox"], lambda step, s: step(s["box"], s["image"].shape[1:])
    ),
    "GenerateHeatmap": lambda step, s: step(s["landmark"], s["image"].shape[1:]),
    "MaskIntensity": lambda step, s: step(s["image"], s["label"]),
    "Resample": lambda step, s: step(s["image"], s["grid"]),
    "SpatialResample": lambda step, s: step(s["image"], s["dst_affine"]),
    "MaskToBox": lambda step, s: step(s["box_mask"]),
    "RandCropByLabelClasses": lambda step, s: step(s["image"], s["label"]),
    "RandCropByPosNegLabel": lambda step, s: step(s["image"], s["label"]),
    "RandWeightedCrop": lambda step, s: step(s["image"], s["label"]),
    "ResampleToMatch": lambda step, s: step(s["image"], s["mask"]),
}
"""The array forms that take more than the array of their first key."""


@dataclass(frozen=True)
class Case:
    form: str
    mode: Arguments
    size: Size
    folder: Path

    def __str__(self) -> str:
        mode = ", ".join(f"{name}={value}" for name, value in self.mode.items())
        return f"{self.form}({mode}), {self.size.name}"

    def call(self, library: Any) -> partial[Any]:
        """The step of `T` or `MONAI`, on inputs of its own, since MONAI changes some in place."""
        name = _array_name(self.form)
        schema = schema_of(self.form)
        changes = _changes(self.size, self.folder).get(name, {})
        arguments = (schema.example if schema else {}) | changes | self.mode
        key = arguments.get("keys") or arguments.get("box_keys") or "image"
        named = [key, "image", "label", "mask", "box", "class", "grid", "dst_affine"]
        every = inputs(self.size, self.folder)
        sample = {k: _copy(every[k]) for k in every if k in (*named, *arguments.values())}

        if name in CHAINS:
            steps = [library.Flipd(key, 0), library.ShiftIntensityd(key, 5)]
            counts = {"num_transforms": 2} if name == "SomeOf" else {}
            return partial(getattr(library, name)(steps, **counts).set_random_state(0), sample)
        if name == "Invert":
            return _inversion(library, sample, with_keys=self.form != name)

        kind = getattr(library, self.form)
        if self.form == name:
            taken = inspect.signature(getattr(MONAI, name)).parameters
            arguments.setdefault("spatial_dims", 3)
            arguments |= {"filter": "mean", "filter_size": 3}
            arguments = {k: value for k, value in arguments.items() if k in taken}
        step = kind(**arguments)
        if hasattr(step, "set_random_state"):
            step.set_random_state(0)
        if self.form != name:
            return partial(step, sample)
        if name in _ARRAY_CALLS:
            return partial(_ARRAY_CALLS[name], step, sample)
        return partial(step, sample[key])


def _inversion(library: Any, sample: Sample, *, with_keys: bool) -> partial[Any]:
    chain = library.Compose([library.Orientation("LPS"), library.Spacing(1.3)])
    if not with_keys:
        return partial(library.Invert(chain), chain(sample["image"]))
    chain = library.Compose([library.Orientationd("image", "LPS"), library.Spacingd("image", 1.3)])
    prepared = chain(sample)
    return partial(library.Invertd("pred", chain, "image"), prepared | {"pred": prepared["image"]})


def _array_name(form: str) -> str:
    return form[:-1] if issubclass(getattr(T, form), MONAI.MapTransform) else form


def _copy(value: Any) -> Any:
    return value.clone() if isinstance(value, torch.Tensor) else value


def cases(size: Size, folder: Path) -> Iterator[Case]:
    """Files go into `folder`. No step is left out: one that cannot be called like this raises."""
    for form in NAMES:
        for mode in MODES.get(_array_name(form), [{}]):
            yield Case(form, mode, size, folder)
