"""A remote, and machines that have a store and nothing else."""

import contextlib
import os
import subprocess

import pygit2
import pytest

from memsync.remote import keys
from memsync.remote.interface import RemoteError, Update
from memsync.remote.plain import remote_at
from memsync.system.git import Git
from support.git_http import git_http
from support.sshd import sshd


def git(path, *arguments, stdin=None):
    """Git without the hostile settings that some tests put in HOME."""
    environment = {"PATH": os.environ["PATH"], "GIT_CONFIG_NOSYSTEM": "1"}
    command = ["git", "-c", "user.name=test", "-c", "user.email=test@invalid", "-C", path]
    result = subprocess.run(
        [*command, *arguments], input=stdin, env=environment, capture_output=True
    )
    assert result.returncode == 0, result.stderr
    return result.stdout


class Machine:
    def __init__(self, directory, url, **options):
        self.store, self.scratch = directory / "store", directory / "scratch"
        pygit2.init_repository(self.store, bare=True)
        self.remote = remote_at(
            url, store=self.store, git=Git(os.environ), scratch=self.scratch, **options
        )

    def refs(self, prefix):
        references = pygit2.Repository(self.store).references.iterator()
        return {r.name.removeprefix(prefix): str(r.target) for r in references if prefix in r.name}

    @property
    def mirror(self):
        return self.refs("refs/remotes/origin/")

    def commit(self, files, *parents):
        repository, index = pygit2.Repository(self.store), pygit2.Index()
        if parents:
            index.read_tree(repository[parents[0]].tree)
        for name, text in files.items():
            blob = repository.create_blob(text)
            index.add(pygit2.IndexEntry(name, blob, pygit2.enums.FileMode.BLOB))
        who = pygit2.Signature("laptop-of-mine", "memsync@invalid")
        tree = index.write_tree(repository)
        return str(repository.create_commit(None, who, who, f"Add {[*files]}", tree, [*parents]))

    def update(self, branch, text, name="memory/deploy.md"):
        old = self.mirror.get(branch)
        return Update(branch, old, self.commit({name: text}, *filter(None, [old])))

    def publish(self, branch, text, name="memory/deploy.md"):
        update = self.update(branch, text, name)
        assert self.remote.push([update]) == {}
        return update.new

    def erasure(self, branch):
        return Update(branch, self.mirror[branch], None)

    def note(self, branch, name="memory/deploy.md"):
        return git(self.store, "show", f"refs/remotes/origin/{branch}:{name}").decode()

    def assert_whole(self):
        git(self.store, "fsck", "--no-dangling")

    def failure(self, action, *arguments):
        before = self.mirror
        with pytest.raises(RemoteError) as caught:
            getattr(self.remote, action)(*arguments)
        assert self.mirror == before
        return caught.value


class World:
    git = staticmethod(git)

    def __init__(self, directory, stack, kind):
        self.directory, self.stack, self.options, self.count = directory, stack, {}, 0
        self.path = directory / "remote.git"
        self.empty()
        self.url = str(self.path)
        if "ssh" in kind:
            self.serve_ssh(git_shell="host" in kind)
        if "http" in kind:
            self.url = self.serve_http("s3same-open").url(self.path, "s3same-open")
        if "encrypted" in kind:
            self.options["key"] = keys.generate()

    def serve_ssh(self, **options):
        self.server = self.stack.enter_context(sshd(self.directory / "sshd", **options))
        self.url, self.options["ssh_command"] = self.server.url(self.path), self.server.ssh_command

    def serve_http(self, password=None):
        return self.stack.enter_context(git_http(self.directory, password=password))

    def machine(self, url=None, **options):
        self.count += 1
        machine = Machine(
            self.directory / f"machine{self.count}", url or self.url, **self.options | options
        )
        self.stack.callback(machine.remote.close)
        return machine

    def empty(self):
        if self.path.exists():
            self.path.rename(self.directory / "former.git")
        git(self.directory, "init", "--bare", "--template=", self.path)

    def branches(self):
        listed = git(self.path, "for-each-ref", "--format=%(refname:lstrip=2) %(objectname)")
        return dict(line.split() for line in listed.decode().splitlines())

    def objects(self, path=None):
        """The ids of all that a repository holds, reachable or not."""
        listing = ("cat-file", "--batch-all-objects", "--batch-check=%(objectname)")
        return set(git(path or self.path, *listing).decode().split())

    def put(self, branch, files):
        """Commit to the remote as someone who does not use memsync."""
        someone = self.machine(str(self.path), key=None)
        commit = someone.commit(files)
        git(someone.store, "push", "--force", self.path, f"{commit}:refs/heads/{branch}")

    def hook(self, name, script):
        path = self.path / "hooks" / name
        path.parent.mkdir(exist_ok=True)
        path.write_text(f"#!/bin/sh\n{script}\n")
        path.chmod(0o755)
        return path


@pytest.fixture
def world(request, tmp_path):
    """A plain remote that is a path, unless the test names other kinds."""
    with contextlib.ExitStack() as stack:
        yield World(tmp_path, stack, getattr(request, "param", "path"))
