"""``memsync search``. It imports ``reading``, and so pygit2, only to record something first."""

import shlex
import sys
from collections.abc import Iterator

import click

from memsync.identity.registry import Registry
from memsync.paths import Paths
from memsync.search import disk, find
from memsync.search.find import Hit
from memsync.search.listing import Listed, choose_project
from memsync.setup.installation import is_running
from memsync.system import lock
from memsync_cli import context, terminal
from memsync_cli.rendering import times
from memsync_cli.rendering.page import BOLD, CYAN, DIM, PLAIN, RED, YELLOW, Page, Span

_JSON_LIMIT = 100
_SHORT_ID = 7
_INDENT = [("  ", PLAIN)]
_DOT = (" · ", DIM)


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
@click.option("--all", "everywhere", is_flag=True, help="In every project.")
@click.option(
    "-n",
    "limit",
    type=click.IntRange(min=1),
    metavar="N",
    help=f"At most this many notes. Default: {find.LIMIT}, or {_JSON_LIMIT} with --json.",
)
@terminal.project_option
@terminal.json_option
def search(
    query: tuple[str, ...],
    history: bool,
    everywhere: bool,
    limit: int | None,
    project: str | None,
    as_json: bool,
) -> None:
    """Find the notes that have every word of QUERY, best first.

    Case, accents and word endings do not matter, and nothing is an operator. Put -- before a
    QUERY that starts with a dash. Outside any project, all projects are searched.
    """
    if everywhere and project:
        raise click.UsageError("Give either --all or --project.")
    text = " ".join(query)
    paths = context.own_paths()
    context.require_store(paths)
    chosen = _recorded(paths, project, everywhere)
    limit = limit or (_JSON_LIMIT if as_json else find.LIMIT)
    hits, more = find.search(
        paths, text, project=chosen and chosen.id, history=history, limit=limit, on_indexing=_wait
    )
    if as_json:
        terminal.show_json(list(map(_as_json, hits)))
    elif hits:
        page = Page()
        page.show(
            _lines(page, hits, one_project=chosen is not None, here=bool(chosen and not project))
        )
    else:
        place = f"in {chosen.name}" if chosen else "in any project"
        wider = ["--history looks at what notes used to say."] * (not history)
        wider += ["--all looks in every project."] * (chosen is not None)
        _notice(f"No note {place} {'has ever said' if history else 'says'} that.", *wider)
    if more:
        _notice(f"More notes match. Add a word, or -n {limit * 5}.")


def _recorded(paths: Paths, project: str | None, everywhere: bool) -> Listed | None:
    """The project to search, once what is on disk is in the store."""
    cwd, registry = context.current_directory(), Registry(paths.registry)

    def choose() -> Listed | None:
        registry.reload()
        return None if everywhere else choose_project(paths, registry, project, cwd)

    def record() -> bool:
        from memsync_cli import reading

        was_free = not lock.is_held(paths.store_lock)  # if not, the next search tries again
        reading.open_scope(project, everywhere=everywhere)
        return was_free

    chosen = choose()
    if is_running(paths):
        return chosen
    return choose() if disk.when_touched(paths, registry, chosen, cwd, record) else chosen


def _lines(page: Page, hits: list[Hit], *, one_project: bool, here: bool) -> Iterator[str]:
    for at, hit in enumerate(hits):
        if at:
            yield ""
        heading = [(hit.note, BOLD), *([] if one_project else [_DOT, (hit.project.name, CYAN)])]
        if hit.ended is None:
            heading += [_DOT, (times.short(hit.written.time), DIM)]
        else:
            how = ("deleted", RED) if hit.deleted else ("changed", YELLOW)
            until = f"said this until {times.short(hit.ended.time)}"
            where = f" on {hit.ended.machine}" if hit.ended.machine != "memsync" else " by a merge"
            heading += [_DOT, (until, PLAIN), _DOT, how, (where, PLAIN)]
        yield from page.wrapped(heading, hang=2)
        if hit.snippet:
            yield from page.wrapped(list(_marked(hit)), _INDENT)
        if hit.ended:
            note = f"./{hit.note}" if hit.note.startswith("-") else hit.note
            words = ["memsync", "show", note, "--at", hit.written.commit[:_SHORT_ID]]
            words += [] if here else ["--project", hit.project.handle]
            yield page.line(*_INDENT, (terminal.with_profile(shlex.join(words)), DIM))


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
        "commit": hit.written.commit,
        "current": hit.ended is None,
        "time": terminal.iso_time(hit.written.time),
        "until": hit.ended and terminal.iso_time(hit.ended.time),
        "until_commit": hit.ended and hit.ended.commit,
        "deleted": hit.deleted,
    }


def _wait() -> None:
    if sys.stderr.isatty():
        _notice("Reading the history. Later searches will be quicker.")


def _notice(*lines: str) -> None:
    click.echo(terminal.plain("\n".join(lines)), err=True)
