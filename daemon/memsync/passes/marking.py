"""The marker that a pass leaves: each path's base, and what has just arrived or been replaced."""

from dataclasses import replace
from functools import cache, partial

from memsync.folder.marker import Marker, Replaced
from memsync.notes.index import INDEX, entries
from memsync.notes.text import decode
from memsync.passes import racing
from memsync.passes.plan import PassPlan, base_files
from memsync.passes.replica import Replica
from memsync.store import identities
from memsync.store.repository import Store


def next_marker(
    store: Store,
    replica: Replica,
    stored: Marker | None,
    plan: PassPlan,
    recorded: Marker,
    tip: str,
    stay: set[str],
    now: float,
) -> Marker:
    """``stored`` is what the pass found, and ``recorded`` has the bases of its edits.

    All paths have been brought to ``tip``, but for those that ``stay``.
    """
    base, files = base_files(store, recorded), store.files(tip)
    arrived = {} if INDEX in plan.edits else recorded.arrived
    if INDEX not in stay and files.get(INDEX) != base.get(INDEX):
        read = base_files(store, plan.marker).get(INDEX)
        known = _targets(store, read) | _targets(store, base.get(INDEX))
        arrived = arrived | dict.fromkeys(_targets(store, files.get(INDEX)) - known, now)
    behind = (path for path in sorted(stay) if base.get(path) != files.get(path))
    replaced: Replaced = {}
    if stored is None:
        new = filter(replica.covers, files.keys() - base.keys() - stay)
        replaced = racing.remember({}, dict.fromkeys(new, racing.ABSENT), now)
    elif not (plan.wiped or plan.restored):
        # From the stored bases, since a pass that was killed may have replaced notes too.
        edited = {path: recorded.base_of(path) for path in plan.edits}
        former = _former_bases(store, replace(stored, behind=stored.behind | edited), tip, stay)
        replaced = racing.remember(stored.replaced, former, now)
    if replica.had:
        erased = {path for path in {*arrived, *replaced} - files.keys() if replica.was_erased(path)}
        arrived = {path: time for path, time in arrived.items() if path not in erased}
        replaced = {path: former for path, former in replaced.items() if path not in erased}
    strays = {
        path: blob
        for path, blob in replica.privacy.strays.items()
        if path not in replica.evict or path in stay
    }
    left = {p: blob for p, blob in files.items() if replica.covers(p) and p not in stay}
    left |= {p: blob for p, blob in base.items() if replica.covers(p) and p in stay} | strays
    return Marker(
        replica.branch.key,
        tip,
        {path: recorded.base_of(path) for path in behind},
        arrived,
        replaced,
        str(replica.folder),
        strays=strays,
        confined={p: list(lines) for p, lines in replica.privacy.confined.items() if p in strays},
        home=replica.home,
        kept=replica.kept,
        left=left if replica.is_checkout else {},
        had=sorted(entry.id for entry in replica.had),
        seen=now,
    )


def _former_bases(store: Store, before: Marker, tip: str, stay: set[str]) -> dict[str, str]:
    """For each note that has changed or is new, the name of the base that it had."""
    had, name = base_files(store, before), cache(partial(identities.base_name, store))
    return {
        path: name(base) if path in had and (base := before.base_of(path)) else racing.ABSENT
        for path, blob in store.files(tip).items()
        if had.get(path) != blob and path not in stay
    }


def _targets(store: Store, index: str | None) -> set[str]:
    text = decode(store.read_note(index)) if index else None
    return {entry.target for entry in entries(text or "")}
