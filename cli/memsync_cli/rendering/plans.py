"""What a restore, an undo, ``empty`` or ``resolve`` will do, or did."""

from collections.abc import Iterator
from typing import NamedTuple

from memsync.history import events
from memsync.history.plans import Plan
from memsync_cli.rendering import changes
from memsync_cli.rendering.log import ACTION_STYLES
from memsync_cli.rendering.page import PLAIN, Page

_WITH_WORDS = 6  # with more notes than this, only their names are listed


class Step(NamedTuple):
    note: str
    action: str
    renamed_from: str | None


def steps(plan: Plan) -> list[Step]:
    before, edits = plan.before, plan.edits
    moved = {new: old for old, new in plan.renames.items() if edits.get(old, "") is None}
    found = []
    for note, blob in sorted(edits.items()):
        if note in moved:
            found.append(Step(note, events.RENAMED, moved[note]))
        elif blob:
            found.append(Step(note, events.CHANGED if note in before else events.RESTORED, None))
        elif note not in moved.values():
            found.append(Step(note, events.DELETED, None))
    return found


def lines(page: Page, plan: Plan) -> Iterator[str]:
    listed, before = steps(plan), plan.before
    for note, action, old_name in listed:
        lead = [(f"  {action:8}  ", ACTION_STYLES.get(action, PLAIN))]
        yield from page.wrapped([(f"{note} from {old_name}" if old_name else note, PLAIN)], lead)
        if action == events.CHANGED and len(listed) <= _WITH_WORDS:
            old, new = plan.read(before[note]), plan.read(plan.files[note])
            yield from changes.brief(page, old, new, [(" " * 12, PLAIN)], 4, hint="")
