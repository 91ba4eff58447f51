"""``memsync search``."""

from collections.abc import Iterator

import click

from memsync.api import search as searching
from memsync.api.search import LIMIT, Found, Hit
from memsync_cli import terminal
from memsync_cli.rendering import times
from memsync_cli.rendering.page import BOLD, CYAN, DIM, DOT, PLAIN, RED, YELLOW, Page, Span

_JSON_LIMIT = 100
_INDENT = [("  ", PLAIN)]


class _Search(click.Command):
    def parse_args(self, ctx: click.Context, args: list[str]) -> list[str]:
        try:
            return super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            hint = "To look for words that start with a dash, put -- before them."
            ctx.fail(terminal.plain(f"{error.format_message()} {hint}"))


@click.command(cls=_Search)
@click.argument("query", nargs=-1, required=True)
@click.option("--history", is_flag=True, help="Also what was changed or deleted, and when.")
@click.option("--any", "any_word", is_flag=True, help="Also notes that have only some words.")
@click.option("--all", "everywhere", is_flag=True, help="In every project.")
@click.option(
    "-n",
    "limit",
    type=click.IntRange(min=1),
    metavar="N",
    help=f"At most this many notes. Default: {LIMIT}, or {_JSON_LIMIT} with --json.",
)
@terminal.project_option
@terminal.json_option
def search(
    query: tuple[str, ...],
    history: bool,
    any_word: bool,
    everywhere: bool,
    limit: int | None,
    project: str | None,
    as_json: bool,
) -> None:
    """Find the notes that have every word of QUERY, best first.

    QUERY can be a whole question: if no note has every word, the nearest are shown. Case, accents
    and word endings do not matter, and nothing is an operator. Put -- before a QUERY that starts
    with a dash. Outside any project, all projects are searched.
    """
    terminal.one_of_all_or_project(everywhere, project)
    limit = limit or (_JSON_LIMIT if as_json else LIMIT)
    found = searching.search(
        terminal.session(),
        " ".join(query),
        project=project,
        everywhere=everywhere,
        history=history,
        limit=limit,
        any_word=any_word,
        or_nearest=not as_json,
    )
    hits, more, chosen = found.hits, found.more, found.project
    wider = []
    if not history:
        wider.append("--history looks at what notes used to say.")
    if chosen is not None:
        wider.append("--all looks in every project.")
    if as_json:
        terminal.show_json(list(map(_as_json, hits)))
    elif hits:
        page = Page()
        if hits[0].is_partial and not any_word:
            _notice("No note has every word. These come nearest.", *wider)
        page.show(_lines(page, found))
        if found.is_only_home:
            _notice("That is only from the notes of ~ itself. --all looks in every project.")
    elif not found.held:
        place = f"in {chosen}" if chosen else "in any project"
        place = "of ~ itself" if found.is_only_home else place
        _notice(f"No note {place} {'has ever said' if history else 'says'} that.", *wider)
    for held in found.held:
        _notice(f"{held.note} in {held.project} has that, and is held. `memsync status` says why.")
    if more:
        _notice(f"More notes match. Add a word, or -n {limit * 5}.")


def _lines(page: Page, found: Found) -> Iterator[str]:
    for at, (hit, command) in enumerate(zip(found.hits, found.commands, strict=True)):
        if at:
            yield ""
        is_as_asked = found.project == hit.project.label
        heading = [(hit.note, BOLD), *([] if is_as_asked else [DOT, (hit.project.label, CYAN)])]
        if hit.ended is None:
            heading += [DOT, (times.short(hit.written.time), DIM)]
            if hit.is_of_a_reason:
                heading += [DOT, ("in the prompt behind it", YELLOW)]
            if hit.is_partial:
                heading += [DOT, ("partial match", YELLOW)]
        else:
            how = ("deleted", RED) if hit.deleted else ("changed", YELLOW)
            until = f"said this until {times.short(hit.ended.time)}"
            where = f" on {hit.ended.machine}" if hit.ended.machine != "memsync" else " by a merge"
            heading += [DOT, (until, PLAIN), DOT, how, (where, PLAIN)]
        yield from page.wrapped(heading, hang=2)
        if hit.snippet:
            yield from page.wrapped(list(_marked(hit)), _INDENT)
        if command:
            yield page.line(*_INDENT, (terminal.with_profile(command), DIM))


def _marked(hit: Hit) -> Iterator[Span]:
    done = 0
    for start, end in hit.marks:
        yield hit.snippet[done:start], PLAIN
        yield hit.snippet[start:end], f"{BOLD};{YELLOW}"
        done = end
    yield hit.snippet[done:], PLAIN


def _as_json(hit: Hit) -> dict[str, object]:
    return {
        "project": hit.project.name,
        "note": hit.note,
        "snippet": hit.snippet,
        "scope": hit.project.scope,
        "commit": hit.written.commit or None,
        "current": hit.ended is None,
        "time": terminal.iso_time(hit.written.time),
        "until": hit.ended and terminal.iso_time(hit.ended.time),
        "until_commit": hit.ended and hit.ended.commit,
        "deleted": hit.deleted,
        "partial": hit.is_partial,
        "reason": hit.is_of_a_reason,
    }


def _notice(*lines: str) -> None:
    click.echo("\n".join(map(terminal.on_one_line, lines)), err=True)
