"""Merging folders, and finding renames."""

import random

import pytest

from memsync.merge.folder import Side, blocking, merge_folder, twins
from memsync.merge.renames import find_renames
from memsync.notes.text import blob_id

HEADER = "---\nname: note\ndescription: A note\nmetadata:\n  node_type: memory\n  type: user\n---\n"
TEXT = HEADER + "Deploys go out on Monday.\nThe cache lives in Redis.\nAsk before a migration.\n"
EDITED = TEXT.replace("Monday", "Friday")


class Blobs(dict):
    def add(self, files):
        contents = {path: text.encode() for path, text in files.items()}
        self.update({blob_id(data): data for data in contents.values()})
        return {path: blob_id(data) for path, data in contents.items()}


def merge(base, older, newer):
    blobs = Blobs()

    def side(files, time, machine):
        return Side(blobs.add(files), dict.fromkeys(files, (time, machine)).__getitem__)

    sides = side(older, 1, "laptop"), side(newer, 2, "desktop")
    merged = merge_folder(blobs.add(base), *sides, blobs.__getitem__)
    assert merged == merge_folder(blobs.add(base), *reversed(sides), blobs.__getitem__)
    merged = merged.files
    return {path: blobs.get(content, content).decode() for path, content in merged.items()}


def index(*names, hook="hook"):
    return {"MEMORY.md": "".join(f"- [Title]({name}) — {hook}\n" for name in names)}


def test_without_a_clash_nothing_is_read_and_no_history_is_asked_for():
    base = {"same": "1", "edited": "2", "deleted": "3", "moved": "4", "MEMORY.md": "5"}
    one = {"same": "1", "edited": "6", "deleted": "3", "new name": "4", "MEMORY.md": "7"}
    other = {"same": "1", "edited": "2", "moved": "4", "MEMORY.md": "5", "sub/new": "8"}
    merged = merge_folder(base, Side(one, pytest.fail), Side(other, pytest.fail), pytest.fail).files
    assert merged == {"same": "1", "edited": "6", "new name": "4", "MEMORY.md": "7", "sub/new": "8"}


def test_an_edit_beats_a_deletion_and_its_index_line_comes_back():
    base = {"a.md": TEXT, "b.md": "b", "c.md": "c"} | index("a.md", "b.md", "c.md")
    deleted, edited = {"c.md": "c"} | index("c.md"), base | {"a.md": EDITED}
    expected = {"a.md": EDITED, "c.md": "c"} | index("a.md", "c.md")
    assert merge(base, deleted, edited) == merge(base, edited, deleted) == expected


def test_of_a_deleted_index_only_the_edited_notes_line_comes_back():
    base = {"a.md": TEXT, "b.md": "b"} | index("a.md", "b.md")
    assert merge(base, base | {"a.md": EDITED}, {}) == {"a.md": EDITED} | index("a.md")


@pytest.mark.parametrize("addition", ["", "One more line.\n"])
def test_an_edit_follows_a_rename(addition):
    base = {"old.md": TEXT} | index("old.md")
    renamed = {"sub/new.md": TEXT + addition} | index("sub/new.md")
    edited = {"old.md": EDITED} | index("old.md", hook="better")
    expected = {"sub/new.md": EDITED + addition} | index("sub/new.md", hook="better")
    assert merge(base, renamed, edited) == merge(base, edited, renamed) == expected


def test_a_link_that_a_rename_left_behind_follows_too():
    base = {"old.md": TEXT} | index("old.md")
    merged = merge(base, {"new (1).md": TEXT} | index("old.md"), base | {"old.md": EDITED})
    assert merged == {"new (1).md": EDITED} | index("new%20%281%29.md")


def test_of_two_new_names_the_newer_stays():
    base, older, newer = ({name: TEXT} | index(name) for name in ("a.md", "b.md", "c.md"))
    assert merge(base, older | {"b.md": EDITED}, newer) == newer | {"c.md": EDITED}


def test_a_rename_beats_a_deletion():
    renamed = {"b.md": TEXT} | index("b.md")
    assert merge({"a.md": TEXT} | index("a.md"), renamed, index()) == renamed


def test_a_rename_onto_the_other_sides_new_note_keeps_both_texts():
    merged = merge({"a.md": TEXT}, {"b.md": TEXT}, {"a.md": EDITED, "b.md": "Unrelated.\n"})
    assert list(merged) == ["b.md"]
    assert "Friday" in merged["b.md"] and "Unrelated." in merged["b.md"]
    assert "Monday" not in merged["b.md"]


def test_the_older_of_two_files_that_are_not_text_is_kept_beside_the_newer():
    merged = merge({"a.png": "\0\1\2"}, {"a.png": "\0\1\3"}, {"a.png": "\0\1\4"})
    older = blob_id(b"\0\1\3")[:8]
    assert merged == {"a.png": "\0\1\4", f"a.{older}.png": "\0\1\3"}


@pytest.mark.parametrize(
    ("loser", "winner"),
    [
        ("Note.md", "note.md"),
        ("caf\u00e9.md", "cafe\u0301.md"),
        ("topic", "topic/a.md"),
        ("Topic", "topic/deep/a.md"),
        ("A" * 252 + ".md", "a" * 252 + ".md"),
    ],
)
def test_names_that_cannot_share_a_disk_are_both_kept_and_then_left_alone(loser, winner):
    older, newer = {loser: TEXT} | index(loser), {winner: "Other.\n"} | index(winner)
    merged = merge({}, older, newer)
    (moved,) = merged.keys() - {winner, "MEMORY.md"}
    assert merged == {moved: TEXT, winner: "Other.\n"} | index(moved, winner)
    assert len(moved.encode()) <= 255
    assert not twins(merged) and not blocking(merged)
    # The machine that lost the name edits on before it hears of that.
    assert merge(older, merged, older | {loser: EDITED}) == merged | {moved: EDITED}


def test_the_index_keeps_its_name_against_a_twin():
    assert merge({}, index("a.md"), {"memory.md": "x"})["MEMORY.md"] == index("a.md")["MEMORY.md"]


def test_twins_that_one_machine_holds_on_purpose_stay():
    both = {"A.md": "1", "a.md": "2"}
    assert merge({}, both, {"b.md": "3"}) == both | {"b.md": "3"}


def test_random_folders_lose_no_new_line_and_fit_on_any_disk():
    paths = ["a.md", "A.md", "b.md", "c.md", "d", "d/e.md", "D/f.md", "MEMORY.md"]
    for seed in range(300):
        rng = random.Random(seed)
        facts = (f"fact{n}\n" for n in range(99))

        def change(files, rng=rng, facts=facts):
            files = dict(files)
            for _ in range(3):
                path = rng.choice(paths)
                if twins({*files, path}) or blocking({*files, path}):
                    continue
                if files and path not in files and rng.random() < 0.5:
                    files[path] = files.pop(rng.choice(sorted(files)))
                elif rng.random() < 0.3:
                    files.pop(path, None)
                else:
                    files[path] = files.get(path, "") + next(facts)
            return files

        base = change(change({}))
        older, newer = change(base), change(base)
        merged = merge(base, older, newer)
        was, old, new, now = (
            set("".join(f.values()).split()) for f in (base, older, newer, merged)
        )
        assert (old & new) | ((old | new) - was) <= now
        assert not twins(merged) and not blocking(merged)


def renames(before, after):
    blobs = Blobs()
    return find_renames(blobs.add(before), blobs.add(after), blobs.__getitem__)


def test_small_notes_that_share_only_boilerplate_are_not_renames():
    one, other = (HEADER + f"# Note\n**Why:**\n{text}\n" for text in ("Use tabs.", "Cats purr."))
    assert renames({"a.md": one, "empty": ""}, {"b.md": other, "void": ""}) == {}


def test_a_one_sentence_note_is_followed_through_a_small_edit():
    text = HEADER + "Deploys go out from the main branch on Monday.\n"
    assert renames({"a.md": text}, {"b.md": text.replace("Monday", "Friday")}) == {"a.md": "b.md"}


def test_equal_files_keep_their_names_in_a_new_directory():
    found = renames({"x/a": "1", "x/b": "1"}, {"z/a": "1", "y/b": "1"})
    assert found == {"x/a": "z/a", "x/b": "y/b"}


def test_many_edited_notes_are_followed_with_bounded_reading():
    blobs = Blobs()
    before = blobs.add({f"a{n:04}": f"Note {n} says this.\nAnd {n} that.\n" for n in range(2000)})
    after = blobs.add(
        {"b" + path[1:]: blobs[id].decode() + "More.\n" for path, id in before.items()}
    )
    read = []
    found = find_renames(before, after, lambda blob: read.append(blob) or blobs[blob])
    assert len(read) == 1000
    assert found == {f"a{n:04}": f"b{n:04}" for n in range(500)}
