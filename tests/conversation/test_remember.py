"""The MCP tool that writes."""

import pytest
import yaml

from memsync.notes import front_matter
from support.tools import ask
from support.world import INDEX, token

CODEX = "codex-mcp-client"
FACT = {"name": "staging", "description": "Where staging is", "text": "Staging is on port 8443."}


def remember(checkout, client=CODEX, **given):
    return ask(checkout, "remember", client, **(FACT | given))


@pytest.mark.ci
def test_a_note_reaches_the_other_machine_with_its_line_its_client_and_its_reason(world, talk):
    a, b = world.pair("other.md")
    talk(a, "codex").say("note where staging runs")
    odd = 'a: "b" #c\n---\n[d]'
    said = remember(a, description=odd, type="reference", expires="2099-01-31", when="on deploys")
    assert said.startswith("Saved as staging.md. To have it recalled")
    b.host.sync()
    header, body = front_matter.split(b.read("staging.md"))
    nested = {"node_type": "memory", "type": "reference", "when": "on deploys"}
    assert yaml.safe_load(header.strip("-\n")) == {
        "name": "staging",
        "description": 'a: "b" #c --- [d]',
        "metadata": nested | {"expires": "2099-01-31"},
    }
    assert body == "\nStaging is on port 8443.\n" and "(staging.md)" in b.read(INDEX)
    (here,), (there,) = (one.host.json("log", "staging") for one in (a, b))
    assert (here["client"], here["prompt"]) == ("codex", "note where staging runs")
    assert (there["client"], there["prompt"]) == ("codex", None)
    assert "by Codex" in b.host.run("log", "staging").text


def test_log_tells_claude_code_by_its_stamp_and_a_hand_edit_by_nothing(shop):
    note = "---\nmetadata:\n  modified: 2026-01-0{}T10:00:00Z\n---\n{}\n"
    for day, text in ((1, "Monday"), (1, "Friday"), (2, "Sunday")):
        shop.write("day.md", note.format(day, text)).host.look()
    assert [one["client"] for one in shop.host.json("log", "day")] == ["claude", None, "claude"]


def test_it_starts_the_memory_of_a_machine_that_has_no_claude_code(world):
    shop = world.host("laptop").checkout("code/shop", "git@example.com:me/shop.git")
    shop.host.sync()
    assert remember(shop, "gemini-cli-mcp-client").startswith("Saved")
    assert "8443" in world.everything_pushed()
    assert {one["client"] for one in shop.host.json("log", "staging")} == {"gemini"}


@pytest.mark.ci
@pytest.mark.parametrize("codec", ["utf-8", "utf-16"])
def test_a_name_that_exists_gains_the_text_once_and_loses_nothing(shop, codec):
    before = "---\r\ntype: user\r\n---\r\nŽluťoučký"
    shop.write("Staging.md", before.encode(codec))
    assert remember(shop, expires="2099-01-01").startswith("Added to Staging.md")
    assert "already" in remember(shop, expires="2099-01-01")
    after = (shop.folder / "Staging.md").read_bytes().decode(codec)
    assert after == f"{before}\r\n\r\nStaging is on port 8443. (Until 2099-01-01.)\r\n"


@pytest.mark.ci
@pytest.mark.parametrize(
    "given",
    [
        *({"name": name} for name in ("../out", "/tmp/out", "MEMORY", ".hidden", "team/a", " ")),
        *({"name": name} for name in ("a\nb", "x" * 300, "link", "linked/out", "old")),
        {"text": "x" * 50_001},
        {"text": "\0"},
        {"description": ""},
        {"type": "other"},
        {"expires": "soon"},
    ],
)
def test_what_cannot_be_a_note_is_refused_and_changes_nothing(shop, given):
    (shop.path / "out.md").write_text("Outside.\n")
    (shop.folder / "link.md").symlink_to(shop.path / "out.md")
    (shop.folder / "linked").symlink_to(shop.path)
    shop.write("old.md", "---\nexpires: 2001-01-01\n---\nOld.\n")
    before = sorted(shop.folder.parent.rglob("*.md"))
    said = remember(shop, **given)
    assert said.startswith("Error: ") and "Nothing was changed" in said
    assert sorted(shop.folder.parent.rglob("*.md")) == before
    assert (shop.path / "out.md").read_text() == "Outside.\n" and "8443" not in shop.read("old.md")


@pytest.mark.parametrize("field", ["text", "description"])
def test_a_secret_is_held(world, shop, field):
    secret = token()
    assert "stays on this machine" in remember(shop, **{field: f"The key is {secret}"})
    shop.host.sync()
    assert secret in shop.read("staging.md") and shop.host.attention("secret")
    assert secret not in world.everything_pushed() and "staging" not in world.everything_pushed()


def test_nothing_is_written_for_a_checkout_that_memsync_is_to_leave_alone(shop):
    shop.host.set_patterns(exclude='["~/code"]')
    assert "keeps no memory" in remember(shop) and "staging.md" not in shop.notes()


def test_a_folder_that_two_projects_share_is_not_written(world):
    host = world.host("laptop", remote=False)
    one = host.checkout("a-b", "git@example.com:me/one.git").open().fill("one.md")
    host.look()
    other = host.checkout("a/b", "git@example.com:me/other.git")
    assert other.folder == one.folder
    assert "keeps no memory" in remember(other) and one.notes() == {"one.md"}


def test_a_lasting_fact_is_not_added_to_a_note_that_expires(shop):
    remember(shop, expires="2099-01-01")
    assert "expires sooner" in remember(shop, text="It is behind the VPN.")
    assert remember(shop, text="It is behind the VPN.", expires="2098-01-01").startswith("Added")


def test_it_says_when_the_note_could_not_be_pushed(world, shop):
    world.remote.rename(world.remote.with_name("away"))
    assert "could not be pushed" in remember(shop) and "8443" in shop.read("staging.md")
