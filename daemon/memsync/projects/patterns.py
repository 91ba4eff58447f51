"""Matching the patterns of ``exclude``, ``local_only``, ``sync`` and ``for`` against a checkout.

A pattern covers what it names and all below it. One that keeps notes back errs wide: ``~/work``
covers ``~/Work``, and ``example.com/acme`` covers a checkout with such a remote under any name or
alias, or that ever had one. One that lets notes go is taken as it is written.

A remote's ``for`` does both: as written it sends a checkout there, and widely it keeps one from
going anywhere else unasked. It goes on doing the second after its remote has been removed.
"""

import glob
import os
import re
import unicodedata
from collections.abc import Iterable
from fnmatch import fnmatchcase
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from memsync.clients.folders import slug_of
from memsync.config.paths import Paths
from memsync.config.settings import Settings
from memsync.projects.origin import is_network, normalise, spellings
from memsync.projects.registry import Checkout, Registry
from memsync.remote.url import without_credentials


class Pattern(NamedTuple):
    text: str  # as the user wrote it
    paths: frozenset[str]  # with ~ expanded, before and after symlinks are followed
    origin: str

    @property
    def may_name_an_origin(self) -> bool:
        return not self.text.startswith(("/", "~"))


class Coverage(NamedTuple):
    """The first pattern of each setting that covers a checkout."""

    local_only: str | None = None
    exclude: str | None = None
    sync: str | None = None
    remotes: frozenset[str] = frozenset()  # the named remotes whose patterns cover it as it is now
    near: frozenset[str] = frozenset()  # those, also removed, whose patterns do if they err wide

    @property
    def claimed_by(self) -> frozenset[str]:
        return self.remotes | self.near


class Patterns(NamedTuple):
    local_only: tuple[Pattern, ...]
    exclude: tuple[Pattern, ...]
    sync: tuple[Pattern, ...]
    remotes: tuple[tuple[str, Pattern], ...] = ()  # each with its remote's name
    removed: tuple[tuple[str, Pattern], ...] = ()  # likewise, of remotes that this machine had

    @property
    def in_settings(self) -> tuple[Pattern, ...]:
        """Those of ``keeping`` that the user can see there."""
        return (*self.local_only, *self.exclude, *(pattern for _, pattern in self.remotes))

    @property
    def keeping(self) -> tuple[Pattern, ...]:
        """All that keep notes from ``default``."""
        return (*self.in_settings, *(pattern for _, pattern in self.removed))


def read_patterns(settings: Settings, registry: Registry, home: Path) -> Patterns:
    named = [(remote.name, text) for remote in settings.remotes for text in remote.patterns]
    in_use = {text for _, text in named}
    removed = [
        (name, text)
        for name, known in registry.remotes.items()
        # A name that has just been given another address is not filed as a former one yet.
        if known.url != without_credentials(settings.entry_for(name).url)
        for text in known.patterns
        if text not in in_use
    ]
    return Patterns(
        tuple(_with_links(_read(text, home)) for text in settings.local_only),
        tuple(_with_links(_read(text, home)) for text in settings.exclude),
        tuple(_read(text, home) for text in settings.sync),
        tuple((name, _with_links(_read(text, home))) for name, text in named),
        tuple((name, _with_links(_read(text, home))) for name, text in removed),
    )


def keeps_origin(patterns: Patterns, origin: str) -> bool:
    """Whether a checkout with this origin would be kept from ``default``."""
    found = _coverage(patterns, _Names((), (origin,), (), False, None))
    return bool(found.local_only or found.exclude or found.near)


def keeps_path(patterns: Patterns, path: Path) -> bool:
    """Whether a checkout at this path would be kept from ``default``."""
    found = _coverage(patterns, _Names((str(path),), (), (), False, None))
    return bool(found.local_only or found.exclude or found.near)


def coverage(patterns: Patterns, checkout: Checkout) -> Coverage:
    return _coverage(patterns, _names_of(checkout)) if any(patterns) else Coverage()


def pattern_for(checkout: Checkout, paths: Paths) -> str | None:
    """One that keeps the checkout back: its origin, its path, or else a path that it once had."""
    seen, names = checkout.seen, _names_of(checkout)
    choices = [paths.shorten(Path(path)) for path in checkout.former_paths]
    if seen:
        choices = [paths.shorten(seen.path)]
    if seen and seen.origin and is_network(seen.origin):
        choices.insert(0, seen.origin)
    return next((text for text in choices if _keeps(_read(text, paths.home), names)), None)


def covering_nothing(patterns: Patterns, checkouts: Iterable[Checkout]) -> list[str]:
    """The patterns that should keep notes back but cover no checkout, and so may be mistyped."""
    known = list(map(_names_of, checkouts))
    return [p.text for p in patterns.in_settings if not any(_keeps(p, names) for names in known)]


def idle_message(idle: list[str]) -> str:
    listed = ", ".join(f'"{pattern}"' for pattern in idle)
    subject = f"The pattern {listed} covers" if len(idle) == 1 else f"The patterns {listed} cover"
    return f"{subject} nothing on this machine. Check the spelling"


class _Names(NamedTuple):
    """All that a checkout is or was called, so that moving it uploads nothing."""

    paths: tuple[str, ...]
    origins: tuple[str, ...]
    addresses: tuple[str, ...]
    is_orphan: bool
    present: tuple[str, str | None] | None  # its path and origin, if it has ever been seen


def _names_of(checkout: Checkout) -> _Names:
    paths, origins, addresses = checkout.former_paths, checkout.former_origins, checkout.addresses
    if seen := checkout.seen:
        paths, origins = (*paths, seen.path), (*origins, *filter(None, [seen.origin]))
    present = (seen.path, seen.origin) if seen else None
    return _Names(paths, origins, addresses, checkout.is_orphan, present)


def _read(text: str, home: Path) -> Pattern:
    path = str(home) + text[1:] if text.partition("/")[0] == "~" else text
    origin = normalise(text, home) if ":" in text else text.lower().removesuffix(".git")
    paths = {path, os.path.realpath(path) if path.startswith("/") else path}
    return Pattern(text, frozenset(paths), origin or text)


def _with_links(pattern: Pattern) -> Pattern:
    """``~/work`` also covers a checkout that lies elsewhere, and has a symlink in ``~/work``."""
    named = (path for path in pattern.paths if path.startswith("/"))
    found = (name for path in named for name in (*glob.glob(path), *glob.glob(f"{path}/*")))
    return pattern._replace(
        paths=pattern.paths.union(map(os.path.realpath, filter(os.path.islink, found)))
    )


@lru_cache(maxsize=4096)
def _coverage(patterns: Patterns, names: _Names) -> Coverage:
    return Coverage(
        next((p.text for p in patterns.local_only if _keeps(p, names)), None),
        next((p.text for p in patterns.exclude if _keeps(p, names)), None),
        next((p.text for p in patterns.sync if _lets_go(p, names)), None),
        frozenset(remote for remote, p in patterns.remotes if _sends(p, names)),
        frozenset(remote for remote, p in patterns.remotes + patterns.removed if _keeps(p, names)),
    )


def _sends(pattern: Pattern, names: _Names) -> bool:
    """Whether a remote's ``for`` pattern covers the checkout's present path or origin.

    A former path does not count. Nor does an orphan's slug, which ``~/acme-x`` and ``~/acme/x``
    have in common.
    """
    if names.present is None:
        return False
    path, origin = names.present
    return _lets_go(pattern, _Names((path,), (origin,) if origin else (), (), False, None))


def _keeps(pattern: Pattern, names: _Names) -> bool:
    """Whether the pattern covers any name that the checkout has had, in any case or spelling."""
    origins = {one for known in names.origins + names.addresses for one in spellings(known)}
    places = set(map(folded, (*names.paths, *origins)))
    forms = {unicodedata.normalize(form, path) for path in pattern.paths for form in ("NFC", "NFD")}
    slugs = [_slug(path).lower() for path in names.paths if names.is_orphan]
    return (
        any(_covers(folded(path), place) for path in pattern.paths for place in places)
        or any(_covers(folded(p), folded(o)) for p in spellings(pattern.origin) for o in origins)
        or any(_covers_slug(path.lower(), slug) for path in forms for slug in slugs)
    )


def _lets_go(pattern: Pattern, names: _Names) -> bool:
    """Whether the pattern, exactly as it is written, covers a path or origin of the checkout."""
    slugs = [_slug(path) for path in names.paths if names.is_orphan]
    return (
        any(_covers(path, place) for path in pattern.paths for place in names.paths + names.origins)
        or any(_covers(pattern.origin, origin) for origin in names.origins)
        or any(_covers_slug(path, slug) for path in pattern.paths for slug in slugs)
    )


def folded(text: str) -> str:
    return unicodedata.normalize("NFC", unicodedata.normalize("NFD", text).casefold())


def _covers(pattern: str, text: str) -> bool:
    """A pattern that is not absolute may start at any directory: ``acme`` or ``acme/*``."""
    pattern, text = pattern.rstrip("/"), f"/{text.lstrip('/')}/"
    start = "" if pattern.startswith("/") else "*/"
    return text.startswith(f"{pattern}/") or fnmatchcase(text, f"{start}{pattern}/*")


def _slug(folder: str) -> str:
    return Path(folder).parent.name


def _covers_slug(pattern: str, slug: str) -> bool:
    """Whether the pattern covers a slug, which may be all that is known of an orphan's path."""
    pieces = re.split(r"([*?])", pattern.rstrip("/"))
    spelt = "".join(piece if piece in "*?" else slug_of(piece) for piece in pieces)
    start = "" if pattern.startswith("/") else "*-"
    return fnmatchcase(f"{slug}-", f"{start}{spelt}-*")
