"""Arrays as text, for a JSON file."""

import base64
import zlib
from typing import Any

import numpy as np
from numpy.typing import NDArray


def pack(array: NDArray[Any], dtype: str) -> str:
    return base64.b64encode(zlib.compress(array.astype(dtype).tobytes())).decode()


def unpack(text: str, dtype: str, limit: int) -> NDArray[Any]:
    """The flat array in `text`, which may hold at most `limit` values."""
    stream = zlib.decompressobj()
    raw = stream.decompress(base64.b64decode(text, validate=True), limit * np.dtype(dtype).itemsize + 1)
    if not stream.eof:
        raise ValueError("an array is cut short or too large")
    return np.frombuffer(raw, dtype)
