"""An index that was rewritten from a stale read."""

import pytest

from memsync.merge.stale import restore_dropped

A, B, NEW, MINE = (f"- [{n}]({n}.md) — hook\n".encode() for n in ("a", "b", "new", "mine"))
NOTES = {"a.md", "b.md", "new.md", "mine.md"}


def test_entries_that_had_just_arrived_are_put_back_in_their_place():
    assert restore_dropped(A + NEW + B, A + B + MINE, {"new.md"}, NOTES) == A + NEW + B + MINE


def test_their_heading_comes_back_with_them():
    section = b"\n# More\n" + NEW
    assert restore_dropped(A + section, A + MINE, {"new.md"}, NOTES) == A + MINE + section


@pytest.mark.parametrize(
    ("edited", "arrived", "notes"),
    [
        pytest.param(A + B, {"new.md"}, NOTES, id="nothing else changed"),
        pytest.param(A + b"\n" + B, {"new.md"}, NOTES, id="only spacing changed"),
        pytest.param(A + MINE, {"new.md"}, NOTES, id="an old entry went too"),
        pytest.param(A + B + MINE, set(), NOTES, id="it had been there a while"),
        pytest.param(A + B + MINE, {"new.md"}, NOTES - {"new.md"}, id="its note is gone"),
        pytest.param(A + NEW + B + MINE, {"new.md"}, NOTES, id="nothing was dropped"),
        pytest.param(b"\x89PNG\0", NOTES, NOTES, id="not text"),
    ],
)
def test_what_may_be_on_purpose_is_left(edited, arrived, notes):
    assert restore_dropped(A + NEW + B, edited, arrived, notes) is None
