"""Three machines, two projects and up to three remotes, under random use and random faults.

A seed replays a run:

    PYTHONPATH=tests .venv/bin/python -m support.simulation FIRST_SEED COUNT
"""

import contextlib
import json
import os
import random
import shutil
import sys
import tempfile
from functools import partial
from pathlib import Path
from unittest import mock

from memsync.api import forgetting, notes
from memsync.clients.folders import slug_of
from memsync.config.paths import find_paths
from memsync.config.settings import RemoteSettings, Settings
from memsync.notes.index import INDEX, without_entries
from memsync.notes.text import blob_id
from memsync.projects import lookup
from memsync.remote.plain import remote_at
from memsync.session import Session
from memsync.store import ancestry, layout
from memsync.store.records import Returned
from memsync.sync import aside, linking, machines, maintenance
from memsync.sync import cycle as rounds
from memsync.sync.cycle import Cycle
from memsync.sync.machine import Machine
from memsync.system.git import Git
from support.oracle import Oracle, tokens
from support.simulated import Crash, FileReader, InProcessRemote, Server, crash_at
from support.world import git

REMOTES = ("default", "acme", "globex")
ONE = dict.fromkeys("abc", REMOTES[:1])
ALL = dict.fromkeys("abc", REMOTES)
TWO_EACH = {"a": ("default", "acme"), "b": ("default", "globex"), "c": ("acme", "globex")}
# Two projects from one template: the first is known by its origin, the second by root and name.
FACTS = [{"origin": origin, "root": "a" * 40} for origin in ("example.com/me/shop", None)]
_ALL_OBJECTS = ("cat-file", "--batch-all-objects", "--batch")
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
        self.backup = None  # each file's name, content and mtime
        self.doomed = set()  # the ids of forgotten projects that it may still be in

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
        self.down = set()  # the remotes that it cannot reach
        self.has_restored = False
        self.is_throwaway = simulation.distrust and name == "c"
        self.restart()

    def clock(self):
        return self.simulation.now + self.skew

    def restart(self):
        git = Git({"PATH": os.environ["PATH"], "HOME": str(self.paths.home)})
        settings = Settings(
            machine=self.name, local_only=(*self.patterns.values(),), throwaway=self.is_throwaway
        )
        for remote in self.simulation.remotes_of(self):
            settings = settings.with_remote(remote)
        self.machine = Machine(self.paths, settings, git, clock=self.clock, reader=FileReader(git))
        self.events = None
        self.cycles = [
            Cycle(self.machine, self.simulation.connect(name, self, git), name=name)
            for name in settings.all_remotes
        ]


class Simulation:
    def __init__(
        self,
        seed,
        directory,
        key=None,
        names="abc",
        projects=2,
        homes=True,
        commands=False,
        distrust=False,
    ):
        """With a key, the machines meet through a real encrypted remote.

        With ``homes``, people also keep projects on a machine for a while, and let them go again.
        With ``commands``, they also use `mv`, `rm`, `link`, `home` and all forms of `forget`, and
        restore backups. Machines then have up to three remotes, and sync during others' pushes.
        With ``distrust``, c is a throw-away machine, and a retires b, which goes on all the same.
        """
        self.distrust, self.retired, self.owed_aside = distrust, False, set()
        self.whims = random.Random(f"homes {seed}") if homes else None
        self.commands = commands
        self.random, self.directory, self.key = random.Random(seed), directory, key
        self.now, self.count = 2_100_000_000.0, 0  # ahead, so that no file looks backdated
        self.oracle, self.story = Oracle(), []
        self.has = self.random.choice([ONE, ALL, TWO_EACH]) if commands and not key else ONE
        self.servers = {name: Server(directory / f"{name}.git") for name in REMOTES}
        # With several remotes, project 0 starts on acme, by a pattern.
        self.home = {0: "default" if self.has is ONE else "acme", 1: "default"}  # the last chosen
        # What some machine may take for the home, until all have heard of the last choice.
        self.possible = {project: {home} for project, home in self.home.items()}
        self.left = {}  # by project, the machine that moved it last and the remote that it left
        self.contested = set()  # moved by a machine that had not heard of an earlier move or join
        self.is_calm = True  # no push is interrupted
        if key:
            git(directory, "init", "-q", "--bare", "remote.git")
        self.hosts = [Host(self, name) for name in names]
        self.projects = range(projects)
        for host in self.hosts:
            for project in self.projects if host.name != "c" else [self.random.randrange(2)]:
                checkout = host.paths.home / "code" / f"project{project}"
                (checkout / ".git").mkdir(parents=True)
                facts = FACTS[project] | {"head": str(project) * 40}
                (checkout / ".git" / "facts").write_text(json.dumps(facts))
                host.folders.append(Folder(host, project, checkout))
                self.add_note(host.folders[-1], name=f"keep-{host.name}.md")
        # Until a has spoken, b cannot know of acme. Until c has met a, it goes by its own pattern.
        for host in self.hosts[::2] if self.has is not ONE else ():
            self.sync(host.folders[0])

    def remotes_of(self, host):
        patterns = {"acme": ("project0",)}
        return [RemoteSettings(n, f"url-{n}", patterns.get(n, ())) for n in self.has[host.name]]

    def connect(self, name, host, git):
        paths = host.paths
        if self.key is None:
            on_send, pause = partial(self.check_push, host, name), partial(self.interleave, host)
            return InProcessRemote(
                self.servers[name], paths.store, layout.mirror_of(name), on_send, pause
            )
        url = str(self.directory / "remote.git")
        return remote_at(url, store=paths.store, git=git, scratch=paths.cache / "r", key=self.key)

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
            actions |= {self.mv: 5, self.rm: 3, self.link: 1, self.back_up: 3, self.restore: 3}
            actions |= {self.forget_note: 7, self.keep_notes: 3, self.forget: 0.5}
            actions |= {self.send_elsewhere: 6, self.outage: 4, self.let_all_hear: 3}
            self.is_calm = False
        if self.distrust:
            actions[self.retire] = 12
        # Most of the action is in one project, so that edits meet.
        busy = self.random.randrange(2)
        for action in self.random.choices(list(actions), list(actions.values()), k=steps):
            folders = [folder for host in self.hosts for folder in host.folders]
            [folder] = self.random.choices(folders, [1 + 5 * (f.project == busy) for f in folders])
            self.now += self.random.uniform(1, 100)
            self.story.append(
                f"{folder.host.name} {folder.path.parent.name[-16:]} {action.__name__}"
            )
            if self.whims and self.whims.random() < (0.08 if self.commands else 0.2):
                self.follow_a_whim(folder)
            is_erasure = action in (self.forget_note, self.keep_notes, self.forget)
            if not (is_erasure and folder.host.is_throwaway):  # which would refuse
                action(folder)
        self.finish()

    # What people and models do

    def sentence(self, folder):
        self.count += 1
        words = ("".join(self.random.choices("abcdefghijklmnopqrstuvw", k=6)) for _ in range(4))
        # A clone that had not been joined yet may still be, and then goes with the project.
        is_older = not self.oracle.unjoined.isdisjoint(
            tokens(b"".join(folder.files().values()).decode())
        )
        if folder.doomed or is_older:
            self.oracle.either.add(f"p{folder.project}t{self.count}")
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
        if name := self.recorded_note(folder):
            note = note_of(folder.files()[name].decode())
            self.oracle.erase(note)
            self.story.append(f"    {name}")
            if self.retired and folder.host.name == "b" and self.is_on_a(note):
                self.owed_aside.add(folder.project)
            self.insist(
                folder,
                lambda: name not in folder.files() or self.erase(folder.host, folder.path, name),
            )

    def is_on_a(self, token):
        return token in tokens(git(self.hosts[0].paths.store, "log", "-p", "--branches"))

    def erase(self, host, project, name):
        with self.commanding(host) as session:
            forgetting.forget_note(session, str(project), name, is_same=lambda *_: True)

    def keep_notes(self, folder):
        self.record(folder.host)
        if self.standing(folder)[0]:
            present = tokens(b"".join(folder.files().values()).decode())
            self.oracle.cut_past(folder.project, self.tokens_in_history(folder), present)
            self.insist(folder, partial(self.run_forget, folder, keep_notes=True))

    def forget(self, folder):
        self.record(folder.host)
        has_linked = any(
            one.checkout.name.startswith("linked") for one in self.folders_of(folder.project)
        )
        # Nothing would tie a linked checkout to the next project of the others.
        if (branch := self.standing(folder)[0]) and not has_linked:
            self.oracle.forget(folder.project, self.tokens_in_history(folder))
            for other in self.folders_of(folder.project):
                other.doomed.add(branch.id)
            # The checkouts' next notes go by the patterns, and by what each machine last knew.
            self.contested.add(folder.project)
            self.possible[folder.project], self.left[folder.project] = set(REMOTES), None
            self.insist(
                folder, lambda: self.standing(folder)[0] != branch or self.run_forget(folder)
            )

    def run_forget(self, folder, **options):
        with self.commanding(folder.host) as session:
            forgetting.forget(session, str(folder.path), **options)

    @contextlib.contextmanager
    def commanding(self, host):
        """The command's own syncs are left to the story, so that machines can be offline."""

        def record(*_, **_options):
            host.events = None
            self.record(host)
            return rounds.SyncResult()

        with mock.patch.object(forgetting, "sync_folders", record):
            yield Commands(host)

    def insist(self, folder, command):
        """It may be killed, and is then given again."""
        try:
            with crash_at(self.random.randrange(1, 150)):
                command()
        except Crash:
            self.story.append("    killed, and given again")
            folder.host.restart()
            self.record(folder.host)
            command()

    def link(self, folder):
        """Another repository gets notes of its own, and is then made part of the project."""
        host, self.count = folder.host, self.count + 1
        self.record(host)
        branch, home = self.standing(folder)
        if not (home and home.remote in self.possible[folder.project]) or self.oracle.forgotten:
            return
        if self.would_part_clones(folder):
            return
        checkout = host.paths.home / "code" / f"linked{self.count}"
        (checkout / ".git").mkdir(parents=True)
        facts = {"origin": f"example.com/me/{checkout.name}", "root": f"{self.count:040}"}
        (checkout / ".git" / "facts").write_text(json.dumps(facts | {"head": facts["root"]}))
        host.folders.append(new := Folder(host, folder.project, checkout))
        self.add_note(new)
        self.record(host)
        self.choose(new, home.remote)
        if home.remote != self.home[folder.project]:  # a choice, against a move not heard of
            self.contested.add(folder.project)
        with host.machine.locked() as tx:
            linking.link(tx, tx.catalog.projects[branch], linking.checkout_at(tx, checkout))
        host.events = None
        self.record(host)

    def would_part_clones(self, folder):
        """Clones without an origin stay apart if each is linked to one before they meet."""
        others = self.folders_of(folder.project)
        linked = [self.standing(one)[0] for one in others if one.checkout.name.startswith("linked")]
        return not FACTS[folder.project]["origin"] and not set(linked) <= self.family(folder)

    def send_elsewhere(self, folder):
        host, project = folder.host, folder.project
        self.record(host)
        branch, home = self.standing(folder)
        # A clone that has not met a's yet is a project of its own, which may have its own home.
        if self.has is ONE or not (home and (old := home.remote) and "keep-a.md" in folder.files()):
            return
        new = self.random.choice([name for name in self.has[host.name] if name != old])
        has_missed_a_join = any(
            self.standing(other)[0] != branch and (self.has is ALL or self.lives_on(other))
            for other in self.folders_of(project)
        )
        has_missed_a_join |= any(
            self.family(other) - self.family(folder)
            for other in self.folders_of(project)
            if self.standing(other)[0] == branch
        )
        if len(self.possible[project]) > 1 or has_missed_a_join:
            self.contested.add(project)
        self.possible[project].add(new)
        self.home[project], self.left[project] = new, None
        self.story.append(f"    home: {old} to {new}")
        self.insist(folder, partial(self.choose, folder, new))
        if project not in self.contested:
            self.left[project] = host, old

    def choose(self, folder, remote):
        with folder.host.machine.locked() as tx:
            found = lookup.project_at(tx.catalog, tx.registry, folder.path)
            linking.choose_home(tx, found, remote, erase=True)

    def back_up(self, folder):
        self.record(folder.host)
        files = (path for path in folder.path.iterdir() if ".memsync-" not in path.name)
        folder.backup = [(path.name, path.read_bytes(), path.stat().st_mtime) for path in files]

    def restore(self, folder):
        if folder.backup:
            self.oracle.either |= folder.unseen
            for path in folder.path.iterdir():
                path.unlink()
            for name, data, mtime in folder.backup:
                (folder.path / name).write_bytes(data)
                os.utime(folder.path / name, (mtime, mtime))
            folder.raise_event()
            folder.host.has_restored = True
            self.record(folder.host)

    def drop_strays(self, host):
        """As `status` says, they are what a backup brought back of something that was forgotten."""
        registry = host.machine._kept.transaction.registry
        for folder in host.folders:
            entry, files = registry.folders.get(folder.path), folder.files()
            for stray in entry.strays if entry and host.has_restored else ():
                is_there = stray.path in files and blob_id(files[stray.path]) == stray.blob
                if is_there and self.notes_of(folder).get(stray.path) != stray.blob:
                    (folder.path / stray.path).unlink()
                    folder.raise_event()

    def standing(self, folder):
        """Its project's branch and home, if it has one."""
        with folder.host.machine.locked() as tx:
            found = lookup.project_at(tx.catalog, tx.registry, folder.path)
            return (found.branch, tx.snapshot.home(found.branch)) if found else (None, None)

    def lives_on(self, folder):
        """The remote that its project goes to, or went to until a pattern kept it back."""
        branch, home = self.standing(folder)
        with folder.host.machine.locked() as tx:
            stored = branch and tx.snapshot.stored_home(branch)
        return home and (home.remote or (stored and stored.remote))

    def family(self, folder):
        """Its project, and those that its machine knows to be joined to that."""
        branch = self.standing(folder)[0]
        with folder.host.machine.locked() as tx:
            return set(tx.catalog.family(branch))

    def notes_of(self, folder):
        branch = self.standing(folder)[0]
        with folder.host.machine.locked() as tx:
            return tx.notes(branch)

    def tokens_in_history(self, folder):
        branch = self.standing(folder)[0]
        with folder.host.machine.locked() as tx:
            blobs = {one.blob for one in ancestry.changes(tx.store, tx.store.tip(branch.ref))}
            return tokens(b"".join(map(tx.store.read, blobs - {None})).decode())

    def folders_of(self, project):
        return [one for host in self.hosts for one in host.folders if one.project == project]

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
        clones = (one for one in host.folders if one.checkout.name == f"project{folder.project}")
        *_, latest = clones
        self.sync(folder)  # a checkout that moves before it was ever seen leaves an orphan
        target = host.paths.home / f"moved{self.count}" / latest.checkout.name
        target.parent.mkdir()
        host.folders.append(Folder(host, folder.project, latest.checkout.rename(target)))
        host.folders[-1].doomed = set(latest.doomed)

    def follow_a_whim(self, folder):
        self.whims.choice([self.change_patterns, self.change_home])(folder)
        self.oracle.held_back.add(folder.project)

    def change_patterns(self, folder):
        host, project = folder.host, folder.project
        if not host.patterns.pop(project, None):
            forms = [f"project{project}", f"PROJECT{project}", FACTS[project]["origin"]]
            host.patterns[project] = self.whims.choice([form for form in forms if form])
        host.restart()
        self.story.append(f"    local_only: {host.patterns}")

    def change_home(self, folder):
        host, project = folder.host, folder.project
        if project in host.patterns or self.has is not ONE:
            return  # `home` does not outrank a pattern
        with host.machine.locked() as tx:
            if found := lookup.project_at(tx.catalog, tx.registry, folder.path):
                linking.choose_home(tx, found, "default" if project in host.chosen else None)
                host.chosen ^= {project}
                self.story.append(f"    kept by `home`: {host.chosen}")

    # What happens to machines

    def retire(self, _):
        with self.hosts[0].machine.locked() as tx:
            for one in machines.listed(tx):
                if one.name == "b" and one.last_sync and not self.retired:
                    machines.retire(tx, one)
                    self.retired = True

    def erase_what_is_aside(self):
        """As `status` asks. The user's own cut or `forget` has answered that already."""
        with self.hosts[0].machine.locked() as tx:
            kept = list(aside.listed(tx))
        assert kept or not self.owed_aside - self.oracle.cut_off, "erased in silence"
        for host in self.hosts:
            with host.machine.locked() as tx:
                for one in list(aside.listed(tx)):
                    aside.drop(tx, one.ref)

    def go_offline(self, folder):
        folder.host.online = not folder.host.online

    def outage(self, folder):
        folder.host.down ^= {self.random.choice(self.has[folder.host.name])}
        self.story.append(f"    down: {folder.host.down}")

    def interleave(self, host, updates):
        """A push is not one step. Its branches land in any order, and others sync in between."""
        updates = list(updates)
        if not self.is_calm:
            self.random.shuffle(updates)
        for update in updates:
            if not self.is_calm and self.random.random() < 0.15:
                other = self.random.choice([one for one in self.hosts if one is not host])
                self.story.append(f"    {other.name} syncs before {update.branch} lands")
                with self.calm():
                    self.sync(other.folders[0])
            yield update

    @contextlib.contextmanager
    def calm(self):
        was, self.is_calm = self.is_calm, True
        try:
            yield
        finally:
            self.is_calm = was

    def let_all_hear(self, folder=None):
        with self.calm():
            for host in self.hosts * 3:
                host.online, host.down = True, set()
                self.sync(host.folders[0])
        is_kept = {project for host in self.hosts for project in host.patterns}
        for project in self.home.keys() - self.contested - is_kept:
            self.possible[project] = {self.home[project]}
        self.sleep(10)  # a note saved right after an arrival counts as written without it

    def skew(self, folder):
        folder.host.skew = self.random.choice([-86_400, -300, 0, 300, 86_400])

    def crash(self, folder):
        try:
            with self.calm(), crash_at(self.random.randrange(1, 100 if self.commands else 40)):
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
            other.doomed -= host.machine._kept.transaction.catalog.ended.keys()
        self.drop_strays(host)

    def sync(self, folder):
        host = folder.host
        self.record(host)
        for cycle in host.cycles if host.online else ():
            if cycle.name not in host.down:
                looked = cycle.run()
                host.events |= looked.again.keys()
                assert not (cycle.error or looked.failed or host.machine.may_be_damaged), (
                    cycle.error
                )
        if not self.is_calm and self.random.random() < 0.3:
            maintenance.erase_if_needed(host.machine)

    def check_push(self, host, remote, objects):
        strangers = {
            project
            for project, possible in self.possible.items()
            if remote not in possible or self.left.get(project) == (host, remote)
        }
        kept = host.patterns.keys() | host.chosen
        # After two moves at once, any machine carries the loser's copy to the winner's remote.
        # What it keeps back is then only what no remote has.
        carried = kept & self.contested
        self.oracle.check_push(objects, strangers)
        # A clone that is kept back may be a project of its own. The machine then still merges the
        # other clones' branches for the remote that it fetched them from.
        fetched = set(tokens(self.servers[remote].texts())) if kept else set()
        own = tokens(b"".join(data for f in host.folders for data in f.files().values()).decode())
        self.oracle.check_push(objects, kept - carried, but=fetched - set(own))
        if carried:
            out = {one for server in self.servers.values() for one in tokens(server.texts())}
            self.oracle.check_push(objects, carried, but=out)

    def sleep(self, seconds):
        self.now += seconds

    # What must hold

    def finish(self):
        self.is_calm = True
        for host in self.hosts:
            host.online = True
            for change, kept in (
                (self.change_patterns, host.patterns),
                (self.change_home, host.chosen),
            ):
                for folder in host.folders:
                    if folder.project in kept:
                        change(folder)
            host.chosen.clear()  # a forgotten project has left only its checkouts' choice
        if self.commands:
            self.answer_status()
        elif self.oracle.held_back:
            self.answer_for_boundaries()
        for host in [*self.hosts, *self.hosts[-2::-1]]:
            self.sync(host.folders[0])
        if any(
            tips != self.tips()[0] for tips in self.tips()
        ):  # the last may have joined a project
            for host in self.hosts[1:]:
                self.sync(host.folders[0])
        self.check_the_end()

    def answer_for_boundaries(self):
        """A project that started while another machine had a pattern for it is asked about."""
        for host in self.hosts * 2:
            self.sync(host.folders[0])
        for folder in (folder for host in self.hosts for folder in host.folders):
            home = self.standing(folder)[1]
            if home and home.doubt and "boundary" in home.doubt.name:
                self.answer(folder)

    def answer_status(self):
        """Every machine gets every remote, and its user does what `status` asks."""
        self.let_all_hear()
        if self.has is TWO_EACH:
            self.has = ALL
            for host in self.hosts:
                host.restart()
            self.let_all_hear()
        for folder in (folder for host in self.hosts for folder in host.folders):
            is_outside = self.oracle.forgotten or not self.standing(folder)[0]
            if is_outside and folder.checkout.is_dir() and not folder.files():
                self.add_note(folder)  # `status` asks about a checkout only once it has a note
                self.sync(folder)
        self.let_all_hear()
        for folder in [folder for host in self.hosts for folder in host.folders] * 2:
            if self.answer(folder):
                self.let_all_hear()
        while self.erase_again():
            self.let_all_hear()
        self.let_all_hear()

    def answer(self, folder):
        _, home = self.standing(folder)
        if not home or home.remote == self.home[folder.project]:
            return False
        # After two choices at once, either may stand.
        assert home.asks or folder.project in self.contested, f"nothing says so: {home}"
        self.story.append(f"{folder.host.name} answers: {home.reason}")
        self.choose(folder, self.home[folder.project])
        return True

    def erase_again(self):
        """For a note that was much changed while it was erased, or was edited across a cut."""
        host = self.hosts[0]
        for project in host.machine._kept.transaction.catalog.living():
            for record in project.of_kind(Returned):
                self.story.append(f"{host.name} erases {record.note} too")
                with host.machine.locked() as tx:
                    if blob := tx.notes(project.branch).get(record.note):
                        self.oracle.erase(note_of(tx.store.read(blob).decode()))
                self.erase(host, project.branch.key, record.note)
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
            first, *others = self.folders_of(project)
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
        for name, server in self.servers.items():
            there = {int(token[1]) for token in tokens(server.texts())}
            assert all(self.home[p] == name for p in there), f"left its home: {there} on {name}"
            self.oracle.check_erased(server.texts())
        if self.distrust:
            self.erase_what_is_aside()
        for host in self.hosts if self.oracle.erased or self.oracle.cut_off else ():
            maintenance.erase_if_needed(host.machine)
            # What a pass replaces of a restored backup is kept on that machine, like any only copy.
            shown = ("log", "-p", "-m", "--branches") if host.has_restored else _ALL_OBJECTS
            self.oracle.check_erased(git(host.paths.store, *shown))

    def tips(self):
        """Of the projects. A machine gets only the logs of those that its remotes have had."""
        return [host.machine._kept.transaction.store.refs(layout.PROJECTS) for host in self.hosts]


@contextlib.contextmanager
def scratch_directory():
    """In memory where there is such a place: a run flushes thousands of files."""
    directory = tempfile.mkdtemp(dir="/dev/shm" if os.access("/dev/shm", os.W_OK) else None)
    try:
        yield Path(directory).resolve()
    finally:
        shutil.rmtree(directory)


def simulate(seed, key=None, steps=30, **options):
    ids = mock.patch.object(os, "urandom", random.Random(seed).randbytes)
    with scratch_directory() as directory, ids:
        simulation = Simulation(seed, directory, key, **options)
        try:
            simulation.run(steps)
        except Exception as error:
            error.add_note("\n".join([f"seed {seed}:", *simulation.story]))
            raise
        finally:
            for cycle in (cycle for host in simulation.hosts for cycle in host.cycles):
                cycle.close()


def main():
    first, count = map(int, sys.argv[1:3])
    failures = 0
    for seed in range(first, first + count):
        try:
            simulate(seed, steps=40, commands=True, distrust=seed % 3 == 0)
        except Exception as error:
            failures += 1
            print(seed, type(error).__name__, str(error)[:200].partition("\n")[0], flush=True)
        if seed % 100 == 99:
            print(f"up to seed {seed}", flush=True)
    print(f"{count} runs, {failures} failed")
    sys.exit(bool(failures))


if __name__ == "__main__":
    main()
