"""Instances to masks, boxes, jittered proposals, NMS and RoI align, in one Compose.

    python examples/detect_instances.py                        # generated, in 2D and 3D
    python examples/detect_instances.py instances.tif --image image.tif
    python examples/detect_instances.py lesions.nii.gz --device cuda

The label holds an id for each instance, or is binary, and then each connected part is one.
Reading a TIFF needs Pillow, and finding the instances SciPy.
"""

import argparse

import numpy as np
from scipy import ndimage

import voxaug
import voxaug.transforms as T

PROPOSALS_EACH = 12


def generate(shape: tuple[int, ...], count: int, rng: np.random.Generator) -> dict:
    """Bright ellipsoids in noise."""
    label = np.zeros(shape, np.uint16)
    axes = np.ogrid[tuple(map(slice, shape))]
    for number in range(1, count + 1):
        centre, radii = rng.uniform(0.1, 0.9, len(shape)) * shape, rng.uniform(3, 8, len(shape))
        inside = sum(((x - c) / r) ** 2 for x, c, r in zip(axes, centre, radii, strict=True)) < 1
        if not label[inside].any():
            label[inside] = number
    return {"label": label, "image": rng.normal(label > 0, 0.1).astype(np.float32)}


def read(source: str | np.ndarray) -> np.ndarray:
    if isinstance(source, np.ndarray):
        return source
    if source.lower().endswith((".tif", ".tiff")):
        from PIL import Image

        return np.array(Image.open(source))
    return voxaug.load(source)[0]


def read_files(sample: dict) -> dict:
    """Where there is no image, the label stands in for it."""
    label = read(sample["label"])
    image = label if sample.get("image") is None else read(sample["image"])
    return {"label": label, "image": image[None]}


def find_instances(sample: dict) -> dict:
    """A box for each instance, in array order with exclusive ends, and its mask within that box."""
    label = sample["label"]
    ids = ndimage.label(label)[0] if label.max() == 1 else label.astype(np.int32)
    found = {n: part for n, part in enumerate(ndimage.find_objects(ids), 1) if part is not None}
    corners = [[*(s.start for s in part), *(s.stop for s in part)] for part in found.values()]
    return sample | {
        "truth": np.array(corners, np.float32).reshape(-1, 2 * ids.ndim),
        "masks": [ids[part][None] == number for number, part in found.items()],
    }


class Propose:
    """Stands in for a detector: jittered copies of each box, scored by how well they fit it."""

    def __init__(self, seed: int) -> None:
        self.rng = np.random.default_rng(seed)

    def __call__(self, sample: dict) -> dict:
        truth = sample["truth"]
        instances = np.arange(len(truth)).repeat(PROPOSALS_EACH)
        low, high = np.hsplit(truth[instances], 2)
        jitter = np.tile(high - low, 2) * self.rng.normal(0, 0.05, (len(low), truth.shape[1]))
        boxes = (truth[instances] + jitter).astype(np.float32)
        return sample | {
            "boxes": boxes,
            "scores": voxaug.ops.box_iou(boxes, truth)[np.arange(len(boxes)), instances],
            "instances": instances,
            "masks": [sample["masks"][instance] for instance in instances],
        }


def make_chain(device: str, seed: int = 0) -> T.Compose:
    return T.Compose(
        [
            read_files,
            find_instances,
            Propose(seed),
            T.ToDeviced(["image", "boxes", "scores"], device),
            T.NMSd(["instances", "masks"], iou_threshold=0.4),
            T.BitmasksToTensord("masks", device=device),
            T.RoIAlignd("image", output_size=7),
        ]
    )


def report(name: str, result: dict) -> None:
    count = len(result["truth"])
    print(
        f"{name}: {count} instances, {count * PROPOSALS_EACH} proposals; "
        f"NMS keeps {len(result['boxes'])}, on {len(set(result['instances'].tolist()))} instances; "
        f"masks {tuple(result['masks'].shape)}, RoIs {tuple(result['image_rois'].shape)}"
    )


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("label", nargs="?", help="a TIFF or NIfTI file of instances")
    parser.add_argument("--image", help="what to take the RoIs from; by default the label")
    parser.add_argument("--device", default="cpu")
    options = parser.parse_args()
    if options.image and not options.label:
        parser.error("--image needs a label")

    if options.label:
        samples = {options.label: {"label": options.label, "image": options.image}}
    else:
        rng = np.random.default_rng(0)
        samples = {"2D": generate((256, 256), 60, rng), "3D": generate((64, 96, 96), 25, rng)}
    chain = make_chain(options.device)
    for name, sample in samples.items():
        report(name, chain(sample))


if __name__ == "__main__":
    main()
