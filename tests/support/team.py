"""A repository that two people share, each with a memsync and a remote of their own."""

import json
import shlex

from support.world import Checkout, git

DIRECTORY = ".claude/team-memory"
NOTE = """\
---
name: flaky-tests
description: Why the checkout tests fail now and then
metadata:
  type: project
  originSessionId: 91bd016a-8fae-4060-8756-df2441a43a31
---
The checkout tests share one Redis database.

Run them with a single worker.

Never retry them in a loop.
"""


def trust(checkout, path=None):
    projects = {str(path or checkout.path): {"hasTrustDialogAccepted": True}}
    record = checkout.host.paths.client_record
    known = json.loads(record.read_text()) if record.exists() else {}
    record.write_text(json.dumps(known | {"projects": projects}))
    return checkout


def pair_of_people(world):
    """The author's checkout, and a teammate's, of a repository that has one commit."""
    hosts = [world.host(name, remote=False) for name in ("author", "teammate")]
    git(
        world.directory,
        "init",
        "-q",
        "--bare",
        "-b",
        "main",
        origin := world.directory / "shop.git",
    )
    first = hosts[0].checkout("code/shop", origin)
    git(first.path, "push", "-q", "-u", "origin", "main")
    git(hosts[1].home, "clone", "-q", origin, "shop")
    for host in hosts:
        host.look()
    return first, Checkout(hosts[1], hosts[1].home / "shop")


def commit_as(person, checkout, *arguments):
    git(checkout.path, "add", "--all")
    git(checkout.path, "commit", "-qm", "Change", f"--author={person} <a@example.com>", *arguments)


def propose(checkout, said):
    """Run the commands that `share` has printed."""
    commands = [shlex.split(line) for line in said.splitlines() if line.startswith("  git ")]
    assert commands
    for _, *arguments in commands:
        git(checkout.path, *arguments)


def accept(author, teammate):
    """The teammate merges the author's branch, and both pull."""
    branch = git(author.path, "branch", "--show-current")
    git(teammate.path, "pull", "-q", "--no-rebase", "--no-ff", "--no-edit", "origin", branch)
    git(teammate.path, "push", "-q")
    git(author.path, "switch", "-q", "main")
    git(author.path, "pull", "-q")
