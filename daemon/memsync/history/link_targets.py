"""Which note a link in another one leads to, for a reader who follows it."""

from memsync.history.present import recorded_notes
from memsync.history.project import History
from memsync.notes.links import loosely, spellings


def named(history: History, name: str) -> str | None:
    """The note that ``[[name]]`` means. It may have been renamed or deleted since."""
    titles = history.journal.titles

    def by_spelling() -> dict[str, str]:
        kinds = {note.name: note.type for note in recorded_notes(history)}
        present_last = sorted(titles, key=history.files.__contains__)
        return {
            spelling: path
            for path in present_last
            for spelling in spellings(path, titles[path], kinds.get(path))
        }

    if f"{name}.md" in history.files:
        return f"{name}.md"
    return history.remember("spellings", by_spelling).get(loosely(name))
