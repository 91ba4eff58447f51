"""``memsync init``."""

import os
import sys
import time
from pathlib import Path

import click

from memsync import health
from memsync.errors import MemsyncError
from memsync.paths import Paths
from memsync.remote import keys
from memsync.remote.url import ssh_address, without_credentials
from memsync.setup import keyfile, preview, profiles
from memsync.setup.installation import installed_manager, is_running
from memsync.setup.needs import needs_a_person, remote_state
from memsync.setup.plan import Wishes, carry_out, make_plan
from memsync.sync.machine import Machine
from memsync.sync.rounds import sync_now
from memsync.system.git import Git
from memsync_cli import context, integration, terminal
from memsync_cli.commands.service import control_of, describe
from memsync_cli.commands.status import show_attention
from memsync_cli.rendering.setting_up import done, progress, show_next, show_preview

_PROOF = 75  # seconds for the service's first exchange: its own limit, and a first look


@click.command()
@click.argument("remote", required=False)
@click.option("--machine", metavar="NAME", help="This machine's name. Default: its host name.")
@terminal.dry_run_option
@click.option("--no-service", is_flag=True, help="Do not install the service.")
@click.option("--no-hooks", is_flag=True, help="Do not install the client's hooks and MCP entry.")
@click.option("--user-memory", is_flag=True, help="Also sync CLAUDE.md, rules/ and agent-memory/.")
@click.option("--encrypt", is_flag=True, help="Encrypt the remote, making a key if there is none.")
@click.option("--key-file", metavar="FILE", help="The key of an encrypted remote; - reads stdin.")
@click.option("--ssh-command", metavar="COMMAND", help="Picks a key: 'ssh -i ~/.ssh/memsync'.")
@click.option("--allow-public", is_flag=True, help="Push to a remote that anyone can read.")
@terminal.yes_option
def init(
    remote: str | None,
    machine: str | None,
    dry_run: bool,
    no_service: bool,
    no_hooks: bool,
    user_memory: bool,
    encrypt: bool,
    key_file: str | None,
    ssh_command: str | None,
    allow_public: bool,
    yes: bool,
) -> None:
    """Record what exists, sync it, and install the service and the hooks.

    REMOTE is a git repository of your own, as a URL or a path. Without one, history stays on this
    machine. Before the first push, it lists what will leave the machine and asks.

    It is safe to repeat. Repeat it with a REMOTE to add or change the remote.
    """
    paths, old = context.load()
    profiles.require_own_client(paths, old, os.environ)
    client = str(paths.client) if os.environ.get("CLAUDE_CONFIG_DIR") else None
    key = None if key_file is None else _read_key(key_file)
    wishes = Wishes(remote, machine, ssh_command, client, user_memory, encrypt, key, allow_public)
    git = Git(os.environ)
    with progress("Checking the remote"):
        plan = make_plan(paths, old, wishes, git)

    here = Machine(paths, plan.settings, git)
    if dry_run or plan.first_upload:
        with progress("Finding notes", here):
            items = preview.preview(here)
        show_preview(paths, plan, items)
        if dry_run:
            steps = ["the service"] * (not no_service) + ["the client's hooks"] * (not no_hooks)
            terminal.say(f"It would install {' and '.join(steps) or 'no service and no hooks'}.")
            terminal.say("This was a dry run: nothing was changed.")
            return
        if plan.create or any(item.fate == preview.UPLOADED for item in items):
            terminal.confirm("Go ahead?", yes=yes)
        terminal.say()

    if kept := carry_out(paths, plan, git, time.time()):
        done(f"The key that was here before is kept at {paths.shorten(kept)}")
    if plan.key_is_new:  # at once, in case the rest is interrupted
        terminal.say(
            f"! Made a key at {paths.shorten(paths.key)}. Back it up: without it, nobody can read "
            f"the remote, you included. This prints it:\n"
            f"  {terminal.with_profile('memsync key export')}"
        )
    # The user may have edited the settings while the question waited.
    here = Machine(*context.load(), git, reader=here.reader)
    errors = _record_and_sync(here)
    # A service that is installed has to start afresh to see another key.
    if not no_service or (key and installed_manager(paths) and is_running(paths)):
        errors += _install_service(here)
    if not no_hooks:
        _install_hooks(paths)
    needs = needs_a_person(paths, plan.settings, time.time())
    show_attention(need for need in needs if need.kind not in ("remote", "not_synced", "failed"))
    if old.remote and plan.settings.remote != old.remote:
        terminal.say(
            f"! The former remote, {without_credentials(old.remote)}, keeps what it has"
            f"{', unencrypted' * (plan.settings.encrypt and not old.encrypt)}, and `forget` no "
            "longer reaches it. If that is another repository, delete it once every machine has "
            "moved to this one."
        )
    if no_service and not is_running(paths):
        terminal.say(
            f"\nThe service is off. To record now: {terminal.with_profile('memsync sync')}"
        )
    show_next(plan)
    for error in errors:
        terminal.show_error(error)
    sys.exit(1 if errors else 0)


def _read_key(file: str) -> str:
    if file == "-":
        return keys.parse(sys.stdin.buffer.read(keyfile.MAX_BYTES))
    return keyfile.read_key(Path(file).expanduser())


def _record_and_sync(machine: Machine) -> list[MemsyncError]:
    settings = machine.settings
    with progress("Recording and syncing" if settings.remote else "Recording", machine):
        result = sync_now(machine)
    found = health.read_findings(machine.paths) or health.Findings(0, 0, {})
    notes, projects = terminal.count(found.notes, "note"), terminal.count(found.projects, "project")
    if settings.remote and result.error is None:
        done(
            f"Synced with {without_credentials(settings.remote)}{', encrypted' * settings.encrypt}"
        )
    done(f"{notes} in {projects}, recorded on this machine ({settings.machine_name})")
    errors = [MemsyncError(item.message, fix=item.fix) for item in result.failed]
    return [*errors, *filter(None, [result.error])]


def _install_service(machine: Machine) -> list[MemsyncError]:
    control = control_of(machine.paths)
    try:
        with progress("Starting the service"):
            control.stop()  # so that the next word on the remote is the new service's
            before = remote_state(machine.paths, machine.settings)
            control.install()
    except MemsyncError as error:
        return [error]
    terminal.say(f"{'✓' if control.manager.file else '!'} {describe(control)}")
    if before is None or before.error:
        return []
    with progress("Waiting for the service to reach the remote"):
        after = control.await_sync(before, _PROOF)
    if after and not after.error:
        done("The service can reach the remote")
        return []
    return [_service_cannot_reach(before.url, after and after.error)]


def _service_cannot_reach(url: str, reason: str | None) -> MemsyncError:
    safe = "Notes are still recorded here, and `memsync sync` pushes them from this shell."
    if reason is None:
        message = f"The service has not reached {url} within {_PROOF} seconds."
        return MemsyncError(message, safe=safe, fix="memsync service logs")
    message = f"This shell can reach the remote, but the service cannot. {reason}"
    if ssh_address(url) is None:
        advice = (
            "A service lacks the shell's variables: put credentials and proxies in git's config."
        )
        return MemsyncError(f"{message}\n{advice}", safe=safe, fix="memsync init")
    return MemsyncError(
        f"{message}\nA service often lacks the shell's ssh agent. Make it a key of its own with\n"
        "  ssh-keygen -t ed25519 -N '' -f ~/.ssh/memsync\n"
        "and add ~/.ssh/memsync.pub to the repository as a deploy key that may write.",
        safe=safe,
        fix="memsync init --ssh-command 'ssh -i ~/.ssh/memsync -o IdentitiesOnly=yes'",
    )


def _install_hooks(paths: Paths) -> None:
    """History and sync work without them, so trouble here is only a warning."""
    try:
        for line in integration.install(paths):
            done(line.removesuffix("."))
    except MemsyncError as error:
        message = f"The client's hooks are not installed. {error.message}"
        show_attention([health.Attention("hooks", None, message, error.fix)])
