"""``memsync home``."""

import shlex
import sys

import click

from memsync.api import projects
from memsync_cli import terminal
from memsync_cli.rendering import proposals
from memsync_cli.terminal import count, say


@click.command()
@click.argument("project")
@click.argument("place", metavar="[REMOTE|here]", required=False)
@proposals.keep_copy_option
@terminal.yes_option
@terminal.json_option
def home(project: str, place: str | None, keep_copy: bool, yes: bool, as_json: bool) -> None:
    """Show where PROJECT goes and why, or change that.

    `here` keeps it on this machine. A remote's name, such as `default`, moves it there with all
    its history. It then offers to erase it from the remote that it had; no machine loses a note.
    """

    def confirm(plan: projects.Homed) -> None:
        name, notes = plan.project.label, count(plan.project.notes, "note")
        say(f"{name} ({notes}) will be uploaded to {plan.url}, with all history.", err=as_json)
        if plan.copies:
            say(f"It no longer syncs through {' or '.join(plan.copies)}.", err=as_json)
            say(proposals.ON_OTHER_MACHINES, err=as_json)
        terminal.confirm("Go ahead?", yes=yes)

    def erase(plan: projects.Homed) -> bool:
        question = (
            f"Erase {plan.project.label} from {' and '.join(plan.copies)}? No machine loses a note."
        )
        return not keep_copy and terminal.agrees(question, yes=yes)

    done = projects.home(terminal.session(), project, place, confirm=confirm, erase=erase)
    name, found, url = done.project.label, done.home, done.url
    if as_json:
        terminal.show_json(
            {"project": done.project.name, "home": found.remote, "home_reason": found.reason}
        )
    else:
        where = f"syncs through {found.remote} ({url})" if found.remote else "stays on this machine"
        say(f"{name} {where}, because {found.reason}.")
        if url and not found.remote:
            say(f"What {url} has of it stays there until `memsync forget`.")
        if done.copies and found.remote and not done.error:
            again = terminal.with_profile(shlex.join(["memsync", "home", project, found.remote]))
            say(f"{' and '.join(done.copies)} still has a copy. To erase that: {again}")
        if done.undo:
            say(f"To change that back: {terminal.with_profile(done.undo)}")
    if done.error:
        done.error.safe = "Nothing is lost. The move is finished at the next sync."
        terminal.show_error(done.error)
        sys.exit(1)
