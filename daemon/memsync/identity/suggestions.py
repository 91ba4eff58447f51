"""Evidence that is too weak to join two projects, but strong enough to ask. Pure."""

import re
from collections.abc import Collection, Mapping

from memsync.identity.evidence import Evidence, digest
from memsync.identity.origin import is_network
from memsync.notes.index import INDEX


def likeness(
    lost: Evidence, notes: Mapping[str, str], home: Evidence, its_notes: Mapping[str, str]
) -> tuple[float, str] | None:
    """How likely a checkout is the home of notes whose own is gone, and the reason in words."""
    if is_network(lost.address) and is_network(home.address):
        return None
    names = notes.keys() - {INDEX}
    common = names & its_notes.keys()
    equal = sum(notes[name] == its_notes[name] for name in common)
    if len(common) * 2 >= len(names) and (equal or len(common) >= 3):
        return 2 + (len(common) + equal) / len(names), "look like those of"
    if lost.root and lost.root == home.root:
        return 2, "are from the same history as"
    if _words(lost.name) == _words(home.name):
        return 1.5, "are from a checkout with the same name as"
    if len(home.name) > 3 and _words(home.name) in _words(lost.name):
        return 1, "are from a checkout with a name like"
    return None


def may_be_one(one: Evidence, other: Evidence) -> bool:
    """Whether two machines' checkouts have the same root commit and name, as in rule 3.

    That rule also demands that neither has another candidate. Where one has, ``status`` asks.
    """
    return (
        one.machine_id != other.machine_id
        and one.root is not None
        and (one.root, one.name) == (other.root, other.name)
        and not (is_network(one.address) and is_network(other.address))
    )


def shared_remote(remotes: Collection[str], other: Evidence) -> str | None:
    """Which of a checkout's remotes is another's origin, or is any remote of one that has none."""
    theirs = telling_remotes(other)
    return next((remote for remote in remotes if digest(remote) in theirs), None)


def telling_remotes(one: Evidence) -> set[str]:
    """Digests of the remotes that say what a checkout is: its origin, or else all that it has.

    With an origin the others are left out, since two copies of a template share the template's.
    """
    return {digest(one.address)} if one.address else set(one.remotes)


def _words(name: str) -> str:
    return " " + " ".join(re.findall(r"[^\W_]+", name.casefold())) + " "
