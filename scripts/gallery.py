"""Writes docs/gallery.md and its pictures: each transform on the phantom.

Run it after `scripts/demo` has built voxaug: .venv/bin/python scripts/gallery.py
"""

import sys
from pathlib import Path
from typing import Any

import numpy as np

import voxaug
import voxaug.transforms as T
from voxaug._phantom import make_phantom
from voxaug._png import slice_picture, write_png

SHAPE = (96, 80, 25)
COLUMNS = 4
ON_FOREGROUND = {"label_key": "label", "spatial_size": (48, 48, 5)}

MOVES: dict[str, dict[str, dict[str, Any]]] = {
    "Resampling": {
        "Affine": {"rotate_params": (0, 0, 0.3), "shear_params": 0.3, "padding_mode": "zeros"},
        "RandAffine": {"rotate_range": (0, 0, 0.8), "scale_range": (0.4, 0.4)},
        "Rotate": {"angle": (0, 0, 0.5), "keep_size": False},
        "RandRotate": {"range_z": (0.4, 0.8), "padding_mode": "zeros"},
        "RandRotateScale": {
            "rotate_range": (0, 0, 0.8),
            "rotate_prob": 1,
            "spatial_size": (64, 64, 5),
        },
        "Zoom": {"zoom": (1.6, 1.6, 1)},
        "RandZoom": {"min_zoom": 0.6, "max_zoom": 0.8},
        "Resize": {"spatial_size": (48, 80, 25)},
        "Spacing": {"pixdim": (6, 6, -1)},
        "ResampleToMatch": {"key_dst": "other"},
        "Rand2DElastic": {"spacing": 16, "magnitude_range": (2, 3)},
        "Rand3DElastic": {"sigma_range": (4, 5), "magnitude_range": (250, 300)},
    },
    "Flips and turns": {
        "Flip": {"spatial_axis": 0},
        "RandFlip": {"spatial_axis": 1},
        "RandAxisFlip": {},
        "Rotate90": {},
        "RandRotate90": {},
        "Orientation": {"axcodes": "LPS"},
        "Transpose": {"indices": (0, 2, 1, 3)},
        "RandTranspose": {"spatial_axes": (0, 1)},
    },
    "Crops and pads": {
        "SpatialCrop": {"roi_start": (40, 10), "roi_end": (96, 70)},
        "CenterSpatialCrop": {"roi_size": 48},
        "RandSpatialCrop": {"roi_size": 48},
        "RandSpatialCropSamples": {"roi_size": 48, "num_samples": 1},
        "RandWeightedCrop": {"w_key": "label", "spatial_size": 48},
        "RandCropByPosNegLabel": ON_FOREGROUND | {"neg": 0},
        "RandCropByLabelClasses": ON_FOREGROUND
        | {"num_classes": 3, "ratios": (0, 0, 1), "warn": False},
        "RandCropOversampled": ON_FOREGROUND | {"foreground_share": 1},
        "CropForeground": {"source_key": "label"},
        "SpatialPad": {"spatial_size": (112, 112, -1), "mode": "reflect"},
        "BorderPad": {"spatial_border": (8, 8, 0), "mode": "wrap"},
        "DivisiblePad": {"k": (64, 64, 1)},
        "ResizeWithPadOrCrop": {"spatial_size": (64, 112, -1)},
    },
}
VALUES: dict[str, dict[str, dict[str, Any]]] = {
    "Intensity": {
        "ScaleIntensityRange": {"a_min": 0.4, "a_max": 0.9},
        "ScaleIntensityRangePercentiles": {"lower": 50, "upper": 98, "b_min": 0, "b_max": 1},
        "ScaleIntensity": {"minv": 1, "maxv": 0},
        "NormalizeIntensity": {},
        "ThresholdIntensity": {"threshold": 0.6},
        "ShiftIntensity": {"offset": 0.2},
        "RandShiftIntensity": {"offsets": (-0.3, -0.2)},
        "RandScaleIntensity": {"factors": (0.3, 0.5)},
        "AdjustContrast": {"gamma": 0.4},
        "RandAdjustContrast": {},
        "RandScaleContrast": {"factors": (0.5, 0.8)},
        "RandHistogramShift": {"num_control_points": 5},
        "RandGaussianShift": {"std": 0.1, "mean": 0.2},
        "RandBrightnessGradient": {"strength": (0.5, 0.6), "center": (0.2, 0.4), "max_sigma": 0.3},
        "RandLocalGamma": {"center": (0.3, 0.5), "max_sigma": 0.3},
    },
    "A worse scan": {
        "RandGaussianNoise": {"std": 0.2},
        "RandRicianNoise": {"std": 0.25},
        "GaussianSmooth": {"sigma": 1.5},
        "RandGaussianSmooth": {},
        "RandGaussianSharpen": {"alpha": (4, 6)},
        "RandBiasField": {"coeff_range": (-0.4, 0.4)},
        "RandCoarseDropout": {"holes": 6, "spatial_size": (14, 14, -1)},
        "RandSimulateLowResolution": {"zoom_range": (0.25, 0.3)},
        "RandMedianSmooth": {"min_size": 7},
        "RandLaplacianSharpen": {},
        "RandBlankRectangles": {"min_size": (10, 10, -1), "max_size": (30, 30, -1), "min_count": 4},
    },
}
LABELS: dict[str, dict[str, dict[str, Any]]] = {
    "A worse label": {
        "RandMorphology": {"labels": (1, 2), "radius": (3, 4), "operations": "dilate"},
        "RandRemoveComponent": {"labels": (1, 2, 3, 4)},
    },
}


def make_sample() -> dict[str, Any]:
    image, label, affine = make_phantom(SHAPE)
    windowed = T.ScaleIntensityRange(-175, 250, 0, 1, clip=True)(voxaug.Image(image[None], affine))
    other = T.Affine((0, 0, -0.4), spatial_size=(64, 64, 25), image_only=True)(windowed)
    return {"image": windowed, "label": voxaug.Image(label[None], affine), "other": other}


def transformed(name: str, keys: list[str], options: dict[str, Any], sample: dict[str, Any]) -> Any:
    transform = getattr(T, f"{name}d")(keys, **options)
    if hasattr(transform, "prob"):
        transform.prob = 1
    if name in MOVES["Resampling"]:
        transform.mode = ("bilinear", "label")
    if "2D" in name:
        sample = {key: voxaug.Image(sample[key].array[..., SHAPE[2] // 2]) for key in keys}
    # With the usual seed, the random order of the axes happens to be the present one.
    result = T.Compose(transform).set_random_state(1 if name == "RandTranspose" else 3)(sample)
    return result[0] if isinstance(result, list) else result


def write_picture(path: Path, sample: dict[str, Any]) -> None:
    image, label = (np.atleast_3d(np.asarray(sample[key])[0]) for key in ("image", "label"))
    middle = image.shape[2] // 2
    write_png(path, slice_picture(image[..., middle], label[..., middle]))


def main(docs: Path) -> None:
    (docs / "gallery").mkdir(parents=True, exist_ok=True)
    sample = make_sample()
    write_picture(docs / "gallery" / "phantom.png", sample)
    lines = [
        "# Gallery",
        "",
        "The middle slice of the generated phantom after each transform, with the label in colour.",
        "The settings are exaggerated. `scripts/gallery.py` holds them, and writes this page.",
        "",
        "![The phantom](gallery/phantom.png)",
    ]
    for title, transforms in (MOVES | VALUES | LABELS).items():
        cells = []
        for name, options in transforms.items():
            keys = ["image"] * (title not in LABELS) + ["label"] * (title not in VALUES)
            write_picture(
                docs / "gallery" / f"{name}.png", transformed(name, keys, options, sample)
            )
            cells.append(f"![{name}](gallery/{name}.png)<br>`{name}`")
        lines += ["", f"## {title}", "", "|" + " |" * COLUMNS, "|" + " --- |" * COLUMNS]
        lines += [
            f"| {' | '.join(cells[i : i + COLUMNS])} |" for i in range(0, len(cells), COLUMNS)
        ]
    (docs / "gallery.md").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parents[1] / "docs")
