"""Word-level changes. The brackets stay beside the colours, so that a copy keeps its meaning."""

from collections.abc import Iterator, Sequence

from memsync.api.history import INSERTED, REMOVED, SAME, Line, changed_lines
from memsync_cli import terminal
from memsync_cli.rendering.page import (
    DIM,
    GREEN,
    PLAIN,
    RED,
    Page,
    Span,
    cells,
    cut,
    cut_start,
    safe,
)

_MARKS = {REMOVED: ("[-", "-]", RED), INSERTED: ("{+", "+}", GREEN)}
_AROUND = 40  # columns of unchanged text on each side of a change in a long line
_SHORT_LINE = 160
_BRIEF_PIECE = 140
_HINT = " (-p shows all)"
_BRIEF_EDITS = 6  # in one line


def brief(
    page: Page, old: bytes, new: bytes, lead: Sequence[Span], most: int, hint: str = _HINT
) -> Iterator[str]:
    """The first few lines that changed, each cut down to what did."""
    lines = changed_lines(old, new)
    changed = [line for line in lines or () if line.is_changed and not _is_blank(line)]
    if not changed:
        yield from page.wrapped([(_invisible(old, new, lines), DIM)], lead)
    shown = changed if len(changed) <= most + 1 else changed[:most]
    for line in shown:
        yield from _rows(page, line, lead, brief=True)
    if left := len(changed) - len(shown):
        yield page.line(*lead, (f"… and {terminal.count(left, 'more line')}{hint}", DIM))


def first(old: bytes, new: bytes, room: int) -> list[Span]:
    """The first change, in that many columns."""
    lines = changed_lines(old, new)
    line = next((line for line in lines or () if line.is_changed and not _is_blank(line)), None)
    if line is None:
        return [(cut(_invisible(old, new, lines), room), DIM)]
    spans: list[Span] = []
    for kind, written in line.pieces:
        opening, closing, style = _MARKS.get(kind, ("", "", PLAIN))
        text, left = safe(written), room - len(opening + closing)
        if left < 4:
            break
        if kind == SAME and not spans:
            text = cut_start(text, max(left // 4, 4))
        elif text:
            text = opening + cut(text, max(left // 2, 4) if kind == REMOVED else left) + closing
        spans.append((text, style))
        room -= cells(text)
    return spans


def patch(page: Page, old: bytes, new: bytes, lead: Sequence[Span]) -> Iterator[str]:
    """Every change in full, with a line on either side."""
    lines = changed_lines(old, new)
    if not lines or not any(line.is_changed for line in lines):
        yield from page.wrapped([(_invisible(old, new, lines), DIM)], lead)
        return
    changed = {at for at, line in enumerate(lines) if line.is_changed}
    near = {at + step for at in changed for step in (-1, 0, 1)} & set(range(len(lines)))
    last = None
    for at in sorted(near):
        is_edge = at - 1 not in near or at + 1 not in near
        if at not in changed and is_edge and _is_blank(lines[at]):
            continue
        if last is not None and at > last + 1:
            yield page.line(*lead, ("⋮", DIM))
        last = at
        if at in changed:
            yield from _rows(page, lines[at], lead, brief=False)
        else:
            room = (page.width or _SHORT_LINE) - sum(cells(text) for text, _ in lead)
            yield page.line(*lead, (cut(lines[at].pieces[0].text, max(room, 20)), DIM))


def _invisible(old: bytes, new: bytes, lines: list[Line] | None) -> str:
    if lines is None:
        return f"not text: {len(old):,} → {len(new):,} bytes"
    if any(line.is_changed for line in lines):
        return "only blank lines changed"
    return "only the line endings or the encoding changed" if lines else "empty"


def _is_blank(line: Line) -> bool:
    return not any(piece.text.strip() for piece in line.pieces)


def _rows(page: Page, line: Line, lead: Sequence[Span], *, brief: bool) -> Iterator[str]:
    for spans in _excerpts(line, brief=brief):
        yield from page.wrapped(spans, lead, hang=2)


def _excerpts(line: Line, *, brief: bool) -> Iterator[list[Span]]:
    """Yield a short line whole. Of a long line, yield each change with the words around it."""
    is_long = sum(cells(piece.text) for piece in line.pieces) > _SHORT_LINE
    spans: list[Span] = []
    edits = 0
    for at, (kind, text) in enumerate(line.pieces):
        if kind != SAME:
            opening, closing, style = _MARKS[kind]
            shown = cut(text, _BRIEF_PIECE) if brief else text
            spans.append((f"{opening}{shown}{closing}" if text else "", style))
            edits += 1
        elif not is_long:
            spans.append((text, PLAIN))
        elif at == 0:
            spans.append((cut_start(text, _AROUND), PLAIN))
        elif at == len(line.pieces) - 1:
            spans.append((cut(text, _AROUND), PLAIN))
        elif brief and edits >= _BRIEF_EDITS:
            spans += (cut(text, _AROUND), PLAIN), (" (and more)", DIM)
            break
        elif cells(text) > 2 * _AROUND:
            yield [*spans, (cut(text, _AROUND), PLAIN)]
            spans = [(cut_start(text, _AROUND), PLAIN)]
        else:
            spans.append((text, PLAIN))
    yield spans
