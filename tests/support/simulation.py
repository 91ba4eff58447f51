"""Three machines and two projects under random use and random faults. A seed replays a run.

python tests/support/simulation.py FIRST_SEED COUNT [--commands]     (with tests/ on PYTHONPATH)
"""

import contextlib
import json
import os
import random
import shutil
import sys
import tempfile
from pathlib import Path
from unittest import mock

from memsync.api import Session, forgetting, notes
from memsync.client.slug import slug_of
from memsync.notes.blobs import blob_id
from memsync.notes.index import INDEX, without_entries
from memsync.paths import find_paths
from memsync.remote.connect import connect
from memsync.settings import RemoteSettings, Settings
from memsync.store import ancestry
from memsync.sync import linking, lookup, rounds
from memsync.sync.machine import Machine
from memsync.sync.rounds import Cycle
from memsync.system.git import Git
from support.oracle import Oracle, tokens
from support.simulated import Crash, FileReader, InProcessRemote, crash_at
from support.world import git

# Two projects from one template: the first is known by its origin, the second by root and name.
FACTS = [{"origin": origin, "root": "a" * 40} for origin in ("example.com/me/shop", None)]
FIXED_LINES = 4  # nobody deletes a note's first lines, so a renamed note stays recognisable


def note_of(text):
    """A note is known by its first token."""
    return min(tokens(text), key=lambda token: int(token[3:]), default=None)


class Commands(Session):
    """What a command starts from, on a simulated machine. Syncing is left to the story."""

    def __init__(self, host):
        super().__init__({"HOME": str(host.paths.home)})
        self.host = host

    def machine(self):
        return self.host.machine

    @contextlib.contextmanager
    def changing(self, *, share=True):
        with self.host.machine.locked() as tx:
            yield tx
        self.host.events = None
        self.host.simulation.record(self.host)


class Folder:
    def __init__(self, host, project, checkout):
        self.host, self.project, self.checkout = host, project, checkout
        self.path = host.paths.projects / slug_of(checkout) / "memory"
        self.path.mkdir(parents=True, exist_ok=True)
        self.raise_event()
        self.unseen = set()  # tokens written or deleted since the last whole pass
        self.crashed = False

    def files(self):
        names = sorted(name for name in os.listdir(self.path) if name[0] != ".")
        return {name: (self.path / name).read_bytes() for name in names}

    def write(self, name, data):
        (self.path / ".writing").write_bytes(data)
        os.utime(self.path / ".writing", (self.host.clock(),) * 2)
        (self.path / ".writing").rename(self.path / name)
        self.raise_event()

    def raise_event(self):
        if self.host.events is not None:
            self.host.events.add(self.path)


class Host:
    def __init__(self, simulation, name):
        self.simulation, self.name = simulation, name
        self.paths = find_paths({"HOME": str(simulation.directory / name)})
        self.skew, self.online, self.folders = 0, True, []
        self.patterns = {}  # by project, the one under `local_only` that covers it
        self.chosen = set()  # the projects that `home` keeps here
        self.restart()

    def clock(self):
        return self.simulation.now + self.skew

    def restart(self):
        git = Git({"PATH": os.environ["PATH"], "HOME": str(self.paths.home)})
        settings = Settings(machine=self.name, local_only=(*self.patterns.values(),))
        for remote in self.simulation.remotes_of(self):
            settings = settings.with_remote(remote)
        self.machine = Machine(self.paths, settings, git, clock=self.clock, reader=FileReader(git))
        self.events = None
        self.cycles = [
            Cycle(self.machine, self.simulation.connect(name, self.paths, git), name=name)
            for name in settings.all_remotes
        ]


class Simulation:
    def __init__(
        self, seed, directory, key=None, machines="abc", projects=2, homes=True, commands=False
    ):
        """With a key, the machines meet through a real encrypted remote.

        With ``homes``, people also keep projects on a machine for a while, and let them go again.
        With ``commands``, they also use `mv`, `rm` and `forget --note`.
        """
        self.whims = random.Random(f"homes {seed}") if homes else None
        self.commands = commands
        self.random, self.directory, self.key = random.Random(seed), directory, key
        self.now, self.count = 2_100_000_000.0, 0  # ahead, so that no file looks backdated
        self.oracle, self.story = Oracle(), []
        self.branches, self.objects = {}, {}
        if key:
            git(directory, "init", "-q", "--bare", "remote.git")
        self.hosts = [Host(self, name) for name in machines]
        self.projects = range(projects)
        for host in self.hosts:
            for project in self.projects if host.name != "c" else [self.random.randrange(2)]:
                checkout = host.paths.home / "code" / f"project{project}"
                (checkout / ".git").mkdir(parents=True)
                facts = FACTS[project] | {"head": str(project) * 40}
                (checkout / ".git" / "facts").write_text(json.dumps(facts))
                host.folders.append(Folder(host, project, checkout))
                self.add_note(host.folders[-1], name=f"keep-{host.name}.md")

    def remotes_of(self, host):
        return [RemoteSettings("default", "simulated")]

    def connect(self, name, paths, git):
        if self.key is None:
            return InProcessRemote(self.branches, self.objects, paths.store)
        url = str(self.directory / "remote.git")
        return connect(url, store=paths.store, git=git, scratch=paths.cache / "r", key=self.key)

    def run(self, steps):
        actions = {
            self.sync: 30,
            self.add_note: 7,
            self.edit: 36,
            self.rename: 5,
            self.delete: 5,
            self.wipe: 2,
            self.move: 1,
            self.go_offline: 2,
            self.skew: 2,
            self.crash: 8,
        }
        if self.commands:
            actions |= {self.mv: 6, self.rm: 4, self.forget_note: 5}
        # Most of the action is in one project, so that edits meet.
        busy = self.random.randrange(2)
        for action in self.random.choices(list(actions), list(actions.values()), k=steps):
            folders = [folder for host in self.hosts for folder in host.folders]
            [folder] = self.random.choices(folders, [1 + 5 * (f.project == busy) for f in folders])
            self.now += self.random.uniform(1, 100)
            self.story.append(
                f"{folder.host.name} {folder.path.parent.name[-16:]} {action.__name__}"
            )
            if self.whims and self.whims.random() < 0.2:
                self.follow_a_whim(folder)
            action(folder)
        self.finish()

    # What people and models do

    def sentence(self, folder):
        self.count += 1
        words = ("".join(self.random.choices("abcdefghijklmnopqrstuvw", k=6)) for _ in range(4))
        return f"Fact p{folder.project}t{self.count} {' '.join(words)}.\n"

    def add_note(self, folder, name=None):
        text = "".join(self.sentence(folder) for _ in range(FIXED_LINES + 2))
        name = name or f"note{self.count}.md"
        self.oracle.write(tokens(text)[0], tokens(text))
        self.oracle.names[tokens(text)[0]].append(name)
        folder.unseen |= set(tokens(text))
        folder.write(name, text.encode())
        folder.write(INDEX, folder.files().get(INDEX, b"") + f"- [{name}]({name})\n".encode())
        self.story.append(f"    {name} {tokens(text)}")

    def pick(self, folder, *, spare_keepers=False):
        found = [
            (name, data.decode())
            for name, data in folder.files().items()
            if name != INDEX and not (spare_keepers and name.startswith("keep"))
        ]
        [(name, text)] = (
            self.random.choices(found, [2**-at for at in range(len(found))][::-1])
            if found
            else [(None, "")]
        )
        return name, text, note_of(text)

    def edit(self, folder):
        name, text, note = self.pick(folder)
        if name is None:
            return
        lines = text.splitlines(keepends=True)
        plain = [at for at in range(FIXED_LINES, len(lines)) if lines[at].startswith("Fact")]
        at = self.random.choice([*plain, len(lines)])
        # What a crashed pass had just recorded or written is not in the base yet: see the docs.
        removed = self.random.randrange(2) * (not folder.crashed)
        added = [self.sentence(folder)] * (not removed or self.random.randrange(2))
        gone, new = tokens("".join(lines[at : at + removed])), tokens("".join(added))
        lines[at : at + removed] = added
        self.oracle.touch(note)
        self.oracle.write(note, new)
        self.oracle.cut(note, gone)
        folder.unseen |= {*gone, *new}
        folder.write(name, "".join(lines).encode())
        self.story.append(f"    {name} -{gone} +{new}")

    def rename(self, folder):
        name, _, note = self.pick(folder, spare_keepers=True)
        if name and not folder.crashed:
            self.count += 1
            new = f"renamed{self.count}.md"
            self.oracle.touch(note)
            self.oracle.names[note].append(new)
            (folder.path / name).rename(folder.path / new)
            folder.write(
                INDEX, folder.files()[INDEX].replace(f"({name})".encode(), f"({new})".encode())
            )
            self.story.append(f"    {name} to {new}")

    def delete(self, folder):
        name, text, note = self.pick(folder, spare_keepers=True)
        if name and not folder.crashed and any(n.startswith("keep") for n in folder.files()):
            self.oracle.delete_note(note, name, tokens(text))
            folder.unseen |= set(tokens(text))
            (folder.path / name).unlink()
            folder.write(INDEX, without_entries(folder.files()[INDEX], {name}))
            self.story.append(f"    {name}")

    def mv(self, folder):
        if name := self.recorded_note(folder):
            self.count += 1
            new, note = f"moved{self.count}.md", note_of(folder.files()[name].decode())
            self.oracle.touch(note)
            self.oracle.names[note].append(new)
            notes.rename(Commands(folder.host), name, new, project=str(folder.path))
            self.story.append(f"    {name} to {new}")

    def rm(self, folder):
        if name := self.recorded_note(folder):
            text = folder.files()[name].decode()
            self.oracle.delete_note(note_of(text), name, tokens(text))
            notes.remove(Commands(folder.host), [name], project=str(folder.path))
            self.story.append(f"    {name}")

    def forget_note(self, folder):
        """The command's own syncs are left to the story, so that machines can be offline."""
        if name := self.recorded_note(folder):
            self.oracle.erase(note_of(folder.files()[name].decode()))
            with mock.patch.object(forgetting, "sync_now", return_value=rounds.Synced()):
                forgetting.forget_note(Commands(folder.host), str(folder.path), name)
            self.story.append(f"    {name}")

    def recorded_note(self, folder):
        self.record(folder.host)
        name, _, _ = self.pick(folder, spare_keepers=True)
        return name if any(other.startswith("keep") for other in folder.files()) else None

    def wipe(self, folder):
        self.oracle.either |= folder.unseen
        for name in os.listdir(folder.path) if self.random.randrange(2) else folder.files():
            (folder.path / name).unlink()
        folder.raise_event()
        if self.random.randrange(2):
            self.add_note(folder, name=f"keep-{self.count}.md")

    def move(self, folder):
        host, self.count = folder.host, self.count + 1
        latest = [other for other in host.folders if other.project == folder.project][-1]
        self.sync(folder)  # a checkout that moves before it was ever seen leaves an orphan
        target = host.paths.home / f"moved{self.count}" / latest.checkout.name
        target.parent.mkdir()
        host.folders.append(Folder(host, folder.project, latest.checkout.rename(target)))

    def follow_a_whim(self, folder):
        self.whims.choice([self.change_patterns, self.change_home])(folder)

    def change_patterns(self, folder):
        host, project = folder.host, folder.project
        if not host.patterns.pop(project, None):
            forms = [f"project{project}", f"PROJECT{project}", FACTS[project]["origin"]]
            host.patterns[project] = self.whims.choice([form for form in forms if form])
        host.restart()
        self.story.append(f"    local_only: {host.patterns}")

    def change_home(self, folder):
        host, project = folder.host, folder.project
        if project in host.patterns:
            return  # which `home` does not outrank
        with host.machine.locked() as tx:
            if found := lookup.project_at(tx.catalog, tx.registry, folder.path):
                linking.choose_home(tx, found, "default" if project in host.chosen else None)
                host.chosen ^= {project}
                self.story.append(f"    kept by `home`: {host.chosen}")

    # What happens to machines

    def go_offline(self, folder):
        folder.host.online = not folder.host.online

    def skew(self, folder):
        folder.host.skew = self.random.choice([-86_400, -300, 0, 300, 86_400])

    def crash(self, folder):
        try:
            with crash_at(self.random.randrange(1, 40)):
                self.sync(folder)
        except Crash:
            folder.host.restart()
            for other in folder.host.folders:
                other.crashed = True

    def record(self, host):
        seen = {(f.project, *file) for f in host.folders for file in f.files().items()}
        # As in the service: events name the folders, and a start looks at them all.
        looked = host.machine.look(host.events)
        while looked.unsettled:
            looked = rounds.settle(host.machine, looked, self.sleep)
        assert not looked.failed, looked.failed
        self.oracle.seen |= seen
        host.events = set(looked.again)
        for other in host.folders:
            other.unseen, other.crashed = set(), False

    def sync(self, folder):
        host = folder.host
        self.record(host)
        for cycle in host.cycles if host.online else ():
            with self.watching(host, cycle.name):
                looked = cycle.run()
            host.events |= looked.again.keys()
            assert not (cycle.error or looked.failed or host.machine.may_be_damaged), cycle.error

    @contextlib.contextmanager
    def watching(self, host, remote):
        known = len(self.objects)
        try:
            yield
        finally:  # a push that a crash cuts short counts too
            sent = [data for _, data in list(self.objects.values())[known:]]
            self.oracle.check_push(sent, host.patterns.keys() | host.chosen)

    def sleep(self, seconds):
        self.now += seconds

    # What must hold

    def finish(self):
        for host in self.hosts:
            host.online = True
            for change, kept in (
                (self.change_patterns, host.patterns),
                (self.change_home, host.chosen),
            ):
                for folder in host.folders:
                    if folder.project in kept:
                        change(folder)
        for host in [*self.hosts, *self.hosts[-2::-1]]:
            self.sync(host.folders[0])
        # The last one may have joined a project, or have found that another erased a note too.
        for _ in range(1 + len(self.oracle.erased)):
            if any(tips != self.tips()[0] for tips in self.tips()):
                for host in [*self.hosts[1:], *self.hosts[:1] * bool(self.oracle.erased)]:
                    self.sync(host.folders[0])
        if not self.erase_again():
            self.check_the_end()

    def erase_again(self):
        """As `status` says to, for a note that was renamed and much changed while it was erased."""
        host = self.hosts[0]
        for project in host.machine._transaction.catalog.living():
            for record in project.of_kind("returned"):
                with mock.patch.object(forgetting, "sync_now", return_value=rounds.Synced()):
                    forgetting.forget_note(Commands(host), project.branch.key, record["note"])
                self.finish()
                return True
        return False

    def check_the_end(self):
        tips = self.tips()
        for host in self.hosts:
            self.sleep(1)
            host.events = None
            self.sync(host.folders[0])
        assert self.tips() == tips, "a quiet system made commits"
        for project in self.projects:
            first, *others = [
                f for host in self.hosts for f in host.folders if f.project == project
            ]
            for other in others:
                assert other.files() == first.files(), f"{other.path} did not converge"
            self.oracle.check(project, first.files())
            seen = set(map(blob_id, self.oracle.versions_kept(project)))
            if not seen and not first.files():
                continue  # it never became a project
            with first.host.machine.locked() as tx:
                tip = tx.store.tip(tx.replica(first.path).branch.ref)
                history = {change.blob for change in ancestry.changes(tx.store, tip)}
            assert seen <= history, f"versions are not in history: {seen - history}"
        for host in self.hosts if self.oracle.erased else ():
            # What no ref reaches cannot count: the simulated remote hands out all that it ever had.
            self.oracle.check_erased(git(host.paths.store, "log", "--patch", "-m", "--all"))

    def tips(self):
        return [host.machine._transaction.store.refs("refs/heads/") for host in self.hosts]


@contextlib.contextmanager
def scratch_directory():
    """In memory where there is such a place: a run flushes thousands of files."""
    directory = tempfile.mkdtemp(dir="/dev/shm" if os.access("/dev/shm", os.W_OK) else None)
    try:
        yield Path(directory).resolve()
    finally:
        shutil.rmtree(directory)


def simulate(seed, key=None, steps=30, kind=Simulation, **options):
    ids = mock.patch.object(os, "urandom", random.Random(seed).randbytes)
    with scratch_directory() as directory, ids:
        simulation = kind(seed, directory, key, **options)
        try:
            simulation.run(steps)
        except Exception as error:
            error.add_note("\n".join([f"seed {seed}:", *simulation.story]))
            raise
        finally:
            for cycle in (cycle for host in simulation.hosts for cycle in host.cycles):
                cycle.close()


def main(kind):
    first, count = map(int, sys.argv[1:3])
    failures = 0
    for seed in range(first, first + count):
        try:
            simulate(seed, kind=kind, commands="--commands" in sys.argv)
        except Exception as error:
            failures += 1
            print(seed, type(error).__name__, str(error)[:200].partition("\n")[0], flush=True)
        if seed % 500 == 499:
            print(f"up to seed {seed}", flush=True)
    print(f"{count} runs, {failures} failed")
    sys.exit(bool(failures))


if __name__ == "__main__":
    main(Simulation)
