import os
import shutil
import socket
import sys
import threading
from concurrent.futures import ThreadPoolExecutor, wait

import pytest

from memsync.remote.ssh import Ssh
from memsync.remote.url import ssh_address
from support.sshd import make_key

pytestmark = pytest.mark.ci

SHOP = "projects/shop-1a"
ssh = pytest.mark.parametrize("world", ["ssh"], indirect=True)


@pytest.fixture
def stop():
    """Also ends a wait that would otherwise hang the test."""
    event = threading.Event()
    timer = threading.Timer(25, event.set)
    timer.start()
    yield event
    timer.cancel()


@ssh
def test_one_connection_serves_every_command_and_the_next_process(world):
    a, b = world.machine(), world.machine()
    a.remote.check()
    a.publish(SHOP, "one")
    a.remote.close()
    b.remote.fetch()
    assert len(world.server.connections) == 1


@ssh
def test_another_key_does_not_get_in_through_the_shared_connection(world, home):
    world.machine().publish(SHOP, "one")
    stranger = world.machine(ssh_command=world.server.command(key=make_key(home / "other")))
    assert stranger.failure("fetch").kind == "credentials"


@pytest.mark.parametrize("world", ["encrypted"], indirect=True)
def test_a_slow_line_gets_the_time_that_it_needs(world):
    slowly = (
        f"{sys.executable} -c 'import os, time\n"
        "while data := os.read(0, 20000): os.write(1, data); time.sleep(len(data) / 2e5)'"
    )
    line = world.hook("line", f'for last; do :; done\n{slowly} | sh -c "$last" | {slowly}')
    options = {"url": f"localhost:{world.path}", "ssh_command": str(line), "timeout": 3}
    a, b, text = world.machine(**options), world.machine(**options), os.urandom(900_000).hex()
    a.publish(SHOP, text)
    b.remote.fetch()
    assert b.note(SHOP) == text


@ssh
def test_a_connection_that_was_cut_is_replaced(world):
    a = world.machine()
    a.publish(SHOP, "one")
    world.server.hang_up()
    a.publish(SHOP, "two")
    assert len(world.server.connections) == 2


@ssh
def test_the_connection_is_not_trusted_after_sleep(world):
    asleep = [0]
    link = Ssh(ssh_address(world.url), world.server.ssh_command, os.environ, lambda: asleep[0])
    for asleep[0], connections in [(0, 1), (1, 1), (8 * 3600, 2)]:
        assert link.start("echo up").communicate()[0] == b"up\n"
        assert len(world.server.connections) == connections
    link.disconnect()


@ssh
def test_a_long_runtime_directory_does_not_break_ssh(world, home, monkeypatch):
    (home / ("long" * 30)).mkdir()
    monkeypatch.setenv("XDG_RUNTIME_DIR", str(home / ("long" * 30)))
    assert world.machine().publish(SHOP, "one") == world.branches()[SHOP]


@ssh
def test_the_users_ssh_command_and_host_aliases_are_kept(world, home):
    (home / "config").write_text(f"Host nas\nHostName 127.0.0.1\nPort {world.server.port}\n")
    command = f"{world.server.ssh_command} -F {home}/config"
    world.git(home, "config", "--file", ".gitconfig", "core.sshCommand", command)
    a = world.machine(f"nas:{world.path}", ssh_command=None)
    assert a.publish(SHOP, "one") == world.branches()[SHOP]
    assert not a.remote.is_public()


@ssh
def test_an_unknown_or_changed_host_key_is_named(world, home):
    hosts = home / "known_hosts"
    hosts.touch()
    a = world.machine(ssh_command=world.server.command(known_hosts=hosts))
    error = a.failure("fetch")
    assert (error.kind, "not known yet" in error.message) == ("host_key", True)
    other = make_key(home / "other").with_suffix(".pub").read_text()
    hosts.write_text(f"[127.0.0.1]:{world.server.port} {other}")
    error = a.failure("fetch")
    assert (error.kind, "has changed" in error.message) == ("host_key", True)


@ssh
def test_a_passphrase_is_never_asked_for(world, home, monkeypatch):
    key = make_key(home / "locked", passphrase="open sesame")
    shutil.copy(key.with_suffix(".pub"), world.server.directory / "authorized_keys")
    monkeypatch.setenv("SSH_ASKPASS", str(world.hook("ask", "echo open sesame")))
    monkeypatch.setenv("SSH_ASKPASS_REQUIRE", "force")
    error = world.machine(ssh_command=world.server.command(key=key)).failure("fetch")
    assert (error.kind, "passphrase" in error.message) == ("credentials", True)


@ssh
def test_a_host_that_hangs_or_is_down_is_given_up_on(world, stop):
    with socket.socket() as silent:
        silent.bind(("127.0.0.1", 0))
        url = f"ssh://127.0.0.1:{silent.getsockname()[1]}/notes"
        down = world.machine(url)
        assert down.failure("fetch").kind == "unreachable"
        assert not down.remote.wait_for_change(stop)
        silent.listen()
        hung = world.machine(url, timeout=0.3)
        assert hung.failure("fetch").kind == "timeout"
        assert not hung.remote.wait_for_change(stop)
        assert not stop.is_set()


@pytest.mark.parametrize("python", [True, False])
def test_a_wait_ends_with_a_change_and_misses_none(world, home, stop, python):
    for name in ("git", "sh", "cat", "sleep", "git-upload-pack", "git-receive-pack"):
        (home / name).symlink_to(shutil.which(name))
    world.serve_ssh(path=None if python else home)
    a, b = world.machine(str(world.path)), world.machine()
    assert not b.remote.can_wait
    assert b.remote.wait_for_change(stop)
    assert b.remote.can_wait
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(b.remote.wait_for_change, stop)
        b.remote.fetch()
        assert not wait([waiting], 0.3).done
        a.publish(SHOP, "the first of its directory")
        assert waiting.result()
    a.publish(SHOP, "between two waits")
    assert b.remote.wait_for_change(stop)
    b.remote.fetch()
    assert b.publish(SHOP, "an answer") == world.branches()[SHOP]


@ssh
def test_a_wait_finds_any_path(world, stop):
    name = "it's $(my) notes"
    world.path.rename(world.server.home / f"{name}.git")
    assert world.machine(world.server.url(f"/~/{name}")).remote.wait_for_change(stop)


@ssh
@pytest.mark.parametrize("ending", ["stop", "close", "cut", "replace"])
def test_a_wait_can_be_ended(world, stop, ending):
    remote = world.machine().remote
    assert remote.wait_for_change(stop)
    with ThreadPoolExecutor() as pool:
        waiting = pool.submit(remote.wait_for_change, stop)
        {
            "stop": stop.set,
            "close": remote.close,
            "cut": world.server.hang_up,
            "replace": world.empty,
        }[ending]()
        assert waiting.result(20) is False
    assert not remote.can_wait
    if ending in ("cut", "replace"):
        assert remote.wait_for_change(stop) or remote.wait_for_change(stop)


@pytest.mark.parametrize("world", ["ssh-host"], indirect=True)
def test_a_git_host_is_asked_for_a_shell_only_once(world, stop):
    a = world.machine()
    assert not a.remote.wait_for_change(stop)
    world.server.hang_up()
    assert not a.remote.wait_for_change(stop)
    assert (a.remote.can_wait, stop.is_set(), len(world.server.connections)) == (False, False, 1)


def test_a_host_is_polled_only_over_a_connection_that_is_kept_open(world):
    world.serve_ssh(git_shell=True)
    wrapper = world.hook("my-ssh-wrapper", f'exec {world.server.ssh_command} "$@"')
    shared, wrapped = world.machine().remote, world.machine(ssh_command=str(wrapper)).remote
    for _ in range(3):
        shared.fetch()
        assert shared.poll()
    assert len(world.server.connections) == 1
    wrapped.fetch()
    assert not wrapped.poll()
