"""The pages. Each asks ``memsync.api`` for what it shows, and hands that to its template."""

from collections import Counter
from collections.abc import Callable
from itertools import groupby
from operator import itemgetter
from typing import Any

from starlette.responses import RedirectResponse, Response

from memsync.api import browsing, drafts, history
from memsync.api import review as reviewing
from memsync.api import search as searching
from memsync.api.browsing import OpenNote
from memsync.api.history import Change
from memsync.api.listing import Listed
from memsync.errors import MemsyncError
from memsync_cli.web import addresses
from memsync_cli.web.rendering import to_html
from memsync_cli.web.visit import Visit

_ROWS, _CHANGES, _HITS = 100, 40, 30  # on one page
_ORDERS: dict[str, Callable[[Listed], Any]] = {
    "changed": lambda note: -note.time,
    "name": lambda note: note.name.casefold(),
    "type": lambda note: (note.type is None, note.type),
    "recalled": lambda note: -(note.last_recalled or 0),
}


def overview(visit: Visit) -> Response:
    return visit.page("overview", found=browsing.overview(visit.session))


def project(visit: Visit, refusal: MemsyncError | None = None) -> Response:
    """``refusal`` is that of a new note's name."""
    found, query = browsing.contents(visit.session, visit.own_project), visit.query
    words, scope, kind = (
        query.get("q", "").casefold().split(),
        query.get("scope"),
        query.get("type"),
    )
    rows = [n for n in found.notes if scope in (None, "", n.scope) and kind in (None, "", n.type)]
    for word in words:
        rows = [row for row in rows if word in f"{row.name} {row.description}".casefold()]
    order = query.get("sort", "") if query.get("sort") in _ORDERS else "changed"
    rows.sort(key=_ORDERS[order], reverse="reverse" in query)
    start = (visit.number("page") - 1) * _ROWS
    return visit.page(
        "project",
        400 if refusal else 200,
        found=found,
        refusal=refusal,
        rows=rows[start : start + _ROWS],
        has_more=len(rows) > start + _ROWS,
        order=order,
        scopes=Counter(note.scope for note in found.notes),
        types=sorted({note.type for note in found.notes if note.type}),
    )


def note(visit: Visit) -> Response:
    opened, version = _open(visit)
    is_latest = "at" not in visit.query
    parts = browsing.parts(opened.undisputed if is_latest else version.new or version.old)
    return _note_page(
        visit,
        "note",
        opened,
        version,
        fields=parts.fields,
        body=None if parts.body is None else to_html(parts.body, opened),
        disputes=opened.disputes if is_latest else [],
    )


def changes(visit: Visit) -> Response:
    """Between two versions. With one, or none, what that or the latest changed."""
    opened, version = _open(visit)
    if "at" not in visit.query and opened.versions:
        version = opened.versions[0]
    start = opened.version(visit.query["from"]) if visit.query.get("from") else None
    lines = history.changed_lines(start.new if start else version.old, version.new)
    return _note_page(visit, "changes", opened, version, start=start, lines=lines)


def authors(visit: Visit) -> Response:
    opened, version = _open(visit)
    parts = [
        (text.lstrip() if at else f"\n{text}", change)
        for line in opened.authors(version)
        for at, (text, change) in enumerate(line)
        if text
    ]
    by_change = groupby(parts, itemgetter(1))
    runs = [(change, "".join(text for text, _ in own).lstrip("\n")) for change, own in by_change]
    first_runs = {change: at for at, (change, _) in reversed(list(enumerate(runs)))}
    return _note_page(visit, "authors", opened, version, runs=runs, first_runs=first_runs)


def editor(visit: Visit) -> Response:
    draft = drafts.draft(visit.session, visit.note, visit.own_project)
    if not draft.base:
        visit.notices.clear()  # that there is no such note, which the page shows in its own way
    return visit.page("editor", draft=draft, back=visit.query.get("back", ""), error=None)


def new_note(visit: Visit) -> Response:
    name = visit.query.get("name", "").strip().removesuffix(".md") or "untitled"
    try:
        draft = drafts.draft(visit.session, f"{name}.md", visit.own_project)
    except MemsyncError as refusal:
        visit.address = addresses.project(visit.own_project)
        return project(visit, refusal)
    return RedirectResponse(addresses.note(visit.project, draft.note, page="edit"), 303)


def timeline(visit: Visit) -> Response:
    found = browsing.timeline(
        visit.session,
        project=visit.project,
        with_indexes="indexes" in visit.query,
        skip=(visit.number("page") - 1) * _CHANGES,
        limit=_CHANGES + 1,
    )
    return visit.page(
        "timeline",
        changes=found[:_CHANGES],
        has_more=len(found) > _CHANGES,
        projects=browsing.all_projects(visit.session),
    )


def search(visit: Visit) -> Response:
    projects, found, error = browsing.all_projects(visit.session), None, None
    if words := visit.query.get("q", "").strip():
        try:
            found = searching.search(
                visit.session,
                words,
                project=visit.project,
                everywhere=True,
                history=True,
                limit=_HITS,
                or_nearest=True,
            )
        except MemsyncError as refusal:
            error = refusal
    return visit.page("search", found=found, error=error, projects=projects)


def review(visit: Visit) -> Response:
    items = [
        item for item in reviewing.pressing(visit.session) if visit.project in (None, item.key)
    ]
    # An answer can change the order, so the way back names the finding as well as its position.
    asked = visit.query.get("on"), visit.query.get("kind")
    wanted = (at for at, one in enumerate(items, 1) if {one.place, one.finding.kind} & set(asked))
    position = next(wanted, visit.number("at"))
    item = items[position - 1] if position <= len(items) else None
    opened = None
    if item:
        visit.address = addresses.with_query(visit.address, on=item.place, at=position, kind=None)
        name = addresses.name_of(item.finding.note, item.scope)
        opened = browsing.open_note(visit.session, name, project=item.key)
    return visit.page(
        "review",
        items=items,
        position=position,
        item=item,
        note=opened,
        kinds=Counter(item.finding.kind for item in items),
        projects=browsing.all_projects(visit.session),
    )


def failure(visit: Visit, error: MemsyncError, status: int) -> Response:
    return visit.page("failure", status, error=error)


def _open(visit: Visit) -> tuple[OpenNote, Change]:
    opened = browsing.open_note(visit.session, visit.note, project=visit.project)
    return opened, opened.version(visit.query["at"]) if "at" in visit.query else opened.latest


def _note_page(
    visit: Visit, template: str, opened: OpenNote, version: Change, **values: object
) -> Response:
    projects = browsing.all_projects(visit.session)
    return visit.page(template, 200, note=opened, version=version, projects=projects, **values)
