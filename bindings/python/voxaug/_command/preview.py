"""Draw a chain's patches in three planes, with their labels and boxes, as a PNG."""

import argparse
import copy
import itertools
import math
import re
import warnings
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import NDArray

from voxaug._attached import Boxes
from voxaug._command import _options
from voxaug._command._case import BOX_KEY, box_key, read_case, seed_globally
from voxaug._command._messages import counted
from voxaug._command._pipeline import Step, on_device, patches_of, require_channels_first
from voxaug._command._planes import Plane, Volume, cut, steps_of
from voxaug._command._sheet import choose_window, draw_sheet
from voxaug._command._volumes import ras_affine, to_numpy
from voxaug._errors import Error
from voxaug._png import require_png_path, write_png

_Array = NDArray[Any]

_PICTURES = (".png", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff")
"""These know of no patient. Their x runs to the right and their y down."""

_FITTING = re.compile(r"Crop|Pad|Resize|SqueezeDim")
"""After a random step, these fit a patch to the network."""

_LEAVE_CORNERS = {
    "ConvertBoxModed": "ConvertBoxToStandardModed",
    "AffineBoxToWorldCoordinated": "AffineBoxToImageCoordinated",
}
"""Steps that take boxes out of voxel corners, and those that bring them back."""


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
    _require_corners(pipeline)
    if options.boxes and not box_key(pipeline) and sample[BOX_KEY].size:
        sample[BOX_KEY] = Boxes(sample[BOX_KEY], options.image_key)
    pipeline = on_device(pipeline, options.device)

    seed_globally(options.seed)
    fixed = _for_the_whole_image(pipeline).build()
    whole = _run(fixed, sample)[0]
    cutter = _Cutter(options, box_key(pipeline) or BOX_KEY, fixed, sample, whole)
    patches: list[list[Plane]] = []
    if any(step.draws for step in pipeline.walk()):
        chain = pipeline.build().set_random_state(options.seed)
        drawn = (patch for _ in range(options.count) for patch in _run(chain, sample))
        patches = [cutter.planes(patch) for patch in itertools.islice(drawn, options.count)]

    top = cutter.planes(whole)
    window = options.window or choose_window([*top, *itertools.chain(*patches)])
    write_png(options.output, draw_sheet(top, patches, window))
    below = f"and {counted(len(patches), 'patch')}" if patches else "alone, as no step is random"
    print(
        f"Wrote {options.output}: the whole image {below}. "
        f"Black is {window[0]:.4g} and white is {window[1]:.4g}."
    )
    return 0


def _run(chain: Any, sample: dict[str, Any], end: int | None = None) -> list[Any]:
    """On a copy, since a step of the user's may change the sample in place."""
    return patches_of(chain(copy.deepcopy(sample), end=end))


def _for_the_whole_image(pipeline: Step) -> Step:
    """Without the random steps, and without those that shape their patches."""
    later = itertools.dropwhile(lambda step: not step.draws, pipeline.walk())
    fitting = {step.place for step in later if _FITTING.search(step.target)}
    return pipeline.edited(lambda step: [] if step.draws or step.place in fitting else [step])


class _Cutter:
    """Cuts samples into planes, all turned as the whole image has to be to stand upright."""

    def __init__(
        self, options: argparse.Namespace, boxes: str, fixed: Any, sample: Any, whole: Any
    ) -> None:
        self._options = options
        self._box_key = boxes
        self._is_picture = options.image.suffix.lower() in _PICTURES
        # A step such as ToNumpyd drops the affine, and then the last one known has to serve.
        earlier = (_run(fixed, sample, end)[0] for end in _ends(fixed))
        self._affine = self._first_affine(itertools.chain([whole], earlier), np.eye(4))
        self._upright = self._affine.copy()
        self._axes = len(self._image_of(whole).shape)
        if self._is_picture:
            # Readers disagree on which way a picture's axes run, so go by how it was loaded.
            loaded = (_run(fixed, sample, end)[0] for end in _ends(fixed)[::-1])
            steps = np.diag(self._first_affine(loaded, self._affine))[:3]
            self._upright[:3] *= np.where(steps < 0, 1, -1)[:, None]
        self._warn_of_another_grid(whole)

    def planes(self, sample: dict[Any, Any]) -> list[Plane]:
        image = to_numpy(self._image_of(sample))
        shape, rank = image.shape[1:], image.ndim - 1
        if rank not in (2, 3) or image.size == 0:
            raise Error(f"expected channels and two or three axes to draw, got {image.shape}")
        affine = ras_affine(self._image_of(sample))
        volume = Volume(
            np.moveaxis(self._shown_channels(image), 0, -1).reshape(*(*shape, 1)[:3], -1),
            self._classes(sample, shape).reshape((*shape, 1)[:3]),
            self._corners(sample, rank),
            steps_of(self._affine if affine is None else affine, rank),
        )
        # The affine of a slice no longer says across which axis it was cut.
        lettered = affine is not None and not self._is_picture and image.ndim == self._axes
        return cut(volume, steps_of(self._upright, rank), lettered=lettered)

    def _image_of(self, sample: dict[Any, Any]) -> Any:
        if self._options.image_key not in sample:
            raise Error(f"the chain leaves no {self._options.image_key!r}, only {list(sample)}")
        return sample[self._options.image_key]

    def _first_affine(self, samples: Iterable[Any], default: _Array) -> _Array:
        affines = (ras_affine(self._image_of(sample)) for sample in samples)
        return next((affine for affine in affines if affine is not None), default)

    def _shown_channels(self, image: _Array) -> _Array:
        channel = self._options.channel
        if channel is None:
            is_colour = self._is_picture and len(image) in (3, 4) and not self._options.stack
            return image[: 3 if is_colour else 1]
        if not 0 <= channel < len(image):
            raise Error(f"--channel {channel}: the image has {counted(len(image), 'channel')}")
        return image[channel : channel + 1]

    def _label_of(self, sample: dict[Any, Any]) -> Any:
        """The finest, if it is a pyramid."""
        label = sample.get(self._options.label_key) if self._options.label else None
        return patches_of(label)[0]

    def _classes(self, sample: dict[Any, Any], shape: tuple[int, ...]) -> _Array:
        if self._label_of(sample) is None:
            return np.zeros(shape, np.uint8)
        label = to_numpy(self._label_of(sample))
        if shape not in (label.shape, label.shape[1:]):
            raise Error(f"the label has the shape {label.shape}, but the image has {shape}")
        channels = label.reshape(-1, *shape)
        if len(channels) == 1:
            return np.asarray(np.rint(np.nan_to_num(channels[0])).clip(0))
        masks = channels > 0.5
        if (masks.sum(axis=0) == 1).all():
            return np.asarray(masks.argmax(axis=0))
        # Regions may nest, so the smaller go on top.
        classes = np.zeros(shape, np.int32)
        for number in np.argsort([-np.count_nonzero(mask) for mask in masks], kind="stable"):
            classes[masks[number]] = number + 1
        return classes

    def _corners(self, sample: dict[Any, Any], rank: int) -> _Array:
        boxes = to_numpy(sample.get(self._box_key, np.empty(0)))
        if boxes.size and boxes.shape[1:] != (2 * rank,):
            raise Error(f"expected {2 * rank} numbers for each box, got the shape {boxes.shape}")
        corners = np.zeros((len(boxes), 2, 3))
        corners[:, 1] = 1
        corners[:, :, :rank] = boxes.reshape(-1, 2, rank)
        return corners

    def _warn_of_another_grid(self, whole: dict[Any, Any]) -> None:
        image, label = ras_affine(self._image_of(whole)), ras_affine(self._label_of(whole))
        if image is None or label is None:
            return
        tolerance = 0.1 * np.linalg.norm(image[:3, :3], axis=0).min()
        if not np.allclose(image, label, rtol=0, atol=tolerance):
            warnings.warn(
                "the image and its label have different affines; they are overlaid voxel by "
                "voxel, as a network would get them",
                stacklevel=2,
            )


def _ends(chain: Any) -> range:
    """The lengths of its beginnings, from the longest down."""
    return range(len(chain.transforms) - 1, 0, -1)


def _require_corners(pipeline: Step) -> None:
    for there, back in _LEAVE_CORNERS.items():
        for step in pipeline.find(there, back)[-1:]:
            if step.target == there and step.arguments.get("dst_mode") not in ("xyxy", "xyzxyz"):
                raise Error(
                    f"{step.place}: after {there} the boxes are no voxel corners, and cannot be "
                    'drawn; set "_disabled_" on it'
                )
