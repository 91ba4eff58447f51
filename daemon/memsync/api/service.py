"""The user service: running it, and having the system's manager run it."""

import sys
import time

from memsync.config import installation
from memsync.config.paths import Paths
from memsync.service import logs
from memsync.session import Session
from memsync.setup.control import Control


def run(session: Session, *, managed: bool = False) -> None:
    """The service loop, until SIGTERM. Call it from the main thread.

    ``managed``: log only to the file, wait out wrong settings, and restart after an upgrade.
    """
    # These are three quarters of the start of `memsync service`.
    from memsync.api import hooks
    from memsync.service import process

    process.run(session, hooks.answer, managed=managed)


def install(session: Session) -> str:
    """Install it, and start it afresh. Returns how it is run."""
    control = _control(session, session.load()[0])
    control.install()
    return control.describe()


def uninstall(session: Session) -> str:
    """Stop it, and remove it. ``init`` leaves it off from now on. Returns what was done."""
    installation.turn_off(session.own_paths, installation.SERVICE)
    found = _control(session, session.own_paths).uninstall()
    return "Removed the service." if found else "There was no service."


def start(session: Session, *, afresh: bool = False) -> None:
    """Start it, unless it is running. ``afresh`` stops it first."""
    control = _control(session, session.load()[0])
    control.restart() if afresh else control.start()


def is_running(session: Session) -> bool:
    return installation.is_running(session.own_paths)


def stop(session: Session) -> None:
    _control(session, session.own_paths).stop()


def read_log(session: Session) -> tuple[str, str]:
    """The text of its older log file, and of the present one."""
    older, present = (
        file.read_text("utf-8", "replace") if file.exists() else ""
        for file in logs.log_files(session.own_paths)
    )
    return older, present


def note_ended(session: Session) -> None:
    """For the manager to call whenever the service has ended, since a dead one cannot speak."""
    paths, environment = session.own_paths, session.environment
    has_failed = environment.get("SERVICE_RESULT", "success") != "success"
    if has_failed and logs.keeps_failing(paths, time.time()):
        text = f"The service keeps stopping. Run: {paths.for_profile('memsync doctor')}"
        logs.announce(paths, "service", text, environment)


def _control(session: Session, paths: Paths) -> Control:
    return Control(paths, sys.executable, session.environment)
