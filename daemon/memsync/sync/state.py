"""All that one machine works on while it holds the store's lock."""

from collections.abc import Callable
from pathlib import Path

from memsync.client.folders import USER_MEMORY
from memsync.identity.finder import Finder
from memsync.identity.patterns import matches
from memsync.identity.reader import Reader
from memsync.identity.registry import Checkout, Folder, Registry, Stray
from memsync.identity.tracker import Tracker
from memsync.passes.replica import Replica
from memsync.passes.run import Passes
from memsync.paths import Paths
from memsync.settings import Settings
from memsync.store.catalog import Catalog
from memsync.store.format import open_store
from memsync.store.layout import Branch
from memsync.store.messages import Author
from memsync.store.repository import Files
from memsync.store.writer import Writer

# Why a folder is recorded on this machine alone.
SHARED_SLUG = "shared_slug"
IN_GIT = "tracked_by_checkout"


class State:
    def __init__(
        self, paths: Paths, settings: Settings, reader: Reader, clock: Callable[[], float]
    ) -> None:
        self.paths = paths
        self.settings = settings
        self.clock = clock
        self.store = open_store(paths.store)
        self.catalog = Catalog(self.store)
        self.registry = Registry(paths.registry)
        self.finder = Finder(paths, self.registry, user_memory=settings.user_memory)
        self.tracker = Tracker(self.registry, reader, paths.home)
        self.passes = Passes(self.store, clock)

    def writer(self, checkout: Checkout | None = None) -> Writer:
        return Writer(self.store, self.author(checkout), self.clock())

    def author(self, checkout: Checkout | None) -> Author:
        seen = checkout.seen if checkout else None
        branch, head = (seen.branch, seen.head) if seen else (None, None)
        return Author(self.settings.machine_name, checkout and checkout.id, branch, head)

    def notes(self, branch: Branch | None) -> Files:
        project = self.catalog.projects.get(branch) if branch else None
        return (
            self.store.files(project.tip)
            if project and branch not in self.catalog.unreadable
            else {}
        )

    def is_excluded(self, checkout: Checkout) -> bool:
        return matches(self.settings.exclude, checkout, self.paths.home)

    def only(self, entry: Folder) -> tuple[str, ...] | None:
        place = self.registry.checkouts[entry.checkout].place or ""
        return USER_MEMORY if place.startswith("client:") else None

    def replica(self, folder: Path) -> Replica:
        """The folder, as a replica of the project that the registry has it in."""
        entry = self.registry.folders[folder]
        assert entry.branch is not None
        checkout = self.registry.checkouts[entry.checkout]
        return Replica(
            folder,
            self.catalog.resolve(entry.branch),
            {branch.key for branch in self.catalog.family(entry.branch)},
            self.author(checkout),
            allowed=self.registry.allowed,
            strays={stray.path: stray.blob for stray in entry.strays},
            evict={stray.path for stray in entry.strays if self._is_housed(stray, entry)},
            only_copies={stray.path for stray in entry.strays if not stray.is_recorded},
            only=self.only(entry),
            read_only=entry.alone == IN_GIT,
        )

    def _is_housed(self, stray: Stray, entry: Folder) -> bool:
        """Whether its project has a folder to write it to, so that it can leave this one."""
        owner = self.registry.checkouts.get(stray.checkout or "")
        return stray.is_recorded and bool(owner and (owner.path or owner.id == entry.checkout))
