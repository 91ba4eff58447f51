"""``memsync hooks`` for Codex, Gemini CLI and Qwen Code, on their real files."""

import json
import re
import subprocess
import tomllib

import pytest

from memsync.clients import agents
from memsync.config import installation
from support import hooks
from support.agents import Codex

AGENTS = {name: agents.AGENTS[name] for name in ("codex", "gemini", "qwen")}
ALL = ("--client", "codex", "--client", "gemini", "--client", "qwen")
MINE = {"hooks": [{"type": "command", "command": "echo mine"}]}
GEMINI, HOOKS, CONFIG = ".gemini/settings.json", ".codex/hooks.json", ".codex/config.toml"

COMMENTED = """// mine
{
    /* "theme": "dark", */
    "url": "https://example.com/*", // not a comment in there
    "hooks": {
        "SessionStart": [
            {"hooks": [{"type": "command", "command": "echo mine"}]} // first
        ],
        "AfterTool": [ /* none yet */ ],
        "AfterAgent": []
    } ,
    "mcpServers": {} // last
}
"""
TABLES = """# mine
model = "o3"  # for now

[mcp_servers.docs]
command = 'docs'

# trusted
[projects."/code/shop"]
trust_level = "trusted"
"""


def put(host, name, content):
    file = host.home / name
    file.parent.mkdir(exist_ok=True)
    file.write_bytes(content if isinstance(content, bytes) else content.encode())
    return file


def client_of(name):
    return "--client", name.partition("/")[0].lstrip(".")


def verdicts(memsync, host, code=0):
    checks = memsync(host, "doctor", "--json", code=code).json["checks"]
    return {check["check"]: check for check in checks}


def test_without_claude_code_all_is_installed_checked_and_removed(memsync, init, laptop, snapshot):
    init(laptop)
    said = memsync(laptop, "hooks", "install", *ALL).text
    assert "approve the hooks" in said and "folder that you have trusted" in said
    assert not (laptop.home / ".claude/settings.json").exists()
    assert not laptop.paths.client_record.exists() and not hooks.is_installed(laptop.paths)
    directories = installation.other_agents(laptop.paths)
    assert directories == {name: laptop.home / f".{name}" for name in AGENTS}
    for name, agent in AGENTS.items():
        hooks_file, servers_file = agent.files(laptop.paths, directories[name])
        written = json.loads(hooks_file.read_text())["hooks"]
        assert written.keys() == agent.hooks.keys()
        assert f" hook --client {name} " in written["SessionStart"][0]["hooks"][0]["command"]
        assert not re.search("trust|approv", servers_file.read_text())

    before = [snapshot(directory) for directory in directories.values()]
    memsync(laptop, "hooks", "install", *ALL)
    assert [snapshot(directory) for directory in directories.values()] == before
    states = {name: check["state"] for name, check in verdicts(memsync, laptop).items()}
    assert [states[name] for name in ("hooks", *AGENTS)] == ["note", "note", "ok", "ok"]

    memsync(laptop, "uninstall")
    assert not any(directory.exists() for directory in directories.values())
    assert not installation.other_agents(laptop.paths)
    assert not (laptop.paths.data / hooks.LAUNCHER).exists()


@pytest.mark.parametrize(
    ("name", "original"),
    [
        (GEMINI, COMMENTED),
        (GEMINI, COMMENTED.replace("\n", "\r\n").encode("utf-8-sig")),
        (GEMINI, "{\n  // nothing yet\n}\n"),
        (GEMINI, "{}"),
        (".qwen/settings.json", '{"hooks":{},"a":1}'),
        (HOOKS, json.dumps({"hooks": {"SessionStart": [MINE]}}, indent="\t")),
        (CONFIG, TABLES),
        (CONFIG, TABLES.replace("\n", "\r\n").encode("utf-8-sig")),
        (CONFIG, 'model = "o3"'),
        (CONFIG, ""),
        (CONFIG, "[mcp_servers]\n"),
        (CONFIG, 'mcp_servers.docs.command = "docs"\n'),
        (CONFIG, 'mcp_servers = {docs = {command = "docs"}}\n'),
    ],
)
def test_uninstalling_leaves_a_file_byte_for_byte(memsync, laptop, name, original):
    file = put(laptop, name, original)
    before = file.read_bytes()
    memsync(laptop, "hooks", "install", *client_of(name))
    assert b"launch.sh" in file.read_bytes()
    assert all(
        comment in file.read_bytes() for comment in re.findall(rb"(?:// |# |/\* )\w+", before)
    )
    memsync(laptop, "hooks", "uninstall", *client_of(name))
    assert file.read_bytes() == before
    assert list(file.parent.iterdir()) == [file]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        (GEMINI, '{"a": 1,}'),
        (GEMINI, '{"hooks": {"BeforeAgent": "x"}}'),
        (HOOKS, "// Codex takes no comments\n{}"),
        (CONFIG, "[broken"),
        (CONFIG, "mcp_servers = 1"),
    ],
)
def test_an_invalid_file_stops_only_its_own_client(memsync, laptop, name, text):
    file = put(laptop, name, text)
    done = memsync(laptop, "hooks", "install", *client_of(name), "--client", "qwen", code=1)
    assert "left as it is" in done.text
    assert file.read_text() == text and list(file.parent.iterdir()) == [file]
    assert list(installation.other_agents(laptop.paths)) == ["qwen"]


def test_a_link_is_followed_and_a_read_only_file_gets_its_lines_printed(memsync, laptop):
    managed, link = put(laptop, "dotfiles/codex.toml", TABLES), laptop.home / CONFIG
    link.parent.mkdir()
    link.symlink_to(managed)
    managed.chmod(0o444)
    said = memsync(laptop, "hooks", "install", "--client", "codex", code=1).text
    assert "memsync" in tomllib.loads(said.partition("add these lines:")[2])["mcp_servers"]
    assert managed.read_text() == TABLES
    managed.chmod(0o640)
    memsync(laptop, "hooks", "install", "--client", "codex")
    assert link.is_symlink() and managed.stat().st_mode & 0o777 == 0o640
    assert "launch.sh" in managed.read_text()


def test_what_the_user_adds_later_stays(memsync, init, laptop):
    init(laptop)
    memsync(laptop, "hooks", "install", *ALL)
    config, settings = laptop.home / CONFIG, laptop.home / GEMINI
    later = '# about the shop\n[projects."/shop"]\ntrust_level = "trusted"\n'
    config.write_text(config.read_text() + 'default_tools_approval_mode = "approve"\n\n' + later)
    settings.write_text(settings.read_text().replace('"args"', '"trust": true, // mine\n"args"'))
    before = config.read_text(), settings.read_text()
    memsync(laptop, "hooks", "install", *ALL)
    verdicts(memsync, laptop)
    assert (config.read_text(), settings.read_text()) == before
    memsync(laptop, "hooks", "uninstall", *ALL)
    assert config.read_text().lstrip() == later and "// mine" in settings.read_text()


@pytest.mark.ci
def test_codex_keeps_its_trust_in_the_users_hooks(memsync, init, laptop):
    def trust():
        return {hook["command"]: hook["trustStatus"] for hook in codex.hooks()}

    codex = Codex(laptop)
    init(laptop)
    file = put(laptop, HOOKS, json.dumps({"hooks": {"SessionStart": [MINE]}}))
    memsync(laptop, "hooks", "install", "--client", "codex")
    written = json.loads(file.read_text())
    written["hooks"]["SessionStart"].append({"hooks": [{"type": "command", "command": "date"}]})
    file.write_text(json.dumps(written))
    assert "approve" in verdicts(memsync, laptop)["codex"]["message"]
    codex.approve()
    assert verdicts(memsync, laptop)["codex"]["state"] == "ok"
    assert "approve" not in memsync(laptop, "hooks", "install", "--client", "codex").text
    assert set(trust().values()) == {"trusted"}
    memsync(laptop, "hooks", "uninstall", "--client", "codex")
    assert trust() == {"echo mine": "trusted", "date": "trusted"}


def test_an_outdated_hook_is_mended_where_it_stands(memsync, init, laptop):
    init(laptop)
    memsync(laptop, "hooks", "install", "--client", "codex")
    written = json.loads((file := laptop.home / HOOKS).read_text())
    written["hooks"]["SessionStart"].append(MINE)
    file.write_text(json.dumps(written).replace('"timeout": 20', '"timeout": 1'))
    fix = verdicts(memsync, laptop, code=1)["codex"]["fix"]
    memsync(laptop, *fix.split()[1:])
    assert file.read_text() == json.dumps(written)


@pytest.mark.ci
@pytest.mark.parametrize(
    ("file", "text", "words"),
    [
        (GEMINI, '{"hooksConfig": {"enabled": false}}', "hooksConfig"),
        (GEMINI, '{"mcp": {"allowed": ["docs"]}}', "mcp.allowed"),
        (GEMINI, '{"mcp": {"excluded": ["memsync"]}}', "mcp.excluded"),
        (GEMINI, '{"mcp": {"allowed": ["memsync"]}}', None),
        (".qwen/settings.json", '{"mcp": {"excluded": ["mem*"]}}', "mcp.excluded"),
        (".qwen/settings.json", '{"disableAllHooks": true}', "disableAllHooks"),
        (CONFIG, "[features]\ncodex_hooks = false\n", "features.codex_hooks"),
        (CONFIG, "[features]\ncodex_hooks = false\nhooks = true\n", None),
        (CONFIG, "[mcp_servers.memsync]\nenabled = false\n", "memsync.enabled"),
    ],
)
def test_doctor_sees_what_is_switched_off(memsync, init, laptop, file, text, words):
    init(laptop)
    put(laptop, file, text)
    memsync(laptop, "hooks", "install", *client_of(file))
    verdict = verdicts(memsync, laptop, code=int(bool(words)))[client_of(file)[1]]
    assert (verdict["state"] == "failed") == bool(words) and (words or "") in verdict["message"]


@pytest.mark.parametrize(("first", "last"), [("claude", "qwen"), ("qwen", "claude")])
def test_the_launcher_stays_until_the_last_client_goes(memsync, init, laptop, first, last):
    launcher = laptop.paths.data / hooks.LAUNCHER
    init(laptop)
    memsync(laptop, "hooks", "install", "--client", first, "--client", last)
    memsync(laptop, "hooks", "uninstall", "--client", first)
    assert hooks.is_installed(laptop.paths) == (last == "claude")
    assert verdicts(memsync, laptop)["hooks" if last == "claude" else last]["state"] == "ok"
    subprocess.run(["/bin/sh", launcher, "--version"], env=laptop.environment, check=True)
    memsync(laptop, "hooks", "uninstall", "--client", last)
    assert not launcher.exists()


def test_init_names_the_agents_that_it_finds_and_refreshes_the_launcher(memsync, init, laptop):
    (laptop.home / ".gemini").mkdir()
    put(laptop, "bin/codex", "").chmod(0o755)
    laptop.environment["PATH"] += f":{laptop.home}/bin"
    memsync(laptop, "hooks", "install", "--client", "qwen")
    launcher = laptop.paths.data / hooks.LAUNCHER
    script = launcher.read_text()
    launcher.write_text(script.replace("exec ", "exec /old"))
    said = init(laptop).text
    assert [name for name in AGENTS if f"hooks install --client {name}" in said] == [
        "codex",
        "gemini",
    ]
    assert not (laptop.home / ".codex").exists() and not any((laptop.home / ".gemini").iterdir())
    assert launcher.read_text() == script
    assert "The hooks stay off" in memsync(laptop, "init", "--no-service").text


def test_each_profile_has_its_own_entries(memsync, laptop):
    memsync(laptop, "hooks", "install", *ALL)
    files = [laptop.home / name for name in (GEMINI, HOOKS, CONFIG)]
    before = [file.read_text() for file in files]
    laptop.environment["CLAUDE_CONFIG_DIR"] = str(laptop.home / ".claude-work")
    memsync(laptop, "--profile", "work", "hooks", "install", *ALL)
    assert set(tomllib.loads(files[2].read_text())["mcp_servers"]) == {"memsync", "memsync-work"}
    memsync(laptop, "--profile", "work", "uninstall")
    assert [file.read_text() for file in files] == before


def test_a_directory_that_a_variable_chose_is_found_without_it(memsync, laptop):
    memsync(laptop, "hooks", "install", "--client", "codex")
    laptop.environment["CODEX_HOME"] = str(elsewhere := laptop.home / "tools/codex")
    memsync(laptop, "hooks", "install", "--client", "codex")
    assert (elsewhere / "hooks.json").exists() and not (laptop.home / ".codex").exists()
    del laptop.environment["CODEX_HOME"]
    memsync(laptop, "hooks", "uninstall", "--client", "codex")
    assert not elsewhere.parent.exists()
