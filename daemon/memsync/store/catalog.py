"""Which projects the store holds, and what their records say."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

from memsync.notes import names
from memsync.store import entries, layout, records
from memsync.store.entries import LogEntry
from memsync.store.layout import Branch
from memsync.store.records import CheckoutRecord, Joined, Named, OfKind, ProjectRecord, Record
from memsync.system.stored import JsonObject


class Contents(NamedTuple):
    """What the catalog needs to know of a project's commit."""

    records: tuple[Record, ...]
    notes: int
    has_files: bool
    problem: str | None = None


class Source(Protocol):
    """The store, or what the cache remembers of it."""

    def refs(self, prefix: str) -> dict[str, str]: ...

    def contents(self, commit: str) -> Contents: ...

    def log_entry(self, commit: str) -> JsonObject: ...


@dataclass(frozen=True, slots=True)
class Project:
    branch: Branch
    tip: str
    records: tuple[Record, ...]
    notes: int  # without the index
    has_files: bool = True  # the index counts
    problem: str | None = None  # why its notes cannot be read
    longer_name: str | None = None  # if another project has the same name

    def of_kind(self, kind: type[OfKind]) -> Iterator[OfKind]:
        return records.of_kind(self.records, kind)

    @property
    def checkouts(self) -> list[CheckoutRecord]:
        """Every record of a checkout, oldest first."""
        return sorted(self.of_kind(CheckoutRecord), key=lambda record: record.sequence)

    @property
    def label(self) -> str:
        """What people are shown: its name, or one that tells it from its namesakes."""
        return self.longer_name or self.name

    @property
    def scope(self) -> str:
        """Whom its notes are for."""
        own = (one for one in self.of_kind(ProjectRecord) if one.key == self.branch.key)
        return next((record.scope for record in own), names.PROJECT)

    @property
    def is_user_memory(self) -> bool:
        return any(names.is_user_place(one.place) for one in self.checkouts)

    @property
    def origin(self) -> str | None:
        return origin_of(self.records)

    @property
    def name(self) -> str:
        """Its first name for as long as some checkout has that, and then the latest one.

        After a ``link``, the name that the user gave counts as the first.
        """
        departed, given = records.departed(self.records), records.last_named(self.records)
        present = {record.checkout: record for record in self.checkouts}.values()

        def rank(record: CheckoutRecord) -> tuple[bool, bool, bool, int, str]:
            is_orphan = not (record.origin or record.root or record.place)
            is_in_key = layout.key_for(record.name, self.branch.id) == self.branch.key
            is_first = record.name == given.name if given else is_in_key
            is_member = record.checkout not in departed
            return is_member, not is_orphan, is_first, record.sequence, record.name

        return max(map(rank, present))[-1] if present else self.branch.key.rpartition("-")[0]

    def naming(self, sequence: int) -> Named:
        """The record that makes a project keep this one's name and origin."""
        return Named(self.name, sequence, self.origin)


class Catalog:
    """A view of the store that is brought up to date by reading only the branches that moved."""

    def __init__(self, source: Source) -> None:
        self.projects: dict[Branch, Project] = {}
        self.logs: dict[str, dict[str, LogEntry]] = {}  # by project id, and then by their own
        self.ended: dict[str, LogEntry] = {}  # a forgotten project's id, and the entry that says so
        self.joined: dict[Branch, Branch] = {}  # a project, and the one that it goes on as
        self.copies: dict[Branch, Project] = {}  # the branches that do not name themselves
        self.version = 0  # grows when any record or log changes
        self.moved: set[Branch] = set()  # those whose branch or log moved since this was cleared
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

    def log_of(self, branch: Branch) -> list[LogEntry]:
        """The entries of the project, and of all that were joined with it."""
        logs = (self.logs.get(member.id, {}) for member in self.family(branch))
        return [entry for log in logs for entry in log.values()]

    def is_outlived(self, branch: Branch) -> bool:
        """Whether it was forgotten by a machine that did not know of its link to a living one."""
        end = self.ended.get(branch.id)
        return bool(end and end.names_its_notes) and self.resolve(branch).id not in self.ended

    def living(self) -> list[Project]:
        """Without those that were joined into another, or forgotten."""
        return [
            project
            for branch, project in self.projects.items()
            if branch not in self.joined and branch.id not in self.ended
        ]

    def _follow(self, moves: Mapping[str, str | None]) -> None:
        version = self.version
        for ref, tip in moves.items():
            prefix, _, name = ref.rpartition("/")
            if project_id := layout.project_of_entry(ref.removeprefix(layout.HEADS)):
                self._read_entry(project_id, layout.id_of(name), tip)
            elif f"{prefix}/" == layout.PROJECTS and layout.KEY.fullmatch(name):
                self._read_project(Branch(name), tip)
            if tip is None:
                self._tips.pop(ref, None)
            else:
                self._tips[ref] = tip
        if version != self.version:
            self.projects, self.copies = {}, {}
            for branch, project in self._branches.items():
                is_project = branch.key in records.project_keys(project.records)
                (self.projects if is_project else self.copies)[branch] = project
            ended = {key for key, entry in self.ended.items() if entry.names_its_notes}
            self.joined = follow_joins({b: one.records for b, one in self.projects.items()}, ended)
            named = {one.branch: self._names[one.branch] for one in self.living()}
            for branch, label in labels_for_namesakes(named).items():
                self.projects[branch] = replace(self.projects[branch], longer_name=label)

    def _read_entry(self, project_id: str, entry_id: str, tip: str | None) -> None:
        log = {key: one for key, one in self.logs.pop(project_id, {}).items() if key != entry_id}
        entry = entries.parse(self._source.log_entry(tip)) if tip else None
        if entry and entry.id == entry_id:
            log[entry_id] = entry
        if log:
            self.logs[project_id] = log
        self.moved.update(branch for branch in self._branches if branch.id == project_id)
        self.ended.pop(project_id, None)
        if ends := [one for one in log.values() if one.kind == entries.END]:
            self.ended[project_id] = min(ends, key=lambda one: (bool(one.carried), one.order))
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


def follow_joins(
    projects: Mapping[Branch, Collection[Record]], ended: Collection[str] = ()
) -> dict[Branch, Branch]:
    """Of the projects that joins connect, the living one with the smallest id survives."""
    neighbours = defaultdict(set)
    for known in projects.values():
        for record in records.of_kind(known, Joined):
            one, other = Branch(record.project), Branch(record.into)
            neighbours[one].add(other)
            neighbours[other].add(one)
    joined: dict[Branch, Branch] = {}
    while neighbours:
        family, pending = set(), [next(iter(neighbours))]
        while pending:
            family.add(member := pending.pop())
            pending += neighbours.pop(member, ())
        if present := family & projects.keys():
            survivor = min(present, key=lambda one: (one.id in ended, one.id, one.key))
            joined |= dict.fromkeys(family - {survivor}, survivor)
    return joined


def family_of(joined: Mapping[Branch, Branch], branch: Branch) -> list[Branch]:
    """The branch on which a project goes on, and then those that were joined into it."""
    survivor = joined.get(branch, branch)
    return [survivor, *(old for old, new in joined.items() if new == survivor)]


def checkouts_on_record(
    projects: Mapping[Branch, Collection[Record]], joined: Mapping[Branch, Branch]
) -> dict[str, tuple[Branch, CheckoutRecord]]:
    """The project and the present evidence of every checkout, on any machine."""
    # The newer record of a checkout that was unlinked goes when its own project is forgotten.
    departed = {branch: records.departed(known) for branch, known in projects.items()}
    found = [
        (record.sequence, survivor, records.encode(record), record)
        for branch, known in projects.items()
        for survivor in [joined.get(branch, branch)]
        for record in records.of_kind(known, CheckoutRecord)
        if record.checkout not in departed[survivor]
    ]
    found.sort(key=lambda item: item[:3])
    return {record.checkout: (branch, record) for _, branch, _, record in found}


# What to call projects that have the same name, such as ``acme/api`` and ``globex/api``. Pure.


def origin_of(known: Collection[Record]) -> str | None:
    """As ``host/owner/name``. Of several, the one that ``link`` kept, or else the latest."""
    departed, named = records.departed(known), records.last_named(known)
    checkouts = (r for r in records.of_kind(known, CheckoutRecord) if r.checkout not in departed)
    oldest_first = sorted(checkouts, key=lambda record: record.sequence)
    addresses = (record.origin or record.remote for record in oldest_first)
    origins = [one for one in addresses if one and not one.startswith("/")]
    return named.origin if named and named.origin in origins else next(reversed(origins), None)


def labels_for_namesakes(projects: Mapping[Branch, tuple[str, str | None]]) -> dict[Branch, str]:
    """Given each one's name and origin: its owner and name, its whole origin, or else its key."""
    by_name = defaultdict(list)
    for branch, (name, _) in projects.items():
        by_name[name.casefold()].append(branch)
    choices = {
        branch: ["/".join(origin.split("/")[-2:]), origin] if origin else []
        for branch, (_, origin) in projects.items()
    }
    uses = Counter(label for labels in choices.values() for label in set(labels))
    return {
        branch: next((label for label in choices[branch] if uses[label] == 1), branch.key)
        for namesakes in by_name.values()
        for branch in namesakes
        if len(namesakes) > 1
    }
