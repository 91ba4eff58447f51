"""``memsync remote``, ``machines`` and ``key``."""

import sys
import time
from collections import Counter
from collections.abc import Sequence

import click

from memsync.api import remotes, setup
from memsync.units import DAY
from memsync_cli import terminal
from memsync_cli.rendering import proposals
from memsync_cli.rendering.page import cells, pad
from memsync_cli.terminal import count, say, with_profile

# ``memsync remote``.


@click.group()
def remote() -> None:
    """More remotes, each for the projects of some checkouts."""


@remote.command()
@click.argument("name")
@click.argument("url")
@click.option(
    "--for",
    "patterns",
    metavar="PATTERN",
    multiple=True,
    help="An origin or a path, such as git.acme.example or ~/work/acme. It can be repeated.",
)
@click.option("--encrypt", is_flag=True, help="Encrypt it, making a key if there is none.")
@click.option("--key-file", metavar="FILE", help="Its key, if it is encrypted; - reads stdin.")
@click.option("--ssh-command", metavar="COMMAND", help="Picks a key: 'ssh -i ~/.ssh/acme'.")
@click.option("--allow-public", is_flag=True, help="Push to it though anyone can read it.")
@proposals.keep_copy_option
@terminal.dry_run_option
@terminal.yes_option
def add(
    name: str,
    url: str,
    patterns: tuple[str, ...],
    encrypt: bool,
    key_file: str | None,
    ssh_command: str | None,
    allow_public: bool,
    keep_copy: bool,
    dry_run: bool,
    yes: bool,
) -> None:
    """Add the remote NAME, for the checkouts that the patterns cover.

    It first lists what will leave this machine, what will move there from another remote, and what
    will arrive, and asks. Repeat it to add a pattern, or to change the key or the address.
    """
    if name == setup.DEFAULT:
        raise click.UsageError("`memsync init URL` sets the default remote.")
    session = terminal.session()
    wishes = setup.Wishes(
        url,
        ssh_command=ssh_command,
        encrypt=encrypt,
        key=proposals.key_from(key_file),
        allow_public=allow_public,
        name=name,
        patterns=patterns,
    )
    proposal = setup.plan_init(session, wishes, always_list=dry_run)
    proposals.show(proposal)
    if dry_run:
        say("This was a dry run: nothing was changed.")
        return
    leave_word = proposals.ask(proposal, yes=yes)
    question = f"Erase what moves from {' and '.join(proposal.leaves)}? No machine loses a note."
    erase = bool(proposal.leaves) and not keep_copy and terminal.agrees(question, yes=yes)
    if proposal.items is not None:
        say()
    errors = proposals.tell(setup.add_remote(session, proposal, leave_word=leave_word, erase=erase))
    proposals.show_next(proposal)
    for error in errors:
        terminal.show_error(error)
    sys.exit(1 if errors else 0)


@remote.command("list")
@terminal.json_option
def list_(as_json: bool) -> None:
    """Each remote, with what it is for and how many projects live there."""
    found = remotes.remotes(terminal.session())
    if as_json:
        terminal.show_json([_document(one) for one in found])
        return
    if not found:
        say(f"There is no remote. `{terminal.with_profile('memsync init REMOTE')}` adds one.")
    width = max((len(one.name) for one in found), default=0)
    for one in found:
        covers = ", ".join(one.patterns) or ("the rest" if len(found) > 1 else "everything")
        covers = covers if one.patterns or one.name == setup.DEFAULT else "what `home` puts there"
        facts = count(one.projects, "project")
        if one.is_encrypted:
            facts += ", encrypted"
        click.echo(f"{one.name:{width}}  {terminal.on_one_line(one.url)}")
        say(f"{'':{width}}  {facts}, for {covers}")
    for name, patterns in remotes.removed_patterns(terminal.session()).items():
        say(f"{name} was removed. {_still_holding(name, patterns)}")


@remote.command()
@click.argument("name")
@terminal.yes_option
def remove(name: str, yes: bool) -> None:
    """Stop using the remote NAME. Its projects stay on this machine, and go to no other remote.

    Its patterns go on holding notes back, until you run this a second time.
    """
    session = terminal.session()
    patterns = remotes.removed_patterns(session).get(name)
    if patterns and name not in {one.name for one in remotes.remotes(session)}:
        listed = ", ".join(patterns)
        say(f"{name} was removed before. New notes that its patterns cover will sync: {listed}")
        terminal.confirm("Drop those patterns?", yes=yes)
        remotes.drop_patterns(session, name)
        say("Dropped them.")
        return

    def confirm(plan: remotes.Removal) -> None:
        if plan.projects:
            say(f"These will be recorded on this machine only: {', '.join(plan.projects)}.")
        if plan.has_unpushed:
            say("! Some changes have not been pushed there.")
        say(f"{plan.remote.url} keeps what it has.")
        terminal.confirm(f"Remove {name}?", yes=yes)

    done = remotes.remove(session, name, confirm=confirm)
    say(f"Removed {name}. Its key is still at {done.key}." if done.key else f"Removed {name}.")
    if done.projects:
        say("`memsync forget PROJECT` now erases one from this machine, and not from there.")
    if done.remote.patterns:
        say(_still_holding(name, done.remote.patterns))
    say(f"To add it again: {terminal.with_profile(done.undo)}")


def _still_holding(name: str, patterns: Sequence[str]) -> str:
    again = terminal.with_profile(f"memsync remote remove {name}")
    listed = ", ".join(patterns)
    return f"New checkouts under {listed} stay on this machine, until you run `{again}` again."


def _document(one: remotes.ListedRemote) -> dict[str, object]:
    return {
        "name": one.name,
        "url": one.url,
        "encrypted": one.is_encrypted,
        "for": one.patterns,
        "projects": one.projects,
    }


# ``memsync machines``.


@click.command()
@click.option("--retire", metavar="NAME", help="Say that this one is no longer in use.")
@click.option("--reinstate", metavar="NAME", help="Trust a retired one again.")
@terminal.yes_option
@terminal.json_option
def machines(retire: str | None, reinstate: str | None, yes: bool, as_json: bool) -> None:
    """List the machines: when each last synced, its version and its remotes.

    It shows what was heard at the last sync. Another machine tells its time once a day.
    """

    def confirm(machine: remotes.Machine) -> None:
        say(
            f"`status` will no longer wait for {machine.name}, and will tell you if it writes. Its "
            "notes stay.",
            err=as_json,
        )
        terminal.confirm(f"Retire {machine.name}?", yes=yes)

    session = terminal.session()
    if retire is not None and reinstate is not None:
        raise click.UsageError("Give either --retire or --reinstate.")
    back = None if reinstate is None else remotes.reinstate(session, reinstate)
    retired = None if retire is None else remotes.retire(session, retire, confirm=confirm)
    if as_json:
        terminal.show_json([_machine_document(one) for one in remotes.machines(session)])
    elif back:
        say(f"{back.name} is trusted again, with all that it did meanwhile.")
    elif retired:
        say(f"Retired {retired.name}.")
        _show_what_is_left([one for one in remotes.remotes(session) if one.name in retired.remotes])
    else:
        _show(remotes.machines(session))


def _show_what_is_left(reached: list[remotes.ListedRemote]) -> None:
    if reached:
        say("That does not shut it out. If it was lost, or is someone else's now:")
    for remote in reached:
        say(f"  - Revoke its ssh key or token for {remote.url}, at the host.")
        if remote.is_encrypted:
            rotate = terminal.with_profile(remotes.key_command("rotate", remote.name))
            say(f"  - Then run `{rotate}`, since it has the key of that remote.")
    if reached:
        say("  - Change any password that is in your notes, since it has a copy of them.")


def _show(found: list[remotes.Machine]) -> None:
    namesakes = Counter(one.name for one in found)
    rows = [("machine", "last sync", "version", "remotes", "")]
    rows += [
        (
            terminal.on_one_line(f"{one.name} ({one.id})" if namesakes[one.name] > 1 else one.name),
            last_sync(one),
            terminal.on_one_line(one.version or "unknown"),
            ", ".join(one.remotes) or "none",
            _remark(one),
        )
        for one in found
    ]
    widths = [max(map(cells, column)) for column in zip(*rows, strict=True)]
    for row in rows:
        click.echo("  ".join(map(pad, row, widths)).rstrip())


def _remark(machine: remotes.Machine) -> str:
    if machine.is_this:
        return "this one"
    if machine.is_retired:
        return "retired"
    return "needs the upgrade" if machine.is_waiting else ""


def last_sync(machine: remotes.Machine) -> str:
    if machine.last_sync is None:
        return "never" if machine.is_this else "unknown"
    is_recent = not machine.is_this and time.time() - machine.last_sync < DAY
    return "within a day" if is_recent else terminal.ago(machine.last_sync)


def _machine_document(machine: remotes.Machine) -> dict[str, object]:
    return {
        "id": machine.id,
        "name": machine.name,
        "this": machine.is_this,
        "last_sync": machine.last_sync and terminal.iso_time(machine.last_sync),
        "version": machine.version,
        "remotes": machine.remotes,
        "retired": machine.is_retired,
    }


# ``memsync key``.


@click.group()
def key() -> None:
    """The key of an encrypted remote."""


@key.command()
@click.argument("remote", default=setup.DEFAULT)
def export(remote: str) -> None:
    """Print a remote's encryption key, to back it up or to carry it to the next machine.

    REMOTE is its name, if it is not the default one. On the next machine, give the key to
    `--key-file` of `init` or `remote add`.
    """
    click.echo(setup.export_key(terminal.session(), remote))


@key.command()
@click.argument("remote", default=setup.DEFAULT)
@terminal.yes_option
def rotate(remote: str, yes: bool) -> None:
    """Encrypt a remote again under a new key, as after losing a machine that had the old one.

    REMOTE is its name, if it is not the default one. Your other machines go on recording, and sync
    again once you have given them the new key.
    """

    def confirm(plan: setup.Rotation) -> None:
        say(f"All that {plan.url} has will be encrypted again, under a new key.")
        if plan.machines:
            names = ", ".join(plan.machines)
            say(f"These go on recording, and sync again once they have that key: {names}")
        terminal.confirm("Go ahead?", yes=yes)

    done = setup.rotate_key(terminal.session(), remote, confirm=confirm)
    say(f"✓ {done.url} is encrypted under a new key")
    if done.old_key:
        say(f"The old key is kept at {done.old_key}. It still opens backups from before now.")
    export = with_profile(f"{done.export} > key.txt")
    say(f"Run `{export}`, and back that up. Then, on each other machine:")
    say(f"  {with_profile(done.join)}")
    if done.error:
        raise done.error
