"""Telling an edit of a version that had arrived from an edit of the one before."""

import pytest

from memsync.merge.stale import only_adds_to


@pytest.mark.parametrize(
    ("read", "later", "edited", "expected"),
    [
        ("", "A B", "A B Mine", True),
        ("A B", "A New", "Mine A New", True),
        ("A B", "A B New", "A B Mine", False),
        ("A B", "A New", "A B New Mine", False),
        ("A B", "A B New", "A New", False),
        ("A B", "A", "A B Mine", False),
        ("A B", "B A", "A B Mine", False),
        ("", "", "Mine", False),
    ],
)
def test_only_an_edit_that_undoes_none_of_it_counts(read, later, edited, expected):
    versions = (text.replace(" ", "\n").encode() for text in (edited, later, read))
    assert only_adds_to(*versions) is expected
