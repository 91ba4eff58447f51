import pytest

from memsync.notes.front_matter import body, fields, modified, without_stamp

NOTE = "---\nname: n\nmetadata:\n  type: user\n  modified: 2026-12-20T10:00:00.500Z\n---\n\nText\n"


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_a_note_as_the_client_writes_it(ending):
    note = NOTE.replace("\n", ending)
    assert fields(note) == {"name": "n", "type": "user", "modified": "2026-12-20T10:00:00.500Z"}
    assert body(note) == f"{ending}Text{ending}"
    assert modified(note) == 1_797_760_800.5
    assert without_stamp(note) == note.replace(f"  modified: 2026-12-20T10:00:00.500Z{ending}", "")


@pytest.mark.parametrize(
    ("written", "read"),
    [
        ("fixes issue #12 today", "fixes issue #12 today"),
        ("a: b: [unclosed", "a: b: [unclosed"),
        ("'it''s: so'  # comment", "it's: so"),
        (r'"a \"b\" \u00e9 \ud83d\ude00 \ud83d"', 'a "b" é 😀 \ufffd'),
        ('"half" quoted', '"half" quoted'),
        (">-\n  folded\n  key: text", "folded key: text"),
        ("|\n  two\n  lines", "two\nlines"),
        ("runs\n  on", "runs on"),
        ("", ""),
    ],
)
def test_values_are_read_as_their_writer_meant_them(written, read):
    assert fields(f"---\nkey: {written}\nlast: x\n---\n") == {"key": read, "last": "x"}


def test_aliases_are_not_expanded():
    levels = "".join(f"k{n + 1}: &k{n + 1} [*k{n}, *k{n}]\n" for n in range(60))
    assert fields(f"---\nk0: &k0 x\n{levels}---\n")["k60"] == "&k60 [*k59, *k59]"


@pytest.mark.parametrize(
    "text", ["", "Text\n---\na: b\n---\n", "---\na: never closed\n", "---\nJust prose.\n---\n"]
)
def test_a_note_without_front_matter_is_all_body(text):
    assert (fields(text), body(text), modified(text), without_stamp(text)) == ({}, text, None, text)


@pytest.mark.parametrize(
    ("stamp", "seconds"),
    [("1970-01-02", 86400), ("'1970-01-01T02:00:00+01:00'", 3600), ("soon", None), ("", None)],
)
def test_stamps(stamp, seconds):
    assert modified(f"---\nmodified: {stamp}\n---") == seconds
