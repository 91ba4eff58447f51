"""Looking through notes for what has expired, gone stale or fallen out of the index."""

import copy
import hashlib
import time
from collections import Counter
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import NamedTuple, get_args

from memsync.api import drafts, notes
from memsync.api.changes import Changed, carry_out
from memsync.errors import ChangedMeanwhile, MemsyncError
from memsync.history import editing, reached, texts
from memsync.history.plans import Plan
from memsync.history.project import History
from memsync.history.selection import Places, Selection, held_notes, select, select_recorded
from memsync.merge.disagreements import Keep
from memsync.notes import front_matter
from memsync.notes.names import PROJECT, TEAM, as_argument
from memsync.review import answers, findings
from memsync.review.duplicates import repeats
from memsync.review.findings import (
    CONTRADICTION,
    CROWDED,
    DEAD_LINK,
    DISAGREEMENT,
    DUPLICATE,
    KINDS,
    NO_CUES,
    REPEATED,
    Finding,
)
from memsync.review.survey import fingerprint, survey
from memsync.session import Session

__all__ = [
    "CONTRADICTION",
    "CROWDED",
    "DEAD_LINK",
    "DISAGREEMENT",
    "DUPLICATE",
    "KINDS",
    "NO_CUES",
    "PROJECT",
    "REPEATED",
    "TEAM",
    "Finding",
    "Item",
    "Review",
    "bring_up",
    "edit",
    "keep",
    "pressing",
    "remedy",
    "review",
    "still_open",
    "widen",
]  # fmt: skip

_OLDEST = 5  # of a project's stale notes, so that they do not bury the rest
_REMEDIES: dict[str, Callable[[History, Finding], Plan | None]] = {
    **{side: partial(answers.settle, keep=side) for side in get_args(Keep)},
    "add": answers.add,
    "archive": answers.archive,
    "delete": answers.delete,
}


@dataclass(frozen=True)
class Item:
    finding: Finding
    project: str
    _chosen: Selection
    _history: History
    _places: Places
    key: str | None = None  # what to give as `project` to ask about its note

    @cached_property
    def id(self) -> str:
        """The same in a later review, unless the note has changed."""
        about = _identity(self), self.finding.others, _blob(self._history, self.finding.note)
        return hashlib.sha256(ascii(about).encode()).hexdigest()[:16]

    @property
    def place(self) -> str:
        """The same in a later review, even if the note has changed."""
        return hashlib.sha256(ascii(_identity(self)).encode()).hexdigest()[:16]

    @property
    def fix(self) -> str | None:
        """A command that helps. The team's notes have none, since git is how they are changed."""
        if self.finding.command and self.scope != TEAM:
            verb, note, *rest = self.finding.command
            rest = list(map(as_argument, rest)) if self.finding.kind == CROWDED else rest
            return self._chosen.command(self._history.project, verb, note, *rest)
        return None

    @property
    def project_label(self) -> str:
        return self._history.project.label

    @property
    def command_to_choose(self) -> str | None:
        """Where several quoted texts contradict each other: the command that asks which to keep."""
        if (
            self.finding.kind == DISAGREEMENT
            and self.fix
            and "newer" in self.remedies
            and "older" not in self.remedies
        ):
            note = self.finding.note
            return self._chosen.command(self._history.project, "resolve", note, "--keep", "older")
        return None

    @property
    def remedies(self) -> list[str]:
        """What ``remedy`` can do about it."""
        if self.finding.kind == CROWDED:  # its plan takes a while
            return ["archive"] if self.finding.others else []
        plans = {} if self.scope == TEAM else _REMEDIES
        return [name for name, plan in plans.items() if plan(self._history, self.finding)]

    @property
    def can_be_widened(self) -> bool:
        return "--everywhere" in self.finding.command

    @property
    def offers(self) -> list[str]:
        """What can be done about it, besides keeping or editing the note."""
        return ["move", *self.remedies] if self.can_be_widened else self.remedies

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
    is_isolated: bool = False,
) -> Review:
    """The findings of these kinds, or of all. It changes no note.

    An isolated review names no other project, so it may be shown to the model.
    """
    found = _gather(select(session, project, everywhere=everywhere), kinds, with_kept)
    if is_isolated:
        return found._replace(items=[item for item in found.items if not item.can_be_widened])
    return found


def pressing(session: Session) -> list[Item]:
    """``review(everywhere=True).pressing``, for a page that asks again after every answer.

    It does not compare projects anew, so a note that has just become a repeat is not among them.
    """
    chosen = select(session, None, everywhere=True)
    found = _findings(chosen, KINDS, in_a_hurry=True)
    for history, own in found.items():  # or each stale note would be read, to see if it was kept
        stale = [one for one in own if one.kind == findings.STALE]
        found[history] = [one for one in own if one.kind != findings.STALE]
        found[history] += stale[: _OLDEST + len(_answered(chosen, history))]
    return Review(_items(chosen, found, with_kept=False), 0, 0, None).pressing


def keep(session: Session, item: Item) -> None:
    """Leave a finding out until its note changes."""
    history = item._history
    answers.keep(session.own_paths, history.project.branch.id, fingerprint(history, item.finding))


def bring_up(session: Session, item: Item) -> None:
    """Take back a ``keep``."""
    history = item._history
    answers.take_back(
        session.own_paths, history.project.branch.id, fingerprint(history, item.finding)
    )


def remedy(session: Session, item: Item, name: str) -> Changed:
    """Carry out one of ``item.remedies``."""
    note = item.finding.note
    touched = (
        [note, *item.finding.others] if item.finding.kind in (CONTRADICTION, CROWDED) else [note]
    )

    def make(chosen: Selection) -> Plan:
        is_same = all(_blob(chosen.only(), one) == _blob(item._history, one) for one in touched)
        if not (plan := is_same and _REMEDIES[name](chosen.only(), item.finding)):
            raise ChangedMeanwhile(note, fix="memsync review")
        return plan

    return carry_out(session, make, item._history.project.branch.key)


def widen(session: Session, item: Item, confirm: Callable[[notes.Moving], None]) -> notes.Moved:
    """Move the note to ``everywhere``."""
    key = item._history.project.branch.key
    return notes.move(session, item.finding.note, None, project=key, confirm=confirm)


def edit(session: Session, item: Item, editor: Callable[[Path], None]) -> drafts.Edited:
    """Edit the note as ``drafts.edit`` does. A team note is edited in place, and left to commit."""
    note, key = item.finding.note, item._history.project.branch.key
    if item.scope == TEAM:
        return _edit_in_place(item._places.folders[0], note, editor)
    if note not in select(session, key).only().files:
        raise ChangedMeanwhile(note, fix="memsync review")
    exact = copy.copy(session)
    exact.guesses_names = False
    return drafts.edit(exact, note, editor, project=key)


def _edit_in_place(folder: Path, note: str, editor: Callable[[Path], None]) -> drafts.Edited:
    if (before := editing.read_from_folder(folder, note)) is None:
        raise ChangedMeanwhile(note, fix="memsync review")
    try:
        editor(folder / note)
    except MemsyncError as error:
        raise MemsyncError(error.message, safe="Whatever it saved is in the note.") from None
    return drafts.Edited(
        note, unrecorded=None if editing.read_from_folder(folder, note) == before else folder
    )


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
    found = _findings(chosen, kinds or KINDS)
    items = _items(chosen, found, with_kept)
    put_by = sum(map(len, found.values())) - len(items)
    only = chosen.projects[0].label if chosen.is_one else None
    return Review(items, put_by, sum(history.project.notes for history in found), only)


def _answered(chosen: Selection, history: History) -> set[str]:
    family = chosen.catalog.family(history.project.branch)
    return answers.read_kept(chosen.session.own_paths, (member.id for member in family))


def _items(
    chosen: Selection, found: Mapping[History, list[Finding]], with_kept: bool
) -> list[Item]:
    """By kind, and then by project."""
    items = []
    for history, own in found.items():
        project, places = history.project, chosen.places(history)
        answered, key = set() if with_kept else _answered(chosen, history), chosen.key_of(project)
        for finding in own:
            if not (answered and fingerprint(history, finding) in answered):
                items.append(Item(finding, project.name, chosen, history, places, key))
    rank = {kind: at for at, kind in enumerate(KINDS)}
    return sorted(items, key=lambda item: rank[item.finding.kind])


def _findings(
    chosen: Selection, kinds: Collection[str], *, in_a_hurry: bool = False
) -> dict[History, list[Finding]]:
    session, now, reviewed = chosen.session, time.time(), [*chosen.histories, *chosen.wider]
    recalled, counts = reached.times(session.own_paths), reached.counts(session.own_paths)
    found = {}
    for history in reviewed:
        used, places = _used(chosen, history, recalled), chosen.places(history)
        uses = reached.by_note(counts, chosen.owners_of(history.project), *reached.USED)
        found[history] = survey(history, places, now, session.environment, used, uses)
    if findings.REPEATED in kinds:
        known = {history.project.branch for history in reviewed}
        others = (p for p in chosen.catalog.living() if p.branch not in known and not p.problem)
        for history, finding in repeats(
            reviewed, list(map(chosen.history_of, others)), in_a_hurry=in_a_hurry
        ):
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
    return item._history.project.branch, finding.kind, finding.note, target, finding.sides


def _blob(history: History, note: str) -> str | None:
    return history.files.get(note)
