"""Work that goes on, with the real clients."""

import pytest

from hosts.conftest import hosted as hosted
from hosts.conftest import owned as owned
from support import client, hooks
from support.agents import Codex
from support.client import call, converse
from support.mock_api import text_of
from support.world import git

pytestmark = pytest.mark.ci

TASK = "Migrate the walrus billing; do NOT touch the refunds module"
NO_MCP = ["--strict-mcp-config"]


@pytest.mark.parametrize("has_hooks", [True, False])
def test_the_instruction_is_in_the_first_request_after_a_compaction(world, has_hooks):
    client.binary()
    shop = world.host("laptop", remote=False).checkout("code/shop").open().fill("a.md")
    shop.host.look()
    if has_hooks:
        hooks.install(shop.host.paths)
    session = "0b5e8a52-3f0c-4b0e-9a57-6d1f2c3b4a59"
    converse(shop.host, shop.path, TASK, arguments=[*NO_MCP, "--session-id", session])
    for prompt in ("now the invoices", "/compact", "go on"):
        requests = converse(shop.host, shop.path, prompt, arguments=[*NO_MCP, "--resume", session])
    assert (TASK in text_of(requests[0])) == has_hooks
    if has_hooks:
        assert shop.host.json("resume", cwd=shop.path)[0]["summary"] == "done"


def test_a_task_goes_from_claude_code_to_codex_through_gitea(world, hosted):
    """The clients have no network, so the machines sync between the conversations."""
    world.url, world.ssh_command = hosted.url("ssh"), hosted.ssh_command
    a, b = world.pair("a.md")
    agent = Codex(b.host)
    a.host.run("init", "--handoffs", "--no-service", "--yes")
    b.host.run("hooks", "install", "--client", "codex")
    agent.approve()
    # Or else, on a busy machine, the mock calls the tool before its server has started.
    agent.arguments += ("--config=mcp_servers.memsync.required=true",)
    git(a.path, "switch", "-qc", "billing")
    for _ in range(2):  # the second replaces the first
        write = call("Write", file_path=str(a.path / "bill.py"), content="RATE = 1\n")
        converse(a.host, a.path, TASK, [write], [*NO_MCP, "--allowedTools", "Write"])
        world.sync(a, b)
    assert git("/", f"--git-dir={hosted.path}", "rev-list", "--count", "memsync-handoffs") == "1"

    turn = agent.converse(b.path, "continue where I left off", [agent.mcp("resume")])
    assert turn.first_heard("in Claude Code on laptop, on branch billing") == 0
    assert turn.first_heard(TASK) == turn.first_heard("lacks that branch") == 1
    assert "bill.py" in turn.heard(1)
    assert [it["client"] for it in b.host.json("resume", cwd=b.path)[:2]] == ["codex", "claude"]
