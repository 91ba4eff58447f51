"""``memsync hook`` as the client runs it."""

import json
import subprocess
import sys

import pytest

from memsync.conversation import state
from memsync.system import lock
from support import hooks as integration
from support.world import INDEX, eventually, index_of

pytestmark = pytest.mark.ci


def event(checkout, name, **fields):
    common = {"hook_event_name": name, "session_id": "one", "cwd": str(checkout.path)}
    return json.dumps(common | fields).encode()


@pytest.mark.parametrize("given", [b"", b"\xff{", b"[]"])
def test_bad_input_is_logged_and_nothing_else(world, given):
    host = world.host("laptop")
    assert host.run("hook", stdin=given).text == ""
    assert "Error" in (host.paths.state / "hooks.log").read_text()


def test_the_log_has_no_text_that_an_error_quotes(world):
    paths, said = world.host("laptop").paths, {}
    with state.logged(paths):
        said["The password is swordfish."]
    logged = (paths.state / "hooks.log").read_text()
    assert "KeyError" in logged and "swordfish" not in logged


def test_broken_settings_are_told_to_the_user_alone(shop):
    shop.host.paths.settings.write_text("recal: [")
    answer = json.loads(shop.host.run("hook", stdin=event(shop, "SessionStart")).text)
    assert list(answer) == ["systemMessage"]
    assert "not valid YAML" in (shop.host.paths.state / "hooks.log").read_text()


@pytest.mark.parametrize(
    ("name", "fields"),
    [
        ("UserPromptSubmit", {"prompt": "when do deploys go out?"}),
        ("PreToolUse", {"tool_name": "Bash", "tool_input": {"command": "smoke test"}}),
    ],
)
def test_a_prompt_or_a_tool_call_loads_nothing_heavy(talk, shop, name, fields):
    talk(shop).start()
    done = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "memsync_cli", "hook"],
        env=shop.host.environment,
        input=event(shop, name, **fields),
        capture_output=True,
    )
    assert b"Thursday" in done.stdout
    modules = {line.rpartition("|")[2].strip() for line in done.stderr.decode().splitlines()}
    assert "sqlite3" in modules
    assert not modules & {"click", "pygit2", "yaml", "logging", "subprocess"}


def test_the_hook_returns_while_its_errand_still_waits_for_the_remote(world):
    one, other = world.pair("old.md")
    one.write("new.md", "News.\n").write(INDEX, index_of("old.md", "new.md"))
    one.host.sync()
    with lock.hold(other.host.paths.network_lock):
        assert "expires" in other.host.run("hook", stdin=event(other, "SessionStart")).text
        assert other.read("new.md") is None
    eventually(lambda: other.read("new.md"))


def test_the_installed_command_runs_nothing_of_the_checkouts(shop):
    host = shop.host
    integration.install(host.paths)
    hooks = json.loads((host.paths.client / "settings.json").read_text())["hooks"]
    (shop.path / "json.py").write_text("raise SystemExit('the wrong module')")
    done = subprocess.run(
        hooks["UserPromptSubmit"][0]["hooks"][0]["command"],
        shell=True,
        cwd=shop.path,
        env=host.environment | {"PYTHONPATH": ".", "XDG_DATA_HOME": str(shop.path)},
        input=event(shop, "UserPromptSubmit", prompt="when do deploys go out?"),
        capture_output=True,
    )
    assert b"Thursday" in done.stdout
