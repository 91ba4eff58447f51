"""Keeping a conversation's handoff current, from what its hooks are handed.

Every prompt and every turn's end waits for this, so it loads neither pygit2 nor PyYAML.
"""

import re
import time
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from memsync.clients.checkout import root_of, work_tree_of
from memsync.clients.events import END, Event
from memsync.clients.transcripts import open_tasks
from memsync.config.paths import Paths
from memsync.conversation.ranking import only_steers
from memsync.conversation.scope import Scope
from memsync.conversation.state import cut, logged
from memsync.projects import handoffs
from memsync.projects.handoffs import Handoff, Own
from memsync.search.analyser import asked
from memsync.system.deadline import in_background
from memsync.system.disk import real

# Characters.
_OF_A_PROMPT, _OF_ALL_PROMPTS = 2500, 7000
_OF_AN_ANSWER, _OF_A_SUMMARY, _OF_A_PLAN, _OF_A_LINE = 1500, 3000, 2000, 160
_LONGEST_STEERING = 200
_MOST_TASKS, _MOST_FILES = 15, 25
_GOING_ON = r"(?i)\b(?:left off|pick up|resume|were we|carry on|handoff)\b|^/memsync:"
_FORBIDDING = r"(?i)\b(?:don['’]?t|not|never|nicht|nie|jamais|nunca|не)\s+\w|不要|别|ないで"


def has_a_subject(prompt: str) -> bool:
    """Whether a prompt does more than steer, as "yes, do that" does."""
    if len(prompt) > _LONGEST_STEERING or re.search(_FORBIDDING, prompt):
        return True
    return not only_steers(asked(re.sub(_GOING_ON, "", prompt), frozenset()), frozenset())


def note_prompt(paths: Paths, event: Event, scope: Scope) -> None:
    def add(known: Handoff) -> Handoff:
        prompts, dropped = list(known.prompts), known.dropped
        if has_a_subject(event.prompt) and (text := cut(event.prompt, _OF_A_PROMPT)):
            prompts += [text] if prompts[-1:] != [text] else []
        while sum(len(one) + 10 for one in prompts) > _OF_ALL_PROMPTS:
            del prompts[1]
            dropped += 1
        return replace(known, prompts=tuple(prompts), dropped=dropped, is_in_turn=True)

    _change(paths, event, scope, add)


def note_tool(paths: Paths, event: Event, scope: Scope, directory: str) -> None:
    """For one that has edited files, or has had a plan approved."""
    top = _work_tree(event, directory)
    own = [file for file in map(real, map(Path, event.files)) if work_tree_of(file) == top]
    top = top or real(Path(directory))
    edited = [cut(str(it.relative_to(top)), _OF_A_LINE) for it in own if it.is_relative_to(top)]

    def add(known: Handoff) -> Handoff:
        files = (*(file for file in known.files if file not in edited), *edited)[-_MOST_FILES:]
        return replace(known, files=files, plan=cut(event.plan, _OF_A_PLAN) or known.plan)

    if edited or event.plan:
        _change(paths, event, scope, add)


def note_summary(paths: Paths, event: Event, scope: Scope) -> None:
    """Without the reasoning that the client has the model write first."""
    text = event.summary.rpartition("<summary>")[2].partition("</summary>")[0]
    _change(paths, event, scope, lambda known: replace(known, summary=cut(text, _OF_A_SUMMARY)))


def note_turn(
    paths: Paths,
    event: Event,
    scope: Scope,
    directory: str,
    environment: Mapping[str, str],
    patience: float,
    then: Callable[[], None],
) -> None:
    """At a turn's end, or the conversation's. Git gets that long, and then goes on by itself."""
    own = handoffs.OWN.read(paths, event.conversation) if scope.checkout else None
    if own is None or (event.name == END and not own.handoff.is_in_turn):
        return  # closing a terminal does not make old work new
    client = paths.with_client(event.client or None).client
    tasks = open_tasks(client, event.conversation)[:_MOST_TASKS] if event.uses_folder else []

    def add(known: Handoff) -> Handoff:
        answer = cut(event.answer, _OF_AN_ANSWER) or known.answer
        lines = tuple(cut(task, _OF_A_LINE) for task in tasks)
        return replace(known, answer=answer, tasks=lines, is_in_turn=False)

    def read_checkout(top: Path) -> Iterator[None]:
        from memsync.system.work_tree import state_of

        with logged(paths):
            for found in state_of(top, environment):
                fields = found._asdict() | {
                    "branch": found.branch and cut(found.branch, _OF_A_LINE)
                }
                _change(paths, event, scope, partial(_with, fields))
        then()
        yield

    top = _work_tree(event, directory)
    _change(paths, event, scope, add, top)
    if top:
        in_background(read_checkout(top), patience)
    else:
        then()


def _work_tree(event: Event, directory: str) -> Path | None:
    """A conversation that has gone into another repository keeps nothing of that one."""
    here = Path(event.working_directory or directory)
    return work_tree_of(here if root_of(here) == root_of(Path(directory)) else Path(directory))


def _with(fields: dict[str, object], known: Handoff) -> Handoff:
    return replace(known, **fields)


def _change(
    paths: Paths,
    event: Event,
    scope: Scope,
    how: Callable[[Handoff], Handoff],
    top: Path | None = None,
) -> None:
    if scope.checkout and event.conversation:
        now = time.time()
        blank = Handoff(event.conversation, event.program, now)
        start = Own(scope.checkout, scope.project, blank, str(top or ""))
        with logged(paths):
            handoffs.change(paths, start, lambda known: replace(how(known), time=now))
