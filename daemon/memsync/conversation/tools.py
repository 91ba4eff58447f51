"""The history of one project and of its wider scopes, worded for the model.

Only a project's branch is read: no held version, no prompt behind a change, and nothing that an
unlinked checkout wrote.
"""

from collections.abc import Callable
from datetime import datetime

from memsync.config.paths import Paths
from memsync.conversation.quoting import MEANING, quoted
from memsync.conversation.scope import Scope, Shelf
from memsync.errors import MemsyncError
from memsync.escaping import on_one_line
from memsync.folder.scan import Privacy
from memsync.history import log
from memsync.history.events import Event, Note
from memsync.history.journal import open_catalog
from memsync.history.naming import find_in_scopes
from memsync.history.project import History, OwnHistory
from memsync.history.team import TeamHistory
from memsync.history.texts import content_lines
from memsync.history.when import parse_when
from memsync.notes.names import EVERYWHERE, TEAM, TEAM_PREFIX, copied_from
from memsync.notes.secrets import redact
from memsync.notes.suspicion import is_suspect, suspicions_in_text
from memsync.notes.text import decode
from memsync.projects.lookup import Team
from memsync.search import find
from memsync.store.catalog import Project
from memsync.store.layout import Branch
from memsync.system.git import Git

MAX_LENGTH = 40_000  # of an answer; the client sets aside one that is much longer
_LINES_OF_A_CHANGE = 12
_LINE_LENGTH = 300
_FOR_EVERY_PROJECT = " [for every project]"


def search(paths: Paths, scope: Scope, query: str, *, history: bool) -> str:
    own, *others = [shelf.project or "" for shelf in _shelves(scope)]
    results = find.search(
        paths,
        query,
        project=own,
        history=history,
        also=others,
        teams=_teams(scope),
        or_nearest=True,
    )
    lines = []
    for hit in results.hits:
        if _is_a_copy(paths, hit.project, hit.note) or _is_withheld(scope, hit.project, hit.note):
            continue
        about = (
            f"{hit.written.commit[:7]}, {_time(hit.written.time)}" if hit.written.commit else "now"
        )
        if hit.ended:
            about += f"; {'deleted' if hit.deleted else 'changed'} on {_time(hit.ended.time)}"
        lines.append(f"{_named(hit.project, hit.note)} ({about}): {hit.snippet}")
    if not lines:
        return "No note has all of these words."
    parts = [MEANING, _shown(lines)]
    if results.hits[0].is_partial:
        parts.insert(0, "No note has all of these words. These have some of them.")
    if results.more:
        parts.append("There are more. Add words to narrow the search.")
    return _limited("\n".join(parts))


def note_log(paths: Paths, scope: Scope, note: str, limit: int, git: Git | None = None) -> str:
    history, found = _find(paths, scope, note, git)
    events = [entry.event for entry in log.entries([(history, found)])]
    lines = [f"{_named(history.project, found.name)}, newest first:"]
    for event in events[:limit]:
        renamed = f" from {event.old_name}" if event.old_name else ""
        lines.append(f"{_about(event)}: {event.action}{renamed}")
        lines += _change(history, event)
    parts = [MEANING, _shown(lines)]
    if len(events) > limit:
        parts.append(f"Earlier versions that are not listed: {len(events) - limit}.")
    return _limited("\n".join(parts))


def note_at(
    paths: Paths,
    scope: Scope,
    note: str,
    when: str,
    now: float,
    git: Git | None = None,
    on_opening: Callable[[str, str], object] = lambda project, note: None,
) -> str:
    history, found = _find(paths, scope, note, git)
    event = history.version(found, parse_when(when, now) if when else None)
    if event is None:
        raise MemsyncError(f"{found.name} had not been written by then.")
    if event.blob is None:
        raise MemsyncError(f"{found.name} was deleted in {_about(event)}. Ask for an earlier time.")
    text = decode(history.read(event.blob))
    if text is None:
        raise MemsyncError(f"That version of {found.name} is not text.")
    if any(
        _privacy(scope, history.project).counts(found.name, one.fingerprint)
        for one in suspicions_in_text(text)
    ):
        raise MemsyncError(
            f"That version of {found.name} is suspect, so only the user may read it."
        )
    team = history.team if isinstance(history, TeamHistory) else None
    on_opening(str(team.directory) if team else history.project.branch.key, found.name)
    name = _named(history.project, event.note)
    heading = on_one_line(redact(f"{name}, as written in {_about(event)}:"))
    return _limited(f"{MEANING}\n{quoted(heading)}\n{quoted(redact(text))}")


def _shelves(scope: Scope) -> list[Shelf]:
    if not (shelves := [s for s in scope.shelves if s.project or Team.of(s.folder).notes()]):
        raise MemsyncError("memsync has no history to show for this directory.")
    return shelves


def _teams(scope: Scope) -> list[Team]:
    return [Team.of(shelf.folder) for shelf in scope.wider if shelf.scope == TEAM]


def _privacy(scope: Scope, project: Project) -> Privacy:
    own = (shelf.privacy for shelf in scope.shelves if shelf.project == project.branch.key)
    return next(own, Privacy())


def _is_a_copy(paths: Paths, project: Project, note: str) -> bool:
    is_recorded = project.scope != TEAM
    return bool(copied_from(note)) or (
        is_recorded and note in History(project, paths).conflict_copies
    )


def _is_withheld(scope: Scope, project: Project, note: str) -> bool:
    return _privacy(scope, project).withholds(note)


def _find(paths: Paths, scope: Scope, note: str, git: Git | None) -> tuple[History, Note]:
    history, found = _named_note(paths, scope, note, git)
    if _is_withheld(scope, history.project, found.name):
        raise MemsyncError("That note waits for the user to allow it. `memsync status` says why.")
    return history, found


def _named_note(paths: Paths, scope: Scope, note: str, git: Git | None) -> tuple[History, Note]:
    """Without ``git``, team notes are left out."""
    keys = filter(None, [shelf.project for shelf in _shelves(scope)])
    projects = open_catalog(paths).projects
    histories: list[History] = [OwnHistory(projects[Branch(key)], paths) for key in keys]
    if git:
        histories += (TeamHistory(team, paths, git.environment) for team in _teams(scope))
    name = note.removesuffix(_FOR_EVERY_PROJECT)
    for history, shelf in zip(histories, _shelves(scope), strict=False):
        if name.startswith(f"{shelf.folder}/"):  # as recall names it
            return find_in_scopes([history], list, name.removeprefix(f"{shelf.folder}/"))
    return find_in_scopes(histories[:1], lambda: histories[1:], name)


def _named(project: Project, note: str) -> str:
    if project.scope == TEAM:
        return TEAM_PREFIX + note
    if project.scope == EVERYWHERE:
        return note + _FOR_EVERY_PROJECT
    return note


def _change(history: History, event: Event) -> list[str]:
    """The lines that went, and the lines that came."""
    # Redacted before a line is cut, since half a token no longer looks like one.
    versions = (log.redacted(history.read(blob)) for blob in (event.before, event.blob))
    old, new = (content_lines(data) or [] for data in versions)
    lines = []
    for mark, own, other in (("-", old, set(new)), ("+", new, set(old))):
        changed = [line for line in own if line.strip() and line not in other]
        lines += [f"  {mark} {line[:_LINE_LENGTH]}" for line in changed[:_LINES_OF_A_CHANGE]]
        if len(changed) > _LINES_OF_A_CHANGE:
            lines.append(f"  {mark} …")
    return lines


def _about(event: Event) -> str:
    return f"{event.commit[:7]}, {_time(event.time)}, on {event.machine}"


def _time(moment: float) -> str:
    return datetime.fromtimestamp(moment).astimezone().isoformat(timespec="minutes")


def _shown(lines: list[str]) -> str:
    """A secret can span lines, so they are redacted together, after each was made one line."""
    harmless = ("[a suspect line]" if is_suspect(line) else line for line in lines)
    return quoted(redact("\n".join(line.replace("\n", " ") for line in harmless)))


def _limited(text: str) -> str:
    if len(text) <= MAX_LENGTH:
        return text
    return f"{text[:MAX_LENGTH]}\n… cut here, with {len(text) - MAX_LENGTH:,} characters to go."
