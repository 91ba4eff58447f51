"""Fuzz the note and index readers. Needs atheris, and is not collected by pytest.

PYTHONPATH=daemon python tests/fuzz/fuzz_readers.py -max_total_time=600 -timeout=5
"""

import sys

import atheris

with atheris.instrument_imports(include=["memsync"]):
    from memsync.notes import front_matter, index, markup, text

# Bytes from 0xE0 up stand for these, since coverage cannot guide a fuzzer through a pattern.
TOKENS = (
    "---\n",
    "---\r\n",
    "metadata:\n",
    "  modified: 2026-12-20T10:00:00.000Z\n",
    "modified: ",
    "name: ",
    'description: "',
    "\\u",
    "\\U000",
    ": >-\n",
    "- [Title](note.md) — hook\n",
    "- [",
    "](",
    ".md)",
    "../",
    "%C3%A9",
    "<!--",
    "-->",
    "```\n",
    "~~~\n",
    "> [!memsync] laptop wrote this differently on 2026-12-20:",
    "\n> ",
    "\n" * 100,
    "😀" * 5000,
)


def check(data):
    note = text.decode(data)
    if note is None:
        assert index.without_entries(data, {"note.md"}) == data
        return
    note.encode()
    lines = note.split("\n")

    assert "".join(front_matter.split(note)) == note
    for key, value in front_matter.fields(note).items():
        (key + value).encode()
    front_matter.modified(note)
    assert len(front_matter.without_stamp(note)) <= len(note)
    assert front_matter.without_stamp(note).endswith(front_matter.body(note))

    entries = index.entries(note)
    for entry in entries:
        assert entry.text == lines[entry.line - 1].removesuffix("\r")
        assert not {"", ".", ".."} & set(entry.target.split("/"))
    unloaded = index.unloaded_entries(note)
    assert unloaded == entries[len(entries) - len(unloaded) :]
    assert index.without_entries(data, set()) == data
    if entries:
        assert index.without_entries(data, {entry.target for entry in entries}) != data

    for remark in markup.remarks(note):
        assert lines[remark.line - 1].startswith(markup.MARK)
        assert remark.line <= remark.last_line <= len(lines)


def test_one_input(data):
    check(data)
    check(b"".join(TOKENS[b % len(TOKENS)].encode() if b >= 0xE0 else bytes([b]) for b in data))


if __name__ == "__main__":
    atheris.Setup(sys.argv, test_one_input)
    atheris.Fuzz()
