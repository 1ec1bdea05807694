"""Times each native step beside its namesake in MONAI, on one CPU thread, and names any that loses.

voxaug gives contiguous arrays of their own. Where MONAI gives a view of its input, its input
changed in place or a strided array, it is also timed with the copy that would make up for that.
"""

import statistics
import sys
import tempfile
import warnings
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from typing import Any

import torch

import harness
import voxaug.transforms as T
from step_cases import MONAI, SIZES, Case, cases

SPAN = 0.05
"""Seconds for which a short call is repeated. There are many rows."""


def tensors_in(value: Any) -> Iterator[torch.Tensor]:
    """Without their metadata, which would slow a copy down."""
    if isinstance(value, torch.Tensor):
        yield value.as_subclass(torch.Tensor)
    elif isinstance(value, dict | list | tuple):
        for item in value.values() if isinstance(value, dict) else value:
            yield from tensors_in(item)


def unfinished(call: partial[Any]) -> list[torch.Tensor]:
    """The results of a call that are strided, or that lie in the memory of its input."""
    given = {tensor.untyped_storage().data_ptr() for tensor in tensors_in(call.args)}
    return [
        tensor
        for tensor in tensors_in(call())
        if not tensor.is_contiguous() or tensor.untyped_storage().data_ptr() in given
    ]


def calls_of(case: Case) -> list[harness.Call]:
    """Ours, MONAI's, and MONAI's with a copy if that is called for."""
    ours, theirs = case.call(T), case.call(MONAI)
    # Both pass on the keys that they do not change.
    passed_on = [(tensor.shape, tensor.stride()) for tensor in unfinished(ours)]
    owed = []
    for tensor in unfinished(theirs):
        if (tensor.shape, tensor.stride()) in passed_on:
            passed_on.remove((tensor.shape, tensor.stride()))
        else:
            owed.append(tensor)

    def with_copies() -> object:
        return theirs(), [tensor.clone(memory_format=torch.contiguous_format) for tensor in owed]

    return [ours, theirs, with_copies] if owed else [ours, theirs]


def main() -> None:
    parser = harness.parser(__doc__)
    parser.set_defaults(repeats=10)
    parser.add_argument("--losses", action="store_true", help="print only the rows that MONAI wins")
    options = parser.parse_args()
    options.device, options.threads = "cpu", 1
    settings = harness.start(options, "monai")
    warnings.simplefilter("ignore")
    harness.print_row(["Step", "voxaug, µs", "MONAI", "MONAI and a copy", "Ratio"])
    harness.print_row(["---"] * 5)
    ratios = {}
    with tempfile.TemporaryDirectory() as folder:
        for case in (case for size in SIZES for case in cases(size, Path(folder))):
            if not settings.wants(str(case)):
                continue
            times = harness.times_ms(calls_of(case), settings, span=SPAN)
            ratios[str(case)] = ratio = times[-1] / times[0]
            cells = [harness.rounded(1e3 * ms) for ms in times] + [""] * (3 - len(times))
            if not options.losses or round(ratio, 2) < 1:
                harness.print_row([str(case), *cells, f"{harness.rounded(ratio)}x"])
    if not ratios:
        sys.exit(f"No row has any of {settings.only} in its name")
    losses = sum(round(ratio, 2) < 1 for ratio in ratios.values())
    print(
        f"\nThe median ratio of {len(ratios)} rows is {statistics.median(ratios.values()):.1f}x, "
        f"and MONAI wins {losses} of them."
    )


if __name__ == "__main__":
    main()
