"""Two machines meet through a remote: a path, an account over ssh, or an encrypted repository."""

import os
import shutil
import signal
import socket
import threading

import pytest

from memsync import health
from memsync.service.network import PUSHES_A_MINUTE, Pace
from memsync.store.format import NewerFormat
from support.sshd import make_key, sshd
from support.world import INDEX, eventually, git

pytestmark = pytest.mark.ci


def test_commits_made_offline_are_pushed_when_the_remote_returns(any_remote):
    shop, copy = any_remote.pair("a.md")
    away = any_remote.remote.rename(any_remote.directory / "away")
    shop.write("offline.md", "Written on a train.\n")
    failed = shop.host.run("sync", check=False)
    assert failed.returncode == 1 and "on a train" in shop.history()
    shop.host.start()
    away.rename(any_remote.remote)
    eventually(lambda: not health.unpushed(shop.host.paths))
    copy.host.sync()
    assert copy.read("offline.md") == "Written on a train.\n"


def test_pushes_at_the_same_moment_converge_and_then_nothing_bounces(any_remote):
    shop, copy = any_remote.pair("a.md")
    for number in range(2):
        shop.write(f"laptop{number}.md", f"Laptop {number}.\n")
        copy.write(f"workstation{number}.md", f"Workstation {number}.\n")
        threads = [threading.Thread(target=one.host.sync) for one in (shop, copy)]
        for thread in threads:
            thread.start()
        for thread in threads:
            thread.join()
    any_remote.sync(shop, copy)
    assert shop.files() == copy.files() and len(shop.notes()) == 5
    before = git(any_remote.remote, "for-each-ref")
    any_remote.sync(shop, copy)
    assert git(any_remote.remote, "for-each-ref") == before


def test_two_services_carry_changes_both_ways(any_remote):
    shop, copy = any_remote.pair("a.md", "b.md")
    services = [shop.host.start(), copy.host.start()]
    shop.write("a.md", "From the laptop.\n")
    eventually(lambda: copy.read("a.md") == "From the laptop.\n")
    copy.write("c.md", "From the workstation.\n")
    eventually(lambda: shop.read("c.md"))
    for service in services:
        service.terminate()
    assert [service.wait(20) for service in services] == [0, 0]
    assert shop.files() == copy.files()


def test_a_rejected_push_is_not_called_synced_and_gives_the_reason(any_remote):
    shop, copy = any_remote.pair("a.md")
    hook = any_remote.remote / "hooks" / "pre-receive"
    hook.parent.mkdir(exist_ok=True)
    hook.write_text("#!/bin/sh\necho 'over your quota' >&2\nexit 1\n")
    hook.chmod(0o755)
    assert shop.write("b.md", "New.\n").host.sync(may_fail=True).error
    remote = shop.host.json("status")["remote"]
    assert not remote["synced"] and "over your quota" in remote["error"]
    hook.unlink()
    any_remote.sync(shop, copy)
    assert copy.read("b.md") and shop.host.json("status")["remote"]["synced"]


def test_a_remote_that_hangs_delays_neither_recording_nor_stopping(world):
    shop, _ = world.pair("a.md")
    with socket.create_server(("127.0.0.1", 0)) as silent:
        shop.host.configure(remote=f"git://127.0.0.1:{silent.getsockname()[1]}/memory.git")
        service = shop.host.start()
        other = shop.host.checkout("code/other").write("b.md", "A new project.\n")
        shop.write("a.md", "Recorded all the same.\n")
        eventually(lambda: "all the same" in shop.history() and other.project())
        service.terminate()
        assert service.wait(20) == 0


@pytest.mark.parametrize("problem", ["credentials", "host_key"])
def test_a_remote_that_would_ask_is_reported_and_recording_goes_on(world, problem):
    shop, _ = world.pair("a.md")
    with sshd(world.directory / "sshd") as server:
        locked = make_key(world.directory / "locked", passphrase="passphrase")
        options = {"key": locked} if problem == "credentials" else {"known_hosts": os.devnull}
        shop.host.configure(remote=server.url(world.remote), ssh_command=server.command(**options))
        error = shop.write("a.md", "Recorded.\n").host.sync(may_fail=True).error
    assert error.kind == problem and "Recorded." in shop.history()
    assert shop.host.json("status")["remote"]["error"] == error.message


def test_failures_back_off_and_one_success_ends_that():
    pace, waits = Pace(), []
    for _ in range(10):
        pace.note(0, pushes=0, failed=True)
        waits.append(pace.until_try(0))
    assert waits == [2, 4, 8, 16, 32, 64, 128, 256, 300, 300]
    pace.note(0, pushes=0, failed=False)
    assert pace.until_try(0) == 0


def test_pushes_go_at_once_after_a_quiet_spell_and_at_most_three_a_minute():
    pace, pushed = Pace(), []
    for second in range(180):
        if not pace.until_push(second):
            pace.note(second, pushes=1, failed=False)
            pushed.append(second)
    assert pushed == [0, 1, 2, 60, 61, 62, 120, 121, 122]


def test_the_service_keeps_to_that_pace_on_a_git_host(world):
    shop, _ = world.pair("a.md")
    with sshd(world.directory / "sshd", git_shell=True) as server:
        shop.host.configure(remote=server.url(world.remote), ssh_command=server.ssh_command)
        shop.host.start()
        for number in range(PUSHES_A_MINUTE):
            shop.write("a.md", f"Version {number}.\n")
            eventually(lambda: f"Version {number}." in world.everything_pushed())  # noqa: B023
        for number in (8, 9):
            shop.write("a.md", f"Version {number}.\n")
            eventually(lambda: f"Version {number}." in shop.history())  # noqa: B023
        world.close()
    assert "Version 8." not in world.everything_pushed()


@pytest.mark.parametrize("accident", ["rewound", "emptied", "branch lost"])
def test_a_remote_that_lost_data_is_filled_again(any_remote, accident):
    world, remote = any_remote, any_remote.remote
    shop, copy = world.pair("a.md")
    earlier = shutil.copytree(remote, world.directory / "earlier")
    shop.write("b.md", "Later.\n").host.sync()
    if accident == "branch lost":
        git(
            remote,
            "update-ref",
            "-d",
            git(remote, "for-each-ref", "--format=%(refname)").split()[-1],
        )
    else:
        shutil.rmtree(remote)
        earlier.rename(remote) if accident == "rewound" else git(
            world.directory, "init", "--bare", remote
        )
    world.sync(copy, shop)
    third = world.host("third").checkout("shop", "git@example.com:me/shop").open()
    third.host.sync()
    assert shop.notes() == copy.notes() == third.notes() == {"a.md", "b.md"}


def test_a_deleted_note_stays_deleted_and_in_history(any_remote):
    shop, copy = any_remote.pair("a.md", "b.md")
    text = shop.read("b.md")
    shop.delete("b.md")
    any_remote.sync(shop, copy)
    assert shop.notes() == copy.notes() == {"a.md"}
    assert text.strip() in copy.history()


SHIFTED_CLOCK = """
import pathlib, runpy, sys, time
from memsync.service import loop, triggers
real, shift = time.time, pathlib.Path(sys.argv[1])
time.time = lambda: real() + (float(shift.read_text() or 0) if shift.exists() else 0)
loop.TICK = 0.1
triggers.INTERVALS.update(dict.fromkeys(triggers.INTERVALS, 3600))
sys.argv[1:] = ["run"]
runpy.run_module("memsync_cli", run_name="__main__")
"""


@pytest.mark.parametrize("shift", [8 * 3600, -8 * 3600])
def test_it_syncs_on_waking_or_when_the_clock_is_set_back(world, shift):
    shop, copy = world.pair("a.md")
    with sshd(world.directory / "sshd", git_shell=True) as server:  # so only a poll can tell
        copy.host.configure(remote=server.url(world.remote), ssh_command=server.ssh_command)
        service = copy.host.start(script=[SHIFTED_CLOCK, world.directory / "shift"])
        eventually(lambda: copy.host.json("status")["remote"]["synced"])
        service.send_signal(signal.SIGSTOP)
        shop.write("b.md", "While it slept.\n").host.sync()
        (world.directory / "shift").write_text(str(shift))
        service.send_signal(signal.SIGCONT)
        eventually(lambda: copy.read("b.md"))
        world.close()
    assert (copy.host.home / "service.log").read_text().count("missed") == 0


def test_a_remote_of_a_newer_format_is_left_untouched(world):
    shop, _ = world.pair("a.md")
    clone = world.directory / "clone"
    git(world.directory, "clone", "-q", "--branch", "memsync", world.remote, clone)
    (clone / "format").write_text("4\n")
    git(clone, "commit", "-qam", "Upgrade")
    git(clone, "push", "-q")
    before = git(world.remote, "for-each-ref")
    error = shop.write("b.md", "New.\n").host.sync(may_fail=True).error
    assert isinstance(error, NewerFormat) and "Upgrade memsync" in error.message
    assert git(world.remote, "for-each-ref") == before and "New." in shop.history()


def test_files_and_records_of_a_later_version_survive_a_merge(world):
    shop, copy = world.pair("a.md")
    clone, branch = world.directory / "clone", f"projects/{shop.project().branch.key}"
    git(world.directory, "clone", "-q", "--branch", branch, world.remote, clone)
    (clone / "records" / "later.json").write_text('{"kind": "later"}')
    (clone / "later.txt").write_text("later")
    git(clone, "add", ".")
    git(clone, "commit", "-qm", "Add more")
    git(clone, "push", "-q")
    world.sync(shop.write("b.md", "New.\n"), copy)
    kept = git(world.remote, "ls-tree", "-r", "--name-only", branch).split()
    assert {"records/later.json", "later.txt", "memory/b.md", f"memory/{INDEX}"} <= set(kept)
