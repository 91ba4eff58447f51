"""Writing down what has been settled about where a project goes. No other module does.

``projects/homes.py`` reads it, with the patterns and the doubts, and decides. Each function here is
one event in a project's life. The caller holds the store's lock.
"""

from collections.abc import Iterable

from memsync.config.settings import Settings
from memsync.projects.homes import combined
from memsync.projects.registry import ALONE, BY_USER, MOVED, NEW_PROJECTS, Registry, StoredHome


def start(registry: Registry, project_id: str, settings: Settings) -> None:
    """A project has its first note."""
    if project_id not in registry.homes:
        registry.put_home(project_id, first(settings))


def first(settings: Settings) -> StoredHome:
    return StoredHome(kept=NEW_PROJECTS if settings.new_projects == "local_only" else None)


def start_alone(registry: Registry, project_id: str) -> None:
    """A folder that cannot be synced safely gets a history of its own."""
    registry.put_home(project_id, StoredHome(kept=ALONE))


def inherit(registry: Registry, project_id: str, *homes: StoredHome) -> None:
    """A project gets notes that had these homes. What kept any of them here now keeps it."""
    registry.put_home(project_id, combined([_of(registry, project_id), *homes]))


def bring(registry: Registry, checkout_id: str, home: StoredHome | None) -> None:
    """Set the home that a checkout brings to its next project, or clear it once that has it."""
    registry.put(registry.checkouts[checkout_id]._replace(brings=home))


def keep_here(registry: Registry, project_id: str) -> None:
    """The user has said ``home PROJECT here``."""
    registry.put_home(project_id, _of(registry, project_id)._replace(kept=BY_USER))


def send(registry: Registry, project_id: str, remote: str, despite: Iterable[str]) -> None:
    """The user has chosen a remote, and so answered these doubts."""
    answered = tuple(sorted(set(despite)))
    stored = _of(registry, project_id)._replace(remote=remote, kept=None, despite=answered)
    registry.put_home(project_id, stored)


def fix(registry: Registry, project_id: str, remote: str) -> None:
    """Patterns have chosen a named remote. From now on, changing them moves nothing."""
    registry.put_home(project_id, _of(registry, project_id)._replace(remote=remote))


def take_back(registry: Registry, project_id: str, doubt: str) -> None:
    """The doubt that the user answered is over, and is asked again if it returns."""
    stored = _of(registry, project_id)
    rest = tuple(name for name in stored.despite if name != doubt)
    registry.put_home(project_id, stored._replace(despite=rest))


def drop_reason(registry: Registry, project_id: str) -> None:
    """Something else has taken over what kept the project here, such as a pattern."""
    registry.put_home(project_id, _of(registry, project_id)._replace(kept=None))


def note_held(registry: Registry, project_id: str, remote: str) -> None:
    """The remote has had this project, and so gets its log."""
    stored = _of(registry, project_id)
    held_by = tuple(sorted({*stored.held_by, remote}))
    registry.put_home(project_id, stored._replace(held_by=held_by))


def note_pushed(registry: Registry, project_id: str, remote: str) -> None:
    note_held(registry, project_id, remote)
    registry.put_home(project_id, _of(registry, project_id)._replace(remote=remote, kept=None))


def note_fetched(registry: Registry, project_id: str, remote: str) -> None:
    """A remote gives a home only to a project that has none."""
    stored = _of(registry, project_id)
    kept = None if stored.kept == MOVED else stored.kept
    registry.put_home(project_id, stored._replace(remote=stored.remote or remote, kept=kept))


def note_move(registry: Registry, project_id: str, entry_id: str) -> None:
    """This machine has made that move, or has found where it led."""
    registry.put_home(project_id, _of(registry, project_id)._replace(move=entry_id))


def note_moved_away(registry: Registry, project_id: str) -> None:
    """The project's home has a move that this machine has not followed."""
    registry.put_home(project_id, _of(registry, project_id)._replace(remote=None))


def rename_remote(registry: Registry, old: str, new: str) -> None:
    def renamed(home: StoredHome) -> StoredHome:
        def in_all(names: Iterable[str]) -> tuple[str, ...]:
            return tuple(sorted({new if name == old else name for name in names}))

        return home._replace(
            remote=new if home.remote == old else home.remote,
            held_by=in_all(home.held_by),
            despite=in_all(home.despite),
        )

    for project_id, home in list(registry.homes.items()):
        registry.put_home(project_id, renamed(home))
    for checkout in list(registry.checkouts.values()):
        bring(registry, checkout.id, checkout.brings and renamed(checkout.brings))


def _of(registry: Registry, project_id: str) -> StoredHome:
    return registry.homes.get(project_id, StoredHome())
