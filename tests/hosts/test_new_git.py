"""With a git that takes hooks from its config, and has other formats to make by default."""

import os
import shutil
import subprocess

import pytest

from memsync.remote import keys
from support.sshd import cached_program

pytestmark = pytest.mark.ci

EVENTS = (
    *("pre-push", "reference-transaction", "pre-auto-gc"),
    *("pre-receive", "update", "post-receive", "post-update"),
)
DEFAULTS = "[init]\ndefaultObjectFormat = sha256\ndefaultRefFormat = reftable\n"


@pytest.fixture(autouse=True)
def new_git(monkeypatch):
    git = cached_program("git")
    if subprocess.run([git, "hook", "list", "-h"], capture_output=True).stdout.count(b"list") == 0:
        (pytest.fail if os.environ.get("CI") else pytest.skip)("git has no hooks in its config")
    monkeypatch.setenv("PATH", f"{git.parent}{os.pathsep}{os.environ['PATH']}")


def hook(name, command, events=EVENTS):
    return f'[hook "{name}"]\ncommand = "{command}"\n' + "".join(f"event = {e}\n" for e in events)


@pytest.mark.parametrize("encrypted", [False, True], ids=["plain", "encrypted"])
def test_hooks_in_the_users_config_never_run_and_the_remotes_own_do(world, person, encrypted):
    world.key = keys.generate() if encrypted else None
    shop, copy = world.pair("a.md")
    ran = world.directory / "ran"
    for host in (shop.host, copy.host):
        hooks = (hook(name, f"echo user >> {ran}; false") for name in ("lint", "It's a=b.c!"))
        (host.home / ".gitconfig").write_text("".join(hooks))
    with (world.remote / "config").open("a") as config:
        config.write(hook("own", f"echo configured >> {ran}; true", ["pre-receive"]))
    script = world.remote / "hooks" / "pre-receive"
    script.parent.mkdir()
    script.write_text(f"#!/bin/sh\necho file >> {ran}\n")
    script.chmod(0o755)
    person.run(shop.write("b.md", "New.\n").host, "sync")
    person.run(copy.host, "sync")
    assert copy.read("b.md") == "New.\n"
    person.run(shop.host, "forget", "shop", "--yes")
    person.sees_all_well(shop.host)
    assert set(ran.read_text().split()) == {"configured", "file"}


def test_init_makes_a_remote_that_works_whatever_the_defaults(world, person):
    host, remote = world.host("laptop", remote=False), world.directory / "new.git"
    host.checkout("code/shop").open().fill("a.md")
    (host.home / ".gitconfig").write_text(DEFAULTS + hook("lint", "false"))
    person.run(host, "init", remote, "--yes", "--no-service", "--no-hooks")
    person.sees_all_well(host)
    assert not (remote / "reftable").exists()


def test_the_suggested_command_makes_a_remote_that_works_whatever_the_defaults(world, person):
    shop, _ = world.pair("a.md")
    (shop.host.home / ".gitconfig").write_text(DEFAULTS)
    shutil.rmtree(world.remote)
    person.types(shop.host, person.sees_trouble(shop.host, "no git repository"))
    person.sees_all_well(shop.host)
    assert not (world.remote / "reftable").exists()


def test_a_sha256_remote_is_named_and_the_advice_makes_one_that_works(world, person):
    shop, copy = world.pair("a.md")
    (shop.host.home / ".gitconfig").write_text(DEFAULTS)
    advice = "git init --bare --object-format=sha1"
    person.types(shop.host, f"rm -r {world.remote} && git init --bare {world.remote}")
    assert person.sees_trouble(shop.host, advice) is None
    person.types(shop.host, f"rm -r {world.remote} && {advice} {world.remote}")
    world.sync(shop.write("b.md", "New.\n"), copy)
    assert copy.read("b.md") == "New.\n"
    person.sees_all_well(shop.host)
