"""Finding the held note that the user means."""

import os
from pathlib import Path
from typing import NamedTuple

from memsync.errors import MemsyncError
from memsync.notes import front_matter
from memsync.notes.secrets import Secret, redact
from memsync.notes.text import decode, repair
from memsync.passes.holding import new_secrets
from memsync.store.catalog import Project
from memsync.sync.state import State


class Held(NamedTuple):
    folder: Path
    note: str
    name: str | None  # in its front matter
    secrets: list[Secret]


def find_held(state: State, wanted: str, project: Project | None, cwd: Path) -> Held:
    held = _held_notes(state, project)
    path, part = Path(os.path.realpath(cwd / wanted)), wanted.removeprefix("./")
    exact = [h for h in held if path == h.folder / h.note or part in (h.note, h.note[:-3], h.name)]
    folded = repair(part).casefold()
    found = exact or [h for h in held if part and folded in repair(h.note).casefold()]
    if len({frozenset(secret.fingerprint for secret in h.secrets) for h in found}) == 1:
        return found[0]
    listed = redact(", ".join(str(h.folder / h.note) for h in found or held))
    if found:
        raise MemsyncError(f"{wanted!r} could be any of these held notes: {listed}. Give its path.")
    others = f"These are: {listed}." if held else "No note is."
    raise MemsyncError(f"{wanted!r} is not held. {others}", fix="memsync status")


def _held_notes(state: State, project: Project | None) -> list[Held]:
    store, found = state.store, []
    for folder, entry in state.registry.folders.items():
        branch = entry.branch and state.catalog.resolve(entry.branch)
        if branch is None or (project and branch != project.branch) or not folder.is_dir():
            continue
        versions = store.files(store.tip(branch.held_ref))
        disk = (
            state.passes.scanner.scan(folder, state.clock(), state.only(entry)).files
            if versions
            else {}
        )
        for note in sorted(versions.keys() & disk.keys()):
            if store.has(disk[note].blob):
                data, shared = store.read(disk[note].blob), [state.notes(branch).get(note)]
                if secrets := new_secrets(store, note, data, state.registry.allowed, shared):
                    name = front_matter.fields(decode(data) or "").get("name")
                    found.append(Held(folder, note, name, secrets))
    return found
