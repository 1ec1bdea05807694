"""The post-processing of a validation case, beside MONAI.

A network's scores for 14 classes go through a softmax, back to the grid of the file, through an
arg-max, and lose all but the largest component of each class.
"""

import warnings
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import monai
import numpy as np
import torch
from torch.nn import functional

import harness
import voxaug.transforms
from patch_chains import KEYS
from patches import case_files

CLASSES = 14


def preprocessing(T: Any, dtype: Any) -> Any:
    return T.Compose(
        [
            T.LoadImaged(KEYS, ensure_channel_first=True),
            T.ScaleIntensityRanged("image", -175, 250, 0.0, 1.0, clip=True),
            T.CropForegroundd(KEYS, "image"),
            T.Orientationd(KEYS, "RAS"),
            T.Spacingd(KEYS, (1.5, 1.5, 2.0), mode=("bilinear", "nearest"), dtype=dtype),
        ]
    )


def scores_for(label: torch.Tensor) -> torch.Tensor:
    """The label's classes, folded into `CLASSES`, with noise that leaves stray islands."""
    classes = torch.where(label > 0, (label.long() - 1) % (CLASSES - 1) + 1, 0)
    noise = torch.randn(CLASSES, *label.shape[1:], generator=torch.Generator().manual_seed(0))
    return noise + 5 * functional.one_hot(classes[0], CLASSES).movedim(-1, 0).contiguous()


def postprocessing(
    T: Any, files: dict[str, Path], device: str, dtype: Any = np.float64
) -> tuple[harness.Call, int]:
    """The call, and the bytes of the scores. `dtype` is the precision of the resampling."""
    forward = preprocessing(T, dtype)
    case = forward(files)
    scores = monai.data.MetaTensor(scores_for(case["label"].as_tensor()).to(device))
    chain = T.Compose(
        [
            T.Activationsd("pred", softmax=True),
            T.Invertd("pred", forward, "image", nearest_interp=False),
            T.AsDiscreted("pred", argmax=True),
            T.KeepLargestConnectedComponentd("pred"),
        ]
    )
    return lambda: chain({"image": case["image"], "pred": scores})["pred"], scores.nbytes


def main() -> None:
    warnings.filterwarnings("ignore", module="monai")
    with case_files(harness.parser(__doc__)) as (options, files):
        settings = harness.start(options, "monai", "scikit-image")
        (ours, read), (theirs, _) = (
            postprocessing(T, files, settings.device) for T in (voxaug.transforms, monai.transforms)
        )
        quicker, _ = postprocessing(monai.transforms, files, settings.device, np.float32)
    mask: Any = ours()
    # Two scores within rounding of each other may change places.
    assert (mask != theirs()).double().mean() <= 1e-5
    harness.print_header(f"scores of {CLASSES} classes, to {tuple(mask.shape[1:])}")
    floor = harness.moving(read + mask.nbytes, settings)
    # Without cuCIM, MONAI finds components on the host.
    peer = "MONAI" if settings.device == "cpu" or find_spec("cucim") else "MONAI without cuCIM"
    harness.compare("post-processing, a case", ours, floor, {peer: quicker}, settings)


if __name__ == "__main__":
    main()
