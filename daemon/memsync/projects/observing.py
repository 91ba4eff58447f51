"""Observing: turning the disk, the checkouts and the store into plain values. Nothing is decided.

What the tracker sees of a checkout, such as a new path or origin, it notes in the registry.
"""

from collections.abc import Collection, Iterator
from pathlib import Path

from memsync.clients.folders import usual_folders
from memsync.config.settings import Settings, is_remote_name
from memsync.folder.marker import read_marker
from memsync.folder.scan import list_folder
from memsync.projects import boundaries
from memsync.projects.finder import Finder
from memsync.projects.homes import Elsewhere, Policy
from memsync.projects.patterns import Patterns, coverage
from memsync.projects.placing import ObservedFolder
from memsync.projects.registry import DEFAULT, IN_GIT, Checkout, Folder, Registry, StoredHome
from memsync.projects.snapshot import Snapshot
from memsync.projects.tracker import Tracker
from memsync.remote.url import without_credentials
from memsync.store import ancestry, board, grafts, identities, layout, messages, records
from memsync.store.catalog import Catalog
from memsync.store.dividing import Members
from memsync.store.layout import Branch
from memsync.store.repository import Store


def take_snapshot(
    store: Store | None, catalog: Catalog, tracker: Tracker, settings: Settings, patterns: Patterns
) -> Snapshot:
    registry = tracker.registry
    checkouts = dict(registry.checkouts)
    heard = boundaries.hear(patterns, registry, settings.all_remotes)
    covered = {one.id: heard.widened(coverage(patterns, one), one) for one in checkouts.values()}
    excluded = {one for one in covered if covered[one].exclude}

    def is_in_question(one: Checkout) -> bool:
        has_new_origin = one.recorded and one.recorded.address != registry.evidence(one).address
        return bool(has_new_origin or covered[one.id].local_only or covered[one.id].exclude)

    # Asking the disk is dear. It matters only beside a checkout that is covered or has changed.
    asked = {one.project for one in checkouts.values() if one.project and is_in_question(one)}
    others = (one for one in checkouts.values() if one.project in asked and not is_in_question(one))
    names_origins = {boundaries.hashed(one): one.may_name_an_origin for one in patterns.keeping}
    names_origins |= {one.pattern: one.kind != boundaries.PATH for one in heard.lacking}
    return Snapshot(
        registry.machine_id,
        settings.machine_name,
        Policy(
            remotes=frozenset(settings.all_remotes),
            has_origin_patterns=any(names_origins.values()),
            patterns=frozenset(names_origins),
        ),
        checkouts,
        covered,
        str(tracker.home),
        frozenset(one.id for one in others if tracker.is_gone(one)),
        {branch: project.records for branch, project in catalog.projects.items()},
        catalog.joined,
        dict(catalog.ended),
        dict(registry.homes),
        frozenset(_with_unsent(store, catalog, registry, excluded) if store else ()),
        dict(catalog.logs),
        _claims(registry, settings),
        heard,
        _earlier_secrets(registry, settings),
        _lost_on_default(store, catalog, registry) if store and heard.lacking else frozenset(),
    )


def _lost_on_default(store: Store, catalog: Catalog, registry: Registry) -> frozenset[Branch]:
    there = store.refs(layout.mirror_of(DEFAULT))
    absent = (branch for branch in catalog.projects if branch.name not in there)
    homes = {branch: registry.homes.get(branch.id, StoredHome()) for branch in absent}
    return frozenset(branch for branch, home in homes.items() if home.remote == DEFAULT)


def _earlier_secrets(registry: Registry, settings: Settings) -> dict[str, dict[str, set[str]]]:
    """By project key and note, the names of the remotes that have what was found in it."""
    urls = {name: without_credentials(one.url) for name, one in settings.all_remotes.items()}
    known = {name: registry.names_of(name, url) for name, url in urls.items()}
    return {
        key: {
            one.note: {name for name in known if not known[name].isdisjoint(one.pushed_to)}
            for one in scanned.secrets
        }
        for key, scanned in registry.earlier_secrets.items()
    }


def _claims(registry: Registry, settings: Settings) -> dict[str, Elsewhere]:
    """Which projects the other machines say live on a named remote, by fingerprint.

    They say so on the board of the default remote (``store/board.py``).
    """
    named = (name for name in settings.all_remotes if name in registry.remotes)
    names = {registry.remotes[name].board.id: name for name in named}
    others = registry.machines_at(DEFAULT)
    others.pop(registry.machine_id, None)
    claims = sorted(board.claims(others), key=lambda claim: claim[2])  # one with a name wins
    return {
        key: Elsewhere(names.get(remote_id, name), remote_id in names)
        for key, remote_id, name in claims
        if (not name or is_remote_name(name)) and names.get(remote_id) != DEFAULT
    }


def _with_unsent(
    store: Store, catalog: Catalog, registry: Registry, excluded: set[str]
) -> Iterator[tuple[str, Branch]]:
    """The excluded or unlinked checkouts with an edit in a project that its remote lacks."""
    for branch, project in catalog.projects.items():
        members = (
            {record.checkout for record in project.checkouts} & excluded if excluded else set()
        )
        if checkouts := members | (records.departed(project.records) & registry.checkouts.keys()):
            remote = registry.homes.get(branch.id, StoredHome()).remote or DEFAULT
            for writer in unsent_writers(store, catalog, branch, remote, checkouts):
                yield from ((one, branch) for one in ([writer] if writer else members))


def unsent_writers(
    store: Store, catalog: Catalog, branch: Branch, remote: str, among: Collection[str]
) -> Iterator[str | None]:
    """Which of these checkouts may have written what the remote lacks, and None for each cut.

    A cut's notes may be from any checkout that the project had then. What a command wrote is the
    checkouts' only if they had the project to themselves.
    """
    theirs = store.refs(layout.mirror_of(remote)).get(branch.name)
    is_rewritten = theirs and branch.id in catalog.logs
    sent = grafts.past_of(store, theirs) if theirs and is_rewritten else frozenset()
    members = Members(store)
    for commit in store.commits(catalog.projects[branch].tip, since=theirs):
        writer = messages.trailers(commit.message).get("Checkout", "")
        if sent and identities.stands_for(store, commit) <= sent:
            continue
        writers = {writer} if writer else members.at(str(commit.id))
        if identities.replaced_by(commit):
            yield from (None, *writers.intersection(among))
        elif writers.issubset(among) and any(ancestry.changes_in(commit)):
            yield from writers


def folders_meant(
    finder: Finder, tracker: Tracker, folders: Collection[Path] | None, checkouts: Collection[Path]
) -> set[Path]:
    """The real paths of these folders and of these checkouts' folders. None is every folder.

    On the way, the checkouts are read into the registry, so that one that has moved is followed.
    """
    registry = tracker.registry
    tracker.moved.clear()
    # A checkout that a conversation names, or that has just appeared, may choose a new folder.
    is_due = folders is None or checkouts or not finder.surveyed
    everything = finder.survey() if is_due else set()
    found = everything if folders is None else set(map(finder.resolve, folders))
    paths = set(checkouts)
    if folders is not None:
        found |= finder.find_starts(folders)
    else:
        known = [
            *finder.listed_checkouts(),
            *(c.path for c in registry.checkouts.values() if c.path),
        ]
        found |= finder.find_starts(usual_folders(finder.paths), known)
        paths.update(tracker.newcomers([*tracker.neighbours(), *finder.listed_checkouts()]))
        paths.update(path for folder in everything for path in finder.candidates(folder).direct)
    # Of these, it has to be known whether they are excluded.
    paths.update(path for one in finder.refused.values() for path in one.checkouts)
    # New paths first: a checkout that moved must be found before its old path is judged.
    for path in sorted(paths, key=lambda path: (registry.at(path) is not None, path)):
        tracker.follow(path, unless_blank=True)
    if folders is None:
        tracker.drop_unused()
        found |= {path for path in registry.folders if path.is_dir()}
    return found.union(*map(finder.folders_of, checkouts))


def see_folder(
    catalog: Catalog, tracker: Tracker, patterns: Patterns, folder: Path, owner_ids: list[str]
) -> ObservedFolder:
    """Read from the disk what ``placing.py`` needs to know of one folder."""
    registry = tracker.registry
    entry, exists = registry.folders.get(folder), folder.is_dir()
    owners = [registry.checkouts[one] for one in owner_ids]
    projects = [o.branch and catalog.projects.get(catalog.resolve(o.branch)) for o in owners]
    only = registry.only(Folder(owner_ids[0]))
    is_in_git = tracker.reader.versioning.tracks(folder, only)
    if is_in_git is None:  # in doubt nothing changes, but a checkout is not written to
        around = (o.path for o in owners if o.path and folder.is_relative_to(o.path))
        is_in_git = any(tracker.reader.tracks(path, folder) for path in around)
        is_in_git |= entry is not None and entry.alone == IN_GIT
    may_be_new = len(owners) > 1 or is_in_git or not all(projects)
    may_be_read = exists and not any(coverage(patterns, owner).exclude for owner in owners)
    return ObservedFolder(
        folder,
        entry,
        owner_ids,
        read_marker(folder) if catalog.ended or not all(projects) else None,
        exists,
        is_in_git,
        has_notes=may_be_new and may_be_read and any(list_folder(folder, only)),
        can_be_filled=any(project and project.has_files for project in projects),
    )
