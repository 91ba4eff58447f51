"""Reviewing one project.

Reading all its notes takes a while, so what that finds is kept in the cache. It counts while the
branch, the checkouts' git and each answer that it got from the disk are the same. What depends on
the time is judged anew. After a change to any rule here, raise the cache's version.
"""

import hashlib
import json
import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from memsync import databases
from memsync.clients.checkout import git_directory
from memsync.clients.settings import instruction_files, is_skill
from memsync.history import texts
from memsync.history.authors import first_saying
from memsync.history.events import Note, last_written
from memsync.history.moves import with_earlier_past
from memsync.history.project import History
from memsync.history.selection import Places, held_notes
from memsync.notes.index import INDEX
from memsync.notes.markup import remarks
from memsync.notes.names import EVERYWHERE, PROJECT, TEAM, copied_from, is_local
from memsync.notes.text import decode
from memsync.projects.reader import Reader
from memsync.review import ageing, findings, outdated, references, rules
from memsync.review.ageing import Age
from memsync.review.contradictions import contradictions
from memsync.review.crowding import crowded
from memsync.review.duplicates import duplicates
from memsync.review.findings import Finding, Reviewed, quoted
from memsync.review.outdated import CheckoutFiles
from memsync.review.references import LinkTargets
from memsync.system.disk import signature
from memsync.system.git import Git

# What git says of a checkout changes with one of these, which are below its git directory.
_GIT_FILES = ("HEAD", "logs/HEAD", "index", "FETCH_HEAD", "packed-refs", "config", "info/exclude")

Disk = Mapping[str, Callable[[str], bool]]  # by name, the questions that a reading may ask


class _Reading(NamedTuple):
    findings: list[Finding]  # that hold whatever the time is
    ages: list[Age]
    changed: dict[str, float]  # by note
    former_names: dict[str, list[str]]  # by note, of those that have any
    answers: list[tuple[str, str, bool]]  # from the disk: the question, its subject, the answer


_READINGS = databases.Kind(databases.CACHE, "review", _Reading)  # by project


def survey(
    history: History,
    places: Places,
    now: float,
    environment: Mapping[str, str],
    used: Mapping[str, float],
    uses: Mapping[str, int],
) -> list[Finding]:
    """A project's findings: the most pressing kind first, and within a kind the oldest note.

    ``used`` has when each note last reached the model, and ``uses`` how often it has.
    """
    reading = _reading(history, places, environment)
    found = list(reading.findings)
    for age in reading.ages:
        names = [age.note, *reading.former_names.get(age.note, ())]
        found += ageing.aged(age, now, max(used.get(name, 0) for name in names) if used else 0)
    # What is recorded of a held note is not what it says, and `status` tells of it already.
    held = held_notes(history, places)
    if history.project.scope == PROJECT:
        found += crowded(history, held, uses, used)
    expired = {finding.note for finding in found if finding.kind == findings.EXPIRED}
    order = {kind: at for at, kind in enumerate(findings.KINDS)}
    return sorted(
        (
            finding
            for finding in found
            if finding.note not in held and not (finding.sides and finding.others[0] in held)
            if not (finding.sides and expired.intersection([finding.note, *finding.others]))
            if finding.note not in expired or order[finding.kind] < order[findings.LAPSED]
        ),
        key=lambda finding: (order[finding.kind], reading.changed[finding.note], finding.note),
    )


def gone_from(
    history: History, name: str, checkout: Path, environment: Mapping[str, str]
) -> list[outdated.Gone]:
    """The paths that one note cites, and that the checkout has no more."""
    pasts = (past for past in history.notes({name}) if past.name == name and past.blob)
    notes = [note for past in pasts if (note := _reviewed(history, past))]
    repositories = _repositories([checkout], environment, os.path.lexists)
    return [one for _, one in outdated.gone(notes, repositories, history.files)]


def fingerprint(history: History, finding: Finding) -> str:
    """Identify a finding. It changes only when a note that it is about says something else."""
    about = [] if finding.partial else [finding.note]
    if finding.kind in (findings.DUPLICATE, findings.CONTRADICTION):
        about += finding.others
    files = history.files
    said = [texts.content_lines(history.read(files[name])) for name in about]
    is_of_the_project = finding.kind in findings.OF_A_PROJECT
    identity = [finding.kind, *([] if is_of_the_project else [finding.note, finding.others, said])]
    identity += finding.sides
    return hashlib.sha256(json.dumps(identity).encode()).hexdigest()


def _reading(history: History, places: Places, environment: Mapping[str, str]) -> _Reading:
    paths, project = history.paths, history.project
    checkouts = [] if project.scope == EVERYWHERE else places.checkouts
    disk: Disk = {
        "note": places.has,
        "skill": partial(is_skill, paths.client, places.checkouts),
        "file": os.path.lexists,
    }
    if project.scope == TEAM:  # its notes change with no branch of ours moving
        return _read(history, checkouts, environment, disk)
    instructions = [(str(file), signature(file)) for file in _instructions(history, checkouts)]
    stamp = [project.tip, list(map(_state_of, checkouts)), instructions]
    known = _READINGS.read(paths, project.branch.key, stamp)
    if known and all(disk[kind](subject) == answer for kind, subject, answer in known.answers):
        return known
    reading = _read(history, checkouts, environment, disk)
    _READINGS.write(paths, project.branch.key, reading, stamp, only_if=history.is_current)
    return reading


def _instructions(history: History, checkouts: Sequence[Path]) -> list[Path]:
    """What the client always loads there. The user's own files are no repeat of themselves."""
    if history.project.scope != EVERYWHERE and not checkouts:
        return []
    starts = checkouts or [Path("/")]
    loaded = (one for start in starts for one in instruction_files(history.paths, start))
    return list(dict.fromkeys(one.path for one in loaded if one.when is None))


def _state_of(checkout: Path) -> list[object]:
    git = git_directory(checkout)
    files = [f"{checkout}/.gitignore", *(f"{git}/{name}" for name in _GIT_FILES)]
    return [str(checkout), os.path.isdir(checkout), *map(signature, files)]


def _read(
    history: History, checkouts: Sequence[Path], environment: Mapping[str, str], disk: Disk
) -> _Reading:
    answers: dict[tuple[str, str], bool] = {}

    def ask(kind: str, subject: str) -> bool:
        return answers.setdefault((kind, subject), disk[kind](subject))

    pasts, files = [past for past in history.notes() if not is_local(past.name)], history.files
    notes = {
        past.name: note
        for past in pasts
        if past.blob and (copied_from(past.name) or past.name).lower().endswith(".md")
        if (note := _reviewed(history, past))
    }
    former = {
        name: past.name if past.blob else None
        for past in pasts
        for name in past.names
        if name not in files
    }
    proper = {name: note for name, note in notes.items() if name not in history.conflict_copies}
    folder = LinkTargets(
        proper, frozenset(files), former, partial(ask, "note"), partial(ask, "skill")
    )
    repositories = _repositories(checkouts, environment, partial(ask, "file"))
    found = [
        *_findings(folder),
        *outdated.outdated(proper.values(), repositories, {*files, *former}),
        *_conflict_copies(notes, history.conflict_copies),
    ]
    learned = [one for one in proper.values() if not (one.is_index or one.is_about_the_folder)]
    found += [*rules.bad_guards(learned), *contradictions(learned)]
    if history.project.scope != TEAM:
        found += rules.promoted(learned, _instructions(history, checkouts), history.paths)
        found += rules.without_cues(learned, INDEX if INDEX in notes else None)
    return _Reading(
        found,
        list(map(ageing.age_of, learned)),
        {name: note.changed for name, note in notes.items()},
        {past.name: sorted(past.names) for past in pasts if len(past.names) > 1},
        [(*question, answer) for question, answer in answers.items()],
    )


def _repositories(
    checkouts: Sequence[Path], environment: Mapping[str, str], exists: Callable[[str], bool]
) -> list[CheckoutFiles]:
    reader = Reader(Git(environment))
    return [CheckoutFiles(reader, top, exists) for top in dict.fromkeys(checkouts) if top.is_dir()]


def _findings(folder: LinkTargets) -> Iterator[Finding]:
    for note in folder.notes.values():
        yield from _disagreements(note)
        yield from references.dead_links(note, folder)
        if note.is_index:
            yield from references.unloaded(note, folder)
    yield from references.unindexed(folder)
    yield from duplicates([note for note in folder.notes.values() if not note.is_index])


def _conflict_copies(notes: Mapping[str, Reviewed], copies: Mapping[str, str]) -> Iterator[Finding]:
    for name, copy in notes.items():
        if not (original := copies.get(name)):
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


def _reviewed(history: History, past: Note) -> Reviewed | None:
    """None for a file that is not text."""
    if (text := decode(history.read(past.blob))) is None:
        return None
    past = with_earlier_past(history, past)[0]
    since = first_saying(past, history.read)
    return Reviewed(
        past.name,
        # CRLF stays, since the client counts it towards the limit of the index.
        text if "\n" in text else text.replace("\r", "\n"),
        last_written(past, history.read),
        lambda sentence: since(sentence).time,
        lambda sentence: since(sentence).checked_out,
    )
