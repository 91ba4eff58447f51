"""Keeping a conversation's handoff current, from what its hooks are handed.

Every prompt and every turn's end waits for this, so it loads neither pygit2 nor PyYAML.
"""

import re
import time
from collections.abc import Callable, Iterator, Mapping
from functools import partial
from pathlib import Path

from msgspec.structs import replace

from memsync.clients.checkout import work_tree_of
from memsync.clients.events import Event
from memsync.clients.transcripts import open_tasks
from memsync.config.paths import Paths
from memsync.conversation.ranking import only_steers
from memsync.conversation.scope import Scope
from memsync.conversation.state import cut, logged
from memsync.projects import handoffs
from memsync.projects.handoffs import Handoff, Own
from memsync.search.analyser import asked
from memsync.system.deadline import in_background

# Characters.
_OF_A_PROMPT, _OF_ALL_PROMPTS = 2500, 7000
_OF_AN_ANSWER, _OF_A_SUMMARY, _OF_A_PLAN, _OF_A_LINE = 1500, 3000, 2000, 160
_LONGEST_STEERING = 200
_MOST_TASKS, _MOST_FILES = 15, 25
_GOING_ON = r"(?i)\b(?:left off|pick up|resume|were we|carry on|handoff)\b"


def says_something(prompt: str) -> bool:
    """Whether a prompt does more than steer, as "yes, do that" does."""
    if len(prompt) > _LONGEST_STEERING:
        return True
    return not only_steers(asked(re.sub(_GOING_ON, "", prompt), frozenset()), frozenset())


def note_prompt(paths: Paths, event: Event, scope: Scope) -> None:
    def add(known: Handoff) -> Handoff:
        prompts, dropped = list(known.prompts), known.dropped
        if says_something(event.prompt) and (text := cut(event.prompt, _OF_A_PROMPT)):
            prompts += [text] if prompts[-1:] != [text] else []
        while sum(len(one) + 10 for one in prompts) > _OF_ALL_PROMPTS:
            del prompts[1]
            dropped += 1
        return replace(known, prompts=tuple(prompts), dropped=dropped, is_in_turn=True)

    _change(paths, event, scope, add)


def note_tool(paths: Paths, event: Event, scope: Scope) -> None:
    """For one that has edited files, or has had a plan approved."""
    top = work_tree_of(Path(event.working_directory or event.directory)) or Path(event.directory)
    inside = (Path(file).relative_to(top) for file in event.files if Path(file).is_relative_to(top))
    edited = [cut(str(file), _OF_A_LINE) for file in inside]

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
    environment: Mapping[str, str],
    patience: float,
    then: Callable[[], None],
) -> None:
    """At a turn's end, or the conversation's. Git gets that long, and then goes on by itself."""
    if not (scope.checkout and handoffs.OWN.read(paths, event.conversation)):
        return
    client = paths.with_client(event.client or None).client
    tasks = open_tasks(client, event.conversation)[:_MOST_TASKS] if event.uses_folder else []

    def add(known: Handoff) -> Handoff:
        answer = cut(event.answer, _OF_AN_ANSWER) or known.answer
        lines = tuple(cut(task, _OF_A_LINE) for task in tasks)
        return replace(known, answer=answer, tasks=lines, is_in_turn=False)

    def read_checkout(top: Path | None) -> Iterator[None]:
        from memsync.system.work_tree import state_of

        with logged(paths):
            for found in state_of(top, environment) if top else ():
                fields = found._asdict() | {
                    "branch": found.branch and cut(found.branch, _OF_A_LINE)
                }
                _change(paths, event, scope, partial(_with, fields))
        then()
        yield

    _change(paths, event, scope, add)
    top = work_tree_of(Path(event.working_directory or event.directory))
    in_background(read_checkout(top), patience)


def _with(fields: dict[str, object], known: Handoff) -> Handoff:
    return replace(known, **fields)


def _change(paths: Paths, event: Event, scope: Scope, how: Callable[[Handoff], Handoff]) -> None:
    if scope.checkout and event.conversation:
        now = time.time()
        start = Own(scope.checkout, scope.project, Handoff(event.conversation, event.program, now))
        with logged(paths):
            handoffs.change(paths, start, lambda known: replace(how(known), time=now))
