"""The plugin: its files, when its script stands back, and what the real client makes of it."""

import json
import os
import shutil
import subprocess
import sys
import tomllib

import pytest

from memsync.clients import agents, events, extensions
from support import client, hooks
from support.client import call, converse, tool_results
from support.git_http import git_http
from support.mock_api import text_of
from support.shared import ROOT
from support.world import INDEX, eventually, git

pytestmark = pytest.mark.ci

PLUGIN = ROOT / "plugin"
INSTALL = "sh scripts/install.sh"
BRIEFING = "`expires: YYYY-MM-DD`"
NOTE = "---\nname: deploys\nexpires: 2020-01-01\n---\n\nDeploys go out on Thursday.\n"


@pytest.fixture
def shop(world):
    """Beside another project, on a machine where memsync is neither on the PATH nor set up."""
    host = world.host("my laptop")
    host.environment["PATH"] = f"/usr/bin:/bin:{os.path.dirname(shutil.which('git'))}"
    shop = host.checkout("code/shop", "git@example.com:me/shop.git")
    shop.write("deploys.md", NOTE).write(INDEX, "- [Deploys](deploys.md) — the calendar\n")
    host.checkout("code/bank", "git@example.com:acme/bank.git").fill("vault.md")
    host.sync()
    return shop


def link_program(host):
    """Where ``install.sh`` puts it."""
    program = host.home / ".local/bin/memsync"
    program.parent.mkdir(parents=True, exist_ok=True)
    program.symlink_to(os.path.join(os.path.dirname(sys.executable), "memsync"))


def init(host, *options):
    link_program(host)
    host.run("init", "--no-service", "--yes", *options)


def script(checkout, action, stdin=""):
    done = subprocess.run(
        ["/bin/sh", PLUGIN / "run.sh", action],
        env=checkout.host.environment,
        cwd=checkout.path,
        input=stdin,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stderr) == (0, "")
    return done.stdout


def start(checkout, cause="startup"):
    event = {"hook_event_name": events.START, "session_id": "one", "source": cause}
    return script(checkout, "start", json.dumps(event | {"cwd": str(checkout.path)}))


def has_no_tools(checkout):
    about = {"protocolVersion": "2025-06-18", "capabilities": {}}
    about["clientInfo"] = {"name": "test", "version": "1"}
    request = {"jsonrpc": "2.0", "id": 7, "method": "initialize", "params": about}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    command = ["/bin/sh", PLUGIN / "run.sh", "mcp"]
    with subprocess.Popen(command, env=checkout.host.environment, **pipes) as server:
        print(json.dumps(request), file=server.stdin, flush=True)
        reply = json.loads(server.stdout.readline())
    assert reply["id"] == 7
    return "tools" not in reply["result"]["capabilities"]


def claude(host, *arguments):
    quiet = {"CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1", "DISABLE_AUTOUPDATER": "1"}
    done = subprocess.run(
        [client.binary(), *arguments],
        env=host.environment | quiet,
        cwd=host.home,
        stdin=subprocess.DEVNULL,
        capture_output=True,
        text=True,
        timeout=180,
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install(host, source):
    claude(host, "plugin", "marketplace", "add", source)
    claude(host, "plugin", "install", "memsync@memsync")


@pytest.fixture
def clone(world):
    """A repository with the plugin as it is in this checkout."""
    path = world.directory / "memsync.git"
    for part in (".claude-plugin", "plugin"):
        shutil.copytree(ROOT / part, path / part)
    git(path, "init", "-q", "--template=", "-b", "main")
    git(path, "add", ".")
    git(path, "commit", "-qm", "The plugin")
    return path


def test_its_hooks_are_those_that_init_installs():
    run = '/bin/sh "${CLAUDE_PLUGIN_ROOT}/run.sh"'
    expected = extensions.with_hooks({}, f"{run} hook", lambda command: False, agents.DEFAULT.hooks)
    expected["hooks"][events.START][0]["hooks"][0]["command"] = f"{run} start"
    expected["hooks"][events.END][0]["hooks"][0]["command"] = f"{run} end"
    assert json.loads((PLUGIN / "hooks/hooks.json").read_text()) == expected
    assert expected["hooks"].keys() == agents.DEFAULT.hooks.keys()


def test_its_version_is_the_package_s():
    manifest = json.loads((PLUGIN / ".claude-plugin/plugin.json").read_text())
    package = tomllib.loads((ROOT / "pyproject.toml").read_text())
    assert manifest["version"] == package["project"]["version"]


def test_without_memsync_it_says_how_to_install_once_and_in_each_command(shop):
    assert INSTALL in (ROOT / "README.md").read_text()
    assert INSTALL in json.loads(start(shop))["systemMessage"]
    assert start(shop, "compact") == script(shop, "hook", "{}") == ""
    assert all(INSTALL in script(shop, action) for action in ("check", "summary", "review"))
    assert has_no_tools(shop)


def test_it_works_only_while_init_s_hooks_do_not_and_stops_with_uninstall(shop):
    init(shop.host)
    assert start(shop) == ""
    assert has_no_tools(shop)

    shop.host.run("hooks", "uninstall")
    assert BRIEFING in start(shop)
    assert not has_no_tools(shop)

    shop.host.run("uninstall")
    assert "memsync init" in json.loads(start(shop))["systemMessage"]
    assert has_no_tools(shop)


def test_settings_from_another_machine_do_not_silence_it(shop):
    hooks.install(shop.host.paths)
    (shop.host.paths.data / hooks.LAUNCHER).unlink()
    init(shop.host, "--no-hooks")
    assert BRIEFING in start(shop)


def test_a_launcher_that_the_client_does_not_run_does_not_silence_it(shop):
    """As when the client's settings are read-only."""
    hooks.install(shop.host.paths)
    (shop.host.paths.client / "settings.json").unlink()
    assert BRIEFING in start(shop)
    assert has_no_tools(shop)
    shop.host.paths.client_record.unlink()
    assert not has_no_tools(shop)


def test_a_launcher_for_another_agent_does_not_silence_it(shop):
    init(shop.host, "--no-hooks")
    (shop.host.home / ".codex").mkdir()
    shop.host.run("hooks", "install", "--client", "codex")
    assert BRIEFING in start(shop)
    assert not has_no_tools(shop)


def test_it_stands_back_for_a_profile_and_its_commands_use_that_profile(world):
    host = world.host("laptop", remote=False)
    host.environment["CLAUDE_CONFIG_DIR"] = str(host.home / "work-client")
    host.environment["XDG_DATA_HOME"] = str(world.directory / "other data")
    shop = host.checkout("code/shop").fill("pricing.md").open()
    host.run("--profile", "work", "init", "--no-service", "--yes")
    assert start(shop) == ""
    assert has_no_tools(shop)
    assert "pricing" in script(shop, "summary")


def test_outside_a_project_the_commands_show_no_other(shop):
    init(shop.host)
    elsewhere = shop.host.checkout("downloads", repository=False)
    said = script(elsewhere, "summary") + script(elsewhere, "review")
    assert "deploys" not in said
    assert "vault" not in said


def test_the_client_finds_it_valid(shop):
    for path in (ROOT, PLUGIN):
        assert "Validation passed" in claude(shop.host, "plugin", "validate", path)


def test_from_a_git_url_it_brings_hooks_and_tools_and_arguments_stay_text(world, shop, clone):
    with git_http(world.directory) as server:
        install(shop.host, server.url(clone))
    init(shop.host, "--no-hooks")
    words = 'it\'s "$(touch one)" `touch two` !`touch three`; $HOME'
    text = text_of(converse(shop.host, shop.path, f"/memsync:search {words}")[0])
    assert "memsync is ready." in text
    assert 'The words: it\'s "$(touch one)" `touch two`' in text
    assert [path.name for path in shop.path.iterdir()] == [".git"]
    assert text.count(BRIEFING) == 1

    tool = "mcp__plugin_memsync_memsync__search"
    calls = [call(tool, query="Thursday")]
    requests = converse(shop.host, shop.path, "when?", calls, ["--allowedTools", tool])
    assert "deploys.md" in tool_results(requests[-1])[0]


def test_from_a_clone_nothing_fires_twice_beside_init_s_hooks(shop, clone):
    install(shop.host, clone)
    assert INSTALL in text_of(converse(shop.host, shop.path, "/memsync:log")[0])

    init(shop.host)
    request = converse(shop.host, shop.path, "/memsync:review")[0]
    assert '"kind": "expired"' in text_of(request)
    assert text_of(request).count(BRIEFING) == 1
    assert "mcp__plugin_memsync" not in json.dumps(request)
    assert claude(shop.host, "mcp", "list").count("Connected") == 2


def test_the_model_is_given_no_other_projects_name(world):
    laptop, text = (
        world.host("laptop"),
        "Run the linter before each commit, and fix what it says.\n",
    )
    acme, globex = (laptop.checkout(f"work/{name}").open() for name in ("acme", "globex"))
    for checkout in (acme, globex):
        checkout.write("lint.md", text).write(f"{checkout.path.name[0]}.md", "Its own.\n" * 3)
    acme.write("MEMORY.md", "- [Gone](gone.md)\n")
    init(laptop, "--no-hooks")
    laptop.run("mv", "g.md", "--to", "acme", "--project", "globex", "--yes")
    assert "globex" in laptop.run("review", "--json", cwd=acme.path).text

    for checkout in (acme, laptop.checkout("work/new")):
        assert "globex" not in script(checkout, "review") + script(checkout, "summary")
    assert "gone.md" in script(acme, "review")


def test_alone_it_finishes_a_slow_push_at_the_end(world, shop, clone):
    install(shop.host, clone)
    init(shop.host, "--no-hooks")
    hook = world.remote / "hooks" / "pre-receive"
    hook.parent.mkdir()
    hook.write_text("#!/bin/sh\nsleep 3\n")
    hook.chmod(0o755)
    calls = [call("Write", file_path="{memory}/refunds.md", content="Ingrid signs refunds.\n")]
    converse(shop.host, shop.path, "remember that", calls)
    eventually(lambda: "Ingrid signs refunds." in world.history_pushed())
