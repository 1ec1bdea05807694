"""Stacks of masks to one tensor, and masks as bits."""

from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

from voxaug import _core


class PackedMasks(NamedTuple):
    """A stack of masks at one bit a value, which `bitmasks_to_tensor` takes in place of an array.

    Attributes:
        bits: uint8, as `numpy.packbits(masks, axis=-1)` gives it. The last axis may also hold
            more of the trailing axes, flattened, or all of them, as with `axis=None`.
        shape: that of the masks, (K, H, W) or (K, D, H, W).
        bitorder: "big" if the first value of a byte is its highest bit, as by default in NumPy.
    """

    bits: Any
    shape: tuple[int, ...]
    bitorder: Literal["big", "little"] = "big"


PackedMasks.__module__ = "voxaug.ops"  # Stored in pickles, so it must outlast any refactoring.


def bitmasks_to_tensor(
    masks: Any,
    size: Sequence[int],
    dtype: Any = None,
    device: Any = None,
    out: Any = None,
    *,
    pad_stacks: bool = False,
) -> Any:
    """Gather B stacks of K masks, each stack of its own size, into one (K, B, *size) array.

    Each axis is padded with zeros or cropped, at its far end. Values are kept, so masks may hold
    instance ids.

    Args:
        masks: a list with a stack for each image, or one (B, K, ...) array. A stack is an array
            (K, H, W) or (K, D, H, W), an object with such an array as `.masks` (mmdetection's
            BitmapMasks), or `PackedMasks`.
        size: (H, W) or (D, H, W).
        dtype: by default a dtype that holds the values of every stack, or uint8 for packed masks.
        device: by default where the masks are.
        out: an array to write into, of any kind and strides. It must not overlap the masks.
        pad_stacks: whether a stack with fewer masks than the others is padded with empty masks.
            Otherwise it raises an error.

    Returns:
        `out`, or the kind of array given. NumPy masks sent to a GPU give a torch tensor.

    Example:
        >>> stacks = [np.ones((2, 3, 4), np.uint8), np.ones((2, 5, 2), np.uint8)]
        >>> bitmasks_to_tensor(stacks, (4, 4), np.float32).shape
        (2, 2, 4, 4)
    """
    return _core.bitmasks_to_tensor(masks, size, dtype, device, out, bool(pad_stacks), PackedMasks)


def pack_masks(masks: Any, bitorder: Literal["big", "little"] = "big") -> PackedMasks:
    """Pack a stack of masks to one bit a value, as `numpy.packbits(masks != 0, axis=-1)` does.

    Args:
        masks: (K, H, W) or (K, D, H, W), or an object with such an array as `.masks`. Anything but
            zero becomes 1, so instance ids are lost.
        bitorder: "big" puts the first value of each byte in its highest bit.

    Returns:
        `PackedMasks` whose bits are the kind of array given, on its device.
    """
    array = getattr(masks, "masks", masks)
    return PackedMasks(_core.pack_masks(array, bitorder), tuple(array.shape), bitorder)


def segments_to_channels(
    volume: Any, count: int | None = None, dtype: Any = None, device: Any = None
) -> Any:
    """Turn integers whose bit k marks segment k into a channel of 0 and 1 for each segment.

    Unlike the classes of a label map, such segments can overlap.

    Args:
        volume: integers, (H, W) or (D, H, W).
        count: how many of the lowest bits are segments. The default is every bit of the dtype.
        dtype: by default uint8.
        device: by default the volume's device. The volume is copied there before it is expanded.

    Returns:
        (count, *volume.shape), of the kind given. NumPy sent to a GPU gives a torch tensor.
    """
    return _core.segments_to_channels(volume, count, dtype, device)
