"""The recipe of ``docs/sync.md``, in a HOME that is destroyed right after a conversation."""

import json
import re
import shutil
import subprocess
import sys
import sysconfig
import venv

import pytest

from memsync.clients import agents, events
from memsync.folder.passes import DAY
from memsync.remote import keys
from support import client
from support.client import call, converse
from support.mock_api import text_of
from support.shared import ROOT
from support.world import Host

pytestmark = pytest.mark.ci

PLAIN, ENCRYPTED = re.findall(r"```sh\n(.*--throwaway.*)\n```", (ROOT / "docs/sync.md").read_text())
FACT = "Deploys go out on Thursday.\n"
WRITE = call("Write", file_path="{memory}/deploys.md", content=FACT)
ARGUMENTS = ["--strict-mcp-config", "--allowedTools", "Bash"]
OFFLINE = {"PIP_NO_DEPS": "1", "PIP_NO_INDEX": "1", "PIP_NO_BUILD_ISOLATION": "0"}


@pytest.fixture
def in_a_pid_namespace(monkeypatch):
    """When the client exits, the kernel kills all that it started."""
    client.binary()
    monkeypatch.setattr(client, "UNSHARE", [*client.UNSHARE, "--pid", "--fork", "--mount-proc"])


def laptop_of(world):
    shop = world.host("laptop").checkout("code/shop", "git@example.com:me/shop.git")
    shop.fill("pricing.md").host.sync()
    return shop


def new_container(world, name="container"):
    host = Host(world, name)
    host.paths.settings.unlink()
    return host


def by_the_recipe(world, shop, recipe):
    """Its virtual environment sees the tests' libraries, so that pip needs no network."""
    host = new_container(world)
    (host.home / "memsync").symlink_to(ROOT)
    venv.create(environment := host.home / ".local/lib/memsync", symlinks=True)
    (packages,) = environment.glob("lib/python*/site-packages")
    (packages / "libraries.pth").write_text(sysconfig.get_path("purelib"))
    (key := world.directory / "key.txt").write_text(world.key or "")
    given = {"MEMORY_REMOTE": world.url, "MEMORY_KEY_FILE": str(key), "PYTHON": sys.executable}
    done = subprocess.run(
        ["sh", "-c", recipe],
        env=host.environment | OFFLINE | given | {"PIP_IGNORE_INSTALLED": "1"},
        cwd=host.home,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    assert not host.paths.service_lock.exists()
    return clone_in(host, shop)


def by_init(world, shop, name="container"):
    """The recipe without the installation."""
    host = new_container(world, name)
    host.run("init", world.url, "--throwaway", "--yes")
    return clone_in(host, shop)


def clone_in(host, shop):
    return host.checkout("workspace", "https://example.com/me/shop", clone=shop)


def before_each_push(world, command):
    hook = world.remote / "hooks/pre-receive"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text(f"#!/bin/sh\n{command}\n")
    hook.chmod(0o755)


def slow_down(world):
    """A push of a note takes longer than the client waits for an ordinary machine's hook."""
    flag = world.directory / "slow"
    usual = agents.DEFAULT.hooks[events.END].timeout
    before_each_push(world, f"if rm '{flag}' 2>&-; then sleep {usual + 1}; fi")
    return call("Bash", command=f"touch '{flag}'"), flag


def destroy(checkout):
    assert not (checkout.host.paths.state / "hooks.log").exists()
    shutil.rmtree(checkout.host.home)


def hook(checkout, name):
    event = {"hook_event_name": name, "session_id": "one", "cwd": str(checkout.path)}
    return checkout.host.run("hook", stdin=json.dumps(event).encode()).text


def test_it_gets_the_memory_and_what_it_learns_outlives_it(world, in_a_pid_namespace):
    shop = laptop_of(world)
    workspace = by_the_recipe(world, shop, PLAIN)
    requests = converse(workspace.host, workspace.path, "remember", [WRITE], ARGUMENTS)
    destroy(workspace)
    assert "about pricing.md" in text_of(requests[0])
    assert len(requests) == 2
    shop.host.sync()
    assert shop.read("deploys.md") == FACT


def test_killed_in_mid_turn_with_a_slow_and_encrypted_remote(world, in_a_pid_namespace):
    world.key = keys.generate()
    shop = laptop_of(world)
    workspace = by_the_recipe(world, shop, ENCRYPTED)
    slowing, flag = slow_down(world)
    calls = [slowing, WRITE, call("Bash", command="kill -KILL $PPID")]
    with pytest.raises(AssertionError, match="The client exited with -9"):
        converse(workspace.host, workspace.path, "remember", calls, ARGUMENTS)
    destroy(workspace)
    assert not flag.exists()
    shop.host.sync()
    assert shop.read("deploys.md") == FACT
    assert "Thursday" not in world.everything_pushed()


@pytest.mark.parametrize("missed", [events.END, events.TURN_END])
def test_either_end_pushes_what_a_command_did_to_a_slow_remote(world, in_a_pid_namespace, missed):
    """A client that is killed between turns runs no SessionEnd, and an interrupted turn no Stop."""
    shop = laptop_of(world)
    workspace = by_init(world, shop)
    settings = json.loads((file := workspace.host.paths.client / "settings.json").read_text())
    del settings["hooks"][missed]
    file.write_text(json.dumps(settings))
    slowing, flag = slow_down(world)
    command = f"cd '{{memory}}' && rm pricing.md && printf '{FACT}' > deploys.md"
    calls = [slowing, call("Bash", command=command)]
    converse(workspace.host, workspace.path, "tidy up", calls, ARGUMENTS)
    destroy(workspace)
    assert not flag.exists()
    shop.host.sync()
    assert shop.notes() == {"deploys.md"}


def test_the_end_of_a_turn_says_when_a_note_is_not_pushed(world):
    workspace = by_init(world, laptop_of(world))
    hook(workspace, events.START)
    assert hook(workspace, events.TURN_END) == ""
    before_each_push(world, "exit 1")
    workspace.write("deploys.md", FACT)
    assert "memsync sync" in json.loads(hook(workspace, events.TURN_END))["systemMessage"]
    before_each_push(world, "exit 0")
    assert hook(workspace, events.TURN_END) == ""
    assert FACT.strip() in world.everything_pushed()


def test_dead_containers_are_neither_listed_nor_missed(world):
    shop = laptop_of(world)
    for name in ("first", "second"):
        workspace = by_init(world, shop, name)
        hook(workspace, events.START)
        workspace.write(f"{name}.md", f"Learned in the {name} one.\n")
        hook(workspace, events.END)
        destroy(workspace)
    world.skip(30 * DAY)
    shop.host.sync()
    shop.host.sync()
    assert shop.notes() == {"pricing.md", "first.md", "second.md"}
    assert shop.host.attention() == []
    assert [machine["name"] for machine in shop.host.json("machines")] == ["laptop"]
    assert shop.host.json("log", "first", cwd=shop.path)[0]["machine"] == "container"
    assert shop.host.json("projects")[0]["machines"] == ["container", "laptop"]
