"""What a conversation may be shown, kept in the read model for the hooks that cannot wait."""

import json
from pathlib import Path
from typing import Any, NamedTuple

from memsync import readmodel
from memsync.client.events import uses_folder
from memsync.client.roots import root_of
from memsync.folder.disposition import Privacy
from memsync.notes.scopes import PROJECT
from memsync.paths import Paths
from memsync.system.signatures import signature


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
    as_of: Any = None  # the signatures of the settings and the registry that it was made from
    wider: tuple[Shelf, ...] = ()  # the notes for every project, and then the team's
    known: tuple[str, ...] = ()  # the project's notes that came from this client's own memory

    def for_client(self, paths: Paths, client: str, directory: str) -> "Scope":
        if uses_folder(client) or not self.project:
            return self
        from memsync.conversation.own_notes import known_to

        return self._replace(known=known_to(paths, root_of(Path(directory)), self.folder, client))

    @property
    def shelves(self) -> list[Shelf]:
        own = Shelf(PROJECT, self.folder, self.project, self.privacy)
        return [own, *self.wider] if self.project else list(self.wider)


SCOPES = readmodel.Kind(readmodel.CACHE, "scope", Scope)  # by directory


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
