"""The measures of single commands. Each times the whole process, and checks its answer."""

import json
import os
from pathlib import Path

from benchmarks import load, processes
from benchmarks.load import MEMSYNC, Home
from benchmarks.processes import median_time, timed
from benchmarks.table import Table
from benchmarks.tools import Memsync
from memsync.config.settings import load_settings
from memsync.folder.marker import read_marker
from memsync.store.layout import PROJECTS
from memsync.sync.cycle import Cycle
from memsync.sync.machine import Machine
from memsync.system.git import Git


def help_text(table: Table, directory: Path) -> None:
    home = Home(directory)
    assert b"status" in home.memsync("--help")
    table.add("help", median_time(lambda: home.memsync("--help")))


def merge(table: Table, directory: Path) -> None:
    """Each side rewrites one line in 50, and they disagree on one in 500."""
    home = Home(directory)
    for row, size in (("merge", 200_000), ("merge-largest", 5 << 20)):
        base = [load.sentence(number) for number in range(size // 86)]
        for name, offset in (("base", None), ("ours", 10), ("theirs", 30)):
            lines = (
                load.sentence((name, n)) if offset and (n % 50 == offset or n % 500 == 0) else line
                for n, line in enumerate(base)
            )
            (directory / name).write_text("\n".join(lines) + "\n")
        command = ("merge-file", "--stdout", "base", "ours", "theirs")
        assert load.sentence(("theirs", 30)).encode() in home.memsync(*command)
        table.add(row, median_time(lambda c=command: home.memsync(*c), 3))


def log(table: Table, directory: Path) -> None:
    home = _recorded(directory, 1, load.NOTES)
    ref = PROJECTS + read_marker(home.folder_of(home.checkout(0))).project
    home.add_history(home.paths.store, ref, 0, range(10_000))
    home.memsync("sync")

    def ask(*options: str) -> None:
        answer = home.memsync("log", "note-7.md", *options, cwd=home.checkout(0))
        assert answer.count(b"laptop") >= 20

    table.add("log-first", timed(ask))
    table.add("log", median_time(ask))
    table.add("log-screen", median_time(lambda: ask("-n", "20")))


def unread(table: Table, directory: Path) -> None:
    """Another machine pushes 10,000 commits at once, and ``log`` runs when the service rests."""
    home, remote = Home(directory / "laptop"), directory / "remote.git"
    folder = home.clone(0)
    load.fill(folder, 0)
    home.init(remote)

    def ask() -> bytes:
        return home.memsync("log", "note-7.md", cwd=home.checkout(0))

    ask()
    with processes.running([*MEMSYNC, "run", "--managed"], home.environment, home.path) as pid:
        home.add_history(remote, PROJECTS + read_marker(folder).project, 0, range(10_000))
        note, ending = folder / load.note_name(9_999 % load.NOTES), load.sentence((0, 9_999))
        processes.wait_until(lambda: ending in note.read_text(), str(note))
        processes.wait_until_quiet([pid], 5)
        first = timed(ask)
        assert ask().count(b"laptop") >= 20
        table.add("log-unread", first / median_time(ask))


def large_folder(table: Table, directory: Path) -> None:
    def cpu_of_init(notes: int) -> float:
        home = Home(directory / str(notes))
        load.fill(home.clone(0), 0, notes)
        before = sum(os.times()[2:4])
        home.init(home.path / "remote.git")
        spent = sum(os.times()[2:4]) - before
        assert json.loads(home.memsync("status", "--json"))["notes"] == notes
        return spent

    table.add("init-large", cpu_of_init(10_000) / cpu_of_init(1000))


def search(table: Table, directory: Path) -> None:
    home = _recorded(directory, 50, 200)

    def ask() -> None:
        assert b"note-" in home.memsync("search", "--all", load.WORDS[20], load.WORDS[100])

    table.add("search-first", timed(ask))
    table.add("search", median_time(ask))


def join(table: Table, directory: Path) -> None:
    """31 pushes, since the 32nd would put all their bundles into one."""
    pair = Memsync(directory, 50)
    first, second = pair.homes
    first.init(pair.remote, "--encrypt")
    machine = Machine(first.paths, load_settings(first.paths.settings), Git(first.environment))
    cycle = Cycle(machine)
    for project in range(30):
        first.add_history(first.paths.store, pair.branch(project)[1], project, range(334))
        cycle.run()
    table.add("join", timed(lambda: second.init(pair.remote, "--key-file", first.paths.key)))
    note = pair.folder(second, 29) / load.note_name(333 % load.NOTES)
    assert load.sentence((29, 333)) in note.read_text()


def _recorded(directory: Path, projects: int, notes: int) -> Home:
    home = Home(directory / "laptop")
    for project in range(projects):
        load.fill(home.clone(project), project, notes)
    home.init()
    return home


MEASURES = {"unread": unread, "large-folder": large_folder, "help": help_text} | {
    measure.__name__: measure for measure in (merge, log, search, join)
}
