"""Two projects on two machines are linked, unlinked and cut among random changes."""

import os
import random
from contextlib import nullcontext

import pytest

from memsync.notes.index import targets
from support.world import INDEX

SIDES = ("shop", "blog")
FOUND_FAULTS = [17, 211, 228]
FOUND_FAULTS_AFTER_A_CUT = [6, 72, 81, 113, 124, 165, 238, 429]
SEEDS = range(*map(int, os.environ.get("MEMSYNC_LINK_SEEDS", "0 6").split()))


def firsts_of(checkout):
    return {checkout.read(note).split()[0] for note in checkout.notes()}


class Story:
    def __init__(self, world, seed):
        self.world, self.random, self.number = world, random.Random(seed), 0
        self.hosts = [world.host(name) for name in ("laptop", "workstation")]
        self.checkouts = {
            host.checkout(side, f"git@example.com:me/{side}.git").open(): side
            for host in self.hosts
            for side in SIDES
        }
        self.notes = {}  # by its first line, the side that added it and its other lines
        self.removed = set()
        self.unowned = set()  # a cut has dropped who added them, should an edit bring them back
        self.adrift = set()  # either side may have them
        for checkout in self.checkouts:
            self.add(checkout)
        self.settle()

    def settle(self):
        self.world.sync(*self.hosts)
        self.world.sync(*self.hosts)

    def line(self):
        return f"{self.random.randbytes(20).hex()}."

    def name(self):
        self.number += 1
        return f"note-{self.number}.md"

    def add(self, checkout, _=None):
        name, first = self.name(), self.line()
        self.notes[first] = self.checkouts[checkout], []
        checkout.write(name, f"{first}\n")
        checkout.write(INDEX, f"{checkout.read(INDEX) or ''}- [Note]({name}) — {first[:8]}\n")

    def edit(self, checkout, note):
        text, line = checkout.read(note), self.line()
        self.notes[text.split()[0]][1].append(line)
        checkout.write(note, f"{text}\n{line}\n")

    def rename(self, checkout, note):
        checkout.host.run("mv", note, self.name(), "--yes", cwd=checkout.path)

    def remove(self, checkout, note):
        self.removed.add(checkout.read(note).split()[0])
        checkout.host.run("rm", note, "--yes", cwd=checkout.path)

    def change(self, times):
        for _ in range(times):
            checkout = self.random.choice(list(self.checkouts))
            notes = sorted(checkout.notes())
            ways = [self.add, self.edit, self.edit, self.edit, self.rename, self.remove]
            way = self.random.choice(ways) if notes else self.add
            note = self.random.choice(notes or [None])
            print(checkout.host.name, self.checkouts[checkout], way.__name__, note)
            with self.world.outage():
                way(checkout, note)
                checkout.host.look()
            if self.random.random() < 0.3:
                print(checkout.host.name, "syncs")
                checkout.host.sync()

    def move_across(self):
        checkout = self.random.choice(list(self.checkouts))
        (other,) = (c for c in self.checkouts if c.host is checkout.host and c is not checkout)
        for note in self.random.sample(sorted(checkout.notes()), min(1, len(checkout.notes()))):
            print(checkout.host.name, self.checkouts[checkout], "moves", note)
            first = checkout.read(note).split()[0]
            checkout.host.run("mv", note, "--to", other.path, "--yes", cwd=checkout.path)
            self.notes[first] = self.checkouts[other], self.notes[first][1]
        self.settle()

    def cut_unaware(self, host):
        """Its cut drops who added the notes that the other machine has not seen."""
        (other,) = set(self.hosts) - {host}
        own, others = (next(c for c in self.checkouts if c.host is it) for it in (host, other))
        print(host.name, "cuts unaware")
        with self.world.outage():
            host.run("forget", own.path, "--keep-notes", "--yes", check=False)
        self.unowned |= self.removed
        self.adrift |= firsts_of(own) - firsts_of(others)

    def link_and_unlink(self, *, other_cuts=False):
        shop = next(iter(self.checkouts))
        if self.random.random() < 0.6:
            self.move_across()
        self.change(3)
        shop.host.run("link", "blog", shop.path, "--yes")
        self.settle()
        self.change(6)
        leaving = self.random.choice(list(self.checkouts))
        if other_cuts:
            self.cut_unaware(next(host for host in self.hosts if host is not leaving.host))
        print(leaving.host.name, "unlinks", self.checkouts[leaving])
        with self.world.outage() if other_cuts else nullcontext():
            leaving.host.run("unlink", leaving.path, "--yes")
        for checkout in self.checkouts:
            if checkout.host is leaving.host and self.random.random() < 0.4:
                print(checkout.host.name, "cuts", self.checkouts[checkout])
                checkout.host.run("forget", checkout.path, "--keep-notes", "--yes")
                self.unowned |= self.removed
        self.change(4)
        self.settle()

    def check(self):
        assert self.adrift - self.removed <= set().union(*map(firsts_of, self.checkouts))
        for checkout, side in self.checkouts.items():
            texts = [checkout.read(note).split() for note in checkout.notes()]
            firsts = [text[0] for text in texts]
            own = {first for first, (writer, _) in self.notes.items() if writer == side}
            assert own - self.removed - self.adrift <= set(firsts)
            assert set(firsts) <= own | self.unowned | self.adrift
            assert len(set(firsts)) == len(firsts)
            for first, *rest in texts:
                assert first in self.removed or sorted(rest) == sorted(self.notes[first][1])
            assert targets((checkout.read(INDEX) or "").encode()) == checkout.notes()


@pytest.mark.ci
@pytest.mark.parametrize("seed", sorted({*SEEDS, *FOUND_FAULTS}))
def test_each_side_ends_with_its_own_notes_whole_and_listed(world, seed):
    story = Story(world, seed)
    for _ in range(2):
        story.link_and_unlink()
        story.check()


@pytest.mark.ci
@pytest.mark.parametrize("seed", sorted({*SEEDS, *FOUND_FAULTS_AFTER_A_CUT}))
def test_they_do_even_if_the_other_machine_cuts_before_it_hears_of_the_unlink(world, seed):
    story = Story(world, seed)
    story.link_and_unlink(other_cuts=True)
    story.check()
