"""Merges taken from the histories of public folders."""

import json
import lzma
import runpy

import pytest

from memsync.merge.note import Version, merge_note
from support.shared import shared


@pytest.mark.ci
def test_nearly_all_come_out_as_their_authors_wrote_them_and_none_is_damaged():
    judge = runpy.run_path(str(shared("merge-cases/judge.py")))
    with lzma.open(shared("merge-cases/cases.jsonl.xz")) as lines:
        cases = [json.loads(line) for line in lines]
    right = 0
    for case in cases:
        base = None if case["base"] is None else case["base"].encode()
        older, newer = (
            Version(case["older"].encode(), "a", 1),
            Version(case["newer"].encode(), "b", 2),
        )
        merged = merge_note(case["name"], base, older, newer).decode()
        assert judge["damage"](case, merged) is None
        right += judge["is_right"](case, merged)
    assert right >= 0.96 * len(cases) > 0
