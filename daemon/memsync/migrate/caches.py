"""The one thing in an older release's cache that is worth reading."""

import contextlib
import json
from pathlib import Path
from typing import Any


def remote_state_of_format_1(cache: Path, url: str) -> list[Any] | None:
    """How the last sync went. Without it, ``init`` would ask before the "first" upload."""
    with contextlib.suppress(OSError, ValueError):
        match json.loads((cache / "remote.json").read_bytes()):
            case [known, *rest] if known == url and len(rest) < 6:
                return [url, *rest]
    return None
