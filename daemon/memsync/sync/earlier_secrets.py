"""Secrets that got into a project's history before memsync knew their kind.

Each history is scanned once, when it comes from an older release. ``status`` names what is found
until it is erased or allowed, and until then its project goes to no remote that lacks it.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator

from memsync.identity.registry import EarlierSecret, Folder, Scanned
from memsync.notes.secrets import Secret, secrets_in
from memsync.remote.url import without_credentials
from memsync.store import ancestry, entries, layout
from memsync.store.catalog import Project
from memsync.store.layout import Branch
from memsync.sync.transaction import Transaction


def keep_current(tx: Transaction) -> None:
    """Scan what has not been, and drop what has been erased since."""
    registry = tx.registry
    if not registry.is_scanned:
        for project in tx.catalog.living():
            _scan(tx, project, of_project(tx, project.branch), looks_for_more=True)
        registry.set_scanned(True)
    for key, scanned in list(registry.earlier_secrets.items()):
        branch = tx.catalog.resolve(Branch(key))
        found = tx.catalog.projects.get(branch) if branch.id not in tx.catalog.ended else None
        if found is None or branch.key != key or _erasures(found) != scanned.erasures:
            known = (*scanned.secrets, *of_project(tx, branch))
            registry.put_earlier_secrets(key, None)
            if found:
                _scan(tx, found, known, looks_for_more=False)


def of_project(tx: Transaction, branch: Branch) -> tuple[EarlierSecret, ...]:
    scanned = tx.registry.earlier_secrets.get(branch.key)
    return scanned.secrets if scanned else ()


def allow(tx: Transaction, branch: Branch, note: str) -> None:
    """The user has said that what was found in this note is no secret."""
    for one in of_project(tx, branch):
        if one.note == note:
            tx.registry.allow(branch.id, note, one.fingerprints)
            rest = tuple(other for other in of_project(tx, branch) if other != one)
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
