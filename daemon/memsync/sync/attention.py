"""Wording what needs a person, each with the command that deals with it."""

import time
from collections.abc import Collection, Iterable, Iterator
from pathlib import Path

from memsync.clients import folders
from memsync.config.settings import HERE
from memsync.errors import MemsyncError
from memsync.folder.marker import read_marker
from memsync.folder.recording import MANY
from memsync.folder.replica import Outcome
from memsync.folder.scan import TOO_LARGE
from memsync.health import INDEX_TOO_LONG, Attention
from memsync.merge.renames import merged_into
from memsync.notes.causes import in_words
from memsync.notes.index import INDEX, LINE_LIMIT, UNIT_LIMIT, unloaded_entries
from memsync.notes.names import LOCAL, as_argument, is_local
from memsync.notes.secrets import redact
from memsync.notes.text import decode
from memsync.projects.homes import SECRET, Doubt
from memsync.projects.lookup import handle
from memsync.projects.origin import is_network
from memsync.projects.registry import MOVED, StoredHome
from memsync.projects.snapshot import origins_given_up
from memsync.store import ancestry, identities, overrulings, records
from memsync.store.catalog import Project
from memsync.store.layout import Branch
from memsync.store.overrulings import (
    BACKUP,
    DROPPED,
    REFILLED,
    ROLLED_BACK,
    STALE_WRITE,
    Overruling,
)
from memsync.store.repository import Store
from memsync.sync import machines, reads, secrets
from memsync.sync.lost_guards import about_lost_guards
from memsync.sync.transaction import Transaction
from memsync.system import shell
from memsync.units import DAY

MAX_OF_A_KIND = 20
_OVERRULED = {
    REFILLED: "All notes of {project} were removed at once, and have been put back. "
    "To delete them on purpose:",
    BACKUP: "Old files in {project} were taken for a backup, and brought up to date: {notes}. "
    "To keep them as you put them, on every machine:",
    STALE_WRITE: "{notes} was saved over text that had just arrived, so that text was put back. "
    "To keep it as it was saved:",
    DROPPED: "{notes} was saved without text that had arrived from another machine. "
    "To bring that text back:",
    ROLLED_BACK: "{notes} went back to earlier versions, as when a backup is copied in. "
    "To bring the newer ones back:",
}


def about_folder(
    tx: Transaction, folder: Path, project: Project, outcome: Outcome
) -> Iterator[Attention]:
    """What its pass has left out is in ``gaps_in_folder``."""
    yield from _about_screened(tx, project, outcome)
    yield from _about_disagreements(tx, project, outcome)
    if outcome.unwritten:
        yield about_unwritten(tx, folder, outcome)
    yield from about_overrulings(tx, project, folder)
    for note in sorted(set(outcome.erased_lines) - outcome.left_out.keys()):
        message = (
            f"The index in {tx.paths.shorten(folder)} lists the erased {note} again. That line "
            "stays on this machine. To erase it:"
        )
        yield Attention("returned", project.name, message, _erasing(tx, project, note))


def about_local_files(
    tx: Transaction, project: Project, checkout: Path, outcome: Outcome
) -> Iterator[Attention]:
    name, where = project.name, tx.paths.shorten(checkout)
    yield from _about_screened(tx, project, outcome)
    yield from _about_disagreements(tx, project, outcome)
    if outcome.not_ignored:
        files = some([path.removeprefix(LOCAL) for path in outcome.not_ignored])
        message = (
            f"git does not ignore {files} in {where}, so memsync does not write that there. "
            "Add it to .gitignore or .git/info/exclude, and then run:"
        )
        yield Attention("not_ignored", name, message, "memsync sync")
    if outcome.unwritten:
        files = some([f"{path} ({reason})" for path, reason in outcome.unwritten.items()])
        message = f"In {where}, these could not be written: {files}. Once that is put right:"
        yield Attention("unwritten", name, message, "memsync sync")


def _about_screened(tx: Transaction, project: Project, outcome: Outcome) -> Iterator[Attention]:
    def on_note(verb: str, note: str, *options: str) -> str:
        return command(verb, as_argument(note), *options, "--project", handle(tx.catalog, project))

    # The index comes last, as allowing a note mostly brings its line along.
    notes = sorted(outcome.waiting.keys() - {INDEX}) or sorted(outcome.waiting)
    for note in notes[:MAX_OF_A_KIND]:
        first = outcome.waiting[note][0]
        drop = on_note("restore", note, "--undo", first.commit[:10]) if first.commit else None
        drop = tx.paths.for_profile(drop or on_note("edit", note))
        message = (
            f"{redact(note)} {first.words}, so that change waits, and the model does not get it. "
            f"`{tx.paths.for_profile(on_note('log', note, '-p'))}` shows it, and `{drop}` takes it "
            "out. To accept it:"
        )
        yield Attention("waiting", project.name, message, on_note("allow", note))
    for note, found in list(outcome.suspect.items())[:MAX_OF_A_KIND]:
        message = (
            f"{redact(note)} {in_words([*found])}, and is not recalled. It was synced before "
            f"memsync knew that. `{tx.paths.for_profile(on_note('edit', note))}` changes it. If it "
            "is harmless:"
        )
        yield Attention("suspect", project.name, message, on_note("allow", note))


def _about_disagreements(
    tx: Transaction, project: Project, outcome: Outcome
) -> Iterator[Attention]:
    for note in outcome.disputed[:MAX_OF_A_KIND]:
        who, name = _who_disagree(tx, project, note), handle(tx.catalog, project)
        message = f"{who} in {note}, which has both texts. To keep the newer:"
        fix = command("resolve", as_argument(note), "--keep", "newer", "--project", name)
        yield Attention("disagreement", project.name, message, fix, note=note)


def about_overrulings(tx: Transaction, project: Project, folder: Path) -> Iterator[Attention]:
    """What memsync did against a person's action lately, and how to insist.

    If it did the same to the same notes twice, only the later time is listed.
    """

    def until(one: Overruling) -> float:
        return one.time + (7 * DAY if one.kind == ROLLED_BACK else DAY)

    recent = overrulings.standing(tx.store, project.branch, project.tip, tx.clock() - 7 * DAY)
    found = [one for one in recent if until(one) > tx.clock()]
    news = [one for one in reversed(found) if _is_news(tx, one, found)]
    latest = {(one.kind, *one.notes): one for one in news}
    for one in list(latest.values())[-MAX_OF_A_KIND:]:
        name = handle(tx.catalog, project)
        fix = command("restore", "--undo", one.commit[:10], "--project", name)
        if one.kind == REFILLED and overrulings.filled_everything(tx.store, one, project.tip):
            fix = command("empty", name)
        message = _OVERRULED[one.kind].format(project=project.label, notes=some(one.notes))
        if all(map(is_local, one.notes)):
            message = message.replace("All notes", "All local files", 1)
        if one.kind == REFILLED and folders.cloud_trace_of(tx.paths, folder):
            # Insisting would delete them on the machines that have no cloud memory.
            yield Attention(one.kind, project.name, message.partition(". To ")[0], None, until(one))
        else:
            yield Attention(one.kind, project.name, message, fix, until(one))


def _is_news(tx: Transaction, one: Overruling, every: list[Overruling]) -> bool:
    if one.kind not in (DROPPED, ROLLED_BACK):
        return True
    saved = (
        blob
        for note, blob in tx.store.files(one.commit).items()
        if note != INDEX or len(one.notes) == 1
    )
    if all(reads.edited_from(tx.paths, blob) in one.replaced for blob in saved):
        return False  # its writer had read what it replaced
    several = [it for it in every if it.kind == ROLLED_BACK and len({*it.notes} - {INDEX}) > 1]
    widest = next((it for it in several if {*one.notes} <= {*it.notes}), None)
    # One note alone goes back on purpose, and is named only if that drops another machine's text.
    return widest == one if one.kind == ROLLED_BACK else widest is None


def about_failed_erasure(tx: Transaction, branch: Branch, error: Exception) -> Attention:
    project = tx.catalog.projects[tx.catalog.resolve(branch)]
    cause = (isinstance(error, OSError) and error.strerror) or type(error).__name__
    message = (
        f"What was forgotten of {project.label} could not be erased here ({cause}), and it does "
        "not sync until then. To try again:"
    )
    return Attention("failed", project.name, message, "memsync sync")


def about_unwritten(tx: Transaction, folder: Path, outcome: Outcome) -> Attention:
    notes = some([f"{note} ({reason})" for note, reason in outcome.unwritten.items()])
    message = f"In {tx.paths.shorten(folder)}, these could not be written: {notes}"
    entry = tx.registry.folders[folder]
    name = tx.registry.checkouts[entry.checkout].name
    marker = read_marker(folder)
    for note, reason in outcome.unwritten.items():
        if reason != TOO_LARGE or not (entry.branch and marker):
            continue
        own = tx.catalog.projects[tx.catalog.resolve(entry.branch)]
        if base := identities.find_base(tx.store, own.tip, marker.base_of(note)):
            project = handle(tx.catalog, own)
            fix = command("restore", as_argument(note), "--at", base[:10], "--project", project)
            advice = f"`memsync log` has both sides. To go on from this machine's {note}:"
            return Attention("unwritten", name, f"{message}. {advice}", fix)
    return Attention("unwritten", name, f"{message}. Once that is put right:", "memsync sync")


def about_failure(tx: Transaction, folder: Path, error: Exception) -> Attention:
    reason = error.strerror if isinstance(error, OSError) and error.strerror else str(error)
    entry = tx.registry.folders.get(folder)
    name = tx.registry.checkouts[entry.checkout].name if entry else None
    message = f"{tx.paths.shorten(folder)} could not be brought up to date: {redact(reason)}"
    if isinstance(error, MemsyncError):
        return Attention("failed", name, message, error.fix)
    advice = "Once that is put right:" if isinstance(error, OSError) else "To check the history:"
    return Attention("failed", name, f"{message}. {advice}", "memsync sync")


def about_failed_look(error: Exception) -> Attention:
    if isinstance(error, MemsyncError):
        return Attention("failed", None, error.message, error.fix)
    cause = (isinstance(error, OSError) and error.strerror) or type(error).__name__
    message = f"The history cannot be used ({cause}). `memsync doctor` says why. To rebuild it:"
    return Attention("failed", None, message, "memsync sync")


def about_project(tx: Transaction, project: Project) -> Iterator[Attention]:
    store, name = tx.store, project.name
    if problem := project.problem:
        yield Attention("unsafe", name, f"The project {project.label} cannot be read. {problem}")
        return
    if unsafe := store.unsafe_entries(project.tip):
        message = (
            f"The remote's {project.label} holds entries that are not notes, and are never written"
        )
        advice = f"Remove them from its branch {project.branch.name} with git"
        yield Attention("unsafe", name, f"{message}: {some(unsafe)}. {advice}")
    files = store.files(project.tip)
    index = store.read_note(files[INDEX]) if INDEX in files else b""
    is_long = len(index) > UNIT_LIMIT or index.count(b"\n") >= LINE_LIMIT
    if is_long and (lost := [entry.target for entry in unloaded_entries(decode(index) or "")]):
        review = command("review", "--project", handle(tx.catalog, project))
        advice = f"Shorten it, or archive notes with `{tx.paths.for_profile(review)}`"
        message = f"The index of {project.label} is too long. {advice}. The client no longer loads"
        yield Attention(INDEX_TOO_LONG, name, f"{message} {some(lost, 10)}")
    yield from _about_erased_notes(tx, project)
    yield from about_lost_guards(tx, project)
    # A deletion that took several passes has several records, and the last one has it all.
    deletions = sorted(project.of_kind(records.MassDeletion), key=lambda r: (r.time, len(r.notes)))
    for last in list({record.first: record for record in deletions}.values())[::-1]:
        until = last.time + 7 * DAY
        if until < tx.clock() or any(note in files for note in last.notes):
            continue
        ends = [identities.find_base(store, project.tip, end) for end in (last.first, last.last)]
        if all(ends) and _lost_text(store, last.notes, str(ends[0]), project.tip):
            commits = "..".join(dict.fromkeys(str(end)[:10] for end in ends))
            message = f"{len(last.notes)} of the {last.of} notes of {project.label} were deleted"
            fix = command("restore", "--undo", commits, "--project", handle(tx.catalog, project))
            yield Attention("mass_deletion", name, f"{message} at once. To undo that:", fix, until)


def _lost_text(store: Store, notes: tuple[str, ...], first: str, tip: str) -> bool:
    """Whether many of the deleted notes said something that no other note has taken over."""
    parents = store.commit(first).parent_ids
    before, now = store.files(str(parents[0]) if parents else None), store.files(tip)
    gone = {note: before[note] for note in notes if note in before}
    return len(notes) - len(merged_into(gone, now.values(), store.read_note)) >= MANY


def _about_erased_notes(tx: Transaction, project: Project) -> Iterator[Attention]:
    returned = {record.note: record for record in project.of_kind(records.Returned)}
    for note, back in returned.items():
        message = (
            f"{note} of {project.label}, which {back.machine} wrote, may hold the text of an "
            "erased note. To erase it too:"
        )
        until = back.time + 30 * DAY
        yield Attention("returned", project.name, message, _erasing(tx, project, note), until)


def _erasing(tx: Transaction, project: Project, note: str) -> str:
    return command("forget", handle(tx.catalog, project), "--note", as_argument(note))


def about_homes(tx: Transaction) -> Iterator[Attention]:
    """The projects that stay here until the user says where they go. With no remote, none."""
    now = tx.snapshot
    if not now.policy.remotes:
        return
    for project in tx.catalog.living():
        home, stored = now.home(project.branch), now.stored_home(project.branch)
        # One that has moved away, and that nobody works on here, is only an old copy.
        is_old_copy = stored and stored.kept == MOVED and not now.checkouts_in(project.branch)
        if home.doubt and not is_old_copy:
            name = handle(tx.catalog, project)
            keep = command("home", name, HERE)
            message = f"{project.label} stays on this machine, because {home.reason}."
            if fix := _to_sync(tx, project, home.doubt):
                message += f" `{tx.paths.for_profile(keep)}` keeps it so. To sync it:"
            elif home.doubt.name == SECRET:
                message += " It syncs once that is erased or allowed. To keep it here instead:"
            elif home.pattern:
                message += " If that is what you want:"
            else:
                send = tx.paths.for_profile(command("home", name, "REMOTE"))
                message += f" `{send}` syncs it. To keep it so:"
            yield from labelled(
                project, [Attention("home", project.name, message, fix or keep, gap="home")]
            )


def _to_sync(tx: Transaction, project: Project, doubt: Doubt) -> str | None:
    """The command that would make the project sync, if there is a safe one."""
    now, name, there = tx.snapshot, handle(tx.catalog, project), doubt.elsewhere
    if there and there.is_set_up:
        # One that has moved is sure to arrive. Another may be known only from an outdated claim.
        has_moved = (now.stored_home(project.branch) or StoredHome()).kept == MOVED
        return command("sync") if has_moved else command("home", name, there.name)
    if there:
        seen = (checkout.seen for checkout in now.checkouts_in(project.branch) if checkout.seen)
        names = (one.origin if is_network(one.origin) else one.path for one in seen)
        pattern = next(filter(None, names), "PATTERN")
        return command("remote", "add", there.name, "URL", "--for", pattern)
    if doubt.suggested and doubt.suggested in now.policy.remotes:
        return command("home", name, doubt.suggested)
    return None


def about_new_owners(tx: Transaction) -> Iterator[Attention]:
    """The checkouts whose origin went to another owner, and that share notes with the old one."""
    now = tx.snapshot
    for checkout in now.checkouts.values():
        if not (checkout.path and checkout.branch and (former := origins_given_up(checkout))):
            continue
        project = tx.catalog.projects.get(now.resolve(checkout.branch))
        others = (one for one, branch in now.everyone.items() if branch == checkout.branch)
        if project and (origin := next((o.address for o in others if o.address in former), None)):
            message = (
                f"The origin of {now.where(checkout)} now has another owner, and it still shares "
                f"its notes with a clone of {origin}. If it is a project of its own:"
            )
            fix = command("unlink", str(checkout.path))
            yield Attention("origin", project.name, message, fix, is_said_once=True)


def about_earlier_secrets(tx: Transaction) -> Iterator[Attention]:
    if not tx.registry.earlier_secrets:
        return
    for project in tx.catalog.living():
        name = handle(tx.catalog, project)
        for one in secrets.earlier_in(tx, project.branch)[:MAX_OF_A_KIND]:
            message = f"A version of {redact(one.note)} seems to hold a secret ({one.kind})"
            message += ", and was pushed. Change it." if one.pushed_to else "."
            allow = command("allow", as_argument(one.note), "--project", name)
            if redact(one.note) == one.note:  # or a command would show it
                message += f" If it is no secret, run `{tx.paths.for_profile(allow)}`."
            if one.note == INDEX or redact(one.note) != one.note:
                message += " Take it out. This then erases the project's past:"
                fix = command("forget", name, "--keep-notes")
            else:
                message += " This erases the note, with all its versions:"
                fix = _erasing(tx, project, one.note)
            yield from labelled(project, [Attention("earlier_secret", project.name, message, fix)])


def about_machines(tx: Transaction) -> Iterator[Attention]:
    found = machines.listed(tx)
    for one in found:
        if one.is_this and one.is_retired:
            message = (
                "This machine has been retired, so the others do not trust what it does. If that "
                f"is wrong, run `{command('machines', '--reinstate', one.name)}` on one of them"
            )
            yield Attention("machine", None, message)
        elif one.is_waiting and not one.is_retired:
            message = (
                f"{one.name} has an older memsync, and syncs again once that is upgraded. It goes "
                "on recording until then. If it is no longer in use:"
            )
            fix = command("machines", "--retire", machines.handle(found, one))
            yield Attention("machine", None, message, fix)
        elif one.is_silent and one.last_sync and not one.is_retired:
            day = time.strftime("%Y-%m-%d", time.localtime(one.last_sync))
            message = (
                f"{one.name} has not synced since {day}, so its newer notes are only there. Run "
                "`memsync status` on it. If it is no longer in use:"
            )
            fix = command("machines", "--retire", machines.handle(found, one))
            yield Attention("machine", None, message, fix)


def labelled(project: Project, items: Iterable[Attention]) -> Iterator[Attention]:
    return (item._replace(project_label=project.longer_name) for item in items)


def command(*arguments: str) -> str:
    return shell.join("memsync", *arguments)


def _who_disagree(tx: Transaction, project: Project, note: str) -> str:
    """The words for who disagreed, judging by the last merge that changed the note."""
    changes = ancestry.changes(tx.store, project.tip)
    merge = next((one.commit for one in changes if one.path == note and one.is_merge), None)
    sides = list(map(str, tx.store.commit(merge).parent_ids)) if merge else []
    if len({ancestry.last_change(tx.store, side, note)[1] for side in sides}) > 1:
        return "Two machines disagree"
    were_apart = sides and not ancestry.merge_bases(tx.store, *sides[:2])
    is_linked = were_apart and len(tx.catalog.family(project.branch)) > 1
    return (
        "Two checkouts that now share their notes disagree" if is_linked else "Two edits disagree"
    )


def some(names: Collection[str], most: int = 3) -> str:
    more = f" and {len(names) - most} more" if len(names) > most else ""
    return ", ".join(list(names)[:most]) + more
