"""The user's answers to findings: a change to the notes, or "keep"."""

import contextlib
import os
from collections.abc import Collection, Iterable
from pathlib import Path

from memsync.config.paths import Paths
from memsync.history import archiving, editing
from memsync.history.plans import Plan, follow_descriptions
from memsync.history.project import History
from memsync.merge.disagreements import Keep, resolve, rivals_in
from memsync.notes.index import INDEX, is_index, without_entries
from memsync.review import findings
from memsync.review.contradictions import corrected
from memsync.review.findings import Finding
from memsync.system import disk
from memsync.units import count

# The changes that a review can make, once the user has asked for one.


ACTION = "review"


def delete(history: History, finding: Finding) -> Plan | None:
    """Plan to delete the note and its index line, or only the line if that is a dead link."""
    if finding.kind in (*findings.OF_A_PROJECT, findings.CONTRADICTION):
        return None
    if not is_index(finding.note):
        plan = Plan(history, f"Delete {finding.note}", ACTION)
        editing.remove(plan, finding.note)
        return plan
    if finding.kind != findings.DEAD_LINK:
        return None
    plan = Plan(history, f"Take {finding.others[0]} out of {finding.note}", ACTION)
    plan.put(finding.note, without_entries(plan.read(plan.files[finding.note]), finding.others))
    return plan if plan.edits else None


def add(history: History, finding: Finding) -> Plan | None:
    """Plan to add a line for the note, after the last entry of the nearest index."""
    if finding.kind != findings.UNINDEXED:
        return None
    plan = Plan(history, f"Add {finding.note} to {INDEX}", ACTION)
    editing.list_note(plan, finding.note)
    return plan if plan.edits else None


def archive(history: History, finding: Finding) -> Plan | None:
    if finding.kind != findings.CROWDED or not finding.others:
        return None
    plan = Plan(history, f"Archive {count(len(finding.others), 'note')}", "archive")
    archiving.archive(plan, finding.others)
    return plan


def settle(history: History, finding: Finding, keep: Keep) -> Plan | None:
    if finding.kind == findings.CONTRADICTION and keep != "both":
        (older, newer), is_newer = finding.sides, keep == "newer"
        note = finding.note if is_newer else finding.others[0]
        wrong, right = (older, newer) if is_newer else (newer, older)
        plan = Plan(history, f"Correct {note}", ACTION)
        editing.change_text(plan, note, lambda text: corrected(text, wrong, right))
        follow_descriptions(plan)
        return plan if plan.edits else None
    if finding.kind != findings.DISAGREEMENT:
        return None
    data = history.read(history.files.get(finding.note))
    if keep == "older" and rivals_in(data):
        return None  # there are several, and `memsync resolve` asks which
    return resolution(history, finding.note, keep)


def resolution(
    history: History,
    note: str,
    keep: Keep,
    chosen: Collection[int] = (),
    only: Collection[int] = (),
) -> Plan:
    plan = Plan(history, f"Resolve {note}, keeping {keep}", action="resolve")
    plan.put(note, resolve(plan.read(plan.files[note]), keep, chosen, only=only))
    return plan


# The findings that the user answered with "keep": a file for each project, a hash on each line.
#
# A later line with a dash before the hash takes that answer back.


_TAKEN_BACK = "-"


def read_kept(paths: Paths, project_ids: Iterable[str]) -> set[str]:
    found: set[str] = set()
    for project_id in project_ids:
        with contextlib.suppress(FileNotFoundError):
            for line in _file(paths, project_id).read_text(errors="replace").split():
                if line.startswith(_TAKEN_BACK):
                    found.discard(line.removeprefix(_TAKEN_BACK))
                else:
                    found.add(line)
    return found


def keep(paths: Paths, project_id: str, fingerprint: str) -> None:
    """Append the answer, so that two reviews lose nothing and a torn write spoils one line."""
    file = _file(paths, project_id)
    disk.make_private_directory(file.parent)
    with open(os.open(file, os.O_WRONLY | os.O_APPEND | os.O_CREAT, 0o600), "w") as opened:
        opened.write(f"\n{fingerprint}")
        opened.flush()
        os.fsync(opened.fileno())
    disk.flush_directory(file.parent)


def take_back(paths: Paths, project_id: str, fingerprint: str) -> None:
    keep(paths, project_id, _TAKEN_BACK + fingerprint)


def _file(paths: Paths, project_id: str) -> Path:
    return paths.kept / project_id
