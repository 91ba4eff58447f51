"""What memsync did against a person's action, kept on this machine so that they can insist.

Each is a pair of commits: the notes as the person would have them, and then as memsync left them.
So ``memsync restore --undo`` of the second is the command that insists.
"""

from collections.abc import Collection, Iterable, Iterator
from itertools import takewhile
from typing import NamedTuple

import pygit2

from memsync.store import ancestry, messages
from memsync.store.layout import Branch
from memsync.store.repository import Edits, Files, Store, difference
from memsync.store.writer import Writer

REFILLED = "refilled"  # all notes were removed at once, and came back
BACKUP = "backup"  # old versions were put in the folder, and it caught up again
STALE_WRITE = "stale_write"  # a writer had not seen what had just arrived, which was put back
DROPPED = "dropped"  # likewise, but later. There the edit stands, and undoing brings the text back
ROLLED_BACK = "rolled_back"  # earlier versions were saved over later ones. They stand too
_REPLACED = "Saved-Over"


class Overruling(NamedTuple):
    kind: str
    commit: str
    time: float
    notes: Collection[str]  # those that it changed
    replaced: Collection[str]  # where a save stands, the blobs that it was made over


def add(
    writer: Writer, branch: Branch, kind: str, wanted: Edits, replaced: Iterable[str] = ()
) -> None:
    """``wanted`` is how some notes would be, had the person's action stood."""
    if not wanted:
        return
    store, ref = writer.store, branch.overruled_ref
    files, last = store.files(store.tip(branch.ref)), store.tip(ref)
    wanted = {path: blob for path, blob in wanted.items() if files.get(path) != blob}
    if wanted:
        theirs = {path: blob for path, blob in wanted.items() if blob}
        ours = {path: files[path] for path in wanted if path in files}
        first = writer.commit(last, "As it was wanted", difference(store.files(last), theirs))
        said = [(_REPLACED, " ".join(replaced) or None)]
        edits = difference(theirs, ours)
        second = writer.commit(first, "As it was left", edits, action=kind, trailers=said)
        store.move(ref, second)


def standing(store: Store, branch: Branch, tip: str, since: float) -> Iterator[Overruling]:
    """Newest first, without those that have been undone, or that no longer make a difference."""
    if not (last := store.tip(branch.overruled_ref)) or store.commit(last).commit_time < since:
        return
    files = store.files(tip)
    subjects = {commit.message.partition("\n")[0] for commit in _since(store, tip, since)}
    for commit in _since(store, last, since):
        trailers, name = messages.trailers(commit.message), str(commit.id)
        kind, replaced = trailers.get("Action"), trailers.get(_REPLACED, "").split()
        if kind and undo_subject(name) not in subjects:
            changed = ancestry.changed(commit.parents[0], commit)
            if any(
                files.get(path) != wanted and (path in files or not left)
                for path, (wanted, left) in changed.items()
            ):
                yield Overruling(kind, name, commit.commit_time, sorted(changed), replaced)


def wanted_by(store: Store, overruling: Overruling) -> Files:
    return store.files(str(store.commit(overruling.commit).parent_ids[0]))


def filled_everything(store: Store, overruling: Overruling, tip: str) -> bool:
    """Whether the project has only the notes that were put back, so that insisting empties it."""
    return not wanted_by(store, overruling) and store.files(tip) == store.files(overruling.commit)


def find(store: Store, branch: Branch, prefix: str) -> str | None:
    """The commit of the one that starts like this."""
    last = store.tip(branch.overruled_ref)
    past = store.commits(last) if last else ()
    found = (str(one.id) for one in past if "Action" in messages.trailers(one.message))
    return next((commit for commit in found if commit.startswith(prefix)), None)


def undo_subject(*commits: str) -> str:
    return f"Undo {'..'.join(dict.fromkeys(commit[:7] for commit in commits))}"


def _since(store: Store, tip: str, since: float) -> Iterator[pygit2.Commit]:
    return takewhile(lambda commit: commit.commit_time >= since, store.commits(tip))
