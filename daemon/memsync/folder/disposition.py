"""What may be done with a file in a folder. The pass, ``allow`` and recall all go by this. Pure."""

from collections.abc import Collection, Iterable, Mapping
from enum import Enum, auto
from typing import NamedTuple

from memsync.notes.index import INDEX

ANY_NOTE = ""  # release 0.1.0 allowed a token and not a note, and that holds in its project


class Disposition(Enum):
    SHARED = auto()  # it is the project's, and goes wherever the project does
    HELD = auto()  # private, because it seems to hold a secret
    STRAY = auto()  # private, because it is another project's
    UNTOUCHABLE = auto()  # neither recorded, nor taken for deleted, nor overwritten


class Privacy(NamedTuple):
    """What is known of one folder's files beyond their content."""

    strays: Mapping[str, str] = {}  # another project's notes, with their blobs
    allowed: Mapping[str, Collection[str]] = {}  # by note, fingerprints that are no secrets
    # The strays that no edit releases. The index is released but for the lines with these hashes.
    confined: Mapping[str, Collection[str]] = {}

    def disposition(self, path: str, blob: str, fingerprints: Iterable[str]) -> Disposition:
        """Of a file that could be read. ``fingerprints`` are those of what looks like a secret."""
        if self.strays.get(path) == blob or (path in self.confined and path != INDEX):
            return Disposition.STRAY
        if all(self.allows(path, fingerprint) for fingerprint in fingerprints):
            return Disposition.SHARED
        return Disposition.HELD

    def allows(self, path: str, fingerprint: str) -> bool:
        return any(fingerprint in self.allowed.get(note, ()) for note in (path, ANY_NOTE))
