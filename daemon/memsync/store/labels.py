"""What to call projects that have the same name, such as ``acme/api`` and ``globex/api``. Pure."""

from collections import Counter, defaultdict
from collections.abc import Collection, Mapping

from memsync.store import records
from memsync.store.layout import Branch
from memsync.store.records import Record


def origin_of(known: Collection[Record]) -> str | None:
    """As ``host/owner/name``. Of several, the one that ``link`` kept, or else the latest."""
    departed, kept = records.departed(known), records.last_named(known).get("origin")
    checkouts = (
        r for r in known if r["kind"] == records.CHECKOUT and r["checkout"] not in departed
    )
    oldest_first = sorted(checkouts, key=lambda record: record["sequence"])
    addresses = (record.get("origin") or record.get("remote") for record in oldest_first)
    origins = [one for one in addresses if isinstance(one, str) and one[:1] not in "/"]
    return kept if kept in origins else next(reversed(origins), None)


def for_namesakes(projects: Mapping[Branch, tuple[str, str | None]]) -> dict[Branch, str]:
    """Given each one's name and origin: its owner and name, its whole origin, or else its key."""
    by_name = defaultdict(list)
    for branch, (name, _) in projects.items():
        by_name[name.casefold()].append(branch)
    choices = {
        branch: ["/".join(origin.split("/")[-2:]), origin] if origin else []
        for branch, (_, origin) in projects.items()
    }
    uses = Counter(label for labels in choices.values() for label in set(labels))
    return {
        branch: next((label for label in choices[branch] if uses[label] == 1), branch.key)
        for namesakes in by_name.values()
        for branch in namesakes
        if len(namesakes) > 1
    }
