"""``allow``: letting through a note that is held."""

from memsync.errors import MemsyncError
from memsync.history import naming
from memsync.history.selection import Selection, select_recorded
from memsync.notes.secrets import redact
from memsync.session import Session
from memsync.sync import secrets
from memsync.sync.secrets import Held
from memsync.system.disk import real

__all__ = ["allow"]


def allow(session: Session, note: str, *, project: str | None = None) -> str:
    """Let through what one held note of one project has now. Returns that note's name."""
    with session.changing() as tx:
        chosen = select_recorded(session, project, note)
        found = _find(chosen, secrets.held_in(tx, chosen.projects + chosen.everywhere), note)
        secrets.allow(tx, found)
    return found.note


def _find(chosen: Selection, held: list[Held], wanted: str) -> Held:
    path = real(chosen.session.directory / wanted)
    found = [one for one in held if path == one.folder / one.note] or _named(chosen, held, wanted)
    # One note can be held in several folders of its project.
    if len({(one.branch, one.note, one.fingerprints) for one in found}) == 1:
        return found[0]
    listed = redact(", ".join(str(one.folder / one.note) for one in found or held))
    if found:
        raise MemsyncError(f"{wanted!r} could be any of these held notes: {listed}. Give its path.")
    others = f"These are: {listed}." if held else "No note is."
    raise MemsyncError(f"{wanted!r} is not held. {others}", fix="memsync status")


def _named(chosen: Selection, held: list[Held], wanted: str) -> list[Held]:
    """The whole name of a note that is not held never stands for a part of one that is."""
    exact, in_part = naming.tests_for(wanted)
    for test in exact + in_part:
        if found := [one for one in held if test(one.note, one.title)]:
            return found
        if test in exact and any(naming.has_note(one, test) for one in chosen.histories):
            break
    return []
