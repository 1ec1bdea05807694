"""Times `usual_script.py` as it is, under `voxaug run`, and with its cache on the GPU too."""

import json
import statistics
import subprocess
import sys
from pathlib import Path
from typing import Any

import harness
from patches import case_files

SCRIPT = Path(__file__).with_name("usual_script.py")


def run(start: list[str], arguments: list[str]) -> Any:
    command = [sys.executable, *start, str(SCRIPT), *arguments]
    return json.loads(subprocess.run(command, stdout=subprocess.PIPE, check=True).stdout)


def main() -> None:
    parser = harness.parser(__doc__)
    parser.set_defaults(repeats=3)
    with case_files(parser) as (options, files):
        settings = harness.start(options, "monai")
        ways = {"voxaug run": ["-m", "voxaug", "run"]}
        if settings.device != "cpu":
            ways[f"--device {settings.device}"] = [*ways["voxaug run"], "--device", settings.device]
        harness.print_row(["ms a batch: first epoch; second", "MONAI", *ways])
        harness.print_row(["---"] * (len(ways) + 2))
        for chain in filter(settings.wants, ("btcv", "affine")):
            arguments = [chain, *map(str, files.values()), "--device", settings.device]
            theirs = run([], arguments)
            cells = [chain, "; ".join(map(harness.rounded, theirs["ms"]))]
            for start in ways.values():
                runs = [run(start, arguments) for _ in range(settings.repeats)]
                for ours, expected in zip(runs[0]["sums"], theirs["sums"], strict=True):
                    # Under a rotation, a few voxels lie within rounding of a tie.
                    if abs(ours - expected) > 1e-4 * expected * (chain == "affine"):
                        sys.exit(f"{chain}: the labels add up to {ours}, and MONAI's to {expected}")
                epochs = zip(*(one["ms"] for one in runs), strict=True)
                cells.append("; ".join(harness.rounded(statistics.median(ms)) for ms in epochs))
            harness.print_row(cells)


if __name__ == "__main__":
    main()
