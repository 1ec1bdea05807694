"""Arguments for each dictionary transform that make it fire, and a sample that suits them all."""

import math
from types import SimpleNamespace

import numpy as np
import torch
from monai.data import MetaTensor

import voxaug.transforms as T
from parity import OBLIQUE
from voxaug.transforms._namesakes import from_monai
from voxaug.transforms._schemas import SCHEMAS

ARGUMENTS = {
    f"{name}d": schema.example
    for name, schema in SCHEMAS.items()
    if f"{name}d" in T.NATIVE and name not in ("Invert", "LoadImage", "LoadSegments", "SaveImage")
} | {
    "Lambdad": {"keys": "image", "func": torch.clone},
    "RandLambdad": {"keys": "image", "func": torch.clone, "prob": 1},
}
"""All but those that need files or a chain."""

ODD_VALUES = [
    *(None, True, -1, 0, 0.5, 1e-300, 1e300, math.nan, math.inf, -math.inf),
    *(2**63 - 1, -(2**63), 2**70, "x", "", {}, object()),
    *([], [2] * 9, [[1, 2], [3]], (5, 1), (math.nan, 1), (0, 1e30), (0, 0, 0), (-1, -1, -1)),
]


def make(name, module=T, /, **changes):
    step = getattr(module, name)(**ARGUMENTS[name] | changes)
    return step.set_random_state(0) if hasattr(step, "set_random_state") else step


def both(name, **changes):
    """Ours and MONAI's, with arguments spelt out where MONAI needs that."""
    changes |= {
        "RandSimulateLowResolutiond": {"upsample_mode": "trilinear"},
        "RandWeightedCropd": {"spatial_size": (3, 3, 3)},
        "Resized": {"spatial_size": (4, 4, 4)},
    }.get(name, {})
    monai = SimpleNamespace(**{name: from_monai(name)})
    return make(name, **changes), make(name, monai, **changes)


def sample(shape=(2, 7, 6, 5), dtype=torch.float32):
    """Both "image" and "label" have `dtype`, and "slice" is the image with one axis fewer."""
    rng = np.random.default_rng(0)
    image = torch.tensor(rng.uniform(0, 100, shape)).to(dtype)
    label = torch.tensor(rng.integers(0, 3, (1, *shape[1:]))).to(dtype)
    mask = torch.zeros(1, 4, 5, 6, dtype=torch.int16)
    images = {"image": image, "label": label, "slice": image.sum(-1).to(dtype), "mask": mask}
    images["colour"] = (torch.tensor(rng.uniform(0, 1, (3, *shape[1:])))).to(dtype)
    return {key: MetaTensor(array, torch.tensor(OBLIQUE)) for key, array in images.items()} | {
        "box": torch.tensor([[0, 1, 1, 3, 4, 3], [1, 1, 1, 3, 4, 4.0]]),
        "landmark": torch.tensor([[1, 2, 3], [2, 2, 0.5]]),
        "grid": torch.tensor(rng.uniform(-3, 3, (len(shape) - 1, *shape[1:]))).float(),
        "dst_affine": torch.tensor(OBLIQUE * [1.2, 0.8, 1, 1]),
        "class": torch.tensor([0, 1]),
        "score": torch.tensor([0.5, 0.9]),
        "point": MetaTensor(torch.tensor([[[1, 2, 3], [2, 2, 0.5]]])),
    }
