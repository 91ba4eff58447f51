"""What a conversation may be shown, kept in the cache for the hooks that cannot wait."""

import json
import os
from pathlib import Path
from typing import Any, NamedTuple

from memsync import databases
from memsync.clients.checkout import root_of
from memsync.clients.events import uses_folder
from memsync.config.paths import Paths
from memsync.folder.scan import Disposition, Privacy, read_file
from memsync.notes.names import PROJECT, is_note_path
from memsync.system.disk import signature


class Shelf(NamedTuple):
    """A directory of notes that the model may be shown."""

    scope: str
    folder: str
    project: str | None = None  # its key. Team notes are in no project
    privacy: Privacy = Privacy()

    @property
    def owner(self) -> str:
        return self.project or self.folder


class Scope(NamedTuple):
    folder: str
    project: str | None = None  # its key; None when nothing of the folder may be shown
    recall: bool = False
    privacy: Privacy = Privacy()
    # The signatures of the settings and the registry that it was made from. None if it holds only
    # for the moment, as when the folder's pass has failed.
    as_of: Any = None
    wider: tuple[Shelf, ...] = ()  # the notes for every project, and then the team's
    known: tuple[str, ...] = ()  # the project's notes that came from this client's own memory
    is_throwaway: bool = False  # the machine
    checkout: str = ""  # its id, if its conversations have handoffs
    sends_handoffs: bool = False
    is_left_alone: bool = False  # it is excluded or untracked, so none of its prompts is kept

    def for_client(self, paths: Paths, client: str, directory: str) -> "Scope":
        if uses_folder(client) or not self.project:
            return self
        from memsync.conversation.own_notes import known_to

        try:
            known = known_to(paths, root_of(Path(directory)), self.folder, client)
        except ValueError:  # a damaged list of imports stops the importing, and no guard
            return self
        return self._replace(known=known)

    @property
    def suspect(self) -> dict[str, str]:
        """The folder's notes that are, each with why."""
        return self.privacy.screened.suspect if self.privacy.screened else {}

    @property
    def shelves(self) -> list[Shelf]:
        own = Shelf(PROJECT, self.folder, self.project, self.privacy)
        return [own, *self.wider] if self.project else list(self.wider)


SCOPES = databases.Kind(databases.CACHE, "scope", Scope)  # by directory


def remember(paths: Paths, client: str, directory: str, scope: Scope) -> None:
    stamp = [scope.as_of, client, _project_in(scope.folder)]
    SCOPES.write(paths, directory, scope, stamp)


def remembered(paths: Paths, client: str, directory: str) -> Scope | None:
    """The scope that was kept for a directory.

    It is None once the settings or any decision has changed, such as by an ``untrack``.
    """
    entry = SCOPES.latest(paths, directory)
    if entry is None:
        return None
    scope = entry.value
    as_of = signature(paths.settings), signature(paths.registry)
    is_current = json.dumps(entry.stamp) == json.dumps([as_of, client, _project_in(scope.folder)])
    return scope if is_current else None


def _project_in(folder: str) -> object:
    try:
        # `folder.marker` has the reader, but importing it would cost a quarter of the hook's time.
        with open(f"{folder}/.memsync", "rb") as marker:
            return json.load(marker)["project"]
    except (OSError, ValueError, LookupError, TypeError):
        return None


# When the model opens a file: whether that is a note, and whether it may do so unasked.
#
# The client asks before it reads outside the checkout and the folder. The notes for every project
# are outside both.


def note_at(scope: Scope, file: str) -> tuple[Shelf, str] | None:
    """Which note a file is, if any. Symlinks are followed first, so none leads out of a folder."""
    path = os.path.realpath(file) if os.path.isabs(file) and "\0" not in file else ""
    for shelf in scope.shelves:
        name = path.removeprefix(f"{shelf.folder}/")
        if name != path and is_note_path(name) and os.path.isfile(path):
            return shelf, name
    return None


def is_shared(shelf: Shelf, name: str) -> bool:
    """Whether the note may be shown. A held note may not, nor an index with a held line."""
    from memsync.notes.causes import causes_in

    data, file = read_file(f"{shelf.folder}/{name}")
    fingerprints = (cause.fingerprint for cause in causes_in(name, data))
    return shelf.privacy.disposition(name, file.blob, fingerprints) is Disposition.SHARED
