"""The changes. Each calls ``memsync.api``, and ends on a page that says so and offers Undo."""

import os
import traceback
from collections.abc import Callable
from functools import partial, wraps
from typing import cast

from starlette.responses import Response

from memsync.api import archiving, changes, drafts, history, notes, review, rules
from memsync.api.changes import Changed, Keep
from memsync.api.drafts import Draft
from memsync.api.notes import Moving, Removed
from memsync.api.review import Item
from memsync.errors import NOTHING_CHANGED, MemsyncError
from memsync.session import Session
from memsync.units import count
from memsync_cli.rendering.committing import consequences
from memsync_cli.web import addresses
from memsync_cli.web.visit import Message, Offer, Visit

_SIDES = {"newer": "the newer text", "older": "the older text", "both": "both texts"}
_REMEDIES = {
    "add": "Added {} to the index.",
    "delete": "Deleted {}.",
    **{side: f"Kept {words} in {{}}." for side, words in _SIDES.items()},
}


class _Question(Exception):
    """Stops a change that the user has to agree to first."""


def _action(act: Callable[[Visit], Message]) -> Callable[[Visit], Response]:
    """A refusal is shown on the page that the form was on."""

    @wraps(act)
    def answer(visit: Visit) -> Response:
        try:
            return visit.say(act(visit))
        except MemsyncError as error:
            details = [error.safe] if error.safe else []
            return visit.say(
                Message(error.message, _back(visit), None, "problem", details, error.fix)
            )

    return answer


def save(visit: Visit) -> Response:
    """Whatever goes wrong, the editor comes back with the text that was typed."""
    text = visit.form.get("text", "").replace("\r\n", "\n")  # as a browser sends every line's end
    base, is_redacted = visit.form.get("base", ""), "redacted" in visit.form
    draft = Draft(visit.path["project"], visit.note, base, text, is_redacted)
    try:
        done = drafts.save(visit.session, draft._replace(project=visit.own_project))
    except Exception as failure:
        error = failure if isinstance(failure, MemsyncError) else unexpected(failure)
        return visit.page("editor", 400, draft=draft, back=visit.form.get("back", ""), error=error)
    address = visit.form.get("back") or addresses.note(draft.project, done.note)
    if is_redacted and (done.changed or done.is_released):  # no Undo could bring the secret back
        return visit.say(Message(f"Saved {done.note} without the secret.", address))
    if done.changed:
        return visit.say(_done(f"Saved {done.note}.", done.changed, address))
    if done.is_released:
        return visit.say(Message(f"Saved {done.note}, which is no longer held.", address))
    if done.is_held:
        text = f"Saved. {done.note} seems to hold a secret, so it stays on this machine."
        return visit.say(Message(text, address, kind="problem", fix="memsync status"))
    if done.unrecorded:
        text = f"Saved in {done.unrecorded}, which is not being recorded."
        return visit.say(Message(text, address, kind="problem", fix="memsync where"))
    return visit.say(Message(NOTHING_CHANGED, address))


@_action
def rename(visit: Visit) -> Message:
    name = visit.form.get("name", "").strip()
    done = notes.rename(visit.session, visit.note, name, project=visit.project)
    new = next((step.note for step in done.steps if step.renamed_from), visit.note)
    address = addresses.note(done.project_key, new)
    return _done(f"Renamed {visit.note} to {new}.", done, address, _back(visit))


@_action
def move(visit: Visit) -> Message:
    return _move(visit.note, visit.project, visit.form.get("to"), _back(visit), visit.session)


@_action
def delete(visit: Visit) -> Message:
    return _delete(visit.note, visit.own_project, _back(visit), visit.session)


@_action
def archive(visit: Visit) -> Message:
    undo = "undo" in visit.form
    done = archiving.archive(visit.session, [visit.note], undo=undo, project=visit.project)
    text = f"{visit.note} is back in the index." if undo else f"Archived {visit.note}."
    return _done(text, done, _back(visit))


@_action
def guard(visit: Visit) -> Message:
    if "off" in visit.form:
        done = rules.unguard(visit.session, visit.note, project=visit.project)
        return _done(f"Took the guard off {visit.note}.", done, _back(visit))
    commands, paths = (
        [line.strip() for line in visit.form.get(name, "").splitlines() if line.strip()]
        for name in ("commands", "paths")
    )
    done = rules.guard(
        visit.session,
        visit.note,
        commands=commands,
        paths=paths,
        action=visit.form.get("action"),
        project=visit.project,
    )
    return _done(f"{visit.note} is guarded.", done, _back(visit))


@_action
def promote(visit: Visit) -> Message:
    for_user = visit.form.get("to") == "user"
    return _promote(visit.note, visit.project, for_user, _back(visit), visit.session)


@_action
def restore(visit: Visit) -> Message:
    """A version, or with none a deleted note as it last was."""
    if "at" in visit.form:
        version = history.Revision(visit.form["at"])
        done = changes.restore(visit.session, [visit.note], at=version, project=visit.project)
    else:
        done = changes.undelete(visit.session, visit.note, project=visit.project)
    return _done(f"Restored {visit.note}.", done, addresses.note(done.project_key, visit.note))


@_action
def settle(visit: Visit) -> Message:
    side, _, number = visit.form.get("keep", "").partition(" ")
    if side not in _SIDES or not number.isdecimal():
        raise MemsyncError("Choose one of the texts, or both.")
    version, keep = visit.form.get("version", ""), cast(Keep, side)
    done = changes.settle(
        visit.session, visit.note, version, int(number), keep, project=visit.project
    )
    return _done(_REMEDIES[side].format(visit.note), done, _back(visit))


@_action
def answer(visit: Visit) -> Message:
    """Carry out the user's answer to a finding of the review."""
    item = next(
        (one for one in review.pressing(visit.session) if one.id == visit.path["finding"]), None
    )
    choice, back = visit.form.get("answer", ""), _back(visit)
    if item is None or choice not in ("keep", *item.offers):
        raise MemsyncError("That note changed meanwhile.", safe=NOTHING_CHANGED)
    note = item.finding.note
    if choice == "keep":
        review.keep(visit.session, item)
        text = f"Kept {note} as it is. This comes up again if it changes."
        return Message(text, back, Offer("Undo", partial(_bring_up, item, back)))
    if choice == "move":
        return _move(note, item.key, None, back, visit.session, then=back)
    done = review.remedy(visit.session, item, choice)
    if choice == "archive":
        text = f"Archived {count(len(item.finding.others), 'note')}."
    elif choice == "delete" and item.finding.partial:
        text = f"Took {item.finding.others[0]} out of {note}."
    elif item.finding.sides:
        text = f"{note} and {item.finding.others[0]} both have {_SIDES[choice]} now."
    else:
        text = _REMEDIES[choice].format(note)
    return _done(text, done, back)


@_action
def accept(visit: Visit) -> Message:
    """Do what a message offered: an Undo, or a change that the user was asked about."""
    message = visit.messages.take(visit.path["message"])
    if message is None or message.offer is None:
        raise MemsyncError("That was done already, or is too long ago. The timeline shows which.")
    return message.offer.act(visit.session)


def unexpected(error: Exception) -> MemsyncError:
    if os.environ.get("MEMSYNC_DEBUG"):
        traceback.print_exception(error)
    return MemsyncError(f"That failed ({type(error).__name__}: {error}).", fix="memsync doctor")


def _back(visit: Visit) -> str:
    return visit.form.get("back", "/")


def _done(text: str, done: Changed, address: str, before: str | None = None) -> Message:
    """``before`` is the page to go to after an Undo, if that is another."""

    def undo(session: Session) -> Message:
        undone = changes.reverse(session, done)
        return _done("That was undone.", undone, before or address, address)

    if done.commit is None:
        return Message(NOTHING_CHANGED, address)
    return Message(text, address, Offer("Undo", undo), details=_left_to_do(done))


def _left_to_do(done: Changed) -> list[str]:
    return [
        *(f"Two texts disagree in {note} now, and both are kept." for note, _ in done.disputed),
        *(f"That drops the guard of {note} here." for note in done.unguarded),
        *(f"{note} still links to {gone}." for note, gone in done.dead_links[:3]),
        *(
            f"{file} could not be written as recorded, and is left as it was."
            for file in done.unwritten
        ),
    ]


def _move(
    note: str,
    source: str | None,
    target: str | None,
    back: str,
    session: Session,
    *,
    then: str | None = None,
    agreed: str = "",
) -> Message:
    """``agreed`` is what the user was told would happen, and said yes to."""

    def confirm(plan: Moving) -> None:
        if consequences(plan) != agreed:
            raise _Question(consequences(plan))

    try:
        left, arrived, _ = notes.move(session, note, target, project=source, confirm=confirm)
    except _Question as asked:
        again = partial(_move, note, source, target, back, then=then, agreed=str(asked))
        return Message(str(asked), back, Offer("Move it", again), "question")
    address = then or addresses.note(arrived.project_key, note)
    undo = partial(_move, note, arrived.project_key, left.project_key, address, then=back)
    text = f"Moved {note} to {arrived.project_label}."
    return Message(text, address, Offer("Undo", undo), details=_left_to_do(left))


def _delete(note: str, project: str, back: str, session: Session, agreed: bool = False) -> Message:
    def confirm(plan: Removed) -> None:
        if not agreed:
            raise _Question(f"{plan.held[0]} is held, so no Undo brings back what it says now.")

    try:
        done = notes.remove(session, [note], project=project, confirm=confirm)
    except _Question as asked:
        again = partial(_delete, note, project, back, agreed=True)
        return Message(str(asked), back, Offer("Delete it", again), "question")
    text, address = f"Deleted {note}.", addresses.project(project)
    return _done(text, done.changes[0], address, back)._replace(text=text)


def _promote(
    note: str, project: str | None, for_user: bool, back: str, session: Session, agreed: str = ""
) -> Message:
    def confirm(consequence: str) -> None:
        if consequence != agreed:
            raise _Question(consequence)

    def undo(session: Session) -> Message:
        rules.take_back(done)
        return Message("That was undone.", back)

    try:
        done = rules.promote(session, note, for_user=for_user, project=project, confirm=confirm)
    except _Question as asked:
        again = partial(_promote, note, project, for_user, back, agreed=str(asked))
        return Message(str(asked), back, Offer("Promote it", again), "question")
    text = f"Wrote {session.own_paths.shorten(done.file)}. Nothing was committed."
    rest = "The note must stay, for its guard." if done.has_guard else "You can delete the note."
    return Message(text, back, Offer("Undo", undo), details=[rest])


def _bring_up(item: Item, address: str, session: Session) -> Message:
    review.bring_up(session, item)
    return Message("That was undone.", address)
