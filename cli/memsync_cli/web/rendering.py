"""The templates, and the helpers that they call. Every value that they print is escaped."""

import re
import time
from collections.abc import Iterator, Sequence

import jinja2
from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markupsafe import Markup, escape

from memsync.api import browsing, history
from memsync.api.browsing import WIKI_LINK, LinkTarget, OpenNote
from memsync.api.history import SAME, Change, Line
from memsync.api.review import KINDS
from memsync_cli import terminal
from memsync_cli.commands import remotes, resume, rules, stats, status
from memsync_cli.rendering import times
from memsync_cli.web import addresses

_AROUND = 60  # characters that are shown on each side of a change, in brief


def day(moment: float) -> str:
    date, today = time.localtime(moment), time.localtime()
    if date[:3] == today[:3]:
        return "Today"
    year = "" if date.tm_year == today.tm_year else f" {date.tm_year}"
    return time.strftime(f"%A, {date.tm_mday} %B{year}", date)


def clock(moment: float) -> str:
    return time.strftime("%H:%M", time.localtime(moment))


def in_context(lines: Sequence[Line], around: int = 3) -> Iterator[Line | int]:
    """The changed lines and those near them. A number stands for so many that are left out."""
    changed = [at for at, line in enumerate(lines) if line.is_changed]
    near = {at + step for at in changed for step in range(-around, around + 1)}
    done = 0
    for at in sorted(near.intersection(range(len(lines)))):
        if at > done:
            yield at - done
        yield lines[at]
        done = at + 1
    if len(lines) > done:
        yield len(lines) - done


def worded_changes(change: Change) -> list[Line]:
    lines = history.changed_lines(change.old, change.new) or []
    return [one for one in lines if one.is_changed and any(p.text.strip() for p in one.pieces)]


def in_brief(line: Line) -> Iterator[tuple[str, str]]:
    """Its pieces, with little of what stayed the same."""
    for at, (kind, text) in enumerate(line.pieces):
        if kind == SAME:
            head = _AROUND if at > 0 else 0
            tail = _AROUND if at < len(line.pieces) - 1 else 0
        else:
            head, tail = 4 * _AROUND, 0
        is_long = len(text) > head + tail + 10
        yield kind, f"{text[:head]} … {text[len(text) - tail :]}" if is_long else text


def marked(text: str, spans: Sequence[tuple[int, int]]) -> Markup:
    done, parts = 0, []
    for start, end in spans:
        before, match = map(terminal.plain, (text[done:start], text[start:end]))
        parts.append(Markup("{}<mark>{}</mark>").format(before, match))
        done = end
    return Markup().join([*parts, terminal.plain(text[done:])])


def with_code(message: str) -> Markup:
    """memsync's messages put a command between backticks."""
    escaped = str(escape(terminal.plain(message)))
    return Markup(re.sub("`([^`]+)`", r"<code>\1</code>", escaped))


def without_brackets(description: str) -> str:
    """A ``[[link]]`` as its words, where a line is no place for a link."""
    return WIKI_LINK.sub(lambda it: it[0][2:-2].rpartition("|")[2] if it[1] else it[0], description)


def time_unbroken(line: str) -> str:
    """So that "2 min ago" stays on one line."""
    return re.sub(r"\b\d+ \w+ ago$", lambda found: found[0].replace(" ", "\xa0"), line)


def _as_text(value: object) -> object:
    """As in the terminal, a control character or a mark that reorders text is spelled out."""
    return terminal.plain(value) if type(value) is str else value


TEMPLATES = jinja2.Environment(
    loader=jinja2.PackageLoader(__package__),
    autoescape=True,
    finalize=_as_text,
    undefined=jinja2.StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
)
TEMPLATES.filters |= {
    "short": times.short,
    "exact": times.exact,
    "day": day,
    "clock": clock,
    "counted": terminal.count,
    "for_profile": terminal.with_profile,
    "client": history.title_of,
    "in_context": in_context,
    "worded_changes": worded_changes,
    "in_brief": in_brief,
    "marked": marked,
    "with_code": with_code,
    "without_brackets": without_brackets,
    "time_unbroken": time_unbroken,
}
TEMPLATES.globals |= {
    "to": addresses,
    "browsing": browsing,
    "history": history,
    "KINDS": KINDS,
    "stats": stats,
    "guard_in_words": rules.in_words,
    "state_in_words": resume.state_in_words,
    "status_line": status.summary,
    "remote_line": status.standing,
    "last_sync": remotes.last_sync,
}


# A note's Markdown as HTML. Its own HTML stays text, and an image is named and not fetched.


LONGEST = 200_000  # characters. A longer note is shown as it is written
_OUTSIDE = ("http://", "https://", "mailto:")


def to_html(text: str, note: OpenNote) -> Markup:
    text = terminal.plain(text)
    if len(text) > LONGEST:
        return Markup("<pre>{}</pre>").format(text)
    tokens = _PARSER.parse(text)
    for token in tokens:
        if alignment := token.attrs.pop("style", None):  # of a table's cell; the page allows none
            token.attrs["class"] = str(alignment).partition(":")[2]
        if token.type in ("heading_open", "heading_close"):  # the page has the only h1
            token.tag = f"h{min(int(token.tag[1]) + 1, 6)}"
        token.children = token.children and list(_disarmed(token.children, note))
    return Markup(_PARSER.renderer.render(tokens, _PARSER.options, {}))


def _disarmed(tokens: list[Token], note: OpenNote) -> Iterator[Token]:
    """A link leads to a note, or out to the web without saying from where, or else is no link."""
    tag = "a"
    for token in tokens:
        if token.type == "image":
            words = " ".join(filter(None, [token.content, f"({token.attrs['src']})"]))
            yield Token("code_inline", "code", 0, content=f"image: {words}")
            continue
        if token.type == "link_open":
            written = str(token.attrs.get("href", ""))
            if written.lower().startswith(_OUTSIDE):
                token.attrs = {"href": written, "rel": "noreferrer", "target": "_blank"}
            elif "name" in token.meta:
                token.attrs = _leading_to(note.named(token.meta["name"]))
            else:
                token.attrs = _leading_to(note.linked(written))
            token.tag = tag = "a" if "href" in token.attrs else "span"
        elif token.type == "link_close":
            token.tag = tag
        yield token


def _leading_to(target: LinkTarget | None) -> dict[str, str | int | float]:
    if target is None:
        return {"class": "nowhere", "title": "This leads to no note"}
    address = addresses.note(target.key, target.name, target.scope)
    if target.is_there:
        return {"href": address}
    return {"href": address, "class": "nowhere", "title": "This note was renamed or deleted"}


def _wiki_link(state: StateInline, silent: bool) -> bool:
    found = WIKI_LINK.match(state.src, state.pos, state.posMax)
    if not (found and found[1]) or state.linkLevel:
        return False
    if not silent:
        state.push("link_open", "a", 1).meta = {"name": found[1].strip()}
        state.push("text", "", 0).content = found[0][2:-2].rpartition("|")[2]
        state.push("link_close", "a", -1)
    state.pos = found.end()
    return True


_PARSER = MarkdownIt("js-default")  # CommonMark with tables, and without HTML
_PARSER.inline.ruler.before("link", "wiki_link", _wiki_link)
