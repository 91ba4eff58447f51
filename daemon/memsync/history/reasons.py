"""Why a version of a note was written: the conversation, and the start of the prompt behind it.

A reason names a note and its content rather than a commit, so it does not matter whether the
service or a hook records the change first. Reasons are under ``refs/local/`` and never pushed.
"""

import json
from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import pygit2

from memsync.notes.secrets import redact
from memsync.store.messages import one_line
from memsync.store.repository import Store, blob_id
from memsync.store.writer import Writer

WHY = "refs/local/why/"
EXCERPT_LENGTH = 240


class Reason(NamedTuple):
    conversation: str  # the client's id for it, which `claude --resume` takes
    excerpt: str  # one line; "" when the prompt is not known


def read_reasons(store: Store, keys: Iterable[str]) -> Mapping[tuple[str, str], Reason]:
    """By note and blob, for the keys of one project: its own, and those joined into it."""
    reasons = {}
    for key in keys:
        tip = store.tip(WHY + key)
        for data in _contents(store.commit(tip).tree) if tip else ():
            stored = json.loads(data)
            reason = Reason(stored["conversation"], stored["excerpt"])
            reasons[stored["note"], stored["blob"]] = reason
    return reasons


def add_reason(
    writer: Writer, key: str, note: str, blob: str, conversation: str, prompt: str
) -> None:
    """The first reason for a version stays. The caller holds the store's lock."""
    store, ref = writer.store, WHY + key
    name = blob_id(json.dumps([note, blob]).encode())
    path, tip = f"{name[:2]}/{name[2:]}", store.tip(ref)
    if tip and store.entry(tip, path) is not None:
        return
    reason = Reason(one_line(conversation), _excerpt(prompt))
    data = json.dumps({"note": note, "blob": blob, **reason._asdict()}).encode()
    commit = store.add_commit(
        [tip] if tip else [],
        {path: store.add_blob(data)},
        f"Say why {one_line(note)} was written\n",
        machine=writer.author.machine,
        written=writer.now,
        recorded=writer.now,
    )
    store.move(ref, commit)


def _excerpt(prompt: str) -> str:
    # Redacted before it is cut, since half a token no longer looks like one.
    text = one_line(" ".join(redact(prompt).split()))
    return text if len(text) <= EXCERPT_LENGTH else text[: EXCERPT_LENGTH - 1].rstrip() + "…"


def _contents(tree: pygit2.Tree) -> Iterator[bytes]:
    for directory in tree:
        for entry in directory.peel(pygit2.Tree):
            yield entry.read_raw()
