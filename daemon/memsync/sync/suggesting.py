"""The links that are likely, but that only the user can make."""

from collections import defaultdict
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from memsync.health import Attention
from memsync.identity.evidence import Evidence
from memsync.identity.registry import Checkout
from memsync.identity.suggestions import likeness, may_be_one
from memsync.store.catalog import Project
from memsync.store.layout import LOCAL, SHARED, Branch
from memsync.sync.attention import command
from memsync.sync.grouping import apart_pairs, everyone
from memsync.sync.lookup import handle
from memsync.sync.state import State

_SINGULAR = {"are": "is", "look": "looks"}


class Suggestion(NamedTuple):
    project: Project
    checkout: Path
    message: str


def suggestions(state: State) -> list[Suggestion]:
    here = [
        checkout
        for checkout in state.registry.checkouts.values()
        if not state.is_excluded(checkout)
    ]
    gone = {c.id for c in here if c.is_orphan or (c.project and state.tracker.is_gone(c))}
    present = [checkout for checkout in here if checkout.path and checkout.id not in gone]
    apart = {frozenset(pair) for area in (SHARED, LOCAL) for pair in apart_pairs(state, area)}

    def may_ask(branch: Branch, checkout: Checkout) -> bool:
        return (
            branch.key != checkout.project
            and frozenset((branch.key, checkout.project)) not in apart
        )

    found = {}
    in_use = {checkout.branch for checkout in present}
    for lost in here:
        project = state.catalog.projects.get(lost.branch) if lost.branch else None
        if lost.id in gone and project and project.notes and lost.branch not in in_use:
            homes = [checkout for checkout in present if may_ask(project.branch, checkout)]
            if best := _home_of(state, lost, project, homes):
                found[project.branch, best.checkout] = best
    for branch, checkout, message in _doubts(state, present):
        project = state.catalog.projects.get(branch)
        if project and checkout.path and may_ask(branch, checkout):
            found.setdefault((branch, checkout.path), Suggestion(project, checkout.path, message))
    return list(found.values())


def as_attention(state: State, suggestion: Suggestion) -> Attention:
    fix = command("link", handle(state.catalog, suggestion.project), str(suggestion.checkout))
    return Attention("link", suggestion.project.name, suggestion.message, fix)


def _home_of(
    state: State, lost: Checkout, project: Project, homes: list[Checkout]
) -> Suggestion | None:
    notes, evidence = state.notes(project.branch), state.registry.evidence
    ranked = []
    for home in homes:
        if home.seen and lost.seen and home.seen.path == lost.seen.path:
            continue  # it took the other's place, and its folder says so
        like = likeness(
            evidence(lost), notes, evidence(home), _notes_if_alike(state, project, home)
        )
        if like is None and home.id in lost.likely:
            like = (0.5, "turned up along with the move of")
        if like and home.path:
            ranked.append((*like, home.path))
    if not ranked:
        return None
    _, reason, path = max(ranked)
    was = (
        lost.seen.path
        if lost.seen
        else lost.former_paths[0]
        if len(lost.former_paths) > 1
        else None
    )
    what = state.paths.shorten(was) if was else f"The checkout of {lost.name}"
    count = f"{project.notes} note{'s' * (project.notes != 1)}"
    if project.notes == 1:
        verb, rest = reason.split(" ", 1)
        reason = f"{_SINGULAR.get(verb, verb)} {rest}"
    return Suggestion(
        project, path, f"{what} is gone, and its {count} {reason} {state.paths.shorten(path)}"
    )


def _notes_if_alike(state: State, project: Project, home: Checkout) -> dict[str, str]:
    other = state.catalog.projects.get(home.branch) if home.branch else None
    return dict(state.notes(home.branch)) if other and other.notes * 2 >= project.notes else {}


def _doubts(state: State, present: list[Checkout]) -> Iterator[tuple[Branch, Checkout, str]]:
    by_root: dict[str | None, list[tuple[Evidence, str]]] = defaultdict(list)
    for other, key in everyone(state, SHARED).items():
        by_root[other.root].append((other, key or ""))
    for checkout in present:
        where, evidence = (
            state.paths.shorten(checkout.path or ""),
            state.registry.evidence(checkout),
        )
        if checkout.parted_from:
            old = state.catalog.resolve(Branch(checkout.area, checkout.parted_from))
            message = (
                f"{where} has a new origin, so it now has a project of its own (`memsync unlink` "
                "there confirms that). If the repository was only renamed:"
            )
            yield old, checkout, message
        for other, key in by_root[evidence.root] if evidence.root and checkout.project else ():
            if may_be_one(evidence, other):
                yield (
                    Branch(SHARED, key),
                    checkout,
                    f"{where} may be another machine's {other.name}",
                )
