"""``forget --note``, in a long history and among many projects, with a remote that is a path."""

import os
import subprocess
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks.load import MEMSYNC, Home, fill, note_name, note_text, sentence, write
from benchmarks.table import Table
from memsync.store import layout
from memsync.system.refs import read_refs


def erase(table: Table, directory: Path) -> None:
    short, _ = _cost(directory / "short", commits=300, projects=1)
    long, memory = _cost(directory / "long", commits=3000, projects=1)
    table.add("erase", long)
    table.add("erase-memory", memory)
    table.add("erase-commits", long / short)
    few, many = (_cost(directory / str(n), commits=300, projects=n)[0] for n in (50, 500))
    table.add("erase-projects", many / few)


def _cost(directory: Path, *, commits: int, projects: int) -> tuple[float, float]:
    """The CPU of the command and of all that it starts, and the memory of the largest of them."""
    home = Home(directory / "laptop")
    folder = home.clone(0)
    write(folder / note_name(0), note_text(0, 0))
    home.init(directory / "remote.git")
    (key,) = read_refs(home.paths.store, layout.PROJECTS)
    git = ("git", f"--git-dir={home.paths.store}")
    with subprocess.Popen([*git, "fast-import", "--quiet"], stdin=subprocess.PIPE) as importing:
        assert importing.stdin
        importing.stdin.writelines(_history(layout.PROJECTS + key, commits))
    home.run(*git, "repack", "-adfq")  # as the store's own packing would have left it
    for project in range(1, projects):
        fill(home.clone(project), project)
    home.memsync("sync")

    command = (*MEMSYNC, "forget", "project-0", "--note", note_name(0), "--yes")
    process = subprocess.Popen(command, env=home.environment, stdout=subprocess.DEVNULL)
    _, status, used = os.wait4(process.pid, 0)
    process.returncode = status
    assert status == 0 and len(list(folder.glob("*.md"))) == commits + 1
    return used.ru_utime + used.ru_stime, used.ru_maxrss * 1024


def _history(ref: str, commits: int) -> Iterator[bytes]:
    """Each commit adds a note and its line. Erasing the first note rewrites them all."""
    now, index = int(time.time()), _line(0)
    yield f"reset {ref}\nfrom {ref}^0\n".encode()
    for number in range(1, commits + 1):
        index += _line(number)
        yield (
            f"commit {ref}\nauthor laptop <memsync@localhost> {now} +0000\n"
            f"committer memsync <memsync@localhost> {now} +0000\n"
            f"data <<END\nAdd {note_name(number)}\n\nIdentity: {os.urandom(20).hex()}\nEND\n"
        ).encode()
        for name, text in ((note_name(number), note_text(0, number)), ("MEMORY.md", index)):
            yield f"M 100644 inline memory/{name}\ndata {len(text)}\n".encode() + text + b"\n"


def _line(number: int) -> bytes:
    return f"- [Note {number}]({note_name(number)}) — {sentence(number, 4)}\n".encode()


MEASURES = {"erase": erase}
