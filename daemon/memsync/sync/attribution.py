"""Which client wrote a version that waits in its folder, for whichever process then records it."""

from collections.abc import Iterable

from memsync import readmodel
from memsync.paths import Paths

_KEPT = 500


def attribute(paths: Paths, blobs: Iterable[str], client: str) -> None:
    known = clients(paths) | dict.fromkeys(blobs, client)
    readmodel.write(paths, readmodel.WRITERS, "", dict(list(known.items())[-_KEPT:]))


def clients(paths: Paths) -> dict[str, str]:
    """By blob."""
    return dict(readmodel.read(paths, readmodel.WRITERS) or {})
