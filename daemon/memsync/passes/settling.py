"""Letting deletions settle, so that ``rm -r`` is seen whole and not as one note after another."""

import os
from pathlib import Path

SETTLE = 2.0


class Settling:
    def __init__(self) -> None:
        self._seen: dict[Path, tuple[frozenset[str], float]] = {}

    def wait_for(self, folder: Path, missing: frozenset[str], now: float) -> float:
        """Seconds until these paths have been missing, and no others, for long enough."""
        earlier, since = self._seen.pop(folder, (frozenset(), now))
        if not missing:
            return 0
        since = since if earlier == missing else now
        self._seen[folder] = (missing, since)
        directories = {folder / parent for path in missing for parent in Path(path).parents}
        touched = max((os.path.getmtime(d) for d in directories if os.path.isdir(d)), default=now)
        return max(0, SETTLE - max(abs(now - since), abs(now - touched)))
