"""Carrying a few commits to or from a remote that is a path, as loose objects.

Git starts five processes for a push and five for a fetch, which take longer than all else on a
note's way. Whatever is not the plainest case is left to git: these functions then return False.

The remote's files are never touched through pygit2, which would keep the interpreter's lock, and
so stop the recording too, for as long as a network drive hangs.
"""

import hashlib
import os
import re
import zlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

import pygit2

from memsync.remote.interface import Update
from memsync.system import durable
from memsync.system.refs import read_ref

_MAX_COMMITS = 16
_MAX_DEPTH = 16
_MAX_OBJECTS = 64
_MAX_BYTES = 1 << 20
_KINDS = {1: b"commit", 2: b"tree", 3: b"blob"}
_ONLY_PARENT = re.compile(rb"tree [0-9a-f]{40}\nparent ([0-9a-f]{40})\nauthor ")
_ENTRY = re.compile(rb"(\d+) ([^\0]+)\0(.{20})", re.DOTALL)


class _Object(NamedTuple):
    kind: bytes
    content: bytes


class _NotPlain(Exception):
    pass


_Read = Callable[[str], _Object]
_LEFT_TO_GIT = (_NotPlain, OSError, KeyError, ValueError, zlib.error, pygit2.GitError)


def push(store: Path, remote: Path, update: Update) -> bool:
    try:
        ours = _reader(store)
        _copy(update, ours, ours, remote)
        _swap_branch(remote, update)
    except _LEFT_TO_GIT:
        return False
    return True


def fetch(store: Path, remote: Path, update: Update) -> bool:
    """Copies the objects. No ref is moved."""
    try:
        _copy(update, lambda name: _read_loose(remote, name), _reader(store), store)
    except _LEFT_TO_GIT:
        return False
    return True


def _copy(update: Update, read_new: _Read, read_old: _Read, target: Path) -> None:
    """The target has all of ``old``, so it lacks at most what the commits since have changed."""
    found: dict[str, _Object] = {}  # each after those that it refers to

    def add_tree(name: str, before: str | None, depth: int) -> None:
        if depth > _MAX_DEPTH:
            raise _NotPlain
        tree = _of_kind(b"tree", read_new(name))
        known = _entries(found.get(before) or read_old(before)) if before else set()
        trees = {path: child for mode, path, child in known if mode == b"40000"}
        for mode, path, child in _entries(tree) - known:
            if child.hex() in found:
                continue
            if mode == b"40000":
                add_tree(child.hex(), trees[path].hex() if path in trees else None, depth + 1)
            else:
                found[child.hex()] = _of_kind(b"blob", read_new(child.hex()))
            if len(found) > _MAX_OBJECTS:
                raise _NotPlain
        found[name] = tree

    if not (update.old and update.new):
        raise _NotPlain
    before = _tree_of(read_old(update.old))
    for name, commit in _line_of_commits(read_new, update.old, update.new):
        if (tree := _tree_of(commit)) != before:
            add_tree(tree, before, 0)
        found[name], before = commit, tree
    for name, one in found.items():
        _write_loose(target, name, one)


def _line_of_commits(read: _Read, old: str, new: str) -> list[tuple[str, _Object]]:
    """Oldest first."""
    line: list[tuple[str, _Object]] = []
    while new != old:
        commit = _of_kind(b"commit", read(new))
        only_parent = _ONLY_PARENT.match(commit.content)
        if not only_parent or len(line) == _MAX_COMMITS:
            raise _NotPlain
        line.insert(0, (new, commit))
        new = only_parent[1].decode()
    return line


def _tree_of(commit: _Object) -> str:
    return commit.content[len("tree ") :][:40].decode()


def _entries(tree: _Object) -> set[tuple[bytes, bytes, bytes]]:
    if _ENTRY.sub(b"", tree.content):
        raise _NotPlain
    return set(_ENTRY.findall(tree.content))


def _of_kind(kind: bytes, found: _Object) -> _Object:
    if found.kind != kind or len(found.content) > _MAX_BYTES:
        raise _NotPlain
    return found


def _reader(store: Path) -> _Read:
    objects = pygit2.Odb(str(store / "objects"))

    def read(name: str) -> _Object:
        kind, content = objects.read(name)
        return _Object(_KINDS[kind], content)

    return read


def _read_loose(repository: Path, name: str) -> _Object:
    with (repository / "objects" / name[:2] / name[2:]).open("rb") as file:
        raw = zlib.decompressobj().decompress(file.read(_MAX_BYTES), _MAX_BYTES)
    found = _Object(raw.partition(b" ")[0], raw.partition(b"\0")[2])
    if hashlib.sha1(_with_header(found)).hexdigest() != name:
        raise _NotPlain
    return found


def _write_loose(repository: Path, name: str, one: _Object) -> None:
    """Even if it is there: git spares a young object when it prunes."""
    directory = repository / "objects" / name[:2]
    _make_directory(directory)
    draft = directory / f"tmp_obj_{os.urandom(6).hex()}"  # a name that git prunes
    durable.write_new(draft, zlib.compress(_with_header(one)), mode=0o400)
    draft.replace(directory / name[2:])
    durable.flush_directory(directory)


def _make_directory(path: Path) -> None:
    """Never its parents: they are missing when the remote's drive is not mounted."""
    if not path.is_dir():
        path.mkdir(mode=0o700, exist_ok=True)
        durable.flush_directory(path.parent)


def _with_header(one: _Object) -> bytes:
    return b"%s %d\0%s" % (one.kind, len(one.content), one.content)


def _swap_branch(remote: Path, update: Update) -> None:
    """Compare and swap, under git's own lock."""
    ref = remote / "refs/heads" / update.branch
    lock = ref.with_name(f"{ref.name}.lock")
    _make_directory(ref.parent)  # packing removes an empty one
    durable.write_new(lock, f"{update.new}\n".encode())
    try:
        if read_ref(remote, "refs/heads/", update.branch) != update.old:
            raise _NotPlain
        lock.replace(ref)
    except _LEFT_TO_GIT:
        lock.unlink()
        raise
    durable.flush_directory(ref.parent)
