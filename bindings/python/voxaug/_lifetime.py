"""Keeps arrays alive while a GPU stream reads them, for allocators without `record_stream`."""

import threading

from voxaug._core import Event


def keep_until(event: Event, arrays: object) -> None:
    """Hold `arrays` until the GPU has reached `event`. The caller does not wait."""
    threading.Thread(target=lambda _: event.wait(), args=[arrays], name="voxaug-keeper").start()
