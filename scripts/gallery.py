"""Writes docs/gallery.md and its pictures: each transform on the phantom.

Run it after `scripts/demo` has built voxaug: .venv/bin/python scripts/gallery.py
"""

import re
import sys
from collections.abc import Iterator
from inspect import signature
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

import voxaug
import voxaug.transforms as T
from gallery_steps import LABELS, MOVES, SHAPE, VALUES
from voxaug._png import slice_picture, write_png
from voxaug.phantom import make_phantom

COLUMNS = 4
SEEDS = {"RandTranspose": 1, "MixUp": 1, "CutMix": 1, "CutOut": 6}
"""Other seeds for the steps that happen to change little with the usual one."""

Sample = dict[str, Any]
Pixels = NDArray[np.uint8]


def make_sample() -> Sample:
    image, label, affine = make_phantom(SHAPE)
    windowed = T.ScaleIntensityRange(-175, 250, 0, 1, clip=True)(voxaug.Image(image[None], affine))
    other = T.Affine((0, 0, -0.4), spatial_size=(64, 64, 25), image_only=True)(windowed)
    x, y, z = np.indices(SHAPE) - (np.reshape(SHAPE, (3, 1, 1, 1)) - 1) / 2
    return {
        "image": windowed,
        "label": voxaug.Image(label[None], affine),
        "other": other,
        "grid": np.stack([x, y + 6 * np.sin(x / 8), z]),
        "dst_affine": affine @ np.diag([2, 1, 1, 1]),
    }


def shown(sample: Sample, *, with_label: bool = True) -> Pixels:
    image, label = (np.asarray(sample[key]) for key in ("image", "label"))
    image, label = (np.atleast_3d(one[0, 0] if one.ndim == 5 else one[0]) for one in (image, label))
    middle = image.shape[2] // 2
    return slice_picture(image[..., middle], label[..., middle] * with_label)


def stained(sample: Sample) -> NDArray[np.float32]:
    """Tissue takes eosin, and the label haematoxylin."""
    amounts = np.concatenate([np.asarray(sample["label"]) > 0, np.asarray(sample["image"])])
    densities = np.tensordot([[0.65, 0.07], [0.7, 0.99], [0.29, 0.11]], 1.3 * amounts, 1)
    return np.exp(-densities).astype(np.float32)


def in_colour(image: Any, label: Any) -> Pixels:
    channels = [
        shown({"image": one[None], "label": label}, with_label=False) for one in np.asarray(image)
    ]
    return np.stack([one[..., 0] for one in channels], -1)


def transformed(title: str, name: str, options: dict[str, Any], sample: Sample) -> Pixels:
    keys = ["image"] * (title not in LABELS) + ["label"] * (title not in VALUES)
    step = getattr(T, f"{name}d")(keys, **options)
    if "prob" in signature(type(step)).parameters:
        step.prob = 1
    if name in MOVES["Resampling"] and name != "RandSmoothDeform":
        step.mode = ("bilinear", "label")
    chain = T.Compose(step).set_random_state(SEEDS.get(name, 3))
    if title == "Colour":
        return in_colour(chain({"image": stained(sample)})["image"], sample["label"])
    if title.startswith("Mixing"):
        image = np.asarray(sample["image"])[..., SHAPE[2] // 2]
        batch = chain.batch([{"image": image}, {"image": image[:, ::-1, ::-1]}])
        return shown({"image": batch["image"][0], "label": np.zeros_like(image, np.uint8)})
    if "2D" in name:
        sample = {key: voxaug.Image(sample[key].array[..., SHAPE[2] // 2]) for key in keys}
    if name == "FillHoles":
        sample = T.LabelToContourd("label")(sample)
    result = chain(sample)
    return shown(
        result[0] if isinstance(result, list) else result, with_label=title != "MR artefacts"
    )


def made_from_labels(sample: Sample) -> Iterator[tuple[str, Pixels]]:
    """The label gets classes for the body and for what is bright in it, so that it covers all."""
    image, label = np.asarray(sample["image"]), np.asarray(sample["label"])
    tissues = np.where(label > 0, label, np.digitize(image, (0.05, 0.35, 0.9)) + 10)
    whole = {"label": voxaug.Image(tissues.astype(np.uint8), sample["label"].affine)}
    yield (
        "RandLabelsToImage",
        shown(
            T.RandLabelsToImaged("label", std=(0, 0.04)).set_random_state(1)(whole),
            with_label=False,
        ),
    )
    for seed in range(3):
        chain = voxaug.recipes.synthseg(
            rotation=0.1, max_isotropic=5, max_slice_spacing=9, deformation=2
        ).set_random_state(seed)
        yield f"recipes.synthseg, seed {seed}", shown(chain(whole), with_label=False)
    distances = T.ScaleIntensity()(T.DistanceTransformEDT()(image[..., SHAPE[2] // 2] > 0.05))
    yield "DistanceTransformEDT", shown({"image": distances, "label": label[..., 0] * 0})
    centre = np.argwhere(label[0] == 4).mean(0)[None].round()
    centre[0, 2] = SHAPE[2] // 2
    yield "GenerateHeatmap", shown(sample | {"image": T.GenerateHeatmap(6, SHAPE)(centre)})


def sections(sample: Sample) -> dict[str, dict[str, Pixels]]:
    pictures = {
        title: {name: transformed(title, name, options, sample) for name, options in steps.items()}
        for title, steps in (MOVES | VALUES | LABELS).items()
    }
    artefacts = voxaug.recipes.mr_artifacts(prob=1).set_random_state(3)(sample)
    pictures["MR artefacts"]["recipes.mr_artifacts"] = shown(artefacts, with_label=False)
    pictures["Colour"] = {"before": in_colour(stained(sample), sample["label"])} | pictures[
        "Colour"
    ]
    return pictures | {"Images from labels": dict(made_from_labels(sample))}


def main(docs: Path) -> None:
    (docs / "gallery").mkdir(parents=True, exist_ok=True)
    sample = make_sample()
    write_png(docs / "gallery" / "phantom.png", shown(sample))
    lines = [
        "# Gallery",
        "",
        "The middle slice of the generated phantom after each transform, with the label in colour.",
        "The settings are exaggerated. `scripts/gallery.py` writes this page. Steps that change",
        "only keys, types, channels or boxes, and the ensembles, have no picture.",
        "",
        "![The phantom](gallery/phantom.png)",
    ]
    for title, pictures in sections(sample).items():
        cells = []
        for name, pixels in pictures.items():
            file = f"gallery/{re.sub(r'[ ,.]+', '_', name)}.png"
            write_png(docs / file, pixels)
            cells.append(f"![{name}]({file})<br>`{name}`")
        lines += ["", f"## {title}", "", "|" + " |" * COLUMNS, "|" + " --- |" * COLUMNS]
        lines += [
            f"| {' | '.join(cells[i : i + COLUMNS])} |" for i in range(0, len(cells), COLUMNS)
        ]
    (docs / "gallery.md").write_text("\n".join(lines) + "\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]) if len(sys.argv) > 1 else Path(__file__).resolve().parents[1] / "docs")
