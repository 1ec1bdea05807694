"""`voxaug.preview`: checks its arguments, runs the chain, and has the results drawn."""

import itertools
import math
from collections.abc import Callable, Hashable, Iterator, Mapping, Sequence
from numbers import Integral
from typing import Any

import numpy as np

from voxaug._collate import patches_of
from voxaug._errors import Error, WrongTypeError
from voxaug._preview import chains
from voxaug._preview.result import Preview, caption_of
from voxaug._preview.samples import Cutter, Keys
from voxaug._preview.sheet import Panel, Window, choose_window, draw_sheet
from voxaug._volume import is_array
from voxaug.transforms._stages import name_of
from voxaug.transforms._steps import steps_within

_LEAVE_CORNERS = {
    "ConvertBoxModed": "ConvertBoxToStandardModed",
    "AffineBoxToWorldCoordinated": "AffineBoxToImageCoordinated",
}
"""Steps that take boxes out of voxel corners, and those that bring them back."""


def preview(
    chain: Callable[..., Any] | Sequence[Callable[..., Any]],
    sample: Any,
    *,
    count: int = 8,
    seed: int = 0,
    image_key: Hashable = "image",
    label_key: Hashable | None = "label",
    box_key: Hashable | None = None,
    channel: int | None = None,
    window: Sequence[float] | None = None,
    class_names: Mapping[int, str] | Sequence[str] | None = None,
) -> Preview:
    """Draw the whole image, and below it the patches that `chain` makes of `sample`.

    Labels and boxes are outlined, and each patch lists the random steps that fired on it. The
    chain runs as a copy on a copy of the sample, so its random state and the sample do not change.

    Args:
        chain: voxaug's or MONAI's `Compose`, a list of steps, or one step.
        sample: what the chain takes: a dictionary, an array or a path. The chain's result must
            have its channels first, and two or three spatial axes.
        count: the number of patches. The chain is called until it has given that many.
        seed: the patches are those that the chain gives after `set_random_state(seed)`.
        image_key: the key of the image in the chain's result.
        label_key: the key of the label map. None draws no label.
        box_key: the key of plain boxes, as voxel corners. The default is the first key in a step's
            `box_keys`. `Boxes` that are attached to the image are always drawn.
        channel: the channel to show. The default is the first, or colour for an RGB picture.
        window: the values for black and white. The default spans the middle 99% of those shown.
        class_names: names for the legend, by class number. A list starts with the background.
    """
    _require_integer("count", count, least=1)
    _require_integer("seed", seed)
    if channel is not None:
        _require_integer("channel", channel)
    if isinstance(sample, list | tuple) and any(isinstance(one, Mapping) for one in sample):
        raise WrongTypeError(f"preview: expected one sample, got a list of {len(sample)}")
    given_window, names = _checked_window(window), _checked_names(class_names)
    chain = chains.own_chain(chain)
    _require_corners(chain)
    keys = Keys(image_key, label_key, _first_box_key(chain) if box_key is None else box_key)
    count, seed = int(count) * chains.is_random(chain), int(seed) % 2**32

    with chains.global_generators(seed):
        fixed, whole = _whole_image(chain, sample)
        with chains.global_generators():
            patches = list(chains.random_patches(chain, sample, seed, count))
        fired = chains.fired_steps(chain, sample, seed, count) or [("unknown",)] * len(patches)
        # A random step may be the one that loads the image.
        has_whole = is_array(keys.find_image(whole)) or not patches
        first = whole if has_whole else patches[0]
        _require_keys(
            patches[0] if patches else whole, label_key if label_key != "label" else None, box_key
        )
        ends = range(1, len(fixed.transforms))
        latest = itertools.chain(_states(fixed, sample, ends[::-1]), [sample])
        earliest = itertools.chain([sample], _states(fixed, sample, ends))
        cutter = Cutter(keys, channel, sample, first, latest, earliest)

    def panel(title: str, caption: str, shown: Any) -> Panel:
        return Panel(f"{title}: {cutter.describe(shown)}", caption, cutter.planes(shown))

    top = panel("Whole image", "", whole) if has_whole else None
    below = [
        panel(f"Patch {number}", caption_of(steps), patch)
        for number, (patch, steps) in enumerate(zip(patches, fired, strict=True), 1)
    ]
    shown_window = given_window or choose_window([*filter(None, [top]), *below])
    return Preview(draw_sheet(top, below, shown_window, names), fired, shown_window)


def _whole_image(chain: Any, sample: Any) -> tuple[Any, Any]:
    """The steps that are not random, and their result."""
    fixed = chains.without_random_steps(chain, stops_at_first=False)
    try:
        return fixed, chains.run(fixed, sample)[0]
    except Exception:
        # A later step may need what a random one makes. Any other error shows with the patches.
        fixed = chains.without_random_steps(chain, stops_at_first=True)
    return fixed, chains.run(fixed, sample)[0]


def _states(chain: Any, sample: Any, ends: range) -> Iterator[Any]:
    """The sample after the first so many steps, for each number in `ends`."""
    return (chains.run(chain, sample, end=end)[0] for end in ends)


def _first_box_key(chain: Any) -> Hashable | None:
    named = (getattr(step, "__dict__", {}).get("box_keys") for step in steps_within(chain))
    return next((patches_of(keys)[0] for keys in named if keys), None)


def _require_corners(chain: Any) -> None:
    for there, back in _LEAVE_CORNERS.items():
        for step in [step for step in steps_within(chain) if name_of(step) in (there, back)][-1:]:
            # MONAI's step keeps its modes in a helper.
            mode = vars(vars(step).get("converter", step)).get("dst_mode")
            if name_of(step) == there and mode not in ("xyxy", "xyzxyz"):
                raise Error(
                    f"after {there} the boxes are no voxel corners, and cannot be drawn; leave "
                    'that step out, or set "_disabled_" on it in a pipeline file'
                )


def _require_keys(result: Any, *keys: Hashable | None) -> None:
    found = list(result) if isinstance(result, Mapping) else []
    for key in keys:
        if key is not None and key not in found:
            raise Error(f"the chain leaves no {key!r}, only {found or 'an array'}")


def _require_integer(name: str, value: Any, least: float = -math.inf) -> None:
    if not isinstance(value, Integral) or isinstance(value, bool):
        raise WrongTypeError(f"preview: {name} must be an integer, got {value!r}")
    if int(value) < least:
        raise Error(f"preview: {name} must be at least {least}, got {value}")


def _checked_window(window: Sequence[float] | None) -> Window | None:
    if window is None:
        return None
    ends = np.asarray(window)
    if ends.shape != (2,) or ends.dtype.kind not in "iuf":
        raise WrongTypeError(f"preview: window must be two numbers, got {window!r}")
    if not -math.inf < ends[0] < ends[1] < math.inf:
        raise Error(f"preview: window must be finite, with the low value first, got {window!r}")
    return float(ends[0]), float(ends[1])


def _checked_names(names: Mapping[int, str] | Sequence[str] | None) -> dict[int, str]:
    if isinstance(names, Sequence) and not isinstance(names, str):
        names = dict(enumerate(names))
    names = {} if names is None else names
    if not (isinstance(names, Mapping) and all(isinstance(key, Integral) for key in names)):
        raise WrongTypeError(
            f"preview: class_names must be a list, or a dictionary by class number, got {names!r}"
        )
    return {int(number): str(name) for number, name in names.items()}
