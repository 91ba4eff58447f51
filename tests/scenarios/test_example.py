"""The example script that plays two machines."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from support.shared import ROOT

pytestmark = pytest.mark.ci


def test_the_example_merges_both_edits_and_leaves_home_alone(home):
    path = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    script = ROOT / "examples" / "two-machines.sh"
    output = subprocess.check_output(["sh", script], env=os.environ | {"PATH": path}, text=True)
    assert "on Thursday, after the smoke test. Tell the team and support first.\n" in output
    assert "[-Tuesday-]{+Thursday+}" in output and "on 2 machines" in output
    assert not list(home.iterdir())
