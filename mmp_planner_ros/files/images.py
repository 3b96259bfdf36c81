"""Images as arrays in a grid's order: row 0 is the bottom of the picture."""

from __future__ import annotations

import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from PIL import Image, ImageOps

from ..errors import MmpError
from ..grids.pixels import Pixels
from ..limits import MAX_CELLS, MAX_IMAGE_BYTES, SHRINK, require_within
from .reading import reading

FORMATS = ("PNG", "PPM", "JPEG", "BMP", "TIFF", "WEBP", "GIF")  # PPM stands for PGM and PBM too
IMAGE_SUFFIXES = (".png", ".pgm", ".ppm", ".pbm", ".jpg", ".jpeg", ".bmp", ".tif", ".tiff", ".webp", ".gif")


def read_image(path: Path, *, upright: bool = False) -> tuple[Pixels, Pixels | None]:
    """The pixels, (rows, cols) if grey and (rows, cols, 3) if not, and their alpha if they have one.

    `upright` turns a photograph as its EXIF tag says, the way that viewers show it.
    """
    with opened_image(path) as image:
        return _arrays((ImageOps.exif_transpose(image) or image) if upright else image)


@contextmanager
def opened_image(path: Path) -> Iterator[Image.Image]:
    """The image with only its header read. Any failure to decode it in the block names the file."""
    with reading(path, MAX_IMAGE_BYTES), warnings.catch_warnings():
        warnings.simplefilter("ignore")  # Pillow's own, about sizes and tags; our limit is the lower
        try:
            with Image.open(path, formats=FORMATS) as image:
                require_within("pixels in the image", image.width * image.height, MAX_CELLS, SHRINK)
                yield image
        except (MmpError, PermissionError, MemoryError):
            raise
        except Image.DecompressionBombError as error:
            raise MmpError(f"too many pixels in the image: the limit is {MAX_CELLS:,}; {SHRINK}") from error
        except Image.UnidentifiedImageError as error:
            raise MmpError("this is not a PNG, PGM, JPEG, BMP, TIFF, WebP or GIF image") from error
        except Exception as error:  # each decoder fails in its own way
            raise MmpError(f"the image is damaged: {error}") from error


def _arrays(image: Image.Image) -> tuple[Pixels, Pixels | None]:
    if image.mode == "F":
        raise MmpError("the image holds floating-point numbers; give those as `layers` in a scene")
    if image.mode.startswith("I"):  # 16 bits, which convert() would clip
        return (np.asarray(image)[::-1].clip(0, 65535) // 257).astype(np.uint8), None
    alpha = None
    if image.mode in ("LA", "PA", "RGBA") or "transparency" in image.info:
        image = image.convert("RGBA")
        alpha = np.asarray(image.getchannel("A"))[::-1]
    return np.asarray(image.convert("L" if image.mode in ("1", "L") else "RGB"))[::-1], alpha
