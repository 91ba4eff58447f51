"""Matching the patterns of ``exclude``, ``local_only`` and ``sync`` against a checkout."""

import os
import re
from collections.abc import Iterable
from fnmatch import fnmatchcase
from pathlib import Path

from memsync.client.slug import slug_of
from memsync.identity.origin import normalise
from memsync.identity.registry import Checkout


def matches(patterns: Iterable[str], checkout: Checkout, home: Path) -> bool:
    """A pattern covers what it names and all below. Former paths and origins count too, so that
    moving a checkout never uploads what was to stay here."""
    paths, origins = [*checkout.former_paths], [*checkout.former_origins]
    if checkout.seen:
        paths.append(checkout.seen.path)
        origins += filter(None, [checkout.seen.origin])
    for pattern in patterns:
        as_path = str(home) + pattern[1:] if pattern.partition("/")[0] == "~" else pattern
        spellings = {as_path, os.path.realpath(as_path) if as_path.startswith("/") else as_path}
        as_origin = (
            normalise(pattern, home) if ":" in pattern else pattern.lower().removesuffix(".git")
        )
        if any(_covers(spelling, path) for spelling in spellings for path in paths + origins):
            return True
        if any(_covers(as_origin or "", origin) for origin in origins):
            return True
        if checkout.is_orphan and any(_covers_slug(s, p) for s in spellings for p in paths):
            return True
    return False


def _covers(pattern: str, text: str) -> bool:
    """A pattern that is not absolute may start at any directory: ``acme`` or ``acme/*``."""
    pattern, text = pattern.rstrip("/"), f"/{text.lstrip('/')}/"
    start = "" if pattern.startswith("/") else "*/"
    return text.startswith(f"{pattern}/") or fnmatchcase(text, f"{start}{pattern}/*")


def _covers_slug(pattern: str, folder: str) -> bool:
    """Of an orphan, only the slug may be known."""
    pieces = re.split(r"([*?])", pattern.rstrip("/"))
    spelt = "".join(piece if piece in "*?" else slug_of(piece) for piece in pieces)
    start = "" if pattern.startswith("/") else "*-"
    return fnmatchcase(f"{Path(folder).parent.name}-", f"{start}{spelt}-*")
