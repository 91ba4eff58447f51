"""Bringing in what other agents saved by themselves. Their folders are never written.

A note follows its source until someone else edits it, and from then on only gains the source's new
lines. Once it is deleted, it stays so. An index with facts only ever gives its new lines, to a new
note if need be.
"""

import contextlib
import re
from itertools import count
from pathlib import Path

from memsync.conversation import own_notes
from memsync.conversation.desk import Desk, desk_at
from memsync.conversation.own_notes import Entry, Source, digest
from memsync.conversation.remembering import Memory, with_lines
from memsync.errors import MemsyncError
from memsync.folder.scan import read_file
from memsync.identity.registry import Registry
from memsync.installed_agents import installed
from memsync.notes import front_matter
from memsync.notes.index import INDEX
from memsync.notes.secrets import secrets_in
from memsync.notes.text import decode
from memsync.sync.machine import Machine

_ONLY_A_POINTER = re.compile(r"\s*(?:[-*] )?(?:@\S+|\[[^\]]*\]\([^)]*\.md\).*)\s*")


def bring_all_in(machine: Machine) -> None:
    """For each checkout that this machine knows."""
    if installed(machine.paths):
        checkouts = Registry(machine.paths.registry).checkouts.values()
        for root in {one.path for one in checkouts if one.path}:
            bring_in(machine, Path(root))


def bring_in(machine: Machine, root: Path) -> bool:
    """Whether anything may have changed. What cannot be brought in now is tried again later."""
    if not own_notes.changed(machine.paths, root):
        return False
    with contextlib.suppress(MemsyncError), desk_at(machine, root) as desk:
        ledger = own_notes.read_ledger(machine.paths)
        for source in own_notes.changed(machine.paths, root):
            with contextlib.suppress(OSError, MemsyncError):
                known = ledger.get(source.key, Entry(""))
                entry = _bring(desk, source, known, machine.settings.machine_name)
                ledger[source.key] = entry._replace(signature=source.signature)
                own_notes.write_ledger(machine.paths, ledger)
    return True


def _bring(desk: Desk, source: Source, known: Entry, machine: str) -> Entry:
    text = decode(read_file(source.folder / source.name)[0]) or ""
    lines = [it for it in front_matter.body(text).splitlines() if not _ONLY_A_POINTER.fullmatch(it)]
    new = [line for line in lines if line.strip() and digest(line) not in known.lines]
    has_news = any(not line.startswith("#") for line in new)
    seen = (*known.lines, *map(digest, new))
    name = next((name for name in desk.names if digest(name) == known.note), None)
    old = desk.read(name) if name else None

    if name and old is not None:
        is_mirror = digest(old) == known.data
        if is_mirror and source.name != INDEX:
            data = text.encode()
        else:
            said = (decode(old) or "").splitlines()
            data = with_lines(old, [line for line in new if has_news and line not in said])
        if text.strip() and data != old:
            desk.write(name, old, data, source.agent.name)
            return Entry("", known.note, digest(data) if is_mirror else "", seen)
        return known
    if not has_news or (known.note and source.name != INDEX):
        return known
    data = _facts(source, new, machine) if source.name == INDEX else text.encode()
    name = _free_name(desk, source, machine, data)
    if desk.read(name) is None:
        desk.write(name, None, data, source.agent.name)
    return Entry("", digest(name), digest(data), seen)


def _facts(source: Source, lines: list[str], machine: str) -> bytes:
    about = f"Facts that {source.agent.title} saved on {machine}"
    return Memory(f"{source.agent.name}-facts", about, "\n".join(lines)).as_note()


def _free_name(desk: Desk, source: Source, machine: str, data: bytes) -> str:
    """Or that of a note which says just this: another machine has brought it in, or a cut run."""
    stem = f"facts-{machine}" if source.name == INDEX else Path(source.name).stem
    stem = "note" if secrets_in(stem, b"") else re.sub(r"[^\w-]+", "-", stem)[:50]
    suffixes = (f"-{number}" * (number > 1) for number in count(1))
    names = (desk.spelled(f"{source.agent.name}-{stem}{suffix}.md") for suffix in suffixes)
    return next(it for it in names if it not in desk.strays and desk.read(it) in (None, data))
