"""The notes that a project has now, each with when it last said something new."""

from collections.abc import Iterator

from memsync.history import in_folder, texts
from memsync.history.held import redacted
from memsync.history.lineage import Present, is_listed
from memsync.history.places import Places, held_notes
from memsync.history.project import History
from memsync.notes.secrets import redact


def present_notes(history: History, places: Places, newest: int | None = None) -> Iterator[Present]:
    """Yield the project's notes, held ones included, but not the indexes or the local files.

    With ``newest``, those that changed before that many others may be left out.
    """
    held = held_notes(history, places)
    recorded = history.present(newest and newest + len(held))
    yield from (note for note in recorded if note.name not in held)
    for name, (folder, *_) in held.items():
        if is_listed(name) and (data := in_folder.read(folder, name)) is not None:
            time, shown, data = (folder / name).stat().st_mtime, redact(name), redacted(data)
            about = texts.gist(data), texts.kind(shown, data)
            yield Present(shown, *about, time, time, [name], is_held=True)
