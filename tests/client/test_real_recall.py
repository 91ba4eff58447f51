"""Notes that reach the model with the result of a tool, from the real client."""

import pytest

from support import client, hooks
from support.client import call, converse, tool_results
from support.mock_api import text_of

pytestmark = pytest.mark.ci

ARGUMENTS = ["--strict-mcp-config", "--allowedTools", "Bash"]


@pytest.fixture
def shop(world):
    client.binary()
    shop = world.host("laptop", remote=False).checkout("code/shop").open().fill("other.md")
    shop.write("locks.md", 'On "database is locked" from sqlite3, stop the importer first.\n')
    shop.write("tax.md", "The rates in `src/tax.py` are generated, so edit the spreadsheet.\n")
    shop.write("tags.md", "After `git tag`, tell the release channel.\n")
    (shop.path / "src").mkdir()
    (shop.path / "src/tax.py").write_text("RATE = 21\n")
    (shop.path / "load.sh").write_text("echo 'sqlite3: database is locked' >&2; exit 3\n")
    shop.host.look()
    hooks.install(shop.host.paths)
    return shop


@pytest.mark.parametrize(
    ("tool", "given", "result", "note"),
    [
        ("Bash", "sh load.sh", "database is locked", "stop the importer first"),
        ("Bash", "git tag v1 && echo tagged", "tagged", "tell the release channel"),
        ("Read", "src/tax.py", "RATE = 21", "edit the spreadsheet"),
    ],
)
def test_a_note_arrives_after_the_call_and_only_once(shop, tool, given, result, note):
    arguments = {"command": given} if tool == "Bash" else {"file_path": str(shop.path / given)}
    requests = converse(shop.host, shop.path, "hello", [call(tool, **arguments)] * 2, ARGUMENTS)
    assert note not in text_of(requests[0])
    assert result in tool_results(requests[-1])[0]
    assert text_of(requests[-1]).count(note) == 1
