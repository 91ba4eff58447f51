"""Reading the registries, markers, caches and commits of older releases."""

import contextlib
import json
from pathlib import Path
from typing import Any

from memsync.units import DAY

# The one thing in an older release's cache that is worth reading.


def remote_state_of_format_1(cache: Path, url: str) -> list[Any] | None:
    """How the last sync went. Without it, ``init`` would ask before the "first" upload."""
    with contextlib.suppress(OSError, ValueError):
        match json.loads((cache / "remote.json").read_bytes()):
            case [known, *rest] if known == url and len(rest) < 6:
                return [url, *rest]
    return None


# What old commits hold that new ones do not. A history keeps them, so the store must read past.


# Release 0.2.0 did not remove a local file that was deleted. It put this blob in its place, with
# the text "memsync: this file was deleted."
DELETED_FILE = "50a75d90b5d53331deaf294794161be84bb284ff"

# On a remote that the user had left, this file said so, and the format was 2. An old release skips
# its check of the format where it finds this file.
OLD_WORD = "left.json"


# Reading the markers of older releases, which a backup can bring back at any time. Pure.


def to_format_2(stored: dict[str, Any]) -> dict[str, Any]:
    """Their bases are hashes, which serve as names for as long as no erasure has rewritten them."""
    if missing := {"behind", "arrived", "folder", "seen"} - stored.keys():
        raise KeyError(*missing)  # every release wrote these
    return {"kept": "earlier" if stored.get("local") else None} | stored


# Reading the registries of older releases. Pure, since a command that only reads needs it too.


def to_format_3(stored: dict[str, Any]) -> dict[str, Any]:
    """The file's content, as this release would have it. ``migrating`` says what is left to do."""
    if stored["format"] == 3:
        return stored
    left: dict[str, Any] = {"format": stored["format"]}
    if stored["format"] == 1:
        left["allowed"] = list(stored["allowed"])  # tokens, for every note of every project
        stored = _from_format_1(stored)
    for folder in stored["folders"].values():
        if whose := folder.pop("strays_of", None):  # then each stray is only a path and a blob
            folder["strays"] = [[path, blob, whose, True] for path, blob, *_ in folder["strays"]]
    # Their addresses have passed `init`, and are due for their first daily check.
    before: dict[str, list[Any]] = stored.get("remotes", {})
    remotes: dict[str, list[Any]] = {name: [*known, [], True, 0] for name, known in before.items()}
    new = {"migrating": left, "remotes": remotes, "is_scanned": False, "earlier_secrets": {}}
    return stored | new


def _from_format_1(stored: dict[str, Any]) -> dict[str, Any]:
    """Homes were in the names of refs then. ``store.py`` takes them from there."""
    for checkout in stored["checkouts"]:
        del checkout["area"]
        if checkout.pop("kept_local"):
            checkout["brings"] = [None, "new_projects"]
    for folder in stored["folders"].values():
        folder["branch"] = folder["branch"] and folder["branch"][1:]
    return stored | {"homes": {}, "allowed": {}}


def with_retirements(board: dict[str, Any]) -> dict[str, Any]:
    """In 0.2.0, `retired` had a machine's last sync, to within a day, and a later sync ended it."""
    retired, machines = board.get("retired"), board.get("machines")
    if not (isinstance(retired, dict) and isinstance(machines, dict)):
        return board

    def is_in_force(machine: str, time: object) -> bool:
        entry = machines.get(machine)
        last = entry.get("last_sync") if isinstance(entry, dict) else 0
        return isinstance(time, int) and isinstance(last, int) and time >= last

    found = {key: [0, time + DAY] for key, time in retired.items() if is_in_force(key, time)}
    return board | {"retirements": found}
