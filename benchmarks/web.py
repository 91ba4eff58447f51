"""How soon the pages of ``memsync ui`` answer, with 10,000 notes and 10,000 commits."""

import contextlib
import subprocess
import sys
import time
import urllib.request
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from urllib.parse import urlsplit

from benchmarks import load, processes
from benchmarks.load import MEMSYNC, Home
from benchmarks.processes import median_time, timed
from benchmarks.table import Table, seconds
from memsync.folder.marker import read_marker
from memsync.store.layout import PROJECTS

_SIZE = 10_000


def ui(table: Table, directory: Path) -> None:
    """In 50 projects."""
    first, usual, changed = _slowest_pages(directory, 50)
    table.add("ui-first", first)
    table.add("ui", usual)
    table.add("ui-changed", changed)


def ui_one_project(table: Table, directory: Path) -> None:
    _, usual, changed = _slowest_pages(directory, 1)
    table.add("ui-one", usual)
    table.add("ui-one-changed", changed)


def _slowest_pages(directory: Path, projects: int) -> tuple[float, float, float]:
    """Until all have answered once; later; and as the first page after a note has changed."""
    home = _filled(directory, projects)
    folder = home.folder_of(home.checkout(0))
    key, word = read_marker(folder).project, load.WORDS[40]
    pages = {  # each with what it must show
        "/": "10,000 notes",
        f"/projects/{key}": "note-7.md",
        f"/notes/{key}/note-7.md": "Versions",
        f"/changes/{key}/note-7.md": "<ins>",
        f"/authors/{key}/note-7.md": "laptop",
        f"/edit/{key}/note-7.md": "name: note-7",
        "/timeline": "<ins>",
        f"/search?q={word}": f"<mark>{word}",
        "/review": "Review",
    }
    browser = urllib.request.build_opener(
        urllib.request.ProxyHandler({}), urllib.request.HTTPCookieProcessor()
    )
    with processes.running([*MEMSYNC, "run"], home.environment, home.path) as service:
        processes.wait_until_quiet([service], 3)
        with _serving(home) as (pid, address):

            def ask(page: str) -> None:
                with browser.open(f"http://{urlsplit(address).netloc}{page}") as answer:
                    assert pages[page] in answer.read().decode(), page

            first = timed(lambda: [browser.open(address).close(), *map(ask, pages)])
            usual, changed = {}, {}
            for page in pages:
                processes.wait_until_quiet([service, pid], 0.3)
                usual[page] = median_time(partial(ask, page))
                load.write(folder / "note-7.md", load.note_text(0, 7, time.time()))
                processes.wait_until_quiet([service, pid], 0.3)
                changed[page] = timed(partial(ask, page))
                print(
                    f"  {page}: {seconds(usual[page])}, {seconds(changed[page])}", file=sys.stderr
                )
    return first, max(usual.values()), max(changed.values())


def _filled(directory: Path, projects: int) -> Home:
    home = Home(directory / "laptop")
    for project in range(projects):
        load.fill(home.clone(project), project, _SIZE // projects)
    home.init()
    for project in range(projects):
        ref = PROJECTS + read_marker(home.folder_of(home.checkout(project))).project
        home.add_history(home.paths.store, ref, project, range(1, 1 + _SIZE // projects))
    home.memsync("sync")
    return home


@contextlib.contextmanager
def _serving(home: Home) -> Iterator[tuple[int, str]]:
    """Yields its process id and its address."""
    command = [*MEMSYNC, "ui", "--no-open"]
    with subprocess.Popen(
        command, env=home.environment, cwd=home.path, stdout=subprocess.PIPE, text=True
    ) as server:
        try:
            yield server.pid, server.stdout.readline().strip()
        finally:
            server.terminate()


MEASURES = {"ui": ui, "ui-one-project": ui_one_project}
