"""Objects and refs of the store, through pygit2. Every write is flushed to disk."""

import gc
import json
import os
import shutil
import sys
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import lru_cache
from pathlib import Path
from typing import Any

import pygit2
from pygit2.enums import ConfigLevel, FileMode, ObjectType, RepositoryOpenFlag, SortMode

from memsync.clients.checkout import from_stored
from memsync.errors import MemsyncError
from memsync.migrate.files import DELETED_FILE
from memsync.notes import names
from memsync.notes.index import INDEX
from memsync.notes.names import is_litter
from memsync.notes.text import blob_id
from memsync.store import entries, layout, messages, records
from memsync.store.catalog import Contents
from memsync.store.records import Record
from memsync.system import disk
from memsync.system.disk import signature
from memsync.system.refs import read_refs
from memsync.system.stored import JsonObject

pygit2.settings.enable_fsync_gitdir(True)
pygit2.settings.cache_max_size(2 << 20)
pygit2.settings.mwindow_size = 1 << 20
pygit2.settings.mwindow_mapped_limit = 4 << 20
for _level in (ConfigLevel.SYSTEM, ConfigLevel.XDG, ConfigLevel.GLOBAL):
    pygit2.settings.search_path[_level] = ""  # the user's git config has no say here

REGULAR = (FileMode.BLOB, FileMode.BLOB_EXECUTABLE)
MAX_TREE_ENTRIES = 5 * names.MAX_NOTES

Files = Mapping[str, str]  # a path, and the id of its blob
Edits = Mapping[str, str | None]  # None deletes


class Store:
    def __init__(self, path: Path) -> None:
        self.path = path
        self._listing = lru_cache(maxsize=12)(self._list)
        self.on_move: Callable[[str, str | None], None] = lambda ref, commit: None
        self.reopen()

    @classmethod
    def create(cls, path: Path) -> "Store":
        """A store is either there and whole, or not there."""
        draft = path.with_name(f"{path.name}.draft")
        shutil.rmtree(draft, ignore_errors=True)
        disk.make_private_directory(draft)
        repository = pygit2.init_repository(draft, bare=True, initial_head=layout.FORMAT_BRANCH)
        repository.config["gc.auto"] = 0
        for name in ("HEAD", "config"):
            disk.replace_file(draft / name, (draft / name).read_bytes())
        draft.rename(path)
        disk.flush_directory(path.parent)
        return cls(path)

    def reopen_if_repacked(self) -> None:
        """libgit2 keeps a deleted pack open, and would take an erased object for a stored one."""
        if self._packs != signature(self.path / "objects" / "pack"):
            self.reopen()

    def reopen(self) -> None:
        self._packs = signature(self.path / "objects" / "pack")
        self._open()
        # What `identities.py` and `tracing.py` have worked out of commits, which never change.
        self.derived_identities: dict[str, str] = {}
        self.found_bases: dict[str, str] = {}
        self.traced: dict[str, Any] = {}

    def release_packs(self) -> None:
        """libgit2 keeps up to 16 MB of what it has read from each pack, until that is closed."""
        self._open()
        gc.collect()  # a pygit2 repository is in a cycle

    def _open(self) -> None:
        self.repository = pygit2.Repository(str(self.path), RepositoryOpenFlag.NO_SEARCH)
        # libgit2 keeps no commit or tree of over 4 KB, and would read it again for each path.
        self._object = lru_cache(maxsize=8)(self.repository.__getitem__)

    # Refs

    def refs(self, prefix: str) -> dict[str, str]:
        return read_refs(self.path, prefix)

    def tip(self, ref: str) -> str | None:
        found = self.repository.references.get(ref)
        return None if found is None else str(found.target)

    def move(self, ref: str, commit: str | None) -> None:
        """Set or delete a ref. The caller holds the store's lock, so any git lock is stale."""
        (self.path / f"{ref}.lock").unlink(missing_ok=True)
        if commit is not None:
            disk.barrier(self.path)  # the objects, before the ref that needs them
            self.repository.references.create(ref, commit, force=True)
        elif self.tip(ref) is not None:
            (self.path / "packed-refs.lock").unlink(missing_ok=True)
            self.repository.references.delete(ref)
        disk.barrier(self.path)  # the ref, before a folder, which may be on another disk
        self.on_move(ref, commit)

    # Reading

    def commit(self, commit: str) -> pygit2.Commit:
        return self._object(commit).peel(pygit2.Commit)

    def tree(self, tree: str) -> pygit2.Tree:
        return self._object(pygit2.Oid(hex=tree)).peel(pygit2.Tree)

    def has(self, object_id: str) -> bool:
        return object_id in self.repository

    def contains(self, tip: str, commit: str) -> bool:
        """Whether ``commit`` is ``tip`` or one of its ancestors."""
        return tip == commit or (self.has(commit) and self.repository.descendant_of(tip, commit))

    def commits(
        self, tip: str, since: str | None = None, order: SortMode = SortMode.NONE
    ) -> Iterator[pygit2.Commit]:
        """The history of ``tip``, by default newest first, without ``since`` and its ancestors."""
        walker = self.repository.walk(tip, order)
        if since is None:
            return iter(walker)
        walker.hide(since)
        found = {commit.id: commit for commit in walker}
        # libgit2 stops hiding by the dates, and a cut's root can be later than its children.
        first = (name for name, it in found.items() if found.keys().isdisjoint(it.parent_ids))
        if any(self.contains(since, str(name)) for name in first):
            for commit in self.commits(since):
                found.pop(commit.id, None)
        return iter(found.values())

    def commits_by(self, tip: str, action: str) -> list[pygit2.Commit]:
        """Those that a command such as ``unlink`` made, newest first."""
        every = self.commits(tip)
        return [one for one in every if messages.trailers(one.message).get("Action") == action]

    def read(self, blob: str) -> bytes:
        return self.repository.odb.read(blob)[1]

    def fits(self, blob: str) -> bool:
        """Whether a blob is small enough for a note. It is not read."""
        return self.repository.odb.read_header(blob)[1] <= names.MAX_BYTES

    def read_note(self, blob: str) -> bytes:
        """As ``read``, with a few bytes that are not text in the place of an oversized blob."""
        return self.read(blob) if self.fits(blob) else bytes(range(32)) + bytes.fromhex(blob)

    def entry(self, commit: str, path: str) -> pygit2.Object | None:
        found = self._object(self.commit(commit).tree_id)
        for name in map(sys.intern, path.split("/")):  # pygit2 never lets go of a name
            tree = self._object(found.id) if isinstance(found, pygit2.Tree) else None
            if not isinstance(tree, pygit2.Tree) or name not in tree:
                return None
            found = tree[name]
        return found

    def blob_at(self, commit: str, note: str) -> str | None:
        found = self.entry(commit, layout.tree_path(note))
        blob = str(found.id) if found is not None and found.filemode in REGULAR else None
        return None if blob == DELETED_FILE and names.is_local(note) else blob

    def files(self, commit: str | None) -> Files:
        """The notes in a commit, the local files among them."""
        notes = self._below(commit, layout.MEMORY)[0]
        local = {
            from_stored(name): blob
            for name, blob in self._below(commit, layout.LOCAL_FILES)[0].items()
            if blob != DELETED_FILE
        }
        return {**notes, **local} if local else notes

    def unsafe_entries(self, commit: str) -> Sequence[str]:
        """What a commit holds beside its notes under ``memory/``, which is never written."""
        return self._below(commit, layout.MEMORY)[1]

    def records(self, commit: str) -> tuple[Record, ...]:
        return tuple(self.record_files(commit).values())

    def record_files(self, commit: str) -> dict[str, Record]:
        tree = self.entry(commit, layout.RECORDS)
        files = tree if isinstance(tree, pygit2.Tree) else ()
        found = {file.name or "": records.parse(self._json(file)) for file in files}
        return {name: record for name, record in found.items() if record}

    def log_entry(self, commit: str) -> JsonObject:
        return self.document(commit, entries.FILE)

    def beside_notes(self, commit: str) -> Files:
        """The records, and whatever a later version keeps beside the notes."""
        files = {}
        pending = [
            ("", entry)
            for entry in self.commit(commit).tree
            if entry.name not in (layout.MEMORY, layout.LOCAL_FILES)
        ]
        for _ in range(names.MAX_NOTES):
            if not pending:
                break
            at, entry = pending.pop()
            name = entry.name or ""
            if not names.is_note_name(name, 1):
                continue
            if entry.filemode in REGULAR:
                files[at + name] = str(entry.id)
            elif isinstance(entry, pygit2.Tree):
                pending += [(f"{at}{name}/", inner) for inner in entry]
        return files

    def contents(self, commit: str) -> Contents:
        try:
            files = self.files(commit)
        except MemsyncError as error:
            return Contents(self.records(commit), 0, False, error.message)
        notes = sum(
            path != INDEX and not (is_litter(path) or names.is_local(path)) for path in files
        )
        return Contents(self.records(commit), notes, bool(files))

    def document(self, commit: str, path: str) -> JsonObject:
        """A JSON object in a commit. Whatever is missing, or is not one, reads as empty."""
        return self._json(self.entry(commit, path))

    def _json(self, entry: pygit2.Object | None) -> JsonObject:
        if entry is None or entry.filemode not in REGULAR:
            return {}
        try:
            value = json.loads(self.read_note(str(entry.id)))
        except (ValueError, RecursionError):
            return {}
        return value if isinstance(value, dict) else {}

    def _below(self, commit: str | None, directory: str) -> tuple[Files, Sequence[str]]:
        tree = self.entry(commit, directory) if commit else None
        return self._listing(str(tree.id)) if isinstance(tree, pygit2.Tree) else ({}, ())

    def _list(self, tree: str) -> tuple[Files, Sequence[str]]:
        files, unsafe = {}, []
        for count, (path, entry, safe) in enumerate(self._walk(tree, "", 0)):
            if count > MAX_TREE_ENTRIES:
                raise MemsyncError(f"A commit has more than {MAX_TREE_ENTRIES:,} entries.")
            if safe and entry.filemode in REGULAR:
                files[path] = str(entry.id)
            elif not (safe and entry.filemode == FileMode.TREE):
                unsafe.append(path)
        return files, unsafe

    def _walk(self, tree: str, at: str, depth: int) -> Iterator[tuple[str, pygit2.Object, bool]]:
        for entry in self.repository[tree].peel(pygit2.Tree):
            name = os.fsdecode(entry.raw_name or b"")
            safe = names.is_note_name(name, depth)
            yield at + name, entry, safe
            if safe and entry.filemode == FileMode.TREE:
                yield from self._walk(str(entry.id), f"{at}{name}/", depth + 1)

    # Writing

    def add_blob(self, data: bytes) -> str:
        blob = blob_id(data)
        return blob if self.has(blob) else str(self.repository.odb.write(ObjectType.BLOB, data))

    def add_commit(
        self,
        parents: Sequence[str],
        edits: Edits,
        message: str,
        *,
        machine: str,
        written: float,
        recorded: float,
    ) -> str:
        """A commit of the first parent's tree with these edits. No ref is moved."""
        commits = [self.commit(parent) for parent in parents]
        tree = self.edit_tree(commits[0].tree if commits else None, edits)
        recorded = max([recorded, *(parent.commit_time for parent in commits)])
        name = messages.one_line(machine).translate({60: "(", 62: ")"}).strip(" .,:;\"'\\")
        return str(
            self.repository.create_commit(
                None,
                _signature(name or "machine", written),
                _signature("memsync", recorded),
                message,
                tree or self.repository.TreeBuilder().write(),
                [parent.id for parent in commits],
            )
        )

    def copy_commit(
        self, original: pygit2.Commit, parents: Sequence[str], tree: pygit2.Oid | None, message: str
    ) -> str:
        """A commit of the same machine and time. No ref is moved."""
        tree = tree or self.repository.TreeBuilder().write()
        author, committer = original.author, original.committer
        return str(self.repository.create_commit(None, author, committer, message, tree, parents))

    def edit_tree(self, tree: pygit2.Tree | None, edits: Edits) -> pygit2.Oid | None:
        """None if the tree is left empty."""
        builder = self.repository.TreeBuilder(tree) if tree else self.repository.TreeBuilder()
        deeper: dict[str, dict[str, str | None]] = {}
        for path, blob in edits.items():
            name, slash, rest = path.partition("/")
            name = sys.intern(name)  # as in `entry`
            if slash:
                deeper.setdefault(name, {})[rest] = blob
            elif blob is not None:
                builder.insert(name, blob, FileMode.BLOB)
            elif builder.get(name) is not None:
                builder.remove(name)
        for name, inner in deeper.items():
            old = builder.get(name)
            new = self.edit_tree(old if isinstance(old, pygit2.Tree) else None, inner)
            if new is not None:
                builder.insert(name, new, FileMode.TREE)
            elif isinstance(old, pygit2.Tree):
                builder.remove(name)
        return builder.write() if len(builder) else None


def in_memory(edits: Edits) -> dict[str, str | None]:
    """Edits of notes, as edits of a project's tree."""
    return {layout.tree_path(path): blob for path, blob in edits.items()}


def difference(before: Files, after: Files) -> dict[str, str | None]:
    gone: dict[str, str | None] = {path: None for path in before if path not in after}
    return gone | {path: blob for path, blob in after.items() if before.get(path) != blob}


def _signature(name: str, time: float) -> pygit2.Signature:
    return pygit2.Signature(name, "memsync@localhost", max(1, int(time)), 0)
