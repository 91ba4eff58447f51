"""Planning to bring back notes. All text comes from the project's branch, so none was held."""

from collections.abc import Sequence

from memsync.errors import MemsyncError
from memsync.history import index_lines
from memsync.history.events import Event
from memsync.history.lineage import Note
from memsync.history.plans import Plan
from memsync.history.project import History
from memsync.history.when import When
from memsync.notes.index import INDEX

NOTHING_CHANGED = "Nothing was changed."


def restore_notes(history: History, notes: Sequence[Note], when: When | None = None) -> Plan:
    """Each under its present name, with its index line. No time means the version before."""
    what = notes[0].name if len(notes) == 1 else f"{len(notes)} notes"
    plan = Plan(history, f"Restore {what}")
    versions = [(note, _wanted_version(history, note, when)) for note in notes]
    for note, version in versions:
        assert version.blob is not None
        require_room(plan, note.name)
        plan.files[note.name] = version.blob
    for note, version in versions:
        if note.name != INDEX and version.blob != note.blob:
            bring_line_back(plan, note, version, when)
    return plan


def restore_folder(history: History, when: When) -> Plan:
    """Every note as it was then, under the name that it had. Notes added since are kept."""
    plan = Plan(history, "Restore the folder")
    versions = [(note, history.version(note, when)) for note in history.notes()]
    then = [(note, version) for note, version in versions if version and version.blob]
    if not then:
        message = f"{history.project.name} had no notes at that time."
        raise MemsyncError(message, safe=NOTHING_CHANGED, fix="memsync log")
    index_now = plan.read(plan.files.get(INDEX))
    for note, _ in then:
        plan.files.pop(note.name, None)
    kept = set(plan.files)
    taken = kept | {note.name for note, _ in then}
    moved = {}
    for note, version in then:
        assert version.blob is not None
        name = note.name if version.note in taken else version.note
        require_room(plan, name)
        plan.files[name] = version.blob
        taken.add(name)
        if name != version.note:
            moved[version.note] = name
        elif name != note.name and note.blob:
            plan.renames[note.name] = name
    if INDEX in plan.files:
        index = plan.read(plan.files[INDEX])
        for old, new in (plan.renames if INDEX in kept else moved).items():
            index = index_lines.retargeted(index, old, new)
        plan.put(INDEX, index_lines.with_lines(index, index_now, kept))
    listed = index_lines.targets(plan.read(plan.files.get(INDEX)))
    for note, version in then:
        if note.blob is None and note.name == version.note and note.name not in {INDEX, *listed}:
            bring_line_back(plan, note, version, when)
    return plan


def empty(history: History) -> Plan:
    plan = Plan(history, "Empty the project", action="empty")
    plan.files.clear()
    return plan


def bring_line_back(plan: Plan, note: Note, version: Event, when: When | None = None) -> None:
    """The line that went with the version; for a deleted note, failing that, the last it had."""
    history = plan.history
    index = next((found for found in history.notes({INDEX}) if found.name == INDEX), None)
    if index is None:
        return
    if when is not None:
        then = history.version(index, when)
        blobs = [then.blob if then else None]
    else:
        after = next((e for e in reversed(note.events) if version.blob in e.sources), version)
        parents = history.store.commit(after.commit).parent_ids
        holders = (p for p in map(str, parents) if history.store.blob_at(p, version.note))
        blobs = [history.store.blob_at(next(holders, version.commit), INDEX)]
    current = plan.read(plan.files.get(INDEX))
    if note.blob is None and note.name not in index_lines.targets(current):
        blobs += [event.blob for event in reversed(index.events)]
    for blob in filter(None, blobs):
        donor = history.read(blob)
        listed = index_lines.targets(donor)
        if name := next((name for name in (version.note, note.name) if name in listed), None):
            donor = index_lines.retargeted(donor, name, note.name)
            plan.put(INDEX, index_lines.with_lines(current, donor, {note.name}))
            return


def require_room(plan: Plan, path: str) -> None:
    """A file and a directory cannot have one name, and neither may silently replace the other."""
    for other in plan.files:
        if other.startswith(f"{path}/") or path.startswith(f"{other}/"):
            message = f"{path} cannot come back while {other} is in its way. Rename that first."
            raise MemsyncError(message, safe=NOTHING_CHANGED)


def _wanted_version(history: History, note: Note, when: When | None) -> Event:
    version = history.version(note, when)
    if when is None and version is not None:
        version = history.previous(note, version)
    if version is not None and version.blob is not None:
        return version
    if when is None:
        problem = "has never said anything else"
    else:
        problem = "had been deleted by then" if version else "did not exist yet at that time"
    raise MemsyncError(f"{note.name} {problem}.", safe=NOTHING_CHANGED, fix=log_command(note))


def log_command(note: Note) -> str:
    import shlex

    return shlex.join(["memsync", "log", "./" * note.name.startswith("-") + note.name])
