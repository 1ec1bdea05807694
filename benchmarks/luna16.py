"""The random steps of data/luna16_train.json beside MONAI's.

A call cuts four patches of 192x192x80 out of one cached volume. The image is on the device, and the
boxes on the host. MONAI turns boxes by way of masks, as its own LUNA16 tutorial does. Most steps
seldom fire, so the time is a mean, not a median.
"""

import itertools
import json
import statistics
from pathlib import Path
from typing import Any

import monai.transforms
import numpy as np
import torch
from monai.apps.detection.transforms import dictionary
from monai.data import set_track_meta

import harness
import voxaug

PIPELINE = Path(__file__).resolve().parents[1] / "data" / "luna16_train.json"
SHAPE = (320, 320, 160)
NODULES = 3
SEED = 0
MASK_KEYS = {"box_keys": "box", "box_mask_keys": "mask", "label_keys": "label", "min_fg_label": 0}

Entry = dict[str, Any]


def random_entries() -> list[Entry]:
    entries = json.loads(PIPELINE.read_text())["transforms"]
    return list(itertools.dropwhile(lambda entry: "Rand" not in entry["_target_"], entries))


def in_monai(entry: Entry) -> list[Any]:
    arguments = dict(entry)
    name = arguments.pop("_target_")
    if name == "AttachBoxesd":
        return [dictionary.BoxToMaskd(**MASK_KEYS, box_ref_image_keys="image", ellipse_mask=True)]
    if name == "DetachCoordinatesd":
        return [dictionary.MaskToBoxd(**MASK_KEYS), monai.transforms.DeleteItemsd("mask")]
    if name == "RandRotated":
        arguments |= {"keys": ["image", "mask"], "mode": ["bilinear", "nearest"]}
    return [getattr(dictionary if "Box" in name else monai.transforms, name)(**arguments)]


def make_case(seed: int) -> dict[str, torch.Tensor]:
    """Smooth tissue from 0 to 1, and a few boxes of the size of lung nodules."""
    generator = torch.Generator().manual_seed(seed)
    coarse = torch.rand(1, 1, 20, 20, 10, generator=generator)
    low = 30 + torch.rand(NODULES, 3, generator=generator) * (torch.tensor(SHAPE) - 90)
    size = 8 + 16 * torch.rand(NODULES, 1, generator=generator)
    return {
        "image": torch.nn.functional.interpolate(coarse, SHAPE, mode="trilinear")[0],
        "box": torch.hstack([low, low + size]),
        "label": torch.arange(NODULES),
    }


def require_same(ours: dict[str, Any], theirs: list[dict[str, Any]]) -> int:
    """Says how many boxes it has compared."""
    compared = 0
    for number, patch in enumerate(theirs):
        image = ours["image"][number].cpu()
        torch.testing.assert_close(image, patch["image"], rtol=0, atol=1e-4)
        size = torch.tensor(image.shape[1:])
        their_boxes = dict(zip(patch["label"].tolist(), patch["box"], strict=True))
        for label, box in zip(ours["label"][number].tolist(), ours["box"][number], strict=True):
            # Masks lose fractions of a voxel, and all of an ellipsoid that is outside the patch.
            if (box[:3] > 0).all() and (box[3:] < size).all():
                np.testing.assert_allclose(box, their_boxes[label], atol=3)
                compared += 1
    return compared


def benchmark(settings: harness.Settings) -> None:
    set_track_meta(False)
    entries = random_entries()
    ours = voxaug.from_config(entries).set_random_state(SEED)
    theirs = monai.transforms.Compose([step for entry in entries for step in in_monai(entry)])
    theirs.set_random_state(SEED)
    on_host = [make_case(seed) for seed in range(2)]
    cases = [case | {"image": case["image"].to(settings.device)} for case in on_host]

    voxaug.set_exact_fields(True)
    pairs = zip(cases, on_host, strict=True)
    assert sum(require_same(ours.batch([case]), theirs(same)) for case, same in pairs) > 0
    voxaug.set_exact_fields(False)

    our_cases, their_cases = itertools.cycle(cases), itertools.cycle(cases)
    harness.print_header(f"volumes of {SHAPE}")
    harness.compare(
        "luna16, 4 patches",
        lambda: ours.batch([next(our_cases)]),
        harness.moving(2 * ours.batch(cases[:1])["image"].nbytes, settings),
        {"MONAI": lambda: theirs(next(their_cases))},
        settings,
        statistics.mean,
    )


if __name__ == "__main__":
    benchmark(harness.start(harness.parser(__doc__).parse_args(), "monai"))
