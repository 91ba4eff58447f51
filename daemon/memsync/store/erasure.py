"""Rewriting a history without some notes: their versions under all names, and their index lines.

Every commit stays, even one that is left empty, with its identity, its machine and its time. So an
edit on disk still has its base, and two machines can tell which of their commits are the same.
"""

import os
import posixpath
import re
from collections import defaultdict
from collections.abc import Callable, Collection, Mapping
from functools import lru_cache, partial
from itertools import islice

import pygit2
from pygit2.enums import ObjectType

from memsync.merge.encodings import edited
from memsync.notes.index import is_index, links_from
from memsync.notes.index_lines import without_mention
from memsync.notes.text import decode
from memsync.store import identities, layout, messages, records, upkeep
from memsync.store.packs import Pack, common_ends
from memsync.store.records import Record
from memsync.store.repository import Files, Store
from memsync.store.tracing import Trace, TracedCommit
from memsync.system.git import Git
from memsync.system.stored import as_file

_MANY_OBJECTS = 1000

_Edit = tuple[str, str | None]  # the id that an entry of a tree has, and the one that it is to have


def without_lines(index: str, data: bytes, names: Collection[str]) -> bytes:
    """The index at this path, without what it says of the notes that have had these names."""
    directory = posixpath.dirname(index)
    return edited(data, lambda text: without_mention(text, names, directory))


def listed_in(index: str, data: bytes) -> set[str]:
    """The paths that the index at this path links to."""
    lines = (decode(data) or "").splitlines()
    return {link.target for line in lines for link in links_from(posixpath.dirname(index), line)}


class Eraser:
    """It can be given a longer history afterwards, and then rewrites only the new commits."""

    def __init__(self, store: Store, git: Git, is_named: Callable[[str], bool]) -> None:
        """``is_named`` knows paths whose index lines go even if no such note is in the history."""
        self._names: set[str] = set()  # with those that only an index has had
        self._store, self._git, self._is_named = store, git, is_named
        self._copies: dict[str, str] = {}
        self._erased: dict[str, frozenset[str]] = {}  # the paths that each copy lacks
        self._lines: dict[str, _Lines] = {}  # by index
        self._unlisted: dict[tuple[str, str, frozenset[str]], str | None] = {}
        self._records: dict[str, str | None] = {}
        self._pack = Pack()

    def rewrite(self, steps: list[TracedCommit], found: Trace) -> str:
        """Returns the copy of the last commit. No ref is moved."""
        if any(found.paths.get(one, paths) != paths for one, paths in self._erased.items()):
            self._copies = {}  # the new commits have shown that more of the old ones had the note
        self._names = found.names = found.names | self._names
        changed = {path for step in steps for path in step.changes}
        watched = {p for p in changed if is_index(p) or p in found.names or self._is_named(p)}
        files: dict[str, Files] = {}  # by commit, the blobs of those paths
        for step in steps:
            own = files[step.parents[0]] if step.parents else {}
            if new := {path: step.changes[path][1] for path in watched & step.changes.keys()}:
                own = {path: blob for path, blob in {**own, **new}.items() if blob}
            files[step.commit] = own
            if step.commit not in self._copies:
                self._copies[step.commit] = self._copy(step, own, found)
                self._erased[step.commit] = found.paths[step.commit]
        if len(self._pack) > _MANY_OBJECTS:
            self._store.release_packs()  # the old history has been read, and the new one is next
        if self._pack:
            upkeep.add_pack(self._git, self._store.path, self._pack.encode())
            self._pack = Pack()
        return self._copies[found.tip]

    def _copy(self, step: TracedCommit, files: Files, found: Trace) -> str:
        commit, own = self._store.commit(step.commit), found.paths[step.commit]
        edits: dict[str, _Edit] = {layout.tree_path(path): (files[path], None) for path in own}
        for index in filter(is_index, files):
            if rest := self._unlist(index, files[index], found, taken=files.keys() - own):
                edits[layout.tree_path(index)] = files[index], rest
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
        tree = self._edit(str(commit.tree_id), "", edits) if edits else str(commit.tree_id)
        tree = tree or self._pack.add(ObjectType.TREE, b"")
        people = commit.read_raw().partition(b"\n\n")[0].split(b"\n")
        header = [
            f"tree {tree}".encode(),
            *(f"parent {parent}".encode() for parent in parents),
            *(line for line in people if line.startswith((b"author ", b"committer "))),
        ]
        content = b"\n".join([*header, b"", message.encode(errors="replace")])
        return self._pack.add(ObjectType.COMMIT, content)

    def _unlist(self, index: str, blob: str, found: Trace, taken: Collection[str]) -> str | None:
        """A version of an index without the erased notes' lines. None if it has none.

        ``taken`` are names that other notes have in that commit.
        """
        if not self._store.fits(blob):
            return None
        if index not in self._lines:
            self._lines[index] = _Lines(self._store, index)
        lines = self._lines[index]
        found.names.update(filter(self._is_named, lines.read(blob)))
        names = frozenset(found.names.difference(taken))
        if (index, blob, names) not in self._unlisted:
            rest = lines.without(blob, names)
            new = None if rest is None else self._pack.add(ObjectType.BLOB, rest, index)
            self._unlisted[index, blob, names] = new
        return self._unlisted[index, blob, names]

    def _without_records(self, commit: pygit2.Commit, names: set[str]) -> dict[str, _Edit]:
        """The edit that takes the notes' names out of a commit's records, if any has them."""
        store, tree = self._store, commit.tree
        if layout.RECORDS not in tree:
            return {}
        old = tree[layout.RECORDS]
        if str(old.id) not in self._records:
            edits: dict[str, str | None] = {}
            for file, record in store.record_files(str(commit.id)).items():
                if (rest := self._without_names(record, names)) != record:
                    edits[file] = None
                    if rest:
                        stored = store.document(str(commit.id), f"{layout.RECORDS}/{file}")
                        blob = store.add_blob(as_file(stored | records.as_object(rest)))
                        edits[f"{blob}.json"] = blob
            new = store.edit_tree(old.peel(pygit2.Tree), edits) if edits else old.id
            self._records[str(old.id)] = str(new) if new else None
        rewritten = self._records[str(old.id)]
        return {} if rewritten == str(old.id) else {layout.RECORDS: (str(old.id), rewritten)}

    def _without_names(self, record: Record, names: set[str]) -> Record | None:
        def is_erased(note: str) -> bool:
            return note in names or self._is_named(note)

        if isinstance(record, records.Returned) and is_erased(record.note):
            return None
        if not isinstance(record, records.MassDeletion):
            return record
        first, last = (  # a hash must not outlive the rewrite
            identities.base_name(self._store, end) if end in self._copies else end
            for end in (record.first, record.last)
        )
        rest = tuple(note for note in record.notes if not is_erased(note))
        return records.MassDeletion(first, last, record.time, rest, record.of) if rest else None

    def _edit(self, tree: str, at: str, edits: Mapping[str, _Edit]) -> str | None:
        """The tree with some of its entries replaced or removed. None if it is left empty.

        It works on the bytes, since pygit2 would write each tree whole, and flush it.
        """
        own: dict[str, _Edit] = {}
        deeper: dict[str, dict[str, _Edit]] = defaultdict(dict)
        for path, edit in edits.items():
            name, slash, rest = path.partition("/")
            if slash:
                deeper[name][rest] = edit
            else:
                own[name] = edit
        for name, inner in deeper.items():
            subtree = str(self._store.tree(tree)[name].id)
            own[name] = subtree, self._edit(subtree, f"{at}{name}/", inner)
        _, data = self._store.repository.odb.read(tree)
        for name, (old, new) in own.items():
            data = _with_entry(data, b" %s\0" % os.fsencode(name), old, new)
        return self._pack.add(ObjectType.TREE, data, f"/{at}") if data else None


def _with_entry(tree: bytes, name: bytes, old: str, new: str | None) -> bytes:
    """An entry is a mode, a name between a space and a NUL, and the 20 bytes of an id."""
    for mode in (b"100644", b"40000", b"100755", b"100664"):
        before, found, after = tree.partition(mode + name + bytes.fromhex(old))
        if found:
            return before + (mode + name + bytes.fromhex(new) if new else b"") + after
    raise ValueError("a tree has an entry with a mode that git never writes")


class _Lines:
    """The versions of one index. They have most lines in common, and each is read only once."""

    def __init__(self, store: Store, index: str) -> None:
        self._store, self._index = store, index
        self._blobs: set[str] = set()
        self._seen: dict[bytes, None] = {}  # the lines, in the order in which they came
        self._blob, self._data = "", b""  # the version that was read last
        # By the names that are erased: how many lines were looked at, and those that tell of them.
        self._telling: dict[frozenset[str], tuple[int, list[bytes]]] = {}
        self._without = lru_cache(maxsize=64)(partial(without_lines, index))

    def read(self, blob: str) -> set[str]:
        """Take in a version. Returns the paths that its new lines link to."""
        if blob in self._blobs:
            return set()
        self._blobs.add(blob)
        earlier, data = self._data, self._load(blob)
        if _is_in_lines(earlier) and _is_in_lines(data):
            head, tail = common_ends(earlier, data)
            part = data[data.rfind(b"\n", 0, head) + 1 : _end_of_line(data, len(data) - tail)]
        else:
            part = data
        lines = re.findall(rb"[^\n]*\n|[^\n]+", part) if _is_in_lines(data) else [data]
        new = [line for line in lines if line not in self._seen]
        self._seen |= dict.fromkeys(new)
        return {path for line in new for path in listed_in(self._index, line)}

    def without(self, blob: str, names: frozenset[str]) -> bytes | None:
        """That version without what it says of these notes. None if it says nothing."""
        count, telling = self._telling.get(names, (0, []))
        new = islice(reversed(self._seen), len(self._seen) - count)
        telling += (line for line in new if without_lines(self._index, line, names) != line)
        self._telling[names] = len(self._seen), telling
        data = rest = self._data if blob == self._blob else self._store.read(blob)
        if not _is_in_lines(data):
            rest = without_lines(self._index, data, names)
        else:
            for line in telling:
                found = len(rest)
                while (found := rest.rfind(line, 0, found)) >= 0:
                    end = _end_of_line(rest, found)
                    while rest.startswith((b" ", b"\t"), end):  # it goes on below
                        end = _end_of_line(rest, end)
                    found = rest.rfind(b"\n", 0, found) + 1
                    rest = rest[:found] + self._without(rest[found:end], names) + rest[end:]
        return None if rest == data else rest

    def _load(self, blob: str) -> bytes:
        self._blob, self._data = blob, self._store.read(blob)
        return self._data


def _is_in_lines(data: bytes) -> bool:
    """In UTF-16, or in a binary file, a line cannot be read apart from the rest."""
    return b"\0" not in data


def _end_of_line(data: bytes, position: int) -> int:
    return data.find(b"\n", position) + 1 or len(data)
