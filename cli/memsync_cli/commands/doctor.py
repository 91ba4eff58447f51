"""``memsync doctor``."""

import os
import platform
import re
import sys
import time
from collections.abc import Callable, Iterator
from importlib import metadata

import click

from memsync.client import events
from memsync.errors import MemsyncError
from memsync.notes.secrets import redact
from memsync.paths import Paths
from memsync.settings import Settings
from memsync.setup import checks
from memsync.setup.checks import Verdict
from memsync.sync.machine import Machine
from memsync.system.git import Git
from memsync_cli import context, integration, terminal
from memsync_cli.commands.service import control_of

_MARKS = {"ok": "✓", "note": "-", "failed": "✗"}


@click.command()
@terminal.json_option
def doctor(as_json: bool) -> None:
    """Check every assumption, and name the fix for each that fails. It changes nothing.

    The report holds no credentials, no text of notes and no names of projects, so it is safe to
    paste. The exit status is 1 if a check fails.
    """
    home = context.own_paths().home
    versions = {
        "memsync": metadata.version("memsync"),
        "Python": platform.python_version(),
        platform.system(): platform.release(),
    }
    if not as_json:
        terminal.say(", ".join(f"{name} {version}" for name, version in versions.items()))
    report = []
    for name, (state, message, fix) in _verdicts():
        message = re.sub(rf"(?<![\w/]){re.escape(str(home))}(?=/)", "~", redact(message))
        fix = fix and terminal.with_profile(fix.replace(f" {home}/", " ~/"))
        report.append({"check": name, "state": state, "message": message, "fix": fix})
        if not as_json:
            line = f"{_MARKS[state]} {name:9} {message.removesuffix('.')}"
            terminal.say(f"{line}\n{'':12}{fix}" if fix else line, hang=12)
    failed = any(item["state"] == "failed" for item in report)
    if as_json:
        terminal.show_json({"ok": not failed, "versions": versions, "checks": report})
    sys.exit(1 if failed else 0)


def _verdicts() -> Iterator[tuple[str, Verdict]]:
    git = Git(os.environ)
    yield "git", (of_git := _attempt(lambda: checks.git_version(git)))
    paths, settings = context.own_paths(), Settings()
    of_settings = _attempt(lambda: _settings(paths))
    yield "settings", of_settings
    if of_settings.state != "failed":
        paths, settings = context.load()
    variable = events.OFF_VARIABLE if events.is_turned_off(os.environ) else None
    # Each with the checks that it cannot do without.
    table: dict[str, tuple[Callable[[], Verdict], list[Verdict]]] = {
        "store": (lambda: checks.store(paths, git), [of_git]),
        "remote": (lambda: checks.remote(Machine(paths, settings, git)), [of_git, of_settings]),
        "service": (lambda: checks.service(control_of(paths)), [of_git]),
        "watches": (lambda: checks.watches(paths), []),
        "hooks": (lambda: _hooks(paths), [of_settings]),
        "memory": (lambda: checks.client_memory(paths, variable), []),
        "slugs": (lambda: checks.slugs(paths), []),
        "folders": (lambda: checks.folders(paths, time.time()), []),
    }
    for name, (check, needed) in table.items():
        if any(verdict.state == "failed" for verdict in needed):
            yield name, Verdict("note", "Not checked, because of a failure above")
        else:
            yield name, _attempt(check)


def _attempt(check: Callable[[], Verdict]) -> Verdict:
    """One check that cannot run never stops the others."""
    try:
        return check()
    except MemsyncError as error:
        return Verdict("failed", error.message, error.fix)
    except Exception as error:
        cause = str(error) if isinstance(error, OSError) else type(error).__name__
        return Verdict("failed", f"It could not be checked ({cause})", "memsync sync")


def _settings(paths: Paths) -> Verdict:
    context.load()
    return Verdict(
        "ok", f"{paths.settings} is valid" if paths.settings.exists() else "All defaults"
    )


def _hooks(paths: Paths) -> Verdict:
    problem = integration.problem(paths)
    if problem is None:
        return Verdict("ok", "The hooks and the MCP server are installed")
    was_wanted = (paths.data / integration.LAUNCHER).exists()
    return Verdict("failed" if was_wanted else "note", problem.message, problem.fix)
