"""Whether the speed of the patch chains holds for other shapes, types, volumes and batches.

Each row changes one thing of the usual batch, and gives the bytes of output a second beside that
batch's. The volumes are noise, with a tenth of the voxels in the foreground.
"""

import itertools
from dataclasses import dataclass, replace
from typing import Any

import torch
from monai.data import set_track_meta

import harness
import voxaug.transforms as T
from patch_chains import KEYS, Steps, affine, btcv, crop, full


@dataclass(frozen=True)
class Batch:
    patch: tuple[int, ...] = (96, 96, 96)
    volume: tuple[int, ...] = (256, 224, 160)
    channels: int = 1
    dtype: torch.dtype = torch.float32
    volumes: int = 4
    patches_each: int = 4

    @property
    def count(self) -> int:
        return self.volumes * self.patches_each


USUAL = Batch()
BATCHES = {
    "as usual": USUAL,
    "patches of 97x113x61": Batch(patch=(97, 113, 61)),
    "four channels": Batch(channels=4),
    "int16": Batch(dtype=torch.int16),
    "float16": Batch(dtype=torch.float16),
    "2D, 64 patches of 512x512": Batch((512, 512), (3072, 3072), patches_each=16),
    "1 patch": Batch(volumes=1, patches_each=1),
    "160 patches": Batch(patches_each=40),
    "256 patches": Batch(patches_each=64),
    "volumes ten times the size": Batch(volume=(552, 482, 345)),
}


def make_cases(batch: Batch, device: str) -> list[dict[str, Any]]:
    """Enough for two batches."""
    image = torch.rand(batch.channels, *batch.volume, device=device)
    label = (image[:1] > 0.9).byte()
    image = image if batch.dtype.is_floating_point else 1000 * image
    case = T.FgBgToIndicesd("label", "_fg", "_bg")({"image": image.to(batch.dtype), "label": label})
    return [case | {key: case[key].clone() for key in KEYS} for _ in range(2 * batch.volumes)]


def make_call(steps: Steps, batch: Batch, cases: list[Any]) -> tuple[harness.Call, int]:
    """What makes the next batch, and the bytes that it writes."""
    chain = T.Compose(steps(T, batch.patch, batch.patches_each)).set_random_state(0)
    sets = itertools.cycle([cases[: batch.volumes], cases[batch.volumes :]])
    result = chain.batch(next(sets))
    assert result["image"].shape == (batch.count, batch.channels, *batch.patch)
    return lambda: chain.batch(next(sets)), sum(result[key].nbytes for key in KEYS)


def main() -> None:
    parser = harness.parser(__doc__)
    chains = {f.__name__: f for f in (crop, btcv, affine, full)}
    parser.add_argument("--chains", nargs="+", choices=chains, default=list(chains))
    options = parser.parse_args()
    settings = harness.start(options)
    set_track_meta(False)
    torch.manual_seed(0)
    harness.print_row(["ms (bytes a second, of the usual)", *options.chains])
    harness.print_row(["---"] * (1 + len(options.chains)))
    usual_cases = make_cases(USUAL, settings.device)
    for row, batch in BATCHES.items():
        if not settings.wants(row):
            continue
        cases = make_cases(batch, settings.device)
        repeats = max(
            harness.TURNS, settings.repeats * USUAL.count // max(batch.count, USUAL.count)
        )
        cells = []
        for name in options.chains:
            usual, usual_bytes = make_call(chains[name], USUAL, usual_cases)
            call, written = make_call(chains[name], batch, cases)
            usual_ms, ms = harness.times_ms([usual, call], replace(settings, repeats=repeats))
            cells.append(f"{harness.rounded(ms)} ({written / ms * usual_ms / usual_bytes:.0%})")
        harness.print_row([row, *cells])


if __name__ == "__main__":
    main()
