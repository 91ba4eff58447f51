"""Which note a link in another one leads to, for a reader who follows it."""

from functools import lru_cache

from memsync.history.project import History
from memsync.notes.links import loosely, spellings


def named(history: History, name: str) -> str | None:
    """The note that ``[[name]]`` means. It may have been renamed or deleted since."""
    if f"{name}.md" in history.files:
        return f"{name}.md"
    return _by_spelling(history).get(loosely(name))


@lru_cache(maxsize=4)  # a note can have hundreds of links, into each of its scopes
def _by_spelling(history: History) -> dict[str, str]:
    titles, kinds = history.journal.titles, {note.name: note.type for note in history.present()}
    present_last = sorted(titles, key=history.files.__contains__)
    return {
        spelling: path
        for path in present_last
        for spelling in spellings(path, titles[path], kinds.get(path))
    }
