"""A change to a project's notes, worked out in memory so that it can be shown before it is made."""

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cache, lru_cache, partial
from itertools import islice

from pygit2.enums import SortMode

from memsync.errors import NOTHING_CHANGED, MemsyncError
from memsync.history.events import Event, Note
from memsync.history.project import History
from memsync.history.when import Revision, When
from memsync.merge.encodings import described, edited, read_alike, restore_endings
from memsync.merge.folder import Side, merge_folder, name_beside, occupied
from memsync.notes.front_matter import is_archived
from memsync.notes.index import (
    INDEX,
    entries,
    indexes_over,
    links,
    relinked,
    targets,
    without_entries,
)
from memsync.notes.links import Renames, following
from memsync.notes.names import MAX_NOTES, as_argument, is_local
from memsync.notes.text import blob_id, decode, repair, with_newlines
from memsync.store import ancestry, identities, merging, messages, overrulings, records
from memsync.store.messages import Rename
from memsync.store.repository import difference
from memsync.store.writer import Writer
from memsync.system import shell


@dataclass
class Plan:
    history: History
    subject: str
    action: str  # the command, which `log` shows
    files: dict[str, str] = field(init=False)  # the notes as they will be
    renames: dict[str, str] = field(default_factory=dict)
    guesses: set[str] = field(default_factory=set)  # the old names of renames that rest on a guess
    marks: dict[str, str] = field(default_factory=dict)  # of the notes that change projects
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
        trailers = [*messages.of_renames(renames), *messages.of_marks(self.marks.items())]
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


# Planning to bring back notes. All text comes from the project's branch, so none was held.


def restore_notes(history: History, notes: Sequence[Note], when: When | None = None) -> Plan:
    """Plan to restore each note under its present name, with its index line.

    Without a time, each goes back to its previous version.
    """
    what = notes[0].name if len(notes) == 1 else f"{len(notes)} notes"
    plan = Plan(history, f"Restore {what}", "restore")
    renames = renames_so_far(history)
    versions = [(note, _wanted_version(history, note, when)) for note in notes]
    for note, version in versions:
        assert version.blob is not None
        plan.files[note.name] = version.blob
    follow(plan, renames, {note.name: version.note for note, version in versions})
    require_room(plan)
    changed = [
        (n, version) for n, version in versions if n.name != INDEX and version.blob != n.blob
    ]
    bring_lines_back(plan, changed, when)
    follow_descriptions(plan)
    return plan


def restore_folder(history: History, when: When) -> Plan:
    """Every note as it was then, under the name that it had. Notes added since are kept."""
    plan = Plan(history, "Restore the folder", "restore")
    notes = history.notes()
    then = [(note, version) for note in notes for version in history.standing(note, when).values()]
    if not then:
        message = f"{history.project.label} had no notes at that time."
        raise MemsyncError(message, safe=NOTHING_CHANGED, fix="memsync log")
    index_now = plan.read(plan.files.get(INDEX))
    for note, _ in then:
        plan.files.pop(note.name, None)
    kept = set(plan.files)
    moved = {}
    # A note keeps its later name only if one that was added since has taken its old one.
    for note, version in sorted(then, key=lambda pair: pair[1].note in kept):
        assert version.blob is not None
        name = version.note
        if plan.files.get(name, version.blob) != version.blob:
            name = note.name
            if name in plan.files:
                name = name_beside(version.note, version.blob, occupied(plan.files))
            moved[version.note] = name
        plan.files[name] = version.blob
    for note, version in then:
        if note.blob and note.name not in plan.files:
            plan.renames[note.name] = version.note
            plan.guesses.add(note.name)  # `log` follows guessed renames too
    require_room(plan)
    if plan.renames:
        undone = Renames(plan.renames, history.link_targets(plan.before))
        follow(plan, undone, {note: note for note in kept - {INDEX}})
    if INDEX in plan.files:
        index = plan.read(plan.files[INDEX])
        for old, new in (plan.renames if INDEX in kept else moved).items():
            index = retargeted(index, old, new)
        plan.put(INDEX, with_lines(index, index_now, kept))
    listed = {INDEX, *targets(plan.read(plan.files.get(INDEX)))}
    back = [(n, v) for n, v in then if not n.blob and n.name == v.note and n.name not in listed]
    bring_lines_back(plan, back, when)
    return plan


def empty(history: History) -> Plan:
    plan = Plan(history, "Empty the project", action="empty")
    plan.files.clear()
    return plan


def bring_lines_back(
    plan: Plan, versions: Sequence[tuple[Note, Event]], when: When | None = None
) -> None:
    """Restore the index line that went with each version.

    If a deleted note had none then, it gets the last line that it ever had.
    """
    history = plan.history
    index = next((found for found in history.notes({INDEX}) if found.name == INDEX), None)
    if index is None or not versions:
        return
    listed = cache(lambda blob: targets(plan.read(blob)))
    then = history.version(index, when) if when else None
    donors: dict[str, dict[str, str]] = {}  # an index, and its notes' names then and now
    for note, version in versions:
        if is_archived(decode(plan.read(plan.files.get(note.name))) or ""):
            continue
        blobs = [(then and then.blob) if when else _index_beside(history, note, version)]
        if note.blob is None and note.name not in listed(plan.files.get(INDEX)):
            blobs += [event.blob for event in reversed(index.events)]
        found = ((b, n) for b in blobs for n in (version.note, note.name) if b and n in listed(b))
        for blob, name in islice(found, 1):
            donors.setdefault(blob, {})[name] = note.name
    for blob, names in donors.items():
        donor = history.read(blob)
        for old, new in names.items():
            donor = retargeted(donor, old, new)
        current = plan.read(plan.files.get(INDEX))
        plan.put(INDEX, with_lines(current, donor, set(names.values())))


def require_room(plan: Plan) -> None:
    """A file and a directory cannot have one name, and neither may silently replace the other."""
    for path in plan.files:
        directory = path
        while directory := directory.rpartition("/")[0]:
            if directory in plan.files:
                message = f"{directory} and {path} are in each other's way. Rename one first."
                raise MemsyncError(message, safe=NOTHING_CHANGED)


def _index_beside(history: History, note: Note, version: Event) -> str | None:
    """The index as it was just before this version was replaced."""
    after = next((e for e in reversed(note.events) if version.blob in e.sources), version)
    parents = map(str, history.store.commit(after.commit).parent_ids)
    holders = (parent for parent in parents if history.store.blob_at(parent, version.note))
    return history.store.blob_at(next(holders, version.commit), INDEX)


def _wanted_version(history: History, note: Note, when: When | None) -> Event:
    version = history.version(note, when)
    if when is None and version is not None:
        while version and version.blob and version.cause == "mv" and note.origins(version):
            version = note.origins(version)[0]  # a rename did not make it say something else
        version = history.previous(note, version)
    if version is not None and version.blob is not None:
        return version
    if when is None:
        problem = "has never said anything else"
    else:
        problem = "had been deleted by then" if version else "did not exist yet at that time"
    raise MemsyncError(f"{note.name} {problem}.", safe=NOTHING_CHANGED, fix=_log_command(note))


def _log_command(note: Note) -> str:
    return shell.join("memsync", "log", as_argument(note.name))


# Planning to undo commits, while keeping what was written since.


def undo(history: History, one: Revision, other: Revision, only: Sequence[Note] = ()) -> Plan:
    """Undo two commits, given in either order, and those between them but for what was merged."""
    if one == other and not history.find_commit(one) and (found := overruling(history, one)):
        commits = [found]
    else:
        commits = _between(history, history.commit(one), history.commit(other))
        commits = _without_bystanders(history, commits)
    plan = Plan(history, overrulings.undo_subject(commits[-1], commits[0]), "restore")
    for commit in commits:
        revert(plan, commit)
    if only:
        names = {name for note in only for name in note.names}
        others = {path: blob for path, blob in plan.before.items() if path not in names}
        plan.files = others | {path: blob for path, blob in plan.files.items() if path in names}
    gone, back = plan.before.keys() - plan.files.keys(), plan.files.keys() - plan.before.keys()
    plan.renames = {old: new for old, new in plan.renames.items() if old in gone and new in back}
    mend_index(plan)
    return plan


def overruling(history: History, revision: Revision) -> str | None:
    """A commit that ``status`` offers to undo, though it is not in the project's history."""
    return overrulings.find(history.store, history.project.branch, revision.prefix)


def _between(history: History, first: str, last: str) -> list[str]:
    """The commits that lead from one to the other, newest first and without merges."""
    store = history.store
    if not store.contains(last, first):
        first, last = last, first
    if not store.contains(last, first):
        raise MemsyncError(
            f"{first[:7]} and {last[:7]} were made side by side, so nothing lies between them. "
            "Undo each on its own.",
            safe=NOTHING_CHANGED,
        )
    walker = store.repository.walk(last, SortMode.TOPOLOGICAL | SortMode.REVERSE)
    walker.hide(first)
    path = {first: len(store.commit(first).parent_ids)}
    for commit in walker:
        if any(str(parent) in path for parent in commit.parent_ids):
            path[str(commit.id)] = len(commit.parent_ids)
    if own := [commit for commit, parents in reversed(path.items()) if parents < 2]:
        return own
    raise MemsyncError(
        f"{last[:7]} only merged two machines' changes. Undo one of those instead.",
        safe=NOTHING_CHANGED,
        fix="memsync log",
    )


def _without_bystanders(history: History, commits: list[str]) -> list[str]:
    """The range that ``status`` gives for a mass deletion means those deletions and no more."""
    for record in history.project.of_kind(records.MassDeletion):
        store, tip = history.store, history.tip
        ends = [identities.find_base(store, tip, end) for end in (record.last, record.first)]
        if ends == [commits[0], commits[-1]]:
            deleting = {e.commit for e in history.journal.events(set(record.notes)) if not e.blob}
            return [c for c in commits if c in deleting or c in (commits[0], commits[-1])]
    return commits


def revert(plan: Plan, commit: str, only: Collection[str] | None = None) -> None:
    """Take out what a commit did, or what it did to these paths."""
    store, tip = plan.history.store, plan.history.tip
    made = store.commit(commit)
    parent = next(iter(made.parents), None)
    every = ancestry.changed(parent, made)
    if not (changes := {path: two for path, two in every.items() if only is None or path in only}):
        return
    undone = [one for one in merging.renames_in(store, made, changes) if one.new in changes]
    for old, new, is_guess in undone:
        present = next((name for name, back in plan.renames.items() if back == new), new)
        plan.renames[present] = old
        if is_guess:
            plan.guesses.add(present)

    def earlier_change(path: str) -> tuple[float, str]:
        return ancestry.last_change(store, str(parent.id), path) if parent else (0, "")

    def later_change(path: str) -> tuple[float, str]:
        return float("inf"), ancestry.last_change(store, tip, path)[1]  # so it wins a clash

    back = {new: old for old, new, _ in undone}
    without = {**store.files(commit), **{path: old for path, (old, _) in changes.items()}}
    earlier = Side({path: blob for path, blob in without.items() if blob}, earlier_change, back)
    later = Side(plan.files, later_change)
    merged = merge_folder(store.files(commit), earlier, later, plan.read).files
    plan.files = {path: blob for path, blob in merged.items() if isinstance(blob, str)}
    for path, data in merged.items():
        if isinstance(data, bytes):
            plan.put(path, data)


def mend_index(plan: Plan) -> None:
    """Notes and their lines are often committed apart, but must come and go together."""
    before, history = plan.before, plan.history
    gone = before.keys() - plan.files.keys() - plan.renames.keys() - {INDEX}
    back = plan.files.keys() - before.keys() - set(plan.renames.values()) - {INDEX}
    follow_descriptions(plan)
    if not (gone or back or plan.renames):
        return
    earlier = renames_so_far(history)
    new_names = {old: new for old, new in earlier.new_names.items() if old not in plan.files}
    follow(plan, earlier._replace(new_names=new_names), {note: note for note in back})
    if plan.renames:  # for the links that were written since
        undone = Renames(plan.renames, history.link_targets({*plan.renames, *plan.files}))
        follow(plan, undone, {note: note for note in plan.files.keys() - {INDEX}})
    if INDEX in plan.files:
        index, current = plan.read(plan.files[INDEX]), plan.read(before.get(INDEX))
        for old, new in plan.renames.items():
            index = retargeted(index, old, new)
        unlisted = (before.keys() & plan.files.keys()) - targets(index)
        plan.put(INDEX, without_entries(with_lines(index, current, unlisted), gone))
    unlisted = back - targets(plan.read(plan.files.get(INDEX)))
    notes = [note for note in history.notes(unlisted) if note.name in unlisted]
    last = {note.name: event for note in notes for event in note.events if event.blob}
    bring_lines_back(plan, [(note, last[note.name]) for note in notes if note.name in last])
