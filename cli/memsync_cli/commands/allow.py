"""``memsync allow``."""

import click

from memsync.sync import allowing
from memsync.sync.lookup import find_project, project_at
from memsync_cli import context, terminal


@click.command()
@click.argument("note")
@terminal.project_option
def allow(note: str, project: str | None) -> None:
    """Let NOTE through, though it seems to hold a secret.

    Only what it holds now is allowed: another secret holds it again.
    """
    here = context.current_directory()
    with context.changing(context.machine()) as state:
        catalog, registry = state.catalog, state.registry
        named = find_project(catalog, registry, project, here) if project else None
        held = allowing.find_held(state, note, named or project_at(catalog, registry, here), here)
        registry.allow({secret.fingerprint for secret in held.secrets})
    terminal.say(f"{held.note} is no longer held.")
