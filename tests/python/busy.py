"""Keeps a stream busy, so that what is queued behind runs long after the host has gone on."""

from functools import cache

CYCLES = 400_000_000  # A fifth of a second.
ROUNDS = range(2)
"""The first use of a kernel loads it, which waits for the GPU and so hides any race."""


def in_torch():
    import torch

    torch.cuda._sleep(CYCLES)


def in_cupy():
    _spinner()((1,), (1,), ())


@cache
def _spinner():
    import cupy

    spin = f"for (auto start = clock64(); clock64() - start < {CYCLES};);"
    return cupy.RawKernel(f'extern "C" __global__ void spin() {{ {spin} }}', "spin")
