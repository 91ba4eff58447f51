"""Carrying out what was decided. Each action is safe to interrupt: the next look decides anew."""

from collections.abc import Iterable
from pathlib import Path
from typing import assert_never

from memsync.identity.registry import Checkout, new_id
from memsync.store import records
from memsync.store.layout import Branch, key_for
from memsync.sync import actions, rewriting, stored_homes, strays, unlinking
from memsync.sync.actions import Action
from memsync.sync.grouping import checkout_record
from memsync.sync.transaction import Transaction
from memsync.system.durable import make_private_directory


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
        case actions.Assign(checkout, branch, sequence):
            registry.put(
                registry.checkouts[checkout]._replace(project=branch.key, sequence=sequence)
            )
        case actions.Announce(checkout):
            announce(tx, registry.checkouts[checkout])
        case actions.Join(one, other):
            _join(tx, one, other)
        case actions.SplitOff(checkout):
            unlinking.part_ways(tx, registry.checkouts[checkout])
        case actions.Inherit(project, home):
            stored_homes.inherit(registry, project, home)
        case actions.FixHome(project, remote):
            stored_homes.fix(registry, project, remote)
        case actions.DropReason(project):
            stored_homes.drop_reason(registry, project)
        case actions.TakeBack(project, doubt):
            stored_homes.take_back(registry, project, doubt)
        case actions.Bring(checkout, home):
            stored_homes.bring(registry, checkout, home)
        case actions.Register(folder, entry):
            registry.put_folder(folder, entry)
        case actions.ChangeHands(folder, owner, alone):
            strays.change_hands(tx, folder, registry.checkouts[owner], alone)
        case actions.SetAsideForgotten(folder):
            strays.set_aside(tx, folder)
        case actions.Create(folder, branch):
            _keep(tx, folder, _create(tx, folder, branch))
        case actions.Keep(folder, branch):
            _keep(tx, folder, branch)
        case actions.WaitForFetch():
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
        facts = [record] if project else [records.of_project(branch.key, [record]), record]
        tx.writer(checkout).append(branch.ref, subject, facts=facts)


def _join(tx: Transaction, one: Branch, other: Branch) -> None:
    survivor, joined = sorted(map(tx.catalog.resolve, (one, other)), key=lambda b: (b.id, b.key))
    if survivor != joined:
        tx.registry.save()  # with whatever keeps either of them here
        fact = {"kind": records.JOINED, "project": joined.key, "into": survivor.key}
        tx.writer().append(joined.ref, f"Join into {survivor.key}", facts=[fact])
        rewriting.absorb(tx, joined)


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
