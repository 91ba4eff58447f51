"""Which of a project's changes must not be put in a folder until the user allows them.

Such a change *waits*. It is in the project's history, and its file stays as it was, with an older
base. That is so for text that is suspect, unless it was allowed on one of the user's machines. And
it is so for what a machine that is not trusted has done to the notes for every project.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

from memsync.folder.intake import Intake
from memsync.folder.marker import Marker
from memsync.folder.replica import Objection, Outcome, Replica
from memsync.folder.scan import read_file
from memsync.notes.causes import in_words
from memsync.notes.suspicion import AFTER_READING_OUTSIDE, Screened, Suspicion, suspicions_in
from memsync.store import ancestry, identities, messages
from memsync.store.repository import Store


class _Arrival(NamedTuple):
    path: str
    old: str | None  # the blob that the folder has
    new: str | None


def screen(
    store: Store, replica: Replica, intake: Intake, marker: Marker, tip: str, outcome: Outcome
) -> None:
    """Fill in what waits and what is suspect. The folder's edits have been recorded."""
    files, on_disk = store.files(tip), {path: file.blob for path, file in intake.public.items()}
    arrivals = [
        _Arrival(path, on_disk.get(path), files.get(path))
        for path in sorted(files.keys() | on_disk.keys())
        if on_disk.get(path) != files.get(path)
        if replica.covers(path) and not intake.is_untouchable(path)
    ]
    objections = [*_to_suspect_text(store, replica, tip, arrivals, outcome)]
    if replica.is_personal:
        objections += _to_untrusted_machines(store, replica, marker, tip, arrivals)
    for one in objections:
        if not replica.privacy.allows(one.path, one.fingerprint):
            outcome.waiting.setdefault(one.path, []).append(one)
    outcome.suspect = dict(_synced_before(replica, intake))
    held = {p: [one for one in its if isinstance(one, Suspicion)] for p, its in intake.held.items()}
    outcome.screened = Screened(
        {path: files.get(path, "") for path in outcome.waiting},
        {path: its[0].kind for path, its in (outcome.suspect | held).items() if its},
        tuple(sorted(one.fingerprint for its in held.values() for one in its)),
    )


def _sure(path: str, data: bytes) -> list[Suspicion]:
    return [one for one in suspicions_in(data, path) if one.kind not in AFTER_READING_OUTSIDE]


def _to_suspect_text(
    store: Store, replica: Replica, tip: str, arrivals: list[_Arrival], outcome: Outcome
) -> Iterator[Objection]:
    vouched = None
    for path, old, new in arrivals:
        found = _sure(path, store.read_note(new)) if new else []
        known = (
            {one.fingerprint for one in _sure(path, store.read_note(old))} if old and found else ()
        )
        for one in (one for one in found if one.fingerprint not in known):
            vouched = _allowed_elsewhere(store, replica, tip) if vouched is None else vouched
            if one.fingerprint in vouched:
                outcome.vouched.append((path, one.fingerprint))
            else:
                commit = _brought_by(store, tip, path, one.fingerprint)
                yield Objection(path, one.fingerprint, in_words([one]), commit)


def _brought_by(store: Store, tip: str, path: str, fingerprint: str) -> str | None:
    found = None
    for change in ancestry.changes(store, tip):
        if change.path == path and change.blob and not change.is_merge:
            suspect = _sure(path, store.read_note(change.blob))
            found = change.commit if fingerprint in {it.fingerprint for it in suspect} else found
    return found


def _allowed_elsewhere(store: Store, replica: Replica, tip: str) -> set[str]:
    return {
        fingerprint
        for commit in store.commits(tip)
        for fingerprint in messages.allowed(commit.message)
        if not replica.doubt_about(commit)
    }


def _to_untrusted_machines(
    store: Store, replica: Replica, marker: Marker, tip: str, arrivals: list[_Arrival]
) -> Iterator[Objection]:
    waited = replica.privacy.screened.waiting if replica.privacy.screened else {}
    commits = store.commits(tip) if arrivals else ()
    renames = [one for commit in commits for one in messages.renames(commit.message)]
    for base in {marker.base_of(one.path) for one in arrivals}:
        by_path = {one.path: one for one in arrivals if marker.base_of(one.path) == base}
        for commit in store.commits(tip, since=base):
            is_cut, doubt = bool(identities.replaced_by(commit)), replica.doubt_about(commit)
            if len(commit.parent_ids) > 1 or not (doubt or is_cut):
                continue
            changes = ancestry.changed(next(iter(commit.parents), None), commit)
            changes = {
                name: change for path, change in changes.items() for name in _names(path, renames)
            }
            for path in changes.keys() & by_path.keys():
                # A cut has all the notes as its machine's own, also one that was waiting.
                has_waited = waited.get(path) == changes[path][1]
                if (doubt or has_waited) and _still_shows(store, changes[path], by_path[path]):
                    words = f"was changed by {doubt or 'a machine that is not trusted'}"
                    fingerprint = f"change-{identities.of(store, commit)}"
                    yield Objection(path, fingerprint, words, None if is_cut else str(commit.id))


def _names(path: str, renames: list[messages.Rename]) -> set[str]:
    """The path, and those that it was renamed to. The newest rename comes first."""
    names = {path}
    for one in reversed(renames):
        if one.old in names:
            names.add(one.new)
    return names


def _still_shows(store: Store, change: tuple[str | None, str | None], arrival: _Arrival) -> bool:
    """Whether writing the arrival would do any of what the change did. It may have been undone."""
    before, after, old, new = (_pairs(store, blob) for blob in (*change, arrival.old, arrival.new))
    adds, removes = (after - before) & (new - old), (before - after) & (old - new)
    return change[1] == arrival.new or bool(adds or removes)


def _pairs(store: Store, blob: str | None) -> set[tuple[bytes, bytes]]:
    """Of words. A merge can change a line, but leaves most of these."""
    return set(pairwise([b"", *store.read_note(blob).split()])) if blob else set()


def _synced_before(replica: Replica, intake: Intake) -> Iterator[tuple[str, list[Suspicion]]]:
    """The suspect notes that the folder had when it was first screened, and still has."""
    privacy = replica.privacy
    if replica.is_checkout:
        return  # its files are never recalled
    for path in intake.public.keys() - intake.held.keys():
        if privacy.screened is None or path in privacy.screened.suspect:
            found = _sure(path, read_file(replica.folder / path)[0])
            if found := [one for one in found if not privacy.allows(path, one.fingerprint)]:
                yield path, found
