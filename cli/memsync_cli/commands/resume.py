"""``memsync resume``."""

from collections.abc import Iterator

import click

from memsync.api import history, resuming
from memsync.api.resuming import Handoff, LeftOff
from memsync_cli import terminal
from memsync_cli.rendering import times
from memsync_cli.rendering.log import heading
from memsync_cli.rendering.page import DIM, PLAIN, Page, cut

_MOST = 10
_OF_A_TEXT = 300


@click.command()
@click.option("--all", "everywhere", is_flag=True, help="Every project.")
@terminal.project_option
@terminal.json_option
def resume(everywhere: bool, project: str | None, as_json: bool) -> None:
    """Show where work was left off in the last two weeks, newest first.

    To go on with it, tell your agent to continue where you left off. That works from another
    machine too, after `memsync init --handoffs` on this one.
    """
    terminal.one_of_all_or_project(everywhere, project)
    found = resuming.left_off(terminal.session(), project=project, everywhere=everywhere)
    if as_json:
        terminal.show_json(list(map(_document, found)))
    elif found:
        page = Page()
        page.show(_lines(page, found))
    else:
        terminal.say("No work was left off here in the last two weeks.", err=True)


def state_in_words(handoff: Handoff) -> list[str]:
    found = [f"on {handoff.branch}"] if handoff.branch else []
    if handoff.has_uncommitted:
        found.append("uncommitted changes")
    if handoff.has_unpushed:
        found.append("unpushed commits")
    return found


def _lines(page: Page, found: list[LeftOff]) -> Iterator[str]:
    for at, (project, _, machine, handoff) in enumerate(found[:_MOST]):
        if at:
            yield ""
        who = f"{history.title_of(handoff.client)} on {machine}"
        yield from heading(page, project, times.short(handoff.time), who, *state_in_words(handoff))
        texts = {
            "began": "".join(handoff.prompts[:1]),
            "last": "".join(handoff.prompts[1:][-1:]),
            "answer": handoff.answer,
            "to do": "; ".join(handoff.tasks),
            "edited": ", ".join(handoff.files),
        }
        for label, text in texts.items():
            if text:
                shown = cut(" ".join(text.split()), _OF_A_TEXT)
                yield from page.wrapped([(shown, PLAIN)], [(f"  {label:8}", DIM)])
    if more := len(found[_MOST:]):
        yield from ["", page.line((f"{more:,} earlier; --json has them all.", DIM))]


def _document(one: LeftOff) -> dict[str, object]:
    handoff = one.handoff
    return {
        "project": one.project,
        "machine": one.machine,
        "client": handoff.client,
        "conversation": handoff.conversation,
        "time": terminal.iso_time(handoff.time),
        "branch": handoff.branch,
        "prompts": handoff.prompts,
        "answer": handoff.answer or None,
        "summary": handoff.summary or None,
        "plan": handoff.plan or None,
        "tasks": handoff.tasks,
        "files": handoff.files,
        "uncommitted": handoff.has_uncommitted,
        "unpushed": handoff.has_unpushed,
    }
