"""Looking through notes for what has expired, gone stale or fallen out of the index."""

import time
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple, get_args

from memsync.api import notes
from memsync.api.changes import Changed, carry_out
from memsync.errors import MemsyncError
from memsync.history import reached, texts
from memsync.history.places import Places, held_notes
from memsync.history.plans import Plan
from memsync.history.project import History
from memsync.history.restore import NOTHING_CHANGED
from memsync.history.selection import Selection, select, select_recorded
from memsync.merge.resolve import Keep
from memsync.notes import front_matter
from memsync.notes.scopes import EVERYWHERE, PROJECT, TEAM
from memsync.review import findings, kept, remedies
from memsync.review.findings import DEAD_LINK, DUPLICATE, KINDS, Finding
from memsync.review.repeats import repeats
from memsync.review.survey import fingerprint, survey
from memsync.session import Session
from memsync.system.git import Git

__all__ = [
    "DEAD_LINK", "DUPLICATE", "KINDS", "PROJECT", "TEAM", "Finding", "Item", "Review",
    "edit", "keep", "remedy", "review", "still_open", "widen",
]  # fmt: skip

_OLDEST = 5  # of a project's stale notes, so that they do not bury the rest
_REMEDIES: dict[str, Callable[[History, Finding], Plan | None]] = {
    **{side: partial(remedies.settle, keep=side) for side in get_args(Keep)},
    "add": remedies.add,
    "delete": remedies.delete,
}


@dataclass(frozen=True)
class Item:
    finding: Finding
    project: str
    fix: str | None  # a command that helps
    _history: History
    _places: Places

    @property
    def project_label(self) -> str:
        return self._history.project.label

    @property
    def can_be_edited(self) -> bool:
        return bool(self._places.folders)

    @property
    def remedies(self) -> list[str]:
        """What ``remedy`` can do about it."""
        plans = {} if self.scope == TEAM else _REMEDIES
        return [name for name, plan in plans.items() if plan(self._history, self.finding)]

    @property
    def can_be_widened(self) -> bool:
        return "--everywhere" in self.finding.command

    @property
    def scope(self) -> str:
        return self._history.project.scope

    def excerpt(self, note: str, line: int | None = None) -> list[str]:
        """A note's lines from just before that one, or else from the start of its text."""
        text = texts.text_of(self._history.read(_blob(self._history, note))) or ""
        start = max(front_matter.split(text)[0].count("\n"), line - 3 if line else 0)
        start = min(start, line - 1) if line else start
        return [one for one in texts.lines_of(text)[start:] if one.strip()]


class Review(NamedTuple):
    items: list[Item]  # most pressing first
    kept: int  # how many are left out because they were answered with "keep"
    notes: int
    project: str | None  # the name of the one that was reviewed; None for all

    @property
    def pressing(self) -> list[Item]:
        """With only the oldest few of each project's stale notes."""
        counts: Counter[History] = Counter()
        shown = []
        for item in self.items:
            counts[item._history] += item.finding.kind == findings.STALE
            if counts[item._history] <= _OLDEST:
                shown.append(item)
        return shown


def review(
    session: Session,
    *,
    project: str | None = None,
    everywhere: bool = False,
    kinds: Collection[str] = (),
    with_kept: bool = False,
) -> Review:
    """The findings of these kinds, or of all. It changes no note."""
    return _gather(select(session, project, everywhere=everywhere), kinds, with_kept)


def keep(session: Session, item: Item) -> None:
    """Leave a finding out until its note changes."""
    history = item._history
    kept.keep(session.own_paths, history.project.branch.id, fingerprint(history, item.finding))


def remedy(session: Session, item: Item, name: str) -> Changed:
    """Carry out one of ``item.remedies``."""
    note = item.finding.note

    def make(chosen: Selection) -> Plan:
        is_same = _blob(chosen.only(), note) == _blob(item._history, note)
        if not (plan := is_same and _REMEDIES[name](chosen.only(), item.finding)):
            message = f"{note} changed while you were being asked."
            raise MemsyncError(message, safe=NOTHING_CHANGED, fix="memsync review")
        return plan

    return carry_out(session, make, item._history.project.branch.key)


def widen(session: Session, item: Item, confirm: Callable[[notes.Moving], None]) -> notes.Moved:
    """Move the note to ``everywhere``."""
    key = item._history.project.branch.key
    return notes.move(session, item.finding.note, None, project=key, confirm=confirm)


def edit(session: Session, item: Item, editor: Callable[[Path], None]) -> bool:
    """Hand the note's file to the editor, and record what that saved. Returns whether it did."""
    note = item.finding.note
    files = (folder / note for folder in item._places.folders)
    if (file := next((file for file in files if file.is_file()), None)) is None:
        raise MemsyncError(f"{note} is not on disk here.", fix="memsync sync")
    if item.scope == TEAM:
        before = file.read_bytes()
        editor(file)
        return file.read_bytes() != before
    try:
        editor(file)
    finally:
        with session.changing() as tx:
            blob = tx.notes(item._history.project.branch).get(note)
    return blob != _blob(item._history, note)


def still_open(session: Session, pending: list[Item], changed: Item) -> list[Item]:
    """A change can settle later findings of its project too."""
    branch = changed._history.project.branch
    if changed.scope == TEAM or all(item._history.project.branch != branch for item in pending):
        return pending
    now = _gather(select_recorded(session, branch.key), (), with_kept=True)
    fresh = {_identity(item): item for item in now.items}
    return [
        fresh.get(_identity(item), item)
        for item in pending
        if _identity(item) in fresh or item._history.project.branch != branch
    ]


def _gather(chosen: Selection, kinds: Collection[str], with_kept: bool) -> Review:
    items, put_by = [], 0
    for history, found in _findings(chosen, kinds or KINDS).items():
        project, places = history.project, chosen.places(history)
        family = [] if with_kept else chosen.catalog.family(project.branch)
        answered = kept.read_kept(chosen.session.own_paths, (member.id for member in family))
        for finding in found:
            if answered and fingerprint(history, finding) in answered:
                put_by += 1
            else:
                has_fix = finding.command and project.scope != TEAM  # git is how that is changed
                fix = chosen.command(project, *finding.command) if has_fix else None
                items.append(Item(finding, project.name, fix, history, places))
    items.sort(key=lambda item: list(KINDS).index(item.finding.kind))
    only = chosen.projects[0].label if chosen.is_one else None
    count = sum(history.project.notes for history in (*chosen.histories, *chosen.wider))
    return Review(items, put_by, count, only)


def _findings(chosen: Selection, kinds: Collection[str]) -> dict[History, list[Finding]]:
    reviewed, now = [*chosen.histories, *chosen.wider], time.time()
    git = Git(chosen.session.environment) if findings.OUTDATED in kinds else None
    recalled, found = reached.times(chosen.session.own_paths), {}
    for history in reviewed:
        has_checkout = history.project.scope != EVERYWHERE
        used = _used(chosen, history, recalled)
        places = chosen.places(history)
        found[history] = survey(history, places, now, git if has_checkout else None, used)
    if findings.REPEATED in kinds:
        known = {history.project.branch for history in reviewed}
        others = (p for p in chosen.catalog.living() if p.branch not in known and not p.problem)
        for history, finding in repeats(reviewed, list(map(chosen.history_of, others))):
            if finding.note not in held_notes(history, chosen.places(history)):
                found[history].append(finding)
    return {history: [one for one in own if one.kind in kinds] for history, own in found.items()}


def _used(
    chosen: Selection, history: History, recalled: Mapping[tuple[str, str], float]
) -> dict[str, float]:
    """By name, when each of its notes last reached the model."""
    keys = chosen.owners_of(history.project)
    own = sorted((when, name) for (key, name), when in recalled.items() if key in keys)
    return {name: when for when, name in own}


def _identity(item: Item) -> object:
    """What stays the same through an edit."""
    finding = item.finding
    target = finding.others if finding.kind in (DEAD_LINK, findings.OUTDATED) else ()
    return item._history.project.branch, finding.kind, finding.note, target


def _blob(history: History, note: str) -> str | None:
    return history.files.get(note)
