"""What keeps a push back: an address that is not fit for notes, or a host's refusal."""

from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

from memsync.config.settings import RemoteSettings
from memsync.errors import MemsyncError
from memsync.notes.index import is_index
from memsync.notes.names import as_argument
from memsync.notes.secrets import redact
from memsync.projects.lookup import handle
from memsync.projects.origin import normalise, spellings
from memsync.projects.registry import Checkout
from memsync.remote.failures import THEN_SYNC
from memsync.remote.interface import NoKey, Refusal, Remote, RemoteError, SetUp, Update
from memsync.remote.url import local_path, without_credentials
from memsync.store import ancestry, layout
from memsync.store.catalog import Project
from memsync.sync import remotes
from memsync.sync.attention import command
from memsync.sync.machine import Machine
from memsync.sync.remotes import set_up_again
from memsync.sync.transaction import Transaction
from memsync.units import DAY

# Checking that notes may go to an address: before the first push there, and daily after that.
#
# ``init`` checks too, but an address can be typed into the settings, and a repository can be made
# public later. An address that has passed before is not stopped by a check that cannot be made.


_NOT_PUSHED = "Nothing was pushed. All changes are recorded here."


class Unfit(MemsyncError):
    kind = "unfit"


def require_fit(machine: Machine, remote: Remote, name: str) -> None:
    """Raise unless the remote may be pushed to. The caller does not hold the store's lock."""
    wanted = machine.settings.entry_for(name)
    with machine.locked() as tx:
        known = tx.registry.remotes[name]
        is_new = _is_new(tx, name)
    if known.outdated_key and known.outdated_key == remote.key_id:
        raise NoKey(
            f"{known.url} has had a newer key than this machine's, so nothing is pushed under the "
            "old one.",
            safe=_NOT_PUSHED,
            who="the machine that made it",
        )
    if known.is_fit and abs(machine.clock() - known.checked) < DAY:
        return
    try:
        with machine.locked() as tx:
            require_no_origin(tx, wanted)
        if is_new:  # one that has memsync's own branch is memsync's, whatever else it has
            _require_no_other_work(remote)
        if not (wanted.encrypt or may_be_public(wanted)):
            _require_private(remote, wanted, was_fit=known.is_fit)
    except Unfit:
        note_checked(machine, name, is_fit=False)
        raise
    note_checked(machine, name, is_fit=True)


def note_checked(machine: Machine, name: str, *, is_fit: bool) -> None:
    with machine.locked() as tx:
        remotes.bind(tx, name)
        known = tx.registry.remotes[name]
        tx.registry.put_remote(name, known._replace(is_fit=is_fit, checked=machine.clock()))


def note_another_key(machine: Machine, remote: Remote, name: str) -> None:
    """A remote that this machine used is under another key now, perhaps since the old one was lost.

    If it is emptied or restored from a backup, it must not be filled under the old key.
    """
    url = without_credentials(machine.settings.entry_for(name).url)
    with machine.locked() as tx:
        known = tx.registry.remotes.get(name)
        if remote.key_id and known and known.url == url and known.board.id:
            tx.registry.put_remote(name, known._replace(outdated_key=remote.key_id))


def trust_key(machine: Machine, name: str) -> None:
    """The user has given this machine its key."""
    with machine.locked() as tx:
        tx.registry.put_remote(name, tx.registry.remotes[name]._replace(outdated_key=None))


def has_failed(tx: Transaction, remote: Remote, name: str) -> bool:
    known = tx.registry.remotes[name]
    return known.is_fit is False or bool(remote.key_id and known.outdated_key == remote.key_id)


def may_be_public(remote: RemoteSettings) -> bool:
    """The user's consent is to one address, and does not pass to the next remote."""
    return remote.public_remote == without_credentials(remote.url)


def public_error(remote: RemoteSettings) -> Unfit:
    return Unfit(
        f"Anyone can read {without_credentials(remote.url)}, without credentials. "
        "Make it private, or encrypt it. --allow-public publishes your notes as they are.",
        safe=_NOT_PUSHED,
        fix="memsync sync",
    )


def require_no_origin(tx: Transaction, remote: RemoteSettings) -> None:
    """Raise if the address is a git remote of a checkout, and so meant for code and colleagues."""
    forms = spellings(normalise(str(local_path(remote.url) or remote.url), tx.paths.home) or "")
    is_new = _is_new(tx, remote.name)
    if is_new:  # a checkout that was made a moment ago has no folder yet
        for path in tx.tracker.newcomers(list(tx.tracker.neighbours())):
            tx.tracker.follow(path, unless_blank=True)
    for checkout in tx.registry.checkouts.values():
        addresses = checkout.seen.addresses if checkout.seen else ()
        if not any(forms & spellings(address) for address in addresses):
            continue
        # Once it holds notes, a clone of it may well be one that the user made to read them.
        is_code = is_new or (not remote.encrypt and _has_own_commits(tx, checkout))
        if is_code and not tx.tracker.is_gone(checkout):
            raise Unfit(
                f"{without_credentials(remote.url)} is a git remote of the checkout "
                f"{tx.snapshot.where(checkout)}, so whoever gets that code would get all your "
                "notes. memsync needs a repository of its own. If that checkout is only a clone "
                "of it, delete the clone.",
                safe=_NOT_PUSHED,
                fix=set_up_again(remote, SetUp("EMPTY_REMOTE")),
            )


def _is_new(tx: Transaction, name: str) -> bool:
    """Whether the remote had nothing of memsync's at the last fetch."""
    return not tx.store.tip(layout.mirror_of(name) + layout.FORMAT_BRANCH)


def _has_own_commits(tx: Transaction, checkout: Checkout) -> bool:
    root = checkout.seen and checkout.seen.root
    return bool(checkout.project and root and not tx.store.has(root))


def _require_no_other_work(remote: Remote) -> None:
    try:
        remote.check()
    except RemoteError as error:
        if error.kind == "foreign":
            raise Unfit(error.message, safe=_NOT_PUSHED, fix=error.fix) from None
        raise


def _require_private(remote: Remote, wanted: RemoteSettings, *, was_fit: bool | None) -> None:
    """Most ssh hosts cannot be asked at all, so for those no answer is enough the first time."""
    is_public = remote.is_public()
    if is_public:
        raise public_error(wanted)
    can_be_asked = was_fit is False or wanted.url.startswith(("http://", "https://", "git://"))
    if is_public is None and can_be_asked and not was_fit:
        raise Unfit(
            f"memsync could not check whether anyone can read {without_credentials(wanted.url)}. "
            "If you are sure that it is private:",
            safe=_NOT_PUSHED,
            fix=set_up_again(wanted, SetUp()),
        )


# What a host has refused to take. It is not asked again for a while, and `status` says why.


# Seconds until the very same update is offered again. A host may only have had a bad moment.
FIRST_REST = 60
LAST_REST = 3600
_MOST_NAMED = 3


class Rejected(MemsyncError):
    """The remote works, and has refused some branches."""

    kind = "rejected"

    def __init__(self, message: str, *, safe: str, fix: str | None = None, bare: str = "") -> None:
        super().__init__(message, safe=safe, fix=fix)
        self.bare = bare  # the message without the names of projects and notes, if it has any


class _Refused(NamedTuple):
    refusal: Refusal
    when: float
    rest: float


class Refusals:
    """The updates that one remote has refused lately. Each rests twice as long every time."""

    def __init__(self) -> None:
        self._refused: dict[Update, _Refused] = {}

    def among(self, updates: Sequence[Update], now: float) -> dict[str, Refusal]:
        lately = self._refused.items()
        self._refused = {u: one for u, one in lately if abs(now - one.when) < 2 * LAST_REST}
        found = {u.branch: self._refused[u] for u in updates if u in self._refused}
        return {name: one.refusal for name, one in found.items() if abs(now - one.when) < one.rest}

    def add(self, updates: Sequence[Update], refusals: Mapping[str, Refusal], now: float) -> None:
        for update in updates:
            if (refusal := refusals.get(update.branch)) and not refusal.stale:
                before = self._refused.get(update)
                rest = min(2 * before.rest, LAST_REST) if before else FIRST_REST
                self._refused[update] = _Refused(refusal, now, rest)


def erasure_refused(refusals: Mapping[str, Refusal]) -> Rejected:
    return Rejected(
        f"The host still has what was erased from {', '.join(sorted(refusals))}. It refused the "
        f"push: {_reasons(refusals)}. Allow forced pushes or deletions there for a moment, "
        f"{THEN_SYNC}",
        safe="All changes are recorded here, and the other machines erase it anyway.",
    )


def push_refused(tx: Transaction, remote: str, refusals: Mapping[str, Refusal]) -> Rejected:
    """It names the projects, and the notes that the host has named."""
    safe = "All changes are recorded here, and will be pushed once it accepts."
    projects = {
        name: tx.catalog.projects[branch]
        for name in sorted(refusals)
        if (branch := layout.branch_named(name)) and branch in tx.catalog.projects
    }
    for name, project in projects.items():
        for note in _notes_named(tx, remote, project, refusals[name]):
            more = f" It refused {len(projects) - 1} more too." if len(projects) > 1 else ""
            message = (
                f"The remote refused {project.label} because of {note}: "
                f"{_reasons({name: refusals[name]})}.{more} If the host can be told to accept it, "
                f"do that, {THEN_SYNC} "
            )
            bare = "The remote refused a project because of a note. `memsync status` names it."
            forget = ("forget", handle(tx.catalog, project))
            if is_index(note):
                message += "Otherwise take that out of the index, and erase the project's past:"
                fix = command(*forget, "--keep-notes")
            else:
                message += "Otherwise erase the note, with all its versions:"
                fix = command(*forget, "--note", as_argument(note))
            return Rejected(message, safe=safe, fix=fix, bare=bare)
    labels = [project.label for project in projects.values()]
    if len(labels) > _MOST_NAMED:
        labels[_MOST_NAMED:] = [f"{len(labels) - _MOST_NAMED} more"]
    which = f" of {', '.join(labels)}" if labels else ""
    why = f"{_reasons(refusals)}. Put that right at the host, {THEN_SYNC}"
    bare = f"The remote refused the push: {why}"
    return Rejected(f"The remote refused the push{which}: {why}", safe=safe, bare=bare)


def _notes_named(tx: Transaction, remote: str, project: Project, why: Refusal) -> Iterator[str]:
    """Of the notes with an unpushed version. Longest first: one name can start another."""
    theirs = tx.store.tip(layout.mirror_of(remote) + project.branch.name)
    notes = {change.path for change in ancestry.changes(tx.store, project.tip, since=theirs)}
    for note in sorted(notes, key=lambda note: (-len(note), note)):
        if layout.tree_path(note) in why.said and redact(note) == note:
            yield note


def _reasons(refusals: Mapping[str, Refusal]) -> str:
    """A host may quote the secret that it found."""
    reasons = list(dict.fromkeys(refusal.reason for refusal in refusals.values()))
    return redact("; ".join(reasons[:_MOST_NAMED]))
