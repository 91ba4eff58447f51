"""What is known about a checkout."""

import hashlib
from functools import lru_cache
from typing import NamedTuple


class Sighting(NamedTuple):
    """What one look at a directory on this machine found."""

    path: str
    origin: str | None = None
    root: str | None = None  # the first-parent root commit; a shallow clone has none
    head: str | None = None
    branch: str | None = None
    directory: str | None = None  # the birthmarks of the directory and of its git directory
    repository: str | None = None
    has_git: bool = False
    is_blank: bool = False  # no git, and nothing but dot entries
    is_cut_off: bool = False  # its repository is out of reach, so it may have any origin
    mount: str = "/"
    stamp: str = ""  # while this is unchanged, so is the rest
    addresses: tuple[str, ...] = ()  # every remote's, in every spelling. They stay on this machine
    configs: tuple[str, ...] = ()  # the files that git read its settings from
    remote: str | None = None  # with no origin, the one remote that stands in for it
    remotes: tuple[str, ...] | None = None  # all that it has; None if an older memsync looked
    is_late: bool = False  # it had a project before an upgrade let memsync see its address

    @property
    def address(self) -> str | None:
        return self.origin or self.remote

    @property
    def born(self) -> float:
        """When it was made; 0 where the file system does not say."""
        return float((self.repository or self.directory or "0:0").partition(":")[2])


class Unreadable(NamedTuple):
    """A directory that is there, and of which it is not known what it is."""

    reason: str


class Evidence(NamedTuple):
    """What the machines tell each other of a checkout."""

    checkout: str
    machine_id: str
    name: str
    origin: str | None = None
    root: str | None = None
    place: str | None = None  # its path relative to home, if it has no commit and no origin
    remote: str | None = None  # what stands in for an origin
    is_late: bool = False  # then that remote joins no two projects
    remotes: tuple[str, ...] = ()  # with neither of those, a digest of each of its remotes

    @property
    def address(self) -> str | None:
        return self.origin or self.remote

    def with_sighting(self, seen: Sighting) -> "Evidence":
        origin = None if seen.is_late else seen.origin
        return self._replace(
            origin=origin,
            root=seen.root,
            remote=None if origin else seen.address,
            is_late=seen.is_late,
            remotes=() if seen.address else tuple(sorted(map(digest, seen.remotes or ()))),
        )


@lru_cache(maxsize=4096)
def digest(address: str) -> str:
    """Enough to know an address again, without telling it."""
    return hashlib.sha256(address.encode(errors="replace")).hexdigest()[:16]
