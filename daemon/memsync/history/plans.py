"""A change to a project's notes, worked out in memory so that it can be shown before it is made."""

from dataclasses import dataclass, field

from memsync.history.project import History
from memsync.notes.blobs import blob_id
from memsync.store import messages
from memsync.store.messages import Rename
from memsync.store.repository import difference
from memsync.store.writer import Writer


@dataclass
class Plan:
    history: History
    subject: str
    action: str = "restore"
    files: dict[str, str] = field(init=False)  # the notes as they will be
    renames: dict[str, str] = field(default_factory=dict)
    guesses: set[str] = field(default_factory=set)  # the old names of renames that rest on a guess
    marks: dict[str, str] = field(default_factory=dict)  # of the notes that change projects
    _new: dict[str, bytes] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.before = dict(self.history.store.files(self.history.tip))
        self.files = dict(self.before)

    @property
    def edits(self) -> dict[str, str | None]:
        return difference(self.before, self.files)

    def read(self, blob: str | None) -> bytes:
        return self._new[blob] if blob in self._new else self.history.read(blob)

    def put(self, path: str, data: bytes) -> None:
        blob = self.files[path] = blob_id(data)
        self._new[blob] = data

    def commit(self, writer: Writer) -> str | None:
        """The caller has held the store's lock since the history was opened."""
        if not (edits := self.edits):
            return None
        for blob in self._new.keys() & set(edits.values()):
            writer.store.add_blob(self._new[blob])
        ref = self.history.project.branch.ref
        renames = [Rename(old, new, old in self.guesses) for old, new in self.renames.items()]
        trailers = [*messages.of_renames(renames), *messages.of_marks(self.marks.items())]
        return writer.append(ref, self.subject, edits, action=self.action, trailers=trailers)
