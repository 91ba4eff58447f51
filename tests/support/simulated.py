"""Stand-ins for the two things that start git processes, so that a simulated run is quick.

The store, the pass, identity, the exchange and the files are the real ones.
"""

import contextlib
import json
import os
from unittest import mock

import pygit2

from memsync.projects.reader import Reader
from memsync.remote.interface import STALE
from memsync.store import ancestry
from memsync.store.repository import Store
from memsync.system import platform


class Crash(BaseException):
    """Nothing catches it, as nothing catches kill -9."""


@contextlib.contextmanager
def crash_at(step):
    """That write, and every one after it, does not happen. So nothing is tidied up either."""
    left = [step]

    def guarded(real):
        def write(*arguments, **options):
            left[0] -= 1
            if left[0] <= 0:
                raise Crash
            return real(*arguments, **options)

        return write

    writes = [(os, name) for name in ("rename", "replace", "unlink", "fsync", "mkdir", "rmdir")]
    writes += [(platform, "_rename"), (Store, "move"), (Server, "set")]
    with contextlib.ExitStack() as stack:
        for owner, name in writes:
            stack.enter_context(mock.patch.object(owner, name, guarded(getattr(owner, name))))
        yield


class FileReader(Reader):
    """A checkout's origin and commit are in ``.git/facts``."""

    def _with_history(self, seen, repository, previous):
        return seen._replace(**json.loads((repository / "facts").read_text()))

    def holds(self, path, commit):
        return commit in (path / ".git" / "facts").read_text()


class Server:
    """A remote's branches and objects."""

    def __init__(self, path):
        self.store, self.branches = Store.create(path), {}

    def set(self, branch, commit):
        if commit:
            self.branches[branch] = commit
        else:
            del self.branches[branch]

    def texts(self):
        """Every version of every note that a branch leads to."""
        changes = (
            one for tip in self.branches.values() for one in ancestry.changes(self.store, tip)
        )
        return "".join(
            self.store.read(blob).decode() for blob in {c.blob for c in changes} - {None}
        )


class InProcessRemote:
    """``on_send`` gets the objects that a push uploads. ``pause`` yields its updates one by one."""

    local_path, can_wait, key_id, handoffs_commit = None, False, None, None
    is_unpruned = False

    def __init__(self, server, store, mirror, on_send, pause):
        self.server, self.path, self.mirror = server, store, mirror
        self.on_send, self.pause = on_send, pause

    def fetch(self):
        store, branches = Store(self.path), self.server.branches
        mirror = store.refs(self.mirror)
        for name in sorted(mirror.keys() | branches.keys()):
            if mirror.get(name) != branches.get(name):
                _copy(self.server.store, store, branches.get(name))
                store.move(self.mirror + name, branches.get(name))

    def push(self, updates):
        store, refused = Store(self.path), {}
        for update in self.pause(updates):
            if self.server.branches.get(update.branch) != update.old:
                refused[update.branch] = STALE
            else:
                self.on_send(_copy(store, self.server.store, update.new))
                self.server.set(update.branch, update.new)
                store.move(self.mirror + update.branch, update.new)
        return refused

    def check(self):
        pass

    def verify_if_due(self, now):
        pass

    def is_public(self):
        return False

    def close(self):
        pass


def _copy(source, target, commit):
    """Returns the content of the objects that the target lacked."""
    pending, copied = [source.repository[commit]] if commit else [], []
    while pending:
        found = pending.pop()
        if found.id not in target.repository:
            copied.append(found.read_raw())
            target.repository.odb.write(found.type, copied[-1])
            if isinstance(found, pygit2.Commit):
                pending += [found.tree, *found.parents]
            elif isinstance(found, pygit2.Tree):
                pending += found
    return copied
