"""Saving a note for an agent that does not use the folder itself.

It is put in the folder as Claude Code would put it, so the usual pass records or holds it.
"""

import contextlib
import os
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

from memsync.clients.checkout import root_of
from memsync.clients.directory import IN_EVERY_NOTE
from memsync.config.paths import Paths
from memsync.conversation.checkout import may_write
from memsync.errors import NOTHING_CHANGED, MemsyncError
from memsync.folder.scan import list_folder
from memsync.history import editing
from memsync.merge.encodings import retyped, with_lines_added
from memsync.merge.folder import fold
from memsync.notes import front_matter, links
from memsync.notes.index import INDEX
from memsync.notes.names import MAX_BYTES, MAX_NOTES
from memsync.notes.text import blob_id, decode, repair, with_newlines
from memsync.sync.machine import Machine
from memsync.sync.transaction import attribute


class NoMemory(MemsyncError):
    """The checkout is excluded or untracked, or its folder is not its own."""


@contextlib.contextmanager
def open_folder(
    machine: Machine, directory: Path, environment: Mapping[str, str]
) -> Iterator["OpenFolder"]:
    """Open a checkout's folder for writing. The store stays locked until the block ends."""
    root = root_of(directory)
    with machine.locked() as tx:
        create = not machine.settings.all_remotes
        machine.look_locked(tx, [], checkouts=[root], create=create, hurry=True)
        tx.registry.save()
        folder = tx.finder.folder_of(root)
        if not may_write(tx, directory, folder, environment):
            message = "memsync keeps no memory for this directory."
            raise NoMemory(message, safe=NOTHING_CHANGED, fix="memsync where")
        entry = tx.registry.folders.get(folder)
        yield OpenFolder(
            machine.paths, folder, {stray.path for stray in entry.strays} if entry else set()
        )


@dataclass(frozen=True)
class OpenFolder:
    paths: Paths
    folder: Path
    strays: set[str]  # notes that another project left in the folder

    @property
    def names(self) -> list[str]:
        return sorted(list_folder(self.folder).notes) if self.folder.is_dir() else []

    def spelled(self, name: str) -> str:
        """The name as a note has it already, if one differs only in case or Unicode spelling."""
        names = self.names
        return name if name in names else next((it for it in names if fold(it) == fold(name)), name)

    def meant_by(self, name: str) -> str:
        """Also if a note's name differs only in its spaces, hyphens and underscores."""

        def words(name: str) -> list[str]:
            return re.split(r"[\s_-]+", fold(name))

        alike = [it for it in self.names if words(it) == words(name) and it not in self.strays]
        return alike[0] if alike and name not in alike else self.spelled(name)

    def read(self, name: str) -> bytes | None:
        editing.require_name(name)
        file = self.folder / name
        if name in self.strays or os.path.realpath(file) != str(self.folder.resolve() / name):
            raise MemsyncError(f"{name} is taken. Choose another name.", safe=NOTHING_CHANGED)
        return editing.read_from_folder(self.folder, name)

    def write(self, name: str, old: bytes | None, new: bytes, client: str) -> None:
        if len(new) > MAX_BYTES or (old is None and len(self.names) >= MAX_NOTES):
            limits = f"{MAX_NOTES:,} notes of {MAX_BYTES >> 20} MiB each"
            raise MemsyncError(f"A project can have {limits}.", safe=NOTHING_CHANGED)
        attribute(self.paths, [blob_id(new)], client)
        index = editing.read_from_folder(self.folder, INDEX)
        editing.write_to_folder(self.folder, name, old, new)
        if editing.read_from_folder(self.folder, INDEX) is None:
            self._write_index()
        if (listed := editing.read_from_folder(self.folder, INDEX)) and listed != index:
            attribute(self.paths, [blob_id(listed)], client)

    def _write_index(self) -> None:
        """Write a first index. Claude Code would do that, but this machine may not have it."""
        index = b""
        for name in self.names:
            if name.endswith(".md") and name not in self.strays:
                data = editing.read_from_folder(self.folder, name) or b""
                if not front_matter.is_archived(decode(data) or ""):
                    index = editing.listed(index, name, data)
        editing.write_to_folder(self.folder, INDEX, None, index)


# What the model asks to have remembered, as a note of Claude Code's. Pure.


TYPES = ("project", "feedback", "user", "reference")
MAX_TEXT = 50_000  # characters, like the next
MAX_LINE = 500


class Memory(NamedTuple):
    name: str
    description: str
    text: str
    type: str = ""
    expires: str = ""
    when: str = ""

    @property
    def file(self) -> str:
        return self.name.strip().removesuffix(".md") + ".md"

    def check(self) -> None:
        if fault := self._fault():
            raise MemsyncError(fault, safe=NOTHING_CHANGED)

    def as_note(self) -> bytes:
        own = {"name": links.stem(self.file), "description": self.description}
        nested = {**IN_EVERY_NOTE, "type": self.type or TYPES[0]}
        nested |= {front_matter.WHEN: self.when, front_matter.EXPIRES: self.expires}
        header = [*_lines(own, ""), f"{front_matter.NEST}:", *_lines(nested, "  ")]
        return repair("\n".join(["---", *header, "---", "", self.text.strip(), ""])).encode()

    def added_to(self, note: bytes, now: float) -> bytes:
        """The note keeps all its text, and its front matter gains only cues that it lacks."""
        said = decode(note)
        ends, own = front_matter.expires(said or ""), front_matter.expires(self.as_note().decode())
        if said is None or (ends and (ends <= now or not own or own > ends)):
            fault = "is not text" if said is None else "expires sooner than this would"
            raise MemsyncError(f"{self.file} {fault}. Choose another name.", safe=NOTHING_CHANGED)
        if self.when and not front_matter.has_cues(said):
            cues = "; ".join([*front_matter.values(said, front_matter.WHEN), repair(self.when)])
            with_cues = front_matter.with_field(with_newlines(said), front_matter.WHEN, cues)
            note = retyped(note, with_cues)
        text = repair(self.text.strip())
        if self.expires:
            text += f" (Until {self.expires}.)"
        if f"\n{text}\n" in "\n".join(["", *said.splitlines(), ""]):
            return note
        return with_lines_added(note, ["", *text.splitlines()])

    def _fault(self) -> str | None:
        if not (self.name.strip() and self.description.strip() and self.text.strip()):
            return "Give a name, a description and a text."
        if len(self.text) > MAX_TEXT or max(len(self.description), len(self.when)) > MAX_LINE:
            limits = f"{MAX_TEXT:,} characters, and a description or `when` {MAX_LINE}"
            return f"A text can have {limits}. Shorten it, or make several notes."
        if "\0" in self.text + self.description + self.when:
            return "A note cannot have a NUL character. Leave it out."
        if self.type and self.type not in TYPES:
            return f"The type must be one of {', '.join(TYPES)}."
        if self.expires and (
            len(self.expires) > 40 or not front_matter.expires(self.as_note().decode())
        ):
            return "Give `expires` as YYYY-MM-DD, or leave it out."
        return None


def _lines(fields: dict[str, str], indent: str) -> list[str]:
    values = {key: " ".join(value.split()) for key, value in fields.items() if value.strip()}
    return [f"{indent}{key}: {front_matter.as_value(value)}" for key, value in values.items()]
