"""A git host is polled quickly while a conversation waits for it, and only then."""

import json
import time

import pytest

from memsync.config.settings import RemoteSettings
from memsync.service import loop
from memsync.service.loop import Activity
from memsync.service.network import ALL_PUSHES_A_MINUTE, Pace
from memsync.sync.cycle import Cycle
from support.git_http import git_http
from support.sshd import sshd
from support.world import eventually, git

pytestmark = pytest.mark.ci

NO_SLOW_POLL = """
import runpy, sys
from memsync.service import loop, network, triggers
loop.TICK = network.QUICK_POLL = 0.1
triggers.INTERVALS.update(dict.fromkeys(triggers.INTERVALS, 3600))
sys.argv[1:] = ["run"]
runpy.run_module("memsync_cli", run_name="__main__")
"""


def hook(checkout, name, **fields):
    event = {"hook_event_name": name, "session_id": checkout.path.name, "cwd": str(checkout.path)}
    checkout.host.run("hook", stdin=json.dumps(event | fields).encode())


def converse(checkout):
    hook(checkout, "SessionStart", source="startup")
    hook(checkout, "UserPromptSubmit", prompt="How do we deploy?")


@pytest.fixture
def later(monkeypatch):
    real = time.time
    return lambda seconds: monkeypatch.setattr(time, "time", lambda: real() + seconds)


@pytest.mark.parametrize("over", ["ssh", "http"])
def test_a_note_arrives_during_a_conversation_without_the_slow_poll(world, over):
    shop, copy = world.pair("a.md")
    with sshd(world.directory / "sshd", git_shell=True) as ssh, git_http(world.directory) as http:
        url = (ssh if over == "ssh" else http).url(world.remote)
        copy.host.configure(remote=url, public_remote=url, ssh_command=ssh.ssh_command)
        copy.host.start(script=[NO_SLOW_POLL])
        eventually(lambda: copy.host.json("status")["remote"]["synced"])
        converse(copy)
        for name in ("b.md", "c.md", "d.md"):
            shop.write(name, f"All about {name}.\n").host.sync()
            eventually(lambda: copy.read(name))  # noqa: B023
        world.close()
    assert copy.notes() == shop.notes()


def test_a_conversation_counts_for_a_while_after_its_last_prompt(world, later):
    shop, _ = world.pair("a.md")
    seen = Activity(shop.host.machine())
    assert seen.awaited_remotes() == set()
    converse(shop)
    later(loop.AFTER_A_PROMPT - 60)
    assert seen.awaited_remotes() == {"default"}
    later(loop.AFTER_A_PROMPT + 60)
    assert seen.awaited_remotes() == set()


def test_a_conversation_that_has_ended_soon_stops_counting(world, later):
    shop, _ = world.pair("a.md")
    converse(shop)
    hook(shop, "SessionEnd", reason="other")
    later(loop.WITHOUT_A_PROMPT + 1)
    assert Activity(shop.host.machine()).awaited_remotes() == set()


def test_a_customers_host_is_awaited_only_during_work_on_its_projects(world):
    laptop, theirs = world.host("laptop"), world.directory / "acme.git"
    git(world.directory, "init", "-q", "--bare", theirs)
    laptop.configure(remotes=(RemoteSettings("acme", str(theirs), ("example.com/acme",)),))
    shop = laptop.checkout("shop", "git@example.com:me/shop.git").open().fill("a.md")
    api = laptop.checkout("api", "git@example.com:acme/api.git").open().fill("b.md")
    laptop.sync()
    seen = Activity(laptop.machine())
    converse(shop)
    assert seen.awaited_remotes() == {"default"}
    converse(api)
    assert seen.awaited_remotes() == {"default", "acme"}


def test_a_fetch_counts_the_pushes_of_others_and_not_its_own(world):
    shop, copy = world.pair("a.md")
    cycle = Cycle(copy.host.machine())
    cycle.run()
    copy.write("b.md", "Ours.\n").host.look()
    cycle.run()
    cycle.run()
    assert (cycle.exchange.pushes, cycle.exchange.others_pushes) == (1, 0)
    shop.write("c.md", "Theirs.\n").host.sync()
    cycle.run()
    assert (cycle.exchange.pushes, cycle.exchange.others_pushes) == (1, 1)


@pytest.mark.parametrize("machines", [2, 3, 6])
def test_busy_machines_share_the_pushes_of_a_minute(machines):
    paces, pushed = [Pace() for _ in range(machines)], []
    for second in range(1200):
        turn = second % machines
        if not paces[turn].until_push(second):
            pushed.append((second, turn))
            for number, pace in enumerate(paces):
                pace.note(second, pushes=number == turn, others=number != turn, failed=False)
    assert len(pushed) <= 20 * (ALL_PUSHES_A_MINUTE + 1)
    assert all(sum(who == one for _, who in pushed) >= 18 for one in range(machines))
