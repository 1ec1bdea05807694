"""The number that identifies a step in the records that it leaves."""

import itertools
import os
import weakref
from typing import Any

_ADDRESS_BITS = 48
_SERIALS = 2**15

_markers: dict[int, int] = {}
_serials = itertools.count(int.from_bytes(os.urandom(2), "little"))


def marker(step: Any) -> int:
    """The step's address, as in MONAI, and a serial number, since addresses are reused.

    It is not kept in the step, whose pickles must be alike from run to run for caches to work.
    """
    address = id(step)
    if address not in _markers:
        give_marker(step, next(_serials) % _SERIALS << _ADDRESS_BITS | address)
    return _markers[address]


def give_marker(step: Any, number: int) -> None:
    _markers[id(step)] = number
    weakref.finalize(step, _markers.pop, id(step), None)
