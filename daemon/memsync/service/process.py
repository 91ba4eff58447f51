"""The service as a process: its signals, its log, and one loop after another as settings change."""

import contextlib
import gc
import logging
import os
import signal
import sys
import threading
import time
from pathlib import Path

import memsync
from memsync.errors import MemsyncError
from memsync.health import needs_a_person
from memsync.service import logs
from memsync.service.hook_server import Answer, HookServer
from memsync.service.loop import Service
from memsync.service.supervisor import (
    Heartbeat,
    Instance,
    Supervisor,
    Upgrade,
    WatchedGit,
    sd_notify,
)
from memsync.session import Session
from memsync.sync.machine import Machine

log = logging.getLogger("memsync")

_STOP_SIGNALS = (signal.SIGTERM, signal.SIGINT, signal.SIGHUP)


def run(session: Session, answer_hook: Answer, *, managed: bool) -> None:
    paths = session.own_paths
    heartbeat, instance = Heartbeat(paths.store), Instance(paths)
    supervisor = _supervisor(session, heartbeat, instance, managed)
    for number in _STOP_SIGNALS:
        # From a thread, since the handler can interrupt the loop while it holds the agenda's lock.
        signal.signal(number, lambda *_: threading.Thread(target=supervisor.stop).start())
    if not managed:
        session.load()  # wrong settings are an error before anything is written
    with instance:
        _start_logging(session, to_terminal=not managed)
        sd_notify(session.environment.get("NOTIFY_SOCKET"), "READY=1")
        log.info("Started")
        gc.freeze()  # what was imported stays, so looking for garbage after a change passes it by
        try:
            with supervisor, HookServer(session, answer_hook) as hooks:
                while machine := _next_machine(session, heartbeat, supervisor):
                    hooks.service = Service(machine, heartbeat.tick)
                    if supervisor.serve(hooks.service, machine.git):
                        log.info("The settings changed")
                    hooks.service = None
        except Exception:
            log.exception("The service failed")
            sys.exit(1)  # the log has the cause, without the text that an error may quote
        log.info("Stopped")
    supervisor.leave()


def _supervisor(
    session: Session, heartbeat: Heartbeat, instance: Instance, managed: bool
) -> Supervisor:
    is_for_us = session.environment.get("WATCHDOG_PID", str(os.getpid())) == str(os.getpid())
    watchdog = session.environment.get("WATCHDOG_USEC", "") if is_for_us else ""
    trial = [sys.executable, "-P", "-c", f"import {__name__}, memsync_cli.commands.run"]
    return Supervisor(
        heartbeat,
        instance,
        command=[sys.executable, *sys.orig_argv[1:]] if managed else None,
        upgrade=Upgrade(Path(memsync.__file__), trial) if managed else None,
        notify_socket=session.environment.get("NOTIFY_SOCKET"),
        watchdog=int(watchdog) / 1e6 if watchdog.isdigit() else None,
        now_and_then=lambda: _announce_trouble(session) if managed else None,
    )


def _start_logging(session: Session, *, to_terminal: bool) -> None:
    handlers: list[logging.Handler] = []
    with contextlib.suppress(OSError):  # on a full disk, it runs without
        handlers.append(logs.file_handler(session.own_paths))
    if to_terminal or not handlers:
        handlers.append(logging.StreamHandler())
        handlers[-1].setFormatter(logs.Discreet())
    logging.raiseExceptions = False  # that report would quote the message's arguments
    logging.basicConfig(level=logging.WARNING, handlers=handlers)
    log.setLevel(logging.INFO)


def _next_machine(session: Session, heartbeat: Heartbeat, supervisor: Supervisor) -> Machine | None:
    """A machine with the present settings, or None once it is time to stop.

    While the settings file is invalid this waits, since only the settings say what may be recorded.
    """
    said = None
    while not supervisor.stopping.is_set():
        try:
            return Machine(*session.load(), WatchedGit(session.environment, heartbeat))
        except MemsyncError as error:
            if error.message != said:
                log.error("Waiting for the settings to be put right. %s", said := error.message)
        heartbeat.tick()
        supervisor.stopping.wait(1)
    return None


def _announce_trouble(session: Session) -> None:
    """Only what stops all syncing is worth a notification. ``status`` has the rest."""
    paths = session.own_paths
    logs.passed(paths, "service")
    try:
        needs = needs_a_person(*session.load(), time.time())
        is_stale = any(need.kind == "not_synced" for need in needs)
        text = "Your notes have not been synced for a day or more." if is_stale else None
    except MemsyncError:
        text = "Your notes are not being synced, because the settings file is wrong."
    if text:
        advice = f"Run: {paths.for_profile('memsync status')}"
        logs.announce(paths, "not_synced", f"{text} {advice}", session.environment)
    else:
        logs.passed(paths, "not_synced")
