"""Pictures as arrays in a grid's order: row 0 is the bottom."""

import io

import numpy as np
from numpy.typing import NDArray
from PIL import Image

Pixels = NDArray[np.uint8]


def encode_image(pixels: Pixels, kind: str = "PNG") -> bytes:
    """The file's content for grey, RGB or RGBA pixels."""
    buffer = io.BytesIO()
    Image.fromarray(np.ascontiguousarray(pixels[::-1])).save(buffer, kind)
    return buffer.getvalue()
