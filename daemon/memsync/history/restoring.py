"""Planning to bring back notes. All text comes from the project's branch, so none was held."""

from collections.abc import Sequence
from functools import cache
from itertools import islice

from memsync.errors import NOTHING_CHANGED, MemsyncError
from memsync.history.events import Event, Note
from memsync.history.plans import (
    Plan,
    follow,
    follow_descriptions,
    renames_so_far,
    retargeted,
    with_lines,
)
from memsync.history.project import History
from memsync.history.when import When
from memsync.merge.folder import name_beside, occupied
from memsync.notes.front_matter import is_archived
from memsync.notes.index import (
    INDEX,
    targets,
)
from memsync.notes.links import Renames
from memsync.notes.names import as_argument
from memsync.notes.text import decode
from memsync.system import shell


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
