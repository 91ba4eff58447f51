"""One memory between the real Claude Code on a laptop and another real agent on a workstation.

The model is a script, so nothing here shows that a real one chooses to call a tool.
"""

import json

import pytest

from support import client, hooks
from support.agents import Codex, Gemini, Qwen
from support.mock_api import text_of
from support.world import INDEX

pytestmark = pytest.mark.ci

NO_MCP = ["--strict-mcp-config"]
ENTRY = "- [Deploys](deploys.md) — the release calendar"
PROMPT = "When do the warehouse deploys go out?"
DEPLOYS = "Warehouse deploys go out on Thursday."
NOTES = {
    "locks.md": 'On "database is locked" from sqlite3, stop the importer first.',
    "tags.md": "After `touch stamp`, tell the release channel.",
    "tax.md": "The rates in `src/tax.py` are generated, so edit the spreadsheet.",
    "fees.md": "A change to `src/fees.py` needs a second reviewer.",
    "mascot.md": "Our mascot is a heron.",
}
OWN_NOTE = (
    "---\nname: invoices\ndescription: How invoices are rounded\ntype: project\n---\n\n"
    "Invoices are rounded to whole kronor.\n"
)


@pytest.fixture
def laptop(world):
    return world.host("laptop").checkout("code/shop", "git@example.com:me/shop.git")


@pytest.fixture
def workstation(world, laptop):
    """It has no Claude Code."""
    host = world.host("workstation")
    shop = host.checkout("src/shop", "https://example.com/me/shop", clone=laptop)
    (shop.path / "src").mkdir()
    (shop.path / "src/tax.py").write_text("RATE = 21\n")
    (shop.path / "load.sh").write_text("echo 'sqlite3: database is locked' >&2; sleep 1; exit 3\n")
    return shop


def open_another_project(laptop, workstation, agent):
    """The agent has been used in it, and its notes fit each prompt and tool as well."""
    bank = laptop.host.checkout("code/bank", "git@example.com:acme/bank.git")
    for name, text in (NOTES | {"deploys.md": DEPLOYS}).items():
        bank.write(name, f"Vaultday: {text}\n")
    bank.write(INDEX, "- [Deploys](deploys.md) — Vaultday\n")
    laptop.host.sync()
    workstation.host.sync()
    clone = workstation.host.checkout("src/bank", "https://example.com/acme/bank", clone=bank)
    start = {"hook_event_name": "SessionStart", "session_id": "earlier", "cwd": str(clone.path)}
    told = clone.host.run("hook", "--client", agent.name, stdin=json.dumps(start).encode())
    assert "Vaultday" in told.text


@pytest.mark.parametrize("kind", [Codex, Gemini, Qwen])
def test_notes_go_from_claude_code_to_an_agent_and_back(world, laptop, workstation, kind):
    agent = kind(workstation.host)
    for name, text in NOTES.items():
        laptop.write(name, text + "\n")
    writing = [
        client.call("Write", file_path="{memory}/deploys.md", content=DEPLOYS),
        client.call("Write", file_path="{memory}/" + INDEX, content=ENTRY + "\n"),
    ]
    client.converse(laptop.host, laptop.path, "remember the day", writing, NO_MCP)
    world.sync(laptop, workstation)
    workstation.host.run("hooks", "install", "--client", agent.name)
    agent.approve()
    open_another_project(laptop, workstation, agent)

    refunds = {"name": "refunds", "description": "Who signs refunds", "type": "project"}
    steps = {
        "stop the importer first": agent.shell("sh load.sh"),
        "tell the release channel": agent.shell("touch stamp"),
        "edit the spreadsheet": agent.read("src/tax.py"),
        "needs a second reviewer": agent.write("src/fees.py", "FEE = 2"),
        "is a heron": agent.mcp("show", note="mascot"),
    }
    remembering = agent.mcp("remember", **refunds, text="Refunds are signed by Ingrid.")
    turn = agent.converse(workstation.path, PROMPT, [*steps.values(), remembering])
    expected = {ENTRY: 0, "out on Thursday": 0} | {text: n for n, text in enumerate(steps, 1)}
    assert {text: turn.first_heard(text) for text in expected} == expected, turn.output
    assert "Vaultday" not in turn.everything()

    world.sync(workstation, laptop)
    hooks.install(laptop.host.paths)
    request = client.converse(laptop.host, laptop.path, "Who signs refunds?", arguments=NO_MCP)[0]
    assert "(refunds.md)" in text_of(request)
    assert "signed by Ingrid" in text_of(request)
    [there], [here] = (
        one.host.json("log", "refunds", cwd=one.path) for one in (laptop, workstation)
    )
    assert (there["client"], there["machine"]) == (agent.name, "workstation")
    assert (here["client"], here["prompt"]) == (agent.name, PROMPT)
    assert not (workstation.host.paths.state / "hooks.log").exists()


def test_codex_runs_no_hook_until_the_user_approves(world, laptop, workstation):
    agent = Codex(workstation.host)
    laptop.write("deploys.md", DEPLOYS).write(INDEX, ENTRY + "\n")
    world.sync(laptop, workstation)
    workstation.host.run("hooks", "install", "--client", "codex")
    assert {hook["trustStatus"] for hook in agent.hooks()} == {"untrusted"}
    turn = agent.converse(workstation.path, PROMPT)
    assert ENTRY not in turn.everything()
    assert DEPLOYS not in turn.everything()
    assert "hook:" not in turn.output  # it names each one that it runs


@pytest.mark.parametrize("kind", [Gemini, Qwen])
def test_an_agent_s_own_note_is_brought_in_and_not_shown_back(world, laptop, workstation, kind):
    agent = kind(workstation.host)
    laptop.write("deploys.md", DEPLOYS).write(INDEX, ENTRY + "\n")
    world.sync(laptop, workstation)
    workstation.host.run("hooks", "install", "--client", agent.name)
    folder = agent.make_own_folder(workstation.path)
    (folder / "invoices.md").write_text(OWN_NOTE)
    elsewhere = agent.make_own_folder(workstation.host.checkout("src/bank").path)
    (elsewhere / "vault.md").write_text(OWN_NOTE.replace("whole kronor", "Vaultday"))

    turn = agent.converse(workstation.path, "How are invoices rounded?")
    assert str(folder) in turn.heard(0)  # so it is the folder that the agent calls its own
    assert ENTRY in turn.heard(0)
    world.sync(workstation, laptop)
    [name] = [name for name, text in laptop.files().items() if b"whole kronor" in text]
    assert name in laptop.read(INDEX)
    assert laptop.host.json("log", name, cwd=laptop.path)[0]["client"] == agent.name
    assert name not in turn.everything()
    # Qwen Code recalls its own notes, and Gemini CLI loads only its index.
    assert turn.heard(0).count("whole kronor") <= (kind is Qwen)
    assert not (workstation.host.paths.state / "hooks.log").exists()
    assert not any(b"Vaultday" in text for text in laptop.files().values())
    assert (folder / "invoices.md").read_text() == OWN_NOTE


def test_codex_gets_whole_lines_of_a_japanese_index_and_the_rest_are_counted(
    world, laptop, workstation
):
    agent, about = Codex(workstation.host), "本番環境への配備は木曜日に行う。" * 4
    lines = "".join(f"- [配備{number}](deploys.md) — {about}\n" for number in range(70))
    world.sync(laptop.write("deploys.md", DEPLOYS).write(INDEX, lines), workstation)
    workstation.host.run("hooks", "install", "--client", "codex")
    agent.approve()
    heard = agent.converse(workstation.path, "hello").heard(0)
    whole = heard.count(f"(deploys.md) — {about}")
    assert 30 < whole < 70 and f"and {70 - whole} more lines" in heard
    assert "tokens truncated" not in heard
