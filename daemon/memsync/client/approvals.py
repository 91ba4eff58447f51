"""Which hooks the user has approved, in an agent that asks for each. Only the user may."""

import os
import re
from pathlib import Path

from memsync.client import extensions
from memsync.client.editing import Document


def count_unapproved(config: Document, file: Path, positions: list[extensions.Position]) -> int:
    """Count the hooks in Codex's ``file`` that its ``config`` does not trust, or turns off.

    An entry is named like ``/home/me/.codex/hooks.json:session_start:0:0``. Only Codex can tell
    whether the hash in it still fits.
    """
    approved = set()
    for key, entry in _table(_table(config, "hooks"), "state").items():
        path, *position = key.rsplit(":", 3)
        is_on = isinstance(entry, dict) and entry.get("trusted_hash") and entry.get("enabled", True)
        if is_on and os.path.realpath(path) == os.path.realpath(file):
            approved.add(":".join(position))
    return sum(
        f"{re.sub('(?<=.)(?=[A-Z])', '_', event).lower()}:{group}:{hook}" not in approved
        for event, group, hook in positions
    )


def _table(parent: Document, key: str) -> Document:
    value = parent.get(key)
    return value if isinstance(value, dict) else {}
