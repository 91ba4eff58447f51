"""``memsync remote``."""

import sys
from collections.abc import Sequence

import click

from memsync.api import remotes, setup
from memsync_cli import terminal
from memsync_cli.rendering import proposals
from memsync_cli.terminal import count, say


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


def _document(one: remotes.Remote) -> dict[str, object]:
    return {
        "name": one.name,
        "url": one.url,
        "encrypted": one.is_encrypted,
        "for": one.patterns,
        "projects": one.projects,
    }
