"""Where the prompts behind changes are kept: a ref for each project, which is never pushed.

Its tree has one JSON file for each version of a note, with ``note``, ``blob``, ``conversation``,
``excerpt`` and ``client``. ``history/reasons.py`` makes and reads them.
"""

import json
from collections.abc import Collection, Iterator

import pygit2

from memsync.notes.blobs import blob_id
from memsync.store.records import Record
from memsync.store.repository import Store
from memsync.store.writer import Writer

WHY = "refs/local/why/"


def path_of(note: str, blob: str) -> str:
    name = blob_id(json.dumps([note, blob]).encode())
    return f"{name[:2]}/{name[2:]}"


def stored(store: Store, key: str) -> Iterator[Record]:
    if tip := store.tip(WHY + key):
        for directory in store.commit(tip).tree:
            yield from (json.loads(file.read_raw()) for file in directory.peel(pygit2.Tree))


def write(
    writer: Writer, key: str, reasons: Collection[Record], subject: str, *, after: str | None
) -> None:
    """Add them to the commit ``after``. With None, they are all that is left, in the past too."""
    store = writer.store
    files = {
        path_of(one["note"], one["blob"]): store.add_blob(json.dumps(one).encode())
        for one in reasons
    }
    commit = store.add_commit(
        [after] if after else [],
        files,
        f"{subject}\n",
        machine=writer.author.machine,
        written=writer.now,
        recorded=writer.now,
    )
    store.move(WHY + key, commit)
