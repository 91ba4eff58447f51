"""Bringing in what other agents saved by themselves. Their folders are never written.

A note follows its source until someone else edits it, and from then on only gains the source's new
lines. Once it is deleted, it stays so. An index with facts only ever gives its new lines, to a new
note if need be.
"""

import contextlib
import os
import re
from collections import Counter
from collections.abc import Mapping
from itertools import count
from pathlib import Path

from memsync.config.installation import other_agents
from memsync.conversation import own_notes
from memsync.conversation.own_notes import Imported, OwnFile, digest
from memsync.conversation.remember import Memory, NoMemory, OpenFolder, open_folder
from memsync.errors import MemsyncError
from memsync.folder.scan import read_file
from memsync.merge.encodings import with_lines_added
from memsync.notes import front_matter
from memsync.notes.index import INDEX
from memsync.notes.secrets import redact, secrets_in
from memsync.notes.text import decode
from memsync.projects.registry import Registry
from memsync.sync.machine import Machine

_POINTER = re.compile(r"\s*(?:[-*] )?(?:@(\S+)\s*$|\[[^\]]*\]\(([^)]*)\))")
_PASSED_OVER = "-"  # in the place of a note, so that it counts as deleted


def bring_all_in(machine: Machine) -> None:
    if other_agents(machine.paths):
        for root in _checkouts(machine):
            bring_in(machine, root, machine.git.environment)


def bring_in(machine: Machine, root: Path, environment: Mapping[str, str]) -> bool:
    """Whether anything may have changed. What fails now is tried again later.

    What may not come into this project is passed over for good, since the path may later be that
    of another repository.
    """
    if not own_notes.changed(machine.paths, root):
        return False
    with contextlib.suppress(MemsyncError):
        try:
            with open_folder(machine, root, environment) as opened:
                _take_each(machine, root, opened)
        except NoMemory:
            with machine.locked():
                _take_each(machine, root, None)
    return True


def _take_each(machine: Machine, root: Path, opened: OpenFolder | None) -> None:
    paths, ledger = machine.paths, own_notes.read_ledger(machine.paths)
    others = _checkouts(machine) - {root}
    shared = {folder for other in others for _, folder in own_notes.folders(paths, other)}
    present = {source.key for source in own_notes.sources(paths, root)}
    for source in own_notes.changed(paths, root):
        with contextlib.suppress(OSError, MemsyncError):
            text = decode(read_file(source.folder / source.name)[0]) or ""
            lines = _lines(source, redact(text))
            known = ledger.get(source.key) or _moved(source, lines, ledger, present)
            if not text.strip():
                entry = known
            elif opened is None or source.folder in shared:
                entry = Imported("", _PASSED_OVER, "", tuple(map(digest, lines)))
            else:
                entry = _bring(opened, source, text, lines, known, machine.settings.machine_name)
            ledger[source.key] = entry._replace(signature=source.signature)
            own_notes.write_ledger(paths, ledger)


def _checkouts(machine: Machine) -> set[Path]:
    return {Path(it.path) for it in Registry(machine.paths.registry).checkouts.values() if it.path}


def _moved(
    source: OwnFile, lines: list[str], ledger: dict[str, Imported], present: set[str]
) -> Imported:
    """The entry of a source that has left the same folder, and said most of this."""
    own = set(map(digest, lines))
    gone = (it for key, it in ledger.items() if source.is_beside(key) and key not in present)
    return next((it for it in gone if 2 * len(own.intersection(it.lines)) > len(own)), Imported(""))


def _bring(
    opened: OpenFolder, source: OwnFile, text: str, lines: list[str], known: Imported, machine: str
) -> Imported:
    """``lines`` are the text's without its secrets, since half of one would no longer be held."""
    new, client = _beyond(lines, known), source.agent.name
    known = known._replace(lines=tuple(map(digest, lines)))
    name = next((name for name in opened.names if digest(name) == known.note), None)
    if name and (old := opened.read(name)) is not None:
        is_untouched = digest(old) == known.data
        data = (
            text.encode() if is_untouched and source.name != INDEX else with_lines_added(old, new)
        )
        if data != old:
            opened.write(name, old, data, client)
        return known._replace(data=digest(data) if is_untouched else "")
    if source.name == INDEX:
        facts = new if known.note else _lines(source, text)
        if all(line.startswith("#") for line in facts):
            return known
        about = f"Facts that {source.agent.title} saved on {machine}"
        data = Memory(f"{client}-facts", about, "\n".join(facts)).as_note()
    elif known.note:
        return known
    else:
        data = text.encode()
    name = _free_name(opened, source, machine, data)
    if opened.read(name) is None:
        opened.write(name, None, data, client)
    return known._replace(note=digest(name), data=digest(data))


def _lines(source: OwnFile, text: str) -> list[str]:
    """The source's lines, without those by which an index leads to a note beside it."""

    def leads_on(line: str) -> bool:
        found = _POINTER.match(line) if source.name == INDEX else None
        return bool(found and os.path.isfile(source.folder / (found[1] or found[2] or "")))

    return [it for it in front_matter.body(text).splitlines() if it.strip() and not leads_on(it)]


def _beyond(lines: list[str], known: Imported) -> list[str]:
    """The lines that the source did not have when it was last read, in whatever order."""
    left, new = Counter(known.lines), []
    for line in lines:
        left[digest(line)] -= 1
        if left[digest(line)] < 0:
            new.append(line)
    return new


def _free_name(opened: OpenFolder, source: OwnFile, machine: str, data: bytes) -> str:
    """A name that is free, or that of a note which says just this already.

    Another machine may have brought that note in, or an earlier run that was cut short.
    """
    stem = f"facts-{machine}" if source.name == INDEX else Path(source.name).stem
    stem = "note" if secrets_in(stem, b"") else re.sub(r"[^\w-]+", "-", stem)[:50]
    suffixes = (f"-{number}" if number > 1 else "" for number in count(1))
    names = (opened.spelled(f"{source.agent.name}-{stem}{suffix}.md") for suffix in suffixes)
    return next(it for it in names if it not in opened.strays and opened.read(it) in (None, data))
