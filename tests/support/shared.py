"""Outside test data, which sits beside the repository and is not part of it."""

from pathlib import Path

import pytest

ROOT = Path(__file__).resolve().parents[2]


def shared(name):
    path = ROOT.parent / "shared" / name
    if not path.exists():
        pytest.skip(f"the outside data {name!r} is not beside this repository")
    return path
