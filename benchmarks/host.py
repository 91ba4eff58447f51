"""Syncing through a real git host, over ssh and over https, with and without a conversation."""

import contextlib
import json
import random
import statistics
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from typing import Any

from benchmarks import processes
from benchmarks.hooks import PROJECTS, Conversation
from benchmarks.table import Table
from benchmarks.tools import Memsync
from memsync.service.loop import TICK
from memsync.service.network import PUSHES_A_MINUTE, QUICK_POLL
from memsync.service.triggers import INTERVALS, Task

HOW = "micromamba create -p .cache/gitea -c conda-forge gitea"
_SCHEMES = ("ssh", "https")
_MINUTES = 3


def host(table: Table, directory: Path) -> None:
    from support.gitea import gitea

    directory.mkdir()
    with gitea() as server, contextlib.ExitStack() as stack, ThreadPoolExecutor() as threads:
        pairs = list(threads.map(lambda one: _pair(server, directory / one, one), _SCHEMES))
        trace = _trace(Path(server.directory))
        for pair in pairs:
            stack.enter_context(pair.running())
        time.sleep(TICK + 1)  # the service checks its store five seconds after it starts
        processes.wait_until_quiet([pid for pair in pairs for pid in pair.pids], 2)
        table.add("host-idle", _load(trace, pairs, INTERVALS[Task.FETCH])[0], PROJECTS)
        for home in (home for pair in pairs for home in pair.homes):
            conversation = Conversation(home, 0)
            conversation.send("SessionStart", source="startup")
            conversation.send("UserPromptSubmit", prompt="move the deploy")
        time.sleep(TICK + 1)
        times: dict[str, list[float]] = {scheme: [] for scheme in _SCHEMES}
        loads = []
        for minute in range(_MINUTES):
            for _ in range(PUSHES_A_MINUTE):
                for scheme, pair in zip(_SCHEMES, pairs, strict=True):
                    pair.rest = random.uniform(0, QUICK_POLL)  # so that no write follows a poll
                    times[scheme].append(pair.follow(every=0.01)[1])
            if minute + 1 < _MINUTES:  # until each may push as often again
                time.sleep(QUICK_POLL)
                loads.append(_load(trace, pairs, 58))
    for scheme, seconds in times.items():
        table.add(f"host-{scheme}", statistics.median(seconds), PROJECTS)
    table.add("host-worst", max(map(max, times.values())), PROJECTS)
    for row, figures in zip(("host-active", "host-cpu"), zip(*loads, strict=True), strict=True):
        table.add(row, statistics.mean(figures), PROJECTS)


def _pair(server: Any, directory: Path, scheme: str) -> Memsync:
    from support.gitea import Hosted

    pair = Memsync(directory, PROJECTS)
    hosted = Hosted(server, directory / "hosted")
    for home in pair.homes:
        home.environment["GIT_SSL_CAINFO"] = str(server.certificate)
        home.init(hosted.url(scheme), "--ssh-command", hosted.ssh_command)
        home.memsync("hooks", "install")
    return pair


def _trace(gitea: Path) -> Path:
    """Gitea runs git for each request that it serves, and git notes each run in this file."""
    trace = gitea / "trace"
    with (gitea / "data/home/.gitconfig").open("a") as config:
        config.write(f"[trace2]\neventTarget = {trace}\n")
    return trace


def _load(trace: Path, pairs: list[Memsync], seconds: float) -> tuple[float, float]:
    """Of one machine: its requests an hour and its share of a core, by the dearer way for each."""

    def used() -> list[tuple[int, float]]:
        starts = (line for line in trace.read_text().splitlines() if '"event":"start"' in line)
        commands = [" ".join(json.loads(line)["argv"]) for line in starts]
        over_https = ["--stateless-rpc" in one for one in commands if "upload-pack" in one]
        return [
            (over_https.count(scheme == "https"), sum(map(processes.cpu_seconds, pair.pids)))
            for scheme, pair in zip(_SCHEMES, pairs, strict=True)
        ]

    before = used()
    time.sleep(seconds)
    spent = [(now[0] - then[0], now[1] - then[1]) for now, then in zip(used(), before, strict=True)]
    assert all(requests for requests, _ in spent), "the host's trace shows no request"
    requests, cpu = (max(figures) / 2 / seconds for figures in zip(*spent, strict=True))
    return requests * 3600, cpu


MEASURES = {"host": host}
