"""Findings with their projects, less those that were kept."""

import time
from collections import Counter
from dataclasses import dataclass
from typing import NamedTuple

from memsync.history.project import History
from memsync.review import findings, kept
from memsync.review.findings import KINDS, Finding
from memsync.review.survey import Places, fingerprint, places_of, survey
from memsync_cli import reading, terminal
from memsync_cli.reading import Scope

_OLDEST = 5  # of a project's stale notes, so that they do not bury the rest


class Item(NamedTuple):
    finding: Finding
    scope: Scope
    history: History
    places: Places

    @property
    def identity(self) -> object:
        """What stays the same through an edit."""
        target = self.finding.others if self.finding.kind == findings.DEAD_LINK else ()
        return self.history.project.branch, self.finding.kind, self.finding.note, target

    @property
    def fix(self) -> str | None:
        if not self.finding.command:
            return None
        verb, note, *rest = self.finding.command
        command = self.scope.command(self.history, verb, reading.argument(note), *rest)
        return terminal.with_profile(command)


@dataclass(frozen=True)
class Wanted:
    kinds: tuple[str, ...]
    with_kept: bool


def gather(scope: Scope, wanted: Wanted) -> tuple[list[Item], int]:
    """The findings, and the number that are left out because they were kept."""
    items, put_by = [], 0
    for history in scope.histories:
        branch = history.project.branch
        places = places_of(scope.catalog, scope.registry, branch)
        family = [] if wanted.with_kept else scope.catalog.family(branch)
        answered = kept.read_kept(scope.paths, (member.id for member in family))
        for finding in survey(history, places, time.time()):
            if finding.kind in (wanted.kinds or KINDS):
                if answered and fingerprint(history, finding) in answered:
                    put_by += 1
                else:
                    items.append(Item(finding, scope, history, places))
    return sorted(items, key=lambda item: list(KINDS).index(item.finding.kind)), put_by


def without_most_stale(items: list[Item]) -> list[Item]:
    counts: Counter[History] = Counter()
    shown = []
    for item in items:
        counts[item.history] += item.finding.kind == findings.STALE
        if counts[item.history] <= _OLDEST:
            shown.append(item)
    return shown
