"""Where the real data is, and a mark that skips a test without it."""

import os
from pathlib import Path

import pytest

DATA = Path(os.environ.get("MMP_DATA", Path(__file__).resolve().parents[2] / "shared" / "data"))
needs_real_data = pytest.mark.skipif(not DATA.is_dir(), reason="the real data is absent: set MMP_DATA")
