"""Where erased text may remain, so that ``forget`` calls nothing erased that is not."""

import contextlib
import os
from collections import Counter
from collections.abc import Collection, Iterator
from pathlib import Path

from memsync.clients.checkout import RULES
from memsync.errors import MemsyncError
from memsync.folder.scan import TOO_LARGE, list_folder
from memsync.history.selection import places_of
from memsync.notes.names import is_ignored
from memsync.projects import outgoing
from memsync.projects.lookup import handle
from memsync.projects.registry import StoredHome, plain_name
from memsync.store import layout, records
from memsync.store.layout import Branch
from memsync.store.tracing import MOVE_MARK
from memsync.sync.attention import command
from memsync.sync.scrubbing import Target
from memsync.sync.transaction import Transaction


def has_remote(tx: Transaction, branch: Branch) -> bool:
    stored = tx.snapshot.stored_home(branch)
    return bool(stored and tx.settings.all_remotes.keys() & set(stored.held_by))


def holders(tx: Transaction, branches: Collection[Branch]) -> set[str]:
    """The remotes that have had these projects, or may have got them from another machine."""
    now, found = tx.snapshot, set[str]()
    for branch in branches:
        stored = now.stored_home(branch)
        if not (stored and now.has_followed(branch)):
            return set(tx.settings.all_remotes)
        found.update(stored.held_by, filter(None, [stored.remote, now.home(branch).remote]))
    return found


def unreached(tx: Transaction, branches: Collection[Branch]) -> tuple[str, ...]:
    now, names = tx.snapshot, set()
    for branch in branches:
        stored, move = now.stored_home(branch) or StoredHome(), now.moves.get(branch.id)
        # A remote that it has left may have been told to erase its copy.
        holders = (
            {stored.remote} & set(stored.held_by) if move and move.erases_copy else stored.held_by
        )
        names |= {plain_name(one) for one in holders if one and one not in now.policy.remotes}
        if not now.has_followed(branch):
            there = now.facts(branch).elsewhere
            names.add(there.name if there and there.name else "the remote that it has moved to")
    return tuple(sorted(names))


def foreign_copies(tx: Transaction, branches: Collection[Branch]) -> tuple[str, ...]:
    """As after a move with ``--keep-copy``, made before this machine was set up."""
    return tuple(
        name
        for name in tx.settings.all_remotes
        if any(
            tx.store.tip(layout.mirror_of(name) + member.name)
            and not outgoing.has_had(tx.snapshot, name, member.id)
            for branch in branches
            for member in tx.catalog.family(branch)
        )
    )


def once_part_of(tx: Transaction, branch: Branch) -> Iterator[tuple[str, str]]:
    keys = {member.key for member in tx.catalog.family(branch)}
    for other in tx.catalog.living():
        left = (one.left for one in other.of_kind(records.Apart) if one.project in keys)
        recorded = {one.checkout for one in other.checkouts}  # a cut drops those that have left
        if other.branch.key not in keys and any(map(recorded.intersection, left)):
            yield other.label, command("forget", handle(tx.catalog, other), "--keep-notes")


def was_in_unseen_project(erased: list[Target]) -> bool:
    """Whether the other end of one of the note's moves is in no project here."""
    ends = {
        (mark, one.branch) for one in erased for mark in one.marks if mark.startswith(MOVE_MARK)
    }
    return 1 in Counter(mark for mark, _ in ends).values()


def rules_like(tx: Transaction, erased: list[Target]) -> tuple[Path, ...]:
    files: list[Path] = []
    for target in erased:
        checkouts = filter(None, (one.path for one in tx.snapshot.checkouts_in(target.branch)))
        places = [tx.paths.client / "rules", *(path / RULES for path in checkouts)]
        rules = (place / name for place in places for name in sorted(target.names))
        files += filter(os.path.isfile, rules)
    return tuple(dict.fromkeys(files))


def all_names(tx: Transaction, branch: Branch) -> list[str]:
    """Of a project's notes, with those that are held, or too large to be recorded."""
    names = set(tx.notes(branch))
    for folder in places_of(tx.catalog, tx.registry, branch).folders:
        with contextlib.suppress(OSError, MemsyncError):  # its recorded notes are still looked for
            notes, skipped = list_folder(folder, tx.registry.only(tx.registry.folders[folder]))
            names.update(name for name in skipped if skipped[name] == TOO_LARGE)
            names.update(notes.keys() - {one.path for one in tx.registry.folders[folder].strays})
    return sorted(names)


def copies_beside(files: Collection[Path]) -> Iterator[Path]:
    """An editor's copies, such as ``a.md~`` and ``.a.md.swp``. No pass reads or removes them."""
    known = set(files)
    for directory in dict.fromkeys(file.parent for file in files):
        for copy in sorted(directory.glob("*.md?*")):
            original = directory / (copy.name.lstrip(".#").rpartition(".md")[0] + ".md")
            if original in known and is_ignored(copy.name, depth=1):
                yield copy
