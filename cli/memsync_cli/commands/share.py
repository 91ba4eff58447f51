"""``memsync share``."""

import click

from memsync.api import sharing
from memsync.api.sharing import Shared
from memsync_cli import terminal
from memsync_cli.terminal import count, say

_DRIVER = "Have git merge the team's notes by sentence, with memsync, in this clone?"


@click.command()
@click.argument("note")
@terminal.yes_option
@terminal.project_option
def share(note: str, yes: bool, project: str | None) -> None:
    """Copy NOTE into the checkout's team notes, ready to propose to the team.

    It prints the git commands, and never commits or pushes. Sharing again merges with what the
    team has changed since. --yes accepts the offer to set up the merge driver.
    """
    session = terminal.session()
    done = sharing.share(
        session, note, project=project, wants_driver=lambda: terminal.agrees(_DRIVER, yes=yes)
    )
    say(_outcome(done, session.own_paths.shorten(done.file)))
    if done.disagreements:
        places = count(done.disagreements, "place")
        say(f"! You and the team disagree in {places}. Both texts are there, so edit it first.")
    if done.commands:
        say("", "Nothing was committed. To propose it:")
        say(*(f"  {command}" for command in done.commands))
        say("", "For teammates without memsync, put this line in CLAUDE.md:")
        say(f"  {sharing.FOR_TEAMMATES}")
    if not (done.has_driver or terminal.is_interactive()):
        say("", "With --yes, this also has git merge the team's notes by sentence.")


def _outcome(done: Shared, file: str) -> str:
    if not done.is_changed:
        return f"{file} already has all that {done.note} has to add."
    if done.is_merged:
        return f"Wrote {file}, merged with what the team has written."
    return f"Wrote {file}."
