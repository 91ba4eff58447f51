"""``memsync status``."""

import sys
from collections.abc import Iterable

import click

from memsync.api import status as asking
from memsync.api.status import Attention, RemoteState, Status
from memsync_cli import terminal


@click.command()
@click.option("--check", is_flag=True, help="Exit with 1 if something needs a person.")
@terminal.json_option
def status(check: bool, as_json: bool) -> None:
    """Say whether everything is safe and synced, and what needs a person.

    While the service runs, this only reads what it found. Otherwise it records first.
    It never uses the network.
    """
    found = asking.status(terminal.session())
    remote, running, needs = found.remote, found.is_running, found.attention
    if as_json:
        terminal.show_json(
            {
                "store": found.store,
                "projects": found.projects,
                "notes": found.notes,
                "service": {"running": running},
                "remote": remote and _remote_json(remote, found),
                "remotes": [{"name": one.name} | _remote_json(one, found) for one in found.remotes],
                "attention": [_attention_json(need) for need in needs],
                "news": [{"kind": one.kind, "message": one.message} for one in found.news],
            }
        )
    else:
        if found.is_set_up:
            terminal.say(summary(found))
        for one in found.remotes:
            if found.is_set_up and len(found.remotes) > 1:
                terminal.say(f"  {one.name}: {standing(one, found)}")
            if one.error and not any(one.error in need.message for need in needs):
                retrying = " The service keeps trying." if running else ""
                terminal.say(f"  {one.error}{retrying}")
        show_attention(needs)
        for item in found.news:
            terminal.say(f"  {item.message}.")
    sys.exit(1 if check and needs else 0)


def show_attention(needs: Iterable[Attention]) -> None:
    for need in needs:
        project = need.project_label or need.project
        text = (
            f"{project}: {need.message}"
            if project and project not in need.message
            else need.message
        )
        terminal.say(f"! {text}")
        if need.fix:
            terminal.say(f"  {terminal.with_profile(need.fix)}")


def summary(found: Status) -> str:
    remotes = found.remotes
    if found.is_running and not found.is_recorded:
        state = "and a change that is not recorded yet"
    elif not remotes:
        state = "recorded on this machine (no remote)"
    elif found.is_synced and len(remotes) == 1:
        state = standing(remotes[0], found)
    elif found.is_synced:
        state = f"synced with {len(remotes)} remotes"
    elif len(remotes) == 1:
        state = f"recorded here, {standing(remotes[0], found)}"
    else:
        state = f"recorded here, synced with {len(found.synced)} of {len(remotes)} remotes"
    if found.is_synced and found.kept:
        state += f" ({found.kept:,} kept on this machine)"
    if any(need.gap for need in found.attention):
        state += ", but for what follows"
    counts = terminal.count(found.projects, "project"), terminal.count(found.notes, "note")
    is_said = found.is_running or any(need.kind == "service" for need in found.attention)
    off = "" if is_said else "; the service is off"
    return f"{'✓' if found.is_well else '•'} {', '.join(counts)}, {state}{off}"


def standing(remote: RemoteState, found: Status) -> str:
    if remote.last_sync is None:
        return f"not yet synced with {remote.url}"
    if remote.name in found.synced:
        return f"synced with {remote.url} {terminal.ago(remote.last_sync)}"
    return f"not synced with {remote.url} since {terminal.ago(remote.last_sync)}"


def _remote_json(remote: RemoteState, found: Status) -> dict[str, object]:
    return {
        "url": remote.url,
        "synced": remote.name in found.synced,
        "last_sync": remote.last_sync and terminal.iso_time(remote.last_sync),
        "error": remote.error,
        "error_kind": remote.kind,
    }


def _attention_json(need: Attention) -> dict[str, object]:
    fix = need.fix and terminal.with_profile(need.fix)
    return {"kind": need.kind, "project": need.project, "message": need.message, "fix": fix}
