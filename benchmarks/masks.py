"""Stacks of masks on the host to one float32 tensor, against copies into zeros in torch."""

from functools import partial

import numpy as np
import torch
from numpy.typing import NDArray

import harness
from voxaug.ops import bitmasks_to_tensor, pack_masks

SIZE = (640, 640)


def in_torch(stacks: list[NDArray[np.uint8]], device: str) -> torch.Tensor:
    """The masks travel as bytes, and become floats where they arrive."""
    result = torch.zeros(len(stacks[0]), len(stacks), *SIZE, device=device)
    for image, stack in enumerate(stacks):
        _, height, width = stack.shape
        result[:, image, :height, :width] = torch.from_numpy(stack).to(device, non_blocking=True)
    return result


def main() -> None:
    settings = harness.start(harness.parser(__doc__).parse_args())
    rng = np.random.default_rng(0)
    shapes = [(7, *rng.integers(560, 641, 2)) for _ in range(16)]
    binary = [rng.integers(0, 2, shape, np.uint8) for shape in shapes]
    ids = [rng.integers(0, 256, shape, np.uint8) for shape in shapes]

    harness.print_header("Bitmasks")
    for row, given, stacks in [
        ("binary masks", binary, binary),
        ("instance ids", ids, ids),
        ("packed masks", [pack_masks(stack) for stack in binary], binary),
    ]:
        if not settings.wants(row):
            continue
        ours = partial(bitmasks_to_tensor, given, SIZE, torch.float32, settings.device)
        peer = partial(in_torch, stacks, settings.device)
        expected = peer()
        assert torch.equal(torch.as_tensor(ours()), expected)
        harness.compare(
            row, ours, harness.moving(expected.nbytes, settings), {"torch": peer}, settings
        )


if __name__ == "__main__":
    main()
