"""No pattern in the source backtracks. The scanner's rules have ``test_secrets_linearity.py``."""

import re

import pytest

from memsync.notes.citations import cited_paths
from support.patterns import Use, text_that_backtracks, uses

pytestmark = pytest.mark.ci


@pytest.mark.parametrize("part", range(4))
def test_every_pattern_is_linear(part):
    every = list(uses())
    found = {use.place: text_that_backtracks(use) for use in every[part::4]}
    assert len(every) > 200 and {place: text for place, text in found.items() if text} == {}


@pytest.mark.parametrize("planted", [r"(?::+\w*)+$", r"\s+$", r"start .* end"])
def test_a_planted_pattern_is_caught(planted):
    assert text_that_backtracks(Use("planted", re.compile(planted), "findall"))


def test_a_row_of_colons_cites_nothing():
    assert cited_paths(f"Run `{':' * 40}setup.bat` or `src/app.py::test_x`.") == ["src/app.py"]
