"""Deciding whose a folder is, and what must happen before it can be passed. Pure.

Usually the answer is ``Keep``: the folder is in its checkout's project, as it was before. A
folder with its first note gets ``Create``. If another repository has taken the checkout's path,
``ChangeHands`` comes first, so that the old notes do not reach the new project.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from memsync.folder.marker import Marker
from memsync.projects.decisions import (
    Action,
    Assign,
    Bring,
    ChangeHands,
    Create,
    Inherit,
    Join,
    Keep,
    KeepErasedNotesPrivate,
    Register,
    WaitForFetch,
    destination,
)
from memsync.projects.registry import (
    ALONE,
    EARLIER,
    IN_GIT,
    SHARED_SLUG,
    Checkout,
    Folder,
    StoredHome,
)
from memsync.projects.snapshot import Snapshot
from memsync.store.layout import Branch


@dataclass(frozen=True)
class ObservedFolder:
    """What was observed of one folder."""

    folder: Path
    entry: Folder | None  # in the registry
    owners: list[str]  # the ids of the checkouts that use it; at least one
    marker: Marker | None = None
    exists: bool = True
    is_in_git: bool = False  # the checkout's own git tracks it
    has_notes: bool = False  # looked for only if it may need a new project
    can_be_filled: bool = False  # its owner's project has notes


def recover_folder(
    now: Snapshot, folder: Path, owners: list[str], marker: Marker
) -> Iterator[Action]:
    """Register a folder that the registry has lost, with the strays and home in its marker.

    Otherwise, deleting the data directory would upload notes that had been kept on this machine.
    """
    if marker.folder != str(folder):  # it was moved here, and its notes with it
        if marker.kept and marker.kept != ALONE:
            yield from (Bring(owner, StoredHome(kept=EARLIER)) for owner in owners)
        return
    entry = Folder(owners[0]).with_strays(marker.strays, None, is_recorded=False)
    yield Register(folder, entry.confining(marker.confined))
    # An excluded folder is not written, so its marker can be from before the pattern.
    is_excluded = any(now.is_excluded(now.checkouts[owner]) for owner in owners)
    kept = marker.kept or (EARLIER if is_excluded else None)
    home = StoredHome(marker.home, kept, (marker.home,) if marker.home else ())
    for branch in now.family(Branch(marker.project)):
        if branch.id not in now.stored or is_excluded:
            yield Inherit(branch.id, home)
    if marker.kept != ALONE:
        yield from (Bring(owner, home) for owner in owners if any(home))


def adopt_folder(now: Snapshot, seen: ObservedFolder) -> Iterator[Action]:
    """Keep the history of a folder whose checkout was unknown, which is an orphan's folder.

    If the registry has lost its project, the marker names it. If a checkout has turned up for the
    folder, as when the repository is cloned again, that checkout is put in the project.
    """
    owner = _owner(now, seen)
    last = now.checkouts[seen.entry.checkout] if seen.entry else owner
    if not last.is_orphan or (seen.entry and seen.entry.alone):
        return
    if last.branch is None:
        marker = seen.marker if seen.marker and seen.marker.folder == str(seen.folder) else None
        project = Branch(marker.project) if marker and marker.kept != ALONE else None
        if project and project in now.records and project.id not in now.ended:
            yield Assign(last.id, now.resolve(project), last.sequence)
        return
    project = now.resolve(last.branch)
    members = [member for member, branch in now.everyone.items() if branch == project]
    if last.id == owner.id or any(m.address or m.root or m.place for m in members):
        return  # nothing has turned up, or the user has linked it to something else
    if owner.branch is None or owner.branch not in now.records:
        yield Assign(owner.id, project, owner.sequence + 1)
    elif project in now.records and may_join(now, project, owner.branch):
        yield Join(project, owner.branch)


def may_join(now: Snapshot, one: Branch, other: Branch) -> bool:
    """Whether two projects may become one.

    They must have the same home, unless one of them only stays here until it is known whose it is.
    """
    doubts = (now.home(branch).doubt for branch in (one, other))
    is_undecided = any(doubt and doubt.allows_link for doubt in doubts)
    return is_undecided or destination(now, one) == destination(now, other)


def place_folder(now: Snapshot, seen: ObservedFolder, *, may_create: bool) -> Iterator[Action]:
    """The actions for one folder. If it is to get a pass, the last is ``Keep`` or ``Create``."""
    folder, owner, alone = seen.folder, _owner(now, seen), _why_alone(now, seen)
    entry = seen.entry or Folder(owner.id)
    if entry.branch and entry.branch.id in now.ended:
        return  # it was away when its project was forgotten, and is emptied first
    if not seen.exists and (entry.branch or alone or not seen.can_be_filled):
        return  # a folder that was removed is never made again, and an empty one not at all

    current = entry.branch and now.resolve(entry.branch)
    if alone:  # its project is its own, for as long as the reason stays the same
        wanted = current if entry.alone == alone else None
    else:
        wanted = owner.branch and now.resolve(owner.branch)
    is_excluded = any(now.is_excluded(now.checkouts[one]) for one in seen.owners)
    is_as_before = (entry.checkout, entry.alone) == (owner.id, alone)
    had_another_owner = entry.checkout != owner.id and now.checkouts[entry.checkout].seen
    if current:  # it has been recorded, and may now belong to another project
        changes_hands = current != wanted and not (is_excluded and is_as_before)
    else:  # it was never recorded, but may have what an excluded checkout wrote
        changes_hands = not alone and bool(entry.alone or had_another_owner)
    if changes_hands:
        yield ChangeHands(folder, owner.id, alone)
    elif seen.entry is None or not is_as_before:
        yield Register(folder, entry._replace(checkout=owner.id, alone=alone))
    if is_excluded:
        return  # it is neither recorded nor written

    if not alone and seen.marker and now.resolve(Branch(seen.marker.project)).id in now.ended:
        yield KeepErasedNotesPrivate(folder)
    if wanted and wanted in now.records:
        yield Keep(folder, wanted)
    elif seen.has_notes:  # the client makes an empty folder wherever it starts
        yield Create(folder, wanted) if may_create or alone else WaitForFetch(folder)


def _owner(now: Snapshot, seen: ObservedFolder) -> Checkout:
    """The checkout that counts as the folder's. Of several, it is the one that had it last."""
    last = seen.entry and seen.entry.checkout
    return now.checkouts[last if last and last in seen.owners else seen.owners[0]]


def _why_alone(now: Snapshot, seen: ObservedFolder) -> str | None:
    """Why the folder must have a history of its own that stays here, or None if it need not.

    Either unrelated checkouts share it, as ``~/a-b`` and ``~/a/b`` do, or git tracks its files.
    """
    owners = [now.checkouts[one] for one in seen.owners]
    if len({o.branch or (o.seen and o.seen.address) or o.id for o in owners}) > 1:
        return SHARED_SLUG
    return IN_GIT if seen.is_in_git else None
