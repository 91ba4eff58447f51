"""Random stories of machines with different remotes and patterns: no note is on a wrong remote.

Each note has its owner's name in it, so the judge needs to know nothing of memsync's rules. Nobody
answers a question. MEMSYNC_SEEDS=500 tells more stories.
"""

import os
import random
import re
import shutil

import pytest

from memsync.config.settings import RemoteSettings, load_settings
from memsync.projects import decisions, homes
from support.remotes import Repository
from support.world import Checkout, git

pytestmark = pytest.mark.ci

SEEDS = range(int(os.environ.get("MEMSYNC_SEEDS", 6)))
# Each owner's origins, and the ways in which a user may write a pattern for them.
OWNERS = {
    "me": (["git@example.com:me/{}.git"], []),
    "acme": (
        ["git@git.acme.example:web/{}.git", "https://git.acme.example/data/{}"],
        ["git.acme.example", "*.acme.example"],
    ),
    "globex": (["https://example.com/globex/{}"], ["example.com/globex", "example.com/globex/*"]),
    "bank": (["git@example.com:friend/bank-{}.git"], ["example.com/friend/bank-*"]),
}
CUSTOMERS = ["acme", "globex", "bank"]


class Story:
    def __init__(self, world, seed):
        self.world, self.random = world, random.Random(seed)
        self.hosts = [world.host(name) for name in ("laptop", "workstation", "server")]
        self.remotes = {name: Repository(world, name) for name in ("acme", "globex")}
        self.checkouts = {}  # each with its owner
        self.count = 0

    def tell(self, only=None):
        first = self.add(self.hosts[0], "me")
        for customer in CUSTOMERS:
            for host in self.random.sample(self.hosts, self.random.choice([1, 1, 2])):
                self.draw_boundary(host, customer)
        self.world.sync(*self.hosts)
        steps = [self.start] * 4 + [self.clone, self.write, self.fork, self.change_origin]
        steps += [self.replace, self.contain, self.remove_remote, self.learn, self.claim]
        for _ in range(10):
            host, step = self.random.choice(self.hosts), self.random.choice(steps)
            step = getattr(self, only) if only else step
            print(host.name, step.__name__)
            step(host)
            host.sync()
            self.judge()
        self.world.sync(*self.hosts)
        self.judge()
        # Keeping everything here for good would pass every other check.
        assert first in self.world.everything_pushed()

    def draw_boundary(self, host, customer):
        settings, pattern = load_settings(host.paths.settings), self.pattern(customer)
        if customer in self.remotes and self.random.random() < 0.8:
            remote = RemoteSettings(customer, self.remotes[customer].url, (pattern,))
            host.configure(remotes=settings.with_remote(remote).remotes)
        else:
            name = self.random.choice(["local_only", "exclude"])
            host.set_patterns(**{name: [*getattr(settings, name), pattern]})

    def pattern(self, customer):
        return self.random.choice(OWNERS[customer][1])

    def name(self):
        self.count += 1
        return f"p{self.count}"

    def origin(self, owner, name):
        return self.random.choice(OWNERS[owner][0]).format(name)

    def note(self, checkout, owner):
        text = f"of-{owner}-{self.name()}"
        checkout.open().write(f"{text}.md", f"{text} {self.random.randbytes(8).hex()}\n")
        return text

    def add(self, host, owner, place=None, origin=None, clone=None):
        name = self.name()
        made = host.checkout(
            place or f"code/{name}", origin or self.origin(owner, name), clone=clone
        )
        self.checkouts[made] = owner
        return self.note(made, owner)

    def some(self, host=None, owners=OWNERS):
        found = [c for c, o in self.checkouts.items() if host in (None, c.host) and o in owners]
        return self.random.choice(found) if found else None

    def start(self, host):
        self.add(host, self.random.choice(list(OWNERS)))

    def clone(self, host):
        source = self.some()
        origin = git(source.path, "remote", "get-url", "origin")
        if git(source.path, "remote") == "origin":
            self.add(host, self.checkouts[source], origin=origin, clone=source)

    def write(self, host):
        if checkout := self.some(host):
            self.note(checkout, self.checkouts[checkout])

    def fork(self, host):
        """The user's own copy of a customer's repository."""
        self.add(host, "globex", origin=self.origin("me", self.name()))
        fork = list(self.checkouts)[-1]
        git(fork.path, "remote", "add", "upstream", self.origin("globex", "original"))

    def change_origin(self, host):
        """A clone of the user's starter becomes a customer's repository."""
        starter, customer = self.some(owners=["me"]), self.random.choice(CUSTOMERS)
        origin = git(starter.path, "remote", "get-url", "origin")
        starter.host.sync()
        clone = host.checkout(f"code/{self.name()}", origin, clone=starter).open()
        host.sync()
        git(clone.path, "remote", "set-url", "origin", self.origin(customer, self.name()))
        self.checkouts[clone] = customer
        self.note(clone, customer)

    def replace(self, host):
        """The user's own repository takes a customer's path, and the old notes are edited."""
        if old := self.some(host, CUSTOMERS):
            del self.checkouts[old]
            shutil.rmtree(old.path)
            self.add(host, "me", place=old.path.relative_to(host.home))
            for name in old.notes():
                old.write(name, f"{old.read(name)}One more line.\n")

    def contain(self, host):
        self.note(Checkout(host, f"/workspaces/{self.name()}"), self.random.choice(CUSTOMERS))

    def remove_remote(self, host):
        host.configure(remotes=load_settings(host.paths.settings).remotes[1:])

    def learn(self, host):
        self.draw_boundary(host, self.random.choice(CUSTOMERS))

    def claim(self, host):
        """A container on the customer's side writes in a clone of the user's own library."""
        name, origin = self.name(), self.origin("me", self.name())
        library = host.checkout(f"code/{name}", origin).open()
        container = self.world.host(name, remote=False).configure(remote=self.remotes["acme"].url)
        self.note(container.checkout(name, origin, clone=library), "acme")
        container.sync()
        host.sync()
        self.note(library, "me")

    def judge(self):
        held = {name: remote.everything() for name, remote in self.remotes.items()}
        for owner, text in (held | {"me": self.world.everything_pushed()}).items():
            strangers = set(re.findall(r"of-([a-z]+)-p\d+", text)) - {owner}
            assert not strangers, f"notes of {strangers} leaked to the remote of {owner}"


@pytest.mark.parametrize("seed", SEEDS)
def test_no_note_reaches_another_owners_remote(world, seed):
    Story(world, seed).tell()


def test_a_bug_that_ignores_another_machines_patterns_is_found(world, monkeypatch):
    rest = tuple(doubt for doubt in homes._DOUBTS if doubt is not homes._behind_a_boundary)
    monkeypatch.setattr(homes, "_DOUBTS", rest)
    with pytest.raises(AssertionError, match="leaked to the remote of me"):
        Story(world, seed=0).tell(only="start")


def test_a_bug_that_lets_a_remote_claim_a_checkout_is_found(world, monkeypatch):
    monkeypatch.setattr(decisions, "_meant_for", lambda now, remote, projects, new: new)
    with pytest.raises(AssertionError, match="leaked to the remote of acme"):
        Story(world, seed=1).tell(only="claim")
