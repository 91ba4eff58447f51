"""Reading a folder's changed files into the store, and deciding which of them may be shared.

For example, ``deploy.md`` has gained a token. It is held: the project does not get this version. If
the note is new, its line is also left out of the ``MEMORY.md`` that the project gets.
"""

import contextlib
import hashlib
import posixpath
import re
from collections.abc import Callable, Collection, Iterable, Mapping
from dataclasses import dataclass, field
from functools import partial

from memsync.folder.marker import Marker
from memsync.folder.replica import Replica
from memsync.folder.scan import Disk, Disposition, File, Privacy, read_file
from memsync.merge.note import Version, merge_note
from memsync.merge.renames import find_renames
from memsync.notes.causes import Cause, causes_in
from memsync.notes.index import INDEX, entries, is_index, without_entries
from memsync.notes.names import copied_from
from memsync.notes.suspicion import AFTER_READING_OUTSIDE
from memsync.notes.text import decode
from memsync.store import identities, merging, messages
from memsync.store.erasure import listed_in, without_lines
from memsync.store.layout import Branch
from memsync.store.repository import Files, Store
from memsync.store.writer import Writer
from memsync.system.platform import has_writer

BUSY = 2  # seconds for which a file that is open for writing counts as half written
COPY_OF_STRAY = "it is a conflict copy that may hold another project's text"


@dataclass
class Intake:
    disk: Disk
    # What the project may see. It is the disk without held notes and strays, and their index lines.
    public: dict[str, File] = field(default_factory=dict)
    novel: set[str] = field(default_factory=set)  # blobs that the store has never had
    held: dict[str, list[Cause]] = field(default_factory=dict)
    strays: list[str] = field(default_factory=list)
    doomed: list[str] = field(default_factory=list)  # strays in no history, and in a note's way
    busy: list[str] = field(default_factory=list)
    erased_lines: list[str] = field(default_factory=list)  # the names; those lines are private too

    def is_untouchable(self, path: str) -> bool:
        """Whether the pass must leave this path alone: not record, delete or overwrite it."""
        whole = path in self.held and path not in self.public
        return whole or path in self.busy or self.disk.is_skipped(path)


def sort_files(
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
        disposition, data, causes = Disposition.UNTOUCHABLE, b"", []
        if not (abs(now - file.mtime) < BUSY and has_writer(replica.folder / path)):
            with contextlib.suppress(OSError):  # it changed under us; the next scan will say how
                data, file = read_file(replica.folder / path)
                disk.files[path] = file
                is_from_outside = partial(_is_from_outside, store, replica, path, file)
                causes = new_causes(store, path, data, privacy, shared, is_from_outside)
                disposition = privacy.disposition(path, file.blob, ())
                if causes and disposition is Disposition.SHARED:
                    disposition = Disposition.HELD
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
                intake.held[path] = causes
            case Disposition.SHARED:
                intake.public[path] = file
        if not store.has(file.blob):
            intake.novel.add(store.add_blob(data))
    for path in filter(is_index, intake.public.keys() | intake.held.keys()):
        index = disk.files[path]
        if blob := shareable_index(store, replica, intake, path, index, base, tip):
            intake.public[path] = index._replace(blob=blob)
    return intake


def _rivals_a_stray(original: str, strays: Files, disk: Disk, tip: Files) -> bool:
    """Whether a conflict copy of ``original`` could hold another project's text.

    A copy of a stray does. So may a copy of the index, while there is a stray for it to list.
    """
    present = {path for path in strays if path in disk.files and path not in tip}
    return original in present or (original == INDEX and bool(present))


def shareable_index(
    store: Store, replica: Replica, intake: Intake, path: str, file: File, base: Files, tip: Files
) -> str | None:
    """The blob of an index without its private lines; None if a secret is in other text."""
    shared = (base.get(path), tip.get(path))
    if file.blob in shared:
        return file.blob
    data = store.read(file.blob)
    hidden = (
        (intake.held.keys() | replica.privacy.strays.keys()) - intake.public.keys() - tip.keys()
    )
    is_from_outside = partial(_is_from_outside, store, replica, path, file)
    causes = new_causes(store, path, data, replica.privacy, shared, is_from_outside)
    public = public_index(path, data, store.read(shared[0]) if shared[0] else b"", hidden, causes)
    if lines := replica.privacy.confined.get(path):
        known = b"\n".join(store.read(one) for one in shared if one)
        public = without_confined_lines(public, lines, known)
    if replica.had:  # a conversation that was open may write an erased note's line again
        absent = listed_in(path, public) - intake.public.keys() - tip.keys()
        erased = sorted(filter(replica.was_erased, absent))
        intake.erased_lines += erased
        public = without_lines(path, public, erased)
    if causes and new_causes(store, path, public, replica.privacy, shared, is_from_outside):
        return None
    return store.add_blob(public)


# Keeping what is held on this machine, along with the index lines that tell of it.


def new_causes(
    store: Store,
    path: str,
    data: bytes,
    privacy: Privacy,
    shared: Iterable[str | None],
    is_from_outside: Callable[[], bool] = lambda: False,
) -> list[Cause]:
    """The causes to hold a note, less those that were allowed or that its shared versions have."""
    found = [one for one in causes_in(path, data) if not privacy.allows(path, one.fingerprint)]
    if found:
        for blob in filter(None, shared):
            known = {cause.fingerprint for cause in causes_in(path, store.read_note(blob))}
            found = [cause for cause in found if cause.fingerprint not in known]
    counting = [cause for cause in found if privacy.counts(path, cause.fingerprint)]
    return found if counting != found and is_from_outside() else counting


def _is_from_outside(store: Store, replica: Replica, path: str, file: File) -> bool:
    """A note that was held for that alone stays so through later edits."""
    tip = store.tip(replica.branch.held_ref)
    held = store.blob_at(tip, path) if tip else None
    causes = causes_in(path, store.read_note(held)) if held else []
    was_held = bool(causes) and all(cause.kind in AFTER_READING_OUTSIDE for cause in causes)
    return was_held or replica.had_read_outside(file.mtime)


def hold(
    writer: Writer,
    branch: Branch,
    blobs: Mapping[str, str],
    marker: Marker,
    gone: Callable[[Files], Files] = lambda held: {},
) -> None:
    """Commit these versions where no push reaches them, each with its base.

    ``gone`` picks the notes that have left the folder, of which a new one may be a rename.
    """
    store, tip = writer.store, writer.store.tip(branch.held_ref)
    for path, blob in blobs.items():
        if tip is None or store.blob_at(tip, path) != blob:
            base, held = marker.base_of(path), store.files(tip)
            trailers = [(messages.BASE, base and identities.base_name(store, base))]
            if path not in held and not (base and store.blob_at(base, path)):
                before = gone(held)
                pairs = find_renames(before, {path: blob}, store.read_note)
                trailers += messages.of_renames(merging.marked_renames(pairs, before, blobs))
            tip = writer.append(
                branch.held_ref, f"Hold {path}", {path: blob}, action="hold", trailers=trailers
            )


def public_index(
    path: str, data: bytes, base: bytes, hidden: Collection[str], causes: list[Cause]
) -> bytes:
    """The index at this path, as the project may see it.

    The entries of ``hidden`` notes are left out. An entry whose line has a secret goes back to the
    line that ``base`` has for that note, or is left out if there is none.
    """
    directory, numbers = posixpath.dirname(path), {cause.line for cause in causes}
    tainted = [entry for entry in entries(decode(data) or "", directory) if entry.line in numbers]
    if tainted and b"\0" not in data:
        earlier = {entry.target: entry.text for entry in entries(decode(base) or "", directory)}
        lines = re.split(rb"(?<=\n)", data)
        for entry in tainted:
            line, text = lines[entry.line - 1], earlier.get(entry.target)
            lines[entry.line - 1] = (
                text.encode() + line[len(line.rstrip(b"\r\n")) :] if text else b""
            )
        data = b"".join(lines)
    return without_entries(data, hidden, directory) if hidden else data


def line_hashes(index: bytes) -> set[str]:
    """They let a folder's entry know the lines of another project's index, and not hold them."""
    return {_hash(line) for line in (decode(index) or "").splitlines() if line.strip()}


def without_confined_lines(index: bytes, confined: Collection[str], shared: bytes) -> bytes:
    """The index less the lines that are another project's, unless ``shared`` has them too."""
    private = set(confined) - line_hashes(shared)
    lines = (decode(index) or "").splitlines(keepends=True)
    public = [line for line in lines if _hash(line) not in private]
    return index if public == lines else "".join(public).encode()


def _hash(line: str) -> str:
    return hashlib.sha256(line.strip().encode()).hexdigest()[:12]


def with_private_lines(arrived: bytes, public: bytes, whole: bytes) -> bytes:
    """An index that has arrived, plus the lines by which ``whole`` differs from ``public``."""
    if whole == public:
        return arrived
    return merge_note(INDEX, public, Version(arrived, "", 0), Version(whole, "", 1)) or whole
