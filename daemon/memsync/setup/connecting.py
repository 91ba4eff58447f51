"""Adding a remote, or giving one another address: the part that ``init`` and ``remote add`` share.

``propose`` finds out what would happen, and changes nothing. ``connect`` then does it.
"""

import time
from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

from memsync import choices, profiles
from memsync.client import directory as client
from memsync.errors import MemsyncError
from memsync.health import Attention
from memsync.identity.patterns import idle_message
from memsync.paths import DEFAULT, Paths
from memsync.remote.interface import RemoteError
from memsync.remote.url import local_path, without_credentials
from memsync.session import Session
from memsync.settings import RemoteSettings, Settings, load_settings
from memsync.setup import keyfile
from memsync.setup.plan import InitPlan, Wishes, carry_out, make_plan
from memsync.setup.preview import LOCAL_FILES, UPLOADED, USER_MEMORY, Item, Preview, preview
from memsync.store.layout import Branch
from memsync.sync import leaving, linking, machines, moving, remotes, vetting
from memsync.sync.exchange import Left
from memsync.sync.machine import Machine
from memsync.sync.rounds import Synced, fetch_only, sync_now
from memsync.system import shell
from memsync.system.durable import make_private_directory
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

    @property
    def url(self) -> str | None:
        return without_credentials(self.plan.remote.url) or None

    @property
    def items(self) -> list[Item] | None:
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
        uploads = any(item.fate == UPLOADED for item in self.items or ())
        was_left = bool(self.found and self.found.was_left)
        return bool(self.plan.create) or uploads or was_left or self.drops_encryption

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
        if plan.is_public and not remote.encrypt:
            options += " --allow-public"
        return remotes.set_up_command(remote) + options if remote.url else None


class Done(NamedTuple):
    what: str


Step = Done | Attention | MemsyncError


def propose(session: Session, wishes: Wishes, *, always_list: bool = False) -> Proposal:
    old, asked = load_settings(session.own_paths.settings), client.chosen_by(session.environment)
    paths, git = session.own_paths.with_client(old.client_directory), Git(session.environment)
    profiles.require_free_client(paths, old, asked)
    with session.working("Checking the remote"):
        plan = make_plan(
            paths, old, replace(wishes, client_directory=asked and str(paths.client)), git
        )
    found = None
    if always_list or plan.first_upload:
        machine = Machine(paths, plan.settings, git)
        with session.working("Finding notes", machine):
            found = preview(machine.paths, old, plan, machine, session.directory)
    proposal = Proposal(plan, old, paths, found, [], choices.turned_off(paths))
    return proposal._replace(warnings=list(_warnings(proposal)))


def connect(
    session: Session, proposal: Proposal, *, leave_word: bool, erase: bool
) -> Iterator[Step]:
    """Write the settings and sync. ``erase`` is for the projects that move from another remote."""
    plan, paths, found = proposal.plan, proposal.paths, proposal.found
    git, former, former_key = Git(session.environment), plan.former, None
    if former and found and not isinstance(found.former_trouble, RemoteError):
        # What only the old address has must come along, as the list has said.
        fetch_only(Machine(paths, proposal.before, git), plan.name)
    if former and former.encrypt and proposal.word_for:
        former_key = keyfile.read_key(paths.key_of(plan.name))
    if kept := carry_out(paths, plan, git, time.time()):
        yield Done(f"The key that was here before is kept at {paths.shorten(kept)}")
    if plan.key_is_new:  # at once, in case the rest is interrupted
        yield _about_new_key(paths, plan.name)

    machine = session.machine()  # the user may have edited the settings while being asked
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
        leaving.take_back(machine, plan.remote, plan.key)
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
    if former:
        yield from _leave(machine, proposal, former, former_key, is_wanted=leave_word and is_synced)
    with machine.locked() as tx:
        if found is None and (other := machines.namesake(tx)):
            yield Attention("machine", None, _name_in_use(machine.settings, other.id))


def errors_of(synced: Synced) -> list[MemsyncError]:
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
            if not leaving.leave_word(machine, former, key):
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
