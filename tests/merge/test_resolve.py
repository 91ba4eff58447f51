"""Settling disagreements."""

import pytest

from memsync.merge.disagreements import resolve
from memsync.merge.note import Version, merge_note


def disputed(text, older, newer, base="Ship on Monday.", codec="utf-8"):
    was, old, new = (text.format(words).encode(codec) for words in (base, older, newer))
    return merge_note("note.md", was, Version(old, "laptop", 1), Version(new, "desktop", 2))


@pytest.mark.parametrize(
    "text",
    [
        "{}",
        "---\nname: n\n---\n\n{}\n\nEnd.\n",
        "- one\n- {}\n- three\n",
        "- one\n\n- {}\n\n- three\n",
        "Ship it well. {} Ship on time.\n",
        "1. {} Then rest.\r\n2. Two.\r\n",
        "```\nfirst\n{}\nlast\n```\n",
        "> quoted\n> {}\n> quoted too\n",
    ],
)
@pytest.mark.parametrize(
    "words",
    [
        ("Ship on Tuesday.", "Ship on Thursday."),
        ("Never release.", "Ask Operations first."),
        ("Never release.", "Ask first. Then wait."),
    ],
)
def test_either_side_comes_back_byte_for_byte(text, words):
    merged = disputed(text, *words)
    assert b"[!memsync]" in merged
    assert resolve(merged, "older") == text.format(words[0]).encode()
    assert resolve(merged, "newer") == text.format(words[1]).encode()


@pytest.mark.parametrize(
    ("text", "both"),
    [
        ("{}\n", "Ship on Thursday.\n\nShip on Tuesday.\n"),
        ("- {}\n- b\n", "- Ship on Thursday.\n- Ship on Tuesday.\n- b\n"),
        ("A. {} B.\n", "A. Ship on Thursday. Ship on Tuesday. B.\n"),
    ],
)
def test_both_puts_the_older_text_after_the_newer(text, both):
    assert resolve(disputed(text, "Ship on Tuesday.", "Ship on Thursday."), "both") == both.encode()


def test_the_newer_text_is_found_after_it_was_edited():
    merged = disputed("A. {} B.\n", "Ship on Tuesday.", "Ship on Thursday.")
    edited = merged.replace(b"Thursday. B.\n", b"Friday. B.\nAnother line.\n")
    assert resolve(edited, "older") == b"A. Ship on Tuesday. B.\nAnother line.\n"


def test_unrelated_text_is_not_replaced_when_a_merge_removed_the_newer_text():
    base = disputed("Keep me.\n{}\n", "Ship on Tuesday.", "Ship on Thursday.")
    one, other = base.replace(b"Ship on Thursday.\n", b""), b"Top.\n" + base
    merged = merge_note("note.md", base, Version(one, "a", 3), Version(other, "b", 4))
    assert resolve(merged, "older") == b"Top.\nKeep me.\n\nShip on Tuesday.\n"


def test_the_encoding_stays():
    merged = disputed("{}\n", "Ship on Túesday.", "Ship on Thursday.", codec="utf-16")
    assert resolve(merged, "older") == "Ship on Túesday.\n".encode("utf-16")


@pytest.mark.parametrize("data", [b"No remark.\r\n\n", b"\x89PNG\0", b""])
def test_a_file_without_remarks_is_unchanged(data):
    assert resolve(data, "older") == data
