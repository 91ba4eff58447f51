"""What ``init`` shows: the list before an upload, its progress, and what to do next."""

import sys
from collections import defaultdict
from collections.abc import Iterator
from contextlib import contextmanager

import click

from memsync.paths import Paths
from memsync.remote.url import without_credentials
from memsync.setup import preview
from memsync.setup.plan import Plan, init_command
from memsync.sync.machine import Machine
from memsync_cli import terminal


def show_preview(paths: Paths, plan: Plan, items: list[preview.Item]) -> None:
    url = plan.settings.remote and without_credentials(plan.settings.remote)
    if plan.create:
        terminal.say(f"There is no repository at {plan.create}, so one will be created.")
    if plan.is_public:
        rest = "It will hold only ciphertext." if plan.key else "Your notes will be public."
        terminal.say(f"! Anyone can read {url}. {rest}")
    how = ", encrypted," if plan.key else ""
    titles = {
        preview.UPLOADED: f"To be uploaded{how} to {url}, with all history:",
        preview.STAYS: "To be recorded on this machine only:",
        preview.EXCLUDED: "Excluded:",
    }
    groups: dict[str, dict[str, list[str]]] = {
        title: defaultdict(list) for title in titles.values()
    }
    for item in sorted(items, key=lambda item: (not item.owner, item.owner, item.name)):
        fate = preview.STAYS if item.fate == preview.UPLOADED and not url else item.fate
        held = f", of which {item.held} held back as a possible secret" if url and item.held else ""
        line = f"{item.name} ({terminal.count(item.notes, 'note')}{held})"
        groups[titles[fate]][item.owner or "no origin on a host"].append(line)
    for title, owners in groups.items():
        if owners:
            terminal.say(title)
        for owner, lines in owners.items():
            terminal.say("\n    ".join([f"  {owner}", *lines]))
    if groups[titles[preview.UPLOADED]]:
        where = paths.shorten(paths.settings)
        terminal.say(f"To keep some here, first put them in {where}, as in")
        terminal.say('  local_only: ["github.com/acme", "~/private"]')
    elif url:
        terminal.say(f"There is nothing to upload to {url} yet.")
    elif not items:
        terminal.say(f"There are no notes in {paths.shorten(paths.projects)} yet.")


def show_next(plan: Plan) -> None:
    settings = plan.settings
    if settings.remote is None:
        terminal.say("\nHistory stays on this machine. To sync it, make a private git repository:")
        terminal.say(f"  {terminal.with_profile('memsync init REMOTE')}")
        return
    command = [init_command(settings.remote)]
    command += ["--key-file", "key.txt"] * settings.encrypt + [
        "--user-memory"
    ] * settings.user_memory
    command += ["--allow-public"] * (plan.is_public and not settings.encrypt)
    if settings.encrypt:
        export = terminal.with_profile("memsync key export > key.txt")
        terminal.say(f"\nFor your next machine, run `{export}` here, and there:")
    else:
        terminal.say("\nOn your next machine, run:")
    terminal.say(f"  {terminal.with_profile(' '.join(command))}")


def done(what: str) -> None:
    terminal.say(f"✓ {what}")


@contextmanager
def progress(doing: str, machine: Machine | None = None) -> Iterator[None]:
    """One line on a terminal, which is wiped when the step is over."""

    def show(text: str) -> None:
        if sys.stderr.isatty():
            click.echo(f"\r{text:60}\r", nl=False, err=True)

    if machine:
        machine.on_progress = lambda done, total: show(f"{doing}… folder {done + 1} of {total}")
    show(f"{doing}…")
    try:
        yield
    finally:
        show("")
