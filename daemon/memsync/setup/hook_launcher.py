"""The script that every client runs for its hooks and MCP server, and the commands that run it.

It alone knows where memsync is installed. So a client's hooks read the same on every machine, and
do nothing where there is no such script. It exists for as long as some client is set up.
"""

import os
import shlex
import sys
from pathlib import Path

from memsync import choices, installed_agents
from memsync.client.extensions import AGENTS_ONLY_MARK, IsOurs
from memsync.errors import MemsyncError
from memsync.paths import Paths
from memsync.setup.launch import usual_name
from memsync.system import durable

NAME = "launch.sh"


def file_of(paths: Paths) -> Path:
    return paths.data / NAME


def is_for_default_client(paths: Paths) -> bool:
    return file_of(paths).is_file() and AGENTS_ONLY_MARK not in file_of(paths).read_bytes()


def update(paths: Paths, *, for_default_client: bool) -> None:
    """Make it run this installation of memsync, or remove it if no client is left."""
    if for_default_client or installed_agents.installed(paths):
        durable.make_private_directory(paths.data)
        choices.store_inferred(paths)  # or the script would be taken for one that 0.1.0 wrote
        durable.replace(
            file_of(paths), _script(paths) + (b"" if for_default_client else AGENTS_ONLY_MARK)
        )
    else:
        file_of(paths).unlink(missing_ok=True)


def refresh(paths: Paths) -> None:
    """After a change to the other agents, or for their sake. Claude Code stays as it is."""
    update(paths, for_default_client=is_for_default_client(paths))


def problem(paths: Paths, fix: str) -> MemsyncError | None:
    if not file_of(paths).is_file():
        return MemsyncError("The hooks were not installed on this machine.", fix=fix)
    if file_of(paths).read_bytes().removesuffix(AGENTS_ONLY_MARK) != _script(paths):
        return MemsyncError("The hooks run another installation of memsync.", fix=fix)
    return None


def hook_command(paths: Paths, *options: str) -> str:
    file = file_of(paths)
    written = shlex.quote(str(file))
    if file.is_relative_to(paths.home):
        written = f'"$HOME"/{shlex.quote(str(file.relative_to(paths.home)))}'
    return f"/bin/sh {written} {shlex.join(['hook', *options])} 2>/dev/null || true"


def server_command(paths: Paths) -> list[str]:
    return ["/bin/sh", str(file_of(paths)), "mcp"]


def server_name(paths: Paths) -> str:
    return f"memsync-{paths.profile}" if paths.profile else "memsync"


def is_ours(paths: Paths) -> IsOurs:
    own = f"memsync/profiles/{paths.profile}" if paths.profile else "memsync"
    # A profile may itself be called memsync.
    other = f"/memsync/profiles/{own}/{NAME}"
    return lambda command: f"/{own}/{NAME}" in command and other not in command


def _script(paths: Paths) -> bytes:
    """The client may have been started without the variables of the user's shell."""
    default = paths.of_profile(None)
    variables = {
        "XDG_CONFIG_HOME": default.config.parent,
        "XDG_DATA_HOME": default.data.parent,
        "XDG_CACHE_HOME": default.cache.parent,
        "XDG_STATE_HOME": default.state.parent,
        "MEMSYNC_PROFILE": paths.profile or "",
    }
    python = shlex.quote(usual_name(sys.executable))
    lines = [
        "# Written by `memsync hooks install`. The client runs it for its hooks and MCP server.",
        *(f"export {name}={shlex.quote(str(value))}" for name, value in variables.items()),
        "# -E and -P keep a checkout's own modules and PYTHONPATH out.",
        f"exec {python} -EP -c 'from memsync_cli.__main__ import main; main()' \"$@\"",
    ]
    return os.fsencode("\n".join(lines) + "\n")
