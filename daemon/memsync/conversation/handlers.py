"""Answering the hooks that need the store: a start, a written note, and an end.

Each runs the one sync cycle in the background, and waits only until the step that it needs.
"""

import contextlib
import os
import textwrap
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from memsync import databases, health
from memsync.clients.agents import room_of
from memsync.clients.checkout import root_of
from memsync.clients.events import Event, answer
from memsync.config.paths import Paths
from memsync.config.settings import SYNC
from memsync.conversation import briefing, guarding, own_notes, recall, resuming, state
from memsync.conversation.briefing import CUES
from memsync.conversation.checkout import (
    cycle,
    identify,
    is_set_up,
    push_everything,
    record_folder,
    say_why,
    say_why_since,
)
from memsync.conversation.imports import bring_in
from memsync.conversation.scope import SCOPES, Scope, remember, remembered
from memsync.conversation.state import log_failure, logged
from memsync.errors import ForeignClient, MemsyncError
from memsync.folder.scan import read_file
from memsync.health import (
    INDEX_TOO_LONG,
    Attention,
    dropped_text,
    gaps,
    needs_a_person,
    remote_states,
)
from memsync.history import reached
from memsync.notes.causes import sure_causes_in
from memsync.notes.front_matter import has_cues
from memsync.notes.index import INDEX
from memsync.notes.names import is_note_path
from memsync.notes.text import decode, tokens_in
from memsync.projects import handoffs
from memsync.projects.finder import folder_at, note_conversation
from memsync.projects.lookup import Team
from memsync.remote.url import local_path
from memsync.session import Session
from memsync.store.messages import one_line
from memsync.store.repository import Store
from memsync.sync import reads
from memsync.sync.cycle import Step, settle
from memsync.sync.machine import Machine
from memsync.sync.news import ERASURE
from memsync.system import deadline, lock
from memsync.system.deadline import in_background
from memsync.units import DAY

# Seconds for which a conversation waits: for a lock, a fetch, a note's commit and the last push.
LOCK_WAIT = 1
FETCH_WAIT = 1
RECORD_WAIT = 2
PUSH_WAIT = 5
THROWAWAY_WAIT = 50  # for a push from a machine that may be gone a moment later
THROWAWAY_DEADLINE = 56  # for the whole hook there
PREPARE_WAIT = 3  # for the notes to be read, which takes that long only the first time
_FOR_THE_INDEX = 2500  # of a start's room, whatever the user has said before a compaction
_KEPT_FOR = 30 * DAY  # as long as the client keeps a conversation
_BETWEEN_PUSHES = 20  # seconds
_NEXT_PUSH = databases.Kind(databases.ACTIVITY, "push of a handoff", float)
_ASKED = databases.Kind(databases.ACTIVITY, "asked for cues", bool)  # by file


def identified(session: Session, event: Event, directory: str) -> Scope:
    scope = _identify(session, _machine(session, event), event, directory)
    return scope.for_client(session.own_paths, event.program, directory)


def index_for(paths: Paths, scope: Scope, client: str, known: str = "", *, spare: int = 0) -> str:
    """The index lines of each scope that are not among those known. ``spare`` is left free."""
    room = room_of(client).less(spare)
    return briefing.index_beyond(Store(paths.store), scope, known, room, time.time())


def started(session: Session, event: Event, remind: Callable[[str], str]) -> str:
    """Sync the checkout, and tell the model what its index lacks.

    ``remind`` gives a line for the user about a project, if one is due.
    """
    try:
        return _brief(session, event, remind)
    except ForeignClient:
        raise
    except MemsyncError as error:  # such as broken settings, which stop the service too
        log_failure(session.own_paths, error)
        return answer(
            event, "", _for_user(session.own_paths, [Attention("failed", None, error.message)])
        )


def note_written(session: Session, event: Event, directory: str, scope: Scope) -> str:
    """Record the version that the client has just written, and why. Returns what to ask of it."""
    machine, paths = _machine(session, event), session.own_paths
    file, root = Path(os.path.realpath(event.file)), root_of(Path(directory))
    note = str(file.relative_to(scope.folder))
    if not is_note_path(note):
        return ""
    data, on_disk = read_file(file)
    blob, written = on_disk.blob, min(on_disk.mtime, file.stat().st_ctime, time.time())
    known = state.keep_place(paths, event, scope.folder)
    reads.note_saved(paths, str(file), event.conversation, blob)
    if note == INDEX:  # to write it, the model has read whatever arrived
        state.save(paths, event.conversation, known._replace(awaiting=None))

    def record() -> Iterator[None]:
        for _ in record_folder(machine, root, scope):
            reads.note_known(paths, str(file), event.conversation, blob)
            reason = state.reason_for(note, blob, event.conversation, known, event.program)
            say_why(machine, Path(scope.folder), reason, written)
            yield
        with contextlib.suppress(lock.Busy):  # then the next prompt does this
            recall.prepare(session, _identify(session, machine, event, directory))

    in_background(_logged(paths, record()), RECORD_WAIT)
    if machine.settings.throwaway:
        _push_before_it_is_gone(machine, paths, event)
    return _ask_for_cues(paths, file, data) if machine.settings.recall else ""


def _ask_for_cues(paths: Paths, file: Path, data: bytes) -> str:
    """Once for each note, while the model still knows what the note is for."""
    is_recallable = file.suffix == ".md" and file.name != INDEX and not sure_causes_in("", data)
    if not is_recallable or has_cues(decode(data) or "") or _ASKED.read(paths, str(file)):
        return ""
    _ASKED.write(paths, str(file), True)
    return f"The memory that you just saved lacks cues. In its front matter, give as {CUES}"


def explain_shell_changes(session: Session, event: Event, scope: Scope, since: float) -> None:
    """No hook tells what a command did to the notes, so it is what was recorded since it began."""
    machine, paths = _machine(session, event), session.own_paths
    known, folder = state.load(paths, event.conversation), Path(scope.folder)

    def explain() -> Iterator[None]:
        reason = state.reason_for("", "", event.conversation, known, event.program)
        looked = say_why_since(machine, folder, reason, since)
        yield
        settle(machine, looked, time.sleep)  # a deletion is recorded only once it settles
        say_why_since(machine, folder, reason, since)

    in_background(_logged(paths, explain()), RECORD_WAIT)


def turn_ended(session: Session, event: Event, directory: str) -> str:
    """What another agent saved by itself is pushed now, since it may never report an end.

    A throw-away machine pushes what a command has changed too. Returns what to tell the user.
    """
    machine, paths = _machine(session, event), session.own_paths
    root = root_of(Path(directory))
    if not event.uses_folder and is_set_up(machine) and own_notes.changed(paths, root):
        _push(session, machine, event, root, is_awaited=True)
    if not machine.settings.throwaway:
        scope = remembered(paths, event.client, directory)
        is_left_to_the_service = session.running and scope and scope.project
        if machine.settings.handoffs == SYNC and is_set_up(machine) and not is_left_to_the_service:
            in_background(_logged(paths, _push_handoff(machine, root)), 0)
        return ""
    _push_before_it_is_gone(machine, paths, event)
    if lost := gaps(paths, machine.clock()) + dropped_text(paths, machine.clock()):
        return _for_user(paths, lost)
    if not any(health.unpushed(paths, name) for name in machine.settings.all_remotes):
        return ""
    retry = paths.for_profile("memsync sync")
    return f"memsync: Some notes are not pushed. Run `{retry}` before you leave."


def ended(session: Session, event: Event) -> None:
    """Record the checkout's folder, and push all that the remote lacks."""
    machine, paths = _machine(session, event), session.own_paths
    if is_set_up(machine):
        known = state.load(paths, event.conversation)
        root = root_of(Path(known.directory or event.directory))
        _push(session, machine, event, root, is_awaited=not event.stays_open)
        state.save(
            paths,
            event.conversation,
            known._replace(prompt="", answer="", proposal="", awaiting=None, unconfirmed=None),
        )


def _identify(session: Session, machine: Machine, event: Event, directory: str) -> Scope:
    scope = identify(machine, Path(directory), session.environment)
    if scope.as_of:
        remember(session.own_paths, event.client, directory, scope)
    return scope


def _push(
    session: Session, machine: Machine, event: Event, root: Path, *, is_awaited: bool
) -> None:
    paths = session.own_paths
    # What is brought in may start a project, and that has to wait for a fetch.
    work = cycle(machine, root, Step.PUSHED, fetch=_brought_in(session, machine, root))
    if machine.settings.throwaway:
        _push_before_it_is_gone(machine, paths, event)
    elif not is_awaited:
        in_background(_logged(paths, work), 0)
    else:
        is_down = any(one.error for one in remote_states(machine.paths, machine.settings))
        in_background(_logged(paths, work), FETCH_WAIT if is_down else PUSH_WAIT)


def _push_handoff(machine: Machine, root: Path) -> Iterator[None]:
    """The service keeps to the limit on pushes by itself. Hooks do by waiting for their turn."""
    paths, remotes = machine.paths, machine.settings.all_remotes.values()
    if not all(local_path(remote.url) for remote in remotes):
        now, planned = time.time(), _NEXT_PUSH.read(paths) or 0
        if now < planned <= now + _BETWEEN_PUSHES:
            return  # an earlier turn's push is yet to come, and takes this along
        _NEXT_PUSH.write(paths, "", planned := max(now, min(planned, now) + _BETWEEN_PUSHES))
        time.sleep(planned - now)
    yield from cycle(machine, root, Step.PUSHED, fetch=False)


def _push_before_it_is_gone(machine: Machine, paths: Paths, event: Event) -> None:
    if event.uses_folder:  # on such a machine, Claude Code's hooks are installed with more time
        deadline.move_to(THROWAWAY_DEADLINE)
    in_background(_logged(paths, push_everything(machine, THROWAWAY_WAIT)), THROWAWAY_WAIT)


def _brought_in(session: Session, machine: Machine, root: Path) -> bool:
    """Whatever goes wrong with that, the conversation's own work goes on."""
    with logged(session.own_paths):
        return bring_in(machine, root, session.environment)
    return False


def _brief(session: Session, event: Event, remind: Callable[[str], str]) -> str:
    machine, paths = _machine(session, event), session.own_paths
    if not is_set_up(machine):
        return ""
    known = _begin(paths, event)
    directory = known.directory
    root = root_of(Path(directory))

    def index_on_disk() -> str:
        return briefing.loaded_from(folder_at(machine.paths, root, Path(directory)))

    loaded = ""
    if event.uses_folder:
        note_conversation(machine.paths, root, event.transcript)
        loaded = index_on_disk()  # before anything is written: the client may have read it by now
    _brought_in(session, machine, root)
    in_time, fetched = _fetch(session, machine, event, directory)
    text, room, project = "", room_of(event.program), None
    work = ""  # what the model is told of the work in hand
    if event.goes_on:
        work = resuming.instructions(paths, event.conversation, room.less(_FOR_THE_INDEX))
    try:
        scope = (
            fetched.for_client(paths, event.program, directory)
            if fetched
            else identified(session, event, directory)
        )
    except lock.Busy:
        known = known._replace(awaiting=(loaded, "unknown"))
    else:
        advice = briefing.ADVICE if event.uses_folder else briefing.TOOLS_ADVICE
        before, project = loaded, scope.project
        known = known._replace(folder=scope.folder, warned_of=tuple(scope.suspect))
        if event.loads_index_afterwards:
            loaded = index_on_disk()
        if event.cause in ("startup", "clear"):
            work = resuming.notice(paths, scope, event.conversation, time.time())
            known = known._replace(awaits_handoff=not (work or in_time))
        if scope.project or _has_wider_notes(scope):
            room = room.less(room.length(work) + 2) if work else room
            text = briefing.at_start(
                Store(paths.store), scope, loaded, machine.clock(), advice, room
            )
        if loaded != before:
            known = known._replace(unconfirmed=text)
        # What a remote brings later comes with a later prompt. Only the first one is waited for.
        if not in_time or len(machine.settings.all_remotes) > 1:
            known = known._replace(
                awaiting=(f"{loaded}\n{text}", state.index_signature(paths, scope.folder))
            )
        _prepare(session, scope)
    state.save(paths, event.conversation, known)
    text = "\n\n".join(filter(None, [work, text]))
    if project:
        reached.add_up(paths, project, {reached.STARTS: 1, reached.AT_START: tokens_in(text)})
    if event.goes_on:
        return answer(event, text)
    return answer(event, text, _for_user_at_start(machine, paths, project, remind))


def _begin(paths: Paths, event: Event) -> state.Conversation:
    """A conversation's state at its start. What is kept of old conversations goes now."""
    earlier = state.load(paths, event.conversation)
    known = state.Conversation((event.goes_on and earlier.directory) or event.directory)
    if event.goes_on:
        known = known._replace(prompt=earlier.prompt, answer=earlier.answer)
    if not event.is_resumed:
        reached.start_anew(paths, event.conversation)
    SCOPES.discard(paths, known.directory)  # another repository may be there by now
    for kind in (SCOPES, reads.CONVERSATIONS, reads.VERSIONS, reads.EDITED_FROM, state.LATEST):
        kind.discard_older(paths, _KEPT_FOR)
    guarding.TRIED.discard_older(paths, _KEPT_FOR)
    handoffs.expire(paths, time.time())
    return known._replace(transcript=event.transcript if event.uses_folder else "")


def _fetch(
    session: Session, machine: Machine, event: Event, directory: str
) -> tuple[bool, Scope | None]:
    """Whether the checkout was synced in time, and its scope if that was found on the way."""
    paths = session.own_paths
    if not (machine.settings.all_remotes and os.path.isdir(directory)):
        return True, None

    def fetch() -> Iterator[None]:
        for _ in cycle(machine, root_of(Path(directory)), Step.FETCHED):
            with logged(paths):  # it is quicker here, where all has just been read
                _identify(session, machine, event, directory)
            yield

    in_time = in_background(_logged(paths, fetch()), FETCH_WAIT)
    return in_time, remembered(paths, event.client, directory) if in_time else None


def _for_user_at_start(
    machine: Machine, paths: Paths, project: str | None, remind: Callable[[str], str]
) -> str:
    """What needs a person, or else a reminder."""
    needs = needs_a_person(machine.paths, machine.settings, machine.clock())
    told = _for_user(paths, [need for need in needs if need.kind != INDEX_TOO_LONG])
    if project and not (told or machine.settings.throwaway):
        with logged(paths):
            told = remind(project)
    return told


def _prepare(session: Session, scope: Scope) -> None:
    """It takes a while only the first time, and is then given longer than a prompt could be."""

    def prepare() -> Iterator[None]:
        recall.prepare(session, scope)
        yield

    in_background(_logged(session.own_paths, prepare()), PREPARE_WAIT)


def _has_wider_notes(scope: Scope) -> bool:
    return any(shelf.project or Team.of(shelf.folder).notes() for shelf in scope.wider)


def _for_user(paths: Paths, needs: list[Attention]) -> str:
    """One line. Deletions come first, since they are best undone before the model misses them."""
    if not needs:
        return ""
    first = next((need for need in needs if need.kind in ("mass_deletion", ERASURE)), needs[0])
    text = one_line(textwrap.shorten(first.message, 200, placeholder=" …")).rstrip(".")
    if text.endswith(":"):  # it leads up to a command
        command = first.fix and f"{text} `{paths.for_profile(first.fix)}`"
        text = command or text.rpartition(". ")[0] or text.rstrip(":")
    more = f" (and {len(needs) - 1} more)" if len(needs) > 1 else ""
    return f"memsync: {text}{more}. See `{paths.for_profile('memsync status')}`."


def _machine(session: Session, event: Event) -> Machine:
    return session.machine_for_client(event.client).with_patience(LOCK_WAIT)


def _logged(paths: Paths, work: Iterator[None]) -> Iterator[None]:
    with logged(paths):
        yield from work
