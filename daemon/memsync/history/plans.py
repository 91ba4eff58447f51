"""A change to a project's notes, worked out in memory so that it can be shown before it is made."""

from collections.abc import Collection, Mapping
from dataclasses import dataclass, field
from functools import lru_cache, partial

from memsync.history.project import History
from memsync.merge.encodings import described, edited, read_alike, restore_endings
from memsync.notes.index import (
    entries,
    indexes_over,
    links,
    relinked,
)
from memsync.notes.links import Renames, following
from memsync.notes.names import MAX_NOTES, is_local
from memsync.notes.text import blob_id, repair, with_newlines
from memsync.store import messages
from memsync.store.messages import Rename
from memsync.store.repository import difference
from memsync.store.writer import Writer


@dataclass
class Plan:
    history: History
    subject: str
    action: str  # the command, which `log` shows
    files: dict[str, str] = field(init=False)  # the notes as they will be
    renames: dict[str, str] = field(default_factory=dict)
    guesses: set[str] = field(default_factory=set)  # the old names of renames that rest on a guess
    marks: list[tuple[str, str]] = field(default_factory=list)  # of notes that change projects
    _new: dict[str, bytes] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.before = dict(self.history.store.files(self.history.tip))
        self.files = dict(self.before)

    @property
    def edits(self) -> dict[str, str | None]:
        return difference(self.before, self.files)

    def read(self, blob: str | None) -> bytes:
        return self._new[blob] if blob in self._new else self.history.read(blob)

    def put(self, path: str, data: bytes) -> None:
        blob = self.files[path] = blob_id(data)
        self._new[blob] = data

    def commit(self, writer: Writer) -> str | None:
        """The caller has held the store's lock since the history was opened."""
        if not (edits := self.edits):
            return None
        for blob in self._new.keys() & set(edits.values()):
            writer.store.add_blob(self._new[blob])
        ref = self.history.project.branch.ref
        renames = [Rename(old, new, old in self.guesses) for old, new in self.renames.items()]
        trailers = [*messages.of_renames(renames), *messages.of_marks(self.marks)]
        return writer.append(ref, self.subject, edits, action=self.action, trailers=trailers)


# Keeping links and index lines true.


def follow(plan: Plan, renames: Renames, notes: Mapping[str, str]) -> None:
    """Make the links of these notes follow. Each is given with the name that it was written as."""
    for note, was in notes.items():
        if is_markdown(note):
            change = partial(following, was=was, note=note, renames=renames)
            plan.put(note, edited(plan.read(plan.files[note]), change))


def follow_descriptions(plan: Plan) -> None:
    for note in plan.edits.keys() & plan.files.keys() & plan.before.keys():
        old, new = plan.read(plan.before[note]), plan.read(plan.files[note])
        for index, target in indexes_over(plan.files, note):
            plan.put(index, described(plan.read(plan.files[index]), target, old, new))


def is_markdown(note: str) -> bool:
    """A local file does not count: no index lists one, and no link leads from one to a note."""
    return note.lower().endswith(".md") and not is_local(note)


def renames_so_far(history: History) -> Renames:
    """A name that another note has taken since means that note."""
    files, renamed = history.files, {path for two in history.journal.renames for path in two}
    notes = [note for note in history.notes(renamed) if note.blob] if renamed else []
    new_names = {old: note.name for note in notes for old in note.names if old not in files}
    return Renames(new_names, history.link_targets({*files, *new_names}))


# Carrying a note's line from one version of the index into another.


def with_lines(index: bytes, donor: bytes, notes: Collection[str]) -> bytes:
    """The index with the donor's lines for these notes, each where it stood among the others."""
    read = read_alike([index or donor, donor])
    if read is None:
        return index
    (original, form), (given, _) = read
    text = with_newlines(original) if index else ""
    lines, theirs = text.split("\n"), with_newlines(given).split("\n")
    own = _by_line(lines)
    places = {target: at for at, found in reversed(own.items()) for target in found}
    missing = []
    for number, wanted in _by_line(theirs).items():
        listed = [places[target] for target in wanted if target in notes and target in places]
        if listed and own[listed[0]] == wanted:  # a line that also lists other notes stays
            lines[listed[0]] = theirs[number]
        elif not listed and not wanted.isdisjoint(notes):
            missing.append(number)
    for number in missing:
        _insert(lines, theirs, number)
    result = "\n".join(lines)
    if result == text:
        return index
    return form.encode(restore_endings(result, original, original, original))


def retargeted(index: bytes, old: str, new: str) -> bytes:
    """The index, with each link to the old name leading to the new one."""
    read = None if old == new else read_alike([index])
    if read is None:
        return index
    text, form = read[0]
    return form.encode("\n".join(relinked(line, {old: new}) for line in text.split("\n")))


def _by_line(lines: list[str]) -> dict[int, set[str]]:
    found: dict[int, set[str]] = {}
    for entry in entries(repair("\n".join(lines))):
        found.setdefault(entry.line - 1, set()).add(entry.target)
    return found


def _insert(lines: list[str], theirs: list[str], number: int) -> None:
    """Put a line, with any heading it had, after the nearest line above that is still there."""
    places = {_identity(line): at for at, line in enumerate(lines) if line.strip()}
    above = next((i for i in range(number)[::-1] if _identity(theirs[i]) in places), None)
    between = range(0 if above is None else above + 1, number)
    heading = next((i for i in between[::-1] if theirs[i].startswith("#")), None)
    gap = [""] if number > 0 and not theirs[number - 1].strip() else []
    if heading is None and above is not None:
        at = places[_identity(theirs[above])] + 1
        if gap and at < len(lines) - 1 and not lines[at].strip():
            at, gap = at + 1, []
        lines[at:at] = [*gap, theirs[number]]
        return
    block = [theirs[number]]
    if heading is not None:
        if not theirs[heading + 1].strip():
            block.insert(0, "")
        block.insert(0, theirs[heading])
    below = next((line for line in theirs[number + 1 :] if _identity(line) in places), None)
    if below is not None and (above is None or below.startswith("#")):
        at = places[_identity(below)]
        if below.startswith("#"):
            block.append("")
        lines[at:at] = block
        return
    if lines[-1]:
        lines.append("")
    if heading is not None and any(lines[-2:]):
        block.insert(0, "")
    lines[-1:-1] = block


@lru_cache(maxsize=MAX_NOTES)
def _identity(line: str) -> str:
    """An entry is the same one however it has been reworded."""
    found = links(line)
    return f"]({found[0].target})" if found else line
