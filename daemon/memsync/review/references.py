"""Whether the index and the notes' links lead where they should."""

import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from memsync.clients.settings import PATH_OF_ONE
from memsync.notes import index
from memsync.notes.index import INDEX
from memsync.notes.links import WIKI_LINK, loosely, spellings
from memsync.review import findings
from memsync.review.findings import Finding, Reviewed, listed
from memsync.system.disk import composed

_FILE_NAME = re.compile(r"[\w./-]{1,255}\.md\b")
_NAME = re.compile(r"`([^`\n]+)`|(?<![\w./-])[^\W_]+(?:_[\w-]+)(?![\w/-]|\.\w)")  # or feedback_x
_NOT_A_NOTE = re.compile(rf"^\.\./|{PATH_OF_ONE}|(?:^|/)(?:README|CONTRIBUTING)(?:\.md)?$")
# As ADR-0022, rfc 9110, plugin:skill or src/app.py.
_NOT_A_NAME = re.compile(
    r"^(?:[A-Z]{2,10}[-_ ]?\d+(?![^\W_])|(?i:adr|rfc|pep|pr|issue)[-_ ]?\d+$)"
    r"|^[\w-]+:[\w-]+$|/[^/]*\.(?!md$)\w++$"
)


@dataclass(frozen=True)
class Targets:
    """What a link may lead to."""

    notes: Mapping[str, Reviewed]
    files: frozenset[str]  # all that the project has now
    former: Mapping[str, str | None]  # paths that are gone, and what each is called now
    is_on_disk: Callable[[str], bool]  # in a folder or a checkout, though not recorded
    is_skill: Callable[[str], bool] = lambda _: False

    def has_path(self, path: str) -> bool:
        return composed(path) in self._paths or self.is_on_disk(path)

    def by_name(self, name: str) -> list[str]:
        return self._names.get(loosely(name), [])

    def formerly(self, name: str) -> str | None:
        return self._former_names.get(loosely(name))

    @cached_property
    def _paths(self) -> set[str]:
        return set(map(composed, self.files))

    @cached_property
    def _former_names(self) -> dict[str, str]:
        return {loosely(path): path for path in self.former}

    @cached_property
    def _names(self) -> dict[str, list[str]]:
        found: dict[str, list[str]] = {}
        for path in self.files:
            fields = self.notes[path].fields if path in self.notes else {}
            for name in spellings(path, fields.get("name", ""), fields.get("type")):
                found.setdefault(name, []).append(path)
        return found


def unloaded(note: Reviewed, targets: Targets) -> Iterator[Finding]:
    if not (beyond := index.unloaded_entries(note.text)):
        return
    loaded = {entry.target for entry in index.entries(note.text) if entry.line < beyond[0].line}
    lost = list(dict.fromkeys(entry.target for entry in beyond if entry.target not in loaded))
    if lost and (note.name == INDEX or INDEX not in targets.files):
        message = (
            f"The client loads {index.LINE_LIMIT} lines or {index.UNIT_LIMIT:,} characters, so "
            f"from line {beyond[0].line} on the model never hears of {listed(lost, 5)}."
        )
        advice = "Shorten or join lines, or delete notes that are no longer needed."
        yield Finding(
            findings.UNLOADED, note.name, message, advice, tuple(lost), beyond[0].line, partial=True
        )


def unindexed(targets: Targets) -> Iterator[Finding]:
    """Find the notes that no index leads to.

    A folder without an index has none, since the client writes one when it next starts.
    """
    indexes = [note for note in targets.notes.values() if note.is_index]
    unreached = {composed(name): note for name, note in targets.notes.items() if not note.is_index}
    leading = list(indexes)
    while leading and unreached:
        paths = _mentioned(leading.pop(), targets)
        leading += (unreached.pop(path) for path in paths if path in unreached)
    for note in unreached.values():
        name = note.name
        is_under_index = any(name.startswith(own.name.removesuffix(INDEX)) for own in indexes)
        if is_under_index and not note.is_about_the_folder:
            message = "No line of the index leads to it, so the model is unlikely to open it."
            advice = f"Add a line for it to {INDEX}, or delete it."
            yield Finding(findings.UNINDEXED, name, message, advice)


def dead_links(note: Reviewed, targets: Targets) -> Iterator[Finding]:
    dead: dict[str, tuple[int, str | None]] = {}  # as it is shown: its line, and its former path
    if "](" in note.text:
        for entry in index.entries(note.text):
            path = _beside(note, entry.target)
            is_there = targets.has_path(path) or targets.has_path(entry.target)
            if not is_there and (path in targets.former or _should_be_a_note(note, entry.target)):
                dead.setdefault(
                    entry.target, (entry.line, path if path in targets.former else None)
                )
    for line, name in _wiki_links(note):
        is_there = bool(targets.by_name(name)) or targets.is_on_disk(f"{name}.md")
        if not is_there and (targets.formerly(name) or _should_name_a_note(note, name, targets)):
            dead.setdefault(f"[[{name}]]", (line, targets.formerly(name)))
    for target, (line, former) in dead.items():
        command: tuple[str, ...] = ()
        if former and (now := targets.former[former]):
            fate, advice = f"is now called {now}", "Correct the link."
        elif former:
            fate, advice = "was deleted", "Remove the link, or restore the note."
            command = ("restore", former)
        else:
            fate, advice = "does not exist", "Correct or remove the link."
        message = f"It links to {target}, which {fate}."
        yield Finding(
            findings.DEAD_LINK, note.name, message, advice, (target,), line, command, note.is_index
        )


def _should_be_a_note(note: Reviewed, target: str) -> bool:
    """Notes also link to the checkout's files, and `[[a]](remark)` only looks like a link."""
    if note.is_about_the_folder or _NOT_A_NOTE.search(target):
        return False
    if note.is_index:
        return bool(re.search(r"\.\w{1,5}$", target))
    return target.endswith(".md") and "/" not in target


def _should_name_a_note(note: Reviewed, name: str, targets: Targets) -> bool:
    """The same brackets go around a skill, a numbered document or a file of the checkout."""
    link = rf"\[\[{re.escape(name)}\]\]"
    return not (
        note.is_about_the_folder
        or _NOT_A_NOTE.search(name)
        or _NOT_A_NAME.search(name)
        or targets.is_skill(name)
        or re.search(rf"(?i)\bskills?:? {link}|{link}[ -]skill\b", note.text)
    )


def _mentioned(note: Reviewed, targets: Targets) -> Iterator[str]:
    """Yield the paths that a note leads to, by a link or by a bare file name.

    In an index, a note's name without its ending counts too.
    """
    text = re.sub(r"(?s)<!--(?:(?!<!--).){0,5000}?-->|\[[^\[\]]*\]\([^()]*\)", " ", note.text)
    written = [*(entry.target for entry in index.entries(note.text)), *_FILE_NAME.findall(text)]
    yield from (composed(_beside(note, path)) for path in written)
    names = [name for _, name in _wiki_links(note)]
    names += (found[1] or found[0] for found in _NAME.finditer(text if note.is_index else ""))
    yield from (composed(path) for name in names for path in targets.by_name(name))


def _wiki_links(note: Reviewed) -> Iterator[tuple[int, str]]:
    if "[[" in note.text:
        for number, line in note.prose():
            if "[[" in line:
                yield from ((number, name.strip()) for name in WIKI_LINK.findall(line) if name)


def _beside(note: Reviewed, target: str) -> str:
    return posixpath.normpath(posixpath.join(posixpath.dirname(note.name), target))
