"""The checks of ``doctor``. They change nothing, and name no project or note."""

import contextlib
import os
import re
import shlex
import shutil
import tempfile
import threading
import time
from collections import Counter
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Literal, NamedTuple

from memsync import health
from memsync.clients import folders as folders_of_client
from memsync.clients.agents.agent import Agent
from memsync.clients.settings import ENABLED_KEY, turned_off_by
from memsync.config.installation import installed_manager, is_running
from memsync.config.paths import DEFAULT, Paths
from memsync.config.settings import RemoteSettings, Settings
from memsync.errors import MemsyncError
from memsync.folder import freshness
from memsync.projects.patterns import covering_nothing, idle_message, read_patterns
from memsync.projects.registry import IN_GIT, Registry
from memsync.remote.interface import SetUp
from memsync.setup import background
from memsync.setup import hooks as installer
from memsync.setup.control import Control
from memsync.store import format, upkeep
from memsync.store.repository import Store
from memsync.sync import gaps
from memsync.sync.machine import Machine
from memsync.sync.remotes import open_remote, reword, set_up_again
from memsync.sync.vetting import may_be_public
from memsync.system import disk, lock, platform, scratch, shell
from memsync.system.disk import real
from memsync.system.git import Git
from memsync.system.platform import INOTIFY_LIMITS
from memsync.system.watcher import Watcher

OLDEST_GIT = (2, 29)  # for `fetch --stdin`
_LEAST_SPACE = 20 << 20


class Verdict(NamedTuple):
    state: Literal["ok", "note", "failed"]  # a note is a choice or a limit, and no fault
    message: str
    fix: str | None = None


def git_version(git: Git) -> Verdict:
    said = git.run("--version").stdout.decode(errors="replace").strip()
    if tuple(map(int, re.findall(r"\d+", said)[:2])) >= OLDEST_GIT:
        return Verdict("ok", said)
    oldest = ".".join(map(str, OLDEST_GIT))
    found = f"{git.executable} is {said or 'not working'}"
    return Verdict("failed", f"{found}. Install git {oldest} or newer, then:", "memsync init")


def store(paths: Paths, git: Git) -> Verdict:
    if not paths.store.exists():
        return Verdict("failed", "Nothing is recorded on this machine yet", "memsync init")
    if damage := upkeep.find_damage(git, paths.store):
        message = f"The history is damaged ({damage}). This keeps it aside, and rebuilds it:"
        return Verdict("failed", message, "memsync sync")
    opened = Store(paths.store)
    if tip := opened.tip(format.REF):
        format.require_known_format(opened, tip, "This machine's history")
    Registry(paths.registry)
    named = (key.name for key in paths.data.glob("keys/*"))
    for private in (paths.store, paths.key, paths.settings, *map(paths.key_of, named)):
        if _others_can_read(private):
            fix = shlex.join(["chmod", "go-rwx", str(private)])
            return Verdict("failed", f"Other users can read {private}", fix)
    if (free := shutil.disk_usage(paths.store).free) < _LEAST_SPACE:
        message = f"The history's disk has only {free >> 20} MiB left. Free some space"
        return Verdict("failed", message)
    return Verdict("ok", f"{paths.store} is whole and private")


def remote(machine: Machine, name: str = DEFAULT) -> Verdict:
    try:
        return _remote(machine, name)
    except MemsyncError as error:
        reword(error, machine.settings.entry_for(name))
        return Verdict("failed", _without_projects(error.bare), error.fix)


def _remote(machine: Machine, name: str) -> Verdict:
    paths, settings = machine.paths, machine.settings.entry_for(name)
    state = health.remote_state(paths, machine.settings, name)
    if state is None:
        staying = "what no other remote is for" if machine.settings.remotes else "history"
        return Verdict("note", f"None, so {staying} stays on this machine", "memsync init REMOTE")
    opened = open_remote(machine, 20, name)
    assert opened is not None
    with scratch.directory() as place, contextlib.closing(opened):
        opened.examine(place)
        is_exposed = False if settings.encrypt else opened.is_public()
    if is_exposed and not may_be_public(settings):
        message = f"Anyone can read your notes at {state.url}. Make it private, or move:"
        return Verdict(
            "failed", message, set_up_again(settings, SetUp("EMPTY_REMOTE", "--encrypt"))
        )
    if state.error and state.kind == "left":
        return Verdict("failed", state.bare_error or state.error, state.fix)
    if state.error:
        return _last_failure(
            paths, settings, state.kind, _without_projects(state.bare_error or state.error)
        )
    for need in health.about_remote(state, machine.clock()):
        return Verdict("failed", need.message, need.fix)
    if is_exposed:
        return Verdict("note", f"Anyone can read your notes at {state.url}, as you allowed")
    message = f"{state.url} answers"
    if settings.encrypt:
        message += ", and the key fits"
    if is_exposed is None:
        message += "; memsync could not check whether anyone can read it"
    return Verdict("ok", message)


def _last_failure(paths: Paths, remote: RemoteSettings, kind: str | None, error: str) -> Verdict:
    message = f"It answers this shell, but the last sync failed. {error}"
    # Only a real push meets a protected branch or a full disk, so these may still be there.
    if kind in ("rejected", "refused"):
        return Verdict("failed", message)
    if kind == "damaged":  # its advice is out of date, since the remote is whole now
        return Verdict("failed", "It was damaged at the last sync", "memsync sync")
    # `init` finds out whether only the service is shut out, and says how to let it in.
    is_access = kind in ("credentials", "host_key") and installed_manager(paths)
    return Verdict(
        "failed", message, set_up_again(remote, SetUp()) if is_access else "memsync sync"
    )


def _without_projects(message: str) -> str:
    """A host names the branch that it refuses, and that is named after its project."""
    return re.sub(r"((?<![\w/])|refs/\w+/)projects/[\w-]+", r"\1projects/…", message)


def patterns(paths: Paths, settings: Settings) -> Verdict:
    registry = Registry(paths.registry)
    wanted = read_patterns(settings, registry, paths.home)
    if idle := covering_nothing(wanted, registry.checkouts.values()):
        return Verdict("note", idle_message(idle), shell.to_edit(paths.settings))
    message = "Each covers a checkout" if wanted.in_settings else "None keeps notes here"
    return Verdict("ok", message)


def hooks(paths: Paths, agent: Agent, environment: Mapping[str, str]) -> Verdict:
    problem, known = installer.problem(paths, agent, environment), installer.installed(paths)
    if problem and agent.name in known:
        return Verdict("failed", problem.message, problem.fix)
    if problem and known:
        message = f"They are not installed in {agent.title}"
        return Verdict("note", message, installer.command_for(agent))
    if problem:
        return Verdict("note", problem.message, problem.fix)
    if waiting := installer.count_unapproved(paths, agent):
        message = f"{agent.title} skips {waiting} of the hooks until you approve them. Start it:"
        return Verdict("note", message, agent.name)
    return Verdict("ok", f"The hooks and the MCP server are installed in {agent.title}")


def service(control: Control, settings: Settings) -> Verdict:
    paths, manager = control.paths, control.manager
    installed, running = installed_manager(paths), is_running(paths)
    waiting = freshness.unrecorded_since(paths) if running else None
    states = health.remote_states(paths, settings) if running else []
    for need in health.about_service(waiting, states, time.time()):
        return Verdict("failed", need.message, need.fix)
    if installed is None and running:
        return Verdict("ok", "Running, though not installed by memsync")
    if installed is None:
        message = "Not installed, so notes are recorded only when a command or a hook runs"
        return Verdict("note", message, "memsync service install")
    if fault := manager.fault(control.launch):
        return Verdict("failed", fault, "memsync service install")
    if not running:
        return Verdict("failed", "Stopped. `memsync service logs` may say why", health.STOPPED.fix)
    if installed == background.BACKGROUND:
        message = "Running without a service manager. After a restart of this machine:"
        return Verdict("note", message, "memsync service start")
    return Verdict("ok", f"Running under {installed}")


def watches(paths: Paths, limits: Path = INOTIFY_LIMITS) -> Verdict:
    for need in health.found_by_looks(paths, now=0):  # this need never lapses
        if need.kind == "watches" and is_running(paths):
            return Verdict("failed", need.message, need.fix)
    try:
        limit = int((limits / "max_user_watches").read_text())
    except OSError:
        return Verdict("ok", "This system has no limit on them")
    wanted = sum(1 for _ in os.walk(paths.projects))
    message = f"About {wanted:,} are needed, of the {limit:,} that all your programs share"
    if wanted > limit // 2:
        fix = f"sudo sysctl fs.inotify.max_user_watches={max(524_288, 4 * wanted)}"
        return Verdict("failed", message, fix)
    return Verdict("ok", message)


def client_memory(paths: Paths, environment: Mapping[str, str]) -> Verdict:
    off = turned_off_by(paths.client, Path(os.devnull), environment)  # in no checkout
    if isinstance(off, str):
        return Verdict("failed", f"{off} turns the client's memory off", f"unset {off}")
    if off:
        message = f"{ENABLED_KEY} in {off} turns the client's memory off"
        return Verdict("failed", message, shell.to_edit(off))
    if not paths.client.is_dir():
        return Verdict("note", f"There is no {paths.client} yet: the client has not run here")
    return Verdict("ok", "The client's memory is on")


def slugs(paths: Paths) -> Verdict:
    fitting, strange = folders_of_client.count_slugs(paths)
    if strange:
        message = (
            f"{strange} of the client's {strange + fitting} latest directories in {paths.projects} "
            "have names that memsync does not expect. Their notes are recorded, but do not follow "
            "their checkouts. Upgrade memsync. Until then, `memsync link` joins each by hand"
        )
        return Verdict("failed", message)
    if not fitting:
        return Verdict("note", "The client has no conversations on record to compare with")
    return Verdict("ok", f"All that were compared ({fitting}) are named as memsync expects")


def folders(paths: Paths, now: float) -> Verdict:
    """Only kinds and counts, because the findings name projects and notes."""
    kinds = Counter(need.kind for need in health.found_by_looks(paths, now))
    if gaps.CLOUD in kinds:
        message = "The client's cloud memory has left traces, and the notes in it get no history"
        return Verdict("failed", f"{message}. See `memsync status`")
    if not kinds:
        return Verdict("ok", "Nothing in them needs a person")
    listed = ", ".join(f"{count} × {kind}" for kind, count in sorted(kinds.items()))
    if kinds.keys() & {"failed", "unwritten", "skipped", gaps.UNRECORDED_FOLDER}:
        return Verdict("failed", f"Not all is recorded or written: {listed}. See `memsync status`")
    return Verdict("note", f"Some need a person: {listed}", "memsync status")


def _others_can_read(path: Path) -> bool:
    return path.exists() and bool(
        path.stat().st_mode & 0o044 and path.parent.stat().st_mode & 0o011
    )


# The check of ``doctor`` that tries what memsync needs of each file system that it uses.
#
# It watches, swaps, flushes, locks and commits with the code that the service uses, in a temporary
# dot directory, which it removes. Like every check, it names no project.


EVENT_PATIENCE = 10  # seconds


class DiskToTry(NamedTuple):
    directory: Path
    name: str  # for the report
    needs_locks: bool = False
    has_store: bool = False
    is_watched: bool = True


def disks(paths: Paths) -> Verdict:
    without_exchange = []
    for place in _places(paths):
        try:
            if not _try_out(place):
                without_exchange.append(place.name)
        except OSError as error:
            message = (
                f"Files cannot be written, flushed and swapped in {place.name} ({error.strerror}). "
                "Make it writable, free some space there, or move it to another disk"
            )
            return Verdict("failed", message)
        if place.is_watched and not _is_change_reported(place):
            message = (
                f"A change in {place.name} was not reported within {EVENT_PATIENCE} s, so the "
                "service finds edits there only by its scans. Move it to a local disk"
            )
            return Verdict("failed", message)
    if without_exchange:
        message = (
            f"All can be written, but files cannot be swapped in one step in "
            f"{', '.join(without_exchange)}, so memsync takes several"
        )
        return Verdict("note", message)
    return Verdict("ok", "Watching, swapping, flushing, locking and committing all work")


def _places(paths: Paths) -> list[DiskToTry]:
    """memsync's and the client's directories, and one folder on each further device."""
    places = [
        DiskToTry(_nearest(paths.data), str(paths.data), needs_locks=True, has_store=True),
        DiskToTry(_nearest(paths.cache), str(paths.cache), needs_locks=True, is_watched=False),
        DiskToTry(_nearest(paths.projects), str(paths.projects)),
    ]
    devices = {place.directory.stat().st_dev for place in places}
    for folder in _written_folders(paths):
        if (device := folder.stat().st_dev) not in devices:
            devices.add(device)
            name = "a memory folder on another disk (`memsync projects --json` lists the folders)"
            places.append(DiskToTry(folder, name))
    return places


def _nearest(directory: Path) -> Path:
    """The directory, or the one in which it will be made."""
    return next(one for one in (directory, *directory.parents) if os.path.isdir(one))


def _written_folders(paths: Paths) -> list[Path]:
    with contextlib.suppress(MemsyncError):  # the check of the store reports a damaged registry
        return [
            path
            for path, folder in Registry(paths.registry).folders.items()
            if not folder.untracked and folder.alone != IN_GIT and os.path.isdir(path)
        ]
    return []


def _try_out(place: DiskToTry) -> bool:
    """Raises if something that is needed fails. Returns whether a swap takes only one step."""
    with _scratch_in(place.directory) as scratch:
        draft, note, old = (Path(scratch, name) for name in ("draft", "note", "old"))
        disk.replace_file(draft, b"first")
        platform.create_from(draft, note)
        disk.write_new(draft, b"second")
        platform.swap_in(draft, note, old)
        if (old.read_bytes(), note.read_bytes()) != (b"first", b"second"):
            raise OSError(None, "they do not hold what was written")
        if place.needs_locks:
            _try_locking(note, place)
        if place.has_store:
            _try_committing(Path(scratch, "store.git"))
        return platform.exchange(old, note)


def _try_committing(path: Path) -> None:
    store, ref, now = Store.create(path), "refs/heads/trial", time.time()
    blob = store.add_blob(b"a note")
    commit = store.add_commit(
        [], {"memory/a.md": blob}, "Try", machine="", written=now, recorded=now
    )
    store.move(ref, commit)
    reopened = Store(path)
    if reopened.files(reopened.tip(ref)) != {"a.md": blob} or reopened.read(blob) != b"a note":
        raise OSError(None, "a commit does not hold what was written")


def _is_change_reported(place: DiskToTry) -> bool:
    """Where the system has run out of watches, the check of those says so."""
    heard = threading.Event()
    with _scratch_in(place.directory) as scratch:
        tree = real(scratch)
        (note := tree / "memory" / "a.md").parent.mkdir()

        def on_change(path: str, is_directory: bool) -> None:
            if path == str(note):
                heard.set()

        with contextlib.closing(Watcher(re.compile("$^"), on_change, lambda: None)) as watcher:
            watcher.watch({tree: True})
            disk.replace_file(note, b"a note")
            return watcher.limit is not None or heard.wait(EVENT_PATIENCE)


@contextlib.contextmanager
def _scratch_in(directory: Path) -> Iterator[str]:
    before = directory.stat()
    with tempfile.TemporaryDirectory(prefix=".memsync-doctor-", dir=directory) as scratch:
        yield scratch
    with contextlib.suppress(OSError):  # so that a backup finds nothing new
        os.utime(directory, ns=(before.st_atime_ns, before.st_mtime_ns))


def _try_locking(file: Path, place: DiskToTry) -> None:
    try:
        with lock.hold(file, patience=0):
            if not lock.is_held(file):
                raise lock.NoLocks(place.directory, "a lock keeps nobody out")
    except lock.NoLocks as error:
        raise lock.NoLocks(Path(place.name), error.cause) from None
