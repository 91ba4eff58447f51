"""Two machines that one tool keeps in step, and the measures that any such pair can be put to."""

import contextlib
import os
import statistics
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks import load, processes
from benchmarks.load import NOTES, Home, note_name, note_text

_AT_ONCE = 250  # changes


class Pair:
    """Notes are written on the first machine."""

    rest = 0.7  # seconds between two timed changes, so that each finds the tool at rest
    samples = 15

    def __init__(self, directory: Path, projects: int) -> None:
        self.directory = directory
        self.homes = Home(directory / "laptop"), Home(directory / "desktop")
        self.projects = projects
        self.pids: list[int] = []
        self._changes = 0
        for project in range(projects):
            load.fill(self.folder(self.homes[0], project), project)

    def folder(self, home: Home, project: int) -> Path:
        return home.paths.projects / f"project-{project}" / "memory"

    def start(self, home: Home) -> contextlib.AbstractContextManager[int]:
        raise NotImplementedError

    def branch(self, project: int) -> tuple[Path, str, str] | None:
        """The git directory, ref and path at which the project's notes are committed."""
        return None

    @contextlib.contextmanager
    def running(self) -> Iterator[None]:
        with self.start(self.homes[0]) as first, self.start(self.homes[1]) as second:
            self.pids = [first, second]
            yield

    def settle(self, seconds: float = 1) -> None:
        """See one change through, and wait for the end of whatever a start brings."""
        self.work(1)
        processes.wait_until_quiet(self.pids, seconds)

    def work(self, changes: int) -> None:
        """Edit notes across all projects, and wait for the other machine to have them."""
        at_once = min(_AT_ONCE, self.projects * NOTES)
        for done in range(0, changes, at_once):
            edits = [self._next_edit() for _ in range(min(at_once, changes - done))]
            for here, _, text in edits:
                load.write(here, text)
            for _, there, text in edits:
                processes.wait_until(lambda t=there, x=text: load.holds(t, x), str(there))

    def latency(self, project: int | None = None) -> tuple[float | None, float]:
        """The median seconds from a write to its commit, and to the other machine's disk."""
        commits, arrivals = zip(*(self.follow(project) for _ in range(self.samples)), strict=True)
        return statistics.median(commits) if all(commits) else None, statistics.median(arrivals)

    def memory(self) -> int:
        """Of the main process, on the machine where that is larger."""
        return max(map(processes.resident_bytes, self.pids))

    def cpu_during_appends(self, seconds: float = 5) -> float:
        """The share of a core, while transcripts get 200 lines a second as the client adds them."""
        files = [folder.parent / "conversation.jsonl" for folder in self.busy_folders()]
        start, before = time.monotonic(), processes.cpu_seconds(self.pids[0])
        for count in range(int(200 * seconds)):
            time.sleep(max(0, start + count / 200 - time.monotonic()))
            with files[count % len(files)].open("a") as transcript:
                transcript.write('{"type": "assistant", "text": "%s"}\n' % ("word " * 100))
        return (processes.cpu_seconds(self.pids[0]) - before) / (time.monotonic() - start)

    def busy_folders(self) -> list[Path]:
        return [self.folder(self.homes[0], project) for project in range(min(4, self.projects))]

    def _next_edit(self, project: int | None = None) -> tuple[Path, Path, bytes]:
        self._changes += 1
        project = self._changes % self.projects if project is None else project
        number = self._changes // self.projects % NOTES
        here, there = (self.folder(home, project) / note_name(number) for home in self.homes)
        return here, there, note_text(project, number, self._changes)

    def follow(
        self, project: int | None = None, every: float = 0.0005
    ) -> tuple[float | None, float]:
        """One write, after a rest. It is looked for ``every`` so many seconds."""
        time.sleep(self.rest)
        here, there, text = self._next_edit(project)
        branch = self.branch(self._changes % self.projects if project is None else project)
        tips: dict[str, float] = {}

        def has_arrived() -> bool:
            arrived = load.holds(there, text)
            if branch:
                with contextlib.suppress(FileNotFoundError):  # while the ref is packed
                    tips.setdefault((branch[0] / branch[1]).read_text(), time.perf_counter())
            return arrived

        start = time.perf_counter()
        load.write(here, text)
        processes.wait_until(has_arrived, str(there), every=every)
        arrival = time.perf_counter() - start
        for tip, seen in tips.items() if branch else ():
            note = f"{tip.strip()}:{branch[2]}/{here.name}"
            if self.homes[0].run("git", f"--git-dir={branch[0]}", "show", note) == text:
                return seen - start, arrival
        return None, arrival


def idle(pairs: list[Pair], seconds: float) -> list[tuple[float, int]]:
    """For each pair's first machine: the share of a core, and the bytes that it wrote."""

    def used() -> list[tuple[float, int]]:
        pids = [pair.pids[0] for pair in pairs]
        return [(processes.cpu_seconds(pid), processes.written_bytes(pid)) for pid in pids]

    os.sync()  # a write is counted only if its page was clean
    before = used()
    time.sleep(seconds)
    return [((a[0] - b[0]) / seconds, a[1] - b[1]) for a, b in zip(used(), before, strict=True)]
