"""Merging the text of one note."""

import pytest

from memsync.merge.disagreements import resolve
from memsync.merge.note import Version, merge_note
from memsync.notes.markup import remarks
from memsync.notes.text import blob_id

DECEMBER_20 = 1_797_800_000
SAID = "> [!memsync] laptop wrote this differently on 2026-12-20:"


def merge_bytes(base, older, newer, name="note.md"):
    one, other = Version(older, "laptop", DECEMBER_20), Version(newer, "desktop", DECEMBER_20 + 9)
    merged = merge_note(name, base, one, other)
    assert merged == merge_note(name, base, other, one)
    return merged


def merge(base, older, newer, name="note.md"):
    base = None if base is None else base.encode()
    return merge_bytes(base, older.encode(), newer.encode(), name).decode()


CLEAN = {
    "neighbouring lines": ("a\nb\n", "A\nb\n", "a\nB\n", "A\nB\n"),
    "insertions, older first": ("a\nz\n", "a\nx\nz\n", "a\ny\nz\n", "a\nx\ny\nz\n"),
    "appended paragraphs": ("a\n", "a\n\nx\n", "a\n\ny\n", "a\n\nx\n\ny\n"),
    "prepended paragraphs": ("a\n", "x\n\na\n", "y\n\na\n", "x\n\ny\n\na\n"),
    "prepended items": ("- a\n", "- x\n- a\n", "- y\n- a\n", "- x\n- y\n- a\n"),
    "first items": (
        "# H\n\n- a\n",
        "# H\n\n- x\n- a\n",
        "# H\n\n- y\n- a\n",
        "# H\n\n- x\n- y\n- a\n",
    ),
    "an item stays in its list": ("- a\n", "- a\n\nx\n", "- a\n- y\n", "- a\n- y\n\nx\n"),
    "text stays in its section": ("a\n", "a\n\n# H\nx\n", "a\n\ny\n", "a\n\ny\n\n# H\nx\n"),
    "no final newline": ("a", "a\nx", "a\ny", "a\nx\ny"),
    "an empty base": ("", "x\n", "y\n", "x\n\ny\n"),
    "the same edit": ("a\nb\nc\n", "A\nb\nc\n", "A\nb\nC\n", "A\nb\nC\n"),
    "the same line at two spots": ("a\nb\n", "new\na\nb\n", "a\nb\nnew\n", "new\na\nb\n"),
    "a deletion beside an edit": ("a\nb\nc\n", "a\nc\n", "a\nb\nC\n", "a\nC\n"),
    "an edit in deleted text": (
        "a\nb one\nc\nd\n",
        "a\nb one two\nc\nd\n",
        "d\n",
        "b one two\nd\n",
    ),
    "an edit follows a move": ("a x\nb\nc\n", "b\nc\na x\n", "a x y\nb\nc\n", "b\nc\na x y\n"),
    "a deletion follows a move": ("a\nb\nc\n", "b\nc\na\n", "b\nc\n", "b\nc\n"),
    "two moves": ("a\nb\nc\nd\ne\n", "b\nc\na\nd\ne\n", "b\nc\nd\ne\na\n", "b\nc\nd\ne\na\n"),
    "a split paragraph": ("A a. B b.\n", "A a.\n\nB b.\n", "A a. B b b2.\n", "A a.\n\nB b b2.\n"),
    "appended sentences": ("- A.\n", "- A. X.\n", "- A. Y.\n", "- A. X. Y.\n"),
    "prepended sentences": ("- A b.\n", "- X. A b.\n", "- Y. A b.\n", "- X. Y. A b.\n"),
    "a ticked box": (
        "- [ ] Do it\n",
        "- [x] Do it\n",
        "- New\n- [ ] Do it now\n",
        "- New\n- [x] Do it now\n",
    ),
    "Chinese": (
        "周一部署。用缓存。\n",
        "周二部署。用缓存。\n",
        "周一部署。不用缓存。\n",
        "周二部署。不用缓存。\n",
    ),
    "Japanese": (
        "月曜に出す。犬が好き！\n",
        "火曜に出す。犬が好き！\n",
        "月曜に出す。猫が好き！\n",
        "火曜に出す。猫が好き！\n",
    ),
    "Korean": (
        "월요일에 배포한다. 캐시를 쓴다.\n",
        "화요일에 배포한다. 캐시를 쓴다.\n",
        "월요일에 배포한다. 캐시를 끈다.\n",
        "화요일에 배포한다. 캐시를 끈다.\n",
    ),
    "lines of code": (
        "```\na\n\nb\n```\n",
        "```\nA\n\nb\n```\n",
        "```\na\n\nB\n```\n",
        "```\nA\n\nB\n```\n",
    ),
    "two new code blocks": (
        "a\n",
        "a\n```\ncd x\nmake\n```\n",
        "a\n```\ncd y\nmake\n```\n",
        "a\n```\ncd x\nmake\n```\n```\ncd y\nmake\n```\n",
    ),
    "table rows": (
        "|h|\n|-|\n|a|\n",
        "|h|\n|-|\n|a|\n|x|\n",
        "|h|\n|-|\n|a|\n|y|\n",
        "|h|\n|-|\n|a|\n|x|\n|y|\n",
    ),
    "sections of one shape": (
        "a\n",
        "a\n# X\n**Why:**\n- done\n",
        "a\n# Y\n**Why:**\n- done\n",
        "a\n# X\n**Why:**\n- done\n# Y\n**Why:**\n- done\n",
    ),
    "no base": (None, "a\nx\nb\n", "a\nb\ny\n", "a\nx\nb\ny\n"),
    "no base, a longer line": (
        None,
        "It is so.\n",
        "It is so. And more.\n",
        "It is so. And more.\n",
    ),
    "no base, nothing shared": (None, "Cats purr.\n", "Use tabs.\n", "Cats purr.\n\nUse tabs.\n"),
}


@pytest.mark.parametrize("case", CLEAN)
def test_changes_that_do_not_clash_are_all_kept(case):
    *versions, expected = CLEAN[case]
    assert merge(*versions) == expected


def test_different_sentences_of_a_line_merge_and_the_later_stamp_stays():
    note = "---\nmetadata:\n  modified: 2026-12-{}T10:00:00.000Z\n---\n\nUse {}. Ship on {}.\n"
    merged = merge(
        note.format("01", "npm", "Monday"),
        note.format("22", "pnpm", "Monday"),
        note.format("21", "npm", "Friday"),
    )
    assert merged == note.format("22", "pnpm", "Friday")


@pytest.mark.parametrize("base", ["Deploys go out on Monday.\n", None])
def test_a_disagreement_keeps_the_newer_text_and_quotes_the_older(base):
    merged = merge(base, "Deploys go out on Tuesday.\n", "Deploys go out on Thursday.\n")
    assert merged == f"Deploys go out on Thursday.\n\n{SAID}\n> Deploys go out on Tuesday.\n"


def test_only_the_sentence_that_clashes_is_quoted():
    line = "First. Deploys go out on {}. Last.\n"
    merged = merge(*map(line.format, ["Monday", "Tuesday", "Thursday"]))
    assert merged == line.format("Thursday") + f"\n{SAID}\n> Deploys go out on Tuesday.\n"


@pytest.mark.parametrize(
    "sentence",
    [
        "Run {} with `a. b` on {}.",
        "Run {} from [the docs. See](x.md) on {}.",
        "Run {} at v1.2.3 on {}.",
        "Run {} tools, e.g. Ruff, on {}.",
        "Run {} first; then rest on {}.",
        "{}を`あ。い`で{}に使う。",
    ],
)
def test_two_edits_inside_one_sentence_are_never_combined(sentence):
    base, older, newer = (sentence.format(*w) for w in (("a", "b"), ("x", "b"), ("a", "y")))
    assert merge(base, older, newer) == f"{newer}\n\n{SAID}\n> {older}"


def test_a_stock_sentence_does_not_tie_unrelated_lines_together():
    base = "Use npm here. See the docs.\nEnd.\n"
    older, newer = base.replace("npm", "pnpm"), "End.\nA b c. See the docs.\nD e f. See the docs.\n"
    assert merge(base, older, newer) == "Use pnpm here. See the docs.\n" + newer


def test_a_wrapped_sentence_is_quoted_whole():
    text = "The release is cut from the main branch as soon as all of the\nchecks pass on {}.\n"
    merged = merge(*map(text.format, ["Monday", "Tuesday", "Thursday"]))
    assert merged.startswith(text.format("Thursday"))
    assert [remark.text + "\n" for remark in remarks(merged)] == [text.format("Tuesday")]


def test_edits_to_two_lines_of_one_wrapped_sentence_are_not_combined():
    text = "The release is cut from the {} branch as soon as all of the\nchecks pass on {}.\n"
    older, newer = text.format("next", "Monday"), text.format("main", "Friday")
    merged = merge(text.format("main", "Monday"), older, newer)
    assert merged.startswith(newer)
    assert [remark.text + "\n" for remark in remarks(merged)] == [older]


def test_a_line_without_a_full_stop_does_not_take_the_next_with_it():
    text = "**Why:** the release is cut from the {} branch every week\n**How:** tag on {}.\n"
    versions = ("main", "Monday"), ("next", "Monday"), ("main", "Friday")
    assert merge(*(text.format(*words) for words in versions)) == text.format("next", "Friday")


def test_rewrapping_a_paragraph_does_not_clash_with_an_edit():
    base = "The release is cut from the main branch as soon as all of the\nchecks pass. Tag it.\n"
    edited = base.replace("Tag it.", "Tag it twice.")
    rewrapped = base.replace("the\nchecks", "the checks")
    assert merge(base, edited, rewrapped) == rewrapped.replace("Tag it.", "Tag it twice.")


@pytest.mark.parametrize(
    "block", ["```sh\nport = {}\nrun\n```\n", "|k|v|\n|-|-|\n|port|{}|\n|a|b|\n"]
)
def test_a_remark_stands_after_a_code_block_or_table(block):
    base, older, newer = (block.format(port) + "\nEnd.\n" for port in (80, 81, 82))
    merged = merge(base, older, newer)
    assert merged.startswith(block.format(82) + f"\n{SAID}")
    assert resolve(merged.encode(), "older").decode() == older


def test_a_new_section_is_not_swallowed_by_a_remark():
    merged = merge("Use npm.\n", "Prefer yarn.\n\n# More\nText.\n", "Only pnpm works.\n")
    assert merged == f"Only pnpm works.\n\n{SAID}\n> Prefer yarn.\n\n# More\nText.\n"


DISPUTED = f"Top.\n\nShip on Thursday.\n\n{SAID}\n> Ship on Tuesday.\n\nEnd.\n"


def test_a_remark_stays_one_remark_beside_its_text():
    older, newer = DISPUTED.replace("Top.", "Top.\nMore."), DISPUTED.replace("Thursday", "Friday")
    assert merge(DISPUTED, older, newer) == older.replace("Thursday", "Friday")


def test_a_remark_that_both_sides_got_is_there_once():
    base = "Top.\n\nShip on Monday.\n\nEnd.\n"
    other = DISPUTED.replace("laptop", "tablet") + "More.\n"
    assert merge(base, DISPUTED, other) == other


def test_deleting_a_remark_on_one_side_settles_it():
    settled = "Top.\n\nShip on Thursday.\n\nEnd.\n"
    assert merge(DISPUTED, settled, DISPUTED + "More.\n") == settled + "More.\n"


def test_a_deleted_quote_stays_gone_when_another_merge_had_made_it_the_text():
    settled = "Top.\n\nShip on Thursday.\n\nEnd.\n"
    flipped = f"Top.\n\nShip on Tuesday.\n\n{SAID}\n> Ship on Thursday.\n\nEnd.\n"
    merged = merge(DISPUTED, settled, flipped)
    assert (merged.count("Tuesday"), merged.count("Thursday")) == (0, 1)


@pytest.mark.parametrize("text", ["{}\n", "```\n{}\nrun\n```\n", "A. {} B.\n"])
def test_opposite_choices_on_two_machines_leave_one_text(text):
    base = merge(*(text.format(f"Ship on {day}.") for day in ("Monday", "Tuesday", "Thursday")))
    older, newer = (resolve(base.encode(), keep).decode() for keep in ("older", "newer"))
    assert merge(base, older, newer) == merge(base, newer, older) == older


def test_a_second_thought_replaces_the_first_in_the_remark():
    base, older = (f"Top.\n\nShip on {day}.\n\nEnd.\n" for day in ("Tuesday", "Sunday"))
    assert merge(base, older, DISPUTED) == DISPUTED.replace("Tuesday", "Sunday")


def test_a_machine_name_cannot_break_out_of_the_remark():
    merged = merge_note("n.md", b"a\n", Version(b"b\n", "x\n# y", -1e30), Version(b"c\n", "z", 1))
    assert remarks(merged.decode())[0][:4] == ("x # y", "1970-01-01", 3, "b")


def test_at_equal_times_the_greater_blob_id_is_newer():
    one, other = Version(b"b\n", "one", 5), Version(b"c\n", "other", 5)
    merged = merge_note("n.md", b"a\n", one, other)
    assert merged == merge_note("n.md", b"a\n", other, one)
    assert merged.startswith(max(one.data, other.data, key=blob_id))
    assert blob_id(b"") == "e69de29bb2d1d6434b8b29ae775ad8c2e48c5391"


@pytest.mark.parametrize("ending", ["\r\n", "\r"])
def test_new_line_endings_are_no_disagreement(ending):
    base, edited = "---\nname: a\n---\none\ntwo\n", "---\nname: b\n---\none\n2\nthree\n"
    converted = base.replace("\n", ending)
    assert merge(base, converted, edited) == merge(base, edited, converted)
    assert merge(base, converted, edited) == edited.replace("\n", ending)


def test_mixed_line_endings_stay_as_they_are():
    text = "---\nname: a\n---\n\n{}\r\n\r\nmiddle\n{}\r\n"
    merged = merge(text.format("a", "b"), text.format("A", "b"), text.format("a", "B"))
    assert merged == text.format("A", "B")


@pytest.mark.parametrize(
    ("codec", "word"),
    [
        ("utf-8-sig", "café"),
        ("utf-16", "café 😀"),
        ("cp1252", "café €"),
        ("cp1250", "příliš"),
        ("shift_jis", "日本語"),
    ],
)
def test_the_encoding_stays(codec, word):
    *versions, expected = (
        f"{a} {word}\nmiddle\n{b} {word}\n".encode(codec) for a, b in ("ab", "Ab", "aB", "AB")
    )
    assert merge_bytes(*versions) == expected


@pytest.mark.parametrize(("was", "now"), [("latin-1", "utf-8"), ("utf-8", "utf-16")])
def test_a_new_encoding_is_no_disagreement(was, now):
    base, edited = "café\nthé\n", "café\nthé vert\n"
    assert merge_bytes(base.encode(was), base.encode(now), edited.encode(was)) == edited.encode(now)


@pytest.mark.parametrize(("codec", "word"), [("cp1250", "příliš ďábel"), ("shift_jis", "日本語")])
def test_a_wrong_guess_at_a_code_page_is_never_written(codec, word):
    base, edited = f"{word}\nmiddle\n", f"{word}\nmiddle\nend {word}\n"
    assert merge_bytes(base.encode(codec), base.encode(), edited.encode(codec)) is None


def test_a_file_that_is_not_text_is_not_merged():
    assert merge_bytes(b"text\n", b"\x89PNG\r\n\x1a\n\0\0", b"more text\n") is None


def test_edits_in_highly_repetitive_text_land_where_they_were_made():
    def text(*edits):
        return "".join("changed\n" if n in edits else f"line {n % 3}\n" for n in range(3000))

    assert merge(text(), text(5, 1500, 2990), text(700, 2000)) == text(5, 700, 1500, 2000, 2990)


def index(*lines):
    return "".join(
        f"- [{x[0]}]({x[0]}.md) — {x[1:]}\n" if x[:1].islower() else x + "\n" for x in lines
    )


INDEXES = {
    "both add, in their sections": (
        ["# A", "a1", "", "# B", "b1"],
        ["# A", "a1", "x1", "", "# B", "b1", "z1"],
        ["# A", "a1", "y1", "", "# B", "b1", "w1"],
        ["# A", "a1", "x1", "y1", "", "# B", "b1", "z1", "w1"],
    ),
    "both add one note": (["a1"], ["a1", "xOld"], ["a1", "xNew"], ["a1", "xNew"]),
    "both add one section": (
        ["a1"],
        ["a1", "# S", "x1"],
        ["a1", "# S", "y1"],
        ["a1", "# S", "x1", "y1"],
    ),
    "one hook clashes": (["a1", "b1"], ["aOld", "b1"], ["aNew", "b1"], ["aNew", "b1"]),
    "two sentences of a hook": (["aA. B."], ["aX. B."], ["aA. Y."], ["aX. Y."]),
    "different notes at one spot": (["a1"], ["x1"], ["y1"], ["x1", "y1"]),
    "an edit beats a deletion": (["a1", "b1"], ["a2", "b1"], ["b1"], ["a2", "b1"]),
    "a sorted index": (
        ["c1", "b1", "a1"],
        ["a1", "b1", "c1"],
        ["c2", "b1", "a1"],
        ["a1", "b1", "c2"],
    ),
    "an entry follows its moved section": (
        ["# A", "a1", "# B", "b1", "c1"],
        ["# B", "b1", "c1", "# A", "a1"],
        ["# A", "a1", "x1", "# B", "b1", "c1"],
        ["# B", "b1", "c1", "# A", "a1", "x1"],
    ),
    "an entry does not follow its moved neighbour": (
        ["# A", "a1", "# B", "b1", "c1"],
        ["# A", "# B", "b1", "c1", "a1"],
        ["# A", "a1", "x1", "# B", "b1", "c1"],
        ["# A", "x1", "# B", "b1", "c1", "a1"],
    ),
}


@pytest.mark.parametrize("case", INDEXES)
def test_index_entries_merge_by_link_target(case):
    *versions, expected = (index(*lines) for lines in INDEXES[case])
    assert merge(*versions, name="MEMORY.md") == expected


def test_a_new_title_and_a_new_hook_make_one_entry():
    merged = merge("- [A](a.md) — x\n", "- [B](a.md) — x\n", "- [A](./a.md) — y\n", "MEMORY.md")
    assert merged == "- [A](./a.md) — y\n"
    merged = merge("- [A](a.md) — x\n", "- [B](a.md) — x\n", "- [A](a.md) — y\n", "MEMORY.md")
    assert merged == "- [B](a.md) — y\n"


@pytest.mark.parametrize("between", [" · ", ", "])
def test_links_that_both_add_to_one_line_are_all_listed(between):
    *versions, expected = (
        "- " + between.join(f"[{name}]({name}.md)" for name in names) + "\n"
        for names in ("ab", "abx", "aby", "abxy")
    )
    assert merge(*versions, name="MEMORY.md") == expected


def test_a_note_added_to_a_shared_line_and_on_its_own_is_listed_once():
    base, shared = "- [a](a.md)\n", "- [a](a.md) · [x](x.md)\n"
    assert merge(base, shared, base + "- [x](x.md)\n", "MEMORY.md") == shared
