"""One turn at changing this machine's store and registry, under the store's lock.

``Machine.locked`` begins and ends it. In between, the catalog follows every ref that is moved and
``snapshot`` follows the catalog and the registry, so nothing ever has to be refreshed by hand.
"""

from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

from memsync import databases
from memsync.config.paths import Paths
from memsync.config.settings import Settings
from memsync.folder.passes import Passes
from memsync.folder.replica import Replica
from memsync.folder.scan import Privacy
from memsync.notes.suspicion import is_of_a_suspicion
from memsync.projects import handoffs, observing
from memsync.projects.finder import Finder
from memsync.projects.patterns import keeps_path, read_patterns
from memsync.projects.reader import Reader
from memsync.projects.registry import IN_GIT, Checkout, Folder, Registry, Stray
from memsync.projects.snapshot import Snapshot
from memsync.projects.tracker import Tracker
from memsync.store import entries, records
from memsync.store.catalog import Catalog
from memsync.store.format import open_store
from memsync.store.layout import Branch
from memsync.store.messages import Author
from memsync.store.repository import Files
from memsync.store.writer import Writer
from memsync.sync import reads, trust
from memsync.system.git import Git


class Transaction:
    def __init__(
        self,
        paths: Paths,
        settings: Settings,
        git: Git,
        reader: Reader,
        clock: Callable[[], float],
        rehearsal_of: Paths | None = None,
    ) -> None:
        """In a rehearsal ``paths`` has a copy of the store, and no folder is changed."""
        self.paths = paths
        self.settings = settings
        self.git = git
        self.clock = clock
        self.is_rehearsal = rehearsal_of is not None
        self.registry = Registry(paths.registry)
        self.store = open_store(paths.store)
        self.catalog = Catalog(self.store)
        self.store.on_move = self.catalog.follow
        self.patterns = read_patterns(settings, self.registry, paths.home)
        self.finder = Finder(
            rehearsal_of or paths,
            self.registry,
            user_memory=settings.user_memory,
            is_kept=lambda path: keeps_path(self.patterns, path),
        )
        self.tracker = Tracker(self.registry, reader, paths.home)
        self.passes = Passes(self.store, clock)
        self.settled: Snapshot | None = None  # the last in which every checkout had its project
        self.logs_applied: int | None = None  # the catalog's version when none was left to apply
        self._snapshot: tuple[object, Snapshot] | None = None
        self._clients: dict[str, str] | None = None  # read when a turn first needs them

    def begin(self) -> None:
        """Read what other processes have changed since this object last held the lock.

        The service keeps one ``Transaction`` for its whole life, and commands run in between.
        """
        self.store.reopen_if_repacked()
        self.registry.reload()
        self.catalog.refresh()
        self.patterns = read_patterns(self.settings, self.registry, self.paths.home)
        self._clients = None

    def end(self) -> None:
        self.registry.save()

    @property
    def snapshot(self) -> Snapshot:
        """What is known now, as plain values for the code that decides.

        It is taken anew only when a record, the registry or a pattern has changed. So a caller can
        tell by ``is`` that nothing has.
        """
        version = (self.catalog.version, self.registry.version, self.patterns)
        if self._snapshot is None or self._snapshot[0] != version:
            taken = observing.take_snapshot(
                self.store, self.catalog, self.tracker, self.settings, self.patterns
            )
            self._snapshot = version, taken
        return self._snapshot[1]

    def note_fetch(self) -> None:
        """What a remote lacks is the one thing in a snapshot that a mirror alone can change."""
        if self._snapshot and self._snapshot[1].unsent:
            self._snapshot = None

    def writer(self, checkout: Checkout | None = None) -> Writer:
        return Writer(self.store, self._author(checkout), self.clock())

    def notes(self, branch: Branch | None) -> Files:
        project = self.catalog.projects.get(branch) if branch else None
        return self.store.files(project.tip) if project and not project.problem else {}

    def replica(self, folder: Path, branch: Branch | None = None) -> Replica:
        """The folder, as a replica of the project that the registry has it in.

        ``branch`` is for one that was joined to another, and has yet to be merged into that.
        """
        entry = self.registry.folders[folder]
        assert entry.branch is not None
        home, stored = self.snapshot.home(entry.branch), self.snapshot.stored_home(entry.branch)
        if self._clients is None:
            self._clients = clients_by_blob(self.paths)
        branch = branch or self.catalog.resolve(entry.branch)
        project = self.catalog.projects.get(branch)
        known = project.records if project else ()
        is_personal = records.is_personal(known)
        had = entries.applied(known).values()
        author, privacy = self._author(self.registry.checkouts[entry.checkout]), self.privacy(entry)
        allowed = {n: list(filter(is_of_a_suspicion, its)) for n, its in privacy.allowed.items()}
        return Replica(
            folder,
            branch,
            {member.key for member in self.catalog.family(entry.branch)},
            author._replace(clients=self._clients, allowed=allowed),
            privacy,
            had=list(entries.rewriting(had).values()),
            home=home.remote or (stored and stored.remote) or None,
            kept=self.snapshot.why_kept(entry.branch),
            evict={stray.path for stray in entry.strays if self._is_housed(stray, entry)},
            only_copies={stray.path for stray in entry.strays if not stray.is_recorded},
            only=self.registry.only(entry),
            read_only=entry.alone == IN_GIT,
            is_rehearsal=self.is_rehearsal,
            last_read=lambda note: reads.last_read(self.paths, f"{folder}/{note}"),
            had_read_outside=partial(
                reads.had_read_outside, self.paths, None if is_personal else str(folder)
            ),
            is_personal=is_personal,
            doubt_about=trust.doubt_about_commits(self.registry, known),
        )

    def erase_handoffs(self, branch: Branch) -> None:
        """Before any erasure in the project. A note for every project can be quoted in them all."""
        is_personal = records.is_personal(self.catalog.projects[branch].records)
        family = self.catalog.family(branch)
        every = self.registry.checkouts.values()
        if not self.is_rehearsal:
            checkouts = {one.id for one in every if is_personal or one.branch in family}
            handoffs.erase(self.paths, checkouts, {member.key for member in family})

    def replicas(self, branch: Branch) -> list[Replica]:
        """The project's folders that are recorded and written."""
        return [
            self.replica(folder)
            for folder, entry in self.registry.folders.items()
            if entry.branch and self.catalog.resolve(entry.branch) == branch and folder.is_dir()
            if not (entry.untracked or entry.alone == IN_GIT)
            if not self.snapshot.is_excluded(self.registry.checkouts[entry.checkout])
        ]

    def privacy(self, entry: Folder) -> Privacy:
        """The folder's strays, and the apparent secrets that are allowed in its project."""
        allowed: dict[str, list[str]] = {}
        if entry.branch:
            for branch in self.catalog.family(entry.branch):
                for note, fingerprints in self.registry.allowed.get(branch.id, {}).items():
                    allowed.setdefault(note, []).extend(fingerprints)
        confined = {stray.path: stray.lines for stray in entry.strays if stray.is_confined}
        strays = {stray.path: stray.blob for stray in entry.strays}
        return Privacy(strays, allowed, confined, entry.screened)

    def _author(self, checkout: Checkout | None) -> Author:
        seen = checkout.seen if checkout else None
        branch, head = (seen.branch, seen.head) if seen else (None, None)
        name, own = self.settings.machine_name, self.registry.machine_id
        return Author(name, checkout and checkout.id, branch, head, machine_id=own)

    def _is_housed(self, stray: Stray, entry: Folder) -> bool:
        """Whether a stray may be removed from this folder.

        It may once it is in its own project's history, and that project has a checkout here, whose
        folder gets the note.
        """
        owner = self.registry.checkouts.get(stray.checkout or "")
        return stray.is_recorded and bool(owner and (owner.path or owner.id == entry.checkout))


# Remembering which client wrote a version of a note, until some process records it.
#
# The MCP server writes the file, but the service may be what commits it. So the client's name is
# left in ``ACTIVITY`` under the version's blob id, for the commit's ``Client`` trailer.


_KEPT = 500
_WRITERS = databases.Kind(databases.ACTIVITY, "writers", dict[str, str])


def attribute(paths: Paths, blobs: Iterable[str], client: str) -> None:
    known = clients_by_blob(paths) | dict.fromkeys(blobs, client)
    _WRITERS.write(paths, "", dict(list(known.items())[-_KEPT:]))


def clients_by_blob(paths: Paths) -> dict[str, str]:
    """The name of the client that wrote each recent version, by its blob id."""
    return _WRITERS.read(paths) or {}
