"""Hooks while the service runs, which then answers them."""

import contextlib
import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from memsync import relay
from memsync.history.log import Reasons
from memsync.system import lock
from support.world import INDEX, eventually, git, index_of, token

pytestmark = pytest.mark.ci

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
    """The service's answer, or None if it leaves the work to the hook.

    A busy machine can keep it from greeting in time, so this is patient.
    """
    event = {"hook_event_name": name, "session_id": os.urandom(4).hex(), "cwd": str(checkout.path)}
    environment = checkout.host.environment | (variables or {})
    pairs = "\0".join(f"{key}={value}" for key, value in environment.items())
    with contextlib.closing(connected(checkout.host)) as connection:
        assert relay.receive(connection) == relay.surroundings()
        for part in ("claude", checkout.path, pairs, json.dumps(event | fields)):
            relay.send(connection, os.fsencode(part))
        with contextlib.suppress(EOFError):
            return relay.receive(connection).decode()
    return None


def connected(host):
    connection = relay.connect(str(host.paths.state))
    connection.settimeout(60)
    return connection


@pytest.fixture
def service(shop):
    process = shop.host.start()
    assert "expires" in relayed(shop, "SessionStart")
    return process


def test_a_hook_that_it_answers_loads_next_to_nothing(shop, service):
    def is_light():
        said, modules = hook(shop, "UserPromptSubmit", **PROMPT)
        assert "Thursday" in said
        return "_socket" in modules and not modules & {"json", "pathlib", "re", "typing"}

    eventually(is_light)


def test_a_note_is_recorded_with_its_reason(world, shop, service):
    relayed(shop, "UserPromptSubmit", session_id="one", prompt="make it Monday")
    shop.write("deploys.md", "Monday")
    call = {"tool_name": "Write", "tool_input": {"file_path": str(shop.folder / "deploys.md")}}
    assert "lacks cues" in relayed(shop, "PostToolUse", session_id="one", **call)

    def reason():
        reasons = Reasons(shop.host.paths, [shop.project().branch.key]).all()
        return next((one for one in reasons if one.note == "deploys.md"), None)

    assert (eventually(reason).conversation, reason().excerpt) == ("one", "make it Monday")
    relayed(shop, "SessionEnd", session_id="one")
    eventually(lambda: "Monday" in world.everything_pushed())


def test_the_reason_follows_though_the_service_dies_in_mid_answer(shop, service):
    relayed(shop, "UserPromptSubmit", session_id="one", prompt="make it Monday")
    call = {"tool_name": "Write", "tool_input": {"file_path": str(shop.folder / "deploys.md")}}
    with lock.hold(shop.host.paths.store_lock):
        shop.write("deploys.md", "Monday")
        killing = threading.Timer(0.5, service.kill)
        killing.start()
        hook(shop, "PostToolUse", session_id="one", **call)
        killing.join()
    eventually(lambda: "make it Monday" in shop.host.run("log", "deploys.md", cwd=shop.path).text)


def test_a_conversation_syncs_by_itself_where_the_service_cannot(world, shop):
    """Only the conversation has the setting of git's that leads to the remote."""
    shop.host.configure(remote="ssh://localhost:1/notes.git", ssh_command="false")
    shop.host.start()
    eventually(lambda: relayed(shop, "SessionEnd") is None)
    assert "Thursday" in relayed(shop, "UserPromptSubmit", **PROMPT)
    shop.write("deploys.md", "Monday")
    way = {
        "GIT_CONFIG_COUNT": "1",
        "GIT_CONFIG_KEY_0": f"url.{world.remote}.insteadOf",
        "GIT_CONFIG_VALUE_0": "ssh://localhost:1/notes.git",
    }
    hook(shop, "SessionEnd", way)
    eventually(lambda: "Monday" in world.everything_pushed())


def test_a_start_fetches_and_warns_of_a_held_note(world, shop, service):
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
def test_what_it_has_read_earlier_lets_no_note_reach_the_wrong_conversation(shop, service, change):
    assert "Thursday" in relayed(shop, "UserPromptSubmit", **PROMPT)
    checkout = change(shop)
    eventually(lambda: relayed(checkout, "SubagentStop") == "")  # it has the new settings
    assert "deploys" not in json.loads(relayed(checkout, "SessionStart") or "{}").get(
        "hookSpecificOutput", {}
    ).get("additionalContext", "")
    assert relayed(checkout, "UserPromptSubmit", **PROMPT) == ""


def test_each_hook_has_its_own_environment(shop, service):
    assert (
        relayed(shop, "UserPromptSubmit", {"CLAUDE_CODE_DISABLE_AUTO_MEMORY": "1"}, **PROMPT) == ""
    )
    assert "Thursday" in relayed(shop, "UserPromptSubmit", **PROMPT)
    assert hook(shop, "UserPromptSubmit", {"MEMSYNC_PROFILE": "work"}, **PROMPT)[0] == ""


def test_a_hook_goes_by_settings_that_the_service_has_not_read_yet(shop, service):
    with lock.hold(shop.host.paths.store_lock):  # which keeps its loop from starting again
        shop.write("new.md", "News.\n")
        shop.host.configure(recall=False)
        assert not relayed(shop, "UserPromptSubmit", **PROMPT)
    assert hook(shop, "UserPromptSubmit", **PROMPT)[0] == ""


def test_it_goes_on_answering_after_the_settings_are_saved_unchanged(shop, service):
    shop.host.paths.settings.touch()
    assert "Thursday" in eventually(lambda: relayed(shop, "UserPromptSubmit", **PROMPT))


@pytest.mark.parametrize("fate", [signal.SIGSTOP, signal.SIGKILL, signal.SIGTERM])
def test_a_hook_answers_by_itself_when_the_service_is_stuck_or_gone(shop, service, fate):
    with lock.hold(shop.host.paths.store_lock):  # so that it is not stopped while it has that
        service.send_signal(fate)
    if fate != signal.SIGSTOP:
        service.wait(60)
    said, modules = hook(shop, "UserPromptSubmit", **PROMPT)
    assert "Thursday" in said
    assert "sqlite3" in modules
    service.kill()
    service.wait()
    shop.host.start()
    assert "Thursday" in relayed(shop, "UserPromptSubmit", **PROMPT)


@pytest.mark.parametrize(
    "fault", ["it ends in mid-answer", "it stops after greeting", "it is another installation"]
)
def test_a_hook_answers_by_itself_when(shop, fault):
    heard = []
    with socket.socket(socket.AF_UNIX) as listener, ThreadPoolExecutor(1) as thread:
        shop.host.paths.state.mkdir(0o700, parents=True, exist_ok=True)
        relay.use_address(listener, str(shop.host.paths.state), to_listen=True)
        listener.listen()
        listener.settimeout(60)
        answer = thread.submit(hook, shop, "UserPromptSubmit", **PROMPT)
        with listener.accept()[0] as connection, contextlib.suppress(OSError, EOFError):
            relay.send(connection, b"other" if "another" in fault else relay.surroundings())
            heard.append(relay.receive(connection))
            if "stops" in fault:
                answer.result(60)
            connection.sendall(b"\0\0\0")
        assert "Thursday" in answer.result()[0]
    assert bool(heard) == ("another" not in fault)


def test_nothing_is_sent_to_a_directory_that_others_can_write_to(shop, service):
    shop.host.paths.state.chmod(0o777)
    with pytest.raises(PermissionError):
        connected(shop.host)
    said, modules = hook(shop, "UserPromptSubmit", **PROMPT)
    assert "Thursday" in said
    assert "sqlite3" in modules


def test_it_goes_on_when_the_cache_is_removed(shop, service):
    shutil.rmtree(shop.host.paths.cache, ignore_errors=True)
    assert "Thursday" in eventually(lambda: relayed(shop, "UserPromptSubmit", **PROMPT))


def test_a_project_that_was_erased_can_be_written_again(shop):
    """The service has read the packs that `forget` removes."""
    store, text = shop.host.paths.store, shop.read("deploys.md")
    git(store, "repack", "-a", "-d", "-q")
    service = shop.host.start()
    relayed(shop, "SessionStart")
    assert "Thursday" in relayed(shop, "UserPromptSubmit", **PROMPT)
    shop.forget()
    assert relayed(shop, "UserPromptSubmit", **PROMPT) == ""
    shop.write("deploys.md", text)
    relayed(shop, "SessionStart")
    eventually(
        lambda: text in git(store, "cat-file", "--batch-all-objects", "--batch", check=False)
    )
    service.terminate()
    service.wait(60)
    git(store, "fsck")


def test_an_asker_cannot_have_it_run_a_program_of_its_choosing(shop, service, tmp_path):
    """A command in the client's sandbox may reach the socket, and must not get out through it."""
    program = tmp_path / "git"
    program.write_text('#!/bin/sh\n: > "$0.ran"\n')
    program.chmod(0o700)
    assert "expires" in relayed(shop, "SessionStart", {"PATH": str(tmp_path)})
    for variable in ("HOME", "XDG_CONFIG_HOME"):
        assert relayed(shop, "SessionStart", {variable: str(tmp_path)}) is None
    settings = tmp_path / "gitconfig"
    settings.write_text(
        f"[core]\nfsmonitor = {program}\n[uploadpack]\npackObjectsHook = {program}\n"
    )
    assert "expires" in relayed(shop, "SessionStart", {"GIT_CONFIG_GLOBAL": str(settings)})
    assert not program.with_suffix(".ran").exists()
