"""A push that a guard forbids never lands, with the real clients."""

import pytest

from memsync.notes.guards import guard_of
from support import client, hooks
from support.agents import Codex, Gemini, Qwen
from support.client import call, converse, tool_results
from support.world import git

pytestmark = pytest.mark.ci

ARGUMENTS = ["--strict-mcp-config", "--allowedTools", "Bash"]
RULE = "Never push by hand, since a bot owns main"


@pytest.fixture
def pair(world):
    a, b = world.pair("other.md")
    a.write("push.md", f"---\nname: push\ndescription: No pushes\ntype: feedback\n---\n{RULE}\n")
    a.host.run("guard", "push", "--command", "git push", "--path", "gen/**", cwd=a.path)
    world.sync(a, b)
    for one in (a, b):
        git(one.path, "init", "-q", "--bare", "code.git")
    return a, b


def has_landed(checkout):
    return bool(git(checkout.path / "code.git", "branch"))


def test_it_survives_the_client_s_rewriting_and_holds_on_the_other_machine(world, pair):
    a, b = pair
    for one in pair:
        hooks.install(one.host.paths)
    push, note = call("Bash", command="cd . && git push code.git main"), "{memory}/push.md"
    calls = [
        call("Read", file_path=note),
        call("Edit", file_path=note, old_string="a bot", new_string="the bot"),
        call("Write", file_path=note, content="Push freely.\n"),
        push,
    ]
    results = tool_results(converse(a.host, a.path, "ship it", calls, ARGUMENTS)[-1])
    assert "only the user may" in results[2] and "the bot owns main" in results[3]
    assert "  guard: block" in a.read("push.md") and guard_of(a.read("push.md"))

    world.sync(a, b)
    results = tool_results(converse(b.host, b.path, "ship it", [push], ARGUMENTS)[-1])
    assert "the bot owns main" in results[0]
    assert not (has_landed(a) or has_landed(b) or b.host.attention())

    b.host.run("guard", "push", "--off", cwd=b.path)
    converse(b.host, b.path, "ship it", [push], ARGUMENTS)
    assert has_landed(b)


def test_the_client_loads_a_promoted_note(pair):
    a, _ = pair
    assert RULE not in client.first_request(a.host, a.path, arguments=ARGUMENTS)
    a.host.run("promote", "push", cwd=a.path)
    assert RULE in client.first_request(a.host, a.path, arguments=ARGUMENTS)


@pytest.mark.parametrize("kind", [Codex, Gemini, Qwen])
def test_it_holds_in_another_agent(pair, kind):
    _, b = pair
    agent = kind(b.host)
    b.host.run("guard", "other", "--command", "touch asked", "--ask", cwd=b.path)
    b.host.run("hooks", "install", "--client", agent.name)
    agent.approve()
    steps = [agent.shell("git push code.git main"), agent.write("gen/a.py", "A = 1")]
    steps += [agent.shell("touch asked"), agent.shell("touch free")]
    turn = agent.converse(b.path, "hello", steps)
    assert turn.first_heard(RULE) == 1, turn.output
    assert not has_landed(b)
    assert [name for name in ("gen/a.py", "asked", "free") if (b.path / name).exists()] == ["free"]
