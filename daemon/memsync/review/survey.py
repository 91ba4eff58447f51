"""Reviewing one project."""

import hashlib
import json
from collections.abc import Callable, Collection, Iterator, Mapping
from functools import cache, partial

from memsync.client import skills
from memsync.history import texts
from memsync.history.events import Event
from memsync.history.lineage import Note
from memsync.history.places import Places, held_notes
from memsync.history.present import last_written
from memsync.history.project import History
from memsync.notes.leftovers import copied_from
from memsync.notes.names import is_local
from memsync.notes.remarks import remarks
from memsync.notes.text import decode
from memsync.review import ageing, findings, references
from memsync.review.duplicates import duplicates
from memsync.review.findings import Finding, Reviewed, quoted
from memsync.review.outdated import outdated
from memsync.review.references import Targets
from memsync.system.git import Git


def survey(
    history: History,
    places: Places,
    now: float,
    git: Git | None = None,
    used: Mapping[str, float] | None = None,
) -> list[Finding]:
    """A project's findings: the most pressing kind first, and within a kind the oldest note.

    Without ``git``, nothing is outdated. ``used`` has when each note last reached the model.
    """
    pasts = [past for past in history.notes() if not is_local(past.name)]
    files = history.files
    notes = {
        past.name: _reviewed(history, past, text)
        for past in pasts
        if past.blob and (copied_from(past.name) or past.name).lower().endswith(".md")
        if (text := decode(history.read(past.blob))) is not None
    }
    former = {
        name: past.name if past.blob else None
        for past in pasts
        for name in past.names
        if name not in files
    }
    proper = {name: note for name, note in notes.items() if not copied_from(name)}
    is_skill = partial(skills.is_skill, history.paths.client, places.checkouts)
    targets = Targets(proper, frozenset(files), former, places.has, is_skill)
    used = used or {}
    last_used = {p.name: max(used.get(name, 0) for name in p.names) for p in pasts if p.blob}
    found = list(_findings(targets, now, last_used))
    if git:
        found += outdated(proper.values(), places.checkouts, git, {*files, *former})
    found += _conflict_copies(notes)
    # What is recorded of a held note is not what it says, and `status` tells of it already.
    held = held_notes(history, places)
    expired = {finding.note for finding in found if finding.kind == findings.EXPIRED}
    order = list(findings.KINDS)
    return sorted(
        (
            finding
            for finding in found
            if finding.note not in held
            if finding.note not in expired or finding.kind in order[: order.index(findings.LAPSED)]
        ),
        key=lambda finding: (order.index(finding.kind), notes[finding.note].changed, finding.note),
    )


def reviewed(history: History, names: Collection[str]) -> list[Reviewed]:
    """Those of these notes that the project has now, and that are text."""
    pasts = (past for past in history.notes(set(names)) if past.name in names and past.blob)
    said = ((past, decode(history.read(past.blob))) for past in pasts)
    return [_reviewed(history, past, text) for past, text in said if text is not None]


def fingerprint(history: History, finding: Finding) -> str:
    """Identify a finding. It changes only when a note that it is about says something else."""
    about = [] if finding.partial else [finding.note]
    about += finding.others if finding.kind == findings.DUPLICATE else ()
    files = history.files
    said = [texts.content_lines(history.read(files[name])) for name in about]
    identity = [finding.kind, finding.note, finding.others, said]
    return hashlib.sha256(json.dumps(identity).encode()).hexdigest()


def _findings(targets: Targets, now: float, used: Mapping[str, float]) -> Iterator[Finding]:
    for note in targets.notes.values():
        yield from _disagreements(note)
        yield from references.dead_links(note, targets)
        if note.is_index:
            yield from references.unloaded(note, targets)
        elif not note.is_about_the_folder:
            yield from ageing.aged(note, now, used[note.name])
    yield from references.unindexed(targets)
    yield from duplicates([note for note in targets.notes.values() if not note.is_index])


def _conflict_copies(notes: Mapping[str, Reviewed]) -> Iterator[Finding]:
    for name, copy in notes.items():
        if not (original := copied_from(name)):
            continue
        message = f"Another tool left it when two versions of {original} met. "
        message += "memsync keeps it, and does not show it to the model. "
        if original not in notes:
            message += f"There is no {original} now."
            advice, command = "Rename it, or delete it.", ("mv", name, original)
            yield Finding(findings.CONFLICT_COPY, name, message, advice, (), None, command)
            continue
        known = set(texts.lines_of(notes[original].text))
        lines = enumerate(texts.lines_of(copy.text), 1)
        if own := [(number, line) for number, line in lines if line.strip() and line not in known]:
            message += f"Only the copy says {quoted(own[0][1])}"
            message += f", and {len(own) - 1:,} more." if len(own) > 1 else "."
            advice = f"Take what still holds into {original}, then delete the copy."
            yield Finding(findings.CONFLICT_COPY, name, message, advice, (original,), own[0][0])
        else:
            message += f"All that it says is in {original}."
            yield Finding(findings.CONFLICT_COPY, name, message, "Delete it.", (original,))


def _disagreements(note: Reviewed) -> Iterator[Finding]:
    if found := remarks(note.text):
        first = found[0]
        said = quoted(first.text)
        message = f"{first.machine} wrote differently on {first.date}: {said}"
        message += f" There are {len(found)} such remarks." if len(found) > 1 else ""
        advice = "Edit it and delete the quoted remark, or choose the newer, the older or both."
        command = ("resolve", note.name, "--keep", "newer")
        yield Finding(
            findings.DISAGREEMENT, note.name, message, advice, (), first.line, command, quote=said
        )


def _reviewed(history: History, past: Note, text: str) -> Reviewed:
    changed = last_written(history, past)
    # CRLF stays, since the client counts it towards the limit of the index.
    text = text if "\n" in text else text.replace("\r", "\n")
    first_saying = _first_saying(history, past)
    return Reviewed(
        past.name,
        text,
        changed,
        lambda sentence: first_saying(sentence).time,
        lambda sentence: history.checked_out(first_saying(sentence)),
    )


def _first_saying(history: History, past: Note) -> Callable[[str], Event]:
    """For a sentence, the event since which the note has had it without a break."""

    @cache
    def origins(at: int) -> list[tuple[int, str]]:
        found = past.origins(past.events[at])
        return [(past.events.index(e), decode(history.read(e.blob)) or "") for e in found]

    @cache
    def first_saying(sentence: str) -> Event:
        current = (at for at, event in enumerate(past.events) if event.blob == past.blob)
        at = max(current, default=len(past.events) - 1)
        while earlier := [origin for origin, text in origins(at) if sentence in text]:
            at = earlier[0]
        return past.events[at]

    return first_saying
