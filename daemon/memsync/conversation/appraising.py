"""What history says of a recalled note: its sentences' ages, and whether its code is gone."""

from collections import defaultdict
from collections.abc import Collection
from functools import cache
from pathlib import Path

from memsync.conversation.digest import MAX_LENGTH
from memsync.conversation.passages import LENGTH, passages_of
from memsync.conversation.scope import Shelf
from memsync.history.catalog import open_catalog
from memsync.history.events import Event
from memsync.history.lineage import Note
from memsync.history.project import History
from memsync.history.unlinked import OwnHistory
from memsync.notes import front_matter
from memsync.notes.text import decode
from memsync.paths import Paths
from memsync.review import ageing, outdated, survey
from memsync.session import Session
from memsync.store.layout import Branch
from memsync.store.repository import Store
from memsync.system.git import Git
from memsync.units import DAY

Dates = dict[str, tuple[float, float | None]]  # a sentence, when it was written, and when it lapses


def dated(paths: Paths, shelf: Shelf, names: Collection[str]) -> dict[str, Dates]:
    """The dates of the sentences in each note's recorded version. Other notes are left out."""
    if (history := _history(paths, shelf)) is None:
        return {}
    return {past.name: _dates(history, past) for past in history.notes(set(names)) if past.blob}


def gone(
    session: Session, shelf: Shelf, names: Collection[str], checkout: Path
) -> dict[str, dict[str, str]]:
    """For each note, the paths that are gone, and what each is called now."""
    if (history := _history(session.own_paths, shelf)) is None:
        return {}
    notes, found = survey.reviewed(history, names), defaultdict[str, dict[str, str]](dict)
    for name, one in outdated.gone(notes, [checkout], Git(session.environment), history.files):
        found[name][one.path] = one.renamed_to or ""
    return found


def _history(paths: Paths, shelf: Shelf) -> History | None:
    project = open_catalog(paths).projects.get(Branch(shelf.project or ""))
    return OwnHistory(Store(paths.store), project, paths) if project else None


def _dates(history: History, past: Note) -> Dates:
    """A sentence is as old as the first of the versions that have had it without a break."""

    @cache
    def said(blob: str | None) -> set[str]:
        text = (decode(history.read(blob)) or "")[:MAX_LENGTH]
        description = " ".join(front_matter.fields(text).get("description", "").split())
        passages = passages_of(front_matter.body(text))
        return {description[:LENGTH]}.union(*(passage.sentences for passage in passages))

    last = next((one for one in reversed(past.events) if one.blob == past.blob), past.events[-1])
    dates: Dates = {}
    pending: list[tuple[Event, set[str]]] = [(last, said(past.blob))]
    while pending:
        event, own = pending.pop()
        for origin in past.origins(event):
            if earlier := own & said(origin.blob):
                pending.append((origin, earlier))
                own = own - earlier
        for sentence in own:
            days = ageing.lasts_for(sentence)
            dates[sentence] = event.time, days and event.time + days * DAY
    return dates
