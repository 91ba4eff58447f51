"""Reading the registries of older releases. Pure, since a command that only reads needs it too."""

from typing import Any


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
    """Homes were in the names of refs then. ``format_1.py`` takes them from there."""
    for checkout in stored["checkouts"]:
        del checkout["area"]
        if checkout.pop("kept_local"):
            checkout["brings"] = [None, "new_projects"]
    for folder in stored["folders"].values():
        folder["branch"] = folder["branch"] and folder["branch"][1:]
    return stored | {"homes": {}, "allowed": {}}
