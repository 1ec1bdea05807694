"""The picture that `preview` gives, as a file and in a notebook."""

import base64
import html
import os
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from voxaug._png import encode_png, require_png_path, write_png
from voxaug._reprs import counted


class Preview:
    """The picture that `voxaug.preview` draws. A notebook shows it as the result of a cell.

    Attributes:
        pixels: the picture, as a uint8 array of shape (height, width, 3).
        fired: for each patch, the names of the random steps that were applied to it, in order.
        window: the values that are drawn as black and as white.
    """

    __module__ = "voxaug"

    def __init__(
        self, pixels: NDArray[np.uint8], fired: list[tuple[str, ...]], window: tuple[float, float]
    ) -> None:
        self.pixels, self.fired, self.window = pixels, fired, window

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the picture to a file whose name ends in .png."""
        file = Path(path).expanduser()
        require_png_path(file)
        write_png(file, self.pixels)

    def __repr__(self) -> str:
        height, width, _ = self.pixels.shape
        return f"<Preview with {counted(len(self.fired), 'patch')}, {width}x{height} pixels>"

    def _repr_png_(self) -> bytes:
        return encode_png(self.pixels)

    def _repr_html_(self) -> str:
        """The picture, and the fired steps as text that can be searched and copied."""
        picture = (
            f'<img src="data:image/png;base64,{base64.b64encode(self._repr_png_()).decode()}" '
            'alt="An image and its augmented patches" style="max-width: 100%">'
        )
        items = "".join(f"<li>{html.escape(caption_of(names))}</li>" for names in self.fired)
        steps = f"<details><summary>Steps that fired</summary><ol>{items}</ol></details>"
        return picture + (steps if items else "")


def caption_of(fired: tuple[str, ...]) -> str:
    return ", ".join(fired) or "No step fired"
