"""What this machine knows of its checkouts and folders, and what its user decided. Durable."""

import json
import os
import shlex
from collections.abc import Iterable, Mapping
from functools import lru_cache
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from memsync.clients.checkout import root_of
from memsync.clients.folders import USER_MEMORY
from memsync.config.paths import DEFAULT as DEFAULT
from memsync.errors import MemsyncError
from memsync.migrate.files import to_format_3
from memsync.notes.names import is_user_place
from memsync.notes.suspicion import Screened
from memsync.projects.evidence import Evidence, Sighting
from memsync.store import board
from memsync.store.board import Board
from memsync.store.layout import Branch
from memsync.system import disk
from memsync.system.disk import real, signature
from memsync.system.stored import JsonObject, from_object

FORMAT = 3

# Why a project stays on this machine even if no pattern says so, from the strongest reason down.
ALONE = "alone"  # it is the history of one folder that must not meet any other
BY_USER = "user"  # `memsync home PROJECT here`
JOINED = "joined"  # the user said that of only one of the projects that it was made from
NEW_PROJECTS = "new_projects"  # it started under `new_projects: local_only`
EARLIER = "earlier"  # it stayed here before, and what kept it is no longer known
BOUNDARY = "boundary"  # another machine's pattern covered it before it was ever pushed
MOVED = "moved"  # another machine moved it, and it has not been fetched from its new remote


class StoredHome(NamedTuple):
    """What has been settled about where a project goes. ``projects/homes.py`` decides the rest."""

    remote: str | None = None  # it was fetched from there, pushed there, or put there by the user
    kept: str | None = None  # one of the reasons above
    held_by: tuple[str, ...] = ()  # every remote that has had it, and so gets its log
    despite: tuple[str, ...] = ()  # the names of the doubts that the user answered by choosing it
    move: str | None = None  # the id of the last move that this machine has made or followed

    @property
    def for_new_notes(self) -> "StoredHome":
        """The home that a checkout brings to its next project, once this one is forgotten.

        So the next notes in a customer's checkout still go to the customer's remote.
        """
        remote = None if self.remote == DEFAULT else self.remote
        return StoredHome(remote, EARLIER if self.kept == MOVED else self.kept, (), self.despite)


class KnownRemote(NamedTuple):
    """The repository that a remote's name meant when it was last used."""

    url: str  # without credentials
    is_encrypted: bool
    board: Board
    patterns: tuple[str, ...] = ()  # its `for`, which goes on holding notes back once it is removed
    is_fit: bool | None = None  # whether its address passed the last check; None before the first
    checked: float = 0  # when that was
    outdated_key: str | None = None  # the id of this machine's key, once the remote has had another


def plain_name(remote: str) -> str:
    """What the user calls a remote that is filed under ``client#<id>`` (``sync/remotes.py``)."""
    return remote.partition("#")[0]


class EarlierSecret(NamedTuple):
    """What seems to be a secret in some version of a note (``sync/secrets.py``)."""

    note: str
    kind: str
    fingerprints: tuple[str, ...]
    pushed_to: tuple[str, ...]  # the remotes that have had it, as `Registry.names_of` gives them


class Scanned(NamedTuple):
    erasures: tuple[str, ...]  # the entries that the project had applied by then
    secrets: tuple[EarlierSecret, ...]


class News(NamedTuple):
    """Something that another machine has done (``sync/news.py``)."""

    kind: str
    subject: str  # later news of the same kind and subject takes its place
    message: str
    until: float
    fix: str | None = None


class Checkout(NamedTuple):
    """It keeps its id when it moves. One that this machine has never seen has no sighting."""

    id: str
    name: str
    seen: Sighting | None = None
    place: str | None = None
    replaced: bool = False  # something else is at its path now
    project: str | None = None  # a key
    brings: StoredHome | None = None  # for its next project: from a marker, or a forgotten project
    unreadable: str | None = None  # why it could not be read when that was last tried
    recorded: Evidence | None = None  # what its project was last told, and that record's number
    sequence: int = 0
    former_paths: tuple[str, ...] = ()
    former_origins: tuple[str, ...] = ()
    addresses: tuple[str, ...] = ()  # of all the remotes that it has or had
    parted_from: str | None = None  # the project that a change of origin set it apart from
    likely: tuple[str, ...] = ()  # checkouts that moved at about the time this orphan turned up
    has_shared: bool = False  # `share` was run in it, so its team notes are trusted

    @property
    def branch(self) -> Branch | None:
        return Branch(self.project) if self.project else None

    @property
    def path(self) -> Path | None:
        return _as_path(self.seen.path) if self.seen and not self.replaced else None

    @property
    def is_orphan(self) -> bool:
        return self.seen is None and self.place is None

    def evidence(self, machine_id: str) -> Evidence:
        known = Evidence(self.id, machine_id, self.name, place=self.place)
        return known.with_sighting(self.seen) if self.seen else known


class Stray(NamedTuple):
    """A note in a folder that belongs to another project than the folder does."""

    path: str
    blob: str
    checkout: str | None = None  # whose it is
    is_recorded: bool = False  # in a project's history, so that this is not its only copy
    is_confined: bool = False  # its project has another home, so even an edit does not release it
    lines: tuple[str, ...] = ()  # of a confined index, a hash of each line that is that project's


class Folder(NamedTuple):
    checkout: str
    branch: Branch | None = None  # of its last pass; a folder that has had one is never recreated
    alone: str | None = None  # why it is recorded on this machine alone
    tracked: bool = False  # the user said that it is this checkout's
    untracked: bool = False
    strays: tuple[Stray, ...] = ()
    unrecorded: tuple[str, ...] | None = None  # if it is excluded, a hash of each file's name
    screened: Screened | None = None

    def with_strays(
        self, notes: Mapping[str, str], checkout: str | None, *, is_recorded: bool
    ) -> "Folder":
        """One that was confined stays so."""
        confined = {stray.path: stray.lines for stray in self.strays if stray.is_confined}
        earlier = (stray for stray in self.strays if stray.path not in notes)
        new = (Stray(path, blob, checkout, is_recorded) for path, blob in notes.items())
        return self._replace(strays=(*earlier, *new)).confining(confined)

    def confining(self, lines: Mapping[str, Iterable[str]]) -> "Folder":
        """With the strays of these paths confined, each with the hashes of its lines."""
        strays = (
            stray._replace(
                is_confined=True, lines=tuple(sorted({*stray.lines, *lines[stray.path]}))
            )
            if stray.path in lines
            else stray
            for stray in self.strays
        )
        return self._replace(strays=tuple(strays))


# Why a folder is recorded on this machine alone.
SHARED_SLUG = "shared_slug"
IN_GIT = "tracked_by_checkout"


class _File(msgspec.Struct):
    """``registry.json``. Checkouts, their sightings, folders and boards are objects in it."""

    format: int
    machine_id: str
    erasing: bool
    migrating: JsonObject | None
    allowed: dict[str, dict[str, list[str]]]
    is_scanned: bool
    earlier_secrets: dict[str, Scanned]
    homes: dict[str, StoredHome]
    remotes: dict[str, list[Any]]
    checkouts: list[JsonObject]
    folders: dict[str, JsonObject]
    known_as: tuple[str, str | None] | None = None
    accepted: dict[str, list[str]] = {}
    starts: list[str] = []
    slug_roots: list[str] = []
    news: list[News] = []


class Registry:
    """Reading needs no lock. Whoever changes it holds the store's, and saves before letting go."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.machine_id = new_id()
        self.known_as: tuple[str, str | None] | None = None  # its name, and its data's birthmark
        self.checkouts: dict[str, Checkout] = {}
        self.folders: dict[Path, Folder] = {}  # by real path
        self.homes: dict[str, StoredHome] = {}  # by project id
        self.remotes: dict[str, KnownRemote] = {}  # by name; see `sync/remotes.py`
        self.allowed: dict[str, dict[str, list[str]]] = {}  # fingerprints, by project id and note
        self.earlier_secrets: dict[str, Scanned] = {}  # by project key
        self.is_scanned = False  # for those
        self.accepted: dict[str, list[str]] = {}  # by path, why it is left out (`sync/gaps.py`)
        self.starts: list[str] = []  # where the client has run, and settings choose another folder
        self.slug_roots: list[str] = []  # other directories that it has had its slugs in
        self.news: list[News] = []
        self.format: int | None = None  # of the file; None while there is none
        self.migrating: JsonObject | None = None  # what `migrate/` needs, until it has finished
        self.erasing = False  # forgotten objects may still be in the store
        self.version = 0  # grows when anything changes that could change a checkout's project
        self._by_path: dict[Path | None, str] = {}
        self._signature: object = None
        self._changed = False
        self.reload()

    def at(self, path: Path) -> Checkout | None:
        found = self.checkouts.get(self._by_path.get(path, ""))
        return found if found and found.path == path else None

    def branches_at(self, directory: Path) -> list[Branch]:
        """Those of the folder or the checkout that a directory is in, the likeliest first."""
        path, folders = real(directory), self.folders
        branches = [folders[up].branch for up in (path, *path.parents) if up in folders]
        if checkout := self.at(root_of(path)):
            branches.append(checkout.branch)
            branches += (
                f.branch for f in folders.values() if f.checkout == checkout.id and f.alone
            )
        return list(filter(None, branches))

    def branches_in_use(self) -> set[Branch]:
        """Those that some checkout or folder is in."""
        of_checkouts = (checkout.branch for checkout in self.checkouts.values())
        return set(filter(None, (*of_checkouts, *(one.branch for one in self.folders.values()))))

    def evidence(self, checkout: Checkout) -> Evidence:
        return checkout.evidence(self.machine_id)

    def put(self, checkout: Checkout) -> Checkout:
        old = self.checkouts.get(checkout.id)
        if old != checkout:
            self.checkouts[checkout.id] = checkout
            self._by_path[checkout.path] = checkout.id
            self._changed = True
            if old is None or self._identity(old) != self._identity(checkout):
                self.version += 1
        return checkout

    def drop(self, checkout: Checkout) -> None:
        del self.checkouts[checkout.id]
        self.folders = {path: f for path, f in self.folders.items() if f.checkout != checkout.id}
        self._changed = True
        self.version += 1

    def put_folder(self, path: Path, folder: Folder) -> Folder:
        self._changed |= self.folders.get(path) != folder
        self.folders[path] = folder
        return folder

    def put_home(self, project_id: str, home: StoredHome) -> None:
        if self.homes.get(project_id) != home:
            self.homes[project_id] = home
            self._changed = True
            self.version += 1

    def machines_at(self, remote: str) -> dict[str, JsonObject]:
        """The machines on a remote's board, by id, with those still on its former addresses."""
        names = [*(name for name in self.remotes if name.startswith(f"{remote}#")), remote]
        boards = (self.remotes[name].board for name in names if name in self.remotes)
        return {machine: entry for one in boards for machine, entry in one.machines.items()}

    def names_of(self, remote: str, url: str) -> set[str]:
        """What a repository is known by, whatever this machine calls it: its address and its id."""
        known = self.remotes.get(remote)
        return {url, known.board.id} if known and known.url == url and known.board.id else {url}

    def machine_names(self) -> dict[str, list[str]]:
        """By id, what each machine has called itself on any board. Its present name is last."""
        entries = (pair for one in self.remotes.values() for pair in one.board.machines.items())
        by_age = sorted(entries, key=lambda pair: pair[1]["last_sync"])
        return {machine: board.names_of(entry) for machine, entry in by_age}

    def retired_since(self, machine: str) -> float | None:
        """None unless the user's last word on the machine, on any board, was to retire it."""
        boards = (remote.board.retirements for remote in self.remotes.values())
        found = [one[machine] for one in boards if machine in one]
        return max(found, key=lambda one: one.sequence).since if found else None

    def set_news(self, news: Iterable[News]) -> None:
        before, self.news = self.news, list(news)
        self._changed |= before != self.news

    def put_remote(self, name: str, remote: KnownRemote | None) -> None:
        if self.remotes.get(name) != remote:
            self.remotes = {key: one for key, one in (self.remotes | {name: remote}).items() if one}
            self._changed = True
            self.version += 1

    def allow(self, project_id: str, note: str, fingerprints: Iterable[str]) -> None:
        notes = self.allowed.setdefault(project_id, {})
        notes[note] = sorted({*notes.get(note, ()), *fingerprints})
        self._changed = True

    def drop_allowed(self, project_id: str) -> dict[str, list[str]]:
        self._changed |= project_id in self.allowed
        return self.allowed.pop(project_id, {})

    def put_earlier_secrets(self, key: str, scanned: Scanned | None) -> None:
        found = self.earlier_secrets | {key: scanned}
        self.earlier_secrets = {project: one for project, one in found.items() if one}
        self._changed = True
        self.version += 1

    def set_known_as(self, name: str, birthmark: str | None) -> None:
        """It alone makes no file, whose absence tells that the registry was lost."""
        self.known_as = name, birthmark
        self._changed |= self.format is not None

    def become_another_machine(self) -> None:
        """New ids, for this machine and its checkouts. Each stays in its project."""
        ids = {old: new_id() for old in self.checkouts}
        checkouts, self.checkouts, self.machine_id = self.checkouts.values(), {}, new_id()
        for one in checkouts:
            self.put(one._replace(id=ids[one.id], recorded=None, likely=()))
        for path, folder in self.folders.items():
            strays = (one._replace(checkout=ids.get(one.checkout or "")) for one in folder.strays)
            self.folders[path] = folder._replace(
                checkout=ids[folder.checkout], strays=tuple(strays)
            )
        self._changed = True
        self.version += 1

    def put_accepted(self, path: Path, reasons: Iterable[str]) -> None:
        found = self.accepted | {str(path): sorted(reasons)}
        self.accepted, self._changed = {key: why for key, why in found.items() if why}, True

    def set_starts(self, starts: Iterable[str]) -> None:
        before, self.starts = self.starts, sorted(set(starts))
        self._changed |= before != self.starts

    def add_slug_root(self, root: Path) -> None:
        if str(root) not in self.slug_roots:
            self.slug_roots, self._changed = [*self.slug_roots, str(root)], True

    def set_scanned(self, is_scanned: bool) -> None:
        self._changed |= is_scanned != self.is_scanned
        self.is_scanned = is_scanned

    def only(self, folder: Folder) -> tuple[str, ...] | None:
        """The top-level names that count in a folder, if not all do."""
        return USER_MEMORY if is_user_place(self.checkouts[folder.checkout].place) else None

    def set_erasing(self, erasing: bool) -> None:
        self._changed |= erasing != self.erasing
        self.erasing = erasing

    def set_migrating(self, migrating: JsonObject | None) -> None:
        self.migrating, self._changed = migrating, True

    def reload(self) -> None:
        """Take in what another process saved."""
        current = signature(self.path)
        if current is None or current == self._signature:
            return
        try:
            written = json.loads(self.path.read_bytes())
            if written["format"] not in range(1, FORMAT + 1):
                raise MemsyncError(f"{self.path} is from a newer memsync. Upgrade memsync.")
            file = msgspec.convert(to_format_3(written), _File)
            self.remotes = {name: _remote(*item) for name, item in file.remotes.items()}
            self.checkouts = {one.id: one for one in map(_checkout, file.checkouts)}
            self.folders = {
                Path(path): from_object(it, Folder) for path, it in file.folders.items()
            }
            if lost := {one.checkout for one in self.folders.values()} - self.checkouts.keys():
                raise ValueError(f"it lacks the checkout {min(lost)}")
        except (ValueError, LookupError, TypeError, AttributeError) as error:
            raise MemsyncError(
                f"{self.path} is damaged ({error}).",
                safe="Notes and history are whole. `track`, `allow` and `home` may need repeating.",
                fix=f"mv {shlex.quote(str(self.path))} {shlex.quote(f'{self.path}.damaged')}",
            ) from None
        self.format, self.machine_id, self.known_as = file.format, file.machine_id, file.known_as
        self.erasing, self.migrating, self.homes = file.erasing, file.migrating, file.homes
        self.allowed, self.accepted = file.allowed, file.accepted
        self.earlier_secrets, self.is_scanned = file.earlier_secrets, file.is_scanned
        self.starts, self.slug_roots, self.news = file.starts, file.slug_roots, file.news
        self._by_path = {checkout.path: checkout.id for checkout in self.checkouts.values()}
        self._signature, self._changed = current, False
        self.version += 1

    def save(self) -> None:
        if not self._changed:
            return
        file = _File(
            format=FORMAT,
            machine_id=self.machine_id,
            erasing=self.erasing,
            migrating=self.migrating,
            allowed=self.allowed,
            is_scanned=self.is_scanned,
            earlier_secrets=self.earlier_secrets,
            homes=self.homes,
            remotes={
                name: [one.url, one.is_encrypted, one.board._asdict(), *one[3:]]
                for name, one in self.remotes.items()
            },
            checkouts=[
                one._asdict() | {"seen": one.seen and one.seen._asdict()}
                for one in self.checkouts.values()
            ],
            folders={str(path): folder._asdict() for path, folder in self.folders.items()},
            known_as=self.known_as,
            accepted=self.accepted,
            starts=self.starts,
            slug_roots=self.slug_roots,
            news=self.news,
        )
        disk.replace_file(self.path, _encode(file))
        self._signature, self._changed, self.format = signature(self.path), False, FORMAT

    def _identity(self, checkout: Checkout) -> object:
        return self.evidence(checkout), checkout.path, checkout._replace(seen=None)


@lru_cache(maxsize=4096)
def _as_path(text: str) -> Path:
    """Each look asks for the path of every checkout, and parsing one is slow."""
    return Path(text)


def new_id() -> str:
    return os.urandom(6).hex()


def _checkout(item: JsonObject) -> Checkout:
    return from_object(
        item | {"seen": item["seen"] and from_object(item["seen"], Sighting)}, Checkout
    )


def _remote(url: str, is_encrypted: bool, heard: JsonObject, *rest: object) -> KnownRemote:
    return msgspec.convert([url, is_encrypted, board.parse(heard), *rest], KnownRemote)


def _encode(file: _File) -> bytes:
    """A first look saves twice for each project, and msgspec is ten times as quick as ``json``."""
    try:
        return msgspec.json.encode(file)
    except UnicodeEncodeError:  # a path that is not UTF-8
        return json.dumps(msgspec.structs.asdict(file)).encode()
