"""Answering the client's hooks.

Every prompt and most tool calls wait for this module. So it answers from the cache while
that is up to date, and loads ``conversation/handlers.py``, and so git, only when it is not.
"""

import os
import time
from functools import partial
from pathlib import Path

from memsync.clients import agents, events
from memsync.clients.checkout import ROOTS, root_of
from memsync.clients.events import DEFAULT_CLIENT, Event
from memsync.clients.folders import USER_MEMORY
from memsync.clients.settings import index_loaded, turned_off_by
from memsync.clients.transcripts import sources_in
from memsync.config.paths import Paths
from memsync.conversation import guarding, handing_off, matching, recall, state
from memsync.conversation.commands import commands_in
from memsync.conversation.scope import SCOPES, Scope, Shelf, is_shared, note_at, remembered
from memsync.errors import ForeignClient, MemsyncError
from memsync.history import reached
from memsync.notes.guards import ASK
from memsync.notes.names import EVERYWHERE
from memsync.session import Session
from memsync.sync import reads
from memsync.system import deadline, lock, shell

_OF_THE_TIMEOUT = 0.8  # the rest is for Python to start, and to print the answer


finish_syncing = deadline.finish_background


def answer(session: Session, data: bytes, client: str, *, may_sync: bool) -> str | None:
    """What to print for an event that the client sent. Whatever goes wrong is only logged.

    Syncing goes on in threads after the answer. A caller that cannot stay for that passes
    ``may_sync=False``, and gets None for such an event. An empty ``client`` is the default one.
    """
    event = None
    try:
        if (event := _parse(session, data, client or DEFAULT_CLIENT)) is None:
            return ""
        seconds = _OF_THE_TIMEOUT * _timeout(event)
        return deadline.within(seconds, lambda: _answer(session, event, may_sync))
    except ForeignClient:
        return ""  # that directory's own profile has its own hooks
    except Exception as error:
        state.log_failure(session.own_paths, error)
        if event is None or not _may_be_guarded(event):
            return ""
        doctor = session.own_paths.for_profile("memsync doctor")
        told = f"memsync: A hook failed, so no guard was checked for this call. See `{doctor}`."
        return events.answer(event, "", told)


def _parse(session: Session, data: bytes, client: str) -> Event | None:
    if client != DEFAULT_CLIENT:
        return agents.parse_event(client, data, session.own_paths.home)
    return events.parse_event(data, session.environment, session.own_paths.home)


def _timeout(event: Event) -> float:
    """Seconds until the client ends the hook, and all that it has started."""
    if event.program == DEFAULT_CLIENT:
        return events.timeout_of(event.name)
    return agents.timeout_of(event)


def _answer(session: Session, event: Event, may_sync: bool) -> str | None:
    if not os.path.isabs(event.directory):
        return ""
    paths = session.own_paths
    known = state.load(paths, event.conversation)
    directory = known.directory or event.directory
    client = paths.with_client(event.client or None).client
    if turned_off_by(client, Path(directory), session.environment):
        return ""
    if event.name == events.PROMPT:
        return _prompt(session, event, known, directory)
    if _may_be_guarded(event):
        if stop := guarding.decide(
            paths, event, _last_scope(session, event, directory), time.time()
        ):
            return agents.stop(event, stop.reason, asks=stop.action == ASK)
        if not (event.command and event.uses_folder):
            return ""  # notes come after that call
    if event.name in (events.USING, events.WRITTEN, events.FAILED) and event.command:
        return _command(session, event, directory)
    if event.name == events.COMPACTED:
        handing_off.note_summary(paths, event, _scope(session, event, directory))
        return ""
    if event.name == events.SUBAGENT_START:
        return _subagent(session, event, _scope(session, event, directory))
    if event.name in (events.USING, events.WRITTEN):
        scope = _scope(session, event, directory)
        if not _has_written_a_note(event, scope):
            return _file(session, event, scope, directory)
    elif event.name not in (events.START, events.TURN_END, events.END):
        return ""
    if event.name == events.TURN_END and not _has_work_at_turn_end(session, event, known):
        _note_turn(session, event, directory)
        return events.answer(event, "", _warning(session, event, directory))
    if not may_sync:
        return None
    if event.name in (events.TURN_END, events.END):
        _note_turn(session, event, directory)
    from memsync.api.reminders import reminder
    from memsync.conversation import handlers

    if event.name == events.START:
        return handlers.started(session, event, partial(reminder, session))
    if event.name == events.END:
        handlers.ended(session, event)
        return ""
    if event.name == events.WRITTEN:
        asked = handlers.note_written(session, event, directory, scope)
        return events.answer(event, asked, _warning(session, event, directory))
    if known.shell_since:
        latest = state.load(paths, event.conversation)
        state.save(paths, event.conversation, latest._replace(shell_since=None))
        scope = _scope(session, event, directory)
        handlers.explain_shell_changes(session, event, scope, known.shell_since)
    said = [_warning(session, event, directory), handlers.turn_ended(session, event, directory)]
    return events.answer(event, "", " ".join(filter(None, said)))


def _may_be_guarded(event: Event) -> bool:
    return event.name == events.USING and bool(event.command or event.files)


def _last_scope(session: Session, event: Event, directory: str) -> Scope:
    """A busy store or a mistake in the settings must not switch the guards off."""
    try:
        return _scope(session, event, directory)
    except ForeignClient:
        raise
    except (lock.Busy, MemsyncError):
        if (last := SCOPES.latest(session.own_paths, directory)) is None:
            raise
        return last.value


def _has_work_at_turn_end(session: Session, event: Event, known: state.Conversation) -> bool:
    directory = known.directory or event.directory
    scope = _last_scope(session, event, directory)
    must_send = scope.sends_handoffs and not (session.running and scope.project)
    if known.shell_since or scope.is_throwaway or must_send:
        return True
    if event.uses_folder:
        return False
    from memsync.conversation import own_notes

    return bool(own_notes.changed(session.own_paths, root_of(Path(directory))))


def _note_turn(session: Session, event: Event, directory: str) -> None:
    paths, scope = session.own_paths, _last_scope(session, event, directory)
    if event.answer and (scope.project or scope.checkout):
        known = state.with_answer(state.load(paths, event.conversation), event.answer)
        state.save(paths, event.conversation, known)
    # The service outlasts the hook, so only a hook that works by itself has to wait for git.
    is_awaited = event.name == events.END or not session.running
    then = session.on_handoff if scope.sends_handoffs else lambda: None
    patience = 0.5 if is_awaited else 0
    handing_off.note_turn(paths, event, scope, directory, session.environment, patience, then)


def _warning(session: Session, event: Event, directory: str) -> str:
    """For the user: the notes that have become suspect since this conversation last said so."""
    paths, suspect = session.own_paths, _scope(session, event, directory).suspect
    known = state.load(paths, event.conversation)
    if set(suspect) == set(known.warned_of):
        return ""
    state.save(paths, event.conversation, known._replace(warned_of=tuple(suspect)))
    new = [
        f"{note} is held: {why}." for note, why in suspect.items() if note not in known.warned_of
    ]
    if not new:
        return ""
    from memsync.notes.secrets import redact

    told = (
        f"memsync: {redact(' '.join(new[:3]))} It is not pushed, recalled or shared. See "
        f"`{paths.for_profile('memsync status')}`."
    )
    is_its_own = any(event.file.endswith(f"/{note}") for note in suspect)
    undo = paths.for_profile(shell.join("memsync", "restore", "--conversation", event.conversation))
    return f"{told} To undo this conversation: `{undo}`" if is_its_own else told


def _warning_of_another_file(paths: Paths, event: Event) -> str:
    """For what memsync may sync beside the conversation's folder: rules, and wider notes."""
    file = Path(os.path.realpath(event.file))
    places = (paths.everywhere, *(paths.client / name for name in USER_MEMORY))
    if f"./{file.name}" not in ROOTS and not any(map(file.is_relative_to, places)):
        return ""
    from memsync.notes.suspicion import AFTER_READING_OUTSIDE, suspicions_in

    has_read = bool(sources_in(state.load(paths, event.conversation).transcript or os.devnull))
    found = suspicions_in(file.read_bytes()) if file.is_file() else []
    kinds = [one.kind for one in found if has_read or one.kind not in AFTER_READING_OUTSIDE]
    return f"memsync: {paths.shorten(file)} is suspect: {kinds[0]}." if kinds else ""


def _has_written_a_note(event: Event, scope: Scope) -> bool:
    has_written = event.name == events.WRITTEN and event.tool != events.READING_TOOL
    is_in_folder = os.path.realpath(event.file).startswith(f"{scope.folder}/")
    return has_written and bool(scope.folder) and is_in_folder


def _scope(session: Session, event: Event, directory: str) -> Scope:
    if not (scope := remembered(session.own_paths, event.client, directory)):
        from memsync.conversation.handlers import identified

        return identified(session, event, directory)
    return scope.for_client(session.own_paths, event.program, directory)


def _command(session: Session, event: Event, directory: str) -> str:
    commands = commands_in(event.command)
    if all(map(matching.only_reads, commands)):
        return ""

    scope = _last_scope(session, event, directory)
    if scope.folder and _names_the_folder(event.command, scope.folder):
        known = state.keep_place(session.own_paths, event, scope.folder)
        since = known.shell_since or time.time()
        state.save(session.own_paths, event.conversation, known._replace(shell_since=since))
    told = event.error and recall.for_text(session, event, scope, directory, event.error)
    if not told and not event.had_notes_before_command:
        mentions = matching.mentions_in_commands(commands, directory)
        told = recall.for_action(session, event, scope, directory, mentions)
    return events.answer(event, told)


def _names_the_folder(command: str, folder: str) -> bool:
    """By its last two parts, since the home directory can be written in several ways."""
    return "/".join(folder.split("/")[-2:]) in command


def _file(session: Session, event: Event, scope: Scope, directory: str) -> str:
    if event.tool == events.READING_TOOL and (found := note_at(scope, event.file)):
        return _opened(session, event, *found)
    paths = session.own_paths.with_client(event.client or None)
    warning = _warning_of_another_file(paths, event) if event.files else ""
    if event.files or event.plan:
        handing_off.note_tool(session.own_paths, event, scope, directory)
    folders = filter(None, [scope.folder, *(shelf.folder for shelf in scope.wider)])
    if os.path.realpath(event.file).startswith(tuple(f"{folder}/" for folder in folders)):
        return events.answer(event, "", warning)
    files = event.files or [event.file]
    mentions = [one for file in files for one in matching.mentions_of_file(file, directory)]
    told = recall.for_action(session, event, scope, directory, mentions)
    return events.answer(event, told, warning)


def _opened(session: Session, event: Event, shelf: Shelf, name: str) -> str:
    """It never refuses: whatever it does not allow is left to the client's own rules."""
    use = reached.Use(event.conversation, reached.OPENED, time.time())
    reached.add(session.own_paths, [(shelf.owner, name)], use, event.subagent_id)
    if event.uses_folder and not event.is_in_part:
        reads.note_read(session.own_paths, f"{shelf.folder}/{name}", event.conversation)
    is_asked = event.name == events.USING and shelf.scope == EVERYWHERE
    is_allowed = is_asked and is_shared(shelf, name)
    return events.allow("It is one of your notes for every project.") if is_allowed else ""


def _subagent(session: Session, event: Event, scope: Scope) -> str:
    """The client gives most of them the project's index, and none of them the wider scopes."""
    scope = scope if event.lacks_index else scope._replace(project=None)
    if not (scope.recall and scope.shelves):
        return ""
    from memsync.conversation.handlers import index_for

    return events.answer(event, index_for(session.own_paths, scope, event.program))


def _prompt(session: Session, event: Event, known: state.Conversation, directory: str) -> str:
    if event.is_from_a_machine:
        return ""
    paths = session.own_paths
    try:
        scope = _scope(session, event, directory)
    except lock.Busy:  # then nothing is recalled, but the prompt still counts
        last = SCOPES.latest(paths, directory)
        if last and not last.value.is_left_alone:
            state.save(paths, event.conversation, _note_prompt(paths, event, last.value, known))
        raise
    if not scope.folder:
        return ""
    if not scope.is_left_alone:
        known = _note_prompt(paths, event, scope, known)
    left_off = ""
    if known.awaits_handoff:
        from memsync.conversation import resuming

        left_off = resuming.notice(paths, scope, event.conversation, time.time())
    known = known._replace(folder=scope.folder, awaits_handoff=False)
    known = known._replace(transcript=event.transcript if event.uses_folder else "")
    try:
        notes = recall.for_text(session, event, scope, directory, event.prompt)
        late, known = _late_lines(
            paths, event, scope, known, spare=len(f"{notes}{left_off}".encode()) + 4
        )
    finally:
        state.save(paths, event.conversation, known)
        state.note_latest(paths, event.program, scope.folder, event.conversation)
    told = "\n\n".join(filter(None, [late, notes, left_off]))
    return events.answer(event, told, _warning(session, event, directory) if scope.suspect else "")


def _note_prompt(
    paths: Paths, event: Event, scope: Scope, known: state.Conversation
) -> state.Conversation:
    handing_off.note_prompt(paths, event, scope)
    has_a_subject = handing_off.has_a_subject(event.prompt)
    return state.with_prompt(known, event.prompt, has_a_subject=has_a_subject)


def _late_lines(
    paths: Paths, event: Event, scope: Scope, known: state.Conversation, spare: int
) -> tuple[str, state.Conversation]:
    """The index lines that the conversation's start has missed, and its state afterwards."""
    told = None
    if known.awaiting and known.awaiting[1] != state.index_signature(paths, scope.folder):
        told = known.awaiting[0]
    elif known.unconfirmed is not None and (loaded := index_loaded(event.transcript)) is not None:
        told, known = f"{loaded}\n{known.unconfirmed}", known._replace(unconfirmed=None)
    if told is None or not scope.shelves:
        return "", known
    from memsync.conversation.handlers import index_for

    late = index_for(paths, scope, event.program, told, spare=spare)
    if known.unconfirmed is not None:
        known = known._replace(unconfirmed=f"{known.unconfirmed}\n{late}")
    if known.awaiting:  # another index may still be on its way
        signature = state.index_signature(paths, scope.folder)
        known = known._replace(awaiting=(f"{known.awaiting[0]}\n{late}", signature))
    return late, known
