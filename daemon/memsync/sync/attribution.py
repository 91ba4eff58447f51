"""Remembering which client wrote a version of a note, until some process records it.

The MCP server writes the file, but the service may be what commits it. So the client's name is left
in the read model under the version's blob id, for the commit's ``Client`` trailer.
"""

from collections.abc import Iterable

from memsync import readmodel
from memsync.paths import Paths

_KEPT = 500
_WRITERS = readmodel.Kind(readmodel.ACTIVITY, "writers", dict[str, str])


def attribute(paths: Paths, blobs: Iterable[str], client: str) -> None:
    known = clients(paths) | dict.fromkeys(blobs, client)
    _WRITERS.write(paths, "", dict(list(known.items())[-_KEPT:]))


def clients(paths: Paths) -> dict[str, str]:
    """The name of the client that wrote each recent version, by its blob id."""
    return _WRITERS.read(paths) or {}
