"""The arguments that subcommands share."""

import argparse
import re
from pathlib import Path

from voxaug import _core
from voxaug._errors import Error, UnsupportedError
from voxaug._ready import pipeline_path


def add_pipeline(parser: argparse.ArgumentParser, what: str = "a pipeline file") -> None:
    what = f"the name of a ready pipeline, such as btcv; or {what}"
    parser.add_argument("pipeline", type=_pipeline, metavar="PIPELINE", help=what)
    for key in ("image", "label"):
        parser.add_argument(
            f"--{key}-key", default=key, metavar="KEY", help=f"in the pipeline; default: {key}"
        )
    add_device_and_seed(parser, "cpu")


def add_pipeline_or_code(parser: argparse.ArgumentParser) -> None:
    add_pipeline(
        parser,
        "a pipeline file; or a MONAI bundle's config, MODULE:NAME or FILE.py:NAME, whose code is "
        "then run",
    )
    parser.add_argument(
        "--id", help="of the chain in a bundle's config, such as validate#preprocessing"
    )


def add_case(parser: argparse.ArgumentParser) -> None:
    parser.add_argument("image", type=Path, metavar="IMAGE", help="a file, or a DICOM folder")
    parser.add_argument("label", type=Path, metavar="LABEL", nargs="?", help="its label")
    parser.add_argument(
        "--stack",
        type=Path,
        action="append",
        default=[],
        metavar="FILE",
        help="a further channel of the image; may be repeated",
    )
    parser.add_argument(
        "--boxes",
        type=Path,
        metavar="JSON",
        help='a file with a list of boxes, or with {"box": [...], "label": [...]}',
    )


def add_device(parser: argparse.ArgumentParser, device: str | None) -> None:
    parser.add_argument(
        "--device",
        type=_device,
        default=device,
        help=f"cpu, cuda or cuda:N; default: {device or 'cuda if there is one'}",
    )


def add_device_and_seed(parser: argparse.ArgumentParser, device: str | None) -> None:
    add_device(parser, device)
    parser.add_argument("--seed", type=_seed, default=0, help="of the random steps; default: 0")


def add_output(parser: argparse.ArgumentParser, png: str) -> None:
    parser.add_argument(
        "-o", "--output", type=Path, default=png, metavar="PNG", help="default: %(default)s"
    )


def positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"expected a whole number from 1 up, got {text!r}")
    return int(text)


def require_device(device: str) -> None:
    if device == "cpu":
        return
    try:
        _core.current_cuda_device()
    except Error as error:
        raise UnsupportedError(f"--device {device}: {error}") from None
    if int(device.partition(":")[2] or 0) >= (count := _core.cuda_device_count()):
        raise UnsupportedError(f"--device {device}: the number of GPUs here is {count}")


def _pipeline(text: str) -> Path:
    try:
        return Path(pipeline_path(text))
    except Error as error:
        raise argparse.ArgumentTypeError(str(error)) from None


def _device(text: str) -> str:
    if not re.fullmatch(r"cpu|cuda(:[0-9]+)?", text.lower()):
        raise argparse.ArgumentTypeError(f"expected cpu, cuda or cuda:N, got {text!r}")
    return text.lower()


def _seed(text: str) -> int:
    if not text.isdecimal() or int(text) >= 2**32:
        raise argparse.ArgumentTypeError(f"expected a whole number in [0, 2^32), got {text!r}")
    return int(text)
