"""A file past a limit is refused from its size or its header, before memory is spent on it."""

import io
import struct
import tracemalloc
import zipfile
import zlib

import pytest
from numpy.lib import format as npy

from mmp_planner_ros import limits, load_model, load_scene
from mmp_planner_ros.errors import MmpError
from mmp_planner_ros.files import paths
from mmp_planner_ros.files.images import read_image
from mmp_planner_ros.files.layers import read_layers


def png_header(side):
    chunks = [b"IHDR" + struct.pack(">IIBBBBB", side, side, 8, 2, 0, 0, 0), b"IDAT"]
    framed = [
        struct.pack(">I", len(chunk) - 4) + chunk + struct.pack(">I", zlib.crc32(chunk)) for chunk in chunks
    ]
    return b"\x89PNG\r\n\x1a\n" + b"".join(framed)


def npz_headers(count, side):
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w") as archive:
        for number in range(count):
            with archive.open(f"layer{number}.npy", "w") as member:
                npy.write_array_header_1_0(
                    member, {"descr": "<f4", "fortran_order": False, "shape": (side, side)}
                )
    return buffer.getvalue()


@pytest.mark.parametrize(
    ("reader", "content", "cause"),
    [
        (load_scene, limits.MAX_YAML_BYTES + 1, "too many bytes"),
        (load_model, limits.MAX_MODEL_BYTES + 1, "too many bytes"),
        (read_image, limits.MAX_IMAGE_BYTES + 1, "too many bytes"),
        (paths.read_paths, limits.MAX_TABLE_BYTES + 1, "too many bytes"),
        (paths.read_paths, limits.MAX_TABLE_BYTES, "too many characters in a line"),
        (read_image, png_header(12_500), "too many pixels.*coarser"),
        (read_image, png_header(100_000), "too many pixels"),
        (read_image, b"P5\n13000 13000\n255\n", "too many pixels"),
        (read_layers, npz_headers(1, 12_500), "too many cells.*coarser"),
        (read_layers, npz_headers(21, 5000), "too many values"),
        (read_layers, npz_headers(limits.MAX_LAYERS + 1, 2), "too many layers"),
        (load_scene, b"[" * 600, "not valid YAML"),
    ],
    ids=lambda value: "content" if isinstance(value, bytes) else None,
)
def test_it_is_refused_unread(tmp_path, reader, content, cause):
    with (tmp_path / "file").open("wb") as file:
        file.write(content) if isinstance(content, bytes) else file.truncate(content)
    tracemalloc.start()
    try:
        with pytest.raises(MmpError, match=cause):
            reader(tmp_path / "file")
        assert tracemalloc.get_traced_memory()[1] < 10e6
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(("limit", "ids"), [("MAX_PATHS", "abcd"), ("MAX_PATH_POINTS", "aaaa")])
def test_a_table_is_refused_at_the_row_that_passes_a_limit(tmp_path, monkeypatch, limit, ids):
    monkeypatch.setattr(paths, limit, 3)
    (tmp_path / "paths.csv").write_text("path_id,x,y\n" + "".join(f"{id},1,2\n" for id in ids) + "never read")
    with pytest.raises(MmpError, match="4, and the limit is 3"):
        paths.read_paths(tmp_path / "paths.csv")
