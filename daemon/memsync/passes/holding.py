"""Keeping what looks like a secret on this machine, along with the index lines that tell of it."""

import hashlib
import re
from collections.abc import Callable, Collection, Iterable, Mapping

from memsync.folder.disposition import Privacy
from memsync.folder.marker import Marker
from memsync.merge.note import Version, merge_note
from memsync.merge.renames import find_renames
from memsync.notes.index import INDEX, entries, without_entries
from memsync.notes.secrets import Secret, secrets_in
from memsync.notes.text import decode
from memsync.store import identities, messages, renames
from memsync.store.layout import Branch
from memsync.store.repository import Files, Store
from memsync.store.writer import Writer


def new_secrets(
    store: Store, path: str, data: bytes, privacy: Privacy, shared: Iterable[str | None]
) -> list[Secret]:
    """The secrets in a note, less those that were allowed or that its shared versions have."""
    found = [one for one in secrets_in(path, data) if not privacy.allows(path, one.fingerprint)]
    if found:
        for blob in filter(None, shared):
            known = {secret.fingerprint for secret in secrets_in(path, store.read_note(blob))}
            found = [secret for secret in found if secret.fingerprint not in known]
    return found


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
                trailers += messages.of_renames(renames.marked(pairs, before, blobs))
            tip = writer.append(
                branch.held_ref, f"Hold {path}", {path: blob}, action="hold", trailers=trailers
            )


def public_index(data: bytes, base: bytes, hidden: Collection[str], secrets: list[Secret]) -> bytes:
    """The index as the project may see it.

    The entries of ``hidden`` notes are left out. An entry whose line has a secret goes back to the
    line that ``base`` has for that note, or is left out if there is none.
    """
    numbers = {secret.line for secret in secrets}
    tainted = [entry for entry in entries(decode(data) or "") if entry.line in numbers]
    if tainted and b"\0" not in data:
        earlier = {entry.target: entry.text for entry in entries(decode(base) or "")}
        lines = re.split(rb"(?<=\n)", data)
        for entry in tainted:
            line, text = lines[entry.line - 1], earlier.get(entry.target)
            lines[entry.line - 1] = (
                text.encode() + line[len(line.rstrip(b"\r\n")) :] if text else b""
            )
        data = b"".join(lines)
    return without_entries(data, hidden) if hidden else data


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
