"""The measures of running services: memsync and its peers, on the same load."""

import contextlib
import shutil
import time
from collections.abc import Collection
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks import load, pairs, processes
from benchmarks.pairs import Pair
from benchmarks.table import ANNEX, DEFAULT, FASTEST, MEMSYNC, Table
from benchmarks.tools import Annex, Memsync, Syncthing
from memsync.config.settings import change_settings

MEASURES = (
    *("init", "latency", "ssh", "idle", "memory"),
    *("appends", "growth", "rename", "history", "syncthing-default"),
)
_A_DAY = 500  # changes
_IDLE = 31  # seconds, so that memsync polls its remote once


class Peers(NamedTuple):
    syncthing: str | None
    annex: bool
    sshd: Any  # the tests' server, or None


def measure(
    table: Table, wanted: Collection[str], directory: Path, projects: int, peers: Peers
) -> None:
    ours = Memsync(directory / "memsync", projects)
    table.add("init", ours.first_sync(), projects)
    with contextlib.ExitStack() as stack:
        tools: dict[str, Pair] = {}
        if peers.syncthing and {*wanted} - {"ssh", "growth", "rename", "history"}:
            tools[FASTEST] = syncthing = Syncthing(directory / "st", projects, peers.syncthing)
            start = time.perf_counter()
            with syncthing.running():
                syncthing.wait_for_first_sync()
                table.add("init", time.perf_counter() - start, projects, FASTEST)
            # With its shortest delay, it can keep a core busy until it is restarted.
            stack.enter_context(syncthing.running())
            syncthing.settle()
        if peers.annex and {"latency", "ssh", "idle", "appends", "memory"} & {*wanted}:
            url, ssh = peers.sshd.url(directory / "annex"), peers.sshd.ssh_command
            tools[ANNEX] = Annex(directory / "annex", projects, url, ssh)
            stack.enter_context(tools[ANNEX].running())
            tools[ANNEX].settle()
        if {*wanted} - {"init", "ssh", "history", "syncthing-default"}:
            stack.enter_context(ours.running())
            ours.settle()
            tools = {MEMSYNC: ours} | tools
        _side_by_side(table, wanted, tools, projects)
        _alone(table, wanted, ours)
    if "syncthing-default" in wanted and FASTEST in tools:
        syncthing.configure(fastest=False)
        with syncthing.running():
            processes.wait_until_quiet(syncthing.pids, 2)
            table.add("path", syncthing.latency()[1], projects, DEFAULT)
    if "history" in wanted:
        _after_a_long_history(table, ours)
    if "ssh" in wanted and peers.sshd:
        for home in ours.homes:
            url, ssh = peers.sshd.url(ours.remote), peers.sshd.ssh_command
            change_settings(home.paths.settings, remote=url, ssh_command=ssh)
        with ours.running():
            ours.settle()
            table.add("ssh", ours.latency()[1], projects)


def _side_by_side(
    table: Table, wanted: Collection[str], tools: dict[str, Pair], projects: int
) -> None:
    """One tool works at a time, while the others rest."""
    for tool, pair in tools.items():
        if "latency" in wanted or ("ssh" in wanted and tool == ANNEX):
            commit, arrival = pair.latency()
            table.add("commit", commit, projects, tool)
            table.add("ssh" if tool == ANNEX else "path", arrival, projects, tool)
    if "idle" in wanted:
        time.sleep(_IDLE)  # the first poll after a push stores its time, once
        processes.wait_until_quiet([pid for pair in tools.values() for pid in pair.pids], 3)
        for tool, (cpu, written) in zip(tools, pairs.idle([*tools.values()], _IDLE), strict=True):
            table.add("idle", cpu, projects, tool)
            table.add("idle-writes", written, projects, tool)
    for tool, pair in tools.items():
        if "memory" in wanted:
            pair.work(_A_DAY)
            processes.wait_until_quiet(pair.pids, 2.5)
            table.add("memory", pair.memory(), projects, tool)
        if "appends" in wanted:
            counting = pair.counting_passes if isinstance(pair, Memsync) else contextlib.nullcontext
            with counting() as passes:
                table.add("appends", pair.cpu_during_appends(), projects, tool)
            table.add("appends-passes", None if passes is None else len(passes), projects, tool)
            processes.wait_until_quiet(pair.pids, 1)


def _alone(table: Table, wanted: Collection[str], ours: Memsync) -> None:
    home, projects = ours.homes[0], ours.projects
    if "growth" in wanted:
        if "memory" not in wanted:
            ours.work(_A_DAY)
            processes.wait_until_quiet(ours.pids, 2.5)
        before = ours.memory()
        ours.work(10_000 - _A_DAY)
        processes.wait_until_quiet(ours.pids, 3)
        table.add("memory-growth", ours.memory() / before, projects)
        on_disk = sum(path.stat().st_blocks * 512 for path in home.paths.store.rglob("*"))
        table.add("store", on_disk, projects)
    if "rename" in wanted:
        checkout = home.checkout(projects - 1)
        renamed = checkout.with_name("renamed")
        index = home.folder_of(renamed) / "MEMORY.md"  # which is written last
        checkout.rename(renamed)
        wait = processes.timed(lambda: processes.wait_until(index.exists, str(index)))
        table.add("rename", wait, projects)
        renamed.rename(checkout)
        processes.wait_until_quiet(ours.pids, 1)


def _after_a_long_history(table: Table, ours: Memsync) -> None:
    """One project gets 100,000 commits, and is timed against another in the same store."""
    first = ours.homes[0]
    packs = ours.remote / "objects" / "pack"
    known = set(packs.iterdir())
    first.add_history(ours.remote, ours.branch(0)[1], 0, range(100_000))
    for home in ours.homes:  # as if they had fetched it bit by bit
        for file in set(packs.iterdir()) - known:
            shutil.copy(file, home.paths.store / "objects" / "pack")
    with ours.running():
        for home in ours.homes:
            note = ours.folder(home, 0) / load.note_name(99_999 % load.NOTES)
            ending = load.sentence((0, 99_999)).encode()
            processes.wait_until(lambda n=note, e=ending: e in n.read_bytes(), str(note))
        ours.settle()
        short, long = ours.latency(1), ours.latency(0)
    table.add("commit-history", long[0] / short[0], ours.projects)
    table.add("path-history", long[1] / short[1], ours.projects)
