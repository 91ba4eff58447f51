"""What a commit says: a subject for people, and trailers for memsync."""

import json
import re
from collections.abc import Collection, Mapping
from typing import NamedTuple

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_TRAILER = re.compile(r"^([A-Z][A-Za-z-]*): (.*)$", re.MULTILINE)
_WRITTEN = re.compile(r'^Written: (\d{1,12}) (".*")$', re.MULTILINE)
_CLIENT = re.compile(r'^Client: ([a-z]{1,20}) (".*")$', re.MULTILINE)


class Author(NamedTuple):
    machine: str
    checkout: str | None = None  # the checkout's id, and what it had checked out
    branch: str | None = None
    commit: str | None = None
    clients: Mapping[str, str] = {}  # by blob: the one that wrote it, where that is known


def one_line(text: str) -> str:
    return _UNPRINTABLE.sub("?", text)


def compose(
    subject: str,
    author: Author,
    action: str | None,
    written: Mapping[str, float],
    notes: Mapping[str, str | None] | None = None,
) -> str:
    clients = {path: author.clients.get(blob or "") for path, blob in (notes or {}).items()}
    pairs = [
        ("Action", action),
        ("Checkout", author.checkout),
        ("Checkout-Branch", author.branch),
        ("Checkout-Commit", author.commit),
        *(("Written", f"{int(time)} {json.dumps(path)}") for path, time in written.items()),
        *(("Client", name and f"{name} {json.dumps(path)}") for path, name in clients.items()),
    ]
    lines = "".join(f"{name}: {one_line(value)}\n" for name, value in pairs if value)
    return f"{one_line(subject)}\n\n{lines}" if lines else f"{one_line(subject)}\n"


def without(message: str, notes: Collection[str]) -> str:
    """For a commit that these notes were erased from. Its subject may have named them."""
    named = tuple(f" {json.dumps(note)}" for note in notes)
    lines = message.partition("\n\n")[2].splitlines()
    rest = "".join(f"{line}\n" for line in lines if not line.endswith(named))
    return f"Change notes\n\n{rest}" if rest else "Change notes\n"


def trailers(message: str) -> dict[str, str]:
    return dict(_TRAILER.findall(message.partition("\n\n")[2]))


def written_times(message: str) -> dict[str, int]:
    """When each note was written, in a commit that holds several."""
    try:
        return {json.loads(path): int(time) for time, path in _WRITTEN.findall(message)}
    except ValueError:
        return {}


def clients(message: str) -> dict[str, str]:
    """Which client wrote each note, where that is known."""
    try:
        return {json.loads(path): name for name, path in _CLIENT.findall(message)}
    except ValueError:
        return {}
