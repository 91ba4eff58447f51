"""A note's Markdown as HTML. Its own HTML stays text, and an image is named and not fetched."""

from collections.abc import Iterator

from markdown_it import MarkdownIt
from markdown_it.rules_inline import StateInline
from markdown_it.token import Token
from markupsafe import Markup

from memsync.api.reading import WIKI_LINK, OpenNote, Target
from memsync_cli import terminal
from memsync_cli.web import addresses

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


def _leading_to(target: Target | None) -> dict[str, str | int | float]:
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
