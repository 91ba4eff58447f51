"""Showing what ``init`` or ``remote add`` is about to do, asking, and telling of each step."""

import sys
from collections.abc import Iterable
from dataclasses import replace
from itertools import groupby
from pathlib import Path
from typing import Any

import click

from memsync.api import setup
from memsync.errors import MemsyncError
from memsync_cli import terminal
from memsync_cli.commands.status import show_attention
from memsync_cli.terminal import say

ON_OTHER_MACHINES = "A machine that lacks the new remote keeps its notes to itself."
_LEAVE_OUT, _ADD = "leave some out", "add more"
_EXTRAS = {
    "user_memory": "your own CLAUDE.md and rules",
    "local_files": "each checkout's CLAUDE.local.md",
    "handoffs": "handoffs, with your latest prompts, to go on at another machine",
}
_LARGEST_KEY = 1 << 16

keep_copy_option = click.option(
    "--keep-copy", is_flag=True, help="Do not erase what moves from the remote that it had."
)


def key_from(key_file: str | None) -> str | None:
    if key_file is None:
        return None
    is_piped = key_file == "-"
    return setup.read_key(
        sys.stdin.buffer.read(_LARGEST_KEY) if is_piped else Path(key_file).expanduser()
    )


def show(proposal: setup.Proposal, *, can_choose: bool = False) -> None:
    plan, paths, url = proposal.plan, proposal.paths, proposal.url
    if plan.create:
        say(f"There is no repository at {plan.create}, so one will be created.")
    if proposal.found is not None:
        items = proposal.found.items
        leaving = [item for item in items if item.fate in (setup.UPLOADED, setup.THERE)]
        staying = [item for item in items if item.fate == setup.STAYS]
        uploaded = "uploaded, encrypted," if plan.key else "uploaded"
        _show_items(f"To be {uploaded} to {url}, with all history:", leaving)
        _show_items(f"To arrive from {url}:", proposal.found.arriving, remarks=False)
        if plan.name != setup.DEFAULT:  # the rest is not this remote's business
            staying, items = [item for item in staying if item.doubt], []
        _show_items("To be recorded on this machine only:", staying)
        _show_items("Excluded:", [item for item in items if item.fate == setup.EXCLUDED])
        if leaving and not can_choose:
            say(f"To keep some here, first put them in {paths.shorten(paths.settings)}, as in")
            say('  local_only: ["github.com/acme", "~/private"]')
        elif url and not leaving:
            say(f"There is nothing to upload to {url} yet.")
        elif not (url or items):
            say(f"There are no notes in {paths.shorten(paths.projects)} yet.")
    if proposal.leaves:
        left = " or ".join(proposal.leaves)
        say(f"What moves no longer syncs through {left}. {ON_OTHER_MACHINES}")
    for warning in proposal.warnings:
        say(f"! {warning}")


def reconsider(proposal: setup.Proposal, wishes: setup.Wishes) -> setup.Wishes | None:
    """Ask at a terminal. Returns what the user wants instead, or None once they agree."""
    is_first = bool(proposal.url) and not proposal.before.all_remotes
    settings = proposal.plan.settings
    are_on = settings.user_memory, settings.local_files, settings.handoffs != "local"
    extras = [name for name, is_on in zip(_EXTRAS, are_on, strict=True) if not is_on]
    if not (proposal.needs_consent or is_first or wishes.local_only):
        if extras and proposal.url:
            options = {name: f"--{name.replace('_', '-')}" for name in extras}
            say("Not synced, unless you give `init` its option:")
            say(*(f"  {options[name]:14} {_EXTRAS[name]}" for name in extras))
        return None
    uploaded = [it for it in proposal.items or () if it.fate == setup.UPLOADED and it.patterns]
    uploaded.sort(key=lambda item: item.name)
    answers = ["yes", "no"]
    if uploaded:
        answers.append(_LEAVE_OUT)
    if extras:
        answers.append(_ADD)
        say("Not synced, unless you add them:", *(f"  {_EXTRAS[name]}" for name in extras))
    answer = terminal.choose("Go ahead?", tuple(answers), default="no", interrupted="no")
    if answer == _LEAVE_OUT:
        labels = [f"{item.name} ({item.patterns[0]})" for item in uploaded]
        are_paths = {item.patterns[0].startswith(("~", "/")) for item in uploaded}
        if True in are_paths:
            say("A directory stays with all that is below it. A machine that syncs it goes on.")
        if False in are_paths:
            say("If another machine syncs one of these origins, it stops and asks.")
        staying = [uploaded[at] for at in terminal.pick("Which stay on this machine?", labels)]
        patterns = [pattern for item in staying for pattern in item.patterns]
        return replace(wishes, local_only=(*wishes.local_only, *patterns))
    if answer == _ADD:
        labels = [_EXTRAS[name] for name in extras]
        added: dict[str, Any] = {extras[at]: True for at in terminal.pick("Which sync?", labels)}
        return replace(wishes, **added)
    if answer == "no":
        raise terminal.stopped()
    return None


def ask(proposal: setup.Proposal, *, yes: bool, has_agreed: bool = False) -> bool:
    """Returns only if the user agrees, and then whether to leave word on the former address."""
    if proposal.needs_consent and not has_agreed:
        terminal.confirm("Go ahead?", yes=yes)
    question = f"Leave word on {proposal.word_for}, so that the other machines stop pushing there?"
    return bool(proposal.word_for) and terminal.agrees(question, yes=yes)


def tell(steps: Iterable[setup.Step]) -> list[MemsyncError]:
    """Returns the errors, which are to be shown last."""
    errors = []
    for step in steps:
        if isinstance(step, MemsyncError):
            errors.append(step)
        elif isinstance(step, setup.Done):
            say(f"✓ {step.what}")
        else:
            show_attention([step])
    return errors


def show_next(proposal: setup.Proposal) -> None:
    name = proposal.plan.name
    if proposal.next_machine is None and proposal.plan.settings.remotes:
        say("", "What no remote is for stays on this machine. To sync that too:")
    elif proposal.next_machine is None:
        say("", "History stays on this machine. To sync it, make a private git repository:")
    elif proposal.plan.key:
        which = "" if name == setup.DEFAULT else f" {name}"
        export = terminal.with_profile(f"memsync key export{which} > key.txt")
        say("", f"For your next machine, run `{export}` here, and there:")
    else:
        say("", "On your next machine, run:")
    say(f"  {terminal.with_profile(proposal.next_machine or 'memsync init REMOTE')}")


def _show_items(title: str, items: list[setup.Previewed], *, remarks: bool = True) -> None:
    if items:
        say(title)
    ordered = sorted(items, key=lambda item: (not item.owner, item.owner, item.name))
    for owner, group in groupby(ordered, lambda item: item.owner):
        say(f"  {owner or 'no origin on a host'}")
        for item in group:
            contents = terminal.count(item.notes, "note")
            if item.local_files:
                contents += f" and {terminal.count(item.local_files, 'local file')}"
            if item.held:
                contents += f", of which {item.held} held back as a possible secret"
            line = f"    {item.name} ({contents})"
            if remarks and item.fate == setup.THERE:
                line += ", already there"
            if item.moves_from:
                line += f", moves from {item.moves_from}"
            if item.doubt:
                line += f", because {item.doubt}"
            say(line)
