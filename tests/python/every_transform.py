"""Arguments for each dictionary transform that make it fire, and a sample that suits them all."""

import math
from inspect import signature

import numpy as np
import torch
from monai.data import MetaTensor

import voxaug.transforms as T
from parity import OBLIQUE

BY_LABEL = {"label_key": "label", "spatial_size": 3}
BOXES = {"box_keys": "box", "box_ref_image_keys": "image"}
MOVED_BOXES = BOXES | {"image_keys": "image"}
MASKS = {"box_keys": "box", "box_mask_keys": "mask", "label_keys": "class", "min_fg_label": 0}
SCORED = {"keys": ["box", "score"], "box_key": "box", "score_key": "score"}
POOLED = {"output_size": 2, "box_key": "box"}

ARGUMENTS = {
    "Activationsd": {"softmax": True},
    "AdjustContrastd": {"gamma": 1.5},
    "AffineBoxToImageCoordinated": BOXES,
    "AffineBoxToWorldCoordinated": BOXES,
    "Affined": {"rotate_params": 0.3, "scale_params": 1.1},
    "ApplyTransformToPointsd": {"keys": "point", "refer_keys": "image"},
    "AsDiscreted": {"argmax": True},
    "AttachBoxesd": {"keys": "box", "image_key": "image"},
    "AttachPointsd": {"keys": "point", "image_key": "image"},
    "BitmasksToTensord": {"keys": "label", "size": (4, 4, 4)},
    "BorderPadd": {"spatial_border": 2, "mode": "edge"},
    "BoxToMaskd": BOXES | MASKS,
    "CastToTyped": {"dtype": np.float64},
    "CenterSpatialCropd": {"roi_size": 3},
    "ClassesToIndicesd": {"keys": "label", "num_classes": 3},
    "ClipBoxToImaged": BOXES | {"label_keys": "class"},
    "ConcatItemsd": {"keys": ["image", "label"], "name": "both"},
    "ConvertBoxModed": {"box_keys": "box", "dst_mode": "cccwhd"},
    "ConvertBoxToStandardModed": {"box_keys": "box", "mode": "xyzwhd"},
    "ConvertToMultiChannelBasedOnBratsClassesd": {"keys": "label"},
    "CopyItemsd": {},
    "CropForegroundd": {"source_key": "label"},
    "DeleteItemsd": {},
    "DetachCoordinatesd": {"keys": "box"},
    "DivisiblePadd": {"k": 4},
    "EnsureChannelFirstd": {"channel_dim": -1},
    "EnsureTyped": {},
    "FgBgToIndicesd": {"keys": "label", "image_key": "image"},
    "Flipd": {},
    "GaussianSmoothd": {"sigma": 1},
    "KeepLargestConnectedComponentd": {"keys": "label"},
    "LabelPyramidd": {"keys": "label", "scales": [1, 0.5]},
    "Lambdad": {"func": torch.clone},
    "MapLabelValued": {"keys": "label", "orig_labels": [1, 2], "target_labels": [2, 7]},
    "MaskToBoxd": MASKS,
    "NMSd": SCORED,
    "NormalizeIntensityd": {},
    "Orientationd": {"axcodes": "LPS"},
    "Rand2DElasticd": {"keys": "slice", "spacing": 3, "magnitude_range": (1, 2)},
    "Rand3DElasticd": {"sigma_range": (1, 2), "magnitude_range": (3, 4)},
    "RandAdjustContrastd": {},
    "RandAffined": {"rotate_range": 0.3, "translate_range": 1},
    "RandAxisFlipd": {},
    "RandBiasFieldd": {},
    "RandCoarseDropoutd": {"holes": 2, "spatial_size": 2, "fill_value": 0},
    "RandCropBoxByPosNegLabeld": {
        "image_keys": "image",
        "box_keys": "box",
        "label_keys": "class",
        "spatial_size": 4,
    },
    "RandCropByLabelClassesd": BY_LABEL | {"num_classes": 3},
    "RandCropByPosNegLabeld": BY_LABEL,
    "RandCropOversampledd": BY_LABEL,
    "RandFlipBoxd": MOVED_BOXES,
    "RandFlipd": {},
    "RandGaussianNoised": {},
    "RandGaussianSharpend": {},
    "RandGaussianSmoothd": {},
    "RandHistogramShiftd": {},
    "RandLambdad": {"func": torch.clone},
    "RandRicianNoised": {},
    "RandRotate90d": {},
    "RandRotateBox90d": MOVED_BOXES,
    "RandRotated": {"range_x": 0.3},
    "RandScaleContrastd": {"factors": (0.5, 2)},
    "RandScaleIntensityd": {"factors": 0.5},
    "RandShiftIntensityd": {"offsets": 5},
    "RandSimulateLowResolutiond": {},
    "RandSpatialCropSamplesd": {"roi_size": 3, "num_samples": 2},
    "RandSpatialCropd": {"roi_size": 3, "random_size": True},
    "RandWeightedCropd": {"w_key": "label", "spatial_size": 3},
    "RandZoomBoxd": MOVED_BOXES,
    "RandZoomd": {"min_zoom": 1.2, "max_zoom": 1.6},
    "ResampleToMatchd": {"key_dst": "mask"},
    "ResizeWithPadOrCropd": {"spatial_size": 6},
    "Resized": {"spatial_size": 4, "anti_aliasing": True},
    "RoIAlignd": POOLED,
    "RoIPoold": POOLED,
    "Rotate90d": {},
    "Rotated": {"angle": (0.3, 0.2, 0.1)},
    "ScaleIntensityRangePercentilesd": {"lower": 10, "upper": 90, "b_min": 0, "b_max": 1},
    "ScaleIntensityRanged": {"a_min": 10, "a_max": 90, "b_min": 0, "b_max": 1, "clip": True},
    "ScaleIntensityd": {},
    "SelectItemsd": {},
    "ShiftIntensityd": {"offset": 5},
    "SoftNMSd": SCORED,
    "Spacingd": {"pixdim": 1.3},
    "SpatialCropd": {"roi_start": 1, "roi_end": 4},
    "SpatialPadd": {"spatial_size": 8},
    "SplitDimd": {},
    "SqueezeDimd": {"keys": "label"},
    "StandardizeEmptyBoxd": BOXES,
    "ThresholdIntensityd": {"threshold": 50},
    "ToDeviced": {"device": "cpu"},
    "ToNumpyd": {},
    "ToTensord": {},
    "Transposed": {"indices": None},
    "Zoomd": {"zoom": 1.4},
}
"""All but those that need files or a chain."""

ODD_VALUES = [
    *(None, True, -1, 0, 0.5, 1e-300, 1e300, math.nan, math.inf, -math.inf),
    *(2**63 - 1, -(2**63), 2**70, "x", "", {}, object()),
    *([], [2] * 9, [[1, 2], [3]], (5, 1), (math.nan, 1), (0, 1e30), (0, 0, 0), (-1, -1, -1)),
]


def make(name, module=T, /, **changes):
    parameters = signature(getattr(T, name)).parameters
    usual = {key: value for key, value in {"keys": "image", "prob": 1}.items() if key in parameters}
    step = getattr(module, name)(**usual | ARGUMENTS[name] | changes)
    return step.set_random_state(0) if hasattr(step, "set_random_state") else step


def sample(shape=(2, 7, 6, 5), dtype=torch.float32):
    """Both "image" and "label" have `dtype`, and "slice" is the image with one axis fewer."""
    rng = np.random.default_rng(0)
    image = torch.tensor(rng.uniform(0, 100, shape)).to(dtype)
    label = torch.tensor(rng.integers(0, 3, (1, *shape[1:]))).to(dtype)
    mask = torch.zeros(1, 4, 5, 6, dtype=torch.int16)
    images = {"image": image, "label": label, "slice": image.sum(-1).to(dtype), "mask": mask}
    return {key: MetaTensor(array, torch.tensor(OBLIQUE)) for key, array in images.items()} | {
        "box": torch.tensor([[0, 1, 1, 3, 4, 3], [1, 1, 1, 3, 4, 4.0]]),
        "class": torch.tensor([0, 1]),
        "score": torch.tensor([0.5, 0.9]),
        "point": MetaTensor(torch.tensor([[[1, 2, 3], [2, 2, 0.5]]])),
    }
