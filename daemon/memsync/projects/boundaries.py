"""What one machine's patterns mean on the others. Pure.

Say that the laptop sends ``git.acme.example`` to the remote ``acme``, and the workstation has only
``default``. The laptop's entry on the board of ``default`` has a hash of that pattern, and of the
owners whose projects it keeps apart. From those the workstation can tell that a checkout is
covered, or that it may be, and ``projects/homes.py`` then keeps its notes back. The patterns
themselves are not sent, since they name customers.
"""

import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from functools import lru_cache
from typing import NamedTuple

from memsync.config.paths import DEFAULT
from memsync.config.settings import is_remote_name
from memsync.projects.evidence import Evidence
from memsync.projects.origin import owner_of, spellings
from memsync.projects.patterns import Coverage, Pattern, Patterns, folded
from memsync.projects.registry import Checkout, Registry
from memsync.store import board
from memsync.store.board import fingerprint
from memsync.store.messages import one_line
from memsync.system.stored import JsonObject

# What a pattern names. A word, such as `acme`, may be part of a path or of an origin.
PATH, WORD, ORIGIN = "path", "word", "origin"

_WILDCARD = re.compile(r"(?:[*?]|\[[^\[\]]*\])+")


class Boundary(NamedTuple):
    """A pattern by which another machine keeps notes from ``default``, and that this one lacks."""

    pattern: str  # as `hashed` gives it
    machine: str
    kind: str
    remote: str = ""  # where it sends them; empty if it keeps them on that machine
    is_set_up: bool = False  # this machine has that remote, and `remote` is what it calls it
    is_in_use: bool = True  # its machine is not retired, and its remote was not removed


class Heard(NamedTuple):
    """What the other machines keep apart."""

    lacking: tuple[Boundary, ...] = ()
    kept: Mapping[str, str] = {}  # hashes of origins that they keep back, each with a machine
    owners: frozenset[str] = frozenset()  # hashes of those with a project that is kept apart
    exceptions: frozenset[str] = frozenset()  # and of origins that the user has sent to `default`

    def is_excepted(self, checkout: Checkout) -> bool:
        return bool(self.exceptions) and _hash_of_origin(checkout) in self.exceptions

    def widened(self, covered: Coverage, checkout: Checkout) -> Coverage:
        """With the remote that another machine's pattern sends this origin to, if it is set up."""
        origin = checkout.seen and checkout.seen.origin
        if not (self.lacking and origin) or self.is_excepted(checkout):
            return covered
        shared = (one for one in self.lacking if one.is_set_up and one.remote)
        remotes = {one.remote for one in shared if _covers(one.pattern, origin)}
        return covered._replace(remotes=covered.remotes | remotes)

    def covering(self, checkout: Checkout, place: str) -> Boundary | None:
        """A pattern that covers the checkout, at this path or by any address that it has had."""
        if not (checkout.seen and (self.lacking or self.kept)) or self.is_excepted(checkout):
            return None
        origins = {*checkout.addresses, *checkout.former_origins}
        return self._covering(_hash_of_origin(checkout), origins, place)

    def covering_theirs(self, theirs: Evidence) -> Boundary | None:
        """Likewise for another machine's checkout, of which less is known."""
        origin = fingerprint("origin", theirs.address or "")
        if not (self.lacking or self.kept) or origin in self.exceptions:
            return None
        place = f"~/{theirs.place}" if theirs.place else ""
        return self._covering(origin, [theirs.address] if theirs.address else [], place)

    def _covering(self, hashed_origin: str, origins: Iterable[str], place: str) -> Boundary | None:
        names = {place, *(one for origin in origins for one in spellings(origin))}
        found = [one for one in self.lacking if any(_covers(one.pattern, name) for name in names)]
        if machine := self.kept.get(hashed_origin):
            found.append(Boundary(hashed_origin, machine, PATH))
        return max(found, key=lambda one: one.kind == ORIGIN, default=None)

    @property
    def open_ended(self) -> Boundary | None:
        """A pattern that may be meant for more checkouts than it covers here."""
        found = (one for one in self.lacking if one.is_in_use and (one.kind != PATH or one.remote))
        return max(found, key=lambda one: bool(one.remote), default=None)


class Origins(NamedTuple):
    """What this machine does with the origins that it knows of."""

    apart: Collection[str]  # it keeps them from `default` in any way
    kept: Collection[str]  # `local_only` covers a checkout that has one
    exceptions: Collection[str]  # a pattern covers them, and the user sent them there all the same


def to_publish(patterns: Patterns, registry: Registry, origins: Origins) -> JsonObject:
    """For this machine's entry on the board of ``default``."""
    ids = {name: known.board.id or "" for name, known in registry.remotes.items()}
    published = {hashed(one): [_kind(one), "", "", False] for _, one in patterns.removed}
    for name, one in patterns.remotes:
        published[hashed(one)] = [_kind(one), name, ids.get(name, ""), True]
    for one in (*patterns.local_only, *patterns.exclude):
        published[hashed(one)] = [_kind(one), "", "", True]
    named = (pattern.origin for pattern in patterns.keeping if pattern.may_name_an_origin)
    return {
        "patterns": published,
        "owners": sorted(owner_hashes((*origins.apart, *named))) if published else [],
        "kept": sorted(fingerprint("origin", origin) for origin in origins.kept),
        "exceptions": sorted(fingerprint("origin", origin) for origin in origins.exceptions),
    }


def hear(patterns: Patterns, registry: Registry, remotes: Collection[str]) -> Heard:
    """What the other machines have published. It comes from a remote, so it may have any shape."""
    own = set(map(hashed, patterns.keeping))
    names = {known.board.id: name for name, known in registry.remotes.items() if name in remotes}
    others = registry.machines_at(DEFAULT)
    others.pop(registry.machine_id, None)
    lacking = [
        one._replace(is_in_use=one.is_in_use and registry.retired_since(machine) is None)
        for machine, entry in sorted(others.items())
        for one in _boundaries(entry, names)
        # With the same remote, each machine has its own paths for it.
        if one.pattern not in own and not (one.kind == PATH and one.is_set_up)
    ]

    def listed(key: str) -> dict[str, str]:
        lists = (entry for entry in others.values() if isinstance(entry.get(key), list))
        return {str(one): _name(entry) for entry in lists for one in entry[key]}

    return Heard(
        tuple(lacking), listed("kept"), frozenset(listed("owners")), frozenset(listed("exceptions"))
    )


def named_remotes(registry: Registry) -> dict[str, tuple[str, str]]:
    """By id, the named remotes that other machines have: what one calls it, and that machine."""
    found: dict[str, tuple[str, str]] = {}
    for machine, entry in registry.machines_at(DEFAULT).items():
        if machine != registry.machine_id:
            found |= {key: (name, _name(entry)) for _, _, name, key, _ in _published(entry) if key}
    return found


def hashed(pattern: Pattern) -> str:
    """The length and a hash of each stretch between its wildcards. It can still be matched."""
    text = pattern.origin if pattern.may_name_an_origin else pattern.text
    pieces = _WILDCARD.split(f"/{folded(text).removesuffix('/*').strip('/')}/")
    return " ".join(f"{len(piece)}:{fingerprint('pattern', piece)}" for piece in pieces)


def owner_hashes(origins: Iterable[str | None]) -> set[str]:
    return {fingerprint("owner", owner) for owner in map(owner_of, origins) if owner}


@lru_cache(maxsize=8192)
def _covers(pattern: str, name: str) -> bool:
    """Whether a path or an origin has all the stretches of a ``hashed`` pattern, in order."""
    text, start = f"/{folded(name).strip('/')}/", 0
    for piece in pattern.split():
        size, _, wanted = piece.partition(":")
        length = int(size) if size.isdecimal() and len(size) < 5 else len(text) + 1
        places = range(start, len(text) - length + 1)
        found = (at for at in places if fingerprint("pattern", text[at : at + length]) == wanted)
        if (at := next(found, None)) is None:
            return False
        start = at + length
    return bool(pattern)


def _kind(pattern: Pattern) -> str:
    if not pattern.may_name_an_origin:
        return PATH
    return ORIGIN if re.search("[./]", pattern.origin) else WORD


def _hash_of_origin(checkout: Checkout) -> str:
    return fingerprint("origin", (checkout.seen and checkout.seen.address) or "")


def _name(entry: JsonObject) -> str:
    return one_line(entry["name"])[:64]


def _boundaries(entry: JsonObject, names: Mapping[str | None, str]) -> Iterator[Boundary]:
    for pattern, kind, name, remote_id, is_in_use in _published(entry):
        remote = names.get(remote_id, name)
        remote = remote if is_remote_name(remote) else ""
        yield Boundary(pattern, _name(entry), kind, remote, remote_id in names, is_in_use)


def _published(entry: JsonObject) -> Iterator[tuple[str, str, str, str, bool]]:
    """A machine that is waiting for its upgrade says only which remotes its projects are on."""
    patterns = entry.get("patterns")
    if not isinstance(patterns, dict):
        remotes = {(name, key) for _, key, name in board.claims({"": entry}) if name}
        patterns = {name: [PATH, name, key, True] for name, key in sorted(remotes)}
    for pattern, about in patterns.items():
        match about:
            case [str(kind), str(name), str(remote_id), bool(is_in_use)]:
                yield pattern, kind, name, remote_id, is_in_use
