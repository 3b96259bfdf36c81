import errno
import os

import pytest

from mmp_planner_ros.errors import MmpError
from mmp_planner_ros.files.atomic import require_writable, write_atomically


def test_a_full_disk_leaves_the_old_file_and_no_litter(tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    (tmp_path / "model.json").write_text("old")
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(MmpError, match=r"model\.json: No space left"):
        write_atomically(tmp_path / "model.json", "new")
    assert {file.name: file.read_text() for file in tmp_path.iterdir()} == {"model.json": "old"}


def test_a_link_and_the_permissions_survive(tmp_path):
    real, link = tmp_path / "v1.json", tmp_path / "current.json"
    real.touch(mode=0o600)
    link.symlink_to(real)
    write_atomically(link, "né")
    assert link.is_symlink()
    assert (real.read_bytes(), real.stat().st_mode & 0o777) == ("né".encode(), 0o600)


def test_a_pipe_is_written_to_and_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    reader = os.open(tmp_path / "pipe", os.O_RDONLY | os.O_NONBLOCK)
    write_atomically(tmp_path / "pipe", b"routes")
    assert os.read(reader, 100) == b"routes"
    os.close(reader)


@pytest.mark.parametrize(
    ("name", "cause"),
    [("absent/a.csv", "there is no folder"), (".", "it is a folder"), ("a" * 300, "too long")],
)
def test_an_unwritable_name_is_found_without_writing(tmp_path, name, cause):
    with pytest.raises(MmpError, match=cause):
        require_writable(tmp_path / name)
    require_writable(tmp_path / "fine.csv")
    assert not list(tmp_path.iterdir())
