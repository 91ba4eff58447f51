"""``memsync status``."""

import sys
import time
from collections.abc import Iterable

import click

from memsync import health
from memsync.errors import MemsyncError
from memsync.health import Attention, Findings, RemoteState
from memsync.setup.installation import is_running
from memsync.setup.needs import needs_a_person, remote_state
from memsync_cli import context, terminal

_NOT_SET_UP = Attention("setup", None, "Nothing is recorded on this machine yet", "memsync init")
_STOPS_EVERYTHING = ("service", "remote", "not_synced", "failed")


@click.command()
@click.option("--check", is_flag=True, help="Exit with 1 if something needs a person.")
@terminal.json_option
def status(check: bool, as_json: bool) -> None:
    """Say whether everything is safe and synced, and what needs a person.

    While the service runs, this only reads what it found. Otherwise it records first.
    It never uses the network.
    """
    paths, settings = context.load()
    running, is_set_up = is_running(paths), paths.store.exists()
    must_look = is_set_up and not (running and health.read_findings(paths))
    unrecorded = _look() if must_look else []
    findings = health.read_findings(paths) or Findings(0, 0, {})
    needs = needs_a_person(paths, settings, time.time()) if is_set_up or running else [_NOT_SET_UP]
    needs += unrecorded
    remote = remote_state(paths, settings)
    synced = bool(is_set_up and remote and remote.last_sync and not remote.error)
    synced = synced and not unrecorded and not health.unpushed(paths)
    if as_json:
        terminal.show_json(
            {
                "store": str(paths.store),
                "projects": findings.projects,
                "notes": findings.notes,
                "service": {"running": running},
                "remote": remote and _remote_json(remote, synced),
                "attention": [_attention_json(need) for need in needs],
            }
        )
    else:
        if is_set_up:
            terminal.say(_summary(findings, remote, synced, running, needs))
        if remote and remote.error and not any(remote.error in need.message for need in needs):
            terminal.say(f"  {remote.error}" + " The service keeps trying." * running)
        show_attention(needs)
    sys.exit(1 if check and needs else 0)


def show_attention(needs: Iterable[Attention]) -> None:
    for need in needs:
        is_named = not need.project or need.project in need.message
        terminal.say(f"! {need.message}" if is_named else f"! {need.project}: {need.message}")
        if need.fix:
            terminal.say(f"  {terminal.with_profile(need.fix)}")


def _look() -> list[Attention]:
    """Record what has changed. Returns what kept something from being recorded."""
    machine = context.machine()
    try:
        # The remote may have a project for a new folder, so that waits for a fetch.
        looked = machine.look(create=machine.settings.remote is None)
    except MemsyncError as error:
        return [Attention("failed", None, error.message, error.fix)]
    except Exception as error:
        message = f"The store cannot be used ({type(error).__name__})"
        return [Attention("failed", None, message, "memsync doctor")]
    if looked.unsettled:  # deletions are recorded once they have stopped
        from memsync.sync.rounds import settle

        settle(machine, looked)
    if looked.need_fetch:
        message = f"The next sync records {terminal.count(len(looked.need_fetch), 'new folder')}"
        return [Attention("not_recorded", None, message, "memsync sync")]
    return []


def _summary(
    findings: Findings,
    remote: RemoteState | None,
    synced: bool,
    running: bool,
    needs: list[Attention],
) -> str:
    if remote is None:
        state = "recorded on this machine (no remote)"
    elif remote.last_sync is None:
        state = f"recorded here, not yet synced with {remote.url}"
    elif synced:
        state = f"synced with {remote.url} {terminal.ago(remote.last_sync)}"
    else:
        state = (
            f"recorded here, not synced with {remote.url} since {terminal.ago(remote.last_sync)}"
        )
    is_well = (synced or not remote) and not any(n.kind in _STOPS_EVERYTHING for n in needs)
    counts = terminal.count(findings.projects, "project"), terminal.count(findings.notes, "note")
    is_said = running or any(need.kind == "service" for need in needs)
    off = "" if is_said else "; the service is off"
    return f"{'✓' if is_well else '•'} {', '.join(counts)}, {state}{off}"


def _remote_json(remote: RemoteState, synced: bool) -> dict[str, object]:
    return {
        "url": remote.url,
        "synced": synced,
        "last_sync": remote.last_sync and terminal.iso_time(remote.last_sync),
        "error": remote.error,
        "error_kind": remote.kind,
    }


def _attention_json(need: Attention) -> dict[str, object]:
    fix = need.fix and terminal.with_profile(need.fix)
    return {"kind": need.kind, "project": need.project, "message": need.message, "fix": fix}
