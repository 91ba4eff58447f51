"""Which notes reached the model in which conversation, on this machine.

After a ``forget``, it has only the notes that are still there.
"""

import sqlite3
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from typing import NamedTuple

from memsync import databases
from memsync.config.paths import Paths

RECALLED, OPENED = "recalled", "opened"
# These are only counted: it was opened after it had been recalled, and its guard stopped a call.
FOLLOWED, GUARDED = "followed", "guarded"
USED = RECALLED, OPENED
# These are counted for a project: its conversations, and the tokens that memsync gave the model.
STARTS, AT_START, IN_RECALL = "starts", "tokens at the start", "tokens of recall"
KEPT_OF_A_NOTE = 20
_KEPT_IN_ALL = 20_000

_OF_THE_NOTE = "owner = ?1 AND note = ?2"
_COUNT = "INSERT INTO counts VALUES (?, ?, ?, 1) ON CONFLICT DO UPDATE SET count = count + 1"

# The key of a project or the directory of team notes, and a note's name there.
Place = tuple[str, str]


class Use(NamedTuple):
    conversation: str
    how: str
    time: float


def add(paths: Paths, notes: Iterable[Place], use: Use, agent: str = "") -> list[Place]:
    """Record a use of these notes, and return those that are new to the model.

    If several hooks run at once, only one of them gets each note.
    """
    listener, notes = _stored(use.conversation, agent), list(notes)

    def work(database: sqlite3.Connection) -> list[Place]:
        with database:
            database.execute("BEGIN IMMEDIATE")
            return [note for note in notes if _add(database, _stored(*note), listener, use)]

    return databases.ACTIVITY.ask(paths, work) if notes else []


def count(paths: Paths, notes: Iterable[Place], how: str) -> None:
    databases.ACTIVITY.change(paths, _COUNT, [(*_stored(*note), how) for note in notes])


def add_up(paths: Paths, project: str, amounts: Mapping[str, int]) -> None:
    add = "INSERT INTO counts VALUES (?, ?, ?, ?4) ON CONFLICT DO UPDATE SET count = count + ?4"
    rows = [(*_stored(project, ""), how, amount) for how, amount in amounts.items()]
    databases.ACTIVITY.change(paths, add, rows)


def by_note(
    counted: Counter[tuple[str, str, str]], owners: Collection[str], *kinds: str
) -> Counter[str]:
    """From what ``counts`` returns, the sum of these kinds for each name."""
    found = Counter[str]()
    for (owner, note, how), number in counted.items():
        if owner in owners and how in kinds:
            found[note] += number
    return found


def counts(paths: Paths) -> Counter[tuple[str, str, str]]:
    """By owner, note and how. They go further back than ``uses``."""
    found = Counter[tuple[str, str, str]]()
    for *texts, how, number in databases.ACTIVITY.rows(paths, "SELECT * FROM counts"):
        owner, note = (text.decode(errors="surrogatepass") for text in texts)
        found[owner, note, how] = number
    return found


def start_anew(paths: Paths, conversation: str) -> None:
    """The model no longer has what it was told, as after a compaction."""

    def work(database: sqlite3.Connection) -> None:
        with database:
            update = "UPDATE reached SET is_known = 0 WHERE conversation = ?"
            database.execute(update, _stored(conversation))

    databases.ACTIVITY.ask(paths, work)


def uses(paths: Paths) -> dict[Place, list[Use]]:
    """The uses of each note, oldest first."""
    query = "SELECT owner, note, conversation, how, time FROM reached ORDER BY time"
    rows = databases.ACTIVITY.ask(paths, lambda it: it.execute(query).fetchall())
    found: dict[Place, list[Use]] = {}
    for *texts, how, time in rows:
        owner, note, conversation = (text.decode(errors="surrogatepass") for text in texts)
        found.setdefault((owner, note), []).append(Use(conversation, how, time))
    return found


def times(paths: Paths) -> dict[Place, float]:
    return {place: own[-1].time for place, own in uses(paths).items()}


def _add(database: sqlite3.Connection, note: list[bytes], listener: list[bytes], use: Use) -> bool:
    told = f"SELECT how FROM reached WHERE {_OF_THE_NOTE} AND conversation = ?3 AND agent = ?4"
    known = {how for (how,) in database.execute(f"{told} AND is_known", note + listener)}
    is_new = not known
    if is_new or (use.how == OPENED and OPENED not in known):
        database.execute(_COUNT, (*note, use.how))
    if use.how == OPENED and known == {RECALLED}:
        database.execute(_COUNT, (*note, FOLLOWED))
    if is_new or use.how == OPENED:
        row = (*note, *listener, use.how, use.time)
        last = database.execute("REPLACE INTO reached VALUES (?, ?, ?, ?, ?, ?, 1)", row).lastrowid
        latest = f"SELECT rowid FROM reached WHERE {_OF_THE_NOTE} ORDER BY rowid DESC LIMIT ?3"
        older = f"DELETE FROM reached WHERE {_OF_THE_NOTE} AND rowid NOT IN ({latest})"
        database.execute(older, (*note, KEPT_OF_A_NOTE))
        database.execute("DELETE FROM reached WHERE rowid <= ? - ?", (last, _KEPT_IN_ALL))
    return is_new


def _stored(*texts: str) -> list[bytes]:
    """Encode texts for SQLite, since a directory's name need not be UTF-8."""
    return [text.encode(errors="surrogatepass") for text in texts]
