"""What one conversation changed, and the plan that undoes it. Only its own machine knows that."""

from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

from memsync.errors import NOTHING_CHANGED, MemsyncError
from memsync.history import editing, undoing
from memsync.history.events import MERGED, RESTORED, Event
from memsync.history.log import Reasons, held_events, reasons_of
from memsync.history.plans import Plan
from memsync.history.project import History
from memsync.history.selection import Selection, held_notes
from memsync.merge.encodings import edited
from memsync.merge.note import Version, merge_note
from memsync.notes import front_matter
from memsync.notes.index import is_index


class HeldVersion(NamedTuple):
    folder: Path
    note: str
    now: bytes
    before: bytes | None  # what the note was before the conversation; None if it is new


def find(chosen: Selection, wanted: str) -> tuple[History, str]:
    """The project that a conversation wrote to, and its whole id. The start of one is enough."""
    found = [
        (history, one)
        for history in chosen.histories
        for one in sorted(reasons_of(history, chosen.catalog).conversations())
        if wanted and one.startswith(wanted)
    ]
    found = [pair for pair in found if pair[1] == wanted] or found
    if len(found) == 1:
        return found[0]
    if found:
        listed = ", ".join(f"{one} in {history.project.label}" for history, one in found[:10])
        message = f"{wanted!r} fits {listed}. Give more of the id, or --project."
        raise MemsyncError(message, safe=NOTHING_CHANGED)
    message = (
        f"No conversation {wanted!r} has changed a note on this machine. Each machine knows only "
        "its own, and `memsync log` shows their ids."
    )
    raise MemsyncError(message, safe=NOTHING_CHANGED, fix="memsync log")


def is_by(conversation: str, reasons: Reasons, event: Event) -> bool:
    is_written = event.action not in (MERGED, RESTORED)
    reason = reasons.of(event) if is_written else None
    return reason is not None and reason.conversation == conversation


def events_of(chosen: Selection, history: History, conversation: str) -> list[Event]:
    """Oldest first, without those that were held."""
    reasons = reasons_of(history, chosen.catalog)
    notes = reasons.notes_of(conversation)
    return [one for one in history.journal.events(notes) if is_by(conversation, reasons, one)]


def undo(history: History, events: list[Event]) -> Plan:
    plan = Plan(history, "Undo a conversation", "restore")
    by_commit: dict[str, set[str]] = defaultdict(set)
    for event in events:
        by_commit[event.commit] |= {event.note, *event.sources.values()}
    for commit, paths in reversed(by_commit.items()):
        undoing.revert(plan, commit, only=paths)
    for event in events:
        if not event.sources and not is_index(event.note):
            _leave_only_later_text(plan, event)
    undoing.mend_index(plan)
    return plan


def _leave_only_later_text(plan: Plan, added: Event) -> None:
    """A note that it started stays if someone else has edited it, but without the first text."""
    notes = plan.history.notes({added.note})
    name = next((note.name for note in notes if added in note.events), added.note)
    if name not in plan.files:
        return
    first, now = plan.read(added.blob), plan.read(plan.files[name])
    if plan.files[name] == added.blob:
        del plan.files[name]
        return
    plan.put(name, _without(name, now, first, b""))


def held_versions(chosen: Selection, history: History, conversation: str) -> list[HeldVersion]:
    """The held files that have something of the conversation's."""
    reasons, past, found = reasons_of(history, chosen.catalog), held_events(history), []
    for note, folders in held_notes(history, chosen.places(history)).items():
        shared = max((event.time for event in history.journal.events({note})), default=0)
        held = [one for one in past if one.note == note]
        own = [at for at, one in enumerate(held) if is_by(conversation, reasons, one)]
        steps = []  # what each of its versions was, and what that replaced
        for at in reversed(own):
            is_next = at > own[0] or (at > 0 and held[at - 1].time >= shared)
            before = held[at - 1].blob if is_next else history.files.get(note)
            steps.append((history.read(held[at].blob), history.read(before)))
        for folder in folders if steps else ():
            if (now := editing.read_from_folder(folder, note)) is not None:
                rest = now
                for version, replaced in steps:
                    rest = _without(note, rest, version, replaced)
                found += [HeldVersion(folder, note, now, rest or None)] if rest != now else []
    return found


def _without(note: str, now: bytes, left: bytes, before: bytes) -> bytes:
    """A file without the change from ``before`` to ``left``. What others have added since stays."""
    if now == left:
        return before
    before = before or edited(left, lambda text: front_matter.split(text)[0])
    return merge_note(note, left, Version(before, "", 0), Version(now, "", 1)) or now
