"""For the commands that change notes: plan, show, ask, commit, and say how to reverse it."""

import contextlib
import sys
from collections.abc import Callable

import click

from memsync.errors import MemsyncError
from memsync.history.plans import Plan
from memsync.history.restore import NOTHING_CHANGED
from memsync.history.unrecorded import differing_on_disk
from memsync.notes.index import INDEX
from memsync.notes.remarks import remarks
from memsync.notes.text import decode
from memsync.sync.state import IN_GIT
from memsync_cli import context, reading, terminal
from memsync_cli.reading import Scope
from memsync_cli.rendering import plans as rendering
from memsync_cli.rendering.page import Page


def carry_out(
    make: Callable[[Scope], Plan],
    project: str | None,
    note: str | None,
    *,
    done: str,
    nothing: str,
    question: str | None = None,
    yes: bool = False,
    dry_run: bool = False,
    as_json: bool = False,
) -> None:
    """``done``, ``nothing`` and ``question`` may have ``{project}`` in them."""
    scope = reading.open_scope(project, note)
    plan = make(scope)
    name = plan.history.project.name
    _require_writable(scope, plan)
    page, commit, failed = Page(), None, []
    asks = bool(question and plan.edits and not (yes or dry_run))
    if question and asks:
        with contextlib.redirect_stdout(sys.stderr if as_json else sys.stdout):
            click.echo("\n".join(["This will be done:", *rendering.lines(page, plan)]))
            terminal.confirm(question.format(project=name), yes=False)
    if plan.edits and not dry_run:
        with context.changing(context.machine()) as state:
            seen = plan.edits
            scope = reading.scope_in(scope.paths, state.catalog, state.registry, project, note)
            plan = make(scope)
            if asks and plan.edits != seen:
                message = "The notes changed while you were being asked. Run the command again."
                raise MemsyncError(message, safe=NOTHING_CHANGED)
            commit = plan.commit(state.writer())
        failed = _not_written(scope, plan)
    undo = commit and scope.command(plan.history, "restore", "--undo", commit[:10])
    undo = undo and terminal.with_profile(undo)
    if as_json:
        changes = [step._asdict() for step in rendering.steps(plan)]
        terminal.show_json({"project": name, "commit": commit, "changes": changes, "undo": undo})
    elif not plan.edits:
        terminal.say(nothing.format(project=name))
    else:
        first = f"This would be done in {name}:" if dry_run else done.format(project=name)
        terminal.say(first if dry_run else f"{first}{'.' if asks else ':'}")
        for line in () if asks else rendering.lines(page, plan):
            click.echo(line)
        terminal.say(f"To reverse this: {undo}" if undo else NOTHING_CHANGED)
    for disputed in _newly_disputed(plan):
        words = ("resolve", reading.argument(disputed), "--keep", "older")
        reading.notice(
            f"{disputed} has two texts that disagree. To settle on the quoted one: "
            + terminal.with_profile(scope.command(plan.history, *words))
        )
    if failed:
        raise MemsyncError(
            f"That is recorded, but {', '.join(failed[:3])} could not be written as recorded.",
            safe="What is there was kept; it may be held as a possible secret, or read-only.",
            fix="memsync status",
        )


def _require_writable(scope: Scope, plan: Plan) -> None:
    for path, folder in scope.registry.folders.items():
        if folder.branch == plan.history.project.branch and folder.alone == IN_GIT:
            raise MemsyncError(
                f"The checkout's own git tracks {scope.paths.shorten(path)}, so memsync never "
                "writes there. Use git, or `memsync show NOTE --at WHEN > FILE`.",
                safe=NOTHING_CHANGED,
            )


def _not_written(scope: Scope, plan: Plan) -> list[str]:
    """A note that is held or cannot be replaced stays as it is on disk, and the user must know."""
    store, branch = plan.history.store, plan.history.project.branch
    tip = store.tip(branch.ref)
    notes = plan.edits.keys() - {INDEX}  # on disk, the index also has the lines of held notes
    return [
        scope.paths.shorten(path / note)
        for path, folder in scope.registry.folders.items()
        if folder.branch == branch and not folder.untracked and tip and path.is_dir()
        for note in differing_on_disk(store, tip, path, sorted(notes))
    ]


def _newly_disputed(plan: Plan) -> list[str]:
    def count(blob: str | None) -> int:
        return len(remarks(decode(plan.read(blob)) or ""))

    before = plan.before
    return [note for note, blob in plan.edits.items() if count(blob) > count(before.get(note))]
