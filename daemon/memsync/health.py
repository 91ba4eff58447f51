"""What the last look and the last sync found, cached so that ``status`` is quick."""

import contextlib
import hashlib
import json
import os
from pathlib import Path
from typing import Any, NamedTuple

from memsync.paths import Paths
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


class Findings(NamedTuple):
    projects: int
    notes: int
    attention: dict[str, list[Attention]]  # by what it is about: a folder, a branch, "links", ...


class RemoteState(NamedTuple):
    url: str  # without credentials
    last_sync: float | None = None
    error: str | None = None
    kind: str | None = None
    fix: str | None = None
    failing_since: float | None = None


def read_findings(paths: Paths) -> Findings | None:
    stored = _read(paths.cache / "findings.json")
    try:
        attention = {
            about: [Attention(*item) for item in items] for about, items in stored[2].items()
        }
        return Findings(int(stored[0]), int(stored[1]), attention)
    except (TypeError, ValueError, LookupError, AttributeError):
        return None


def write_findings(paths: Paths, findings: Findings) -> None:
    _write(paths.cache / "findings.json", findings)


def read_remote_state(paths: Paths, url: str) -> RemoteState:
    states = [state for file in _remote_files(paths) if (state := _remote_state(file, url))]
    return max(states, key=lambda state: state.last_sync or 0, default=RemoteState(url))


def write_remote_state(paths: Paths, state: RemoteState, *, news: bool) -> None:
    """An idle machine polls all day, and must not write to its disk each time."""
    on_disk, *in_memory = _remote_files(paths)
    old = _remote_state(on_disk, state.url) or RemoteState(state.url)
    overdue = abs((state.last_sync or 0) - (old.last_sync or 0)) > _IDLE_WRITE
    changed = old._replace(last_sync=None) != state._replace(last_sync=None)
    for file in [on_disk] * (news or overdue or changed) + in_memory:
        _write(file, state)


def unpushed(paths: Paths) -> list[str]:
    """The branches on which the store and the remote, as last seen, differ and should not."""
    heads, mirror = read_refs(paths.store, layout.HEADS), read_refs(paths.store, layout.MIRROR)
    for key in read_refs(paths.store, layout.WITHHELD):
        if (branch := layout.SHARED.removeprefix(layout.HEADS) + key) not in mirror:
            heads.pop(branch, None)
    return sorted(branch for branch, commit in heads.items() if mirror.get(branch) != commit)


def _remote_files(paths: Paths) -> list[Path]:
    name = f"remote-{hashlib.sha256(bytes(paths.data)).hexdigest()[:12]}.json"
    return [paths.cache / "remote.json", *([paths.runtime / name] if paths.runtime else [])]


def _remote_state(file: Path, url: str) -> RemoteState | None:
    try:
        state = RemoteState(*_read(file))
    except TypeError:
        return None
    return state if state.url == url else None


def _read(file: Path) -> Any:
    try:
        return json.loads(file.read_bytes())
    except (OSError, ValueError):
        return None


def _write(file: Path, value: object) -> None:
    """Only a cache: it is not flushed, and a full disk is reported by those who need it."""
    with contextlib.suppress(OSError):
        make_private_directory(file.parent)
        draft = file.with_suffix(".draft")
        with open(os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600), "w") as opened:
            opened.write(json.dumps(value))
        draft.replace(file)
