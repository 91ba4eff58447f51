"""The changes that a review can make, once the user has asked for one."""

from collections.abc import Collection

from memsync.history import editing
from memsync.history.plans import Plan
from memsync.history.project import History
from memsync.merge.resolve import Keep, resolve, rivals_in
from memsync.notes.index import INDEX, is_index, without_entries
from memsync.review import findings
from memsync.review.findings import Finding

ACTION = "review"


def delete(history: History, finding: Finding) -> Plan | None:
    """Plan to delete the note and its index line, or only the line if that is a dead link."""
    if not is_index(finding.note):
        plan = Plan(history, f"Delete {finding.note}", ACTION)
        editing.remove(plan, finding.note)
        return plan
    if finding.kind != findings.DEAD_LINK:
        return None
    plan = Plan(history, f"Take {finding.others[0]} out of {finding.note}", ACTION)
    plan.put(finding.note, without_entries(plan.read(plan.files[finding.note]), finding.others))
    return plan if plan.edits else None


def add(history: History, finding: Finding) -> Plan | None:
    """Plan to add a line for the note, after the last entry of the nearest index."""
    if finding.kind != findings.UNINDEXED:
        return None
    plan = Plan(history, f"Add {finding.note} to {INDEX}", ACTION)
    editing.list_note(plan, finding.note)
    return plan if plan.edits else None


def settle(history: History, finding: Finding, keep: Keep) -> Plan | None:
    if finding.kind != findings.DISAGREEMENT:
        return None
    data = history.read(history.files.get(finding.note))
    if keep == "older" and rivals_in(data):
        return None  # there are several, and `memsync resolve` asks which
    return resolution(history, finding.note, keep)


def resolution(
    history: History,
    note: str,
    keep: Keep,
    chosen: Collection[int] = (),
    only: Collection[int] = (),
) -> Plan:
    plan = Plan(history, f"Resolve {note}, keeping {keep}", action="resolve")
    plan.put(note, resolve(plan.read(plan.files[note]), keep, chosen, only=only))
    return plan
