"""nnU-Net's chain from a preprocessed case to a training patch and its targets."""

from collections.abc import Mapping, Sequence
from typing import Any, Literal

import numpy as np
from numpy.typing import ArrayLike, NDArray

import voxaug.transforms as T
from voxaug._errors import Error
from voxaug.recipes._nnunet_patch import Patch
from voxaug.recipes._nnunet_presets import PRESETS, Preset

Regions = Sequence[int | Sequence[int]]


def nnunet(
    patch_size: Sequence[int],
    *,
    image_key: str = "image",
    label_key: str = "label",
    foreground_share: float = 0.33,
    thick_axis: int | Literal["auto", "nnunet"] | None = "auto",
    rotation: float | Sequence[float] | None = None,
    mirror_axes: Sequence[int] | None = None,
    deep_supervision: int | Sequence[float | Sequence[float]] = 5,
    preset: Literal["default", "DA5"] | None = "default",
    initial_patch_size: Sequence[int] | Literal["auto"] | None = None,
    slices: bool = False,
    foreground_by_chance: bool = False,
    regions: Regions | None = None,
    ignore_label: int | None = None,
    masked_channels: Sequence[bool] = (),
    previous_key: str | None = None,
    previous_labels: Sequence[int] = (),
) -> T.Compose:
    """A chain of nnU-Net's sampling and augmentation, for resampled and normalised volumes.

    Each sample gives one patch: a float32 image, an int16 label, and downsampled copies of the
    label under `label_1`, `label_2` and so on. The crop does not search the label for foreground if
    the sample holds the result of `ClassesToIndicesd`, or of `nnunet_locations` under
    `label_locations`.

    Args:
        patch_size: two or three sizes.
        foreground_share: the fraction of a `batch`, taken from its end, whose patches are centred
            on foreground. For a single sample it is a probability.
        thick_axis: rotation, scaling and low resolution leave this axis alone. "auto" takes the
            shortest axis of a 3D patch if the longest is over three times as long. "nnunet" tries
            only the first axis, as nnU-Net does.
        rotation: the largest angle, or a range of angles, in radians. The default is 30 degrees
            about each axis. For a rotation in one plane it is 180 degrees, or 15 for a 2D patch
            that is far from square.
        mirror_axes: the axes that are flipped at random. None means all.
        deep_supervision: the number of resolutions, including the full one, where each is half the
            one before. Or the scale of each downsampled copy, as one number or one for each axis.
        preset: the augmentation. None only crops, as for validation.
        initial_patch_size: the size of the larger patch that nnU-Net crops first. A rotation or
            scaling reads nothing outside it. "auto" is nnU-Net's size. None reads from the whole
            volume instead, or means "auto" with DA5 or `slices`.
        slices: whether 2D patches are cut from 3D volumes, across their first axis.
        foreground_by_chance: whether `foreground_share` is a probability within a batch too.
        regions: groups of classes. The labels then have a boolean channel for each group.
        ignore_label: marks voxels without annotation. Every patch is centred on an annotated one.
            With `regions`, its mask is the last channel.
        masked_channels: whether the image is set to 0 where the label is -1, after the
            augmentation: one entry for all channels, or one for each.
        previous_key: in a cascade, the key of the previous stage's prediction. It is randomly
            degraded, and appended to the image as a channel for each of `previous_labels`.
        previous_labels: the foreground classes of that label.
    """
    patch = Patch(patch_size, thick_axis, rotation)
    if preset is not None and preset not in PRESETS:
        raise Error(f"nnunet: preset must be 'default', 'DA5' or None, got {preset!r}")
    augments = any(given is not None for given in (rotation, mirror_axes, initial_patch_size))
    if preset is None and (augments or any(masked_channels)):
        raise Error(
            "nnunet: rotation, mirror_axes, initial_patch_size and masked_channels need a preset"
        )
    if slices and len(patch.size) != 2:
        raise Error(f"nnunet: slices=True needs a 2D patch_size, got {patch.size}")
    if (previous_key is None) != (len(previous_labels) == 0):
        raise Error("nnunet: previous_key and previous_labels go together")

    settings = PRESETS[preset] if preset else None
    if initial_patch_size is None and (slices or preset != "default"):
        initial_patch_size = "auto"
    initial_size = _initial_size(patch, settings, initial_patch_size)
    labels = [label_key] if previous_key is None else [label_key, previous_key]
    keys = [image_key, *labels]
    # Outside the volume a label is -1, a class of its own, until the end.
    pad_value = (0, *[-1] * len(labels))
    one_slice = (1,) if slices else ()

    steps: list[Any] = [
        T.CastToTyped(labels, np.int16),
        T.RandCropOversampledd(
            keys,
            label_key,
            (*one_slice, *(initial_size or patch.size)),
            foreground_share,
            f"{label_key}_cls_indices",
            pad_value,
            by_chance=foreground_by_chance,
            ignore_label=ignore_label,
            regions=regions,
            locations_key=f"{label_key}_locations",
            final_size=initial_size and (*one_slice, *patch.size),
        ),
    ]
    if slices:
        steps.append(T.SqueezeDimd(keys, 1))
    if settings:
        steps += _resampling(patch, settings, keys, pad_value, is_cropped=initial_size is None)
        axes = patch.axes if mirror_axes is None else mirror_axes
        steps += settings.steps(patch, keys, [T.RandFlipd(keys, 0.5, axis) for axis in axes])
        if any(masked_channels):
            steps += _masking(image_key, label_key, masked_channels)
    else:
        steps.append(T.CastToTyped(image_key, np.float32))
    steps.append(T.ThresholdIntensityd(label_key, -1))
    if previous_key is not None:
        steps += _cascade(image_key, previous_key, previous_labels, settings)
    if regions is not None:
        ignored = [] if ignore_label is None else [ignore_label]
        steps.append(T.LabelToRegionsd(label_key, [*regions, *ignored]))
    return T.Compose([*steps, T.LabelPyramidd(label_key, patch.pyramid_scales(deep_supervision))])


def nnunet_locations(
    class_locations: Mapping[Any, ArrayLike], shape: Sequence[int]
) -> list[NDArray[np.intp]]:
    """Convert a preprocessed case's `class_locations` for the `label_locations` of `nnunet`.

    Args:
        class_locations: for each class or region, rows of a channel and a voxel. The annotated
            voxels are under a tuple that starts with -1.
        shape: the spatial shape of the case.
    """
    positions = [np.empty(0, np.intp)]
    for name, rows in class_locations.items():
        table = np.asarray(rows, np.intp)
        if table.size and table.shape[1:] != (1 + len(shape),):
            raise Error(
                f"the class_locations of {name} need rows of a channel and {len(shape)} "
                f"coordinates, got the shape {table.shape}"
            )
        voxels = table.reshape(-1, 1 + len(shape))[:, 1:]
        if ((voxels < 0) | (voxels >= shape)).any():
            raise Error(f"the class_locations of {name} lie outside the shape {tuple(shape)}")
        flat = np.asarray(np.ravel_multi_index(tuple(voxels.T), shape))
        if isinstance(name, tuple) and name[0] == -1:
            positions[0] = flat
        else:
            positions.append(flat)
    return positions


def _initial_size(
    patch: Patch, settings: Preset | None, given: Sequence[int] | str | None
) -> tuple[int, ...] | None:
    if given is None:
        return None
    if isinstance(given, str) and given == "auto":
        return patch.initial_size(settings.smallest_scale) if settings else patch.size
    if isinstance(given, str) or len(given) != len(patch.size) or any(np.less(given, patch.size)):
        raise Error(
            f"nnunet: initial_patch_size needs 'auto', or sizes of {patch.size} or more, "
            f"got {given!r}"
        )
    return tuple(given)


def _resampling(
    patch: Patch, settings: Preset, keys: list[str], pad_value: Sequence[int], *, is_cropped: bool
) -> list[Any]:
    mode: Any = ("bilinear", *["label"] * len(keys[1:]))
    angles, scales = patch.rotate_range(), patch.scale_range(*settings.scale_range)
    if is_cropped:
        shared: dict[str, Any] = {"prob": 0.2, "mode": mode, "surroundings": True}
        return [
            T.RandAffined(keys, rotate_range=angles, rotate_order="xyz", **shared),
            T.RandAffined(keys, scale_range=scales, isotropic_scale=True, **shared),
        ]
    shared = {"scale_range": scales, "mode": mode, "pad_value": pad_value}
    return [T.RandRotateScaled(keys, patch.size, angles, **shared, **settings.spatial)]


def _masking(image_key: str, label_key: str, masked_channels: Sequence[bool]) -> list[Any]:
    outside = "masked_channels"  # An error about their number names this key.
    return [
        T.CopyItemsd(label_key, names=outside),
        T.LabelToRegionsd(outside, [[-1] if masked else [] for masked in masked_channels]),
        T.Formulad(image_key, f"where(key({outside!r}), 0, x)"),
        T.DeleteItemsd(outside),
    ]


def _cascade(image_key: str, key: str, labels: Sequence[int], settings: Preset | None) -> list[Any]:
    # nnU-Net degrades one-hot channels that never overlap, which is the same with less memory.
    degrading: list[Any] = []
    if settings:
        degrading = [
            T.RandMorphologyd(key, labels, label_prob=settings.cascade_label_prob, prob=0.4),
            T.RandRemoveComponentd(key, labels, label_prob=settings.cascade_label_prob, prob=0.2),
        ]
    return [
        *degrading,
        T.LabelToRegionsd(key, labels),
        T.ConcatItemsd([image_key, key], image_key),
        T.DeleteItemsd(key),
    ]
