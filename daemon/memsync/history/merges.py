"""What a merge did to the notes that both sides had changed."""

from collections.abc import Iterator

import pygit2

from memsync.history.events import MERGED, Event, within_calendar
from memsync.history.texts import content_lines, same_but_for_stamp
from memsync.merge.sentences import sentences
from memsync.notes.front_matter import split
from memsync.notes.index import is_index, links
from memsync.store import renames
from memsync.store.ancestry import changed
from memsync.store.repository import Store


def merge_events(store: Store, commit: pygit2.Commit) -> Iterator[Event]:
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
            for old, new, _ in renames.in_commit(store, commit, differences[0]):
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
        yield event._replace(quiet=is_one_side and not revived and not overruled(store, event))


def overruled(store: Store, merge: Event) -> list[tuple[str, str]]:
    """The lines in which one side said something that the merge left out, with that side's blob.

    Prose never loses a sentence; an index entry and a value in the front matter can.
    """
    kept, *_ = texts = [_lines(store, blob) for blob in (merge.blob, merge.base)]
    known = {line for lines in texts for line in lines}
    said = "\n".join(line for lines in texts for line in lines)
    in_index = is_index(merge.note)
    listed = {link.target for line in kept for link in links(line)} if in_index else set()
    found = []
    for side in merge.sources:
        lines = _lines(store, side)
        header = split("\n".join(lines))[0].split("\n")
        # An entry that went with its note, or followed its rename, was not overruled.
        entries = [line for line in lines if listed & {link.target for link in links(line)}]
        for line in (line for line in header + entries if line not in known):
            parts = (line[start:end].strip() for start, end in sentences(line, entry=in_index))
            if any(part not in said for part in parts):
                found.append((side, line))
    return found


def _lines(store: Store, blob: str | None) -> list[str]:
    return (content_lines(store.read_note(blob)) if blob else None) or []
