"""``memsync doctor``."""

import sys

import click

from memsync.api import doctor as checking
from memsync_cli import terminal

_MARKS = {"ok": "✓", "note": "-", "failed": "✗"}


@click.command()
@terminal.json_option
def doctor(as_json: bool) -> None:
    """Check every assumption, and name the fix for each that fails. It changes nothing.

    The report holds no credentials, no text of notes and no names of projects, so it is safe to
    paste. The exit status is 1 if a check fails.
    """
    versions = checking.versions()
    if not as_json:
        terminal.say(", ".join(f"{name} {version}" for name, version in versions.items()))
    report = []
    for name, (state, message, fix) in checking.doctor(terminal.session()):
        report.append({"check": name, "state": state, "message": message, "fix": fix})
        if not as_json:
            line = f"{_MARKS[state]} {name:9} {message.removesuffix('.')}"
            terminal.say(line, hang=12)
            if fix:
                terminal.say(f"{'':12}{fix}")
    failed = any(item["state"] == "failed" for item in report)
    if as_json:
        terminal.show_json({"ok": not failed, "versions": versions, "checks": report})
    sys.exit(1 if failed else 0)
