"""Reading a folder's changed files into the store, and deciding which of them may be shared.

For example, ``deploy.md`` has gained a token. It is held: the project does not get this version. If
the note is new, its line is also left out of the ``MEMORY.md`` that the project gets.
"""

import contextlib
from dataclasses import dataclass, field

from memsync.folder.disposition import Disposition
from memsync.folder.scan import Disk, File, read_file
from memsync.notes.index import INDEX
from memsync.notes.leftovers import copied_from
from memsync.notes.secrets import Secret
from memsync.passes import holding
from memsync.passes.replica import Replica
from memsync.store.erasure import listed_in, without_lines
from memsync.store.repository import Files, Store
from memsync.system.files import has_writer

BUSY = 2  # seconds for which a file that is open for writing counts as half written
COPY_OF_STRAY = "it is a conflict copy that may hold another project's text"


@dataclass
class Intake:
    disk: Disk
    # What the project may see. It is the disk without held notes and strays, and their index lines.
    public: dict[str, File] = field(default_factory=dict)
    novel: set[str] = field(default_factory=set)  # blobs that the store has never had
    held: dict[str, list[Secret]] = field(default_factory=dict)
    strays: list[str] = field(default_factory=list)
    doomed: list[str] = field(default_factory=list)  # strays in no history, and in a note's way
    busy: list[str] = field(default_factory=list)
    erased_lines: list[str] = field(default_factory=list)  # the names; those lines are private too

    def is_untouchable(self, path: str) -> bool:
        """Whether the pass must leave this path alone: not record, delete or overwrite it."""
        whole = path in self.held and path not in self.public
        return whole or path in self.busy or self.disk.is_skipped(path)


def take_in(
    store: Store, replica: Replica, disk: Disk, base: Files, tip: Files, now: float
) -> Intake:
    """Sort the scanned files into public, held, stray and busy, and store the new blobs."""
    intake = Intake(disk)
    # Once the project has had a note of that name here, the file is no stray any more.
    strays = {path: blob for path, blob in replica.privacy.strays.items() if path not in base}
    confined = {path: lines for path, lines in replica.privacy.confined.items() if path in strays}
    privacy = replica.privacy._replace(strays=strays, confined=confined)
    for path, file in list(disk.files.items()):
        shared = (base.get(path), tip.get(path))
        if file.blob in shared:
            intake.public[path] = file
            continue
        if (original := copied_from(path)) and _rivals_a_stray(original, strays, disk, tip):
            del disk.files[path]
            disk.skipped[path] = COPY_OF_STRAY
            continue
        disposition, data, secrets = Disposition.UNTOUCHABLE, b"", []
        if not (abs(now - file.mtime) < BUSY and has_writer(replica.folder / path)):
            with contextlib.suppress(OSError):  # it changed under us; the next scan will say how
                data, file = read_file(replica.folder / path)
                disk.files[path] = file
                secrets = holding.new_secrets(store, path, data, privacy, shared)
                disposition = privacy.disposition(path, file.blob, (s.fingerprint for s in secrets))
        match disposition:
            case Disposition.UNTOUCHABLE:
                intake.busy.append(path)
                continue
            case Disposition.STRAY:
                intake.strays.append(path)
                if path not in tip or path not in replica.only_copies:
                    continue
                intake.doomed.append(path)
            case Disposition.HELD:
                intake.held[path] = secrets
            case Disposition.SHARED:
                intake.public[path] = file
        if not store.has(file.blob):
            intake.novel.add(store.add_blob(data))
    if INDEX in intake.public or INDEX in intake.held:
        index = disk.files[INDEX]
        if blob := shareable_index(store, replica, intake, index.blob, base, tip):
            intake.public[INDEX] = index._replace(blob=blob)
    return intake


def _rivals_a_stray(original: str, strays: Files, disk: Disk, tip: Files) -> bool:
    """Whether a conflict copy of ``original`` could hold another project's text.

    A copy of a stray does. So may a copy of the index, while there is a stray for it to list.
    """
    present = {path for path in strays if path in disk.files and path not in tip}
    return original in present or (original == INDEX and bool(present))


def shareable_index(
    store: Store, replica: Replica, intake: Intake, blob: str, base: Files, tip: Files
) -> str | None:
    """The blob of the index without its private lines; None if a secret is in other text."""
    shared = (base.get(INDEX), tip.get(INDEX))
    if blob in shared:
        return blob
    data = store.read(blob)
    hidden = (
        (intake.held.keys() | replica.privacy.strays.keys()) - intake.public.keys() - tip.keys()
    )
    secrets = holding.new_secrets(store, INDEX, data, replica.privacy, shared)
    public = holding.public_index(
        data, store.read(shared[0]) if shared[0] else b"", hidden, secrets
    )
    if lines := replica.privacy.confined.get(INDEX):
        known = b"\n".join(store.read(one) for one in shared if one)
        public = holding.without_confined_lines(public, lines, known)
    if replica.had:  # a conversation that was open may write an erased note's line again
        absent = listed_in(INDEX, public) - intake.public.keys() - tip.keys()
        intake.erased_lines = sorted(filter(replica.was_erased, absent))
        public = without_lines(INDEX, public, intake.erased_lines)
    if secrets and holding.new_secrets(store, INDEX, public, replica.privacy, shared):
        return None
    return store.add_blob(public)
