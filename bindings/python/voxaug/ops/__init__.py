"""Operations for detection, in 2D and 3D, on the CPU and the GPU.

They take NumPy, torch and CuPy arrays, and return the kind that they were given. Only the modules
`RoIAlign` and `RoIPool` need torch.
"""

import sys
from importlib import import_module
from typing import Any

from voxaug.ops._masks import PackedMasks, bitmasks_to_tensor, pack_masks, segments_to_channels
from voxaug.ops._nms import batched_nms, box_iou, nms, nms_padded, soft_nms
from voxaug.ops._roi import roi_align, roi_align_backward, roi_pool, roi_pool_backward

__all__ = [
    "PackedMasks",
    "batched_nms",
    "bitmasks_to_tensor",
    "box_iou",
    "nms",
    "nms_padded",
    "pack_masks",
    "roi_align",
    "roi_align_backward",
    "roi_pool",
    "roi_pool_backward",
    "segments_to_channels",
    "soft_nms",
]


def __getattr__(name: str) -> Any:
    if name not in ("RoIAlign", "RoIPool"):
        raise AttributeError(f"voxaug.ops has no {name!r}")
    from voxaug.ops import _roi_modules

    return getattr(_roi_modules, name)


# Lets `torch.jit.load` and `torch.export.load` find the operators, as importing torchvision does.
if hasattr(getattr(sys.modules.get("torch"), "library", None), "get_ctx"):  # Torch 2.2 or later.
    import_module("voxaug.ops.operators")
