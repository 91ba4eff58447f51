"""What the tools are given: throw-away homes, with checkouts, notes and history."""

import itertools
import os
import random
import sys
import time
from collections.abc import Iterable
from pathlib import Path

import pygit2

from benchmarks import processes
from memsync.clients.folders import slug_of
from memsync.config.paths import find_paths

NOTES = 40  # in a project, beside its index
_SYLLABLES = [consonant + vowel for consonant in "bdfgklmnprstv" for vowel in "aeiou"]
WORDS = random.Random(0).sample(list(map("".join, itertools.product(_SYLLABLES, repeat=3))), 5000)
_ZIPF = list(itertools.accumulate(1 / rank for rank in range(1, len(WORDS) + 1)))


def sentence(seed: object, words: int = 12) -> str:
    chosen = random.Random(str(seed)).choices(WORDS, cum_weights=_ZIPF, k=words)
    return " ".join(chosen).capitalize() + "."


def note_name(number: int) -> str:
    return f"note-{number}.md"


def note_text(project: int, number: int, version: object = 0) -> bytes:
    """About 700 bytes. Versions differ in their last line."""
    header = f"name: note-{number}\ndescription: {sentence((project, number), 8)}\ntype: project"
    body = sentence((number, project, "body"), 72)
    return f"---\n{header}\n---\n\n{body}\n\n{sentence((project, number, version))}\n".encode()


def write(path: Path, content: bytes) -> None:
    """As the client writes: a temp file, then a rename."""
    draft = path.with_name(f"{path.name}.tmp.1.{os.urandom(6).hex()}")
    draft.write_bytes(content)
    draft.rename(path)


def holds(path: Path, content: bytes) -> bool:
    try:
        return path.read_bytes() == content
    except FileNotFoundError:
        return False


def fill(folder: Path, project: int, notes: int = NOTES) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    for number in range(notes):
        (folder / note_name(number)).write_bytes(note_text(project, number))
    lines = (f"- [Note {n}]({note_name(n)}) — {sentence((project, n), 4)}\n" for n in range(notes))
    (folder / "MEMORY.md").write_text("".join(lines))


class Home:
    """One machine."""

    def __init__(self, path: Path) -> None:
        path.mkdir(parents=True)
        self.path = path
        self.environment = {
            "HOME": str(path),
            "PATH": os.environ["PATH"],
            "LANG": "C.UTF-8",
            "GIT_CONFIG_NOSYSTEM": "1",
        }
        self.paths = find_paths(self.environment)
        self.paths.projects.mkdir(parents=True)

    def checkout(self, project: int) -> Path:
        return self.path / "code" / f"project-{project}"

    def folder_of(self, checkout: Path) -> Path:
        return self.paths.projects / slug_of(checkout) / "memory"

    def clone(self, project: int) -> Path:
        """Make the project's checkout, in which the client has run. Returns its folder."""
        repository = pygit2.init_repository(self.checkout(project), initial_head="main")
        repository.remotes.create("origin", f"https://example.com/me/project-{project}")
        me = pygit2.Signature("me", "me@example.com", 1, 0)
        tree = repository.TreeBuilder().write()
        repository.create_commit("HEAD", me, me, f"Start {project}", tree, [])
        folder = self.folder_of(self.checkout(project))
        folder.mkdir(parents=True, exist_ok=True)
        return folder

    def run(self, *command: str | Path, cwd: Path | None = None, stdin: bytes = b"") -> bytes:
        return processes.run(command, self.environment, cwd or self.path, stdin)

    def memsync(self, *arguments: str | Path, cwd: Path | None = None, stdin: bytes = b"") -> bytes:
        return self.run(*MEMSYNC, *arguments, cwd=cwd, stdin=stdin)

    def init(self, *arguments: str | Path) -> None:
        quiet = ("--yes", "--no-service", "--no-hooks")
        self.memsync("init", *quiet, "--machine", self.path.name, *arguments)

    def add_history(
        self, repository: Path, ref: str, project: int, versions: Iterable[int]
    ) -> None:
        """A commit for each version, of each note in turn. Much quicker than recording them."""
        now = int(time.time())
        stream = [f"reset {ref}\nfrom {ref}^0\n".encode()]
        starts = [note_text(project, n).rpartition(b"\n\n")[0] for n in range(NOTES)]
        for version in versions:
            name = note_name(version % NOTES)
            text = starts[version % NOTES] + f"\n\n{sentence((project, version))}\n".encode()
            header = (
                f"commit {ref}\nauthor laptop <memsync@localhost> {now} +0000\n"
                f"committer memsync <memsync@localhost> {now} +0000\n"
                f"data <<END\nChange {name}\nEND\n"
                f"M 100644 inline memory/{name}\ndata {len(text)}\n"
            )
            stream.append(header.encode() + text)
        self.run("git", f"--git-dir={repository}", "fast-import", stdin=b"\n".join(stream))


MEMSYNC = (sys.executable, "-m", "memsync_cli")
