"""What a commit says: a subject for people, and trailers for memsync. Pure."""

import json
import re
from collections.abc import Collection, Iterable, Iterator, Mapping
from typing import NamedTuple

# See `identities.py` for the first two, and `grafts.py` for the third.
IDENTITY, REPLAYED, REPLACES = "Identity", "Replayed", "Replaces"
BASE = "Base"  # of a held version: the commit of the project that the folder's file came from
MACHINE = "Machine"  # its id, and the time by its clock
UNLINK = "unlink"
FORGET = "forget"  # the action of the commit that brings the folders through a rewrite

_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028\u2029\ud800-\udfff]")
_TRAILER = re.compile(r"^([A-Z][A-Za-z-]*): (.*)$", re.MULTILINE)
_WRITTEN = re.compile(r'^Written: (\d{1,12}) (".*")$', re.MULTILINE)
_CLIENT = re.compile(r'^Client: ([a-z]{1,20}) (".*")$', re.MULTILINE)
_NOTE = re.compile(r'^Note: ([a-z0-9-]{1,40}) (".*")$', re.MULTILINE)
_ALLOWED = re.compile(r'^Allowed: ([a-z0-9-]{1,40}) ".*"$', re.MULTILINE)
_MACHINE = re.compile(r"^Machine: ([0-9a-f]{12}) (\d{1,12}\.\d{3})$", re.MULTILINE)
_RENAMED = re.compile(r"^Renamed(-Guess)?: (\[.*\])$", re.MULTILINE)

Trailers = Iterable[tuple[str, str | None]]  # one whose value is None is left out


class Author(NamedTuple):
    machine: str
    checkout: str | None = None  # the checkout's id, and what it had checked out
    branch: str | None = None
    commit: str | None = None
    clients: Mapping[str, str] = {}  # by blob: the one that wrote it, where that is known
    machine_id: str | None = None
    allowed: Mapping[str, Collection[str]] = {}  # by note, the suspicions that the user let through


class Rename(NamedTuple):
    old: str
    new: str
    is_guess: bool = False  # the two only read alike, so they may be two notes


def one_line(text: str) -> str:
    return _UNPRINTABLE.sub("?", text)


def compose(subject: str, pairs: Trailers = ()) -> str:
    lines = "".join(f"{name}: {one_line(value)}\n" for name, value in pairs if value)
    return f"{one_line(subject)}\n\n{lines}" if lines else f"{one_line(subject)}\n"


def subject_of(message: str) -> str:
    return message.partition("\n")[0]


def of_author(author: Author, notes: Mapping[str, str | None], now: float) -> Trailers:
    """Where these versions were written, and by which clients."""
    yield MACHINE, author.machine_id and f"{author.machine_id} {now:.3f}"
    yield "Checkout", author.checkout
    yield "Checkout-Branch", author.branch
    yield "Checkout-Commit", author.commit
    for path, blob in notes.items():
        if client := author.clients.get(blob or ""):
            yield "Client", f"{client} {json.dumps(path)}"
        for fingerprint in author.allowed.get(path, ()):
            yield "Allowed", f"{fingerprint} {json.dumps(path)}"


def of_times(written: Mapping[str, float]) -> Trailers:
    return (("Written", f"{int(time)} {json.dumps(path)}") for path, time in written.items())


def of_renames(renames: Iterable[Rename]) -> Trailers:
    for old, new, is_guess in renames:
        yield "Renamed-Guess" if is_guess else "Renamed", json.dumps([old, new])


def of_marks(marks: Iterable[tuple[str, str]]) -> Trailers:
    """Each is a path, and a mark by which ``tracing.py`` knows that note in another history."""
    return (("Note", f"{mark} {json.dumps(path)}") for path, mark in marks)


def with_trailers(message: str, pairs: Trailers) -> str:
    """These take the place of any that have their names."""
    subject, _, body = message.partition("\n\n")
    new = dict.fromkeys(pairs)
    replaced = tuple(f"{name}: " for name, _ in new)
    lines = [line for line in body.splitlines() if not line.startswith(replaced)]
    lines += (f"{name}: {one_line(value)}" for name, value in new if value)
    return "\n".join([subject.rstrip("\n"), "", *lines, ""])


def without(message: str, notes: Collection[str]) -> str:
    """For a commit that these notes were erased from. Its subject may have named them."""
    named = [json.dumps(note) for note in notes]
    lines = message.partition("\n\n")[2].splitlines()
    rest = "".join(f"{line}\n" for line in lines if not any(name in line for name in named))
    return f"Change notes\n\n{rest}" if rest else "Change notes\n"


def without_hashes(message: str) -> str:
    """An undo names commits by their hashes, with which a guess at erased text could be checked."""
    if not message.startswith("Undo "):
        return message
    return "Undo changes\n" + message.partition("\n")[2]


def trailers(message: str) -> dict[str, str]:
    return dict(_TRAILER.findall(message.partition("\n\n")[2]))


def written_times(message: str) -> dict[str, int]:
    """When each note was written, in a commit that holds several."""
    return {path: int(time) for path, time in _by_path(_WRITTEN, message)}


def clients(message: str) -> dict[str, str]:
    """Which client wrote each note, where that is known."""
    return dict(_by_path(_CLIENT, message))


def machine_of(message: str) -> tuple[str, float] | None:
    found = _MACHINE.search(message)
    return (found[1], float(found[2])) if found else None


def allowed(message: str) -> list[str]:
    return _ALLOWED.findall(message)


def marks(message: str) -> list[tuple[str, str]]:
    return list(_by_path(_NOTE, message))


def renames(message: str) -> list[Rename]:
    found = []
    for guess, pair in _RENAMED.findall(message):
        match _json(pair):
            case [str(old), str(new)]:
                found.append(Rename(old, new, bool(guess)))
    return found


def _by_path(pattern: re.Pattern[str], message: str) -> Iterator[tuple[str, str]]:
    for value, quoted in pattern.findall(message):
        if isinstance(path := _json(quoted), str):
            yield path, value


def _json(text: str) -> object:
    """A message comes from a remote, and may say anything."""
    try:
        return json.loads(text)
    except (ValueError, RecursionError):
        return None
