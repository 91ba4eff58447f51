"""Merging front matter."""

import pytest

from memsync.merge.note import merge_header

FLAT = "name: n\ndescription: old words\ntype: user\n"
NESTED = "name: n\ndescription: old words\nmetadata:\n  node_type: memory\n  type: user\n"
STUB = 'name: ""\ndescription: ""\nmetadata:\n  node_type: memory\n'


def merge(*versions):
    return merge_header(*(f"---\n{keys}---\n" if keys else "" for keys in versions))[4:-4]


@pytest.mark.parametrize("edit", [("user", "feedback"), ("old words", "a: b #12 [c")])
def test_an_edit_survives_the_clients_nesting(edit):
    edited = FLAT.replace(*edit)
    assert merge(FLAT, NESTED, edited) == merge(FLAT, edited, NESTED) == NESTED.replace(*edit)


def test_the_clients_quoting_is_no_edit():
    quoted, edited = FLAT.replace("old words", '"old words"'), FLAT.replace("old", "new")
    assert merge(FLAT, edited, quoted) == edited


def test_a_value_of_several_lines_is_indented_to_its_new_place():
    edited = FLAT.replace(" user", "\n  - a\n  - b")
    assert merge(FLAT, NESTED, edited) == NESTED.replace(" user", "\n    - a\n    - b")


@pytest.mark.parametrize("stub", [STUB, "metadata:\n  node_type: memory\n", "\n", ""])
def test_a_stub_does_not_replace_the_real_description(stub):
    edited = NESTED.replace("old", "new")
    assert merge(NESTED, edited, stub) == merge(NESTED, stub, edited) == edited


def test_the_newer_value_wins_unless_it_is_empty():
    assert merge("a: 1\nb: 1\n", "a: 2\nb: 2\n", "a: 3\nb: ''\n") == "a: 3\nb: 2\n"


def test_the_later_stamp_wins_across_time_zones():
    later, earlier = "modified: 2026-12-20T10:00:00Z\n", "modified: 2026-12-20T11:00:00+02:00\n"
    assert merge("modified: 2026-01-01\n", later, earlier) == later


def test_a_deleted_key_stays_gone_unless_it_was_edited():
    assert merge("a: 1\nb: 1\nc: 1\n", "a: 1\nb: 2\nc: 1\n", "c: 1\n") == "b: 2\nc: 1\n"


def test_comments_order_and_spacing_stay():
    header = "# why\nz:   {}  # odd\n\nmetadata:\n    n: 010\n    long: >\n      {}\n      text\n"
    merged = merge(header.format(1, "a"), header.format(2, "a"), header.format(1, "b"))
    assert merged == header.format(2, "b")


def test_an_alias_is_not_left_without_its_anchor():
    assert merge("a: &x 1\nb: 2\n", "a: &x 1\nb: *x\n", "a: 3\nb: 2\n") == "a: 3\nb: 2\n"


def test_a_nest_does_not_meet_an_inline_one():
    merged = merge("name: n\n", "name: n\nmetadata: {a: 1}\n", "name: n\nmetadata:\n  b: 2\n")
    assert merged.count("metadata") == 1
    merged = merge("name: n\n", "name: n\nmetadata:\n  b: 2\n", "name: n\nmetadata: {a: 1}\n")
    assert merged.count("metadata") == 1
