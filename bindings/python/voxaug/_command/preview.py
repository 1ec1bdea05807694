"""Draw a chain's patches in three planes, with their labels and boxes, as a PNG."""

import argparse
import math

import voxaug
from voxaug._attached import Boxes
from voxaug._command import _options
from voxaug._command._case import BOX_KEY, box_key, read_case
from voxaug._command._messages import counted
from voxaug._command._pipeline import on_device, require_channels_first
from voxaug._errors import Error
from voxaug._png import require_png_path


def add_arguments(parser: argparse.ArgumentParser) -> None:
    _options.add_pipeline_or_code(parser)
    _options.add_case(parser)
    _options.add_output(parser, "preview.png")
    parser.add_argument("--count", type=_options.positive, default=8, help="of patches; default: 8")
    parser.add_argument("--channel", type=int, metavar="N", help="the one to show; default: 0")
    parser.add_argument(
        "--window",
        type=float,
        nargs=2,
        metavar=("LOW", "HIGH"),
        help="the values for black and white; default: those of the middle 99%%",
    )


def run(options: argparse.Namespace) -> int:
    require_png_path(options.output)
    if options.window and not -math.inf < options.window[0] < options.window[1] < math.inf:
        raise Error(f"--window: expected LOW below HIGH, got {options.window}")
    pipeline, sample = read_case(options)
    require_channels_first(pipeline, options.image_key)
    if options.boxes and not box_key(pipeline) and sample[BOX_KEY].size:
        sample[BOX_KEY] = Boxes(sample[BOX_KEY], options.image_key)
    picture = voxaug.preview(
        on_device(pipeline, options.device).build(),
        sample,
        count=options.count,
        seed=options.seed,
        image_key=options.image_key,
        label_key=options.label_key if options.label else None,
        channel=options.channel,
        window=options.window,
    )
    picture.save(options.output)
    count = len(picture.fired)
    below = f"and {counted(count, 'patch')}" if count else "alone, as no step is random"
    print(
        f"Wrote {options.output}: the whole image {below}. "
        f"Black is {picture.window[0]:.4g} and white is {picture.window[1]:.4g}."
    )
    return 0
