"""``memsync stats``."""

from collections.abc import Iterator

import click

from memsync.api import stats as counting
from memsync.api.stats import CROWDED, LINE_LIMIT, UNIT_LIMIT, Stats
from memsync_cli import terminal
from memsync_cli.rendering.log import heading
from memsync_cli.rendering.page import BOLD, DIM, PLAIN, YELLOW, Page, cells, cut, pad, safe
from memsync_cli.terminal import count

ON_THIS_MACHINE = "Use is counted on this machine only. Tokens are estimates."
_NAMED = 3  # of the notes that were never used
_WIDEST_NAME = 30


@click.command()
@click.option("--all", "everywhere", is_flag=True, help="Every project, a line for each.")
@terminal.project_option
@terminal.json_option
def stats(everywhere: bool, project: str | None, as_json: bool) -> None:
    """Show what the memory costs in each conversation, and what it has done on this machine."""
    terminal.one_of_all_or_project(everywhere, project)
    found = counting.stats(terminal.session(), project=project, everywhere=everywhere)
    if as_json:
        terminal.show_json(list(map(_document, found)))
    elif found:
        page = Page()
        lines = _of_one(page, found[0]) if len(found) == 1 else _table(page, found)
        page.show([*lines, "", *page.wrapped([(ON_THIS_MACHINE, DIM)])])
    else:
        terminal.say("There are no notes yet.", err=True)


def in_words(found: Stats) -> dict[str, str]:
    """By heading. The page shows the same."""
    size, unused = found.size, found.unused
    index = (
        f"{size.lines:,} of {LINE_LIMIT} lines and {size.characters:,} of {UNIT_LIMIT:,} "
        f"characters: about {size.tokens:,} tokens in every conversation"
    )
    if size.share > 1:
        index += ". Claude Code does not load what is past the limit"
    adds = "nothing yet"
    if found.conversations:
        adds = (
            f"about {found.at_start:,} tokens at the start and {found.in_recall:,} for recall, "
            f"on average over {count(found.conversations, 'start')}"
        )
    never = count(len(unused), "note")
    if unused:
        never += f", the oldest first: {', '.join(unused[:_NAMED])}"
        never += ", …" if unused[_NAMED:] else ""
    return {
        "Index": index,
        "memsync adds": adds,
        "Recalled": f"{count(found.recalled, 'time')}; {found.followed:,} were then opened",
        "Opened": f"{count(found.opened, 'time')} in all",
        "Guards stopped": count(found.guarded, "call"),
        "Never used": never,
    }


def _of_one(page: Page, found: Stats) -> Iterator[str]:
    archived = [f"{found.archived:,} archived"] if found.archived else []
    yield from [*heading(page, found.label, count(found.notes, "note"), *archived), ""]
    for label, text in in_words(found).items():
        yield from page.wrapped([(text, PLAIN)], [(f"{label:16}", BOLD)])
    if found.size.share >= CROWDED:
        command = terminal.with_profile("memsync review")
        advice = f"The index is crowded. `{command}` in that project says how to slim it."
        yield from ["", *page.wrapped([(advice, YELLOW)])]


def _table(page: Page, found: list[Stats]) -> Iterator[str]:
    head = "notes", "index", "tokens", "recalled", "opened", "guarded", "unused"
    width = min(max(cells(safe(one.label)) for one in found), _WIDEST_NAME)
    width = max(width, len("project"))
    yield page.line(("  ".join([pad("project", width), *(f"{it:>6}" for it in head)]), DIM))
    for one in sorted(found, key=lambda one: -one.size.share):
        tokens = one.size.tokens + one.at_start + one.in_recall
        numbers = one.recalled, one.opened, one.guarded, len(one.unused)
        values = f"{one.notes:,}", f"{one.size.share:.0%}", f"~{tokens:,}", *map(str, numbers)
        row = "  ".join(it.rjust(max(len(of), 6)) for it, of in zip(values, head, strict=True))
        name = pad(cut(safe(one.label), width), width)
        yield page.line((f"{name}  ", BOLD), (row, YELLOW if one.size.share >= CROWDED else PLAIN))


def _document(found: Stats) -> dict[str, object]:
    size = found.size
    return {
        "project": found.project,
        "notes": found.notes,
        "archived": found.archived,
        "index": {"lines": size.lines, "characters": size.characters, "tokens": size.tokens},
        "added": {"start": found.at_start, "recall": found.in_recall},
        "recalled": found.recalled,
        "opened": found.opened,
        "followed": found.followed,
        "guarded": found.guarded,
        "unused": len(found.unused),
        "unused_notes": found.unused,
    }
