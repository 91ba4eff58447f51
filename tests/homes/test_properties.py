"""Random settings, checkouts and faults: what must stay here does, and `init` lists what goes.

The tables say by hand which pattern covers which checkout, so the judge shares no code with
memsync. MEMSYNC_SEEDS=500 tells more stories.
"""

import contextlib
import io
import os
import random
import re
import shlex
import shutil
import subprocess
from dataclasses import dataclass, field
from unittest import mock

import pytest

from memsync.projects import homes
from memsync.setup import preview
from memsync_cli import app
from support.sshd import program
from support.world import MEMSYNC, Checkout, git

pytestmark = pytest.mark.ci

SEEDS = range(int(os.environ.get("MEMSYNC_SEEDS", 9)))
ACME, BANK = "example.com/acme", "dev.azure.com/bank"
WORK, CLIENT = "~/work", "~/Müller"
PATTERNS = [ACME, BANK, WORK, CLIENT]
# Each with the patterns that cover it.
PARENTS = [
    ("code", []),
    ("src", []),
    ("work", [WORK]),
    ("Work/old", [WORK]),
    ("Mu\u0308ller", [CLIENT]),
]
REMOTES = [
    ({}, []),
    ({"origin.url": "git@example.com:me/{}.git"}, []),
    ({"origin.url": "https://example.com/acme-fans/{}"}, []),
    ({"origin.url": "https://Example.com/ACME/{}.git"}, [ACME]),
    ({"origin.url": "ex:acme/{}"}, [ACME]),
    ({"origin.url": "git@example.com:me/{}", "upstream.url": "git@example.com:acme/{}"}, [ACME]),
    ({"backup.url": "/mnt/{}", "backup.pushurl": "git@ssh.dev.azure.com:v3/bank/web/{}"}, [BANK]),
]
WITHOUT_ROOTS_RIGHTS = [
    f"--{s}=-dac_override,-dac_read_search" for s in ("bounding-set", "inh-caps")
]


@dataclass(eq=False)
class Place:
    """A checkout, and the truth about it."""

    checkout: Checkout
    remote: tuple
    by_path: set
    family: list  # its clones and what was linked to them, itself included
    was_read: bool = False
    notes: set = field(default_factory=set)


class Story:
    def __init__(self, world, seed):
        self.world, self.random = world, random.Random(seed)
        self.host = world.host("laptop", remote=False)
        (self.host.home / ".gitconfig").write_text('[url "git@example.com:"]\ninsteadOf = ex:\n')
        self.settings = {"local_only": [], "exclude": [], "sync": []}
        self.new_projects = self.random.choice(["sync", "sync", "sync", "local_only"])
        self.host.configure(new_projects=self.new_projects)
        self.places, self.forbidden, self.failing, self.pushed = [], [], [], set()

    def tell(self):
        for _ in range(4):
            self.add_checkout()
        if self.random.random() < 0.5:
            self.run("sync")
            self.link()
        self.add_checkout()
        self.change_settings()
        self.change_faults()
        self.init()
        for _ in range(2):
            self.add_checkout()
            self.write(self.random.choice(self.places))
            self.random.choice([self.change_settings, self.change_faults])()
            self.run("sync")
            self.judge()
        self.release_everything()

    def add_checkout(self):
        name, (parent, by_path) = f"p{len(self.places)}", self.random.choice(PARENTS)
        kind = self.random.choice(["new", "new", "new", "clone", "clone", "orphan"])
        sources = [place for place in self.present() if place.checkout.path not in self.troubled()]
        source = self.random.choice(sources) if kind == "clone" and sources else None
        config, by_origin = source.remote if source else self.random.choice(REMOTES)
        config = {key: url.format(name) for key, url in config.items()}
        checkout = self.host.checkout(f"{parent}/{name}", clone=source and source.checkout).open()
        for key, url in config.items():
            git(checkout.path, "config", f"remote.{key}", url)
        if kind == "orphan":
            shutil.rmtree(checkout.path)
        place = Place(checkout, (config, by_origin), set(by_path), source.family if source else [])
        place.family.append(place)
        self.places.append(place)
        for _ in range(self.random.choice([0, 1] if source else [1, 2])):
            self.write(place)

    def write(self, place):
        note = f"note-{sum(len(one.notes) for one in self.places)}-of-{place.checkout.path.name}"
        place.checkout.write(f"{note}.md", f"{note} {self.random.randbytes(16).hex()}\n")
        place.notes.add(note)

    def link(self):
        one, other = (self.random.choice(self.present() or self.places) for _ in range(2))
        if one.family is not other.family:
            self.run("link", "--yes", one.checkout.folder, other.checkout.folder)
            family = one.family + other.family
            for place in family:
                place.family = family

    def change_settings(self):
        self.settings = {
            "local_only": self.random.sample(PATTERNS, self.random.choice([0, 1, 1, 2])),
            "exclude": self.random.sample(PATTERNS, self.random.choice([0, 0, 1])),
            "sync": self.random.sample([*PATTERNS, "~/code", "~/src"], 3),
        }
        self.host.set_patterns(**self.settings)

    def change_faults(self):
        self.forbidden, self.failing = [], []
        for path in (place.checkout.path for place in self.present()):
            roll = self.random.random()
            if roll < 0.1:
                self.forbidden.append((path, self.random.choice([".", ".git", ".git/config"])))
            elif roll < 0.25:
                self.failing.append(path)

    def present(self):
        return [place for place in self.places if place.checkout.path.exists()]

    def troubled(self):
        return {*dict(self.forbidden), *self.failing}

    def run(self, *arguments):
        """In this process, unless root has to give up its right to read everything."""
        arguments = list(map(str, arguments))
        print("memsync", *arguments, self.settings, self.forbidden, self.failing)
        with self.faults() as environment:
            if self.forbidden and os.geteuid() == 0:
                command = [program("setpriv"), *WITHOUT_ROOTS_RIGHTS, *MEMSYNC, *arguments]
                done = subprocess.run(command, env=environment, capture_output=True, text=True)
                if done.stderr.startswith("setpriv:"):
                    pytest.skip(done.stderr)
                code, text = done.returncode, done.stdout + done.stderr
            else:
                with (
                    mock.patch.dict(os.environ, environment, clear=True),
                    contextlib.redirect_stdout(io.StringIO()) as output,
                    pytest.raises(SystemExit) as ended,
                ):
                    app.run(arguments)
                code, text = ended.value.code, output.getvalue()
        assert not code, text
        return text

    @contextlib.contextmanager
    def faults(self):
        environment = dict(self.host.environment)
        if self.failing:
            stand_in = self.world.directory / "bin/git"
            stand_in.parent.mkdir(exist_ok=True)
            cases = "|".join(f"*/{path.name}/.git*" for path in self.failing)
            stand_in.write_text(
                f'#!/bin/sh\ncase "$*" in {cases}) echo "xcrun: error" >&2; exit 1;; esac\n'
                f'exec {shlex.quote(shutil.which("git"))} "$@"\n'
            )
            stand_in.chmod(0o755)
            environment["PATH"] = f"{stand_in.parent}:{environment['PATH']}"
        try:
            for path, part in self.forbidden:
                (path / part).chmod(0)
            yield environment
        finally:
            for path, part in self.forbidden:
                (path / part).chmod(0o700)
        for place in self.present():
            place.was_read |= place.checkout.path not in self.troubled()

    def init(self):
        command = ("init", self.world.remote, "--no-service", "--no-hooks")
        text = self.run(*command, "--dry-run")
        assert self.world.everything_pushed() == ""
        leaving = re.search(r"(?m)^To be uploaded.*\n((?:  .*\n)*)", text)
        listed = re.findall(r"(?m)^    (\S+) \((\d+) note", leaving[1] if leaving else "")
        self.run(*command, "--yes")
        self.judge()
        witness = self.world.host("witness")  # it has nothing but what the remote got
        witness.sync()
        received = [(project.name, project.notes) for project in witness.projects()]
        assert self.by_family(listed) == self.by_family(received), "the list is wrong"
        assert sum(int(notes) for _, notes in listed) == len(self.pushed), "the list is wrong"

    def by_family(self, projects):
        """Checkouts that become one project give it the name of any of them."""
        first = {p.checkout.path.name: p.family[0].checkout.path.name for p in self.places}
        return sorted((first[name], int(notes)) for name, notes in projects)

    def on_the_remote(self):
        return set(re.findall(r"note-\d+-of-p\d+", self.world.everything_pushed()))

    def judge(self):
        """What the remote has gained, by the truth and then by memsync's own answer."""
        gained = self.on_the_remote() - self.pushed
        for place in self.places:
            if place.notes & gained:
                assert not (why := self.why_it_stays(place)), f"{place.notes} leaked, despite {why}"
                assert place.checkout.home().remote, f"{place.notes} went outside their home"
        self.pushed |= gained

    def why_it_stays(self, place):
        has_synced = any(one.notes & self.pushed for one in place.family)
        covering = set(place.by_path)
        # An origin that nobody could ever read cannot take back a home that a project has.
        if place.was_read or not has_synced:
            covering.update(place.remote[1])
        if covering.intersection(self.settings["local_only"]):
            return "local_only"
        # What was recorded before `exclude` belongs to a project that another clone may sync.
        is_shared = has_synced and len(place.family) > 1
        if covering.intersection(self.settings["exclude"]) and not is_shared:
            return "exclude"
        names = {
            name
            for one in place.family
            for name in (*one.by_path, *one.remote[1], f"~/{one.checkout.path.parent.name}")
        }
        if self.new_projects == "local_only" and not has_synced:
            return None if names.intersection(self.settings["sync"]) else "new_projects"
        return None

    def release_everything(self):
        """Keeping everything here for good would pass every other check."""
        self.forbidden, self.failing = [], []
        self.host.set_patterns(local_only=[], exclude=[], sync=["~"])
        self.host.sync()
        assert self.on_the_remote() == {note for place in self.places for note in place.notes}


@pytest.mark.parametrize("seed", SEEDS)
def test_the_remote_gets_what_init_lists_and_nothing_that_must_stay_here(world, seed):
    Story(world, seed).tell()


def test_a_bug_that_takes_an_unknown_origin_for_none_is_found(world, monkeypatch):
    monkeypatch.setattr(homes, "_why_origin_is_unknown", lambda members: None)
    with pytest.raises(AssertionError, match="leaked"):
        Story(world, seed=5).tell()


def test_a_bug_that_lists_what_stays_as_uploaded_is_found(world, monkeypatch):
    monkeypatch.setattr(preview, "STAYS", preview.UPLOADED)
    with pytest.raises(AssertionError, match="the list is wrong"):
        Story(world, seed=0).tell()
