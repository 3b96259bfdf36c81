"""config/ and the dependency lists."""

import re
from pathlib import Path
from xml.etree import ElementTree

import pytest
import yaml

ROOT = Path(__file__).resolve().parents[1]


def leaves(tree):
    for value in tree.values():
        yield from leaves(value) if isinstance(value, dict) else [value]


@pytest.mark.parametrize("file", sorted(ROOT.glob("config/nav2_*.yaml")), ids=lambda file: file.name)
def test_our_lines_for_nav2_replace_none_of_the_users_lists(file):
    assert not any(isinstance(value, list) for value in leaves(yaml.safe_load(file.read_text())))


def test_rosdep_has_an_apt_key_for_each_library_but_those_that_read_bags():
    renamed = {"opencv-python-headless": "opencv", "pillow": "pil", "pyyaml": "yaml"}
    names = re.findall(r"^[\w.-]+", (ROOT / "requirements.txt").read_text().lower(), re.MULTILINE)
    needed = {renamed.get(name, name) for name in names} - {"rosbags", "backports.zstd", "lz4"}
    keys = {each.text for each in ElementTree.parse(ROOT / "package.xml").getroot() if "depend" in each.tag}
    assert {f"python3-{name}" for name in needed} <= keys
    assert not any(key.endswith("-pip") for key in keys)
