"""Runs every benchmark, each in a process of its own, and prints their tables."""

import subprocess
import sys
from pathlib import Path

import harness
from patches import case_files

WITH_A_NETWORK = ("training", "nnunet_training", "scan_to_mask", "nnunet_prediction")
ON_A_CASE = (
    "drop_in",
    "patches",
    "heavy_steps",
    "nnunet",
    "postprocessing",
    "loader",
    *WITH_A_NETWORK,
)
OTHERS = ("luna16", "shapes", "threads", "steps", "files", "nms", "roi", "masks")


def main() -> None:
    parser = harness.parser(__doc__)
    parser.set_defaults(repeats=None)
    failed = []
    with case_files(parser) as (options, files):
        given = {name: vars(options)[name] for name in ("device", "threads", "repeats")}
        flags = [f"--{name}={value}" for name, value in given.items() if value is not None]
        for name in (*ON_A_CASE, *OTHERS):
            is_wanted = not options.only or name in options.only
            if not is_wanted or (name in WITH_A_NETWORK and options.device == "cpu"):
                continue
            print(f"\n## {name}", flush=True)
            script = Path(__file__).with_name(f"{name}.py")
            case = files.values() if name in ON_A_CASE else ()
            if subprocess.run([sys.executable, script, *case, *flags], check=False).returncode:
                failed.append(name)
    if failed:
        sys.exit(f"These failed: {', '.join(failed)}")


if __name__ == "__main__":
    main()
