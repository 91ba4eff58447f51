"""Reading a branch's new commits into the cache: their events, their notes and their texts."""

import os
import sqlite3
from collections.abc import Callable, Iterator

import pygit2

from memsync.config.paths import Paths
from memsync.history import journal, texts
from memsync.history.events import (
    ADDED,
    CHANGED,
    DELETED,
    MERGED,
    RENAMED,
    RESTORED,
    Event,
    notes_in,
    present_among,
    related,
    renames_among,
    within_calendar,
)
from memsync.history.log import overruled
from memsync.history.texts import same_but_for_stamp
from memsync.notes.index import is_index
from memsync.store import layout, merging, messages, reasons, tracing
from memsync.store.ancestry import changed, oldest_first
from memsync.store.repository import Store
from memsync.system import stored

_LARGEST_TEXT = 32 << 10  # bytes. A larger one is read from the store, and so is an index


def catch_up(database: sqlite3.Connection, paths: Paths, ref: str) -> None:
    """Bring the cache to the present tip of a project, of its held versions, or of its reasons.

    All is read first and written after, so that other writers wait only for a moment.
    """
    store = Store(paths.store)
    while (tip := store.tip(ref)) != (known := journal.cached_tip(database, ref)):
        since = known if known and tip and store.contains(tip, known) else None
        read = _read_reasons if ref.startswith(layout.WHY) else _read_notes
        write = read(database, store, ref, tip, since) if tip else None
        with database:
            database.execute("BEGIN IMMEDIATE")
            now = store.tip(ref)
            # A `forget` moves the branch before it empties the cache, so it misses nothing here.
            is_rewritten = tip is not None and not (now and store.contains(now, tip))
            if is_rewritten or journal.cached_tip(database, ref) != known:
                continue
            if since is None:
                for table in ("branches", "events", "renames", "notes", "reasons"):
                    database.execute(f"DELETE FROM {table} WHERE ref = ?", [ref])
            if write:
                put = """INSERT INTO branches VALUES (?1, ?2, ?3, ?4)
                    ON CONFLICT (ref) DO UPDATE SET tip = ?2, length = length + ?3"""
                database.execute(put, (ref, tip, write(), os.urandom(8).hex()))
            return


def _read_reasons(
    database: sqlite3.Connection, store: Store, ref: str, tip: str, since: str | None
) -> Callable[[], int]:
    found = reasons.stored(store, tip, since)
    rows = [(ref, one.blob, one.note, stored.encode(one)) for one in found]
    return lambda: database.executemany("REPLACE INTO reasons VALUES (?, ?, ?, ?)", rows).rowcount


def _read_notes(
    database: sqlite3.Connection, store: Store, ref: str, tip: str, since: str | None
) -> Callable[[], int]:
    """Returns the function that writes what was read, and says how many events that is."""
    length, renamed = 0, set[tuple[str, str]]()
    if since:
        query = "SELECT coalesce(max(length), 0) FROM branches WHERE ref = ?"
        (length,) = database.execute(query, [ref]).fetchone()
        renamed = set(database.execute("SELECT old, new FROM renames WHERE ref = ?", [ref]))
    numbered = enumerate(read_events(store, tip, since), length)
    new = [event._replace(position=position) for position, event in numbered]
    files, before = store.files(tip), store.files(since)
    differing = {note for note, _ in files.items() ^ before.items()}
    renamed |= renames_among(new)
    touched = related(renamed, differing | {event.note for event in new})
    events = journal.events_in(database, ref, touched, range(length)) + new
    last = {event.note: event.blob for event in events if event.blob}
    is_held = ref.startswith(layout.HELD)  # then no text gets into the cache
    notes = [] if is_held else notes_in(events, files.get)
    present = {one.name: one for one in present_among(notes, store.read_note)}
    rows = []
    for note, blob in last.items():
        title = "" if is_held else texts.title(store.read_note(blob))
        about = present.get(note)
        described = (about.time, stored.encode(about)) if about else (None, None)
        rows.append(
            (ref, note, files.get(note), title.encode(errors="replace").decode(), *described)
        )
    blobs = set() if is_held else {e.blob for e in new if e.blob and not is_index(e.note)}

    def write() -> int:
        many = database.executemany
        many(
            "INSERT INTO events VALUES (?, ?, ?, ?, ?, ?)",
            ((ref, e.position, e.note, e.time, e.quiet, stored.encode(e)) for e in new),
        )
        many("INSERT OR IGNORE INTO renames VALUES (?, ?, ?)", ((ref, *two) for two in renamed))
        many("REPLACE INTO notes VALUES (?, ?, ?, ?, ?, ?)", rows)
        read = ((blob, store.read_note(blob)) for blob in blobs)
        small = (row for row in read if len(row[1]) <= _LARGEST_TEXT)
        many("INSERT OR IGNORE INTO texts VALUES (?, ?)", small)
        return len(new)

    return write


def read_events(store: Store, tip: str, since: str | None = None) -> Iterator[Event]:
    """Yield a branch's events oldest first, each after those that it builds on."""
    for commit in oldest_first(store, tip, since):
        if len(commit.parent_ids) > 1:
            yield from _merge_events(store, commit)
        else:
            yield from _own_events(store, commit)


def _own_events(store: Store, commit: pygit2.Commit) -> Iterator[Event]:
    blobs = changed(next(iter(commit.parents), None), commit)
    gone = {path: old for path, (old, new) in blobs.items() if old and not new}
    come = {path: new for path, (old, new) in blobs.items() if new and not old}
    recorded = [one for one in merging.renames_in(store, commit, blobs) if one.old in gone]
    old_names = {new: old for old, new, _ in recorded if new in come}
    successors = {old: new for old, new, _ in recorded if new not in come}
    trailers, written = messages.trailers(commit.message), messages.written_times(commit.message)
    cause, author, clients = trailers.get("Action"), commit.author, messages.clients(commit.message)
    stamp = messages.machine_of(commit.message)
    marks = tracing.marks_in(commit, blobs) if cause == "mv" else []
    moves = {path: mark for path, mark in marks if mark.startswith(tracing.MOVE_MARK)}
    for path, (old, new) in blobs.items():
        if path in old_names.values():
            continue
        if path in old_names:
            action, sources = RENAMED, {gone[old_names[path]]: old_names[path]}
        elif old:
            action, sources = CHANGED if new else DELETED, {old: path}
        else:
            action, sources = ADDED, {}
        yield Event(
            path,
            new,
            sources,
            str(commit.id),
            within_calendar(written.get(path, author.time)),
            author.name,
            RESTORED if new and cause == "restore" else action,
            trailers.get("Checkout-Branch"),
            cause,
            bool(old and new and same_but_for_stamp(store.read_note(old), store.read_note(new))),
            successor=successors.get(path),
            checkout=trailers.get("Checkout"),
            client=clients.get(path),
            checked_out=trailers.get("Checkout-Commit"),
            stamp=stamp and stamp[1],
            move=moves.get(path),
        )


def _merge_events(store: Store, commit: pygit2.Commit) -> Iterator[Event]:
    parents = commit.parents[:2]
    ids = [str(parent.id) for parent in parents]
    common = store.repository.merge_base(*ids)
    differences = [changed(parent, commit) for parent in parents]
    for path in sorted(differences[0].keys() | differences[1].keys()):
        blob = (differences[0].get(path) or differences[1][path])[1]
        sides = [found[path][0] if path in found else blob for found in differences]
        base = store.blob_at(str(common), path) if common else None
        if blob is None or (blob in sides and base in sides):
            continue  # only one side touched it, and that side's commit tells of it
        sources = {side: path for side in sides if side}
        if None in sides and blob not in sides:
            # A side that did not know that the note had been renamed has it under its old name.
            before = differences[sides.index(None)]
            for old, new, _ in merging.renames_in(store, commit, differences[0]):
                if new == path and (version := before.get(old, (None, None))[0]):
                    sources[version] = old
        event = Event(
            path,
            blob,
            sources,
            str(commit.id),
            within_calendar(commit.author.time),
            commit.author.name,
            MERGED,
        )
        event = event._replace(base=base)
        data = store.read_note(blob)
        is_one_side = any(same_but_for_stamp(store.read_note(side), data) for side in sources)
        revived = base is not None and None in sides and blob in sides
        yield event._replace(
            quiet=is_one_side and not revived and not overruled(store.read_note, event)
        )
