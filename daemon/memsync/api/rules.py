"""Making a rule of a note: ``guard`` has it enforced, and ``promote`` has it always loaded."""

import os
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import NamedTuple

from memsync.api import projects
from memsync.api.changes import Changed, carry_out
from memsync.api.sharing import require_fit, versions_of, work_tree_for
from memsync.clients.checkout import RULES, work_tree_of
from memsync.clients.events import Event
from memsync.config.paths import DEFAULT
from memsync.conversation import guarding
from memsync.conversation.checkout import identify
from memsync.errors import NOTHING_CHANGED, ChangedMeanwhile, MemsyncError
from memsync.history import editing, reached, texts
from memsync.history.plans import Plan
from memsync.history.project import History
from memsync.history.selection import Selection, select
from memsync.notes import front_matter
from memsync.notes.causes import in_words, sure_causes_in
from memsync.notes.guards import ACTIONS, ASK, BLOCK, ONCE, Guard, as_written, guard_of, with_guard
from memsync.session import Session
from memsync.sync import trust
from memsync.system import disk
from memsync.units import count

__all__ = [
    "ACTIONS",
    "ASK",
    "BLOCK",
    "ONCE",
    "Guard",
    "Promoted",
    "Rule",
    "guard",
    "guards",
    "promote",
    "take_back",
    "try_command",
    "unguard",
]


class Rule(NamedTuple):
    project: str
    note: str
    scope: str
    guard: Guard
    fired: int  # on this machine


class Promoted(NamedTuple):
    note: str
    project: str  # its key
    file: Path
    before: bytes | None  # what the file had
    rule: bytes
    has_guard: bool  # then the note must stay


def guards(session: Session, note: str | None = None, *, project: str | None = None) -> list[Rule]:
    """Those that hold in one project. Outside any, those of all."""
    chosen = select(session, project, note)
    only = chosen.find_in_any_scope(note) if note else None
    counts, found = reached.counts(session.own_paths), []
    for history in [only[0]] if only else [*chosen.histories, *chosen.wider]:
        owners, scope = chosen.owners_of(history.project), history.project.scope
        for one in history.present():
            is_wanted = one.has_guard and (not only or only[1].name == one.name)
            if is_wanted and one.name not in history.conflict_copies:
                own = _guard_of(history.read(history.files[one.name]))
                fired = sum(counts[o, name, reached.GUARDED] for o in owners for name in one.names)
                found += [Rule(history.project.name, one.name, scope, own, fired)] if own else []
    return sorted(found if project or not found else _holding_here(session, found))


def _holding_here(session: Session, rules: list[Rule]) -> list[Rule]:
    """In a checkout, the hooks decide that."""
    if not work_tree_of(session.directory):
        return rules
    shelves = identify(session.machine(), session.directory, session.environment).shelves
    holding = [rule for rule in rules if rule.scope in {shelf.scope for shelf in shelves}]
    if idle := len(rules) - len(holding):
        where = session.own_paths.for_profile("memsync where")
        session.on_notice(f"Left out: {count(idle, 'guard')} with no effect here. See `{where}`.")
    return holding


def guard(
    session: Session,
    note: str,
    *,
    commands: Sequence[str] = (),
    paths: Sequence[str] = (),
    action: str | None = None,
    project: str | None = None,
) -> Changed:
    """Add to the note's guard. Without an ``action``, it keeps its own, and a new one blocks."""

    def change(text: str) -> str:
        old = _sound_part(as_written(text) or Guard(BLOCK, (), ()))
        new = Guard(
            action or old.action,
            tuple(dict.fromkeys([*old.commands, *(one.strip() for one in commands)])),
            tuple(dict.fromkeys([*old.paths, *(_portable(session, one) for one in paths)])),
        )
        if fault := new.fault():
            raise MemsyncError(f"That is no guard. {fault}", safe=NOTHING_CHANGED)
        if causes := sure_causes_in(note, "\n".join([*commands, *paths]).encode(errors="replace")):
            raise MemsyncError(f"That guard {in_words(causes)}.", safe=NOTHING_CHANGED)
        if front_matter.has_expired(text, time.time()):
            message = "That note has expired, so its guard would stop nothing. Change its date."
            raise MemsyncError(message, safe=NOTHING_CHANGED)
        return text if guard_of(text) and old[:3] == new[:3] else with_guard(text, new)

    return _change_header(session, note, project, "Guard {}", change)


def unguard(session: Session, note: str, *, project: str | None = None) -> Changed:
    subject = "Take the guard off {}"
    return _change_header(session, note, project, subject, lambda text: with_guard(text, None))


def try_command(
    session: Session, command: str, *, project: str | None = None
) -> guarding.Stop | None:
    """What a conversation's first try of that command would meet. Nothing is run or counted."""
    directory = session.directory
    if project is not None:
        chosen = select(session, project)
        if not (checkouts := chosen.places(chosen.only()).checkouts):
            raise MemsyncError(f"{chosen.projects[0].label} has no checkout on this machine.")
        directory = checkouts[0]
    session.require_store()
    scope = identify(session.machine(), directory, session.environment)
    event = Event(directory=str(directory), command=command)
    return next(iter(guarding.stops(session.own_paths, event, scope, time.time())), None)


def promote(
    session: Session,
    note: str,
    *,
    for_user: bool = False,
    project: str | None = None,
    confirm: Callable[[str], None] = lambda consequence: None,
) -> Promoted:
    """Copy a note's text to a rules directory. ``confirm`` is asked if it then leaves its home."""
    chosen = select(session, project, note)
    history, name = editing.find_shared(chosen, note)
    versions = versions_of(history, name)
    require_fit(chosen, history, name, versions[-1])
    if front_matter.has_expired(texts.text_of(versions[-1]) or "", time.time()):
        message = f"{name} has expired, and a rule never does. Change its date first."
        raise MemsyncError(message, safe=NOTHING_CHANGED)
    file = _rules_directory(chosen, history, for_user) / name
    rule, before = _as_rule(versions[-1]), editing.read_from_folder(file.parent, file.name)
    if before is not None and _as_rule(before) not in map(_as_rule, versions):
        message = (
            f"{session.own_paths.shorten(file)} says something that {name} never did. Put the two "
            "together by hand, or rename one."
        )
        raise MemsyncError(message, safe=NOTHING_CHANGED)
    key = history.project.branch.key
    is_synced = for_user and session.load()[1].user_memory
    if is_synced and projects.home(session, key).home.remote != DEFAULT:
        confirm(
            f"{history.project.label} does not sync through {DEFAULT}, but your rules do. "
            f"So that remote will get {name}."
        )
    if editing.read_from_folder(file.parent, file.name) != before:
        raise ChangedMeanwhile(file.name)
    file.parent.mkdir(parents=True, exist_ok=True)
    disk.replace_file(file, rule, mode=0o600 if for_user else 0o644)
    return Promoted(name, key, file, before, rule, _guard_of(versions[-1]) is not None)


def take_back(promoted: Promoted) -> None:
    file = promoted.file
    if editing.read_from_folder(file.parent, file.name) != promoted.rule:
        raise MemsyncError(f"{file} has changed since.", safe=NOTHING_CHANGED)
    if promoted.before is None:
        file.unlink()
    else:
        disk.replace_file(file, promoted.before, mode=file.stat().st_mode & 0o777)


def _change_header(
    session: Session, note: str, project: str | None, subject: str, change: Callable[[str], str]
) -> Changed:
    def make(chosen: Selection) -> Plan:
        history, name = editing.find_shared(chosen, note)
        plan = Plan(history, subject.format(name), "guard")
        editing.change_text(plan, name, change)
        return plan

    return carry_out(session, make, project, note)


def _sound_part(guard: Guard) -> Guard:
    """What can be kept of one that is malformed."""
    guard = guard if guard.action in ACTIONS else guard._replace(action=BLOCK)
    sound = [part for part in guard.parts() if not part.fault()]
    commands = tuple(command for part in sound for command in part.commands)
    return guard._replace(commands=commands, paths=tuple(it for part in sound for it in part.paths))


def _guard_of(data: bytes) -> Guard | None:
    return guard_of(texts.text_of(data) or "")


def _portable(session: Session, pattern: str) -> str:
    """A checkout is at another path on another machine, and so is the home directory."""
    top = work_tree_of(session.directory)
    if top and pattern.startswith(f"{top}/"):
        return f".{pattern.removeprefix(str(top))}"
    return session.own_paths.shorten(pattern) if os.path.isabs(pattern) else pattern


def _rules_directory(chosen: Selection, history: History, for_user: bool) -> Path:
    paths, settings = chosen.session.load()
    if for_user:
        trust.require_own_machine(settings, "change what is for every project")
        return paths.client / "rules"
    top = work_tree_for(chosen, history)
    if not disk.real(directory := top / RULES).is_relative_to(top):
        message = f"{directory} leads out of the checkout, so other projects may load it."
        raise MemsyncError(message, safe=NOTHING_CHANGED)
    return directory


def _as_rule(data: bytes) -> bytes:
    """Without its header, whose `paths:` would have the client load it only sometimes."""
    text = texts.text_of(data) or ""
    body, about = front_matter.body(text).strip(), front_matter.fields(text).get("description", "")
    lacking = "" if about.rstrip(".").casefold() in " ".join(body.casefold().split()) else about
    return ("\n\n".join(filter(None, [lacking, body])) + "\n").encode()
