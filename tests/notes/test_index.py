import pytest

from memsync.notes.index import IndexEntry, entries, relinked, unloaded_entries, without_entries


def targets(found):
    return [entry.target for entry in found]


def lines(count):
    return "".join(f"- [T](n{n}.md) — hook\n" for n in range(1, count + 1))


def test_an_entry_has_its_title_line_number_and_text():
    line = "- [A [b] c](a.md) — hook"
    assert entries(f"---\na: b\n---\n# H\r\n{line}\r\n") == [IndexEntry("a.md", "A [b] c", 5, line)]


@pytest.mark.parametrize(
    ("written", "found"),
    [
        ("./sub/../a.md#part", ["a.md"]),
        ("my%20caf%C3%A9.md", ["my café.md"]),
        ("<my note.md>", ["my note.md"]),
        ("my note (2).md", ["my note (2).md"]),
        ('a.md "Title"', ["a.md"]),
        ("c#.md", ["c#.md"]),
        ("a.md), [B](b.md", ["a.md", "b.md"]),
        ("https://example.com/a.md", []),
        ("mailto:a@example.com", []),
        ("../a.md", []),
        ("/etc/a.md", []),
        ("#part", []),
    ],
)
def test_targets_are_paths_inside_the_folder(written, found):
    assert targets(entries(f"- [T]({written})")) == found


def test_links_in_comments_and_code_are_no_entries():
    text = "<!-- [a](a.md)\n[b](b.md) -->\n```\n[c](c.md)\n```\n- [d](d.md) `[e](e.md)` <!-- x\n"
    assert [(entry.target, entry.line) for entry in entries(text)] == [("d.md", 6)]


def test_two_hundred_lines_load_not_counting_front_matter_and_comments():
    assert unloaded_entries(lines(200)) == []
    text = "---\na: b\n---\n<!-- one\ntwo -->\n\n" + lines(202)
    assert targets(unloaded_entries(text)) == ["n201.md", "n202.md"]


@pytest.mark.parametrize(("extra", "unloaded"), [("", ["b.md"]), ("x", ["a.md", "b.md"])])
def test_the_size_limit_counts_utf_16_units_and_cuts_at_a_line(extra, unloaded):
    entry = "\n- [T](a.md)"
    text = "😀" * ((25_000 - len(entry)) // 2) + extra + entry + "\n- [T](b.md)\n"
    assert targets(unloaded_entries(text)) == unloaded


@pytest.mark.parametrize("codec", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_removing_entries_keeps_every_other_byte(codec):
    kept = "# Café\r\n- [B](b.md) — see [A](a.md)\n"
    data = ("- [A](./a.md) — é\r\n" + kept).encode(codec)
    assert without_entries(data, {"a.md"}) == kept.encode(codec)


def test_an_entry_is_dropped_from_an_index_whose_lines_end_in_cr_alone():
    assert (
        without_entries(b"# Notes\r- [A](a.md)\r- [B](b.md)\r", {"a.md"})
        == b"# Notes\r- [B](b.md)\r"
    )


@pytest.mark.parametrize("name", ["a b.md", "100%20.md", "(x).md", 'a "b".md', "<c#>", "d/é.md"])
def test_a_link_that_is_pointed_at_any_name_leads_there(name):
    line = relinked("- [A](old.md), [B](other.md)", {"old.md": name})
    assert [entry.target for entry in entries(line)] == [name, "other.md"]
