"""Why a version of a note was written: the conversation, and the start of the prompt behind it.

A reason names a note and its content rather than a commit, so it does not matter whether the
service or a hook records the change first. Reasons are under ``refs/local/`` and never pushed.
"""

import json
from collections.abc import Iterable
from typing import NamedTuple

from memsync.client.events import DEFAULT_CLIENT
from memsync.history.project import History
from memsync.store import reasons as stored
from memsync.store.catalog import Catalog
from memsync.store.messages import one_line
from memsync.store.reasons import WHY as WHY
from memsync.store.repository import Store
from memsync.store.writer import Writer

EXCERPT_LENGTH = 240


class Reason(NamedTuple):
    conversation: str  # the client's id for it, which `claude --resume` takes
    excerpt: str  # one line; "" when the prompt is not known


class Reasons:
    """Those of one project, given its own key and the keys that were joined into it."""

    def __init__(self, store: Store, keys: Iterable[str]) -> None:
        tips = filter(None, (store.tip(WHY + key) for key in keys))
        self._trees = [store.commit(tip).tree for tip in tips]

    def find(self, note: str, blob: str) -> Reason | None:
        found = self._entry(note, blob)
        return Reason(found["conversation"], found["excerpt"]) if found else None

    def client(self, note: str, blob: str) -> str | None:
        found = self._entry(note, blob)
        return found.get("client", DEFAULT_CLIENT) if found else None

    def _entry(self, note: str, blob: str) -> dict[str, str]:
        path = stored.path_of(note, blob)
        tree = next((tree for tree in reversed(self._trees) if path in tree), None)
        return {} if tree is None else dict(json.loads(tree[path].read_raw()))


def reasons_of(history: History, catalog: Catalog) -> Reasons:
    return Reasons(history.store, [one.key for one in catalog.family(history.project.branch)])


def add_reason(
    writer: Writer,
    key: str,
    note: str,
    blob: str,
    conversation: str,
    prompt: str,
    client: str = DEFAULT_CLIENT,
) -> None:
    """The first reason for a version stays. The caller holds the store's lock."""
    store, ref = writer.store, WHY + key
    path, tip = stored.path_of(note, blob), store.tip(ref)
    if tip and store.entry(tip, path) is not None:
        return
    reason = Reason(one_line(conversation), _excerpt(prompt))
    entry = {"note": note, "blob": blob, "client": client, **reason._asdict()}
    stored.write(writer, key, [entry], f"Say why {one_line(note)} was written", after=tip)


def _excerpt(prompt: str) -> str:
    from memsync.notes.secrets import redact

    # Redacted before it is cut, since half a token no longer looks like one.
    text = one_line(" ".join(redact(prompt).split()))
    return text if len(text) <= EXCERPT_LENGTH else text[: EXCERPT_LENGTH - 1].rstrip() + "…"
