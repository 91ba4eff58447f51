"""What the last look and the last sync found, in the read model, so that ``status`` is quick."""

import contextlib
import os
import zlib
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from memsync import readmodel
from memsync.migrate.caches import remote_state_of_format_1
from memsync.paths import DEFAULT, Paths
from memsync.store import layout
from memsync.system.durable import make_private_directory
from memsync.system.refs import read_refs

_IDLE_WRITE = 3600  # with nothing to sync, the time of the last sync reaches the disk this often


class Attention(NamedTuple):
    """Something that needs a person."""

    kind: str
    project: str | None
    message: str
    fix: str | None = None  # a shell command
    until: float | None = None  # when it stops being news
    about: str | None = None  # a glob, without a match for which it is over
    project_label: str | None = None  # if its name does not tell it from another
    is_said_once: bool = False  # it needs no answer, and is over once `status` has shown it
    gap: str | None = None  # if something is not recorded or not synced, why (`sync/account.py`)
    path: str | None = None  # of that, if the user can accept it


class Findings(NamedTuple):
    projects: int
    notes: int
    attention: dict[str, list[Attention]]  # by what it is about: a folder, a branch, "links", ...
    # By remote, the store's branches that are not for it.
    staying: Mapping[str, Sequence[str]] = {}
    kept: int = 0  # the projects whose home is this machine
    # By remote, its branches that must be rewritten or deleted, each with the tip that it had then.
    owed: Mapping[str, Mapping[str, str]] = {}


class RemoteState(NamedTuple):
    url: str  # without credentials
    last_sync: float | None = None
    error: str | None = None
    kind: str | None = None
    fix: str | None = None
    failing_since: float | None = None
    name: str = DEFAULT
    turned_away: float | None = None  # when the host last refused this machine's login
    bare_error: str = ""  # for `doctor`, if the error names a project or a note


FINDINGS = readmodel.Kind(readmodel.CACHE, "findings", Findings, outlives_forget=True)
_REMOTES = readmodel.Kind(readmodel.CACHE, "remote", RemoteState, outlives_forget=True)  # by name


def read_findings(paths: Paths) -> Findings | None:
    return FINDINGS.read(paths)


def write_findings(paths: Paths, findings: Findings) -> bool:
    return FINDINGS.write(paths, "", findings)


def note_failure(paths: Paths, about: str, failure: Attention) -> None:
    """For a look that failed as a whole, and so could report nothing."""
    old = read_findings(paths) or Findings(0, 0, {})
    write_findings(paths, old._replace(attention=old.attention | {about: [failure]}))


def read_remote_state(paths: Paths, url: str, name: str = DEFAULT) -> RemoteState:
    state = _stored_state(paths, url, name)
    with contextlib.suppress(OSError):
        if state.last_sync and (file := _idle_mark(paths, url)):
            return state._replace(last_sync=max(state.last_sync, file.stat().st_mtime))
    return state


def write_remote_state(paths: Paths, state: RemoteState, *, news: bool) -> None:
    """An idle machine polls all day, and must not write to its disk each time."""
    old = _stored_state(paths, state.url, state.name)
    overdue = abs((state.last_sync or 0) - (old.last_sync or 0)) > _IDLE_WRITE
    if news or overdue or old._replace(last_sync=None) != state._replace(last_sync=None):
        _REMOTES.write(paths, state.name, state, stamp=state.url)
    if state.last_sync and (file := _idle_mark(paths, state.url)):
        with contextlib.suppress(OSError):
            make_private_directory(file.parent)
            file.touch(0o600)
            os.utime(file, (state.last_sync, state.last_sync))


def unpushed(paths: Paths, remote: str = DEFAULT) -> list[str]:
    """The branches that the remote, as last seen, lacks or should no longer have.

    It tells ``status`` and the service that a push is due. ``sync/outgoing.py`` says what is sent.
    """
    heads = read_refs(paths.store, layout.HEADS)
    mirror = read_refs(paths.store, layout.mirror_of(remote))
    findings = read_findings(paths)
    differing = {name for name, commit in heads.items() if mirror.get(name) != commit}
    differing -= {layout.FORMAT_BRANCH} & mirror.keys()  # each remote's is its own
    staying = findings.staying.get(remote, ()) if findings else ()
    owed = findings.owed.get(remote, {}) if findings else {}
    due = differing.difference(staying) | {name for name, _ in owed.items() & mirror.items()}
    return sorted(filter(layout.is_shared, due))


def _stored_state(paths: Paths, url: str, name: str) -> RemoteState:
    if stored := _REMOTES.read(paths, name, stamp=url):
        return stored
    if (earlier := remote_state_of_format_1(paths.cache, url)) and name == DEFAULT:
        return RemoteState(*earlier)
    return RemoteState(url, name=name)


def _idle_mark(paths: Paths, url: str) -> Path | None:
    """An empty file in memory, whose mtime is that of the last sync."""
    name = zlib.crc32(os.fsencode(f"{paths.data} {url}"))
    return paths.runtime and paths.runtime / f"synced-{name:x}"
