"""Adding a remote, or giving one another address: the part that ``init`` and ``remote add`` share.

``propose`` finds out what would happen, and changes nothing. ``connect`` then does it.
"""

import contextlib
import time
from collections.abc import Generator, Iterator
from dataclasses import replace
from typing import NamedTuple

from memsync.clients import directory as client
from memsync.config import installation
from memsync.config.paths import DEFAULT, Paths
from memsync.config.settings import SYNC, RemoteSettings, Settings, load_settings
from memsync.errors import MemsyncError
from memsync.health import Attention
from memsync.migrate.remotes import upgraded
from memsync.projects import profiles
from memsync.projects.patterns import idle_message
from memsync.projects.reader import Reader
from memsync.remote.interface import Remote, RemoteError, Update
from memsync.remote.plain import remote_at
from memsync.remote.url import local_path, without_credentials
from memsync.session import Session
from memsync.setup import keyfile
from memsync.setup.plan import InitPlan, Wishes, make_plan, set_up
from memsync.setup.preview import LOCAL_FILES, UPLOADED, USER_MEMORY, Preview, Previewed, preview
from memsync.store import layout
from memsync.store.format import open_store, with_word, word_in
from memsync.store.layout import Branch
from memsync.store.repository import Store
from memsync.sync import linking, machines, moving, remotes, vetting
from memsync.sync.cycle import Cycle, SyncResult, fetch_only, sync_now
from memsync.sync.exchange import Left
from memsync.sync.machine import Machine
from memsync.system import scratch, shell
from memsync.system.disk import make_private_directory
from memsync.system.git import Git

_OPTIONAL = {
    USER_MEMORY: "your own instructions and rules, as user-memory",
    LOCAL_FILES: "the local files of its checkouts",
}


class Proposal(NamedTuple):
    """What ``init`` or ``remote add`` is about to do."""

    plan: InitPlan
    before: Settings
    paths: Paths
    found: Preview | None  # None if nothing would go where it has not gone before
    warnings: list[str]
    turned_off: set[str]  # "service" or "hooks", if the user has chosen to do without
    reader: Reader  # it knows the checkouts that the preview has read, while they are unchanged

    @property
    def url(self) -> str | None:
        return without_credentials(self.plan.remote.url) or None

    @property
    def items(self) -> list[Previewed] | None:
        return self.found.items if self.found else None

    @property
    def leaves(self) -> list[str]:
        """The remotes that projects move away from, and that can be made to erase them."""
        return sorted({item.moves_from for item in self.items or () if item.moves_from})

    @property
    def word_for(self) -> str | None:
        """The address that is given up, if word can be left there and none has been."""
        former = self.plan.former
        trouble = self.found and self.found.former_trouble
        is_open = self.found and (not trouble or isinstance(trouble, vetting.Unfit))
        return without_credentials(former.url) if former and is_open else None

    @property
    def needs_consent(self) -> bool:
        """Not for changes that the service would push anyway, as after an upgrade."""
        is_as_before = self.plan.settings == self.before
        leaving = (item for item in self.items or () if item.fate == UPLOADED)
        uploads = any(not (item.is_known and is_as_before) for item in leaving)
        was_left = bool(self.found and self.found.was_left)
        uploads |= self.adds_handoffs and bool(self.plan.settings.all_remotes)
        return bool(self.plan.create) or uploads or was_left or self.drops_encryption

    @property
    def adds_handoffs(self) -> bool:
        return self.plan.settings.handoffs == SYNC != self.before.handoffs

    @property
    def drops_encryption(self) -> bool:
        return bool(self.plan.former and self.plan.former.encrypt and not self.plan.remote.encrypt)

    @property
    def next_machine(self) -> str | None:
        """The command that joins another machine, given the key in ``key.txt``."""
        plan, remote = self.plan, self.plan.remote
        options = " --key-file key.txt" if remote.encrypt else ""
        if remote.ssh_command:
            options += f" {shell.join('--ssh-command', remote.ssh_command)}"
        if plan.settings.user_memory and plan.name == DEFAULT:
            options += " --user-memory"
        if plan.settings.local_files and plan.name == DEFAULT:
            options += " --local-files"
        if plan.settings.handoffs == SYNC and plan.name == DEFAULT:
            options += " --handoffs"
        if plan.is_public and not remote.encrypt:
            options += " --allow-public"
        return remotes.set_up_command(remote) + options if remote.url else None


class Done(NamedTuple):
    what: str


Step = Done | Attention | MemsyncError


class Connected(NamedTuple):
    is_synced: bool  # from this shell, with the proposal's remote
    about_former: list[Step]  # what is left to do about an address that was given up


def propose(session: Session, wishes: Wishes, *, always_list: bool = False) -> Proposal:
    old, asked = load_settings(session.own_paths.settings), client.chosen_by(session.environment)
    paths, git = session.own_paths.with_client(old.client_directory), Git(session.environment)
    profiles.require_free_client(paths, old, asked)
    with session.working("Checking the remote"):
        plan = make_plan(
            paths, old, replace(wishes, client_directory=asked and str(paths.client)), git
        )
    found, reader = None, Reader(git)
    if always_list or plan.first_upload:
        machine = Machine(paths, plan.settings, git, reader=reader)
        with session.working("Finding notes", machine):
            found = preview(machine.paths, old, plan, machine, session.directory)
    proposal = Proposal(plan, old, paths, found, [], installation.turned_off(paths), reader)
    return proposal._replace(warnings=list(_warnings(proposal)))


def connect(
    session: Session, proposal: Proposal, *, leave_word: bool, erase: bool
) -> Generator[Step, None, Connected]:
    """Write the settings and sync. ``erase`` is for the projects that move from another remote."""
    plan, paths, found = proposal.plan, proposal.paths, proposal.found
    git, former, former_key = Git(session.environment), plan.former, None
    if former and found and not isinstance(found.former_trouble, RemoteError):
        # What only the old address has must come along, as the list has said.
        fetch_only(Machine(paths, proposal.before, git), plan.name)
    if former and former.encrypt and proposal.word_for:
        former_key = keyfile.read_key_file(paths.key_of(plan.name))
    if kept := set_up(paths, plan, git, time.time()):
        yield Done(f"The key that was here before is kept at {paths.shorten(kept)}")
    if plan.key_is_new:  # at once, in case the rest is interrupted
        yield _about_new_key(paths, plan.name)

    machine = session.machine()  # the user may have edited the settings while being asked
    machine.reader = proposal.reader
    if machine.settings.user_memory:  # the client may not have run here yet
        make_private_directory(machine.paths.client)
    if former:
        with machine.locked() as tx:
            remotes.take_along(tx, plan.name, former.url)
    if plan.is_checked and machine.settings.entry_for(plan.name).url == plan.remote.url:
        vetting.note_checked(machine, plan.name, is_fit=True)
        if plan.key_is_given:
            vetting.trust_key(machine, plan.name)
    if found and found.was_left:
        take_word_back(machine, plan.remote, plan.key)
    doing = "Recording and syncing" if machine.settings.all_remotes else "Recording"
    with session.working(doing, machine):
        synced = sync_now(machine)
        if _move(machine, proposal, erase=erase):
            synced = sync_now(machine)
    is_synced = plan.name in machine.settings.all_remotes and plan.name not in synced.errors
    if is_synced:
        encrypted = ", encrypted" if plan.remote.encrypt else ""
        yield Done(f"Synced with {proposal.url}{encrypted}")
    yield from _about_moves(machine, proposal)
    yield from errors_of(synced)
    about_former: list[Step] = []
    if former:
        is_wanted = leave_word and is_synced
        about_former += _leave(machine, proposal, former, former_key, is_wanted=is_wanted)
    with machine.locked() as tx:
        if found is None and (other := machines.namesake(tx)):
            yield Attention("machine", None, _name_in_use(machine.settings, other.id))
    return Connected(is_synced, about_former)


def errors_of(synced: SyncResult) -> list[MemsyncError]:
    failed = (MemsyncError(item.message, fix=item.fix) for item in synced.failed)
    return [*failed, *synced.errors.values()]


def _warnings(proposal: Proposal) -> Iterator[str]:
    plan, found, url = proposal.plan, proposal.found, proposal.url
    if plan.is_public:
        rest = "It will hold only ciphertext." if plan.key else "Your notes will be public."
        yield f"Anyone can read {url}. {rest}"
    elif plan.is_public is None and not plan.key:
        doubt = f"memsync could not check whether anyone can read {url}."
        yield f"{doubt} Make sure that it is private."
    if proposal.adds_handoffs:
        yield (
            "Each project's remote will get its handoffs, with your prompts and the model's last "
            "answers of the last two weeks."
        )
    if proposal.drops_encryption:
        yield f"{url} is not encrypted, so your notes go there as plain text again."
    if not found:
        return
    if found.was_left:
        yield (
            f"A machine has left {url} for another remote. Going on takes that back, so the "
            "machines that still have this address push there again."
        )
    if found.namesake:
        yield _name_in_use(plan.settings, found.namesake)
    for name, machine in sorted(found.lacking.items()):
        yield (
            f"{machine} has the remote {name}, and this machine does not. New projects that may "
            f"belong there stay here, and `status` asks. To add it: `memsync remote add {name} "
            "URL --for PATTERN`"
        )
    for option in found.unused:
        command = proposal.paths.for_profile(f"memsync init {option}")
        yield f"Another machine syncs {_OPTIONAL[option]}. To have them here too: `{command}`"
    if found.idle_patterns:
        yield f"{idle_message(found.idle_patterns)}."


def _name_in_use(settings: Settings, other: str) -> str:
    return (
        f"The name {settings.machine_name} is already in use by another machine, so `log` shows "
        "both alike. `memsync init --machine NAME` gives this one another. If the other is gone: "
        f"`memsync machines --retire {other}`"
    )


def _about_new_key(paths: Paths, name: str) -> Attention:
    message = (
        f"Made a key at {paths.shorten(paths.key_of(name))}. Back it up: without it, nobody can "
        "read the remote, you included. This prints it:"
    )
    return Attention("key", None, message, remotes.key_command("export", name))


def _move(machine: Machine, proposal: Proposal, *, erase: bool) -> bool:
    """Only what was listed, and has not moved since."""
    name, listed = proposal.plan.name, {item.key for item in proposal.items or ()}
    with machine.locked() as tx:
        due = [
            project
            for project in linking.meant_for(tx, name)
            if any(branch.key in listed for branch in tx.catalog.family(project.branch))
        ]
        for project in due:
            linking.choose_home(tx, project, name, erase=erase)
    return bool(due)


def _about_moves(machine: Machine, proposal: Proposal) -> Iterator[Step]:
    for item in proposal.items or ():
        if item.key and item.moves_from:
            with machine.locked() as tx:
                copies = ", ".join(moving.left_behind(tx, Branch(item.key)))
            rest = f"{copies} still has a copy" if copies else "it is erased there"
            yield Done(f"Moved {item.name} from {item.moves_from}; {rest}")


def _leave(
    machine: Machine,
    proposal: Proposal,
    former: RemoteSettings,
    key: str | None,
    *,
    is_wanted: bool,
) -> Iterator[Step]:
    url, found = without_credentials(former.url), proposal.found
    is_told = bool(found and isinstance(found.former_trouble, Left))
    if is_wanted and proposal.word_for:
        try:
            if not leave_word(machine, former, key):
                return  # only the way to it has changed
            yield Done(f"Left word on {url}, so the other machines stop pushing there")
            is_told = True
        except MemsyncError as error:
            yield Attention(
                "former_remote", None, f"No word could be left on {url}. {error.message}"
            )
    if not is_told:
        message = f"The other machines have not been told, and push to {url} until each has run:"
        yield Attention("former_remote", None, message, proposal.next_machine)
    path = local_path(former.url)
    how = f"with `{shell.join('rm', '-rf', str(path))}`" if path else "at its host"
    unencrypted = ", unencrypted" if proposal.plan.remote.encrypt and not former.encrypt else ""
    message = (
        f"The former remote, {url}, keeps what it has{unencrypted}, and `forget` "
        f"no longer reaches it. If that is another repository, delete it {how} once "
        f"`memsync machines` shows every machine on {former.name}."
    )
    yield Attention("former_remote", None, message)


# Telling the other machines, on the old remote, that the user has moved to a new one.
#
# After ``memsync init NEW_REMOTE``, a file ``moved-on.json`` is pushed to the old remote. The code
# calls that *word*. A machine that finds it stops pushing there, and says which machine has moved.
# The file never has the new address. A temporary store is used, so the old remote gets nothing
# else.


def leave_word(machine: Machine, former: RemoteSettings, key: str | None) -> bool:
    """Push the word to the former remote, and return True.

    If the new address turns out to lead to the same repository, as after a change from https to
    ssh, nothing is pushed, and it returns False.
    """
    mark = _mark_new_remote(machine, former.name)
    with _fetched(machine, former, key) as (remote, store):
        tip = store.tip(layout.MIRROR + layout.BOARD_BRANCH)
        machine_id, entry = mark
        if machines.published(store, tip).machines.get(machine_id) == entry:
            return False
        _set_word(machine, remote, store, machine.settings.machine_name)
    return True


def take_word_back(machine: Machine, wanted: RemoteSettings, key: str | None) -> None:
    with _fetched(machine, wanted, key) as (remote, store):
        _set_word(machine, remote, store, None)


def _mark_new_remote(machine: Machine, name: str) -> tuple[str, object]:
    """Push a new board entry of this machine's to the new remote. Returns its id and the entry.

    If the old address then shows that entry, both lead to one repository. Comparing the remotes'
    ids would not do, since a copy of a repository has the same id.
    """
    with machine.locked() as tx:
        machines.renew(tx, name, anyway=True)
    with contextlib.closing(Cycle(machine, name=name)) as cycle:
        cycle.run()
        if cycle.error:
            raise cycle.error
    with machine.locked() as tx:
        own = tx.registry.machine_id
        return own, tx.registry.remotes[name].board.machines[own]


@contextlib.contextmanager
def _fetched(
    machine: Machine, wanted: RemoteSettings, key: str | None
) -> Iterator[tuple[Remote, Store]]:
    with scratch.directory() as place:
        store = open_store(place / "store.git")
        remote = remote_at(
            wanted.url,
            store=store.path,
            git=machine.git,
            scratch=place / "remote",
            key=key,
            ssh_command=wanted.ssh_command,
        )
        with contextlib.closing(remote):
            remote.fetch()
            yield remote, store


def _set_word(machine: Machine, remote: Remote, store: Store, who: str | None) -> None:
    """Push word that ``who`` has left, or with None take it back. An empty remote gets none."""
    old = store.tip(layout.MIRROR + layout.FORMAT_BRANCH)
    if old and bool(word_in(store, old)) != bool(who):
        new = with_word(store, upgraded(store, store.refs(layout.MIRROR)), who, machine.clock())
        for refusal in remote.push([Update(layout.FORMAT_BRANCH, old, new)]).values():
            raise MemsyncError(f"It refused the push: {refusal.reason}.")
