"""memsync gets in wherever the user's git does, and logs in as seldom as it can."""

import json
import os
import shlex
import subprocess
import time

import pytest

from memsync.service.network import Pace
from support.fixing import needs
from support.git_http import USER, git_http
from support.sshd import cached_program, make_key, sshd, sshd_that_locks_out
from support.world import eventually, git

pytestmark = pytest.mark.ci

PASSWORD = "s3same-open"


def converse(checkout):
    """A conversation's hooks, each in a process of its own."""
    for event in ("SessionStart", "SessionEnd"):
        given = {"hook_event_name": event, "session_id": "1", "cwd": str(checkout.path)}
        checkout.host.run("hook", stdin=json.dumps(given).encode())


def test_a_refused_key_is_tried_once_and_the_users_own_still_gets_in(world, person):
    with sshd_that_locks_out(world.directory / "sshd") as server:
        wrong = make_key(world.directory / "wrong")
        world.url, world.ssh_command = server.url(world.remote), server.command(key=wrong)
        shop = world.host("laptop").checkout("code/shop").fill("a.md")
        shop.host.start()
        eventually(lambda: needs(shop.host, "remote"))
        for number in range(2):
            converse(shop.write("a.md", f"Edit {number}.\n"))
        time.sleep(3)  # an outage would have been tried again by now
        assert (server.directory / "log").read_text().count("Connection from") == 1
        git(world.directory, "-c", f"core.sshCommand={server.ssh_command}", "ls-remote", world.url)

        person.run(shop.host.configure(ssh_command=server.ssh_command), "sync")
        assert "Edit 1." in world.history_pushed()
        world.close()


def test_after_a_refusal_the_wait_is_long_and_grows():
    pace, waits = Pace(), []
    for _ in range(6):
        pace.note(0, pushes=0, failed=True, refused=True)
        waits.append(pace.until_try(0) / 60)
    assert waits == [5, 10, 20, 40, 60, 60]


@pytest.fixture
def over_ssh(world):
    """A checkout, the server, and a way to add to the user's ssh config."""
    with sshd(world.directory / "sshd") as server:
        config = world.directory / "config"
        config.touch()
        world.url, world.ssh_command = server.url(world.remote), f"{server.ssh_command} -F {config}"
        yield world.host("laptop").checkout("code/shop").fill("a.md"), server, config
        world.close()


@pytest.fixture
def socket_path(tmp_path_factory):
    return tmp_path_factory.mktemp("s") / "ssh"


def use_it_in_every_way(world, shop):
    shop.host.run("sync")
    for number in range(2):
        converse(shop.write("a.md", f"Edit {number}.\n"))
    shop.host.start()
    shop.write("a.md", "The last edit.\n")
    eventually(lambda: "The last edit." in world.history_pushed())


def test_a_repository_that_was_away_for_a_moment_is_soon_tried_again(world, over_ssh):
    shop, _, _ = over_ssh
    shop.host.run("sync")
    away = world.remote.rename(world.remote.with_name("away"))
    shop.write("a.md", "Written meanwhile.\n").host.start()
    eventually(lambda: needs(shop.host, "remote"))
    away.rename(world.remote)
    eventually(lambda: "Written meanwhile." in world.history_pushed())


def test_commands_hooks_and_the_service_share_one_login(world, over_ssh):
    shop, server, _ = over_ssh
    use_it_in_every_way(world, shop)
    ((_, process),) = server.connections
    world.close()
    shop.host.run("uninstall")
    process.wait(20)


@pytest.mark.parametrize("is_open", [False, True])
def test_the_users_shared_connection_is_used_and_left_open(world, over_ssh, socket_path, is_open):
    shop, server, config = over_ssh
    keeps = "" if is_open else "ControlPersist 10m\n"
    config.write_text(f"ControlMaster auto\nControlPath {socket_path}\n{keeps}")
    ssh = [*shlex.split(world.ssh_command), "-p", str(server.port)]
    if is_open:
        subprocess.run([*ssh, "-fN", "127.0.0.1"], check=True, stderr=subprocess.DEVNULL)
    use_it_in_every_way(world, shop)
    world.close()
    shop.host.run("uninstall")
    subprocess.run([*ssh, "127.0.0.1", "true"], check=True)
    assert len(server.connections) == 1


def by_count(url, _):
    helper = f"!printf 'username={USER}\\npassword={PASSWORD}\\n' #"
    return {
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": "credential.helper",
        "GIT_CONFIG_VALUE_0": helper,
    }


def by_parameters(url, _):
    with_token = url.replace("//", f"//{USER}:{PASSWORD}@")
    return {"GIT_CONFIG_PARAMETERS": f"'url.{with_token}.insteadOf={url}'"}


def by_askpass(_, home):
    script = home / "askpass"
    script.write_text(f'#!/bin/sh\ncase "$1" in User*) echo {USER};; *) echo {PASSWORD};; esac\n')
    script.chmod(0o755)
    return {"GIT_ASKPASS": str(script)}


@pytest.mark.parametrize("is_new_git", [False, True])
@pytest.mark.parametrize("credentials", [by_count, by_parameters, by_askpass])
def test_credentials_from_the_environment_work_as_for_git(world, person, credentials, is_new_git):
    with git_http(world.directory, password=PASSWORD) as server:
        shop = world.host("ci", remote=False).checkout("code/shop").fill("a.md")
        url, environment = server.url(world.remote), shop.host.environment
        environment |= credentials(url, shop.host.home)
        if is_new_git:
            environment["PATH"] = f"{cached_program('git').parent}{os.pathsep}{os.environ['PATH']}"
        person.run(shop.host, "init", url, "--throwaway", "--no-hooks", "--yes")
        assert "All about a.md" in world.history_pushed()
        person.sees_all_well(shop.host)  # so the remote was not taken for a public one
