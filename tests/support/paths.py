"""Where the tests find the built programs and the optional data sets."""

import json
import os
from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]
BUILD = Path(os.environ.get("PITH_BUILD_DIR", ROOT / "build"))
DATA = Path(os.environ.get("PITH_DATA_DIR", ROOT.parent / "shared" / "data"))
CACHE = Path(
    os.environ.get("PITH_CACHE_DIR")
    or Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache", "pith")
)


def read_examples(pattern):
    """The examples in the data files that match `pattern`. Skips the test if there are none."""
    files = sorted(DATA.glob(pattern))
    if not files:
        pytest.skip(f"no data sets in {DATA}; set PITH_DATA_DIR to run this test")
    examples = []
    for path in files:
        with path.open(encoding="utf-8") as lines:
            examples.extend(json.loads(line) for line in lines)
    return examples
