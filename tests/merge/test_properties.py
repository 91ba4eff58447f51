"""What must hold for every merge, tried on seeded random notes and edits.

MERGE_SEEDS=20000 runs more of them.
"""

import os
import random
import re
from collections import Counter

import pytest
import yaml

from memsync.merge.disagreements import resolve
from memsync.merge.note import Version, merge_note
from memsync.notes import front_matter
from memsync.notes.index import entries
from memsync.notes.markup import MARK, fenced, remarks

SEEDS = range(int(os.environ.get("MERGE_SEEDS", "150")))
NAMES = pytest.mark.parametrize("name", ["note.md", "MEMORY.md"])
WORDS = ["deploy", "build", "cache", "test", "lint", "merge", "host", "port", "key", "run", "use"]
FACT = re.compile(r"(?<!:)\bf\d+\b")


class Writer:
    """Edits lines at random. Each sentence holds a fact, `f12`, that no other sentence has."""

    def __init__(self, seed, name):
        self.random = random.Random(seed)
        self.index = name == "MEMORY.md"
        self.count = 0
        self.sentences = set()

    def sentence(self, like=None):
        self.count += 1
        words = " ".join(self.random.sample(WORDS, self.random.randint(0, 5)))
        fact = f"f{self.count}"
        text = FACT.sub(fact, like) if like else f"Say {fact} {words}".strip() + "."
        self.sentences.add(text)
        return text

    def lines(self):
        kind = self.random.random()
        if self.index and kind < 0.7:
            return [f"- [Title](n{self.count}.md) — {self.sentence()}"]
        if kind < 0.4:
            return ["- " + self.sentence()]
        if kind < 0.8:
            return [" ".join(self.sentence() for _ in range(self.random.randint(1, 3)))]
        return ["", self.random.choice(["", "## "]) + self.sentence(), ""]

    def note(self):
        return as_note([line for _ in range(self.random.randint(1, 8)) for line in self.lines()])

    def edit(self, data, ways="insert delete replace reword append move"):
        lines = data.decode().splitlines()
        for _ in range(self.random.randint(1, 3)):
            way = self.random.choice(ways.split())
            own = [at for at, line in enumerate(lines) if line and not line.startswith(">")]
            free = [at for at in range(len(lines)) if not lines[at].startswith(">")] + [len(lines)]
            if way == "insert" or not own:
                at = self.random.choice(free)
                lines[at:at] = self.lines()
                continue
            at = self.random.choice(own)
            if way == "delete":
                del lines[at]
            elif way == "replace":
                lines[at : at + 1] = self.lines()
            elif way == "append":
                lines[at] += " " + self.sentence()
            elif way == "reword":
                old = self.random.choice(sentences_in(lines[at]))
                lines[at] = lines[at].replace(old, self.sentence(like=old))
            else:
                to = self.random.choice(free)
                lines.insert(to, lines[at])
                del lines[at + (to <= at)]
        return as_note(lines)


def as_note(lines):
    return "".join(line + "\n" for line in lines).encode()


def sentences_in(text):
    return re.findall(r"Say [^.\n]*\.?", text)


def facts(data):
    return Counter(FACT.findall(data.decode()))


def merge(name, base, older, newer):
    one, other = Version(older, "laptop", 1e9), Version(newer, "desktop", 2e9)
    merged = merge_note(name, base, one, other)
    assert merged == merge_note(name, base, other, one)
    return merged


def check_facts(name, base, older, newer, merged):
    was, old, new, now = (facts(data) for data in (base, older, newer, merged))
    alive = (old.keys() & new.keys()) | ((old.keys() | new.keys()) - was.keys())
    if name == "MEMORY.md":  # where both changed an entry, only the newer line is left
        listed = {entry.target for entry in entries(newer.decode())}
        lost = [entry.text for entry in entries(older.decode()) if entry.target in listed]
        alive -= set(FACT.findall(" ".join(lost))) - new.keys()
    assert alive <= now.keys()
    assert max(now.values(), default=1) == 1
    for side, other in ((older, new), (newer, old)):
        for line in set(base.splitlines()) & set(side.splitlines()):
            if facts(line).keys().isdisjoint(other):
                assert facts(line).keys().isdisjoint(now)
    assert not re.search(r"> *> \[!memsync", merged.decode())


@NAMES
def test_nothing_is_lost_doubled_invented_or_brought_back(name):
    for seed in SEEDS:
        writer = Writer(seed, name)
        base = writer.note()
        older, newer = writer.edit(base), writer.edit(base)
        merged = merge(name, base, older, newer)
        check_facts(name, base, older, newer, merged)
        assert set(sentences_in(merged.decode())) <= writer.sentences
        assert max(Counter(e.target for e in entries(merged.decode())).values(), default=1) == 1


@NAMES
def test_a_side_that_changed_only_front_matter_leaves_the_other_sides_text_as_it_is(name):
    for seed in SEEDS:
        writer = Writer(seed, name)
        base = writer.note()
        edited = writer.edit(base)
        assert merge(name, base, base, edited) == merge(name, base, edited, base) == edited
        was, now = b"---\nname: a\n---\n", b"---\nname: b\n---\n"
        assert merge(name, was + base, was + edited, now + base) == now + edited


@pytest.mark.ci
@NAMES
def test_edits_far_apart_keep_every_byte(name):
    for seed in SEEDS:
        writer = Writer(seed, name)
        top, bottom = writer.note(), writer.note()
        middle = as_note([f"# Part {n}" for n in range(30)])
        new_top, new_bottom = writer.edit(top), writer.edit(bottom)
        versions = top + middle + bottom, new_top + middle + bottom, top + middle + new_bottom
        assert merge(name, *versions) == new_top + middle + new_bottom


def test_remarks_stay_as_they_are_when_the_other_side_edits_far_away():
    for seed in SEEDS:
        writer = Writer(seed, "note.md")
        root = writer.note()
        disputed = merge("note.md", root, writer.edit(root), writer.edit(root))
        edited = writer.edit(disputed)
        was, now = (b"Top %d.\n# A\n# B\n" % n for n in (1, 2))
        assert merge("note.md", was + disputed, now + disputed, was + edited) == now + edited


def test_edits_to_different_sentences_give_the_text_with_both():
    for seed in SEEDS:
        writer = Writer(seed, "note.md")
        rng = writer.random

        def sentence(writer=writer):
            return writer.sentence(like=f"Say f0 a{writer.count} b{writer.count} c{writer.count}.")

        # Each slot is its text in the base, on the older side, on the newer, and after both.
        slots = []
        for _ in range(rng.randint(1, 4)):
            slots.append([rng.choice(["\n- ", "\n\n", "\n\n1. ", "\n  - [ ] "])] * 4)
            for _ in range(rng.randint(1, 3)):
                was = sentence() + " "
                new = [writer.sentence(like=was), sentence() + " ", "", was + sentence() + " "]
                now = rng.choice(new)
                changed = rng.choice([[was, now, was, now], [was, was, now, now]])
                slots += rng.sample([changed, [sentence() + " "] * 4], 2)
        base, older, newer, both = (
            ("Top" + "".join(parts) + "\n").replace(" \n", "\n").encode()
            for parts in zip(*slots, strict=True)
        )
        assert merge("note.md", base, older, newer) == both


@pytest.mark.ci
@NAMES
def test_rounds_of_merging_over_remarks_keep_each_fact_once(name):
    for seed in SEEDS:
        writer = Writer(seed, name)
        base = writer.note()
        for _ in range(4):
            older, newer = writer.edit(base), writer.edit(base)
            merged = merge(name, base, older, newer)
            check_facts(name, base, older, newer, merged)
            base = merged


@pytest.mark.ci
@NAMES
def test_a_machine_that_edits_on_without_seeing_the_merge_doubles_nothing(name):
    for seed in SEEDS:
        writer = Writer(seed, name)
        base = writer.note()
        behind, ahead = writer.edit(base), writer.edit(base)
        for _ in range(3):
            sides = writer.random.sample([behind, ahead], 2)
            ahead = merge(name, base, *sides)
            check_facts(name, base, *sides, ahead)
            base, behind = behind, writer.edit(behind)


@pytest.mark.ci
@NAMES
def test_criss_cross_merges_keep_each_fact_once(name):
    for seed in SEEDS:
        writer = Writer(seed, name)
        root = writer.note()
        a, b = writer.edit(root), writer.edit(root)
        base = merge(name, root, a, b)
        one = merge(name, a, *writer.random.sample([writer.edit(a), base], 2))
        other = merge(name, b, *writer.random.sample([writer.edit(b), base], 2))
        check_facts(name, base, one, other, merge(name, base, one, other))


@NAMES
def test_without_a_base_each_fact_of_either_side_is_there_once(name):
    for seed in SEEDS:
        writer = Writer(seed, name)
        root = writer.note()
        older, newer = (writer.edit(root, "insert delete replace append move") for _ in range(2))
        check_facts(name, b"", older, newer, merge(name, None, older, newer))


def test_resolving_gives_the_newer_the_older_or_both():
    for seed in SEEDS:
        writer = Writer(seed, "note.md")
        base = writer.note()
        older, newer = writer.edit(base, "reword"), writer.edit(base, "reword")
        merged = merge("note.md", base, older, newer)
        opposite = merge("note.md", base, newer, older)
        assert resolve(merged, "older") == resolve(opposite, "newer")
        both = resolve(merged, "both")
        assert facts(both) == facts(merged)
        assert MARK.encode() not in both


def random_header(rng, values):
    def lines(key, indent):
        value = values[key]
        styles = [f" {value}", f' "{value}"', f" >-\n{indent}  {value}", f" '{value}' # why"]
        return f"{indent}{key}:{rng.choice(styles)}\n"

    nested = [key for key in values if key not in ("name", "description") and rng.random() < 0.6]
    indent = rng.choice(["  ", "    "])
    parts = [lines(key, "") for key in values if key not in nested]
    if nested:
        block = "metadata:\n" + "".join(lines(key, indent) for key in nested)
        parts.insert(rng.randint(0, len(parts)), block)
    if rng.random() < 0.2:
        parts.insert(rng.randint(0, len(parts)), "# a comment\n")
    return f"---\n{''.join(parts)}---\nBody\n".encode()


def test_valid_front_matter_stays_valid_and_takes_each_change():
    keys = ["description", "type", "tags", "owner", "scope"]
    for seed in SEEDS:
        rng = random.Random(seed)
        base = {"name": "note"} | {key: "was" for key in keys if rng.random() < 0.7}
        sides = [
            {
                key: value
                for key, value in (base | dict.fromkeys(rng.sample(keys, 2), word)).items()
                if key == "name" or rng.random() < 0.85
            }
            for word in ("old", "new")
        ]
        merged = merge("note.md", *(random_header(rng, v) for v in (base, *sides))).decode()
        loaded = yaml.safe_load(merged.split("---\n")[1])
        nested = loaded.pop("metadata", {})
        expected = {}
        for key in ["name", *keys]:
            was, old, new = (values.get(key) for values in (base, *sides))
            if value := old if new == was else new if old == was else new or old:
                expected[key] = value
        assert loaded | nested == expected == front_matter.fields(merged)
        assert len(re.findall(r"^ *(?!metadata)\w+:", merged, re.M)) == len(expected)


@NAMES
def test_any_jumble_of_markdown_merges_without_losing_new_words(name):
    heading = f"{MARK} tablet wrote this differently on 2026-12-20:"
    shapes = ["", "", " ", "```", "~~~", "| a | b |", "|---|---|", "| {} |", "> {}", ">", heading]
    shapes += [
        "{}",
        "- {}. More. {}",
        "# {}",
        "same",
        "  - {}",
        "{}。次。",
        "---",
        "x" * 50 + " {}",
    ]
    for seed in SEEDS:
        rng = random.Random(seed)
        numbers = (f"f{n}" for n in range(1000))

        def jumble(lines, edits, rng=rng, numbers=numbers):
            lines = list(lines)
            for _ in range(edits):
                at = rng.randint(0, len(lines))
                new = rng.choice(shapes).format(next(numbers), next(numbers))
                lines[at : at + rng.randint(0, 1)] = [new] * (rng.random() < 0.8)
            return lines

        base = jumble([], 20)
        base, older, newer = map(as_note, (base, jumble(base, 3), jumble(base, 3)))
        merged = merge(name, base if seed % 5 else None, older, newer)
        old, new = facts(older).keys(), facts(newer).keys()
        assert (old & new) | ((old | new) - facts(base).keys()) <= facts(merged).keys()
        lines = merged.decode().split("\n")
        assert not {remark.line - 1 for remark in remarks(merged.decode())} & fenced(lines)
        for keep in ("newer", "older", "both"):
            resolve(merged, keep)
