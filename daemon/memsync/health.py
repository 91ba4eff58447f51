"""What the last look and the last sync found, in the cache, so that ``status`` is quick."""

import contextlib
import errno
import glob
import os
import tempfile
import zlib
from collections.abc import Iterable, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from memsync import databases
from memsync.config.installation import installed_manager, is_running
from memsync.config.paths import DEFAULT, Paths
from memsync.config.settings import Settings
from memsync.migrate.files import remote_state_of_format_1
from memsync.remote.url import without_credentials
from memsync.store import layout
from memsync.system.disk import make_private_directory
from memsync.system.refs import read_refs
from memsync.units import DAY

_IDLE_WRITE = 3600  # with nothing to sync, the time of the last sync reaches the disk this often


INDEX_TOO_LONG = "index_too_long"  # a conversation hears of it only in that project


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
    gap: str | None = None  # if something is not recorded or not synced, why (`sync/gaps.py`)
    path: str | None = None  # of that, if the user can accept it
    note: str | None = None  # that has a disagreement


class Findings(NamedTuple):
    projects: int
    notes: int
    attention: dict[str, list[Attention]]  # by what it is about: a folder, a branch, "links", ...
    # By remote, the store's branches that are not for it.
    staying: Mapping[str, Sequence[str]] = {}
    kept: int = 0  # the projects whose home is this machine
    # By remote, its branches that must be rewritten or deleted, each with the tip that it had then.
    owed: Mapping[str, Mapping[str, str]] = {}
    news: Sequence[Attention] = ()  # what other machines have done, which needs no answer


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


FINDINGS = databases.Kind(databases.CACHE, "findings", Findings, outlives_forget=True)
_REMOTES = databases.Kind(databases.CACHE, "remote", RemoteState, outlives_forget=True)  # by name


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

    It tells ``status`` and the service that a push is due. ``projects/outgoing.py`` says what is
    sent.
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


# Everything that needs a person now. It reads only caches, since hooks and ``status`` ask.


PASSING = ("unreachable", "timeout", "busy")  # as on a train: the service tries again by itself

STOPPED = Attention(
    "service",
    None,
    "The service has stopped, so changes are not recorded or synced as they happen",
    "memsync service start",
)
_SAID = databases.Kind(databases.ACTIVITY, "said", bool, outlives_forget=True)  # by checksum


def needs_a_person(paths: Paths, settings: Settings, now: float) -> list[Attention]:
    """What stops all notes comes first. A fix names no profile: the caller adds that."""
    needs = [STOPPED] if installed_manager(paths) and not is_running(paths) else []
    for state in remote_states(paths, settings):
        needs += about_remote(state, now)
    return needs + found_by_looks(paths, now)


def found_by_looks(paths: Paths, now: float) -> list[Attention]:
    """Without what is no longer news. What several folders of a project share is there once."""
    findings = read_findings(paths)
    found = (need for items in findings.attention.values() for need in items) if findings else ()
    current = _current(paths, found, now)
    return [n for n in current if n.about is None or any(glob.iglob(n.about, recursive=True))]


def news(paths: Paths, findings: Findings, now: float) -> list[Attention]:
    return _current(paths, findings.news, now)


def _current(paths: Paths, items: Iterable[Attention], now: float) -> list[Attention]:
    recent = (one for one in dict.fromkeys(items) if one.until is None or one.until > now)
    return [one for one in recent if not (one.is_said_once and _SAID.read(paths, _key(one)))]


def _key(need: Attention) -> str:
    return str(zlib.crc32(ascii([need.message, need.until]).encode()))


def gaps(paths: Paths, now: float) -> list[Attention]:
    """What is not recorded or not synced, and so would be lost with this machine."""
    return [need for need in found_by_looks(paths, now) if need.gap]


def dropped_text(paths: Paths, now: float) -> list[Attention]:
    """Only this machine knows of it, so one that is thrown away has to say so first."""
    return [need for need in found_by_looks(paths, now) if need.kind in ("dropped", "rolled_back")]


def note_said(paths: Paths, needs: list[Attention]) -> None:
    for need in needs:
        if need.is_said_once:
            _SAID.write(paths, _key(need), True)


def remote_state(paths: Paths, settings: Settings, name: str = DEFAULT) -> RemoteState | None:
    url = settings.entry_for(name).url
    return read_remote_state(paths, without_credentials(url), name) if url else None


def remote_states(paths: Paths, settings: Settings) -> list[RemoteState]:
    return list(filter(None, (remote_state(paths, settings, n) for n in settings.all_remotes)))


def about_remote(state: RemoteState, now: float) -> list[Attention]:
    is_stuck = state.error and state.kind not in PASSING
    since = state.last_sync or state.failing_since
    if since is not None and (days := int((now - since) // DAY)) >= 1:
        span = "a day" if days == 1 else f"{days} days"
        message = f"Nothing has been synced with {state.url} for {span}"
        message += f". {state.error}" if state.error else ""
        return [Attention("not_synced", None, message, state.fix if is_stuck else "memsync sync")]
    if state.error and is_stuck:
        return [Attention("remote", None, state.error, state.fix)]
    return []


# Checks that do not rely on the service's own report, for ``status`` and ``doctor``.
#
# A service that hangs, or whose disk is full, cannot say so. Its last report would still show a ✓.


_PROBE = 256 << 10  # bytes: about what a commit and a report of it need
_RECORDED_WITHIN = 15  # seconds, even with no file watches
_SYNCED_WITHIN = 4200  # seconds: an idle service notes its last sync only once an hour
_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def about_disks(paths: Paths) -> list[Attention]:
    """Try a write in each of memsync's directories, and report the first that fails."""
    for directory in filter(Path.is_dir, (paths.data, paths.cache, paths.projects)):
        try:
            with tempfile.TemporaryFile(dir=directory, prefix=".memsync-") as file:
                file.write(bytes(_PROBE))
        except OSError as error:
            where, is_full = paths.shorten(directory), error.errno in _NO_ROOM
            trouble = f"The disk of {where} is full" if is_full else f"{where} cannot be written"
            advice = "Free some space" if is_full else "Make it writable"
            message = f"{trouble} ({error.strerror}), so notes may not be recorded or synced"
            return [Attention("disk", None, f"{message}. {advice}")]
    return [] if databases.CACHE.can_be_written(paths) else [about_the_cache(paths)]


def about_the_cache(paths: Paths) -> Attention:
    message = (
        f"{paths.shorten(databases.CACHE.file_of(paths))} cannot be written, so what needs a "
        "person is not known. Make it writable, or close what has it open, or delete it"
    )
    return Attention("disk", None, message)


def about_service(
    unrecorded_since: float | None, remotes: list[RemoteState], now: float
) -> list[Attention]:
    """Report a service that runs and has named no trouble, but is late in recording or syncing."""
    oldest = min((one.last_sync or now for one in remotes if not one.error), default=now)
    if unrecorded_since and now - unrecorded_since > _RECORDED_WITHIN:
        trouble = f"has not recorded a change made {int(now - unrecorded_since):,} s ago"
    elif now - oldest > _SYNCED_WITHIN:
        trouble = f"has not tried the remote for {int(now - oldest) // 60:,} min"
    else:
        return []
    message = f"The service runs, but {trouble}. Unless it is busy with a first import:"
    return [Attention("service", None, message, "memsync service restart")]
