"""The branch that says which format a store or a remote has."""

from pathlib import Path

from memsync.errors import MemsyncError
from memsync.store import layout
from memsync.store.repository import REGULAR, Store

REF = layout.HEADS + layout.FORMAT_BRANCH
README = """\
# A memsync repository

It holds the history of Claude Code's memory notes, one branch for each project.
You need only git to read it:

    git branch --all                               # the projects
    git switch projects/NAME-ID                    # the notes are in memory/
    git log --follow --patch -- memory/NOTE.md     # one note's history

`records/` says which checkouts belong to a project. A branch under `retired/`
marks a project that was erased on purpose.
"""


class NewerFormat(MemsyncError):
    pass


def open_store(path: Path) -> Store:
    """Open the store, creating it if need be. The caller holds its lock."""
    store = Store(path) if path.exists() else Store.create(path)
    if tip := store.tip(REF):
        require_known_format(store, tip, "The store")
    else:
        files = {"format": f"{layout.FORMAT}\n", "README.md": README}
        edits = {name: store.add_blob(text.encode()) for name, text in files.items()}
        message = f"Start format {layout.FORMAT}\n"
        store.move(
            REF, store.add_commit([], edits, message, machine="memsync", written=1, recorded=1)
        )
    return store


def require_known_format(store: Store, commit: str, what: str) -> None:
    entry = store.entry(commit, "format")
    readable = entry is not None and entry.filemode in REGULAR
    number = store.read_note(str(entry.id)).strip() if entry is not None and readable else b""
    if number != b"%d" % layout.FORMAT:
        raise NewerFormat(
            f"{what} has a format that this version of memsync does not know. Upgrade memsync.",
            safe="It was left untouched.",
        )
