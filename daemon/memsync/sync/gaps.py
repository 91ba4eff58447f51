"""The account of what memsync knows of, and does not record or does not sync.

A pass lists every file that it left out, and the finder every folder. Each is a *gap* until it is
fixed, or the user has accepted it. ``status`` names all gaps and shows no tick, and on a
throw-away machine ``sync`` fails. A project whose home is in doubt is one too
(``attention.about_homes``).
"""

import glob
import os
from collections.abc import Iterator
from pathlib import Path

from memsync.clients import folders
from memsync.clients.checkout import ROOTS
from memsync.clients.folders import DIRECTORY_KEY, usual_folders
from memsync.errors import MemsyncError
from memsync.folder.replica import HELD, STRAY, Outcome
from memsync.folder.scan import NOT_REGULAR, SYMLINK, TEAM, TOO_LARGE, TRACKED
from memsync.health import Attention
from memsync.notes.causes import Cause, in_words
from memsync.notes.index import INDEX
from memsync.notes.names import LOCAL, as_argument
from memsync.notes.secrets import Secret, redact
from memsync.projects.finder import TOO_WIDE
from memsync.projects.lookup import handle
from memsync.projects.registry import IN_GIT, SHARED_SLUG
from memsync.store.catalog import Project
from memsync.sync.attention import MAX_OF_A_KIND, command, some
from memsync.sync.transaction import Transaction

UNRECORDED_FOLDER, CLOUD = "unrecorded_folder", "cloud_memory"

_ADVICE = {
    TOO_LARGE: "Split it, or move it out",
    NOT_REGULAR: "Move it out",
    SYMLINK: "Put the file itself there",
    TEAM: "Move your own notes out of it",
}


def in_folder(
    tx: Transaction, folder: Path, project: Project, checkouts: list[Path], outcome: Outcome
) -> Iterator[Attention]:
    """For a memory folder that has had its pass."""
    alone, where = tx.registry.folders[folder].alone, tx.paths.shorten(folder)
    claim = command("track", str(folder), "--checkout", str(checkouts[0])) if checkouts else None
    yield from in_files(tx, folder, project, outcome)
    if alone == SHARED_SLUG:
        message = (
            f"{' and '.join(map(tx.paths.shorten, checkouts))} share one folder, so it is "
            "recorded on this machine alone. Rename one of them, or give one its own "
            f"{DIRECTORY_KEY}. If the client only ever runs in the first:"
        )
        yield from _gap(tx, alone, folder, Attention(alone, project.name, message, claim))
    if alone == IN_GIT:
        is_inside = any(folder.is_relative_to(path) for path in checkouts)
        whose = "The checkout's own git" if is_inside else "A git repository"
        message = (
            f"{whose} tracks {where}, so it is recorded on this machine alone. To sync it, take it "
            "out of that repository with `git rm -r --cached`, and have git ignore it. To leave it "
            "to git:"
        )
        fix = command("accept", str(folder))
        yield from _gap(tx, alone, folder, Attention(alone, project.name, message, fix))
    if strays := [path for path, why in outcome.left_out.items() if why == STRAY]:
        message = _about_strays(tx, folder, project, strays)
        yield from _gap(tx, STRAY, folder, Attention("other_notes", project.name, message, claim))


def in_files(tx: Transaction, root: Path, project: Project, outcome: Outcome) -> list[Attention]:
    """For the files that a pass has left out of a folder, or of a checkout's local files."""
    held, skipped = [], []
    for note, why in outcome.left_out.items():
        if why == HELD:
            held.append(_about_held(tx, project, note, outcome.held[note]))
        elif why not in (STRAY, TRACKED) and _has_content(root, note, why):
            skipped += _about_skipped(tx, project, root / note.removeprefix(LOCAL), why)
    return held[:MAX_OF_A_KIND] + skipped[:MAX_OF_A_KIND]


def at_the_client(tx: Transaction) -> Iterator[Attention]:
    """For the folders that the client uses, and that get no pass."""
    for folder, refused in sorted(tx.finder.refused.items()):
        entry, users = tx.registry.folders.get(folder), map(tx.registry.at, refused.checkouts)
        is_excluded = any(one and tx.snapshot.is_excluded(one) for one in users)
        if not (is_excluded or (entry and entry.untracked) or tx.finder.is_wanted(folder)):
            need = _about_refused(tx, folder, refused.why, min(refused.checkouts, default=None))
            yield from _gap(tx, UNRECORDED_FOLDER, folder, need)


def in_former_folder(tx: Transaction, folder: Path) -> list[Attention]:
    """For one that no setting chooses any more, as when its worktree has been removed."""
    entry = tx.registry.folders.get(folder)
    if not entry or entry.untracked or tx.registry.only(entry) or folder in tx.finder.refused:
        return []
    owner = tx.registry.checkouts[entry.checkout]
    try:
        files = {} if tx.snapshot.is_excluded(owner) else tx.passes.scanner.scan(folder, 0).files
    except (OSError, MemsyncError):
        return []
    if all(tx.store.has(file.blob) for file in files.values()):
        return []
    need = _about_refused(tx, folder, "no setting chooses that folder any more", owner.path)
    return _gap(tx, UNRECORDED_FOLDER, folder, need)


def in_the_cloud(tx: Transaction) -> Iterator[Attention]:
    traces = {folders.cloud_trace_of(tx.paths, folder) for folder in usual_folders(tx.paths)}
    for place in sorted(filter(None, traces)):
        message = (
            f"{tx.paths.shorten(place)} has traces of the client's cloud memory. Notes that are "
            "kept there get no history, and reach no other machine through memsync. `/memory` in "
            "the client turns it off. If that is done, or is what you want:"
        )
        need = Attention(CLOUD, None, message, command("accept", str(place)))
        yield from _gap(tx, CLOUD, place, need)


def _gap(tx: Transaction, why: str, path: Path, need: Attention) -> list[Attention]:
    """Nothing, if the user has accepted that reason for this path or a directory above it."""
    accepted = tx.registry.accepted
    if any(why in accepted.get(str(place), ()) for place in (path, *path.parents)):
        return []
    return [need._replace(gap=why, path=str(path))]


def _has_content(root: Path, note: str, why: str) -> bool:
    """A link may lead nowhere, or be on the way to local files of which there are none."""
    if why != SYMLINK:
        return True
    below = [path for path in ROOTS if path.startswith(f"{note}/")]
    return any(os.path.exists(root / path) for path in below or [note])


def _about_held(tx: Transaction, project: Project, note: str, causes: list[Cause]) -> Attention:
    """It has no path, so it cannot be accepted: the next secret in that note would go unnamed."""

    def on_note(verb: str) -> str:
        return command(verb, as_argument(note), "--project", handle(tx.catalog, project))

    is_secret = any(isinstance(cause, Secret) for cause in causes)
    kind, harmless = ("secret", "no secret") if is_secret else ("suspect", "harmless")
    message = f"{redact(note)} {in_words(causes)}, and stays on this machine"
    if redact(note) != note:  # a command would show it
        message += " until that is removed or allowed"
        return Attention(kind, project.name, message, gap=HELD)
    edit = tx.paths.for_profile(on_note("edit"))
    message += f". Take it out with `{edit}`. If it is {harmless}, this lets it through:"
    return Attention(kind, project.name, message, on_note("allow"), gap=HELD)


def _about_skipped(tx: Transaction, project: Project, file: Path, why: str) -> list[Attention]:
    is_unreadable = why.startswith("it cannot be read")
    advice = "Make it readable, or move it out" if is_unreadable else _ADVICE.get(why, "Rename it")
    message = f"{tx.paths.shorten(file)} is not recorded: {why}. {advice}. To leave it so:"
    shown = file if redact(str(file)) == str(file) else file.parent
    need = Attention("skipped", project.name, redact(message), command("accept", str(shown)))
    return _gap(tx, why, file, need)


def _about_strays(tx: Transaction, folder: Path, project: Project, strays: list[str]) -> str:
    start = f"{tx.paths.shorten(folder)} still has {some(strays)}"
    if any(one.is_confined and one.path in strays for one in tx.registry.folders[folder].strays):
        return (
            f"{start}, forgotten or from a checkout with another home. They stay on this machine "
            f"even if edited, and you may delete them. If they all belong to {project.label}:"
        )
    return (
        f"{start} from another checkout or a forgotten project. Each joins {project.label} once it "
        "is edited. If they all belong here:"
    )


def _about_refused(tx: Transaction, folder: Path, why: str, checkout: Path | None) -> Attention:
    """It counts only while the folder has notes, which come without any look."""
    message = f"The notes in {tx.paths.shorten(folder)} are not recorded: {why}."
    there = str(folder)
    if why == TOO_WIDE:
        message += f" Give `{DIRECTORY_KEY}` another. To leave it so:"
        fix, notes = command("accept", there), INDEX
    elif checkout:
        message += f" If they are all notes of {tx.paths.shorten(checkout)}:"
        fix, notes = command("track", there, "--checkout", str(checkout)), "**/*.md"
    else:
        message += " To record them in this profile:"
        fix, notes = command("track", there), "**/*.md"
    return Attention(UNRECORDED_FOLDER, None, message, fix, about=f"{glob.escape(there)}/{notes}")
