"""``memsync status``."""

import sys
import time

import click

from memsync import health
from memsync.remote.url import without_credentials
from memsync.system import lock
from memsync_cli import context, terminal


@click.command()
@click.option("--check", is_flag=True, help="Exit with 1 if something needs a person.")
@terminal.json_option
def status(check: bool, as_json: bool) -> None:
    """Say whether everything is safe and synced, and what needs a person."""
    paths, settings = context.load()
    if health.read_findings(paths) is None and paths.store.exists():
        context.machine().look()
    findings = health.read_findings(paths) or health.Findings(0, 0, {})
    attention = [
        item
        for items in findings.attention.values()
        for item in items
        if item.until is None or item.until > time.time()
    ]
    remote = None
    if settings.remote:
        state = health.read_remote_state(paths, without_credentials(settings.remote))
        remote = {
            "url": state.url,
            "synced": bool(state.last_sync and not state.error and not health.unpushed(paths)),
            "last_sync": state.last_sync and terminal.iso_time(state.last_sync),
            "error": state.error,
        }
    if as_json:
        terminal.show_json(
            {
                "store": str(paths.store),
                "service": {"running": lock.is_held(paths.service_lock)},
                "remote": remote,
                "attention": [
                    {key: getattr(item, key) for key in ("kind", "project", "message", "fix")}
                    for item in attention
                ],
            }
        )
    else:
        counts = (
            terminal.count(findings.projects, "project"),
            terminal.count(findings.notes, "note"),
        )
        terminal.say(", ".join(counts))
        for item in attention:
            terminal.say(f"! {item.message}" + (f"\n  {item.fix}" if item.fix else ""))
    sys.exit(1 if check and attention else 0)
