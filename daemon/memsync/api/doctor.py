"""Checking every assumption, in a report that is safe to paste. It changes nothing."""

import platform
import re
import sys
import time
from collections.abc import Callable, Iterator
from functools import partial
from importlib import metadata

from memsync.clients import agents
from memsync.config.settings import Settings
from memsync.errors import MemsyncError
from memsync.notes.secrets import redact
from memsync.session import Session
from memsync.setup import access, checks, hooks
from memsync.setup.checks import Verdict
from memsync.setup.control import Control
from memsync.sync.machine import Machine
from memsync.system.git import Git


def versions() -> dict[str, str]:
    return {
        "memsync": metadata.version("memsync"),
        "Python": platform.python_version(),
        platform.system(): platform.release(),
    }


def doctor(session: Session) -> Iterator[tuple[str, Verdict]]:
    """Each check's name and verdict, as soon as it is known."""
    paths = session.own_paths
    for name, (state, message, fix) in _verdicts(session):
        message = re.sub(rf"(?<![\w/]){re.escape(str(paths.home))}(?=/)", "~", redact(message))
        yield (
            name,
            Verdict(
                state, message, fix and paths.for_profile(fix.replace(f" {paths.home}/", " ~/"))
            ),
        )


def _verdicts(session: Session) -> Iterator[tuple[str, Verdict]]:
    environment, paths, settings = session.environment, session.own_paths, Settings()
    git = Git(environment)
    yield "git", (of_git := _attempt(lambda: checks.git_version(git)))
    yield "settings", (of_settings := _attempt(lambda: _settings(session)))
    if of_settings.state != "failed":
        paths, settings = session.load()
    control = partial(Control, paths, sys.executable, environment)
    # Each with the checks that it cannot do without.
    table: dict[str, tuple[Callable[[], Verdict], list[Verdict]]] = {
        "patterns": (lambda: checks.patterns(paths, settings), [of_settings]),
        "disks": (lambda: checks.disks(paths), []),
        "store": (lambda: checks.store(paths, git), [of_git]),
        "remote": (lambda: checks.remote(Machine(paths, settings, git)), [of_git, of_settings]),
        **{
            f"remote {one.name}": (
                partial(checks.remote, Machine(paths, settings, git), one.name),
                [of_git, of_settings],
            )
            for one in settings.remotes
        },
        "service": (lambda: checks.service(control(), settings), [of_git]),
        "checkouts": (lambda: access.check(paths), []),
        "watches": (lambda: checks.watches(paths), []),
        "hooks": (partial(checks.hooks, paths, agents.DEFAULT, environment), [of_settings]),
        **{
            name: (partial(checks.hooks, paths, agents.AGENTS[name], environment), [])
            for name in hooks.installed(paths)
            if name != agents.DEFAULT.name
        },
        "memory": (lambda: checks.client_memory(paths, environment), []),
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


def _settings(session: Session) -> Verdict:
    file = session.load()[0].settings
    return Verdict("ok", f"{file} is valid" if file.exists() else "All defaults")
