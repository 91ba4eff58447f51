"""Rewriting a history without some notes: their versions under all names, and their index lines.

Every commit stays, even one that is left empty, with its identity, its machine and its time. So an
edit on disk still has its base, and two machines can tell which of their commits are the same.
"""

import json
import os
import posixpath
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping

import pygit2
from pygit2.enums import ObjectType

from memsync.merge.encodings import edited
from memsync.notes import links
from memsync.notes.index import is_index, links_from
from memsync.notes.text import decode
from memsync.store import identities, layout, messages, records, upkeep
from memsync.store.packs import Pack
from memsync.store.records import Record
from memsync.store.repository import Store
from memsync.store.tracing import Step, Trace
from memsync.system.git import Git

_RECORDS_THAT_NAME_NOTES = (records.MASS_DELETION, records.RETURNED)


def without_lines(index: str, data: bytes, names: Collection[str]) -> bytes:
    """The index at this path, without what it says of the notes that have had these names."""
    directory = posixpath.dirname(index)
    return edited(data, lambda text: links.without_mention(text, names, directory))


def listed_in(index: str, data: bytes) -> set[str]:
    """The paths that the index at this path links to."""
    lines = (decode(data) or "").splitlines()
    return {link.target for line in lines for link in links_from(posixpath.dirname(index), line)}


class Eraser:
    """It can be given a longer history afterwards, and then rewrites only the new commits."""

    def __init__(self, store: Store, git: Git, is_named: Callable[[str], bool]) -> None:
        """``is_named`` knows paths whose index lines go even if no such note is in the history."""
        self.listed: set[str] = set()  # such paths, as far as an index had them
        self._store, self._git, self._is_named = store, git, is_named
        self._copies: dict[str, str] = {}
        self._erased: dict[str, frozenset[str]] = {}  # the paths that each copy lacks
        self._lines: dict[str, _Lines] = {}  # by index
        self._unlisted: dict[tuple[str, str, frozenset[str]], str] = {}
        self._records: dict[str, str | None] = {}
        self._pack = Pack()

    def rewrite(self, steps: list[Step], found: Trace) -> str:
        """Returns the copy of the last commit. No ref is moved."""
        if any(found.paths.get(one, paths) != paths for one, paths in self._erased.items()):
            self._copies = {}  # the new commits have shown that more of the old ones had the note
        indexes: dict[str, dict[str, str]] = {}  # by commit
        for step in steps:
            own = indexes[step.parents[0]] if step.parents else {}
            if changed := {p: blob for p, (_, blob) in step.changes.items() if is_index(p)}:
                own = {path: blob for path, blob in (own | changed).items() if blob}
            indexes[step.commit] = own
            if step.commit not in self._copies:
                self._copies[step.commit] = self._copy(step, own, found)
                self._erased[step.commit] = found.paths[step.commit]
        if self._pack:
            upkeep.add_pack(self._git, self._store.path, self._pack.encode())
            self._pack = Pack()
        return self._copies[found.tip]

    def _copy(self, step: Step, indexes: Mapping[str, str], found: Trace) -> str:
        commit, own = self._store.commit(step.commit), found.paths[step.commit]
        notes: dict[str, str | None] = dict.fromkeys(own)
        for index, blob in indexes.items():
            if (rest := self._unlist(index, blob, step.commit, found)) != blob:
                notes[index] = rest
        edits = {layout.tree_path(path): blob for path, blob in notes.items()}
        edits |= self._without_records(commit, found.names)
        parents = [self._copies[parent] for parent in step.parents]
        if not edits and parents == step.parents:
            return step.commit

        message = messages.without_hashes(commit.message)
        if not identities.stamp_of(commit):
            known = [*messages.of_renames(step.renames), *messages.of_marks(step.marks)]
            message = messages.with_trailers(message, [*known, (messages.IDENTITY, step.identity)])
        near = own.union(*(found.paths[parent] for parent in step.parents))
        renamed = (path for old, new, _ in step.renames for path in (old, new))
        if near.intersection([*step.changes, *renamed]):
            message = messages.without(message, near)
        tree = self._edit(commit.tree, "", edits) if edits else str(commit.tree_id)
        tree = tree or self._pack.add(ObjectType.TREE, b"")
        people = commit.read_raw().partition(b"\n\n")[0].split(b"\n")
        header = [
            f"tree {tree}".encode(),
            *(f"parent {parent}".encode() for parent in parents),
            *(line for line in people if line.startswith((b"author ", b"committer "))),
        ]
        content = b"\n".join([*header, b"", message.encode(errors="replace")])
        return self._pack.add(ObjectType.COMMIT, content)

    def _unlist(self, index: str, blob: str, commit: str, found: Trace) -> str:
        """The blob of that index without the erased notes' lines."""
        store, lines = self._store, self._lines.setdefault(index, _Lines(index))
        if blob not in lines.blobs and store.fits(blob):
            self.listed.update(filter(self._is_named, lines.read(blob, store.read(blob))))
        found.names |= self.listed
        names = frozenset(found.own_names(store, commit))
        if (index, blob, names) not in self._unlisted:
            rest = lines.without(store, blob, names) if store.fits(blob) else None
            new = blob if rest is None else self._pack.add(ObjectType.BLOB, rest, index)
            self._unlisted[index, blob, names] = new
        return self._unlisted[index, blob, names]

    def _without_records(self, commit: pygit2.Commit, names: set[str]) -> dict[str, str | None]:
        """The edit that takes the notes' names out of a commit's records, if any has them."""
        store, tree = self._store, commit.tree
        if layout.RECORDS not in tree:
            return {}
        old = tree[layout.RECORDS]
        if str(old.id) not in self._records:
            edits: dict[str, str | None] = {}
            for file, record in store.record_files(str(commit.id)).items():
                is_about_notes = record["kind"] in _RECORDS_THAT_NAME_NOTES
                if is_about_notes and (rest := self._without_names(record, names)) != record:
                    edits[file] = None
                    if rest:
                        blob = store.add_blob(records.encode(rest))
                        edits[f"{blob}.json"] = blob
            new = store.edit_tree(old.peel(pygit2.Tree), edits) if edits else old.id
            self._records[str(old.id)] = str(new) if new else None
        rewritten = self._records[str(old.id)]
        return {} if rewritten == str(old.id) else {layout.RECORDS: rewritten}

    def _without_names(self, record: Record, names: set[str]) -> Record | None:
        def is_erased(note: object) -> bool:
            return isinstance(note, str) and (note in names or self._is_named(note))

        if record["kind"] == records.RETURNED:
            return None if is_erased(record["note"]) else record
        store = self._store
        ends = {
            end: identities.base_name(store, record[end])
            for end in ("first", "last")
            if record[end] in self._copies  # it is a hash, which must not outlive the rewrite
        }
        rest = [note for note in record["notes"] if not is_erased(note)]
        return record | ends | {"notes": rest} if rest else None

    def _edit(self, tree: pygit2.Tree, at: str, edits: Mapping[str, str | None]) -> str | None:
        """The tree with some of its entries replaced or removed. None if it is left empty."""
        own: dict[str, str | None] = {}
        deeper: dict[str, dict[str, str | None]] = defaultdict(dict)
        for path, new in edits.items():
            name, slash, rest = path.partition("/")
            if slash:
                deeper[name][rest] = new
            else:
                own[name] = new
        for name, inner in deeper.items():
            subtree = self._store.tree(str(tree[name].id))
            own[name] = self._edit(subtree, f"{at}{name}/", inner)
        data = self._store.read(str(tree.id))
        for name, new in own.items():
            old = tree[name]
            start = b"%o %s\0" % (old.filemode, os.fsencode(name))
            entry = start + old.id.raw
            if entry not in data:
                raise ValueError(
                    f"the entry {json.dumps(at + name)} has a mode that git never writes"
                )
            data = data.replace(entry, start + bytes.fromhex(new) if new else b"", 1)
        return self._pack.add(ObjectType.TREE, data, f"/{at}") if data else None


class _Lines:
    """The versions of one index. They have most lines in common, and each is read only once."""

    def __init__(self, index: str) -> None:
        self.index = index
        self.blobs: set[str] = set()
        self._seen: set[bytes] = set()
        self._last = "", b"", list[bytes]()
        self._judged: dict[frozenset[str], tuple[set[bytes], set[bytes]]] = {}

    def read(self, blob: str, data: bytes) -> set[str]:
        """Take in a version. Returns the paths that its new lines link to."""
        self.blobs.add(blob)
        self._last = blob, data, self._split(data)
        new = set(self._last[2]) - self._seen
        self._seen |= new
        return {path for line in new for path in listed_in(self.index, line)}

    def without(self, store: Store, blob: str, names: frozenset[str]) -> bytes | None:
        """That version without what it says of these notes. None if it says nothing."""
        if self._last[0] != blob:
            self.read(blob, store.read(blob))
        _, data, lines = self._last
        judged, telling = self._judged.setdefault(names, (set(), set()))
        if len(judged) < len(self._seen):
            new = self._seen - judged
            telling.update(one for one in new if without_lines(self.index, one, names) != one)
            judged |= new
        found = telling.intersection(lines)
        if not found:
            return None
        start = min(map(lines.index, found))
        end = len(lines) - min(map(lines[::-1].index, found))
        while end < len(lines) and lines[end].startswith((b" ", b"\t")):  # it goes on below
            end += 1
        part = b"".join(lines[start:end])
        before, _, after = data.partition(part)
        return before + without_lines(self.index, part, names) + after

    def _split(self, data: bytes) -> list[bytes]:
        """In UTF-16 or a binary file, a line cannot be read apart from the rest."""
        return [data] if b"\0" in data else data.splitlines(keepends=True)
