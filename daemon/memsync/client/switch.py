"""Whether the client's memory is on, read from its variables and settings as it reads them.

A hook is not told. It cannot see the client's command line either, so it does not know of a
``--settings`` that turns the memory off.
"""

from collections.abc import Iterator, Mapping
from pathlib import Path

from memsync.client.directory import settings_in
from memsync.client.records import read_json
from memsync.client.roots import root_of
from memsync.system import IS_MAC

MANAGED = Path("/Library/Application Support/ClaudeCode" if IS_MAC else "/etc/claude-code")
ENABLED_KEY = "autoMemoryEnabled"
OFF_VARIABLE = "CLAUDE_CODE_DISABLE_AUTO_MEMORY"
REMOTE_VARIABLE, REMOTE_FOLDERS = "CLAUDE_CODE_REMOTE", "CLAUDE_CODE_REMOTE_MEMORY_DIR"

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
    for file in _settings_files(client, started):
        enabled = read_json(file).get(ENABLED_KEY)
        if isinstance(enabled, bool):
            return None if enabled else file
    return None


def _settings_files(client: Path, started: Path) -> Iterator[Path]:
    """The one that outranks the others comes first."""
    parts = (MANAGED / "managed-settings.d").glob("[!.]*.json")
    yield from sorted(parts, reverse=True)
    yield MANAGED / "managed-settings.json"
    yield root_of(started) / ".claude" / "settings.local.json"
    yield started / ".claude" / "settings.local.json"
    yield started / ".claude" / "settings.json"
    yield settings_in(client)
