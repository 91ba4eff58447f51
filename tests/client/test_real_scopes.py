"""What the model receives of the wider scopes, from the real client."""

import pytest

from support import client, hooks
from support.client import call, converse, first_request, tool_results
from support.mock_api import text_of
from support.team import NOTE, accept, pair_of_people, propose, trust
from support.world import git

pytestmark = pytest.mark.ci

NO_MCP = ["--strict-mcp-config"]


@pytest.fixture(autouse=True)
def needs_the_client():
    client.binary()


def test_an_everywhere_note_is_in_a_new_project_on_the_other_machine_and_can_be_opened(world):
    a, b = world.pair("customers.md", "pnpm.md")
    a.write("pnpm.md", "Install packages with pnpm, never with npm.\n")
    a.host.run("mv", "pnpm", "--everywhere", cwd=a.path)
    b.host.sync()
    hooks.install(b.host.paths)
    blog, folder = (
        b.host.checkout("far/blog", "git@example.com:me/blog.git"),
        b.host.paths.everywhere,
    )
    calls = [
        call("Read", file_path=str(path))
        for path in (folder / "pnpm.md", b.folder / "customers.md")
    ]
    requests = converse(b.host, blog.path, "hello", calls, NO_MCP)
    first = text_of(requests[0])
    assert "(pnpm.md) — about pnpm.md" in first and str(folder) in first
    opened, refused = tool_results(requests[-1])
    assert "never with npm" in opened and "permission" in refused
    assert "customers" not in first and "All about" not in text_of(requests[-1])


def test_a_shared_note_reaches_a_teammate_who_trusts_the_checkout_and_has_the_branch(world):
    author, teammate = pair_of_people(world)
    author.fill("private.md").write("flaky-tests.md", NOTE)
    propose(author, author.host.run("share", "flaky", cwd=author.path).text)
    accept(author, teammate)
    teammate.host.checkout("bank").fill("rates.md").host.look()
    hooks.install(teammate.host.paths)

    def request():
        prompt = "why do the checkout tests fail with redis?"
        return first_request(teammate.host, teammate.path, prompt, NO_MCP)

    assert "fail now and then" not in request()
    trust(teammate)
    text = request()
    assert "scope: team" in text and "fail now and then" in text and "one Redis database" in text
    assert "private.md" not in text and "rates.md" not in text and "91bd016a" not in text
    git(teammate.path, "switch", "-q", "-c", "earlier", "main^")
    text = request()
    assert "fail now and then" not in text and "one Redis database" not in text
