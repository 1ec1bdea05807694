"""Registers voxaug's types with torch, and asks torch about its worker processes."""

import sys
from typing import Any

from voxaug import _core
from voxaug._attached import Boxes, Points


def register_with_torch() -> None:
    """Let `torch.load(weights_only=True)` and the default collation take our types.

    Does nothing until something else has imported torch.
    """
    torch = sys.modules.get("torch")
    if torch is None:
        return
    from torch.utils.data._utils.collate import default_collate_fn_map

    def collate(batch: Any, **_: Any) -> Any:
        return _core.collate(list(batch), True)

    def keep_apart(batch: Any, **_: Any) -> Any:
        return list(batch)

    if hasattr(torch.serialization, "add_safe_globals"):  # From torch 2.4 on.
        torch.serialization.add_safe_globals([_core.VoxelIndex, Boxes, Points])
    default_collate_fn_map[_core.VoxelIndex] = collate
    default_collate_fn_map[Boxes] = default_collate_fn_map[Points] = keep_apart


def worker_info() -> Any:
    """The `id` and the `seed` that torch's DataLoader gave this worker. None outside a worker."""
    data = sys.modules.get("torch.utils.data")
    return None if data is None else data.get_worker_info()
