"""Only known network trouble is waited out."""

import shlex

import pytest

from support.sshd import sshd


def saying(world, words):
    host = world.host("laptop")
    ssh = f"echo {shlex.quote(words)} >&2; exit 255 #"
    return host.configure(remote="git@localhost:memory.git", ssh_command=ssh)


@pytest.mark.ci
@pytest.mark.parametrize(
    "words",
    [
        "remote: ERROR: Your SSH key has expired.",
        "remote: This deploy key does not have write access to this project.",
        "ERROR: This repository was archived so it is read-only.",
        "Your account has expired.\nConnection closed by 127.0.0.1 port 22",
        "remote: Your trial has timed out.",
        "Unable to negotiate with 127.0.0.1 port 22: no matching host key type found.",
        "fatal: unable to access it: The requested URL returned error: 451",
        "fatal: write error: No space left on device",
    ],
)
def test_a_host_that_answered_needs_a_person_at_once(world, person, words):
    host = saying(world, words)
    assert person.sees_trouble(host, words.splitlines()[0].split(": ")[-1].rstrip(".")) is None
    assert person.remote(host)["error_kind"] == "refused"


@pytest.mark.parametrize(
    "words",
    [
        "ssh: Could not resolve hostname localhost: Name or service not known",
        "ssh: connect to host localhost port 22: No route to host",
        "Welcome!\nclient_loop: send disconnect: Connection reset by peer",
        "kex_exchange_identification: Connection closed by remote host",
        "fatal: unable to access it: Failed to connect to localhost port 443 after 0 ms",
        "remote: Back soon\nfatal: unable to access it: The requested URL returned error: 503",
        "error: RPC failed; HTTP 502 curl 22",
    ],
)
def test_network_trouble_is_waited_out_without_a_tick(world, person, words):
    host = saying(world, words)
    person.run(host, "sync", code=1)
    status = person.run(host, "status", "--check")
    assert "cannot be reached" in status and "✓" not in status


@pytest.mark.ci
def test_the_fix_for_an_unknown_host_key_uses_the_ssh_command_setting(world, person):
    with sshd(world.directory / "sshd") as server:
        host = world.host("laptop")
        ssh = server.command(known_hosts=host.home / "known_hosts")
        host.configure(remote=server.url(world.remote), ssh_command=ssh)
        fix = person.sees_trouble(host, "is not known yet")
        agree = host.home / "agree"
        agree.write_text("#!/bin/sh\necho yes\n")
        agree.chmod(0o755)
        person.types(host, f"SSH_ASKPASS={agree} SSH_ASKPASS_REQUIRE=force {fix}")
        person.sees_all_well(host)


def test_init_does_not_advise_syncing_with_a_remote_that_it_did_not_take(world, person):
    host = world.host("laptop", remote=False)
    ssh = "echo Your key has expired >&2; exit 255 #"
    text = person.run(host, "init", "git@localhost:m.git", "--ssh-command", ssh, "--yes", code=1)
    assert "Your key has expired" in text and "memsync sync" not in text
