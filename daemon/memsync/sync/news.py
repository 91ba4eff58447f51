"""Saying what other machines have done that the user should know of.

News needs no answer, and the registry keeps each piece until its time is over. What a retired
machine has done does need one, and so does a history that was kept aside.
"""

from collections.abc import Iterator

from memsync.health import Attention
from memsync.projects.registry import News
from memsync.store import board, entries
from memsync.store.board import Board
from memsync.store.entries import LogEntry
from memsync.store.layout import Branch
from memsync.store.messages import one_line
from memsync.sync import aside, trust
from memsync.sync.transaction import Transaction
from memsync.system import shell
from memsync.units import DAY, WEEK

NEW_MACHINE, ERASURE, RETIRED_WRITER = "new_machine", "erasure", "retired_machine"
_ERASED = {entries.ERASE: "a note of {}", entries.CUT: "the past of {}", entries.END: "all of {}"}


def note_machines(tx: Transaction, before: Board, heard: Board) -> None:
    """Those that a remote had before this machine first met it are no news."""
    known = {one for remote in tx.registry.remotes.values() for one in remote.board.machines}
    for machine, entry in heard.machines.items():
        is_new = machine not in known and machine != tx.registry.machine_id
        if before.id and is_new and not entry.get("throwaway"):
            name = one_line(board.names_of(entry)[-1])[:64]
            message = f"A new machine, {name}, syncs these notes. `memsync machines` lists them all"
            _add(tx, News(NEW_MACHINE, machine, message, tx.clock() + 90 * DAY))


def note_erasure(tx: Transaction, branch: Branch, entry: LogEntry) -> None:
    """Before it is carried out here. That of an untrusted machine is kept aside instead."""
    aside.keep_if_untrusted(tx, branch, entry)
    is_anothers = entry.machine_id not in ("", tx.registry.machine_id)
    if is_anothers and not trust.doubt_about_entry(tx.registry, entry):
        what = _ERASED[entry.kind].format(tx.catalog.projects[branch].label)
        message = f"{one_line(entry.machine)[:64]} erased {what}, and so has this machine"
        subject = f"{entry.machine_id} {entry.kind} {branch.id}"
        _add(tx, News(ERASURE, subject, message, tx.clock() + WEEK))


def note_commits(tx: Transaction, branch: Branch, theirs: str, ours: str | None) -> None:
    """For what a fetch has brought, before it is merged."""
    registry = tx.registry
    if not any(remote.board.retirements for remote in registry.remotes.values()):
        return
    known, project = tx.store.records(theirs), tx.catalog.projects.get(branch)
    for commit in tx.store.commits(theirs, since=ours):
        if trust.standing_of_commit(registry, known, commit) == trust.RETIRED:
            name, where = (
                one_line(commit.author.name)[:64],
                project.label if project else branch.key,
            )
            message = (
                f"{name} is retired, and has written to {where}. If you still use it, run "
                f"`{shell.join('memsync', 'machines', '--reinstate', name)}`. If not, revoke its "
                "access at the host. To see what it did:"
            )
            fix = shell.join("memsync", "log", "--machine", name, "--project", branch.key)
            _add(tx, News(RETIRED_WRITER, f"{name} {branch.id}", message, tx.clock() + WEEK, fix))
            return


def drop_about_retired(tx: Transaction, name: str) -> None:
    tx.registry.set_news(
        one
        for one in tx.registry.news
        if not (one.kind == RETIRED_WRITER and one.subject.rpartition(" ")[0] == name)
    )


def for_status(tx: Transaction) -> list[Attention]:
    """What needs no answer."""
    return [
        Attention(
            one.kind, None, one.message, None, one.until, is_said_once=one.kind == NEW_MACHINE
        )
        for one in tx.registry.news
        if one.kind != RETIRED_WRITER
    ]


def about_untrusted_machines(tx: Transaction) -> Iterator[Attention]:
    for one in tx.registry.news:
        if one.kind == RETIRED_WRITER:
            yield Attention(one.kind, None, one.message, one.fix, one.until)
    for kept in aside.listed(tx):
        who = trust.doubt_about_entry(tx.registry, kept.entry)
        who = who or f"{one_line(kept.entry.machine)}, which was retired then"
        erase = tx.paths.for_profile(shell.join("memsync", "forget", kept.name, "--kept-aside"))
        message = (
            f"{who}, erased {_ERASED[kept.entry.kind].format(kept.name)}. This machine has kept "
            f"that aside. `{erase}` erases it here too. To bring it back:"
        )
        yield Attention(ERASURE, kept.name, message, f"memsync restore --undo {kept.handle}")


def _add(tx: Transaction, new: News) -> None:
    others = (one for one in tx.registry.news if one[:2] != new[:2] and one.until > tx.clock())
    tx.registry.set_news([*others, new])
