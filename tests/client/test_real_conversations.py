"""What the model receives from the real client, with memsync beside it."""

import json
import shutil

import pytest

from memsync import relay
from support import client
from support import hooks as integration
from support.client import call, converse, first_request, tool_results
from support.mock_api import text_of
from support.world import INDEX, eventually, git

pytestmark = pytest.mark.ci

NOTE = "---\nname: deploys\ndescription: When releases go out\n---\n\nDeploys go out on Thursday.\n"
ENTRY = "- [Deploys](deploys.md) — the release calendar"
WRITING = [
    call("Write", file_path="{memory}/deploys.md", content=NOTE),
    call("Write", file_path="{memory}/" + INDEX, content=ENTRY + "\n"),
]
NO_MCP = ["--strict-mcp-config"]  # saves a second in the tests that do not call the server


@pytest.fixture(autouse=True)
def needs_the_client():
    client.binary()


@pytest.fixture
def shop(world):
    """Beside another customer's project, on a machine with hooks and no service."""
    host = world.host("laptop")
    shop = host.checkout("code/shop", "git@example.com:me/shop.git")
    shop.write("deploys.md", NOTE).write(INDEX, ENTRY + "\n")
    bank = host.checkout("code/bank", "git@example.com:acme/bank.git")
    bank.write("deploys.md", NOTE.replace("Thursday", "Vaultday"))
    bank.write(INDEX, "- [Deploys](deploys.md) — Vaultday\n")
    host.sync()
    integration.install(host.paths)
    yield shop
    assert not (host.paths.state / "hooks.log").exists()


def test_a_note_follows_the_services_to_another_machine_and_through_a_rename(world):
    one = world.host("laptop").checkout("code/shop", "git@example.com:me/shop.git")
    other = world.host("workstation").checkout("src/shop", "https://example.com/me/shop", clone=one)
    converse(other.host, other.path)
    one.host.start()
    other.host.start()

    converse(one.host, one.path, "remember the day", WRITING)
    eventually(lambda: ENTRY in (other.read(INDEX) or ""))
    assert ENTRY in first_request(other.host, other.path)

    renamed = one.move("code/store")
    eventually(lambda: renamed.read(INDEX))
    assert ENTRY in first_request(renamed.host, renamed.path)

    for checkout in (renamed, other):
        log = checkout.host.json("log", "deploys", cwd=checkout.path)
        assert [(e["note"], e["action"], e["machine"]) for e in log] == [
            ("deploys.md", "added", "laptop")
        ]


def test_with_the_service_on_the_hooks_ask_it(shop):
    shop.host.start()
    writing = [call("Write", file_path="{memory}/day.md", content="It is Monday.\n")]
    prompt = "when do deploys go out?"
    requests = converse(shop.host, shop.path, prompt, writing, arguments=NO_MCP)
    assert "Deploys go out on Thursday" in text_of(requests[0])
    assert (shop.host.paths.state / relay.NAME).is_socket()
    eventually(lambda: prompt in shop.host.run("log", "day.md", cwd=shop.path).text)


def test_the_first_conversation_after_a_move_has_the_index(shop):
    moved = shop.move("elsewhere/store")
    text = first_request(moved.host, moved.path, arguments=NO_MCP)
    assert ENTRY in text
    assert "`expires: YYYY-MM-DD`" in text
    assert "Vaultday" not in text
    assert moved.read("deploys.md") == NOTE


def test_the_first_conversation_in_a_clone_that_was_never_seen_has_the_index(world, shop):
    host = world.host("workstation")
    host.sync()
    integration.install(host.paths)
    clone = host.checkout("far/away/webshop", "https://example.com/me/shop", clone=shop)
    text = first_request(host, clone.path, arguments=NO_MCP)
    assert text.count(ENTRY) == 1
    assert "Vaultday" not in text


def test_a_folder_that_was_purged_is_back_in_the_next_conversation(shop):
    shutil.rmtree(shop.folder.parent)
    assert ENTRY in first_request(shop.host, shop.path, arguments=NO_MCP)
    assert shop.read("deploys.md") == NOTE


def test_a_note_is_recalled_and_subagents_get_the_index_once(shop):
    shop.write("token.md", "Use ghp_" + "a1B2c3D4e5F6" * 3)
    kinds = ("Explore", "Plan", "general-purpose")
    calls = [
        call(
            "Agent",
            description="look",
            prompt=f"as {kind}",
            subagent_type=kind,
            run_in_background=False,
        )
        for kind in kinds
    ]
    requests = converse(shop.host, shop.path, "when do deploys go out?", calls, NO_MCP)
    texts = list(map(text_of, requests))
    assert "deploys.md (written today, from laptop): Deploys go out on Thursday." in texts[0]
    assert texts[0].count(ENTRY) == 1
    for kind in kinds:
        assert [text.count(ENTRY) for text in texts if f"as {kind}" in text] == [1]
    # The held note needs a person, and only the person is told.
    assert shop.host.attention()
    assert not any("token.md" in text or "Vaultday" in text for text in texts)


def test_a_written_note_is_pushed_at_the_end_and_its_reason_stays_here(world):
    host = world.host("laptop")
    checkout = host.checkout("code/shop", "git@example.com:me/shop.git")
    host.sync()
    integration.install(host.paths)
    converse(host, checkout.path, "the payroll run blocks Tuesdays", WRITING, NO_MCP)
    eventually(lambda: "Deploys go out on Thursday." in world.everything_pushed())
    eventually(lambda: git(host.paths.store, "for-each-ref", "refs/local/why"))
    assert "the payroll run blocks Tuesdays" in host.run("log", "deploys", cwd=checkout.path).text
    assert "payroll" not in world.everything_pushed()


def test_the_model_reads_history_through_the_mcp_server(shop):
    shop.write("deploys.md", NOTE.replace("Thursday", "Monday"))
    calls = [
        call("mcp__memsync__search", query="Thursday"),
        call("mcp__memsync__log", note="deploys"),
        call("mcp__memsync__search", query="Vaultday"),
    ]
    allowed = ["--allowedTools", "mcp__memsync"]
    requests = converse(shop.host, shop.path, "what changed?", calls, allowed)
    found, log, foreign = tool_results(requests[-1])
    assert "deploys.md" in found
    assert "Deploys go out on Thursday." in found
    assert "+ Deploys go out on Monday." in log
    assert foreign.startswith("No note has")


def test_shared_settings_are_harmless_where_memsync_is_missing(world, shop):
    bare = world.host("borrowed")
    bare.paths.client.mkdir()
    shutil.copy(shop.host.paths.client / "settings.json", bare.paths.client)
    text = first_request(bare, bare.checkout("code/shop").path)
    assert "hello" in text
    assert "launch.sh" not in text
    events = [
        json.loads(line)
        for file in bare.paths.projects.glob("*/*.jsonl")
        for line in file.read_text().splitlines()
    ]
    assert events
    assert not [e for e in events if "error" in e.get("attachment", {}).get("type", "")]
    assert not bare.paths.data.exists()


def _with_a_named_directory(world, machine, name):
    host = world.host(machine)
    client_directory = str(host.home / ".claude")
    host.environment |= {
        "CLAUDE_CONFIG_DIR": client_directory,
        "CLAUDE_CODE_PROJECT_DIR_NAME": name,
    }
    return host, host.paths.projects / name / "memory"


def test_a_directory_that_the_user_named_is_the_one_that_is_recorded_and_filled(world):
    laptop, _ = _with_a_named_directory(world, "laptop", "shop")
    one = laptop.checkout("code/shop", "git@example.com:me/shop.git")
    converse(laptop, one.path, "remember the day", WRITING)
    laptop.run("sync")
    assert [project["origin"] for project in laptop.json("projects")] == ["example.com/me/shop"]

    desk, folder = _with_a_named_directory(world, "desk", "store")
    other = desk.checkout("src/shop", "https://example.com/me/shop", clone=one)
    desk.run("sync")
    desk.run("hooks", "install")
    assert ENTRY in first_request(desk, other.path, arguments=NO_MCP)
    assert "Thursday" in (folder / "deploys.md").read_text()
    assert desk.json("where", cwd=other.path)["folder"] == str(folder)

    del desk.environment["CLAUDE_CODE_PROJECT_DIR_NAME"]
    assert ENTRY in first_request(desk, other.path, arguments=NO_MCP)
    assert desk.json("where", cwd=other.path)["folder"] == str(other.folder)


def test_a_named_directory_obeys_the_patterns_of_each_checkout_that_uses_it(world):
    laptop, _ = _with_a_named_directory(world, "laptop", "work")
    laptop.configure(local_only=["example.com/acme"])
    converse(laptop, laptop.checkout("code/shop", "git@example.com:me/shop.git").path)
    bank = laptop.checkout("code/bank", "git@example.com:acme/bank.git")
    converse(laptop, bank.path, "remember the day", WRITING)
    laptop.run("sync", check=False)
    assert laptop.json("log", "deploys", "--all")
    assert "Thursday" not in world.everything_pushed()
