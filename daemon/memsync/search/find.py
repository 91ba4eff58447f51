"""Answering a query."""

import contextlib
import math
import sqlite3
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from itertools import chain, islice
from typing import NamedTuple

from memsync import databases
from memsync.config.paths import Paths
from memsync.history.journal import open_catalog
from memsync.notes.index import INDEX, links
from memsync.projects.lookup import Team
from memsync.search import indexing
from memsync.search.query import Query, any_word_of, excerpt, parse, telling_lines
from memsync.store.catalog import Project
from memsync.store.layout import id_of
from memsync.system import lock

LIMIT = 20
NEAREST = 5  # partial matches that stand in for a whole one
_TITLE_WEIGHT = 6


class Moment(NamedTuple):
    commit: str
    time: float
    machine: str


class Hit(NamedTuple):
    project: Project
    note: str  # its latest name
    snippet: str
    marks: list[tuple[int, int]]  # the spans of the snippet that match
    written: Moment  # of the last version that says it
    ended: Moment | None = None  # when the note stopped saying it
    deleted: bool = False  # it stopped by being deleted
    is_partial: bool = False  # it has only some of the words
    is_of_a_reason: bool = False  # the words are in the prompt behind a change, and not in the note


class Results(NamedTuple):
    hits: list[Hit]  # what notes say, best first; then what they used to say, latest first
    more: bool  # the limit left some out


def search(
    paths: Paths,
    text: str,
    *,
    project: str | None,
    history: bool = False,
    limit: int = LIMIT,
    also: Sequence[str] = (),
    teams: Sequence[Team] = (),
    on_indexing: Callable[[], None] = lambda: None,
    any_word: bool = False,
    or_nearest: bool = False,
) -> Results:
    """Search one project, given by its id or key, or with None all of them.

    ``also`` has further projects. Of ``teams``, only what their notes say now is searched.
    Notes that have only some of the words now follow with ``any_word``. With ``or_nearest``, a few
    of them are given if nothing else is found.

    A project that is unknown or forgotten has no hits. Held versions are never searched.
    The limit holds for the present and for the past each.
    """
    parse(text)  # a bad query is refused before any indexing
    wanted = set(map(id_of, (project or "", *also)))

    def work(database: sqlite3.Connection) -> Results:
        # Listed only now that it is this search's turn: what is forgotten later is erased after it.
        catalog = open_catalog(paths)
        listed = {one.branch.id: one for one in catalog.living() if not one.problem}
        scope = {
            project_id: one
            for project_id, one in listed.items()
            if project is None or not wanted.isdisjoint(b.id for b in catalog.family(one.branch))
        }
        _refresh(paths, database, listed.keys(), scope.values(), on_indexing)
        scope |= {one.branch.id: one for one in (_with_team(database, team) for team in teams)}
        languages = frozenset(one for (one,) in database.execute("SELECT language FROM languages"))
        query = parse(text, languages)
        partial = _partial(database, text, languages, scope)
        groups: list[Iterator[Hit]] = [
            chain(
                _hits(database, query, scope, _ranked(database, query)), partial if any_word else ()
            )
        ]
        groups += [_past(database, query, parse(text, stems=False), scope)] if history else []
        found = [list(islice(_without_echoes(group), limit + 1)) for group in groups]
        hits = [hit for group in found for hit in group[:limit]]
        if or_nearest and not hits:
            hits = list(islice(_without_echoes(partial), min(limit, NEAREST)))
        return Results(hits, any(len(group) > limit for group in found))

    # One search at a time, and none while `forget` erases, since indexing takes many steps.
    with contextlib.ExitStack() as stack:
        with contextlib.suppress(OSError):  # then the work is done in memory
            stack.enter_context(lock.hold(paths.search_lock))
        return databases.CACHE.ask(paths, work)


def _refresh(
    paths: Paths,
    database: sqlite3.Connection,
    existing: Iterable[str],
    wanted: Iterable[Project],
    on_indexing: Callable[[], None],
) -> None:
    known = dict(database.execute("SELECT project, tip FROM searched"))
    with database:
        for gone in known.keys() - existing:
            indexing.drop_project(database, gone)
    if behind := [project for project in wanted if known.get(project.branch.id) != project.tip]:
        if any(project.branch.id not in known for project in behind):
            on_indexing()
        for project in behind:  # an interrupted run keeps those that it has finished
            indexing.catch_up(paths, database, project)


def _with_team(database: sqlite3.Connection, team: Team) -> Project:
    """Index a team's notes for this search. They are few, and the next search drops them again."""
    project = team.as_project()
    indexing.put_team(database, project.branch.id, team)
    return project


def _partial(
    database: sqlite3.Connection, text: str, languages: frozenset[str], scope: dict[str, Project]
) -> Iterator[Hit]:
    """The notes that have some of the words, and not all."""
    query, owners = any_word_of(text, languages), _owners(database, scope)

    def having(terms: Query, columns: str) -> set[int]:
        return owners.keys() & _saying(database, terms, "present_words", columns, "rowid")

    if query.terms:
        whole = having(parse(text, languages), "title text")
        each = (query._replace(terms=[term]) for term in query.terms)
        words = [(having(one, "title text"), having(one, "title")) for one in each]
        others = [number for number in _ranked(database, query) if number not in whole]
        yield from _hits(database, query, scope, nearest_first(others, words, len(owners)))


def _ranked(database: sqlite3.Connection, query: Query) -> list[int]:
    rank = f"bm25(present_words, {_TITLE_WEIGHT}, 1)" if query.expression else "-rowid"
    return _saying(database, query, "present_words", "title text", rank)


def _owners(database: sqlite3.Connection, scope: dict[str, Project]) -> dict[int, tuple[str, str]]:
    rows = database.execute("SELECT id, project, note FROM present")
    return {number: (project, note) for number, project, note in rows if project in scope}


def _hits(
    database: sqlite3.Connection, query: Query, scope: dict[str, Project], ranked: list[int]
) -> Iterator[Hit]:
    owners = _owners(database, scope)
    for number in sorted(filter(owners.get, ranked), key=lambda row: owners[row][1] == INDEX):
        select = "SELECT text, commit_id, time, machine FROM present WHERE id = ?"
        text, *written = database.execute(select, [number]).fetchone()
        project, note = owners[number]
        spelled = query.as_spelled_in(text)
        shown = excerpt(spelled, telling_lines(spelled, text))
        yield Hit(scope[project], note, *shown, Moment(*written), is_partial=not query.needs_all)


def _past(
    database: sqlite3.Connection, query: Query, exact: Query, scope: dict[str, Project]
) -> Iterator[Hit]:
    """For each note, yield the last change that took the words out, in any form or as spelled."""
    ceased = _ceased(database, query) | _ceased(database, exact)
    rows = database.execute("SELECT id, project, note FROM past ORDER BY end_time DESC, id DESC")
    done = set()
    for number, project, note in rows.fetchall():
        if number not in ceased or project not in scope or (project, note) in done:
            continue
        text, now, deleted, *moments = database.execute(
            """SELECT past.text, present.text, deleted,
                past.commit_id, past.time, past.machine, end_commit, end_time, end_machine
            FROM past LEFT JOIN present USING (project, note) WHERE past.id = ?""",
            [number],
        ).fetchone()
        spelled = query.as_spelled_in(text)
        lines = telling_lines(spelled, text)
        if now is None or not set(lines) <= set(now.split("\n")):  # or else it was brought back
            done.add((project, note))
            written, ended = Moment(*moments[:3]), Moment(*moments[3:])
            yield Hit(scope[project], note, *excerpt(spelled, lines), written, ended, bool(deleted))


def _ceased(database: sqlite3.Connection, query: Query) -> set[int]:
    def saying(columns: str) -> set[int]:
        return set(_saying(database, query, "past_words", columns, "rowid"))

    return (saying("title text") - saying("added")) | (saying("text kept") - saying("added kept"))


def _saying(
    database: sqlite3.Connection, query: Query, table: str, columns: str, order: str
) -> list[int]:
    """The rows in which these columns together hold every term."""
    conditions, values = [], []
    if query.expression:
        conditions.append(f"{table} MATCH ?")
        values.append(f"{{{columns}}} : ({query.expression})")
    for literal in query.literals:
        conditions.append(" OR ".join(f"instr({column}, ?)" for column in columns.split()))
        values += [literal] * len(columns.split())
    where = " AND ".join(f"({condition})" for condition in conditions)
    select = f"SELECT rowid FROM {table} WHERE {where} ORDER BY {order}"
    return [number for (number,) in database.execute(select, values)]


def _without_echoes(hits: Iterator[Hit]) -> Iterator[Hit]:
    """Leave out the index where it only repeats a note that was found."""
    found = set()
    for hit in hits:
        targets = (link.target for link in links(hit.snippet)) if hit.note == INDEX else ()
        if not any((hit.project.branch, target) in found for target in targets):
            found.add((hit.project.branch, hit.note))
            yield hit


# Ranking the notes that have only some words of a question. Pure.


_NEAREST_TITLE_WEIGHT = 2.5


def nearest_first(
    notes: Sequence[int], words: Iterable[tuple[Collection[int], Collection[int]]], total: int
) -> list[int]:
    """Each word comes with the notes that have it, and those that have it in their title.

    SQLite's own ranking only settles ties, since it counts a word once for each of its stems.
    """
    scores: Counter[int] = Counter()
    for having, titled in words:
        rarity = math.log((total + 1) / (len(having) + 0.5))
        for note in having:
            scores[note] += round(100 * rarity * (_NEAREST_TITLE_WEIGHT if note in titled else 1))
    return sorted(notes, key=lambda note: -scores[note])
