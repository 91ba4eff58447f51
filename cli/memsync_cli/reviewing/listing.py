"""The lines and the JSON of a review."""

from collections.abc import Iterator
from itertools import groupby

from memsync.api.review import KINDS, PROJECT, Item
from memsync_cli import terminal
from memsync_cli.rendering.page import BOLD, CYAN, DIM, DOT, PLAIN, YELLOW, Page, Span


def document(item: Item) -> dict[str, object]:
    finding = item.finding
    return {
        "kind": finding.kind,
        "project": item.project,
        "note": finding.note,
        "scope": item.scope,
        "message": finding.message,
        "advice": finding.advice,
        "fix": item.fix and terminal.with_profile(item.fix),
        "line": finding.line,
        "others": finding.others,
    }


def lines(page: Page, items: list[Item], is_one_project: bool) -> Iterator[str]:
    """Advice that holds for a whole kind stands once, under its heading."""
    for kind, grouped in groupby(items, lambda item: item.finding.kind):
        group = list(grouped)
        is_shared = len({item.finding.advice for item in group}) == 1
        yield ""
        yield page.line((KINDS[kind], f"{BOLD};{YELLOW}"), (f" ({len(group):,})", DIM))
        yield from page.wrapped([(group[0].finding.advice, DIM)]) if is_shared else ()
        for item in group:
            yield from page.wrapped(title(item, is_one_project), [("  ", PLAIN)], hang=2)
            yield from _details(page, item, "    ", advise=not is_shared)


def title(item: Item, is_one_project: bool) -> list[Span]:
    spans = [(item.finding.note, BOLD), (f":{item.finding.line}" if item.finding.line else "", DIM)]
    return (
        spans
        if is_one_project and item.scope == PROJECT
        else [*spans, DOT, (item.project_label, CYAN)]
    )


def _details(page: Page, item: Item, indent: str, *, advise: bool) -> Iterator[str]:
    advice = [(f" {item.finding.advice}", DIM)] if advise else []
    yield from page.wrapped([(item.finding.message, PLAIN), *advice], [(indent, PLAIN)])
    if fix := item.fix:
        yield page.line((indent + terminal.with_profile(fix), CYAN))
