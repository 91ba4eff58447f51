"""Which projects the store holds, and what their records say."""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

from memsync.notes import scopes
from memsync.store import labels, layout, records, tombstones
from memsync.store.copies import find_copies
from memsync.store.layout import Branch
from memsync.store.records import Record


class Contents(NamedTuple):
    """What the catalog needs to know of a project's commit."""

    records: tuple[Record, ...]
    notes: int
    has_files: bool
    problem: str | None = None


class Source(Protocol):
    """The store, or what the read model remembers of it."""

    def refs(self, prefix: str) -> dict[str, str]: ...

    def contents(self, commit: str) -> Contents: ...

    def tombstone(self, commit: str) -> Record: ...


@dataclass(frozen=True, slots=True)
class Project:
    branch: Branch
    tip: str
    records: tuple[Record, ...]
    notes: int  # without the index
    has_files: bool = True  # the index counts
    problem: str | None = None  # why its notes cannot be read
    longer_name: str | None = None  # if another project has the same name

    def of_kind(self, kind: str) -> Iterator[Record]:
        return (record for record in self.records if record["kind"] == kind)

    @property
    def label(self) -> str:
        """What people are shown: its name, or one that tells it from its namesakes."""
        return self.longer_name or self.name

    @property
    def scope(self) -> str:
        """Whom its notes are for."""
        places = [record.get("place") for record in self.of_kind(records.CHECKOUT)]
        wider = (one for one in (scopes.EVERYWHERE, scopes.TEAM) if scopes.place_of(one) in places)
        return next(wider, scopes.PROJECT)

    @property
    def origin(self) -> str | None:
        return labels.origin_of(self.records)

    @property
    def name(self) -> str:
        """Its first name for as long as some checkout has that, and then the latest one.

        After a ``link``, the name that the user gave counts as the first.
        """
        departed, given = records.departed(self.records), records.last_named(self.records)
        ordered = sorted(self.of_kind(records.CHECKOUT), key=lambda record: record["sequence"])
        present = {record["checkout"]: record for record in ordered}.values()

        def rank(record: Record) -> tuple[bool, bool, bool, int, str]:
            is_orphan = not any(map(record.get, ("origin", "root", "place")))
            is_in_key = layout.key_for(record["name"], self.branch.id) == self.branch.key
            is_first = record["name"] == given["name"] if given else is_in_key
            return (
                record["checkout"] not in departed,
                not is_orphan,
                is_first,
                record["sequence"],
                record["name"],
            )

        return max(map(rank, present))[-1] if present else self.branch.key.rpartition("-")[0]

    def naming(self, sequence: int) -> Record:
        """The record that makes a project keep this one's name and origin."""
        return {
            "kind": records.NAMED,
            "name": self.name,
            "origin": self.origin,
            "sequence": sequence,
        }


class Catalog:
    """A view of the store that is brought up to date by reading only the branches that moved."""

    def __init__(self, source: Source) -> None:
        self.projects: dict[Branch, Project] = {}
        self.retired: dict[str, Record] = {}  # a forgotten project's id, and its tombstone
        self.moves: dict[str, Record] = {}  # likewise for one that went to another remote
        self.joined: dict[Branch, Branch] = {}  # a project, and the one that it goes on as
        self.superseded: set[Branch] = set()  # those of them that go on at another remote
        self.copies: dict[Branch, Branch | None] = {}  # not memsync's, and what each was made of
        self.version = 0  # grows when any record or tombstone changes
        self.moved: set[Branch] = set()  # the branches that moved since this was cleared
        self._source = source
        self._tips: dict[str, str] = {}
        self._branches: dict[Branch, Project] = {}  # the projects and the copies
        self._names: dict[Branch, tuple[str, str | None]] = {}  # each one's name and origin
        self.refresh()
        self.moved.clear()

    def refresh(self) -> None:
        """Take in what other processes have done."""
        tips = {layout.HEADS + name: tip for name, tip in self._source.refs(layout.HEADS).items()}
        self._follow(
            dict.fromkeys(self._tips.keys() - tips.keys()) | dict(tips.items() - self._tips.items())
        )

    def follow(self, ref: str, commit: str | None) -> None:
        """Take in a ref that this process has just moved."""
        self._follow({ref: commit})

    def resolve(self, branch: Branch) -> Branch:
        """The branch on which a project goes on, after any joins."""
        return self.joined.get(branch, branch)

    def family(self, branch: Branch) -> list[Branch]:
        return family_of(self.joined, branch)

    def living(self) -> list[Project]:
        """Without those that were joined into another, or forgotten."""
        return [
            project
            for branch, project in self.projects.items()
            if branch not in self.joined and branch.id not in self.retired
        ]

    def _follow(self, moves: Mapping[str, str | None]) -> None:
        version = self.version
        for ref, tip in moves.items():
            prefix, _, name = ref.rpartition("/")
            if f"{prefix}/" == layout.RETIRED:
                self._read_tombstone(name, tip)
            elif f"{prefix}/" == layout.PROJECTS and layout.KEY.fullmatch(name):
                self._read_project(Branch(name), tip)
            if tip is None:
                self._tips.pop(ref, None)
            else:
                self._tips[ref] = tip
        if version != self.version:
            known = {branch: project.records for branch, project in self._branches.items()}
            self.copies = find_copies(known, _follow_joins(self._branches))
            self.projects = {b: p for b, p in self._branches.items() if b not in self.copies}
            self.joined = _follow_joins(self.projects)
            self.superseded = _superseded(self.projects)
            named = {one.branch: self._names[one.branch] for one in self.living()}
            for branch, label in labels.for_namesakes(named).items():
                self.projects[branch] = replace(self.projects[branch], longer_name=label)

    def _read_tombstone(self, project_id: str, tip: str | None) -> None:
        self.retired.pop(project_id, None)
        self.moves.pop(project_id, None)
        if tip:
            tombstone = self._source.tombstone(tip)
            (self.moves if tombstones.is_move(tombstone) else self.retired)[project_id] = tombstone
        self.version += 1

    def _read_project(self, branch: Branch, tip: str | None) -> None:
        before = self._branches.get(branch)
        if tip:
            self._branches[branch] = Project(branch, tip, *self._source.contents(tip))
        else:
            self._branches.pop(branch, None)
        self.moved.add(branch)
        if not (before and tip and before.records == self._branches[branch].records):
            self.version += 1
            self._names.pop(branch, None)
            if project := self._branches.get(branch):
                self._names[branch] = project.name, project.origin
        elif branch in self.projects:
            label = self.projects[branch].longer_name
            self.projects[branch] = replace(self._branches[branch], longer_name=label)


def _superseded(projects: Mapping[Branch, Project]) -> set[Branch]:
    moves = (record for project in projects.values() for record in project.of_kind(records.MOVED))
    return {Branch(record["project"]) for record in moves}


def _follow_joins(projects: Mapping[Branch, Project]) -> dict[Branch, Branch]:
    """Of the projects that joins and moves connect, the smallest id that did not move survives."""
    neighbours, superseded = defaultdict(set), _superseded(projects)
    for project in projects.values():
        for record in (*project.of_kind(records.JOINED), *project.of_kind(records.MOVED)):
            one, other = (Branch(record[end]) for end in ("project", "into"))
            neighbours[one].add(other)
            neighbours[other].add(one)
    joined: dict[Branch, Branch] = {}
    while neighbours:
        family, pending = set(), [next(iter(neighbours))]
        while pending:
            family.add(member := pending.pop())
            pending += neighbours.pop(member, ())
        if present := family & projects.keys():
            survivor = min(present, key=lambda one: (one in superseded, one.id, one.key))
            joined |= dict.fromkeys(family - {survivor}, survivor)
    return joined


def family_of(joined: Mapping[Branch, Branch], branch: Branch) -> list[Branch]:
    """The branch on which a project goes on, and then those that were joined into it."""
    survivor = joined.get(branch, branch)
    return [survivor, *(old for old, new in joined.items() if new == survivor)]


def checkouts_on_record(
    projects: Mapping[Branch, Collection[Record]], joined: Mapping[Branch, Branch]
) -> dict[str, tuple[Branch, Record]]:
    """The project and the present evidence of every checkout, on any machine."""
    # The newer record of a checkout that was unlinked goes when its own project is forgotten.
    departed = {branch: records.departed(known) for branch, known in projects.items()}
    found = [
        (record["sequence"], survivor, records.encode(record), record)
        for branch, known in projects.items()
        for survivor in [joined.get(branch, branch)]
        for record in known
        if record["kind"] == records.CHECKOUT and record["checkout"] not in departed[survivor]
    ]
    found.sort(key=lambda item: item[:3])
    return {record["checkout"]: (branch, record) for _, branch, _, record in found}
