"""Secrets that a project's history has from before they were known, and ``allow``."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from memsync.folder.replica import Replica
from memsync.folder.scan import read_file
from memsync.notes import front_matter
from memsync.notes.index import INDEX, without_entries
from memsync.notes.secrets import Secret, secrets_in
from memsync.notes.suspicion import is_of_a_suspicion
from memsync.notes.text import decode
from memsync.projects.registry import EarlierSecret, Folder, Scanned
from memsync.remote.url import without_credentials
from memsync.store import ancestry, entries, layout
from memsync.store.catalog import Project
from memsync.store.layout import Branch
from memsync.sync import local_files
from memsync.sync.transaction import Transaction

# Secrets that got into a project's history before memsync knew their kind.
#
# Each history is scanned once, when it comes from an older release. ``status`` names what is found
# until it is erased or allowed, and until then its project goes to no remote that lacks it.


def keep_current(tx: Transaction) -> None:
    """Scan what has not been, and drop what has been erased since."""
    registry = tx.registry
    if not registry.is_scanned:
        for project in tx.catalog.living():
            _scan(tx, project, earlier_in(tx, project.branch), looks_for_more=True)
        registry.set_scanned(True)
    for key, scanned in list(registry.earlier_secrets.items()):
        branch = tx.catalog.resolve(Branch(key))
        found = tx.catalog.projects.get(branch) if branch.id not in tx.catalog.ended else None
        if found is None or branch.key != key or _erasures(found) != scanned.erasures:
            known = (*scanned.secrets, *earlier_in(tx, branch))
            registry.put_earlier_secrets(key, None)
            if found:
                _scan(tx, found, known, looks_for_more=False)


def earlier_in(tx: Transaction, branch: Branch) -> tuple[EarlierSecret, ...]:
    scanned = tx.registry.earlier_secrets.get(branch.key)
    return scanned.secrets if scanned else ()


def allow_earlier(tx: Transaction, branch: Branch, note: str) -> None:
    """The user has said that what was found in this note is no secret."""
    for one in earlier_in(tx, branch):
        if one.note == note:
            tx.registry.allow(branch.id, note, one.fingerprints)
            rest = tuple(other for other in earlier_in(tx, branch) if other != one)
            scanned = tx.registry.earlier_secrets[branch.key]._replace(secrets=rest)
            tx.registry.put_earlier_secrets(branch.key, scanned if rest else None)


def _scan(
    tx: Transaction, project: Project, known: Collection[EarlierSecret], *, looks_for_more: bool
) -> None:
    """Once a history has been scanned, any further secret in it is one that was allowed."""
    had_it: dict[str, set[str]] = defaultdict(set)  # remotes, by fingerprint
    for one in known:
        for fingerprint in one.fingerprints:
            had_it[fingerprint].update(one.pushed_to)
    privacy = tx.privacy(Folder("", project.branch))
    found: dict[str, dict[str, Secret]] = defaultdict(dict)
    for note, secret in _secrets_in_history(tx, project.tip):
        is_wanted = looks_for_more or secret.fingerprint in had_it
        if is_wanted and not privacy.allows(note, secret.fingerprint):
            found[note][secret.fingerprint] = secret
    if not found:
        return
    for name, remote in tx.settings.all_remotes.items():
        # The mirror of an address that has just been changed is still the former one's.
        fetched = tx.registry.remotes.get(name)
        names = tx.registry.names_of(
            name, fetched.url if fetched else without_credentials(remote.url)
        )
        if tip := tx.store.tip(layout.mirror_of(name) + project.branch.name):
            for _, secret in _secrets_in_history(tx, tip):
                had_it[secret.fingerprint] |= names
    secrets = []
    for note, its in sorted(found.items()):
        remotes = set.intersection(*(had_it[fingerprint] for fingerprint in its))
        kind = next(iter(its.values())).kind
        secrets.append(EarlierSecret(note, kind, tuple(its), tuple(sorted(remotes))))
    scanned = Scanned(_erasures(project), tuple(secrets))
    tx.registry.put_earlier_secrets(project.branch.key, scanned)


def _secrets_in_history(tx: Transaction, tip: str) -> Iterator[tuple[str, Secret]]:
    for note, blob in {(change.path, change.blob) for change in ancestry.changes(tx.store, tip)}:
        if blob:
            yield from ((note, secret) for secret in secrets_in(note, tx.store.read_note(blob)))


def _erasures(project: Project) -> tuple[str, ...]:
    return tuple(sorted(entries.applied(project.records)))


# ``allow``: which notes are held, and letting one through.


class Held(NamedTuple):
    branch: Branch
    folder: Path  # relative, if only the project's history has the note
    note: str
    name: str | None  # in its front matter
    fingerprints: frozenset[str]

    def title(self, _path: str) -> str:
        return self.name or ""


def allow(tx: Transaction, held: Held) -> None:
    tx.registry.allow(held.branch.id, held.note, held.fingerprints)
    allow_earlier(tx, held.branch, held.note)
    _bring_its_line_along(tx, held)


def held_in(tx: Transaction, projects: Collection[Project]) -> list[Held]:
    """The notes that are held in their folders, and then those that only a history has."""
    held = list(_on_disk(tx, {project.branch for project in projects}))
    on_disk = {(one.branch, one.note) for one in held}
    return held + [
        Held(one.branch, Path(one.name), found.note, None, frozenset(found.fingerprints))
        for one in projects
        for found in earlier_in(tx, one.branch)
        if (one.branch, found.note) not in on_disk
    ]


def _on_disk(tx: Transaction, branches: Collection[Branch]) -> Iterator[Held]:
    for folder, entry in tx.registry.folders.items():
        branch = entry.branch and tx.catalog.resolve(entry.branch)
        if branch is None or branch not in branches or not folder.is_dir():
            continue
        is_left_alone = entry.untracked or tx.snapshot.is_excluded(
            tx.registry.checkouts[entry.checkout]
        )
        if not is_left_alone:
            for replica in filter(None, (tx.replica(folder), local_files.replica_of(tx, folder))):
                yield from _in_replica(tx, branch, replica)


def _in_replica(tx: Transaction, branch: Branch, replica: Replica) -> Iterator[Held]:
    found = tx.passes.foresee(replica)
    for note, causes in sorted((found.suspect | found.held).items()):
        name = front_matter.fields(decode(read_file(replica.folder / note)[0]) or "").get("name")
        yield Held(branch, replica.folder, note, name, frozenset(one.fingerprint for one in causes))
    for note, objections in found.waiting.items():
        fingerprints = frozenset(one.fingerprint for one in objections)
        yield Held(branch, replica.folder, note, None, fingerprints)


def _bring_its_line_along(tx: Transaction, held: Held) -> None:
    """An index waits with the note that it lists. It goes too, if it gains only that line."""
    if held.folder not in tx.registry.folders or held.note == INDEX:
        return
    waiting = tx.passes.foresee(tx.replica(held.folder)).waiting
    objections, blob = waiting.get(INDEX, []), tx.notes(held.branch).get(INDEX)
    if len(waiting) == 1 and blob and not any(is_of_a_suspicion(o.fingerprint) for o in objections):
        file = held.folder / INDEX
        sides = tx.store.read_note(blob), read_file(file)[0] if file.exists() else b""
        notes = tx.privacy(tx.registry.folders[held.folder]).allowed.keys()
        new, old = (without_entries(index, notes).split() for index in sides)
        if objections and new == old:
            tx.registry.allow(held.branch.id, INDEX, [one.fingerprint for one in objections])
