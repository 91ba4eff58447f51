"""Carrying out what was decided. Each action is safe to interrupt: the next look decides anew."""

from collections.abc import Iterable
from pathlib import Path
from typing import assert_never

from memsync.notes.names import EVERYWHERE
from memsync.projects import decisions, stored_homes
from memsync.projects.decisions import Action, checkout_record
from memsync.projects.homes import Facts, Home, Member, home_of
from memsync.projects.registry import Checkout, new_id
from memsync.projects.tracker import find_owners
from memsync.store import records
from memsync.store.layout import Branch, key_for
from memsync.sync import strays, taking_in, unlinking
from memsync.sync.transaction import Transaction
from memsync.system.disk import make_private_directory


def apply(tx: Transaction, decided: Iterable[Action]) -> list[Action]:
    """Carry out the actions in order, and return them.

    ``decided`` may be a generator. It is run to its end first, so no decision sees half a change.
    """
    done = list(decided)
    for action in done:
        _apply(tx, action)
    return done


def _apply(tx: Transaction, action: Action) -> None:
    registry = tx.registry
    match action:
        case decisions.Assign(checkout, branch, sequence):
            registry.put(
                registry.checkouts[checkout]._replace(project=branch.key, sequence=sequence)
            )
        case decisions.Announce(checkout):
            announce(tx, registry.checkouts[checkout])
        case decisions.Join(one, other):
            _join(tx, one, other)
        case decisions.SplitOff(checkout):
            unlinking.part_ways(tx, registry.checkouts[checkout])
        case decisions.Inherit(project, home):
            stored_homes.inherit(registry, project, home)
        case decisions.FixHome(project, remote):
            stored_homes.fix(registry, project, remote)
        case decisions.DropReason(project):
            stored_homes.drop_reason(registry, project)
        case decisions.TakeBack(project, doubt):
            stored_homes.take_back(registry, project, doubt)
        case decisions.Bring(checkout, home):
            stored_homes.bring(registry, checkout, home)
        case decisions.Register(folder, entry):
            registry.put_folder(folder, entry)
        case decisions.ChangeHands(folder, owner, alone):
            strays.change_hands(tx, folder, registry.checkouts[owner], alone)
        case decisions.KeepErasedNotesPrivate(folder):
            strays.set_aside(tx, folder)
        case decisions.Create(folder, branch):
            _keep(tx, folder, _create(tx, folder, branch))
        case decisions.Keep(folder, branch):
            _keep(tx, folder, branch)
        case decisions.WaitForFetch():
            pass  # the look tells its caller
        case _:
            assert_never(action)


def start_project(tx: Transaction, checkout: Checkout) -> Branch:
    """Start a project for the checkout, and return its branch.

    It gets a new key, unless the checkout has one already. That is so when the store was lost, or
    when its last project was forgotten.
    """
    branch = checkout.branch or Branch(key_for(checkout.name, new_id()))
    stored_homes.start(tx.registry, branch.id, tx.settings)
    sequence = checkout.sequence + (not checkout.project)
    announce(tx, tx.registry.put(checkout._replace(project=branch.key, sequence=sequence)))
    return branch


def announce(tx: Transaction, checkout: Checkout) -> None:
    """Commit a record of the checkout to its project, unless the same one is there already."""
    assert checkout.branch is not None
    branch, evidence = checkout.branch, tx.registry.evidence(checkout)
    if evidence != checkout.recorded:
        checkout = checkout._replace(recorded=evidence, sequence=checkout.sequence + 1)
        tx.registry.put(checkout)
    record = checkout_record(evidence, tx.settings.machine_name, checkout.sequence)
    project = tx.catalog.projects.get(branch)
    if project is None or record not in project.records:
        tx.registry.save()  # first, or a crash would leave a project that nobody knows
        subject = f"Follow the checkout {checkout.name}"
        facts: list[records.Record] = [record]
        if project is None:
            facts.append(records.of_project(branch.key, facts))
        tx.writer(checkout).append(branch.ref, subject, facts=facts)


def _join(tx: Transaction, one: Branch, other: Branch) -> None:
    survivor, joined = sorted(map(tx.catalog.resolve, (one, other)), key=lambda b: (b.id, b.key))
    if survivor != joined:
        tx.registry.save()  # with whatever keeps either of them here
        fact = records.Joined(joined.key, survivor.key)
        tx.writer().append(joined.ref, f"Join into {survivor.key}", facts=[fact])
        taking_in.absorb(tx, joined)


def _create(tx: Transaction, folder: Path, branch: Branch | None) -> Branch:
    entry = tx.registry.folders[folder]
    owner = tx.registry.checkouts[entry.checkout]
    if not entry.alone:
        return start_project(tx, owner)
    branch = branch or Branch(key_for(owner.name, new_id()))
    stored_homes.start_alone(tx.registry, branch.id)
    tx.registry.save()
    subject = f"Record a folder of {owner.name} on its own"
    tx.writer(owner).append(branch.ref, subject, facts=[records.of_project(branch.key, [])])
    return branch


def _keep(tx: Transaction, folder: Path, branch: Branch) -> None:
    if not tx.is_rehearsal:
        make_private_directory(folder)
    tx.registry.put_folder(folder, tx.registry.folders[folder]._replace(branch=branch))
    tx.registry.save()


# The project ``everywhere``, whose notes the model gets in each of the user's projects.
#
# It is a project like any other, but its folder is in the data directory and it has no checkout. It
# is made with its first note.


def unfilled_everywhere(tx: Transaction) -> set[Path]:
    """The folder of ``everywhere``, if the project has been fetched and has no folder here yet.

    The directory is made if need be. In every other case the set is empty.
    """
    folder = tx.finder.everywhere
    entry = tx.registry.folders.get(folder)
    if tx.is_rehearsal or (entry and (entry.branch or entry.untracked) and folder.is_dir()):
        return set()
    if not any(project.scope == EVERYWHERE for project in tx.catalog.living()):
        return set()
    make_private_directory(folder)
    return {folder}


def start_everywhere(tx: Transaction) -> Branch:
    """Start the project ``everywhere``. The caller looks afterwards, which fills its folder."""
    make_private_directory(tx.finder.everywhere)
    return tx.catalog.resolve(start_project(tx, _stand_in(tx)))


def home_of_everywhere(tx: Transaction) -> Home:
    """The home that ``everywhere`` would get if it were started now."""
    checkout, now = _stand_in(tx), tx.snapshot
    stored = checkout.brings or stored_homes.first(tx.settings)
    return home_of(Facts(stored, [Member(EVERYWHERE, now.coverage[checkout.id])], now.policy))


def _stand_in(tx: Transaction) -> Checkout:
    """What the registry has in the place of a checkout."""
    (owner,) = find_owners(tx.finder, tx.tracker, tx.finder.everywhere)
    return tx.registry.checkouts[owner]
