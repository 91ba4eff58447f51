"""Where the prompts behind changes are kept: a ref for each project, which is never pushed.

Its tree has one JSON file for each change. A reason names a note and its content rather than a
commit, so it outlives a rewrite, and follows a held version into the history.
"""

import json
from collections.abc import Collection, Iterator

import msgspec
import pygit2

from memsync.notes.secrets import redact
from memsync.notes.text import blob_id
from memsync.store.layout import WHY
from memsync.store.messages import one_line
from memsync.store.records import Reason
from memsync.store.repository import Store
from memsync.store.writer import Writer
from memsync.system.stored import decode

EXCERPT_LENGTH = 240


def add(writer: Writer, key: str, reason: Reason) -> None:
    """Its ``excerpt`` may be a whole prompt. The first reason for a change stays."""
    tip = writer.store.tip(WHY + key)
    if tip and writer.store.entry(tip, _path_of(reason)) is not None:
        return
    conversation, excerpt = one_line(reason.conversation), _excerpt(reason.excerpt)
    sources = reason.sources and tuple(map(_excerpt, reason.sources))
    reason = msgspec.structs.replace(
        reason,
        conversation=conversation,
        excerpt=excerpt,
        sources=sources,
        proposal=_excerpt(reason.proposal),
    )
    write(writer, key, [reason], f"Say why {one_line(reason.note)} was written", after=tip)


def stored(store: Store, tip: str, since: str | None = None) -> Iterator[Reason]:
    """Those in a commit, without those that an earlier one had."""
    tree: pygit2.Tree = store.commit(tip).tree
    difference = (
        store.commit(since).tree.diff_to_tree(tree) if since else tree.diff_to_tree(swap=True)
    )
    for delta in difference.deltas:
        yield decode(store.read(str(delta.new_file.id)), Reason)


def write(
    writer: Writer, key: str, reasons: Collection[Reason], subject: str, *, after: str | None
) -> None:
    """Add them to the commit ``after``. With None, they are all that is left, in the past too."""
    store = writer.store
    files = {
        _path_of(one): store.add_blob(json.dumps(msgspec.structs.asdict(one)).encode())
        for one in reasons
    }
    commit = store.add_commit(
        [after] if after else [],
        files,
        f"{subject}\n",
        machine=writer.author.machine,
        written=writer.now,
        recorded=writer.now,
    )
    store.move(WHY + key, commit)


def _path_of(reason: Reason) -> str:
    name = blob_id(json.dumps([reason.note, reason.blob, *filter(None, [reason.stamp])]).encode())
    return f"{name[:2]}/{name[2:]}"


def _excerpt(prompt: str) -> str:
    # Redacted before it is cut, since half a token no longer looks like one.
    text = one_line(" ".join(redact(prompt).split()))
    return text if len(text) <= EXCERPT_LENGTH else text[: EXCERPT_LENGTH - 1].rstrip() + "…"
