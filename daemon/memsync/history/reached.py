"""When each note last reached the model on this machine, for ``ls``.

It is kept in the read model, so a cleared cache and a ``forget`` both start it anew.
"""

from collections.abc import Iterable

from memsync import readmodel
from memsync.paths import Paths

_KIND = "reached"


def note(paths: Paths, notes: Iterable[tuple[str, str]], now: float) -> None:
    """Each is the key of a project, or the directory of team notes, and a note's name there."""
    entry = readmodel.Entry(None, int(now))
    readmodel.write_all(paths, ((_KIND, f"{owner}\0{name}", entry) for owner, name in notes))


def times(paths: Paths) -> dict[tuple[str, str], int]:
    found = ((key.partition("\0"), it.value) for key, it in readmodel.of_kind(paths, _KIND).items())
    return {(owner, name): time for (owner, _, name), time in found}
