"""The links between notes: reading them, what they lead to, and making them follow a rename.

A note leads to another in three ways: by a path, as in ``[Deploys](deploy.md)`` or
``[d]: deploy.md``; by a name, as in ``[[deploy]]``; or by its bare file name. The Markdown parser
says what is prose, a definition or code. It gives no position inside a line, so patterns do that.
"""

import posixpath
import re
import unicodedata
from collections.abc import Iterator, Mapping
from functools import cache
from itertools import accumulate
from typing import TYPE_CHECKING, NamedTuple

from memsync.notes import front_matter
from memsync.notes.index import as_link, is_index, links_from

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

PATH, NAME, BARE = "path", "name", "bare"

# Not `[[ -f x ]]`, `[[:alpha:]]` or `[[1, 2]]`. In a table, the bar before an alias is escaped.
WIKI_LINK = re.compile(
    r"`[^`]*`|\[\[((?=[^\[\]]*[^\W\d])\w[^\[\]|#,=$\\\n]{0,200})(?:(?:\\?\||#)[^\[\]]*)?\]\]"
)
# After anything else, such as `HEAD:` or `?file=`, the name is part of something longer.
FILE_NAME = re.compile(
    r"(?<![^\s(\[\"'“„‘«*,;|>—–→：，、（「])[\w.][\w./-]{0,254}\.md(?![A-Za-z0-9_/-]|\.\w)"
)
_CODE = re.compile(r"(?s)(?<![`\\])(`{1,3}+)(?!`)(.{1,2000}?)(?<!`)\1(?!`)")
_DESTINATION = re.compile(r"\]:[\s>]*(<[^<>\n]*>|\S+)")
_ANY_LINK = re.compile(r"\[\[[^\[\]]*+\]\]|\[[^\[\]]*+\]\([^()]*+\)|(?<![\w./%-])[\w./%-]+\.md\b")
_TYPE_PREFIX = re.compile(r"^(?:(?:user|feedback|project|reference)-)+")


class Reference(NamedTuple):
    form: str
    target: str  # a name, or a path from the top of the folder
    line: int  # counted from 1
    span: tuple[int, int]  # of the name or the path, in the whole text
    whole: tuple[int, int]  # with its brackets and its title


class Header(NamedTuple):
    title: str = ""  # the `name` in a note's front matter
    type: str | None = None


class Targets:
    """What links can lead to: some notes, by their paths."""

    def __init__(self, headers: Mapping[str, Header]) -> None:
        self.headers = headers
        self._paths = {unicodedata.normalize("NFC", path): path for path in headers}
        self._by_file: dict[str, list[str]] = {}
        self._by_header: dict[str, list[str]] = {}
        for path, (title, kind) in headers.items():
            self._by_file.setdefault(loosely(path), []).append(path)
            for name in {loosely(loosely(path).removeprefix(f"{kind}-")), loosely(title)} - {""}:
                self._by_header.setdefault(name, []).append(path)

    def of(self, reference: Reference) -> list[str]:
        """A name can fit several."""
        return (self.named if reference.form == NAME else self.at)(reference.target)

    def at(self, path: str) -> list[str]:
        found = self._paths.get(unicodedata.normalize("NFC", path))
        return [found] if found else []

    def named(self, name: str) -> list[str]:
        exact, loose = self.at(name.removesuffix(".md") + ".md"), loosely(name)
        return exact or self._by_file.get(loose) or self._by_header.get(loose, [])


def stem(path: str) -> str:
    return posixpath.basename(path).removesuffix(".md")


def relative(path: str, directory: str) -> str:
    return posixpath.relpath(f"/{path}", f"/{directory}")


def loosely(name: str) -> str:
    """The model spells a name from memory, so case, `-` or `_` and a type prefix may differ."""
    bare = unicodedata.normalize("NFC", name).casefold().removesuffix(".md")
    bare = bare.rpartition("/")[2] if name.endswith(".md") or " " not in bare else bare
    return _TYPE_PREFIX.sub("", re.sub(r"[\s_-]+", "-", bare))


def without_targets(sentence: str) -> str:
    """What a rename leaves as it is."""
    return _ANY_LINK.sub("[]", sentence)


# Reading.


def references(note: str, text: str) -> list[Reference]:
    """All that a note has, in order. In the front matter, a bare file name does not count."""
    if not any(sign in text for sign in ("](", "]:", "[[", ".md")):
        return []
    directory, header = posixpath.dirname(note), front_matter.split(text)[0]
    starts = [0, *accumulate(len(line) + 1 for line in text.split("\n"))]
    found: list[Reference] = []
    for is_definition, first, stop in _blocks(note, header, text[len(header) :]):
        block = text[starts[first] : starts[stop]]
        if is_definition:
            found += _in_definition(directory, block, first + 1, starts[first])
            continue
        for at, line in enumerate(_CODE.sub(_blanked, block).split("\n")[: stop - first], first):
            found += _in_line(directory, line, at + 1, starts[at])
    wanted = (one for one in found if one.form != BARE or one.span[0] >= len(header))
    return sorted(wanted, key=lambda one: one.span)


@cache
def _parser(reads_indented_code: bool) -> "MarkdownIt":
    from markdown_it import MarkdownIt  # it takes as long to load as a hook to run

    parser = MarkdownIt("commonmark", {"html": False, "inline_definitions": True})
    return parser.disable(["inline"] if reads_indented_code else ["inline", "code"])


def _blocks(note: str, header: str, body: str) -> Iterator[tuple[bool, int, int]]:
    """For each block that is not code: whether it is a definition, and its range of lines."""
    above = header.count("\n")
    yield False, 0, above
    # However far an index line is indented, the model reads it as an entry.
    for token in _parser(not is_index(note)).parse(body.replace("\r", " ")):
        if token.map and token.type in ("inline", "definition"):
            yield token.type == "definition", above + token.map[0], above + token.map[1]


def _blanked(code: re.Match[str]) -> str:
    """Code is no link, unless it is just a file's name."""
    if FILE_NAME.fullmatch(code[2]):
        return code[0].replace("`", " ")
    return re.sub(".", " ", code[0])


def _in_definition(directory: str, block: str, number: int, offset: int) -> Iterator[Reference]:
    if destination := _DESTINATION.search(block):
        offset += destination.start(1) - len("[](")
        for link in links_from(directory, f"[]({destination[1]})"):
            span = offset + link.start, offset + link.end
            yield Reference(PATH, link.target, number, span, span)


def _in_line(directory: str, line: str, number: int, offset: int) -> Iterator[Reference]:
    found = [
        (NAME, it[1].strip(), it.span(1), it.span()) for it in WIKI_LINK.finditer(line) if it[1]
    ]
    for link in links_from(directory, line):
        found.append((PATH, link.target, (link.start, link.end), link.whole))
    taken = {at for *_, whole in found for at in range(*whole)}
    for name in FILE_NAME.finditer(line):
        if name.start() not in taken:
            path = posixpath.normpath(posixpath.join(directory, name[0]))
            found.append((BARE, path, name.span(), name.span()))
    for form, target, (start, end), (first, last) in found:
        yield Reference(
            form, target, number, (offset + start, offset + end), (offset + first, offset + last)
        )


# Following renames.


class Renames(NamedTuple):
    new_names: Mapping[str, str]  # by the old ones
    before: Targets
    namesakes: frozenset[str] = frozenset()  # old names that a checkout's file has too


def following(text: str, was: str, note: str, renames: Renames) -> str:
    """The text that was written as the note ``was``, as it must read now that it is ``note``."""
    directory, pieces, done = posixpath.dirname(note), list[str](), 0
    has_moved = directory != posixpath.dirname(was)
    for reference in references(was, text):
        found, (start, end) = renames.before.of(reference), reference.whole
        if len(found) != 1 or start < done:
            continue
        old, new = found[0], renames.new_names.get(found[0], found[0])
        is_doubtful = old in renames.namesakes and not is_index(note)
        if reference.form == BARE and (is_doubtful or new == note):
            continue  # it may mean the checkout's file, or is a note's word for itself
        if old != new or (has_moved and reference.form != NAME):
            pieces += text[done:start], _rewritten(text, reference, old, new, directory, renames)
            done = end
    text = "".join([*pieces, text[done:]])
    return text if was == note else _with_own_name(text, was, note)


def _rewritten(
    text: str, reference: Reference, old: str, new: str, directory: str, renames: Renames
) -> str:
    """A name that cannot be written in the link's form, such as "C# tips", becomes a path."""
    (first, last), (start, end) = reference.whole, reference.span
    before, written, after = text[first:start], text[start:end], text[end:last]
    path, title = relative(new, directory), stem(new)
    if reference.form == PATH:
        return _with_title(before, old, new) + as_link(path) + after
    if reference.form == BARE:
        if FILE_NAME.fullmatch(path) or text[end : end + 1] == "`":
            return path
    elif _goes_by_the_header(written.strip(), old, renames.before.headers[old]):
        return before + written + after
    else:
        is_taken = bool(set(renames.before.named(title)) - {old, new})
        name = new.removesuffix(".md") if is_taken else title
        name += ".md" if written.strip().endswith(".md") else ""
        if (read := WIKI_LINK.fullmatch(f"[[{name}]]")) and read[1] == name:
            return before + name + after
        title = after.removesuffix("]]").partition("|")[2] or title
    return f"[{title.translate(str.maketrans('[]', '()', '`'))}]({as_link(path)})"


def _goes_by_the_header(name: str, note: str, header: Header) -> bool:
    """A `name` there that does not repeat the file's stays through a rename."""
    return loosely(name) == loosely(header.title) and loosely(name) != loosely(note)


def _with_title(opening: str, old: str, new: str) -> str:
    """A title that only repeats the file's name follows it."""
    title, _, rest = opening.removeprefix("[").rpartition("](")
    fitting = {stem(old): stem(new), old: new}.get(title)
    if fitting is None or re.search(r"[\[\]`\\]", fitting):
        return opening
    return f"[{fitting}]({rest}"


def _with_own_name(text: str, old: str, new: str) -> str:
    """So does the ``name`` in the front matter."""
    header, body = front_matter.split(text)
    name = front_matter.fields(text).get("name", "")
    if not name or loosely(name) != loosely(old) or (" " in name and name != stem(old)):
        return text
    value = front_matter.as_value(stem(new))
    line = rf"(?m)^([ \t]*name:[ \t]*)[\"']?{re.escape(name)}[\"']?(?=[ \t]*\r?$)"
    return re.sub(line, lambda found: found[1] + value, header, count=1) + body
