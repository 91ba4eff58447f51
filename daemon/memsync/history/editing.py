"""Planning to add, rename and remove notes, so that the index and the links stay right.

For example:

    plan = Plan(history, "Rename deploy.md to release.md", "mv")
    rename(plan, "deploy.md", "release.md")
"""

import contextlib
import os
import posixpath
import time
from collections.abc import Callable, Collection, Iterable
from functools import partial
from pathlib import Path

from memsync.clients.folders import USER_MEMORY
from memsync.errors import NOTHING_CHANGED, MemsyncError
from memsync.folder import writes
from memsync.folder.scan import list_folder, read_file
from memsync.history import plans, texts
from memsync.history.log import redacted
from memsync.history.naming import RenamedNote, UnknownNote, find_present
from memsync.history.plans import Plan, is_markdown
from memsync.history.project import History
from memsync.history.restoring import bring_lines_back
from memsync.history.selection import Selection, held_notes
from memsync.merge.encodings import edited, restore_endings
from memsync.merge.folder import fold, occupied
from memsync.notes import front_matter, index_lines, links
from memsync.notes.index import (
    INDEX,
    as_link,
    entries,
    indexes_over,
    is_index,
    targets,
    without_entries,
)
from memsync.notes.names import MAX_NOTES, TEAM_PREFIX, is_local, is_note_path
from memsync.notes.secrets import redact, secrets_in
from memsync.notes.text import blob_id, with_newlines
from memsync.store.catalog import Project
from memsync.store.messages import one_line
from memsync.system import disk

_LONGEST_NAME = 255  # bytes, on every usual disk


def remove(plan: Plan, note: str) -> None:
    for index, target in indexes_over(plan.files, note):
        if own := {at for entry in _own_entries(plan, index, note) for at in entry.lines}:
            change_text(plan, index, partial(index_lines.without_lines, numbers=own))
        plan.put(index, unlisted(plan.read(plan.files[index]), target))
    plan.files.pop(note, None)


def _own_entries(plan: Plan, index: str, note: str) -> list[index_lines.OwnEntry]:
    text, known = texts.text_of(plan.read(plan.files[index])) or "", plan.history.journal.titles
    notes = links.Targets({path: links.Header(known.get(path, "")) for path in plan.files})
    return index_lines.own_entries(text, posixpath.dirname(index), notes).get(note, [])


def rename(plan: Plan, old: str, new: str, *, has_namesake: bool = False) -> None:
    """If a checkout's file has the old name too, a bare mention may mean that, and is left."""
    before, entry = plan.history.link_targets(plan.files), entry_of(plan, old)
    is_leaving = [
        (index, target)
        for index, target in indexes_over(plan.files, old)
        if not new.startswith(index.removesuffix(INDEX))
    ]
    for index, target in is_leaving:  # an index lists only what is below it
        plan.put(index, unlisted(plan.read(plan.files[index]), target))
    plan.files[new] = plan.files.pop(old)
    renames = links.Renames({old: new}, before, frozenset([old] if has_namesake else []))
    plans.follow(plan, renames, {note: note for note in plan.files} | {new: old})
    plan.renames[old] = new
    if entry and not entry_of(plan, new):
        list_note(plan, new, entry)


def add(plan: Plan, note: str, data: bytes, entry: str | None = None) -> None:
    """``entry`` is the line that it had in another index."""
    if len(plan.files) >= MAX_NOTES:
        message = f"{plan.history.project.label} has {MAX_NOTES:,} files, the most that it may."
        raise MemsyncError(message, safe=NOTHING_CHANGED)
    plan.put(note, data)
    if is_index(note) or (_is_archived(data) and not entry) or plan.history.project.is_user_memory:
        return
    if not indexes_over(plan.files, note):  # the client would have written one, of all the notes
        plan.put(INDEX, b"")
        for other in sorted(filter(is_markdown, plan.files.keys() - {note})):
            if not (is_index(other) or _is_archived(plan.read(plan.files[other]))):
                list_note(plan, other)
    if entry:
        for past in plan.history.notes({note}):  # a note that returns gets its place
            if past.name == note and (last := plan.history.previous(past, past.events[-1])):
                bring_lines_back(plan, [(past, last)])
    if entry or note not in targets(plan.read(plan.files.get(INDEX))):
        list_note(plan, note, entry)


def change_text(plan: Plan, note: str, change: Callable[[str], str]) -> None:
    """``change`` gets lines that end in newlines. The note keeps its encoding and its endings."""
    data = plan.read(plan.files[note])
    if texts.text_of(data) is None or not is_markdown(note):
        raise MemsyncError(f"{note} is not a Markdown note.", safe=NOTHING_CHANGED)
    plan.put(note, edited(data, lambda it: restore_endings(change(with_newlines(it)), it, it, it)))


def list_note(plan: Plan, note: str, entry: str | None = None) -> None:
    """Give a note a line in the nearest index, if there is one."""
    for index, target in indexes_over(plan.files, note)[:1]:
        data = plan.read(plan.files[note])
        plan.put(index, listed(plan.read(plan.files[index]), target, data, entry))


def listed(index: bytes, target: str, data: bytes, entry: str | None = None) -> bytes:
    """The index with a line for a note, after its last entry."""
    text = texts.text_of(without_entries(index, {target})) or ""
    lines = texts.lines_of(text)
    after = max((found.line for found in entries(text)), default=len(lines))
    if entry:
        own = entries(entry)[0].target
        renames = links.Renames({own: target}, links.Targets({own: links.Header()}))
        entry = links.following(entry, INDEX, INDEX, renames)
    lines.insert(after, entry or entry_for(target, data))
    return plans.with_lines(index, "".join(f"{it}\n" for it in lines).encode(), {target})


def unlisted(index: bytes, target: str) -> bytes:
    rest = without_entries(index, {target})
    return edited(rest, lambda text: index_lines.without_links(text, {target}))


def is_listed(plan: Plan, note: str) -> bool:
    indexes = indexes_over(plan.files, note)
    return any(target in targets(plan.read(plan.files[index])) for index, target in indexes)


def entry_of(plan: Plan, note: str) -> str | None:
    """The note's own entry in an index, on one line. A line that lists other notes is none."""
    for index, target in indexes_over(plan.files, note):
        text = texts.text_of(plan.read(plan.files[index])) or ""
        found, lines = entries(text), text.split("\n")
        shared = {entry.line for entry in found if entry.target != target}
        if own := [entry for entry in found if entry.line not in shared]:
            whole = (
                it.lines for it in _own_entries(plan, index, note) if own[0].line - 1 in it.lines
            )
            return " ".join([own[0].text, *(lines[at].strip() for at in next(whole, [0])[1:])])
    return None


def dead_links(plan: Plan, readers: Iterable[History] = ()) -> list[tuple[str, str]]:
    """Each note with a link that the plan leaves leading nowhere, and the note that it led to.

    ``readers`` are the other projects, whose notes can name one that is for every project.
    """
    history, found = plan.history, []
    gone = plan.before.keys() - plan.files.keys()
    lost = history.journal.titles.keys() - plan.files.keys()
    if not (gone or (plan.action == "restore" and lost)):
        return []
    before, after = history.link_targets(plan.before), history.link_targets(plan.files)
    ever = history.link_targets(lost)
    for note in sorted(filter(is_markdown, plan.files if gone else plan.edits.keys() - gone)):
        is_back = plan.action == "restore" and note in plan.edits
        for one in links.references(note, texts.text_of(plan.read(plan.files[note])) or ""):
            is_itself = one.form == links.BARE and plan.renames.get(one.target) == note
            if not (after.of(one) or is_itself):
                found += [(note, old) for old in (ever if is_back else before).of(one)[:1]]
    if not gone:
        return list(dict.fromkeys(found))
    for reader in readers:
        own = reader.link_targets(reader.files)
        for note in filter(is_markdown, reader.files):
            for one in links.references(note, texts.text_of(reader.read(reader.files[note])) or ""):
                if not (own.of(one) or after.of(one)):
                    found += [
                        (f"{note} in {reader.project.label}", it) for it in before.of(one)[:1]
                    ]
    return list(dict.fromkeys(found))


def require_name(name: str) -> None:
    """Raises unless every machine can have a note by that name."""
    if secrets_in(name, b""):
        raise MemsyncError("That name seems to hold a secret.", safe=NOTHING_CHANGED)
    is_long = any(len(part.encode(errors="replace")) > _LONGEST_NAME for part in name.split("/"))
    is_an_index = fold(posixpath.basename(name)) == fold(INDEX)
    if is_long or is_an_index or name != one_line(name) or not is_note_path(name):
        raise MemsyncError(
            f"A note cannot be called {name!r}. Give a name inside the folder, of at most "
            f"{_LONGEST_NAME} bytes, that is not the index, hidden, temporary or under team/.",
            safe=NOTHING_CHANGED,
        )


def require_free(project: Project, name: str, taken: Collection[str]) -> None:
    """Raises if the name is taken, even by one that only a Mac's disk takes for the same."""
    if project.is_user_memory and name.partition("/")[0] not in USER_MEMORY:
        message = f"{project.label} has only {', '.join(USER_MEMORY)}, so it cannot have {name}."
        raise MemsyncError(message, safe=NOTHING_CHANGED)
    own = occupied([name])
    for other in taken:
        if fold(other) in own or fold(name) in occupied([other]):
            message = f"{project.label} has {other} already. Choose another name, or remove that."
            raise MemsyncError(message, safe=NOTHING_CHANGED)


def _is_archived(data: bytes) -> bool:
    return front_matter.is_archived(texts.text_of(data) or "")


def entry_for(target: str, data: bytes) -> str:
    data = redacted(data)  # before it is cut, since half a token no longer looks like one
    title = texts.title(data) or links.stem(target)
    title = " ".join(title.translate({ord("["): "(", ord("]"): ")", ord("`"): None}).split())
    return f"- [{title}]({as_link(target)}) — {index_lines.as_hook(texts.gist(data))}"


# Changing a note in its folder, as an editor would, where a commit cannot do it.
#
# That is so for a note that is held as a possible secret, or is about to be, and in a checkout that
# has no project yet. The next pass records the change, or holds it. The caller has the store's
# lock.


def read_from_folder(folder: Path, note: str) -> bytes | None:
    try:
        return read_file(folder / note)[0]
    except FileNotFoundError:
        return None


def write_to_folder(folder: Path, note: str, old: bytes | None, new: bytes) -> None:
    """A new note gets its line, unless the client has yet to write an index of the others."""
    disk.make_private_directory(folder)
    if old is not None:
        _replace(folder, note, old, new)
        return
    writes.create(folder, note, new, time.time())
    if is_index(note) or is_local(note):
        return
    if (index := read_from_folder(folder, INDEX)) is None:
        if list(list_folder(folder).notes) == [note]:
            writes.create(folder, INDEX, listed(b"", note, new), time.time())
    elif note not in targets(index):
        _replace(folder, INDEX, index, listed(index, note, new))


def delete_from_folder(folder: Path, note: str, old: bytes) -> None:
    """Delete a note, and first its index lines, which only the held note keeps on this machine."""
    above = {(directory / INDEX).as_posix() for directory in Path(note).parents}
    for path, target in indexes_over(above, note) if not is_local(note) else ():
        if (index := read_from_folder(folder, path)) is not None:
            _replace(folder, path, index, unlisted(index, target))
    writes.delete(folder, note, base=None, old=blob_id(old), now=time.time())


def _replace(folder: Path, note: str, old: bytes, new: bytes) -> None:
    if new != old:
        writes.replace(
            folder, note, new, base=None, old=blob_id(old), new=blob_id(new), now=time.time()
        )


# Which note a command is to change, and what it may be called.


def present_names(chosen: Selection) -> dict[History, set[str]]:
    return {history: _names(chosen, history) for history in chosen.histories}


def _names(chosen: Selection, history: History) -> set[str]:
    return {*history.files, *held_notes(history, chosen.places(history))}


def find_notes(
    chosen: Selection, wanted: str, *, in_all: bool = False
) -> list[tuple[History, str]]:
    """The note that is meant. With ``in_all``, each project's note of just that whole name."""
    there, wanted, found = present_names(chosen), chosen.name_of(wanted), []
    if in_all:
        for history, notes in there.items():
            with contextlib.suppress(UnknownNote):
                found.append(find_present({history: notes}, wanted, whole=True))
    found = found or [find_to_change(chosen, wanted, whole=in_all)]
    for history, note in found:
        if is_index(note):
            message = f"{note} is the index, which follows its notes."
            fix = chosen.command(history.project, "edit", note)
            raise MemsyncError(message, safe=NOTHING_CHANGED, fix=fix)
    return found


def find_to_change(chosen: Selection, wanted: str, *, whole: bool = False) -> tuple[History, str]:
    """A note of these projects, or by its whole name one of ``everywhere``."""
    if not chosen.session.guesses_names:
        return _exactly(chosen, wanted)
    own = present_names(chosen)
    try:
        return find_present(own, wanted, whole=True)
    except RenamedNote:
        raise
    except UnknownNote:
        for history in chosen.wider:
            with contextlib.suppress(UnknownNote):
                name = (
                    wanted.removeprefix(TEAM_PREFIX) if chosen.team_of(history.project) else wanted
                )
                _, note = find_present({history: _names(chosen, history)}, name, whole=True)
                if team := chosen.team_of(history.project):
                    raise MemsyncError(
                        f"{note} is the team's. Change it as you would the code, and commit that: "
                        f"{chosen.session.own_paths.shorten(team.directory / note)}",
                        safe=NOTHING_CHANGED,
                    ) from None
                return history, note
    return find_present(own, wanted, whole=whole)


def _exactly(chosen: Selection, name: str) -> tuple[History, str]:
    history = chosen.only()
    if name not in _names(chosen, history):
        raise UnknownNote(f"{history.project.label} has no {name} now.", safe=NOTHING_CHANGED)
    return history, name


def find_shared(chosen: Selection, wanted: str) -> tuple[History, str]:
    """Find a note to change, and raise if it is held or is a local file."""
    ((history, note),) = find_notes(chosen, wanted)
    if is_local(note):
        message = f"{note} lies in the checkout, and the client looks for it under that name."
        raise MemsyncError(message, safe=NOTHING_CHANGED)
    if note in held_notes(history, chosen.places(history)):
        message = (
            f"{redact(note)} is held, as it seems to hold a secret or is suspect. Mend that first."
        )
        fix = chosen.command(history.project, "edit", note) if redact(note) == note else None
        raise MemsyncError(message, safe=NOTHING_CHANGED, fix=fix)
    require_nothing_waiting(chosen, history, note)
    return history, note


def require_nothing_waiting(chosen: Selection, history: History, note: str | None = None) -> None:
    """A command that copies a waiting change would make it the user's own."""
    entries = (chosen.registry.folders[folder] for folder in chosen.places(history).folders)
    for name in (name for entry in entries if entry.screened for name in entry.screened.waiting):
        if note in (None, name):
            message = f"A change to {redact(name)} waits for you to allow it, or to take it out."
            raise MemsyncError(message, safe=NOTHING_CHANGED, fix="memsync status")


def new_name(chosen: Selection, given: str, old: str = "note.md") -> str:
    """Work out a note's new name. It keeps its ending, and "ops/" moves it into that directory."""
    name = posixpath.basename(old) if given.endswith("/") else ""
    name = (chosen.name_of(given + name) if os.path.isabs(given) else given + name).removeprefix(
        "./"
    )
    ending = posixpath.splitext(old)[1]
    if not name.lower().endswith(ending.lower()):
        name += ending
    require_name(name)
    return name


def require_free_on_disk(
    chosen: Selection, history: History, name: str, but: str | None = None
) -> None:
    """Raises if the name is taken, even by a file that is in a folder and not recorded."""
    taken = set(history.files)
    for folder in chosen.places(history).folders:
        listing = list_folder(folder, chosen.registry.only(chosen.registry.folders[folder]))
        taken |= {*listing.notes, *listing.skipped}
    require_free(history.project, name, sorted(taken - {but or ""}))
