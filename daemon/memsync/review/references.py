"""Whether the index and the notes' links lead where they should."""

import posixpath
import re
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property

from memsync.clients.settings import PATH_OF_ONE
from memsync.notes import index
from memsync.notes.index import INDEX
from memsync.notes.links import BARE, NAME, Header, Targets, relative
from memsync.review import findings
from memsync.review.findings import Finding, Reviewed, listed

_NAME = re.compile(r"[\w./-]{1,255}\.md\b")
_NAME = re.compile(r"`([^`\n]+)`|(?<![\w./-])[^\W_]+(?:_[\w-]+)(?![\w/-]|\.\w)")  # or feedback_x
_NOT_A_NOTE = re.compile(rf"^\.\./|{PATH_OF_ONE}|(?:^|/)(?:README|CONTRIBUTING)(?:\.md)?$")
# As ADR-0022, rfc 9110, plugin:skill or src/app.py.
_NOT_A_NAME = re.compile(
    r"^(?:[A-Z]{2,10}[-_ ]?\d+(?![^\W_])|(?i:adr|rfc|pep|pr|issue)[-_ ]?\d+$)"
    r"|^[\w-]+:[\w-]+$|/[^/]*\.(?!md$)\w++$"
)


@dataclass(frozen=True)
class LinkTargets:
    """What a link may lead to."""

    notes: Mapping[str, Reviewed]
    files: frozenset[str]  # all that the project has now
    former: Mapping[str, str | None]  # paths that are gone, and what each is called now
    is_on_disk: Callable[[str], bool]  # in a folder or a checkout, though not recorded
    is_skill: Callable[[str], bool] = lambda _: False

    @cached_property
    def present(self) -> Targets:
        headers = {
            name: Header(note.fields.get("name", ""), note.fields.get("type"))
            for name, note in self.notes.items()
        }
        return Targets(dict.fromkeys(self.files, Header()) | headers)

    @cached_property
    def gone(self) -> Targets:
        return Targets(dict.fromkeys(self.former, Header()))


def unloaded(note: Reviewed, folder: LinkTargets) -> Iterator[Finding]:
    if not (beyond := index.unloaded_entries(note.text)):
        return
    loaded = {entry.target for entry in index.entries(note.text) if entry.line < beyond[0].line}
    lost = list(dict.fromkeys(entry.target for entry in beyond if entry.target not in loaded))
    if lost and (note.name == INDEX or INDEX not in folder.files):
        message = (
            f"The client loads {index.LINE_LIMIT} lines or {index.UNIT_LIMIT:,} characters, so "
            f"from line {beyond[0].line} on it leaves out {listed(lost, 5)}. At each start, "
            "memsync's hook adds as many of those lines as fit."
        )
        advice = "Shorten or join lines, or archive notes that are seldom needed."
        yield Finding(
            findings.UNLOADED, note.name, message, advice, tuple(lost), beyond[0].line, partial=True
        )


def unindexed(folder: LinkTargets) -> Iterator[Finding]:
    """Find the notes that no index leads to.

    A folder without an index has none, since the client writes one when it next starts.
    """
    indexes = [note for note in folder.notes.values() if note.is_index]
    leading = [note for note in folder.notes.values() if note.is_index or note.is_archived]
    unreached = dict(folder.notes)
    for note in leading:
        del unreached[note.name]
    while leading and unreached:
        paths = _mentioned(leading.pop(), folder)
        leading += (unreached.pop(path) for path in paths if path in unreached)
    for note in unreached.values():
        name = note.name
        is_under_index = any(name.startswith(own.name.removesuffix(INDEX)) for own in indexes)
        if is_under_index and not note.is_about_the_folder:
            message = "No line of the index leads to it, so the model is unlikely to open it."
            advice = f"Add a line for it to {INDEX}, or delete it."
            yield Finding(findings.UNINDEXED, name, message, advice)


def dead_links(note: Reviewed, folder: LinkTargets) -> Iterator[Finding]:
    dead: dict[str, tuple[int, str | None]] = {}  # as it is shown: its line, and its former path
    for link in sorted(note.references, key=lambda link: link.form == NAME):
        if link.form == BARE or folder.present.of(link):
            continue
        former = next(iter(folder.gone.of(link)), None)
        if link.form == NAME:
            is_there = folder.is_on_disk(f"{link.target}.md")
            if not is_there and (former or _should_name_a_note(note, link.target, folder)):
                dead.setdefault(f"[[{link.target}]]", (link.line, former))
        else:
            written = relative(link.target, posixpath.dirname(note.name))
            on_disk = map(folder.is_on_disk, {link.target, written})
            is_there = bool(folder.present.at(written)) or any(on_disk)
            if not is_there and (former or _should_be_a_note(note, written)):
                dead.setdefault(written, (link.line, former))
    for target, (line, former) in dead.items():
        command: tuple[str, ...] = ()
        if former and (now := folder.former[former]):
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


def _should_name_a_note(note: Reviewed, name: str, folder: LinkTargets) -> bool:
    """The same brackets go around a skill, a numbered document or a file of the checkout."""
    link = rf"\[\[{re.escape(name)}\]\]"
    return not (
        note.is_about_the_folder
        or _NOT_A_NOTE.search(name)
        or _NOT_A_NAME.search(name)
        or folder.is_skill(name)
        or re.search(rf"(?i)\bskills?:? {link}|{link}[ -]skill\b", note.text)
    )


def _mentioned(note: Reviewed, folder: LinkTargets) -> Iterator[str]:
    """The paths that a note leads to. In an index, a note's name without its ending counts too."""
    yield from (path for link in note.references for path in folder.present.of(link))
    if note.is_index:
        text = "\n".join(line for _, line in index.visible_lines(note.text))
        for found in _NAME.finditer(re.sub(r"\[[^\[\]]*\]\([^()]*\)", " ", text)):
            yield from folder.present.named(found[1] or found[0])
