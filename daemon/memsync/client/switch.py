"""Whether the client's memory is on, read from its variables and settings as it reads them.

A hook is not told. It cannot see the client's command line either, so it does not know of a
``--settings`` that turns the memory off.
"""

from collections.abc import Mapping
from pathlib import Path

from memsync.client.directory import REMOTE_FOLDERS, settings_in
from memsync.client.records import read_json
from memsync.client.roots import root_of
from memsync.system import IS_MAC

MANAGED = Path("/Library/Application Support/ClaudeCode" if IS_MAC else "/etc/claude-code")
ENABLED_KEY = "autoMemoryEnabled"
OFF_VARIABLE = "CLAUDE_CODE_DISABLE_AUTO_MEMORY"
REMOTE_VARIABLE = "CLAUDE_CODE_REMOTE"

_YES, _NO = ("1", "true", "yes", "on"), ("0", "false", "no", "off")


def turned_off_by(client: Path, started: Path, environment: Mapping[str, str]) -> str | Path | None:
    """The variable or the file that turns it off, for a client that started in that directory."""
    disabled = environment.get(OFF_VARIABLE, "").strip().lower()
    if disabled in _YES:
        return OFF_VARIABLE
    if disabled in _NO:
        return None
    is_remote = environment.get(REMOTE_VARIABLE, "").strip().lower() in _YES
    if is_remote and not environment.get(REMOTE_FOLDERS):
        return REMOTE_VARIABLE
    for file in (*managed_files(), *checkout_files(started), settings_in(client)):
        enabled = read_json(file).get(ENABLED_KEY)
        if isinstance(enabled, bool):
            return None if enabled else file
    return None


def managed_files() -> list[Path]:
    """They outrank a checkout's, and those the user's. In each list, the strongest comes first."""
    parts = (MANAGED / "managed-settings.d").glob("[!.]*.json")
    return [*sorted(parts, reverse=True), MANAGED / "managed-settings.json"]


def checkout_files(started: Path, root: Path | None = None) -> list[Path]:
    local = ".claude/settings.local.json"
    files = ((root or root_of(started)) / local, started / local, started / ".claude/settings.json")
    return list(dict.fromkeys(files))
