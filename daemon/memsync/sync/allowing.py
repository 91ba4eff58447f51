"""``allow``: finding the note that the user means, and letting it through."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from memsync.errors import MemsyncError
from memsync.folder.scan import read_file
from memsync.notes import front_matter
from memsync.notes.secrets import redact
from memsync.notes.text import decode, repair
from memsync.store.catalog import Project
from memsync.store.layout import Branch
from memsync.sync import earlier_secrets, local_files
from memsync.sync.transaction import Transaction


class Held(NamedTuple):
    branch: Branch
    folder: Path  # relative, if only the project's history has the note
    note: str
    name: str | None  # in its front matter
    fingerprints: frozenset[str]


def allow(tx: Transaction, held: Held) -> None:
    tx.registry.allow(held.branch.id, held.note, held.fingerprints)
    earlier_secrets.allow(tx, held.branch, held.note)


def find_held(tx: Transaction, wanted: str, project: Project | None, cwd: Path) -> Held:
    held = list(_held_notes(tx, project))
    on_disk = {(one.branch, one.note) for one in held}
    held += (one for one in _in_history(tx, project) if (one.branch, one.note) not in on_disk)
    path, part = Path(os.path.realpath(cwd / wanted)), wanted.removeprefix("./")
    exact = [
        h
        for h in held
        if path == h.folder / h.note or wanted == h.note or part in (h.note, h.note[:-3], h.name)
    ]
    folded = repair(part).casefold()
    found = exact or [h for h in held if part and folded in repair(h.note).casefold()]
    # One note can be held in several folders of its project.
    if len({(h.branch, h.note, h.fingerprints) for h in found}) == 1:
        return found[0]
    listed = redact(", ".join(str(h.folder / h.note) for h in found or held))
    if found:
        raise MemsyncError(f"{wanted!r} could be any of these held notes: {listed}. Give its path.")
    others = f"These are: {listed}." if held else "No note is."
    raise MemsyncError(f"{wanted!r} is not held. {others}", fix="memsync status")


def _held_notes(tx: Transaction, project: Project | None) -> Iterator[Held]:
    for folder, entry in tx.registry.folders.items():
        branch = entry.branch and tx.catalog.resolve(entry.branch)
        if branch is None or (project and branch != project.branch) or not folder.is_dir():
            continue
        is_left_alone = entry.untracked or tx.snapshot.is_excluded(
            tx.registry.checkouts[entry.checkout]
        )
        if tx.store.tip(branch.held_ref) and not is_left_alone:
            for replica in filter(None, (tx.replica(folder), local_files.replica_of(tx, folder))):
                for note, secrets in sorted(tx.passes.held(replica).items()):
                    text = decode(read_file(replica.folder / note)[0]) or ""
                    name = front_matter.fields(text).get("name")
                    fingerprints = frozenset(secret.fingerprint for secret in secrets)
                    yield Held(branch, replica.folder, note, name, fingerprints)


def _in_history(tx: Transaction, project: Project | None) -> Iterator[Held]:
    for one in [project] if project else tx.catalog.living():
        for found in earlier_secrets.of_project(tx, one.branch):
            yield Held(one.branch, Path(one.name), found.note, None, frozenset(found.fingerprints))
