"""Runs the commands of docs/performance.md, each in a process of its own, and prints their tables.

With --write, each table replaces the one on that page as soon as it is complete, and the chart and
the README's figures follow it.
"""

import argparse
import shlex
import subprocess
import sys
from pathlib import Path

import torch

import harness
import page

ROOT = Path(__file__).resolve().parents[1]
PAGE, README = ROOT / "docs" / "performance.md", ROOT / "README.md"


def parse_options() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("files", nargs="*", type=Path, help="IMAGE and LABEL; default: a phantom")
    parser.add_argument("--mr", type=Path, help="MR: the scan of the ITK benchmark")
    parser.add_argument("--task", type=Path, help="TASK: the Decathlon's hippocampus folder")
    parser.add_argument("--device", choices=["cpu", "cuda"], help="default: all that there are")
    parser.add_argument("--only", nargs="*", default=[], help="the names of the scripts to run")
    parser.add_argument("--threads", help="in place of the page's; not with --write")
    parser.add_argument("--repeats", help="in place of the page's; not with --write")
    parser.add_argument("--write", action="store_true", help="update the manual")
    options = parser.parse_args()
    if len(options.files) not in (0, 2):
        parser.error("give an image and a label, or neither")
    if options.write and (options.threads or options.repeats or not options.files):
        parser.error("--write needs the page's own settings, and its IMAGE and LABEL")
    names = {script_of(one.command) for one in page.measurements(PAGE.read_text())}
    if unknown := sorted(set(options.only) - names):
        parser.error(
            f"no script is named {', '.join(unknown)}; there are {', '.join(sorted(names))}"
        )
    return options


def script_of(command: str) -> str:
    return Path(command.split()[0]).stem


def device_of(command: str) -> str:
    return "cuda" if "--device cuda" in command else "cpu"


def what_is_missing(command: str, options: argparse.Namespace) -> str | None:
    if device_of(command) == "cuda" and not torch.cuda.is_available():
        return "a GPU"
    program, *words = command.split()
    if not (ROOT / program).exists():
        return f"{program}, which scripts/test builds"
    return next(
        (f"--{n}" for n in ("mr", "task") if n.upper() in words and not vars(options)[n]), None
    )


def arguments_of(command: str, options: argparse.Namespace) -> list[str | Path]:
    program, *words = shlex.split(command)
    image, label = options.files or (None, None)
    inputs = {"IMAGE": image, "LABEL": label, "MR": options.mr, "TASK": options.task}
    given = [inputs.get(word, word) for word in words]
    if not program.endswith(".py"):
        return [ROOT / program, *given]
    if "harness.parser(" in (ROOT / program).read_text():
        given += [f"--{n}={vars(options)[n]}" for n in ("threads", "repeats") if vars(options)[n]]
    return [sys.executable, ROOT / program, *filter(None, given)]


def write(command: str, output: str) -> None:
    import chart  # Only writing needs matplotlib.

    if not command.split()[0].endswith(".py"):
        output = f"{harness.processor()}; {output}"
    text = page.with_output(PAGE.read_text(), command, output)
    readme = page.with_figures(README.read_text(), text)
    PAGE.write_text(text)
    README.write_text(readme)
    if script_of(command) == "patches":
        chart.draw(text, PAGE.with_suffix(".png"))


def main() -> None:
    options, failed = parse_options(), []
    for command, _ in page.measurements(PAGE.read_text()):
        is_wanted = not options.only or script_of(command) in options.only
        if not is_wanted or options.device not in (None, device_of(command)):
            continue
        print(f"\n## {command}", flush=True)
        if missing := what_is_missing(command, options):
            print(f"Skipped: it needs {missing}.")
            continue
        result = subprocess.run(arguments_of(command, options), stdout=subprocess.PIPE, text=True)
        print(result.stdout, flush=True)
        if result.returncode:
            failed.append(command)
        elif options.write:
            write(command, result.stdout)
    if failed:
        sys.exit("These failed:\n" + "\n".join(failed))


if __name__ == "__main__":
    main()
