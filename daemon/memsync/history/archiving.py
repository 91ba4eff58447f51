"""Planning to take notes out of their indexes, and to put them back."""

import posixpath
from collections.abc import Collection
from functools import cache, partial

from memsync.errors import NOTHING_CHANGED, MemsyncError
from memsync.history import editing, plans, texts
from memsync.history.events import Event, Note
from memsync.history.plans import Plan
from memsync.merge.encodings import described
from memsync.notes import front_matter, index_lines, links
from memsync.notes.front_matter import ARCHIVED, INDEX_LINE, is_archived, with_field
from memsync.notes.index import as_link, indexes_over
from memsync.notes.index_lines import OwnEntry


def archive(plan: Plan, notes: Collection[str]) -> None:
    """Only a note's own entry goes. What that alone had said is kept in the note's header."""
    hooks, before = dict[str, str](), plan.history.link_targets(plan.files)
    for index, own in _by_index(plan, notes).items():
        entries = _entries(plan, index, plan.files[index], before)
        gone = {at for note in own for entry in entries.get(note, ()) for at in entry.lines}
        hooks |= {note: " ".join(it.hook for it in entries[note]) for note in own & entries.keys()}
        paths = {links.relative(note, posixpath.dirname(index)) for note in own}
        editing.change_text(plan, index, partial(index_lines.without_lines, numbers=gone))
        editing.change_text(plan, index, partial(index_lines.without_listed_links, gone=paths))
        for link in links.references(index, _text(plan, plan.files[index])):
            for note in own.intersection(before.of(link)) - hooks.keys():
                if not is_archived(_text(plan, plan.files[note])):
                    raise MemsyncError(
                        f"{note} has no line of its own: line {link.line} of {index} is about "
                        "more than that note. Take it out of that line first.",
                        safe=NOTHING_CHANGED,
                        fix=f"memsync edit {index}",
                    )
    for note in notes:
        editing.change_text(plan, note, partial(_marked, note, hooks.get(note, "")))


def unarchive(plan: Plan, notes: Collection[str]) -> None:
    """Each gets back the entry that it had when it was archived, in its place."""
    history, now = plan.history, plan.history.link_targets(plan.files)
    pasts = [past for past in history.notes(notes) if past.name in notes]
    archivings = {past.name: event for past in pasts if (event := _archiving(plan, past))}
    renames, placed = plans.renames_so_far(history), set[str]()

    @cache
    def parent(commit: str) -> str:
        return str(history.store.commit(commit).parent_ids[0])

    for index, own in _by_index(plan, notes).items():
        placed |= own & _entries(plan, index, plan.files[index], now).keys()
        by_version: dict[str | None, set[str]] = {}
        for note in sorted(
            own & archivings.keys() - placed, key=lambda it: -archivings[it].position
        ):
            version = history.store.blob_at(parent(archivings[note].commit), index)
            by_version.setdefault(version, set()).add(note)
        for version, wanted in by_version.items():
            earlier = links.following(_text(plan, version), index, index, renames)
            entries = index_lines.own_entries(earlier, posixpath.dirname(index), now)
            back = {at for note in wanted for entry in entries.get(note, ()) for at in entry.lines}
            change = partial(index_lines.with_lines_back, earlier=earlier, numbers=back)
            editing.change_text(plan, index, change)
            placed |= wanted & entries.keys()
    for note in notes:
        text = _text(plan, plan.files[note])
        was_archived, hook = is_archived(text), front_matter.fields(text).get(INDEX_LINE)
        if was_archived:
            editing.change_text(plan, note, _unmarked)
        if note not in placed and (was_archived or not editing.is_listed(plan, note)):
            link = f"[{links.stem(note).replace(']', ')')}]({as_link(note)})"
            editing.list_note(plan, note, hook and f"- {link} — {hook}")
    for note, event in archivings.items():
        versions = plan.read(event.before), plan.read(plan.files[note])
        for index, target in indexes_over(plan.files, note):
            plan.put(index, described(plan.read(plan.files[index]), target, *versions))


def _by_index(plan: Plan, notes: Collection[str]) -> dict[str, set[str]]:
    found: dict[str, set[str]] = {}
    for note in notes:
        for index, _ in indexes_over(plan.files, note):
            found.setdefault(index, set()).add(note)
    return found


def _entries(plan: Plan, index: str, blob: str, now: links.Targets) -> dict[str, list[OwnEntry]]:
    return index_lines.own_entries(_text(plan, blob), posixpath.dirname(index), now)


def _text(plan: Plan, blob: str | None) -> str:
    return texts.text_of(plan.read(blob)) or ""


def _marked(note: str, hook: str, text: str) -> str:
    fields = front_matter.fields(text)
    if fields.get(ARCHIVED, "true").lower() not in ("true", "yes", "false", "no"):
        message = f"{note} has a line `{ARCHIVED}:` of its own in its header. Rename that first."
        raise MemsyncError(message, safe=NOTHING_CHANGED)
    said = " ".join([*text.split(), *fields.get("description", "").split()])
    text = text if is_archived(text) else with_field(text, ARCHIVED, "true")
    return text if hook.rstrip("….") in said else with_field(text, INDEX_LINE, hook)


def _unmarked(text: str) -> str:
    return with_field(with_field(text, ARCHIVED, ""), INDEX_LINE, "")


def _archiving(plan: Plan, note: Note) -> Event | None:
    """The last change that took it out of an index."""
    for event in reversed(note.events):
        if event.cause == "archive" and is_archived(_text(plan, event.blob)):
            return event
    return None
