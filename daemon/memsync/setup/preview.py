"""What would be recorded and uploaded. It works in a scratch directory, and writes nowhere else."""

import contextlib
import shutil
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from memsync.errors import MemsyncError
from memsync.folder.scan import read_file
from memsync.identity.origin import is_network
from memsync.identity.registry import Checkout, Folder
from memsync.notes.index import INDEX
from memsync.passes.holding import new_secrets
from memsync.store import records
from memsync.store.catalog import Catalog
from memsync.store.layout import SHARED, Branch
from memsync.store.repository import Store
from memsync.sync import areas, placing
from memsync.sync.machine import Machine
from memsync.sync.state import State

UPLOADED, STAYS, EXCLUDED = "uploaded", "stays", "excluded"


@dataclass(frozen=True)
class Item:
    name: str
    owner: str | None  # of its origin, such as github.com/acme
    notes: int
    fate: str
    held: int = 0  # notes that seem to hold a secret


def preview(machine: Machine) -> list[Item]:
    """An item for each folder with notes, and for each project in the store that has no folder."""
    paths = machine.paths
    with tempfile.TemporaryDirectory(prefix="memsync-") as scratch:
        aside = paths._replace(data=Path(scratch), cache=Path(scratch), runtime=None)
        with contextlib.suppress(FileNotFoundError):
            shutil.copyfile(paths.registry, aside.registry)
        with Machine(aside, machine.settings, machine.git, reader=machine.reader).locked() as state:
            state.finder.paths = paths  # which knows the directories that are never folders
            items: list[Item] = []
            covered: list[Branch] = []
            folders = sorted(filter(state.finder.is_wanted, state.finder.survey()))
            for count, folder in enumerate(folders):
                machine.on_progress(count, len(folders))
                owners = [state.registry.checkouts[o] for o in placing.find_owners(state, folder)]
                if item := _folder_item(state, folder, owners):
                    items.append(item)
                    covered += filter(None, (owner.branch for owner in owners))
            if paths.store.exists():
                items += _history_items(state, Catalog(Store(paths.store)), covered)
    return items


def _folder_item(state: State, folder: Path, owners: list[Checkout]) -> Item | None:
    """Where the outcome is not known before a pass, it counts as uploaded."""
    owner, entry = owners[0], state.registry.folders.get(folder)
    only = state.only(state.registry.put_folder(folder, Folder(owner.id)))
    try:
        files = state.passes.scanner.scan(folder, state.clock(), only).files
    except (OSError, MemsyncError):
        files = {}
    if not files:
        return None
    if any(map(state.is_excluded, owners)):
        fate = EXCLUDED
    elif (entry and entry.alone) or all(_stays(state, one) for one in owners):
        fate = STAYS
    else:
        fate = UPLOADED
    held = sum(_seems_secret(state, folder, note) for note in files) if fate == UPLOADED else 0
    origin = owner.seen.origin if owner.seen else None
    return Item(owner.name, _owner_of(origin), len(files.keys() - {INDEX}), fate, held)


def _history_items(state: State, catalog: Catalog, covered: list[Branch]) -> Iterator[Item]:
    keys = {catalog.resolve(branch).key for branch in covered}
    withheld = areas.withheld(catalog, state.registry)
    for project in catalog.living():
        if project.branch.key in keys or project.branch.id in catalog.retired:
            continue
        if project.branch in withheld:  # its local twin is listed
            continue
        family = catalog.family(project.branch)
        here = [c for c in state.registry.checkouts.values() if c.branch in family]
        goes = not all(_stays(state, c) for c in here) if here else project.branch.area == SHARED
        origins = [record.get("origin") for record in project.of_kind(records.CHECKOUT)]
        origin = next((origin for origin in origins if isinstance(origin, str)), None)
        yield Item(project.name, _owner_of(origin), project.notes, UPLOADED if goes else STAYS)


def _stays(state: State, checkout: Checkout) -> bool:
    is_new = checkout.project is None
    return areas.must_stay_here(state, checkout) or (is_new and areas.starts_here(state, checkout))


def _seems_secret(state: State, folder: Path, note: str) -> bool:
    try:
        data, _ = read_file(folder / note)
    except OSError:
        return False
    return bool(new_secrets(state.store, note, data, state.registry.allowed, ()))


def _owner_of(origin: str | None) -> str | None:
    return origin.rpartition("/")[0] if origin and is_network(origin) else None
