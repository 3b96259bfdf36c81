"""Arrays and counts in JSON, written exactly and checked on reading."""

from __future__ import annotations

import base64
import zlib
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from ..arrays import FloatArray, IntArray


def as_lists(array: np.ndarray) -> Any:
    """With no more digits than the array's own type holds, and null for NaN."""
    if array.dtype == np.float32:
        array = array.astype(str).astype(float)
    return np.where(np.isnan(array), None, array).tolist() if np.isnan(array).any() else array.tolist()  # type: ignore[call-overload]


def numbers(
    entry: Any, key: str, *shape: int, dtype: DTypeLike = float, gaps: bool = False, largest: float = 1e18
) -> FloatArray:
    """`entry[key]` as finite numbers of that shape, where −1 is any length. With `gaps`, null is NaN."""
    try:
        array = np.array(entry[key], dtype=float).reshape(shape)
    except (TypeError, ValueError) as error:
        raise ValueError(f'"{key}" does not hold the numbers that it should') from error
    if not ((np.abs(array) <= largest) | (gaps & np.isnan(array))).all():
        raise ValueError(f'"{key}" holds a number that is not finite, or absurdly large')
    return array.astype(dtype)


def number(entry: Any, key: str, low: float, high: float) -> float:
    value = float(numbers(entry, key))
    if not low <= value <= high:
        raise ValueError(f'"{key}" must be from {low:g} to {high:g}, not {value:g}')
    return value


def indices(entry: Any, key: str, size: int, *shape: int) -> IntArray:
    """`entry[key]` as whole numbers below `size`."""
    array = numbers(entry, key, *shape)
    if not ((array >= 0) & (array < size) & (array == array.round())).all():
        raise ValueError(f'"{key}" must hold whole numbers from 0 to {size - 1}')
    return array.astype(np.intp)


def pack(array: NDArray[Any], dtype: str) -> str:
    """A large array as compressed text."""
    return base64.b64encode(zlib.compress(array.astype(dtype).tobytes())).decode()


def unpack(text: str, dtype: str, limit: int) -> NDArray[Any]:
    """The flat array in `text`, which may hold at most `limit` values."""
    stream = zlib.decompressobj()
    raw = stream.decompress(base64.b64decode(text, validate=True), limit * np.dtype(dtype).itemsize + 1)
    if not stream.eof:
        raise ValueError("an array is cut short or too large")
    return np.frombuffer(raw, dtype)
