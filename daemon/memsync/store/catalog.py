"""Which projects the store holds, and what their records say."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from memsync.errors import MemsyncError
from memsync.notes.index import INDEX
from memsync.store import layout, records
from memsync.store.layout import Branch
from memsync.store.records import Record
from memsync.store.repository import Store

AREAS = (layout.SHARED, layout.LOCAL, layout.ALONE)


@dataclass(frozen=True, slots=True)
class Project:
    branch: Branch
    tip: str
    records: tuple[Record, ...]
    notes: int  # without the index

    def of_kind(self, kind: str) -> Iterator[Record]:
        return (record for record in self.records if record["kind"] == kind)

    @property
    def name(self) -> str:
        """Its first name for as long as some checkout has that, and then the latest one."""
        ordered = sorted(self.of_kind(records.CHECKOUT), key=lambda record: record["sequence"])
        present = {record["checkout"]: record for record in ordered}.values()

        def rank(record: Record) -> tuple[bool, bool, int, str]:
            is_orphan = not any(map(record.get, ("origin", "root", "place")))
            is_first = layout.key_for(record["name"], self.branch.id) == self.branch.key
            return not is_orphan, is_first, record["sequence"], record["name"]

        return max(map(rank, present))[-1] if present else self.branch.key.rpartition("-")[0]


class Catalog:
    """A view of the store that is brought up to date by reading only the branches that moved."""

    def __init__(self, store: Store) -> None:
        self.store = store
        self.projects: dict[Branch, Project] = {}
        self.retired: dict[str, str] = {}  # a project's id, and its tombstone
        self.unreadable: dict[Branch, str] = {}
        self.version = 0  # grows when any project's records change
        self.moved: set[Branch] = set()  # the branches that moved since this was cleared
        self.joined: dict[Branch, Branch] = {}
        self._tips: dict[str, dict[str, str]] = {area: {} for area in AREAS}
        self.refresh()
        self.moved.clear()

    def refresh(self) -> None:
        version = self.version
        for area, known in self._tips.items():
            tips = self.store.refs(area)
            if tips != known:
                for key in known.keys() - tips.keys():
                    self.projects.pop(Branch(area, key), None)
                    self.moved.add(Branch(area, key))
                    self.version += 1
                for key, tip in tips.items() - known.items():
                    if layout.KEY.fullmatch(key):
                        self._read(Branch(area, key), tip)
                        self.moved.add(Branch(area, key))
                self._tips[area] = tips
        self.retired = self.store.refs(layout.LOCAL_RETIRED) | self.store.refs(layout.RETIRED)
        if version != self.version:
            self.joined = self._follow_joins()

    def resolve(self, branch: Branch) -> Branch:
        """The branch on which a project goes on, after any joins."""
        return self.joined.get(branch, branch)

    def family(self, branch: Branch) -> list[Branch]:
        """A project's branch, and those that were joined into it."""
        survivor = self.resolve(branch)
        return [survivor, *(old for old, new in self.joined.items() if new == survivor)]

    def living(self) -> list[Project]:
        return [project for branch, project in self.projects.items() if branch not in self.joined]

    def checkouts(self, area: str) -> dict[str, tuple[Branch, Record]]:
        """The project and the present evidence of every checkout, on any machine."""
        projects = {branch: one for branch, one in self.projects.items() if branch.area == area}
        # The newer record of a checkout that was unlinked goes when its own project is forgotten.
        departed = {branch: records.departed(one.records) for branch, one in projects.items()}
        found = [
            (record["sequence"], self.resolve(branch), records.encode(record), record)
            for branch, project in projects.items()
            for record in project.of_kind(records.CHECKOUT)
            if record["checkout"] not in departed[self.resolve(branch)]
        ]
        found.sort(key=lambda item: item[:3])
        return {record["checkout"]: (branch, record) for _, branch, _, record in found}

    def _read(self, branch: Branch, tip: str) -> None:
        before = self.projects.get(branch)
        try:
            notes = len(self.store.files(tip).keys() - {INDEX})
            self.unreadable.pop(branch, None)
        except MemsyncError as error:
            notes, self.unreadable[branch] = 0, error.message
        if before and self._records_tree(before.tip) == self._records_tree(tip):
            self.projects[branch] = Project(branch, tip, before.records, notes)
        else:
            self.projects[branch] = Project(
                branch, tip, records.read_records(self.store, tip), notes
            )
            self.version += 1

    def _records_tree(self, commit: str) -> object:
        tree = self.store.entry(commit, layout.RECORDS) if self.store.has(commit) else None
        return None if tree is None else tree.id

    def _follow_joins(self) -> dict[Branch, Branch]:
        """Of the projects that joins connect, the one with the smallest id survives."""
        neighbours = defaultdict(set)
        for branch, project in self.projects.items():
            for record in project.of_kind(records.JOINED):
                one, other = (Branch(branch.area, record[end]) for end in ("project", "into"))
                neighbours[one].add(other)
                neighbours[other].add(one)
        joined: dict[Branch, Branch] = {}
        while neighbours:
            family, pending = set(), [next(iter(neighbours))]
            while pending:
                family.add(member := pending.pop())
                pending += neighbours.pop(member, ())
            if present := family & self.projects.keys():
                survivor = min(present, key=lambda branch: (branch.id, branch.key))
                joined |= dict.fromkeys(family - {survivor}, survivor)
        return joined
