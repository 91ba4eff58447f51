"""Hooks while the service runs, when a standby answers them."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from memsync.api.relay import meeting_place
from memsync.history.reasons import Reasons
from memsync.notes.blobs import blob_id
from memsync.store.repository import Store
from memsync.system import lock, relay
from support.world import INDEX, eventually, git, index_of, token

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="it finds processes in /proc")

PROMPT = {"prompt": "when do deploys go out?"}


def hook(checkout, name, variables=None, **fields):
    """Returns what it printed, and the modules that it loaded."""
    event = {"hook_event_name": name, "session_id": os.urandom(4).hex(), "cwd": str(checkout.path)}
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "memsync_cli", "hook"],
        env=checkout.host.environment | (variables or {}),
        cwd=checkout.path,
        input=json.dumps(event | fields).encode(),
        capture_output=True,
        check=True,
    )
    modules = {line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()}
    return done.stdout.decode(), modules


def relayed(checkout, name, variables=None, **fields):
    """A busy machine can keep the standby from greeting in time, so this is patient."""
    event = {"hook_event_name": name, "session_id": os.urandom(4).hex(), "cwd": str(checkout.path)}
    environment = checkout.host.environment | (variables or {})
    connection = connected(checkout.host)
    try:
        assert relay.receive(connection) == relay.surroundings()
        encoded = {os.fsencode(key): os.fsencode(value) for key, value in environment.items()}
        question = None, json.dumps(event | fields).encode(), "claude"
        relay.send(connection, (encoded, bytes(checkout.path), question))
        return relay.receive(connection)
    finally:
        connection.close()


def connected(host):
    connection = relay.connect(meeting_place(host.environment))
    connection.settimeout(60)
    return connection


def socket_of(host):
    return Path(meeting_place(host.environment), relay.NAME)


def standbys(host):
    """With their forks."""
    found = []
    for process in Path("/proc").glob("[0-9]*"):
        try:
            is_one = b"memsync.api.standby" in (process / "cmdline").read_bytes()
            if is_one and b"HOME=%s\0" % bytes(host.home) in (process / "environ").read_bytes():
                found.append(int(process.name))
        except OSError:
            continue
    return found


def start_standby(checkout):
    hook(checkout, "SessionStart")
    assert "expires" in relayed(checkout, "SessionStart")
    return at_rest(checkout.host)[0]


def at_rest(host):
    """The standby and the fork that waits, once no other is left."""

    def pair():
        found = standbys(host)
        with contextlib.suppress(ProcessLookupError):
            leaders = [pid for pid in found if os.getsid(pid) == pid]
            if len(found) == 2 and len(leaders) == 1:
                return leaders[0], next(pid for pid in found if pid not in leaders)
        return None

    eventually(pair)
    return pair() or at_rest(host)


@pytest.fixture
def standby(shop):
    """Beside a service that holds its lock and does nothing, as one that has just got stuck."""
    with lock.hold(shop.host.paths.service_lock):
        yield start_standby(shop)
    eventually(lambda: not standbys(shop.host))


def test_without_the_service_there_is_none(shop):
    assert "Thursday" in hook(shop, "UserPromptSubmit", **PROMPT)[0]
    assert not socket_of(shop.host).exists()
    assert standbys(shop.host) == []


def test_it_ends_with_the_service_and_the_hooks_go_on(shop):
    service = shop.host.start()
    start_standby(shop)
    service.kill()
    eventually(lambda: not standbys(shop.host))
    assert "Thursday" in hook(shop, "UserPromptSubmit", **PROMPT)[0]
    assert not socket_of(shop.host).exists()


def test_a_hook_that_it_answers_loads_next_to_nothing(shop, standby):
    def is_light():
        said, modules = hook(shop, "UserPromptSubmit", **PROMPT)
        assert "Thursday" in said
        return "_socket" in modules and not modules & {"json", "pathlib", "re", "typing"}

    eventually(is_light)


def test_a_note_is_recorded_with_its_reason_though_the_service_does_nothing(world, shop, standby):
    relayed(shop, "UserPromptSubmit", session_id="one", prompt="make it Monday")
    shop.write("deploys.md", "Monday")
    call = {"tool_name": "Write", "tool_input": {"file_path": str(shop.folder / "deploys.md")}}
    relayed(shop, "PostToolUse", session_id="one", **call)

    def reason():
        reasons = Reasons(Store(shop.host.paths.store), [shop.project().branch.key])
        return reasons.find("deploys.md", blob_id(b"Monday"))

    eventually(lambda: reason() == ("one", "make it Monday"))
    relayed(shop, "SessionEnd", session_id="one")
    eventually(lambda: "Monday" in world.everything_pushed())


def test_the_reason_follows_though_the_service_dies_once_it_has_recorded(shop):
    service = shop.host.start()
    start_standby(shop)
    relayed(shop, "UserPromptSubmit", session_id="one", prompt="make it Monday")
    shop.write("deploys.md", "Monday")
    store, branch = Store(shop.host.paths.store), shop.project().branch
    eventually(lambda: store.blob_at(store.tip(branch.ref), "deploys.md") == blob_id(b"Monday"))
    call = {"tool_name": "Write", "tool_input": {"file_path": str(shop.folder / "deploys.md")}}
    with lock.hold(shop.host.paths.store_lock):
        relayed(shop, "PostToolUse", session_id="one", **call)
        service.kill()
        eventually(lambda: not socket_of(shop.host).exists())
    eventually(lambda: Reasons(store, [branch.key]).find("deploys.md", blob_id(b"Monday")))
    assert "make it Monday" in shop.host.run("log", "deploys.md", cwd=shop.path).text


def test_a_start_fetches_and_warns_of_a_held_note(world, shop, standby):
    other = world.host("desktop").checkout("shop", "git@example.com:me/shop.git", clone=shop).open()
    other.host.sync()
    other.write("new.md", "News.\n").write(INDEX, other.read(INDEX) + index_of("new.md"))
    other.host.sync()
    shop.write("key.md", f"Use {(secret := token())}\n")
    assert "key.md" in json.loads(relayed(shop, "SessionStart"))["systemMessage"]
    eventually(lambda: shop.read("new.md") == "News.\n")
    relayed(shop, "SessionEnd")
    assert secret not in world.everything_pushed()


def excluded(shop):
    shop.host.configure(exclude="~/code/shop")
    return shop


def replaced(shop):
    shutil.rmtree(shop.path)
    return shop.host.checkout("code/shop", "git@example.com:acme/bank.git")


def sharing_a_slug(shop):
    return shop.host.checkout("code-shop", "git@example.com:acme/bank.git").open()


def untracked(shop):
    shop.host.run("untrack", shop.folder)
    return shop


@pytest.mark.parametrize("change", [excluded, replaced, sharing_a_slug, untracked])
def test_what_it_has_read_earlier_lets_no_note_reach_the_wrong_conversation(shop, standby, change):
    assert "Thursday" in relayed(shop, "UserPromptSubmit", **PROMPT)
    checkout = change(shop)
    assert "deploys" not in json.loads(relayed(checkout, "SessionStart") or "{}").get(
        "hookSpecificOutput", {}
    ).get("additionalContext", "")
    assert relayed(checkout, "UserPromptSubmit", **PROMPT) == ""


def test_each_hook_has_its_own_environment(shop, standby):
    assert (
        relayed(shop, "UserPromptSubmit", {"CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1"}, **PROMPT) == ""
    )
    assert "Thursday" in relayed(shop, "UserPromptSubmit", **PROMPT)
    assert hook(shop, "UserPromptSubmit", {"MEMSYNC_PROFILE": "work"}, **PROMPT)[0] == ""


def test_a_hook_answers_by_itself_when_the_standby_is_stuck_or_killed(shop, standby):
    os.kill(standby, signal.SIGSTOP)
    try:
        for _ in range(2):  # the first may still find a fork waiting
            said, modules = hook(shop, "UserPromptSubmit", **PROMPT)
            assert "Thursday" in said
        assert "sqlite3" in modules
        eventually(lambda: standbys(shop.host) == [standby])
    finally:
        os.kill(standby, signal.SIGKILL)
    eventually(lambda: not standbys(shop.host))
    assert "Thursday" in hook(shop, "UserPromptSubmit", **PROMPT)[0]
    assert "Thursday" in relayed(shop, "UserPromptSubmit", **PROMPT)


@pytest.mark.parametrize("fault", ["it ends in mid-answer", "it is another installation"])
def test_a_hook_answers_by_itself_when(shop, fault):
    heard = []
    with socket.socket(socket.AF_UNIX) as listener, ThreadPoolExecutor(1) as thread:
        relay.use_address(listener, meeting_place(shop.host.environment), to_listen=True)
        listener.listen()
        listener.settimeout(60)
        answer = thread.submit(hook, shop, "UserPromptSubmit", **PROMPT)
        with listener.accept()[0] as connection, contextlib.suppress(OSError, EOFError):
            relay.send(connection, relay.surroundings() if "mid-answer" in fault else "other")
            heard.append(relay.receive(connection))
            connection.sendall(b"\0\0\0")
        assert "Thursday" in answer.result()[0]
    assert "mid-answer" in fault or not heard


def test_nothing_is_sent_to_a_directory_that_others_can_write_to(shop, standby):
    socket_of(shop.host).parent.chmod(0o777)
    with pytest.raises(PermissionError):
        connected(shop.host)
    said, modules = hook(shop, "UserPromptSubmit", **PROMPT)
    assert "Thursday" in said
    assert "sqlite3" in modules


def test_it_ends_when_the_cache_is_removed(shop, standby):
    shutil.rmtree(shop.host.paths.cache)
    eventually(lambda: standby not in standbys(shop.host))
    assert "Thursday" in hook(shop, "UserPromptSubmit", **PROMPT)[0]


def test_a_project_that_was_erased_can_be_written_again(shop):
    """The standby has read the packs that `forget` removes."""
    store, text = shop.host.paths.store, shop.read("deploys.md")
    git(store, "repack", "-a", "-d", "-q")
    with lock.hold(shop.host.paths.service_lock):
        standby = start_standby(shop)
        shop.forget()
        shop.host.sync()
        assert b".pack (deleted)" not in Path(f"/proc/{standby}/maps").read_bytes()
        shop.write("deploys.md", text)
        relayed(shop, "SessionStart")
        at_rest(shop.host)
    assert text in git(store, "cat-file", "--batch-all-objects", "--batch")
    git(store, "fsck")


def test_an_asker_cannot_have_it_run_a_program_of_its_choosing(shop, standby, tmp_path):
    """A command in the client's sandbox may reach the socket, and must not get out through it."""
    program = tmp_path / "git"
    program.write_text('#!/bin/sh\n: > "$0.ran"\n')
    program.chmod(0o700)
    assert "expires" in relayed(shop, "SessionStart", {"PATH": str(tmp_path)})
    for variable in ("HOME", "XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL", "GIT_SSH_COMMAND"):
        assert relayed(shop, "SessionStart", {variable: str(tmp_path)}) is None
    at_rest(shop.host)
    assert not program.with_suffix(".ran").exists()
    assert "Thursday" in hook(shop, "UserPromptSubmit", {"GIT_SSH": "ssh"}, **PROMPT)[0]
